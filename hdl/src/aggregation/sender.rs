//! Puts a picked frame together from its headers and its slot's result, and adds its ICRC and its VLAN tag.

use super::icrc::{icrc, last_index};
use super::layout::{beat_bits, dword_number, lanes, slot_beat_bits};
use super::opcodes::OPCODE_CNP;
use super::settings::{peer, priority, storage};
use super::signals::{HeaderFields, Read};
use crate::common::{bits, last_piece, parts, swapped};
use crate::signals::{Generated, TxBeat};
use crate::unit::{Built, Context, Unit};
use roce_spec::aggregation::{FIRST_EXTENSION_DWORD, OFFSET_BYTES, SOURCE_PORT, TIME_TO_LIVE};
use roce_spec::geometry::{Geometry, bits_for};
use roce_spec::headers::{ETHERTYPE_ARP, ETHERTYPE_IPV4, FIRST_TAG_OFFSET, PROTOCOL_UDP, UDP_PORT_ROCE_V2};
use roce_spec::wire::ETHERTYPE_PUSHED_TAG;
use roce_verilog::{Inside, Record, Sig, connect, interface};

/// From a beat's place in the frame to its CRC.
const ICRC_CYCLES: u32 = 3;

interface! {
    pub(crate) struct SenderPorts(g: &Geometry) {
        /// The port's offer is a result, of this slot.
        in offers_result: [1],
        in slot: [storage(g).slot_bits()],
        /// The cycle after the port's slot, and whether the scheduler has taken the offer.
        in after_slot: [1],
        in picked: [1],
        /// The frame's descriptor, whether its fetch lets it go out, and its headers.
        in generated: Generated(g),
        in send: [1],
        in headers: HeaderFields(g),
        /// Reads of the slot's result. The slot is not reused while reading is high.
        out read: Read(g),
        in result: [32 * lanes(g)],
        out reading: [1],
        out own_read_slot: [storage(g).slot_bits()],
        /// The frame.
        out beat: TxBeat(g),
    }
}

pub(crate) fn sender(cx: Context) -> Built<SenderPorts> {
    let m = cx.unit(
        "sender",
        "Asks for a result's words in the port's slots, from the cycle after picked on. It takes the headers three \
         cycles after picked, unless the fetch has thrown the frame away, and the frame's beats come out without a \
         gap from five cycles after that.",
    );
    let (g, lanes) = (cx.geometry(), lanes(cx.geometry()));
    let io = m.ports(SenderPorts::new(g));
    let picked = io.picked;
    ask_for_words(&m, g, &io);

    let begins = m.flag("begins", m.delay_flag("picked", picked, 2) & io.send);
    let fields = io.headers.map(|name, value| m.flop_if(&format!("own_{name}"), begins, value));
    let (active, beat) = (m.reg("active", 1, 0), m.state("beat", beat_bits(g)));
    let last = m.wire("last", beat.eq(fields.last_beat));
    active.set(begins | (active & !last));
    beat.set_if(active, beat + 1);
    beat.set_if(begins, 0);

    m.comment("The frame without its tag and its ICRC, on dwords.");
    let numbers: Vec<_> = (0..lanes).map(|lane| dword_number(g, *beat, lane, fields.end.width() + 1)).collect();
    let (start, end) = (fields.start.resize(numbers[0].width()), fields.end.resize(numbers[0].width()));
    let below =
        |name, limit: Sig<'_>| m.wire(name, m.concat(numbers.iter().map(|number| number.lt(limit))).gate(active));
    let (in_headers, before_end) = (below("in_headers", start), below("before_end", end));
    let at_end = m.wire("at_end", m.concat(numbers.iter().map(|number| number.eq(end))).gate(active & !fields.is_arp));
    let (headers, result) = (header_dwords(&m, cx, fields), parts(io.result, lanes as usize));
    let dword = |lane: u32| {
        let own = headers.iter().copied().skip(lane as usize).step_by(lanes as usize);
        let header = m.lookup(beat.resize(bits_for(headers.len() as u32 / lanes)), 32, (0..).zip(own));
        in_headers.bit(lane).mux(header, result[lane as usize].gate(before_end.bit(lane)))
    };
    let plain = m.flop("plain", m.concat((0..lanes).map(dword)));

    let most = m.lit(beat.width(), last_index(g).into());
    let index = m.flop("index", beat.lt(most).mux(beat, most).resize(bits_for(last_index(g))));
    let unit = m.place("icrc", &icrc(g));
    connect!(unit { data: plain, index, tagged: 0, whole: m.flop("whole", before_end) });
    let crc = unit.crc;
    let trailer = m.concat(bits(m.delay("icrc_lane", at_end, ICRC_CYCLES)).map(|here| (!crc).gate(here)));
    let complete = m.wire("complete", m.delay("without_icrc", plain, ICRC_CYCLES - 1) | trailer);

    let later = |name, value| m.delay(name, value, ICRC_CYCLES + 1);
    let data = with_tag(&m, cx, complete, later("vlan", fields.vlan), m.delay("index", index, ICRC_CYCLES));
    let valid = m.delay_flag("active", active, ICRC_CYCLES + 1);
    io.beat.drive(TxBeat { valid, data, last: later("last", last), tail: later("tail", fields.tail) });
    m.finish()
}

