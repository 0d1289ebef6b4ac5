//! When a wire between two routers was busy, and which flows it carried.

use super::series::Bins;
use roce_spec::time::Picos;
use std::collections::BTreeMap;
use std::ops::Range;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Load {
    /// Picoseconds in which it was sending, with preamble, FCS and gap.
    pub busy: Bins,
    /// By the index of the flow.
    pub flows: BTreeMap<usize, Crossing>,
}

/// The data of one flow on one wire.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Crossing {
    pub frames: u64,
    /// From the start of its first frame to the end of its last.
    pub span: Range<Picos>,
}

impl Load {
    /// Adds a frame, which carries the data of `flow` if there is one.
    pub(super) fn record(&mut self, span: Range<Picos>, flow: Option<usize>) {
        if let Some(flow) = flow {
            let crossing = self.flows.entry(flow).or_insert(Crossing { frames: 0, span: span.clone() });
            crossing.frames += 1;
            crossing.span.end = span.end;
        }
        self.busy.cover(span);
    }
}
