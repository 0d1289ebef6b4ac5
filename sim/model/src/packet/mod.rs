//! The frames that hosts build and read: RoCEv2 and TCP over untagged IPv4, and pauses.

pub mod int;
pub mod pause;
pub mod roce;
pub mod tcp;

use crate::frame::Frame;
use roce_spec::headers::{self, PROTOCOL_TCP, PROTOCOL_UDP};
use roce_spec::wire::{ETHERTYPE_PUSHED_TAG, TAG_BYTES};

const ETHERNET_BYTES: usize = 14;
const IPV4_BYTES: usize = 20;
/// Where the UDP or TCP header starts.
const TRANSPORT_OFFSET: usize = ETHERNET_BYTES + IPV4_BYTES;
const UDP_BYTES: usize = 8;
const ETHERTYPE_IPV4: [u8; 2] = headers::ETHERTYPE_IPV4.to_be_bytes();
const VERSION_AND_LENGTH: u8 = 0x45;
const DONT_FRAGMENT: u8 = 0x40;
const TIME_TO_LIVE: u8 = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Address {
    /// The first byte on the wire is bits 47 to 40.
    pub mac: u64,
    pub ip: [u8; 4],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ecn {
    NotCapable = 0,
    Capable1 = 1,
    Capable0 = 2,
    Congested = 3,
}

/// The fields of the Ethernet and IPv4 headers that differ between frames.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct L2L3Header {
    pub source: Address,
    pub destination: Address,
    pub dscp: u8,
    pub ecn: Ecn,
    pub identification: u16,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Packet {
    Roce(roce::Roce),
    Tcp(tcp::Segment),
}

impl Packet {
    /// `None` for any frame but RoCEv2 or TCP in untagged IPv4 without options.
    #[inline(always)]
    pub fn read(frame: &Frame) -> Option<(L2L3Header, Self)> {
        let header: [u8; TRANSPORT_OFFSET] = frame.bytes_at(0);
        if header[12..14] != ETHERTYPE_IPV4 || header[14] != VERSION_AND_LENGTH {
            return None;
        }
        let transport_bytes = (number(&header[16..18]) as u32).checked_sub(IPV4_BYTES as u32)?;
        let packet = match header[23] {
            PROTOCOL_UDP => Self::Roce(roce::Roce::read(frame, transport_bytes)?),
            PROTOCOL_TCP => Self::Tcp(tcp::Segment::read(frame, transport_bytes)?),
            _ => return None,
        };
        let l2l3 = L2L3Header {
            source: Address { mac: number(&header[6..12]), ip: frame.bytes_at(26) },
            destination: Address { mac: number(&header[0..6]), ip: frame.bytes_at(30) },
            dscp: header[15] >> 2,
            ecn: [Ecn::NotCapable, Ecn::Capable1, Ecn::Capable0, Ecn::Congested][usize::from(header[15] & 3)],
            identification: number(&header[18..20]) as u16,
        };
        Some((l2l3, packet))
    }

    /// The packet as it was sent, if the frame is RoCE and a switch has trimmed it.
    pub fn before_trimming(frame: &Frame) -> Option<roce::Roce> {
        let [ip_length, udp_length] = [16, TRANSPORT_OFFSET + 4].map(|at| number(&frame.bytes_at::<2>(at)) as u32);
        (is_udp(frame) && IPV4_BYTES as u32 + udp_length > ip_length).then(|| roce::Roce::read(frame, udp_length))?
    }

    pub fn payload_bytes(&self) -> u32 {
        match self {
            Self::Roce(roce) => roce.payload_bytes,
            Self::Tcp(segment) => segment.payload_bytes,
        }
    }

    /// Without a `payload` the frame has its true length but holds only headers, and no ICRC or TCP checksum.
    pub fn build(&self, l2l3: &L2L3Header, payload: Option<&[u8]>) -> Frame {
        match self {
            Self::Roce(roce) => roce.build(l2l3, payload),
            Self::Tcp(segment) => segment.build(l2l3, payload),
        }
    }
}

/// Whether a switch has set CE in the frame.
#[inline]
pub fn is_marked(frame: &Frame) -> bool {
    let [high, low, _, class] = frame.bytes_at(12);
    [high, low] == ETHERTYPE_IPV4 && class & 3 == Ecn::Congested as u8
}

/// Whether a host's frame is RoCE and neither TCP nor a pause, also behind the tags that a switch has pushed.
#[inline]
pub fn is_udp(frame: &Frame) -> bool {
    let mut offset = ETHERNET_BYTES - 2;
    while frame.bytes_at(offset) == ETHERTYPE_PUSHED_TAG.to_be_bytes() {
        offset += TAG_BYTES as usize;
    }
    let [high, low, .., protocol] = frame.bytes_at::<12>(offset);
    [high, low] == ETHERTYPE_IPV4 && protocol == PROTOCOL_UDP
}

impl L2L3Header {
    /// The Ethernet and IPv4 headers.
    #[inline]
    fn headers(&self, protocol: u8, transport_bytes: u32) -> [u8; TRANSPORT_OFFSET] {
        let mut header = [0; TRANSPORT_OFFSET];
        header[0..6].copy_from_slice(&self.destination.mac.to_be_bytes()[2..]);
        header[6..12].copy_from_slice(&self.source.mac.to_be_bytes()[2..]);
        header[12..14].copy_from_slice(&ETHERTYPE_IPV4);
        header[14] = VERSION_AND_LENGTH;
        header[15] = self.dscp << 2 | self.ecn as u8;
        header[16..18].copy_from_slice(&(IPV4_BYTES as u16 + transport_bytes as u16).to_be_bytes());
        header[18..20].copy_from_slice(&self.identification.to_be_bytes());
        header[20] = DONT_FRAGMENT;
        header[22] = TIME_TO_LIVE;
        header[23] = protocol;
        header[26..30].copy_from_slice(&self.source.ip);
        header[30..34].copy_from_slice(&self.destination.ip);
        let sum = checksum(0, &header[ETHERNET_BYTES..]);
        header[24..26].copy_from_slice(&sum);
        header
    }
}

/// The Internet checksum of `bytes`, and of other words that add up to `sum`.
#[inline]
pub(crate) fn checksum(mut sum: u32, bytes: &[u8]) -> [u8; 2] {
    let (words, odd) = bytes.as_chunks();
    sum += words.iter().map(|&word| u32::from(u16::from_be_bytes(word))).sum::<u32>();
    sum += odd.first().map_or(0, |&byte| u32::from(byte) << 8);
    while sum > 0xffff {
        sum = (sum & 0xffff) + (sum >> 16);
    }
    (!(sum as u16)).to_be_bytes()
}

/// A big-endian field of up to eight bytes.
#[inline(always)]
pub(crate) fn number(bytes: &[u8]) -> u64 {
    let mut word = [0; 8];
    word[8 - bytes.len()..].copy_from_slice(bytes);
    u64::from_be_bytes(word)
}
