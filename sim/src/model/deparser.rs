//! The edit that a copy of a frame gets on its way out.

use super::parser::Headers;
use crate::frame::Frame;
use roce_spec::headers::Field;

/// Sets CE in an IPv4 or IPv6 header, and keeps the IPv4 checksum right by RFC 1624, equation 3.
pub(super) fn set_congestion_experienced(frame: &mut Frame, headers: &Headers) {
    let is_ipv6 = headers.field(frame, Field::Ipv6Valid) == 1;
    let ip = &mut frame.head_mut(headers.ip_offset() + 12)[headers.ip_offset()..];
    if is_ipv6 {
        ip[1] |= 0x30;
        return;
    }
    let word = |bytes: &[u8], offset: usize| u16::from_be_bytes([bytes[offset], bytes[offset + 1]]);
    let add = |left: u16, right: u16| {
        let (sum, carry) = left.overflowing_add(right);
        sum + u16::from(carry)
    };
    let old = word(ip, 0);
    ip[1] |= 0x03;
    let checksum = !add(add(!word(ip, 10), !old), word(ip, 0));
    ip[10..12].copy_from_slice(&checksum.to_be_bytes());
}
