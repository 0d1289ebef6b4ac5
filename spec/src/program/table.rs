//! One table: its shape, its hash functions and its entries.

use super::{Action, Condition, Operand, Primitive, Variable};
use crate::geometry::bits_for;
use std::collections::BTreeMap;

#[derive(Clone, Debug)]
pub struct Table {
    pub name: String,
    /// Packed into one key, the first in the lowest bits.
    pub keys: Vec<Variable>,
    pub key_bits: u32,
    pub lookup: Lookup,
    pub conditions: Vec<Condition>,
    pub actions: Vec<Action>,
    /// The action and data for a frame that finds no entry.
    pub default: Option<(usize, u128)>,
    pub learning: Option<Learning>,
    /// The entries after reset, by way and index.
    pub entries: BTreeMap<(usize, u32), Entry>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lookup {
    /// The key is the index.
    Direct,
    /// Each way has its own hash of the key, and the lowest way that holds the key wins.
    Hashed { ways: usize, index_bits: u32 },
}

/// A second lookup, which adds or refreshes an entry for each frame that meets its conditions.
#[derive(Clone, Debug)]
pub struct Learning {
    pub keys: Vec<Variable>,
    pub conditions: Vec<Condition>,
    pub action: usize,
    /// The action's parameters.
    pub arguments: Vec<Variable>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Entry {
    pub key: u128,
    pub action: usize,
    pub data: u128,
    /// It ages, and learning may change it.
    pub learned: bool,
}

impl Table {
    pub fn ways(&self) -> usize {
        match self.lookup {
            Lookup::Direct => 1,
            Lookup::Hashed { ways, .. } => ways,
        }
    }

    pub fn index_bits(&self) -> u32 {
        match self.lookup {
            Lookup::Direct => self.key_bits,
            Lookup::Hashed { index_bits, .. } => index_bits,
        }
    }

    /// Entries in one way.
    pub fn depth(&self) -> u32 {
        1 << self.index_bits()
    }

    pub fn action_bits(&self) -> u32 {
        bits_for(self.actions.len() as u64 - 1)
    }

    pub fn data_bits(&self) -> u32 {
        self.actions.iter().map(|action| action.parameter_offset(action.parameters.len())).fold(1, u32::max)
    }

    /// For each key bit, the index bits that it flips in this way. A hashed table's index is the remainder of the key
    /// by an irreducible polynomial, so a run of consecutive keys that fits in a way never collides.
    pub fn hash_columns(&self, way: usize) -> Vec<u32> {
        let degree = self.index_bits();
        let polynomial = match self.lookup {
            Lookup::Direct => 1 << degree,
            Lookup::Hashed { .. } => irreducible_polynomial(degree, way),
        };
        let times_x = |&column: &u32| Some(remainder(column << 1, polynomial));
        std::iter::successors(Some(1), times_x).take(self.key_bits as usize).collect()
    }

    /// Where `key` can be in this way.
    pub fn index(&self, way: usize, key: u128) -> u32 {
        let columns = self.hash_columns(way).into_iter().enumerate();
        columns.filter(|(bit, _)| key >> bit & 1 == 1).fold(0, |index, (_, column)| index ^ column)
    }

    /// Adds an entry to those after reset. Says `false` if all its places are taken.
    pub(super) fn insert(&mut self, entry: Entry) -> bool {
        let mut places = (0..self.ways()).map(|way| (way, self.index(way, entry.key)));
        let free = places.find(|place| !self.entries.contains_key(place));
        free.map(|place| self.entries.insert(place, entry)).is_some()
    }

    /// The keys of both lookups.
    pub fn all_keys(&self) -> impl Iterator<Item = Variable> {
        self.keys.iter().chain(self.learning.iter().flat_map(|learning| &learning.keys)).copied()
    }

    /// What the conditions and actions read.
    pub fn action_reads(&self) -> impl Iterator<Item = Variable> {
        let learning = self.learning.iter();
        let conditions = self.conditions.iter().chain(learning.clone().flat_map(|learning| &learning.conditions));
        let operands = self.steps().filter_map(|step| match step {
            Primitive::Forward(Operand::Variable(variable))
            | Primitive::Multicast(Operand::Variable(variable))
            | Primitive::Set(_, Operand::Variable(variable)) => Some(variable),
            _ => None,
        });
        let arguments = learning.flat_map(|learning| learning.arguments.iter().copied());
        conditions.map(|condition| condition.variable).chain(operands).chain(arguments)
    }

    pub fn reads(&self) -> impl Iterator<Item = Variable> {
        self.all_keys().chain(self.action_reads())
    }

    pub fn writes(&self) -> impl Iterator<Item = Variable> {
        self.steps().filter_map(|step| if let Primitive::Set(variable, _) = step { Some(variable) } else { None })
    }

    fn steps(&self) -> impl Iterator<Item = Primitive> {
        self.actions.iter().flat_map(|action| action.steps.iter().copied())
    }
}

fn remainder(mut dividend: u32, divisor: u32) -> u32 {
    while dividend.leading_zeros() <= divisor.leading_zeros() {
        dividend ^= divisor << (divisor.leading_zeros() - dividend.leading_zeros());
    }
    dividend
}

/// The `nth` irreducible polynomial of this degree over GF(2), counting from a dense one.
fn irreducible_polynomial(degree: u32, nth: usize) -> u32 {
    let candidates = (0..).map(|step: u32| 1 << degree | 0x6b5d_u32.wrapping_add(2 * step) & ((1 << degree) - 1));
    let is_irreducible = |&candidate: &u32| (2..2 << (degree / 2)).all(|factor| remainder(candidate, factor) != 0);
    candidates.filter(is_irreducible).nth(nth).expect("every degree has an irreducible polynomial")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_irreducible_polynomials_of_degree_four_are_the_three_known_ones() {
        let mut found: Vec<_> = (0..3).map(|nth| irreducible_polynomial(4, nth)).collect();
        found.sort();
        assert_eq!(found, [0b10011, 0b11001, 0b11111]);
    }
}
