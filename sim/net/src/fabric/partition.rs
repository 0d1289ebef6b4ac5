//! Partitions a scenario's switches into shards of about equal work. A host goes with its switch.

use crate::scenario::{End, Scenario};
use std::sync::Arc;

/// Several shards for each thread let one that is done early take over from the others.
const SHARDS_PER_THREAD: usize = 8;
/// A shard looks at all its nodes whenever one is due, so it should have few.
const NODES_PER_SHARD: usize = 256;

/// Where a switch or a host is. In its shard, the switches come first.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct NodeLocation {
    pub shard: u32,
    pub node: u32,
}

pub(super) struct Partition {
    pub shards: usize,
    /// Each shard has a run of the switches, in their order.
    pub switches: Vec<NodeLocation>,
    pub hosts: Arc<[NodeLocation]>,
}

impl Partition {
    pub fn new(scenario: &Scenario, threads: usize) -> Self {
        let nodes = scenario.switches.len() + scenario.hosts.len();
        let for_threads = if threads > 1 { threads.saturating_mul(SHARDS_PER_THREAD) } else { 1 };
        let wanted = for_threads.max(nodes / NODES_PER_SHARD).min(nodes);
        let switch_of = |host: usize| scenario.receiver(scenario.hosts[host].wire).switch();
        let mut weights: Vec<usize> = scenario.switches.iter().map(|switch| 1 + switch.wires.len()).collect();
        (0..scenario.hosts.len()).filter_map(switch_of).for_each(|switch| weights[switch] += 1);
        let total: usize = weights.iter().sum();

        let mut sizes = vec![0];
        let mut before = 0;
        let mut switches = Vec::new();
        for weight in weights {
            let last = sizes.len() - 1;
            if sizes[last] > 0 && (before + weight / 2) * wanted >= sizes.len() * total {
                sizes.push(0);
            }
            before += weight;
            switches.push(place_worker(sizes.len() - 1, &mut sizes));
        }
        let shard_of = |host| switch_of(host).map_or(0, |switch| switches[switch].shard as usize);
        let hosts = (0..scenario.hosts.len()).map(|host| place_worker(shard_of(host), &mut sizes)).collect();
        Self { shards: sizes.len(), switches, hosts }
    }

    pub fn location(&self, end: End) -> NodeLocation {
        match end {
            End::Host(host) => self.hosts[host],
            End::Port { switch, .. } => self.switches[switch],
        }
    }
}

fn place_worker(shard: usize, sizes: &mut [u32]) -> NodeLocation {
    sizes[shard] += 1;
    NodeLocation { shard: shard as u32, node: sizes[shard] - 1 }
}
