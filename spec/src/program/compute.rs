//! Single operations outside any table. A compiler cuts long expressions into these, and each is placed in a cycle.

use super::{Operand, Operator, Program, Variable};

/// Sets a variable for every frame, cut to its width. No operand is a parameter.
#[derive(Clone, Debug, PartialEq)]
pub struct Compute {
    pub result: Variable,
    pub expression: Expression,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Expression {
    Binary(Operand, Operator, Operand),
    /// A flag, the value if it is 1, and the value if it is 0.
    Select(Operand, Operand, Operand),
    /// Side by side, the first in the lowest bits.
    Concat(Vec<Slice>),
}

/// Some bits of an operand, with zeros above its own.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Slice {
    pub operand: Operand,
    pub low: u32,
    pub bits: u32,
}

/// The logic that fits in a cycle. A gate of two inputs is 1, so a LUT is 2 or 3, and a carry chain about half of it.
pub(super) const CYCLE_DELAY: u32 = 12;

impl Compute {
    /// Sets `result` to `operand`.
    pub(crate) fn copy(program: &Program, result: Variable, operand: Operand) -> Self {
        Self { result, expression: Expression::Concat(vec![Slice { operand, low: 0, bits: program.bits(result) }]) }
    }

    pub(super) fn operands_mut(&mut self) -> Vec<&mut Operand> {
        match &mut self.expression {
            Expression::Binary(left, _, right) => vec![left, right],
            Expression::Select(condition, one, zero) => vec![condition, one, zero],
            Expression::Concat(slices) => slices.iter_mut().map(|slice| &mut slice.operand).collect(),
        }
    }

    pub(super) fn reads(&self) -> Vec<Variable> {
        self.clone().operands_mut().into_iter().filter_map(|operand| operand.variable()).collect()
    }

    /// In the units of [`CYCLE_DELAY`], and at most that.
    pub(super) fn delay(&self, program: &Program) -> u32 {
        use Operator::*;
        let widest = self.reads().into_iter().map(|read| program.bits(read)).max().unwrap_or(1);
        let delay = match self.expression {
            Expression::Concat(_) | Expression::Binary(_, ShiftLeft | ShiftRight, _) => 0,
            Expression::Binary(_, And | Or | Xor, _) => 1,
            Expression::Select(..) => 2 + u32::from(widest > 16),
            Expression::Binary(_, Equal | Parity, _) => 2 + widest.ilog2(),
            Expression::Binary(_, Add | Subtract | Less, _) => 5 + widest / 12,
            Expression::Binary(_, Multiply, _) => CYCLE_DELAY,
        };
        delay.min(CYCLE_DELAY)
    }
}
