//! The switches that a collective runs in: a leaf for each worker, and those above them up to one root.

use crate::scenario::{Scenario, WireId};
use roce_model::packet::Address;
use roce_spec::reduction::Order;
use roce_spec::time::{LineRate, Picos};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SwitchTree {
    /// The root is first, and a parent comes before its children.
    pub nodes: Vec<TreeNode>,
    /// For each rank: its leaf among the nodes, and the wire that leads there.
    pub leaves: Vec<(usize, WireId)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TreeNode {
    pub switch: usize,
    /// The parent among the nodes, and the wire that leads there.
    pub uplink: Option<(usize, WireId)>,
    /// In the order of the lowest rank that each leads to.
    pub children: Vec<Child>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Child {
    Rank(usize),
    Node(usize),
}

/// A switch's aggregation engine, and the group that a collective takes in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Peer {
    pub group: usize,
    pub address: Address,
    pub order: Order,
    pub slots: u32,
}

impl SwitchTree {
    /// Every wire that leads toward the root.
    pub fn wires(&self) -> impl Iterator<Item = WireId> {
        self.leaves.iter().copied().chain(self.nodes.iter().filter_map(|node| node.uplink)).map(|(_, wire)| wire)
    }

    /// The most full packets that a worker sends before its first has completed. A contribution and its result cross
    /// each link up to the root, and spend `in_switch` at its far end. The ACK and its reflection cross the worker's own.
    pub fn packets_in_flight(&self, scenario: &Scenario, frame_bytes: u32, in_switch: Picos) -> u64 {
        let frame_time =
            |wire: WireId, bytes| LineRate::from_bps(scenario.links[wire.link()].rate_bps).frame_time(bytes);
        let both_ways =
            |wire: WireId, bytes| 2 * (scenario.links[wire.link()].delay() + frame_time(wire, bytes) + in_switch);
        let nics = 2 * scenario.hosts.iter().map(|host| host.nic.latency).max().unwrap_or(0);
        let in_flight = |&(leaf, own): &(usize, WireId)| {
            let path = std::iter::successors(Some((leaf, own)), |&(node, _)| self.nodes[node].uplink);
            let data: Picos = path.map(|(_, wire)| both_ways(wire, frame_bytes)).sum();
            // An ACK may wait behind a full frame.
            let ack = both_ways(own, frame_bytes);
            (data + ack + nics) / frame_time(own, frame_bytes)
        };
        self.leaves.iter().map(in_flight).max().unwrap_or(0)
    }
}
