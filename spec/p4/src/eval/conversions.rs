//! Gives values the types that their uses need.

use super::Evaluator;
use super::scope::Scope;
use super::types::Type;
use super::value::{Data, Value};
use crate::error::Result;
use crate::sources::Span;
use crate::syntax::ast::{Expression, RecordKind};
use ethnum::I256;
use roce_dataflow::{MAX_BITS, Wire};

impl<'a> Evaluator<'a, '_> {
    /// The lowest bits of a number, in two's complement.
    pub(super) fn literal(&self, number: I256, bits: u32) -> Wire {
        let (high, low) = number.into_words();
        let whole = self.g.concat(&[low as u128, high as u128].map(|half| self.g.constant(MAX_BITS, half)));
        self.g.resize_signed(whole, bits)
    }

    /// A value that has a type of its own.
    pub(super) fn data(&self, value: Value<'a>, at: Span) -> Result<Data> {
        match value {
            Value::Data(data) => Ok(data),
            Value::Place(place) => Ok(self.read(&place)),
            Value::List(items, false) => {
                let items = items.iter().map(|(_, item)| self.data(item.clone(), at)).collect::<Result<Vec<_>>>()?;
                let wires = items.iter().flat_map(|item| item.wires.clone()).collect();
                Ok(Data { ty: Type::tuple(items.into_iter().map(|item| item.ty).collect(), at)?, wires })
            }
            other => {
                at.fail(format!("this is {}", other.describe()), "give a value with a type, such as `8w1` or a field")
            }
        }
    }

    /// As an assignment converts.
    pub(super) fn convert(&self, value: Value<'a>, ty: &Type, at: Span) -> Result<Data> {
        self.spend(1);
        self.check_limits(at)?;
        let wires = match (value, ty) {
            (Value::Place(place), _) => return self.convert(Value::Data(self.read(&place)), ty, at),
            (Value::Data(data), _) if data.ty == *ty => data.wires,
            (Value::Data(data), _) if data.ty.is(RecordKind::Tuple) => {
                let item = |(_, ty, offset): (_, &Type, usize)| {
                    (None, Value::Data(Data { ty: ty.clone(), wires: data.wires[offset..][..ty.wires()].into() }))
                };
                return self.convert(Value::List(data.ty.parts().into_iter().map(item).collect(), false), ty, at);
            }
            (Value::Integer(number), &Type::Bits(bits) | &Type::Signed(bits)) => vec![self.literal(number, bits)],
            (Value::InvalidHeader, _) if ty.is(RecordKind::Header) || ty.is(RecordKind::Union) => self.zeros(ty).wires,
            (Value::List(items, is_open), Type::Record(_) | Type::Stack(..)) if !ty.is(RecordKind::Union) => {
                self.fill(&items, is_open, ty, at)?
            }
            (Value::Conditional(condition, choices), _) => {
                let [one, other] = [0, 1].map(|choice| self.convert(choices[choice].clone(), ty, at));
                one?.wires
                    .into_iter()
                    .zip(other?.wires)
                    .map(|(one, other)| self.g.select(condition, one, other))
                    .collect()
            }
            (other, _) => {
                let help =
                    if ty.scalar_bits().is_some() { format!("cast it, as in `({ty}) x`") } else { "give one".into() };
                return at.fail(format!("this is {}, where a `{ty}` is needed", other.describe()), help);
            }
        };
        Ok(Data { ty: ty.clone(), wires })
    }

    /// The wires of a record or a stack, from values in braces.
    fn fill(&self, items: &[(Option<&str>, Value<'a>)], is_open: bool, ty: &Type, at: Span) -> Result<Vec<Wire>> {
        let (parts, mut wires) = (ty.parts(), self.zeros(ty).wires);
        if items.len() > parts.len() || items.len() < parts.len() && !is_open {
            return at.fail(format!("a `{ty}` has {} values, not {}", parts.len(), items.len()), "give one for each");
        }
        match ty {
            Type::Stack(..) => wires[0] = self.g.constant(self.g.bits(wires[0]), items.len() as u128),
            _ if ty.is(RecordKind::Header) => wires[0] = self.g.flag(true),
            _ => {}
        }
        for (position, (name, item)) in items.iter().enumerate() {
            self.spend(if name.is_some() { parts.len() } else { 0 });
            let named = |name| {
                let found = parts.iter().position(|(own, ..)| own.strip_prefix('.') == Some(name));
                found.ok_or_else(|| {
                    at.unknown(&format!("field of `{ty}`"), name, parts.iter().map(|it| &it.0[1..]).collect())
                })
            };
            let (_, part, offset) = parts[name.map_or(Ok(position), named)?];
            wires[offset..][..part.wires()].copy_from_slice(&self.convert(item.clone(), part, at)?.wires);
        }
        Ok(wires)
    }

    /// The same for a parameter or a constant, which can also be of a type that is not data.
    pub(super) fn coerce(&self, value: Value<'a>, ty: &Type, at: Span) -> Result<Value<'a>> {
        match ty {
            Type::Integer => self.integer(value, at).map(Value::Integer),
            _ if ty.is_data() => self.convert(value, ty, at).map(Value::Data),
            _ => Ok(self.load(value)),
        }
    }

    pub(super) fn cast(&self, value: Value<'a>, ty: &Type, at: Span) -> Result<Value<'a>> {
        let (g, value) = (self.g, self.load(value));
        let wire = match (&value, ty) {
            (Value::Data(Data { ty: Type::Signed(_), wires }), &Type::Bits(bits) | &Type::Signed(bits)) => {
                g.resize_signed(wires[0], bits)
            }
            (Value::Data(Data { ty: Type::Bits(_) | Type::Bool, wires }), &Type::Bits(bits) | &Type::Signed(bits)) => {
                g.resize(wires[0], bits)
            }
            (Value::Data(Data { ty: Type::Bits(1), wires }), Type::Bool) => wires[0],
            (&Value::Integer(number), Type::Bool) if number == 0 || number == 1 => g.flag(number == 1),
            _ => return self.coerce(value, ty, at),
        };
        Ok(Value::scalar(ty.clone(), wire))
    }

    /// Reads it, if it is a place.
    pub(super) fn load(&self, value: Value<'a>) -> Value<'a> {
        if let Value::Place(place) = &value { Value::Data(self.read(place)) } else { value }
    }

    /// A number that is the same for every frame.
    pub(super) fn integer(&self, value: Value<'a>, at: Span) -> Result<I256> {
        let known = match self.load(value) {
            Value::Integer(number) => Some(number),
            Value::Data(Data { ty: Type::Bits(_), wires }) => self.g.value(wires[0]).map(I256::from),
            Value::Data(Data { ty: Type::Signed(..=MAX_BITS), wires }) => {
                self.g.value(self.g.resize_signed(wires[0], MAX_BITS)).map(|value| I256::from(value as i128))
            }
            _ => None,
        };
        known.ok_or_else(|| at.error("this is not a constant number", "use a literal or a `const`"))
    }

    /// A constant from 0 to `most`. `what` is a phrase such as "a width".
    pub(super) fn count(
        &mut self,
        expression: &'a Expression,
        scope: &Scope<'a>,
        most: u32,
        what: &str,
    ) -> Result<u32> {
        let value = self.evaluate(expression, scope)?;
        self.bounded(value, most, what, expression.at)
    }

    pub(super) fn bounded(&self, value: Value<'a>, most: u32, what: &str, at: Span) -> Result<u32> {
        let number = self.integer(value, at)?;
        let count = u32::try_from(number).ok().filter(|&count| count <= most);
        count.ok_or_else(|| at.error(format!("{number} is out of range for {what}"), format!("use up to {most}")))
    }

    /// A number of any width up to 128 bits, for an index, a count or a limit.
    pub(super) fn number(&self, value: Value<'a>, at: Span) -> Result<Wire> {
        match self.load(value) {
            Value::Data(Data { ty: Type::Bits(..=MAX_BITS) | Type::Signed(..=MAX_BITS), wires }) => Ok(wires[0]),
            Value::Integer(number) if u128::try_from(number).is_err() => {
                at.fail(format!("{number} is out of range"), "use 0 or more")
            }
            untyped @ (Value::Integer(_) | Value::Conditional(..)) => {
                Ok(self.convert(untyped, &Type::Bits(MAX_BITS), at)?.wires[0])
            }
            other => {
                at.fail(format!("this is {}", other.describe()), format!("give a number of up to {MAX_BITS} bits"))
            }
        }
    }

    pub(super) fn condition(&mut self, expression: &'a Expression, scope: &Scope<'a>) -> Result<Wire> {
        match self.evaluate(expression, scope)? {
            Value::Data(Data { ty: Type::Bool, wires }) => Ok(wires[0]),
            other => {
                expression.at.fail(format!("this is {}, not a `bool`", other.describe()), "compare it, as in `x != 0`")
            }
        }
    }
}
