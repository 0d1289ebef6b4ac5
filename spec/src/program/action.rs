//! Conditions, and the actions that a table's entries run.

use super::{EntryBits, Named, Operator, Variable};

/// Holds when the variable's bits under `mask` stand in this relation to `other`, as unsigned numbers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Condition {
    pub variable: Variable,
    pub mask: u128,
    pub relation: Relation,
    /// Never a parameter.
    pub other: Operand,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relation {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Action {
    pub name: String,
    /// Packed into an entry's data, the first in the lowest bits. Up to 128 bits each, and
    /// [`EntryBits::BITS`] in all.
    pub parameters: Vec<Named>,
    /// They run in order, all in one cycle.
    pub steps: Vec<Primitive>,
}

/// A value is cut to the width of the variable that gets it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Primitive {
    Set(Variable, Operand),
    /// Sets the variable to `left operator right`.
    Compute(Variable, Operand, Operator, Operand),
    /// Makes this port number the only egress port. One that the design does not have leaves none.
    Forward(Operand),
    /// Adds this port number to the mirror ports.
    Mirror(Operand),
    /// Drops the frame. The first reason given is the one counted.
    Drop(DropReason),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operand {
    /// An index into [`Action::parameters`].
    Parameter(usize),
    Variable(Variable),
    Constant(u128),
}

/// Each has a counter of its own at the ingress port.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DropReason {
    Table = 1,
    Ttl,
    BadHeader,
    NoRoute,
    Vlan,
    Reserved,
}

impl DropReason {
    pub const ALL: [Self; 6] = [Self::Table, Self::Ttl, Self::BadHeader, Self::NoRoute, Self::Vlan, Self::Reserved];
}

impl Condition {
    pub(crate) fn new(variable: Variable, relation: Relation, other: Operand) -> Self {
        Self { variable, mask: u128::MAX, relation, other }
    }

    pub(crate) fn equals(variable: Variable, value: u128) -> Self {
        Self::new(variable, Relation::Equal, Operand::Constant(value))
    }

    pub(crate) fn differs(variable: Variable, value: u128) -> Self {
        Self::new(variable, Relation::NotEqual, Operand::Constant(value))
    }

    pub(super) fn reads(&self) -> impl Iterator<Item = Variable> + use<> {
        [self.variable].into_iter().chain(self.other.variable())
    }
}

impl Action {
    pub fn new(name: &str, parameters: &[(&str, u32)], steps: impl Into<Vec<Primitive>>) -> Self {
        let parameters = parameters.iter().map(|&(name, bits)| Named { name: name.into(), bits }).collect();
        Self { name: name.into(), parameters, steps: steps.into() }
    }

    /// Where a parameter lies in an entry's data.
    pub fn parameter_offset(&self, index: usize) -> u32 {
        self.parameters[..index].iter().map(|parameter| parameter.bits).sum()
    }

    /// An entry's data, from a value for each parameter that fits it.
    pub(crate) fn pack(&self, arguments: &[u128]) -> EntryBits {
        let fields = self.parameters.iter().zip(arguments).enumerate();
        fields.fold(EntryBits::ZERO, |data, (index, (parameter, &argument))| {
            data.with_field(self.parameter_offset(index), parameter.bits, argument)
        })
    }

    /// The value of each parameter in an entry's data.
    pub(crate) fn unpack(&self, data: &EntryBits) -> Vec<u128> {
        let parameters = self.parameters.iter().enumerate();
        parameters.map(|(index, parameter)| data.field(self.parameter_offset(index), parameter.bits)).collect()
    }
}

impl Operand {
    pub fn variable(self) -> Option<Variable> {
        if let Self::Variable(variable) = self { Some(variable) } else { None }
    }
}

impl Primitive {
    pub(super) fn reads(self) -> impl Iterator<Item = Variable> {
        let operands = match self {
            Self::Set(_, operand) | Self::Forward(operand) | Self::Mirror(operand) => [Some(operand), None],
            Self::Compute(_, left, _, right) => [Some(left), Some(right)],
            Self::Drop(_) => [None, None],
        };
        operands.into_iter().flatten().filter_map(Operand::variable)
    }

    pub fn writes(self) -> Vec<Variable> {
        match self {
            Self::Set(variable, _) | Self::Compute(variable, ..) => vec![variable],
            Self::Forward(_) => vec![Variable::EgressPorts, Variable::EgressPort],
            Self::Mirror(_) => vec![Variable::MirrorPorts],
            Self::Drop(_) => vec![Variable::Dropped],
        }
    }
}
