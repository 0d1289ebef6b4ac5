//! The topology file and the flow file, as rows of numbers.

use super::forks::{self, DEFAULT_PORT, Fork, StartStopRows};
use crate::Result;
use crate::import::{LinkRow, Topology};
use crate::lexer::{Text, Token, reader};
use crate::limits::{
    FLOW_BYTES, LINK_MILLIMETRES, LINK_RATES_BPS, MAX_FLOWS, MAX_HOSTS, MAX_PORTS, MAX_SWITCHES, MAX_TIME,
};
use roce_spec::time::{Picos, cable_delay};

#[derive(Clone, Copy, Debug)]
pub(super) struct FlowRow {
    pub nodes: [usize; 2],
    pub priority: u8,
    pub port: u16,
    pub bytes: u64,
    pub start: Picos,
}

pub(super) fn topology<'a>(text: &'a Text, warnings: &mut Vec<String>) -> Result<Topology<'a>> {
    forks::check_topology(text)?;
    let mut words = reader(text);
    let mut count = |what: &str, range| words.word(what)?.integer(what, range);
    let nodes = count("the number of nodes", 2..=MAX_HOSTS + MAX_SWITCHES)?;
    let switches = count("the number of switches", nodes.saturating_sub(MAX_HOSTS)..=MAX_SWITCHES.min(nodes - 2))?;
    let links = count("the number of links", 1..=MAX_HOSTS + MAX_SWITCHES * MAX_PORTS / 2)?;
    let mut topology = Topology { is_switch: vec![false; nodes], links: Vec::new() };
    for _ in 0..switches {
        let word = words.word("the last switch's id")?;
        if std::mem::replace(&mut topology.is_switch[word.integer("a switch's id", 0..=nodes - 1)?], true) {
            let help = format!("list the {switches} switches that the first line counts, each once");
            return Err(word.error(format!("switch {} is listed twice", word.text), help));
        }
    }
    let form = ("link", "two nodes, a rate, a delay and an error rate, as in `0 8 100Gbps 0.001ms 0`");
    let extra = words.rows(links, form, [5, 4], |row| {
        let ends = [row[0].integer("a link's node", 0..=nodes - 1)?, row[1].integer("a link's node", 0..=nodes - 1)?];
        if ends[0] == ends[1] {
            return Err(row[0].error(format!("node {} is linked to itself", ends[0]), "name two different nodes"));
        }
        topology.links.push(LinkRow {
            place: row[0],
            nodes: ends,
            rate_bps: row[2].rate("the rate", LINK_RATES_BPS)?,
            delay: row[3].time("the delay", "s", 0..=cable_delay(*LINK_MILLIMETRES.end()))?,
            loss: row.get(4).map_or(Ok(0.0), |word| word.probability("the error rate"))?,
        });
        Ok(())
    })?;
    warnings.extend(left_unread(text, links, extra, "link"));
    Ok(topology)
}

pub(super) fn flows(text: &Text, topology: &Topology, warnings: &mut Vec<String>) -> Result<(Vec<FlowRow>, Fork)> {
    let mut linked = vec![false; topology.is_switch.len()];
    topology.links.iter().flat_map(|link| link.nodes).for_each(|node| linked[node] = true);
    let host =
        |word: Token| match word.integer("a flow's node", 0..=linked.len() - 1)? {
            node if topology.is_switch[node] => Err(word.error(format!("node {node} is a switch"), "name a host")),
            node if !linked[node] => Err(word
                .error(format!("node {node} is unreachable, as it has no link"), "give it one in the topology file")),
            node => Ok(node),
        };
    let mut words = reader(text);
    let count = words.word("the number of flows")?.integer("the number of flows", 1..=MAX_FLOWS)?;
    let (mut flows, mut fork, mut start_stop) = (Vec::new(), Fork::Hpcc, StartStopRows::default());
    let form = ("flow", "`source destination priority port bytes start_seconds`, with or without the port");
    let extra = words.rows(count, form, [6, 5], |row| {
        start_stop.check(row)?;
        fork = if row.len() == 6 { Fork::Hpcc } else { Fork::ConWeave };
        // ConWeave sends one byte for a flow of none, which HPCC would never finish.
        let least_bytes = u64::from(fork == Fork::Hpcc);
        let nodes = [host(row[0])?, host(row[1])?];
        if nodes[0] == nodes[1] {
            return Err(row[0].error(format!("node {} would send to itself", nodes[0]), "name two different hosts"));
        }
        flows.push(FlowRow {
            nodes,
            priority: row[2].integer("the priority", 0..=7)?,
            port: if fork == Fork::Hpcc { row[3].integer("the port", 0..=u16::MAX)? } else { DEFAULT_PORT },
            bytes: row[row.len() - 2].size("the size", "B", least_bytes..=*FLOW_BYTES.end())?.max(1),
            start: row[row.len() - 1].time("the start", "s", 0..=MAX_TIME)?,
        });
        Ok(())
    })?;
    start_stop.finish()?;
    warnings.extend(left_unread(text, count, extra, "flow"));
    Ok((flows, fork))
}

fn left_unread(text: &Text, counted: usize, extra: usize, noun: &str) -> Option<String> {
    let name = &text.name;
    (extra > 0)
        .then(|| format!("{name} has {} {noun} rows, of which the {counted} that it counts are read", counted + extra))
}
