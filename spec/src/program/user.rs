//! Puts a design's own program behind the built-in one, and checks the limits that the two share.

use super::{Egress, FIRST_ARRAY_NUMBER, Hash, Named, Node, Placed, Program, Rename, Table, Variable};
use crate::config_error::ConfigError;
use crate::headers::Field;
use std::collections::BTreeSet;

const MAX_STAGES: usize = 16;
/// With those that searches and scans add, and all that ingress or egress can have in a P4 program.
const MAX_STAGES_WITH_SEARCHES: usize = 64;
/// `table_command` has as many numbers for arrays as for tables.
const MAX_OF_A_KIND: usize = FIRST_ARRAY_NUMBER;

/// What a design file adds to the built-in program.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct UserProgram {
    /// Numbered as though there were no built-in program.
    pub(crate) program: Program,
    /// The fields of the design's own headers, by name.
    pub fields: Vec<(String, Field)>,
    /// The names of the events from number 1 on.
    pub events: Vec<String>,
    /// It comes from P4, and takes the place of the bridge and the router.
    pub is_p4: bool,
    /// The texts of that program's files, in the order that they were read.
    pub(crate) attached: Vec<String>,
}

impl UserProgram {
    pub(crate) fn is_empty(&self) -> bool {
        self.program.tables.is_empty() && self.fields.is_empty()
    }

    pub(crate) fn writes(&self, variable: Variable) -> bool {
        self.program.written().contains(&variable)
    }

    pub fn drops_at_egress(&self) -> bool {
        self.program.egress_order().iter().any(|&node| self.program.uses(node).writes.contains(&Variable::Dropped))
    }

    /// The whole program: `built_in`, and then this.
    pub(crate) fn after(&self, mut built_in: Program) -> Result<Program, ConfigError> {
        let (own, whole) = (&self.program, &mut built_in);
        let taken = whole.metadata.len();
        let moved = |variable| {
            if let Variable::Metadata(index) = variable { Variable::Metadata(taken + index) } else { variable }
        };
        let shift = Rename(&moved);
        let mut names: BTreeSet<String> = whole.metadata.iter().map(|known| known.name.clone()).collect();
        for Named { name, bits } in &own.metadata {
            let name =
                if self.is_p4 || name.is_empty() { name.clone() } else { unique(name, |name| names.contains(name)) };
            names.insert(name.clone());
            whole.declare(name, *bits);
        }
        let first_own = whole.order.len();
        for &node in &own.order {
            let placed = self.add(node, shift, whole)?;
            whole.order.push(placed);
        }
        if let Some(Egress { order, deparser }) = &own.egress {
            let order = order.iter().map(|&node| self.add(node, shift, whole)).collect::<Result<_, _>>()?;
            whole.egress = Some(Egress { order, deparser: deparser.map(|operand| shift.operand(operand)) });
        }
        let searching: usize = whole.tables.iter().map(Table::lead_stages).sum();
        let most =
            if self.is_p4 { MAX_STAGES_WITH_SEARCHES } else { (MAX_STAGES + searching).min(MAX_STAGES_WITH_SEARCHES) };
        self.check_stages(&whole.stages(), most, &whole.order[first_own..], &own.order)?;
        self.check_stages(&whole.egress_stages(), most, whole.egress_order(), own.egress_order())?;
        built_in.renumber();
        Ok(built_in)
    }

    /// `added` are this program's nodes as the whole has them, and `own` the same as this one does.
    fn check_stages(
        &self,
        stages: &[Vec<Placed>],
        most: usize,
        added: &[Node],
        own: &[Node],
    ) -> Result<(), ConfigError> {
        let mut too_late = stages.iter().skip(most).flatten();
        let Some(place) = too_late.find_map(|late| added.iter().position(|&node| node == late.node)) else {
            return Ok(());
        };
        let reason = format!("too many stages: the program needs {}, and a switch has {most}", stages.len());
        let help = match self.is_p4 {
            true => {
                "shorten the chain of tables, divisions and other operations that each use a result of the one before"
            }
            false => "shorten the chain of tables that each use a result of the one before",
        };
        Err(ConfigError::new(self.key(own[place]), reason, help))
    }

    /// Where a node stands in the file. A hash or a computation stands in the table that follows it.
    fn key(&self, node: Node) -> String {
        if self.is_p4 {
            return "p4.program".into();
        }
        let from_here =
            self.program.order.iter().chain(self.program.egress_order()).skip_while(|&&other| other != node);
        let owner = from_here.copied().find(|other| !matches!(other, Node::Hash(_) | Node::Compute(_))).unwrap_or(node);
        let kind = if matches!(owner, Node::Array(_)) { "register" } else { "table" };
        format!("{kind}.{}", self.program.name(owner))
    }

    /// Gives the node's place among those of its kind in `whole`.
    fn add(&self, node: Node, shift: Rename, whole: &mut Program) -> Result<Node, ConfigError> {
        let (own, name) = (&self.program, self.program.name(node));
        let is_taken = |name: &str| whole.order.iter().any(|&known| whole.name(known) == name);
        let refuse = |reason: String, help| Err(ConfigError::new(self.key(node), reason, help));
        Ok(match node {
            Node::Compute(index) => {
                whole.computes.push(shift.compute(own.computes[index].clone()));
                Node::Compute(whole.computes.len() - 1)
            }
            Node::Hash(index) => {
                let is_declared = |name: &str| {
                    own.tables.iter().any(|table| table.name == name) || own.arrays.iter().any(|it| it.name == name)
                };
                let name = unique(name, |name| is_taken(name) || is_declared(name));
                whole.hashes.push(Hash { name, ..shift.hash(own.hashes[index].clone()) });
                Node::Hash(whole.hashes.len() - 1)
            }
            _ if is_taken(name) => {
                return refuse(format!("the built-in program has a `{name}`"), "choose another name");
            }
            Node::Table(index)
                if whole.tables.iter().filter(|table| table.takes_a_number()).count() < MAX_OF_A_KIND =>
            {
                whole.tables.push(shift.table(own.tables[index].clone()));
                Node::Table(whole.tables.len() - 1)
            }
            Node::Array(index) if whole.arrays.len() < MAX_OF_A_KIND => {
                whole.arrays.push(shift.array(own.arrays[index].clone()));
                Node::Array(whole.arrays.len() - 1)
            }
            _ => return refuse(format!("a switch has {MAX_OF_A_KIND} at most, with the built-in ones"), "merge some"),
        })
    }
}

/// `wanted`, with a number after it if it is taken.
pub(crate) fn unique(wanted: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let mut name = wanted.to_owned();
    let mut number = 1;
    while is_taken(&name) {
        number += 1;
        name = format!("{wanted}_{number}");
    }
    name
}
