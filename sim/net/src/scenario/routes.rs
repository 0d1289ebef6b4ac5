//! The ports by which one switch reaches each host. Hosts in a row that lie the same way share one entry.

use super::{host_address, prefixes};
use roce_spec::geometry::PortMask;
use roce_spec::routing::Prefix;
use std::collections::BTreeMap;
use std::ops::Range;

/// A set of ports: bit N is port N.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Ports(pub PortMask);

impl Ports {
    pub fn one(port: usize) -> Self {
        Self(1 << port)
    }

    pub fn count(self) -> usize {
        self.0.count_ones() as usize
    }

    /// The lowest first.
    pub fn iter(self) -> impl Iterator<Item = usize> + Clone {
        let rests = std::iter::successors(Some(self.0), |rest| Some(rest & rest.wrapping_sub(1)));
        rests.take_while(|&rest| rest != 0).map(|rest| rest.trailing_zeros() as usize)
    }
}

/// The ports toward some hosts: at the start of a run, and then after each of the scenario's `reroutes`.
pub type PortSets = Vec<Ports>;

#[derive(Clone, Debug, Default)]
pub struct Routes {
    ways: Vec<PortSets>,
    /// By the first host of each run: the host after its last, and the index of its port sets.
    runs: BTreeMap<usize, (usize, usize)>,
}

impl Routes {
    /// The ports at the start of a run. There are none if the switch has no way to `host`.
    pub fn ports_to(&self, host: usize) -> Ports {
        let run = self.runs.range(..=host).next_back().filter(|(_, (end, _))| host < *end);
        run.map_or(Ports::default(), |(_, &(_, way))| self.ways[way][0])
    }

    pub fn ways(&self) -> &[PortSets] {
        &self.ways
    }

    /// Every host that has an entry, with its ports at the start of a run.
    pub fn hosts(&self) -> impl Iterator<Item = (usize, Ports)> {
        self.runs.iter().flat_map(move |(&first, &(end, way))| (first..end).map(move |host| (host, self.ways[way][0])))
    }

    /// The fewest prefixes whose longest match leads each host's address to the index of its port sets.
    pub fn prefixes(&self) -> Vec<(Prefix, usize)> {
        let address = |host| u64::from(u32::from_be_bytes(host_address(host).ip));
        let runs = self.runs.iter().map(|(&first, &(end, way))| (address(first)..address(end), way));
        prefixes::cover(&runs.collect::<Vec<_>>())
    }

    /// Gives `hosts`, which have no entry yet, a way.
    pub fn add(&mut self, hosts: Range<usize>, way: &[Ports]) {
        let index = self.ways.iter().rposition(|known| known == way).unwrap_or_else(|| {
            self.ways.push(way.to_vec());
            self.ways.len() - 1
        });
        match self.runs.range_mut(..hosts.start).next_back() {
            Some((_, run)) if *run == (hosts.start, index) => run.0 = hosts.end,
            _ => drop(self.runs.insert(hosts.start, (hosts.end, index))),
        }
    }
}

/// The port of a way that never has any other, and so needs no group.
pub fn only_port(way: &[Ports]) -> Option<usize> {
    way[0].iter().next().filter(|&port| way.iter().all(|&ports| ports == Ports::one(port)))
}
