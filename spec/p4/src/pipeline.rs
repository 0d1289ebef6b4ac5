//! A compiled program: a dataflow graph, with tables and registers that take some of its wires and give others.

use crate::error::Result;
use crate::sources::Span;
use roce_dataflow::{Deparser, Graph, Wire, ones, prefix_mask};
use std::collections::BTreeMap;

/// How far into a frame a parser can look.
pub const FRAME_BYTES: u32 = 512;

/// A meter's times are in cycles, with this many bits after the point. Its table has two of them for each bucket.
pub(crate) const METER_FRACTION_BITS: u32 = 16;
pub(crate) const METER_PARAMETERS: [(&str, u32); 4] =
    [("committed_unit_time", 48), ("committed_burst_time", 63), ("peak_unit_time", 48), ("peak_burst_time", 63)];

/// The switch that a program is compiled for.
#[derive(Clone, Copy, Debug)]
pub struct Target {
    pub ports: usize,
    /// The port that programs know as 510.
    pub cpu_port: Option<usize>,
    pub clock_hz: u64,
    pub shortest_frame_bytes: u32,
    pub longest_frame_bytes: u32,
}

impl Target {
    pub(crate) const CPU_PORT: u128 = 510;
}

/// What an input of the graph is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Source {
    /// The first [`FRAME_BYTES`], with the first one highest. Those past the frame's end decide nothing.
    Frame,
    IngressPort,
    Length,
    /// The class that the design gives the frame.
    Priority,
    /// The clock cycle in which the frame enters that part of the pipeline.
    Time(Phase),
    EgressPort,
    /// The frames in the queue when this one joined it, and those behind it when it leaves.
    EnqueueFrames,
    DequeueFrames,
    Hit(usize),
    /// A table, and one of its actions.
    Runs(usize, usize),
    /// The same, and one of the action's parameters. It is 0 unless the action runs.
    Parameter(usize, usize, usize),
    /// What a register holds at the frame's index, before the frame changes it.
    Stored(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Phase {
    Ingress,
    Egress,
}

pub struct Pipeline {
    pub target: Target,
    pub graph: Graph,
    /// By the number of each input.
    pub sources: Vec<Source>,
    /// What the program calls some of the wires.
    pub names: BTreeMap<Wire, String>,
    pub tables: Vec<Table>,
    /// Those that are declared and never applied. Their entries are ignored.
    pub(crate) unused_tables: Vec<String>,
    pub registers: Vec<Register>,
    /// Masks of the ports that get the frame, and of those that get a clone of it.
    pub ports: Wire,
    pub clone_ports: Wire,
    pub ingress_drops: Wire,
    /// If the program can change it.
    pub priority: Option<Wire>,
    pub egress_drops: Wire,
    pub deparser: Deparser<Wire>,
    /// Each time that the parser needs more of the frame: whether it gets there, and how many bytes it needs.
    pub(crate) parser_needs: Vec<(Wire, Wire)>,
}

#[derive(Clone, Debug)]
pub struct Table {
    /// With the names of the controls around it, as in `MyIngress.ipv4_lpm`.
    pub name: String,
    pub at: Span,
    pub phase: Phase,
    pub(crate) role: Role,
    pub applied: Wire,
    pub keys: Vec<Key>,
    pub actions: Vec<Action>,
    /// An action and its arguments.
    pub default: (usize, Vec<u128>),
    pub size: Option<u64>,
    pub entries: Vec<Entry>,
    pub has_constant_entries: bool,
    pub(crate) has_constant_default: bool,
}

/// The compiler makes tables for what BMv2 configures in other ways.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Declared,
    /// From a group to its ports, and from a group and a port to the replication ID.
    MulticastGroups,
    Replicas,
    /// From a session to its ports.
    CloneSessions,
    /// From an index to the rates.
    Meter,
}

