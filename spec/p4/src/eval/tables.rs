//! Applying a table. The table only says which action runs and with what; the actions are inlined after it.

use super::Evaluator;
use super::path::Use;
use super::table_properties::Properties;
use super::value::{Instance, Value};
use crate::error::Result;
use crate::pipeline::{Action, Key, MatchKind, Role, Source, Table};
use crate::sources::Span;
use crate::syntax::ast;
use roce_dataflow::{Graph, Wire};

/// A table, and each place where it is applied: whether a frame gets there, and the keys.
pub(super) struct Lookup {
    table: Table,
    applications: Vec<(Wire, Vec<Wire>)>,
}

impl Lookup {
    pub fn name(&self) -> &str {
        &self.table.name
    }

    pub fn finish(self, g: &Graph) -> Table {
        let Self { mut table, applications } = self;
        table.applied = g.any(&Vec::from_iter(applications.iter().map(|&(guard, _)| guard)));
        for (index, key) in table.keys.iter_mut().enumerate() {
            key.value = g.one_of(&Vec::from_iter(applications.iter().map(|(guard, keys)| (*guard, keys[index]))));
        }
        table
    }
}

impl<'a> Evaluator<'a, '_> {
    pub(super) fn apply_table(&mut self, instance: &Instance<'a, ast::Table>, at: Span) -> Result<Value<'a>> {
        if self.path.cursor.is_some() {
            return at.fail("a parser cannot apply a table", "use `select`");
        }
        let (g, Properties { table, actions }) = (self.g, self.table_properties(instance)?);
        let (default, arguments) = table.default.clone();
        let is_keyless = table.keys.is_empty();
        let is_listed = |action| table.entries.iter().any(|entry| entry.action == action);
        let is_fixed = table.has_constant_default && (is_keyless || table.has_constant_entries);
        let can_run =
            Vec::from_iter((0..actions.len()).map(|action| !is_fixed || action == default || is_listed(action)));
        let number = if is_keyless && is_fixed { None } else { Some(self.look_up_in(table, at)?) };

        let mut runs = Vec::new();
        for (action, can_run) in can_run.into_iter().enumerate() {
            runs.push(
                number
                    .filter(|_| can_run)
                    .map_or(g.flag(can_run), |number| self.input(Source::Runs(number, action), 1)),
            );
        }
        self.branch(&runs, &mut |this, action| {
            let mut data = Vec::new();
            for (index, (_, ty)) in actions[action].data.iter().enumerate() {
                let bits = ty.scalar_bits().unwrap_or(0);
                let input = number.map(|number| this.input(Source::Parameter(number, action, index), bits));
                data.push(Value::scalar(ty.clone(), input.unwrap_or_else(|| g.constant(bits, arguments[index]))));
            }
            let listed = &actions[action];
            this.call_function(&listed.action, &[], listed.arguments, data, &instance.scope, listed.at).map(drop)
        })?;
        let hit = number.filter(|_| !is_keyless).map_or(g.flag(false), |number| self.input(Source::Hit(number), 1));
        let names = actions.iter().map(|listed| &*listed.action.declaration.signature.name.text);
        Ok(Value::Applied(hit, names.zip(runs).collect()))
    }

    /// Notes that the present path looks up the table's keys, and gives the table's number.
    fn look_up_in(&mut self, table: Table, at: Span) -> Result<usize> {
        self.spend(self.tables.len());
        let application = (self.guard(), table.keys.iter().map(|key| key.value).collect());
        let number = self.tables.iter().position(|known| known.table.name == table.name).unwrap_or(self.tables.len());
        let widths = |table: &Table| Vec::from_iter(table.keys.iter().map(|key| key.bits));
        let is_same = |known: &Lookup| {
            (known.table.at, known.table.phase, widths(&known.table)) == (table.at, table.phase, widths(&table))
        };
        if self.path.uses.insert(Use::Table(number), true).is_some() || !self.tables.get(number).is_none_or(is_same) {
            let help =
                "a frame passes each table once: use `else` between the two, or declare a second under another name";
            return at.fail(format!("`{}` may already have been applied", table.name), help);
        }
        if number == self.tables.len() {
            self.tables.push(Lookup { table, applications: Vec::new() });
        }
        self.tables[number].applications.push(application);
        Ok(number)
    }

    /// A table that stands for part of BMv2's configuration. Gives the parameters of its one action: zeros on a miss.
    pub(super) fn built_in_table(
        &mut self,
        (name, role): (&str, Role),
        keys: &[(&str, Wire)],
        parameters: &[(&str, u32)],
        size: Option<u64>,
        at: Span,
    ) -> Result<Vec<Wire>> {
        let key = |&(name, value): &(&str, Wire)| Key {
            name: name.into(),
            kind: MatchKind::Exact,
            value,
            bits: self.g.bits(value),
        };
        let action = Action {
            name: "set".into(),
            parameters: parameters.iter().map(|&(name, bits)| (name.into(), bits)).collect(),
        };
        let table = Table {
            role,
            keys: keys.iter().map(key).collect(),
            actions: vec![action],
            default: (0, vec![0; parameters.len()]),
            size,
            ..self.empty_table(name, at)
        };
        let number = self.look_up_in(table, at)?;
        Ok(parameters
            .iter()
            .enumerate()
            .map(|(index, &(_, bits))| self.input(Source::Parameter(number, 0, index), bits))
            .collect())
    }

    pub(super) fn empty_table(&self, name: &str, at: Span) -> Table {
        Table {
            name: name.into(),
            at,
            phase: self.phase,
            role: Role::Declared,
            applied: self.g.flag(false),
            keys: Vec::new(),
            actions: Vec::new(),
            default: (0, Vec::new()),
            size: None,
            entries: Vec::new(),
            has_constant_entries: false,
            has_constant_default: false,
        }
    }
}
