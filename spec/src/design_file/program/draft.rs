//! Tables, actions and steps as they are parsed, before registers and learning are lowered into them.

use super::bounds::Bounds;
use super::values::Value;
use crate::design_file::format::{MatchActionTable, MatchKind};
use crate::program::{Action, Condition, Learning, Named, Node, Operand, Operation, Primitive, Variable};
use crate::source::{Origin, Spanned};

/// A table whose steps may still lack what registers and learning add to them.
pub struct Draft<'a> {
    pub name: &'a str,
    pub table: &'a Spanned<MatchActionTable>,
    pub conditions: Vec<Condition>,
    pub keys: Vec<Variable>,
    pub kind: MatchKind,
    pub actions: Vec<DraftAction<'a>>,
    pub learning: Option<Learning>,
    /// The hashes and computations that run before it, and the numbers of the arrays that run after it.
    pub before: Vec<Node>,
    pub arrays: Vec<usize>,
}

impl<'a> Draft<'a> {
    pub fn steps(&self) -> impl Iterator<Item = &Step<'a>> {
        self.actions.iter().flat_map(|action| &action.steps)
    }
}

pub struct DraftAction<'a> {
    pub name: &'a str,
    /// Each is as wide as the widest place that it is used in.
    pub parameters: Vec<(&'a str, Bounds)>,
    pub steps: Vec<Step<'a>>,
}

/// One string of an action. The primitives of a register access or a `learn` are filled in once all tables are known.
pub struct Step<'a> {
    pub origin: &'a Origin,
    pub primitives: Vec<Primitive>,
    pub access: Option<Access>,
    pub learn: Option<LearnStep<'a>>,
}

impl DraftAction<'_> {
    pub fn primitives(&self) -> impl Iterator<Item = Primitive> {
        self.steps.iter().flat_map(|step| step.primitives.iter().copied())
    }

    pub fn writes(&self, variable: Variable) -> bool {
        self.primitives().any(|primitive| primitive.writes().contains(&variable))
    }

    pub fn finish(&self) -> Action {
        let parameters = self.parameters.iter().map(|&(name, bounds)| Named { name: name.into(), bits: bounds.bits });
        Action { name: self.name.into(), parameters: parameters.collect(), steps: self.primitives().collect() }
    }
}

/// What one step asks of a register.
#[derive(Clone, Copy)]
pub struct Access {
    pub register: usize,
    pub operation: Operation,
    pub index: Operand,
    pub operand: Option<Operand>,
    pub expected: Option<Operand>,
}

/// The step `learn(TABLE, KEYS => ACTION(ARGUMENTS))`.
#[derive(Clone)]
pub struct LearnStep<'a> {
    pub table: &'a str,
    pub keys: Vec<Term>,
    pub action: &'a str,
    pub arguments: Vec<Term>,
}

#[derive(Clone)]
pub enum Term {
    Field(Variable),
    Value(Value),
}

pub fn set(variable: Variable, value: u128) -> Primitive {
    Primitive::Set(variable, Operand::Constant(value))
}
