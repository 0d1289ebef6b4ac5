//! A group's registers, and the session that they start.

use super::session::{Pass, Session};
use super::slot::Member;
use crate::switch::Registered;
use roce_spec::aggregation::{Aggregation, Group, OWES_ACKNOWLEDGEMENT, OWES_CONTRIBUTION, SWITCH_OWES, Worker};
use roce_spec::registers::{GroupRegisters, Register};
use roce_spec::time::Cycle;
use std::collections::VecDeque;

pub(super) struct GroupState {
    registers: GroupRegisters,
    /// For each port: its worker's IP address and the queue pair that it sends to, while the group is enabled.
    keys: Vec<Registered<Option<(u32, u32)>>>,
    /// `None` if the registers describe nothing that the design can run.
    pub run: Option<Run>,
    /// For each slot, the cycle from which no port reads its result.
    pub read_until: Vec<Cycle>,
}

pub(super) struct Run {
    pub from: Cycle,
    pub group: Group,
    pub session: Session,
    /// For each port.
    members: Vec<Option<Member>>,
    /// For each port, the cycle from which `worker_state` shows its last pick.
    pub pick_shown_from: Vec<Cycle>,
    /// The cycles in which workers' retries reach the uplink.
    pub retries: VecDeque<Cycle>,
}

impl Run {
    fn new(peer: &Aggregation, group: Group, ports: usize, from: Cycle) -> Self {
        let mut members = vec![None; ports];
        (0..).zip(&group.workers).for_each(|(rank, worker)| members[worker.port] = Some(Member::Worker(rank)));
        group.parent.iter().for_each(|parent| members[parent.port] = Some(Member::Parent));
        let (session, pick_shown_from) = (Session::new(peer, &group), vec![0; ports]);
        Self { from, group, session, members, pick_shown_from, retries: VecDeque::new() }
    }

    pub fn member_on(&self, port: usize) -> Option<Member> {
        self.members[port]
    }

    pub fn addresses(&self, member: Member) -> Option<&Worker> {
        if let Member::Worker(rank) = member { self.group.workers.get(rank) } else { self.group.parent.as_ref() }
    }

    /// Tells the uplink of a retry that is due, and gives its port.
    pub fn retry(&mut self, now: Cycle) -> Option<usize> {
        self.retries.front().filter(|&&due| due == now)?;
        self.retries.pop_front();
        self.session.uplink.as_mut()?.retry_due = true;
        Some(self.group.parent?.port)
    }

    fn state(&self, now: Cycle, port: usize, member: Member) -> u32 {
        let session = &self.session;
        let results = session.started(session.pass_for(member));
        let is_retried = member == Member::Parent && self.retries.front() == Some(&now);
        let is_ready = session.is_ready(Pass::Reduce) || session.is_ready(Pass::Copy);
        let has_more = is_ready || is_retried || session.has_message_with(member, results);
        let bits = [
            (OWES_CONTRIBUTION, matches!(member, Member::Worker(rank) if session.waits_for(rank))),
            (OWES_ACKNOWLEDGEMENT, session.settled(member) < results),
            (SWITCH_OWES, has_more || now < self.pick_shown_from[port]),
        ];
        bits.into_iter().filter_map(|(bit, is_set)| is_set.then_some(bit)).sum()
    }
}

impl GroupState {
    /// As reset leaves it.
    pub fn new(peer: &Aggregation, group: Option<&Group>, ports: usize, restart: Cycle) -> Self {
        let mut state = Self {
            registers: group.map(GroupRegisters::of).unwrap_or_default(),
            keys: vec![Registered::default(); ports],
            run: None,
            read_until: vec![0; peer.slots as usize],
        };
        state.restart(peer, 0, restart);
        state
    }

    pub fn write(&mut self, register: Register, port: usize, value: u32) {
        self.registers.set(register, port, value);
    }

    /// After a write in cycle `now`.
    pub fn restart(&mut self, peer: &Aggregation, now: Cycle, restart: Cycle) {
        let get = |register, port| self.registers.get(register, port);
        for (port, key) in self.keys.iter_mut().enumerate() {
            let is_member = get(Register::GroupEnable, 0) == 1
                && (get(Register::WorkerRank, port) != 0 || get(Register::WorkerIsParent, port) == 1);
            key.set(now, is_member.then(|| (get(Register::WorkerIp, port), get(Register::WorkerPeerQp, port))));
        }
        let fits = |group: &Group| {
            let can_compute = peer.elements.contains(&group.element) && group.operator.takes(group.element);
            can_compute && group.mtu_bytes <= peer.mtu_bytes && group.workers.len() <= peer.workers
        };
        let ports = self.keys.len();
        self.run = self.registers.group(ports).filter(fits).map(|group| Run::new(peer, group, ports, now + restart));
    }

    pub fn had_worker(&self, cycle: Cycle, port: usize, key: (u32, u32)) -> bool {
        self.keys[port].at(cycle) == Some(key)
    }

    pub fn status(&self, now: Cycle, register: Register, port: usize) -> u32 {
        let run = self.run.as_ref().filter(|run| run.from <= now);
        let worker = run.and_then(|run| Some((run, run.member_on(port)?)));
        match (register, worker) {
            (Register::GroupRunning, _) => run.is_some().into(),
            (Register::WorkerPsn, Some((run, member))) => run.session.psn(run.session.settled(member)),
            (Register::WorkerPsn, None) => self.registers.get(Register::GroupStartPsn, 0),
            (_, worker) => worker.map_or(0, |(run, member)| run.state(now, port, member)),
        }
    }
}
