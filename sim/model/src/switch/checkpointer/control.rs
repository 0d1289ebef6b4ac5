//! The checkpointer's state machine: how it handles each action's result, and which action follows.

use super::Checkpointer;
use super::sequence::{Action, Item, body};
use super::spi_master::low_bytes;
use crate::switch::NEVER;
use crate::switch::log_store::{LogStore, Restored};
use roce_spec::feram::format::{MAGIC, crc};
use roce_spec::feram::{MAX_DENSITY, Opcode, Part, State};
use roce_spec::time::Cycle;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Pass {
    CheckFirst,
    /// With the low byte of the first copy's number, if that is valid.
    CheckSecond(Option<u8>),
    Load,
    Save,
}

/// What has passed of the copy that is being read or written.
#[derive(Default)]
pub(super) struct Copy {
    pub bytes: Vec<u8>,
    /// Before the CRC.
    pub left: u32,
    sequence: u32,
    blank: bool,
    sound: bool,
    newer: bool,
    other: bool,
    longer: bool,
    found: Restored,
}

impl Checkpointer {
    /// Starts on what was asked for before `now - 1`, when it is idle.
    pub(super) fn dispatch(&mut self, now: Cycle, store: &mut LogStore) {
        if self.erase_from < now {
            (self.erase_from, self.erasing) = (NEVER, true);
            (self.state, self.damaged, self.boot, store.restored) = (State::Starting, false, 1, None);
        } else if !self.booting {
            (self.save_from, self.pass) = (NEVER, Pass::Save);
            let enable = Action::Command(Opcode::WriteEnable);
            return self.script.extend([Action::Deselect, enable, Action::Deselect, Action::Status]);
        }
        (self.save_from, self.booting, self.pass) = (NEVER, false, Pass::CheckFirst);
        self.script.extend([Action::Deselect, Action::Command(Opcode::ReadId), Action::Maker]);
    }

    /// `received` came back in the action's transfer, if it had one. The result shows from `now` on.
    pub(super) fn conclude(&mut self, now: Cycle, action: Action, received: u32, store: &mut LogStore) {
        match (action, received.to_le_bytes()) {
            (Action::Maker, [0x04, 0x7f, density, _]) if density & 0x10 == 0 => self.identified(density & 0xf),
            (Action::Maker, [0x7f, 0x7f, ..]) => self.script.push_back(Action::Device),
            (Action::Maker, [0xff, 0xff, ..]) => self.stop(State::Missing),
            (Action::Maker, [0, 0, ..]) => self.stop(State::MisoStuck),
            (Action::Device, [0x7f, 0x7f, 0xc2, code @ 0x20..0x28]) => self.identified(code - 0x20 + 3),
            (Action::Maker | Action::Device, _) => self.stop(State::UnknownChip),
            (Action::Measure, _) => self.measure(now),
            (Action::Status, [_, status, ..]) => self.check_status(status),
            (Action::Copy(item), _) => self.take(now, item, received, store),
            (Action::ChooseCopy, _) => self.choose_copy(store),
            _ => {}
        }
    }

    fn identified(&mut self, density: u8) {
        self.density = density.into();
        self.script.push_back(Action::Measure);
    }

    fn stop(&mut self, state: State) {
        self.state = state;
        self.script.push_back(Action::Deselect);
    }

    fn measure(&mut self, now: Cycle) {
        self.save_from = self.save_from.min(now);
        match self.density {
            density if density > MAX_DENSITY => self.stop(State::UnknownChip),
            density if density < self.layout.least_density() => self.stop(State::TooSmall),
            _ if self.erasing => self.stop(State::Ready),
            _ => self.open_copy(Pass::CheckFirst, false),
        }
    }

    fn check_status(&mut self, status: u8) {
        self.state = match status {
            _ if status & 1 == 1 => State::Missing,
            _ if status & Part::WRITE_LATCH == 0 => State::MisoStuck,
            _ if status & Part::BLOCK_PROTECT != 0 => State::WriteProtected,
            _ => return self.open_copy(Pass::Save, self.second),
        };
        self.disable_writes();
    }

    fn disable_writes(&mut self) {
        self.script.extend([Action::Deselect, Action::Command(Opcode::WriteDisable), Action::Deselect]);
    }

