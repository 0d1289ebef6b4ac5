//! The packet header vector (PHV): a frame's variables between two nodes, with conditions and actions on them.

use super::change::{Change, Known};
use super::units::{ActionAlu, Opcode};
use crate::common::one_hot;
use crate::parser::port_name;
use roce_spec::headers::Field;
use roce_spec::program::{
    Action, Compute, Condition, Expression, Operand, Operator, Primitive, Program, Relation, Slice, Variable, ones,
};
use roce_verilog::{Module, Sig, connect, read};
use std::collections::BTreeMap;

/// A P4 table's key can be a whole expression, of which its signals' names take this much.
const MOST_WORDS: usize = 6;

#[derive(Clone)]
pub(super) struct Phv<'m> {
    m: &'m Module,
    program: &'m Program,
    pub valid: Sig<'m>,
    pub learn_failed: Sig<'m>,
    /// A variable that is not here is 0.
    variables: BTreeMap<Variable, Sig<'m>>,
    /// Those that no action of this stage has set, as they were at its start.
    ahead: BTreeMap<Variable, Sig<'m>>,
    /// Those that hold the same thing for every frame.
    known: BTreeMap<Variable, Known>,
    pub changes: BTreeMap<Field, Change<'m>>,
}

impl<'m> Phv<'m> {
    pub fn new(m: &'m Module, program: &'m Program, valid: Sig<'m>) -> Self {
        let (variables, ahead, known, changes) = Default::default();
        Self { m, program, valid, learn_failed: m.zero(1), variables, ahead, known, changes }
    }

    pub fn set_parsed(&mut self, field: Field, value: Sig<'m>) {
        self.variables.insert(Variable::Header(field), value);
        self.known.insert(Variable::Header(field), Known::Parsed(field));
    }

