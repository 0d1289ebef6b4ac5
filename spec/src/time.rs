//! Simulated time, and its exact conversion to clock cycles and to bytes on a wire.

use crate::wire::{FCS_BYTES, OVERHEAD_BYTES, PREAMBLE_BYTES, QUANTUM_BYTES};

/// Simulated time in picoseconds.
pub type Picos = u64;
/// A count of core clock cycles.
pub type Cycle = u64;

pub const NANOSECOND: Picos = 1_000;
pub const MICROSECOND: Picos = 1_000_000;
pub const MILLISECOND: Picos = 1_000_000_000;
pub const SECOND: Picos = 1_000_000_000_000;

/// A fraction in lowest terms.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ratio {
    pub numerator: u64,
    pub denominator: u64,
}

impl Ratio {
    pub fn new(numerator: u64, denominator: u64) -> Self {
        let common = num_integer::gcd(numerator, denominator);
        Self { numerator: numerator / common, denominator: denominator / common }
    }

    /// `value` times the fraction, rounded down.
    #[inline]
    pub fn floor(self, value: u64) -> u64 {
        match value.checked_mul(self.numerator) {
            Some(product) => product / self.denominator,
            None => saturate(u128::from(value) * u128::from(self.numerator) / u128::from(self.denominator)),
        }
    }

    /// `value` times the fraction, rounded up.
    #[inline]
    pub fn ceil(self, value: u64) -> u64 {
        match value.checked_mul(self.numerator) {
            // A byte takes a whole number of picoseconds at every usual rate, and dividing is slow.
            Some(product) if self.denominator < 2 => product,
            Some(product) => product.div_ceil(self.denominator),
            None => saturate((u128::from(value) * u128::from(self.numerator)).div_ceil(self.denominator.into())),
        }
    }

    #[inline]
    fn inverse(self) -> Self {
        Self { numerator: self.denominator, denominator: self.numerator }
    }
}

fn saturate(value: u128) -> u64 {
    u64::try_from(value).unwrap_or(u64::MAX)
}

/// A clock whose cycle 0 begins at time 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Clock {
    period: Ratio,
}

impl Clock {
    pub(crate) fn from_hz(hz: u64) -> Self {
        Self { period: Ratio::new(SECOND, hz) }
    }

    /// When `cycle` begins, rounded down so that `first_cycle_from` gives `cycle` back.
    #[inline]
    pub fn start_of(self, cycle: Cycle) -> Picos {
        self.period.floor(cycle)
    }

    /// The first cycle that begins at `time` or later. It is also the number of cycles that cover a duration.
    #[inline]
    pub fn first_cycle_from(self, time: Picos) -> Cycle {
        self.period.inverse().ceil(time)
    }
}

/// The rate of a link.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LineRate {
    byte_time: Ratio,
}

impl LineRate {
    pub fn from_bps(bits_per_second: u64) -> Self {
        Self { byte_time: Ratio::new(8 * SECOND, bits_per_second) }
    }

    /// How long `bytes` take, rounded up.
    #[inline]
    pub fn time_of(self, bytes: u64) -> Picos {
        self.byte_time.ceil(bytes)
    }

    /// How many bytes pass in `time`, rounded up.
    pub fn bytes_in(self, time: Picos) -> u64 {
        self.byte_time.inverse().ceil(time)
    }

    /// How long a frame of `length` bytes, not counting its FCS, keeps the link from the next one.
    #[inline]
    pub fn frame_time(self, length: u32) -> Picos {
        self.time_of(u64::from(length + OVERHEAD_BYTES))
    }

    /// From the start of such a frame's preamble to the end of its FCS.
    #[inline]
    pub fn last_bit_time(self, length: u32) -> Picos {
        self.time_of(u64::from(PREAMBLE_BYTES + length + FCS_BYTES))
    }

    /// How long a pause of `quanta` lasts.
    #[inline]
    pub fn pause_time(self, quanta: u16) -> Picos {
        self.time_of(u64::from(quanta) * u64::from(QUANTUM_BYTES))
    }
}

const SIGNAL_MILLIMETRES_PER_SECOND: u128 = 198_000_000_000;

/// One-way delay of a cable, rounded up.
pub fn cable_delay(millimetres: u64) -> Picos {
    let delay = (u128::from(millimetres) * u128::from(SECOND)).div_ceil(SIGNAL_MILLIMETRES_PER_SECOND);
    Picos::try_from(delay).unwrap_or(Picos::MAX)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_period_that_is_no_whole_number_of_picoseconds_does_not_drift() {
        let clock = Clock::from_hz(1_500_000_000);
        assert_eq!(clock.start_of(1_500_000_000), SECOND);
        assert!((0..10).all(|cycle| clock.first_cycle_from(clock.start_of(cycle)) == cycle));
        assert_eq!(Clock::from_hz(123_456_789).first_cycle_from(100 * SECOND), 12_345_678_900);
    }

    #[test]
    fn the_shortest_frame_takes_672_bit_times() {
        assert_eq!(LineRate::from_bps(1_000_000_000).frame_time(60), 672 * NANOSECOND);
    }
}
