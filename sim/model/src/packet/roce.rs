//! RoCEv2 packets of the reliable connection service, and CNPs.

use super::{ETHERNET_BYTES, L2L3Header, TRANSPORT_OFFSET, UDP_BYTES, number};
use crate::frame::Frame;
use roce_spec::headers::{PROTOCOL_UDP, UDP_PORT_ROCE_V2};
use roce_spec::time::{MICROSECOND, Picos};

const BTH_BYTES: usize = 12;
const RETH_BYTES: usize = 16;
const AETH_BYTES: usize = 4;
const SELECTIVE_BYTES: usize = AETH_BYTES + size_of::<u64>();
const CNP_RESERVED_BYTES: usize = 16;
pub(crate) const ICRC_BYTES: usize = roce_spec::headers::ICRC_BYTES as usize;
const EXTENSION_OFFSET: usize = TRANSPORT_OFFSET + UDP_BYTES + BTH_BYTES;
const BECN: u8 = 0x40;
const MIG_REQ: u8 = 0x40;

/// An ACK that sets no limit on credits.
pub const SYNDROME_ACK: u8 = 0x1f;
/// A NAK for a gap in the sequence. Its PSN is the one expected.
pub const SYNDROME_SEQUENCE_ERROR: u8 = 0x60;

/// How long an RNR NAK asks the requester to wait. Any other syndrome gives `None`.
pub fn rnr_wait(syndrome: u8) -> Option<Picos> {
    // The codes run 1, 2, 3, 4, 6, 8, 12 and so on, and 0 comes last.
    let steps = match syndrome.checked_sub(0x20).filter(|&code| code < 32)? {
        0 => 1 << 16,
        1 => 1,
        code => (2 + u64::from(code % 2)) << (code / 2 - 1),
    };
    Some(steps * 10 * MICROSECOND)
}

/// Where a packet stands in its message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    First,
    Middle,
    Last,
    Only,
}

