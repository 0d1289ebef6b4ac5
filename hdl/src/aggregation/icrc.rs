//! The invariant CRC of a packet that comes a beat at a time.

use super::layout::lanes;
use crate::common::{bits, chosen, parts};
use roce_spec::geometry::{Geometry, bits_for};
use roce_spec::headers::ICRC_POLYNOMIAL;
use roce_verilog::{Component, Module, Sig, interface};

/// The register after the eight bytes of ones that come first. It is also what a packet and its right ICRC leave.
pub(super) const SEED: u32 = 0xdebb_20e3;
/// Where an untagged frame's IP header starts.
const IP_DWORD: u32 = 4;
/// The bits that count as ones, by dword of the IP packet: its class, its TTL and checksum, the UDP checksum, and FECN.
const VARIANT: [(u32, u32); 4] = [(0, 0x0000_ff00), (2, 0xffff_00ff), (6, 0xffff_0000), (8, 0x0000_00ff)];

/// The number at which the count of beats may stop, as no dword from there on is special.
pub(super) fn last_index(geometry: &Geometry) -> u32 {
    (IP_DWORD + 1 + VARIANT[3].0) / lanes(geometry) + 1
}

interface! {
    pub(super) struct IcrcPorts(g: &Geometry) {
        /// A beat, its number up to the last that is special, whether the frame has a tag, and the dwords that count.
        in data: [32 * lanes(g)],
        in index: [bits_for(last_index(g))],
        in tagged: [1],
        in whole: [lanes(g)],
        /// The CRC register, two cycles later.
        out crc: [32],
    }
}

pub(super) fn icrc(geometry: &Geometry) -> Component<IcrcPorts> {
    let m = Module::new(
        "icrc",
        "Runs the CRC over a frame's dwords from its IP header on. whole says which of a beat's dwords count, from the \
         first without a gap, and crc has them two cycles later. The register is zero until the header comes, and the \
         seed is added to the header's first dword, so the dwords before it need no shifting out.",
    );
    let lanes = lanes(geometry);
    let io = m.ports(IcrcPorts::new(geometry));
    let IcrcPorts { data, index, tagged, whole, .. } = io;

    let starts = [IP_DWORD, IP_DWORD + 1];
    let is_before = |lane: u32| {
        m.select(tagged, &starts.map(|start| index.lt(u64::from(start.saturating_sub(lane).div_ceil(lanes)))))
    };
    let masked = parts(data, lanes as usize).into_iter().zip(0..).map(|(dword, lane)| {
        let is_at = |offset: u32| {
            let is_here =
                |number: u32| if number % lanes == lane { index.eq(u64::from(number / lanes)) } else { m.zero(1) };
            m.select(tagged, &starts.map(|start| is_here(start + offset)))
        };
        let forced =
            VARIANT.iter().fold(dword, |dword, &(offset, ones)| dword | m.lit(32, ones.into()).gate(is_at(offset)));
        let seeded = forced ^ m.lit(32, SEED.into()).gate(is_at(0));
        if lane == lanes - 1 { seeded } else { seeded.gate(!is_before(lane)) }
    });
    let masked = m.wire("masked", m.concat(masked.collect::<Vec<_>>()));

    m.comment("A beat that is not full moves up, behind zeros, and the register goes with its first dword.");
    let moved = |value: Sig<'_>, count: Sig<'_>| match lanes {
        1 => m.concat([value]),
        _ => m.concat([chosen(count, (0..lanes).map(|last| value << (32 * (lanes - 1 - last))))]),
    };
    let last = m.wire("last_dword", m.concat(bits(whole & !(whole >> 1))));
    let (dwords, last) = (m.flop("dwords", moved(masked, last)), m.flop("last", last));
    let (counts, clears) = (m.flop("counts", whole.bit(0)), m.flop("clears", is_before(lanes - 1)));
    let crc = m.state("register", 32);
    let before = if lanes > IP_DWORD { crc.gate(!m.flop("is_first", index.is_zero())) } else { *crc };
    let sum = m.wire("sum", dwords ^ moved(before.resize(32 * lanes), last));
    let next = m.concat(
        taps(lanes).iter().map(|row| (sum & m.concat(row.iter().map(|&dword| m.lit(32, dword.into())))).parity()),
    );
    crc.set_if(counts, next);
    crc.set_if(counts & clears, 0);
    io.crc.drive(crc);
    m.finish()
}

/// For each bit of the register, the bits of a beat that it is the parity of.
fn taps(lanes: u32) -> Vec<Vec<u32>> {
    let mut rows = vec![vec![0; lanes as usize]; 32];
    let mut effect = 1;
    for bit in (0..32 * lanes as usize).rev() {
        effect = effect >> 1 ^ if effect & 1 == 1 { ICRC_POLYNOMIAL } else { 0 };
        for (place, row) in rows.iter_mut().enumerate() {
            row[bit / 32] |= (effect >> place & 1) << (bit % 32);
        }
    }
    rows
}
