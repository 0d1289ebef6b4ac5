//! A register array: one read, change and write for each frame.

use super::node::{Command, load, staged};
use crate::kit::transparent_ram;
use crate::record::Record;
use crate::signals::{Startup, chosen};
use roce_spec::geometry::Geometry;
use roce_spec::program::{Array, Operation};
use roce_verilog::Module;

pub(super) fn array(geometry: &Geometry, array: &Array) -> Module {
    let m = Module::new(
        &format!("array_{}", array.name),
        "Numbers that last from frame to frame. The index comes in cycle 0. The operation, one-hot, and its operands \
         come in cycle 2, which gives old and new and writes. That write is passed to the two frames behind it, so \
         every frame sees all before it.",
    );
    let (startup, command) = (Startup::input(&m, geometry), Command::input(&m, geometry));
    let [.., staged_number] = staged(&m, [0, 0, 0, 0, 0, array.bits]);
    let index = command.valid.mux(command.index.resize(array.index_bits), m.input("index", array.index_bits));
    let operations = m.input("operations", array.operations.len() as u32);
    let (operand, expected) = (m.input("operand", array.bits), m.input("expected", array.bits));

    let read_index = m.flop("read_index", index);
    let write_index = m.flop("write_index", read_index);
    let commanded = m.delay_flag("command", command.valid & command.way.is_zero(), 2);
    let old = m.state("number", array.bits);
    let results = array.operations.iter().map(|operation| match operation {
        Operation::Read => old,
        Operation::Write => operand,
        Operation::Add => old + operand,
        Operation::Min => old.lt(operand).mux(old, operand),
        Operation::Max => old.lt(operand).mux(operand, old),
        Operation::WriteIfEqual => old.eq(expected).mux(operand, old),
    });
    m.output("old", old);
    let new = m.output("new", chosen(operations, results));
    let write = m.wire("write", operations.any() | (commanded & command.write));
    let written = m.wire("written", commanded.mux(staged_number, new));

    let ram = m.instance("numbers", transparent_ram(array.bits, 1 << array.index_bits)).set("read_address", index);
    ram.set("write_enable", write | !startup.done).set("write_data", written.gate(startup.done));
    ram.set("write_address", startup.done.mux(write_index, startup.index.resize(array.index_bits)));
    old.set((write & write_index.eq(read_index)).mux(written, ram.get("read_data")));
    let none = m.zero(1);
    load(&m, commanded & !command.write, [m.ones(1), none, none, none, none, old]);
    m
}
