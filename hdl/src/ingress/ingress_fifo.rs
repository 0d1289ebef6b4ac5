//! Holds whole frames until the port's slot, launches their headers into the tables, and then feeds the buffer.

use super::header_fifo::{Places, header_fifo};
use crate::common::{expired, last_piece, pieces};
use crate::parser::{Vector, field_ports};
use crate::rewrite::{edit_bits, rewriter};
use crate::signals::{FrameInfo, Request, RxBeat, StreamSize};
use crate::unit::{Built, Context, Unit};
use roce_spec::buffer_plan::{Backlog, GUARD_OPCODES};
use roce_spec::counters::Counter;
use roce_spec::geometry::bits_for;
use roce_spec::headers::Field;
use roce_spec::registers::Register;
use roce_verilog::{Inside, Record, Sig, connect, interface};
use std::collections::BTreeSet;

/// What goes into the tables with each frame.
pub(crate) fn vector(cx: Context) -> Vector {
    Vector::new(&cx.design.schedule().pipeline_fields)
}

/// The width of a header edit, or 0 in a design that writes no field.
pub(crate) fn edit_width(cx: Context) -> u32 {
    cx.design.schedule().rewrite.as_ref().map_or(0, |rewrite| edit_bits(rewrite, cx.geometry().mtu_bytes))
}

/// The fields that this block reads from the parser, beside the vector's shared bits.
fn fields_read(cx: Context) -> BTreeSet<Field> {
    let mut fields = vector(cx).whole;
    fields.extend(cx.design.program().changes_tags().then_some(Field::VlanCount));
    fields.extend([Field::RoceValid, Field::ControlValid]);
    if cx.design.settings().ecn {
        fields.extend([Field::IpEcn, Field::Ipv6Valid, Field::VlanCount]);
    }
    fields.extend(cx.geometry().aggregation.map(|_| Field::VlanCount));
    if cx.has(Register::GuardPcp) {
        fields.extend([Field::IpValid, Field::IpDscp, Field::VlanPcp, Field::BthOpcode]);
    }
    fields
}

interface! {
    pub(crate) struct IngressFifoPorts(cx: Context; g = cx.geometry(), vector = vector(cx)) {
        /// From the framer.
        in beat: RxBeat(&StreamSize::from(g)),
        in frame_beats: [g.length_bits()],
        in good: [1],
        in oversize: [1],
        /// From the parser and the aggregation engine's classifier, with the last beat.
        in parsed: {Field} of field_ports("", fields_read(cx)),
        in shared: {usize} of vector.shared_ports(),
        in for_peer: [2] if cx.has_aggregation(),
        /// The launch into the tables, in the port's slot. All zeros in other slots.
        in before_slot: [1],
        in table_access: [1],
        in stall: [1] if cx.port_plan().stall_cells.is_some(),
        out launch: [1],
        out frame: FrameInfo(g),
        out fields: [vector.bits()],
        /// The frame at admission, whether it is this port's, and a cycle later its header edit.
        in request: Request(g),
        in own_request: [1],
        in edit: [edit_width(cx)] if cx.design.schedule().rewrite.is_some(),
        /// Its beats, to the buffer.
        out copy_data: [8 * g.beat_bytes],
        /// To the pause generator: the backlog is over its guard level, and another frame has joined it.
        out congested: [1],
        out congestion_grows: [1],
    }
}

type Io<'m> = IngressFifoPorts<Inside<'m>>;

