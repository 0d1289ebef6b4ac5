//! The hosts' flow events, summed over time.

use super::bins::Bins;
use super::order::Reordering;
use crate::host::{FlowEvent, Route};
use crate::scenario::Scenario;
use roce_spec::time::Picos;
use std::collections::BTreeMap;

/// How many flows have a record of their own.
const WATCHED_FLOWS: usize = 16;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Trace {
    /// Payload bytes delivered, by all flows together.
    pub delivered: Bins,
    /// The same for a few flows, spread evenly over the list: each flow's index and its bytes.
    pub watched: Vec<(usize, Bins)>,
    /// Data frames that reached their host with CE.
    pub marks: Bins,
    pub cnps: Bins,
    /// When the first frame with CE left a switch.
    pub first_mark: Option<Picos>,
    /// Only a routed fabric has more than one way for a flow.
    pub reordering: Option<Reordering>,
    /// What the packets of NICs with `telemetry` have carried.
    pub hops: BTreeMap<Route, HopStats>,
    pub(super) flow_progress: FlowProgress,
    /// Every flow whose index is a multiple of this is watched.
    stride: usize,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct HopStats {
    pub frames: u64,
    /// Of the latency in nanoseconds, and of the queue in bytes.
    pub sums: [u64; 2],
    pub peaks: [u32; 2],
}

impl HopStats {
    pub fn merge(&mut self, other: Self) {
        self.frames += other.frames;
        self.sums = [0, 1].map(|index| self.sums[index] + other.sums[index]);
        self.peaks = [0, 1].map(|index| self.peaks[index].max(other.peaks[index]));
    }
}

/// The progress of all flows.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct FlowProgress {
    pub delivered_bytes: u64,
    pub last_delivery: Picos,
    pub flows_ended: usize,
}

impl FlowProgress {
    pub fn with(self, other: Self) -> Self {
        Self {
            delivered_bytes: self.delivered_bytes + other.delivered_bytes,
            last_delivery: self.last_delivery.max(other.last_delivery),
            flows_ended: self.flows_ended + other.flows_ended,
        }
    }
}

impl Trace {
    pub(super) fn new(scenario: &Scenario) -> Self {
        let stride = scenario.flows.len().div_ceil(WATCHED_FLOWS).max(1);
        Self {
            watched: (0..scenario.flows.len()).step_by(stride).map(|flow| (flow, Bins::default())).collect(),
            stride,
            ..Self::default()
        }
    }

    #[inline]
    pub(super) fn record_event(&mut self, now: Picos, flow: usize, event: FlowEvent) {
        match event {
            FlowEvent::Sent(_) | FlowEvent::Arrived(_) => {}
            FlowEvent::Delivered { bytes } => {
                self.delivered.add(now, bytes);
                self.flow_progress.delivered_bytes += bytes;
                self.flow_progress.last_delivery = self.flow_progress.last_delivery.max(now);
                if flow.is_multiple_of(self.stride) {
                    self.watched[flow / self.stride].1.add(now, bytes);
                }
            }
            FlowEvent::Marked => self.marks.add(now, 1),
            FlowEvent::CnpReceived => self.cnps.add(now, 1),
            FlowEvent::Hop { route, latency_ns, queue_bytes } => {
                let peaks = [latency_ns, queue_bytes];
                self.hops.entry(route).or_default().merge(HopStats { frames: 1, sums: peaks.map(u64::from), peaks });
            }
            FlowEvent::Ended => self.flow_progress.flows_ended += 1,
        }
    }

    /// Adds another shard's events.
    pub(super) fn merge(&mut self, other: Self) {
        self.delivered.merge(other.delivered);
        self.watched.iter_mut().zip(other.watched).for_each(|((_, own), (_, other))| own.merge(other));
        self.marks.merge(other.marks);
        self.cnps.merge(other.cnps);
        other.hops.into_iter().for_each(|(route, stats)| self.hops.entry(route).or_default().merge(stats));
        self.first_mark = self.first_mark.into_iter().chain(other.first_mark).min();
        self.flow_progress = self.flow_progress.with(other.flow_progress);
    }

    /// Gives all bins the same width, up to `end`.
    pub(super) fn close(&mut self, end: Picos) {
        let watched = self.watched.iter_mut().map(|(_, bins)| bins);
        let late = self.reordering.as_mut().map(|order| &mut order.frames);
        watched
            .chain(late)
            .chain([&mut self.delivered, &mut self.marks, &mut self.cnps])
            .for_each(|bins| bins.reach(end - 1));
    }
}
