//! Directed stimulus for a program with computations: traces a wanted result back to the fields that give it.
//!
//! It follows one random path and never backtracks, so a frame may miss its goal, which is stimulus too.

use super::Random;
use rand::Rng;
use rand::seq::{IndexedRandom, IteratorRandom};
use roce_spec::headers::Field;
use roce_spec::program::{
    Condition, Entry, EntryBits, Expression, Node, Operand, Operator, Program, Relation, Slice, Table, Variable,
};
use std::collections::BTreeMap;

const MAX_STEPS: usize = 2000;

/// A value, and a mask of the bits that count.
type Wanted = (u128, u128);

pub(super) struct Backtrace<'a> {
    program: &'a Program,
    nodes: Vec<Node>,
    /// The last node that sets each variable.
    sources: BTreeMap<Variable, Node>,
}

impl<'a> Backtrace<'a> {
    pub fn new(program: &'a Program) -> Option<Self> {
        let nodes = [&program.order, program.egress_order()].concat();
        let sets = |&node: &Node| program.uses(node).writes.into_iter().map(move |variable| (variable, node));
        let sources = nodes.iter().flat_map(sets).collect();
        (!program.computes.is_empty()).then_some(Self { program, nodes, sources })
    }

    /// Fields that make a few flags true, hit a table, and get the frame forwarded. Of two for a bit, the later counts.
    pub fn goals(&self, random: &mut Random) -> Vec<(Field, Wanted)> {
        let is_table = |node: &&Node| matches!(node, Node::Table(_));
        let mut goals = Vec::new();
        for compute in self.program.computes.choose_multiple(random, 2) {
            goals.push((Operand::Variable(compute.result), (1, 1)));
        }
        if let Some(&Node::Table(index)) = self.nodes.iter().filter(is_table).choose(random) {
            goals.extend(self.hit(index, random));
        }
        goals.extend(random.random_bool(0.7).then_some((Operand::Variable(Variable::Dropped), (0, 1))));
        let (mut fields, mut flags) = (Vec::new(), BTreeMap::new());
        for _ in 0..MAX_STEPS {
            let Some((operand, wanted)) = goals.pop() else { break };
            let is_open = |variable: &Variable| wanted.1 != 0 && !flags.contains_key(variable);
            let Some(variable) = operand.variable().filter(is_open) else { continue };
            flags.extend((self.program.bits(variable) == 1).then_some((variable, wanted.0 & 1 == 1)));
            match (variable, self.sources.get(&variable)) {
                (Variable::Header(field), _) => fields.push((field, wanted)),
                (_, Some(&Node::Compute(index))) => {
                    goals.extend(operands(&self.program.computes[index].expression, wanted, &flags, random));
                }
                (_, Some(&Node::Table(index))) => goals.extend(self.hit(index, random)),
                _ => {}
            }
        }
        fields.reverse();
        fields
    }

    fn hit(&self, table: usize, random: &mut Random) -> Vec<(Operand, Wanted)> {
        let table = &self.program.tables[table];
        let equality = |condition: &Condition| match (condition.relation, condition.other) {
            (Relation::Equal, Operand::Constant(value)) => {
                Some((Operand::Variable(condition.variable), (value, condition.mask)))
            }
            _ => None,
        };
        let mut goals = Vec::from_iter(table.conditions.iter().filter_map(equality));
        if let Some(entry) = table.entries.values().choose(random) {
            goals.extend(keys_of(self.program, table, entry).map(|(key, wanted)| (Operand::Variable(key), wanted)));
        }
        goals
    }
}

/// What each key must be to hit an entry.
pub(super) fn keys_of(program: &Program, table: &Table, entry: &Entry) -> impl Iterator<Item = (Variable, Wanted)> {
    let (mask, mut low) = (if table.has_masks() { entry.mask } else { EntryBits::ones(table.key_bits) }, 0);
    table.keys.iter().map(move |&key| {
        let bits = program.bits(key);
        low += bits;
        (key, (entry.key.field(low - bits, bits), mask.field(low - bits, bits)))
    })
}

/// What the operands must be for a result. `flags` are those that have been decided.
fn operands(
    expression: &Expression,
    (value, mask): Wanted,
    flags: &BTreeMap<Variable, bool>,
    random: &mut Random,
) -> Vec<(Operand, Wanted)> {
    match *expression {
        Expression::Concat(ref slices) => {
            let mut low = 0;
            let part = |slice: &Slice| {
                let own = |bits: u128| EntryBits::from(bits).field(low, slice.bits) << slice.low;
                let wanted = (own(value), own(mask));
                low += slice.bits;
                (slice.operand, wanted)
            };
            slices.iter().map(part).collect()
        }
        Expression::Select(condition, one, zero) => {
            let is_one = condition.variable().and_then(|flag| flags.get(&flag).copied()).unwrap_or(random.random());
            vec![(if is_one { one } else { zero }, (value, mask)), (condition, (u128::from(is_one), 1))]
        }
        Expression::Binary(left, operator, right) => {
            let (own, other) = if left.variable().is_none() || right.variable().is_some() && random.random() {
                (right, left)
            } else {
                (left, right)
            };
            match (operator, other) {
                (Operator::And, _) => vec![(own, (value, mask)), (other, (value, mask & value))],
                (Operator::Or, _) => vec![(own, (value, mask)), (other, (value, mask & !value))],
                (Operator::Xor, Operand::Constant(flips)) => vec![(own, (value ^ flips, mask))],
                (Operator::Equal, Operand::Constant(number)) if value & 1 == 1 => vec![(own, (number, u128::MAX))],
                (Operator::Less, Operand::Constant(bound)) if random.random_ratio(1, 4) => {
                    vec![(own, (bound.wrapping_add(random.random_range(0..3)).wrapping_sub(1), u128::MAX))]
                }
                _ => Vec::new(),
            }
        }
    }
}
