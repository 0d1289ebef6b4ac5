//! Follows every queue's peak from release to release, and finds where its microbursts end.

use super::{Burst, BurstEnd};
use crate::record::Record;
use crate::signals::{Release, Startup};
use crate::unit::{Built, Site};
use roce_spec::program::PRIORITY_BITS;
use roce_spec::registers::Register;

pub(super) fn microbursts(site: Site) -> Built {
    let m = site.unit(
        "microbursts",
        "A queue is deepest just before some release, so one RAM of peaks serves them all. A release that leaves half \
         the threshold or less ends the queue's microburst, if it has one, and starts its peak anew. That takes three \
         cycles, and the releases of one queue are at least four apart.",
    );
    let g = site.geometry();
    let (startup, release, burst) = (m.take::<Startup>(), m.take::<Release>(), m.take::<Burst>());
    let width = g.byte_count_bits();
    m.comment("A write to the threshold counts for the frames of later cycles, so it is delayed as they are.");
    let threshold = m.output("threshold", m.flop("threshold_d1", m.setting(Register::MicroburstBytes)));
    let calm_bytes = m.flop("calm_bytes", threshold >> 1);

    let depth = m.flop("depth_d1", m.input("depth", width));
    let rest = m.flop("rest", depth - m.flop("length", release.length).resize(width));
    let (reading, read_place) =
        (m.flag("reading", release.valid), m.flop("read_place", m.concat([release.priority, release.port])));
    let peaks =
        m.ram("peaks", width, 1 << read_place.width()).set("read_enable", reading).set("read_address", read_place);

    let (depth, before) = (m.flop("depth_d2", depth), peaks.get("read_data"));
    let peak = m.output("peak", m.flop("highest", before.lt(depth).mux(depth, before)));
    let is_calm = m.flop("is_calm", rest.le(calm_bytes));
    let (writing, write_place) = (m.delay_flag("reading", reading, 2), m.delay("place", read_place, 2));
    peaks.set("write_enable", writing | !startup.done).set("write_data", peak.gate(startup.done & !is_calm));
    peaks.set("write_address", startup.done.mux(write_place, startup.index.resize(write_place.width())));

    m.output("start", m.flop("began", burst.start));
    let (queue, port) = (write_place.resize(PRIORITY_BITS), write_place.slice(PRIORITY_BITS, g.port_bits()));
    BurstEnd { valid: m.flag("was_open", burst.open) & is_calm, port, queue }.output();
    m.finish()
}
