//! Works out the headers of the frame that a port offers. One instance serves every port, each in its slot.

use super::layout::beat_bits;
use super::opcodes::{OPCODE_ACKNOWLEDGE, OPCODE_CNP, OPCODE_WRITE_ONLY, has_reth, payload_start};
use super::settings::{peer, storage};
use super::signals::{Extension, HeaderFields, Kind, Offer, PortMasks, SlotInfo, stored_bits, unpack_stored};
use crate::common::{chosen, last_piece};
use crate::signals::Generated;
use crate::unit::{Built, Context, Unit};
use roce_spec::aggregation::{
    CNP_DWORDS, EMPTY_WRITE_END, FIRST_EXTENSION_DWORD, NO_INPUT, NO_RESULT, OFFSET_BYTES, PSN_BITS, TIME_TO_LIVE,
};
use roce_spec::geometry::Geometry;
use roce_spec::headers::PROTOCOL_UDP;
use roce_spec::wire::MIN_FRAME_BYTES;
use roce_verilog::{Record, Sig, interface};

/// The dwords before the IP header and before the UDP header.
const IP_DWORD: u64 = 4;
const UDP_DWORD: u64 = 9;

interface! {
    pub(crate) struct HeaderBuilderPorts(g: &Geometry) {
        /// Cycle 0: an offer, and the port that makes it.
        in offer: Offer(g),
        in offering_port: [g.ports as u32] if storage(g).has_collectives,
        /// Cycle 1: what the slot table has of its slot.
        in info: [stored_bits(g)],
        in extension: [Extension::bits(g)],
        /// Cycle 2: the frame's descriptor.
        out generated: Generated(g),
        /// Cycle 3: the ECN marker has chosen the frame.
        in mark: [1],
        /// Cycle 4: the headers.
        out headers: HeaderFields(g),
    }
}

pub(crate) fn header_builder(cx: Context) -> Built<HeaderBuilderPorts> {
    let m = cx.unit(
        "header_builder",
        "The slot's packet info and extension come a cycle after the offer. The frame's length follows a cycle later, \
         the marker's decision a cycle after that, and the headers in the fourth cycle.",
    );
    let (g, storage) = (cx.geometry(), storage(cx.geometry()));
    let io = m.ports(HeaderBuilderPorts::new(g));
    let offer = io.offer.flop("chosen");
    let is = |kind: Kind| offer.kind.bit(kind as u32);
    let (is_result, is_answer) =
        (m.wire("is_result", is(Kind::Result) | is(Kind::Replay)), is(Kind::Ack) | is(Kind::Nak));
    let (mut info, masks) = unpack_stored(g, io.info);
    let mut stored = Extension::unpack(g, "stored", io.extension);
    if let Some((masks, port)) = masks.zip(io.offering_port) {
        (info, stored) = for_member(masks, m.flop("chosen_port", port), offer.is_for_parent, (info, stored));
    }
    // No reply is long enough to reach the immediate.
    let (info, stored) = (info.gate(is_result), Extension { immediate: stored.immediate, ..stored.gate(is_result) });

    let of_reply = |width, values: [u64; 3]| {
        chosen(m.concat([is(Kind::Arp), is_answer, is(Kind::Cnp)]), values.map(|it| m.lit(width, it.into())))
    };
    let reply_end =
        of_reply(storage.end_bits(), [0, 1, CNP_DWORDS].map(|dwords| u64::from(FIRST_EXTENSION_DWORD + dwords)));
    let (end, tagged) = (m.wire("end", info.end | reply_end), offer.vlan.any());
    let last_dword = m.wire("last_dword", end.resize(g.length_bits()) + tagged.resize(g.length_bits()));
    let is_short = end.eq(u64::from(FIRST_EXTENSION_DWORD)) & !tagged;
    let length =
        is_short.mux(m.lit(g.length_bits(), MIN_FRAME_BYTES.into()), (last_dword << 2) | u64::from(OFFSET_BYTES));
    let ecn = m.concat([info.congested, info.ecn_capable]);
    let Generated { length, ecn } = io.generated.drive(Generated { length, ecn }.flop("known"));

    let back = m.ones(PSN_BITS).gate(is(Kind::Ack));
    let psn = m.wire("psn", (offer.oldest_psn + (offer.ahead.resize(PSN_BITS) | back)).gate(!is(Kind::Cnp)));
    let is_forced = is_result & (psn & u64::from(storage.forced_ack_mask())).eq(u64::from(storage.forced_ack_mask()));
    let has_reth = m.wire("has_reth", has_reth(info.opcode));
    let first = m.flop("first_dwords", stored.address | (offer.aeth.gate(is_answer).resize(64) << 32));

    let (from_1, from_2) = (|name, value| m.delay(name, value, 3), |name, value| m.delay(name, value, 2));
    let end = m.flop("known_end", end);
    let bytes_from = |dword: u64| (end + 1 - dword).resize(16) << 2;
    let ip_length = m.wire("ip_length", bytes_from(IP_DWORD));
    let ecn = m.flop("sent_ecn", m.flop("own_ecn", ecn) | io.mark.repeat(2));
    let headers = HeaderFields {
        is_arp: from_1("is_arp", is(Kind::Arp)),
        mac: from_1("mac", offer.mac),
        vlan: from_1("vlan", offer.vlan),
        ecn,
        ip_length: from_2("ip_length", ip_length),
        checksum: checksum(&m, cx, offer.ip, ip_length, ecn),
        ip: from_1("ip", offer.ip),
        udp_length: from_2("udp_length", bytes_from(UDP_DWORD)),
        opcode: from_1("opcode", info.opcode.resize(8) | of_reply(8, [0, OPCODE_ACKNOWLEDGE, OPCODE_CNP])),
        solicited: from_1("solicited", info.solicited),
        pad: from_1("pad", info.pad),
        qp: from_1("qp", offer.qp),
        ack_request: from_1("ack_request", info.ack_request | is(Kind::Replay) | is_forced),
        psn: from_1("psn", psn),
        address: from_2("address", first + m.flop("base", offer.address.gate(has_reth))),
        key: from_1("key", offer.key.gate(is_result)),
        message_length: from_1("message_length", stored.length),
        immediate: from_1("immediate", stored.immediate),
        start: from_1("start", is_result.mux(payload_start(info.opcode, storage.end_bits()), reply_end)),
        end: from_2("end", end),
        last_beat: from_2("last_beat", last_piece(length, g.beat_bytes, beat_bits(g))),
        tail: from_2("tail", (length - 1).resize(g.beat_bytes.ilog2())),
    };
    io.headers.drive(headers);
    m.finish()
}

