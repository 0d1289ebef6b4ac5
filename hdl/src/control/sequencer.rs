//! Counts the slots of a round, the cycles of start-up, and the cycles since reset.

use crate::record::Record;
use crate::signals::{Startup, startup_bits};
use crate::unit::{Built, Site};
use roce_spec::program::TIME_BITS;

pub(crate) fn sequencer(site: Site) -> Built {
    let m = site.unit(
        "sequencer",
        "Counts the cycles after reset in which the memories are set up, and the slots of each round. The first \
         cycle after reset is port 0's slot.",
    );
    let (index, done) = (m.reg("index", startup_bits(site.geometry()), 0), m.reg("done", 1, 0));
    index.set_if(!done, index + 1);
    done.set_if(index.eq(site.design.schedule().startup - 1), 1);
    Startup { done, index }.output();

    let next_slot = m.reg("coming_slot", site.geometry().slots.ilog2(), 1);
    next_slot.set(next_slot + 1);
    m.output("next_slot", next_slot);
    let now = m.reg("cycles", TIME_BITS, 0);
    now.set(now + 1);
    m.output("now", now);
    m.finish()
}
