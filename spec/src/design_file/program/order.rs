//! The order in which tables run: that of the file, but each after the tables that set the metadata it reads.

use super::Result;
use super::draft::Draft;
use super::scope::Scope;
use crate::program::{Node, Program, Variable};
use crate::source::InputError;
use std::collections::BTreeSet;

/// A table with its hashes, computations and arrays, and the variables that they deal with.
#[derive(Clone)]
pub struct Group {
    pub table: usize,
    pub nodes: Vec<Node>,
    pub reads: BTreeSet<Variable>,
    pub writes: BTreeSet<Variable>,
}

impl Group {
    fn new(table: usize, draft: &Draft, program: &Program) -> Self {
        let arrays = draft.arrays.iter().copied().map(Node::Array);
        let nodes: Vec<_> = draft.before.iter().copied().chain([Node::Table(table)]).chain(arrays).collect();
        let uses = || nodes.iter().map(|&node| program.uses(node));
        let reads = uses().flat_map(|uses| [uses.keys, uses.reads]).flatten().collect();
        let writes = uses().flat_map(|uses| uses.writes).collect();
        Self { table, nodes, reads, writes }
    }

    fn updates(&self, variable: &Variable) -> bool {
        self.reads.contains(variable) && self.writes.contains(variable)
    }
}

pub fn groups(drafts: &[Draft], scope: &Scope) -> Result<Vec<Group>> {
    let groups: Vec<_> = (0..).zip(drafts).map(|(table, draft)| Group::new(table, draft, &scope.program)).collect();
    let given = scope.program.written();
    let is_unset = |variable: &Variable| {
        matches!(variable, Variable::Metadata(_))
            && !given.contains(variable)
            && !groups.iter().any(|group| group.writes.contains(variable))
    };
    if let Some(reading) = scope.readings.iter().find(|reading| is_unset(&reading.variable)) {
        return Err(reading.origin.error(format!("no table sets `{}`", reading.name), "set it in an action"));
    }
    let (mut waiting, mut order): (Vec<usize>, _) = ((0..groups.len()).collect(), Vec::new());
    while !waiting.is_empty() {
        let is_ready = |&table: &usize| awaited(table, &waiting, &groups).is_none();
        let next = waiting.iter().position(is_ready).ok_or_else(|| cycle(&waiting, &groups, drafts, scope))?;
        order.push(groups[waiting.remove(next)].clone());
    }
    Ok(order)
}

/// One of `among` that must run before `table`, and what it hands over. Two tables that both read and set the same
/// metadata keep the order of the file.
fn awaited(table: usize, among: &[usize], groups: &[Group]) -> Option<(usize, Variable)> {
    among.iter().filter(|&&other| other != table).find_map(|&other| {
        let (reader, writer) = (&groups[table], &groups[other]);
        let binds = |variable: &&Variable| other < table || !(reader.updates(variable) && writer.updates(variable));
        let shared = reader.reads.intersection(&writer.writes);
        shared
            .filter(|variable| matches!(variable, Variable::Metadata(_)))
            .find(binds)
            .map(|&variable| (other, variable))
    })
}

/// Each of `waiting` waits for another of them.
fn cycle(waiting: &[usize], groups: &[Group], drafts: &[Draft], scope: &Scope) -> InputError {
    let (mut table, mut links) = (waiting[0], Vec::<(usize, Variable, usize)>::new());
    while let Some((other, variable)) = awaited(table, waiting, groups) {
        if let Some(start) = links.iter().position(|&(seen, ..)| seen == table) {
            links.drain(..start);
            break;
        }
        links.push((table, variable, other));
        table = other;
    }
    let reading = |table, variable| scope.readings.iter().find(|it| it.table == table && it.variable == variable);
    let describe = |&(table, variable, other): &(usize, Variable, usize)| {
        let what = reading(table, variable).map_or("learns".into(), |reading| format!("reads `{}`", reading.name));
        format!("`{}` {what} from `{}`", drafts[table].name, drafts[other].name)
    };
    let links_text: Vec<_> = links.iter().map(describe).collect();
    let origin = reading(links[0].0, links[0].1).map_or(&drafts[links[0].0].table.origin, |reading| reading.origin);
    let help = "a frame passes each table once, so split one of them in two";
    origin.error(format!("the tables form a cycle: {}", links_text.join(", and ")), help)
}
