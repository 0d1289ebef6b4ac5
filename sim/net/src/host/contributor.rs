//! A sending end of a collective's worker: a requester that sends only what its worker has ready, keeps to a
//! window, waits after an RNR NAK, and gives up when the others stay silent.

use super::endpoint::{Endpoint, Feedback, Sender};
use super::segmentation::{Segmentation, psn_lead};
use super::settings::Transfer;
use super::stats::{FlowStats, Status};
use crate::collective::Worker;
use roce_model::packet::Packet;
use roce_model::packet::roce::{Opcode, Place, Reth, Roce, rnr_wait};
use roce_spec::time::Picos;

pub(super) struct Contributor {
    requester: Box<dyn Sender>,
    segmentation: Segmentation,
    window_packets: u64,
    /// The packets whose bytes the worker has.
    ready_packets: u64,
    /// The end of the wait that an RNR NAK has asked for.
    held_until: Option<Picos>,
    timeout: Picos,
    gives_up: Picos,
    dies: Picos,
    pub timed_out: bool,
    pub rnr_naks: u64,
}

impl Contributor {
    pub fn new(worker: &Worker, transfer: &Transfer, requester: Box<dyn Sender>) -> Self {
        let mut contributor = Self {
            requester,
            segmentation: Segmentation::new(transfer),
            window_packets: worker.collective().window_packets,
            ready_packets: 0,
            held_until: None,
            timeout: worker.collective().timeout,
            gives_up: 0,
            dies: worker.member().dies.unwrap_or(Picos::MAX),
            timed_out: false,
            rnr_naks: 0,
        };
        contributor.supply(worker.last_start(), worker.ready_bytes());
        contributor
    }

    /// Where in its stream the payload begins of a data packet that it has just given.
    pub fn offset_of(&self, packet: &Roce) -> u64 {
        let acknowledged = self.requester.acknowledged();
        self.segmentation.bytes_before(acknowledged.saturating_add_signed(psn_lead(packet.psn, acknowledged)))
    }

    /// Checks `packet` if it is the switch's result `number`, and gives `None` if it would not fill its place in `memory`.
    /// A result that the worker does not want is empty. It is given the length of its place, to count as progress.
    pub fn check_result(&self, worker: &Worker, packet: Roce, number: u64, memory: Reth) -> Option<Roce> {
        let Opcode::Write(place) = packet.opcode else { return Some(packet) };
        if psn_lead(packet.psn, number) != 0 || number >= self.segmentation.packets {
            return Some(packet);
        }
        let fragment = self.segmentation.fragment(number);
        if !worker.collective().role(worker.rank(), fragment.offset).wants_result {
            let is_empty = (place, packet.reth, packet.payload_bytes) == (Place::Only, memory, 0);
            return is_empty.then_some(Roce { payload_bytes: fragment.bytes, ..packet });
        }
        let own = Reth { address: memory.address + fragment.offset, bytes: fragment.rest_of_message_bytes, ..memory };
        (matches!(place, Place::Middle | Place::Last) || packet.reth == own).then_some(packet)
    }

    /// The worker has received more, and has this much of the stream.
    pub fn supply(&mut self, now: Picos, ready_bytes: u64) {
        self.ready_packets = self.segmentation.packets_within(ready_bytes);
        self.moved(now);
    }

    fn moved(&mut self, now: Picos) {
        self.gives_up = self.gives_up.max(now + self.timeout);
        let window_end = self.requester.acknowledged().saturating_add(self.window_packets);
        self.requester.release(self.ready_packets.min(window_end));
    }

    /// When it stops for good, unless something moves.
    fn end(&self) -> Picos {
        self.gives_up.min(self.dies)
    }
}

impl Endpoint for Contributor {
    fn has_packet(&self) -> bool {
        self.held_until.is_none() && self.requester.has_packet()
    }

    fn transmit(&mut self, now: Picos, stats: &mut FlowStats) -> Packet {
        self.requester.transmit(now, stats)
    }

    fn receive(&mut self, now: Picos, packet: &Packet, stats: &mut FlowStats) -> Feedback {
        let Packet::Roce(answer @ Roce { opcode: Opcode::Acknowledge | Opcode::SelectiveAck, .. }) = *packet else {
            return Feedback::default();
        };
        let before = self.requester.acknowledged();
        if let Some(wait) = rnr_wait(answer.aeth.syndrome) {
            if psn_lead(answer.psn, before) < 0 {
                return Feedback::default();
            }
            self.held_until = Some(now + wait);
            self.rnr_naks += 1;
        }
        let feedback = self.requester.receive(now, packet, stats);
        if self.requester.acknowledged() > before {
            self.moved(now);
        }
        feedback
    }

    fn measure_rtt(&mut self) {
        self.requester.measure_rtt();
    }

    fn awaited_bytes(&self) -> u64 {
        self.requester.awaited_bytes()
    }

    fn deadline(&self) -> Option<Picos> {
        Some(self.held_until.or(self.requester.deadline()).map_or(self.end(), |own| own.min(self.end())))
    }

    fn time_out(&mut self, stats: &mut FlowStats) {
        if self.deadline() == Some(self.end()) {
            self.timed_out = self.gives_up < self.dies;
            stats.status = Status::Abandoned;
        } else if self.held_until.take().is_none() {
            self.requester.time_out(stats);
        }
    }
}
