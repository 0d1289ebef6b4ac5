//! Table programs: what the match-action pipeline does with a frame's fields.
//!
//! A program is a list of nodes that run in order, each seeing all that those before it did. A frame starts with every
//! variable 0 that is not a header field or a fact of its arrival. Design files' tables, P4 programs and the built-in
//! bridge and router all become one. It may go on at [`Egress`].

mod action;
mod compute;
mod edits;
mod egress;
mod entry_bits;
mod icrc;
mod logic;
mod lowering;
mod nodes;
mod placement;
mod ranges;
mod rename;
mod table;
mod user;

pub use action::{Action, Condition, DropReason, Operand, Primitive, Relation};
pub use compute::{Compute, Expression, Slice};
pub(crate) use edits::Edits;
pub use egress::Egress;
pub use entry_bits::EntryBits;
pub(crate) use logic::Logic;
pub(crate) use lowering::{Lowering, dependencies};
pub use nodes::{Array, BalanceMode, Balancer, HASH_BITS, HASH_MULTIPLIERS, Hash, Operation};
pub use placement::{Placed, Uses};
pub use ranges::{RangeWrite, Ranges};
pub(crate) use rename::Rename;
pub use roce_dataflow::{ChecksumPatch, Deparser, Operator, Patch, Shift, ones};
pub use table::{Entry, Learning, Lookup, PrefixMemory, Table};
pub(crate) use table::{MAX_EXACT_ENTRIES, MAX_TERNARY_ENTRIES, prefixes_of_range};
pub use user::UserProgram;
pub(crate) use user::unique;

use crate::bits::bits_for;
use crate::headers::Field;
use std::collections::BTreeSet;

/// A learned entry is stamped with the ageing epoch, and lives for this many further epochs.
pub const EPOCHS_ALIVE: u32 = 4;
/// The width of the stamp. At the usual ageing time of 300 s it wraps after 39 years.
pub const EPOCH_BITS: u32 = 24;
/// The width of the count of times that a port's link has gone down, with which its learned entries are stamped too.
pub const LINK_DOWN_BITS: u32 = 16;
pub const PRIORITY_BITS: u32 = 3;
pub const TIME_BITS: u32 = 48;
/// `table_command` numbers the tables from 0 and the arrays from here.
pub const FIRST_ARRAY_NUMBER: usize = 64;
/// How many raised events wait to be read before more are lost.
pub const EVENT_QUEUE_DEPTH: u32 = 16;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Program {
    pub ports: usize,
    /// Each of 1 to 128 bits.
    pub metadata: Vec<Named>,
    /// The first are those of [`BridgeTable`](crate::built_in::BridgeTable), and all that have keys are among the first 64.
    pub tables: Vec<Table>,
    /// Up to 64.
    pub arrays: Vec<Array>,
    pub hashes: Vec<Hash>,
    /// The reset value of `hash_seed`, which all hashes share.
    pub hash_seed: u32,
    pub balancer: Option<Balancer>,
    pub computes: Vec<Compute>,
    /// The nodes of ingress, in the order that they run. Each node is here or in `egress`, once.
    pub order: Vec<Node>,
    pub egress: Option<Egress>,
}

/// A step of a program, by its index in the list of its kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Node {
    Table(usize),
    Array(usize),
    Hash(usize),
    Compute(usize),
    Balancer,
}

/// A named number of bits: a metadata field or an action's parameter. A compiler's temporary has an empty name.
#[derive(Clone, Debug, PartialEq)]
pub struct Named {
    pub name: String,
    pub bits: u32,
}

/// Something that a node can read. It can set all but `IngressPort`, `Length`, `Time`, a queue and its depths, and the
/// header fields that are not writable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Variable {
    /// What is set here is written into the frame, if the field's header is valid, and so is in every copy.
    Header(Field),
    IngressPort,
    /// In bytes, without the FCS.
    Length,
    /// The cycle of the frame's launch into the pipeline, counted from reset.
    Time,
    /// A priority that the design does not have counts as 0 in the end.
    Priority,
    /// A mask. The ingress port is taken out of it in the end, unless `Hairpin` is 1.
    EgressPorts,
    /// The number that the last `Forward`, or the balancer, chose. It decides nothing by itself.
    EgressPort,
    Hairpin,
    /// A mask of ports that get a copy whatever becomes of the frame, even if it is dropped.
    MirrorPorts,
    /// A [`DropReason`], or 0.
    Dropped,
    /// 1 takes the outer VLAN tag, if there is one, off every copy.
    PopTag,
    /// A mask of ports whose copy gets a new outer tag, of type 0x8100, after any pop.
    PushTagPorts,
    TagPcp,
    TagDei,
    TagId,
    /// If this is not 0 in the end, an event with this number and `EventValue` is queued.
    Event,
    EventValue,
    /// At egress: the number of the copy's queue, which is `Priority` unless the frame was trimmed.
    Queue,
    /// At egress: the bytes and the frames that wait behind the copy, and the frames that waited when it joined them.
    QueueBytes,
    QueueFrames,
    EnqueueFrames,
    /// An index into [`Program::metadata`].
    Metadata(usize),
}

