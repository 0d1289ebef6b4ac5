//! Counts the data frames that arrive after one that their flow sent later.
//!
//! A receiver sees the same gap whether a frame is lost or late. This knows when each frame left, so neither the
//! frames behind a lost one nor a retransmission count.

use super::series::Bins;
use crate::host::FrameMark;
use roce_spec::time::Picos;
use std::collections::HashMap;

#[derive(Clone, Debug, PartialEq)]
pub struct Reordering {
    /// The late frames of all flows, by the time of their arrival.
    pub frames: Bins,
    /// The late frames of each flow.
    pub of_flow: Vec<u64>,
    /// The most by which a frame left before one that overtook it.
    pub longest_lead: Picos,
    /// When each frame left that has not arrived.
    departures: HashMap<(usize, FrameMark), Picos>,
    /// For each flow, the latest departure among the frames that have arrived.
    newest: Vec<Picos>,
}

impl Reordering {
    pub(super) fn new(flows: usize) -> Self {
        let (frames, departures) = Default::default();
        Self { frames, of_flow: vec![0; flows], longest_lead: 0, departures, newest: vec![0; flows] }
    }

    pub(super) fn sent(&mut self, now: Picos, flow: usize, mark: FrameMark) {
        self.departures.insert((flow, mark), now);
    }

    pub(super) fn arrived(&mut self, now: Picos, flow: usize, mark: FrameMark) {
        let Some(departure) = self.departures.remove(&(flow, mark)) else { return };
        if departure >= self.newest[flow] {
            self.newest[flow] = departure;
            return;
        }
        self.of_flow[flow] += 1;
        self.frames.add(now, 1);
        self.longest_lead = self.longest_lead.max(self.newest[flow] - departure);
    }
}
