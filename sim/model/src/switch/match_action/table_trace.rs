//! What each node of the program saw and did, for a frame's journey.

use super::table::Table;
use super::values::Layout;
use super::{LaunchState, MatchAction};
use crate::journey::{Lookup, NodeTrace};
use roce_spec::program::{Node, Program, Variable};

pub(super) type TableTrace = Vec<Visit>;

/// How a node's lookup went, and the variables before and after it. A computation keeps none: nothing else sets its result.
#[derive(Clone)]
pub(in crate::switch) struct Visit {
    node: Node,
    lookup: Lookup,
    before: Vec<u128>,
    pub(super) after: Vec<u128>,
}

/// Before `node` runs. Gives the visit if it wants the variables afterwards.
#[cold]
pub(super) fn before<'a>(
    trace: &'a mut TableTrace,
    now: LaunchState,
    node: Node,
    tables: &[Table],
    values: &[u128],
) -> Option<&'a mut Visit> {
    let lookup = if let Node::Table(index) = node { tables[index].peek(now, values) } else { Lookup::None };
    let is_kept = !matches!(node, Node::Compute(_));
    trace.push(Visit { node, lookup, before: if is_kept { values.to_vec() } else { Vec::new() }, after: Vec::new() });
    trace.last_mut().filter(|_| is_kept)
}

impl MatchAction {
    /// The node traces of the frame that has run since the last call, if there was one. It keeps a trace from now on.
    pub fn take_traces(&mut self, program: &Program) -> Vec<NodeTrace> {
        let (table_trace, layout) = (self.table_trace.replace(Vec::new()).unwrap_or_default(), Layout::new(program));
        let has_name =
            |it: &Variable| !matches!(*it, Variable::Metadata(index) if program.metadata[index].name.is_empty());
        let trace = |Visit { node, lookup, before, after }| {
            let keys = if let Node::Table(index) = node { &program.tables[index].keys[..] } else { &[] };
            let after = if after.is_empty() { &self.values } else { &after };
            let written = program.uses(node).writes.into_iter().filter(has_name).map(|it| (it, layout.slot(it)));
            let changed = written.filter(|&(_, at)| before.get(at).unwrap_or(&0) != &after[at]);
            let keys = keys.iter().map(|&key| (key, before[layout.slot(key)])).collect();
            NodeTrace { node, lookup, keys, changes: changed.map(|(it, at)| (it, after[at])).collect() }
        };
        table_trace.into_iter().map(trace).collect()
    }
}