impl Place {
    pub fn new(first: bool, last: bool) -> Self {
        match (first, last) {
            (true, true) => Self::Only,
            (true, false) => Self::First,
            (false, true) => Self::Last,
            (false, false) => Self::Middle,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Opcode {
    Send(Place),
    Write(Place),
    ReadRequest,
    ReadResponse(Place),
    Acknowledge,
    /// An opcode of those that are left to manufacturers: an ACK with a bitmap of packets behind its AETH.
    SelectiveAck,
    Cnp,
}

/// Makes both directions of the mapping from one list.
macro_rules! opcode_numbers {
    ($($number:literal $name:ident $(($place:ident))?,)*) => {
        fn number(self) -> u8 {
            match self {
                $(Self::$name $((Place::$place))? => $number,)*
            }
        }

        fn from_number(number: u8) -> Option<Self> {
            match number {
                $($number => Some(Self::$name $((Place::$place))?),)*
                _ => None,
            }
        }
    };
}

impl Opcode {
    opcode_numbers! {
        0x00 Send(First), 0x01 Send(Middle), 0x02 Send(Last), 0x04 Send(Only),
        0x06 Write(First), 0x07 Write(Middle), 0x08 Write(Last), 0x0a Write(Only),
        0x0c ReadRequest,
        0x0d ReadResponse(First), 0x0e ReadResponse(Middle), 0x0f ReadResponse(Last), 0x10 ReadResponse(Only),
        0x11 Acknowledge,
        0x81 Cnp,
        0xc0 SelectiveAck,
    }

    fn extension_bytes(self) -> usize {
        match self {
            Self::Write(Place::First | Place::Only) | Self::ReadRequest => RETH_BYTES,
            Self::Send(_) | Self::Write(_) | Self::ReadResponse(Place::Middle) => 0,
            Self::ReadResponse(_) | Self::Acknowledge => AETH_BYTES,
            Self::SelectiveAck => SELECTIVE_BYTES,
            Self::Cnp => CNP_RESERVED_BYTES,
        }
    }

    /// The length of a frame with this opcode and `payload_bytes`.
    pub fn frame_bytes(self, payload_bytes: u32) -> u32 {
        (EXTENSION_OFFSET + self.extension_bytes() + ICRC_BYTES) as u32 + payload_bytes.next_multiple_of(4)
    }
}

/// The remote memory that a WRITE or a READ names.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Reth {
    pub address: u64,
    pub key: u32,
    pub bytes: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Aeth {
    pub syndrome: u8,
    /// How many messages the responder has completed. The wire has its low 24 bits.
    pub messages: u32,
}

/// Of `reth`, `aeth` and `bitmap`, only what the opcode calls for is on the wire.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Roce {
    pub source_port: u16,
    pub opcode: Opcode,
    /// MigReq, which a queue pair with no alternate path has set.
    pub migrated: bool,
    /// BECN, by which a CNP or an ACK tells the sender of congestion.
    pub becn: bool,
    pub queue_pair: u32,
    pub ack_request: bool,
    /// The wire has its low 24 bits.
    pub psn: u32,
    pub reth: Reth,
    pub aeth: Aeth,
    pub bitmap: u64,
    pub payload_bytes: u32,
}

impl Roce {
    /// A packet whose other fields are zero, but that a CNP has BECN and any other packet MigReq, as NICs do.
    pub fn new(opcode: Opcode, psn: u32) -> Self {
        let (reth, aeth) = Default::default();
        let becn = opcode == Opcode::Cnp;
        Self {
            source_port: 0,
            opcode,
            migrated: !becn,
            becn,
            queue_pair: 0,
            ack_request: false,
            psn,
            reth,
            aeth,
            bitmap: 0,
            payload_bytes: 0,
        }
    }

    #[inline(always)]
    pub(super) fn read(frame: &Frame, transport_bytes: u32) -> Option<Self> {
        let udp: [u8; UDP_BYTES] = frame.bytes_at(TRANSPORT_OFFSET);
        if udp[2..4] != UDP_PORT_ROCE_V2.to_be_bytes() {
            return None;
        }
        let bth: [u8; BTH_BYTES] = frame.bytes_at(TRANSPORT_OFFSET + UDP_BYTES);
        let opcode = Opcode::from_number(bth[0])?;
        let overhead = opcode.frame_bytes(0) - TRANSPORT_OFFSET as u32 + u32::from(bth[1] >> 4 & 3);
        let mut packet = Self {
            source_port: number(&udp[0..2]) as u16,
            migrated: bth[1] & MIG_REQ != 0,
            becn: bth[4] & BECN != 0,
            queue_pair: number(&bth[5..8]) as u32,
            ack_request: bth[8] & 0x80 != 0,
            payload_bytes: transport_bytes.checked_sub(overhead)?,
            ..Self::new(opcode, number(&bth[9..12]) as u32)
        };
        if opcode == Opcode::SelectiveAck {
            packet.bitmap = u64::from_be_bytes(frame.bytes_at(EXTENSION_OFFSET + AETH_BYTES));
        }
        if matches!(opcode.extension_bytes(), AETH_BYTES | SELECTIVE_BYTES) {
            let aeth: [u8; AETH_BYTES] = frame.bytes_at(EXTENSION_OFFSET);
            packet.aeth = Aeth { syndrome: aeth[0], messages: number(&aeth[1..]) as u32 };
        } else if opcode.extension_bytes() == RETH_BYTES && opcode != Opcode::Cnp {
            let reth: [u8; RETH_BYTES] = frame.bytes_at(EXTENSION_OFFSET);
            let (key, bytes) = (number(&reth[8..12]) as u32, number(&reth[12..]) as u32);
            packet.reth = Reth { address: number(&reth[..8]), key, bytes };
        }
        Some(packet)
    }

    /// The payload of the frame that this packet was read from, unless the ICRC is wrong or the bytes are not there.
    pub fn signed_payload<'a>(&self, frame: &'a Frame) -> Option<&'a [u8]> {
        let length = self.opcode.frame_bytes(self.payload_bytes) as usize;
        let (signed, signature) = frame.head().get(..length)?.split_last_chunk::<ICRC_BYTES>()?;
        let payload = &signed[EXTENSION_OFFSET + self.opcode.extension_bytes()..][..self.payload_bytes as usize];
        (icrc(&signed[ETHERNET_BYTES..]) == u32::from_le_bytes(*signature)).then_some(payload)
    }

