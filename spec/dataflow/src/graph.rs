//! The nodes of a graph, and how one is added.

use crate::facts::{Facts, ones, width_of};
use crate::operator::Operator;
use rustc_hash::FxHashMap;
use std::cell::RefCell;

/// The widest constant, operator and multiplexer.
pub const MAX_BITS: u32 = u128::BITS;

/// The result of one node. Equal wires carry equal values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Wire(u32);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    Constant(u128),
    /// What the number stands for is up to the graph's owner.
    Input(usize),
    Binary(Wire, Operator, Wire),
    /// A condition, the value if it is 1, and the value if it is 0.
    Select(Wire, Wire, Wire),
    /// From this bit up, of an input, an operator or a multiplexer.
    Slice(Wire, u32),
    /// The lowest part first. None is itself a concatenation.
    Concat(Vec<Wire>),
}

impl Op {
    pub fn operands(&self) -> Vec<Wire> {
        match *self {
            Self::Constant(_) | Self::Input(_) => Vec::new(),
            Self::Binary(left, _, right) => vec![left, right],
            Self::Select(condition, one, zero) => vec![condition, one, zero],
            Self::Slice(whole, _) => vec![whole],
            Self::Concat(ref parts) => parts.clone(),
        }
    }
}

struct Node {
    op: Op,
    bits: u32,
    /// Meaningless above `MAX_BITS`.
    facts: Facts,
}

/// A node comes after its operands.
#[derive(Default)]
pub struct Graph {
    nodes: RefCell<Vec<Node>>,
    known: RefCell<FxHashMap<(Op, u32), Wire>>,
}

impl Wire {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl Graph {
    pub fn size(&self) -> usize {
        self.nodes.borrow().len()
    }

    pub fn wires(&self) -> impl Iterator<Item = Wire> + use<> {
        (0..self.size() as u32).map(Wire)
    }

    pub fn op(&self, wire: Wire) -> Op {
        self.nodes.borrow()[wire.index()].op.clone()
    }

    pub fn bits(&self, wire: Wire) -> u32 {
        self.nodes.borrow()[wire.index()].bits
    }

    pub(crate) fn facts(&self, wire: Wire) -> Facts {
        self.nodes.borrow()[wire.index()].facts
    }

    /// No frame gives a wire of up to 128 bits a value outside it.
    pub fn range(&self, wire: Wire) -> (u128, u128) {
        let Facts { min, max, .. } = self.facts(wire);
        (min, max)
    }

    /// The value, if it is the same for every frame.
    pub fn value(&self, wire: Wire) -> Option<u128> {
        if let Op::Constant(value) = self.nodes.borrow()[wire.index()].op { Some(value) } else { None }
    }

    /// The lowest `bits` bits of `value`, with zeros above it.
    pub fn constant(&self, bits: u32, value: u128) -> Wire {
        if bits > MAX_BITS {
            let chunk = |low: u32| self.constant((bits - low).min(MAX_BITS), if low == 0 { value } else { 0 });
            return self.concat(&Vec::from_iter((0..bits).step_by(MAX_BITS as usize).map(chunk)));
        }
        let value = value & ones(bits);
        self.node(Op::Constant(value), bits, Facts::between(value, value))
    }

    pub fn flag(&self, value: bool) -> Wire {
        self.constant(1, value.into())
    }

    pub fn input(&self, number: usize, bits: u32) -> Wire {
        self.node(Op::Input(number), bits, Facts::any(bits))
    }

    /// An input that is always from `min` to `max`.
    pub fn bounded_input(&self, number: usize, bits: u32, min: u128, max: u128) -> Wire {
        self.resize(self.node(Op::Input(number), width_of(max).max(1), Facts::between(min, max)), bits)
    }

    pub(crate) fn node(&self, op: Op, bits: u32, facts: Facts) -> Wire {
        *self.known.borrow_mut().entry((op, bits)).or_insert_with_key(|(op, _)| {
            let mut nodes = self.nodes.borrow_mut();
            nodes.push(Node { op: op.clone(), bits, facts });
            Wire(nodes.len() as u32 - 1)
        })
    }

    /// An operator or a multiplexer. Its highest and lowest bits become constants where they never change.
    pub(crate) fn operation(&self, op: Op, bits: u32, facts: Facts) -> Wire {
        let varying = facts.varying();
        if varying == 0 {
            return self.constant(bits, facts.set);
        }
        let (low, high) = (varying.trailing_zeros(), width_of(varying));
        let middle = self.slice(self.node(op, high, facts.slice(0, high)), low, high - low);
        let above = self.constant(bits - high, facts.set.checked_shr(high).unwrap_or(0));
        self.concat(&[self.constant(low, facts.set), middle, above])
    }

    /// The value of a wire of up to 128 bits. `input` gives some bits of an input: its number, the lowest and how many.
    pub fn evaluate(&self, wanted: Wire, input: &dyn Fn(usize, u32, u32) -> u128) -> u128 {
        let (nodes, mut values) = (self.nodes.borrow(), Vec::<u128>::new());
        for Node { op, bits, .. } in &nodes[..=wanted.index()] {
            let of = |wire: &Wire| values[wire.index()];
            let value = match op {
                _ if *bits > MAX_BITS => 0,
                Op::Constant(value) => *value,
                Op::Input(number) => input(*number, 0, *bits),
                Op::Binary(left, operator, right) => operator.apply(of(left), of(right)),
                Op::Select(condition, one, zero) => of(if of(condition) == 1 { one } else { zero }),
                Op::Slice(whole, low) => match nodes[whole.index()].op {
                    Op::Input(number) => input(number, *low, *bits),
                    _ => of(whole) >> low,
                },
                Op::Concat(parts) => parts.iter().rev().fold(0, |high, part| high << self.bits(*part) | of(part)),
            };
            values.push(value & ones(*bits));
        }
        values[wanted.index()]
    }
}
