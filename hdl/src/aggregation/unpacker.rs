//! Takes the headers off a frame for the peer as it leaves the ingress FIFO, and finds its group.

use super::layout::lanes;
use super::opcodes::{
    CONTRIBUTIONS, OPCODE_ACKNOWLEDGE, OPCODE_CNP, OPCODE_WRITE_ONLY, has_reth, is_one_of, payload_start,
};
use super::settings::{is_parent, storage, timing};
use super::signals::{Extension, ForPeer, Packet, SlotInfo};
use crate::common::{delayed, lowest_set, parts, swapped};
use crate::signals::Diverted;
use crate::unit::{Built, Context, Unit};
use roce_spec::aggregation::{
    CNP_DWORDS, EMPTY_WRITE_END, FIRST_EXTENSION_DWORD, MOST_EXTENSION_DWORDS, NO_INPUT, NO_RESULT, PSN_BITS, Timing,
};
use roce_spec::geometry::Geometry;
use roce_spec::headers::{PROTOCOL_UDP, UDP_PORT_ROCE_V2};
use roce_spec::registers::Register;
use roce_spec::wire::MIN_FRAME_BYTES;
use roce_verilog::{Inside, Record, Sig, connect, interface};

/// From a frame's admission to its first beat out of the ingress FIFO.
const ADMISSION_TO_BEAT: u32 = 3;
/// Where each header starts, in bytes of the frame as the engine sees it.
const NETWORK: u32 = 16;
const UDP: u32 = NETWORK + 20;
const BTH: u32 = UDP + 8;
const EXTENSION: u32 = 4 * FIRST_EXTENSION_DWORD;
/// The first and middle packets of SEND and WRITE.
const INNER_OPCODES: [u8; 4] = [0x00, 0x01, 0x06, 0x07];

/// A frame's way through the block, in cycles since its admission.
struct Timeline<'m> {
    m: &'m Unit<'m>,
    strobes: Vec<Sig<'m>>,
    /// The least time between two frames.
    spacing: u32,
    matching: u32,
    /// The frame's dwords, once they have come.
    dwords: Vec<Sig<'m>>,
}

impl<'m> Timeline<'m> {
    /// Holds a value of cycle `from` until the match, in as few registers as frames that follow closely allow.
    fn carry(&self, name: &str, value: Sig<'m>, from: u32) -> Sig<'m> {
        let hops = (from..self.matching).step_by(self.spacing as usize);
        hops.fold(value, |value, cycle| self.m.flop_if(&format!("{name}_{cycle}"), self.strobes[cycle as usize], value))
    }

    fn field(&self, first_byte: u32, bytes: u32) -> Sig<'m> {
        let byte = |number: u32| self.dwords[number as usize / 4].slice(8 * (number % 4), 8);
        self.m.concat((first_byte..first_byte + bytes).rev().map(byte))
    }

    /// The record from the cycle after the match on.
    fn held<R: Record<'m>>(&self, prefix: &str, record: R) -> R {
        let strobe = self.strobes[self.matching as usize];
        record.map(|name, value| self.m.flop_if(&format!("held_{prefix}_{name}"), strobe, value))
    }
}

interface! {
    pub(crate) struct UnpackerPorts(g: &Geometry) {
        /// The frame at admission, whether it came in by this port, and its beats out of the ingress FIFO.
        in diverted: Diverted(g),
        in length: [g.length_bits()],
        in own_request: [1],
        in data: [32 * lanes(g)],
        /// Its headers, and the cycles of its claim and of the decision on it.
        out packet: Packet(g),
        out info: SlotInfo(g),
        out extension: Extension(g),
        out claiming: [1],
        out deciding: [1],
        /// Its payload.
        out payload: [32 * lanes(g)],
    }
}

