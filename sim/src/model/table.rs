//! The memory of one table: lookups, learning, and access from the registers.

use super::NEVER;
use roce_spec::program::{self, EPOCH_BITS, EPOCHS_ALIVE, Entry, Lookup};
use roce_spec::time::Cycle;

const INDEX_BITS: usize = 16;

/// When a frame or a register access was launched into the pipeline.
#[derive(Clone, Copy)]
pub(super) struct Moment {
    pub cycle: Cycle,
    pub epoch: u32,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Slot {
    pub key: u128,
    pub data: u128,
    pub action: u8,
    pub valid: bool,
    pub learned: bool,
    pub stamp: u32,
}

pub(super) struct Table {
    ways: usize,
    index_bits: u32,
    hashed: bool,
    /// For each byte of the key and each value of it, what it adds to the indices of all ways.
    hashes: Vec<[u64; 256]>,
    slots: Vec<Slot>,
    /// What is launched in the cycle after a write does not see it yet.
    stale_cycle: Cycle,
    stale_place: usize,
    stale_slot: Slot,
}

impl Slot {
    pub fn new(entry: &Entry, stamp: u32) -> Self {
        Self {
            key: entry.key,
            data: entry.data,
            action: entry.action as u8,
            valid: true,
            learned: entry.learned,
            stamp,
        }
    }

    #[inline]
    pub fn is_live(&self, epoch: u32) -> bool {
        self.valid && (!self.learned || epoch.wrapping_sub(self.stamp) & ((1 << EPOCH_BITS) - 1) <= EPOCHS_ALIVE)
    }
}

impl Table {
    pub fn new(shape: &program::Table) -> Self {
        let hashed = shape.lookup != Lookup::Direct;
        let mut hashes = vec![[0; 256]; if hashed { shape.key_bits.div_ceil(8) as usize } else { 0 }];
        for way in 0..shape.ways() {
            for (by_value, columns) in hashes.iter_mut().zip(shape.hash_columns(way).chunks(8)) {
                for (value, hash) in by_value.iter_mut().enumerate() {
                    let flipped = columns.iter().enumerate().filter(|(bit, _)| value >> bit & 1 == 1);
                    *hash |= u64::from(flipped.fold(0, |index, (_, column)| index ^ column)) << (INDEX_BITS * way);
                }
            }
        }
        let mut table = Self {
            ways: shape.ways(),
            index_bits: shape.index_bits(),
            hashed,
            hashes,
            slots: vec![Slot::default(); shape.ways() << shape.index_bits()],
            stale_cycle: NEVER,
            stale_place: 0,
            stale_slot: Slot::default(),
        };
        for (&(way, index), entry) in &shape.entries {
            let place = table.place(way, index);
            table.slots[place] = Slot { key: if hashed { entry.key } else { 0 }, ..Slot::new(entry, 0) };
        }
        table
    }

    #[inline]
    pub fn place(&self, way: usize, index: u32) -> usize {
        way << self.index_bits | index as usize & ((1 << self.index_bits) - 1)
    }

    #[inline]
    pub fn read(&self, now: Moment, place: usize) -> &Slot {
        if self.is_stale(now, place) { &self.stale_slot } else { &self.slots[place] }
    }

    pub fn write(&mut self, now: Moment, place: usize, slot: Slot) {
        self.stale_slot = std::mem::replace(&mut self.slots[place], slot);
        (self.stale_cycle, self.stale_place) = (now.cycle + 1, place);
    }

    #[inline]
    pub fn find(&self, now: Moment, key: u128) -> Option<&Slot> {
        if !self.hashed {
            return Some(self.read(now, key as usize)).filter(|slot| slot.is_live(now.epoch));
        }
        self.places(key).map(|place| self.read(now, place)).find(|slot| slot.key == key && slot.is_live(now.epoch))
    }

    /// Refreshes the entry with this key, or else takes the first free place. Says `false` if there is none.
    #[inline]
    pub fn learn(&mut self, now: Moment, entry: &Entry) -> bool {
        let (mut own, mut free) = (None, None);
        for place in self.places(entry.key) {
            let slot = self.read(now, place);
            if !slot.is_live(now.epoch) {
                free = free.or(Some(place));
            } else if slot.key == entry.key {
                if !slot.learned {
                    return true;
                }
                own = own.or(Some(place));
            }
        }
        let Some(place) = own.or(free) else { return false };
        // The choice was made without seeing the write of a cycle ago, so that write must stand.
        if !self.is_stale(now, place) {
            self.write(now, place, Slot::new(entry, now.epoch));
        }
        true
    }

    #[inline]
    fn is_stale(&self, now: Moment, place: usize) -> bool {
        now.cycle == self.stale_cycle && place == self.stale_place
    }

    #[inline]
    fn places(&self, key: u128) -> impl Iterator<Item = usize> {
        let bytes = self.hashes.iter().zip(key.to_le_bytes());
        let indices = bytes.fold(0, |indices, (by_value, byte)| indices ^ by_value[usize::from(byte)]);
        (0..self.ways).map(move |way| self.place(way, (indices >> (INDEX_BITS * way)) as u32))
    }
}