fn ask_for_words<'m>(m: &'m Unit, g: &Geometry, io: &SenderPorts<Inside<'m>>) {
    let SenderPorts { after_slot, picked, generated, .. } = *io;
    let starts = m.wire("starts", picked & m.flop("is_result", io.offers_result));
    let slot = m.flop_if("own_slot", starts, m.flop("offered_slot", io.slot));
    let (reading, word) = (m.reg("is_reading", 1, 0), m.state("word", bits_for(g.words(g.mtu_bytes))));
    let last_word =
        m.flop_if("last_word", m.flag("started", starts), last_piece(generated.length, g.word_bytes(), word.width()));
    reading.set_if(after_slot, starts | (reading & word.ne(last_word)));
    word.set_if(after_slot & reading, word + 1);
    word.set_if(starts, 0);
    io.reading.drive(reading);
    io.own_read_slot.drive(slot);

    let first_beat = word.resize(slot_beat_bits(g)) << g.slots.ilog2();
    let valid = m.wire("asks", reading & m.flag("may_ask", after_slot));
    io.read.drive(Read { valid, address: m.concat([first_beat, slot]) }.gate(valid));
}

/// Every dword that can come before the payload.
fn header_dwords<'m>(m: &'m Unit, cx: Context, it: HeaderFields<'m>) -> Vec<Sig<'m>> {
    let peer = peer(cx);
    let (own_mac, own_ip) = (m.lit(48, peer.mac.into()), m.lit(32, peer.ip.to_bits().into()));
    let (byte, word) = (|value: u8| m.lit(8, value.into()), |value: u16| m.lit(16, value.into()));
    let ethernet = |ethertype| [m.zero(8 * OFFSET_BYTES), it.mac, own_mac, word(ethertype)];
    let class = m.concat([it.ecn, m.lit(6, peer.dscp.into())]);
    let ip = [byte(0x45), class, it.ip_length, word(0), word(0x4000), byte(TIME_TO_LIVE), byte(PROTOCOL_UDP)];
    let udp = [it.checksum, own_ip, it.ip, word(SOURCE_PORT), word(UDP_PORT_ROCE_V2), it.udp_length, word(0)];
    let is_cnp = it.opcode.eq(OPCODE_CNP);
    let mig_req = !is_cnp;
    let flags = m.concat([m.zero(4), it.pad, mig_req, it.solicited]);
    let (becn, ack_request) = (is_cnp.resize(8) << 6, it.ack_request.resize(8) << 7);
    let bth = [it.opcode, flags, word(0xffff), becn, it.qp, ack_request, it.psn];
    let extension = [it.address, it.key, it.message_length, it.immediate];
    let arp = [word(1), word(ETHERTYPE_IPV4), word(0x0604), word(2), own_mac, own_ip, it.mac, it.ip];

    let on_the_wire = |fields: &[&[Sig<'m>]]| m.concat(fields.concat().into_iter().map(swapped));
    let packet = on_the_wire(&[&ethernet(ETHERTYPE_IPV4), &ip, &udp, &bth, &extension]);
    let reply = on_the_wire(&[&ethernet(ETHERTYPE_ARP), &arp]).resize(packet.width());
    let count = packet.width() as usize / 32;
    let both = parts(reply, count).into_iter().zip(parts(packet, count)).zip(0..);
    // An ARP reply has no dword past the BTH, and the same addresses.
    let differs = 3..FIRST_EXTENSION_DWORD;
    both.map(|((reply, packet), number)| if differs.contains(&number) { it.is_arp.mux(reply, packet) } else { packet })
        .collect()
}

/// Comes a cycle after `complete`, without the padding in front. `index` is the number of the beat that comes out.
fn with_tag<'m>(m: &'m Unit, cx: Context, complete: Sig<'m>, vlan: Sig<'m>, index: Sig<'m>) -> Sig<'m> {
    let (beat, count) = (m.flop("complete_beat", complete), complete.width() / 16);
    let window = m.concat([m.flop("earlier_half", beat.slice(beat.width() - 16, 16)), beat, complete.resize(16)]);
    let (tagged, tag_half) = (m.wire("is_tagged", vlan.any()), FIRST_TAG_OFFSET / 2);
    let tag = [m.lit(16, ETHERTYPE_PUSHED_TAG.into()), m.concat([vlan, m.zero(1), m.lit(3, priority(cx).into())])];
    let half = |half: u32| {
        let is_moved = tagged & index.ge(u64::from(tag_half.saturating_sub(half).div_ceil(count)));
        let moved = is_moved.mux(window.slice(16 * half, 16), window.slice(16 * (half + 2), 16));
        let here = (tag_half..).zip(tag).filter(|(number, _)| number % count == half);
        here.fold(moved, |value, (number, own)| (tagged & index.eq(u64::from(number / count))).mux(swapped(own), value))
    };
    m.concat((0..count).map(half))
}
