//! What the switches discarded, and whether that makes the run lossy.

use super::facts::Facts;
use super::finding::{Finding, Tone};
use super::format::{count, some_of, thousands};
use super::tables::table;
use maud::Markup;
use roce_spec::counters::Counter::{self, *};
use std::cmp::Reverse;

/// Of these, `roce_drops` says how many were RoCE. WRED drops none, as hosts send RoCE ECN-capable.
const LOSSY: [Counter; 3] = [DropFull, DropBacklog, DropWred];

pub(super) struct Losses<'a> {
    facts: &'a Facts<'a>,
    /// Whether a RoCE frame, or one of a lossless priority, may be among the discards that are not the watchdog's.
    any_but_watchdog: bool,
}

impl<'a> Losses<'a> {
    pub fn new(facts: &'a Facts<'a>) -> Self {
        let totals = &facts.totals;
        let has_lossless_tcp = facts.scenario.flows.iter().filter(|flow| !flow.transfer.kind.is_roce()).any(|flow| {
            flow.path.iter().any(|&wire| {
                let entry = facts.scenario.port_at(facts.scenario.receiver(wire));
                entry.is_some_and(|(settings, port)| {
                    settings.ports[port].is_lossless(facts.scenario.priority(wire, flow))
                })
            })
        });
        // The other counters do not tell what kind of frame they counted, so the switch's links must.
        let is_suspect = |switch: usize| {
            let totals = facts.outcome.totals_of(switch);
            totals.discards.iter().any(|(counter, _)| !LOSSY.contains(&counter) && counter != DropWatchdog)
                && (has_lossless_tcp || totals.frames_added > 0 || is_missing_roce(facts, switch))
        };
        let for_room = totals.roce_drops + totals.lossless_overflows() > 0;
        Self { facts, any_but_watchdog: for_room || (0..facts.scenario.switches.len()).any(is_suspect) }
    }

    pub fn is_lossless(&self) -> bool {
        !self.any_but_watchdog && self.facts.totals.discards.get(DropWatchdog) + self.facts.totals.trimmed == 0
    }

    pub fn finding(&self) -> Finding {
        let (facts, totals) = (self.facts, &self.facts.totals);
        let none = "No switch discarded a RoCE frame";
        let (tone, answer, detail) = if totals.roce_drops > 0 {
            let frames = count(totals.roce_drops, "RoCE frame");
            (Tone::Bad, "No", Some(format!("Switches dropped {frames} for lack of buffer.")))
        } else if totals.lossless_overflows() > 0 {
            let frames = count(totals.lossless_overflows(), "frame");
            (Tone::Bad, "No", Some(format!("Switches dropped {frames} of a lossless priority for lack of buffer.")))
        } else if self.any_but_watchdog {
            (Tone::Bad, "No", None)
        } else if !self.is_lossless() {
            (Tone::Caution, "No, by choice", None)
        } else if facts.roce_entries().next().is_none() {
            (Tone::Neutral, "Not tested", Some("No RoCE traffic crossed a switch.".into()))
        } else if facts.roce_entries().any(|entry| !entry.is_lossless()) {
            (Tone::Caution, "Yes, this time", Some(format!("{none}, but PFC does not guard them.")))
        } else {
            let answer = if facts.link_faults() > 0 { "Yes, in the switches" } else { "Yes" };
            (Tone::Good, answer, Some(format!("{none}.")))
        };
        let mut details = Vec::from_iter(detail);
        details.extend(totals.discards.iter().map(|(counter, frames)| {
            let names = facts.switches_counting(counter);
            format!("`{}` counts {}, in {}.", counter.name(), count(frames, "frame"), some_of(names))
        }));
        if totals.trimmed > 0 {
            details.push(format!("Switches trimmed {}.", count(totals.trimmed, "frame")));
        }
        if facts.total(Storms) > 0 {
            details.push(format!("The watchdog found {}.", count(facts.total(Storms), "stuck queue")));
        }
        if facts.link_faults() > 0 {
            details.push(format!("Links lost or corrupted {}.", count(facts.link_faults(), "frame")));
        }
        Finding { question: "Was it lossless?", tone, answer, details }
    }
}

/// Whether fewer RoCE frames left a switch than reached it.
fn is_missing_roce(Facts { scenario, outcome, .. }: &Facts, switch: usize) -> bool {
    let wires = || scenario.switches[switch].wires.iter();
    let arrived = wires().map(|wire| &outcome.wires[wire.reverse().0]).map(|log| log.roce_frames - log.roce_lost);
    wires().map(|wire| outcome.wires[wire.0].roce_frames).sum::<u64>() < arrived.sum()
}

/// The report's table of discards: a row for each port and counter, the largest first.
pub(super) fn by_port(facts: &Facts) -> Markup {
    let mut rows = Vec::new();
    for (switch, statistics) in facts.scenario.switches.iter().zip(&facts.outcome.switches) {
        for (port, (&wire, counts)) in switch.wires.iter().zip(&statistics.ports).enumerate() {
            let found = facts.totals.discards.iter().map(|(counter, _)| (counts.sum(counter), counter, wire, port));
            rows.extend(found.filter(|&(frames, ..)| frames > 0));
        }
    }
    rows.sort_by_key(|&(frames, ..)| Reverse(frames));
    let name = |end| facts.scenario.name(end);
    let rows = rows.into_iter().map(|(frames, counter, wire, port)| {
        let (own, peer) = (name(facts.scenario.sender(wire)), name(facts.scenario.receiver(wire)));
        let meaning = counter.description().replace('`', "");
        [format!("{own} port {port}, to {peer}"), counter.name().into(), thousands(frames), meaning]
    });
    table(["Port", "Counter", "Frames", "Counts"], rows, "largest; summary.json has all")
}
