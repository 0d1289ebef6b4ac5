//! The operators of the pipeline's ALUs.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operator {
    Add,
    Subtract,
    And,
    Or,
    Xor,
    /// The two shifts go by a constant below 128.
    ShiftLeft,
    ShiftRight,
    /// Of operands of up to 16 bits.
    Multiply,
    Equal,
    /// Unsigned.
    Less,
    /// 1 if the operands have an odd number of set bits in common.
    Parity,
}

impl Operator {
    /// The result, before it is cut to the width of its place.
    #[inline]
    pub fn apply(self, left: u128, right: u128) -> u128 {
        match self {
            Self::Add => left.wrapping_add(right),
            Self::Subtract => left.wrapping_sub(right),
            Self::And => left & right,
            Self::Or => left | right,
            Self::Xor => left ^ right,
            Self::ShiftLeft => left << right,
            Self::ShiftRight => left >> right,
            Self::Multiply => u128::from(left as u16) * u128::from(right as u16),
            Self::Equal => (left == right).into(),
            Self::Less => (left < right).into(),
            Self::Parity => ((left & right).count_ones() & 1).into(),
        }
    }
}
