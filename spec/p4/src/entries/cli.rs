//! The commands of `simple_switch_CLI` that set something up.

use super::values::{pattern, value};
use super::{Loader, Session, no_group};
use crate::error::Result;
use crate::pipeline::{Entry, MatchKind};
use crate::sources::Span;

/// Each with how it is written.
const COMMANDS: [(&str, &str); 9] = [
    ("table_add", "TABLE ACTION KEYS => PARAMETERS [PRIORITY]"),
    ("table_set_default", "TABLE ACTION PARAMETERS"),
    ("mc_mgrp_create", "GROUP"),
    ("mc_node_create", "RID PORTS"),
    ("mc_node_associate", "GROUP NODE"),
    ("mirroring_add", "SESSION PORT"),
    ("mirroring_add_mc", "SESSION GROUP"),
    ("meter_set_rates", "METER INDEX RATE:BURST RATE:BURST"),
    ("meter_array_set_rates", "METER RATE:BURST RATE:BURST"),
];

#[derive(Clone, Copy)]
pub(crate) struct Word<'t> {
    pub text: &'t str,
    pub at: Span,
}

/// The words of each line that has any, up to a `#`.
pub(crate) fn lines(text: &str, file: usize) -> impl Iterator<Item = Vec<Word<'_>>> {
    let word = move |word: &'_ str| {
        let start = word.as_ptr() as usize - text.as_ptr() as usize;
        Word { text: &text[start..start + word.len()], at: Span { file, start, end: start + word.len() } }
    };
    let words =
        move |line: &str| Vec::from_iter(line.split('#').next().unwrap_or_default().split_whitespace().map(word));
    text.lines().map(words).filter(|words| !words.is_empty())
}

pub(crate) fn span_of(line: &[Word]) -> Span {
    line[0].at.to(line[line.len() - 1].at)
}

impl Loader<'_> {
    pub(crate) fn command(&mut self, line: &[Word]) -> Result<()> {
        let (at, number) = (span_of(line), |word: &Word, bits| value(word.text, bits, word.at));
        match (line[0].text, &line[1..]) {
            ("table_add", [table, action, rest @ ..]) => return self.table_add(*table, *action, rest, at),
            ("table_set_default", [table, action, parameters @ ..]) => {
                let Some(table) = self.table(table.text, table.at)? else { return Ok(()) };
                let action = table.find_action(action.text, action.at)?;
                table.set_default(action, table.arguments(action, parameters, at)?, at)?;
            }
            ("mc_mgrp_create", [group]) => drop(self.groups.entry(number(group, 16)?).or_insert((at, Vec::new()))),
            ("mc_node_create", [id, ports @ ..]) => {
                let replica = |port: &Word| Ok((self.port(number(port, 9)?, port.at)?, number(id, 16)?));
                self.nodes.push(ports.iter().map(replica).collect::<Result<_>>()?);
            }
            ("mc_node_associate", [group, handle]) => {
                let (group, node) = (number(group, 16)?, self.nodes.get(number(handle, 32)? as usize));
                let node = node.ok_or_else(|| {
                    handle.at.error("there is no such node", "nodes are numbered from 0 as they are made")
                })?;
                let (changed_at, replicas) = self.groups.get_mut(&group).ok_or_else(|| no_group(group, at))?;
                *changed_at = at;
                replicas.extend(node);
                super::mask(replicas, at)?;
            }
            ("mirroring_add", [session, port]) => {
                let ports = Session::Ports(vec![(self.port(number(port, 9)?, port.at)?, 0)]);
                self.sessions.insert(number(session, 32)?, (at, ports));
            }
            ("mirroring_add_mc", [session, group]) => {
                self.sessions.insert(number(session, 32)?, (at, Session::Group(number(group, 16)?)));
            }
            ("meter_set_rates", [meter, index, committed, peak]) => {
                self.set_rates(*meter, Some(*index), [rate(committed)?, rate(peak)?], at)?
            }
            ("meter_array_set_rates", [meter, committed, peak]) => {
                self.set_rates(*meter, None, [rate(committed)?, rate(peak)?], at)?
            }
            (command, _) => {
                return Err(match COMMANDS.iter().find(|(known, _)| *known == command) {
                    Some((_, form)) => {
                        at.error(format!("`{command}` is not written so"), format!("write `{command} {form}`"))
                    }
                    None => line[0].at.unknown("supported command", command, COMMANDS.map(|(known, _)| known).into()),
                });
            }
        }
        Ok(())
    }

    fn table_add(&mut self, table: Word, action: Word, rest: &[Word], at: Span) -> Result<()> {
        let Some(table) = self.table(table.text, table.at)? else { return Ok(()) };
        let (action, arrow) =
            (table.find_action(action.text, action.at)?, rest.iter().position(|word| word.text == "=>"));
        let (keys, mut parameters) = arrow.map_or((rest, &[][..]), |arrow| (&rest[..arrow], &rest[arrow + 1..]));
        if keys.len() != table.keys.len() {
            let names = Vec::from_iter(table.keys.iter().map(|key| key.name.as_str())).join(", ");
            let message = format!("`{}` has {} keys, not {}", table.name, table.keys.len(), keys.len());
            return at.fail(message, format!("give a value for each of ({names}), and then ` => `"));
        }
        let mut rank = 0;
        if table.has_priorities() {
            let split =
                parameters.split_last().filter(|(_, others)| others.len() == table.actions[action].parameters.len());
            let missing =
                || at.error("the entry needs its parameters and a priority", "end it with a number: the lowest wins");
            let (priority, others) = split.ok_or_else(missing)?;
            (rank, parameters) = (value(priority.text, 32, priority.at)? as i64, others);
        }
        let patterns = table.keys.iter().zip(keys).map(|(key, word)| {
            let separator = match key.kind {
                MatchKind::Exact | MatchKind::Lpm => "/",
                MatchKind::Ternary | MatchKind::Optional => "&&&",
                MatchKind::Range => "->",
            };
            let (first, second) =
                word.text.split_once(separator).map_or((word.text, None), |(first, it)| (first, Some(it)));
            pattern(key, first, second, word.at)
        });
        let (patterns, arguments) = (patterns.collect::<Result<_>>()?, table.arguments(action, parameters, at)?);
        table.insert(Entry { at, patterns, action, arguments, rank })
    }
}

fn rate(word: &Word) -> Result<(f64, u128)> {
    let parsed = word.text.split_once(':').and_then(|(rate, burst)| Some((rate.parse().ok()?, burst.parse().ok()?)));
    parsed.ok_or_else(|| {
        word.at.error(format!("`{}` is not a rate and a burst", word.text), "write it as in `12.5:3000`")
    })
}
