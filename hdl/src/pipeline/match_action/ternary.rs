//! A ternary or longest-prefix table: keys and masks in flip-flops, and results in RAM.

use super::node::{Command, load, staged};
use crate::record::Record;
use crate::signals::{Startup, first_set};
use roce_spec::geometry::Geometry;
use roce_spec::program::Table;
use roce_verilog::{Module, Sig};

pub(super) fn ternary(geometry: &Geometry, table: &Table) -> Module {
    let m = Module::new(
        &format!("table_{}", table.name),
        "One ternary table. Cycle 0 compares the key with every entry, cycle 1 reads the lowest one that matches, and \
         cycle 2 gives the result. A write changes each part in its own cycle of those, so the lookup right behind it \
         sees all of it. The RAM repeats the key and mask, to be read back. Start-up writes every entry.",
    );
    let (startup, command) = (Startup::input(&m, geometry), Command::input(&m, geometry));
    let widths = [1, 0, table.action_bits(), table.key_bits, table.key_bits, table.data_bits()];
    let [valid, _, action, value, mask, data] = staged(&m, widths);
    let key = m.input("key", table.key_bits);
    let index = command.index.resize(table.index_bits());
    let addressed = command.valid & command.way.is_zero();
    let write = m.wire("write", addressed & command.write);

    let fields = [valid, action, value, mask, data];
    let initial = table.entries.iter().map(|(&(_, number), entry)| {
        let values = [1, entry.action as u128, entry.key, entry.mask, entry.data];
        (number.into(), m.concat(fields.iter().zip(values).map(|(field, value)| m.lit(field.width(), value))))
    });
    let (word, startup_index) = (m.concat(fields), startup.index.resize(table.index_bits()));
    let initial_word = m.wire("initial_word", m.lookup(startup_index, word.width(), initial));
    let word = m.wire("word", word | initial_word.gate(!startup.done));
    let place = m.wire("place", startup.done.mux(index, startup_index));
    let widths = fields.map(Sig::width);

    m.comment(
        "No frame shares its cycle with an access, so a new key reaches the entries on the wires of the lookups.",
    );
    let [valid, _, value, mask, _] = split(word, widths);
    let key = m.wire("shared_key", (m.input("table_access", 1) | !startup.done).mux(value, key));
    let matches = (0..table.depth()).map(|number| {
        let written = (write | !startup.done) & place.eq(u64::from(number));
        let hold = |name: &str, new| m.flop_if(&format!("{name}_{number}"), written, new);
        hold("valid", valid) & ((key ^ hold("value", key)) & hold("mask", mask)).is_zero()
    });
    let matches = m.flop("matches", m.concat(matches));
    let (writing, reading) = (m.flag("writing", write), m.flag("reading", addressed & !command.write));

    let ram = m.ram("entries", word.width(), table.depth());
    ram.set("write_enable", writing | !startup.done).set("write_address", place).set("write_data", word);
    ram.set("read_enable", !writing).set("read_address", reading.mux(index, m.wire("winner", first_set(matches))));
    let [valid, action, value, mask, data] = split(ram.get("read_data"), widths);

    m.output("hit", m.flop("matched", matches.any()));
    m.output("action", action);
    m.output("data", data);
    load(&m, m.flag("was_read", reading), [valid, m.zero(1), action, value, mask, data]);
    m
}

fn split(word: Sig<'_>, widths: [u32; 5]) -> [Sig<'_>; 5] {
    let mut low = 0;
    widths.map(|width| {
        low += width;
        word.slice(low - width, width)
    })
}
