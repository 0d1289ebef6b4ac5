//! What an all-reduce can compute, and the shape and latency of the ALU that does it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The type of a vector's elements, which are little-endian.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Element {
    /// Signed. Sums wrap.
    Int32,
    Fp32,
    Fp16,
    Bf16,
}

impl Element {
    /// In the order of their codes, which `as` gives.
    pub const ALL: [Self; 4] = [Self::Int32, Self::Fp32, Self::Fp16, Self::Bf16];
    pub const CODE_BITS: u32 = 2;

    pub fn name(self) -> &'static str {
        match self {
            Self::Int32 => "int32",
            Self::Fp32 => "fp32",
            Self::Fp16 => "fp16",
            Self::Bf16 => "bf16",
        }
    }

    pub(crate) fn from_code(code: u32) -> Option<Self> {
        Self::ALL.get(code as usize).copied()
    }

    pub fn bytes(self) -> usize {
        match self {
            Self::Int32 | Self::Fp32 => 4,
            Self::Fp16 | Self::Bf16 => 2,
        }
    }

    pub fn is_float(self) -> bool {
        self != Self::Int32
    }

    /// The bits of the only NaN that a result can be. Integers have none.
    pub fn canonical_nan(self) -> Option<u32> {
        match self {
            Self::Int32 => None,
            Self::Fp32 => Some(0x7fc0_0000),
            Self::Fp16 => Some(0x7e00),
            Self::Bf16 => Some(0x7fc0),
        }
    }
}

/// How elements are combined.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Operator {
    Sum,
    Min,
    Max,
    And,
    Or,
    Xor,
}

impl Operator {
    /// In the order of their codes, which `as` gives.
    pub const ALL: [Self; 6] = [Self::Sum, Self::Min, Self::Max, Self::And, Self::Or, Self::Xor];
    pub const CODE_BITS: u32 = 3;

    pub fn name(self) -> &'static str {
        match self {
            Self::Sum => "sum",
            Self::Min => "min",
            Self::Max => "max",
            Self::And => "and",
            Self::Or => "or",
            Self::Xor => "xor",
        }
    }

    pub(crate) fn from_code(code: u32) -> Option<Self> {
        Self::ALL.get(code as usize).copied()
    }

    /// The bitwise operators take only integers.
    pub fn takes(self, element: Element) -> bool {
        !element.is_float() || matches!(self, Self::Sum | Self::Min | Self::Max)
    }
}

/// The order in which a switch combines its operands, which decides a float sum's last bits.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Order {
    /// ((w0 + w1) + w2) + w3
    Sequential,
    /// (w0 + w1) + (w2 + w3)
    Pairwise,
}

impl Order {
    /// Of two or more operands, how many make up the left side of the last operation. More operands at the end never
    /// change how the earlier ones are grouped.
    #[inline]
    pub fn split(self, operands: usize) -> usize {
        match self {
            Self::Sequential => operands - 1,
            Self::Pairwise => operands.next_power_of_two() / 2,
        }
    }
}

/// The shape of an ALU.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Alu {
    /// At least one.
    pub elements: Vec<Element>,
    /// The most operands that it combines.
    pub workers: usize,
    /// The width of each operand and of the result: a multiple of 32.
    pub bits: usize,
    pub order: Order,
    /// Whether any operand can be absent, and not only those after the last one that is present.
    pub allows_gaps: bool,
}

impl Alu {
    pub fn has_floats(&self) -> bool {
        self.elements.iter().any(|element| element.is_float())
    }

    /// The most operations between an operand and the result.
    pub fn levels(&self) -> u32 {
        match self.order {
            Order::Sequential => self.workers as u32 - 1,
            Order::Pairwise => self.workers.next_power_of_two().ilog2(),
        }
    }

    pub fn cycles_per_level(&self) -> u32 {
        if self.has_floats() { 6 } else { 1 }
    }

    /// Cycles from the operands to their result: one to take them in, the levels in turn, and one to round floats.
    pub fn latency(&self) -> u32 {
        1 + self.cycles_per_level() * self.levels() + u32::from(self.has_floats())
    }
}
