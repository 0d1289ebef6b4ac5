//! When each step of the switch is next due: a timer for each step and port, on a wheel with a spoke for each cycle.
//!
//! The timers of a spoke form a sorted list, which seldom has more than one. A timer that is more than a turn away
//! waits on its spoke, and is passed over until its turn comes.

use super::{NEVER, set_bits};
use roce_spec::time::Cycle;

/// The steps, in the order that they run within a cycle. A step that reads some state comes before those that change
/// it, so that it sees the value of the last cycle, as hardware does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Step {
    Checkpoint,
    BusAccess,
    Transmit,
    Backpressure,
    Watchdog,
    Admit,
    Release,
    /// After `Admit` and `Release`, since the marker reads the queue's depth a cycle after the pick.
    Pick,
    Arrive,
    Launch,
    Link,
    Log,
    BusWrite,
    /// After `BusWrite`, since a write stops a group in its own cycle.
    Aggregate,
}

const STEPS: [Step; 14] = {
    use Step::*;
    [
        Checkpoint,
        BusAccess,
        Transmit,
        Backpressure,
        Watchdog,
        Admit,
        Release,
        Pick,
        Arrive,
        Launch,
        Link,
        Log,
        BusWrite,
        Aggregate,
    ]
};
const PORT_BITS: u32 = u64::BITS.ilog2();
const TIMER_BITS: u32 = PORT_BITS + STEPS.len().next_power_of_two().ilog2();
const TIMERS: usize = 1 << TIMER_BITS;
const SPOKES: usize = 512;

/// A cycle, a step and a port, from the top bit down.
type Key = u64;
const IDLE: Key = Key::MAX;
/// The cycle of `IDLE`.
const HORIZON: Cycle = IDLE >> TIMER_BITS;

#[derive(Clone, Copy)]
struct Timer {
    key: Key,
    /// The one after it on its spoke.
    next: Key,
}

pub(super) struct Agenda {
    /// No timer is due before this cycle.
    hand: Cycle,
    /// A bit for each spoke that has a timer.
    occupied: [u64; SPOKES / 64],
    /// The first timer of each.
    spokes: Box<[Key; SPOKES]>,
    timers: Box<[Timer; TIMERS]>,
}

fn timer_of(key: Key) -> usize {
    key as usize % TIMERS
}

fn spoke_of(key: Key) -> usize {
    (key >> TIMER_BITS) as usize % SPOKES
}

impl Agenda {
    pub fn new() -> Self {
        let (spokes, timers) = (Box::new([IDLE; SPOKES]), Box::new([Timer { key: IDLE, next: IDLE }; TIMERS]));
        Self { hand: 0, occupied: Default::default(), spokes, timers }
    }

    /// Makes sure that `step` runs in `cycle` or sooner. Steps that the whole switch shares have port 0.
    #[inline(always)]
    pub fn wake(&mut self, step: Step, port: usize, cycle: Cycle) {
        let timer = ((step as usize) << PORT_BITS | port) % TIMERS;
        let old = self.timers[timer].key;
        if cycle >= old >> TIMER_BITS {
            return;
        }
        if old != IDLE {
            self.cancel(old);
        }
        let (key, spoke) = (cycle << TIMER_BITS | timer as Key, cycle as usize % SPOKES);
        let next = std::mem::replace(self.link_to(spoke, key), key);
        self.timers[timer] = Timer { key, next };
        self.occupied[spoke / 64] |= 1 << (spoke % 64);
        self.hand = self.hand.min(cycle);
    }

    /// The place in a spoke's list where `key` is, or belongs.
    #[inline(always)]
    fn link_to(&mut self, spoke: usize, key: Key) -> &mut Key {
        let mut before = self.spokes[spoke];
        if before >= key {
            return &mut self.spokes[spoke];
        }
        while self.timers[timer_of(before)].next < key {
            before = self.timers[timer_of(before)].next;
        }
        &mut self.timers[timer_of(before)].next
    }