pub(crate) fn unpacker(cx: Context) -> Built<UnpackerPorts> {
    let m = cx.unit(
        "unpacker",
        "Moves a frame onto dwords, without its tag, and keeps its headers as they pass. The group is the first whose \
         worker on this port has the frame's address and queue pair. claiming and deciding follow the match by three \
         and four cycles, and payload has the beat with the first dword after the BTH one cycle after deciding.",
    );
    let (g, timing, lanes) = (cx.geometry(), timing(cx), lanes(cx.geometry()));
    let io = m.ports(UnpackerPorts::new(g));
    let UnpackerPorts { diverted, length, .. } = io;
    let (streaming, decision) = (timing.admission_to_stream as u32, timing.admission_to_decision() as u32);
    let mut strobes = vec![m.wire("begins", io.own_request & diverted.kind.any())];
    (1..=decision).for_each(|cycle| strobes.push(m.flag(&format!("begun_{cycle}"), strobes[cycle as usize - 1])));
    let (spacing, matching) = (g.copy_cycles(MIN_FRAME_BYTES) as u32, streaming + timing.stream_to_match as u32);
    let mut timeline = Timeline { m: &m, strobes, spacing, matching, dwords: Vec::new() };

    let data = io.data;
    let tagged = m.delay("tagged", diverted.tagged, ADMISSION_TO_BEAT);
    let tagged = m.flop_if("is_tagged", timeline.strobes[ADMISSION_TO_BEAT as usize], tagged);
    let stream =
        m.delay("stream", on_dwords(&m, data, tagged), 1 + streaming - Timing::LEAST_ADMISSION_TO_STREAM as u32);
    let keep = |number: u32| {
        let strobe = timeline.strobes[(streaming + number / lanes) as usize];
        m.flop_if(&format!("dword_{number}"), strobe, stream.slice(32 * (number % lanes), 32))
    };
    timeline.dwords = (0..FIRST_EXTENSION_DWORD + MOST_EXTENSION_DWORDS).map(keep).collect();
    io.payload.drive(delayed(&m, "payload", stream, decision + 1 - streaming - FIRST_EXTENSION_DWORD / lanes));
    io.claiming.drive(timeline.strobes[decision as usize - 1]);
    io.deciding.drive(timeline.strobes[decision as usize]);

    let tci = swapped(data.slice(8 * (14 % g.beat_bytes), 16));
    let vlan = timeline.carry("vlan", tci.resize(12), ADMISSION_TO_BEAT + 14 / g.beat_bytes);
    let end = ((length - 2) >> 2) - diverted.tagged.resize(length.width());
    let [kind, was_tagged, end] = [("kind", diverted.kind), ("had_tag", diverted.tagged), ("end", end)]
        .map(|(name, value)| timeline.carry(name, value, 0));
    describe(cx, &io, &timeline, kind, vlan.gate(was_tagged), end);
    m.finish()
}

/// Comes a cycle after `data`. What lies before the network header means nothing.
fn on_dwords<'m>(m: &'m Unit, data: Sig<'m>, tagged: Sig<'m>) -> Sig<'m> {
    let (beat, rest) = (m.flop("beat", data), data.width() - 16);
    let untagged = m.concat([m.flop("earlier_half", beat.slice(rest, 16)), beat.resize(rest)]);
    tagged.mux(m.concat([beat.slice(16, rest), data.resize(16)]), untagged)
}

