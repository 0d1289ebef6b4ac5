//! Reads the frames that are meant for the peer.

use crate::frame::Frame;
use crate::packet::number;
use crate::packet::roce::{ICRC_BYTES, icrc};
use crate::parser::Headers;
use roce_spec::aggregation::{Aggregation, NO_INPUT, NO_RESULT};
use roce_spec::headers::{ETHERTYPE_IPV4, Field, Header, PROTOCOL_UDP, UDP_PORT_ROCE_V2, extension_headers};
use roce_spec::wire::is_group_address;

/// IPv4, UDP and the BTH.
pub(super) const HEADER_BYTES: usize = 40;
pub(super) const OPCODE_ACKNOWLEDGE: u8 = 0x11;
pub(super) const OPCODE_CNP: u8 = 0x81;
const OPCODE_WRITE_ONLY: u8 = 0x0a;
const LAST_WRITE_OPCODE: u8 = 0x0b;

/// What a port finds of a frame for the peer as it comes in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::switch) enum ForPeer {
    ArpRequest,
    Packet { has_good_icrc: bool },
}

pub(super) fn recognise(peer: &Aggregation, frame: &Frame, headers: &Headers) -> Option<ForPeer> {
    let field = |field| headers.field(frame, field) as u64;
    let (destination, own_ip) = (field(Field::EthDst), u64::from(peer.ip.to_bits()));
    if field(Field::VlanCount) > 1 {
        return None;
    }
    if destination == peer.mac && field(Field::Ipv4Valid) == 1 && field(Field::Ipv4Dst) == own_ip {
        let packet = network_bytes(frame, headers);
        let (covered, sent) = packet.split_at(packet.len() - ICRC_BYTES);
        return Some(ForPeer::Packet { has_good_icrc: icrc(covered).to_le_bytes() == sent });
    }
    let asked = [Field::ArpHardwareType, Field::ArpProtocolType, Field::ArpOperation, Field::ArpTargetIp].map(field);
    let is_heard = [peer.mac, 0xffff_ffff_ffff].contains(&destination) && !is_group_address(field(Field::ArpSenderMac));
    (is_heard && asked == [1, ETHERTYPE_IPV4.into(), 1, own_ip]).then_some(ForPeer::ArpRequest)
}

/// From the network header to the frame's last whole group of 4 bytes, which leaves out the padding of a 58-byte frame.
pub(super) fn network_bytes(frame: &Frame, headers: &Headers) -> Vec<u8> {
    let mut bytes = frame.to_vec().split_off(headers.ip_offset());
    bytes.truncate(bytes.len() / 4 * 4);
    bytes
}

/// A RoCE packet.
pub(super) struct Packet {
    pub source_ip: u32,
    pub queue_pair: u32,
    pub psn: u32,
    pub body: Body,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Body {
    Contribution(Contribution),
    Answer {
        syndrome: u8,
        messages: u32,
    },
    Cnp,
    /// Its lengths disagree, or the peer has no use for its opcode or syndrome. A request is not an answer or a CNP.
    Malformed {
        is_request: bool,
    },
}

/// A SEND or a WRITE. That from the parent is a result.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Contribution {
    pub shape: Shape,
    pub marks: Marks,
    pub extension: Vec<u8>,
    /// With zeros for its pad.
    pub payload: Vec<u8>,
    /// What [`Self::take_flags`] has found.
    pub has_no_input: bool,
    pub wants_no_result: bool,
}

/// What every contribution to a slot must agree on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Shape {
    pub opcode: u8,
    pub pad_bytes: u8,
    /// Between the BTH and the ICRC.
    pub body_bytes: usize,
}

impl Shape {
    const EMPTY_WRITE: Self = Self { opcode: OPCODE_WRITE_ONLY, pad_bytes: 0, body_bytes: 16 };

    pub fn has_reth(self) -> bool {
        extension_headers(self.opcode).contains(&Header::Reth)
    }

    /// Whether it is a middle or last packet of a WRITE.
    pub fn continues_write(self) -> bool {
        matches!(self.opcode, 0x07..=0x09)
    }
}

