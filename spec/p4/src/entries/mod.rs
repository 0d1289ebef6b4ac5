//! What the control plane puts into a program: table entries, default actions, multicast groups, clone sessions and the
//! rates of meters. `cli` and `json` read the two formats into the calls of [`Loader`].

mod cli;
mod json;
mod values;

use crate::error::Result;
use crate::pipeline::{Entry, METER_FRACTION_BITS, METER_PARAMETERS, Pattern, Pipeline, Role, Table, Target};
use crate::sources::{Sources, Span};
use roce_dataflow::ones;
use std::collections::BTreeMap;

pub(crate) use cli::{Word, lines, span_of};
pub(crate) use values::{pattern, value};

/// Adds the entries of a file in either format. `file` is its number among the sources.
pub fn load(pipeline: &mut Pipeline, sources: &Sources, file: usize) -> Result<()> {
    let (mut loader, text) = (Loader::new(pipeline), &sources.text(file)[..]);
    if sources.path(file).extension().is_some_and(|it| it == "json") || text.trim_start().starts_with('{') {
        json::load(&mut loader, text, file)?;
    } else {
        lines(text, file).try_for_each(|line| loader.command(&line))?;
    }
    loader.finish()
}

/// A port, and the replication ID of its copy.
type Replica = (usize, u128);

pub(crate) struct Loader<'p> {
    pipeline: &'p mut Pipeline,
    /// Each with where it was made.
    groups: BTreeMap<u128, (Span, Vec<Replica>)>,
    /// The multicast nodes of the command line, by handle.
    nodes: Vec<Vec<Replica>>,
    sessions: BTreeMap<u128, (Span, Session)>,
}

enum Session {
    Ports(Vec<Replica>),
    Group(u128),
}

/// The position of the name that `wanted` is, or else of the only one that ends with it after a dot.
pub(crate) fn find<'n>(
    names: impl Iterator<Item = &'n str> + Clone,
    wanted: &str,
    what: &str,
    at: Span,
) -> Result<usize> {
    let ends_so = |name: &str| name.strip_suffix(wanted).is_some_and(|rest| rest.ends_with('.'));
    let candidates = Vec::from_iter(names.clone().enumerate().filter(|(_, name)| ends_so(name)));
    match (names.clone().position(|name| name == wanted), &candidates[..]) {
        (Some(position), _) | (None, &[(position, _)]) => Ok(position),
        (None, []) => Err(at.unknown(what, wanted, names.collect())),
        (None, [(_, first), ..]) => {
            at.fail(format!("several names end with `{wanted}`"), format!("write it in full, as in `{first}`"))
        }
    }
}

impl Table {
    pub(crate) fn find_action(&self, name: &str, at: Span) -> Result<usize> {
        find(self.actions.iter().map(|action| action.name.as_str()), name, &format!("action of `{}`", self.name), at)
    }

    /// The values of an action's parameters, from one word for each.
    pub(crate) fn arguments(&self, action: usize, words: &[Word], at: Span) -> Result<Vec<u128>> {
        let action = &self.actions[action];
        if words.len() != action.parameters.len() {
            let names = Vec::from_iter(action.parameters.iter().map(|(name, _)| name.as_str())).join(", ");
            let message = format!("`{}` has {} parameters, not {}", action.name, action.parameters.len(), words.len());
            return at.fail(message, format!("give a value for each of ({names})"));
        }
        words.iter().zip(&action.parameters).map(|(word, &(_, bits))| value(word.text, bits, word.at)).collect()
    }

    /// The same from words by name.
    pub(crate) fn named_arguments(&self, action: usize, given: &[(&str, Word)], at: Span) -> Result<Vec<u128>> {
        let names = self.actions[action].parameters.iter().map(|(name, _)| name.as_str());
        let mut words = BTreeMap::new();
        for (name, word) in given {
            words.insert(find(names.clone(), name, "parameter", word.at)?, *word);
        }
        self.arguments(action, &Vec::from_iter(words.into_values()), at)
    }

    pub(crate) fn insert(&mut self, entry: Entry) -> Result<()> {
        if self.has_constant_entries {
            return entry.at.fail(format!("the entries of `{}` are constant", self.name), "remove `const` from them");
        }
        self.add(entry)
    }

    pub(crate) fn set_default(&mut self, action: usize, arguments: Vec<u128>, at: Span) -> Result<()> {
        if self.has_constant_default && self.default != (action, arguments.clone()) {
            return at.fail(format!("the default action of `{}` is constant", self.name), "remove `const` from it");
        }
        self.default = (action, arguments);
        Ok(())
    }
}

