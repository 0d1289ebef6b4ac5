//! Small parts that several blocks use.

use roce_spec::time::Cycle;

/// The cycle of something that is not due.
pub(super) const NEVER: Cycle = Cycle::MAX;

/// A set of ports, of priorities or of other small numbers.
pub(super) trait Mask: Copy {
    fn has(self, bit: usize) -> bool;

    /// Removes the lowest member.
    fn take_lowest(&mut self) -> Option<usize>;
}

macro_rules! masks {
    ($($number:ty),*) => {$(
        impl Mask for $number {
            #[inline(always)]
            fn has(self, bit: usize) -> bool {
                self >> bit & 1 == 1
            }

            #[inline(always)]
            fn take_lowest(&mut self) -> Option<usize> {
                let bit = (*self != 0).then(|| self.trailing_zeros() as usize)?;
                *self &= *self - 1;
                Some(bit)
            }
        }
    )*};
}

masks!(u8, u64, u128);

/// The positions of the set bits of a mask, lowest first.
#[inline(always)]
pub(super) fn set_bits(mut mask: impl Mask) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || mask.take_lowest())
}

#[inline(always)]
pub(super) fn has_bit(mask: impl Mask, bit: usize) -> bool {
    mask.has(bit)
}

/// A value that steps later in the cycle of its change must still see as it was.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Registered<T> {
    before: T,
    pub after: T,
    shown_from: Cycle,
}

impl<T: Copy> Registered<T> {
    #[inline]
    pub fn at(&self, cycle: Cycle) -> T {
        if cycle < self.shown_from { self.before } else { self.after }
    }

    pub fn set(&mut self, cycle: Cycle, value: T) {
        *self = Self { before: self.at(cycle), after: value, shown_from: cycle + 1 };
    }
}
