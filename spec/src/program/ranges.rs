//! A prefix table in RAM, as sorted ranges of keys, and the writes that change it while frames go through.
//!
//! A key belongs to the last range that starts at or below it. A prefix has a first range of its own, and where it ends
//! another takes up the prefix around it, so N prefixes need at most 2N places. Ranges with one start are in order of
//! length. No write gives any key a result other than its old or its new one.

use super::{Entry, EntryBits, Table};
use roce_dataflow::prefix_mask;

/// One write to a place of the table.
#[derive(Clone, Debug, PartialEq)]
pub enum RangeWrite {
    Copy { from: u32, to: u32 },
    Set(u32, Box<Entry>),
}

#[derive(Clone, Copy, Default)]
struct Range {
    start: u128,
    /// One more than the length of the prefix that its keys match, or 0 if they match none.
    rank: u32,
    is_first: bool,
    action: usize,
    data: EntryBits,
}

/// A copy of the places that are in use, which are the lowest.
pub struct Ranges {
    key_bits: u32,
    places: usize,
    used: Vec<Range>,
    writes: Vec<RangeWrite>,
}

impl Range {
    fn stored(self) -> Entry {
        let mask = u128::from(self.rank << 1 | u32::from(self.is_first)).into();
        Entry { key: self.start.into(), mask, action: self.action, data: self.data, learned: false }
    }
}

impl Ranges {
    /// `stored` is what the table's places hold, up to the first empty one.
    pub fn new(table: &Table, stored: impl IntoIterator<Item = Entry>) -> Self {
        let range = |Entry { key, mask, action, data, .. }: Entry| {
            let rank = (mask.words[0] >> 1).min(table.key_bits + 1);
            Range { start: key.low(), rank, is_first: mask.words[0] & 1 == 1, action, data }
        };
        let used = stored.into_iter().map(range).collect();
        Self { key_bits: table.key_bits, places: table.depth() as usize, used, writes: Vec::new() }
    }

    pub fn stored(&self) -> impl Iterator<Item = Entry> {
        self.used.iter().map(|range| range.stored())
    }

    /// The longest first.
    pub fn prefixes(&self) -> Vec<Entry> {
        let entry = |range: &Range| Entry { mask: self.mask(range.rank).into(), ..range.stored() };
        let mut entries: Vec<_> = self.first_ranges().map(entry).collect();
        entries.sort_by_key(|entry| std::cmp::Reverse(entry.mask));
        entries
    }

    /// The writes of the changes so far, in order.
    pub fn take_writes(&mut self) -> Vec<RangeWrite> {
        std::mem::take(&mut self.writes)
    }

    /// Adds a prefix, or replaces its action. Says `false` if the table is full.
    pub fn insert(&mut self, Entry { key, mask, action, data, .. }: Entry) -> bool {
        let (start, rank) = ((key & mask).low(), mask.count_ones() + 1);
        if self.find(start, rank).is_none() && self.first_ranges().count() >= self.places / 2 {
            return false;
        }
        let end = self.end(start, rank);
        if end.is_some_and(|end| self.split(end, None, None).is_none()) {
            return false;
        }
        let own = Range { start, rank, is_first: true, action, data };
        let Some(first) = self.split(start, Some(own), end) else { return false };
        for place in first..self.position(end) {
            if self.used[place].rank <= rank {
                self.set(place, Range { start: self.used[place].start, is_first: place == first, ..own });
            }
        }
        true
    }

    /// Gives a prefix's keys back to the one around it. Says whether it was there.
    pub fn remove(&mut self, key: EntryBits, mask: EntryBits) -> bool {
        let (start, rank) = ((key & mask).low(), mask.count_ones() + 1);
        let Some(first) = self.find(start, rank) else { return false };
        let covers =
            |range: &&Range| range.is_first && range.rank < rank && start & self.mask(range.rank) == range.start;
        let around = self.used[..first].iter().rfind(covers).copied().unwrap_or_default();
        // The first range goes last, so that a removal that is cut short can be done again.
        for place in (first + 1..self.position(self.end(start, rank))).chain([first]) {
            if self.used[place].rank == rank {
                self.set(place, Range { start: self.used[place].start, is_first: false, ..around });
            }
        }
        true
    }

    fn first_ranges(&self) -> impl Iterator<Item = &Range> {
        let is_listed = |&(place, range): &(usize, &Range)| range.is_first && range.rank > 0 && !self.is_spare(place);
        self.used.iter().enumerate().filter(is_listed).map(|(_, range)| range)
    }

    fn mask(&self, rank: u32) -> u128 {
        prefix_mask(rank.saturating_sub(1), self.key_bits)
    }

    /// The key after a prefix's last, unless there is none.
    fn end(&self, start: u128, rank: u32) -> Option<u128> {
        let all = self.mask(self.key_bits + 1);
        Some(start | all & !self.mask(rank)).filter(|&last| last < all).map(|last| last + 1)
    }

    /// How many ranges start below `end`.
    fn position(&self, end: Option<u128>) -> usize {
        self.used.partition_point(|range| end.is_none_or(|end| range.start < end))
    }

    fn find(&self, start: u128, rank: u32) -> Option<usize> {
        let place = self.used.partition_point(|range| (range.start, range.rank) < (start, rank));
        self.used.get(place).filter(|range| (range.start, range.rank) == (start, rank)).map(|_| place)
    }

