//! The packets between an aggregation worker and the peer, with every field open to a test.

use crate::packet::{ARP_REQUEST, BROADCAST, arp, ethernet, icrc, padded, tagged};
use roce_spec::aggregation::{Aggregation, Worker};
use roce_spec::headers::{ETHERTYPE_ARP, ETHERTYPE_IPV4, PROTOCOL_UDP, UDP_PORT_ROCE_V2, extension_headers};
use roce_spec::wire::ETHERTYPE_PUSHED_TAG;

pub const ACKNOWLEDGE: u8 = 0x11;
pub const CNP: u8 = 0x81;
/// IPv4, UDP and the BTH.
const HEADER_BYTES: usize = 40;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct WorkerPacket {
    pub opcode: u8,
    pub psn: u32,
    pub solicited: bool,
    pub ack_request: bool,
    pub ecn: u8,
    /// The headers after the BTH.
    pub extension: Vec<u8>,
    /// Without its pad.
    pub payload: Vec<u8>,
}

impl WorkerPacket {
    pub fn answer(psn: u32, syndrome: u8, messages: u32) -> Self {
        let extension = (u32::from(syndrome) << 24 | messages).to_be_bytes().into();
        Self { opcode: ACKNOWLEDGE, psn, extension, ..Self::default() }
    }

    /// The frame from the worker to the peer. Its pad is not zeros, which a sender is free to do.
    pub fn frame(&self, peer: &Aggregation, worker: &Worker) -> Vec<u8> {
        self.edited_frame(peer, worker, |_| ())
    }

    /// The same, with `edit` applied to the IP packet before it is signed.
    pub fn edited_frame(&self, peer: &Aggregation, worker: &Worker, edit: impl FnOnce(&mut Vec<u8>)) -> Vec<u8> {
        let pad = self.payload.len().wrapping_neg() % 4;
        let length = (HEADER_BYTES + self.extension.len() + self.payload.len() + pad + 4) as u16;
        let mut packet = [[0x45, peer.dscp << 2 | self.ecn], length.to_be_bytes(), [0x12, 0x34], [0x40, 0]].concat();
        packet.extend([[64, PROTOCOL_UDP, 0, 0], worker.ip.octets(), peer.ip.octets()].concat());
        packet.extend([0xc123, UDP_PORT_ROCE_V2, length - 20, 0].map(u16::to_be_bytes).concat());
        packet.extend([self.opcode, u8::from(self.solicited) << 7 | (pad as u8) << 4, 0xff, 0xff]);
        packet.extend(worker.peer_qp.to_be_bytes());
        packet.extend((u32::from(self.ack_request) << 31 | self.psn & 0xff_ffff).to_be_bytes());
        packet.extend([&self.extension[..], &self.payload, &[0xa5; 3][..pad]].concat());
        edit(&mut packet);
        packet.extend(icrc(&packet));
        from_worker(peer.mac, worker, ETHERTYPE_IPV4, &packet)
    }

    /// The destination queue pair and the packet, if the frame is a well-formed RoCE packet from the peer.
    pub fn read(peer: &Aggregation, frame: &[u8]) -> Option<(u32, Self)> {
        let tag_bytes = if frame.get(12..14)? == ETHERTYPE_PUSHED_TAG.to_be_bytes() { 4 } else { 0 };
        let packet = frame.get(14 + tag_bytes..)?;
        let word = |offset| packet.get(offset..)?.first_chunk().copied().map(u32::from_be_bytes);
        let (covered, signature) = packet.get(..word(0)? as u16 as usize)?.split_last_chunk()?;
        let body = covered.get(HEADER_BYTES..).filter(|_| word(12) == Some(peer.ip.to_bits()))?;
        let extension_bytes = extension_headers(packet[28]).iter().map(|header| header.bytes() as usize).sum();
        let (extension, payload) = body.split_at_checked(extension_bytes)?;
        let (payload, pad) = payload.split_at(payload.len().checked_sub(usize::from(packet[29] >> 4 & 3))?);
        let read = Self {
            opcode: packet[28],
            psn: word(36)? & 0xff_ffff,
            solicited: packet[29] >= 0x80,
            ack_request: packet[36] >= 0x80,
            ecn: packet[1] & 3,
            extension: extension.into(),
            payload: payload.into(),
        };
        let is_sound = *signature == icrc(covered) && pad.iter().all(|&byte| byte == 0);
        is_sound.then_some((word(32)? & 0xff_ffff, read))
    }
}

/// A worker's broadcast for the peer's address.
pub fn arp_request(peer: &Aggregation, worker: &Worker) -> Vec<u8> {
    let request = arp(ARP_REQUEST, (worker.mac, worker.ip.octets()), (0, peer.ip.octets()));
    from_worker(BROADCAST, worker, ETHERTYPE_ARP, &request)
}

fn from_worker(destination: u64, worker: &Worker, ethertype: u16, packet: &[u8]) -> Vec<u8> {
    let frame = ethernet(destination, worker.mac, ethertype, packet);
    padded(worker.vlan.into_iter().fold(frame, |frame, id| tagged(&frame, 0x6000 | id)))
}
