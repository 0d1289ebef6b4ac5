//! Partitions a scenario's nodes into shards of about equal work, each with the nodes of one phase.

use crate::scenario::{End, Scenario};
use std::sync::Arc;

/// Several shards for each thread let one that is done early take over from the others.
const SHARDS_PER_THREAD: usize = 4;
/// A shard looks at all its nodes whenever one is due, so it should have few.
const NODES_PER_SHARD: usize = 128;

/// Where a switch or a host is. In its shard, the switches come first.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct NodeLocation {
    pub shard: u32,
    pub node: u32,
}

pub(super) struct Partition {
    /// The phase of each shard. If there are two, every link joins a node of the one to a node of the other.
    pub phases: Vec<usize>,
    pub switches: Vec<NodeLocation>,
    pub hosts: Arc<[NodeLocation]>,
}

impl Partition {
    /// Only with `may_alternate` can it have two phases.
    pub fn new(scenario: &Scenario, threads: usize, may_alternate: bool) -> Self {
        let switches = scenario.switches.len();
        let phase_of = may_alternate.then(|| two_colouring(scenario)).flatten();
        let weight = |node: usize| scenario.switches.get(node).map_or(1, |switch| 1 + switch.wires.len());
        let (mut phases, mut locations) = (Vec::new(), vec![NodeLocation::default(); switches + scenario.hosts.len()]);
        for phase in 0..2 {
            let nodes = Vec::from_iter(
                (0..locations.len()).filter(|&node| phase_of.as_ref().map_or(0, |all| all[node]) == phase),
            );
            let wanted = (nodes.len() / NODES_PER_SHARD).max(if threads > 1 {
                threads.saturating_mul(SHARDS_PER_THREAD)
            } else {
                1
            });
            let share = nodes.iter().map(|&node| weight(node)).sum::<usize>().div_ceil(wanted);
            let (mut filled, mut size) = (share, 0);
            for node in nodes {
                if filled >= share || size as usize == NODES_PER_SHARD {
                    (filled, size) = (0, 0);
                    phases.push(phase);
                }
                locations[node] = NodeLocation { shard: phases.len() as u32 - 1, node: size };
                (filled, size) = (filled + weight(node), size + 1);
            }
        }
        Self { phases, hosts: locations.split_off(switches).into(), switches: locations }
    }

    pub fn location(&self, end: End) -> NodeLocation {
        match end {
            End::Host(host) => self.hosts[host],
            End::Port { switch, .. } => self.switches[switch],
        }
    }
}

/// 0 or 1 for each switch and then each host, if the two ends of every link can differ. In any Clos fabric they can.
fn two_colouring(scenario: &Scenario) -> Option<Vec<usize>> {
    let switches = scenario.switches.len();
    let mut colours = vec![None; switches + scenario.hosts.len()];
    for first in 0..colours.len() {
        let mut reached = Vec::from_iter(colours[first].is_none().then_some((first, 0)));
        while let Some((node, colour)) = reached.pop() {
            match colours[node].replace(colour) {
                Some(known) if known != colour => return None,
                Some(_) => continue,
                None => {}
            }
            let host_wire = || std::slice::from_ref(&scenario.hosts[node - switches].wire);
            let wires = scenario.switches.get(node).map_or_else(host_wire, |switch| &switch.wires);
            reached.extend(wires.iter().map(|&wire| match scenario.receiver(wire) {
                End::Port { switch, .. } => (switch, 1 - colour),
                End::Host(host) => (switches + host, 1 - colour),
            }));
        }
    }
    colours.into_iter().collect()
}
