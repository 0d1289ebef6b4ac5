//! Plans the writes that put a new entry into a ternary table. An entry that has to move is copied before its old place
//! is reused, and never passes one that it overlaps, so every lookup between two writes finds what it found before.

use roce_spec::program::Entry;

/// Which of two overlapping entries wins.
#[derive(Clone, Copy, PartialEq)]
pub enum Order {
    LongestFirst,
    OldestFirst,
}

pub fn position(places: &[Option<Entry>], key: u128, mask: u128) -> Option<usize> {
    places.iter().position(|place| place.is_some_and(|old| old.mask == mask && (old.key ^ key) & mask == 0))
}

/// The writes, in order and each with its index, or `None` if the table is full.
pub fn insertion(places: &[Option<Entry>], order: Order, entry: Entry) -> Option<Vec<(usize, Entry)>> {
    let entry = Entry { key: entry.key & entry.mask, ..entry };
    if let Some(index) = position(places, entry.key, entry.mask) {
        return Some(vec![(index, entry)]);
    }
    let wins = |old: Entry| order == Order::OldestFirst || length(old) > length(entry);
    let first = places.iter().rposition(|place| place.is_some_and(wins)).map_or(0, |last_winner| last_winner + 1);
    let is_free = |&index: &usize| places[index].is_none();
    // The places from the nearest free one to where the new entry belongs.
    let path: Vec<usize> = match (first..places.len()).find(is_free) {
        Some(free) => (first..=free).rev().collect(),
        None => ((0..first).rfind(is_free)?..first).collect(),
    };
    // Prefixes of one length do not overlap, so only the furthest of a run of them has to move.
    let same_run = |a: &(usize, Entry), b: &(usize, Entry)| order == Order::LongestFirst && length(a.1) == length(b.1);
    let in_the_way: Vec<_> = path[1..].iter().filter_map(|&index| Some((index, places[index]?))).collect();
    let furthest = in_the_way.chunk_by(same_run).map(|run| run[run.len() - 1]);
    let (mut writes, mut free) = (Vec::new(), path[0]);
    for (index, moved) in furthest.take_while(|&(_, old)| wins(old) || length(old) != length(entry)) {
        writes.push((free, moved));
        free = index;
    }
    writes.push((free, entry));
    Some(writes)
}

fn length(entry: Entry) -> u32 {
    entry.mask.count_ones()
}

#[cfg(test)]
mod tests {
    use super::*;

    const KEYS: u128 = 64;

    fn look_up(places: &[Option<Entry>], key: u128) -> Option<u128> {
        places.iter().flatten().find(|entry| key & entry.mask == entry.key).map(|entry| entry.data)
    }

    /// `entries` are in the order of their insertion.
    fn expected(entries: &[Entry], order: Order, key: u128) -> Option<u128> {
        let mut matching = entries.iter().filter(|entry| key & entry.mask == entry.key);
        let best = match order {
            Order::LongestFirst => matching.max_by_key(|entry| length(**entry)),
            Order::OldestFirst => matching.next(),
        };
        best.map(|entry| entry.data)
    }

    #[test]
    fn every_lookup_is_right_after_every_write() {
        for order in [Order::LongestFirst, Order::OldestFirst] {
            let (mut places, mut entries) = (vec![None; 16], Vec::<Entry>::new());
            for step in 0..3000_u64 {
                let random = u128::from((step * step).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32);
                let mask = ((KEYS - 1) << (random % 7)) % KEYS;
                let entry = Entry { key: (random >> 8) & mask, mask, data: step.into(), ..Entry::default() };
                let old = entries.iter().position(|old| (old.key, old.mask) == (entry.key, mask));
                let Some(mut writes) = insertion(&places, order, entry) else {
                    assert_eq!((entries.len(), old), (places.len(), None));
                    for turn in 0..=random % 5 {
                        let gone = entries.remove((random >> turn) as usize % entries.len());
                        let index = position(&places, gone.key, gone.mask).unwrap();
                        places[index] = None;
                    }
                    continue;
                };
                assert!(order == Order::OldestFirst || writes.len() <= 7, "at most one move for each length");
                let last = writes.pop().unwrap();
                for (index, moved) in writes {
                    places[index] = Some(moved);
                    assert!((0..KEYS).all(|key| look_up(&places, key) == expected(&entries, order, key)));
                }
                places[last.0] = Some(last.1);
                match old {
                    Some(index) => entries[index] = entry,
                    None => entries.push(entry),
                }
                assert!((0..KEYS).all(|key| look_up(&places, key) == expected(&entries, order, key)));
                assert_eq!(places.iter().flatten().count(), entries.len());
            }
        }
    }
}
