//! The records that the engine's blocks exchange.

use super::layout::{beat_bits, slot_beat_bits};
use super::settings::storage;
use roce_spec::aggregation::PSN_BITS;
use roce_spec::geometry::Geometry;
use roce_verilog::{Record, Sig, record};

/// What a port finds of a frame as it comes in. 0 is a frame that is not for the peer.
#[derive(Clone, Copy)]
pub(super) enum ForPeer {
    ArpRequest = 1,
    GoodIcrc = 2,
    BadIcrc = 3,
}

/// What a port can send, the most urgent first. `Offer::kind` has a bit for each.
#[derive(Clone, Copy)]
pub(crate) enum Kind {
    Arp,
    Cnp,
    Ack,
    Nak,
    Replay,
    Result,
}

record! {
    /// A frame for the peer, from three cycles before the decision on it until then.
    pub(crate) struct Packet(g: Geometry) {
        is_arp: 1,
        requester_mac: 48,
        requester_ip: 32,
        vlan: 12,
        is_roce: 1,
        has_good_icrc: 1,
        /// One-hot, or 0 for an unknown sender.
        group: storage(g).groups as u32,
        /// It is neither an answer nor a CNP, whatever else is wrong with it.
        is_request: 1,
        /// Each of these three also says that the lengths in the headers are right.
        is_contribution: 1,
        is_answer: 1,
        is_cnp: 1,
        /// One more than an ACK's, so that in every answer it is that of the first result which the worker lacks.
        psn: PSN_BITS,
        /// The dwords of its payload and pad.
        payload_dwords: g.length_bits(),
        /// It must fill the path MTU.
        must_fill_mtu: 1,
        /// The flags of a WRITE's offset. A worker without an input always wants the result.
        has_no_input: 1,
        wants_no_result: 1,
    }
}

record! {
    /// What a slot records of its packets. The first three must agree, and the rest are gathered from all of them.
    pub(crate) struct SlotInfo(g: Geometry) {
        opcode: 4,
        pad: 2,
        end: storage(g).end_bits(),
        solicited: 1,
        ack_request: 1,
        ecn_capable: 1,
        congested: 1,
    }
}

record! {
    /// The ports that a slot's operands have come from, and those of the workers that want its result.
    pub(crate) struct PortMasks(g: Geometry) {
        sources: g.ports as u32,
        has_several_sources: 1,
        destinations: g.ports as u32,
    }
}

record! {
    /// The dwords after the BTH but a RETH's key, as numbers. An immediate without a RETH, or an AETH, is the first.
    pub(crate) struct Extension(_: Geometry) {
        address: 64,
        length: 32,
        immediate: 32,
    }
}

record! {
    /// A worker's next contribution or a parent's next result, a cycle before the decision on it. All zeros from every
    /// other port.
    pub(crate) struct Claim(g: Geometry) {
        valid: 1,
        /// One-hot.
        group: storage(g).groups as u32,
        pointer: storage(g).pointer_bits(),
        is_first_rank: 1,
        is_from_parent: 1,
        has_no_input: 1,
        wants_no_result: 1,
    }
}

record! {
    /// The slot table's answer, in the cycle of the decision.
    pub(crate) struct ClaimResponse(_: Geometry) {
        busy: 1,
        mismatch: 1,
    }
}

record! {
    /// What the shared blocks need to know of a port. All but the last two have a value for each group.
    pub(crate) struct PortState(g: Geometry) {
        rank: storage(g).groups as u32 * storage(g).rank_bits(),
        received: storage(g).groups as u32 * storage(g).pointer_bits(),
        acknowledged: storage(g).groups as u32 * storage(g).pointer_bits(),
        refused: storage(g).groups as u32,
        is_parent: storage(g).groups as u32,
        /// The worker has just asked again for a result that the switch does not have.
        retries: storage(g).groups as u32,
        /// The port is reading this slot's result.
        reading: 1,
        read_slot: storage(g).slot_bits(),
    }
}

record! {
    /// What the ports need to know of the groups, with a value for each.
    pub(crate) struct Progress(g: Geometry) {
        running: storage(g).groups as u32,
        /// The next slot to reduce has some contributions.
        is_open: storage(g).groups as u32,
        /// Some slot has all that its next pass through the reducer needs.
        is_ready: storage(g).groups as u32,
        /// The last packet that some worker sent in its turn was refused.
        is_disputed: storage(g).groups as u32,
        /// Some worker's `retries`, a cycle later.
        retries: storage(g).groups as u32,
        /// The first slots whose reduction has not begun, and not ended.
        started: storage(g).groups as u32 * storage(g).pointer_bits(),
        finished: storage(g).groups as u32 * storage(g).pointer_bits(),
        /// The same for the workers' results, which are the parent's if there is one.
        results_started: storage(g).groups as u32 * storage(g).pointer_bits(),
        results_finished: storage(g).groups as u32 * storage(g).pointer_bits(),
    }
}

record! {
    /// The frame that a port would send next, in its slot. All zeros from every other port.
    pub(crate) struct Offer(g: Geometry) {
        /// One-hot, by [`Kind`].
        kind: Kind::Result as u32 + 1,
        slot: storage(g).slot_bits(),
        is_for_parent: 1,
        /// The oldest result that the worker lacks, and how far a result is from there.
        oldest_psn: PSN_BITS,
        ahead: storage(g).pointer_bits(),
        aeth: 32,
        mac: 48,
        ip: 32,
        vlan: 12,
        qp: PSN_BITS,
        address: 64,
        key: 32,
    }
}

record! {
    /// Every field of a frame's headers that is not constant, four cycles after the offer.
    pub(crate) struct HeaderFields(g: Geometry) {
        is_arp: 1,
        mac: 48,
        vlan: 12,
        ecn: 2,
        ip_length: 16,
        checksum: 16,
        ip: 32,
        udp_length: 16,
        opcode: 8,
        solicited: 1,
        pad: 2,
        qp: PSN_BITS,
        ack_request: 1,
        psn: PSN_BITS,
        address: 64,
        key: 32,
        message_length: 32,
        immediate: 32,
        /// The first dword of the payload, and the dword of the ICRC.
        start: storage(g).end_bits(),
        end: storage(g).end_bits(),
        last_beat: beat_bits(g),
        tail: g.beat_bytes.ilog2(),
    }
}

record! {
    /// A reduced beat on its way into the results. Its slot is counted among those of its ALU.
    pub(crate) struct Write(g: Geometry) {
        valid: 1,
        address: storage(g).slot_bits() + slot_beat_bits(g),
        data: 8 * g.beat_bytes,
    }
}

record! {
    /// A read of one word from the results, or an ALU's read of one beat from every port's contributions.
    pub(crate) struct Read(g: Geometry) {
        valid: 1,
        address: storage(g).slot_bits() + slot_beat_bits(g),
    }
}

/// The width of what the slot table keeps of a slot's packets: a [`SlotInfo`], and above it any [`PortMasks`].
pub(super) fn stored_bits(geometry: &Geometry) -> u32 {
    SlotInfo::bits(geometry) + if storage(geometry).has_port_masks() { PortMasks::bits(geometry) } else { 0 }
}

pub(super) fn unpack_stored<'m>(geometry: &Geometry, word: Sig<'m>) -> (SlotInfo<'m>, Option<PortMasks<'m>>) {
    let masks = || PortMasks::unpack(geometry, "stored", word >> SlotInfo::bits(geometry));
    (SlotInfo::unpack(geometry, "stored", word), storage(geometry).has_port_masks().then(masks))
}
