//! One switch of a searched tree. Its states are numbered as they turn up, and each step is worked out and checked once.

use super::super::connection::{Message, is_ack};
use super::super::packets::{Body, Contribution, Marks, Shape};
use super::super::session::{Pass, Session};
use super::super::slot::Member;
use super::{MOST_WORKERS, Node, Tree};
use crate::packet::roce::{SYNDROME_ACK, SYNDROME_SEQUENCE_ERROR};
use roce_spec::aggregation::{Aggregation, Group, NO_INPUT, NO_RESULT, Worker};
use roce_spec::counters::Counter;
use roce_spec::reduction::{Element, Operator, Order};
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;

const START_PSN: u32 = 0xff_fffe;

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct State(u32);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Input {
    Contribution {
        rank: usize,
        number: u8,
    },
    /// A child says that it has this many results.
    Ack {
        rank: usize,
        results: u8,
    },
    Nak {
        rank: usize,
        results: u8,
    },
    Result {
        number: u8,
    },
    ParentNak,
    /// The switch's own steps, and all of them until it has none left.
    Reduce,
    Copy,
    Send {
        rank: usize,
    },
    SendUp,
    Drain,
}

#[derive(Clone, Copy)]
pub(super) enum Output {
    Result { rank: usize, number: u8, is_replay: bool },
    Answer { rank: usize, results: u8, is_gap: bool },
    PartialResult { number: u8 },
    Ack { results: u8 },
}

/// The furthest that each kind of packet has gone. The network may hold all before it.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct History {
    pub results: [u8; MOST_WORKERS],
    pub answered: [u8; MOST_WORKERS],
    pub partial_results: u8,
    pub acknowledged: u8,
}

pub(super) struct Switch<'t> {
    tree: &'t Tree,
    number: usize,
    states: Vec<(Session, History)>,
    numbers: FxHashMap<(Session, History), State>,
    steps: FxHashMap<(State, Input), (State, Vec<Output>)>,
    pub counted: BTreeSet<Counter>,
}

fn write(offset: u64, value: Option<u32>) -> Contribution {
    let mut packet = Contribution::empty_write(Marks::default());
    packet.extension[..8].copy_from_slice(&offset.to_be_bytes());
    packet.payload.extend(value.into_iter().flat_map(u32::to_le_bytes));
    Contribution { shape: Shape { body_bytes: 16 + packet.payload.len(), ..packet.shape }, ..packet }
}

impl Tree {
    fn sum(&self, node: Node, number: u8) -> Option<u32> {
        let input = |worker| self.packets[usize::from(number)].input(worker, number.into());
        self.workers_under(node).into_iter().filter_map(input).reduce(|sum, next| sum + next)
    }

    fn wants(&self, node: Node, number: u8) -> bool {
        self.workers_under(node).into_iter().any(|worker| self.packets[usize::from(number)].is_for(worker))
    }

    /// What a node must send up.
    fn contribution(&self, node: Node, number: u8) -> Contribution {
        let sum = self.sum(node, number);
        write(if sum.is_none() { NO_INPUT } else { NO_RESULT * u64::from(!self.wants(node, number)) }, sum)
    }

    /// What it must be sent.
    fn result(&self, node: Node, number: u8) -> Contribution {
        write(0, self.sum(Node::Switch(0), number).filter(|_| self.wants(node, number)))
    }
}

impl<'t> Switch<'t> {
    pub fn new(tree: &'t Tree, number: usize) -> Self {
        let ip = [0; 4].into();
        let member = |port| Worker { port, mac: 2, ip, peer_qp: 0, qp: 0, address: 0, key: 0, vlan: None };
        let peer = Aggregation {
            mac: 2,
            ip,
            dscp: 26,
            workers: MOST_WORKERS,
            slots: 2,
            mtu_bytes: 256,
            elements: vec![Element::Int32],
            order: Order::Pairwise,
            has_trees: true,
            has_collectives: true,
            groups_per_alu: None,
            groups: Vec::new(),
        };
        let group = Group {
            element: Element::Int32,
            operator: Operator::Sum,
            mtu_bytes: 256,
            start_psn: START_PSN,
            rnr_timer: 1,
            workers: (0..tree.children[number].len()).map(member).collect(),
            parent: (number > 0).then(|| member(MOST_WORKERS)),
        };
        let first = (Session::new(&peer, &group), History::default());
        let numbers = FxHashMap::from_iter([(first.clone(), State::default())]);
        Self { tree, number, states: vec![first], numbers, steps: FxHashMap::default(), counted: BTreeSet::new() }
    }

    pub fn session(&self, state: State) -> &Session {
        &self.states[state.0 as usize].0
    }

