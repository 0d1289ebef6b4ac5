//! Turns the wires of a dataflow graph into computations, each in the part of the pipeline that needs it.

use super::{Compute, Condition, Egress, Expression, Node, Operand, Program, Slice, Variable};
use crate::headers::Field;
use roce_dataflow::{Deparser, Graph, Op, Wire};
use roce_p4::Phase;
use std::collections::{BTreeMap, HashMap};

pub(crate) struct Lowering<'a> {
    g: &'a Graph,
    pub program: &'a mut Program,
    /// What the results of some wires are called.
    pub names: BTreeMap<Wire, String>,
    /// The input that is the frame's first bytes, if there is one.
    pub frame: Option<Wire>,
    /// By wire: it has no value before egress.
    is_of_egress: Vec<bool>,
    operands: HashMap<(Wire, Phase), Operand>,
    /// The nodes so far, of ingress and of egress.
    orders: [Vec<Node>; 2],
}

/// For each wire, the OR of what `of_input` gives for the inputs that it depends on.
pub(crate) fn dependencies<T: Copy + Default + std::ops::BitOr<Output = T>>(
    g: &Graph,
    of_input: impl Fn(usize) -> T,
) -> Vec<T> {
    let mut all: Vec<T> = Vec::new();
    for op in g.wires().map(|wire| g.op(wire)) {
        let own = if let Op::Input(number) = op { of_input(number) } else { T::default() };
        all.push(op.operands().into_iter().fold(own, |so_far, operand| so_far | all[operand.index()]));
    }
    all
}

impl<'a> Lowering<'a> {
    /// The graph must be complete. `is_egress_input` takes the number of an input.
    pub fn new(g: &'a Graph, program: &'a mut Program, is_egress_input: impl Fn(usize) -> bool) -> Self {
        let (names, frame, operands, orders) = Default::default();
        Self { g, program, names, frame, is_of_egress: dependencies(g, is_egress_input), operands, orders }
    }

    /// Says where an input is. That must come before anything that depends on it.
    pub fn bind(&mut self, input: Wire, variable: Variable) {
        let phase = if self.is_of_egress[input.index()] { Phase::Egress } else { Phase::Ingress };
        self.operands.insert((input, phase), Operand::Variable(variable));
    }

    /// Adds a node that runs after everything so far.
    pub fn push(&mut self, node: Node, phase: Phase) {
        self.orders[phase as usize].push(node);
    }

    fn push_compute(&mut self, compute: Compute, phase: Phase) {
        self.push(Node::Compute(self.program.computes.len()), phase);
        self.program.computes.push(compute);
    }

    /// Sets a variable to the wire's value.
    pub fn assign(&mut self, variable: Variable, wire: Wire, phase: Phase) {
        let operand = self.operand(wire, phase);
        self.push_compute(Compute::copy(self.program, variable, operand), phase);
    }

    /// The conditions that hold when the flag is 1.
    pub fn conditions(&mut self, flag: Wire, phase: Phase) -> Vec<Condition> {
        match self.operand(flag, phase) {
            Operand::Variable(variable) => vec![Condition::equals(variable, 1)],
            Operand::Constant(1) => Vec::new(),
            // No frame has this length.
            _ => vec![Condition::equals(Variable::Length, 0)],
        }
    }

    /// The value of a wire of up to 128 bits. It may be in a variable of another width.
    pub fn operand(&mut self, wire: Wire, phase: Phase) -> Operand {
        if let Some(operand) = self.known(wire, phase) {
            return operand;
        }
        let operand = match self.g.op(wire) {
            Op::Concat(parts) if parts[1..].iter().all(|&part| self.g.value(part) == Some(0)) => {
                self.operand(parts[0], phase)
            }
            _ if phase == Phase::Egress && self.is_bridged(wire) => self.bridge(wire),
            _ => {
                let compute = self.compute(wire, phase);
                let result = compute.result;
                self.push_compute(compute, phase);
                Operand::Variable(result)
            }
        };
        self.operands.insert((wire, phase), operand);
        operand
    }

    fn known(&self, wire: Wire, phase: Phase) -> Option<Operand> {
        self.g.value(wire).map(Operand::Constant).or_else(|| self.operands.get(&(wire, phase)).copied())
    }

