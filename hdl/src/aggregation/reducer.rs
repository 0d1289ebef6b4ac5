//! Runs the slots of some groups through one ALU, a beat a cycle.

use super::layout::{beat_bits, dword_number, lanes, of_group, slot_beat_bits, slot_number};
use super::settings::{peer, storage};
use super::signals::{PortMasks, Read, Write, stored_bits, unpack_stored};
use crate::alu::alu;
use crate::common::{bits, chosen, delayed, number_of, parts, round_robin};
use crate::unit::Context;
use roce_spec::aggregation::FIRST_EXTENSION_DWORD;
use roce_spec::geometry::Geometry;
use roce_spec::reduction::{Alu, Element, Operator};
use roce_verilog::{Component, Inside, Module, Record, Sig, connect, interface};

/// From the read of a beat to the ALU's inputs.
const READ_TO_OPERANDS: u32 = 2;

/// The beat that is being read.
struct Job<'m> {
    /// One-hot.
    group: Sig<'m>,
    masks: Option<PortMasks<'m>>,
    read: Read<'m>,
    /// A bit for each byte that is not part of the pad.
    kept_bytes: Sig<'m>,
    /// The turn, on the last beat of a slot, unless its group has stopped since the first.
    finishes: Sig<'m>,
}

interface! {
    pub(super) struct ReducerPorts(
        g: &Geometry, groups: u32; storage = storage(g), turns = groups * (1 + u32::from(storage.has_trees))
    ) {
        /// Its groups: those that run, what they compute, and each port's rank in them.
        in running: [groups],
        in element: [groups * Element::CODE_BITS],
        in operation: [groups * Operator::CODE_BITS],
        in rank: [groups * storage.rank_bits()] for g.ports,
        /// Each group has a turn to reduce, and with trees one more to copy: its next slot, and when that begins and ends.
        in ready: [turns],
        in next: [turns * storage.pointer_bits()],
        out starting: [turns],
        out finishing: [turns],
        /// The slot being reduced, and from the slot table a cycle later what its packets are like.
        out slot: [storage.slot_bits()],
        in info: [stored_bits(g)],
        /// A read of every port's contributions, and their beats a cycle later.
        out read: Read(g),
        in operand: [8 * g.beat_bytes] for g.ports,
        /// The result.
        out write: Write(g),
    }
}

type Io<'m> = ReducerPorts<Inside<'m>>;

pub(super) fn reducer(cx: Context, groups: usize) -> Component<ReducerPorts> {
    let m = Module::new(
        "reducer",
        "The groups take turns. A slot is read from every port at once, from three cycles after its start, which may \
         be right behind the last contribution. The pad counts as zeros, and is zero in the result, which is finished \
         when its last beat has been written.",
    );
    let io = m.ports(ReducerPorts::new(cx.geometry(), groups as u32));
    let job = read_slots(&m, cx.geometry(), &io);
    let latency = compute(&m, &peer(cx).alu(cx.geometry()), &job, &io);
    io.finishing.drive(m.delay_flag("finishes", job.finishes, latency));
    m.finish()
}

fn read_slots<'m>(m: &'m Module, g: &Geometry, io: &Io<'m>) -> Job<'m> {
    let Io { running, ready, .. } = *io;
    let group_of = |turn: Sig<'m>| m.or_all(parts(turn, (turn.width() / running.width()) as usize));
    let (turn, is_free) = (m.reg("turn", ready.width(), 1), m.forward("is_free", 1));
    let (next, group) = (m.wire("next_turn", round_robin(ready, *turn)), m.wire("group", group_of(*turn)));
    io.starting.drive(next.gate(is_free));
    let starts = m.wire("starts", is_free & ready.any());
    turn.set_if(starts, next);
    let slot = io.slot.drive(m.flop_if("own_slot", starts, slot_number(g, group_of(next), of_group(next, io.next))));
    let is_alive = m.state("is_alive", 1);
    let stays_alive = m.wire("stays_alive", is_alive & (group & running).any());
    is_alive.set(starts | stays_alive);

    let asking = m.flag("asking", starts);
    let (loading, (info, masks)) = (m.flag("loading", asking), unpack_stored(g, io.info));
    let (end, pad) = (m.flop_if("end", loading, info.end), m.flop_if("pad", loading, info.pad));
    let (reading, beat) = (m.reg("reading", 1, 0), m.state("beat", beat_bits(g)));
    let last = m.wire("last", reading & beat.eq((end >> lanes(g).ilog2()).resize(beat.width())));
    reading.set(loading | (reading & !last));
    beat.set_if(reading, beat + 1);
    beat.set_if(loading, u64::from(FIRST_EXTENSION_DWORD / lanes(g)));
    m.drive(is_free, !(asking | loading) & (!reading | last));

    let kept = (0..lanes(g)).flat_map(|lane| {
        let has_pad = dword_number(g, *beat, lane, end.width()).eq(end - 1);
        (0..4).map(move |byte| if byte == 0 { m.ones(1) } else { !has_pad | pad.lt(4 - byte) })
    });
    Job {
        group,
        masks: masks.map(|masks| masks.map(|name, value| m.flop_if(name, loading, value))),
        read: io.read.drive(Read { valid: *reading, address: m.concat([beat.resize(slot_beat_bits(g)), slot]) }),
        kept_bytes: m.concat(kept.collect::<Vec<_>>()),
        finishes: turn.gate(last & stays_alive),
    }
}

/// Gives the cycles from a beat's read to the write of its result.
fn compute<'m>(m: &'m Module, shape: &Alu, job: &Job<'m>, io: &Io<'m>) -> u32 {
    let unit = m.place("alu", &alu(shape));
    let without_pad = |value: Sig<'m>, kept: Sig<'m>| {
        m.concat(bits(kept).zip(0..).map(|(kept, byte)| value.slice(8 * byte, 8).gate(kept)))
    };
    let kept = m.flop("kept_bytes", job.kept_bytes);

    let ranks = Vec::from_iter(io.rank.iter().map(|&all| of_group(job.group, all)));
    let mut present = Vec::new();
    for rank in 0..shape.workers {
        let holder = m.wire(&format!("holder_{rank}"), m.concat(ranks.iter().map(|own| own.eq(rank as u64 + 1))));
        let operand = m.select(m.flop(&format!("port_of_{rank}"), number_of(holder)), &io.operand);
        unit.operand.at(rank).drive(m.flop(&format!("ranked_{rank}"), without_pad(operand, kept)));
        present.push(job.masks.map_or(holder, |masks| holder & masks.sources).any());
    }
    let setting = |name, all| m.delay(name, of_group(job.group, all), READ_TO_OPERANDS);
    connect!(unit {
        present: m.delay("present", m.concat(present), READ_TO_OPERANDS),
        element: setting("own_element", io.element),
        operation: setting("own_operation", io.operation)
    });

    let latency = READ_TO_OPERANDS + shape.latency();
    let result = job.masks.map_or(unit.result, |masks| {
        m.comment("A lone operand passes by the ALU, so that even a NaN keeps its bits.");
        let lone = chosen(m.flop("read_sources", masks.sources), io.operand.iter().copied());
        m.delay("is_combined", masks.has_several_sources, latency)
            .mux(unit.result, delayed(m, "lone", lone, latency - 1))
    });
    let Read { valid, address } = job.read.delay("write", latency);
    io.write.drive(Write { valid, address, data: without_pad(result, m.delay("kept_bytes", kept, latency - 1)) });
    latency
}
