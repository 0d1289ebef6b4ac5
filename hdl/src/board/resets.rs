//! The switch's reset, and the PHYs'.

use roce_spec::geometry::bits_for;
use roce_verilog::Module;

/// Long enough for the transmit clock's reset to overlap it, and for the FIFOs' pointers to cross.
const RESET_CYCLES: u64 = 15;

pub(super) fn reset_generator() -> Module {
    let m = Module::new(
        "reset_generator",
        "reset is high while run, which may be asynchronous, is low, and for a while after.",
    );
    let run = m.delay("run", m.input("run", 1), 2);
    let waited = m.state("waited", bits_for(RESET_CYCLES));
    let waiting = m.wire("waiting", waited.ne(RESET_CYCLES));
    waited.set_if(waiting, waited + 1);
    waited.set_if(!run, 0);
    m.output("reset", m.flop("resetting", waiting));
    m
}

pub(super) fn phy_reset(cycles: u64) -> Module {
    let m = Module::new(
        "phy_reset",
        "Holds the PHYs in reset once, after configuration. It counts only while running is high, and a later reset \
         of the switch leaves the links up.",
    );
    let (waited, done) = (m.state("waited", bits_for(cycles)), m.state("done", 1));
    waited.set_if(m.input("running", 1), waited + 1);
    done.set_if(waited.eq(cycles), 1);
    m.output("reset_n", done);
    m
}
