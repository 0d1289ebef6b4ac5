//! Which operands each node of an ALU combines, and when.

use roce_spec::reduction::{Alu, Order};
use std::ops::Range;

/// Values are numbered: first the ranks' operands, then the nodes' totals. The last is the result.
pub(super) struct Tree {
    /// For each rank, the level at which its operand is needed: as late as can be, so that no total has to wait.
    pub levels: Vec<u32>,
    pub nodes: Vec<Branch>,
}

pub(super) struct Branch {
    /// The numbers of the values that it combines.
    pub sides: [usize; 2],
    pub level: u32,
}

impl Tree {
    pub fn new(shape: &Alu) -> Self {
        let mut tree = Self { levels: vec![0; shape.workers], nodes: Vec::new() };
        tree.grow(shape.order, 0..shape.workers, shape.levels());
        tree
    }

    /// Gives the number of the total of `ranks`, which is needed at `level`.
    fn grow(&mut self, order: Order, ranks: Range<usize>, level: u32) -> usize {
        if ranks.len() == 1 {
            self.levels[ranks.start] = level;
            return ranks.start;
        }
        let middle = ranks.start + order.split(ranks.len());
        let sides = [ranks.start..middle, middle..ranks.end].map(|side| self.grow(order, side, level - 1));
        self.nodes.push(Branch { sides, level: level - 1 });
        self.levels.len() + self.nodes.len() - 1
    }
}