pub(crate) fn ingress_fifo(cx: Context) -> Built<IngressFifoPorts> {
    let m = cx.unit(
        "ingress_fifo",
        "Stores each frame as it comes, and keeps it if its last beat is good and there is room; otherwise it rewinds, \
         so data and descriptor are kept or dropped together. A kept frame is launched in one of the port's slots, two \
         cycles later at the earliest, and keeps that slot for one round a word. Its beats come out one a cycle, \
         starting three cycles after its request, with the header fields that the tables have set.",
    );
    let g = cx.geometry();
    let plan = cx.port_plan();
    let io = m.ports(IngressFifoPorts::new(cx));
    let (good, fields) = (io.good, &io.parsed);

    m.comment("Whether to keep the frame that ends now.");
    let beat_bits = bits_for(plan.fifo_capacity.beats.max(g.beats(g.mtu_bytes + 1)));
    let frames = m.reg("frames", cx.bits(Register::RxBacklog), 0);
    let (free_beats, coming) =
        (m.reg("free_beats", beat_bits, plan.fifo_capacity.beats.into()), io.frame_beats.resize(beat_bits));
    let has_room = frames.lt(u64::from(plan.fifo_capacity.frames)) & coming.le(free_beats);
    let Guard { congested, guarded, drops } = match plan.fifo_guard {
        Some(level) => guard(&m, cx, &io, level, [*frames, *free_beats]),
        None => Guard { congested: io.congested.drive(m.zero(1)), guarded: m.zero(1), drops: m.zero(1) },
    };
    let is_data = m.wire("is_data", good & !fields[&Field::ControlValid]);
    let keep = m.wire("keep", is_data & has_room & !drops);
    io.congestion_grows.drive(keep & congested);
    let refused = m.wire("refused", is_data & !keep);

    m.status(Register::RxBacklog, frames);
    m.count(Counter::RxControl, good & fields[&Field::ControlValid]);
    m.count(Counter::DropBacklog, refused & !guarded);
    m.count(Counter::DropBacklogLossless, refused & guarded);
    m.count(Counter::RoceDropBacklog, refused & fields[&Field::RoceValid]);

    let (launch, launched_length) = descriptors(&m, cx, &io, keep, frames.any());
    frames.set_if(keep ^ launch, frames + launch.mux(m.ones(frames.width()), m.lit(frames.width(), 1)));
    let leaving = m.wire("leaving", pieces(launched_length, g.beat_bytes, beat_bits).gate(launch));
    free_beats.set(keep.mux(free_beats - coming + leaving, free_beats + leaving));
    data(&m, cx, &io, keep);
    m.finish()
}

struct Guard<'m> {
    /// The backlog is over the guard's level.
    congested: Sig<'m>,
    /// The present frame is of a lossless class.
    guarded: Sig<'m>,
    /// It is dropped, to keep room for lossless frames.
    drops: Sig<'m>,
}

fn guard<'m>(m: &'m Unit, cx: Context, io: &Io<'m>, level: Backlog, [frames, free_beats]: [Sig<'m>; 2]) -> Guard<'m> {
    let fields = &io.parsed;
    let capacity = cx.port_plan().fifo_capacity.beats;
    let above = |shift: u32| {
        free_beats.lt(u64::from(capacity - (level.beats >> shift))) | frames.gt(u64::from(level.frames >> shift))
    };
    let congested = m.reg("over_level", 1, 0);
    congested.set(io.congested.drive(congested.mux(above(1), above(0))));
    let dscps = m.concat([m.setting(Register::GuardDscpLow), m.setting(Register::GuardDscpHigh)]);
    let by_dscp = fields[&Field::IpValid] & !m.setting(Register::GuardTrustPcp);
    let guarded = by_dscp
        .mux(dscps.bit_at(fields[&Field::IpDscp]), m.setting(Register::GuardPcp).bit_at(fields[&Field::VlanPcp]));
    let guarded = m.wire("guarded", guarded);
    let is_feedback = m.or_all(GUARD_OPCODES.map(|opcode| fields[&Field::BthOpcode].eq(u64::from(opcode))));
    let delay = cx.port_plan().fifo_guard_delay;
    let has_waited = delay.map_or(m.ones(1), |cycles| expired(m, "guard_timer", cycles, !congested));
    Guard { congested: *congested, guarded, drops: m.wire("drops", congested & has_waited & !guarded & !is_feedback) }
}

