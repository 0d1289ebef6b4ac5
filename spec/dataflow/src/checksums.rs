//! CRCs, the Internet checksum, and a step of a random number generator. Data is whole bytes, the first one highest.

use crate::facts::Facts;
use crate::graph::{Graph, MAX_BITS, Op, Wire};
use crate::logic::tree;
use crate::operator::Operator;

/// A CRC that takes each byte from its lowest bit.
#[derive(Clone, Copy)]
pub struct Crc {
    bits: u32,
    reflected_polynomial: u32,
    /// The first value of the register, and what is added to the last.
    inversion: u32,
}

/// CRC-16/ARC.
pub const CRC16: Crc = Crc { bits: 16, reflected_polynomial: 0xa001, inversion: 0 };
/// That of Ethernet.
pub const CRC32: Crc = Crc { bits: 32, reflected_polynomial: 0xedb8_8320, inversion: u32::MAX };

/// A xorshift generator never leaves 0, so its state is stored with an odd multiple of this added.
const RANDOM_OFFSET: u128 = 0x9e37_79b9;

impl Graph {
    /// Each bit of a CRC is the parity of some bits of the data.
    pub fn crc(&self, crc: Crc, data: Wire) -> Wire {
        let step = |register: u32| (register >> 1) ^ ((register & 1) * crc.reflected_polynomial);
        let (mut columns, mut column, mut of_zeros) = (vec![0; self.bits(data) as usize], 1, crc.inversion);
        for from_end in 0..columns.len() {
            (column, of_zeros) = (step(column), step(of_zeros));
            columns[from_end ^ 7] = column;
        }
        let chunks = self.chunks(data, MAX_BITS);
        let output = |bit: u32| {
            let mask = |columns: &[u32]| columns.iter().rev().fold(0, |mask, it| mask << 1 | u128::from(it >> bit & 1));
            let masks = columns.chunks(MAX_BITS as usize).map(mask);
            let mut terms = Vec::from_iter(chunks.iter().zip(masks).map(|(&chunk, mask)| self.parity(chunk, mask)));
            terms.push(self.flag((of_zeros ^ crc.inversion) >> bit & 1 == 1));
            self.xor_all(&terms, 1)
        };
        self.concat(&Vec::from_iter((0..crc.bits).map(output)))
    }

    fn parity(&self, wire: Wire, mask: u128) -> Wire {
        let facts = self.facts(wire);
        if facts.varying() & mask == 0 {
            return self.constant(1, Operator::Parity.apply(facts.set, mask));
        }
        self.operation(Op::Binary(wire, Operator::Parity, self.constant(self.bits(wire), mask)), 1, Facts::any(1))
    }

    /// Of values of `bits` bits.
    pub fn xor_all(&self, values: &[Wire], bits: u32) -> Wire {
        tree(values, &|a, b| self.xor(a, b)).unwrap_or_else(|| self.constant(bits, 0))
    }

    /// The data in words of 16 bits, with zeros after an odd byte.
    pub fn words(&self, data: Wire) -> Vec<Wire> {
        self.chunks(self.concat(&[self.constant(self.bits(data) % 16, 0), data]), 16)
    }

    /// The ones' complement sum of words of 16 bits.
    pub fn ones_complement_sum(&self, words: &[Wire]) -> Wire {
        let folded = |sum| self.sum(&self.chunks(sum, 16), 32);
        self.resize(folded(folded(self.sum(words, 32))), 16)
    }

    /// The state of a 32-bit xorshift generator after `state`. It can start from 0, and does so at another
    /// point of its cycle for each `stream`.
    pub fn next_random(&self, state: Wire, stream: u32) -> Wire {
        let offset = self.constant(32, RANDOM_OFFSET * (2 * u128::from(stream) + 1));
        let mut value = self.xor(state, offset);
        value = self.xor(value, self.shift_left_by(value, 13));
        value = self.xor(value, self.shift_right_by(value, 17, self.flag(false)));
        self.xor(self.xor(value, self.shift_left_by(value, 5)), offset)
    }
}
