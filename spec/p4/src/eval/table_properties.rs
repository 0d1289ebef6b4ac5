//! Reads a table's declaration: its keys, actions, default action and entries.

use super::Evaluator;
use super::calls::positions;
use super::scope::{Item, Scope};
use super::types::Type;
use super::value::Instance;
use crate::error::Result;
use crate::pipeline::{Action, Entry, Key, MatchKind, Table};
use crate::sources::Span;
use crate::syntax::ast::{self, Argument, Direction, Expression, ExpressionKind, Name, Parameter, Property};
use roce_dataflow::MAX_BITS;
use std::rc::Rc;

const MATCH_KINDS: [(&str, MatchKind); 5] = [
    ("exact", MatchKind::Exact),
    ("lpm", MatchKind::Lpm),
    ("ternary", MatchKind::Ternary),
    ("range", MatchKind::Range),
    ("optional", MatchKind::Optional),
];
const PROPERTIES: [&str; 7] =
    ["key", "actions", "default_action", "entries", "size", "largest_priority_wins", "support_timeout"];
const MAX_ACTIONS: usize = 256;

pub(super) struct Properties<'a> {
    pub table: Table,
    pub actions: Vec<Listed<'a>>,
}

/// An action in a table's list.
pub(super) struct Listed<'a> {
    pub action: Rc<Instance<'a, ast::Function>>,
    pub arguments: &'a [Argument],
    /// The other parameters, which an entry gives.
    pub data: Vec<(&'a Parameter, Type)>,
    pub at: Span,
}

