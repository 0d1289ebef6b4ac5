//! Unary and binary operators.

use super::Evaluator;
use super::types::{MAX_WIDTH, Type};
use super::value::{Data, Value};
use crate::error::Result;
use crate::sources::Span;
use crate::syntax::ast::{Binary, RecordKind, Unary};
use ethnum::I256;
use roce_dataflow::{Graph, MAX_BITS, Wire};

impl<'a> Evaluator<'a, '_> {
    pub(super) fn unary(&self, operator: Unary, value: Value<'a>, at: Span) -> Result<Value<'a>> {
        match (operator, value) {
            (Unary::Plus, value) => Ok(value),
            (Unary::Negate, value) => self.binary(Value::Integer(I256::ZERO), Binary::Subtract, value, at),
            (Unary::Complement, Value::Integer(number)) => Ok(Value::Integer(!number)),
            (Unary::Complement, Value::Data(Data { ty: ty @ (Type::Bits(_) | Type::Signed(_)), wires }))
            | (Unary::Not, Value::Data(Data { ty: ty @ Type::Bool, wires })) => {
                Ok(Value::scalar(ty, self.g.not(wires[0])))
            }
            (_, other) => at.fail(
                format!("the operator does not take {}", other.describe()),
                "`!` is for a `bool`, and `~` for a number",
            ),
        }
    }

    pub(super) fn binary(&self, left: Value<'a>, operator: Binary, right: Value<'a>, at: Span) -> Result<Value<'a>> {
        use Binary::*;
        let (left, right) = match (left, operator, right) {
            (Value::Integer(left), ShiftLeft | ShiftRight, right) => {
                let places = self
                    .integer(right, at)
                    .map_err(|_| at.error("what is shifted has no width", "give it one, as in `32w1`"))?;
                return self.fold(left, operator, places, at);
            }
            (Value::Integer(left), _, Value::Integer(right)) => return self.fold(left, operator, right, at),
            (left, ShiftLeft | ShiftRight, right) => return self.shift(self.data(left, at)?, operator, right, at),
            (left, Concat, right) => return self.concatenate(self.data(left, at)?, self.data(right, at)?, at),
            (Value::Data(left), _, right) => self.convert(right, &left.ty, at).map(|right| (left, right))?,
            (left, _, right) => {
                self.data(right, at).and_then(|right| Ok((self.convert(left, &right.ty, at)?, right)))?
            }
        };
        let g = self.g;
        if matches!(operator, Equal | NotEqual) {
            self.spend(left.ty.size());
            let equal = equal(g, &left.ty, &left.wires, &right.wires);
            return Ok(Value::scalar(Type::Bool, if operator == Equal { equal } else { g.not(equal) }));
        }
        let (Type::Bits(bits) | Type::Signed(bits)) = left.ty else {
            return at.fail(format!("the operator does not take a `{}`", left.ty), "cast it to a number");
        };
        let is_signed = matches!(left.ty, Type::Signed(_));
        if bits > MAX_BITS && !matches!(operator, BitAnd | BitOr | BitXor) {
            return at.fail(format!("arithmetic on more than {MAX_BITS} bits is not supported"), "work on slices");
        }
        let (a, b) = (left.wires[0], right.wires[0]);
        if matches!(operator, Divide | Remainder) {
            if g.value(b) == Some(0) {
                return at.fail("this divides by 0", "use another divisor");
            }
            if is_signed && [a, b].iter().any(|&it| g.value(g.sign(it)) != Some(0)) {
                return at.fail("P4 does not divide signed numbers", "cast them to `bit`");
            }
        }
        let wire = arithmetic(g, a, operator, b, is_signed);
        Ok(Value::scalar(
            if matches!(operator, Less | LessOrEqual | Greater | GreaterOrEqual) { Type::Bool } else { left.ty },
            wire,
        ))
    }

    /// Numbers without a width are exact.
    fn fold(&self, a: I256, operator: Binary, b: I256, at: Span) -> Result<Value<'a>> {
        use Binary::*;
        let (flag, places) = (|holds| Ok(Value::scalar(Type::Bool, self.g.flag(holds))), u32::try_from(b).ok());
        let number = match operator {
            Equal => return flag(a == b),
            NotEqual => return flag(a != b),
            Less => return flag(a < b),
            LessOrEqual => return flag(a <= b),
            Greater => return flag(a > b),
            GreaterOrEqual => return flag(a >= b),
            Add => a.checked_add(b),
            Subtract => a.checked_sub(b),
            Multiply => a.checked_mul(b),
            Divide | Remainder if a < 0 || b <= 0 => return at.fail("P4 divides positive numbers only", "use such"),
            Divide => Some(a / b),
            Remainder => Some(a % b),
            BitAnd => Some(a & b),
            BitOr => Some(a | b),
            BitXor => Some(a ^ b),
            ShiftLeft => places.and_then(|places| a.checked_shl(places).filter(|&shifted| shifted >> places == a)),
            ShiftRight => places.map(|places| a >> places.min(I256::BITS - 1)),
            And | Or | Concat | SaturatingAdd | SaturatingSubtract => {
                return at.fail("the operator needs numbers with a width", "give one, as in `8w1`");
            }
        };
        number
            .map(Value::Integer)
            .ok_or_else(|| at.error("the result does not fit in 256 bits", "give the numbers a width"))
    }

    fn shift(&self, Data { ty, wires }: Data, operator: Binary, places: Value<'a>, at: Span) -> Result<Value<'a>> {
        let (g, places) = (self.g, self.number(places, at)?);
        let fill = match ty {
            Type::Bits(_) => g.flag(false),
            Type::Signed(_) => g.sign(wires[0]),
            other => return at.fail(format!("a `{other}` cannot be shifted"), "cast it to a number"),
        };
        let by = |wire, by| {
            if operator == Binary::ShiftLeft { g.shift_left_by(wire, by) } else { g.shift_right_by(wire, by, fill) }
        };
        self.spend(g.bits(wires[0]) as usize);
        Ok(Value::scalar(ty, g.shift(wires[0], places, &by)))
    }

    fn concatenate(&self, high: Data, low: Data, at: Span) -> Result<Value<'a>> {
        let ty = match (high.ty, low.ty) {
            (Type::Bits(one), Type::Bits(other) | Type::Signed(other)) if one + other <= MAX_WIDTH => {
                Type::Bits(one + other)
            }
            (Type::Signed(one), Type::Bits(other) | Type::Signed(other)) if one + other <= MAX_WIDTH => {
                Type::Signed(one + other)
            }
            _ => return at.fail(format!("`++` joins numbers, up to {MAX_WIDTH} bits"), "cast both sides to `bit`"),
        };
        Ok(Value::scalar(ty, self.g.concat(&[low.wires[0], high.wires[0]])))
    }
}

