//! A few running sums, of which one can grow and one shrink in each cycle.

use roce_spec::program::PRIORITY_BITS;
use roce_verilog::Module;

/// `count` sums, 1 to 8.
pub fn tally(width: u32, count: usize) -> Module {
    let m = Module::new(
        "tally",
        "Running sums that share their adders. In one cycle one sum can grow and one, or the same, can shrink. \
         add may come late in the cycle: it only chooses among finished results.",
    );
    let change = |name: &str| {
        (m.input(name, 1), m.input(&format!("{name}_index"), PRIORITY_BITS), m.input(&format!("{name}_amount"), width))
    };
    let (add, add_index, add_amount) = change("add");
    let (take, take_index, take_amount) = change("take");

    let sums: Vec<_> = (0..count).map(|index| m.reg(&format!("sum_{index}"), width, 0)).collect();
    let before_add = m.output("before_add", m.select(add_index, &sums));
    let same = m.wire("same", take & take_index.eq(add_index));
    let change = m.wire("change", add_amount - take_amount.gate(same));
    let added = m.wire("added", before_add + change);
    let taken = m.wire("taken", m.select(take_index, &sums) - take_amount);
    for (index, &sum) in (0..).zip(&sums) {
        sum.set_if(take & take_index.eq(index), taken);
        sum.set_if(add & add_index.eq(index), added);
    }
    m.output("sums", m.concat(sums));
    m
}
