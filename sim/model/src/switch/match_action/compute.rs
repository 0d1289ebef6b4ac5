//! A single operation outside any table.

use super::values::{Destination, Layout, Source};
use roce_spec::program::{self, Expression, Operator, Slice, ones};

#[derive(Clone)]
pub(super) struct Compute {
    result: Destination,
    value: Value,
}

#[derive(Clone)]
enum Value {
    Binary(Source, Operator, Source),
    Select(Source, Source, Source),
    /// Each part's source, its lowest bit there, its mask, and its lowest bit in the result.
    Concat(Vec<(Source, u32, u128, u32)>),
}

impl Compute {
    pub fn new(layout: &Layout, compute: &program::Compute) -> Self {
        let source = |operand| layout.source(operand, None);
        let part = |end: &mut u32, &Slice { operand, low, bits }| {
            *end += bits;
            Some((source(operand), low, ones(bits), *end - bits))
        };
        let value = match compute.expression {
            Expression::Binary(left, operator, right) => Value::Binary(source(left), operator, source(right)),
            Expression::Select(condition, one, zero) => Value::Select(source(condition), source(one), source(zero)),
            Expression::Concat(ref slices) => Value::Concat(slices.iter().scan(0, part).collect()),
        };
        Self { result: layout.destination(compute.result), value }
    }

    pub fn apply(&self, values: &mut [u128]) {
        let value = match &self.value {
            Value::Binary(left, operator, right) => operator.apply(left.get(values), right.get(values)),
            Value::Select(condition, one, zero) => if condition.get(values) & 1 == 1 { one } else { zero }.get(values),
            Value::Concat(parts) => {
                parts.iter().map(|&(from, low, mask, to)| (from.get(values) >> low & mask) << to).sum()
            }
        };
        self.result.set(values, value);
    }
}
