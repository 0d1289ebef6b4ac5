//! Collective operations on real vectors: what is asked for, what each worker sends, and what it must end with.
//!
//! Each worker has one flow. In a ring it leads to the next worker. In the switch it leads back to the worker itself,
//! whose contributions return as results.

mod outcome;
mod vectors;
mod worker;

pub use outcome::{CollectiveResult, WorkerResult};
pub use vectors::Vectors;
pub(crate) use worker::Worker;
pub use worker::{Check, Wrong};

use roce_model::packet::Address;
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
}

impl Operation {
    pub const ALL: [Self; 3] = [Self::AllReduce, Self::AllGather, Self::ReduceScatter];

    pub fn name(self) -> &'static str {
        match self {
            Self::AllReduce => "all-reduce",
            Self::AllGather => "all-gather",
            Self::ReduceScatter => "reduce-scatter",
        }
    }

    /// Its steps in a ring. An all-reduce is a reduce-scatter and then an all-gather.
    fn steps(self, workers: u64) -> Range<u64> {
        match self {
            Self::AllReduce => 0..2 * (workers - 1),
            Self::AllGather => workers - 1..2 * (workers - 1),
            Self::ReduceScatter => 0..workers - 1,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Algorithm {
    Ring,
    Switch(Peer),
}

impl Algorithm {
    pub fn name(self) -> &'static str {
        match self {
            Self::Ring => "ring",
            Self::Switch(_) => "switch",
        }
    }
}

/// The aggregation engine that a collective uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Peer {
    pub switch: usize,
    pub group: usize,
    pub address: Address,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Member {
    pub host: usize,
    pub flow: usize,
    pub start: Picos,
    /// From then on it sends nothing and answers nothing.
    pub dies: Option<Picos>,
}

impl Member {
    /// The number of its queue pair to the switch, at both ends.
    pub fn queue_pair(&self) -> u32 {
        FIRST_PEER_QUEUE_PAIR + self.flow as u32
    }

    /// Where it has the switch WRITE its results. It differs for each worker, as it does on real hosts.
    pub fn memory(&self) -> Reth {
        Reth { address: 0x7f00_ffff_8000 + ((self.flow as u64) << 32), key: 0x1000 + self.flow as u32, bytes: 0 }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Collective {
    pub name: Arc<str>,
    pub operation: Operation,
    pub algorithm: Algorithm,
    pub element: Element,
    pub operator: Operator,
    /// The whole vector: an all-gather's output, and a reduce-scatter's input.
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
}

impl Collective {
    pub fn delayed(&self, delay: Picos) -> Self {
        let member =
            |own: &Member| Member { start: own.start + delay, dies: own.dies.map(|time| time + delay), ..*own };
        Self { start: self.start + delay, members: self.members.iter().map(member).collect(), ..self.clone() }
    }

    /// What a worker sends in one step. A ring pads the vector so that its chunks are equal.
    pub fn chunk_bytes(&self) -> u64 {
        match self.algorithm {
            Algorithm::Ring => self.bytes.div_ceil(self.workers()).next_multiple_of(self.element.bytes() as u64),
            Algorithm::Switch(_) => self.bytes,
        }
    }

    /// What each worker sends in all, and receives.
    pub fn stream_bytes(&self) -> u64 {
        match self.algorithm {
            Algorithm::Ring => self.chunk_bytes() * self.ring_steps(),
            Algorithm::Switch(_) => self.bytes,
        }
    }

    /// The vector's size over `time`, in gigabytes per second: the `algbw` of nccl-tests.
    pub fn algorithm_bandwidth(&self, time: Picos) -> f64 {
        self.bytes as f64 * 1e3 / time as f64
    }

    /// The `busbw` of nccl-tests: what each link of a ring would have to carry to be as quick.
    pub fn bus_bandwidth(&self, time: Picos) -> f64 {
        self.algorithm_bandwidth(time) * self.ring_steps() as f64 / self.workers() as f64
    }

    /// The group that it takes in `switch`, if that is where it runs.
    pub fn group_in(&self, switch: usize) -> Option<usize> {
        let Algorithm::Switch(peer) = self.algorithm else { return None };
        (peer.switch == switch).then_some(peer.group)
    }

    fn workers(&self) -> u64 {
        self.members.len() as u64
    }

    fn ring_steps(&self) -> u64 {
        let steps = self.operation.steps(self.workers());
        steps.end - steps.start
    }
}
