//! One run of a group, from its restart on: the rules of the protocol. It knows nothing of time.

use super::connection::{Connection, Message, is_ack};
use super::packets::{Body, Contribution};
use super::slot::{Arithmetic, Member, Slot};
use super::uplink::Uplink;
use roce_spec::aggregation::{Aggregation, Group, PSN_BITS};
use roce_spec::counters::Counter;

const PSN_MASK: u32 = (1 << PSN_BITS) - 1;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Session {
    arithmetic: Arithmetic,
    has_collectives: bool,
    mtu_bytes: usize,
    start_psn: u32,
    rnr_timer: u8,
    /// By rank.
    pub connections: Vec<Connection>,
    pub uplink: Option<Uplink>,
    slots: Vec<Slot>,
    /// Packets that some worker has contributed to.
    opened: u64,
    /// By [`Pass`], the packets for which it has begun, and ended.
    started: [u64; 2],
    finished: [u64; 2],
    /// A worker has asked again for a result that the parent may owe. The caller clears it, and tells the uplink.
    pub is_retried: bool,
}

/// A slot's ways through the reducer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Pass {
    /// Combines the workers' contributions.
    Reduce,
    /// Puts the parent's result in the place of that partial one.
    Copy,
}

impl Session {
    pub fn new(peer: &Aggregation, group: &Group) -> Self {
        let Group { element, operator, start_psn, rnr_timer, .. } = *group;
        let copies = peer.has_trees || peer.has_collectives;
        Self {
            arithmetic: Arithmetic { element, operator, order: peer.order, copies },
            has_collectives: peer.has_collectives,
            mtu_bytes: group.mtu_bytes as usize,
            start_psn,
            rnr_timer,
            connections: vec![Connection::default(); group.workers.len()],
            uplink: group.parent.map(|_| Uplink::default()),
            slots: vec![Slot::new(group.workers.len()); peer.slots as usize],
            opened: 0,
            started: [0; 2],
            finished: [0; 2],
            is_retried: false,
        }
    }

    pub fn psn(&self, number: u64) -> u32 {
        self.start_psn.wrapping_add(number as u32) & PSN_MASK
    }

    pub fn slot_of(&self, number: u64) -> usize {
        self.psn(number) as usize % self.slots.len()
    }

    pub fn slot(&self, number: u64) -> &Slot {
        &self.slots[self.slot_of(number)]
    }

    /// The pass after which a slot has what this member is sent.
    pub fn pass_for(&self, member: Member) -> Pass {
        if member != Member::Parent && self.uplink.is_some() { Pass::Copy } else { Pass::Reduce }
    }

    pub fn started(&self, pass: Pass) -> u64 {
        self.started[pass as usize]
    }

    pub fn finished(&self, pass: Pass) -> u64 {
        self.finished[pass as usize]
    }

    /// The results that a worker has acknowledged, or that the parent has sent.
    pub fn settled(&self, member: Member) -> u64 {
        match member {
            Member::Worker(rank) => self.connections[rank].acknowledged,
            Member::Parent => self.uplink.as_ref().map_or(0, |uplink| uplink.received),
        }
    }

