//! `[aggregation]` and its groups.

use super::Numbered;
use crate::aggregation::MAX_GROUPS;
use crate::reduction::{Element, Operator, Order};
use crate::source::values::{Integer, Ipv4Address, MacAddress, Size32};
use crate::source::{List, Spanned};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::net::Ipv4Addr;

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AggregationTable {
    /// false leaves the engine out of a design that extends one with it. Default: true.
    pub enabled: Option<bool>,
    /// The MAC address of the peer that the switch plays. Required.
    pub mac: MacAddress,
    /// The peer's IPv4 address. The switch answers ARP for it. Required.
    pub ip: Ipv4Address,
    /// The DSCP of all that the peer sends, which gives its priority. Default: 26.
    pub dscp: Option<u8>,
    /// How many groups can run at once. Default: as many as are listed, or 1.
    pub groups: Option<Spanned<Integer<1, MAX_GROUPS>>>,
    /// The most workers in one group. Default: `ports`.
    pub workers: Option<usize>,
    /// Packets that a group can have open: a power of two, 2 to 1,024. Default: 16.
    pub slots: Option<u32>,
    /// The largest path MTU: 256, 512, 1024, 2048 or 4096. Default: 1024.
    pub mtu: Option<Size32>,
    /// The element types to build. One that is left out costs no logic. Default: all.
    pub types: Option<List<Element>>,
    /// The order in which floats are added. Default: "sequential".
    pub order: Option<Order>,
    /// Whether a group can have a `parent`. Default: true if one that is listed has.
    pub trees: Option<bool>,
    /// Whether workers can also reduce, reduce-scatter, all-gather and broadcast. Default: false.
    pub collectives: Option<bool>,
    /// How many groups share an ALU: 1, 2, 4 or 8. Default: as many as it keeps at line rate.
    pub groups_per_alu: Option<usize>,
    /// The groups that run after reset, by number from 0.
    pub group: Option<Numbered<AggregationGroupTable>>,
}

impl AggregationTable {
    /// With only the keys that are required.
    pub fn with_peer(mac: u64, ip: Ipv4Addr) -> Self {
        Self {
            enabled: None,
            mac: MacAddress(mac),
            ip: Ipv4Address(ip),
            dscp: None,
            groups: None,
            workers: None,
            slots: None,
            mtu: None,
            types: None,
            order: None,
            trees: None,
            collectives: None,
            groups_per_alu: None,
            group: None,
        }
    }
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AggregationGroupTable {
    /// The type of the elements, which are little-endian. Required.
    pub r#type: Element,
    /// How elements are combined. The bitwise operators take only "int32". Default: "sum".
    pub operator: Option<Operator>,
    /// The path MTU of every worker's queue pair. Default: the engine's.
    pub mtu: Option<Size32>,
    /// The first PSN of every worker, to send and to receive. Default: 0.
    pub start_psn: Option<u32>,
    /// The wait that an RNR NAK asks for, as `min_rnr_timer` codes it. Default: 12, which is 0.64 ms.
    pub rnr_timer: Option<u8>,
    /// The workers in rank order, which is the order in which floats are added. Required.
    pub workers: Vec<WorkerTable>,
    /// The switch above this one in a tree, which has this one among its workers. Default: none.
    pub parent: Option<WorkerTable>,
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct WorkerTable {
    /// Its port. A group has one worker to a port at most. Required.
    pub port: usize,
    /// The MAC address that its results go to. Required.
    pub mac: MacAddress,
    /// The IPv4 address that its packets come from and its results go to. Required.
    pub ip: Ipv4Address,
    /// The queue pair that it sends to. Required.
    pub peer_qp: u32,
    /// Its own queue pair. Required.
    pub qp: u32,
    /// For WRITE: the address of its result buffer. Default: 0.
    pub address: Option<u64>,
    /// For WRITE: the remote key of that buffer. Default: 0.
    pub key: Option<u32>,
    /// The VLAN tag on its results. Default: none.
    pub vlan: Option<u16>,
}
