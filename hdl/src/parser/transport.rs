//! The parser's stage for UDP, TCP, user headers behind UDP, the BTH and its extension headers.

use roce_spec::geometry::bits_for;
use roce_spec::headers::{After, Field, Header, Layer, PROTOCOL_TCP, PROTOCOL_UDP, UDP_PORT_ROCE_V2, extension_places};
use roce_verilog::Sig;

use super::network::Payload;
use super::outputs::{Outputs, header_name};
use super::stage::{HEADER_PHASE_BYTES as START, Place, Stage};
use super::window::Window;

/// From the payload's place to the BTH.
const BTH_SKIP_BYTES: u32 = Header::Udp.bytes();

/// Delivers what follows the IP header. What a UDP port announces needs a `stage` of its own before the last.
pub fn find<'m>(stage: Option<&Stage<'m>>, payload: &Payload<'m>, outputs: &Outputs<'m>) {
    let m = outputs.stage.m;
    m.comment("The transport header.");
    let carry = |name, value| outputs.carry(name, value, payload.stage);
    let place = payload.place.map(|words| carry("transport_place", words));
    let window = Window::at(&outputs.stage, "transport", place);
    outputs.shared(Layer::Transport, &window);

    let known = m.wire("reaches_payload", carry("is_ip", payload.ip) & outputs.stage.holds(place, 0));
    for (field, name, value) in [
        (Field::IpProtocol, "last_protocol", payload.protocol),
        (Field::IpFragment, "is_fragment", payload.more_fragments | payload.later_fragment),
        (Field::IpLaterFragment, "is_later_fragment", payload.later_fragment),
        (Field::Ipv6TooDeep, "is_too_deep", payload.is_extension()),
    ] {
        outputs.value(field, carry(name, value).gate(known));
    }
    outputs.value(Field::PayloadWord, place.words.resize(Field::PayloadWord.bits()).gate(known));

    let is = |protocol: u8| payload.ip & !payload.later_fragment & payload.protocol.eq(u64::from(protocol));
    let udp = carry("is_udp", is(PROTOCOL_UDP));
    outputs.announced(Header::Udp, (place, &window), 0, udp);
    outputs.announced(Header::Tcp, (place, &window), 0, carry("is_tcp", is(PROTOCOL_TCP)));

    let Some(stage) = stage else { return };
    m.comment("What follows UDP.");
    let ahead = Window::at(stage, "payload", payload.place);
    for (number, header) in (0..).zip(&outputs.user_headers) {
        if let After::UdpPort(wanted) = header.after {
            let announced = ahead.keep(&format!("user{number}_port"), START + 2, |port| port.eq(u64::from(wanted)));
            outputs.user(number, (place, &window), Header::Udp.bytes(), udp & announced);
        }
    }
    let roce_port = ahead.keep("roce_port", START + 2, |port| port.eq(u64::from(UDP_PORT_ROCE_V2)));
    let opcode = ahead.keep("opcode", START + BTH_SKIP_BYTES, |bytes| bytes.slice(8, 8));
    let roce = m.wire("is_roce", udp & roce_port | carry("is_roce_v1", payload.roce_v1));
    outputs.announced(Header::Bth, (place, &window), BTH_SKIP_BYTES, roce);
    deliver_extensions(place, roce, opcode, outputs);
}

fn deliver_extensions<'m>(payload: Place<'m>, roce: Sig<'m>, opcode: Sig<'m>, outputs: &Outputs<'m>) {
    let m = outputs.stage.m;
    for (header, places) in extension_places() {
        let name = header_name(header);
        let words = |bytes: u32| (BTH_SKIP_BYTES + bytes) / 4;
        let most = places.iter().map(|&(_, bytes)| words(bytes)).max().unwrap_or(0);
        let entries = places.iter().map(|&(opcode, bytes)| (opcode.into(), m.lit(bits_for(most), words(bytes).into())));
        let skip = m.wire(&format!("{name}_skip"), m.lookup(opcode, bits_for(most), entries));
        let place = payload.plus(skip, most).map(|words| m.wire(&format!("{name}_place"), words));
        outputs.announced(header, (place, &Window::at(&outputs.stage, &name, place)), 0, roce & skip.any());
    }
}
