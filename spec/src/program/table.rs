//! One table: its shape, its hash functions and its entries.

use super::{Action, Condition, EntryBits, Program, Ranges, Variable};
use crate::bits::bits_for;
use crate::geometry::Geometry;
use crate::schedule::STAGE;
use crate::wire::MIN_FRAME_BYTES;
use roce_dataflow::ones;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::borrow::Cow;
use std::collections::BTreeMap;

const WAYS: usize = 4;
/// An exact key of up to this many bits is always the index. One of up to the second is, if the size covers it.
const NARROW_KEY_BITS: u32 = 8;
const MAX_INDEX_BITS: u32 = 16;
pub(crate) const MAX_EXACT_ENTRIES: u32 = (WAYS as u32) << MAX_INDEX_BITS;
pub(crate) const MAX_TERNARY_ENTRIES: u32 = 1 << 12;
/// The least that a table gets when it has no size.
const DEFAULT_HASHED_ENTRIES: usize = 256;
const DEFAULT_TERNARY_ENTRIES: usize = 16;
/// How many entries may make way for a new one.
const MAX_MOVES: usize = 500;
/// A larger prefix table goes into RAM, unless its design says otherwise.
const MOST_PREFIXES_IN_TCAM: u32 = 64;
const LEAST_SCANNED_KEY_BITS: u32 = 64;
/// With more, the next write could come while lookups still use the spare row.
const MOST_SCANNED_ENTRIES: u32 = 8;
/// The cycles of a scan beside those of its entries: the key, the spare row, the choice and the result.
const SCAN_OVERHEAD: u32 = 4;

