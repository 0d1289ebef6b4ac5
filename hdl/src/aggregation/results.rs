//! Every slot's result, in one RAM for each beat of a word.

use super::signals::{Read, slot_beat_bits, storage};
use crate::buffer::crossed;
use crate::record::Record;
use roce_spec::geometry::Geometry;
use roce_spec::schedule::PICK_TO_FETCH;
use roce_spec::time::Cycle;
use roce_verilog::{Module, Sig};

pub(super) fn results(g: &Geometry) -> Module {
    let m = Module::new(
        "results",
        "Written a beat at a time, and read as the cell memory is: a word's address passes from bank to bank, so all \
         ports stream at once. A word's first beat comes out three cycles after read.",
    );
    let (bank_bits, address_bits) = (g.slots.ilog2(), storage(g).slot_bits() + slot_beat_bits(g));
    let (write, write_address) = (m.input("write", 1), m.input("write_address", address_bits));
    let (write_data, next_slot) = (m.input("write_data", 8 * g.beat_bytes), m.input("next_slot", bank_bits));
    let word = |address: Sig<'_>| m.concat([address.slice(bank_bits, address_bits - bank_bits)]);
    let mut read = Read::input(&m, g);
    let mut beats = Vec::new();
    for bank in 0..g.slots {
        read = read.flop(&format!("read_{bank}"));
        let depth = storage(g).all_slots() << (slot_beat_bits(g) - bank_bits);
        let ram = m.ram(&format!("bank_{bank}"), 8 * g.beat_bytes, depth);
        ram.set("write_enable", write & write_address.resize(bank_bits).eq(u64::from(bank)));
        ram.set("write_address", word(write_address)).set("write_data", write_data);
        beats.push(ram.set("read_enable", read.valid).set("read_address", word(read.address)).get("read_data"));
    }
    let at_bank_0 = m.flop("reading_port", next_slot - (PICK_TO_FETCH + 1) % Cycle::from(g.slots));
    for (port, beat) in crossed(&m, "out", &beats, at_bank_0).into_iter().enumerate().take(g.ports) {
        m.output(&format!("result_{port}"), m.flop(&format!("beat_{port}"), beat));
    }
    m
}