    pub fn history(&self, state: State) -> &History {
        &self.states[state.0 as usize].1
    }

    pub fn step(&mut self, state: State, input: Input) -> (State, &[Output]) {
        if !self.steps.contains_key(&(state, input)) {
            let ((mut session, mut history), mut outputs) = (self.states[state.0 as usize].clone(), Vec::new());
            self.apply(&mut session, input, &mut outputs);
            outputs.iter().for_each(|&output| history.add(output));
            let next = *self.numbers.entry((session, history)).or_insert_with_key(|new| {
                self.states.push(new.clone());
                State(self.states.len() as u32 - 1)
            });
            self.steps.insert((state, input), (next, outputs));
        }
        let (next, outputs) = &self.steps[&(state, input)];
        (*next, outputs)
    }

    fn apply(&mut self, session: &mut Session, input: Input, outputs: &mut Vec<Output>) {
        let (tree, own) = (self.tree, Node::Switch(self.number));
        let answer = |syndrome| Body::Answer { syndrome, messages: 0 };
        let (from, number, body) = match input {
            Input::Contribution { rank, number } => {
                let packet = tree.contribution(tree.children[self.number][rank], number);
                (Member::Worker(rank), number.into(), Body::Contribution(packet))
            }
            Input::Ack { rank, results } => {
                (Member::Worker(rank), u64::from(results).wrapping_sub(1), answer(SYNDROME_ACK))
            }
            Input::Nak { rank, results } => (Member::Worker(rank), results.into(), answer(SYNDROME_SEQUENCE_ERROR)),
            Input::Result { number } => (Member::Parent, number.into(), Body::Contribution(tree.result(own, number))),
            Input::ParentNak => (Member::Parent, 0, answer(SYNDROME_SEQUENCE_ERROR)),
            Input::Reduce | Input::Copy => {
                advance(session, if input == Input::Copy { Pass::Copy } else { Pass::Reduce });
                return;
            }
            Input::Send { rank } => return outputs.extend(self.send(session, Member::Worker(rank))),
            Input::SendUp => return outputs.extend(self.send(session, Member::Parent)),
            Input::Drain => {
                while advance(session, Pass::Reduce) || advance(session, Pass::Copy) {}
                for to in (0..session.connections.len()).map(Member::Worker).chain([Member::Parent]) {
                    outputs.extend(std::iter::from_fn(|| self.send(session, to)));
                }
                return;
            }
        };
        self.counted.extend(session.take(from, session.psn(number), body));
        if let (true, Some(uplink)) = (std::mem::take(&mut session.is_retried), &mut session.uplink) {
            uplink.retry_due = true;
        }
    }

    /// The next message for a member. A result must be the right one.
    fn send(&self, session: &mut Session, to: Member) -> Option<Output> {
        let (tree, message) = (self.tree, session.next_message(to)?);
        Some(match (message, to) {
            (Message::Result { number, is_replay }, _) => {
                let (packet, number) = (session.slot(number).packet_for(to), number as u8);
                let (right, output) = match to {
                    Member::Parent => {
                        (tree.contribution(Node::Switch(self.number), number), Output::PartialResult { number })
                    }
                    Member::Worker(rank) => (
                        tree.result(tree.children[self.number][rank], number),
                        Output::Result { rank, number, is_replay },
                    ),
                };
                assert_eq!(packet, right, "a wrong sum");
                output
            }
            (Message::Answer { acknowledged, syndrome, .. }, Member::Worker(rank)) => {
                assert!(is_ack(syndrome) || syndrome <= SYNDROME_SEQUENCE_ERROR, "the job was ended");
                Output::Answer { rank, results: acknowledged as u8, is_gap: syndrome == SYNDROME_SEQUENCE_ERROR }
            }
            (Message::Answer { acknowledged, .. }, Member::Parent) => Output::Ack { results: acknowledged as u8 },
            (Message::Cnp, _) => panic!("a CNP that no worker sent"),
        })
    }
}

/// Ends a pass, or else begins one. Says whether it could.
fn advance(session: &mut Session, pass: Pass) -> bool {
    if session.finished(pass) < session.started(pass) {
        session.finish(pass);
        return true;
    }
    session.is_ready(pass).then(|| session.start(pass)).is_some()
}

impl History {
    fn add(&mut self, output: Output) {
        let (furthest, reached) = match output {
            Output::Result { rank, number, .. } => (&mut self.results[rank], number + 1),
            Output::Answer { rank, results, .. } => (&mut self.answered[rank], results),
            Output::PartialResult { number } => (&mut self.partial_results, number + 1),
            Output::Ack { results } => (&mut self.acknowledged, results),
        };
        *furthest = reached.max(*furthest);
    }
}
