//! The format of register accesses on a board's UART.
//!
//! A message is a string of bits, least significant first, that ends in a CRC of those before. It travels seven bits
//! to a byte. Bit 7 is set in the first byte alone, so a receiver finds the next message whatever was lost.

use crate::registers::ADDRESS_BITS;

pub const DEFAULT_BAUD: u32 = 115_200;
/// Every reply carries it.
pub const VERSION: u32 = 1;

pub const BITS_PER_BYTE: u32 = 7;
pub const FIRST_BYTE: u8 = 0x80;

/// CRC-16/MCRF4XX: x^16 + x^12 + x^5 + 1, reflected, from all ones, with no final inversion.
pub(crate) const CRC_BITS: u32 = 16;
pub const CRC_POLYNOMIAL: u16 = 0x8408;
pub const CRC_START: u16 = 0xffff;

pub(crate) const DATA_BITS: u32 = 32;
/// A reply has the tag of its request. A write with the tag of the write just before it is answered, and not done again.
pub const TAG_BITS: u32 = 4;

/// The widths of a request's fields: data, address, tag, and 1 for a write.
pub const REQUEST: [u32; 4] = [DATA_BITS, ADDRESS_BITS, TAG_BITS, 1];
/// The widths of a reply's fields: data, tag, 1 for a bus error, and the version.
pub const REPLY: [u32; 4] = [DATA_BITS, TAG_BITS, 1, 3];

/// Where field `number` of a message starts. With 4, where its CRC does.
pub const fn offset(fields: [u32; 4], number: usize) -> u32 {
    if number == 0 { 0 } else { offset(fields, number - 1) + fields[number - 1] }
}

/// The length of a message, with its CRC.
pub const fn bits(fields: [u32; 4]) -> u32 {
    offset(fields, fields.len()) + CRC_BITS
}

const _: () = assert!(bits(REQUEST).is_multiple_of(BITS_PER_BYTE) && bits(REPLY).is_multiple_of(BITS_PER_BYTE));
