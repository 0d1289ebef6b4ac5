//! Expressions, from left to right.

use super::Evaluator;
use super::scope::{Item, Scope};
use super::types::{ENUM_BITS, MAX_WIDTH, Type};
use super::value::{Data, Value};
use crate::error::Result;
use crate::syntax::ast::{Binary, Expression, ExpressionKind as E, Name};
use roce_dataflow::Wire;

impl<'a> Evaluator<'a, '_> {
    pub(super) fn evaluate(&mut self, expression: &'a Expression, scope: &Scope<'a>) -> Result<Value<'a>> {
        self.locate(expression, scope).map(|value| self.load(value))
    }

    /// Leaves a variable, or a part of one, unread.
    pub(super) fn locate(&mut self, expression: &'a Expression, scope: &Scope<'a>) -> Result<Value<'a>> {
        self.nested(expression.at, |this| this.locate_kind(expression, scope))
    }

    fn locate_kind(&mut self, &Expression { ref kind, at }: &'a Expression, scope: &Scope<'a>) -> Result<Value<'a>> {
        Ok(match kind {
            E::Number(number, None) => Value::Integer(*number),
            E::Number(_, Some((bits, _))) if *bits > MAX_WIDTH => {
                return at.fail(format!("{bits} is out of range for a width"), format!("use up to {MAX_WIDTH}"));
            }
            &E::Number(number, Some((bits, is_signed))) => {
                Value::scalar(if is_signed { Type::Signed(bits) } else { Type::Bits(bits) }, self.literal(number, bits))
            }
            E::Bool(value) => Value::scalar(Type::Bool, self.g.flag(*value)),
            E::String(_) => Value::String,
            E::Invalid => Value::InvalidHeader,
            E::DontCare => Value::DontCare,
            E::Name(name) => self.named(name, scope)?,
            E::Global(name) => self.named(name, &Scope::default())?,
            E::Error(name) => {
                let unknown = || name.at.unknown("error", &name.text, self.errors.clone());
                Value::scalar(Type::Error, self.error_code(&name.text).ok_or_else(unknown)?)
            }
            E::Member(base, name) => self.select_member(base, name, scope)?,
            E::Index(base, index) => {
                let place = self.locate(base, scope).and_then(|value| self.place_of(value, base.at))?;
                let value = self.evaluate(index, scope)?;
                Value::Place(self.index(&place, value, index.at)?)
            }
            E::Slice(base, high, low) => {
                let (value, high) = (self.locate(base, scope)?, self.count(high, scope, MAX_WIDTH, "a bit")?);
                let low = self.count(low, scope, high, "the lowest bit")?;
                self.slice(value, low, high + 1 - low, at)?
            }
            E::SliceFrom(base, low, bits) => {
                let (value, low) = (self.locate(base, scope)?, self.evaluate(low, scope)?);
                let bits = self.count(bits, scope, MAX_WIDTH, "a width")?;
                match self.bounded(low.clone(), MAX_WIDTH, "a bit", at) {
                    Ok(low) => self.slice(value, low, bits, at)?,
                    Err(_) => self.slice(self.binary(self.load(value), Binary::ShiftRight, low, at)?, 0, bits, at)?,
                }
            }
            E::Unary(operator, operand) => {
                self.evaluate(operand, scope).and_then(|it| self.unary(*operator, it, at))?
            }
            E::Binary(left, operator @ (Binary::And | Binary::Or), right) => {
                Value::scalar(Type::Bool, self.short_circuit(left, *operator == Binary::And, right, scope)?)
            }
            E::Binary(left, operator, right) => {
                let (left, right) = (self.evaluate(left, scope)?, self.evaluate(right, scope)?);
                self.binary(left, *operator, right, at)?
            }
            E::Conditional(condition, one, other) => self.conditional(condition, [one, other], scope)?,
            E::Cast(ty, operand) => {
                let (ty, value) = (self.resolve(ty, scope)?, self.evaluate(operand, scope)?);
                self.cast(value, &ty, at)?
            }
            E::Call(callee, types, arguments) => self.call(callee, types, arguments, scope, at)?,
            E::List(items, is_open) => {
                let items =
                    items.iter().map(|it| Ok((it.name.as_ref().map(|it| &*it.text), self.evaluate(&it.value, scope)?)));
                Value::List(items.collect::<Result<_>>()?, *is_open)
            }
        })
    }

    fn named(&self, name: &Name, scope: &Scope<'a>) -> Result<Value<'a>> {
        match self.look_up(name, scope)? {
            Item::Value(value) => Ok(value),
            Item::Functions(_) => name.at.fail(format!("`{}` is not a value", name.text), "call it, with `()`"),
            _ => name.at.fail(format!("`{}` is a type, not a value", name.text), "name a variable or a constant"),
        }
    }

    pub(super) fn error_code(&self, name: &str) -> Option<Wire> {
        self.errors.iter().position(|known| *known == name).map(|code| self.g.constant(ENUM_BITS, code as u128))
    }

    /// What a name stands for, if the expression is one.
    pub(super) fn item(&self, expression: &Expression, scope: &Scope<'a>) -> Result<Option<Item<'a>>> {
        match &expression.kind {
            E::Name(name) => self.look_up(name, scope).map(Some),
            E::Global(name) => self.look_up(name, &Scope::default()).map(Some),
            _ => Ok(None),
        }
    }

    fn select_member(&mut self, base: &'a Expression, name: &Name, scope: &Scope<'a>) -> Result<Value<'a>> {
        if let Some(Item::Enum(_, members)) = self.item(base, scope)? {
            self.spend(members.len());
            let member = members.iter().find(|(own, _)| *own == &*name.text).map(|(_, value)| value.clone());
            return member
                .ok_or_else(|| name.at.unknown("member", &name.text, members.iter().map(|it| it.0).collect()));
        }
        match (self.locate(base, scope)?, &*name.text) {
            (Value::Applied(hit, _), "hit") => Ok(Value::scalar(Type::Bool, hit)),
            (Value::Applied(hit, _), "miss") => Ok(Value::scalar(Type::Bool, self.g.not(hit))),
            (Value::Applied(_, actions), "action_run") => Ok(Value::ActionRun(actions)),
            (Value::Applied(..), other) => {
                Err(name.at.unknown("result of a table", other, vec!["hit", "miss", "action_run"]))
            }
            (value, _) => self.member(&self.place_of(value, base.at)?, name),
        }
    }

    fn short_circuit(
        &mut self,
        left: &'a Expression,
        is_and: bool,
        right: &'a Expression,
        scope: &Scope<'a>,
    ) -> Result<Wire> {
        let (g, left) = (self.g, self.condition(left, scope)?);
        let (goes_on, mut second) = (if is_and { left } else { g.not(left) }, left);
        self.branch(&[goes_on, g.not(goes_on)], &mut |this, number| {
            if number == 0 {
                second = this.condition(right, scope)?;
            }
            Ok(())
        })?;
        Ok(if is_and { g.and(left, second) } else { g.or(left, second) })
    }

    fn conditional(
        &mut self,
        test: &'a Expression,
        choices: [&'a Expression; 2],
        scope: &Scope<'a>,
    ) -> Result<Value<'a>> {
        let (condition, mut values) = (self.condition(test, scope)?, Vec::new());
        self.branch(&[condition, self.g.not(condition)], &mut |this, number| {
            this.evaluate(choices[number], scope).map(|value| values.push(value))
        })?;
        let typed =
            values.iter().find_map(|it| if let Value::Data(Data { ty, .. }) = it { Some(ty.clone()) } else { None });
        match (<[Value; 2]>::try_from(values), typed) {
            (Ok(both), Some(ty)) => {
                self.convert(Value::Conditional(condition, both.into()), &ty, choices[1].at).map(Value::Data)
            }
            (Ok(both), None) => Ok(Value::Conditional(condition, both.into())),
            (Err(mut only), _) => Ok(only.swap_remove(0)),
        }
    }
}
