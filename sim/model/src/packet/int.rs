//! INT-MD around a host's RoCE packet, which is whole again once that is taken off.

use super::{ETHERNET_BYTES, TRANSPORT_OFFSET, UDP_BYTES, checksum, is_udp, number};
use crate::frame::Frame;
use roce_spec::headers::UDP_PORT_ROCE_V2;
use roce_spec::int::{self, HEADER_BYTES, HEADER_WORDS, Instruction, SHIM_TYPE, TX_COUNT_BITS, TX_UNIT_BYTES};

const SHIM_OFFSET: usize = TRANSPORT_OFFSET + UDP_BYTES;
const PORT_OFFSET: usize = TRANSPORT_OFFSET + 2;
/// [`Hop::tx_bytes`] counts up to here, and then from 0.
pub const TX_BYTES_WRAP: u32 = TX_UNIT_BYTES << TX_COUNT_BITS;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Stack {
    pub instructions: u16,
    /// The newest hop first.
    pub bytes: Vec<u8>,
}

/// What was not asked for is 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Hop {
    pub egress_port: u16,
    pub latency_ns: u32,
    pub queue_bytes: u32,
    pub egress_ns: u64,
    pub rate_bps: u64,
    /// What the port has sent, with preambles and gaps.
    pub tx_bytes: u32,
}

impl Stack {
    /// In the order of the path.
    pub fn hops(&self) -> impl Iterator<Item = Hop> {
        self.bytes.rchunks_exact(4 * int::hop_words(self.instructions).max(1) as usize).map(|mut rest| {
            let mut hop = Hop::default();
            for instruction in Instruction::among(self.instructions) {
                let value = number(rest.split_off(..4 * instruction.words() as usize).unwrap_or_default());
                match instruction {
                    Instruction::Ports => hop.egress_port = value as u16,
                    Instruction::Latency => hop.latency_ns = value as u32,
                    Instruction::Queue => hop.queue_bytes = value as u32 & 0xff_ffff,
                    Instruction::EgressTime => hop.egress_ns = value,
                    Instruction::Utilisation => {
                        hop.rate_bps = int::decode_rate(value as u32 >> TX_COUNT_BITS);
                        hop.tx_bytes = (value as u32).wrapping_mul(TX_UNIT_BYTES) % TX_BYTES_WRAP;
                    }
                    Instruction::Node | Instruction::IngressTime | Instruction::WidePorts => {}
                }
            }
            hop
        })
    }

    /// Puts it into a RoCE frame, behind the UDP port that announces INT. So many more hops may add to it.
    pub fn insert(&self, frame: &Frame, udp_port: u16, hops_left: u8) -> Frame {
        let words = (HEADER_WORDS as usize + self.bytes.len() / 4) as u8;
        let ([port_high, port_low], [high, low]) = (UDP_PORT_ROCE_V2.to_be_bytes(), self.instructions.to_be_bytes());
        let hop_words = int::hop_words(self.instructions) as u8;
        let header = [
            [SHIM_TYPE, words, port_high, port_low],
            [int::VERSION << 4, 0, hop_words, hops_left],
            [high, low, 0, 0],
            [0; 4],
        ];
        let (front, back) = frame.head().split_at(SHIM_OFFSET);
        resized(frame, [front, header.as_flattened(), &self.bytes, back].concat(), udp_port)
    }

    /// The RoCE frame inside one with INT, and the stack.
    #[inline]
    pub fn remove(frame: &Frame) -> Option<(Frame, Self)> {
        let (roce, header) = (UDP_PORT_ROCE_V2.to_be_bytes(), frame.bytes_at::<10>(SHIM_OFFSET));
        if header[0] != SHIM_TYPE || header[2..4] != roce || frame.bytes_at(PORT_OFFSET) == roce || !is_udp(frame) {
            return None;
        }
        let (head, end) = (frame.head(), SHIM_OFFSET + 4 + 4 * usize::from(header[1]));
        let bytes = head.get(SHIM_OFFSET + HEADER_BYTES as usize..end)?.to_vec();
        let inner = resized(frame, [&head[..SHIM_OFFSET], &head[end..]].concat(), UDP_PORT_ROCE_V2);
        Some((inner, Self { instructions: number(&header[8..]) as u16, bytes }))
    }
}

/// The frame with a longer or shorter `head` in place of its own, and with the lengths and the port that go with that.
fn resized(frame: &Frame, mut head: Vec<u8>, udp_port: u16) -> Frame {
    let growth = head.len() as i32 - frame.head().len() as i32;
    for offset in [ETHERNET_BYTES + 2, TRANSPORT_OFFSET + 4] {
        let length = (number(&head[offset..offset + 2]) as u16).wrapping_add(growth as u16);
        head[offset..offset + 2].copy_from_slice(&length.to_be_bytes());
    }
    head[PORT_OFFSET..PORT_OFFSET + 2].copy_from_slice(&udp_port.to_be_bytes());
    head[24..26].fill(0);
    let sum = checksum(0, &head[ETHERNET_BYTES..TRANSPORT_OFFSET]);
    head[24..26].copy_from_slice(&sum);
    Frame::sparse(head, frame.length().saturating_add_signed(growth))
}
