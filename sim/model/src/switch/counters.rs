//! One port's counters.

use crate::prefetch::prefetch;
use roce_spec::counters::Counter::{self, *};
use roce_spec::wire::MAX_PRIORITIES;

#[derive(Default)]
pub(super) struct Counters {
    /// Those that every frame counts in.
    received: [u64; 2],
    sent: [[u64; 4]; MAX_PRIORITIES],
    /// Any others that have counted, each with its queue. Most ports of a fabric have a few at most.
    rare: Vec<((Counter, u8), u64)>,
}

impl Counters {
    /// A counter of the whole port has queue 0.
    #[inline(always)]
    pub fn add(&mut self, counter: Counter, queue: usize, amount: u32) {
        *self.entry(counter, queue) += u64::from(amount);
    }

    #[inline(always)]
    pub fn raise(&mut self, counter: Counter, queue: usize, value: u32) {
        let peak = self.entry(counter, queue);
        *peak = (*peak).max(value.into());
    }

    /// Adds one to a counter of the whole port.
    #[inline(always)]
    pub fn count(&mut self, counter: Counter) {
        self.add(counter, 0, 1);
    }

    pub fn get(&self, counter: Counter, queue: usize) -> u64 {
        match place(counter) {
            Place::Received(place) => self.received[place],
            Place::Sent(place) => self.sent[queue][place],
            Place::Rare => {
                self.rare.iter().find(|(key, _)| *key == (counter, queue as u8)).map_or(0, |(_, count)| *count)
            }
        }
    }

    #[inline]
    pub fn prefetch(&self, queue: usize) {
        prefetch(Some(&self.received));
        prefetch(Some(&self.sent[queue]));
    }

    #[inline(always)]
    fn entry(&mut self, counter: Counter, queue: usize) -> &mut u64 {
        match place(counter) {
            Place::Received(place) => &mut self.received[place],
            Place::Sent(place) => &mut self.sent[queue][place],
            Place::Rare => self.rare_entry((counter, queue as u8)),
        }
    }

    #[inline(never)]
    fn rare_entry(&mut self, key: (Counter, u8)) -> &mut u64 {
        let place = self.rare.iter().position(|(known, _)| *known == key).unwrap_or_else(|| {
            self.rare.push((key, 0));
            self.rare.len() - 1
        });
        &mut self.rare[place].1
    }
}

enum Place {
    Received(usize),
    Sent(usize),
    Rare,
}

#[inline(always)]
fn place(counter: Counter) -> Place {
    match counter {
        RxFrames => Place::Received(0),
        RxBytes => Place::Received(1),
        TxFrames => Place::Sent(0),
        TxBytes => Place::Sent(1),
        EcnMarked => Place::Sent(2),
        PeakBytes => Place::Sent(3),
        _ => Place::Rare,
    }
}
