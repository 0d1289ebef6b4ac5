//! Ethernet's CRC-32, a byte at a time.

use roce_verilog::Sig;

const POLYNOMIAL: u32 = 0xedb8_8320;
/// What the register holds after a frame and its correct FCS.
pub(super) const RESIDUE: u64 = 0xdebb_20e3;

/// What a byte adds to the register shifted down by eight. `index` is that byte XOR the eight bits shifted out.
pub(super) fn feedback(index: Sig<'_>) -> Sig<'_> {
    let entry = |byte: u32| (0..8).fold(byte, |crc, _| (crc >> 1) ^ (POLYNOMIAL * (crc & 1)));
    let taps = |bit: u32| (0..8).map(|input| u64::from(entry(1 << input) >> bit & 1) << input).sum::<u64>();
    index.module().concat((0..32).map(|bit| (index & taps(bit)).parity()))
}