/// Queues what the later blocks need of each kept frame, and launches it. Gives the launch and its frame's length.
///
/// A descriptor can be hundreds of bits wide and lie all over the chip, so no late signal may fan out to all of them:
/// the RAM writes its free word and reads its oldest in every cycle, and only the pointers are enabled.
fn descriptors<'m>(m: &'m Unit, cx: Context, io: &Io<'m>, keep: Sig<'m>, holds_any: Sig<'m>) -> (Sig<'m>, Sig<'m>) {
    let g = cx.geometry();
    let field = |field: Field| io.parsed.get(&field).copied().unwrap_or(m.zero(field.bits()));
    let info = FrameInfo {
        length: io.beat.length,
        roce: field(Field::RoceValid),
        ecn: field(Field::IpEcn),
        ipv6: field(Field::Ipv6Valid),
        tags: field(Field::VlanCount),
        for_peer: io.for_peer.unwrap_or(m.zero(2)),
    };
    let parts: Vec<_> = vector(cx).whole.into_iter().map(field).chain(io.shared.values().copied()).collect();
    let places = Places::new(g, &vector(cx)).filter(|_| io.parsed.contains_key(&Field::VlanCount));
    let place = |part: usize| places.as_ref().and_then(|places| places.0[part].clone());
    let keys = m.concat((0..parts.len()).filter(|&part| place(part).is_none()).map(|part| parts[part]));
    let descriptor = m.concat([keys, info.pack(m)]);
    let pointer_bits = bits_for(cx.port_plan().fifo_capacity.frames);
    let (free, oldest) = (m.reg("free_descriptor", pointer_bits, 0), m.reg("oldest_descriptor", pointer_bits, 0));
    free.set_if(keep, free + 1);
    let ram = m.ram("descriptors", descriptor.width(), 1 << pointer_bits);
    connect!(ram {
        write_enable: 1,
        write_address: free,
        write_data: descriptor,
        read_enable: 1,
        read_address: oldest
    });
    let word = ram.read_data;
    let front = FrameInfo::unpack(g, "front", word >> keys.width());

    m.comment("A table access takes the slot that it falls in.");
    let (before_slot, table_access) = (io.before_slot, io.table_access);
    let slot = m.flag("slot", before_slot);
    let rounds_left = m.reg("rounds_left", bits_for(g.words(g.mtu_bytes)), 0);
    let offered = m.flag("offered", before_slot & holds_any & rounds_left.is_zero() & !io.stall.unwrap_or(m.zero(1)));
    let launch = io.launch.drive(offered & !table_access);
    oldest.set_if(launch, oldest + 1);
    rounds_left.set_if(slot & rounds_left.any(), rounds_left - 1);
    rounds_left.set_if(launch, last_piece(front.length, g.word_bytes(), rounds_left.width()));
    io.frame.drive(front.gate(offered));

    let headers = places.as_ref().map(|places| {
        let fifo = m.place("headers", &header_fifo(g, places, pointer_bits));
        connect!(fifo { beat: io.beat, tags: info.tags, free, keep, oldest, holds_any, launch });
        fifo.headers
    });
    let mut rest = word.splitter();
    let stored = |(part, value): (usize, &Sig<'m>)| match place(part).zip(headers) {
        Some((bits, headers)) => headers.slice(headers.width() - bits.end, value.width()),
        None => rest.take(value.width()),
    };
    io.fields.drive(m.concat(parts.iter().enumerate().map(stored)).gate(offered));
    (launch, front.length)
}

/// The beats. Beside those that wait there is room for a frame that is coming in, and for what has been launched.
fn data<'m>(m: &'m Unit, cx: Context, io: &Io<'m>, keep: Sig<'m>) {
    let IngressFifoPorts { beat, oversize, request, own_request: is_own, .. } = *io;
    let g = cx.geometry();
    let in_pipeline = 2 * (cx.design.schedule().launch_to_admission as u32 + 2);
    let waiting = cx.port_plan().fifo_capacity.beats;
    let depth = (waiting + g.beats(g.mtu_bytes) + in_pipeline).next_power_of_two();
    let pointer = |name| m.reg(name, depth.ilog2(), 0);
    let (write_pointer, frame_start, read_pointer) =
        (pointer("write_pointer"), pointer("frame_start"), pointer("read_pointer"));
    let write = m.wire("write", beat.valid & !oversize);
    write_pointer.set_if(write, write_pointer + 1);
    write_pointer.set_if(beat.valid & beat.last & !keep, frame_start);
    frame_start.set_if(keep, write_pointer + 1);

    let beats_left = m.reg("beats_left", bits_for(g.beats(g.mtu_bytes)), 0);
    beats_left.set_if(beats_left.any(), beats_left - 1);
    beats_left.set_if(is_own, pieces(request.length, g.beat_bytes, beats_left.width()));
    read_pointer.set_if(beats_left.any(), read_pointer + 1);

    let ram = m.ram("store", 8 * g.beat_bytes, depth);
    connect!(ram {
        write_enable: write,
        write_address: write_pointer,
        write_data: beat.data,
        read_enable: beats_left.any(),
        read_address: read_pointer
    });
    let mut beat = ram.read_data;
    if let Some(rewrite) = &cx.design.schedule().rewrite {
        let rewriter = m.place("rewriter", &rewriter(rewrite, g.beat_bytes, g.mtu_bytes));
        connect!(rewriter { load: m.flag("was_own", is_own), edit: io.edit, data: beat });
        beat = rewriter.data_out;
    }
    io.copy_data.drive(m.flop("copied", beat));
}