/// What a result has if any of its contributions has it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Marks {
    pub solicited: bool,
    pub ack_request: bool,
    pub ecn_capable: bool,
    pub congested: bool,
}

impl Marks {
    pub fn add(&mut self, other: Self) {
        self.solicited |= other.solicited;
        self.ack_request |= other.ack_request;
        self.ecn_capable |= other.ecn_capable;
        self.congested |= other.congested;
    }
}

impl Contribution {
    pub fn empty_write(marks: Marks) -> Self {
        let shape = Shape::EMPTY_WRITE;
        Self { shape, marks, extension: vec![0; shape.body_bytes], ..Self::default() }
    }

    /// Moves the flags out of a WRITE's offset. A worker without an input always wants the result.
    pub fn take_flags(&mut self) {
        if self.shape.has_reth() {
            let offset = number(&self.extension[..8]);
            self.extension[..8].copy_from_slice(&(offset & !(NO_INPUT | NO_RESULT)).to_be_bytes());
            self.has_no_input = offset & NO_INPUT != 0;
            self.wants_no_result = offset & NO_RESULT != 0 && !self.has_no_input;
        }
    }

    /// Only a message's last packet may be shorter than the path MTU, or padded.
    pub fn suits(&self, mtu_bytes: usize) -> bool {
        match self.shape.opcode {
            _ if self.has_no_input => self.shape == Shape::EMPTY_WRITE,
            0x00 | 0x01 | 0x06 | 0x07 => self.payload.len() == mtu_bytes && self.shape.pad_bytes == 0,
            _ => self.payload.len() <= mtu_bytes,
        }
    }
}

impl Packet {
    /// `None` unless the IPv4 packet is RoCEv2, whole and without options.
    pub fn read(bytes: &[u8]) -> Option<Self> {
        let is_plain = bytes[0] == 0x45 && number(&bytes[6..8]) & 0x3fff == 0;
        let is_roce = bytes[9] == PROTOCOL_UDP && number(&bytes[22..24]) == u64::from(UDP_PORT_ROCE_V2);
        (is_plain && is_roce).then(|| Self {
            source_ip: number(&bytes[12..16]) as u32,
            queue_pair: number(&bytes[33..36]) as u32,
            psn: number(&bytes[37..40]) as u32,
            body: body(bytes)
                .unwrap_or(Body::Malformed { is_request: ![OPCODE_ACKNOWLEDGE, OPCODE_CNP].contains(&bytes[28]) }),
        })
    }
}

fn body(bytes: &[u8]) -> Option<Body> {
    let stated = [number(&bytes[2..4]), number(&bytes[24..26]) + u64::from(Header::Ipv4.bytes())];
    let body = bytes.get(HEADER_BYTES..bytes.len() - ICRC_BYTES).filter(|_| stated == [bytes.len() as u64; 2])?;
    let (opcode, flags) = (bytes[28], bytes[29]);
    let extension_bytes: u32 = extension_headers(opcode).iter().map(|header| header.bytes()).sum();
    let (extension, payload) = body.split_at_checked(extension_bytes as usize)?;
    match opcode {
        ..=LAST_WRITE_OPCODE => {
            let (pad_bytes, ecn) = (flags >> 4 & 3, bytes[1] & 3);
            let mut padded = payload[..payload.len().checked_sub(pad_bytes.into())?].to_vec();
            padded.resize(payload.len(), 0);
            let (solicited, ack_request) = (flags >= 0x80, bytes[36] >= 0x80);
            Some(Body::Contribution(Contribution {
                shape: Shape { opcode, pad_bytes, body_bytes: body.len() },
                marks: Marks { solicited, ack_request, ecn_capable: ecn != 0, congested: ecn == 3 },
                extension: extension.to_vec(),
                payload: padded,
                ..Contribution::default()
            }))
        }
        OPCODE_ACKNOWLEDGE if payload.is_empty() && matches!(extension[0] >> 5, 0 | 1 | 3) => {
            Some(Body::Answer { syndrome: extension[0], messages: number(&extension[1..]) as u32 })
        }
        OPCODE_CNP if payload.is_empty() => Some(Body::Cnp),
        _ => None,
    }
}
