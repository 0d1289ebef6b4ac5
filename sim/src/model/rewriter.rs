//! Writes new values into a frame's headers and keeps its checksums right, by the rules in `docs/parser.md`.

use roce_spec::headers::{DSCP_FIRST_BITS, Field, Header, Layer, Source};

use super::parser::{Headers, WORD_MODULUS};
use crate::frame::Frame;

/// Gives each writable field its value, if its header is valid. `headers` are those of `frame`.
pub fn rewrite(frame: &mut Frame, headers: &Headers, values: impl IntoIterator<Item = (Field, u128)>) {
    let changes = write_fields(frame, headers, values);
    patch_checksums(frame, headers, changes);
}

/// What new values have added to the sums that the checksums cover.
#[derive(Clone, Copy, Default)]
pub(super) struct Changes {
    ipv4: u16,
    transport: u16,
}

pub(super) fn write_fields(
    frame: &mut Frame,
    headers: &Headers,
    values: impl IntoIterator<Item = (Field, u128)>,
) -> Changes {
    let (mut ipv4_change, mut transport_change) = (0, 0);
    for (field, value) in values {
        let Some((header, first_bit)) = locate(headers, field) else { continue };
        let change = write_bits(frame, first_bit, field.bits(), value);
        if header == Some(Header::Ipv4) {
            ipv4_change += change;
        }
        let is_address = matches!(field, Field::Ipv4Src | Field::Ipv4Dst | Field::Ipv6Src | Field::Ipv6Dst);
        if is_address || header.is_none_or(|header| header.layer() >= Layer::Transport) {
            transport_change += change;
        }
    }
    Changes { ipv4: (ipv4_change % WORD_MODULUS) as u16, transport: (transport_change % WORD_MODULUS) as u16 }
}

#[inline]
pub(super) fn patch_checksums(frame: &mut Frame, headers: &Headers, changes: Changes) {
    patch_checksum(frame, headers, Field::Ipv4Checksum, changes.ipv4);
    patch_checksum(frame, headers, Field::UdpChecksum, changes.transport);
    patch_checksum(frame, headers, Field::TcpChecksum, changes.transport);
}

/// The field's header, unless it is a user's, and the field's first bit in the frame. `None` if the header is not valid.
#[inline(always)]
fn locate(headers: &Headers, field: Field) -> Option<(Option<Header>, usize)> {
    let within = |header, first_bit: u32| Some((Some(header), 8 * headers.offset(header)? + first_bit as usize));
    match field.source() {
        Source::Bits { header, first_bit, .. } => within(header, first_bit),
        Source::UserBits { header, first_bit, .. } => {
            Some((None, 8 * headers.user_offset(header)? + first_bit as usize))
        }
        _ => {
            assert_eq!(field, Field::IpDscp, "the field is not writable");
            DSCP_FIRST_BITS.into_iter().find_map(|(header, first_bit)| within(header, first_bit))
        }
    }
}

/// Writes the low `bits` of `value`, and returns what that adds to the ones'-complement sum of the frame's words.
#[inline]
fn write_bits(frame: &mut Frame, first_bit: usize, bits: u32, value: u128) -> u64 {
    let (start, end) = (first_bit / 8, (first_bit + bits as usize).div_ceil(8));
    let place = |value: u128| value << (u128::BITS - bits) >> (first_bit % 8);
    let old = u128::from_be_bytes(frame.bytes_at(start));
    let new = old & !place(u128::MAX) | place(value);
    if new == old {
        return 0;
    }
    frame.head_mut(end)[start..].copy_from_slice(&new.to_be_bytes()[..end - start]);
    let sum = |bytes: u128| (bytes >> 64) as u64 % WORD_MODULUS + bytes as u64 % WORD_MODULUS;
    (sum(new) + 2 * WORD_MODULUS - sum(old)) << (8 * (start % 2))
}

/// RFC 1624, equation 3, for words whose sum has grown by `change`.
#[inline(always)]
fn patch_checksum(frame: &mut Frame, headers: &Headers, checksum: Field, change: u16) {
    if change == 0 {
        return;
    }
    let Some((_, first_bit)) = locate(headers, checksum) else { return };
    let old = u16::from_be_bytes(frame.bytes_at(first_bit / 8));
    let new = match ((u64::from(!old) + u64::from(change)) % WORD_MODULUS, checksum) {
        (_, Field::UdpChecksum) if old == 0 => return,
        (0, Field::UdpChecksum) => 0xffff,
        (0, _) => 0,
        (sum, _) => !(sum as u16),
    };
    frame.head_mut(first_bit / 8 + 2)[first_bit / 8..].copy_from_slice(&new.to_be_bytes());
}