fn describe<'m>(
    cx: Context,
    io: &UnpackerPorts<Inside<'m>>,
    timeline: &Timeline<'m>,
    kind: Sig<'m>,
    vlan: Sig<'m>,
    end: Sig<'m>,
) {
    let (m, storage) = (timeline.m, storage(cx.geometry()));
    let field = |first_byte, bytes| timeline.field(first_byte, bytes);
    let (opcode, flags, syndrome) = (m.wire("opcode", field(BTH, 1)), field(BTH + 1, 1), field(EXTENSION, 1));
    let (pad, ecn) = (flags.slice(4, 2), field(NETWORK + 1, 1).resize(2));

    let is_plain = field(NETWORK, 1).eq(0x45) & field(NETWORK + 6, 2).resize(14).is_zero();
    let is_udp = field(NETWORK + 9, 1).eq(u64::from(PROTOCOL_UDP)) & field(UDP + 2, 2).eq(u64::from(UDP_PORT_ROCE_V2));
    let bytes_from = |header: u32| (end + 1 - u64::from(header / 4)).resize(16) << 2;
    let is_whole =
        m.wire("is_whole", field(NETWORK + 2, 2).eq(bytes_from(NETWORK)) & field(UDP + 4, 2).eq(bytes_from(UDP)));
    let has_extension = |dwords: u32| is_whole & end.eq(u64::from(FIRST_EXTENSION_DWORD + dwords));
    let is_answer = opcode.eq(OPCODE_ACKNOWLEDGE);
    let is_ack = m.wire("is_ack", is_answer & syndrome.slice(5, 3).is_zero());

    let setting = |register| parts(m.setting(register), storage.groups);
    let [enables, ranks, ips, qps] =
        [Register::GroupEnable, Register::WorkerRank, Register::WorkerIp, Register::WorkerPeerQp].map(setting);
    let parents = parts(is_parent(m, storage), storage.groups);
    let is_worker = |it: usize| {
        enables[it]
            & (ranks[it].any() | parents[it])
            & ips[it].eq(field(NETWORK + 12, 4))
            & qps[it].eq(field(BTH + 5, 3))
    };
    let groups = m.wire("groups", m.concat((0..storage.groups).map(is_worker)));

    let offset = field(EXTENSION, 8);
    let has_flags = if storage.has_collectives { m.wire("has_flags", has_reth(opcode.resize(4))) } else { m.zero(1) };
    let [has_no_input, wants_no_result] = [NO_INPUT, NO_RESULT].map(|flag| has_flags & offset.bit(flag.ilog2()));
    let is_empty_write = opcode.eq(OPCODE_WRITE_ONLY) & pad.is_zero() & end.eq(u64::from(EMPTY_WRITE_END));

    let packet = Packet {
        is_arp: kind.eq(ForPeer::ArpRequest as u64),
        requester_mac: field(NETWORK + 8, 6),
        requester_ip: field(NETWORK + 14, 4),
        vlan,
        is_roce: is_plain & is_udp,
        has_good_icrc: kind.eq(ForPeer::GoodIcrc as u64),
        group: lowest_set(groups),
        is_request: !is_answer & opcode.ne(OPCODE_CNP),
        is_contribution: is_whole & opcode.le(u64::from(*CONTRIBUTIONS.end())) & (!has_no_input | is_empty_write),
        is_answer: is_answer & has_extension(1) & is_one_of(syndrome.slice(5, 3), [0, 1, 3]),
        is_cnp: opcode.eq(OPCODE_CNP) & has_extension(CNP_DWORDS),
        psn: field(BTH + 9, 3) + is_ack.resize(PSN_BITS),
        payload_dwords: end - payload_start(opcode, end.width()),
        must_fill_mtu: is_one_of(opcode.resize(4), INNER_OPCODES),
        has_no_input,
        wants_no_result: wants_no_result & !has_no_input,
    };
    let info = SlotInfo {
        opcode: opcode.resize(4),
        pad,
        end: end.resize(storage.end_bits()),
        solicited: flags.bit(7),
        ack_request: field(BTH + 8, 1).bit(7),
        ecn_capable: ecn.any(),
        congested: ecn.all(),
    };
    let extension = Extension {
        address: offset & !m.lit(64, (NO_INPUT | NO_RESULT).into()).gate(has_flags),
        length: field(EXTENSION + 12, 4),
        immediate: field(EXTENSION + 16, 4),
    };

    let (g, held) = (cx.geometry(), timeline.held("packet", packet));
    io.info.drive(timeline.held("info", info));
    // With narrow beats, the next frame does not reach these fields' dwords before the decision.
    let replaced = (NETWORK + 8) / g.beat_bytes + timeline.spacing;
    if replaced >= (timing(cx).stream_to_match + Timing::MATCH_TO_DECISION) as u32 {
        connect!(io {
            packet: Packet { requester_mac: packet.requester_mac, requester_ip: packet.requester_ip, ..held },
            extension
        });
    } else {
        io.packet.drive(held);
        io.extension.drive(timeline.held("extension", extension));
    }
}