    /// Whether egress gets the wire from ingress. It works out again one that takes fewer bits to store so.
    fn is_bridged(&self, wire: Wire) -> bool {
        let op = self.g.op(wire);
        let varying = op.operands().into_iter().filter(|&operand| self.g.value(operand).is_none());
        let is_cheaper_again = match op {
            Op::Input(_) => false,
            Op::Concat(_) => true,
            _ => varying.map(|operand| self.g.bits(operand)).sum::<u32>() < self.g.bits(wire),
        };
        !self.is_of_egress[wire.index()] && !is_cheaper_again
    }

    /// Egress has a time and a port of its own, so those of ingress go there as copies.
    fn bridge(&mut self, wire: Wire) -> Operand {
        match self.operand(wire, Phase::Ingress) {
            Operand::Variable(variable) if variable.is_of_copy() || variable == Variable::Priority => {
                let copy = self.program.declare("", self.g.bits(wire));
                self.assign(copy, wire, Phase::Ingress);
                Operand::Variable(copy)
            }
            operand => operand,
        }
    }

    fn compute(&mut self, wire: Wire, phase: Phase) -> Compute {
        let (op, mut operand) = (self.g.op(wire), |wire| self.operand(wire, phase));
        let expression = match op {
            Op::Binary(left, operator, right) => Expression::Binary(operand(left), operator, operand(right)),
            Op::Select(condition, one, zero) => Expression::Select(operand(condition), operand(one), operand(zero)),
            Op::Concat(parts) => {
                Expression::Concat(parts.into_iter().flat_map(|part| self.slices(part, phase)).collect())
            }
            Op::Slice(..) => Expression::Concat(self.slices(wire, phase)),
            Op::Constant(_) | Op::Input(_) => unreachable!("an input is bound before it is used"),
        };
        let name = self.names.get(&wire).cloned().unwrap_or_default();
        Compute { result: self.program.declare(name, self.g.bits(wire)), expression }
    }

    /// Where the bits of a wire that is no concatenation are.
    fn slices(&mut self, wire: Wire, phase: Phase) -> Vec<Slice> {
        let bits = self.g.bits(wire);
        match self.g.op(wire) {
            Op::Slice(whole, low) if Some(whole) == self.frame => {
                let last_byte = self.g.bits(whole) / 8 - 1;
                let slice = |byte: u32| {
                    let (from, to) = (low.max(8 * byte), (low + bits).min(8 * byte + 8));
                    let field = Field::FrameByte((last_byte - byte) as u16);
                    Slice { operand: Operand::Variable(Variable::Header(field)), low: from % 8, bits: to - from }
                };
                (low / 8..(low + bits).div_ceil(8)).map(slice).collect()
            }
            Op::Slice(whole, low) if phase == Phase::Ingress || !self.is_bridged(wire) => {
                vec![Slice { operand: self.operand(whole, phase), low, bits }]
            }
            _ => vec![Slice { operand: self.operand(wire, phase), low: 0, bits }],
        }
    }

    /// The same as [`Self::operand`] for what an array works out within its cycle. The computations of the wires for
    /// which `is_inside` holds go to `steps`.
    pub fn operand_in(
        &mut self,
        wire: Wire,
        phase: Phase,
        is_inside: &dyn Fn(Wire) -> bool,
        steps: &mut Vec<Compute>,
    ) -> Operand {
        if is_inside(wire) && self.known(wire, phase).is_none() {
            for operand in self.g.op(wire).operands().into_iter().filter(|&operand| is_inside(operand)) {
                self.operand_in(operand, phase, is_inside, steps);
            }
            let step = self.compute(wire, phase);
            self.operands.insert((wire, phase), Operand::Variable(step.result));
            steps.push(step);
        }
        self.operand(wire, phase)
    }

    /// Gives the nodes of ingress that have been added since the last call, and those of egress.
    pub fn take_orders(&mut self) -> [Vec<Node>; 2] {
        std::mem::take(&mut self.orders)
    }

    /// Adds all nodes to the program, and the deparser. A program that does nothing at egress gets none.
    pub fn finish(mut self, deparser: Deparser<Operand>) {
        let [ingress, egress] = self.take_orders();
        self.program.order.extend(ingress);
        let order = [self.program.egress_order(), &egress].concat();
        let is_idle = order.is_empty() && deparser.values() == [Operand::Variable(Variable::Length)];
        self.program.egress = (!is_idle).then_some(Egress { order, deparser });
    }
}
