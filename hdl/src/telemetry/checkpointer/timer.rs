//! When the chip is awake, and when a checkpoint is due.

use roce_spec::feram::Layout;
use roce_spec::geometry::bits_for;
use roce_verilog::Module;

pub(super) fn timer(layout: &Layout, interval_bits: u32) -> Module {
    let m = Module::new(
        "checkpoint_timer",
        "Counts the ticks of the chip's power-up, and then those of each interval while running is high. due is also \
         raised two cycles after power_fail rises. While the power fails no interval ends in a save, so that the chip \
         is deselected when it goes.",
    );
    let (tick, running, interval) = (m.input("tick", 1), m.input("running", 1), m.input("interval", interval_bits));
    let failing = m.output("failing", m.delay_flag("power_fail", m.input("power_fail", 1), 2));

    let waited = m.reg("waited", interval_bits.max(bits_for(layout.power_up_ticks)), 1);
    let awake = m.reg("is_awake", 1, 0);
    let wakes = m.wire("wakes", tick & waited.eq(layout.power_up_ticks));
    let elapses = m.wire("elapses", tick & running & waited.ge(interval.resize(waited.width())));
    awake.set_if(wakes, 1);
    waited.set_if(tick, waited + 1);
    waited.set_if(awake.mux(elapses | !running, wakes), 1);
    m.output("awake", awake);
    m.output("due", failing.mux(!m.flag("was_failing", failing), elapses & interval.any()));
    m
}
