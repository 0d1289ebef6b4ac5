//! An exhaustive search of small groups and trees, under a network that may do anything.
//!
//! Any packet that a worker or a switch could ever have sent may arrive at any time and any number of times, or never.
//! That covers loss, duplication, delay and reordering on every path. The switches are the model's own sessions.

mod switch;

use roce_spec::counters::Counter;
use rustc_hash::FxHashSet;
use std::collections::{BTreeSet, VecDeque};
use switch::{Input, Output, State, Switch};

const MOST_SWITCHES: usize = 4;
const MOST_WORKERS: usize = 4;

#[derive(Clone, Copy, PartialEq)]
enum Node {
    Worker(usize),
    Switch(usize),
}

/// What the workers do with one PSN.
#[derive(Clone, Copy)]
enum Operation {
    AllReduce,
    Broadcast { root: usize },
    Reduce { root: usize },
    Barrier,
}

impl Operation {
    /// No two sums of different contributions are equal.
    fn input(self, worker: usize, number: u64) -> Option<u32> {
        let has_input = match self {
            Self::Broadcast { root } => worker == root,
            Self::Barrier => false,
            Self::AllReduce | Self::Reduce { .. } => true,
        };
        has_input.then(|| 1 << (2 * (MOST_WORKERS as u64 * number + worker as u64)))
    }

    fn is_for(self, worker: usize) -> bool {
        !matches!(self, Self::Reduce { root } if root != worker)
    }
}

struct Tree {
    /// Each switch's children in rank order. Switch 0 is the root.
    children: Vec<Vec<Node>>,
    /// With two slots, a third packet uses one again. The PSN wraps before it.
    packets: Vec<Operation>,
    /// The switches that may put off each reduction and each frame for any time. The others act at once, and leave
    /// the delay to the network.
    slow: Vec<usize>,
}

impl Tree {
    fn workers_under(&self, node: Node) -> Vec<usize> {
        match node {
            Node::Worker(worker) => vec![worker],
            Node::Switch(switch) => self.children[switch].iter().flat_map(|&child| self.workers_under(child)).collect(),
        }
    }

    /// Its switch, and its rank there.
    fn place_of(&self, node: Node) -> Option<(usize, usize)> {
        (0..)
            .zip(&self.children)
            .find_map(|(switch, children)| Some((switch, children.iter().position(|&it| it == node)?)))
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct World {
    switches: [State; MOST_SWITCHES],
    /// The results that each worker has in its memory.
    delivered: [u8; MOST_WORKERS],
}

struct Search<'t> {
    tree: &'t Tree,
    switches: Vec<Switch<'t>>,
    workers: Vec<(usize, usize)>,
    parents: Vec<Option<(usize, usize)>>,
}

impl Search<'_> {
    fn successors(&mut self, world: World, next: &mut Vec<World>) {
        let mut inputs = Vec::new();
        for (number, children) in self.tree.children.iter().enumerate() {
            let is_slow = self.tree.slow.contains(&number);
            let own = self.switches[number].history(world.switches[number]).clone();
            for (rank, &child) in children.iter().enumerate() {
                let (sent, acknowledged) = match child {
                    Node::Worker(worker) => {
                        assert!(own.answered[rank] <= world.delivered[worker], "a completion without its result");
                        if world.delivered[worker] < own.results[rank] {
                            next.push(world);
                            next.last_mut().unwrap().delivered[worker] += 1;
                        }
                        inputs.extend((0..=world.delivered[worker]).map(|results| Input::Nak { rank, results }));
                        (self.tree.packets.len() as u8, world.delivered[worker])
                    }
                    Node::Switch(below) => {
                        let history = self.switches[below].history(world.switches[below]);
                        (history.partial_results, history.acknowledged)
                    }
                };
                inputs.extend((0..sent).map(|number| Input::Contribution { rank, number }));
                inputs.extend((0..=acknowledged).map(|results| Input::Ack { rank, results }));
                inputs.extend(is_slow.then_some(Input::Send { rank }));
            }
            if let Some((parent, rank)) = self.parents[number] {
                let results = self.switches[parent].history(world.switches[parent]).results[rank];
                inputs.extend((0..results).map(|number| Input::Result { number }).chain([Input::ParentNak]));
                inputs.extend(is_slow.then_some([Input::SendUp, Input::Copy]).into_iter().flatten());
            }
            inputs.extend(is_slow.then_some(Input::Reduce));
            for input in inputs.drain(..) {
                let (switch, mut after) = (&mut self.switches[number], world);
                let state = &mut after.switches[number];
                *state = switch.step(*state, input).0;
                if !is_slow {
                    *state = switch.step(*state, Input::Drain).0;
                }
                next.extend((after != world).then_some(after));
            }
        }
    }

