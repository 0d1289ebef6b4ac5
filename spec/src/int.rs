//! In-band network telemetry: the INT-MD 2.1 header behind UDP, and a design's settings for it.

use crate::headers::After;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::net::Ipv4Addr;

/// The shim and the INT-MD header, which the stack follows.
pub const HEADER_BYTES: u32 = 16;
/// The shim's length counts this much beside the stack.
pub const HEADER_WORDS: u32 = 3;
/// The shim's first byte: INT-MD, with the original UDP port in the shim and the original payload behind the stack.
pub const SHIM_TYPE: u8 = 0x14;
pub const VERSION: u8 = 2;
/// The most that a hop adds. A frame that asks for more passes unchanged.
pub const MAX_HOP_WORDS: u32 = 12;
pub const DEFAULT_UDP_PORT: u16 = 9555;
pub const DEFAULT_MAX_HOPS: u8 = 8;
/// The word of [`Instruction::Utilisation`] has the port's rate above a count of this many bits, in units of these bytes.
pub const TX_COUNT_BITS: u32 = 20;
pub const TX_UNIT_BYTES: u32 = 16;
const RATE_MANTISSA_BITS: u32 = 9;
/// The metadata by which a design's tables pick the flows of a source.
pub(crate) const SOURCE_METADATA: &str = "int_source";

/// What a hop can add to the stack, in the order of the bitmap and of the stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Instruction {
    /// The node ID.
    Node,
    /// The ingress and the egress port, in 16 bits each.
    Ports,
    /// Nanoseconds from the tables to the scheduler's pick.
    Latency,
    /// The queue's number, and the bytes behind the frame.
    Queue,
    /// Nanoseconds from reset to the tables.
    IngressTime,
    /// Nanoseconds from reset to the scheduler's pick.
    EgressTime,
    /// The two ports again, in 32 bits each.
    WidePorts,
    /// The egress port's rate, and a count of what it has sent.
    Utilisation,
}

impl Instruction {
    pub const ALL: [Self; 8] = {
        use Instruction::*;
        [Node, Ports, Latency, Queue, IngressTime, EgressTime, WidePorts, Utilisation]
    };

    pub const fn mask(self) -> u16 {
        0x8000 >> self as u16
    }

    pub fn words(self) -> u32 {
        if matches!(self, Self::IngressTime | Self::EgressTime | Self::WidePorts) { 2 } else { 1 }
    }

    pub fn among(bitmap: u16) -> impl Iterator<Item = Self> {
        Self::ALL.into_iter().filter(move |instruction| bitmap & instruction.mask() != 0)
    }
}

/// What each hop adds for a bitmap of instructions.
pub fn hop_words(bitmap: u16) -> u32 {
    Instruction::among(bitmap).map(Instruction::words).sum()
}

/// A rate in 12 bits: a power of ten in the top three, and below it that many Mb/s.
pub fn encode_rate(rate_bps: u64) -> u32 {
    let mantissa = |exponent: u32| (2 * rate_bps / 10_u64.pow(6 + exponent)).div_ceil(2) as u32;
    let exponent = (0..7).find(|&exponent| mantissa(exponent) >> RATE_MANTISSA_BITS == 0).unwrap_or(7);
    exponent << RATE_MANTISSA_BITS | mantissa(exponent)
}

pub fn decode_rate(code: u32) -> u64 {
    u64::from(code % (1 << RATE_MANTISSA_BITS)) * 10_u64.pow(6 + (code >> RATE_MANTISSA_BITS))
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Int {
    pub node_id: u32,
    pub udp_port: u16,
    /// What a source asks for, and for how many hops. A sink removes a stack of up to that size.
    pub instructions: u16,
    pub max_hops: u8,
    pub sink_ports: Vec<usize>,
    pub collector: Option<Collector>,
}

/// Where a sink sends its reports.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Collector {
    pub port: usize,
    pub mac: u64,
    pub ip: Ipv4Addr,
    pub udp_port: u16,
    pub source_mac: u64,
    pub source_ip: Ipv4Addr,
}

impl Int {
    pub fn trigger(&self) -> After {
        After::UdpPort(self.udp_port)
    }

    /// The header and a full stack.
    pub fn most_bytes(&self) -> u32 {
        HEADER_BYTES + 4 * hop_words(self.instructions) * u32::from(self.max_hops)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ethernets_rates_are_kept_exactly() {
        for megabits in [10, 100, 1_000, 2_500, 25_000, 56_000, 100_000, 400_000, 800_000, 1_600_000] {
            assert_eq!(decode_rate(encode_rate(megabits * 1_000_000)), megabits * 1_000_000);
        }
        assert_eq!(encode_rate(100_000_000_000), 3 << 9 | 100);
    }
}
