//! What `run` adds to `summary.json`.

mod collectives;
mod lists;

pub use lists::List;

use crate::completion::Completion;
use crate::{hops, steps};
use roce_driver::statistics::Statistics;
use roce_driver::telemetry::Telemetry;
use roce_net::fabric::{Ending, HopStats, Outcome};
use roce_net::scenario::Scenario;
use roce_scenario::TopologyStats;
use roce_spec::time::NANOSECOND;
use serde::Serialize;
use std::collections::BTreeMap;

/// With more ports, or more workers in all collectives, their lists are only in the CSV files.
const MAX_LISTED: usize = 512;

#[derive(Serialize)]
pub struct Details {
    seed: u64,
    ending: &'static str,
    verdict: Verdict,
    simulated_ns: u64,
    waves_offset_ns: u64,
    /// Only a routed fabric has it.
    #[serde(skip_serializing_if = "Option::is_none")]
    reordered_frames: Option<u64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    collectives: Vec<collectives::Summary>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    steps: Vec<Step>,
    /// Only with `--switch`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    engine_switches: Vec<String>,
    fabric: TopologyStats,
    completion: Completion,
    /// By the place in `links`.
    #[serde(skip)]
    hops: BTreeMap<usize, HopStats>,
    links: Vec<Direction>,
    switches: Vec<Switch>,
}

#[derive(Serialize)]
struct Verdict {
    lossless: bool,
}

#[derive(Serialize)]
struct Step {
    start_ns: u64,
    time_ns: u64,
    compute_ns: u64,
    network_share: f64,
}

#[derive(Serialize)]
struct Direction {
    from: String,
    /// A host has none.
    from_port: Option<usize>,
    to: String,
    frames: u64,
    wire_bytes: u64,
    lost_frames: u64,
    corrupted_frames: u64,
    paused_ns: u64,
    /// Only a link between routers has it.
    #[serde(skip_serializing_if = "Option::is_none")]
    flows: Option<usize>,
}

#[derive(Serialize)]
struct Switch {
    name: String,
    #[serde(flatten)]
    statistics: Statistics,
    #[serde(flatten)]
    telemetry: Telemetry,
}

impl Details {
    /// Drops the lists that are too long for `summary.json`.
    pub fn shortened(mut self) -> Self {
        if self.switches.iter().map(|switch| switch.statistics.ports.len()).sum::<usize>() > MAX_LISTED {
            (self.links, self.switches) = Default::default();
        }
        if self.collectives.iter().map(|each| each.workers.len()).sum::<usize>() > MAX_LISTED {
            self.collectives.iter_mut().for_each(|each| each.workers.clear());
        }
        self
    }

    pub fn new(scenario: &Scenario, outcome: Outcome, lossless: bool, engine_switches: Vec<String>) -> Self {
        let directions = scenario.wires().map(|wire| {
            let (log, pauses) = (&outcome.wires[wire.0], &outcome.wires[wire.reverse().0].pauses);
            Direction {
                from: scenario.name(scenario.sender(wire)).into(),
                from_port: scenario.sender(wire).port(),
                to: scenario.name(scenario.receiver(wire)).into(),
                frames: log.frames,
                wire_bytes: log.wire_bytes,
                lost_frames: log.lost,
                corrupted_frames: log.corrupted,
                paused_ns: pauses.as_ref().map_or(0, |pauses| pauses.held.total() / NANOSECOND),
                flows: log.load.as_ref().map(|load| load.flows.len()),
            }
        });
        let step = |step: steps::Step| {
            let [start_ns, time_ns, compute_ns] =
                [step.start, step.time, step.compute].map(|it| it.div_ceil(NANOSECOND));
            Step { start_ns, time_ns, compute_ns, network_share: step.network_share() }
        };
        let names = scenario.switches.iter().map(|switch| switch.name.clone());
        Self {
            seed: scenario.seed,
            ending: match outcome.ending {
                Ending::FlowsEnded => "flows_ended",
                Ending::Deadlock { .. } => "deadlock",
                Ending::TimeLimit { .. } => "time_limit",
            },
            verdict: Verdict { lossless },
            simulated_ns: outcome.end / NANOSECOND,
            waves_offset_ns: outcome.engine_offset / NANOSECOND,
            reordered_frames: outcome.trace.reordering.as_ref().map(|order| order.frames.total()),
            collectives: collectives::summaries(scenario, &outcome),
            steps: steps::steps(scenario, &outcome).into_iter().map(step).collect(),
            engine_switches,
            fabric: TopologyStats::new(scenario),
            completion: Completion::new(&outcome),
            hops: hops::by_wire(scenario, &outcome),
            links: directions.collect(),
            switches: names
                .zip(outcome.switches)
                .zip(outcome.telemetry)
                .map(|((name, statistics), telemetry)| Switch { name, statistics, telemetry })
                .collect(),
        }
    }
}
