//! Statements. Loops are unrolled.

use super::Evaluator;
use super::path::{Jump, slot};
use super::scope::{Item, Scope};
use super::types::Type;
use super::value::{Storage, Value};
use crate::error::Result;
use crate::sources::Span;
use crate::syntax::ast::{Binary, Expression, ExpressionKind, Loop, Statement, StatementKind as S, Variable};
use roce_dataflow::Wire;

const MAX_ITERATIONS: usize = 256;

impl<'a> Evaluator<'a, '_> {
    /// Declarations are added to `scope`.
    pub(super) fn execute_all(&mut self, statements: &'a [Statement], scope: &mut Scope<'a>) -> Result<()> {
        for statement in statements {
            if self.is_reached() {
                self.nested(statement.at, |this| this.execute_kind(statement, scope))?;
            }
        }
        Ok(())
    }

    /// In a scope of its own.
    pub(super) fn execute(&mut self, statement: &'a Statement, scope: &Scope<'a>) -> Result<()> {
        self.execute_block(std::slice::from_ref(statement), scope)
    }

    fn execute_block(&mut self, statements: &'a [Statement], scope: &Scope<'a>) -> Result<()> {
        let slots = self.path.store.len();
        self.execute_all(statements, &mut scope.clone())?;
        self.path.truncate(slots);
        Ok(())
    }

    fn execute_kind(&mut self, &Statement { ref kind, at }: &'a Statement, scope: &mut Scope<'a>) -> Result<()> {
        let always = self.g.flag(true);
        if self.path.cursor.is_some() && self.result.is_none() && matches!(kind, S::Return(_) | S::Exit) {
            return at.fail("a parser cannot end so", "use `transition accept` or `verify`");
        }
        match kind {
            S::Declaration(declaration) => self.declare(declaration, scope)?,
            S::Assign(target, operator, value) => self.assign(target, *operator, value, scope)?,
            S::Call(call @ Expression { kind: ExpressionKind::Call(..), .. }) => drop(self.evaluate(call, scope)?),
            S::Call(_) => return at.fail("this does nothing", "assign a value to it, or call it with `()`"),
            S::Block(statements) => self.execute_block(statements, scope)?,
            S::If(condition, then, otherwise) => {
                let (condition, bodies) = (self.condition(condition, scope)?, [Some(&**then), otherwise.as_deref()]);
                self.execute_one_of(&[condition, self.g.not(condition)], &bodies, scope)?;
            }
            S::Switch(value, cases) => self.switch(value, cases, scope)?,
            S::For(looping) => {
                let (slots, first_jump) = (self.path.store.len(), self.jumps.len());
                self.unroll(looping, &mut scope.clone(), at)?;
                self.land(Jump::Break, first_jump);
                self.path.truncate(slots);
            }
            S::Return(value) => {
                match (value, self.result.clone().filter(|result| result.ty.is_data())) {
                    (Some(value), Some(result)) => {
                        let data = self.evaluate(value, scope).and_then(|it| self.convert(it, &result.ty, value.at))?;
                        self.write(&result, &data.wires);
                    }
                    (None, None) => {}
                    _ => {
                        return at.fail(
                            "this does not return what is declared",
                            "return a value exactly if there is a type for it",
                        );
                    }
                }
                self.jump(Jump::Return, always);
            }
            S::Exit => {
                self.path.store[slot::EXITED] = always;
                self.jump(Jump::Return, always);
            }
            S::Break => self.jump(Jump::Break, always),
            S::Continue => self.jump(Jump::Continue, always),
        }
        Ok(())
    }

    fn assign(
        &mut self,
        target: &'a Expression,
        operator: Option<Binary>,
        source: &'a Expression,
        scope: &Scope<'a>,
    ) -> Result<()> {
        let place = self.locate(target, scope).and_then(|value| self.place_of(value, target.at))?;
        self.check_writable(&place, target.at)?;
        let old = operator.map(|operator| (Value::Data(self.read(&place)), operator));
        let mut value = self.evaluate(source, scope)?;
        if let Some((old, operator)) = old {
            value = self.binary(old, operator, value, source.at)?;
        }
        let data = self.convert(value, &place.ty, source.at)?;
        self.gain(&place.ty);
        self.write(&place, &data.wires);
        Ok(())
    }

    fn execute_one_of(
        &mut self,
        conditions: &[Wire],
        bodies: &[Option<&'a Statement>],
        scope: &Scope<'a>,
    ) -> Result<()> {
        self.branch(conditions, &mut |this, number| bodies[number].map_or(Ok(()), |body| this.execute(body, scope)))
    }

    fn switch(
        &mut self,
        selector: &'a Expression,
        cases: &'a [(Option<Expression>, Option<Statement>)],
        scope: &Scope<'a>,
    ) -> Result<()> {
        let (g, value) = (self.g, self.evaluate(selector, scope)?);
        let (mut labels, mut conditions, mut bodies, mut waiting) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for (label, body) in cases {
            self.spend(labels.len());
            let matches = match label {
                Some(label) => self.matches_label(&value, label, scope)?,
                None => g.not(g.any(&labels)),
            };
            if g.value(matches) != Some(0) && labels.contains(&matches) {
                return label.as_ref().unwrap_or(selector).at.fail("the switch has this label twice", "remove one");
            }
            labels.push(matches);
            waiting.push(matches);
            if body.is_some() {
                conditions.push(g.any(&std::mem::take(&mut waiting)));
                bodies.push(body.as_ref());
            }
        }
        if cases.iter().rev().skip(1).any(|(label, _)| label.is_none()) {
            return selector.at.fail("`default` is not the last label of this switch", "move it to the end");
        }
        if !matches!(cases.last(), Some((None, Some(_)))) {
            conditions.push(g.not(g.any(&conditions)));
            bodies.push(None);
        }
        self.execute_one_of(&conditions, &bodies, scope)
    }

    fn matches_label(&mut self, value: &Value<'a>, label: &'a Expression, scope: &Scope<'a>) -> Result<Wire> {
        let Value::ActionRun(actions) = value else {
            let constant = self.evaluate(label, scope)?;
            if matches!(&constant, Value::Data(data) if data.wires.iter().any(|&wire| self.g.value(wire).is_none())) {
                return label.at.fail("a label must be a constant", "use `if`");
            }
            return Ok(self.data(self.binary(value.clone(), Binary::Equal, constant, label.at)?, label.at)?.wires[0]);
        };
        let name =
            if let ExpressionKind::Name(name) | ExpressionKind::Global(name) = &label.kind { &name.text } else { "" };
        let runs = actions.iter().find(|(own, _)| *own == name).map(|&(_, runs)| runs);
        runs.ok_or_else(|| label.at.unknown("action of the table", name, actions.iter().map(|it| it.0).collect()))
    }

    fn unroll(&mut self, looping: &'a Loop, scope: &mut Scope<'a>, at: Span) -> Result<()> {
        let (condition, step, body) = match looping {
            Loop::Counted { start, condition, step, body } => {
                self.execute_all(start, scope).map(|()| (condition, step, body))?
            }
            Loop::Each { variable, first, last, body } => {
                return self.each(variable, first, last.as_ref(), body, scope);
            }
        };
        for _ in 0..=MAX_ITERATIONS {
            let holds = self.condition(condition, scope)?;
            self.jump(Jump::Break, self.g.not(holds));
            if !self.is_reached() {
                return Ok(());
            }
            self.iterate(body, scope)?;
            self.execute_block(step, scope)?;
        }
        too_long(at)
    }

    fn each(
        &mut self,
        variable: &'a Variable,
        first: &'a Expression,
        last: Option<&'a Expression>,
        body: &'a Statement,
        scope: &mut Scope<'a>,
    ) -> Result<()> {
        let (ty, value) = (self.data_type(&variable.ty, scope)?, self.locate(first, scope)?);
        let values: Vec<Value> = match (value, last) {
            (Value::List(items, false), None) => items.iter().map(|(_, item)| item.clone()).collect(),
            (Value::Place(stack), None) if matches!(stack.ty, Type::Stack(..)) => stack
                .ty
                .parts()
                .into_iter()
                .map(|(_, ty, offset)| Value::Place(stack.part(ty.clone(), offset)))
                .collect(),
            (value, Some(last)) => {
                let end = self.evaluate(last, scope).and_then(|value| self.integer(value, last.at))?;
                let numbers =
                    std::iter::successors(Some(self.integer(value, first.at)?), |it| it.checked_add(1.into()));
                numbers.take_while(|&number| number <= end).take(MAX_ITERATIONS + 1).map(Value::Integer).collect()
            }
            _ => return first.at.fail("a loop cannot go through this", "use a range of constants, a list or a stack"),
        };
        if values.len() > MAX_ITERATIONS {
            return too_long(first.at);
        }
        let place = self.allocate(self.zeros(&ty), Storage::Variable);
        scope.add(&variable.name.text, Item::Value(Value::Place(place.clone())));
        for value in values {
            self.write(&place, &self.convert(value, &ty, first.at)?.wires);
            self.iterate(body, scope)?;
        }
        Ok(())
    }

    fn iterate(&mut self, body: &'a Statement, scope: &Scope<'a>) -> Result<()> {
        let first_jump = self.jumps.len();
        self.execute(body, scope)?;
        self.land(Jump::Continue, first_jump);
        Ok(())
    }
}

fn too_long(at: Span) -> Result<()> {
    at.fail(
        format!("the loop can run more than {MAX_ITERATIONS} times"),
        "bound it by a constant, since each turn is hardware",
    )
}
