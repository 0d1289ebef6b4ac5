//! What is known of a value for every frame: its range, and the bits that never change.

/// The lowest `bits` bits set, or all 128.
#[inline]
pub fn ones(bits: u32) -> u128 {
    u128::MAX.checked_shr(u128::BITS.saturating_sub(bits)).unwrap_or(0)
}

/// The highest `length` of `bits` bits set.
pub fn prefix_mask(length: u32, bits: u32) -> u128 {
    ones(bits) & !ones(bits - length)
}

/// The bits that it takes to hold `value`: none for 0.
pub(crate) fn width_of(value: u128) -> u32 {
    u128::BITS - value.leading_zeros()
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Facts {
    pub min: u128,
    pub max: u128,
    /// The bits that are always set, and those that can be.
    pub set: u128,
    pub possible: u128,
}

impl Facts {
    pub fn between(min: u128, max: u128) -> Self {
        let varying = ones(width_of(min ^ max));
        Self { min, max, set: min & !varying, possible: max | varying }
    }

    pub fn of_bits(set: u128, possible: u128) -> Self {
        Self { min: set, max: possible, set, possible }
    }

    pub fn any(bits: u32) -> Self {
        Self::between(0, ones(bits))
    }

    /// Both hold.
    pub fn and(self, other: Self) -> Self {
        let (min, max) = (self.min.max(other.min), self.max.min(other.max));
        Self { min, max, set: self.set | other.set, possible: self.possible & other.possible }
    }

    /// One of the two holds.
    pub fn or(self, other: Self) -> Self {
        let (min, max) = (self.min.min(other.min), self.max.max(other.max));
        Self { min, max, set: self.set & other.set, possible: self.possible | other.possible }
    }

    pub fn slice(self, low: u32, bits: u32) -> Self {
        let cut = |value: u128| value >> low & ones(bits);
        let of_bits = Self::of_bits(cut(self.set), cut(self.possible));
        let wraps = width_of(self.min ^ self.max) > low + bits;
        if wraps { of_bits } else { of_bits.and(Self::between(cut(self.min), cut(self.max))) }
    }

    /// With `high` from bit `low` up.
    pub fn joined(self, high: Self, low: u32) -> Self {
        let join = |own: u128, other: u128| own | other << low;
        let (min, max) = (join(self.min, high.min), join(self.max, high.max));
        Self { min, max, set: join(self.set, high.set), possible: join(self.possible, high.possible) }
    }

    pub fn varying(self) -> u128 {
        self.set ^ self.possible
    }

    /// Whether no number fits both.
    pub fn excludes(self, other: Self) -> bool {
        let both = self.and(other);
        both.min > both.max || both.set & !both.possible != 0
    }
}
