//! Table programs: what the match-action pipeline does with a frame's fields.
//!
//! Tables apply in order. Each looks up its keys, and if its conditions hold, runs the action of the entry that it
//! finds, or else its default. A frame starts with priority 0, no egress port and all metadata 0.

mod bridge;
mod table;

pub use bridge::{BridgeAction, BridgeTable};
pub use table::{Entry, Learning, Lookup, Table};

use crate::geometry::bits_for;
use crate::headers::Field;
use std::collections::BTreeSet;
use std::ops::Range;

/// A learned entry is stamped with the ageing epoch, and lives for this many further epochs.
pub const EPOCHS_ALIVE: u32 = 4;
/// The width of the stamp. At the usual ageing time of 300 s it wraps after 39 years.
pub const EPOCH_BITS: u32 = 24;
pub const PRIORITY_BITS: u32 = 3;

#[derive(Clone, Debug)]
pub struct Program {
    pub ports: usize,
    pub metadata: Vec<Named>,
    pub tables: Vec<Table>,
}

/// A named number of bits: a metadata field or an action's parameter.
#[derive(Clone, Debug)]
pub struct Named {
    pub name: String,
    pub bits: u32,
}

/// Something that a table can read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Variable {
    Header(Field),
    IngressPort,
    /// A priority that the design does not have counts as 0 once the tables are done.
    Priority,
    /// An index into [`Program::metadata`].
    Metadata(usize),
}

/// Holds when the variable's bits under `mask` equal `value`.
#[derive(Clone, Copy, Debug)]
pub struct Condition {
    pub variable: Variable,
    pub mask: u128,
    pub value: u128,
}

#[derive(Clone, Debug)]
pub struct Action {
    pub name: String,
    /// Packed into an entry's data, the first in the lowest bits.
    pub parameters: Vec<Named>,
    pub steps: Vec<Primitive>,
}

#[derive(Clone, Copy, Debug)]
pub enum Primitive {
    /// Makes this port number the only egress port.
    Forward(Operand),
    /// Makes this mask the egress ports. A frame never leaves by the port it came in on.
    Multicast(Operand),
    /// Drops the frame, whatever later tables do.
    Drop,
    Set(Variable, Operand),
}

#[derive(Clone, Copy, Debug)]
pub enum Operand {
    /// An index into [`Action::parameters`].
    Parameter(usize),
    Variable(Variable),
}

impl Action {
    /// Where a parameter lies in an entry's data.
    pub fn parameter_offset(&self, index: usize) -> u32 {
        self.parameters[..index].iter().map(|parameter| parameter.bits).sum()
    }
}

impl Program {
    pub fn bits(&self, variable: Variable) -> u32 {
        match variable {
            Variable::Header(field) => field.bits(),
            Variable::IngressPort => bits_for(self.ports as u64 - 1),
            Variable::Priority => PRIORITY_BITS,
            Variable::Metadata(index) => self.metadata[index].bits,
        }
    }

    /// Every header field that some table reads.
    pub fn header_fields(&self) -> BTreeSet<Field> {
        let header = |variable| if let Variable::Header(field) = variable { Some(field) } else { None };
        self.tables.iter().flat_map(Table::reads).filter_map(header).collect()
    }

    /// The tables of each stage. A stage looks up all its tables at once and then runs their actions in order, so
    /// only a key that an earlier table sets calls for a new one.
    pub fn stages(&self) -> Vec<Range<usize>> {
        let mut stages: Vec<Range<usize>> = Vec::new();
        for (index, table) in self.tables.iter().enumerate() {
            let sets_key = |earlier: &Table| earlier.writes().any(|set| table.all_keys().any(|key| key == set));
            match stages.last_mut() {
                Some(stage) if !self.tables[stage.clone()].iter().any(sets_key) => stage.end += 1,
                _ => stages.push(index..index + 1),
            }
        }
        stages
    }
}
