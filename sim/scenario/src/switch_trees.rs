//! Chooses the switches and links of each collective that runs in the switch, so that trees share as few as they can.

use crate::shortest::Graph;
use roce_net::collective::{Child, SwitchTree, TreeNode};
use roce_net::scenario::{Scenario, WireId};
use roce_spec::time::Picos;
use std::collections::{BTreeMap, BTreeSet};

pub(super) struct TreePlanner<'s> {
    scenario: &'s Scenario,
    graph: Graph,
    /// For each switch that has been a leaf or a root, how many hops every switch is from it.
    distances: BTreeMap<usize, Vec<u32>>,
    /// The trees so far through each switch and each link.
    switch_loads: Vec<usize>,
    link_loads: Vec<usize>,
}

/// For each switch but the root: the wire to its parent.
type Uplinks = BTreeMap<usize, WireId>;

impl<'s> TreePlanner<'s> {
    /// Groups are set up before time 0, and so keep off only the links that are never up.
    pub fn new(scenario: &'s Scenario) -> Self {
        Self {
            scenario,
            graph: Graph::new(scenario, |link| !link.outages.contains(&(0..Picos::MAX))),
            distances: BTreeMap::new(),
            switch_loads: vec![0; scenario.switches.len()],
            link_loads: vec![0; scenario.links.len()],
        }
    }

    fn distances(&mut self, switch: usize) -> &[u32] {
        self.distances.entry(switch).or_insert_with(|| self.graph.distances([switch]))
    }

    /// A tree of the least height over these hosts, in rank order. The error is a reason.
    pub fn plan(&mut self, hosts: &[usize]) -> Result<SwitchTree, String> {
        let scenario = self.scenario;
        let leaf_of = |&host: &usize| {
            let host = &scenario.hosts[host];
            let switch = scenario.receiver(host.wire).switch();
            switch.map(|switch| (switch, host.wire)).ok_or_else(|| format!("{} has no link to a switch", host.name))
        };
        let by_rank = hosts.iter().map(leaf_of).collect::<Result<Vec<_>, _>>()?;
        let leaves = BTreeSet::from_iter(by_rank.iter().map(|&(switch, _)| switch));
        let reached = self.distances(by_rank[0].0);
        if let Some(rank) = by_rank.iter().position(|&(switch, _)| reached[switch] == u32::MAX) {
            let [first, stray] = [0, rank].map(|rank| &scenario.hosts[hosts[rank]].name);
            return Err(format!("no switches lead from {first} to {stray}"));
        }
        let mut heights = vec![0; scenario.switches.len()];
        for &leaf in &leaves {
            heights.iter_mut().zip(self.distances(leaf)).for_each(|(height, &hops)| *height = hops.max(*height));
        }
        let least = heights.iter().min();
        let roots = Vec::from_iter((0..heights.len()).filter(|&switch| Some(&heights[switch]) == least));
        let choices = Vec::from_iter(roots.into_iter().map(|root| (root, self.uplinks(root, &leaves))));
        let cost = |(root, uplinks): &(usize, Uplinks)| {
            let links = || uplinks.values().map(|wire| self.link_loads[wire.link()]);
            let switches: usize = uplinks.keys().chain([root]).map(|&switch| self.switch_loads[switch]).sum();
            (links().max(), links().sum::<usize>(), switches, uplinks.len())
        };
        let (root, uplinks) = choices.into_iter().min_by_key(cost).expect("the leaves are joined");
        uplinks.keys().chain([&root]).for_each(|&switch| self.switch_loads[switch] += 1);
        uplinks.values().for_each(|wire| self.link_loads[wire.link()] += 1);
        Ok(self.tree(root, &uplinks, &by_rank))
    }

    /// Shortest ways from the leaves to `root`. They join as early as they can, and otherwise take the idlest links.
    fn uplinks(&mut self, root: usize, leaves: &BTreeSet<usize>) -> Uplinks {
        self.distances(root);
        let (scenario, mut uplinks) = (self.scenario, Uplinks::new());
        for &leaf in leaves {
            let mut switch = leaf;
            while !uplinks.contains_key(&switch) {
                let ways = self.graph.nearer(switch, &self.distances[&root]).iter().filter_map(|port| {
                    let wire = scenario.switches[switch].wires[port];
                    let next = scenario.receiver(wire).switch()?;
                    let is_new = !uplinks.contains_key(&next) && !leaves.contains(&next);
                    Some((is_new, self.link_loads[wire.link()], self.switch_loads[next], wire, next))
                });
                let Some((.., wire, next)) = ways.min() else { break };
                uplinks.insert(switch, wire);
                switch = next;
            }
        }
        uplinks
    }

    fn tree(&self, root: usize, uplinks: &Uplinks, by_rank: &[(usize, WireId)]) -> SwitchTree {
        let mut tree = SwitchTree::default();
        tree.nodes.push(TreeNode { switch: root, uplink: None, children: Vec::new() });
        let mut places = BTreeMap::from([(root, 0)]);
        for (rank, &(leaf, wire)) in by_rank.iter().enumerate() {
            let above = |switch: &usize| self.scenario.receiver(*uplinks.get(switch)?).switch();
            let path = Vec::from_iter(std::iter::successors(Some(leaf), above));
            for pair in path.windows(2).rev() {
                let (switch, parent, place) = (pair[0], places[&pair[1]], tree.nodes.len());
                if *places.entry(switch).or_insert(place) == place {
                    tree.nodes[parent].children.push(Child::Node(place));
                    tree.nodes.push(TreeNode {
                        switch,
                        uplink: Some((parent, uplinks[&switch])),
                        children: Vec::new(),
                    });
                }
            }
            tree.nodes[places[&leaf]].children.push(Child::Rank(rank));
            tree.leaves.push((places[&leaf], wire));
        }
        tree
    }
}
