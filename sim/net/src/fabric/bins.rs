//! Records over time whose size does not grow with the length of a run: they get coarser instead.

use roce_spec::time::{NANOSECOND, Picos};
use std::ops::Range;

const MAX_BINS: usize = 256;
const FEW_BINS: usize = 64;
const NARROWEST_BIN: Picos = 250 * NANOSECOND;

/// Amounts summed by time. The order in which they are added does not matter.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Bins {
    doublings: u32,
    is_coarse: bool,
    sums: Vec<u64>,
}

impl Bins {
    /// With `is_coarse` they are fewer, for a record of which there are thousands.
    pub(super) fn new(is_coarse: bool) -> Self {
        Self { is_coarse, ..Self::default() }
    }

    pub fn width(&self) -> Picos {
        NARROWEST_BIN << self.doublings
    }

    /// Bin N covers N widths up to N + 1.
    pub fn sums(&self) -> &[u64] {
        &self.sums
    }

    pub fn total(&self) -> u64 {
        self.sums.iter().sum()
    }

    pub fn sum_of(&self, bins: Range<u64>) -> u64 {
        self.sums.iter().take(bins.end as usize).skip(bins.start as usize).sum()
    }

    /// The mean amount a second over the whole bins inside `window`.
    pub fn rate_in(&self, window: Range<Picos>) -> f64 {
        let bins = window.start.div_ceil(self.width())..window.end / self.width();
        self.sum_of(bins.clone()) as f64 * 1e12 / (bins.count().max(1) as u64 * self.width()) as f64
    }

    #[inline]
    pub(super) fn add(&mut self, time: Picos, amount: u64) {
        if self.index(time) >= self.sums.len() {
            self.reach(time);
        }
        let index = self.index(time);
        self.sums[index] += amount;
    }

    /// Adds to each bin the time that it shares with `span`.
    #[inline]
    pub(super) fn cover(&mut self, span: Range<Picos>) {
        let first = self.index(span.start);
        match self.sums.get_mut(first) {
            Some(sum) if span.end <= (first as u64 + 1) * (NARROWEST_BIN << self.doublings) => {
                *sum += span.end.saturating_sub(span.start);
            }
            _ => self.cover_several(span),
        }
    }

    fn cover_several(&mut self, span: Range<Picos>) {
        let mut from = span.start;
        while from < span.end {
            self.reach(span.end - 1);
            let to = (from + 1).next_multiple_of(self.width()).min(span.end);
            self.add(from, to - from);
            from = to;
        }
    }

    pub(super) fn merge(&mut self, other: Self) {
        // The last bin goes first, which makes these at least as wide as the other's.
        for (index, &amount) in other.sums.iter().enumerate().rev() {
            self.add(index as u64 * other.width(), amount);
        }
    }

    /// Makes the bins wide and many enough to hold `time`.
    pub(super) fn reach(&mut self, time: Picos) {
        while self.index(time) >= if self.is_coarse { FEW_BINS } else { MAX_BINS } {
            let pairs = self.sums.len().div_ceil(2);
            (0..pairs).for_each(|pair| self.sums[pair] = self.sums[2 * pair..].iter().take(2).sum());
            self.sums.truncate(pairs);
            self.doublings += 1;
        }
        let count = self.sums.len().max(self.index(time) + 1);
        self.sums.reserve_exact(count.next_power_of_two() - self.sums.len());
        self.sums.resize(count, 0);
    }

    #[inline]
    fn index(&self, time: Picos) -> usize {
        ((time / NARROWEST_BIN) >> self.doublings) as usize
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use roce_spec::time::{MICROSECOND, SECOND};

    #[test]
    fn bins_stay_few_and_lose_nothing_in_any_order() {
        let spans = [0..MICROSECOND, 3 * MICROSECOND + 7..900 * MICROSECOND, SECOND..2 * SECOND];
        let (mut forward, mut backward) = (Bins::default(), Bins::default());
        spans.iter().for_each(|span| forward.cover(span.clone()));
        spans.iter().rev().for_each(|span| backward.cover(span.clone()));
        assert_eq!(forward, backward);
        let mut merged = Bins::default();
        for span in &spans {
            let mut part = Bins::default();
            part.cover(span.clone());
            merged.merge(part);
        }
        assert_eq!(merged, forward);
        assert!(forward.sums().len() <= MAX_BINS);
        assert_eq!(forward.total(), SECOND + 898 * MICROSECOND - 7);
        assert_eq!(forward.rate_in(SECOND..2 * SECOND), SECOND as f64);
    }
}
