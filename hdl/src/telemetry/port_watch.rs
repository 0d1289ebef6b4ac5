//! One port's share of the event log: when its microbursts begin, and its storms and first lossless drop.

use super::{Alarm, Burst, BurstEnd};
use crate::record::Record;
use crate::signals::{Loss, Release, Request, first_set, lowest_set, one_hot};
use crate::unit::{Event, Site};
use roce_spec::counters::Counter;
use roce_spec::event_log::EventKind;
use roce_spec::program::PRIORITY_BITS;
use roce_spec::wire::MAX_PRIORITIES;
use roce_verilog::{Instance, Module, Sig};

/// Places it in `port`, whose counter events are `events`. The port still has to give it the inputs that it has too.
pub(crate) fn place_port_watch<'m>(port: &'m Module, site: Site, events: &[Event<'m>]) -> Instance<'m> {
    let (g, watch) = (site.geometry(), port.instance("watch", port_watch(site)));
    for (name, width) in [("microseconds", 32), ("microburst_bytes", g.byte_count_bits()), ("alarm_taken", 1)] {
        watch.set(name, port.input(name, width));
    }
    BurstEnd::input(port, g).feed([watch]);
    Burst::of(watch, g).output();
    Alarm::of(watch, g).output();
    for (name, counter) in [("storms", Counter::Storms), ("backlog_drop", Counter::DropBacklogLossless)] {
        let event = events.iter().find(|event| event.counter == counter);
        watch.set(name, event.map_or(port.zero(1), |event| event.when).resize(watch.get(name).width()));
    }
    watch
}

fn port_watch(site: Site) -> Module {
    let m = Module::new(
        "port_watch",
        "Notes the time at which a frame joins a queue that is at the microburst threshold, unless a microburst is \
         open there already. Holds each storm, and the port's first lossless drop, until the log takes it.",
    );
    let g = site.geometry();
    let (number, request) = (m.input("number", g.port_bits()), Request::input(&m, g));
    bursts(&m, site, number, request);

    m.comment("The first lossless drop goes before the storms.");
    let no_headroom = m.wire("no_headroom", m.input("own_request", 1) & Loss::input(&m, g).headroom);
    let has_dropped = m.reg("has_dropped", 1, 0);
    let first_drop = m.wire("first_drop", (no_headroom | m.input("backlog_drop", 1)) & !has_dropped);
    has_dropped.set_if(first_drop, 1);
    let in_buffer = m.flop_if("in_buffer", first_drop, no_headroom);
    let drop_queue = m.flop_if("drop_queue", first_drop, request.priority.gate(no_headroom));

    let (drop_waits, storms_wait) = (m.reg("drop_waits", 1, 0), m.reg("storms_wait", MAX_PRIORITIES as u32, 0));
    let slot = m.input("slot", 1);
    let taken = m.wire("taken", slot & m.input("alarm_taken", 1));
    drop_waits.set(first_drop | (drop_waits & !taken));
    let storms = m.input("storms", storms_wait.width());
    let pausable = u64::from(site.design.buffer_plan().ports[site.port].pausable);
    storms_wait.set((storms | (storms_wait & !lowest_set(storms_wait).gate(taken & !drop_waits))) & pausable);

    let kind = |kind: EventKind| m.lit(EventKind::BITS, kind as u128);
    let drop_kind = in_buffer.mux(kind(EventKind::HeadroomDrop), kind(EventKind::BacklogDrop));
    let valid = m.wire("offers", slot & (drop_waits | storms_wait.any()));
    let (kind, queue) =
        (drop_waits.mux(drop_kind, kind(EventKind::Storm)), drop_waits.mux(drop_queue, first_set(storms_wait)));
    Alarm { valid, ..Alarm { valid, kind, port: number, queue }.gate(valid) }.output();
    m
}

fn bursts<'m>(m: &'m Module, site: Site, number: Sig<'m>, request: Request<'m>) {
    let g = site.geometry();
    let (release, end) = (Release::input(m, g), BurstEnd::input(m, g));
    let joined = m.flag("joined", m.input("admitted", 1));
    let joined_queue = m.flop("joined_queue", request.priority);
    let found = m.flop("found", m.input("admission_depth", g.byte_count_bits()));
    let open = m.reg("open", g.priorities as u32, 0);
    let is_deep = found.ge(m.input("microburst_bytes", found.width()));
    let begins = m.wire("begins", joined & is_deep & !open.bit_at(joined_queue));
    let ending = one_hot(end.queue, g.priorities).gate(end.valid & end.port.eq(number));
    open.set((open & !ending) | one_hot(joined_queue, g.priorities).gate(begins));

    let (left, left_queue) =
        (m.flag("left", release.valid & release.port.eq(number)), m.flop("left_queue", release.priority));
    let was_open = m.wire("was_open", left & open.bit_at(left_queue));
    let starts = m.ram("starts", 32, 1 << PRIORITY_BITS).set("read_enable", was_open).set("read_address", left_queue);
    starts
        .set("write_enable", begins)
        .set("write_address", joined_queue)
        .set("write_data", m.input("microseconds", 32));
    let open = m.flag("asked", was_open);
    Burst { open, start: starts.get("read_data").gate(open) }.output();
}
