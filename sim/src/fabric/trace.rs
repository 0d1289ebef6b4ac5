//! What the hosts tell of their flows, summed over time.

use super::series::Bins;
use crate::host::FlowEvent;
use crate::scenario::Scenario;
use roce_spec::time::Picos;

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
    pub(super) last_delivery: Picos,
    pub(super) flows_ended: usize,
    /// Every flow whose index is a multiple of this is watched.
    stride: usize,
}

impl Trace {
    pub(super) fn new(scenario: &Scenario) -> Self {
        let stride = scenario.flows.len().div_ceil(WATCHED_FLOWS).max(1);
        Self {
            watched: (0..scenario.flows.len()).step_by(stride).map(|flow| (flow, Bins::default())).collect(),
            flows_ended: scenario.flows.iter().filter(|flow| flow.path.is_empty()).count(),
            stride,
            ..Self::default()
        }
    }

    pub(super) fn notice(&mut self, now: Picos, flow: usize, event: FlowEvent) {
        match event {
            FlowEvent::Delivered { bytes } => {
                self.delivered.add(now, bytes);
                self.last_delivery = self.last_delivery.max(now);
                if flow.is_multiple_of(self.stride) {
                    self.watched[flow / self.stride].1.add(now, bytes);
                }
            }
            FlowEvent::Marked => self.marks.add(now, 1),
            FlowEvent::CnpReceived => self.cnps.add(now, 1),
            FlowEvent::Ended => self.flows_ended += 1,
        }
    }

    /// Gives all bins the same width, up to `end`.
    pub(super) fn close(&mut self, end: Picos) {
        let watched = self.watched.iter_mut().map(|(_, bins)| bins);
        watched.chain([&mut self.delivered, &mut self.marks, &mut self.cnps]).for_each(|bins| bins.reach(end - 1));
    }
}
