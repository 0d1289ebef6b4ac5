//! Gives each word of an admitted frame its address, taking and chaining cells as it goes.

use super::{Cursor, first_word};
use crate::record::Record;
use crate::signals::{cell_bits, last_piece};
use roce_spec::geometry::Geometry;
use roce_verilog::Module;

pub(super) fn writer(g: &Geometry) -> Module {
    let m = Module::new(
        "buffer_writer",
        "Serves one port's slot in each cycle. Each port's cursor goes round a ring of registers as long as a round, \
         so it comes back in that port's next slot. A word is written two cycles after its turn, and its cell is \
         chained one cycle after. A port starts a frame only once its last one is done.",
    );
    let (start, length) = (m.input("start", 1), m.input("length", g.length_bits()));
    let free_cell = m.input("free_cell", cell_bits(g));

    let last = Cursor::forward(&m, g, "last");
    let following = last.advance(free_cell, g);
    let words_left = last_piece(length, g.word_bytes(), last.words_left.width());
    let first = Cursor { valid: start, address: first_word(free_cell, g), words_left };
    let linking = first.or_else(start, following).flop("linking");
    let writing = linking.flop("writing");
    last.drive(writing.delay("ring", g.slots - 2));

    let chains = m.wire("chains", following.valid & last.ends_cell(g));
    m.output("take_cell", start | chains);
    m.output("link", m.flag("chained", chains));
    m.output("link_from", m.flop("chained_cell", last.cell(g)));
    m.output("link_to", linking.cell(g));
    m.output("write", writing.valid);
    m.output("write_address", writing.address);
    m
}
