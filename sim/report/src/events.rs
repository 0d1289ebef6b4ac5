//! What the switches' own event logs hold: microbursts, and the other events.

use super::facts::Facts;
use super::format::{count, size, time, wire_name};
use super::tables::table;
use maud::{Markup, html};
use roce_driver::telemetry::{EventDetail, LoggedEvent};
use roce_spec::time::{MICROSECOND, Picos};
use std::cmp::Reverse;

/// The events of this boot, each with its switch.
fn events<'a>(facts: &Facts<'a>) -> impl Iterator<Item = (usize, &'a LoggedEvent)> {
    let logs = facts.outcome.telemetry.iter().map(|telemetry| &telemetry.log).enumerate();
    logs.flat_map(|(switch, log)| log.of_this_boot().iter().map(move |event| (switch, event)))
}

/// A time of a switch's log as one of the scenario, to the microsecond.
fn moment(facts: &Facts, switch: usize, since_reset_us: u64) -> Picos {
    let design = &facts.scenario.switches[switch].design;
    let origin = design.clock().start_of(design.schedule().startup) + facts.outcome.engine_offset;
    since_reset_us.saturating_sub(origin / MICROSECOND) * MICROSECOND
}

fn shown(moment: Picos) -> String {
    if moment == 0 { "under 1 µs".into() } else { time(moment) }
}

/// The link that a port sends on.
fn place(facts: &Facts, switch: usize, port: usize) -> String {
    let own = &facts.scenario.switches[switch];
    format!("{}, port {port}", own.wires.get(port).map_or(own.name.clone(), |&wire| wire_name(facts.scenario, wire)))
}

pub(super) fn microbursts(facts: &Facts) -> Markup {
    let mut bursts: Vec<_> = events(facts)
        .filter_map(|(switch, event)| match event.what {
            EventDetail::Microburst { queue, start_us, length_us, peak_bytes } => {
                Some((Reverse(peak_bytes), moment(facts, switch, start_us), switch, event.port, queue, length_us))
            }
            _ => None,
        })
        .collect();
    bursts.sort_unstable();
    let rows = bursts.into_iter().map(|(Reverse(peak_bytes), start, switch, port, queue, length_us)| {
        [
            place(facts, switch, port),
            queue.to_string(),
            shown(start),
            shown(length_us * MICROSECOND),
            size(peak_bytes.into()),
        ]
    });
    let table = table(["Queue toward", "Priority", "Start", "Length", "Peak"], rows, "deepest; events.csv has all");
    html! { (table) (overflow(facts)) }
}

pub(super) fn others(facts: &Facts) -> Markup {
    let others = events(facts).filter(|(_, event)| !matches!(event.what, EventDetail::Microburst { .. }));
    let mut others: Vec<_> =
        others.map(|(switch, event)| (moment(facts, switch, event.time_us), switch, event)).collect();
    others.sort_by_key(|&(moment, ..)| moment);
    let rows = others.into_iter().map(|(moment, switch, event)| {
        [
            format!("{}, port {}", facts.scenario.switches[switch].name, event.port),
            shown(moment),
            event.what.to_string(),
        ]
    });
    table(["Where", "When", "What"], rows, "first; events.csv has all")
}

fn overflow(facts: &Facts) -> Markup {
    let logs = facts.outcome.telemetry.iter().map(|telemetry| &telemetry.log);
    match logs.map(|log| u64::from(log.overwritten) + u64::from(log.lost)).sum() {
        0 => html! {},
        missing => html! {
            p.sheet {
                "The logs overflowed by " (count(missing, "event")) ". Raise "
                code { "log.entries" } " or " code { "log.microburst" } "."
            }
        },
    }
}
