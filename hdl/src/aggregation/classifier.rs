//! Tells the frames that are meant for the peer from the others, and checks their ICRC as they come in.

use super::icrc::{SEED, icrc, last_index};
use super::layout::lanes;
use super::settings::peer;
use super::signals::ForPeer;
use crate::common::swapped;
use crate::parser::field_ports;
use crate::signals::{RxBeat, StreamSize};
use crate::unit::{Built, Context, Unit};
use roce_spec::geometry::{Geometry, bits_for};
use roce_spec::headers::{ETHERTYPE_IPV4, Field, VLAN_ETHERTYPES};
use roce_spec::wire::GROUP_BIT;
use roce_verilog::{Sig, connect, interface};

const FIELDS_READ: [Field; 9] = [
    Field::EthDst,
    Field::VlanCount,
    Field::Ipv4Valid,
    Field::Ipv4Dst,
    Field::ArpHardwareType,
    Field::ArpProtocolType,
    Field::ArpOperation,
    Field::ArpSenderMac,
    Field::ArpTargetIp,
];
/// From a frame's last beat to the verdict on its ICRC.
const ICRC_CYCLES: u32 = 3;

interface! {
    pub(crate) struct ClassifierPorts(g: &Geometry) {
        /// The beats that the parser takes, and its fields.
        in beat: RxBeat(&StreamSize::from(g)),
        in parsed: {Field} of field_ports("", FIELDS_READ),
        /// With the fields: 1 for an ARP request, 2 for a packet with a good ICRC, 3 with a bad one, else 0.
        out for_peer: [2],
    }
}

pub(crate) fn classifier(cx: Context) -> Built<ClassifierPorts> {
    let m = cx.unit(
        "classifier",
        "Takes the same beats as the parser, and says along with the parser's fields whether the frame is an IPv4 \
         packet or an ARP request for the peer. The ICRC is taken to be in the frame's last whole dword.",
    );
    let io = m.ports(ClassifierPorts::new(cx.geometry()));
    let [destination, tags, is_ipv4, ip, hardware, protocol, operation, sender, target] =
        FIELDS_READ.map(|field| io.parsed[&field]);
    let own_ip = u64::from(peer(cx).ip.to_bits());
    let is_own = m.wire("is_own", destination.eq(peer(cx).mac));
    let is_packet = m.wire("is_packet", is_own & is_ipv4 & ip.eq(own_ip));
    let is_asked = hardware.eq(1) & protocol.eq(u64::from(ETHERTYPE_IPV4)) & operation.eq(1) & target.eq(own_ip);
    let is_arp = m.wire("is_arp", (is_own | destination.all()) & !sender.bit(GROUP_BIT.ilog2()) & is_asked);

    let latency = cx.design.schedule().last_beat_to_arrival as u32 - 1;
    let is_good = m.delay("good_icrc", check(&m, cx, io.beat), latency - ICRC_CYCLES + 1);
    let kind = |kind: ForPeer| m.lit(2, kind as u128);
    let packet = is_good.mux(kind(ForPeer::GoodIcrc), kind(ForPeer::BadIcrc));
    io.for_peer.drive(is_packet.mux(packet, kind(ForPeer::ArpRequest).gate(is_arp)).gate(!tags.bit(1)));
    m.finish()
}

/// Whether the ICRC is right, two cycles after the last beat.
fn check<'m>(m: &'m Unit, cx: Context, RxBeat { valid, data, last, length }: RxBeat<'m>) -> Sig<'m> {
    let (g, lanes) = (cx.geometry(), lanes(cx.geometry()));

    let carried = m.flop_if("carried", valid, data.slice(data.width() - 16, 16));
    let dwords = m.wire("dwords", m.concat([carried, data.resize(data.width() - 16)]));

    let index = m.reg("index", bits_for(last_index(g)), 0);
    index.set_if(valid & index.ne(u64::from(last_index(g))), index + 1);
    index.set_if(valid & last, 0);
    let ethertype = swapped(dwords.slice(32 * (3 % lanes) + 16, 16));
    let is_tag = m.or_all(VLAN_ETHERTYPES.map(|tag| ethertype.eq(u64::from(tag))));
    let has_ethertype = m.wire("has_ethertype", index.eq(u64::from(3 / lanes)));
    let was_tagged = m.flop_if("was_tagged", valid & has_ethertype, is_tag);
    let tagged = if lanes > 4 { has_ethertype.mux(is_tag, was_tagged) } else { was_tagged };

    let bytes = m.wire("bytes_in_last_beat", length.resize(g.beat_bytes.ilog2()));
    let whole = (0..lanes).map(|lane| valid & (!last | bytes.is_zero() | bytes.ge(u64::from(4 * lane + 2))));
    let crc = m.place("icrc", &icrc(g));
    connect!(crc { data: dwords, index, tagged, whole: m.concat(whole) });
    crc.crc.eq(u64::from(SEED))
}