/// Two invalid headers are equal, whatever they hold.
fn equal(g: &Graph, ty: &Type, left: &[Wire], right: &[Wire]) -> Wire {
    if !matches!(ty, Type::Record(_) | Type::Stack(..)) {
        return g.all(&Vec::from_iter((0..ty.wires()).map(|index| g.equal(left[index], right[index]))));
    }
    let parts = ty.parts().into_iter().map(|(_, part, offset)| equal(g, part, &left[offset..], &right[offset..]));
    let same = g.all(&Vec::from_iter(parts));
    if ty.is(RecordKind::Header) { g.select(left[0], g.and(right[0], same), g.not(right[0])) } else { same }
}

pub(super) fn less(g: &Graph, a: Wire, b: Wire, is_signed: bool) -> Wire {
    let biased = |wire| match g.bits(wire) {
        bits @ 1.. if is_signed => g.concat(&[g.resize(wire, bits - 1), g.not(g.sign(wire))]),
        _ => wire,
    };
    g.less(biased(a), biased(b))
}

fn arithmetic(g: &Graph, a: Wire, operator: Binary, b: Wire, is_signed: bool) -> Wire {
    use Binary::*;
    match operator {
        Less => less(g, a, b, is_signed),
        Greater => less(g, b, a, is_signed),
        LessOrEqual => g.not(less(g, b, a, is_signed)),
        GreaterOrEqual => g.not(less(g, a, b, is_signed)),
        BitAnd => g.and(a, b),
        BitOr => g.or(a, b),
        BitXor => g.xor(a, b),
        Add => g.add(a, b),
        Subtract => g.subtract(a, b),
        Multiply => g.multiply(a, b),
        Divide => g.divide(a, b).0,
        Remainder => g.divide(a, b).1,
        _ => saturating(g, a, operator == SaturatingAdd, b, is_signed),
    }
}

fn saturating(g: &Graph, a: Wire, adds: bool, b: Wire, is_signed: bool) -> Wire {
    let (bits, wrapped) = (g.bits(a), if adds { g.add(a, b) } else { g.subtract(a, b) });
    if !is_signed || bits == 0 {
        let overflows = g.less(if adds { g.not(a) } else { a }, b);
        return g.select(overflows, g.repeat(g.flag(adds), bits), wrapped);
    }
    let (sign, signs_differ) = (g.sign(a), g.xor(g.sign(a), g.sign(b)));
    let overflows = g.and(g.xor(signs_differ, g.flag(adds)), g.xor(sign, g.sign(wrapped)));
    g.select(overflows, g.concat(&[g.repeat(g.not(sign), bits - 1), sign]), wrapped)
}
