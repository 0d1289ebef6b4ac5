//! The dividers with which an ECP5's PLL makes the RGMII clock and the core's, both exactly.

use super::RGMII_HZ;
use num_integer::gcd;
use std::ops::RangeInclusive;

const INPUT_HZ: RangeInclusive<u64> = 8_000_000..=400_000_000;
const SLOWEST_COMPARISON_HZ: u64 = 3_125_000;
/// The VCO runs from 400 to 800 MHz. These multiples of the RGMII clock are in that range, the most central first.
const VCO_MULTIPLES: [u64; 3] = [5, 4, 6];
const LARGEST_DIVIDER: u64 = 128;

/// The RGMII clock is the feedback: it runs at the oscillator's frequency times `feedback` over `input`. The VCO runs
/// `rgmii` times as fast as that, and `core` times as fast as the core.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pll {
    pub input: u32,
    pub feedback: u32,
    pub rgmii: u32,
    pub core: u32,
}

impl Pll {
    pub(crate) fn new(oscillator_hz: u64, core_hz: u64) -> Option<Self> {
        let common = gcd(oscillator_hz, RGMII_HZ);
        let divides = |multiple: &u64| {
            (multiple * RGMII_HZ).is_multiple_of(core_hz) && multiple * RGMII_HZ / core_hz <= LARGEST_DIVIDER
        };
        let multiple = VCO_MULTIPLES.into_iter().find(divides)?;
        (INPUT_HZ.contains(&oscillator_hz) && common >= SLOWEST_COMPARISON_HZ).then(|| Self {
            input: (oscillator_hz / common) as u32,
            feedback: (RGMII_HZ / common) as u32,
            rgmii: multiple as u32,
            core: (multiple * RGMII_HZ / core_hz) as u32,
        })
    }

    /// The core clocks in a range that can be made, slowest first.
    pub(super) fn core_clocks_hz(range: RangeInclusive<u64>) -> Vec<u64> {
        let whole =
            |vco_hz: u64| (1..=LARGEST_DIVIDER).filter(move |&by| vco_hz.is_multiple_of(by)).map(move |by| vco_hz / by);
        let all = VCO_MULTIPLES.into_iter().flat_map(|multiple| whole(multiple * RGMII_HZ));
        all.filter(|hz| range.contains(hz)).collect::<std::collections::BTreeSet<_>>().into_iter().collect()
    }
}