impl<'p> Loader<'p> {
    pub fn new(pipeline: &'p mut Pipeline) -> Self {
        Self { pipeline, groups: BTreeMap::new(), nodes: Vec::new(), sessions: BTreeMap::new() }
    }

    /// `None` for a table that nothing looks up.
    pub fn table(&mut self, name: &str, at: Span) -> Result<Option<&mut Table>> {
        self.table_of(Role::Declared, name, at)
    }

    fn table_of(&mut self, role: Role, name: &str, at: Span) -> Result<Option<&mut Table>> {
        let Pipeline { tables, unused_tables, .. } = &mut *self.pipeline;
        unused_tables.sort();
        unused_tables.dedup();
        let used = tables.iter().filter(|table| table.role == role).map(|table| &table.name);
        let what = if role == Role::Meter { "meter" } else { "table" };
        let position = find(used.chain(&*unused_tables).map(String::as_str), name, what, at)?;
        Ok(tables.iter_mut().filter(|table| table.role == role).nth(position))
    }

    fn port(&self, number: u128, at: Span) -> Result<usize> {
        match self.pipeline.target {
            Target { cpu_port: Some(port), .. } if number == Target::CPU_PORT => Ok(port),
            Target { ports, .. } if number < ports as u128 => Ok(number as usize),
            Target { ports, .. } => at.fail(
                format!("the switch has no port {number}"),
                format!("use 0 to {}, or raise `ports` in the design", ports - 1),
            ),
        }
    }

    /// Each rate is in units a microsecond, with its burst in units: the committed one, and then the peak. Without an
    /// index, they are for every index that has none of its own.
    fn set_rates(&mut self, name: Word, index: Option<Word>, rates: [(f64, u128); 2], at: Span) -> Result<()> {
        let cycles_per_microsecond = self.pipeline.target.clock_hz as f64 / 1e6;
        let times = rates.map(|(rate, burst)| {
            let unit_time = (cycles_per_microsecond / rate * f64::from(1 << METER_FRACTION_BITS)).round() as u128;
            [unit_time, unit_time.saturating_mul(burst)]
        });
        let fits = times
            .as_flattened()
            .iter()
            .zip(METER_PARAMETERS)
            .all(|(&time, (_, bits))| (1..=ones(bits)).contains(&time));
        if !fits || rates[0].0 > rates[1].0 {
            let help = "give the committed rate and then a peak rate that is no lower, in units a microsecond, each with a burst";
            return at.fail("a meter cannot have these rates", help);
        }
        let Some(table) = self.table_of(Role::Meter, name.text, name.at)? else { return Ok(()) };
        let (arguments, bits) = (times.as_flattened().into(), table.keys[0].bits);
        let Some(index) = index else { return table.set_default(0, arguments, at) };
        let patterns = vec![Pattern::exact(value(index.text, bits, index.at)?, bits)];
        table.add(Entry { at, patterns, action: 0, arguments, rank: 0 })
    }

    /// Fills the tables of groups and sessions, if the program uses any.
    pub fn finish(self) -> Result<()> {
        let mut rows = Vec::new();
        for (&group, (at, replicas)) in &self.groups {
            rows.push((Role::MulticastGroups, vec![group], mask(replicas, *at)?, *at));
            rows.extend(replicas.iter().map(|&(port, id)| (Role::Replicas, vec![group, port as u128], id, *at)));
        }
        for (&number, (at, session)) in &self.sessions {
            let replicas = match session {
                Session::Ports(replicas) => replicas,
                Session::Group(group) => &self.groups.get(group).ok_or_else(|| no_group(*group, *at))?.1,
            };
            rows.push((Role::CloneSessions, vec![number], mask(replicas, *at)?, *at));
        }
        for (role, keys, result, at) in rows {
            if let Some(table) = self.pipeline.tables.iter_mut().find(|table| table.role == role) {
                let patterns =
                    keys.into_iter().zip(&table.keys).map(|(value, key)| Pattern::exact(value, key.bits)).collect();
                table.add(Entry { at, patterns, action: 0, arguments: vec![result], rank: 0 })?;
            }
        }
        Ok(())
    }
}

fn mask(replicas: &[Replica], at: Span) -> Result<u128> {
    let mask = replicas.iter().fold(0_u128, |mask, (port, _)| mask | 1 << port);
    if mask.count_ones() as usize != replicas.len() {
        return at.fail("two copies of a frame on one port are not supported", "list each port once");
    }
    Ok(mask)
}

fn no_group(group: u128, at: Span) -> crate::Error {
    at.error(format!("there is no multicast group {group}"), "make it with `mc_mgrp_create`")
}
