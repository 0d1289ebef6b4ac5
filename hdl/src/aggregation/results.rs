//! Every slot's result, in one RAM for each ALU and beat of a word.

use super::layout::{alu_of, slot_beat_bits};
use super::settings::storage;
use super::signals::{Read, Write};
use crate::common::{chosen, to_ports};
use roce_verilog::{Component, Module, Record, Sig, connect, interface};

use roce_spec::geometry::Geometry;
use roce_spec::schedule::PICK_TO_FETCH;
use roce_spec::time::Cycle;

interface! {
    pub(crate) struct ResultsPorts(g: &Geometry) {
        /// Each ALU's beats.
        in write: Write(g) for storage(g).alus().len(),
        /// The slot of the next cycle, a sender's read of a word, and each port's beats.
        in next_slot: [g.slots.ilog2()],
        in read: Read(g),
        out result: [8 * g.beat_bytes] for g.ports,
    }
}

pub(crate) fn results(g: &Geometry) -> Component<ResultsPorts> {
    let m = Module::new(
        "results",
        "Written a beat at a time, and read as the cell memory is: a word's address passes from bank to bank, so all \
         ports stream at once. A word's first beat comes out three cycles after read.",
    );
    let (bank_bits, address_bits) = (g.slots.ilog2(), storage(g).slot_bits() + slot_beat_bits(g));
    let ResultsPorts { write, next_slot, mut read, result } = m.ports(ResultsPorts::new(g));
    let word = |address: Sig<'_>| m.concat([address.slice(bank_bits, address_bits - bank_bits)]);

    let mut beats = Vec::new();
    for bank in 0..g.slots {
        read = read.flop(&format!("read_{bank}"));
        let is_read = alu_of(g, read.address >> slot_beat_bits(g));
        let stored = (0..).zip(storage(g).alus()).zip(&write).map(|((alu, groups), write)| {
            let depth = (groups.len() as u32 * storage(g).slots) << (slot_beat_bits(g) - bank_bits);
            let ram = m.ram(&format!("alu_{alu}_bank_{bank}"), 8 * g.beat_bytes, depth);
            connect!(ram {
                write_enable: write.valid & write.address.resize(bank_bits).eq(u64::from(bank)),
                write_address: word(write.address).resize(ram.write_address.width()),
                write_data: write.data,
                read_enable: read.valid & is_read.bit(alu),
                read_address: word(read.address).resize(ram.read_address.width())
            });
            ram.read_data
        });
        beats.push(match stored.collect::<Vec<_>>()[..] {
            [only] => only,
            ref all => chosen(m.flop(&format!("alu_read_{bank}"), is_read), all.iter().copied()),
        });
    }
    let at_bank_0 = m.flop("reading_port", next_slot - (PICK_TO_FETCH + 1) % Cycle::from(g.slots));
    for (port, beat) in to_ports(&beats, at_bank_0, g.ports).into_iter().enumerate() {
        result.at(port).drive(m.flop(&format!("beat_{port}"), beat));
    }
    m.finish()
}
