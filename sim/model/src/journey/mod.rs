//! What happened to one frame in one switch, step by step, as the model saw it.

mod selector;
mod text;

pub use selector::Selector;

use crate::frame::Frame;
use roce_spec::counters::Counter;
use roce_spec::design::Design;
use roce_spec::program::{Node, Variable};
use roce_spec::time::Cycle;
use std::sync::{Arc, OnceLock};

/// Asks a model for the journey of the first frame that fits. Its clones share the answer.
#[derive(Clone)]
pub struct JourneyProbe {
    selector: Selector,
    found: Arc<OnceLock<Journey>>,
}

#[derive(Clone, Debug)]
pub struct Journey {
    pub port: usize,
    /// As it came in.
    pub frame: Frame,
    /// Each with its cycle since reset.
    pub notes: Vec<(Cycle, Note)>,
    /// Not so if the run ended with the frame in the switch.
    pub is_complete: bool,
}

#[derive(Clone, Debug)]
pub enum Note {
    Received,
    Parsed,
    Tables(Vec<NodeTrace>),
    EgressTables(Vec<NodeTrace>),
    /// It is for the aggregation engine.
    Diverted,
    /// A drop, a mark, or the end of a control frame.
    Counted {
        port: usize,
        counter: Counter,
    },
    Queued {
        port: usize,
        queue: usize,
        bytes_ahead: u32,
    },
    /// What the ingress port holds of the frame's lossless priority, with it.
    Held {
        cells: u32,
        xoff_cells: u32,
    },
    /// The peer has paused the frame's queue, or with `None` resumed it.
    Paused {
        port: usize,
        until: Option<Cycle>,
    },
    /// With Kmin and Kmax, if the queue has a use for them.
    Picked {
        port: usize,
        queue_bytes: u32,
        thresholds: Option<(u32, u32)>,
    },
    Sent {
        port: usize,
        length: u32,
    },
}

/// One node of the table program.
#[derive(Clone, Debug)]
pub struct NodeTrace {
    pub node: Node,
    pub lookup: Lookup,
    pub keys: Vec<(Variable, u128)>,
    pub changes: Vec<(Variable, u128)>,
}

/// A hit or a miss comes with the action that runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lookup {
    /// The node is no table.
    None,
    Skipped,
    Hit(usize),
    Miss(Option<usize>),
}

impl JourneyProbe {
    pub fn new(selector: Selector) -> Self {
        Self { selector, found: Arc::default() }
    }

    /// Known at the latest when the model has been dropped.
    pub fn journey(&self) -> Option<&Journey> {
        self.found.get()
    }

    pub(crate) fn is_found(&self) -> bool {
        self.journey().is_some()
    }

    /// Whether a frame that arrives is worth following.
    pub(crate) fn may_be(&mut self, design: &Design, port: usize, frame: &Frame) -> bool {
        self.selector.fits_arrival(design, port, frame)
    }

    pub(crate) fn offer(&self, journey: Journey) {
        if self.selector.fits_journey(&journey) {
            let _ = self.found.set(journey);
        }
    }
}
