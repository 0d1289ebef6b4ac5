//! One table of a program: its conditions, keys and actions around its memory.

use super::LaunchState;
use super::flow_cache::{Change, LearnUpdate, SideEffects};
use super::memory::{Memory, Room, Slot};
use super::packed::Packed;
use super::staging::Staging;
use super::values::{Destination, Layout, Packing, Step, Tests};
use crate::journey::Lookup;
use crate::switch::has_bit;
use roce_spec::geometry::PortMask;
use roce_spec::program::{self, EntryBits, Variable, ones};
use roce_spec::registers::BitField;
use std::sync::Arc;

#[derive(Clone)]
#[allow(clippy::large_enum_variant, reason = "nearly every table is narrow, and is used without a further pointer")]
pub(super) enum Table {
    /// Its key and its data each fit in 128 bits.
    Narrow(PackedTable<u128>),
    Wide(Box<PackedTable<EntryBits>>),
}

/// Evaluates the same expression on a table of either width.
macro_rules! either {
    ($any:expr, $table:ident => $body:expr) => {
        match $any {
            Table::Narrow($table) => $body,
            Table::Wide($table) => $body,
        }
    };
}

impl Table {
    pub fn new(layout: &Layout, table: &program::Table) -> Self {
        if table.key_bits.max(table.data_bits()) <= u128::BITS {
            Self::Narrow(PackedTable::new(layout, table))
        } else {
            Self::Wide(Box::new(PackedTable::new(layout, table)))
        }
    }

    /// Says what learning from the frame has changed, or `None` if it had no room. `number` is the table's own.
    #[inline]
    pub fn apply(
        &mut self,
        now: LaunchState,
        number: usize,
        values: &mut [u128],
        side_effects: &mut SideEffects,
    ) -> Option<Change> {
        either!(self, table => table.apply(now, number, values, side_effects))
    }

    /// Learns again what it learned from an earlier frame, whose entry is still in its place.
    #[inline]
    pub fn repeat(&mut self, now: LaunchState, update: LearnUpdate) -> Change {
        either!(self, table => table.repeat(now, update))
    }

    pub fn lose_links(&mut self, ports: PortMask) {
        either!(self, table => table.memory.lose_links(ports));
    }

    /// How a frame with these values will fare.
    pub fn peek(&self, now: LaunchState, values: &[u128]) -> Lookup {
        either!(self, table => table.peek(now, values))
    }

    /// Stores `written`, or else gives the entry.
    pub fn access(&mut self, now: LaunchState, way: usize, index: u32, written: Option<Staging>) -> Option<Staging> {
        either!(self, table => table.access(now, way, index, written))
    }
}

#[derive(Clone)]
pub(super) struct PackedTable<P> {
    memory: Memory<P>,
    key: Packing,
    conditions: Tests,
    actions: Arc<[Vec<Step>]>,
    default: Option<(usize, P)>,
    hit: Option<Destination>,
    learning: Option<Learning>,
    /// The bits of `table_entry` that an entry stores.
    stored_flags: u32,
    /// The widths of an entry's key, mask and data.
    stored_bits: [u32; 3],
}

#[derive(Clone)]
struct Learning {
    key: Packing,
    conditions: Tests,
    action: usize,
    arguments: Packing,
    follows_links: bool,
}

impl<P: Packed> PackedTable<P> {
    fn new(layout: &Layout, table: &program::Table) -> Self {
        let learning = |learning: &program::Learning| Learning {
            key: layout.packing(&learning.keys),
            conditions: layout.tests(&learning.conditions),
            action: learning.action,
            arguments: layout.packing(&learning.arguments),
            follows_links: learning.follows_links,
        };
        let flags = BitField::ENTRY_VALID.place(1)
            | BitField::ENTRY_LEARNED.place(table.learning.is_some().into())
            | BitField::ENTRY_ACTION.place(ones(table.action_bits()) as u32);
        Self {
            memory: Memory::new(table, layout.program.bits(Variable::IngressPort)),
            key: layout.packing(&table.keys),
            conditions: layout.tests(&table.conditions),
            actions: table.actions.iter().map(|action| layout.steps(action)).collect(),
            default: table.default.map(|(action, data)| (action, P::truncated(&data))),
            hit: table.hit.map(|hit| layout.destination(hit)),
            learning: table.learning.as_ref().map(learning),
            stored_flags: flags,
            stored_bits: [table.stored_key_bits(), table.mask_bits(), table.data_bits()],
        }
    }

