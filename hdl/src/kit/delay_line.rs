//! A fixed delay, in RAM where that saves many flip-flops.

use roce_verilog::{Module, Sig};

/// From this many cycles of this many bits on, a block RAM replaces some 200 flip-flops or more.
const LEAST_CYCLES: u32 = 10;
const LEAST_BITS: u32 = 24;
/// Longer than any delay, and so deep that synthesis takes a block RAM rather than LUTs.
const ADDRESS_BITS: u32 = 8;

/// `value` after `cycles` cycles. What comes out within that time after a reset is undefined.
pub(crate) fn delayed<'m>(m: &'m Module, name: &str, value: Sig<'m>, cycles: u32) -> Sig<'m> {
    if cycles < LEAST_CYCLES || value.width() < LEAST_BITS {
        return m.delay(name, value, cycles);
    }
    m.instance(&format!("{name}_line"), delay_line(value.width(), cycles)).set("value", value).get("delayed")
}

fn delay_line(width: u32, cycles: u32) -> Module {
    let m = Module::new("delay_line", "Delays a word by a fixed time, in a RAM with a register on each side.");
    let pointer = |name, start: u32| {
        let pointer = m.reg(name, ADDRESS_BITS, start.into());
        pointer.set(pointer + 1);
        pointer
    };
    let ram = m.ram("words", width, 1 << ADDRESS_BITS);
    ram.set("write_enable", 1).set("write_address", pointer("write_pointer", cycles - 3));
    ram.set("write_data", m.flop("entering", m.input("value", width)));
    ram.set("read_enable", 1).set("read_address", pointer("read_pointer", 0));
    m.output("delayed", m.flop("leaving", ram.get("read_data")));
    m
}
