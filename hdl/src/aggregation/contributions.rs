//! One port's copy of every slot.

use super::layout::{alu_of, beat_bits, dword_number, lanes, slot_beat_bits};
use super::settings::storage;
use super::signals::Read;
use crate::common::parts;
use roce_spec::aggregation::FIRST_EXTENSION_DWORD;
use roce_spec::geometry::Geometry;
use roce_verilog::{Component, Module, connect, interface};

interface! {
    pub(crate) struct ContributionsPorts(g: &Geometry) {
        /// An accepted packet: its slot, the dword of its ICRC, and from the next cycle its payload.
        in accepted: [1],
        in slot: [storage(g).slot_bits()],
        in end: [storage(g).end_bits()],
        in payload: [32 * lanes(g)],
        /// Each ALU's read, and the beat a cycle later.
        in read: Read(g) for storage(g).alus().len(),
        out operand: [32 * lanes(g)] for storage(g).alus().len(),
    }
}

pub(crate) fn contributions(g: &Geometry) -> Component<ContributionsPorts> {
    let m = Module::new(
        "contributions",
        "Stores an accepted payload, a beat a cycle from the cycle after accepted. A dword keeps its place in the \
         frame, modulo the size of a slot, so nothing is shifted: all of a slot's packets have the same headers. Each \
         lane has a RAM of its own, as the end of a full payload wraps to the beat of its start. So has each ALU.",
    );
    let (storage, lanes) = (storage(g), lanes(g));
    let io = m.ports(ContributionsPorts::new(g));
    let accepted = io.accepted;
    let slot = m.flop_if("own_slot", accepted, io.slot);
    let end = m.flop_if("own_end", accepted, io.end);
    let (writing, beat) = (m.reg("writing", 1, 0), m.state("beat", beat_bits(g)));
    writing.set(accepted | (writing & beat.ne((end >> lanes.ilog2()).resize(beat.width()))));
    beat.set_if(writing, beat + 1);
    beat.set_if(accepted, u64::from(FIRST_EXTENSION_DWORD / lanes));

    let address = m.wire("address", m.concat([beat.resize(slot_beat_bits(g)), slot]));
    let is_written = m.wire("is_written", alu_of(g, slot).gate(writing));
    for ((alu, groups), read) in (0..).zip(storage.alus()).zip(&io.read) {
        let stored = parts(io.payload, lanes as usize).into_iter().zip(0..).map(|(dword, lane)| {
            let depth = (groups.len() as u32 * storage.slots) << slot_beat_bits(g);
            let ram = m.ram(&format!("alu_{alu}_lane_{lane}"), 32, depth);
            connect!(ram {
                write_enable: is_written.bit(alu) & dword_number(g, *beat, lane, end.width()).lt(end),
                write_address: address.resize(ram.write_address.width()),
                write_data: dword,
                read_enable: read.valid,
                read_address: read.address.resize(ram.read_address.width())
            });
            ram.read_data
        });
        io.operand.at(alu as usize).drive(m.concat(stored.collect::<Vec<_>>()));
    }
    m.finish()
}
