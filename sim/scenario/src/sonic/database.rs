//! The tables of SONiC's configuration database, merged from its files as `config load` merges them.

use crate::Result;
use roce_spec::source::{InputError, read_text};
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::str::FromStr;

const MAX_FILE_MIB: u64 = 64;
/// A switch of ours has eight queues, and SONiC's priority groups are as many.
pub(super) const QUEUES: usize = 8;
/// Their keys are `PORTS|QUEUES`, as in `Ethernet0,Ethernet4|3-4`.
pub(super) const BY_QUEUE: [&str; 3] = ["QUEUE", "BUFFER_QUEUE", "BUFFER_PG"];

pub(super) struct Entry {
    pub table: String,
    pub key: String,
    /// Every value is text, as in SONiC's own database.
    pub fields: BTreeMap<String, String>,
}

#[derive(Default)]
pub(super) struct Database {
    tables: BTreeMap<String, BTreeMap<String, Entry>>,
    /// The entries that were left out, as `TABLE|KEY`. A field that names one is as if it were not there.
    ignored: Vec<String>,
    /// For each table of [`BY_QUEUE`], port and queue: the key of its entry.
    by_queue: BTreeMap<(&'static str, String, usize), String>,
}

fn text_of(value: &Value) -> String {
    match value {
        Value::String(text) => text.trim().into(),
        Value::Array(items) => Vec::from_iter(items.iter().map(text_of)).join(","),
        other => other.to_string(),
    }
}

impl Database {
    /// Each of `ignored` is `TABLE`, `TABLE.field` or `TABLE|KEY`.
    pub fn read(files: &[PathBuf], ignored: &[String]) -> Result<Self> {
        let mut database = Self { ignored: ignored.into(), ..Self::default() };
        files.iter().try_for_each(|path| database.merge(path))?;
        for item in ignored {
            let was_there = match (item.split_once('|'), item.split_once('.')) {
                (Some((table, key)), _) => database.tables.get_mut(table).and_then(|it| it.remove(key)).is_some(),
                (None, Some((table, field))) => {
                    let entries = database.tables.get_mut(table).into_iter().flat_map(BTreeMap::values_mut);
                    entries.filter_map(|entry| entry.fields.remove(field)).count() > 0
                }
                (None, None) => database.tables.remove(item).is_some(),
            };
            if !was_there {
                let help = "name a table, or a field or an entry of one, such as ACL_RULE or SCHEDULER.pir";
                return Err(InputError::new(format!("--ignore {item}"), "the files do not have it", help));
            }
        }
        database.by_queue = database.index()?;
        Ok(database)
    }

    fn merge(&mut self, path: &Path) -> Result<()> {
        let refuse = |reason: String| {
            InputError::new(path.display().to_string(), reason, "name a config_db.json of SONiC, or a part of one")
        };
        let text = read_text(path, MAX_FILE_MIB, "a JSON file")?;
        let json = serde_json::from_str(&text).map_err(|error| refuse(format!("is not JSON: {error}")))?;
        let object = |json, what: &str| match json {
            Value::Object(entries) => Ok(entries),
            _ => Err(refuse(format!("{what} is not an object"))),
        };
        for (table, entries) in object(json, "its top level")? {
            for (key, fields) in object(entries, &table)? {
                let new = || Entry { table: table.clone(), key: key.clone(), fields: BTreeMap::new() };
                let entry = self.tables.entry(table.clone()).or_default().entry(key.clone()).or_insert_with(new);
                let fields = object(fields, &entry.name())?;
                entry.fields.extend(fields.iter().map(|(field, value)| (field.clone(), text_of(value))));
            }
        }
        Ok(())
    }

    fn index(&self) -> Result<BTreeMap<(&'static str, String, usize), String>> {
        let mut index = BTreeMap::new();
        for (table, entry) in BY_QUEUE.into_iter().flat_map(|table| self.entries(table).map(move |it| (table, it))) {
            let parts = entry.key.split_once('|').and_then(|(ports, queues)| {
                let (first, last) = queues.split_once('-').unwrap_or((queues, queues));
                Some((ports, first.parse::<usize>().ok()?..=last.parse::<usize>().ok()?))
            });
            let unreadable = || {
                entry.refuse_whole(
                    "its key is not a port and its queues, such as Ethernet0|3-4; a design is one chip, and no chassis",
                )
            };
            let (ports, queues) = parts.filter(|(_, queues)| !queues.is_empty()).ok_or_else(unreadable)?;
            // Higher queues are for multicast or the CPU. One that a map leads to is refused there.
            for (port, queue) in
                ports.split(',').flat_map(|port| queues.clone().take_while(|&it| it < QUEUES).map(move |it| (port, it)))
            {
                if let Some(other) = index.insert((table, port.trim().to_owned(), queue), entry.key.clone()) {
                    return Err(entry.refuse_whole(format!("it overlaps {other}")));
                }
            }
        }
        Ok(index)
    }

