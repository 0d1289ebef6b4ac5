//! The aggregation engine: when it decides on a packet, reduces a slot and has something for a port to send.

mod connection;
mod groups;
mod header_builder;
mod packets;
mod reducer;
#[cfg(test)]
mod search;
mod session;
mod slot;
mod uplink;

pub(super) use packets::ForPeer;

use super::timer_wheel::Step;
use super::{NEVER, Switch};
use crate::frame::Frame;
use crate::packet::number;
use crate::parser::Headers;
use connection::Message;
use groups::GroupState;
use header_builder::{ArpRequester, HeaderBuilder};
use packets::{Packet, network_bytes};
use reducer::Reducer;
use roce_spec::aggregation::{MAX_GROUPS, Timing};
use roce_spec::counters::Counter;
use roce_spec::design::Design;
use roce_spec::geometry::Geometry;
use roce_spec::headers::Field;
use roce_spec::registers::Placed;
use roce_spec::time::Cycle;
use slot::Member;
use std::collections::VecDeque;

/// From a pick to the first cycle in which the port's registers show it.
const PICK_TO_SHOWN: Cycle = 2;

pub(super) struct Aggregator {
    header_builder: HeaderBuilder,
    geometry: Geometry,
    timing: Timing,
    groups: Vec<GroupState>,
    ports: Vec<PortState>,
    /// Frames between their admission and the decision on them, with its cycle and their port.
    undecided: VecDeque<(Cycle, usize, Diverted)>,
    reducers: Vec<Reducer>,
}

#[derive(Clone, Default)]
struct PortState {
    requester: Option<ArpRequester>,
    last_served: usize,
}

enum Diverted {
    Arp(ArpRequester),
    Refused(Counter),
    Packet(Packet),
}

/// Every number below `count`, starting after `last`.
fn round_robin(last: usize, count: usize) -> impl Iterator<Item = usize> {
    (1..=count).map(move |step| (last + step) % count)
}

impl Aggregator {
    pub fn new(design: &Design) -> Option<Box<Self>> {
        let (peer, geometry) = (design.settings().aggregation.clone()?, *design.geometry());
        let (timing, storage) = (design.schedule().aggregation?, geometry.aggregation?);
        let reducer = |groups| Reducer::new(groups, storage.has_trees, geometry.beat_bytes, timing);
        let state = |group| GroupState::new(&peer, group, geometry.ports, timing.restart);
        let groups = peer.groups.iter().map(Option::as_ref).map(state).collect();
        let priority = design.settings().classing.dscp[usize::from(peer.dscp)].into();
        Some(Box::new(Self {
            header_builder: HeaderBuilder { peer, priority, forced_ack_mask: storage.forced_ack_mask() },
            geometry,
            timing,
            groups,
            ports: vec![PortState::default(); geometry.ports],
            undecided: VecDeque::new(),
            reducers: storage.alus().map(reducer).collect(),
        }))
    }

    pub fn recognise(&self, frame: &Frame, headers: &Headers) -> Option<ForPeer> {
        packets::recognise(&self.header_builder.peer, frame, headers)
    }

    pub fn priority(&self) -> usize {
        self.header_builder.priority
    }

    pub fn status(&self, now: Cycle, placed: Placed) -> u32 {
        self.groups[placed.queue].status(now, placed.register, placed.port)
    }

    /// The group whose turn it is among those that have something for the port, and the port's member of it.
    fn next_to_serve(&self, port: usize) -> Option<(usize, Member)> {
        let serve = |group: usize| {
            let run = self.groups[group].run.as_ref()?;
            Some((group, run.member_on(port).filter(|&member| run.session.has_message(member))?))
        };
        round_robin(self.ports[port].last_served, self.groups.len()).find_map(serve)
    }

    /// The mask of queues in which the engine has a frame for the port.
    pub fn offers(&self, port: usize) -> u8 {
        u8::from(self.ports[port].requester.is_some() || self.next_to_serve(port).is_some())
            << self.header_builder.priority
    }

    /// The frame that the port picks in this cycle, and whether `mark` has changed it.
    pub fn take_frame(&mut self, now: Cycle, port: usize, mark: bool) -> Option<(Frame, bool)> {
        if let Some(requester) = self.ports[port].requester.take() {
            return Some((self.header_builder.arp_reply(requester), false));
        }
        let (group, member) = self.next_to_serve(port)?;
        self.ports[port].last_served = group;
        let GroupState { run, read_until, .. } = &mut self.groups[group];
        let run = run.as_mut()?;
        run.pick_shown_from[port] = now + PICK_TO_SHOWN;
        let message = run.session.next_message(member)?;
        let (frame, is_marked) =
            self.header_builder.message(&run.session, (member, run.addresses(member)?), message, mark);
        if let Message::Result { number, .. } = message {
            let until = &mut read_until[run.session.slot_of(number)];
            *until = (*until).max(now + PICK_TO_SHOWN + self.geometry.copy_cycles(frame.length()));
        }
        Some((frame, is_marked))
    }