impl Program {
    pub fn bits(&self, variable: Variable) -> u32 {
        use Variable::*;
        match variable {
            Header(field) => field.bits(),
            IngressPort | EgressPort => bits_for(self.ports as u64 - 1),
            EgressPorts | MirrorPorts | PushTagPorts => self.ports as u32,
            Hairpin | PopTag | TagDei => 1,
            Priority | Queue | TagPcp | Dropped => 3,
            Event => 8,
            TagId => 12,
            Length => 14,
            QueueFrames | EnqueueFrames => 21,
            EventValue | QueueBytes => 32,
            Time => TIME_BITS,
            Metadata(index) => self.metadata[index].bits,
        }
    }

    /// Adds a metadata field.
    pub fn declare(&mut self, name: impl Into<String>, bits: u32) -> Variable {
        self.metadata.push(Named { name: name.into(), bits });
        Variable::Metadata(self.metadata.len() - 1)
    }

    /// Adds a table that runs after everything so far.
    pub fn push_table(&mut self, table: Table) {
        self.order.push(Node::Table(self.tables.len()));
        self.tables.push(table);
    }

    /// Moves the tables that are [`Table::numbered_last`] to the end of the list, those with keys first.
    pub(crate) fn renumber(&mut self) {
        let mut tables: Vec<_> = std::mem::take(&mut self.tables).into_iter().enumerate().collect();
        tables.sort_by_key(|(_, table)| (table.numbered_last, !table.takes_a_number()));
        let mut numbers = vec![0; tables.len()];
        for (old, table) in tables {
            numbers[old] = self.tables.len();
            self.tables.push(table);
        }
        for node in self.order.iter_mut().chain(self.egress.iter_mut().flat_map(|egress| &mut egress.order)) {
            if let Node::Table(index) = node {
                *index = numbers[*index];
            }
        }
    }

    pub fn name(&self, node: Node) -> &str {
        match node {
            Node::Table(index) => &self.tables[index].name,
            Node::Array(index) => &self.arrays[index].name,
            Node::Hash(index) => &self.hashes[index].name,
            Node::Compute(_) => "logic",
            Node::Balancer => "balancer",
        }
    }

    /// The tables that have entries, each with its number in `table_command`.
    pub fn keyed_tables(&self) -> impl Iterator<Item = (usize, &Table)> {
        self.tables.iter().enumerate().filter(|(_, table)| table.lookup != Lookup::Always)
    }

    /// Every variable that some node reads or sets.
    pub(crate) fn variables(&self) -> BTreeSet<Variable> {
        let uses = self.order.iter().map(|&node| self.uses(node));
        uses.flat_map(|uses| [uses.keys, uses.reads, uses.writes]).flatten().chain(self.egress_reads()).collect()
    }

    /// Every variable that some node of ingress sets.
    pub(crate) fn written(&self) -> BTreeSet<Variable> {
        self.order.iter().flat_map(|&node| self.uses(node).writes).collect()
    }

    /// Every header field that some node reads or sets.
    pub fn header_fields(&self) -> BTreeSet<Field> {
        fields_among(self.variables())
    }

    pub fn written_fields(&self) -> BTreeSet<Field> {
        fields_among(self.written())
    }

    /// Whether any copy can gain or lose a tag.
    pub fn changes_tags(&self) -> bool {
        self.written().iter().any(|variable| matches!(variable, Variable::PopTag | Variable::PushTagPorts))
    }

    pub fn mirrors(&self) -> bool {
        self.written().contains(&Variable::MirrorPorts)
    }

    pub fn raises_events(&self) -> bool {
        self.written().contains(&Variable::Event)
    }

    /// The most words in any RAM that start-up must clear.
    pub(crate) fn deepest_memory(&self) -> u32 {
        let tables = self.tables.iter().map(Table::index_bits);
        let others = self
            .arrays
            .iter()
            .map(|array| array.index_bits)
            .chain(self.balancer.iter().map(|it| it.flowlet_index_bits));
        1 << tables.chain(others).max().unwrap_or(0)
    }
}

/// Bit N is set for each port N.
pub(crate) fn port_mask(ports: &[usize]) -> u128 {
    ports.iter().fold(0, |mask, port| mask | 1 << port)
}

fn fields_among(variables: BTreeSet<Variable>) -> BTreeSet<Field> {
    variables
        .into_iter()
        .filter_map(|variable| if let Variable::Header(field) = variable { Some(field) } else { None })
        .collect()
}