    fn before(&self, place: usize) -> Range {
        place.checked_sub(1).map_or_else(Range::default, |place| self.used[place])
    }

    /// Whether the range only carries on the one before it.
    fn is_spare(&self, place: usize) -> bool {
        let (before, range) = (self.before(place), &self.used[place]);
        range.rank == before.rank && (!range.is_first || range.start == before.start)
    }

    /// Makes sure that a range starts at `start`, and gives its place. A new one is `own`, or else carries on the one before.
    /// The nearest spare or empty place moves there, but for the one that starts at `kept`.
    fn split(&mut self, start: u128, own: Option<Range>, kept: Option<u128>) -> Option<usize> {
        let rank = own.map_or(0, |own| own.rank);
        let goal = self.used.partition_point(|range| (range.start, range.rank) < (start, rank));
        if self.used.get(goal).is_some_and(|range| range.start == start && (rank == 0 || range.rank == rank)) {
            return Some(goal);
        }
        let kept = kept.map(|kept| self.position(Some(kept)));
        let is_free = |&place: &usize| match place.cmp(&self.used.len()) {
            std::cmp::Ordering::Less => self.is_spare(place) && Some(place) != kept,
            order => order.is_eq() && place < self.places,
        };
        let around = (0..self.places).flat_map(|distance| [Some(goal + distance), goal.checked_sub(distance + 1)]);
        let mut free = around.flatten().find(is_free)?;
        let range = own.unwrap_or(Range { start, is_first: false, ..self.before(goal) });
        let place = goal - usize::from(free < goal);
        while free != place {
            let next = if free < place { free + 1 } else { free - 1 };
            self.put(free, self.used[next]);
            self.writes.push(RangeWrite::Copy { from: next as u32, to: free as u32 });
            free = next;
        }
        self.set(place, range);
        Some(place)
    }

    fn set(&mut self, place: usize, range: Range) {
        self.put(place, range);
        self.writes.push(RangeWrite::Set(place as u32, range.stored().into()));
    }

    fn put(&mut self, place: usize, range: Range) {
        self.used.resize(self.used.len().max(place + 1), range);
        self.used[place] = range;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::program::{Lookup, Program};
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use std::collections::BTreeMap;

    const KEY_BITS: u32 = 5;
    const ROOM: usize = 8;

    /// For each key, its action.
    fn results(look_up: impl Fn(u128) -> Option<usize>) -> Vec<Option<usize>> {
        (0..1 << KEY_BITS).map(look_up).collect()
    }

    /// `prefixes` has each action by mask and key.
    fn longest_matches(prefixes: &BTreeMap<(u128, u128), usize>) -> Vec<Option<usize>> {
        results(|key| prefixes.iter().rfind(|((mask, own), _)| key & mask == *own).map(|(_, &action)| action))
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..<_>::default() })]

        #[test]
        fn after_every_write_each_key_has_its_old_or_its_new_result(
            changes in prop::collection::vec((0..1_u128 << KEY_BITS, 0..=KEY_BITS, 0..4_u8), 0..120)
        ) {
            let lookup = Lookup::Ranges { index_bits: (2 * ROOM).ilog2() };
            let table = Table { key_bits: KEY_BITS, ..Table::new(&Program::default(), "", &[], lookup, []) };
            let (mut places, mut prefixes) = (Vec::<Entry>::new(), BTreeMap::new());
            for (action, (key, length, kind)) in changes.into_iter().enumerate() {
                let (mut ranges, old) = (Ranges::new(&table, places.clone()), longest_matches(&prefixes));
                let mask = (0x1f << (KEY_BITS - length)) & 0x1f;
                if let Some(&(mask, key)) = prefixes.keys().nth(key as usize % ROOM).filter(|_| kind == 0) {
                    prop_assert!(ranges.remove(key.into(), mask.into()) && !ranges.remove(key.into(), mask.into()));
                    prefixes.remove(&(mask, key));
                } else {
                    let fits = prefixes.len() < ROOM || prefixes.contains_key(&(mask, key & mask));
                    let entry = Entry { key: key.into(), mask: mask.into(), action, ..Entry::default() };
                    prop_assert_eq!(ranges.insert(entry), fits);
                    prefixes.extend(fits.then_some(((mask, key & mask), action)));
                }
                let (new, mut found) = (longest_matches(&prefixes), old.clone());
                for write in ranges.take_writes() {
                    let (place, entry) = match write {
                        RangeWrite::Copy { from, to } => (to as usize, places[from as usize]),
                        RangeWrite::Set(place, entry) => (place as usize, *entry),
                    };
                    if place == places.len() { places.push(entry) } else { places[place] = entry }
                    prop_assert!(places.len() <= 2 * ROOM && places.is_sorted_by_key(|entry| entry.key));
                    let range = |key| places.iter().rfind(|entry| entry.key.low() <= key);
                    found = results(|key| range(key).filter(|entry| entry.mask.low() > 1).map(|entry| entry.action));
                    prop_assert!((0..found.len()).all(|key| found[key] == old[key] || found[key] == new[key]));
                }
                prop_assert_eq!(found, new);
                let listed = ranges.prefixes().into_iter().map(|it| ((it.mask.low(), it.key.low()), it.action));
                prop_assert_eq!(listed.len(), prefixes.len());
                prop_assert_eq!(&BTreeMap::from_iter(listed), &prefixes);
            }
        }
    }
}
