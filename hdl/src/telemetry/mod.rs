//! The event log and the checkpointer, and how they are wired to the rest of the switch.

mod checkpointer;
mod event_log;
mod log_store;
mod microbursts;
mod port_watch;

pub(crate) use port_watch::place_port_watch;

use crate::control::counters::Errand;
use crate::record::{Record, record};
use crate::signals::{Bus, Raised, Release, Startup};
use crate::unit::{Assembly, Site};
use roce_spec::event_log::EventKind;
use roce_spec::program::PRIORITY_BITS;
use roce_spec::registers::BitField;
use roce_verilog::{Instance, Module, Sig};

record! {
    /// An event on its way into the log.
    Entry "entry" (g) {
        valid: 1,
        kind: EventKind::BITS,
        port: g.port_bits(),
        queue: PRIORITY_BITS,
        detail: g.byte_count_bits().max(8),
        value: 32,
    }
}

record! {
    /// A storm or a first lossless drop, on offer in its port's slot. All zeros from every other port.
    Alarm "alarm" (g) {
        valid: 1,
        kind: EventKind::BITS,
        port: g.port_bits(),
        queue: PRIORITY_BITS,
    }
}

record! {
    /// Two cycles after a release: whether its queue is in a microburst, and since when. All zeros from other ports.
    Burst "burst" (_) {
        open: 1,
        start: 32,
    }
}

record! {
    /// Three cycles after the release that ends a microburst.
    BurstEnd "burst_end" (g) {
        valid: 1,
        port: g.port_bits(),
        queue: PRIORITY_BITS,
    }
}

record! {
    /// The checkpointer's use of the log's RAM.
    Keeping "keeping" (_) {
        address: 20,
        read: 1,
        write: 1,
        data: 32,
        restored: 1,
        /// The entries behind `head` are being saved.
        frozen: 1,
        head: 12,
    }
}

record! {
    /// The checkpointer's wish to read or restore one number of a kept array. It holds until it is done.
    Exchange "exchange" (_) {
        valid: 1,
        write: 1,
        /// Its place among the kept arrays.
        array: 6,
        index: 16,
        value: 64,
    }
}

/// A word with these values in their fields, which come lowest first, and zeros around them.
fn word_of<'m>(m: &'m Module, fields: &[(BitField, Sig<'m>)]) -> Sig<'m> {
    m.or_all(fields.iter().map(|&(field, value)| value.resize(32) << field.low))
}

/// The blocks of the top module that telemetry is wired to.
pub(crate) struct Neighbours<'m, 'a> {
    pub registers: Instance<'m>,
    pub sequencer: Instance<'m>,
    pub ticker: Instance<'m>,
    pub ports: &'a [Instance<'m>],
    pub match_action: Instance<'m>,
    pub buffer: Instance<'m>,
    pub register_bus: Instance<'m>,
    pub counters: Instance<'m>,
}

/// Places what the design has of it, with the FeRAM's pins.
pub(crate) fn place<'m>(m: &'m Module, site: Site, parts: &mut Assembly<'m>, around: &Neighbours<'m, '_>) {
    let g = site.geometry();
    let from_ports = |name| around.ports.iter().map(move |port| port.get(name));
    let release_depth = m.wire("release_depth", m.or_all(from_ports("release_depth")));
    around.counters.set("release_depth", release_depth);
    let Some(settings) = site.design.settings().log else { return };

    let bursts = parts.add(microbursts::microbursts(site)).set("depth", release_depth);
    let (log, store) = (parts.add(event_log::event_log(site)), parts.add(log_store::log_store(site, settings)));
    Startup::of(around.sequencer, g).feed([bursts]);
    Release::of(around.buffer, g).feed([bursts]);
    Burst::merge(m, g, around.ports.iter().map(|&port| Burst::of(port, g))).feed([bursts]);
    BurstEnd::of(bursts, g).feed(around.ports.iter().copied()).feed([log]);
    log.set("burst_peak", bursts.get("peak")).set("burst_start", bursts.get("start"));
    Alarm::merge(m, g, around.ports.iter().map(|&port| Alarm::of(port, g))).feed([log]);
    if site.design.program().raises_events() {
        Raised::of(around.match_action, g).feed([log]);
    }
    for port in around.ports {
        port.set("alarm_taken", log.get("alarm_taken")).set("microseconds", store.get("microseconds").resize(32));
        port.set("microburst_bytes", bursts.get("threshold"));
    }
    Entry::of(log, g).feed([store]);
    log.set("next", store.get("next"));
    store.set("now", around.sequencer.get("now").resize(3)).set("refused", log.get("refused"));
    Bus::of(around.register_bus, g).feed([store]);
    store.set("fetch", around.registers.get("store_fetch"));
    place_checkpointer(m, site, parts, around, store);
}

fn place_checkpointer<'m>(
    m: &'m Module,
    site: Site,
    parts: &mut Assembly<'m>,
    around: &Neighbours<'m, '_>,
    store: Instance<'m>,
) {
    let g = site.geometry();
    let Some(layout) = site.design.checkpoint() else {
        Keeping::build(g, |_, width| m.zero(width)).feed([store]);
        return;
    };
    let keeper = parts.add(checkpointer::checkpointer(site, layout));
    m.comment("An SPI FeRAM, in mode 0. feram_miso needs a pull-up. A rising edge of power_fail saves a checkpoint.");
    keeper.set("miso", m.input("feram_miso", 1)).set("power_fail", m.input("power_fail", 1));
    for pin in ["cs_n", "sck", "mosi"] {
        m.output(&format!("feram_{pin}"), keeper.get(pin));
    }
    keeper.set("now", around.sequencer.get("now").resize(4)).set("tick", around.ticker.get("tick"));
    keeper
        .set("ready", Startup::of(around.sequencer, g).done)
        .set("commanded", around.registers.get("feram_commanded"));
    keeper.set("command", Bus::of(around.register_bus, g).data.resize(8));
    Keeping::of(keeper, g).feed([store]);
    for name in ["microseconds", "logged", "lost", "half_full", "stored_valid", "stored"] {
        keeper.set(name, store.get(name));
    }
    Errand::of(keeper, g).feed([around.counters]);
    for name in ["errand_taken", "errand_done", "errand_total"] {
        keeper.set(name, around.counters.get(name));
    }
    if !layout.arrays.is_empty() {
        Exchange::of(keeper, g).feed([around.match_action]);
        for name in ["exchange_taken", "exchange_done", "exchange_found"] {
            keeper.set(name, around.match_action.get(name));
        }
    }
}
