//! The BTH opcodes that the engine knows, and the extension headers behind them.

use roce_spec::aggregation::FIRST_EXTENSION_DWORD;
use roce_spec::headers::{Header, extension_headers};
use roce_verilog::Sig;

pub(super) const OPCODE_WRITE_ONLY: u64 = 0x0a;
pub(super) const OPCODE_ACKNOWLEDGE: u64 = 0x11;
pub(super) const OPCODE_CNP: u64 = 0x81;
/// The opcodes of SEND and WRITE.
pub(super) const CONTRIBUTIONS: std::ops::RangeInclusive<u8> = 0x00..=0x0b;

/// Whether a request's opcode is one of these.
pub(super) fn is_one_of<'m>(opcode: Sig<'m>, opcodes: impl IntoIterator<Item = u8>) -> Sig<'m> {
    opcode.module().or_all(opcodes.into_iter().map(|own| opcode.eq(u64::from(own))))
}

pub(super) fn has_reth(opcode: Sig<'_>) -> Sig<'_> {
    is_one_of(opcode, CONTRIBUTIONS.filter(|&opcode| extension_headers(opcode).contains(&Header::Reth)))
}

/// The first dword of the payload behind a contribution's opcode.
pub(super) fn payload_start(opcode: Sig<'_>, width: u32) -> Sig<'_> {
    let m = opcode.module();
    let start = |opcode| {
        let bytes: u32 = extension_headers(opcode).iter().map(|header| header.bytes()).sum();
        (u64::from(opcode), m.lit(width, (FIRST_EXTENSION_DWORD + bytes / 4).into()))
    };
    m.lookup(opcode.resize(4), width, CONTRIBUTIONS.map(start))
}
