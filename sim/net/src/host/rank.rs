//! A host's part in a collective: it joins the connections that send to those that receive, and moves real payloads.
//!
//! To the switch a sender and a receiver are one queue pair, whose data is for the one and whose answers are for the other.

use super::connection::Connection;
use super::contributor::Contributor;
use super::segmentation::PSN_MASK;
use super::settings::{Transfer, Transport};
use super::stats::Status;
use super::transmit::PAYLOAD;
use super::{FlowEvent, FrameId, Host, HostContext};
use crate::collective::{Role, Worker, WorkerResult};
use roce_model::frame::Frame;
use roce_model::packet::roce::{Opcode, Place, Reth, Roce};
use roce_model::packet::{L2L3Header, Packet};
use roce_spec::aggregation::{NO_INPUT, NO_RESULT};
use roce_spec::time::Picos;
use std::any::Any;
use std::borrow::Cow;
use std::collections::BTreeMap;

/// A stage of a collective's worker, and the connections of its streams.
pub(super) struct Rank {
    worker: Worker,
    senders: Vec<usize>,
    receivers: Vec<usize>,
    /// Only for a worker that uses the switch: its queue pair, where results are written, and how many have come.
    in_switch: Option<(u32, Reth, u64)>,
    /// By connection and PSN, the payloads that have come ahead of an earlier one.
    early: BTreeMap<(usize, u32), Cow<'static, [u8]>>,
    /// `done` is when all that it receives had come.
    result: WorkerResult,
}

fn contributor(connection: &mut Connection) -> &mut Contributor {
    let endpoint: &mut dyn Any = &mut *connection.endpoint;
    endpoint.downcast_mut().expect("a rank's sender is a contributor")
}

/// To the switch a WRITE names only an offset, with the flags of the worker's role.
fn address_to_switch(packet: &mut Roce, offset: u64, role: Role) {
    if role.has_input {
        packet.reth = Reth { address: offset | (NO_RESULT * u64::from(!role.wants_result)), key: 0, ..packet.reth };
    } else {
        (packet.opcode, packet.payload_bytes) = (Opcode::Write(Place::Only), 0);
        packet.reth = Reth { address: NO_INPUT, key: 0, bytes: 0 };
    }
}

impl Host {
    /// Puts `worker` behind connections that have not begun. Each sender comes with what it sends.
    pub(crate) fn add_rank(&mut self, worker: Worker, senders: Vec<(usize, Transfer)>, receivers: Vec<usize>) {
        let (collective, own) = (worker.collective(), worker.rank());
        let peer = collective.peer_of(own).map(|peer| peer.address);
        for &number in senders.iter().map(|(number, _)| number).chain(&receivers) {
            self.connections[number].rank = Some(self.ranks.len() as u32);
            if let Some(peer) = peer {
                self.connections[number].redirect(peer, collective.queue_pair(own));
            }
        }
        for &(sender, transfer) in &senders {
            let requester = self.connections[sender].binding.sender(&transfer, &self.nic, &self.attachment);
            self.connections[sender].set_endpoint(Box::new(Contributor::new(&worker, &transfer, requester)));
            self.reschedule(0, sender);
        }
        self.ranks.push(Rank {
            in_switch: peer.map(|_| (collective.queue_pair(own), collective.memory(own), 0)),
            result: WorkerResult { done: worker.has_received_all().then_some(0), ..WorkerResult::default() },
            senders: senders.into_iter().map(|(number, _)| number).collect(),
            receivers,
            early: BTreeMap::new(),
            worker,
        });
    }

    /// How the stage has fared that has this connection.
    pub(crate) fn stage_result(&mut self, connection: usize) -> WorkerResult {
        let Some(rank) = self.connections[connection].rank.map(|rank| &self.ranks[rank as usize]) else {
            return WorkerResult::default();
        };
        let of_sender = |&sender: &usize| {
            let done = if let Status::Finished(at) = self.connections[sender].stats.status { Some(at) } else { None };
            let Contributor { timed_out, rnr_naks, .. } = *contributor(&mut self.connections[sender]);
            WorkerResult { done, timed_out, rnr_naks, ..WorkerResult::default() }
        };
        rank.senders
            .iter()
            .map(of_sender)
            .fold(WorkerResult { check: rank.worker.check, ..rank.result }, WorkerResult::with)
    }

    /// The rank and the connection that a packet is for, if it is for a rank.
    pub(super) fn rank_for(&self, packet: &Packet) -> Option<(usize, usize, Roce)> {
        let Packet::Roce(roce) = *packet else { return None };
        let number = Connection::addressed_by(packet)?;
        if let Some(connection) = self.connections.get(number) {
            return Some((connection.rank? as usize, number, roce));
        }
        let index =
            self.ranks.iter().position(|rank| rank.in_switch.is_some_and(|(own, ..)| own == roce.queue_pair))?;
        let Rank { senders, receivers, .. } = &self.ranks[index];
        Some((
            index,
            if matches!(roce.opcode, Opcode::Send(_) | Opcode::Write(_)) { receivers[0] } else { senders[0] },
            roce,
        ))
    }