    #[inline]
    fn apply(
        &mut self,
        now: LaunchState,
        number: usize,
        values: &mut [u128],
        side_effects: &mut SideEffects,
    ) -> Option<Change> {
        let (mut chosen, mut is_hit) = (None, false);
        if self.conditions.hold(values) {
            side_effects.read_learned |= self.learning.is_some();
            let slot = self.memory.find(now, self.key.pack(values));
            (chosen, is_hit) = (slot.map(|slot| (slot.action.into(), slot.data)).or(self.default), slot.is_some());
        }
        let change =
            if self.learning.is_some() { self.learn(now, number, values, side_effects) } else { Some(Change::None) };
        if let Some((action, data)) = chosen {
            self.actions.get(action).into_iter().flatten().for_each(|step| step.run(values, data));
        }
        self.hit.into_iter().for_each(|hit| hit.set(values, is_hit.into()));
        change
    }

    fn learn(
        &mut self,
        now: LaunchState,
        number: usize,
        values: &[u128],
        side_effects: &mut SideEffects,
    ) -> Option<Change> {
        let Some(learning) = self.learning.as_ref().filter(|learning| learning.conditions.hold(values)) else {
            return Some(Change::None);
        };
        let (key, data) = (learning.key.pack(values), learning.arguments.pack::<P>(values));
        if learning.follows_links && !has_bit(now.link_up, data.low_word() as usize) {
            return Some(Change::None);
        }
        let place = match self.memory.room_for(now, key) {
            Room::At(place) => place,
            Room::NotNeeded => return Some(Change::None),
            Room::None => return None,
        };
        let learn_update = LearnUpdate { table: number as u16, place: place as u32, data: data.low_word() };
        side_effects.uncacheable |=
            side_effects.learn_update.replace(learn_update).is_some() || P::from(learn_update.data.into()) != data;
        Some(self.memory.learn(now, place, Slot::new(key, learning.action, data)))
    }

    #[inline]
    fn repeat(&mut self, now: LaunchState, LearnUpdate { place, data, .. }: LearnUpdate) -> Change {
        let (Some(learning), place) = (&self.learning, place as usize) else { return Change::None };
        self.memory.learn(now, place, Slot::new(self.memory.key_at(place), learning.action, P::from(data.into())))
    }

    fn peek(&self, now: LaunchState, values: &[u128]) -> Lookup {
        match self.memory.find(now, self.key.pack(values)) {
            _ if !self.conditions.hold(values) => Lookup::Skipped,
            Some(slot) => Lookup::Hit(slot.action.into()),
            None => Lookup::Miss(self.default.map(|(action, _)| action)),
        }
    }

    fn access(&mut self, now: LaunchState, way: usize, index: u32, written: Option<Staging>) -> Option<Staging> {
        let place = (way < self.memory.ways).then(|| self.memory.place(way, index))?;
        let Some(staged) = written else {
            let slot = self.memory.read(now, place);
            let entry = BitField::ENTRY_VALID.place(self.memory.is_live(now, slot).into())
                | BitField::ENTRY_LEARNED.place(slot.learned.into())
                | BitField::ENTRY_ACTION.place(slot.action.into());
            return Some(Staging {
                entry,
                key: slot.key.into(),
                mask: self.memory.mask(place).into(),
                data: slot.data.into(),
            });
        };
        let flags = staged.entry & self.stored_flags;
        let [key_bits, mask_bits, data_bits] = self.stored_bits;
        let stored = |bits: EntryBits, width| P::truncated(&(bits & EntryBits::ones(width)));
        let slot = Slot {
            key: stored(staged.key, key_bits),
            data: stored(staged.data, data_bits),
            action: BitField::ENTRY_ACTION.extract(flags) as u8,
            valid: BitField::ENTRY_VALID.extract(flags) == 1,
            learned: BitField::ENTRY_LEARNED.extract(flags) == 1,
            stamp: now.epoch,
            link_downs: 0,
        };
        self.memory.write(now, place, slot, stored(staged.mask, mask_bits));
        None
    }
}
