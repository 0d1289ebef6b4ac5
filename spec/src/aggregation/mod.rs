//! Collectives in the switch: the peer that it plays, its groups of workers, and the sizes and times of its engine.

mod checks;
mod plan;

pub use checks::MAX_SLOTS;
pub(crate) use checks::{path_mtu, unicast};
pub use plan::{
    CNP_DWORDS, EMPTY_WRITE_END, FIRST_EXTENSION_DWORD, MOST_EXTENSION_DWORDS, OFFSET_BYTES, PICK_TO_FIRST_BEAT,
    Storage, Timing,
};

use crate::reduction::{Element, Operator, Order};
use std::net::Ipv4Addr;

pub const MAX_GROUPS: usize = 8;
pub const PSN_BITS: u32 = 24;
/// The path MTUs of RoCE. The position of one is its code in `group_mtu`.
pub const PATH_MTUS: [u32; 5] = [256, 512, 1024, 2048, 4096];
/// Ethernet with a tag, IPv4, UDP, BTH, RETH, an immediate and the ICRC.
pub const MOST_OVERHEAD_BYTES: u32 = 18 + 20 + 8 + 12 + 16 + 4 + 4;
/// The UDP source port of every packet from the peer.
pub const SOURCE_PORT: u16 = 0xc000;
pub const TIME_TO_LIVE: u8 = 64;
/// InfiniBand's code for 0.64 ms.
pub const DEFAULT_RNR_TIMER: u8 = 12;

/// Bits of a WRITE's offset. The first asks for an empty result. The second, in an empty WRITE, leaves the sender out of
/// the operation.
pub const NO_RESULT: u64 = 1 << 63;
pub const NO_INPUT: u64 = 1 << 62;

/// The bits of `worker_state`.
pub const OWES_CONTRIBUTION: u32 = 1;
pub const OWES_ACKNOWLEDGEMENT: u32 = 2;
pub const SWITCH_OWES: u32 = 4;

#[derive(Clone, Debug, PartialEq)]
pub struct Aggregation {
    /// The peer's MAC address.
    pub mac: u64,
    pub ip: Ipv4Addr,
    /// Of everything that the peer sends. Its class gives the priority.
    pub dscp: u8,
    /// The most workers in a group.
    pub workers: usize,
    /// For each group: a power of two.
    pub slots: u32,
    /// The largest path MTU, which is the size of a slot.
    pub mtu_bytes: u32,
    pub elements: Vec<Element>,
    pub order: Order,
    /// Whether a group can have a parent.
    pub has_trees: bool,
    /// Whether [`NO_RESULT`] and [`NO_INPUT`] count.
    pub has_collectives: bool,
    /// A power of two. `None` is as many as an ALU keeps at line rate.
    pub groups_per_alu: Option<usize>,
    /// One for each group that the hardware has room for, as reset leaves it.
    pub groups: Vec<Option<Group>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Group {
    pub element: Element,
    pub operator: Operator,
    /// The path MTU of every worker's queue pair.
    pub mtu_bytes: u32,
    /// The first PSN, in both directions.
    pub start_psn: u32,
    /// How long an RNR NAK asks a worker to wait, as InfiniBand's code from 0 to 31.
    pub rnr_timer: u8,
    /// In rank order.
    pub workers: Vec<Worker>,
    /// The switch that has this one as a worker, and sends it the results.
    pub parent: Option<Worker>,
}

impl Group {
    /// Its workers, and then its parent.
    pub fn members(&self) -> impl Iterator<Item = &Worker> + Clone {
        self.workers.iter().chain(&self.parent)
    }
}

/// The other end of one of a group's queue pairs: a host, or another switch of its tree.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Worker {
    pub port: usize,
    pub mac: u64,
    pub ip: Ipv4Addr,
    /// The queue pair that the worker sends to.
    pub peer_qp: u32,
    /// The worker's own queue pair.
    pub qp: u32,
    /// What is added to the address of a WRITE's result.
    pub address: u64,
    /// The remote key of a WRITE's result.
    pub key: u32,
    /// The tag on what the worker is sent.
    pub vlan: Option<u16>,
}