/// If its conditions hold, it runs the action of the entry that the keys find, or else its default.
#[derive(Clone, Debug, PartialEq)]
pub struct Table {
    pub name: String,
    /// Packed into one key of up to [`EntryBits::BITS`], the first in the lowest bits.
    pub keys: Vec<Variable>,
    pub key_bits: u32,
    pub lookup: Lookup,
    pub conditions: Vec<Condition>,
    /// 1 to 256.
    pub actions: Vec<Action>,
    /// The action and data for a frame that finds no entry.
    pub default: Option<(usize, EntryBits)>,
    /// This gets 1 if the conditions hold and the keys find an entry, and else 0.
    pub hit: Option<Variable>,
    /// In a table of prefixes, the number of the key that is one.
    pub prefix_key: usize,
    /// Only in a hashed table.
    pub learning: Option<Learning>,
    /// The entries after reset, by way and index. A table of ranges stores them as [`Table::stored_entries`].
    pub entries: BTreeMap<(usize, u32), Entry>,
    /// It takes its number after a design's own tables, wherever it runs, and so leaves theirs alone.
    pub numbered_last: bool,
    /// A ternary table that is in RAM and compares one entry in each cycle: see [`Table::can_be_scanned`].
    pub is_scanned: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lookup {
    /// No keys and no entries: only the default action.
    Always,
    /// The key, of up to 16 bits, is the index.
    Direct,
    /// Each way has its own hash of the key, and the lowest way that holds the key wins.
    /// It has 1 to 4 ways, and 1 to 16 index bits.
    Hashed { ways: usize, index_bits: u32 },
    /// The lowest entry that equals the key under its own mask wins. It has 1 to 12 index bits. In a table
    /// `of_prefixes`, entries are kept with the longest masks first.
    Ternary { index_bits: u32, of_prefixes: bool },
    /// The longest prefix of one key wins, by a binary search of its [`Ranges`]. It has 2 to 13 index bits.
    Ranges { index_bits: u32 },
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum PrefixMemory {
    /// "ram" for more than 64 entries, and else "tcam" or, for a few IPv6 routes, a scan.
    #[default]
    Auto,
    /// Flip-flops, which compare all entries at once.
    Tcam,
    /// Block RAM, which is searched in several stages.
    Ram,
}

impl Lookup {
    /// The size of a table that is given none, and has so many entries after reset.
    pub(crate) fn default_size(entries: usize, is_exact: bool) -> u32 {
        let (size, most) = match is_exact {
            true => ((2 * entries).max(DEFAULT_HASHED_ENTRIES), MAX_EXACT_ENTRIES),
            false => (entries.max(DEFAULT_TERNARY_ENTRIES), MAX_TERNARY_ENTRIES),
        };
        size.next_power_of_two().min(most as usize) as u32
    }

    /// For `size` exact keys. Only a hashed table can learn.
    pub(crate) fn of_exact(size: u32, key_bits: u32, learns: bool) -> Self {
        if !learns && key_bits <= size.ilog2().clamp(NARROW_KEY_BITS, MAX_INDEX_BITS) {
            return Self::Direct;
        }
        Self::Hashed { ways: WAYS, index_bits: size.ilog2().saturating_sub(WAYS.ilog2()).max(1) }
    }

    /// For `size` prefixes of one key.
    pub(crate) fn of_prefixes(size: u32, memory: PrefixMemory) -> Self {
        if memory == PrefixMemory::Tcam || memory == PrefixMemory::Auto && size <= MOST_PREFIXES_IN_TCAM {
            Self::Ternary { index_bits: size.ilog2(), of_prefixes: true }
        } else {
            Self::Ranges { index_bits: size.ilog2() + 1 }
        }
    }

    pub fn is_ranges(self) -> bool {
        matches!(self, Self::Ranges { .. })
    }

    pub fn is_of_prefixes(self) -> bool {
        matches!(self, Self::Ternary { of_prefixes: true, .. } | Self::Ranges { .. })
    }
}

/// A second lookup, which adds or refreshes an entry for each frame that meets its conditions.
#[derive(Clone, Debug, PartialEq)]
pub struct Learning {
    pub keys: Vec<Variable>,
    pub conditions: Vec<Condition>,
    pub action: usize,
    /// The action's parameters, each as wide as its own.
    pub arguments: Vec<Variable>,
    /// The one argument is the ingress port. A port's entries go when its link does, and nothing is learned from it while it is down.
    pub follows_links: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Entry {
    pub key: EntryBits,
    /// In a ternary or prefix table, the key bits that must match. 0 in any other.
    pub mask: EntryBits,
    pub action: usize,
    pub data: EntryBits,
    /// It ages, and learning may change it.
    pub learned: bool,
}

impl Entry {
    /// A copy for each value and mask of the key's field at bit `low`. An exact table keeps no masks.
    pub(crate) fn expand(
        self,
        low: u32,
        bits: u32,
        choices: &[(u128, u128)],
        has_masks: bool,
    ) -> impl Iterator<Item = Self> {
        choices.iter().map(move |&(value, mask)| Self {
            key: self.key.with_field(low, bits, value),
            mask: self.mask.with_field(low, bits, if has_masks { mask } else { 0 }),
            ..self
        })
    }
}

impl Table {
    /// A table with no conditions, default or entries.
    pub fn new(
        program: &Program,
        name: &str,
        keys: &[Variable],
        lookup: Lookup,
        actions: impl Into<Vec<Action>>,
    ) -> Self {
        Self {
            name: name.into(),
            keys: keys.into(),
            key_bits: keys.iter().map(|&key| program.bits(key)).sum(),
            lookup,
            conditions: Vec::new(),
            actions: actions.into(),
            default: None,
            hit: None,
            prefix_key: keys.len().saturating_sub(1),
            learning: None,
            entries: BTreeMap::new(),
            numbered_last: false,
            is_scanned: false,
        }
    }

    /// A table that runs one action whenever its conditions hold.
    pub fn gate(conditions: impl Into<Vec<Condition>>, action: Action) -> Self {
        let table = Self::new(&Program::default(), &action.name.clone(), &[], Lookup::Always, [action]);
        Self { conditions: conditions.into(), default: Some((0, EntryBits::ZERO)), ..table }
    }

    /// A gate that is numbered last, and does not count toward the limit of tables.
    pub(crate) fn check(conditions: impl Into<Vec<Condition>>, action: Action) -> Self {
        Self { numbered_last: true, ..Self::gate(conditions, action) }
    }

    /// Whether it uses up one of the numbers of `table_command`.
    pub(crate) fn takes_a_number(&self) -> bool {
        !self.numbered_last || self.lookup != Lookup::Always
    }

    pub fn follows_links(&self) -> bool {
        self.learning.as_ref().is_some_and(|learning| learning.follows_links)
    }

    pub fn ways(&self) -> usize {
        match self.lookup {
            Lookup::Always => 0,
            Lookup::Direct | Lookup::Ternary { .. } | Lookup::Ranges { .. } => 1,
            Lookup::Hashed { ways, .. } => ways,
        }
    }

    pub fn index_bits(&self) -> u32 {
        match self.lookup {
            Lookup::Always | Lookup::Direct => self.key_bits,
            Lookup::Hashed { index_bits, .. } | Lookup::Ternary { index_bits, .. } | Lookup::Ranges { index_bits } => {
                index_bits
            }
        }
    }

    /// The key bits that an entry holds.
    pub fn stored_key_bits(&self) -> u32 {
        if self.lookup == Lookup::Direct { 0 } else { self.key_bits }
    }

    /// Whether a comparator for each port does in place of one for each entry, and saves enough for its latency.
    pub(crate) fn can_be_scanned(&self, geometry: &Geometry) -> bool {
        matches!(self.lookup, Lookup::Ternary { .. })
            && self.key_bits >= LEAST_SCANNED_KEY_BITS
            && (2 * geometry.ports as u32..=MOST_SCANNED_ENTRIES).contains(&self.depth())
            && u64::from(self.depth() + SCAN_OVERHEAD) <= geometry.copy_cycles(MIN_FRAME_BYTES)
    }

    /// How many stages before its actions the lookup begins. A step of a search takes two cycles, and so does the result.
    pub fn lead_stages(&self) -> usize {
        let cycles = match self.lookup {
            Lookup::Ranges { index_bits } => 2 * index_bits + 2,
            _ if self.is_scanned => self.depth() + SCAN_OVERHEAD,
            _ => 1,
        };
        cycles.div_ceil(STAGE as u32) as usize - 1
    }

    /// Whether an entry can leave bits of its key out.
    pub fn has_masks(&self) -> bool {
        matches!(self.lookup, Lookup::Ternary { .. } | Lookup::Ranges { .. })
    }

    /// The mask bits that a place holds. A range keeps its prefix's length there.
    pub fn mask_bits(&self) -> u32 {
        match self.lookup {
            Lookup::Ternary { .. } => self.key_bits,
            Lookup::Ranges { .. } => 1 + bits_for(self.key_bits + 1),
            _ => 0,
        }
    }

    /// What the places hold after reset, by way and index.
    pub fn stored_entries(&self) -> Cow<'_, BTreeMap<(usize, u32), Entry>> {
        if !self.lookup.is_ranges() {
            return Cow::Borrowed(&self.entries);
        }
        let (mut ranges, mut prefixes) = (Ranges::new(self, []), Vec::from_iter(self.entries.values()));
        // In this order, few ranges have to make way.
        prefixes.sort_by_key(|entry| (entry.key, entry.mask));
        assert!(prefixes.into_iter().all(|&entry| ranges.insert(entry)), "a table has room for its entries");
        Cow::Owned((0..).map(|index| (0, index)).zip(ranges.stored()).collect())
    }

    /// Places in one way.
    pub fn depth(&self) -> u32 {
        1 << self.index_bits()
    }

    /// How many entries it has room for.
    pub fn size(&self) -> usize {
        if self.lookup.is_ranges() { self.depth() as usize / 2 } else { self.ways() * self.depth() as usize }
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
            Lookup::Hashed { .. } => irreducible_polynomial(degree, way),
            _ => 1 << degree,
        };
        let times_x = |&column: &u32| Some(remainder(column << 1, polynomial));
        std::iter::successors(Some(1), times_x).take(self.key_bits as usize).collect()
    }

    /// Where `key` can be in this way of a direct or hashed table.
    pub fn index(&self, way: usize, key: EntryBits) -> u32 {
        key.xor_columns(&self.hash_columns(way))
    }

    /// Adds an entry to those after reset: in a table with masks, behind the others. Says `false` if all its places are
    /// taken.
    pub fn insert(&mut self, entry: Entry) -> bool {
        let free = if self.has_masks() {
            (self.entries.len() < self.size()).then_some((0, self.entries.len() as u32))
        } else {
            (0..self.ways()).map(|way| (way, self.index(way, entry.key))).find(|it| !self.entries.contains_key(it))
        };
        free.map(|place| self.entries.insert(place, entry)).is_some()
    }

    /// Gives an empty table its entries, for which it has room. The error is the number of one that collides.
    pub(crate) fn fill(&mut self, entries: Vec<Entry>) -> Result<(), usize> {
        if self.has_masks() {
            self.entries = (0..).map(|index| (0, index)).zip(entries).collect();
            self.sort_prefixes();
            return Ok(());
        }
        let columns: Vec<_> = (0..self.ways()).map(|way| self.hash_columns(way)).collect();
        entries.into_iter().position(|entry| !place(entry, &columns, &mut self.entries)).map_or(Ok(()), Err)
    }

    /// Once all its entries are in, puts the longest prefixes first if it is a table of them.
    pub(crate) fn sort_prefixes(&mut self) {
        if self.lookup.is_of_prefixes() {
            let mut entries: Vec<_> = self.entries.values().copied().collect();
            entries.sort_by_key(|entry| std::cmp::Reverse(entry.mask.count_ones()));
            self.entries = (0..).map(|index| (0, index)).zip(entries).collect();
        }
    }
}

/// Puts `entry` in a free place. If it has none, it takes one from another entry, which then looks for its own.
fn place(mut entry: Entry, columns: &[Vec<u32>], taken: &mut BTreeMap<(usize, u32), Entry>) -> bool {
    for moves in 0..MAX_MOVES {
        let index = |way: usize| (way, entry.key.xor_columns(&columns[way]));
        let free = (0..columns.len()).map(index).find(|place| !taken.contains_key(place));
        // The ways take turns unevenly, so that a few entries do not chase each other for ever.
        let place = free.unwrap_or_else(|| index((moves + moves / 7) % columns.len()));
        match taken.insert(place, entry) {
            Some(moved) => entry = moved,
            None => return true,
        }
    }
    false
}

/// The fewest values and masks that together match the keys of `bits` bits from `low` to `high`.
pub(crate) fn prefixes_of_range(mut low: u128, high: u128, bits: u32) -> Vec<(u128, u128)> {
    let mut prefixes = Vec::new();
    loop {
        let fits = |&free: &u128| low & free == 0 && low | free <= high;
        let free = (0..=bits).map(ones).take_while(fits).last().unwrap_or(0);
        prefixes.push((low, ones(bits) & !free));
        if low | free >= high {
            return prefixes;
        }
        low = (low | free) + 1;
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
    fn a_range_becomes_prefixes_that_match_each_of_its_keys_once_and_no_other() {
        for (low, high) in (0..32).flat_map(|low| (low..32).map(move |high| (low, high))) {
            let prefixes = prefixes_of_range(low, high, 5);
            let matches = |key| prefixes.iter().filter(|&&(value, mask)| key & mask == value).count();
            assert!(prefixes.len() <= 8 && (0..32).all(|key| matches(key) == usize::from(low <= key && key <= high)));
        }
        assert_eq!(prefixes_of_range(0, u128::MAX, 128), [(0, 0)]);
    }

    #[test]
    fn the_irreducible_polynomials_of_degree_four_are_the_three_known_ones() {
        let mut found: Vec<_> = (0..3).map(|nth| irreducible_polynomial(4, nth)).collect();
        found.sort();
        assert_eq!(found, [0b10011, 0b11001, 0b11111]);
    }
}
