//! The end that sends the data, and knows of each packet whether it has arrived, is on its way, or is lost.

use super::{BITMAP_BEHIND, PACKETS_PER_ACK};
use crate::host::Attachment;
use crate::host::congestion::Ack;
use crate::host::endpoint::{Endpoint, Feedback, Sender};
use crate::host::path_selection::{PathSelection, PerFlow, Recycling, source_port};
use crate::host::retry_timer::RetryTimer;
use crate::host::segmentation::{PSN_WINDOW, Segmentation, psn_lead};
use crate::host::settings::{FlowKind, Nic, Transfer, Transport};
use crate::host::stats::{FlowStats, Status};
use crate::host::write_send::data_packet;
use roce_model::packet::Packet;
use roce_model::packet::roce::{Opcode, Roce, SYNDROME_SEQUENCE_ERROR};
use roce_spec::time::{LineRate, Picos};
use std::collections::{BTreeSet, VecDeque};

/// Where packets are sprayed, the first timeout is this many base round trips.
const TIMEOUT_ROUND_TRIPS: u64 = 8;
/// With fewer packets on their way, each asks for an ACK.
const FEW_PACKETS: u64 = 4 * PACKETS_PER_ACK as u64;

#[derive(Clone, Copy)]
struct Sent {
    /// When it last left, while it is on its way.
    since: Option<Picos>,
    is_repeat: bool,
    has_arrived: bool,
    bytes: u32,
    entropy: u16,
}

pub(in crate::host) struct Requester {
    segmentation: Segmentation,
    kind: FlowKind,
    paths: Box<dyn PathSelection>,
    timer: RetryTimer,
    /// When the last answer came. It can shorten the timeout, but not into the past.
    heard: Picos,
    /// The first timeout, which doubles up to the last.
    timeouts: [Picos; 2],
    /// All packets take one path, so one that is overtaken is lost.
    is_ordered: bool,
    most_outstanding: u64,
    unacknowledged: u64,
    /// From `unacknowledged` on.
    outstanding: VecDeque<Sent>,
    /// Numbers and times in the order of sending. The first is of a packet that is on its way.
    departures: VecDeque<(u64, Picos)>,
    lost: BTreeSet<u64>,
    in_flight_bytes: u64,
    released: u64,
}

impl Requester {
    pub fn new(
        transfer: &Transfer,
        nic: &Nic,
        &Attachment { rate_bps, base_rtt, .. }: &Attachment,
        entropy: u16,
    ) -> Self {
        let path_bytes = LineRate::from_bps(rate_bps).bytes_in(base_rtt);
        let is_ordered = nic.transport == Transport::Irn;
        let first_timeout = if is_ordered { nic.timeout } else { nic.timeout.min(TIMEOUT_ROUND_TRIPS * base_rtt) };
        let packet_bytes = transfer.packet_bytes.min(transfer.message_bytes);
        let most_outstanding = if is_ordered { path_bytes.div_ceil(packet_bytes.into()) } else { u64::MAX };
        Self {
            segmentation: Segmentation::new(transfer),
            kind: transfer.kind,
            paths: if is_ordered { Box::new(PerFlow(entropy)) } else { Box::new(Recycling::new(entropy)) },
            timer: RetryTimer::new(nic),
            heard: 0,
            timeouts: [first_timeout, nic.timeout],
            is_ordered,
            most_outstanding: most_outstanding.clamp(1, PSN_WINDOW - 1),
            unacknowledged: 0,
            outstanding: VecDeque::new(),
            departures: VecDeque::new(),
            lost: BTreeSet::new(),
            in_flight_bytes: 0,
            released: u64::MAX,
        }
    }

    fn unsent(&self) -> u64 {
        self.unacknowledged + self.outstanding.len() as u64
    }

    fn get(&self, number: u64) -> Option<Sent> {
        self.outstanding.get(number.checked_sub(self.unacknowledged)? as usize).copied()
    }

    /// Takes a packet off its way, unless it is known to have arrived.
    fn settle(&mut self, number: u64, has_arrived: bool) -> Option<Sent> {
        let sent = self.get(number).filter(|sent| !sent.has_arrived)?;
        self.in_flight_bytes -= sent.since.map_or(0, |_| sent.bytes.into());
        self.outstanding[(number - self.unacknowledged) as usize] = Sent { since: None, has_arrived, ..sent };
        _ = if has_arrived { self.lost.remove(&number) } else { self.lost.insert(number) };
        Some(sent)
    }

    /// Gives its payload, if that is news.
    fn on_arrival(&mut self, number: u64, is_marked: bool) -> u64 {
        let Some(sent) = self.settle(number, true) else { return 0 };
        if !is_marked && sent.since.is_some() {
            self.paths.on_clear_path(sent.entropy);
        }
        sent.bytes.into()
    }

