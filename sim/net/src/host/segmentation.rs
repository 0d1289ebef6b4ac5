//! How a flow is cut into messages and packets, and how those are numbered.

use super::settings::{Amount, Transfer};
use roce_model::packet::roce::Place;
use roce_spec::time::Picos;

/// Packets are numbered from 0, and a PSN is a number's low 24 bits.
pub(super) struct Segmentation {
    packet_bytes: u64,
    message_bytes: u64,
    message_packets: u64,
    /// `u64::MAX`, as is `packets`, while a flow that is set by time has not met its end.
    total_bytes: u64,
    pub packets: u64,
    until: Picos,
}

/// A packet's share of its flow.
pub(super) struct Fragment {
    pub place: Place,
    pub offset: u64,
    pub bytes: u32,
    /// From this packet's first byte to the end of its message.
    pub rest_of_message_bytes: u32,
}

impl Fragment {
    pub fn ends_message(&self) -> bool {
        self.bytes == self.rest_of_message_bytes
    }
}

impl Segmentation {
    pub fn new(transfer: &Transfer) -> Self {
        let (packet_bytes, message_bytes) = (u64::from(transfer.packet_bytes), u64::from(transfer.message_bytes));
        let message_packets = message_bytes.div_ceil(packet_bytes);
        let (total_bytes, packets, until) = match transfer.amount {
            Amount::Bytes(bytes) => {
                let packets = bytes / message_bytes * message_packets + (bytes % message_bytes).div_ceil(packet_bytes);
                (bytes, packets, Picos::MAX)
            }
            Amount::Until(time) => (u64::MAX, u64::MAX, time),
        };
        Self { packet_bytes, message_bytes, message_packets, total_bytes, packets, until }
    }

    /// The payload in the packets before `number`.
    pub fn bytes_before(&self, number: u64) -> u64 {
        let (message, within) = (number / self.message_packets, number % self.message_packets);
        (message * self.message_bytes + within * self.packet_bytes).min(self.total_bytes)
    }

    /// The packets that the first `bytes` of the flow fill.
    pub fn packets_within(&self, bytes: u64) -> u64 {
        if bytes >= self.total_bytes {
            return self.packets;
        }
        bytes / self.message_bytes * self.message_packets + bytes % self.message_bytes / self.packet_bytes
    }

    pub fn fragment(&self, number: u64) -> Fragment {
        let (message, within) = (number / self.message_packets, number % self.message_packets);
        let offset = message * self.message_bytes + within * self.packet_bytes;
        let rest = ((message + 1) * self.message_bytes).min(self.total_bytes) - offset;
        let place = Place::new(within == 0, rest <= self.packet_bytes);
        Fragment { place, offset, bytes: rest.min(self.packet_bytes) as u32, rest_of_message_bytes: rest as u32 }
    }

    /// Notes that the message which ends before packet `number` is now wholly asked for or sent, for the first time.
    /// If the flow's time is up, that message is its last.
    pub fn message_done(&mut self, now: Picos, number: u64) {
        if now >= self.until {
            self.total_bytes = self.bytes_before(number);
            self.packets = number;
        }
    }
}

pub(super) const PSN_MASK: u32 = 0xff_ffff;
/// Half the range of a PSN: a requester may have no more packets than this outstanding.
pub(super) const PSN_WINDOW: u64 = 1 << 23;

/// How far `psn` is ahead of packet `number`. It is negative if it is behind.
pub(super) fn psn_lead(psn: u32, number: u64) -> i64 {
    i64::from((psn.wrapping_sub(number as u32) << 8) as i32 >> 8)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_psn_is_placed_across_the_wrap() {
        assert_eq!(psn_lead(2, (1 << 24) - 1), 3);
        assert_eq!(psn_lead(0xff_fffe, (5 << 24) + 1), -3);
    }
}
