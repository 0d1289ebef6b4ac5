//! The values that a key, a parameter or a field can hold.

#[derive(Clone, Copy, Debug, Default)]
pub struct Bounds {
    pub bits: u32,
    /// If it is a port number or the like: how many of those there are, and what one is called.
    pub numbers: Option<(u128, &'static str)>,
}

impl Bounds {
    pub fn bits(bits: u32) -> Self {
        Self { bits, numbers: None }
    }

    /// The bounds of a parameter that is used in both.
    pub fn and(self, other: Self) -> Self {
        Self { bits: self.bits.max(other.bits), numbers: self.numbers.into_iter().chain(other.numbers).min() }
    }
}
