//! One table of a program: its conditions, keys and actions around its memory.

use super::memory::{Memory, Slot};
use super::values::{Layout, Packing, Step, Tests, mask};
use super::{Moment, Staging};
use crate::journey::Lookup;
use roce_spec::program::{self, Entry};
use roce_spec::registers::BitField;

pub(super) struct Table {
    memory: Memory,
    key: Packing,
    conditions: Tests,
    actions: Vec<Vec<Step>>,
    default: Option<(usize, u128)>,
    learning: Option<Learning>,
    /// The bits of each staging register that an entry keeps.
    kept: Staging,
}

struct Learning {
    key: Packing,
    conditions: Tests,
    action: usize,
    arguments: Packing,
}

impl Table {
    pub fn new(layout: &Layout, table: &program::Table) -> Self {
        let learning = |learning: &program::Learning| Learning {
            key: layout.packing(&learning.keys),
            conditions: layout.tests(&learning.conditions),
            action: learning.action,
            arguments: layout.packing(&learning.arguments),
        };
        let flags = BitField::ENTRY_VALID.place(1)
            | BitField::ENTRY_LEARNED.place(table.learning.is_some().into())
            | BitField::ENTRY_ACTION.place(mask(table.action_bits()) as u32);
        Self {
            memory: Memory::new(table),
            key: layout.packing(&table.keys),
            conditions: layout.tests(&table.conditions),
            actions: table.actions.iter().map(|action| layout.steps(action)).collect(),
            default: table.default,
            learning: table.learning.as_ref().map(learning),
            kept: Staging {
                entry: flags,
                key: mask(table.stored_key_bits()),
                mask: mask(table.mask_bits()),
                data: mask(table.data_bits()),
            },
        }
    }

    /// Says `false` if it should have learned from the frame and had no room.
    #[inline]
    pub fn apply(&mut self, now: Moment, values: &mut [u128]) -> bool {
        let look_up = || {
            let slot = self.memory.find(now, self.key.pack(values));
            slot.map(|slot| (slot.action.into(), slot.data)).or(self.default)
        };
        let chosen = if self.conditions.hold(values) { look_up() } else { None };
        let learned =
            self.learning.as_ref().filter(|learning| learning.conditions.hold(values)).is_none_or(|learning| {
                let (key, data) = (learning.key.pack(values), learning.arguments.pack(values));
                self.memory.learn(now, &Entry { key, mask: 0, action: learning.action, data, learned: true })
            });
        if let Some((action, data)) = chosen {
            self.actions.get(action).into_iter().flatten().for_each(|step| step.run(values, data));
        }
        learned
    }

    /// How a frame with these values will fare.
    pub fn peek(&self, now: Moment, values: &[u128]) -> Lookup {
        match self.memory.find(now, self.key.pack(values)) {
            _ if !self.conditions.hold(values) => Lookup::Skipped,
            Some(slot) => Lookup::Hit(slot.action.into()),
            None => Lookup::Miss(self.default.map(|(action, _)| action)),
        }
    }

    /// Stores `written`, or else gives the entry.
    pub fn access(&mut self, now: Moment, way: usize, index: u32, written: Option<Staging>) -> Option<Staging> {
        let place = (way < self.memory.ways).then(|| self.memory.place(way, index))?;
        let Some(staged) = written else {
            let slot = self.memory.read(now, place);
            let entry = BitField::ENTRY_VALID.place(slot.is_live(now.epoch).into())
                | BitField::ENTRY_LEARNED.place(slot.learned.into())
                | BitField::ENTRY_ACTION.place(slot.action.into());
            return Some(Staging { entry, key: slot.key, mask: self.memory.mask(place), data: slot.data });
        };
        let flags = staged.entry & self.kept.entry;
        let slot = Slot {
            key: staged.key & self.kept.key,
            data: staged.data & self.kept.data,
            action: BitField::ENTRY_ACTION.extract(flags) as u8,
            valid: BitField::ENTRY_VALID.extract(flags) == 1,
            learned: BitField::ENTRY_LEARNED.extract(flags) == 1,
            stamp: now.epoch,
        };
        self.memory.write(now, place, slot, staged.mask & self.kept.mask);
        None
    }
}
