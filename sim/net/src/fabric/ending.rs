//! Decides when a run is over, and names the cause if flows are left.

use super::Progress;
use super::network::Network;
use super::trace::FlowProgress;
use crate::host::settings::Amount;
use crate::scenario::{End, Scenario, WireId};
use roce_spec::time::{LineRate, MILLISECOND, Picos};
use roce_spec::wire::{MAX_PRIORITIES, MIN_FRAME_BYTES};
use std::collections::BTreeMap;
use std::ops::Range;

/// A fabric that has stood still for this long, beyond what its watchdogs need, is looked at for a deadlock.
const DEADLOCK_AFTER: Picos = MILLISECOND;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ending {
    /// Every flow finished, gave up, or had no path.
    FlowsEnded,
    /// These wires, each of which leads to the next, stayed paused while nothing was delivered anywhere.
    Deadlock { priority: usize, cycle: Vec<WireId> },
    /// `held` has the wires that were paused for all of the last stretch.
    TimeLimit { held: Vec<WireId> },
}

pub(super) struct StopCondition<'a> {
    scenario: &'a Scenario,
    /// Long enough for a watchdog to act, and for the flows that it frees to try again.
    deadlock_after: Picos,
    /// Engines may not yet have reported pause frames that started this recently.
    lag: Picos,
    /// When the last flow starts, or the last outage or storm that has an end is over.
    last_change: Picos,
    /// What the flows ask for: the bytes of those set by size, and the latest time of the others.
    planned_bytes: u64,
    planned_until: Picos,
    /// Of any host's links.
    fastest: LineRate,
    /// The flows that have no path, of which no host knows.
    pathless: usize,
}

impl<'a> StopCondition<'a> {
    pub fn new(scenario: &'a Scenario) -> Self {
        let watchdog_time = scenario.switches.iter().filter_map(|switch| {
            let settings = switch.design.settings();

            settings
                .watchdog
                .filter(|watchdog| watchdog.action.frees_queues())
                .map(|watchdog| watchdog.detect + 2 * settings.tick)
        });
        let timeout = scenario.hosts.iter().map(|host| host.nic.timeout).max().unwrap_or(0);
        let lag = scenario.links.iter().map(|link| LineRate::from_bps(link.rate_bps).frame_time(MIN_FRAME_BYTES));
        let outages =
            scenario.links.iter().flat_map(|link| &link.outages).flat_map(|outage| [outage.start, outage.end]);
        let storms = scenario.hosts.iter().filter_map(|host| Some(host.storm?.end));
        let changes = scenario.flows.iter().map(|flow| flow.transfer.start).chain(outages).chain(storms);
        let rates =
            scenario.links.iter().map(|link| link.rate_bps).chain(scenario.servers.map(|servers| servers.rate_bps));
        let mut stop_condition = Self {
            scenario,
            deadlock_after: DEADLOCK_AFTER + watchdog_time.max().map_or(0, |watchdog_time| 2 * watchdog_time + timeout),
            lag: lag.max().unwrap_or(0),
            last_change: changes.filter(|&time| time < scenario.time_limit).max().unwrap_or(0),
            planned_bytes: 0,
            planned_until: 0,
            fastest: LineRate::from_bps(rates.fold(1, u64::max)),
            pathless: scenario.flows.iter().filter(|flow| !flow.is_reachable()).count(),
        };
        for flow in &scenario.flows {
            match flow.transfer.amount {
                Amount::Bytes(bytes) => {
                    stop_condition.planned_bytes = stop_condition.planned_bytes.saturating_add(bytes)
                }
                Amount::Until(time) => stop_condition.planned_until = stop_condition.planned_until.max(time),
            }
        }
        stop_condition
    }

    pub fn progress(&self, now: Picos, flow_progress: FlowProgress) -> Progress {
        let share = |done: u64, planned: u64| if done >= planned { 1.0 } else { done as f64 / planned as f64 };
        let work = share(flow_progress.delivered_bytes, self.planned_bytes).min(share(now, self.planned_until));
        let flows_ended = self.pathless + flow_progress.flows_ended;
        Progress { now, flows_ended, fraction: work.max(share(now, self.scenario.time_limit)) }
    }

