//! The switch's end of its queue pair to a group's parent. It has no timer: it resends when its own workers do.

use super::connection::{Message, SYNDROME_INVALID_REQUEST};
use crate::packet::roce::{SYNDROME_ACK, SYNDROME_SEQUENCE_ERROR};

/// `acknowledged <= received <= sent`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Uplink {
    /// The next partial result to send.
    pub sent: u64,
    /// Results taken from the parent.
    pub received: u64,
    /// Those of them that an ACK has named.
    pub acknowledged: u64,
    pub ack_due: bool,
    /// After its next ACK it goes back to the oldest partial result that has no answer.
    pub retry_due: bool,
    /// It has gone back for a gap since the last result.
    gap_reported: bool,
    /// Since then, the parent has ended the job, or sent what can never be taken.
    pub refused: bool,
}

impl Uplink {
    /// The result takes the place of the partial one, which must not be sent again.
    pub fn accept(&mut self, ack_request: bool) {
        self.received += 1;
        self.ack_due |= ack_request || self.sent < self.received;
        self.sent = self.sent.max(self.received);
        (self.gap_reported, self.refused) = (false, false);
    }

    /// The parent replays a result when it gets the partial one again.
    pub fn report_gap(&mut self) {
        self.retry_due |= !std::mem::replace(&mut self.gap_reported, true);
    }

    /// ACKs and RNR NAKs tell it nothing that the results do not.
    pub fn take_answer(&mut self, syndrome: u8) {
        self.retry_due |= syndrome == SYNDROME_SEQUENCE_ERROR;
        self.refused |= syndrome >= SYNDROME_INVALID_REQUEST;
    }

    /// Whether there is anything to send once this many partial results exist.
    pub fn has_message(&self, partial_results: u64) -> bool {
        self.ack_due || self.retry_due || self.sent < partial_results
    }

    /// Only if it [has one](Self::has_message). It keeps to half the `slots`, as a worker does, if an ACK is all that takes.
    pub fn next_message(&mut self, slots: u64) -> Message {
        let is_behind = self.acknowledged < self.received && self.sent >= self.acknowledged + slots / 2;
        if !(self.ack_due || self.retry_due || is_behind) {
            self.sent += 1;
            return Message::Result { number: self.sent - 1, is_replay: false };
        }
        if self.retry_due {
            self.sent = self.received;
        }
        (self.acknowledged, self.ack_due, self.retry_due) = (self.received, false, false);
        Message::Answer { acknowledged: self.received, syndrome: SYNDROME_ACK, messages: 0 }
    }
}