    /// Takes for lost all that left before `time` and is still on its way.
    fn give_up_before(&mut self, time: Picos) {
        while let Some(&(number, left)) = self.departures.front() {
            match self.get(number).is_some_and(|sent| sent.since == Some(left)) {
                true if left >= time => return,
                true => _ = self.settle(number, false),
                false => {}
            }
            self.departures.pop_front();
        }
    }

    fn timeout(&self) -> Picos {
        self.timeouts[0].saturating_mul(1 << self.timer.spent.min(32)).min(self.timeouts[1])
    }
}

impl Sender for Requester {
    fn acknowledged(&self) -> u64 {
        self.unacknowledged
    }

    fn release(&mut self, packets: u64) {
        self.released = packets;
    }
}

impl Endpoint for Requester {
    fn has_packet(&self) -> bool {
        let end = self.segmentation.packets.min(self.released).min(self.unacknowledged + self.most_outstanding);
        !self.lost.is_empty() || self.unsent() < end
    }

    fn transmit(&mut self, now: Picos, stats: &mut FlowStats) -> Packet {
        let repeat = self.lost.pop_first();
        let number = repeat.unwrap_or(self.unsent());
        let fragment = self.segmentation.fragment(number);
        let (bytes, entropy) = (fragment.bytes, self.paths.entropy());
        let sent = Sent { since: Some(now), is_repeat: repeat.is_some(), has_arrived: false, bytes, entropy };
        if sent.is_repeat {
            self.outstanding[(number - self.unacknowledged) as usize] = sent;
            stats.retransmitted_frames += 1;
        } else {
            self.outstanding.push_back(sent);
            if fragment.ends_message() {
                self.segmentation.message_done(now, number + 1);
            }
        }
        self.departures.push_back((number, now));
        self.in_flight_bytes += u64::from(fragment.bytes);
        let is_few = self.in_flight_bytes < FEW_PACKETS * u64::from(bytes);
        let ack_request = self.is_ordered || sent.is_repeat || is_few || !self.has_packet();
        Packet::Roce(Roce {
            ack_request,
            source_port: source_port(entropy),
            ..data_packet(self.kind, number, &fragment)
        })
    }

    fn receive(&mut self, now: Picos, packet: &Packet, stats: &mut FlowStats) -> Feedback {
        let Packet::Roce(Roce { opcode: Opcode::SelectiveAck, psn, aeth, bitmap, becn, .. }) = *packet else {
            return Feedback::default();
        };
        let (first, is_trimmed) = (self.unacknowledged, aeth.syndrome == SYNDROME_SEQUENCE_ERROR);
        let near = |offset: i64| first.checked_add_signed(psn_lead(aeth.messages, first) + offset);
        // By Karn's rule, a packet that was sent twice is not timed.
        let left =
            near(0).and_then(|number| self.get(number)).filter(|sent| !sent.is_repeat).and_then(|sent| sent.since);
        if let Some(number) = near(0).filter(|_| is_trimmed) {
            self.settle(number, false);
        }
        let end = first.saturating_add_signed(psn_lead(psn, first)).clamp(first, self.unsent());
        let selected =
            (0..u64::BITS.into()).filter(|bit| bitmap >> bit & 1 == 1).filter_map(|bit| near(bit - BITMAP_BEHIND));
        let bytes =
            (first..end).chain(selected).map(|number| self.on_arrival(number, becn && Some(number) == near(0))).sum();
        while self.outstanding.front().is_some_and(|sent| sent.has_arrived) {
            self.outstanding.pop_front();
            self.unacknowledged += 1;
        }
        let left = left.filter(|_| !is_trimmed);
        self.give_up_before(left.filter(|_| self.is_ordered).unwrap_or(0));
        if bytes > 0 || is_trimmed {
            self.timer.progress(now, false);
            self.heard = now;
        }
        stats.acknowledged_bytes = self.segmentation.bytes_before(self.unacknowledged);
        if self.unacknowledged == self.segmentation.packets {
            stats.status = Status::Finished(now);
        }
        let ack =
            Ack { bytes, in_flight_bytes: self.in_flight_bytes, rtt: left.map(|left| now - left), ecn_echo: becn };
        Feedback { ack: (bytes > 0 || !is_trimmed).then_some(ack), loss: is_trimmed }
    }

    fn awaited_bytes(&self) -> u64 {
        self.in_flight_bytes
    }

    fn deadline(&self) -> Option<Picos> {
        self.departures.front().map(|&(_, left)| (left + self.timeout()).max(self.heard))
    }

    /// What left in the half of a timeout behind the oldest packet goes with it, for one retry.
    fn time_out(&mut self, stats: &mut FlowStats) {
        let before = self.departures.front().map_or(0, |&(_, left)| left + self.timeout() / 2 + 1);
        if self.timer.expire(stats) {
            self.give_up_before(before);
        }
    }
}
