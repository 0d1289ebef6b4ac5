//! An entry of a table with masks as one word, on its way into the table.

use super::literal::entry_literal;
use super::node::{Staged, TablePorts};
use roce_spec::program::Table;
use roce_verilog::{Inside, Module, Sig};

pub(super) struct Written<'m> {
    /// From the staging registers, or during start-up from the design.
    pub word: Sig<'m>,
    pub place: Sig<'m>,
    widths: [u32; 5],
}

impl<'m> Written<'m> {
    pub fn new(m: &'m Module, io: &TablePorts<Inside<'m>>, table: &Table) -> Self {
        let (Staged { valid, action, key, mask, data, .. }, startup) = (io.staged, io.startup);
        let (fields, entries) = ([valid, action, key, mask, data], table.stored_entries());
        let initial = entries.iter().map(|(&(_, number), entry)| {
            let values = [1.into(), (entry.action as u128).into(), entry.key, entry.mask, entry.data];
            let literals = fields.iter().zip(values).map(|(field, value)| entry_literal(m, field.width(), value));
            (number.into(), m.concat(literals))
        });
        let (word, startup_index) = (m.concat(fields), startup.index.resize(table.index_bits()));
        let initial_word = m.wire("initial_word", m.lookup(startup_index, word.width(), initial));
        Self {
            word: m.wire("word", word | initial_word.gate(!startup.done)),
            place: m.wire("place", startup.done.mux(io.command.index.resize(table.index_bits()), startup_index)),
            widths: fields.map(Sig::width),
        }
    }

    /// The fields of a word like this one.
    pub fn split(&self, word: Sig<'m>) -> Staged<'m> {
        let mut rest = word.splitter();
        let [valid, action, key, mask, data] = self.widths.map(|width| rest.take(width));
        Staged { valid, learned: word.module().zero(1), action, key, mask, data }
    }
}
