//! The parser's stage for UDP, TCP, user headers behind UDP, the BTH and its extension headers.

use roce_spec::geometry::bits_for;
use roce_spec::headers::{After, Field, Header, Layer, extension_places, payload_place};
use roce_verilog::{Sig, connect, read};

use super::decoders::RoceDecoder;
use super::network::Payload;
use super::outputs::{Outputs, header_name};
use super::stage::{HEADER_PHASE_BYTES as START, Offset, Stage};
use super::window::Window;

/// From the payload's offset to the BTH.
const BTH_SKIP_BYTES: u32 = Header::Udp.bytes();

/// Delivers what follows the IP header. What a UDP port announces needs a `stage` of its own before the last.
pub fn find<'m>(stage: Option<&Stage<'m>>, payload: &Payload<'m>, outputs: &Outputs<'m>) {
    let m = outputs.stage.m;
    m.comment("The transport header.");
    let carry = |name, value| outputs.carry(name, value, payload.stage);
    let offset = payload.offset.map(|words| carry("transport_offset", words));
    let window = Window::at(&outputs.stage, "transport", offset);
    outputs.shared(Layer::Transport, &window);

    let next = payload.next_header("decode_protocol");
    let known = m.wire("reaches_payload", carry("is_ip", payload.ip) & outputs.stage.holds(offset, 0));
    for (field, name, value) in [
        (Field::IpProtocol, "last_protocol", payload.protocol),
        (Field::IpFragment, "is_fragment", payload.more_fragments | payload.later_fragment),
        (Field::IpLaterFragment, "is_later_fragment", payload.later_fragment),
        (Field::Ipv6TooDeep, "is_too_deep", read!(next.extension)),
    ] {
        outputs.value(field, carry(name, value).gate(known));
    }
    outputs.value(Field::PayloadWord, offset.words.resize(Field::PayloadWord.bits()).gate(known));

    let udp = carry("is_udp", read!(next.udp));
    outputs.announced(Header::Udp, (offset, &window), 0, udp);
    outputs.announced(Header::Tcp, (offset, &window), 0, carry("is_tcp", read!(next.tcp)));

    let Some(stage) = stage else { return };
    m.comment("What follows UDP.");
    let ahead = Window::at(stage, "payload", payload.offset);
    for (number, header) in (0..).zip(&outputs.user_headers) {
        if let After::UdpPort(wanted) = header.after
            && header.after != After::ROCE
        {
            let announced = ahead.capture(&format!("user{number}_port"), START + 2, |port| port.eq(u64::from(wanted)));
            outputs.user(number, (offset, &window), Header::Udp.bytes(), udp & announced);
        }
    }
    let bth = m.place_block("decode_roce", "roce_decoder", RoceDecoder::default());
    connect!(bth {
        udp_port: ahead.tap(START + 2),
        bth: ahead.tap(START + BTH_SKIP_BYTES),
        udp,
        roce_v1: carry("is_roce_v1", payload.roce_v1)
    });
    let (roce, opcode) = (read!(bth.roce), read!(bth.opcode));
    outputs.announced(Header::Bth, (offset, &window), BTH_SKIP_BYTES, roce);
    for (header, places) in extension_places() {
        let name = header_name(header);
        let (offset, is_there) = behind_bth(&name, offset, opcode, &places);
        outputs.announced(header, (offset, &Window::at(&outputs.stage, &name, offset)), 0, roce & is_there);
    }
    if let Some(number) = outputs.user_headers.iter().position(|header| header.after == After::ROCE) {
        let places = Vec::from_iter((0..=u8::MAX).map(|opcode| (opcode, payload_place(opcode))));
        let (offset, _) = behind_bth("rdma_payload", offset, opcode, &places);
        outputs.user(number as u8, (offset, &Window::at(&outputs.stage, "rdma_payload", offset)), 0, roce & udp);
    }
}

/// The offset that `places` give for the opcode, in bytes from the BTH, and whether they give one.
fn behind_bth<'m>(name: &str, payload: Offset<'m>, opcode: Sig<'m>, places: &[(u8, u32)]) -> (Offset<'m>, Sig<'m>) {
    let (m, words) = (opcode.module(), |bytes: u32| (BTH_SKIP_BYTES + bytes) / 4);
    let max = places.iter().map(|&(_, bytes)| words(bytes)).max().unwrap_or(0);
    let entries = places.iter().map(|&(opcode, bytes)| (opcode.into(), m.lit(bits_for(max), words(bytes).into())));
    let skip = m.wire(&format!("{name}_skip"), m.lookup(opcode, bits_for(max), entries));
    (payload.plus(skip, max).map(|words| m.wire(&format!("{name}_offset"), words)), skip.any())
}
