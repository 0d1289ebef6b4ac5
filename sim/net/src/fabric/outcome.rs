//! What a run found. It is the same on every engine.

use super::{Ending, Samples, Trace, WireLog};
use crate::collective::CollectiveResult;
use crate::host::settings::{Amount, FlowKind, Transfer};
use crate::host::{FlowStats, Status};
use crate::scenario::{Flow, Scenario, WireId};
use roce_driver::statistics::{Statistics, Totals};
use roce_driver::telemetry::Telemetry;
use roce_model::packet::roce::{Opcode, Place};
use roce_spec::time::{LineRate, Picos};
use roce_spec::wire::{GAP_BYTES, MIN_FRAME_BYTES, OVERHEAD_BYTES};

/// Flows, switches and wires are in the order of the scenario.
#[derive(Clone, Debug, PartialEq)]
pub struct Outcome {
    pub ending: Ending,
    /// When the run stopped: the end of the epoch in which its ending came.
    pub end: Picos,
    /// The time of the engines at the scenario's time 0.
    pub engine_offset: Picos,
    pub flows: Vec<FlowResult>,
    pub collectives: Vec<CollectiveResult>,
    pub switches: Vec<Statistics>,
    /// For each switch, whether it was empty when its counters were read.
    pub drained: Vec<bool>,
    pub telemetry: Vec<Telemetry>,
    pub wires: Vec<WireLog>,
    pub trace: Trace,
    pub samples: Samples,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FlowStatus {
    /// `completion` runs from the flow's start until the host that began it knows that it is done. `ideal` is the
    /// same on empty links, through switches that only store and forward, with the latencies of ports and NICs.
    Finished {
        completion: Picos,
        ideal: Picos,
    },
    Unreachable,
    RetriesSpent,
    /// The run ended first.
    Unfinished,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FlowResult {
    pub status: FlowStatus,
    /// `None` if it waited for another to the end.
    pub start: Option<Picos>,
    /// The flow's size. For one that is set by time, it is what was delivered.
    pub bytes: u64,
    pub delivered_bytes: u64,
    pub retransmitted_frames: u64,
    pub timeouts: u64,
    pub marked_frames: u64,
    pub cnps_received: u64,
}

impl Outcome {
    pub fn totals(&self) -> Totals {
        let mut totals = Totals {
            cnp_received: self.flows.iter().map(|flow| flow.cnps_received).sum(),
            flows_unfinished: self.flows.iter().filter(|flow| flow.completion().is_none()).count() as u64,
            ..Totals::default()
        };
        (0..self.switches.len()).for_each(|switch| totals += self.totals_of(switch));
        totals
    }

    pub fn totals_of(&self, switch: usize) -> Totals {
        let totals = self.switches[switch].totals();
        if self.drained[switch] { totals } else { totals.with_frames_queued() }
    }
}

impl FlowResult {
    pub(super) fn new(scenario: &Scenario, flow: &Flow, delay: Option<Picos>, ends: Option<[FlowStats; 2]>) -> Self {
        let start = flow.transfer.start + delay.unwrap_or(0);
        let [source, destination] = ends.unwrap_or_default();
        let delivered_bytes = destination.delivered_bytes;
        let bytes = if let Amount::Bytes(bytes) = flow.transfer.amount { bytes } else { delivered_bytes };
        let requester = if flow.transfer.kind == FlowKind::Read { destination } else { source };
        let status = match requester.status {
            _ if ends.is_none() => FlowStatus::Unreachable,
            Status::Finished(at) => {
                FlowStatus::Finished { completion: at - start, ideal: ideal_time(scenario, flow, bytes) }
            }
            Status::RetriesSpent => FlowStatus::RetriesSpent,
            Status::Running | Status::Abandoned => FlowStatus::Unfinished,
        };
        Self {
            status,
            start: delay.and(Some(start)),
            bytes,
            delivered_bytes,
            retransmitted_frames: source.retransmitted_frames,
            timeouts: requester.timeouts,
            marked_frames: destination.marked_frames,
            cnps_received: source.cnps_received,
        }
    }

    pub fn completion(&self) -> Option<Picos> {
        if let FlowStatus::Finished { completion, .. } = self.status { Some(completion) } else { None }
    }

    pub fn goodput_gbps(&self) -> Option<f64> {
        self.completion().map(|picos| self.bytes as f64 * 8e3 / picos as f64)
    }

    pub fn slowdown(&self) -> Option<f64> {
        if let FlowStatus::Finished { completion, ideal } = self.status {
            Some(completion as f64 / ideal as f64)
        } else {
            None
        }
    }
}

/// All the frames cross the slowest link. The links before it add the time of the first frame, those after it the
/// time of the last, and the way back adds one ACK or READ request.
fn ideal_time(scenario: &Scenario, flow: &Flow, bytes: u64) -> Picos {
    let link = |wire: &WireId| &scenario.links[wire.link()];
    let cross = |wires: &[WireId], wire_bytes: u64| -> Picos {
        let time = |wire| LineRate::from_bps(link(wire).rate_bps).time_of(wire_bytes - u64::from(GAP_BYTES));
        wires.iter().map(|wire| time(wire) + link(wire).delay()).sum()
    };
    let transfer = &flow.transfer;
    let message_bytes = u64::from(transfer.message_bytes);
    let (whole_messages, tail_bytes) = ((bytes - 1) / message_bytes, (bytes - 1) % message_bytes + 1);
    let (whole, tail) = (Message::new(transfer, message_bytes), Message::new(transfer, tail_bytes));
    let first = if whole_messages > 0 { whole.first } else { tail.first };
    let answer = match transfer.kind {
        FlowKind::Tcp => MIN_FRAME_BYTES,
        FlowKind::Read => Opcode::ReadRequest.frame_bytes(0),
        FlowKind::Write | FlowKind::Send => Opcode::Acknowledge.frame_bytes(0),
    };
    let (all, answer) = (whole_messages * whole.all + tail.all, u64::from(answer + OVERHEAD_BYTES));
    if let Some(servers) = scenario.servers.filter(|_| flow.is_inside_server) {
        return LineRate::from_bps(servers.rate_bps).time_of(all + answer) + 2 * servers.latency;
    }
    let slowest = (0..flow.path.len()).rev().min_by_key(|&hop| link(&flow.path[hop]).rate_bps).unwrap_or(0);
    cross(&flow.path[..slowest], first)
        + cross(&flow.path[slowest..=slowest], all)
        + cross(&flow.path[slowest + 1..], tail.last)
        + cross(&flow.return_path, answer)
        + scenario.nic_latency(flow)
}

/// The wire bytes of a message's first frame, of its last, and of all of them.
struct Message {
    first: u64,
    last: u64,
    all: u64,
}

impl Message {
    fn new(transfer: &Transfer, bytes: u64) -> Self {
        let full = u64::from(transfer.packet_bytes);
        let frame = |place, payload: u64| u64::from(transfer.frame_bytes(place, payload as u32) + OVERHEAD_BYTES);
        let before_last = (bytes - 1) / full;
        let last = frame(Place::new(before_last == 0, true), bytes - before_last * full);
        let Some(middles) = before_last.checked_sub(1) else { return Self { first: last, last, all: last } };
        let first = frame(Place::First, full);
        Self { first, last, all: first + middles * frame(Place::Middle, full) + last }
    }
}