/// A result without any input, or one that the worker does not want, is an empty WRITE. The parent is told what no
/// worker here has given or wants.
fn for_member<'m>(
    masks: PortMasks<'m>,
    port: Sig<'m>,
    is_parent: Sig<'m>,
    (info, extension): (SlotInfo<'m>, Extension<'m>),
) -> (SlotInfo<'m>, Extension<'m>) {
    let (m, has_input) = (port.module(), masks.sources.any());
    let is_full = m.wire("is_full", has_input & (is_parent | (masks.destinations & port).any()));
    let (opcode, end) = (m.lit(4, OPCODE_WRITE_ONLY.into()), m.lit(info.end.width(), EMPTY_WRITE_END.into()));
    let empty = SlotInfo { opcode, pad: m.zero(2), end, solicited: m.zero(1), ..info };
    let is_unwanted = has_input & masks.destinations.is_zero() & has_reth(info.opcode);
    let flags = m.lit(64, NO_INPUT.into()).gate(!has_input) | m.lit(64, NO_RESULT.into()).gate(is_unwanted);
    let extension = extension.gate(is_full);
    (info.or_else(is_full, empty), Extension { address: extension.address | flags.gate(is_parent), ..extension })
}

/// The IPv4 checksum. The address comes in the first cycle, the length in the second, and the ECN field in the fourth.
fn checksum<'m>(m: &'m Unit, cx: Context, destination: Sig<'m>, length: Sig<'m>, ecn: Sig<'m>) -> Sig<'m> {
    const SUM_BITS: u32 = 19;
    let (peer, wide) = (peer(cx), |value: Sig<'m>| value.resize(SUM_BITS));
    let source = peer.ip.to_bits();
    let words = [0x4500 | u32::from(peer.dscp) << 2, 0x4000, u32::from(TIME_TO_LIVE) << 8 | u32::from(PROTOCOL_UDP)];
    let fixed = (words.iter().sum::<u32>() + (source >> 16) + (source & 0xffff)) % 0xffff;
    let addressed =
        m.flop("address_sum", wide(destination.slice(0, 16)) + wide(destination.slice(16, 16)) + u64::from(fixed));
    let folded = |sum: Sig<'m>| wide(sum.resize(16)) + (sum >> 16);
    let sum = m.flop("folded_sum", folded(m.flop("header_sum", addressed + wide(length))));
    !folded(sum + wide(ecn)).resize(16)
}
