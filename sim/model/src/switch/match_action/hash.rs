//! A seeded hash of some variables.

use super::values::{Destination, Layout};
use roce_spec::program::{self, HASH_MULTIPLIERS};
use std::sync::Arc;

#[derive(Clone)]
pub(super) struct Hash {
    /// Each input's slot, and what it adds to the CRC.
    inputs: Vec<(usize, Matrix<u16>)>,
    output: Destination,
}

/// Multiplies by a matrix of bits. It has the XOR of the columns for each value of each four bits of the input.
#[derive(Clone)]
pub(super) struct Matrix<T>(Arc<[[[T; 16]; 2]]>);

impl<T: Copy + Default + std::ops::BitXor<Output = T>> Matrix<T> {
    pub fn new(columns: &[T]) -> Self {
        let sum = |first: usize, value: usize| {
            let chosen = columns.iter().skip(first).take(4).enumerate().filter(|(bit, _)| value >> bit & 1 == 1);
            chosen.fold(T::default(), |sum, (_, &column)| sum ^ column)
        };
        let of_byte = |low| [low, low + 4].map(|first| std::array::from_fn(|value| sum(first, value)));
        Self((0..columns.len()).step_by(8).map(of_byte).collect())
    }

    /// `bytes` begin with the lowest.
    #[inline]
    pub fn times(&self, bytes: impl IntoIterator<Item = u8>) -> T {
        let parts = self.0.iter().zip(bytes.into_iter().map(usize::from));
        parts.fold(T::default(), |sum, ([low, high], byte)| sum ^ low[byte % 16] ^ high[byte / 16])
    }
}

impl Hash {
    pub fn new(layout: &Layout, hash: &program::Hash) -> Self {
        let mut columns = program::Hash::crc_columns();
        let input = |&variable| {
            let own: Vec<_> = columns.by_ref().take(layout.program.bits(variable) as usize).collect();
            (layout.slot(variable), Matrix::new(&own))
        };
        Self { inputs: hash.inputs.iter().map(input).collect(), output: layout.destination(hash.output) }
    }

    pub fn apply(&self, seed: u32, values: &mut [u128]) {
        let mut hash = 0;
        for (slot, matrix) in self.inputs.iter().filter(|(slot, _)| values[*slot] != 0) {
            hash ^= matrix.times(values[*slot].to_le_bytes());
        }
        for (multiplier, seed) in HASH_MULTIPLIERS.into_iter().zip([seed as u16, (seed >> 16) as u16]) {
            let product = u32::from(hash ^ seed) * u32::from(multiplier);
            hash = (product ^ product >> 16) as u16;
        }
        self.output.set(values, hash.into());
    }
}
