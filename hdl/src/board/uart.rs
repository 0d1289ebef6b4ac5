//! A UART of eight data bits, no parity and one stop bit.

use roce_spec::geometry::bits_for;
use roce_verilog::Module;

/// Start bit, data and stop bit.
const SYMBOL_BITS: u32 = 10;

pub(super) fn uart_receiver(bit_cycles: u32) -> Module {
    let m = Module::new(
        "uart_receiver",
        "Samples each bit in its middle. valid is high for one cycle after a byte with a good start and stop bit.",
    );
    let line = m.wire("level", !m.delay("low", !m.input("line", 1), 2));
    let (busy, timer) = (m.reg("busy", 1, 0), m.state("timer", bits_for(bit_cycles)));
    timer.set((timer + 1).gate(busy & timer.ne(u64::from(bit_cycles - 1))));
    let sample = m.flop("sample", timer.eq(u64::from(bit_cycles / 2 - 2)));

    m.comment("The start bit's zero comes down through the ones, and is at the bottom when the stop bit is due.");
    let shifted = m.state("shifted", SYMBOL_BITS - 1);
    let at_stop = m.wire("at_stop", sample & !shifted.bit(0));
    let false_start = m.wire("false_start", sample & line & shifted.all());
    shifted.set_if(sample, m.concat([shifted.slice(1, 8), line]));
    shifted.set_if(!busy, m.ones(shifted.width()));
    busy.set(busy.mux(!at_stop & !false_start, !line & m.flop("was_high", line)));
    m.output("valid", busy & at_stop & line);
    m.output("data", shifted.slice(1, 8));
    m
}

pub(super) fn uart_transmitter(bit_cycles: u32) -> Module {
    let m = Module::new("uart_transmitter", "Sends data, which must hold while valid is high and until done is.");
    let (valid, data) = (m.input("valid", 1), m.input("data", 8));
    let (timer, place) = (m.state("timer", bits_for(bit_cycles)), m.state("place", bits_for(SYMBOL_BITS)));
    let step = m.flop("step", valid & timer.eq(u64::from(bit_cycles - 2)));
    timer.set((timer + 1).gate(valid & !step));
    place.set_if(step, place + 1);
    place.set_if(!valid, 0);
    m.output("done", step & place.eq(u64::from(SYMBOL_BITS - 1)));
    m.output("line", !m.flop("low", valid & m.concat([m.ones(1), !data]).bit_at(place)));
    m
}