    #[inline(never)]
    fn cancel(&mut self, key: Key) {
        let spoke = spoke_of(key);
        *self.link_to(spoke, key) = self.timers[timer_of(key)].next;
        self.note_if_empty(spoke);
    }

    #[inline(always)]
    fn note_if_empty(&mut self, spoke: usize) {
        self.occupied[spoke / 64] ^= u64::from(self.spokes[spoke] == IDLE) << (spoke % 64);
    }

    /// The key of the timer that is due first, or `IDLE`.
    #[inline(always)]
    fn first(&self) -> Key {
        let spoke = self.hand as usize % SPOKES;
        let cycle = self.hand + Cycle::from((self.occupied[spoke / 64] >> (spoke % 64)).trailing_zeros());
        let key = self.spokes[cycle as usize % SPOKES];
        if key >> TIMER_BITS == cycle && cycle / 64 == self.hand / 64 { key } else { self.first_in_a_whole_turn() }
    }

    #[inline(never)]
    fn first_in_a_whole_turn(&self) -> Key {
        let (start, mut first) = (self.hand as usize % SPOKES / 64, IDLE);
        for passed in 0..self.occupied.len() {
            let word = (start + passed) % self.occupied.len();
            first = set_bits(self.occupied[word]).map(|bit| self.spokes[64 * word + bit]).fold(first, Key::min);
            if first >> TIMER_BITS < 64 * (self.hand / 64 + passed as Cycle + 1) {
                break;
            }
        }
        first
    }

    #[inline]
    pub fn next_cycle(&self) -> Cycle {
        Some(self.first() >> TIMER_BITS).filter(|&cycle| cycle < HORIZON).unwrap_or(NEVER)
    }

    /// Takes the next step off the agenda, if it is due before `end`.
    #[inline(always)]
    pub fn take_before(&mut self, end: Cycle) -> Option<(Cycle, Step, usize)> {
        let key = self.first();
        let (cycle, timer, spoke) = (key >> TIMER_BITS, timer_of(key), spoke_of(key));
        self.hand = cycle;
        if cycle >= end.min(HORIZON) {
            return None;
        }
        (self.spokes[spoke], self.timers[timer].key) = (self.timers[timer].next, IDLE);
        self.note_if_empty(spoke);
        Some((cycle, STEPS[timer >> PORT_BITS], timer % (1 << PORT_BITS)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use rand::{Rng, SeedableRng};
    use std::collections::BTreeMap;

    #[test]
    fn steps_come_by_cycle_then_kind_then_port_each_at_its_earliest() {
        let mut random = rand_pcg::Pcg64Mcg::seed_from_u64(1);
        let (mut agenda, mut expected, mut now) = (Agenda::new(), BTreeMap::new(), 0);
        for turn in 0..5000 {
            for _ in 0..random.random_range(0..if turn < 2000 { 4 } else { 2 }) {
                let (step, port) = (random.random_range(0..STEPS.len()), random.random_range(0..64));
                let cycle = now + (random.random_range(0..5000) >> random.random_range(0..13));
                agenda.wake(STEPS[step], port, cycle);
                agenda.wake(STEPS[step], port, NEVER);
                expected.entry((step, port)).and_modify(|due| *due = cycle.min(*due)).or_insert(cycle);
            }
            let first = expected.iter().map(|(&timer, &cycle)| (cycle, timer)).min();
            assert_eq!(agenda.next_cycle(), first.map_or(NEVER, |(cycle, _)| cycle));
            assert_eq!(agenda.take_before(agenda.next_cycle()), None);
            assert_eq!(agenda.take_before(NEVER), first.map(|(cycle, (step, port))| (cycle, STEPS[step], port)));
            if let Some((cycle, timer)) = first {
                now = cycle;
                expected.remove(&timer);
            }
        }
    }
}
