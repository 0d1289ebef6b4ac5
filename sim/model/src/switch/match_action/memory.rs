//! The memory of one table: lookups, learning, and access from the registers.

use super::LaunchState;
use super::flow_cache::Change;
use super::hash::Matrix;
use super::packed::Packed;
use super::pages::Pages;
use super::ternary::TernaryIndex;
use crate::switch::{NEVER, has_bit};
use roce_spec::geometry::PortMask;
use roce_spec::program::{self, EPOCH_BITS, EPOCHS_ALIVE, Lookup};
use roce_spec::time::Cycle;
use std::cell::OnceCell;

const INDEX_BITS: usize = 16;
const _: () = assert!(program::LINK_DOWN_BITS == u16::BITS);

#[derive(Clone, Copy, Default)]
pub(super) struct Slot<P> {
    pub key: P,
    pub data: P,
    pub action: u8,
    pub valid: bool,
    pub learned: bool,
    pub stamp: u32,
    /// How often the link of its port had gone down when it was written.
    pub link_downs: u16,
}

#[derive(Clone)]
pub(super) struct Memory<P> {
    pub ways: usize,
    index_bits: u32,
    lookup: Lookup,
    /// From the key to the indices of all ways.
    hashes: Matrix<u64>,
    slots: Pages<Slot<P>>,
    /// Beside each slot of a ternary table, or of one of ranges.
    masks: Vec<P>,
    /// Made by the first lookup after a write.
    ternary_index: OnceCell<TernaryIndex<P>>,
    /// What is launched in the cycle after a write does not see it yet, unless the table has masks.
    stale_cycle: Cycle,
    stale_place: usize,
    stale_slot: Slot<P>,
    /// How often each port's link has gone down, if entries go with it. Its length is a power of two.
    link_downs: Vec<u16>,
}

/// Where an entry that is to be learned belongs.
pub(super) enum Room {
    At(usize),
    /// A static entry has its key.
    NotNeeded,
    None,
}

impl<P: Packed> Slot<P> {
    /// A valid static entry.
    pub fn new(key: P, action: usize, data: P) -> Self {
        Self { key, data, action: action as u8, valid: true, ..Self::default() }
    }
}

impl<P: Packed> Memory<P> {
    pub fn new(shape: &program::Table, port_bits: u32) -> Self {
        let mut columns = vec![0; shape.key_bits as usize];
        for way in 0..shape.ways() {
            columns
                .iter_mut()
                .zip(shape.hash_columns(way))
                .for_each(|(all, own)| *all |= u64::from(own) << (INDEX_BITS * way));
        }
        let mut table = Self {
            ways: shape.ways(),
            index_bits: shape.index_bits(),
            lookup: shape.lookup,
            hashes: Matrix::new(if matches!(shape.lookup, Lookup::Hashed { .. }) { &columns } else { &[] }),
            slots: Pages::new(shape.ways() << shape.index_bits()),
            masks: vec![P::default(); if shape.mask_bits() > 0 { shape.depth() as usize } else { 0 }],
            ternary_index: OnceCell::new(),
            stale_cycle: NEVER,
            stale_place: 0,
            stale_slot: Slot::default(),
            link_downs: vec![0; if shape.follows_links() { 1 << port_bits } else { 0 }],
        };
        for (&(way, index), entry) in shape.stored_entries().iter() {
            let place = table.place(way, index);
            let key = if shape.stored_key_bits() > 0 { P::truncated(&entry.key) } else { P::default() };
            table.slots[place] =
                Slot { learned: entry.learned, ..Slot::new(key, entry.action, P::truncated(&entry.data)) };
            if let Some(mask) = table.masks.get_mut(place) {
                *mask = P::truncated(&entry.mask);
            }
        }
        table
    }

    #[inline]
    pub fn place(&self, way: usize, index: u32) -> usize {
        way << self.index_bits | index as usize & ((1 << self.index_bits) - 1)
    }

    #[inline]
    pub fn read(&self, now: LaunchState, place: usize) -> &Slot<P> {
        if self.is_stale(now, place) { &self.stale_slot } else { &self.slots[place] }
    }

    #[inline]
    pub fn is_live(&self, now: LaunchState, slot: &Slot<P>) -> bool {
        let is_fresh = || now.epoch.wrapping_sub(slot.stamp) & ((1 << EPOCH_BITS) - 1) <= EPOCHS_ALIVE;
        slot.valid && (!slot.learned || is_fresh() && slot.link_downs == self.link_downs_of(slot))
    }

