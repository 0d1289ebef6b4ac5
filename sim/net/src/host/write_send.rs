//! The two ends of RC WRITE and SEND: the requester sends the data, and the responder acknowledges it.

use super::congestion::Ack;
use super::endpoint::{Endpoint, Feedback, Sender};
use super::loss_recovery::{Arrival, GoBackN, LossRecovery, Reassembly};
use super::retry_timer::RetryTimer;
use super::rtt::RttSampler;
use super::segmentation::{Fragment, PSN_WINDOW, Segmentation, psn_lead};
use super::settings::{FlowKind, Nic, Transfer};
use super::stats::{FlowStats, Status};
use roce_model::packet::Packet;
use roce_model::packet::roce::{Aeth, Opcode, Place, Reth, Roce, SYNDROME_ACK, SYNDROME_SEQUENCE_ERROR, rnr_wait};
use roce_spec::time::Picos;

/// The remote memory at `offset` in a flow's buffer.
pub(super) fn remote_memory(offset: u64, bytes: u32) -> Reth {
    Reth { address: 0x1_0000_0000 + offset, key: 0x100, bytes }
}

pub(super) fn data_packet(kind: FlowKind, number: u64, fragment: &Fragment) -> Roce {
    let opcode = if kind == FlowKind::Send { Opcode::Send(fragment.place) } else { Opcode::Write(fragment.place) };
    let reth = remote_memory(fragment.offset, fragment.rest_of_message_bytes);
    Roce { reth, payload_bytes: fragment.bytes, ..Roce::new(opcode, number as u32) }
}

pub(super) struct Requester<R = GoBackN> {
    segmentation: Segmentation,
    kind: FlowKind,
    ack_every: u64,
    timer: RetryTimer,
    recovery: R,
    /// Only for a congestion control that asks for it.
    rtt: Option<Box<RttSampler>>,
    /// The first packet that no request for an ACK has covered since the last loss.
    asked: u64,
    /// The first packet that may not be sent yet.
    released: u64,
}

impl<R: LossRecovery> Requester<R> {
    pub fn new(transfer: &Transfer, nic: &Nic) -> Self {
        Self {
            segmentation: Segmentation::new(transfer),
            kind: transfer.kind,
            ack_every: nic.ack_every,
            timer: RetryTimer::new(nic),
            recovery: R::default(),
            rtt: None,
            asked: 0,
            released: u64::MAX,
        }
    }

    fn begin_retry(&mut self) {
        self.asked = self.acknowledged();
        self.timer.deadline = None;
        self.rtt.iter_mut().for_each(|rtt| rtt.on_retransmission());
    }
}

impl<R: LossRecovery> Sender for Requester<R> {
    fn acknowledged(&self) -> u64 {
        self.recovery.unacknowledged()
    }

    /// The last of those asks for an ACK, so that its loss is noticed.
    fn release(&mut self, packets: u64) {
        self.released = packets;
    }
}

impl<R: LossRecovery> Endpoint for Requester<R> {
    fn has_packet(&self) -> bool {
        let next = self.recovery.next();
        next < self.segmentation.packets.min(self.released) && next - self.acknowledged() < PSN_WINDOW - 1
    }

    fn transmit(&mut self, now: Picos, stats: &mut FlowStats) -> Packet {
        let number = self.recovery.next();
        let (fragment, is_retransmission) = (self.segmentation.fragment(number), number < self.recovery.unsent());
        // The first packet of a retry asks too, so that a flow that gets only a few packets through sees progress.
        let ack_request = fragment.ends_message()
            || number + 1 >= (self.asked + self.ack_every).min(self.released)
            || (number == self.acknowledged() && is_retransmission);
        self.recovery.on_send(1);
        if ack_request {
            self.asked = number + 1;
            self.timer.arm(now, 0);
        }
        if is_retransmission {
            stats.retransmitted_frames += 1;
        } else {
            self.rtt.iter_mut().filter(|_| ack_request).for_each(|rtt| rtt.on_send(now, number));
            if fragment.ends_message() {
                self.segmentation.message_done(now, number + 1);
            }
        }
        Packet::Roce(Roce { ack_request, ..data_packet(self.kind, number, &fragment) })
    }

    fn receive(&mut self, now: Picos, packet: &Packet, stats: &mut FlowStats) -> Feedback {
        let Packet::Roce(Roce { opcode: Opcode::Acknowledge, psn, aeth, becn, .. }) = *packet else {
            return Feedback::default();
        };
        let gap = aeth.syndrome == SYNDROME_SEQUENCE_ERROR;
        // Either NAK covers the packets before its own, and neither restores a retry.
        let nak = gap || rnr_wait(aeth.syndrome).is_some();
        let Ok(covered) = u64::try_from(psn_lead(psn, self.acknowledged()) + i64::from(!nak)) else {
            return Feedback::default();
        };
        let (end, bytes_before) = (self.acknowledged() + covered, stats.acknowledged_bytes);
        if covered > 0 {
            self.recovery.on_ack(end);
            if !nak {
                self.timer.progress(now, self.asked > end);
            }
            stats.acknowledged_bytes = self.segmentation.bytes_before(end);
        }
        // A NAK answers a later packet than those that it covers, so it times none of them.
        let rtt = self.rtt.as_mut().and_then(|rtt| rtt.on_ack(now, end)).filter(|_| !nak);
        if end == self.segmentation.packets {
            stats.status = Status::Finished(now);
        } else if nak {
            if gap {
                self.timer.gap(stats);
            }
            self.recovery.on_nak(end);
            self.begin_retry();
        }
        let (bytes, in_flight_bytes) = (stats.acknowledged_bytes - bytes_before, self.awaited_bytes());
        Feedback { ack: Some(Ack { bytes, in_flight_bytes, rtt, ecn_echo: becn }), loss: gap }
    }

