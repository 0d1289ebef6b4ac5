//! The nodes that are not tables: register arrays, hashes and the balancer.

use super::{Compute, Condition, Operand, Variable};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Numbers that last from frame to frame, all 0 after reset. A frame reads and changes at most one of them, and sees
/// what every frame before it did. No operand is a parameter.
#[derive(Clone, Debug, PartialEq)]
pub struct Array {
    pub name: String,
    /// 1 to 64.
    pub bits: u32,
    /// 1 to 16.
    pub index_bits: u32,
    /// It is the state of a meter or of a random number generator, and no result.
    pub is_internal: bool,
    /// This gets the number at the index, and then the steps run, all before the conditions and in the same cycle.
    pub stored: Option<Variable>,
    pub steps: Vec<Compute>,
    pub conditions: Vec<Condition>,
    /// Not empty.
    pub operations: Vec<Operation>,
    /// Its value K runs operation K - 1, and any other none. Without it, the first operation runs.
    pub selector: Option<Variable>,
    /// Only its low `index_bits` count, and only the low `bits` of the two below.
    pub index: Operand,
    pub operand: Operand,
    pub expected: Operand,
    /// These get the number from before and after the operation, if one runs.
    pub old: Option<Variable>,
    pub new: Option<Variable>,
}

impl Array {
    /// One whose first number every frame reads, with no result.
    pub fn new(name: &str, bits: u32, index_bits: u32) -> Self {
        let zero = Operand::Constant(0);
        Self {
            name: name.into(),
            bits,
            index_bits,
            is_internal: false,
            stored: None,
            steps: Vec::new(),
            conditions: Vec::new(),
            operations: vec![Operation::Read],
            selector: None,
            index: zero,
            operand: zero,
            expected: zero,
            old: None,
            new: None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    Read,
    Write,
    /// It wraps.
    Add,
    Min,
    Max,
    /// Writes the operand only if the number equals `expected`.
    WriteIfEqual,
}

pub const HASH_BITS: u32 = 16;
/// A CRC is linear, so a seed alone would leave every switch splitting flows alike. Two rounds follow it, each of which
/// XORs in half of the seed (the low half first), multiplies by one of these, and XORs the product's halves together.
pub const HASH_MULTIPLIERS: [u16; 2] = [0x9e37, 0xc2b3];
/// CRC-16-CCITT.
const HASH_POLYNOMIAL: u32 = 0x1_1021;

/// Sets `output` to a 16-bit hash of the inputs and `hash_seed`, for every frame.
#[derive(Clone, Debug, PartialEq)]
pub struct Hash {
    pub name: String,
    /// Not empty. Side by side, the first in the lowest bits.
    pub inputs: Vec<Variable>,
    pub output: Variable,
}

impl Hash {
    /// For each input bit from the lowest on, the bits of the CRC that it flips.
    pub fn crc_columns() -> impl Iterator<Item = u16> {
        let times_x = |&column: &u32| Some(if column >> 15 == 1 { column << 1 ^ HASH_POLYNOMIAL } else { column << 1 });
        std::iter::successors(Some(HASH_POLYNOMIAL & 0xffff), times_x).map(|column| column as u16)
    }
}

/// Forwards a frame to one of the `members` whose link is up, or to no port if there is none.
#[derive(Clone, Debug, PartialEq)]
pub struct Balancer {
    /// A mask of ports.
    pub members: Variable,
    /// A [`BalanceMode`] in 2 bits, or 0 to leave the frame alone.
    pub mode: Variable,
    /// 16 bits that are the same for all frames of a flow.
    pub hash: Variable,
    /// 1 to 16. The hash's low bits index the flowlet table.
    pub flowlet_index_bits: u32,
    /// The reset value of `flowlet_gap`.
    pub flowlet_gap_cycles: u32,
    /// A port's load is the bytes that the balancer has sent it, halved every 2 to the power of this cycles: 4 to 24.
    pub load_period_log2: u32,
    /// If it has one, the port's queues come first: their bytes at the frame's launch, in units of 2 to this power.
    pub depth_unit_log2: Option<u32>,
    /// The hash picks the member with the lowest [`Self::score`], so a member that goes or comes moves only its own flows.
    pub is_resilient: bool,
}

impl Balancer {
    /// What a port's number is XORed into the hash as, and the odd number by which that is then multiplied.
    pub fn score_constants(port: usize) -> [u16; 2] {
        let mixed = crc32fast::hash(&[port as u8]).wrapping_mul(0x9e37_79b1);
        [mixed as u16, (mixed >> 16) as u16 | 0x8001]
    }

    /// A flow's score for a port in rendezvous hashing: the two halves of that product, XORed.
    pub fn score(hash: u16, [salt, multiplier]: [u16; 2]) -> u16 {
        let product = u32::from(hash ^ salt) * u32::from(multiplier);
        (product ^ product >> 16) as u16
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum BalanceMode {
    /// The hash picks among the members.
    Ecmp = 1,
    /// A flow stays on its port until it has been idle for the gap, and then takes the least loaded one. One that finds
    /// its place in the flowlet table held for a port outside its group goes by its hash, and keeps that entry alive.
    Flowlet,
    /// Every frame takes the least loaded port.
    Spray,
}

impl BalanceMode {
    /// Each with the word for it in a file or a command.
    pub const NAMED: [(&str, Self); 3] = [("ecmp", Self::Ecmp), ("flowlet", Self::Flowlet), ("spray", Self::Spray)];
}
