//! The runtime files of the P4 tutorials.

use super::cli::Word;
use super::values::pattern;
use super::{Loader, Replica, Session, find};
use crate::error::Result;
use crate::pipeline::{Entry, MatchKind, Pattern};
use crate::sources::Span;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;
use std::collections::BTreeMap;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Runtime<'t> {
    #[serde(rename = "target")]
    _target: Option<IgnoredAny>,
    #[serde(rename = "p4info")]
    _p4info: Option<IgnoredAny>,
    #[serde(rename = "bmv2_json")]
    _bmv2_json: Option<IgnoredAny>,
    #[serde(default, borrow)]
    table_entries: Vec<&'t RawValue>,
    #[serde(default, borrow)]
    multicast_group_entries: Vec<&'t RawValue>,
    #[serde(default, borrow)]
    clone_session_entries: Vec<&'t RawValue>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct TableEntry<'t> {
    table: String,
    #[serde(default, borrow)]
    r#match: BTreeMap<String, &'t RawValue>,
    action_name: String,
    #[serde(default, borrow)]
    action_params: BTreeMap<String, &'t RawValue>,
    #[serde(default)]
    default_action: bool,
    /// The highest wins.
    priority: Option<u32>,
}

/// A multicast group or a clone session.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Group {
    #[serde(alias = "clone_session_id")]
    multicast_group_id: u16,
    replicas: Vec<Member>,
    #[serde(default)]
    packet_length_bytes: u32,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Member {
    egress_port: u16,
    instance: u16,
}

struct Document<'t> {
    text: &'t str,
    file: usize,
}

impl<'t> Document<'t> {
    /// Where a part of the text is.
    fn span(&self, part: &str) -> Span {
        let start = part.as_ptr() as usize - self.text.as_ptr() as usize;
        Span { file: self.file, start, end: start + part.len() }
    }

    fn read<T: Deserialize<'t>>(&self, part: &'t str) -> Result<T> {
        serde_json::from_str(part).map_err(|error| {
            let line: usize = part.split_inclusive('\n').take(error.line().saturating_sub(1)).map(str::len).sum();
            let start = self.span(part).start + (line + error.column().saturating_sub(1)).min(part.len());
            let message =
                error.to_string().replace(&format!(" at line {} column {}", error.line(), error.column()), "");
            Span { file: self.file, start, end: start }
                .error(message, "write it as the P4 tutorials' runtime files are")
        })
    }

    /// A number, or a string without its quotes.
    fn word(&self, value: &'t RawValue) -> Word<'t> {
        Word { text: value.get().trim_matches('"'), at: self.span(value.get()) }
    }
}

pub(super) fn load(loader: &mut Loader, text: &str, file: usize) -> Result<()> {
    let document = Document { text, file };
    let runtime: Runtime = document.read(text)?;
    runtime.table_entries.iter().try_for_each(|entry| table_entry(loader, &document, entry.get()))?;
    for (entries, is_session) in [(runtime.multicast_group_entries, false), (runtime.clone_session_entries, true)] {
        for entry in entries {
            let (group, at): (Group, _) = (document.read(entry.get())?, document.span(entry.get()));
            if group.packet_length_bytes != 0 {
                return at.fail("`packet_length_bytes` is not supported", "call `truncate` in egress");
            }
            let replica = |it: &Member| Ok((loader.port(it.egress_port.into(), at)?, it.instance.into()));
            let (number, replicas) = (
                group.multicast_group_id.into(),
                group.replicas.iter().map(replica).collect::<Result<Vec<Replica>>>()?,
            );
            let is_new = match is_session {
                true => loader.sessions.insert(number, (at, Session::Ports(replicas))).is_none(),
                false => loader.groups.insert(number, (at, replicas)).is_none(),
            };
            if !is_new {
                return at.fail(format!("number {number} is listed twice"), "keep one");
            }
        }
    }
    Ok(())
}

fn table_entry<'t>(loader: &mut Loader, document: &Document<'t>, text: &'t str) -> Result<()> {
    let (entry, at): (TableEntry, _) = (document.read(text)?, document.span(text));
    let Some(table) = loader.table(&entry.table, at)? else { return Ok(()) };
    let action = table.find_action(&entry.action_name, at)?;
    let given = Vec::from_iter(entry.action_params.iter().map(|(name, value)| (name.as_str(), document.word(value))));
    let arguments = table.named_arguments(action, &given, at)?;
    if entry.default_action {
        return table.set_default(action, arguments, at);
    }
    let mut patterns = vec![None; table.keys.len()];
    for (name, value) in &entry.r#match {
        let at = document.span(value.get());
        let position =
            find(table.keys.iter().map(|key| key.name.as_str()), name, &format!("key of `{}`", table.name), at)?;
        let parts: Vec<&RawValue> =
            if value.get().starts_with('[') { document.read(value.get())? } else { vec![value] };
        let words = Vec::from_iter(parts.into_iter().map(|part| document.word(part).text));
        if !matches!(words.len(), 1 | 2) {
            return at.fail(
                "this is not a match",
                "give a value, or a list of it and a prefix's length, a mask or a range's end",
            );
        }
        patterns[position] = Some(pattern(&table.keys[position], words[0], words.get(1).copied(), at)?);
    }
    let patterns = table.keys.iter().zip(patterns).map(|(key, pattern)| {
        let any = (key.kind != MatchKind::Exact).then_some(Pattern::ANY);
        pattern
            .or(any)
            .ok_or_else(|| at.error(format!("the entry does not match `{}`", key.name), "add it under `match`"))
    });
    let patterns = patterns.collect::<Result<_>>()?;
    if table.has_priorities() && entry.priority.is_none() {
        return at.fail("the entry needs a `priority`", "add one: the highest wins");
    }
    table.insert(Entry { at, patterns, action, arguments, rank: -i64::from(entry.priority.unwrap_or(0)) })
}
