//! Runs the egress part of a program on one copy of a frame.

use super::values::{Layout, Source, mask, slot};
use super::{LaunchState, MatchAction};
use roce_spec::program::{Deparser, TIME_BITS};

#[derive(Clone)]
pub(super) struct EgressProgram {
    /// The slots of the variables that are stored beside a frame.
    bridged: Vec<usize>,
    deparser: Deparser<Source>,
}

/// What egress knows of a copy.
pub(in crate::switch) struct Dequeue<'a> {
    pub port: usize,
    pub length: u32,
    pub bridged: &'a [u128],
    pub queue_bytes: u32,
    pub queue_frames: u32,
    pub enqueue_frames: u32,
}

impl EgressProgram {
    pub fn new(layout: &Layout) -> Option<Box<Self>> {
        let deparser = layout.program.egress.as_ref()?.deparser.map(|operand| layout.source(operand, None));
        let bridged = layout.program.bridged().into_iter().map(|variable| layout.slot(variable)).collect();
        Some(Box::new(Self { bridged, deparser }))
    }
}

impl MatchAction {
    /// What the frame that has just run takes along to egress.
    pub fn bridged(&self) -> Box<[u128]> {
        self.egress.iter().flat_map(|egress| &egress.bridged).map(|&slot| self.values[slot]).collect()
    }

    /// Gives the copy's edit, or `None` if it is dropped.
    pub fn run_egress(&mut self, now: LaunchState, copy: &Dequeue) -> Option<Deparser<u128>> {
        self.values.fill(0);
        self.egress.as_ref()?.bridged.iter().zip(copy.bridged).for_each(|(&slot, &value)| self.values[slot] = value);
        for (slot, value) in [
            (slot::TIME, u128::from(now.cycle) & mask(TIME_BITS)),
            (slot::EGRESS_PORT, copy.port as u128),
            (slot::LENGTH, copy.length.into()),
            (slot::QUEUE_BYTES, copy.queue_bytes.into()),
            (slot::QUEUE_FRAMES, copy.queue_frames.into()),
            (slot::ENQUEUE_FRAMES, copy.enqueue_frames.into()),
        ] {
            self.values[slot] = value;
        }
        self.run_nodes(now, self.ingress_nodes..self.order.len(), copy.length, None);
        let egress = self.egress.as_ref().filter(|_| self.values[slot::DROPPED] == 0)?;
        Some(egress.deparser.map(|source| source.get(&self.values)))
    }
}
