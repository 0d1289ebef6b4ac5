//! Accesses to tables and arrays through the staging registers. An entry of the design's own that one spoils is soon
//! put back, so that frames keep their routes and VLANs.

use super::{Random, frames, pick};
use rand::Rng;
use rand::seq::IteratorRandom;
use roce_spec::built_in::BridgeTable;
use roce_spec::design::Design;
use roce_spec::program::{Entry, EntryBits, FIRST_ARRAY_NUMBER, Table};
use roce_spec::registers::{BitField, Register};
use std::borrow::Cow;
use std::collections::BTreeMap;

/// A table's number, a way and an index.
type Place = (usize, usize, u32);

pub(super) struct Tables<'a> {
    design: &'a Design,
    /// What each table holds after reset.
    stored: Vec<Cow<'a, BTreeMap<(usize, u32), Entry>>>,
    spoiled: Vec<(Place, Entry)>,
}

pub(super) struct Access {
    /// Each staging register's address, and what a write puts there first.
    pub staged: Vec<(u32, u32)>,
    pub is_write: bool,
    pub command: u32,
}

impl<'a> Tables<'a> {
    pub fn new(design: &'a Design) -> Self {
        Self {
            design,
            stored: design.program().tables.iter().map(Table::stored_entries).collect(),
            spoiled: Vec::new(),
        }
    }

    pub fn access(&mut self, random: &mut Random) -> Access {
        if let Some((place, entry)) = self.spoiled.pop_if(|_| random.random()) {
            let flags = BitField::ENTRY_VALID.place(1) | BitField::ENTRY_ACTION.place(entry.action as u32);
            return self.stage(place, true, flags, entry);
        }
        let program = self.design.program();
        let any_table = random.random_range(0..program.tables.len());
        let with_entries = (0..program.tables.len()).filter(|&number| program.tables[number].ways() > 0);
        let keyed = with_entries.choose(random).unwrap_or(any_table);
        let mac = if self.design.settings().user.is_p4 { keyed } else { BridgeTable::Mac as usize };
        let number = pick(random, &[mac, keyed, keyed, keyed, any_table]);
        let table = &program.tables[number];

        // Where a station's address hashes to, it meets lookups and learning.
        let port = random.random_range(0..self.design.ports());
        let key: u128 =
            if table.key_bits == 48 { frames::station(random, port).into() } else { random.random_range(0..64) };
        let way = random.random_range(0..table.ways().max(1));
        let mask_bit = random.random_range(0..table.key_bits.max(1));
        let (key, mask) =
            (EntryBits::from(key), EntryBits::from(random.random_range(0..4_u128)).with_field(mask_bit, 1, 1));
        let (mut place, mut entry) = ((number, way, table.index(way, key)), Entry { key, mask, ..Entry::default() });
        match (random.random_range(0..8), self.stored[number].iter().choose(random)) {
            (0 | 1, _) if !program.arrays.is_empty() => {
                place = (FIRST_ARRAY_NUMBER + random.random_range(0..program.arrays.len()), 0, key.words[0] & 63);
            }
            (2..5, Some((&(way, index), own))) => (place, entry) = ((number, way, index), *own),
            (5, _) => {
                entry = Entry { key: any_bits(random, table.key_bits), mask: any_bits(random, table.key_bits), ..entry }
            }
            _ => {}
        }
        let is_write = random.random();
        if let Some(own) = self.stored[number].get(&(place.1, place.2)).filter(|_| is_write && place.0 == number) {
            self.spoiled.push((place, *own));
        }
        let (flags, data) = (random.random(), any_bits(random, table.data_bits()));
        let mut access = self.stage(place, is_write, flags, Entry { data, ..entry });
        access.command ^= u32::from(random.random_ratio(1, 10)) << random.random_range(0..32);
        access
    }

    fn stage(&self, (number, way, index): Place, is_write: bool, flags: u32, entry: Entry) -> Access {
        let mut staged = vec![(Register::TableEntry, flags)];
        for (words, value) in
            [(Register::TABLE_KEY, entry.key), (Register::TABLE_MASK, entry.mask), (Register::TABLE_DATA, entry.data)]
        {
            staged.extend(words.into_iter().zip(value.words));
        }
        staged.retain(|&(register, _)| self.design.registers().find(register, 0, 0).is_some());
        let command = BitField::COMMAND_TABLE.place(number as u32)
            | BitField::COMMAND_WAY.place(way as u32)
            | BitField::COMMAND_INDEX.place(index)
            | BitField::COMMAND_WRITE.place(is_write.into());
        let staged = staged.into_iter().map(|(register, value)| (register.address(0, 0), value)).collect();
        Access { staged, is_write, command }
    }
}

/// Random bits in a field of `width`, and beyond it up to a multiple of 128.
fn any_bits(random: &mut Random, width: u32) -> EntryBits {
    (0..width.max(1)).step_by(128).fold(EntryBits::ZERO, |bits, low| bits.with_field(low, 128, random.random()))
}
