//! Builds the frames that the peer sends.

use super::connection::{Message, is_ack};
use super::packets::{Contribution, HEADER_BYTES, OPCODE_ACKNOWLEDGE, OPCODE_CNP};
use super::session::Session;
use super::slot::Member;
use crate::frame::Frame;
use crate::packet::roce::{ICRC_BYTES, icrc};
use crate::packet::{checksum, number};
use roce_spec::aggregation::{Aggregation, SOURCE_PORT, TIME_TO_LIVE, Worker};
use roce_spec::headers::{ETHERTYPE_ARP, ETHERTYPE_IPV4, PROTOCOL_UDP, UDP_PORT_ROCE_V2};
use roce_spec::wire::ETHERTYPE_PUSHED_TAG;

const ECT: u8 = 2;
const CE: u8 = 3;

pub(super) struct HeaderBuilder {
    pub peer: Aggregation,
    /// Of the peer's DSCP. It is also the PCP of its tags.
    pub priority: usize,
    pub forced_ack_mask: u32,
}

/// Who asked for the peer's address.
#[derive(Clone, Copy)]
pub(super) struct ArpRequester {
    pub mac: u64,
    pub ip: u32,
    pub vlan: Option<u16>,
}

/// The fields of the BTH that are not the same in all of a worker's packets, and what follows it.
#[derive(Default)]
struct Transport {
    opcode: u8,
    solicited: bool,
    pad_bytes: u8,
    ack_request: bool,
    psn: u32,
    body: Vec<u8>,
}

impl HeaderBuilder {
    pub fn arp_reply(&self, requester: ArpRequester) -> Frame {
        let mut bytes = self.ethernet(requester.mac, requester.vlan, ETHERTYPE_ARP);
        bytes.extend([0, 1, 0x08, 0x00, 6, 4, 0, 2]);
        for (mac, ip) in [(self.peer.mac, self.peer.ip.to_bits()), (requester.mac, requester.ip)] {
            bytes.extend(&mac.to_be_bytes()[2..]);
            bytes.extend(ip.to_be_bytes());
        }
        bytes.resize(bytes.len() + 16, 0);
        Frame::new(bytes).padded()
    }

    /// The frame, and whether `mark` has changed its ECN field.
    pub fn message(
        &self,
        session: &Session,
        (to, worker): (Member, &Worker),
        message: Message,
        mark: bool,
    ) -> (Frame, bool) {
        let (transport, ecn) = match message {
            Message::Cnp => (Transport { opcode: OPCODE_CNP, body: vec![0; 16], ..Transport::default() }, 0),
            Message::Answer { acknowledged, syndrome, messages } => {
                let psn = session.psn(acknowledged.wrapping_sub(is_ack(syndrome).into()));
                let body = (u32::from(syndrome) << 24 | messages).to_be_bytes().into();
                (Transport { opcode: OPCODE_ACKNOWLEDGE, psn, body, ..Transport::default() }, 0)
            }
            Message::Result { number, is_replay } => {
                self.result(session.slot(number).packet_for(to), worker, session.psn(number), is_replay)
            }
        };
        let is_marked = mark && ecn == ECT;
        let mut bytes = self.ethernet(worker.mac, worker.vlan, ETHERTYPE_IPV4);
        bytes.extend(self.packet(worker, if is_marked { CE } else { ecn }, transport));
        (Frame::new(bytes).padded(), is_marked)
    }

    fn result(&self, packet: Contribution, worker: &Worker, psn: u32, is_replay: bool) -> (Transport, u8) {
        let Contribution { shape, marks, extension, payload, .. } = packet;
        let mut body = [extension, payload].concat();
        if shape.has_reth() {
            let address = number(&body[..8]).wrapping_add(worker.address);
            body[..8].copy_from_slice(&address.to_be_bytes());
            body[8..12].copy_from_slice(&worker.key.to_be_bytes());
        }
        let transport = Transport {
            opcode: shape.opcode,
            solicited: marks.solicited,
            pad_bytes: shape.pad_bytes,
            ack_request: marks.ack_request || is_replay || psn & self.forced_ack_mask == self.forced_ack_mask,
            psn,
            body,
        };
        (transport, if marks.congested { CE } else { ECT * u8::from(marks.ecn_capable) })
    }

    fn ethernet(&self, destination: u64, vlan: Option<u16>, ethertype: u16) -> Vec<u8> {
        let tag = vlan.into_iter().flat_map(|id| [ETHERTYPE_PUSHED_TAG, (self.priority as u16) << 13 | id]);
        let addresses = [destination, self.peer.mac].into_iter().flat_map(|mac| mac.to_be_bytes().into_iter().skip(2));
        addresses.chain(tag.chain([ethertype]).flat_map(u16::to_be_bytes)).collect()
    }

    fn packet(&self, worker: &Worker, ecn: u8, transport: Transport) -> Vec<u8> {
        let Transport { opcode, solicited, pad_bytes, ack_request, psn, body } = transport;
        let length = (HEADER_BYTES + body.len() + ICRC_BYTES) as u16;
        let mut bytes = vec![0x45, self.peer.dscp << 2 | ecn];
        bytes.extend(length.to_be_bytes());
        bytes.extend([0, 0, 0x40, 0, TIME_TO_LIVE, PROTOCOL_UDP, 0, 0]);
        bytes.extend([self.peer.ip, worker.ip].iter().flat_map(|ip| ip.octets()));
        let sum = checksum(0, &bytes);
        bytes[10..12].copy_from_slice(&sum);
        let udp = [SOURCE_PORT, UDP_PORT_ROCE_V2, length - bytes.len() as u16, 0];
        bytes.extend(udp.into_iter().flat_map(u16::to_be_bytes));
        let mig_req = opcode != OPCODE_CNP;
        bytes.extend([opcode, u8::from(solicited) << 7 | u8::from(mig_req) << 6 | pad_bytes << 4, 0xff, 0xff]);
        bytes.extend((u32::from(opcode == OPCODE_CNP) << 30 | worker.qp).to_be_bytes());
        bytes.extend((u32::from(ack_request) << 31 | psn).to_be_bytes());
        bytes.extend(body);
        bytes.extend(icrc(&bytes).to_le_bytes());
        bytes
    }
}