    /// Acts on a valid packet, and says which counters it adds one to.
    pub fn take(&mut self, from: Member, psn: u32, mut body: Body) -> &'static [Counter] {
        if let Body::Contribution(packet) = &mut body {
            if self.has_collectives {
                packet.take_flags();
            }
            if !packet.suits(self.mtu_bytes) {
                body = Body::Malformed { is_request: true };
            }
        }
        match from {
            Member::Worker(rank) => self.take_from_worker(rank, psn, body),
            Member::Parent => self.take_from_parent(psn, body),
        }
    }

    fn take_from_worker(&mut self, rank: usize, psn: u32, body: Body) -> &'static [Counter] {
        match body {
            Body::Contribution(packet) => {
                let was_refused = self.connections[rank].refused;
                let counters = self.take_contribution(rank, psn, packet);
                let has_mended = was_refused && !self.connections[rank].refused;
                // The others would wait for ever for a worker that has been refused.
                if !has_mended && self.is_disputed() {
                    self.connections[rank].end_job();
                }
                counters
            }
            Body::Answer { syndrome, messages } => self.take_answer(rank, psn, syndrome, messages),
            Body::Cnp => {
                self.connections[rank].cnp_due = true;
                &[Counter::AggAnswers]
            }
            Body::Malformed { is_request } => {
                if is_request && self.number_of(Member::Worker(rank), psn) == Some(self.connections[rank].received) {
                    self.connections[rank].refuse();
                }
                &[Counter::AggMismatches]
            }
        }
    }

    /// The parent reflects ACKs and CNPs, so answering one would have no end.
    fn take_from_parent(&mut self, psn: u32, body: Body) -> &'static [Counter] {
        let (number, partial_results) = (self.number_of(Member::Parent, psn), self.finished(Pass::Reduce));
        let place = self.slot_of(number.unwrap_or(0));
        let (Some(uplink), slot) = (&mut self.uplink, &mut self.slots[place]) else { return &[Counter::AggStrangers] };
        let is_next = number == Some(uplink.received);
        match body {
            Body::Contribution(_) if number.is_none() => {
                uplink.ack_due = true;
                &[Counter::AggDuplicates]
            }
            Body::Contribution(_) if !is_next => {
                uplink.report_gap();
                &[Counter::AggGaps]
            }
            Body::Contribution(_) if uplink.received == partial_results => &[Counter::AggBusy],
            Body::Contribution(packet) if slot.fits(Member::Parent, &packet) => {
                uplink.accept(packet.marks.ack_request);
                slot.add_result(packet);
                &[Counter::AggContributions]
            }
            Body::Contribution(_) | Body::Malformed { is_request: true } => {
                uplink.refused |= is_next;
                &[Counter::AggMismatches]
            }
            Body::Malformed { is_request: false } => &[Counter::AggMismatches],
            Body::Answer { syndrome, .. } => {
                uplink.take_answer(syndrome);
                &[Counter::AggAnswers]
            }
            Body::Cnp => &[Counter::AggAnswers],
        }
    }

    fn is_disputed(&self) -> bool {
        self.connections.iter().any(|connection| connection.refused) || self.uplink.iter().any(|uplink| uplink.refused)
    }

    /// The number of the packet with this PSN, or `None` if that is settled.
    fn number_of(&self, from: Member, psn: u32) -> Option<u64> {
        let oldest = self.settled(from);
        let ahead = psn.wrapping_sub(self.psn(oldest)) & PSN_MASK;
        (ahead <= PSN_MASK / 2).then_some(oldest + u64::from(ahead))
    }

    fn take_contribution(&mut self, rank: usize, psn: u32, packet: Contribution) -> &'static [Counter] {
        let worker = Member::Worker(rank);
        let (number, results) = (self.number_of(worker, psn), self.started(self.pass_for(worker)));
        let connection = &mut self.connections[rank];
        let Some(number) = number else {
            connection.ack_due = true;
            return &[Counter::AggDuplicates];
        };
        if number == connection.received {
            self.store(rank, packet)
        } else if number > connection.received {
            connection.report_gap();
            &[Counter::AggGaps]
        } else if number < connection.sent {
            connection.replay(number);
            &[Counter::AggDuplicates, Counter::AggReplays]
        } else {
            if number == connection.acknowledged && number == results {
                connection.send_rnr_nak(self.rnr_timer);
                self.is_retried = self.uplink.is_some();
            }
            &[Counter::AggDuplicates]
        }
    }

    fn store(&mut self, rank: usize, packet: Contribution) -> &'static [Counter] {
        let number = self.connections[rank].received;
        let (place, window) = (self.slot_of(number), self.slots.len() as u64);
        let is_first = number == self.opened;
        let is_busy = is_first && self.connections.iter().any(|other| number >= other.acknowledged + window);
        let (connection, slot) = (&mut self.connections[rank], &mut self.slots[place]);
        if is_busy {
            if number == connection.acknowledged {
                connection.send_rnr_nak(self.rnr_timer);
            }
            return &[Counter::AggBusy];
        }
        if is_first {
            slot.open();
            self.opened += 1;
        } else if !slot.fits(Member::Worker(rank), &packet) {
            connection.refuse();
            return &[Counter::AggMismatches];
        }
        connection.accept(packet.wants_no_result || (connection.wants_no_result && packet.shape.continues_write()));
        slot.add_contribution(rank, packet, connection.wants_no_result);
        &[Counter::AggContributions]
    }

    fn take_answer(&mut self, rank: usize, psn: u32, syndrome: u8, messages: u32) -> &'static [Counter] {
        match self.number_of(Member::Worker(rank), psn + u32::from(is_ack(syndrome))) {
            None => &[Counter::AggDuplicates],
            Some(number) if number > self.connections[rank].sent => &[Counter::AggMismatches],
            Some(number) => {
                self.connections[rank].reflect(number, syndrome, messages);
                &[Counter::AggAnswers]
            }
        }
    }

    /// Whether the next slot of a pass has all its operands.
    pub fn is_ready(&self, pass: Pass) -> bool {
        match pass {
            Pass::Reduce => self.connections.iter().all(|connection| connection.received > self.started(pass)),
            Pass::Copy => self.settled(Member::Parent) > self.started(pass),
        }
    }

    /// Whether the next slot to reduce has some worker's contribution and lacks this one's.
    pub fn waits_for(&self, rank: usize) -> bool {
        let next = self.started(Pass::Reduce);
        self.opened > next && self.connections[rank].received == next
    }

    /// Begins a pass that is ready, and gives the bytes between the result's BTH and its ICRC.
    pub fn start(&mut self, pass: Pass) -> usize {
        let place = self.slot_of(self.started(pass));
        self.started[pass as usize] += 1;
        self.slots[place].reduce(self.arithmetic)
    }

    /// From now on the result can be sent.
    pub fn finish(&mut self, pass: Pass) {
        self.finished[pass as usize] += 1;
    }

    /// Whether there is anything to send a member once this many of its results exist.
    pub fn has_message_with(&self, to: Member, results: u64) -> bool {
        match to {
            Member::Worker(rank) => self.connections[rank].has_message(results),
            Member::Parent => self.uplink.iter().any(|uplink| uplink.has_message(results)),
        }
    }

    pub fn has_message(&self, to: Member) -> bool {
        self.has_message_with(to, self.finished(self.pass_for(to)))
    }

    pub fn next_message(&mut self, to: Member) -> Option<Message> {
        match to {
            _ if !self.has_message(to) => None,
            Member::Worker(rank) => Some(self.connections[rank].next_message()),
            Member::Parent => Some(self.uplink.as_mut()?.next_message(self.slots.len() as u64)),
        }
    }
}
