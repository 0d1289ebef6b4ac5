//! Puts each node in the earliest stage that what it depends on allows.
//!
//! A stage looks up all its nodes at once, and then runs their actions in program order within one cycle. Only a
//! search or a scan takes its keys some stages earlier. A computation goes into any cycle of a stage that has time for it,
//! ahead of that cycle's lookups and actions.

use super::compute::CYCLE_DELAY;
use super::{Condition, Node, Operand, Program, Variable};
use crate::schedule;
use std::collections::{BTreeMap, BTreeSet};

const STAGE: usize = schedule::STAGE as usize;

/// A node, and the cycle of its stage in which it sets its results.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Placed {
    pub node: Node,
    pub cycle: usize,
}

/// What the nodes so far mean for a later one that uses a variable. Times are in cycles from the first stage.
#[derive(Clone, Copy, Default)]
struct Timing {
    /// When a computation can read it, and after how much logic in that cycle.
    ready: (usize, u32),
    /// The first stage whose actions can read it, and the first whose lookups can, if a node sets it.
    read_stage: usize,
    key_stage: Option<usize>,
    /// The first stage whose actions can set it, and the first cycle in which a computation can.
    write_stage: usize,
    write_cycle: usize,
}

/// The variables that a node deals with.
#[derive(Default)]
pub struct Uses {
    /// Read at the start of the stage.
    pub keys: BTreeSet<Variable>,
    /// Read in the cycle of the actions.
    pub reads: BTreeSet<Variable>,
    pub writes: BTreeSet<Variable>,
}

impl Program {
    pub fn uses(&self, node: Node) -> Uses {
        let mut uses = Uses::default();
        match node {
            Node::Table(index) => {
                let table = &self.tables[index];
                uses.keys.extend(&table.keys);
                uses.writes.extend(table.hit);
                uses.reads.extend(table.conditions.iter().flat_map(Condition::reads));
                for &step in table.actions.iter().flat_map(|action| &action.steps) {
                    uses.reads.extend(step.reads());
                    uses.writes.extend(step.writes());
                }
                if let Some(learning) = &table.learning {
                    uses.keys.extend(&learning.keys);
                    uses.reads.extend(
                        learning.conditions.iter().flat_map(Condition::reads).chain(learning.arguments.clone()),
                    );
                }
            }
            Node::Array(index) => {
                let array = &self.arrays[index];
                uses.keys.extend(array.index.variable());
                uses.reads.extend(array.conditions.iter().flat_map(Condition::reads).chain(array.selector));
                uses.reads.extend([array.operand, array.expected].into_iter().filter_map(Operand::variable));
                uses.reads.extend(array.steps.iter().flat_map(|step| step.reads()));
                uses.writes.extend(array.stored.into_iter().chain(array.steps.iter().map(|step| step.result)));
                uses.reads.retain(|read| !uses.writes.contains(read));
                uses.writes.extend(array.old.into_iter().chain(array.new));
            }
            Node::Compute(index) => {
                uses.reads.extend(self.computes[index].reads());
                uses.writes.insert(self.computes[index].result);
            }
            Node::Hash(index) => {
                uses.keys.extend(&self.hashes[index].inputs);
                uses.writes.insert(self.hashes[index].output);
            }
            Node::Balancer => {
                let inputs = self.balancer.iter().flat_map(|balancer| [balancer.members, balancer.mode, balancer.hash]);
                uses.keys.extend(inputs.chain([Variable::Length, Variable::Time]));
                uses.writes.extend([Variable::EgressPorts, Variable::EgressPort]);
            }
        }
        uses
    }

    /// The nodes of each stage of ingress, in program order.
    pub fn stages(&self) -> Vec<Vec<Placed>> {
        self.place(&self.order)
    }

    pub fn egress_stages(&self) -> Vec<Vec<Placed>> {
        self.place(self.egress_order())
    }

    fn place(&self, order: &[Node]) -> Vec<Vec<Placed>> {
        let (mut stages, mut timings) = (Vec::<Vec<Placed>>::new(), BTreeMap::new());
        for &node in order {
            let cycle = match node {
                Node::Compute(index) => {
                    place_computation(&self.uses(node), self.computes[index].delay(self), &mut timings)
                }
                _ => STAGE * self.place_in_stage(node, &mut timings) + STAGE - 1,
            };
            stages.resize_with(stages.len().max(cycle / STAGE + 1), Vec::new);
            stages[cycle / STAGE].push(Placed { node, cycle: cycle % STAGE });
        }
        stages
    }

    /// Gives the stage. Only a single bit passes from one action to another within a stage, which keeps arithmetic from
    /// piling up in one cycle.
    fn place_in_stage(&self, node: Node, timings: &mut BTreeMap<Variable, Timing>) -> usize {
        let (uses, of) = (self.uses(node), |variable| timings.get(variable).copied().unwrap_or_default());
        let lead = if let Node::Table(index) = node { self.tables[index].lead_stages() } else { 0 };
        let keyed = uses.keys.iter().filter_map(|key| Some(of(key).key_stage? + lead));
        let others =
            uses.reads.iter().map(|read| of(read).read_stage).chain(uses.writes.iter().map(|it| of(it).write_stage));
        let stage = keyed.chain(others).fold(lead, usize::max);
        note_use(&uses, stage, STAGE * (stage + 1), timings);
        for &written in &uses.writes {
            let timing = timings.entry(written).or_default();
            (timing.ready, timing.key_stage) = ((STAGE * (stage + 1), 0), Some(stage + 1));
            timing.read_stage = stage + usize::from(self.bits(written) > 1);
        }
        stage
    }
}

/// Gives the cycle.
fn place_computation(uses: &Uses, delay: u32, timings: &mut BTreeMap<Variable, Timing>) -> usize {
    let of = |variable| timings.get(variable).copied().unwrap_or_default();
    let free = uses.writes.iter().map(|written| (of(written).write_cycle, 0));
    let (cycle, before) = uses.reads.iter().map(|read| of(read).ready).chain(free).max().unwrap_or_default();
    let ready @ (cycle, after) =
        if before + delay <= CYCLE_DELAY { (cycle, before + delay) } else { (cycle + 1, delay) };
    note_use(uses, cycle / STAGE, cycle, timings);
    let registered = cycle + usize::from(after > 0);
    for &written in &uses.writes {
        let timing = timings.entry(written).or_default();
        (timing.ready, timing.read_stage, timing.key_stage) =
            (ready, registered / STAGE, Some(registered.div_ceil(STAGE)));
    }
    cycle
}

/// No later node may set these variables before this stage, or as a computation before this cycle.
fn note_use(uses: &Uses, stage: usize, cycle: usize, timings: &mut BTreeMap<Variable, Timing>) {
    for &variable in uses.keys.iter().chain(&uses.reads).chain(&uses.writes) {
        let timing = timings.entry(variable).or_default();
        (timing.write_stage, timing.write_cycle) = (timing.write_stage.max(stage), timing.write_cycle.max(cycle));
    }
}
