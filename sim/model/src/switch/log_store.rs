//! The log's ring, and what the checkpointer has restored.

use roce_spec::event_log::{
    ENTRY_STRIDE, ENTRY_WORDS, EventKind, Log, MICROSECOND_BITS, PERIOD, WHAT_BOOT, WHAT_KIND, WHAT_PORT,
    WHAT_PORT_HIGH, WHAT_QUEUE, WHAT_WORD,
};
use roce_spec::time::{Cycle, Ratio};

type Words = [u32; ENTRY_WORDS];

#[derive(Clone, Copy)]
pub(super) struct Entry {
    pub kind: EventKind,
    pub port: usize,
    pub queue: usize,
    pub detail: u32,
    pub value: u32,
}

pub(super) struct LogStore {
    settings: Log,
    microseconds_per_cycle: Ratio,
    /// It grows to `settings.entries`.
    ring: Vec<Words>,
    pub logged: u64,
    pub lost: u32,
    /// `logged` as it was when the save that is now walking through the ring began to.
    pub frozen_at: Option<u64>,
    pub restored: Option<Restored>,
    /// What `store_data` shows.
    pub fetched: u32,
}

#[derive(Default)]
pub(super) struct Restored {
    pub logged: u32,
    pub lost: u32,
    /// The words of the events, newest first.
    pub events: Vec<u32>,
    /// The counters' halves in the stored order.
    pub counters: Vec<u32>,
}

impl LogStore {
    pub fn new(settings: Log, clock_hz: u64) -> Self {
        Self {
            settings,
            microseconds_per_cycle: Ratio::new(1_000_000, clock_hz),
            ring: Vec::new(),
            logged: 0,
            lost: 0,
            frozen_at: None,
            restored: None,
            fetched: 0,
        }
    }

    pub fn microseconds(&self, now: Cycle) -> u64 {
        self.microseconds_per_cycle.floor(now - now % PERIOD) & ((1 << MICROSECOND_BITS) - 1)
    }

    fn kept(&self) -> u64 {
        self.settings.saved_entries().into()
    }

    fn place_of(&self, number: u64) -> usize {
        (number % u64::from(self.settings.entries)) as usize
    }

    pub fn has_room(&self) -> bool {
        self.frozen_at.is_none_or(|frozen_at| self.logged - frozen_at < self.kept())
    }

    pub fn lose(&mut self, events: u32) {
        self.lost = self.lost.wrapping_add(events);
    }

    pub fn push(&mut self, now: Cycle, Entry { kind, port, queue, detail, value }: Entry) {
        let port =
            WHAT_PORT.place(port as u32 % (1 << WHAT_PORT.bits)) | WHAT_PORT_HIGH.place(port as u32 >> WHAT_PORT.bits);
        let what = WHAT_KIND.place(kind as u32) | port | WHAT_QUEUE.place(queue as u32);
        let (time, place) = (self.microseconds(now), self.place_of(self.logged));
        self.ring.resize(self.ring.len().max(place + 1), Words::default());
        self.ring[place] = [time as u32, (time >> 32) as u32, what, detail, value];
        self.logged += 1;
    }

    fn restored_event(&self, age: u64, word: usize) -> u32 {
        self.restored.as_ref().map_or(0, |restored| restored.events[age as usize * ENTRY_WORDS + word])
    }

    /// A word of the event that has `age` others between it and the head that a save has frozen.
    pub fn saved_event(&self, age: u64, word: usize, boot: u16) -> u32 {
        let head = self.frozen_at.unwrap_or(0);
        match head.checked_sub(age + 1) {
            Some(number) => {
                self.ring[self.place_of(number)][word]
                    | WHAT_BOOT.place(if word == WHAT_WORD { boot.into() } else { 0 })
            }
            None => self.restored_event(age - head, word),
        }
    }

    /// A write to `store_index`.
    pub fn fetch(&mut self, index: u32) {
        let (place, word) = ((index / ENTRY_STRIDE) as usize, (index % ENTRY_STRIDE) as usize);
        let age_if_old = (u64::from(self.settings.entries) - 1).wrapping_sub(place as u64);
        self.fetched = match index.checked_sub(self.settings.ring_words()) {
            Some(half) => self.restored.as_ref().and_then(|it| it.counters.get(half as usize)).copied().unwrap_or(0),
            None if word >= ENTRY_WORDS || place == self.place_of(self.logged) => 0,
            None if place < self.ring.len() => self.ring[place][word],
            None if self.logged < self.kept() && age_if_old < self.kept() => self.restored_event(age_if_old, word),
            None => 0,
        };
    }
}
