//! The edits that a copy of a frame gets on its way out.

use crate::frame::Frame;
use roce_spec::headers::{ETHERTYPE_IPV4, ETHERTYPE_IPV6, FIRST_TAG_OFFSET, VLAN_ETHERTYPES};
use roce_spec::program::{ChecksumPatch, Deparser, Patch, Shift};
use roce_spec::wire::{ETHERTYPE_PUSHED_TAG, TAG_BYTES};

/// The ones' complement sum.
fn add(left: u16, right: u16) -> u16 {
    let (sum, carry) = left.overflowing_add(right);
    sum + u16::from(carry)
}

/// Makes the changes that the program has asked for at egress.
#[inline(never)]
pub(super) fn edit(frame: &mut Frame, deparser: &Deparser<u128>) {
    let moves = deparser.shift.as_ref().is_some_and(|shift| shift.amount != u128::from(shift.most_inserted));
    let writes = deparser.patches.iter().any(|it| it.mask != 0) || deparser.checksums.iter().any(|it| it.enable == 1);
    if !moves && !writes && deparser.length == u128::from(frame.length()) {
        return;
    }
    let (length, mut head) = (deparser.length as u32, frame.head().to_vec());
    let mut captured = frame.captured();
    if let Some(Shift { at, amount, most_inserted, .. }) = deparser.shift {
        let (at, removed) = (at as usize, amount as i64 - i64::from(most_inserted));
        head.resize(head.len().max(at + removed.max(0) as usize), 0);
        head.splice(at..at + removed.max(0) as usize, vec![0; (-removed).max(0) as usize]);
        captured = captured.map(|bytes| (i64::from(bytes) - removed).max(1) as u32);
    }
    let mut bytes_at = |offset: usize, count: usize, change: &dyn Fn(&mut [u8])| {
        head.resize(head.len().max(offset + count), 0);
        change(&mut head[offset..offset + count]);
    };
    for &Patch { bytes, offset, value, mask } in deparser.patches.iter().filter(|patch| patch.mask != 0) {
        bytes_at(offset as usize, bytes as usize, &|bytes| {
            let written = bytes.iter_mut().rev().enumerate().filter(|(index, _)| mask >> index & 1 == 1);
            written.for_each(|(index, byte)| *byte = (value >> (8 * index)) as u8);
        });
    }
    for &ChecksumPatch { offset, difference, is_optional, .. } in deparser.checksums.iter().filter(|it| it.enable == 1)
    {
        bytes_at(offset as usize, 2, &|bytes| {
            let old = u16::from_be_bytes([bytes[0], bytes[1]]);
            let new = match !add(!old, difference as u16) {
                _ if is_optional && old == 0 => 0,
                0 if is_optional => u16::MAX,
                sum => sum,
            };
            bytes.copy_from_slice(&new.to_be_bytes());
        });
    }
    *frame = Frame::sparse(head, length).padded();
    frame.set_captured(captured);
}

/// Sets CE in a frame whose headers may have moved, if it is still ECN-capable IP.
#[inline(never)]
pub(super) fn mark_edited(frame: &mut Frame) {
    let word = |offset: usize| u16::from_be_bytes(frame.bytes_at(offset));
    let ethertypes = [0, 1, 2].map(|tags| (FIRST_TAG_OFFSET + tags * TAG_BYTES) as usize);
    let Some(offset) = ethertypes.into_iter().find(|&offset| !VLAN_ETHERTYPES.contains(&word(offset))) else { return };
    match (word(offset), word(offset + 2) >> 12, word(offset + 2)) {
        (ETHERTYPE_IPV4, 4, first) if matches!(first & 3, 1 | 2) => {
            set_congestion_experienced(frame, offset + 2, false)
        }
        (ETHERTYPE_IPV6, 6, first) if matches!(first >> 4 & 3, 1 | 2) => {
            set_congestion_experienced(frame, offset + 2, true)
        }
        _ => {}
    }
}

/// Sets CE in an IPv4 or IPv6 header, and keeps the IPv4 checksum right by RFC 1624, equation 3.
pub(super) fn set_congestion_experienced(frame: &mut Frame, ip_offset: usize, is_ipv6: bool) {
    let ip = &mut frame.head_mut(ip_offset + 12)[ip_offset..];
    if is_ipv6 {
        ip[1] |= 0x30;
        return;
    }
    let word = |bytes: &[u8], offset: usize| u16::from_be_bytes([bytes[offset], bytes[offset + 1]]);
    let old = word(ip, 0);
    ip[1] |= 0x03;
    let checksum = !add(add(!word(ip, 10), !old), word(ip, 0));
    ip[10..12].copy_from_slice(&checksum.to_be_bytes());
}

/// Takes off the outer tag, puts on a new one with this TCI, or both.
pub(super) fn retag(frame: &mut Frame, pop: bool, push: Option<u16>) {
    let tag_bytes = |present: bool| if present { TAG_BYTES } else { 0 };
    let length = frame.length() - tag_bytes(pop) + tag_bytes(push.is_some());
    frame.head_mut((FIRST_TAG_OFFSET + TAG_BYTES) as usize);
    let (addresses, rest) = frame.head().split_at(FIRST_TAG_OFFSET as usize);
    let tag = push.into_iter().flat_map(|tci| [ETHERTYPE_PUSHED_TAG, tci]).flat_map(u16::to_be_bytes);
    let head = addresses.iter().copied().chain(tag).chain(rest[tag_bytes(pop) as usize..].iter().copied());
    let captured = frame.captured().map(|bytes| bytes + length - frame.length());
    *frame = Frame::sparse(head.collect(), length).padded();
    frame.set_captured(captured);
}
