//! A ternary or longest-prefix table: keys and masks in flip-flops, and results in RAM.

use super::node::{Command, load, staged};
use crate::record::Record;
use crate::signals::{Startup, first_set};
use roce_spec::geometry::Geometry;
use roce_spec::program::{Entry, Table};
use roce_verilog::{Module, Sig};

pub(super) fn ternary(geometry: &Geometry, table: &Table) -> Module {
    let m = Module::new(
        &format!("table_{}", table.name),
        "One ternary table. Cycle 0 compares the key with every entry, cycle 1 reads the lowest one that matches, and \
         cycle 2 gives the result. A write changes each part in its own cycle of those, so the lookup right behind it \
         sees all of it. The RAM repeats the key and mask, to be read back.",
    );
    let (startup, command) = (Startup::input(&m, geometry), Command::input(&m, geometry));
    let widths = [1, 0, table.action_bits(), table.key_bits, table.key_bits, table.data_bits()];
    let [valid, _, action, value, mask, data] = staged(&m, widths);
    let key = m.input("key", table.key_bits);
    let index = command.index.resize(table.index_bits());
    let addressed = command.valid & command.way.is_zero();
    let write = m.wire("write", addressed & command.write);

    let matches = (0..table.depth()).map(|number| {
        let initial = table.entries.get(&(0, number));
        let Entry { key: initial_value, mask: initial_mask, .. } = initial.copied().unwrap_or_default();
        let written = write & index.eq(u64::from(number));
        let hold = |name: &str, staged: Sig<'_>, reset: u128| {
            let register = m.reg(&format!("{name}_{number}"), staged.width(), reset);
            register.set_if(written, staged);
            register
        };
        hold("valid", valid, initial.is_some().into())
            & ((key ^ hold("value", value, initial_value)) & hold("mask", mask, initial_mask)).is_zero()
    });
    let matches = m.flop("matches", m.concat(matches));
    let (writing, reading) = (m.flag("writing", write), m.flag("reading", addressed & !command.write));

    let fields = [valid, action, value, mask, data];
    let word = m.concat(fields);
    let initial = table.entries.iter().map(|(&(_, number), entry)| {
        let values = [1, entry.action as u128, entry.key, entry.mask, entry.data];
        (number.into(), m.concat(fields.iter().zip(values).map(|(field, value)| m.lit(field.width(), value))))
    });
    let startup_index = startup.index.resize(table.index_bits());
    let ram = m.ram("entries", word.width(), table.depth());
    ram.set("write_enable", writing | !startup.done).set("write_address", startup.done.mux(index, startup_index));
    let initial_word = m.wire("initial_word", m.lookup(startup_index, word.width(), initial));
    ram.set("write_data", word | initial_word.gate(!startup.done));
    ram.set("read_enable", !writing).set("read_address", reading.mux(index, m.wire("winner", first_set(matches))));
    let mut low = 0;
    let [valid, action, value, mask, data] = fields.map(|field| {
        low += field.width();
        ram.get("read_data").slice(low - field.width(), field.width())
    });

    m.output("hit", m.flop("matched", matches.any()));
    m.output("action", action);
    m.output("data", data);
    load(&m, m.flag("was_read", reading), [valid, m.zero(1), action, value, mask, data]);
    m
}
