//! Counts the data frames that arrive after one that their flow sent later.
//!
//! A receiver sees the same gap whether a frame is lost or late. This knows when each frame left, so neither the
//! frames behind a lost one nor a retransmission count.

use super::bins::Bins;
use crate::host::FrameId;
use roce_spec::time::Picos;
use rustc_hash::FxHashMap;
use std::collections::VecDeque;

#[derive(Clone, Debug, PartialEq)]
pub struct Reordering {
    /// The late frames of all flows, by the time of their arrival.
    pub frames: Bins,
    /// The late frames of each flow.
    pub of_flow: Vec<u64>,
    /// The most by which a frame left before one that overtook it.
    pub longest_lead: Picos,
}

impl Reordering {
    pub(super) fn new(flows: usize) -> Self {
        Self { frames: Bins::default(), of_flow: vec![0; flows], longest_lead: 0 }
    }
}

/// A message from a flow's source that a frame has left.
pub(super) struct Departed {
    flow: usize,
    frame_id: FrameId,
    at: Picos,
}

impl Departed {
    pub fn new(flow: usize, frame_id: FrameId, at: Picos) -> Self {
        Self { flow, frame_id, at }
    }
}

/// Watches the flows that end in one shard.
#[derive(Default)]
pub(super) struct OrderWatch {
    flows: FxHashMap<usize, Flight>,
    /// When each frame left that has been overtaken, or lost.
    overtaken: FxHashMap<(usize, FrameId), Picos>,
    late: Bins,
    longest_lead: Picos,
}

#[derive(Default)]
struct Flight {
    /// The frames that nothing has overtaken, in the order in which they left.
    frames: VecDeque<(FrameId, Picos)>,
    /// The latest departure among the frames that have arrived.
    newest: Picos,
    late_frames: u64,
}

impl OrderWatch {
    #[inline]
    pub fn sent(&mut self, Departed { flow, frame_id, at }: Departed) {
        let frames = &mut self.flows.entry(flow).or_default().frames;
        if frames.len() == frames.capacity() {
            frames.reserve_exact(frames.len() / 4 + 4);
        }
        frames.push_back((frame_id, at));
    }

    #[inline]
    pub fn arrived(&mut self, now: Picos, flow: usize, frame_id: FrameId) {
        let Some(flight) = self.flows.get_mut(&flow) else { return };
        if flight.frames.front().is_none_or(|&(first, _)| first != frame_id)
            && let Some(departure) = self.overtaken.remove(&(flow, frame_id))
        {
            flight.late_frames += 1;
            self.late.add(now, 1);
            self.longest_lead = self.longest_lead.max(flight.newest - departure);
            return;
        }
        // Frames that have not left yet may be listed already, so one that nobody sent must move none of them.
        let Some(ahead) =
            flight.frames.iter().take_while(|(_, at)| *at < now).position(|(other, _)| *other == frame_id)
        else {
            return;
        };
        for (other, departure) in flight.frames.drain(..=ahead) {
            flight.newest = departure;
            if other != frame_id {
                self.overtaken.insert((flow, other), departure);
            }
        }
        if flight.frames.is_empty() {
            // Most flows of a long run are over, and should hold no memory.
            flight.frames = VecDeque::new();
        }
    }

    pub fn add_to(self, all: &mut Reordering) {
        self.flows.into_iter().for_each(|(flow, flight)| all.of_flow[flow] += flight.late_frames);
        all.frames.merge(self.late);
        all.longest_lead = all.longest_lead.max(self.longest_lead);
    }
}