    pub fn get(&self, variable: Variable) -> Sig<'m> {
        self.variables.get(&variable).copied().unwrap_or(self.m.zero(self.program.bits(variable)))
    }

    pub fn set(&mut self, variable: Variable, value: Sig<'m>) {
        self.set_if(self.m.ones(1), variable, value);
    }

    pub fn set_if(&mut self, condition: Sig<'m>, variable: Variable, value: Sig<'m>) {
        self.write(condition, variable, value, None);
    }

    fn write(&mut self, condition: Sig<'m>, variable: Variable, value: Sig<'m>, known: Option<Known>) {
        let (old, value) = (self.get(variable), value.resize(self.program.bits(variable)));
        self.ahead.remove(&variable);
        self.known.remove(&variable);
        self.variables.insert(variable, condition.mux(value, old));
        if let Variable::Header(field) = variable {
            self.changes.entry(field).or_default().write(condition, value, known);
        }
    }

    pub fn pack(&self, variables: &[Variable]) -> Sig<'m> {
        self.m.concat(variables.iter().map(|&variable| self.get(variable)))
    }

    /// The frame one cycle later. What no later node reads is left out of the Verilog.
    pub fn flop(&self, prefix: &str) -> Self {
        let flop = |name: &str, value| self.m.flop(&format!("{prefix}_{name}"), value);
        let change = |(&field, change): (_, &Change<'m>)| {
            (field, change.flop(self.m, &format!("{prefix}_new_{}", port_name(field))))
        };
        Self {
            valid: self.m.flag(&format!("{prefix}_valid"), self.valid),
            learn_failed: flop("learn_failed", self.learn_failed),
            variables: self
                .variables
                .iter()
                .map(|(&variable, &value)| (variable, flop(&self.name(variable), value)))
                .collect(),
            ahead: BTreeMap::new(),
            known: self.known.clone(),
            changes: self.changes.iter().map(change).collect(),
            ..*self
        }
    }

    /// The frame in the cycle of a stage's actions, if this is the start of the stage. `between` is the cycle between.
    pub fn at_actions(&self, prefix: &str, between: impl Iterator<Item = &'m Compute>) -> Self {
        let mut second = Self { ahead: self.variables.clone(), ..self.flop(&format!("{prefix}_d1")) };
        between.for_each(|compute| second.compute(compute));
        Self { ahead: second.ahead.clone(), ..second.flop(&format!("{prefix}_d2")) }
    }

    /// Lets go of the variables that nothing needs any more.
    pub fn retain(&mut self, is_needed: impl Fn(Variable) -> bool) {
        self.variables.retain(|&variable, _| is_needed(variable));
    }

    fn name(&self, variable: Variable) -> String {
        match variable {
            Variable::Header(field) => port_name(field),
            Variable::Metadata(index) => {
                let words = self.program.metadata[index].name.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
                words
                    .filter(|word| !word.is_empty())
                    .take(MOST_WORDS)
                    .fold(format!("meta{index}"), |name, word| name + "_" + word)
            }
            other => {
                let words = format!("{other:?}")
                    .chars()
                    .flat_map(|c| [c.is_uppercase().then_some('_'), Some(c.to_ascii_lowercase())])
                    .flatten()
                    .collect::<String>();
                words.trim_start_matches('_').to_owned()
            }
        }
    }

    /// An operand that is not a parameter. A parameter is 0.
    pub fn operand(&self, operand: Operand) -> Sig<'m> {
        match operand {
            Operand::Variable(variable) => self.get(variable),
            Operand::Constant(value) => self.m.lit(value.checked_ilog2().map_or(1, |log| log + 1), value),
            Operand::Parameter(_) => self.m.zero(1),
        }
    }

    /// A comparison of numbers that nothing has changed in this stage is made at its start, so only one bit is carried.
    pub fn holds(&self, name: &str, conditions: &[Condition]) -> Sig<'m> {
        let earlier = Self { variables: self.ahead.clone(), ..Self::new(self.m, self.program, self.valid) };
        let is_known = |condition: &&Condition| {
            let mut reads = [condition.variable].into_iter().chain(condition.other.variable());
            self.program.bits(condition.variable) > 1 && reads.all(|read| self.ahead.contains_key(&read))
        };
        let (known, others): (Vec<_>, Vec<_>) = conditions.iter().partition(is_known);
        let all = |phv: &Self, conditions: Vec<&Condition>| {
            conditions.into_iter().fold(self.m.ones(1), |so_far, condition| so_far & phv.meets(condition))
        };
        let early = if known.is_empty() { self.m.ones(1) } else { self.m.delay(name, all(&earlier, known), 2) };
        early & all(self, others)
    }

    fn meets(&self, condition: &Condition) -> Sig<'m> {
        let (left, right) = (self.get(condition.variable), self.operand(condition.other));
        let width = left.width().max(right.width());
        let (left, right) = (left.resize(width) & self.m.lit(128, condition.mask).resize(width), right.resize(width));
        match condition.relation {
            Relation::Equal => left.eq(right),
            Relation::NotEqual => left.ne(right),
            Relation::Less => left.lt(right),
            Relation::LessOrEqual => left.le(right),
            Relation::Greater => left.gt(right),
            Relation::GreaterOrEqual => left.ge(right),
        }
    }

    /// Runs the action that `number` picks, if `applies`. Each is worked out by itself, so that they do not chain.
    pub fn act(&mut self, name: &str, actions: &[Action], applies: Sig<'m>, number: Sig<'m>, data: Sig<'m>) {
        let before = self.clone();
        for (own_number, action) in (0..).zip(actions) {
            let runs =
                self.m.wire(&format!("{name}_runs_{own_number}_{}", action.name), applies & number.eq(own_number));
            let mut after = before.clone();
            for (index, &step) in action.steps.iter().enumerate() {
                after.step(&format!("{name}_{own_number}_{}_step{index}", action.name), step, action, data);
            }
            let written: std::collections::BTreeSet<_> = action.steps.iter().flat_map(|step| step.writes()).collect();
            for variable in written {
                self.write(runs, variable, after.get(variable), after.known.get(&variable).copied());
            }
        }
    }

    /// The result has at least its lowest `width` bits.
    fn operate(&self, name: &str, left: Sig<'m>, operator: Operator, right: Sig<'m>, width: u32) -> Sig<'m> {
        let (a, b) = (left.resize(width), right.resize(width));
        let (opcode, left, right) = match operator {
            Operator::Add => (Opcode::Add, a, b),
            Operator::Subtract => (Opcode::Subtract, a, b),
            Operator::And => (Opcode::And, a, b),
            Operator::Or => (Opcode::Or, a, b),
            Operator::Xor => (Opcode::Xor, a, b),
            Operator::ShiftLeft => (Opcode::ShiftLeft, a, right),
            Operator::ShiftRight => (Opcode::ShiftRight, left, right),
            Operator::Multiply => (Opcode::Multiply, left, right),
            Operator::Equal => (Opcode::Equal, left, right),
            Operator::Less => (Opcode::Less, left, right),
            Operator::Parity => (Opcode::Parity, left, right),
        };
        let alu = self.m.place_block(name, "action_alu", ActionAlu::new(opcode));
        connect!(alu { left, right });
        read!(alu.result)
    }

    /// Wiring, gates and multiplexers need no ALU.
    pub fn compute(&mut self, &Compute { result, ref expression }: &Compute) {
        let (name, width) = (self.name(result), self.program.bits(result));
        let sized = |operand| self.operand(operand).resize(width);
        let slice = |&Slice { operand, low, bits }: &Slice| self.operand(operand).resize(low + bits).slice(low, bits);
        let value = match *expression {
            Expression::Concat(ref slices) => self.m.concat(slices.iter().map(slice)),
            Expression::Select(flag, one, zero) => self.operand(flag).resize(1).mux(sized(one), sized(zero)),
            Expression::Binary(left, Operator::And, right) => sized(left) & sized(right),
            Expression::Binary(left, Operator::Or, right) => sized(left) | sized(right),
            Expression::Binary(left, Operator::Xor, right) => sized(left) ^ sized(right),
            Expression::Binary(left, operator, right) => {
                self.operate(&format!("{name}_alu"), self.operand(left), operator, self.operand(right), width)
            }
        };
        self.set(result, self.m.wire(&name, value.resize(width)));
    }

    fn step(&mut self, name: &str, step: Primitive, action: &Action, data: Sig<'m>) {
        let value = |operand| match operand {
            Operand::Parameter(index) => data.slice(action.parameter_offset(index), action.parameters[index].bits),
            other => self.operand(other),
        };
        let port_mask = |port: Sig<'m>| one_hot(port.resize(port.width().max(6)), self.program.ports);
        match step {
            Primitive::Set(variable, operand) => {
                let (value, bits) = (value(operand), self.program.bits(variable));
                let known = match operand {
                    Operand::Constant(constant) => Some(Known::Constant(constant & ones(bits))),
                    Operand::Variable(source) if value.width() <= bits => self.known.get(&source).copied(),
                    _ => None,
                };
                self.set(variable, value);
                self.known.extend(known.map(|known| (variable, known)));
            }
            Primitive::Compute(variable, left, operator, right) => {
                self.set(
                    variable,
                    self.operate(name, value(left), operator, value(right), self.program.bits(variable)),
                );
            }
            Primitive::Forward(port) => {
                let (port, mask) = (value(port), port_mask(value(port)));
                self.set(Variable::EgressPorts, mask);
                self.set(Variable::EgressPort, port);
            }
            Primitive::Mirror(port) => {
                self.set(Variable::MirrorPorts, self.get(Variable::MirrorPorts) | port_mask(value(port)))
            }
            Primitive::Drop(reason) => {
                let dropped = self.get(Variable::Dropped);
                self.set_if(dropped.is_zero(), Variable::Dropped, self.m.lit(dropped.width(), reason as u128));
            }
        }
    }
}
