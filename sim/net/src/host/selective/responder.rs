//! The end that receives the data.

use super::{BITMAP_BEHIND, PACKETS_PER_ACK};
use crate::host::endpoint::{Endpoint, Feedback};
use crate::host::segmentation::psn_lead;
use crate::host::stats::FlowStats;
use roce_model::packet::Packet;
use roce_model::packet::roce::{Aeth, Opcode, Roce, SYNDROME_ACK, SYNDROME_SEQUENCE_ERROR};
use roce_spec::time::Picos;
use std::collections::VecDeque;

#[derive(Clone, Copy)]
struct Answer {
    aeth: Aeth,
    /// That of the data, so that answers are spread over the paths too.
    source_port: u16,
    becn: bool,
}

#[derive(Default)]
pub(in crate::host) struct Responder {
    expected: u64,
    /// From `expected` on, the payload of each packet that has come.
    held: VecDeque<Option<u32>>,
    answers: VecDeque<Answer>,
    /// The packets since the last answer, and that of the latest with the time when it is sent all the same.
    unanswered: u32,
    delayed: Option<(Answer, Picos)>,
    longest_delay: Picos,
}

impl Answer {
    fn to(&Roce { psn, source_port, becn, .. }: &Roce, syndrome: u8) -> Self {
        Self { aeth: Aeth { syndrome, messages: psn }, source_port, becn }
    }
}

impl Responder {
    pub fn new(base_rtt: Picos) -> Self {
        Self { longest_delay: base_rtt / 4, ..Self::default() }
    }

    fn send(&mut self, answer: Answer) {
        self.answers.push_back(answer);
        (self.unanswered, self.delayed) = (0, None);
    }
}

impl Endpoint for Responder {
    fn has_packet(&self) -> bool {
        !self.answers.is_empty()
    }

    fn transmit(&mut self, _now: Picos, _stats: &mut FlowStats) -> Packet {
        let Answer { aeth, source_port, becn } = self.answers.pop_front().expect("it has a packet");
        let lowest = psn_lead(aeth.messages, self.expected) - BITMAP_BEHIND;
        let places = lowest.max(0)..(lowest + i64::from(u64::BITS)).min(self.held.len() as i64);
        let bitmap =
            places.filter(|&place| self.held[place as usize].is_some()).map(|place| 1 << (place - lowest)).sum();
        Packet::Roce(Roce { aeth, bitmap, source_port, becn, ..Roce::new(Opcode::SelectiveAck, self.expected as u32) })
    }

    fn receive(&mut self, now: Picos, packet: &Packet, stats: &mut FlowStats) -> Feedback {
        let Packet::Roce(data @ Roce { opcode: Opcode::Send(_) | Opcode::Write(_), .. }) = packet else {
            return Feedback::default();
        };
        if let Ok(lead) = usize::try_from(psn_lead(data.psn, self.expected)) {
            self.held.resize(self.held.len().max(lead + 1), None);
            self.held[lead] = Some(data.payload_bytes);
        }
        while let Some(&Some(bytes)) = self.held.front() {
            self.held.pop_front();
            self.expected += 1;
            stats.delivered_bytes += u64::from(bytes);
        }
        self.unanswered += 1;
        let answer = Answer::to(data, SYNDROME_ACK);
        if data.ack_request || data.becn || self.unanswered == PACKETS_PER_ACK {
            self.send(answer);
        } else {
            self.delayed = Some((answer, now + self.longest_delay));
        }
        Feedback::default()
    }

    fn on_trimmed(&mut self, packet: &Roce) {
        self.answers.push_back(Answer::to(packet, SYNDROME_SEQUENCE_ERROR));
    }

    fn deadline(&self) -> Option<Picos> {
        self.delayed.map(|(_, time)| time)
    }

    fn time_out(&mut self, _stats: &mut FlowStats) {
        self.delayed.into_iter().for_each(|(answer, _)| self.send(answer));
    }
}
