//! The connection matrix, a `.cm` file: counts, and then a line for each connection and each trigger.

use crate::Result;
use crate::lexer::{Text, Token};
use crate::limits::{FLOW_BYTES, MAX_FLOWS, MAX_HOSTS, MAX_TIME};
use roce_spec::source::{InputError, suggest};
use roce_spec::time::{MICROSECOND, Picos};
use std::collections::BTreeMap;

const COUNTS: [&str; 4] = ["nodes", "connections", "triggers", "failures"];
/// What htsim takes, and what it is for.
const UNSUPPORTED: [(&str, &str); 4] = [
    ("msg", "several messages on one connection"),
    ("recv_done_trigger", "a trigger that a receiver fires"),
    ("multishot", "a trigger that starts one more flow each time"),
    ("failure", "a link that has failed"),
];

pub(super) struct Matrix<'a> {
    /// Their number, and the word that gives it.
    pub nodes: (usize, Token<'a>),
    pub connections: Vec<Connection<'a>>,
    /// By its ID, how many flows must end before a trigger fires.
    pub triggers: BTreeMap<u32, usize>,
}

pub(super) struct Connection<'a> {
    pub place: Token<'a>,
    pub nodes: [usize; 2],
    pub bytes: u64,
    pub start: Picos,
    /// The triggers that start it, and that its end fires.
    pub waits_for: Option<u32>,
    pub fires: Option<u32>,
}

pub(super) fn read(text: &Text) -> Result<Matrix<'_>> {
    let (mut counts, mut connections, mut triggers) = ([None; COUNTS.len()], Vec::new(), BTreeMap::new());
    for line in text.lines() {
        let key = line[0].text.to_lowercase();
        match (COUNTS.iter().position(|count| *count == key), counts[0]) {
            (Some(index), _) => {
                let range = if index == 0 { 2..=MAX_HOSTS } else { 0..=MAX_FLOWS };
                counts[index] = Some((value(&line, 0)?.integer(line[0].text, range)?, line[0]));
            }
            (_, None) => {
                return Err(line[0].error("the number of nodes is missing", "begin with a line such as `Nodes 128`"));
            }
            _ if key == "trigger" => {
                let (id, count) = trigger(&line)?;
                if triggers.insert(id, count).is_some() {
                    return Err(line[0].error(format!("trigger {id} is declared twice"), "give each its own ID"));
                }
            }
            (_, Some((nodes, _))) => connections.push(connection(&line, nodes)?),
        }
    }
    for (count, found) in counts[1..3].iter().zip([connections.len(), triggers.len()]) {
        if let Some((count, place)) = count.filter(|&(count, _)| count != found) {
            let help = "correct the count, or check that the file is whole";
            return Err(place.error(format!("`{}` is {count}, but the file has {found}", place.text), help));
        }
    }
    let nodes = counts[0].filter(|_| !connections.is_empty());
    let nodes =
        nodes.ok_or_else(|| text.error("there are no connections", "add one, as in `0->1 start 0 size 1000`"))?;
    Ok(Matrix { nodes, connections, triggers })
}

/// The word after the key at `index`.
pub(super) fn value<'a>(line: &[Token<'a>], index: usize) -> Result<Token<'a>> {
    let missing = || line[index].error(format!("`{}` has no value", line[index].text), "write one after it");
    line.get(index + 1).copied().ok_or_else(missing)
}

fn unknown(word: Token, known: &[&str]) -> InputError {
    match UNSUPPORTED.iter().find(|(key, _)| *key == word.text) {
        Some((key, what)) => {
            word.error(format!("`{key}`, for {what}, is not supported"), "write a scenario file for that")
        }
        None => word.error(format!("`{}` is not a word of a connection matrix", word.text), suggest(word.text, known)),
    }
}

fn trigger(line: &[Token]) -> Result<(u32, usize)> {
    let (mut id, mut count, mut index) = (None, 1, 1);
    while let Some(&key) = line.get(index) {
        match key.text {
            "id" => id = Some(value(line, index)?.integer("a trigger's ID", 1..=u32::MAX)?),
            "count" => count = value(line, index)?.integer("a barrier's count", 1..=MAX_FLOWS)?,
            "oneshot" | "barrier" => index -= 1,
            _ => return Err(unknown(key, &["id", "count", "oneshot", "barrier"])),
        }
        index += 2;
    }
    Ok((id.ok_or_else(|| line[0].error("this trigger has no ID", "write `trigger id 1 oneshot`"))?, count))
}

fn connection<'a>(line: &[Token<'a>], nodes: usize) -> Result<Connection<'a>> {
    let place = line[0];
    let Some(ends) = place.split_once("->") else {
        return Err(unknown(place, &["Nodes", "Connections", "Triggers", "trigger"]));
    };
    let nodes = [ends[0].integer("a node", 0..=nodes - 1)?, ends[1].integer("a node", 0..=nodes - 1)?];
    if nodes[0] == nodes[1] {
        return Err(place.error(format!("node {} would send to itself", nodes[0]), "name two different nodes"));
    }
    let (mut bytes, mut start, mut waits_for, mut fires) = (None, None, None, None);
    for index in (1..line.len()).step_by(2) {
        let (key, word) = (line[index], value(line, index)?);
        let id = || word.integer(key.text, 1..=u32::MAX).map(Some);
        match key.text {
            "size" => bytes = Some(word.size("the size", "B", FLOW_BYTES)?),
            // htsim_uec keeps whole microseconds.
            "start" => start = Some(word.time("the start", "us", 0..=MAX_TIME)? / MICROSECOND * MICROSECOND),
            "trigger" => waits_for = id()?,
            "send_done_trigger" => fires = id()?,
            "id" | "prio" => _ = word.integer(key.text, 0..=u32::MAX)?,
            _ => return Err(unknown(key, &["size", "start", "trigger", "send_done_trigger", "id", "prio"])),
        }
    }
    match bytes.filter(|_| start.is_some() != waits_for.is_some()) {
        Some(bytes) => Ok(Connection { place, nodes, bytes, start: start.unwrap_or(0), waits_for, fires }),
        None => {
            Err(place
                .error("a connection needs `size`, and `start` or else `trigger`", "write `0->1 start 0 size 1000`"))
        }
    }
}
