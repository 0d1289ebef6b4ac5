//! Which flows used which wires and when, and which queues filled.

use crate::facts::Facts;
use roce_model::packet::roce::Place;
use roce_net::scenario::{Switch, WireId};
use roce_spec::counters::Counter;
use roce_spec::time::{LineRate, Picos};
use roce_spec::wire::OVERHEAD_BYTES;
use std::ops::Range;

/// An egress queue that held something.
#[derive(Clone, Copy)]
pub(super) struct Queue<'a> {
    pub switch: &'a Switch,
    pub port: usize,
    pub priority: usize,
    pub wire: WireId,
    pub counts: &'a roce_driver::statistics::Counts,
}

impl Queue<'_> {
    pub fn peak_bytes(&self) -> u64 {
        self.counts.get(Counter::PeakBytes)
    }
}

impl<'a> Facts<'a> {
    pub(super) fn queues(&self) -> impl Iterator<Item = Queue<'a>> + use<'a> {
        self.scenario.switches.iter().zip(&self.outcome.switches).flat_map(|(switch, statistics)| {
            switch.wires.iter().zip(&statistics.ports).enumerate().flat_map(move |(port, (&wire, counts))| {
                let queues = counts.queues.iter().enumerate();
                queues.map(move |(priority, counts)| Queue { switch, port, priority, wire, counts })
            })
        })
    }

    /// The rate of a wire's link, or of the shaper before it.
    pub(super) fn capacity_bps(&self, wire: WireId) -> u64 {
        let sender = self.scenario.port_at(self.scenario.sender(wire));
        let shaper = sender.and_then(|(settings, port)| settings.ports[port].shaper);
        shaper.map_or(self.scenario.links[wire.link()].rate_bps, |shaper| shaper.rate_bps)
    }

    /// The queue that takes longest to send the most that it held, and that time.
    pub(super) fn slowest_queue(&self) -> Option<(Queue<'a>, Picos)> {
        let wait =
            |queue: Queue<'a>| (queue, LineRate::from_bps(self.capacity_bps(queue.wire)).time_of(queue.peak_bytes()));
        self.queues().filter(|queue| queue.peak_bytes() > 0).map(wait).max_by_key(|&(_, time)| time)
    }

    /// The flows whose data took `wire`.
    pub(super) fn flows_on(&self, wire: WireId) -> Vec<usize> {
        match self.uplinks.load(wire) {
            Some(load) => load.flows.keys().copied().collect(),
            None => {
                (0..self.scenario.flows.len()).filter(|&flow| self.scenario.flows[flow].path.contains(&wire)).collect()
            }
        }
    }

    /// The wires that a flow's data took.
    pub(super) fn wires_of(&self, flow: usize) -> Vec<WireId> {
        let taken = |&wire: &WireId| self.uplinks.load(wire).is_none_or(|load| load.flows.contains_key(&flow));
        let plan = &self.scenario.flows[flow];
        match self.scenario.balancing {
            Some(_) => self.scenario.stages(plan).into_iter().flatten().filter(taken).collect(),
            None => plan.path.clone(),
        }
    }

    /// From a flow's start to its end, or to that of the run.
    pub(super) fn span_of(&self, flow: usize) -> Range<Picos> {
        let start = self.outcome.flows[flow].start.unwrap_or(self.outcome.end);
        start..self.outcome.flows[flow].completion().map_or(self.outcome.end.max(start), |time| start + time)
    }

    /// What a flow puts on the wire in a second, on average.
    pub(super) fn mean_bps(&self, flow: usize) -> f64 {
        let (transfer, span) = (&self.scenario.flows[flow].transfer, self.span_of(flow));
        let payload_bytes = transfer.packet_bytes.min(transfer.message_bytes);
        let framing =
            f64::from(transfer.frame_bytes(Place::Middle, payload_bytes) + OVERHEAD_BYTES) / f64::from(payload_bytes);
        self.outcome.flows[flow].delivered_bytes as f64 * framing * 8e12 / (span.end - span.start).max(1) as f64
    }

    /// The share of a flow's life in which `wire` was busy. Where no record over time exists, flows are taken to be steady.
    pub(super) fn busy_share(&self, wire: WireId, flow: usize) -> f64 {
        let (own, capacity_bps) = (self.span_of(flow), self.capacity_bps(wire) as f64);
        if self.uplinks.load(wire).is_some() {
            return self.uplinks.load_in(wire, &own) * self.scenario.links[wire.link()].rate_bps as f64 / capacity_bps;
        }
        let sent = |other: usize| {
            let span = self.span_of(other);
            self.mean_bps(other) * span.end.min(own.end).saturating_sub(span.start.max(own.start)) as f64
        };
        self.flows_on(wire).into_iter().map(sent).sum::<f64>() / (own.end - own.start) as f64 / capacity_bps
    }

    /// The time from a flow's full frame to its answer, with no queue on the way.
    pub(super) fn round_trip(&self, flow: usize) -> Picos {
        let flow = &self.scenario.flows[flow];
        let hop = |wire: &WireId| {
            let link = &self.scenario.links[wire.link()];
            2 * link.delay() + LineRate::from_bps(link.rate_bps).frame_time(flow.transfer.longest_frame_bytes())
        };
        flow.path.iter().map(hop).sum::<Picos>() + self.scenario.nic_latency(flow)
    }

    /// The most of `flows` that ran at one time, and at least 1.
    pub(super) fn most_at_once(&self, flows: &[usize]) -> u64 {
        let spans = flows.iter().map(|&flow| self.span_of(flow));
        let mut steps: Vec<(Picos, i64)> = spans.flat_map(|span| [(span.start, 1), (span.end, -1)]).collect();
        steps.sort_unstable();
        let running = steps.into_iter().scan(0, |running, (_, step)| {
            *running += step;
            Some(*running)
        });
        running.fold(1, i64::max) as u64
    }

    /// The share of the run in which `wire` was asked to pause.
    pub(super) fn paused_share(&self, wire: WireId) -> f64 {
        self.share_of_run(self.pauses_on(wire).map_or(0, |pauses| pauses.held.total()))
    }

    /// Whether a frame was lost or discarded anywhere.
    pub(super) fn has_loss(&self) -> bool {
        self.link_faults() + self.totals.discards.total() > 0
    }
}
