//! Decides whether a port's link is up, also when its PHY has stopped or slowed the receive clock.

use super::crossing::synchronised;
use roce_spec::geometry::bits_for;
use roce_spec::time::{Clock, NANOSECOND, Picos};
use roce_verilog::{Domain, Module};

/// The top bit of a counter this wide changes every 64 ns at a gigabit, and every 320 ns at 100 Mb/s.
const HEARTBEAT_BITS: u32 = 4;
const PATIENCE: Picos = 192 * NANOSECOND;

pub(super) fn link_monitor(core_clock: Clock) -> Module {
    let m = Module::new("link_monitor", "The link is up while status_up is high and rx_clk runs at 125 MHz.");
    let [rx, core] = ["rx_clk", "core_clk"].map(|clock| Domain::without_reset(m.input(clock, 1)));
    let beat = synchronised(core, "beat", rx.instance("heartbeat", heartbeat()).get("beat"));
    let judge = core.instance("judge", judge(core_clock.first_cycle_from(PATIENCE))).set("beat", beat);
    m.output("up", judge.set("status_up", synchronised(core, "status", m.input("status_up", 1))).get("up"));
    m
}

fn heartbeat() -> Module {
    let m = Module::new("heartbeat", "Divides its clock by 16.");
    let count = m.state("count", HEARTBEAT_BITS);
    count.set(count + 1);
    m.output("beat", count.bit(HEARTBEAT_BITS - 1));
    m
}

fn judge(patience_cycles: u64) -> Module {
    let m = Module::new("link_judge", "up is high while status_up is, and beat keeps changing in good time.");
    let beat = m.input("beat", 1);
    let changed = m.wire("changed", beat ^ m.flop("beat_before", beat));
    let (waited, fast) = (m.state("waited", bits_for(patience_cycles)), m.state("fast", 1));
    let late = m.wire("late", waited.eq(patience_cycles));
    waited.set_if(!late, waited + 1);
    waited.set_if(changed, 0);
    fast.set_if(changed | late, !late);
    m.output("up", m.flop("link", fast & m.input("status_up", 1)));
    m
}
