//! A host's part in a collective: it joins the connection that sends to the one that receives, and moves real payloads.
//!
//! To the switch the two are one queue pair, whose data is for the one and whose answers are for the other.

use super::connection::Connection;
use super::contributor::Contributor;
use super::settings::Transfer;
use super::stats::Status;
use super::{FlowEvent, FrameMark, Host, HostContext, PAYLOAD};
use crate::collective::{Algorithm, Worker, WorkerResult};
use roce_model::frame::Frame;
use roce_model::packet::roce::Roce;
use roce_model::packet::{L2L3Header, Packet};
use roce_spec::time::Picos;
use std::any::Any;

/// A rank of a collective: its worker's two connections.
#[derive(Clone, Copy)]
pub(super) struct Rank {
    sender: usize,
    receiver: usize,
    /// Only a worker that uses the switch has one of its own.
    queue_pair: Option<u32>,
}

impl Host {
    /// Puts `worker` behind two connections that have not begun. `transfer` is the sender's.
    pub(crate) fn add_rank(&mut self, worker: Worker, transfer: &Transfer, [sender, receiver]: [usize; 2]) {
        let peer = if let Algorithm::Switch(peer) = worker.collective().algorithm { Some(peer.address) } else { None };
        let queue_pair = peer.map(|_| worker.member().queue_pair());
        for number in [sender, receiver] {
            let connection = &mut self.connections[number];
            connection.rank = Some(self.ranks.len() as u32);
            if let Some((peer, queue_pair)) = peer.zip(queue_pair) {
                connection.redirect(peer, queue_pair);
            }
        }
        self.ranks.push(Rank { sender, receiver, queue_pair });
        self.connections[sender].set_endpoint(Box::new(Contributor::new(worker, transfer, &self.nic)));
        self.reschedule(0, sender);
    }

    /// How the worker has fared that sends on this connection.
    pub(crate) fn worker_result(&mut self, sender: usize) -> WorkerResult {
        let status = self.connections[sender].stats.status;
        let Contributor { worker, result, complete, .. } = self.contributor(sender);
        let done = if let Status::Finished(sent) = status { complete.map(|complete| complete.max(sent)) } else { None };
        WorkerResult { done, check: worker.check, ..*result }
    }

    fn contributor(&mut self, sender: usize) -> &mut Contributor {
        let endpoint: &mut dyn Any = &mut *self.connections[sender].endpoint;
        endpoint.downcast_mut().expect("a rank's sender is a contributor")
    }

    /// The rank that a packet is for, if it is for one.
    pub(super) fn rank_for(&self, l2l3: &L2L3Header, packet: &Packet) -> Option<(Rank, Roce)> {
        let Packet::Roce(roce) = *packet else { return None };
        let rank = match self.connections.get(Connection::addressed_by(packet)?) {
            Some(connection) => &self.ranks[connection.rank? as usize],
            None => self.ranks.iter().find(|rank| rank.queue_pair == Some(roce.queue_pair))?,
        };
        (l2l3.destination == self.attachment.address).then_some((*rank, roce))
    }

    pub(super) fn receive_for_rank(
        &mut self,
        now: Picos,
        (rank, roce): (Rank, Roce),
        l2l3: &L2L3Header,
        frame: &Frame,
        context: &mut impl HostContext,
    ) {
        let (packet, frame_time) = (Packet::Roce(roce), self.rate.frame_time(frame.length()));
        let number = if roce.payload_bytes > 0 { rank.receiver } else { rank.sender };
        let Connection { binding, stats: before, .. } = self.connections[number];
        let contributor = self.contributor(rank.sender);
        if contributor.is_dead(now) {
            return;
        }
        contributor.result.receiving += frame_time;
        let payload = match contributor.worker.collective().has_payloads {
            true => roce.signed_payload(frame),
            false => Some(&PAYLOAD[..roce.payload_bytes as usize]),
        };
        let Some(payload) = payload.filter(|_| !contributor.is_misplaced(&roce)) else {
            contributor.result.refused_frames += 1;
            return;
        };
        if let Some(mark) = FrameMark::of(l2l3, &packet).filter(|_| rank.queue_pair.is_none()) {
            context.record_event(now, binding.flow, FlowEvent::Arrived(mark));
        }
        self.receive_packet(now, number, l2l3.ecn, &packet, context);
        if self.connections[number].stats.delivered_bytes > before.delivered_bytes {
            self.contributor(rank.sender).take(now, payload);
            self.reschedule(now, rank.sender);
        }
    }

    pub(super) fn build_for_rank(
        &mut self,
        now: Picos,
        rank: u32,
        l2l3: &L2L3Header,
        mut packet: Packet,
        context: &mut impl HostContext,
    ) -> Frame {
        let (Rank { sender, queue_pair, .. }, rate) = (self.ranks[rank as usize], self.rate);
        if let Some(mark) = FrameMark::of(l2l3, &packet).filter(|_| queue_pair.is_none()) {
            context.record_event(now, self.connections[sender].binding.flow, FlowEvent::Sent(mark));
        }
        let (length, real_bytes, contributor) =
            (packet.payload_bytes() as usize, self.attachment.real_bytes, self.contributor(sender));
        let frame = if contributor.worker.collective().has_payloads {
            let mut payload = vec![0; length];
            if let Packet::Roce(data @ Roce { payload_bytes: 1.., .. }) = &mut packet {
                contributor.fill(data, &mut payload);
            }
            packet.build(l2l3, Some(&payload))
        } else {
            packet.build(l2l3, real_bytes.then(|| &PAYLOAD[..length]))
        };
        contributor.result.sending += rate.frame_time(frame.length());
        frame
    }
}
