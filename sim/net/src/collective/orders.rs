//! Rings and trees over a collective's ranks. Where whole servers take part, they leave each server as seldom as they
//! can, and cross from one to the next on one rail.

use crate::scenario::Slot;
use std::collections::BTreeMap;

/// Where the ranks are.
pub struct Placement {
    ranks: usize,
    /// So many ranks in a row share a server, and have the same rails in each. It is 1 if they are not so regular.
    per_server: usize,
    /// Only in a rail-optimised fabric: each rank's slot, and each slot's rank.
    slots: Vec<Option<Slot>>,
    by_slot: BTreeMap<Slot, usize>,
}

impl Placement {
    pub fn new(slots: Vec<Option<Slot>>, has_rails: bool) -> Self {
        let server = |slot: &Option<Slot>| slot.map(|slot| slot.server);
        let runs = Vec::from_iter(slots.chunk_by(|one, next| one.is_some() && server(one) == server(next)));
        let rails = |run: &[Option<Slot>]| Vec::from_iter(run.iter().map(|slot| slot.map(|slot| slot.rail)));
        let per_server = if runs.iter().all(|run| rails(run) == rails(runs[0])) { runs[0].len() } else { 1 };
        let by_slot = (0..).zip(&slots).filter_map(|(rank, slot)| Some((slot.filter(|_| has_rails)?, rank))).collect();
        Self { ranks: slots.len(), per_server, slots, by_slot }
    }

    pub fn ranks(&self) -> usize {
        self.ranks
    }

    fn servers(&self) -> usize {
        self.ranks / self.per_server
    }

    /// As many as keep every NIC busy.
    pub fn usual_rings(&self) -> usize {
        if self.servers() > 1 { self.per_server } else { 1 }
    }

    /// The ranks in the order of ring `number`. It enters and leaves the servers by two neighbouring rails in turn, and
    /// by a third once if their number is odd.
    pub(super) fn ring(&self, number: usize) -> Vec<usize> {
        let (servers, size) = (self.servers(), self.per_server);
        if servers == 1 || size == 1 {
            return (0..self.ranks).collect();
        }
        let entry = |server: usize| {
            let is_odd_one = server + 1 == servers && servers % 2 == 1;
            (number + if is_odd_one { 2 } else { server % 2 }) % size
        };
        let through = |server: usize| {
            let (first, next) = (entry(server), entry((server + 1) % servers));
            let last = if next == first { (first + 1) % size } else { next };
            let between = (0..size).filter(move |&place| place != first && place != last);
            [first].into_iter().chain(between).chain([last]).map(move |place| server * size + place)
        };
        (0..servers).flat_map(through).collect()
    }

    /// Each rank's parent in one of the two trees that go with ring `number`. A server's ranks form a chain to the one
    /// on that rail, and those form a binary tree. The inner nodes of the one tree are leaves of the other.
    pub(super) fn tree(&self, number: usize, is_second: bool) -> Vec<Option<usize>> {
        let (servers, size) = (self.servers(), self.per_server);
        let relabelled = |server: usize, shift: usize| match (is_second, servers % 2) {
            (false, _) => server,
            (true, 0) => servers - 1 - server,
            (true, _) => (server + shift) % servers,
        };
        let above = |server: usize| {
            let node = Some(relabelled(server, servers - 1)).filter(|&node| node > 0)?;
            let level = 1 << node.trailing_zeros();
            let parent = Some((node ^ level) | level << 1).filter(|&parent| parent < servers).unwrap_or(node ^ level);
            Some(relabelled(parent, 1))
        };
        let parent = |rank: usize| match (rank / size, rank % size) {
            (server, place) if place == number % size => Some(above(server)? * size + place),
            (server, place) => Some(server * size + (place + size - 1) % size),
        };
        (0..self.ranks).map(parent).collect()
    }

    /// The rank in the sender's server that is on the receiver's rail, if it is a third one.
    pub(super) fn proxy(&self, from: usize, to: usize) -> Option<usize> {
        let slot = Slot { server: self.slots[from]?.server, rail: self.slots[to]?.rail };
        self.by_slot.get(&slot).copied().filter(|&proxy| proxy != from && proxy != to)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn placement(servers: usize, rails: usize) -> Placement {
        Placement::new(
            (0..servers * rails).map(|rank| Some(Slot { server: rank / rails, rail: rank % rails })).collect(),
            true,
        )
    }

    #[test]
    fn the_rings_stay_on_their_rails_and_use_each_nic_once() {
        for (servers, rails) in [(2, 2), (4, 2), (3, 3), (5, 8), (6, 4)] {
            let mut senders = Vec::new();
            for mut ring in (0..rails).map(|number| placement(servers, rails).ring(number)) {
                let hops = ring.iter().zip(ring.iter().cycle().skip(1));
                for (from, to) in hops.filter(|(from, to)| *from / rails != *to / rails) {
                    assert_eq!(from % rails, to % rails);
                    senders.push(*from);
                }
                ring.sort_unstable();
                assert_eq!(ring, Vec::from_iter(0..servers * rails));
            }
            senders.sort_unstable();
            assert_eq!(senders, Vec::from_iter(0..servers * rails));
        }
    }

    #[test]
    fn the_two_trees_are_shallow_and_give_no_rank_over_three_children() {
        for ranks in 2..70_usize {
            let trees = [false, true].map(|is_second| placement(ranks, 1).tree(0, is_second));
            for (rank, tree) in (0..ranks).flat_map(|rank| trees.iter().map(move |tree| (rank, tree))) {
                let depth = std::iter::successors(tree[rank], |&above| tree[above]).take(ranks).count();
                assert!(depth <= ranks.next_power_of_two().ilog2() as usize, "{ranks}");
                assert!(trees.iter().flatten().filter(|&&parent| parent == Some(rank)).count() <= 3, "{ranks}");
            }
        }
    }
}
