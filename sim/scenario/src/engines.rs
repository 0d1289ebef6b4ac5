//! The aggregation engines that a scenario's collectives need, and each collective's groups in them.

use crate::designs::USUAL_SWITCH_LATENCY;
use roce_model::packet::Address;
use roce_model::packet::roce::{Opcode, Place};
use roce_net::collective::{Collective, Operation, Peer, SwitchTree, TreeNode};
use roce_net::scenario::{Scenario, Switch};
use roce_spec::aggregation::{Aggregation, MAX_GROUPS, MAX_SLOTS, MOST_OVERHEAD_BYTES};
use roce_spec::design_file::Layer;
use roce_spec::design_file::format::{AggregationTable, DesignFile};
use roce_spec::reduction::Order;
use roce_spec::source::values::{Integer, Size32};
use std::net::Ipv4Addr;

/// All engines have the same address, so that equal switches are one design.
const PEER_MAC: u64 = 0x0200_0000_0064;
const PEER_IP: Ipv4Addr = Ipv4Addr::new(192, 0, 2, 100);
const ENGINE_KEYS: &str = r#"`mac = "02:00:00:00:00:64"`, `ip = "192.0.2.100"`"#;
const LEAST_SLOTS: u64 = 16;
const LEAST_SLOT_BYTES: u32 = 1024;

/// What every switch's engine must be able to do.
pub(super) struct EngineNeeds {
    has_trees: bool,
    has_collectives: bool,
    groups: usize,
    slots: u32,
    slot_bytes: u32,
}

fn needs_flags(operation: Operation) -> bool {
    operation != Operation::AllReduce
}

impl EngineNeeds {
    /// `None` if nothing runs in the switch.
    pub fn new(scenario: &Scenario, trees: &[(Operation, SwitchTree)]) -> Option<Self> {
        let nics = || scenario.hosts.iter().map(|host| &host.nic);
        let frame_bytes = Opcode::Write(Place::Middle).frame_bytes(nics().map(|nic| nic.path_mtu_bytes).min()?);
        let in_flight =
            trees.iter().map(|(_, tree)| tree.packets_in_flight(scenario, frame_bytes, USUAL_SWITCH_LATENCY));
        let slots =
            (2 * (in_flight.max()? + nics().map(|nic| nic.ack_every).max()?)).clamp(LEAST_SLOTS, MAX_SLOTS.into());
        let mut groups = vec![0; scenario.switches.len()];
        trees.iter().flat_map(|(_, tree)| &tree.nodes).for_each(|node| groups[node.switch] += 1);
        Some(Self {
            has_trees: trees.iter().any(|(_, tree)| tree.nodes.len() > 1),
            has_collectives: trees.iter().any(|&(operation, _)| needs_flags(operation)),
            groups: groups.into_iter().max()?.min(MAX_GROUPS),
            slots: slots.next_power_of_two() as u32,
            slot_bytes: nics().map(|nic| nic.path_mtu_bytes).fold(LEAST_SLOT_BYTES, u32::max),
        })
    }

    /// The longest frame of a derived engine.
    pub fn frame_bytes(&self) -> u32 {
        self.slot_bytes + MOST_OVERHEAD_BYTES
    }

    /// The keys of a whole engine. One that the user's `layers` or the `named` design's own keys describe gets only the
    /// features that it may lack.
    pub fn layer(&self, layers: &[&Layer], named: Option<&Aggregation>) -> Layer {
        let (mac, ip) = named.map_or((PEER_MAC, PEER_IP), |own| (own.mac, own.ip));
        let mut table = AggregationTable {
            trees: self.has_trees.then_some(true),
            collectives: self.has_collectives.then_some(true),
            ..AggregationTable::with_peer(mac, ip)
        };
        if named.is_none() && !layers.iter().any(|layer| layer.sets("aggregation.mac")) {
            (table.groups, table.slots) = (Some(Integer(self.groups).into()), Some(self.slots));
            (table.mtu, table.order) = (Some(Size32(self.slot_bytes)), Some(Order::Pairwise));
        }
        let keys = DesignFile { aggregation: Some(table.into()), ..DesignFile::default() };
        Layer::new("the engine that `algorithm = \"switch\"` adds", &keys)
    }
}

/// The group that a collective takes in a switch of its tree. The error is a reason and its help.
pub(super) fn peer(
    collective: &Collective,
    node: &TreeNode,
    packet_bytes: u32,
    scenario: &Scenario,
) -> Result<Peer, (String, String)> {
    let refuse = |reason: String, help: &str| Err((reason, format!("{help}, or leave out `algorithm`")));
    let (Switch { name, design, .. }, workers) = (&scenario.switches[node.switch], node.children.len());
    let Some(engine) = &design.settings().aggregation else {
        let help = format!("add [settings.aggregation] with {ENGINE_KEYS} and `workers = {}`", workers.max(2));
        return refuse(format!("{name} has no aggregation engine"), &help);
    };
    if workers > engine.workers {
        let reason = format!("there are {workers} workers, and a group of {name} takes {}", engine.workers);
        return refuse(reason, "raise `aggregation.workers`");
    }
    if node.uplink.is_some() && !engine.has_trees {
        return refuse(
            format!("the workers are on several switches, and {name} leaves trees out"),
            "set `aggregation.trees = true`",
        );
    }
    if needs_flags(collective.operation) && !engine.has_collectives {
        return refuse(
            format!("{name} does no {}", collective.operation.name()),
            "set `aggregation.collectives = true`",
        );
    }
    if !engine.elements.contains(&collective.element) {
        return refuse(format!("{name} leaves {} out", collective.element.name()), "add it to `aggregation.types`");
    }
    if packet_bytes > engine.mtu_bytes {
        let reason = format!("the path MTU is {packet_bytes} bytes, and a slot of {name} holds {}", engine.mtu_bytes);
        return refuse(reason, "raise `aggregation.mtu`, lower `nic.path_mtu`");
    }
    let group_here = |other: &Collective| Some(other.peers[other.node_of(node.switch)?].group);
    let taken = Vec::from_iter(scenario.collectives.iter().filter_map(group_here));
    let is_free = |&group: &usize| engine.groups[group].is_none() && !taken.contains(&group);
    let Some(group) = (0..engine.groups.len()).find(is_free) else {
        let help = match engine.groups.len() {
            MAX_GROUPS => &format!("run no more than {MAX_GROUPS} through one switch"),
            _ => "raise `aggregation.groups`",
        };
        return refuse(format!("every group of {name} is taken"), help);
    };
    let address = Address { mac: engine.mac, ip: engine.ip.octets() };
    Ok(Peer { group, address, order: engine.order, slots: engine.slots })
}