    pub fn table_names(&self) -> impl Iterator<Item = &str> {
        self.tables.keys().map(String::as_str)
    }

    pub fn has(&self, table: &str) -> bool {
        self.tables.contains_key(table)
    }

    pub fn entries(&self, table: &str) -> impl Iterator<Item = &Entry> + use<'_> {
        self.tables.get(table).into_iter().flat_map(BTreeMap::values)
    }

    pub fn get(&self, table: &str, key: &str) -> Option<&Entry> {
        self.tables.get(table)?.get(key)
    }

    /// The entry that has a port in its key, alone or in a list.
    pub fn of_port(&self, table: &str, port: &str) -> Option<&Entry> {
        self.get(table, port).or_else(|| self.entries(table).find(|entry| entry.key.split(',').any(|it| it == port)))
    }

    pub fn of_queue(&self, table: &'static str, port: &str, queue: usize) -> Option<&Entry> {
        self.get(table, self.by_queue.get(&(table, port.into(), queue))?)
    }

    pub fn ports_by_queue(&self) -> BTreeSet<&str> {
        self.by_queue.keys().map(|(_, port, _)| port.as_str()).collect()
    }

    /// The entry of `table` that a field names.
    pub fn follow(&self, entry: Option<&Entry>, field: &str, table: &str) -> Result<Option<&Entry>> {
        let Some((entry, name)) = entry.and_then(|entry| Some((entry, entry.text(field)?))) else { return Ok(None) };
        if self.ignored.contains(&format!("{table}|{name}")) {
            return Ok(None);
        }
        let missing = || {
            let help = format!("give the file that has it too, or add --ignore {}.{field}", entry.table);
            InputError::new(format!("{} {field}", entry.name()), format!("there is no {table}|{name}"), help)
        };
        self.get(table, name).map(Some).ok_or_else(missing)
    }
}

impl Entry {
    pub fn name(&self) -> String {
        format!("{}|{}", self.table, self.key)
    }

    /// Older releases write a name as `[TABLE|NAME]`.
    pub fn text(&self, field: &str) -> Option<&str> {
        let text = self.fields.get(field)?;
        let bracketed = text.strip_prefix('[').and_then(|rest| Some(rest.strip_suffix(']')?.split_once('|')?.1));
        Some(bracketed.unwrap_or(text)).filter(|text| !["", "NULL"].contains(text))
    }

    pub fn number<T: FromStr>(&self, field: &str) -> Result<Option<T>> {
        self.text(field).map(|text| self.parse(field, text)).transpose()
    }

    pub fn parse<T: FromStr>(&self, field: &str, text: &str) -> Result<T> {
        let refuse = |_| {
            InputError::new(
                format!("{} {field}", self.name()),
                format!("{text:?} is not a number in range"),
                "correct the file",
            )
        };
        text.trim().parse().map_err(refuse)
    }

    /// The place of a field's value among `known`.
    pub fn choice(&self, field: &str, known: &[&str]) -> Result<Option<usize>> {
        let place = |text| known.iter().position(|&it| it == text);
        let refuse = |text| self.refuse(field, format!("it is {text:?}, and only {} can be", known.join(" or ")));
        self.text(field).map(|text| place(text).ok_or_else(|| refuse(text))).transpose()
    }

    /// A field that would change behaviour, and that a design has no key for.
    pub fn refuse(&self, field: &str, reason: impl AsRef<str>) -> InputError {
        cannot_carry(format!("{} {field}", self.name()), reason, &format!("{}.{field}", self.table))
    }

    pub fn refuse_whole(&self, reason: impl AsRef<str>) -> InputError {
        cannot_carry(self.name(), reason, &self.table)
    }
}

pub(super) fn cannot_carry(place: String, reason: impl AsRef<str>, item: &str) -> InputError {
    let help = format!("choose other ports with --ports, or add --ignore '{item}' to do without it");
    InputError::new(place, format!("cannot be carried over: {}", reason.as_ref()), help)
}

/// The value that all have of something that a design has only once. Each comes with the entry that gives it.
pub(super) fn agreed<'e, T: PartialEq>(
    what: &str,
    values: impl IntoIterator<Item = (T, &'e Entry)>,
) -> Result<Option<T>> {
    let mut values = values.into_iter();
    let Some((first, source)) = values.next() else { return Ok(None) };
    match values.find(|(value, _)| *value != first) {
        Some((_, other)) => {
            Err(other.refuse_whole(format!("it differs from {} in {what}, which all ports share", source.name())))
        }
        None => Ok(Some(first)),
    }
}
