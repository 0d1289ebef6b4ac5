//! A few running sums, of which one can grow and one shrink in each cycle.

use crate::signals::{bits, chosen};
use roce_verilog::Module;

/// `count` sums. Each choice among them is one-hot.
pub fn tally(width: u32, count: usize) -> Module {
    let m = Module::new(
        "tally",
        "Running sums that share their adders. In one cycle one sum can grow and one, or the same, can shrink. The \
         sum that may grow is named a cycle ahead, so before_add comes straight from a register, and add may come late. \
         before_take is the sum that is named, whether or not it shrinks.",
    );
    let (upcoming, add, add_amount) =
        (m.input("upcoming", count as u32), m.input("add", 1), m.input("add_amount", width));
    let (named, take_amount) = (m.input("named", count as u32), m.input("take_amount", width));
    let taking = m.wire("taking", named.gate(m.input("take", 1)));

    let sums: Vec<_> = (0..count).map(|index| m.reg(&format!("sum_{index}"), width, 0)).collect();
    let (adding, before_add) = (m.flag("adding", upcoming), m.reg("adding_sum", width, 0));
    let grown = m.wire("grown", before_add + add_amount);
    let added = m.wire("added", (taking & adding).any().mux(grown - take_amount, grown));
    let taken = m.wire("taken", m.output("before_take", chosen(named, sums.iter().copied())) - take_amount);
    for (&sum, (takes, adds)) in sums.iter().zip(bits(taking).zip(bits(adding))) {
        sum.set_if(takes, taken);
        sum.set_if(add & adds, added);
    }
    before_add.set(chosen(upcoming, sums.iter().copied()));
    before_add.set_if((taking & upcoming).any(), taken);
    before_add.set_if(add & (adding & upcoming).any(), added);
    m.output("before_add", before_add);
    m.output("sums", m.concat(sums));
    m
}
