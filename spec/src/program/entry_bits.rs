//! The bit string that holds an entry's key, its mask or its action's data.

use bitvec::field::BitField;
use bitvec::order::Lsb0;
use bitvec::slice::BitSlice;
use bitvec::view::BitView;
use std::cmp::Ordering;
use std::fmt;
use std::ops::BitAnd;

const WORDS: usize = EntryBits::BITS as usize / 32;

/// Fields of up to 128 bits side by side, the first in the lowest bits. It compares and prints as one unsigned number.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct EntryBits {
    /// As the staging registers hold them, the lowest first.
    pub words: [u32; WORDS],
}

impl EntryBits {
    /// The widest key, and the most data of one action.
    pub const BITS: u32 = 512;
    pub const ZERO: Self = Self { words: [0; WORDS] };

    /// The lowest `count` bits set.
    pub fn ones(count: u32) -> Self {
        let mut ones = Self::ZERO;
        ones.words.view_bits_mut::<Lsb0>()[..count as usize].fill(true);
        ones
    }

    /// The `bits` bits from `low` up: 1 to 128 of them.
    pub fn field(&self, low: u32, bits: u32) -> u128 {
        self.bits()[low as usize..][..bits as usize].load_le()
    }

    /// With the lowest `bits` bits of `value` from `low` up.
    #[must_use]
    pub fn with_field(mut self, low: u32, bits: u32, value: u128) -> Self {
        self.words.view_bits_mut::<Lsb0>()[low as usize..][..bits as usize].store_le(value);
        self
    }

    /// The lowest 128 bits, which are all that a built-in table uses.
    pub fn low(&self) -> u128 {
        self.words[..4].iter().rev().fold(0, |value, &word| value << 32 | u128::from(word))
    }

    pub fn count_ones(&self) -> u32 {
        self.words.iter().map(|word| word.count_ones()).sum()
    }

    /// How many bits it takes to hold the number.
    #[inline]
    pub fn width(&self) -> u32 {
        self.bits().last_one().map_or(0, |highest| highest as u32 + 1)
    }

    /// The XOR of the columns of its set bits, which is how a table hashes a key. Bits without a column do not count.
    pub fn xor_columns(&self, columns: &[u32]) -> u32 {
        self.bits()[..columns.len()].iter_ones().fold(0, |sum, bit| sum ^ columns[bit])
    }

    fn bits(&self) -> &BitSlice<u32> {
        self.words.view_bits()
    }
}

impl From<u128> for EntryBits {
    fn from(value: u128) -> Self {
        let mut bits = Self::ZERO;
        bits.words[..4].copy_from_slice(&[0, 32, 64, 96].map(|low| (value >> low) as u32));
        bits
    }
}

impl BitAnd for EntryBits {
    type Output = Self;

    #[inline]
    fn bitand(self, other: Self) -> Self {
        Self { words: std::array::from_fn(|index| self.words[index] & other.words[index]) }
    }
}

impl Ord for EntryBits {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        self.words.iter().rev().cmp(other.words.iter().rev())
    }
}

impl PartialOrd for EntryBits {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::LowerHex for EntryBits {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let digits: String = self.words.iter().rev().map(|word| format!("{word:08x}")).collect();
        formatter.pad_integral(true, "0x", &digits[digits.len() - self.width().div_ceil(4).max(1) as usize..])
    }
}

impl fmt::Debug for EntryBits {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{self:#x}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..<_>::default() })]

        #[test]
        fn up_to_128_bits_it_is_the_same_number_as_a_u128(one: u128, other: u128, shift in 0..128_u32) {
            let (one, other) = (one >> shift, other >> shift);
            let bits = EntryBits::from(one);
            prop_assert_eq!((bits.low(), bits.width()), (one, 128 - one.leading_zeros()));
            prop_assert_eq!((bits & other.into()).count_ones(), (one & other).count_ones());
            prop_assert_eq!(bits.cmp(&other.into()), one.cmp(&other));
            prop_assert_eq!(format!("{bits:#x}"), format!("{one:#x}"));
        }

        #[test]
        fn a_field_anywhere_reads_back_and_leaves_the_others_alone(low in 0..=384_u32, bits in 1..=128_u32, value: u128) {
            let (all, kept) = (EntryBits::ones(EntryBits::BITS), value & u128::MAX >> (128 - bits));
            let changed = all.with_field(low, bits, value);
            prop_assert_eq!(changed.field(low, bits), kept);
            prop_assert_eq!(changed.count_ones(), EntryBits::BITS - bits + kept.count_ones());
            prop_assert_eq!(EntryBits::ZERO.with_field(low, bits, 1).width(), low + 1);
        }
    }
}