    /// That of the port in the low bits of an entry's data.
    #[inline]
    fn link_downs_of(&self, slot: &Slot<P>) -> u16 {
        self.link_downs.get(slot.data.low_word() as usize & self.link_downs.len().wrapping_sub(1)).copied().unwrap_or(0)
    }

    /// Ends the learned entries of this mask of ports, in a table that follows links.
    pub fn lose_links(&mut self, ports: PortMask) {
        for (port, count) in self.link_downs.iter_mut().enumerate() {
            *count = count.wrapping_add(has_bit(ports, port).into());
        }
    }

    pub fn mask(&self, place: usize) -> P {
        self.masks.get(place).copied().unwrap_or_default()
    }

    #[inline]
    pub fn write(&mut self, now: LaunchState, place: usize, slot: Slot<P>, mask: P) {
        let slot = Slot { link_downs: self.link_downs_of(&slot), ..slot };
        self.stale_slot = std::mem::replace(&mut self.slots[place], slot);
        match self.masks.get_mut(place) {
            Some(own) => (*own, self.ternary_index) = (mask, OnceCell::new()),
            None => (self.stale_cycle, self.stale_place) = (now.cycle + 1, place),
        }
    }

    #[inline]
    pub fn find(&self, now: LaunchState, key: P) -> Option<&Slot<P>> {
        match self.lookup {
            Lookup::Always => None,
            Lookup::Direct => Some(self.read(now, key.low_word() as usize)).filter(|slot| slot.valid),
            Lookup::Hashed { .. } => self
                .places(key)
                .map(|place| self.read(now, place))
                .find(|slot| slot.key == key && self.is_live(now, slot)),
            Lookup::Ternary { .. } => {
                let valid = self.masks.iter().enumerate().filter(|&(place, _)| self.slots[place].valid);
                let entries = valid.map(|(place, &mask)| (place, self.slots[place].key, mask));
                let place = self.ternary_index.get_or_init(|| TernaryIndex::new(entries)).find(key)?;
                Some(&self.slots[place])
            }
            Lookup::Ranges { index_bits } => {
                let starts_below = |place: usize| self.slots[place].valid && self.slots[place].key <= key;
                let step =
                    |place: usize, bit: u32| if starts_below(place | 1 << bit) { place | 1 << bit } else { place };
                let place = (0..index_bits).rev().fold(0, step);
                (starts_below(0) && self.masks[place].low_word() > 1).then(|| &self.slots[place])
            }
        }
    }

    /// The place of the entry with this key, or else the first free one.
    #[inline]
    pub fn room_for(&self, now: LaunchState, key: P) -> Room {
        let (mut own, mut free) = (None, None);
        for place in self.places(key) {
            let slot = self.read(now, place);
            if !self.is_live(now, slot) {
                free = free.or(Some(place));
            } else if slot.key == key {
                if !slot.learned {
                    return Room::NotNeeded;
                }
                own = own.or(Some(place));
            }
        }
        own.or(free).map_or(Room::None, Room::At)
    }

    pub fn key_at(&self, place: usize) -> P {
        self.slots[place].key
    }

    /// Puts a learned entry in the place that [`Self::room_for`] gave.
    #[inline]
    pub fn learn(&mut self, now: LaunchState, place: usize, entry: Slot<P>) -> Change {
        // The choice was made without seeing the write of a cycle ago, so that write must stand.
        if self.is_stale(now, place) {
            return Change::None;
        }
        let (old, new) = (&self.slots[place], Slot { learned: true, stamp: now.epoch, ..entry });
        let change = if !self.is_live(now, old) || old.key != new.key {
            Change::Any
        } else if (old.action, old.data) != (new.action, new.data) {
            Change::Data
        } else {
            Change::None
        };
        self.write(now, place, new, P::default());
        change
    }

    #[inline]
    fn is_stale(&self, now: LaunchState, place: usize) -> bool {
        now.cycle == self.stale_cycle && place == self.stale_place
    }

    #[inline]
    fn places(&self, key: P) -> impl Iterator<Item = usize> {
        let indices = self.hashes.times(key.bytes());
        (0..self.ways).map(move |way| self.place(way, (indices >> (INDEX_BITS * way)) as u32))
    }
}