    fn measure_rtt(&mut self) {
        self.rtt = Some(Box::default());
    }

    fn awaited_bytes(&self) -> u64 {
        let first = self.acknowledged();
        let end = if self.asked > first { self.recovery.next() } else { first };
        self.segmentation.bytes_before(end) - self.segmentation.bytes_before(first)
    }

    fn deadline(&self) -> Option<Picos> {
        self.timer.deadline
    }

    fn time_out(&mut self, stats: &mut FlowStats) {
        if self.timer.expire(stats) {
            self.recovery.on_timeout();
            self.begin_retry();
        }
    }
}

/// Answers that wait for the link merge into one, which is made as it leaves.
#[derive(Default)]
pub(super) struct Responder<R: LossRecovery = GoBackN> {
    reassembly: R::Reassembly,
    messages: u32,
    nak_due: bool,
    ack_due: bool,
    /// A packet since the last answer had a mark to echo.
    is_marked: bool,
}

impl<R: LossRecovery> Endpoint for Responder<R> {
    fn has_packet(&self) -> bool {
        self.ack_due || self.nak_due
    }

    fn transmit(&mut self, _now: Picos, _stats: &mut FlowStats) -> Packet {
        let expected = self.reassembly.expected();
        let (syndrome, number) =
            if self.nak_due { (SYNDROME_SEQUENCE_ERROR, expected) } else { (SYNDROME_ACK, expected - 1) };
        (self.ack_due, self.nak_due) = (false, false);
        let aeth = Aeth { syndrome, messages: self.messages };
        let becn = std::mem::take(&mut self.is_marked);
        Packet::Roce(Roce { aeth, becn, ..Roce::new(Opcode::Acknowledge, number as u32) })
    }

    fn receive(&mut self, _now: Picos, packet: &Packet, stats: &mut FlowStats) -> Feedback {
        if let Packet::Roce(data @ Roce { opcode: Opcode::Send(place) | Opcode::Write(place), .. }) = packet {
            self.is_marked |= data.becn;
            match self.reassembly.on_packet(psn_lead(data.psn, self.reassembly.expected())) {
                Arrival::OutOfOrder { nak } => self.nak_due |= nak,
                Arrival::Duplicate => self.ack_due |= data.ack_request,
                Arrival::Kept => {
                    self.messages = self.messages.wrapping_add(matches!(place, Place::Last | Place::Only).into());
                    (self.nak_due, self.ack_due) = (false, self.ack_due || data.ack_request);
                    stats.delivered_bytes += u64::from(data.payload_bytes);
                }
            }
        }
        Feedback::default()
    }
}

#[cfg(test)]
mod tests {
    use super::super::settings::Amount;
    use super::*;

    #[test]
    fn each_ack_reports_its_bytes_round_trip_and_echo_and_a_retransmission_is_not_timed() {
        let transfer = Transfer {
            kind: FlowKind::Write,
            amount: Amount::Bytes(8000),
            start: 0,
            dscp: 26,
            packet_bytes: 1000,
            message_bytes: 8000,
            rate_bps: None,
            window_bytes: None,
        };
        let (mut requester, stats) = (<Requester>::new(&transfer, &Nic::default()), &mut FlowStats::default());
        requester.measure_rtt();
        let answer = |syndrome, psn, becn| {
            Packet::Roce(Roce { aeth: Aeth { syndrome, messages: 0 }, becn, ..Roce::new(Opcode::Acknowledge, psn) })
        };
        (0..4).for_each(|number| _ = requester.transmit(10 * number, stats));

        let Feedback { ack, loss } = requester.receive(100, &answer(SYNDROME_ACK, 1, true), stats);
        assert_eq!(
            (ack, loss),
            (Some(Ack { bytes: 2000, in_flight_bytes: 2000, rtt: Some(90), ecn_echo: true }), false)
        );
        let Feedback { ack, loss } = requester.receive(110, &answer(SYNDROME_SEQUENCE_ERROR, 2, false), stats);
        assert_eq!((ack, loss), (Some(Ack { bytes: 0, in_flight_bytes: 0, rtt: None, ecn_echo: false }), true));

        (0..3).for_each(|number| _ = requester.transmit(200 + 10 * number, stats));
        assert_eq!(stats.retransmitted_frames, 2);
        let mut rtt = |now, psn| requester.receive(now, &answer(SYNDROME_ACK, psn, false), stats).ack.unwrap().rtt;
        assert_eq!([rtt(300, 3), rtt(305, 4)], [None, Some(85)]);
    }
}