    pub(super) fn receive_for_rank(
        &mut self,
        now: Picos,
        (index, number, roce): (usize, usize, Roce),
        l2l3: &L2L3Header,
        frame: &Frame,
        context: &mut impl HostContext,
    ) {
        let rank = &mut self.ranks[index];
        if rank.worker.member().dies.is_some_and(|dies| dies <= now) {
            return;
        }
        let Connection { binding, stats: before, .. } = self.connections[number];
        rank.result.receiving += if binding.is_inside_server { 0 } else { self.rate.frame_time(frame.length()) };
        let payload = match rank.worker.collective().has_payloads {
            true => roce.signed_payload(frame),
            false => Some(&PAYLOAD[..roce.payload_bytes as usize]),
        };
        let checked = rank.in_switch.map_or(Some(roce), |(_, memory, results)| {
            contributor(&mut self.connections[rank.senders[0]]).check_result(&rank.worker, roce, results, memory)
        });
        let Some((payload, checked)) = payload.zip(checked) else {
            rank.result.refused_frames += 1;
            return;
        };
        let payload = if payload.is_empty() { &PAYLOAD[..checked.payload_bytes as usize] } else { payload };
        let packet = Packet::Roce(checked);
        let frame_id = FrameId::of(l2l3, &packet).filter(|_| rank.in_switch.is_none());
        self.record_frame(now, number, frame_id.map(FlowEvent::Arrived), context);
        self.receive_packet(now, number, l2l3.ecn, &packet, context);
        let (rank, stats) = (&mut self.ranks[index], &self.connections[number].stats);
        if stats.acknowledged_bytes > before.acknowledged_bytes {
            let acknowledged = rank.senders.iter().map(|&sender| self.connections[sender].stats.acknowledged_bytes);
            rank.worker.forget(acknowledged.min().unwrap_or(0));
        } else if stats.delivered_bytes > before.delivered_bytes {
            let (mut left, mut psn) = (stats.delivered_bytes - before.delivered_bytes - payload.len() as u64, roce.psn);
            self.take_payload(now, index, number, payload);
            while left > 0 {
                psn = (psn + 1) & PSN_MASK;
                let Some(early) = self.ranks[index].early.remove(&(number, psn)) else { return };
                self.take_payload(now, index, number, &early);
                left -= early.len() as u64;
            }
        } else if binding.protocol.transport != Transport::Rc && !payload.is_empty() {
            let has_payloads = rank.worker.collective().has_payloads;
            let kept = if has_payloads { payload.to_vec().into() } else { PAYLOAD[..payload.len()].into() };
            rank.early.insert((number, roce.psn), kept);
        }
    }

    /// Gives a worker what one of its receivers has accepted, and its senders what follows from that.
    fn take_payload(&mut self, now: Picos, index: usize, receiver: usize, payload: &[u8]) {
        let rank = &mut self.ranks[index];
        rank.worker.take(rank.receivers.iter().take_while(|&&other| other != receiver).count(), payload);
        rank.in_switch.iter_mut().for_each(|(.., results)| *results += 1);
        rank.result.done = rank.result.done.or(rank.worker.has_received_all().then_some(now));
        let ready_bytes = rank.worker.ready_bytes();
        for place in 0..rank.senders.len() {
            let sender = self.ranks[index].senders[place];
            contributor(&mut self.connections[sender]).supply(now, ready_bytes);
            self.reschedule(now, sender);
        }
    }

    pub(super) fn build_for_rank(
        &mut self,
        now: Picos,
        (index, number): (usize, usize),
        l2l3: &L2L3Header,
        mut packet: Packet,
        context: &mut impl HostContext,
    ) -> Frame {
        let frame_id = FrameId::of(l2l3, &packet).filter(|_| self.ranks[index].in_switch.is_none());
        self.record_frame(now, number, frame_id.map(FlowEvent::Sent), context);
        let (length, rank, connection) =
            (packet.payload_bytes() as usize, &mut self.ranks[index], &mut self.connections[number]);
        let frame = if rank.worker.collective().has_payloads {
            let mut payload = vec![0; length];
            if let Packet::Roce(data @ Roce { payload_bytes: 1.., .. }) = &mut packet {
                let offset = contributor(connection).offset_of(data);
                if rank.in_switch.is_some() {
                    address_to_switch(data, offset, rank.worker.collective().role(rank.worker.rank(), offset));
                    payload.truncate(data.payload_bytes as usize);
                }
                rank.worker.read(offset, &mut payload);
            }
            packet.build(l2l3, Some(&payload))
        } else {
            packet.build(l2l3, self.attachment.real_bytes.then(|| &PAYLOAD[..length]))
        };
        rank.result.sending +=
            if connection.binding.is_inside_server { 0 } else { self.rate.frame_time(frame.length()) };
        frame
    }
}
