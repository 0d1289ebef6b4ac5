//! A RAM whose reads see a write of the same cycle.

use roce_spec::geometry::bits_for;
use roce_verilog::Module;

/// It has the RAM template's ports, but for `read_enable`: it reads in every cycle.
pub fn transparent_ram(width: u32, depth: u32) -> Module {
    let m = Module::new(
        "transparent_ram",
        "Simple dual-port RAM. A read takes one cycle, and gives the new word if its address is being written.",
    );
    let write_enable = m.input("write_enable", 1);
    let write_address = m.input("write_address", bits_for(depth - 1));
    let write_data = m.input("write_data", width);
    let read_address = m.input("read_address", bits_for(depth - 1));

    let ram = m.ram("words", width, depth);
    ram.set("write_enable", write_enable).set("write_address", write_address).set("write_data", write_data);
    ram.set("read_enable", 1).set("read_address", read_address);
    let collided = m.flop("collided", write_enable & write_address.eq(read_address));
    m.output("read_data", collided.mux(m.flop("written", write_data), ram.get("read_data")));
    m
}
