//! The records that the engine's blocks exchange, and the arithmetic on dwords and pointers that they share.

use crate::common::{chosen, one_hot};
use crate::unit::{Context, Unit};
use roce_spec::aggregation::{Aggregation, FIRST_EXTENSION_DWORD, PSN_BITS, Storage, Timing};
use roce_spec::geometry::{Geometry, bits_for};
use roce_spec::headers::{Header, extension_headers};
use roce_spec::registers::Register;
use roce_spec::time::Cycle;
use roce_verilog::{Record, Sig, record};
use std::ops::Range;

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

pub(super) const OPCODE_WRITE_ONLY: u64 = 0x0a;
pub(super) const OPCODE_ACKNOWLEDGE: u64 = 0x11;
pub(super) const OPCODE_CNP: u64 = 0x81;

record! {
    /// A frame for the peer, from three cycles before the decision on it until then.
    pub(crate) struct Packet(g: Geometry) {
        is_arp: 1,
        requester_mac: 48,
        requester_ip: 32,
        vlan: 12,
        is_roce: 1,
        has_good_icrc: 1,
        /// One-hot, or 0 for a unknown sender.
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

pub(crate) fn storage(geometry: &Geometry) -> Storage {
    geometry.aggregation.expect("the engine is built only for a design that has one")
}

pub(super) fn peer(cx: Context<'_>) -> &Aggregation {
    cx.design.settings().aggregation.as_ref().expect("the engine is built only for a design that has one")
}

pub(super) fn timing(cx: Context) -> Timing {
    cx.design.schedule().aggregation.expect("the engine is built only for a design that has one")
}

/// The priority of everything that the peer sends.
pub(crate) fn priority(cx: Context) -> u32 {
    cx.design.settings().classing.dscp[usize::from(peer(cx).dscp)].into()
}

/// For each group, whether a port leads to its parent.
pub(super) fn is_parent<'m>(m: &'m Unit, storage: Storage) -> Sig<'m> {
    if storage.has_trees { m.setting(Register::WorkerIsParent) } else { m.zero(storage.groups as u32) }
}

/// The dwords in a beat.
pub(super) fn lanes(geometry: &Geometry) -> u32 {
    geometry.beat_bytes / 4
}

/// The width of a beat's number in a frame of the engine.
pub(super) fn beat_bits(geometry: &Geometry) -> u32 {
    bits_for((1u32 << storage(geometry).end_bits()) / lanes(geometry))
}

/// The width of a beat's place in a slot. Beat N of a frame lies at N modulo the slot's size.
pub(super) fn slot_beat_bits(geometry: &Geometry) -> u32 {
    (storage(geometry).slot_bytes / geometry.beat_bytes).ilog2()
}

pub(super) fn cycles(cycles: Cycle) -> u32 {
    cycles as u32
}

/// The number of the dword in a lane of the beat with this number, in `width` bits.
pub(super) fn dword_number<'m>(geometry: &Geometry, beat: Sig<'m>, lane: u32, width: u32) -> Sig<'m> {
    (beat.resize(width) << lanes(geometry).ilog2()) | u64::from(lane)
}

/// Equal parts of a value, the lowest first.
pub(super) fn parts(all: Sig<'_>, count: usize) -> Vec<Sig<'_>> {
    let width = all.width() / count as u32;
    (0..count as u32).map(|part| all.slice(part * width, width)).collect()
}

/// The part of `all` that belongs to a group, given one-hot.
pub(super) fn of_group<'m>(group: Sig<'m>, all: Sig<'m>) -> Sig<'m> {
    chosen(group, parts(all, group.width() as usize))
}

/// The same for a range of groups.
pub(super) fn of_groups<'m>(geometry: &Geometry, groups: &Range<usize>, all: Sig<'m>) -> Sig<'m> {
    let width = all.width() / storage(geometry).groups as u32;
    all.slice(groups.start as u32 * width, groups.len() as u32 * width)
}

/// A bit for each ALU, set for the one that has a slot. The slot's number there is the low bits of this one.
pub(super) fn alu_of<'m>(geometry: &Geometry, slot: Sig<'m>) -> Sig<'m> {
    let storage = storage(geometry);
    match storage.alus().len() {
        1 => slot.module().ones(1),
        alus => one_hot(slot >> (storage.groups_per_alu as u32 * storage.slots).ilog2(), alus),
    }
}

/// The number of a PSN's slot among those of all groups.
pub(super) fn slot_number<'m>(geometry: &Geometry, group: Sig<'m>, psn: Sig<'m>) -> Sig<'m> {
    let (m, storage) = (group.module(), storage(geometry));
    let first = chosen(
        group,
        (0..).map(|group| m.lit(storage.slot_bits(), group * u128::from(storage.slots))).take(storage.groups),
    );
    first | psn.resize(storage.slots.ilog2()).resize(storage.slot_bits())
}

/// The first of the `wanted` after the `last`, counted round. Both it and the result are one-hot.
pub(super) fn in_turn<'m>(wanted: Sig<'m>, last: Sig<'m>) -> Sig<'m> {
    let (m, count) = (wanted.module(), wanted.width());
    let after = |last: u32| {
        let order: Vec<_> = (1..=count).map(|step| (last + step) % count).collect();
        m.concat((0..count).map(|own| {
            let earlier = order.iter().take_while(|&&other| other != own);
            earlier.fold(wanted.bit(own), |wins, &other| wins & !wanted.bit(other))
        }))
    };
    chosen(last, (0..count).map(after))
}

/// Whether a request's opcode is one of these.
pub(super) fn is_one_of<'m>(opcode: Sig<'m>, opcodes: impl IntoIterator<Item = u8>) -> Sig<'m> {
    opcode.module().or_all(opcodes.into_iter().map(|own| opcode.eq(u64::from(own))))
}

/// The opcodes of SEND and WRITE.
pub(super) const CONTRIBUTIONS: std::ops::RangeInclusive<u8> = 0x00..=0x0b;

pub(super) fn has_reth(opcode: Sig<'_>) -> Sig<'_> {
    is_one_of(opcode, CONTRIBUTIONS.filter(|&opcode| extension_headers(opcode).contains(&Header::Reth)))
}

/// The first dword of the payload behind a contribution's opcode.
pub(super) fn payload_start(opcode: Sig<'_>, width: u32) -> Sig<'_> {
    let m = opcode.module();
    let start = |opcode| {
        let bytes: u32 = extension_headers(opcode).iter().map(|header| header.bytes()).sum();
        (u64::from(opcode), m.lit(width, (FIRST_EXTENSION_DWORD + bytes / 4).into()))
    };
    m.lookup(opcode.resize(4), width, CONTRIBUTIONS.map(start))
}
