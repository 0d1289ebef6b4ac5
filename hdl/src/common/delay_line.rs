//! A fixed delay, in RAM where that saves many flip-flops.

use roce_spec::geometry::bits_for;
use roce_verilog::{Component, Module, Sig, connect, interface};

/// From this many cycles of this many bits on, a block RAM replaces some 200 flip-flops or more.
const LEAST_CYCLES: u32 = 10;
const LEAST_BITS: u32 = 24;
/// So deep that synthesis takes a block RAM rather than LUTs.
const LEAST_ADDRESS_BITS: u32 = 8;

/// `value` after `cycles` cycles. What comes out within that time after a reset is undefined.
pub(crate) fn delayed<'m>(m: &'m Module, name: &str, value: Sig<'m>, cycles: u32) -> Sig<'m> {
    if cycles < LEAST_CYCLES || value.width() < LEAST_BITS {
        return m.delay(name, value, cycles);
    }
    let line = m.place(&format!("{name}_line"), &delay_line(value.width(), cycles));
    connect!(line { value });
    line.delayed
}

interface! {
    struct DelayLinePorts(width: u32) {
        /// A word in every cycle, and the same word later.
        in value: [width],
        out delayed: [width],
    }
}

fn delay_line(width: u32, cycles: u32) -> Component<DelayLinePorts> {
    let m = Module::new("delay_line", "Delays a word by a fixed time, in a RAM with a register on each side.");
    let io = m.ports(DelayLinePorts::new(width));
    let address_bits = bits_for(cycles).max(LEAST_ADDRESS_BITS);
    let pointer = |name, start: u32| {
        let pointer = m.reg(name, address_bits, start.into());
        pointer.set(pointer + 1);
        pointer
    };
    let ram = m.ram("words", width, 1 << address_bits);
    connect!(ram {
        write_enable: 1,
        write_address: pointer("write_pointer", cycles - 3),
        write_data: m.flop("entering", io.value),
        read_enable: 1,
        read_address: pointer("read_pointer", 0)
    });
    io.delayed.drive(m.flop("leaving", ram.read_data));
    m.finish()
}