impl<'a> Evaluator<'a, '_> {
    /// Evaluates the keys, with whatever that changes.
    pub(super) fn table_properties(&mut self, instance: &Instance<'a, ast::Table>) -> Result<Properties<'a>> {
        let (Instance { declaration, scope, path }, mut types) = (instance, Vec::new());
        let mut own = Properties { table: self.empty_table(path, declaration.name.at), actions: Vec::new() };
        let (mut default, mut entries, mut largest_wins) = (None, &[][..], true);
        for property in &declaration.properties {
            match property {
                Property::Keys(keys) => {
                    for key in keys {
                        let (ty, value) = self.key(&key.value, scope)?;
                        let name = ast::given_name(&key.annotations).unwrap_or(&key.text).into();
                        own.table.keys.push(Key {
                            name,
                            kind: match_kind(&key.kind)?,
                            value,
                            bits: self.g.bits(value),
                        });
                        types.push(ty);
                    }
                }
                Property::Actions(actions) => {
                    actions.iter().try_for_each(|action| self.list_action(action, scope, &mut own))?
                }
                Property::Entries { is_constant, entries: listed } => {
                    (own.table.has_constant_entries, entries) = (*is_constant, listed)
                }
                Property::Other { is_constant, name, value } => match &*name.text {
                    "default_action" => (own.table.has_constant_default, default) = (*is_constant, Some(value)),
                    "size" => own.table.size = Some(self.count(value, scope, u32::MAX, "a size")?.into()),
                    "largest_priority_wins" => largest_wins = self.known(value, &Type::Bool, scope)? == 1,
                    "support_timeout" | "priority_delta" => {}
                    other => return Err(name.at.unknown("supported property of a table", other, PROPERTIES.into())),
                },
            }
        }
        if own.table.keys.iter().filter(|key| key.kind == MatchKind::Lpm).count() > 1 && !own.table.has_priorities() {
            return declaration.name.at.fail("the table has two `lpm` keys", "make one of them `ternary`");
        }
        own.table.default = match default {
            Some(call) => self.action_call(call, scope, &own)?,
            None => (self.no_action(&mut own)?, Vec::new()),
        };
        let has_priorities = entries.iter().any(|entry| entry.priority.is_some());
        for (number, entry) in (1..).zip(entries) {
            // An entry's rank is its `@priority`, or else its number. A `priority =` holds until the next one.
            let rank =
                match (ast::annotation(&entry.annotations, "priority"), &entry.priority, own.table.entries.last()) {
                    (Some([priority]), ..) => self.priority(priority, scope)?,
                    (_, Some(priority), _) => self.priority(priority, scope)? * if largest_wins { -1 } else { 1 },
                    (.., Some(last)) if has_priorities => last.rank,
                    _ if has_priorities => {
                        return entry.at.fail("the first entry has no priority", "give it one, as later ones have");
                    }
                    _ => number,
                };
            let patterns = self.patterns(&entry.keysets, &types, scope, entry.at)?;
            let (action, arguments) = self.action_call(&entry.action, scope, &own)?;
            own.table.add(Entry { at: entry.at, patterns, action, arguments, rank })?;
        }
        Ok(own)
    }

    /// The action that a call or a plain name stands for, and the arguments.
    fn action(
        &self,
        call: &'a Expression,
        scope: &Scope<'a>,
    ) -> Result<(Rc<Instance<'a, ast::Function>>, &'a [Argument])> {
        let (name, arguments) = if let ExpressionKind::Call(name, _, arguments) = &call.kind {
            (&**name, &arguments[..])
        } else {
            (call, &[][..])
        };
        match self.item(name, scope)? {
            Some(Item::Functions(found)) if found[0].declaration.result.is_none() => Ok((found[0].clone(), arguments)),
            _ => name.at.fail("this is not an action", "declare one with `action`"),
        }
    }

    fn list_action(&mut self, call: &'a Expression, scope: &Scope<'a>, own: &mut Properties<'a>) -> Result<()> {
        let (action, arguments) = self.action(call, scope)?;
        let parameters = Vec::from_iter(&action.declaration.signature.parameters);
        let (given, mut data) = (positions(&parameters, arguments)?, Vec::new());
        for (_, &parameter) in parameters.iter().enumerate().filter(|(position, _)| !given.contains(position)) {
            let (ty, name) = (self.resolve(&parameter.variable.ty, &action.scope)?, &parameter.variable.name);
            if parameter.direction != Direction::None {
                return call
                    .at
                    .fail(format!("there is no argument for `{}`", name.text), "give those with a direction here");
            }
            if !matches!(ty.scalar_bits(), Some(1..=MAX_BITS)) {
                return name.at.fail(
                    format!("an entry cannot give a `{ty}`"),
                    format!("use numbers of up to {MAX_BITS} bits each"),
                );
            }
            data.push((parameter, ty));
        }
        own.add(Listed { action, arguments, data, at: call.at })
    }

    /// The number of `NoAction`, which is added to the list if it is not there.
    fn no_action(&self, own: &mut Properties<'a>) -> Result<usize> {
        let name = Name { text: "NoAction".into(), at: own.table.at };
        let Item::Functions(found) = self.look_up(&name, &Scope::default())? else {
            unreachable!("core.p4 declares it")
        };
        if own.number_of(&found[0]).is_none() {
            own.add(Listed { action: found[0].clone(), arguments: &[], data: Vec::new(), at: name.at })?;
        }
        Ok(own.number_of(&found[0]).unwrap_or_default())
    }

    /// An action's number, and the values of what an entry gives it.
    fn action_call(
        &mut self,
        call: &'a Expression,
        scope: &Scope<'a>,
        own: &Properties<'a>,
    ) -> Result<(usize, Vec<u128>)> {
        let (action, arguments) = self.action(call, scope)?;
        let number = own
            .number_of(&action)
            .ok_or_else(|| call.at.error("the table does not have this action", "add it to `actions`"))?;
        let parameters = Vec::from_iter(&action.declaration.signature.parameters);
        let (given, mut values) = (positions(&parameters, arguments)?, Vec::new());
        for (parameter, ty) in &own.actions[number].data {
            let argument = given.iter().position(|&position| std::ptr::eq(parameters[position], *parameter));
            values.push(match (argument, &parameter.variable.value) {
                (Some(argument), _) => self.known(&arguments[argument].value, ty, scope)?,
                (None, Some(default)) => self.known(default, ty, &action.scope)?,
                (None, None) => {
                    return call
                        .at
                        .fail(format!("there is no argument for `{}`", parameter.variable.name.text), "add one");
                }
            });
        }
        Ok((number, values))
    }

    fn priority(&mut self, priority: &'a Expression, scope: &Scope<'a>) -> Result<i64> {
        self.count(priority, scope, u32::MAX, "a priority").map(i64::from)
    }
}

impl<'a> Properties<'a> {
    fn number_of(&self, action: &Instance<'a, ast::Function>) -> Option<usize> {
        self.actions.iter().position(|listed| std::ptr::eq(listed.action.declaration, action.declaration))
    }

    fn add(&mut self, listed: Listed<'a>) -> Result<()> {
        if self.number_of(&listed.action).is_some() || self.actions.len() == MAX_ACTIONS {
            return listed.at.fail(format!("a table has up to {MAX_ACTIONS} actions, each once"), "remove this one");
        }
        let parameter = |(parameter, ty): &(&Parameter, Type)| {
            (parameter.variable.name.text.to_string(), ty.scalar_bits().unwrap_or(0))
        };
        self.table
            .actions
            .push(Action { name: listed.action.path.clone(), parameters: listed.data.iter().map(parameter).collect() });
        self.actions.push(listed);
        Ok(())
    }
}

fn match_kind(name: &Name) -> Result<MatchKind> {
    let kind = MATCH_KINDS.iter().find(|(known, _)| *known == &*name.text).map(|&(_, kind)| kind);
    kind.ok_or_else(|| name.at.unknown("supported match kind", &name.text, MATCH_KINDS.map(|(known, _)| known).into()))
}
