//! Runs the egress part of a program on one copy of a frame.

use super::values::{Layout, Source, slot};
use super::{LaunchState, MatchAction};
use crate::frame::Frame;
use crate::parser::Headers;
use roce_spec::program::{Deparser, TIME_BITS, ones};
use roce_spec::settings::Settings;

#[derive(Clone)]
pub(super) struct EgressProgram {
    /// The slots of the variables that are stored beside a frame.
    bridged: Vec<usize>,
    deparser: Deparser<Source>,
    /// It changes only trimmed frames, so it is not run for others.
    is_for_trimmed: bool,
}

/// What egress knows of a copy.
pub(in crate::switch) struct Dequeue<'a> {
    pub port: usize,
    pub queue: usize,
    pub length: u32,
    pub bridged: &'a [u128],
    pub queue_bytes: u32,
    pub queue_frames: u32,
    pub enqueue_frames: u32,
}

impl EgressProgram {
    pub fn new(layout: &Layout, settings: &Settings) -> Option<Box<Self>> {
        let deparser = layout.program.egress.as_ref()?.deparser.map(|operand| layout.source(operand, None));
        let bridged = layout.program.bridged().into_iter().map(|variable| layout.slot(variable)).collect();
        Some(Box::new(Self { bridged, deparser, is_for_trimmed: settings.trim.is_some() && settings.int.is_none() }))
    }
}

impl MatchAction {
    /// What the frame that has just run takes along to egress, unless that leaves it alone.
    pub fn bridged(&self) -> Option<Box<[u128]>> {
        let egress = self.egress.as_ref().filter(|egress| !egress.is_for_trimmed)?;
        Some(egress.bridged.iter().map(|&slot| self.values[slot]).collect())
    }

    /// The same for a frame that had nothing, and is now to be trimmed. That takes only its fields and its priority.
    pub fn bridged_late(&self, frame: &Frame, headers: &Headers, priority: usize) -> Option<Box<[u128]>> {
        let (egress, first_field) = (self.egress.as_ref()?, self.values.len() - self.fields.len());
        let value = |&slot: &usize| {
            slot.checked_sub(first_field).map_or(priority as u128, |field| headers.value(frame, self.fields[field]))
        };
        egress.is_for_trimmed.then(|| egress.bridged.iter().map(value).collect())
    }

    /// Gives the copy's edit, or `None` if it is dropped.
    pub fn run_egress(&mut self, now: LaunchState, copy: &Dequeue) -> Option<Deparser<u128>> {
        self.values.fill(0);
        self.egress.as_ref()?.bridged.iter().zip(copy.bridged).for_each(|(&slot, &value)| self.values[slot] = value);
        for (slot, value) in [
            (slot::TIME, u128::from(now.cycle) & ones(TIME_BITS)),
            (slot::EGRESS_PORT, copy.port as u128),
            (slot::QUEUE, copy.queue as u128),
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