    fn decide(&mut self, now: Cycle, port: usize, diverted: Diverted) -> Vec<Counter> {
        match diverted {
            Diverted::Arp(requester) => {
                self.ports[port].requester = Some(requester);
                vec![Counter::AggAnswers]
            }
            Diverted::Refused(counter) => vec![counter],
            Diverted::Packet(Packet { source_ip, queue_pair, psn, body }) => {
                let matched = now - Timing::MATCH_TO_DECISION;
                let state = self.groups.iter_mut().find(|it| it.had_worker(matched, port, (source_ip, queue_pair)));
                let run = state.and_then(|state| state.run.as_mut()).filter(|run| run.from <= now);
                let Some((member, run)) = run.and_then(|run| Some((run.member_on(port)?, run))) else {
                    return vec![Counter::AggStrangers];
                };
                let counters = run.session.take(member, psn, body);
                run.retries
                    .extend(std::mem::take(&mut run.session.is_retried).then_some(now + Timing::RETRY_TO_UPLINK));
                counters.to_vec()
            }
        }
    }

    fn next_step(&self) -> Cycle {
        let retries = self.groups.iter().filter_map(|state| state.run.as_ref()?.retries.front().copied());
        let passes = self.reducers.iter().map(|reducer| reducer.next_step(&self.groups));
        passes.chain(retries).fold(self.undecided.front().map_or(NEVER, |next| next.0), Cycle::min)
    }
}

impl Switch {
    /// Hands the engine a frame in its cycle of admission.
    pub(super) fn divert(&mut self, now: Cycle, port: usize, kind: ForPeer, frame: &Frame, headers: &Headers) {
        let Some(engine) = &mut self.aggregator else { return };
        let bytes = network_bytes(frame, headers);
        let diverted = match kind {
            ForPeer::ArpRequest => Diverted::Arp(ArpRequester {
                mac: number(&bytes[8..14]),
                ip: number(&bytes[14..18]) as u32,
                vlan: Some(headers.field(frame, Field::VlanId) as u16).filter(|&id| id != 0),
            }),
            ForPeer::Packet { has_good_icrc } => match Packet::read(&bytes) {
                None => Diverted::Refused(Counter::AggStrangers),
                Some(_) if !has_good_icrc => Diverted::Refused(Counter::AggBadIcrc),
                Some(packet) => Diverted::Packet(packet),
            },
        };
        let decision = now + engine.timing.admission_to_decision();
        engine.undecided.push_back((decision, port, diverted));
        self.timer_wheel.wake(Step::Aggregate, 0, decision);
    }

    /// The reducers and the decision of one cycle each see the state from before the other.
    pub(super) fn aggregate(&mut self, now: Cycle) {
        let Some(engine) = &mut self.aggregator else { return };
        let mut changed_ports = Vec::new();
        let mut chosen = [None; MAX_GROUPS];
        for (reducer, chosen) in engine.reducers.iter_mut().zip(&mut chosen) {
            if let Some((group, pass)) = reducer.finish(now)
                && let Some(run) = &mut engine.groups[group].run
            {
                run.session.finish(pass);
                let is_served = |port: &usize| run.member_on(*port).is_some_and(|it| run.session.pass_for(it) == pass);
                changed_ports.extend(run.group.members().map(|member| member.port).filter(is_served));
            }
            *chosen = reducer.choose(now, &engine.groups);
        }
        changed_ports.extend(engine.groups.iter_mut().filter_map(|state| state.run.as_mut()?.retry(now)));
        if engine.undecided.front().is_some_and(|next| next.0 == now)
            && let Some((_, port, diverted)) = engine.undecided.pop_front()
        {
            engine.decide(now, port, diverted).into_iter().for_each(|counter| self.ports[port].counters.count(counter));
            changed_ports.push(port);
        }
        for (reducer, chosen) in engine.reducers.iter_mut().zip(chosen) {
            chosen.into_iter().for_each(|turn| reducer.start(now, &mut engine.groups, turn));
        }
        self.timer_wheel.wake(Step::Aggregate, 0, engine.next_step().max(now + 1));
        changed_ports.into_iter().for_each(|port| self.renew_offers(now, port));
    }

    /// A write to a setting of a group or of one of its workers.
    pub(super) fn write_group(&mut self, now: Cycle, placed: Placed, value: u32) {
        let Some(engine) = &mut self.aggregator else { return };
        let state = &mut engine.groups[placed.queue];
        state.write(placed.register, placed.port, value);
        state.restart(&engine.header_builder.peer, now, engine.timing.restart);
        engine.reducers.iter_mut().for_each(|reducer| reducer.forget(placed.queue));
        (0..self.ports.len()).for_each(|port| self.renew_offers(now, port));
    }

    pub(super) fn renew_offers(&mut self, now: Cycle, port: usize) {
        self.ports[port].offers = self.aggregator.as_ref().map_or(0, |engine| engine.offers(port));
        self.plan_pick(now, port);
    }
}