    pub(super) fn build(&self, l2l3: &L2L3Header, payload: Option<&[u8]>) -> Frame {
        let length = self.opcode.frame_bytes(self.payload_bytes);
        let transport_bytes = length - TRANSPORT_OFFSET as u32;
        let mut headers = [0; EXTENSION_OFFSET + RETH_BYTES];
        headers[..TRANSPORT_OFFSET].copy_from_slice(&l2l3.headers(PROTOCOL_UDP, transport_bytes));
        headers[TRANSPORT_OFFSET..EXTENSION_OFFSET].copy_from_slice(&self.udp_and_bth(transport_bytes as u16));
        if self.opcode.extension_bytes() > 0 {
            headers[EXTENSION_OFFSET..].copy_from_slice(&self.extension());
        }
        let header_bytes = EXTENSION_OFFSET + self.opcode.extension_bytes();
        let Some(payload) = payload else {
            // Data and ACKs store as many bytes, so that the one can have the memory of the other.
            let stored = header_bytes.max(EXTENSION_OFFSET + AETH_BYTES);
            return Frame::sparse(headers[..stored].to_vec(), length).padded();
        };
        let mut bytes = Vec::with_capacity(length as usize);
        bytes.extend_from_slice(&headers[..header_bytes]);
        bytes.extend_from_slice(payload);
        bytes.resize(length as usize - ICRC_BYTES, 0);
        let icrc = icrc(&bytes[ETHERNET_BYTES..]);
        bytes.extend_from_slice(&icrc.to_le_bytes());
        Frame::new(bytes).padded()
    }

    fn udp_and_bth(&self, udp_length: u16) -> [u8; UDP_BYTES + BTH_BYTES] {
        let mut header = [0; UDP_BYTES + BTH_BYTES];
        let (udp, bth) = header.split_at_mut(UDP_BYTES);
        udp[0..2].copy_from_slice(&self.source_port.to_be_bytes());
        udp[2..4].copy_from_slice(&UDP_PORT_ROCE_V2.to_be_bytes());
        udp[4..6].copy_from_slice(&udp_length.to_be_bytes());
        let pad = self.payload_bytes.wrapping_neg() as u8 & 3;
        let flags = if self.migrated { MIG_REQ } else { 0 };
        bth[0..4].copy_from_slice(&[self.opcode.number(), flags | pad << 4, 0xff, 0xff]);
        bth[4..8].copy_from_slice(&self.queue_pair.to_be_bytes());
        bth[4] = if self.becn { BECN } else { 0 };
        bth[8..12].copy_from_slice(&self.psn.to_be_bytes());
        bth[8] = u8::from(self.ack_request) << 7;
        header
    }

    fn extension(&self) -> [u8; RETH_BYTES] {
        let mut bytes = [0; RETH_BYTES];
        if matches!(self.opcode.extension_bytes(), AETH_BYTES | SELECTIVE_BYTES) {
            bytes[..4].copy_from_slice(&self.aeth.messages.to_be_bytes());
            bytes[0] = self.aeth.syndrome;
            bytes[AETH_BYTES..SELECTIVE_BYTES].copy_from_slice(&self.bitmap.to_be_bytes());
        } else if self.opcode != Opcode::Cnp {
            bytes[..8].copy_from_slice(&self.reth.address.to_be_bytes());
            bytes[8..12].copy_from_slice(&self.reth.key.to_be_bytes());
            bytes[12..].copy_from_slice(&self.reth.bytes.to_be_bytes());
        }
        bytes
    }
}

/// The invariant CRC of a packet that runs from its IPv4 header to the end of its pad.
pub(crate) fn icrc(packet: &[u8]) -> u32 {
    /// DSCP and ECN, TTL, the IP and UDP checksums, and the BTH's FECN and BECN: what a network may change.
    const VARIANT_OFFSETS: [usize; 7] = [1, 8, 10, 11, 26, 27, 32];
    const HEADER_BYTES: usize = VARIANT_OFFSETS[6] + 1;
    let mut header = [0; HEADER_BYTES];
    header.copy_from_slice(&packet[..HEADER_BYTES]);
    for offset in VARIANT_OFFSETS {
        header[offset] = 0xff;
    }
    let mut crc = crc32fast::Hasher::new();
    for part in [&[0xff; 8], &header[..], &packet[HEADER_BYTES..]] {
        crc.update(part);
    }
    crc.finalize()
}
