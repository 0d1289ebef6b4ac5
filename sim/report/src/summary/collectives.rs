//! What `summary.json` says of each collective.

use super::lists::optional;
use roce_net::collective::{Collective, CollectiveResult, Member};
use roce_net::fabric::Outcome;
use roce_net::scenario::Scenario;
use roce_spec::time::{NANOSECOND, Picos};
use serde::Serialize;

pub const WORKER_COLUMNS: &str = "index,collective,group,rank,host,start_ns,done_ns,tx_busy,rx_busy,checked_elements,\
                                  wrong_elements,rnr_naks,refused_frames";

#[derive(Serialize)]
pub struct Summary {
    name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    group: Option<usize>,
    operation: &'static str,
    algorithm: &'static str,
    /// Those of its tree, the root first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    switches: Vec<String>,
    r#type: &'static str,
    /// Only an operation that reduces has one.
    operator: Option<&'static str>,
    bytes: u64,
    start_ns: Option<u64>,
    /// It and the bandwidths are null unless every worker was done.
    time_ns: Option<u64>,
    algbw_gbytes_per_s: Option<f64>,
    busbw_gbytes_per_s: Option<f64>,
    checked_elements: u64,
    wrong_elements: u64,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub workers: Vec<Worker>,
}

impl Summary {
    pub fn worker_rows(&self, index: usize) -> impl Iterator<Item = [String; 13]> {
        (0_usize..).zip(&self.workers).map(move |(rank, own)| {
            [
                index.to_string(),
                self.name.clone(),
                optional(self.group),
                rank.to_string(),
                own.host.clone(),
                optional(own.start_ns),
                optional(own.done_ns),
                optional(own.tx_busy),
                optional(own.rx_busy),
                own.checked_elements.to_string(),
                own.wrong_elements.to_string(),
                own.rnr_naks.to_string(),
                own.refused_frames.to_string(),
            ]
        })
    }
}

#[derive(Serialize)]
pub struct Worker {
    host: String,
    start_ns: Option<u64>,
    done_ns: Option<u64>,
    tx_busy: Option<f64>,
    rx_busy: Option<f64>,
    checked_elements: u64,
    wrong_elements: u64,
    rnr_naks: u64,
    refused_frames: u64,
}

pub fn summaries(scenario: &Scenario, outcome: &Outcome) -> Vec<Summary> {
    scenario
        .collectives
        .iter()
        .zip(&outcome.collectives)
        .map(|(plan, result)| summary(scenario, plan, result))
        .collect()
}

fn summary(scenario: &Scenario, plan: &Collective, result: &CollectiveResult) -> Summary {
    let nanoseconds = |time: Picos| time.div_ceil(NANOSECOND);
    let real = |start: Picos| result.delay.map(|delay| nanoseconds(start + delay));
    let worker = |(rank, member): (usize, &Member)| {
        let (own, busy) = (&result.workers[rank], result.busy(rank));
        Worker {
            host: scenario.hosts[member.host].name.clone(),
            start_ns: real(member.start),
            done_ns: own.done.map(nanoseconds),
            tx_busy: busy.map(|[sending, _]| sending),
            rx_busy: busy.map(|[_, receiving]| receiving),
            checked_elements: own.check.elements,
            wrong_elements: own.check.wrong_elements,
            rnr_naks: own.rnr_naks,
            refused_frames: own.refused_frames,
        }
    };
    Summary {
        name: plan.name.to_string(),
        group: plan.group,
        operation: plan.operation.name(),
        algorithm: plan.algorithm.name(),
        switches: plan.tree.nodes.iter().map(|node| scenario.switches[node.switch].name.clone()).collect(),
        r#type: plan.element.name(),
        operator: plan.operation.reduces().then(|| plan.operator.name()),
        bytes: plan.bytes,
        start_ns: real(plan.start),
        time_ns: result.time.map(nanoseconds),
        algbw_gbytes_per_s: result.time.map(|time| plan.algorithm_bandwidth(time)),
        busbw_gbytes_per_s: result.time.map(|time| plan.bus_bandwidth(time)),
        checked_elements: result.checked_elements(),
        wrong_elements: result.wrong_elements(),
        workers: plan.members.iter().enumerate().map(worker).collect(),
    }
}
