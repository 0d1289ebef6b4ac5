//! Each switch port's latency and queue, as the packets themselves carried them.

use super::facts::Facts;
use super::finding::{Finding, Tone};
use super::format::{count, size, time, wire_name};
use roce_net::fabric::{HopStats, Outcome};
use roce_net::scenario::{Scenario, WireId};
use roce_spec::time::NANOSECOND;
use std::cmp::Reverse;
use std::collections::BTreeMap;

const SHOWN: usize = 3;

/// By the wire that leaves the port.
pub(super) fn by_wire(scenario: &Scenario, outcome: &Outcome) -> BTreeMap<usize, HopStats> {
    let mut wires: BTreeMap<usize, HopStats> = BTreeMap::new();
    for (route, &stats) in &outcome.trace.hops {
        let onward = |wire, &port: &u8| {
            scenario.switches[scenario.receiver(wire).switch()?].wires.get(usize::from(port)).copied()
        };
        let last = route.ports().iter().try_fold(scenario.hosts[route.source].wire, onward);
        if let Some(wire) = last {
            wires.entry(wire.0).or_default().merge(stats);
        }
    }
    wires
}

pub(super) fn finding(Facts { scenario, outcome, .. }: &Facts) -> Option<Finding> {
    let mut wires = Vec::from_iter(by_wire(scenario, outcome));
    wires.sort_by_key(|(_, stats)| Reverse(stats.sums[0]));
    let describe = |&(wire, HopStats { frames, sums, peaks }): &(usize, HopStats)| {
        format!(
            "{}: {} took {} on average and {} at most, ahead of up to {}.",
            wire_name(scenario, WireId(wire)),
            count(frames, "frame"),
            time(sums[0] * NANOSECOND / frames),
            time(u64::from(peaks[0]) * NANOSECOND),
            size(peaks[1].into())
        )
    };
    let details = Vec::from_iter(wires.iter().take(SHOWN).map(describe).chain(["hops.csv has every port.".into()]));
    (!wires.is_empty()).then_some(Finding {
        question: "Where did frames wait?",
        tone: Tone::Neutral,
        answer: "INT says here",
        details,
    })
}
