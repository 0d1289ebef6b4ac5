//! Finds the first match in a ternary table with one hash lookup for each distinct mask.

use super::packed::Packed;
use rustc_hash::FxHashMap;

/// The entries of each mask, in the order of their first places.
#[derive(Clone)]
pub(super) struct TernaryIndex<P>(Vec<Group<P>>);

#[derive(Clone)]
struct Group<P> {
    mask: P,
    first_place: usize,
    /// The first place with each key.
    places: FxHashMap<P, usize>,
}

impl<P: Packed> TernaryIndex<P> {
    /// Takes the place, the key and the mask of each valid entry, in order.
    pub fn new(entries: impl Iterator<Item = (usize, P, P)>) -> Self {
        let (mut groups, mut numbers) = (Vec::new(), FxHashMap::default());
        for (place, key, mask) in entries {
            let number = *numbers.entry(mask).or_insert_with(|| {
                groups.push(Group { mask, first_place: place, places: FxHashMap::default() });
                groups.len() - 1
            });
            groups[number].places.entry(key & mask).or_insert(place);
        }
        Self(groups)
    }

    #[inline]
    pub fn find(&self, key: P) -> Option<usize> {
        let mut best = usize::MAX;
        for group in &self.0 {
            if group.first_place > best {
                break;
            }
            best = group.places.get(&(key & group.mask)).map_or(best, |&place| place.min(best));
        }
        (best != usize::MAX).then_some(best)
    }
}