#[derive(Clone, Debug)]
pub struct Key {
    pub name: String,
    pub kind: MatchKind,
    pub value: Wire,
    pub bits: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MatchKind {
    Exact,
    Lpm,
    Ternary,
    Range,
    Optional,
}

#[derive(Clone, Debug)]
pub struct Action {
    pub name: String,
    /// Each with its width.
    pub parameters: Vec<(String, u32)>,
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub at: Span,
    /// One for each key.
    pub patterns: Vec<Pattern>,
    pub action: usize,
    pub arguments: Vec<u128>,
    /// In a table that [`Table::has_priorities`], the lowest that matches wins, and of equal ones the first.
    pub rank: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pattern {
    /// The value has no bit outside the mask.
    Masked { value: u128, mask: u128 },
    /// With both ends. One whose `low` is above its `high` wraps, as a signed one does at 0.
    Range { low: u128, high: u128 },
}

#[derive(Clone, Debug)]
pub struct Register {
    pub name: String,
    pub at: Span,
    pub phase: Phase,
    pub bits: u32,
    pub size: u32,
    pub index: Wire,
    pub update: Update,
    /// It is the state of a meter or of `random`, and no result.
    pub is_internal: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum Update {
    /// Both may depend on [`Source::Stored`].
    Write {
        when: Wire,
        value: Wire,
    },
    Add {
        when: Wire,
        amount: Wire,
    },
}

impl Table {
    pub fn has_priorities(&self) -> bool {
        self.keys.iter().any(|key| !matches!(key.kind, MatchKind::Exact | MatchKind::Lpm))
    }

    pub(crate) fn add(&mut self, entry: Entry) -> Result<()> {
        if self.keys.is_empty() {
            return entry.at.fail(format!("`{}` has no keys, and so no entries", self.name), "set its default action");
        }
        if let Some((key, _)) = self.keys.iter().zip(&entry.patterns).find(|(key, it)| !it.suits(key.kind, key.bits)) {
            let kind = format!("{:?}", key.kind).to_lowercase();
            let help =
                "a mask is for `ternary`, a prefix for `lpm`, a range for `range`, and `exact` takes whole values";
            return entry.at.fail(format!("the `{kind}` key `{}` cannot be matched so", key.name), help);
        }
        self.entries.push(entry);
        Ok(())
    }
}

impl Pattern {
    pub(crate) const ANY: Self = Self::Masked { value: 0, mask: 0 };

    pub(crate) fn exact(value: u128, bits: u32) -> Self {
        Self::Masked { value, mask: ones(bits) }
    }

    /// Whether a key of this kind and width can be matched so.
    fn suits(self, kind: MatchKind, bits: u32) -> bool {
        let Self::Masked { mask, .. } = self else { return kind == MatchKind::Range };
        match kind {
            MatchKind::Exact => mask == ones(bits),
            MatchKind::Lpm => mask == prefix_mask(mask.count_ones(), bits),
            MatchKind::Ternary => true,
            MatchKind::Range | MatchKind::Optional => mask == 0 || mask == ones(bits),
        }
    }
}

impl Pipeline {
    /// Whether the parser needs more than `packet` has, if zeros bring it up to the shortest frame.
    pub fn parses_padding(&self, port: usize, packet: &[u8]) -> bool {
        let (g, length) = (&self.graph, packet.len() as u128);
        let lacks = |&(reached, needed): &(Wire, Wire)| g.and(reached, g.less(g.constant(32, length), needed));
        let frame_bit =
            |bit: u32| packet.get((FRAME_BYTES - 1 - bit / 8) as usize).map_or(0, |byte| byte >> (bit % 8) & 1);
        let input = |number: usize, low: u32, bits: u32| match self.sources[number] {
            Source::Frame => (low..low + bits).rev().fold(0, |value, bit| value << 1 | u128::from(frame_bit(bit))),
            Source::IngressPort => port as u128 >> low,
            Source::Length => length.max(self.target.shortest_frame_bytes.into()) >> low,
            _ => 0,
        };
        let is_padded = packet.len() < self.target.shortest_frame_bytes as usize;
        is_padded && g.evaluate(g.any(&Vec::from_iter(self.parser_needs.iter().map(lacks))), &input) == 1
    }
}
