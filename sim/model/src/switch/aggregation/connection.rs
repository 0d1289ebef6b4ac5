//! The switch's end of one worker's queue pair. Packets are numbered from 0, which is the group's start PSN.

use crate::packet::roce::{SYNDROME_ACK, SYNDROME_SEQUENCE_ERROR};
use std::ops::Range;

/// The NAK that a NIC does not retry.
pub(super) const SYNDROME_INVALID_REQUEST: u8 = 0x61;

/// `acknowledged <= sent <= received`, and the replays lie between the first two.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Connection {
    /// Contributions taken.
    pub received: u64,
    /// Results sent at least once.
    pub sent: u64,
    /// Results that the worker has.
    pub acknowledged: u64,
    replays: Range<u64>,
    /// A NAK has been asked for since the last contribution.
    gap_reported: bool,
    /// Since then, its next packet has been one that could never be taken.
    pub refused: bool,
    /// Its last contribution asked for an empty result, which holds to the end of that message.
    pub wants_no_result: bool,
    pub cnp_due: bool,
    pub ack_due: bool,
    nak_due: Option<u8>,
    /// The MSN of the worker's last answer.
    messages: u32,
}

/// What a worker or the parent is sent. To the parent, a result is the partial one of this switch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Message {
    Result {
        number: u64,
        is_replay: bool,
    },
    /// An ACK names the last of the `acknowledged` packets, and a NAK the one after it.
    Answer {
        acknowledged: u64,
        syndrome: u8,
        messages: u32,
    },
    Cnp,
}

pub(super) fn is_ack(syndrome: u8) -> bool {
    syndrome < 0x20
}

impl Connection {
    pub fn accept(&mut self, wants_no_result: bool) {
        self.received += 1;
        self.wants_no_result = wants_no_result;
        (self.gap_reported, self.refused) = (false, false);
    }

    pub fn refuse(&mut self) {
        self.refused = true;
        self.end_job();
    }

    /// Fails the worker's oldest request, and with it its queue pair.
    pub fn end_job(&mut self) {
        self.nak_due = Some(SYNDROME_INVALID_REQUEST);
    }

    /// The NAK goes to the oldest result that the worker lacks: one at the missing PSN would complete those before it.
    pub fn report_gap(&mut self) {
        if !std::mem::replace(&mut self.gap_reported, true) {
            self.nak_due = Some(SYNDROME_SEQUENCE_ERROR);
        }
    }

    /// Keeps the queue pair alive while it waits for other workers: an RNR NAK costs it no retry.
    pub fn send_rnr_nak(&mut self, rnr_timer: u8) {
        (self.ack_due, self.nak_due) = (true, Some(0x20 | rnr_timer));
    }

    pub fn replay(&mut self, number: u64) {
        let first = if self.replays.is_empty() { number } else { self.replays.start.min(number) };
        self.replays = first..number + 1;
    }

    /// The worker has this many results, and its answer goes back to it.
    pub fn reflect(&mut self, acknowledged: u64, syndrome: u8, messages: u32) {
        (self.acknowledged, self.messages) = (acknowledged, messages);
        self.replays = self.replays.start.max(acknowledged)..self.replays.end.max(acknowledged);
        if is_ack(syndrome) {
            self.ack_due = true;
        } else {
            self.nak_due = Some(syndrome);
        }
    }

    /// Whether there is anything to send once this many results exist.
    pub fn has_message(&self, results: u64) -> bool {
        self.cnp_due || self.ack_due || self.nak_due.is_some() || !self.replays.is_empty() || self.sent < results
    }

    /// Only if it [has one](Self::has_message).
    pub fn next_message(&mut self) -> Message {
        let Self { acknowledged, messages, .. } = *self;
        if std::mem::take(&mut self.cnp_due) {
            Message::Cnp
        } else if std::mem::take(&mut self.ack_due) {
            Message::Answer { acknowledged, syndrome: SYNDROME_ACK, messages }
        } else if let Some(syndrome) = self.nak_due.take() {
            Message::Answer { acknowledged, syndrome, messages }
        } else if let Some(number) = self.replays.next() {
            Message::Result { number, is_replay: true }
        } else {
            self.sent += 1;
            Message::Result { number: self.sent - 1, is_replay: false }
        }
    }
}