    /// The flows cannot all finish sooner.
    pub fn least_time_left(&self, now: Picos, flow_progress: FlowProgress) -> Picos {
        let running =
            (self.scenario.flows.len() - self.pathless - flow_progress.flows_ended).clamp(1, self.scenario.hosts.len());
        let bytes = self.planned_bytes.saturating_sub(flow_progress.delivered_bytes) / running as u64;
        self.fastest.time_of(bytes).max(self.planned_until.saturating_sub(now))
    }

    pub fn check(&self, now: Picos, flow_progress: FlowProgress, network: &Network) -> Option<Ending> {
        let (out_of_time, ended) =
            (now >= self.scenario.time_limit, self.pathless + flow_progress.flows_ended == self.scenario.flows.len());
        let still = now.saturating_sub(flow_progress.last_delivery.max(self.last_change));
        // Requesters of READs can spend their retries in a deadlock, which is then the cause to name.
        let deadlock_after = if ended { DEADLOCK_AFTER } else { self.deadlock_after };
        if still >= deadlock_after + self.lag
            && let Some(deadlock) = self.deadlock(network, &self.last(deadlock_after, now))
        {
            return Some(deadlock);
        }
        if ended {
            return Some(Ending::FlowsEnded);
        }
        out_of_time.then(|| {
            let window = self.last(DEADLOCK_AFTER.min(now / 2), now);
            let held = |&wire: &WireId| (0..MAX_PRIORITIES).any(|priority| is_held(network, wire, priority, &window));
            Ending::TimeLimit { held: self.scenario.wires().filter(held).collect() }
        })
    }

    fn last(&self, duration: Picos, now: Picos) -> Range<Picos> {
        let end = now.saturating_sub(self.lag);
        end.saturating_sub(duration)..end
    }

    fn deadlock(&self, network: &Network, window: &Range<Picos>) -> Option<Ending> {
        (0..MAX_PRIORITIES).find_map(|priority| {
            let held = self.scenario.wires().filter(|&wire| is_held(network, wire, priority, window));
            let ends = |wire| match (self.scenario.sender(wire), self.scenario.receiver(wire)) {
                (End::Port { switch: from, .. }, End::Port { switch: to, .. }) => Some((from, to, wire)),
                _ => None,
            };
            Some(Ending::Deadlock { priority, cycle: find_cycle(held.filter_map(ends).collect())? })
        })
    }
}

fn is_held(network: &Network, wire: WireId, priority: usize, window: &Range<Picos>) -> bool {
    network
        .ask(wire.reverse(), |log| log.pauses.as_ref().is_some_and(|pauses| pauses.held_throughout(priority, window)))
}

/// A cycle among wires that each lead from one numbered node to another.
pub fn find_cycle(mut edges: Vec<(usize, usize, WireId)>) -> Option<Vec<WireId>> {
    let exits = loop {
        let exits: BTreeMap<usize, (usize, WireId)> =
            edges.iter().map(|&(from, to, wire)| (from, (to, wire))).collect();
        let before = edges.len();
        edges.retain(|(_, to, _)| exits.contains_key(to));
        if edges.len() == before {
            break exits;
        }
    };
    // With the dead ends gone, every walk comes back on itself.
    let mut walk = vec![*exits.keys().next()?];
    loop {
        let (next, _) = exits[walk.last()?];
        if let Some(first) = walk.iter().position(|&switch| switch == next) {
            return Some(walk[first..].iter().map(|switch| exits[switch].1).collect());
        }
        walk.push(next);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cycle_is_found_among_its_tails_and_a_tree_has_none() {
        let edges =
            |pairs: &[(usize, usize)]| (0..).zip(pairs).map(|(id, &(from, to))| (from, to, WireId(id))).collect();
        assert_eq!(find_cycle(edges(&[(0, 1), (1, 2), (2, 3), (3, 1), (2, 4)])), Some([1, 2, 3].map(WireId).into()));
        assert_eq!(find_cycle(edges(&[(0, 1), (1, 2), (0, 2)])), None);
    }
}
