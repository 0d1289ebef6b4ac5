//! The part of a program that runs on each copy of a frame as it leaves its queue.

use super::{Deparser, Node, Operand, Program, Variable};
use std::collections::BTreeSet;

/// Its nodes start from the variables as ingress left them, but for those that [`Variable::is_of_copy`]. They set only
/// metadata and `Dropped`, and none learns or is the balancer.
#[derive(Clone, Debug, PartialEq)]
pub struct Egress {
    pub order: Vec<Node>,
    /// No operand is a parameter.
    pub deparser: Deparser<Operand>,
}

impl Variable {
    /// Whether egress starts with a value of the copy's own: the cycle of its pick, its port, its queue, and no drop.
    pub fn is_of_copy(self) -> bool {
        use Variable::*;
        matches!(self, Time | EgressPort | Dropped | Queue | QueueBytes | QueueFrames | EnqueueFrames)
    }
}

impl Program {
    pub fn egress_order(&self) -> &[Node] {
        self.egress.as_ref().map_or(&[], |egress| &egress.order)
    }

    /// Every variable that an egress node or the deparser reads.
    pub fn egress_reads(&self) -> BTreeSet<Variable> {
        let deparsed = self.egress.iter().flat_map(|egress| egress.deparser.values()).filter_map(Operand::variable);
        let uses = self.egress_order().iter().map(|&node| self.uses(node));
        uses.flat_map(|uses| [uses.keys, uses.reads]).flatten().chain(deparsed).collect()
    }

    /// The variables that are stored beside each frame for egress, other than its length.
    pub fn bridged(&self) -> Vec<Variable> {
        let written = self.written();
        let is_bridged = |variable: &Variable| match variable {
            Variable::Metadata(_) => written.contains(variable),
            other => !other.is_of_copy() && *other != Variable::Length,
        };
        self.egress_reads().into_iter().filter(is_bridged).collect()
    }
}
