//! Collective operations on real vectors: what is asked for, what each worker sends, and what it must end with.
//!
//! A [`Schedule`] cuts the vector into channels, and moves each by streams between the workers. Each stream is a flow.

mod orders;
mod outcome;
mod schedule;
mod switch_tree;
mod vectors;
mod worker;

pub use orders::Placement;
pub use outcome::{CollectiveResult, WorkerResult};
pub use schedule::{Schedule, Shape};
pub use switch_tree::{Child, Peer, SwitchTree, TreeNode};
pub use vectors::Vectors;
pub(crate) use worker::Worker;
pub use worker::{Check, Wrong};

use roce_model::packet::roce::Reth;
use roce_spec::reduction::{Element, Operator};
use roce_spec::time::Picos;
use std::ops::Range;
use std::sync::Arc;

/// Queue pairs to the switch are numbered from here, above those that hosts give their connections.
const FIRST_PEER_QUEUE_PAIR: u32 = 0x80_0000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    AllReduce,
    AllGather,
    ReduceScatter,
    AllToAll,
    /// From rank 0.
    Broadcast,
    /// To rank 0.
    Reduce,
    Barrier,
}

impl Operation {
    pub fn name(self) -> &'static str {
        match self {
            Self::AllReduce => "all-reduce",
            Self::AllGather => "all-gather",
            Self::ReduceScatter => "reduce-scatter",
            Self::AllToAll => "all-to-all",
            Self::Broadcast => "broadcast",
            Self::Reduce => "reduce",
            Self::Barrier => "barrier",
        }
    }

    pub fn reduces(self) -> bool {
        matches!(self, Self::AllReduce | Self::ReduceScatter | Self::Reduce)
    }

    /// Its steps in a ring, each of which moves one worker's share of the vector. An all-reduce is a reduce-scatter and
    /// then an all-gather.
    fn steps(self, workers: u64) -> Range<u64> {
        match self {
            Self::AllReduce => 0..2 * (workers - 1),
            Self::AllGather => workers - 1..2 * (workers - 1),
            Self::ReduceScatter | Self::AllToAll => 0..workers - 1,
            Self::Broadcast | Self::Reduce | Self::Barrier => 0..workers,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Algorithm {
    Ring,
    /// Two binary trees, each with half of the vector.
    Tree,
    /// From each worker to each other.
    Direct,
    Switch,
}

impl Algorithm {
    pub fn name(self) -> &'static str {
        match self {
            Self::Ring => "ring",
            Self::Tree => "tree",
            Self::Direct => "direct",
            Self::Switch => "switch",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Member {
    pub host: usize,
    pub start: Picos,
    /// From then on it sends nothing and answers nothing.
    pub dies: Option<Picos>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Collective {
    pub name: Arc<str>,
    /// Its number, if its table has several groups.
    pub group: Option<usize>,
    pub operation: Operation,
    pub algorithm: Algorithm,
    pub element: Element,
    pub operator: Operator,
    /// The whole vector: an all-gather's output, and a worker's input to any other operation.
    pub bytes: u64,
    /// Without, frames have only their lengths, nothing is checked, and memory does not grow with `bytes`.
    pub has_payloads: bool,
    /// The most packets that a worker has unacknowledged.
    pub window_packets: u64,
    /// When the workers that are not late begin.
    pub start: Picos,
    /// A worker gives up when nothing has moved for this long, after the last worker's start.
    pub timeout: Picos,
    /// In rank order.
    pub members: Vec<Member>,
    pub schedule: Arc<Schedule>,
    /// In the switch: its tree, and the engine of each node of that. Otherwise they are empty.
    pub tree: Arc<SwitchTree>,
    pub peers: Arc<[Peer]>,
    /// That of the first stream. The others follow it.
    pub first_flow: usize,
}

impl Collective {
    pub fn delayed(&self, delay: Picos) -> Self {
        let member =
            |own: &Member| Member { start: own.start + delay, dies: own.dies.map(|time| time + delay), ..*own };
        Self { start: self.start + delay, members: self.members.iter().map(member).collect(), ..self.clone() }
    }

    pub fn flows(&self) -> Range<usize> {
        self.first_flow..self.first_flow + self.schedule.streams.len()
    }

    /// The number of a worker's queue pair to the switch, at both ends.
    pub fn queue_pair(&self, rank: usize) -> u32 {
        FIRST_PEER_QUEUE_PAIR + (self.first_flow + rank) as u32
    }

    /// Where a worker has the switch WRITE its results. It differs for each, as it does on real hosts.
    pub fn memory(&self, rank: usize) -> Reth {
        let flow = self.first_flow + rank;
        Reth { address: 0x7f00_ffff_8000 + ((flow as u64) << 32), key: 0x1000 + flow as u32, bytes: 0 }
    }

    /// The vector's size over `time`, in gigabytes per second: the `algbw` of nccl-tests.
    pub fn algorithm_bandwidth(&self, time: Picos) -> f64 {
        self.bytes as f64 * 1e3 / time as f64
    }

    /// The `busbw` of nccl-tests: what each link of a ring would have to carry to be as quick.
    pub fn bus_bandwidth(&self, time: Picos) -> f64 {
        let workers = self.members.len() as u64;
        let steps = self.operation.steps(workers);
        self.algorithm_bandwidth(time) * (steps.end - steps.start) as f64 / workers as f64
    }

    /// The place of `switch` in its tree, if it has one.
    pub fn node_of(&self, switch: usize) -> Option<usize> {
        self.tree.nodes.iter().position(|node| node.switch == switch)
    }

    /// The engine that a worker sends to, if it runs in the switch.
    pub fn peer_of(&self, rank: usize) -> Option<Peer> {
        Some(self.peers[self.tree.leaves.get(rank)?.0])
    }

    /// In the switch: whether a worker sends its input at this place of the vector, and whether it gets the result.
    pub fn role(&self, rank: usize, offset: u64) -> Role {
        let is_owner = self.schedule.owner_of(offset) == rank;
        let (has_input, wants_result) = match self.operation {
            Operation::AllReduce | Operation::AllToAll => (true, true),
            Operation::ReduceScatter | Operation::Reduce => (true, is_owner),
            Operation::AllGather | Operation::Broadcast => (is_owner, !is_owner),
            Operation::Barrier => (false, false),
        };
        Role { has_input, wants_result }
    }
}

#[derive(Clone, Copy)]
pub struct Role {
    pub has_input: bool,
    pub wants_result: bool,
}