    fn open_copy(&mut self, pass: Pass, second: bool) {
        (self.pass, self.second, self.copy) = (pass, second, Copy::default());
        self.script.extend([Action::Deselect, Action::Address, Action::Copy(Item::Magic)]);
    }

    /// How many of an item's bytes the copy has.
    pub(super) fn present_bytes(&self, item: Item) -> u32 {
        let is_certain = self.pass == Pass::Save || matches!(item, Item::Magic | Item::Length | Item::Crc);
        if is_certain { item.bytes() } else { item.bytes().min(self.copy.left) }
    }

    fn take(&mut self, now: Cycle, item: Item, received: u32, store: &mut LogStore) {
        let (present, saving) = (self.present_bytes(item), self.pass == Pass::Save);
        let word = if saving { self.word } else { received };
        let copy = &mut self.copy;
        let differs = |expected: u32| (word ^ expected) & low_bytes(present) != 0;
        copy.left = copy.left.saturating_sub(present);
        match item {
            Item::Magic if word == MAGIC => self.script.push_back(Action::Copy(Item::Length)),
            Item::Length if word < 512 << self.density => {
                copy.left = word;
                self.script.extend(body(&self.layout));
            }
            Item::Magic | Item::Length => {
                copy.blank = item == Item::Magic && [0, u32::MAX].contains(&word);
                return self.script.push_back(Action::ChooseCopy);
            }
            Item::Sequence if matches!(self.pass, Pass::Load | Pass::Save) => self.sequence = word,
            Item::Sequence => copy.sequence = word,
            Item::Format(own) => copy.newer = differs(own),
            Item::Description(own) => copy.other |= differs(own) || copy.left == 0,
            Item::Tag(own) => copy.other |= differs(own.into()),
            Item::Extra => copy.longer = true,
            Item::Crc if saving => return self.saved(now),
            Item::Crc => {
                copy.sound = word == crc(&copy.bytes).swap_bytes();
                return self.script.push_back(Action::ChooseCopy);
            }
            _ if self.pass == Pass::Load => self.load(item, word),
            _ => {}
        }
        self.copy.bytes.extend(&word.to_le_bytes()[..present as usize]);
        if !matches!(self.script.front(), Some(Action::Copy(Item::Event { .. } | Item::Lost))) {
            store.frozen_at = None;
        }
        if self.script.is_empty() {
            self.script.push_back(Action::Copy(if self.copy.left > 0 { Item::Extra } else { Item::Crc }));
        }
    }

    fn load(&mut self, item: Item, word: u32) {
        let found = &mut self.copy.found;
        match item {
            Item::Boot => self.boot = (word as u16).wrapping_add(1),
            Item::Logged => found.logged = word,
            Item::Lost => found.lost = word,
            Item::Event { .. } => found.events.push(word),
            Item::Number { high: false } => self.held = word.into(),
            Item::Number { high: true } => self.held |= u64::from(word) << 32,
            Item::Value { .. } => found.counters.push(word),
            _ => {}
        }
    }

    fn saved(&mut self, now: Cycle) {
        self.second = !self.second;
        if std::mem::take(&mut self.erasing) {
            self.save_from = self.save_from.min(now);
        }
        self.disable_writes();
    }

    fn choose_copy(&mut self, store: &mut LogStore) {
        let Copy { sequence, blank, sound, newer, other, longer, found, .. } = std::mem::take(&mut self.copy);
        self.damaged |= !sound && !blank;
        let number = sound.then_some(sequence as u8);
        self.second = match (self.pass, number) {
            (Pass::CheckSecond(Some(first)), Some(second)) => second.wrapping_sub(first) < 0x80,
            (Pass::CheckSecond(_), _) => sound,
            _ => !self.second,
        };
        match self.pass {
            _ if sound && other && !newer => self.stop(State::OtherDesign),
            _ if sound && (newer || longer) => self.stop(State::NewerFormat),
            Pass::CheckFirst => self.open_copy(Pass::CheckSecond(number), true),
            Pass::CheckSecond(first) if sound || first.is_some() => self.open_copy(Pass::Load, self.second),
            Pass::CheckSecond(_) if blank => self.stop(State::Ready),
            Pass::Load if sound => {
                store.restored = Some(found);
                self.stop(State::Ready);
            }
            _ => self.stop(State::Unreadable),
        }
    }
}
