//! The extension headers that follow the BTH, by opcode.

use std::collections::BTreeMap;

use super::Header::{self, Aeth, AtomicAckEth, AtomicEth, Cnp, Deth, Feth, Ieth, ImmDt, Rdeth, Reth, Xrceth};

/// The headers after a BTH with this opcode, in wire order. A reserved opcode has none.
#[inline]
pub const fn extension_headers(opcode: u8) -> &'static [Header] {
    match opcode {
        // Reliable connection (from 0x00) and unreliable connection (from 0x20).
        0x03 | 0x05 | 0x09 | 0x23 | 0x25 | 0x29 => &[ImmDt],
        0x06 | 0x0a | 0x0c | 0x1d | 0x26 | 0x2a => &[Reth],
        0x0b | 0x2b => &[Reth, ImmDt],
        0x0d | 0x0f..=0x11 => &[Aeth],
        0x12 => &[Aeth, AtomicAckEth],
        0x13 | 0x14 => &[AtomicEth],
        0x16 | 0x17 => &[Ieth],
        0x1c => &[Feth, Reth],
        // Reliable datagram.
        0x40..=0x42 | 0x44 | 0x47 | 0x48 | 0x55 => &[Rdeth, Deth],
        0x43 | 0x45 | 0x49 => &[Rdeth, Deth, ImmDt],
        0x46 | 0x4a | 0x4c => &[Rdeth, Deth, Reth],
        0x4b => &[Rdeth, Deth, Reth, ImmDt],
        0x4d | 0x4f..=0x51 => &[Rdeth, Aeth],
        0x4e => &[Rdeth],
        0x52 => &[Rdeth, Aeth, AtomicAckEth],
        0x53 | 0x54 => &[Rdeth, Deth, AtomicEth],
        0x5c => &[Rdeth, Feth, Reth],
        // Unreliable datagram.
        0x64 => &[Deth],
        0x65 => &[Deth, ImmDt],
        // Congestion notification.
        0x81 => &[Cnp],
        // Extended reliable connection, where only requests carry an XRCETH.
        0xa0..=0xa2 | 0xa4 | 0xa7 | 0xa8 => &[Xrceth],
        0xa3 | 0xa5 | 0xa9 => &[Xrceth, ImmDt],
        0xa6 | 0xaa | 0xac => &[Xrceth, Reth],
        0xab => &[Xrceth, Reth, ImmDt],
        0xad | 0xaf..=0xb1 => &[Aeth],
        0xb2 => &[Aeth, AtomicAckEth],
        0xb3 | 0xb4 => &[Xrceth, AtomicEth],
        0xb6 | 0xb7 => &[Xrceth, Ieth],
        0xbc => &[Xrceth, Feth, Reth],
        _ => &[],
    }
}

/// The bytes from the start of a BTH with this opcode to the payload.
pub fn payload_place(opcode: u8) -> u32 {
    Header::Bth.bytes() + extension_headers(opcode).iter().map(|header| header.bytes()).sum::<u32>()
}

/// For each extension header: the opcodes that have it, each with the bytes from the start of the BTH to it.
pub fn extension_places() -> BTreeMap<Header, Vec<(u8, u32)>> {
    let mut places = BTreeMap::<_, Vec<_>>::new();
    for opcode in 0..=u8::MAX {
        let mut bytes = Header::Bth.bytes();
        for &header in extension_headers(opcode) {
            places.entry(header).or_default().push((opcode, bytes));
            bytes += header.bytes();
        }
    }
    places
}