    /// Whether the job ends once the network behaves, with the least helpful workers: they have heard no answer so far,
    /// keep one packet in flight, and answer only a replay.
    fn can_finish(&mut self, mut world: World) -> bool {
        let (packets, mut completed) = (self.tree.packets.len() as u8, [0; MOST_WORKERS]);
        let mut in_flight = VecDeque::new();
        for _ in 0..6 * packets {
            let waiting = self.workers.iter().zip(completed).filter(|&(_, number)| number < packets);
            in_flight.extend(waiting.map(|(&(switch, rank), number)| (switch, Input::Contribution { rank, number })));
            if in_flight.is_empty() {
                return true;
            }
            while let Some((number, input)) = in_flight.pop_front() {
                let (switch, state) = (&mut self.switches[number], &mut world.switches[number]);
                let taken = switch.step(*state, input).0;
                let (drained, outputs) = switch.step(taken, Input::Drain);
                *state = drained;
                for &output in outputs {
                    let (parent, children) = (self.parents[number], &self.tree.children[number]);
                    match output {
                        Output::PartialResult { number } => {
                            in_flight.extend(parent.map(|(it, rank)| (it, Input::Contribution { rank, number })));
                        }
                        Output::Ack { results } => {
                            in_flight.extend(parent.map(|(it, rank)| (it, Input::Ack { rank, results })));
                        }
                        Output::Result { rank, number: result, is_replay } => match children[rank] {
                            Node::Switch(below) => in_flight.push_back((below, Input::Result { number: result })),
                            Node::Worker(worker) => {
                                let results = &mut world.delivered[worker];
                                *results += u8::from(result == *results);
                                in_flight.extend(is_replay.then_some((number, Input::Ack { rank, results: *results })));
                            }
                        },
                        Output::Answer { rank, results, is_gap } => match children[rank] {
                            Node::Switch(below) => in_flight.extend(is_gap.then_some((below, Input::ParentNak))),
                            Node::Worker(worker) => completed[worker] = results,
                        },
                    }
                }
            }
        }
        false
    }
}

/// Visits every state, and fails at a wrong sum, a completion without its result or a dead end.
fn search(tree: &Tree) {
    let (switches, workers) = (0..tree.children.len(), 0..tree.workers_under(Node::Switch(0)).len());
    let mut search = Search {
        tree,
        switches: switches.clone().map(|number| Switch::new(tree, number)).collect(),
        workers: workers.map(|worker| tree.place_of(Node::Worker(worker)).unwrap()).collect(),
        parents: switches.map(|switch| tree.place_of(Node::Switch(switch))).collect(),
    };
    let (mut open, mut next) = (vec![World::default()], Vec::new());
    let mut seen = FxHashSet::from_iter(open.clone());
    while let Some(world) = open.pop() {
        search.successors(world, &mut next);
        open.extend(next.drain(..).filter(|&world| seen.insert(world)));
        if !search.can_finish(world) {
            let sessions = search.switches.iter().zip(world.switches).map(|(switch, state)| switch.session(state));
            panic!("a dead end: {:#?}", Vec::from_iter(sessions));
        }
    }
    println!("{} states", seen.len());
    use Counter::*;
    let counted = BTreeSet::from_iter(search.switches.iter().flat_map(|switch| switch.counted.iter().copied()));
    assert_eq!(counted, [AggContributions, AggDuplicates, AggReplays, AggBusy, AggGaps, AggAnswers].into());
}

use Node::{Switch as S, Worker as W};
use Operation::{AllReduce, Barrier, Broadcast, Reduce};

fn two_leaves(first: Vec<Node>, second: Vec<Node>, packets: Vec<Operation>) -> Tree {
    Tree { children: vec![vec![S(1), S(2)], first, second], packets, slow: Vec::new() }
}

#[test]
fn no_order_of_events_breaks_one_switch() {
    search(&Tree { children: vec![vec![W(0), W(1)]], packets: vec![AllReduce; 4], slow: vec![0] });
}

#[test]
fn no_order_of_events_breaks_two_leaves_and_a_root() {
    search(&two_leaves(vec![W(0), W(1)], vec![W(2)], vec![AllReduce; 3]));
}

#[test]
fn no_order_of_events_breaks_the_other_collectives() {
    search(&two_leaves(vec![W(0)], vec![W(1)], vec![Broadcast { root: 1 }, Barrier, Reduce { root: 0 }]));
}

#[test]
fn no_order_of_events_breaks_a_slow_leaf() {
    search(&Tree { children: vec![vec![S(1), W(1)], vec![W(0)]], packets: vec![AllReduce; 3], slow: vec![1] });
}

#[test]
fn no_order_of_events_breaks_three_tiers() {
    let children = vec![vec![S(1)], vec![S(2), W(1)], vec![W(0)]];
    search(&Tree { children, packets: vec![AllReduce; 3], slow: Vec::new() });
}
