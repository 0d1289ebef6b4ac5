//! A first-word-fall-through FIFO on one RAM.

use roce_spec::geometry::bits_for;
use roce_verilog::Module;

/// Holds `depth` words, 2 or more, and one more at its output.
pub fn fifo(width: u32, depth: u32) -> Module {
    let m = Module::new(
        "fifo",
        "First-word-fall-through FIFO. A word is at the output two cycles after its push at the earliest, and one \
         can be popped in every cycle. Its users never overfill it, and pop only while valid is high.",
    );
    let (push, push_data, pop) = (m.input("push", 1), m.input("push_data", width), m.input("pop", 1));

    let stored = m.reg("stored", bits_for(depth), 0);
    let valid = m.reg("full_output", 1, 0);
    let refill = m.wire("refill", stored.any() & (!valid | pop));
    stored.set_if(push ^ refill, stored + refill.mux(m.ones(stored.width()), m.lit(stored.width(), 1)));
    valid.set(refill | (valid & !pop));

    let pointer = |name, step| {
        let pointer = m.reg(name, bits_for(depth - 1), 0);
        pointer.set_if(step, pointer + 1);
        if !depth.is_power_of_two() {
            pointer.set_if(step & pointer.eq(u64::from(depth - 1)), 0);
        }
        pointer
    };
    let ram = m.ram("words", width, depth);
    ram.set("write_enable", push).set("write_address", pointer("write_pointer", push)).set("write_data", push_data);
    ram.set("read_enable", refill).set("read_address", pointer("read_pointer", refill));

    m.output("valid", valid);
    m.output("data", ram.get("read_data"));
    m.output("level", stored.resize(bits_for(depth + 1)) + valid.resize(bits_for(depth + 1)));
    m
}
