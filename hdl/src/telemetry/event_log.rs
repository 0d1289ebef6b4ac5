//! Lines events up for the log's ring.

use super::{Alarm, BurstEnd, Entry};
use crate::kit::fifo;
use crate::record::Record;
use crate::signals::Raised;
use crate::unit::{Built, Site};
use roce_spec::event_log::{BACKLOG, EventKind};

pub(super) fn event_log(site: Site) -> Built {
    let m = site.unit(
        "event_log",
        "Takes one event a cycle into a backlog: the end of a microburst first, then an alarm, then a table's event, \
         which can wait in a register. The last place is for alarms, which wait in their ports and are never refused.",
    );
    let g = site.geometry();
    let (end, alarm) = (m.take::<BurstEnd>(), m.take::<Alarm>());
    let none = Entry::build(g, |_, width| m.zero(width));
    let kind = |kind: EventKind| m.lit(EventKind::BITS, kind as u128);
    let backlog = m.instance("backlog", fifo(none.pack(&m).width() - 1, BACKLOG));
    let has_room = m.wire("has_room", backlog.get("level").lt(u64::from(BACKLOG - 1)));
    let alarm_taken = m.output("alarm_taken", alarm.valid & !end.valid & backlog.get("level").lt(u64::from(BACKLOG)));

    let (mut raised, mut overrun) = (none, m.zero(1));
    if site.design.program().raises_events() {
        let (new, waits) = (m.take::<Raised>().flop("new"), m.reg("waits", 1, 0));
        let stays = m.wire("stays", waits & (end.valid | alarm_taken));
        waits.set(stays | new.valid);
        overrun = stays & new.valid;
        let held = |name, value| m.flop_if(name, !stays, value);
        let (port, number, value) = (held("port", new.port), held("number", new.number), held("value", new.value));
        raised = Entry {
            valid: waits,
            kind: kind(EventKind::Table),
            port,
            detail: number.resize(none.detail.width()),
            value,
            ..none
        };
    }
    let burst = Entry {
        valid: end.valid,
        kind: kind(EventKind::Microburst),
        port: end.port,
        queue: end.queue,
        detail: m.input("burst_peak", g.byte_count_bits()).resize(none.detail.width()),
        value: m.input("burst_start", 32),
    };
    let alarm = Entry { kind: alarm.kind, port: alarm.port, queue: alarm.queue, ..none };
    let chosen = burst.or_else(end.valid, alarm.or_else(alarm_taken, raised));
    let word = chosen.pack(&m);
    backlog.set("push", alarm_taken | (chosen.valid & has_room)).set("push_data", word.slice(1, word.width() - 1));
    m.output("refused", m.flag("turned_away", (chosen.valid & !has_room).resize(2) + overrun.resize(2)));

    backlog.set("pop", m.input("next", 1));
    Entry::unpack(g, "front", m.concat([backlog.get("valid"), backlog.get("data")])).output();
    m.finish()
}
