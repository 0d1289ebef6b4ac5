//! What each action sends, and what it takes from the switch for that.

use super::Checkpointer;
use super::control::Pass;
use super::sequence::{Action, Item};
use super::spi_master::Transfer;
use crate::switch::log_store::LogStore;
use roce_spec::feram::format::{BOOT_NUMBER, BOOT_POWER_FAILING, MAGIC, crc};
use roce_spec::feram::{Opcode, SHORT_ADDRESS_DENSITY};
use roce_spec::time::Cycle;

impl Checkpointer {
    pub(super) fn transfer_of(&mut self, now: Cycle, action: Action, store: &mut LogStore) -> Option<Transfer> {
        let whole = |bytes, sent| Transfer { bytes, clocked: bytes, sent, deselects: false };
        Some(match action {
            Action::Deselect => Transfer { bytes: 1, deselects: true, ..Transfer::default() },
            Action::Command(opcode) => whole(1, opcode as u32),
            Action::Maker | Action::Device => whole(4, 0),
            Action::Status => whole(2, Opcode::ReadStatus as u32),
            Action::Address => {
                let opcode = if self.pass == Pass::Save { Opcode::Write } else { Opcode::Read };
                let bytes = if self.density > SHORT_ADDRESS_DENSITY { 3 } else { 2 };
                let address = u32::from(self.second) * (512 << self.density);
                whole(1 + bytes, opcode as u32 | (address << (8 * (3 - bytes))).swap_bytes())
            }
            Action::Copy(item) => {
                self.word = if self.pass == Pass::Save { self.saved_word(now, item, store) } else { 0 };
                Transfer { clocked: self.present_bytes(item), ..whole(item.bytes(), self.word) }
            }
            Action::Measure | Action::Fetch { .. } | Action::Merge { .. } | Action::ChooseCopy => return None,
        })
    }

    fn saved_word(&mut self, now: Cycle, item: Item, store: &mut LogStore) -> u32 {
        let (logged, lost) = store.restored.as_ref().map_or((0, 0), |restored| (restored.logged, restored.lost));
        match item {
            Item::Magic => MAGIC,
            Item::Length => self.layout.length(),
            Item::Sequence => self.sequence.wrapping_add(1),
            Item::Format(word) | Item::Description(word) => word,
            Item::Boot => BOOT_NUMBER.place(self.boot.into()) | BOOT_POWER_FAILING.place(self.timer.failing.into()),
            Item::UptimeLow => {
                self.held = store.microseconds(now);
                self.held as u32
            }
            Item::Logged => {
                store.frozen_at = Some(store.logged);
                logged.wrapping_add(store.logged as u32)
            }
            Item::Lost => lost.wrapping_add(store.lost),
            Item::Event { age, word } => store.saved_event(age.into(), word, self.boot),
            Item::Tag(tag) => tag.into(),
            Item::Number { high: false } | Item::Value { high: false, .. } => self.held as u32,
            Item::UptimeHigh | Item::Number { high: true } | Item::Value { high: true, .. } => (self.held >> 32) as u32,
            Item::Extra => 0,
            Item::Crc => crc(&self.copy.bytes).swap_bytes(),
        }
    }

    /// A counter's lifetime value, from its value since reset.
    pub(super) fn lifetime(&self, counter: usize, port: usize, since_reset: u64, store: &LogStore) -> u64 {
        let Some(restored) = &store.restored else { return since_reset };
        let [low, high] =
            [0, 1].map(|half| u64::from(restored.counters[2 * (counter * self.layout.ports + port) + half]));
        match self.layout.counters[counter].0.is_peak() {
            true => high << 32 | low.max(since_reset),
            false => (high << 32 | low).wrapping_add(since_reset),
        }
    }
}
