//! When each step of the switch is next due: a timer for each step and port, on a wheel with a bucket for each cycle,
//! or with a fast clock for each few.
//!
//! The timers of a bucket form a sorted list, which seldom has more than one. A timer that is more than a revolution away
//! waits on its bucket, and is passed over until its revolution comes.

use super::{NEVER, set_bits};
use crate::prefetch::prefetch_all;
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
    /// After `Pick`, which sees a port's reservations as they were.
    Fetch,
    Arrive,
    Launch,
    Link,
    Log,
    BusWrite,
    /// After `BusWrite`, since a write stops a group in its own cycle.
    Aggregate,
}

const STEPS: [Step; 15] = {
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
        Fetch,
        Arrive,
        Launch,
        Link,
        Log,
        BusWrite,
        Aggregate,
    ]
};
const STEP_BITS: u32 = STEPS.len().next_power_of_two().ilog2();
const BUCKETS: usize = 512;
/// A bucket is about as long as all ports together take for so many bits. Longer ones have long lists, and with shorter
/// ones most timers are over a revolution away.
pub(super) const BUCKET_BITS: u64 = 6400;

/// A port and a step, from the top bit down.
type Timer = u16;
/// No step has this one, so it is never due.
const END_OF_LIST: Timer = STEPS.len() as Timer;
const _: () = assert!(!STEPS.len().is_power_of_two());

pub(super) struct TimerWheel {
    /// No timer is due before this cycle.
    cursor: Cycle,
    /// A bucket has 2 to the power of this many cycles.
    shift: u32,
    /// A bit for each bucket that has a timer.
    occupied: [u64; BUCKETS / 64],
    first: [Timer; BUCKETS],
    timers: Box<[Entry]>,
}

#[derive(Clone, Copy)]
#[repr(C, packed(2))]
struct Entry {
    due: Cycle,
    next: Timer,
}

impl TimerWheel {
    pub fn new(ports: usize, bucket_cycles: Cycle) -> Self {
        let timers = vec![Entry { due: NEVER, next: END_OF_LIST }; ports << STEP_BITS].into();
        let shift = bucket_cycles.max(1).ilog2();
        Self { cursor: 0, shift, occupied: Default::default(), first: [END_OF_LIST; BUCKETS], timers }
    }

    #[inline]
    pub fn prefetch(&self, port: usize) {
        prefetch_all(&self.timers[port << STEP_BITS..][..=Step::Launch as usize]);
    }

    #[inline(always)]
    fn bucket_of(&self, cycle: Cycle) -> usize {
        (cycle >> self.shift) as usize % BUCKETS
    }

    /// The timer after which one is, or belongs, in the list of its bucket.
    #[inline(always)]
    fn timer_before(&self, bucket: usize, cycle: Cycle, timer: Timer) -> Option<Timer> {
        let by_step = |timer: Timer| timer.rotate_right(STEP_BITS);
        let (mut before, mut next) = (None, self.first[bucket]);
        while next != END_OF_LIST {
            let Entry { due, next: after } = self.timers[usize::from(next)];
            if (due, by_step(next)) >= (cycle, by_step(timer)) {
                break;
            }
            (before, next) = (Some(next), after);
        }
        before
    }

    /// Makes the timer after `before`, or the first of the bucket, `timer`. Gives the one that it was.
    #[inline(always)]
    fn relink(&mut self, bucket: usize, before: Option<Timer>, timer: Timer) -> Timer {
        let link = match before {
            Some(before) => &mut self.timers[usize::from(before)].next,
            None => &mut self.first[bucket],
        };
        std::mem::replace(link, timer)
    }

    /// Makes sure that `step` runs in `cycle` or sooner. Steps that the whole switch shares have port 0.
    #[inline(always)]
    pub fn wake(&mut self, step: Step, port: usize, cycle: Cycle) {
        let timer = (port as Timer) << STEP_BITS | step as Timer;
        let Entry { due, .. } = self.timers[usize::from(timer)];
        match due {
            due if due <= cycle => return,
            NEVER => {}
            due => self.cancel(due, timer),
        }
        let bucket = self.bucket_of(cycle);
        let before = self.timer_before(bucket, cycle, timer);
        self.timers[usize::from(timer)] = Entry { due: cycle, next: self.relink(bucket, before, timer) };
        self.occupied[bucket / 64] |= 1 << (bucket % 64);
        self.cursor = self.cursor.min(cycle);
    }

    #[inline(never)]
    fn cancel(&mut self, cycle: Cycle, timer: Timer) {
        let bucket = self.bucket_of(cycle);
        let before = self.timer_before(bucket, cycle, timer);
        self.relink(bucket, before, self.timers[usize::from(timer)].next);
        self.occupied[bucket / 64] ^= u64::from(self.first[bucket] == END_OF_LIST) << (bucket % 64);
    }

    #[inline(always)]
    fn first_due_on(&self, bucket: usize) -> Cycle {
        self.timers[usize::from(self.first[bucket])].due
    }

    #[inline(always)]
    pub fn next_cycle(&self) -> Cycle {
        let (bucket, shift) = (self.bucket_of(self.cursor), self.shift);
        let ahead = self.occupied[bucket / 64] >> (bucket % 64);
        if ahead != 0 {
            let cycle = self.first_due_on((bucket + ahead.trailing_zeros() as usize) % BUCKETS);
            if cycle >> shift == (self.cursor >> shift) + Cycle::from(ahead.trailing_zeros()) {
                return cycle;
            }
        }
        self.next_cycle_in_a_revolution()
    }

    #[inline(never)]
    fn next_cycle_in_a_revolution(&self) -> Cycle {
        let mut next = NEVER;
        for stretch in ((self.cursor >> self.shift) / 64..).take(self.occupied.len()) {
            let word = stretch as usize % self.occupied.len();
            for bit in set_bits(self.occupied[word]) {
                next = next.min(self.first_due_on(64 * word + bit));
                if (next >> self.shift) / 64 == stretch {
                    return next;
                }
            }
        }
        next
    }

    /// Takes the next step off the wheel, if it is due before `end`.
    #[inline(always)]
    pub fn take_before(&mut self, end: Cycle) -> Option<(Cycle, Step, usize)> {
        let cycle = self.next_cycle();
        self.cursor = cycle;
        if cycle >= end {
            return None;
        }
        let bucket = self.bucket_of(cycle);
        let timer = usize::from(self.first[bucket]);
        let Entry { next, .. } = self.timers[timer];
        (self.first[bucket], self.timers[timer].due) = (next, NEVER);
        self.occupied[bucket / 64] ^= u64::from(next == END_OF_LIST) << (bucket % 64);
        Some((cycle, STEPS[timer % (1 << STEP_BITS)], timer >> STEP_BITS))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use std::collections::BTreeMap;

    /// A step, a port and a delay, which may be several revolutions.
    fn timer() -> impl Strategy<Value = (usize, usize, Cycle)> {
        (0..STEPS.len(), 0..128_usize, (0..5000_u64, 0..13_u32).prop_map(|(delay, shift)| delay >> shift))
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 20, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn steps_come_by_cycle_then_kind_then_port_each_at_its_earliest(rounds in vec(vec(timer(), 0..4), 0..500), bucket_cycles in 0..20_u64) {
            let (mut wheel, mut expected, mut now) = (TimerWheel::new(128, bucket_cycles), BTreeMap::new(), 0);
            let draining = vec![Vec::new(); 3 * rounds.len()];
            for timers in rounds.into_iter().chain(draining) {
                for (step, port, delay) in timers {
                    let cycle = now + delay;
                    wheel.wake(STEPS[step], port, cycle);
                    wheel.wake(STEPS[step], port, NEVER);
                    expected.entry((step, port)).and_modify(|due| *due = cycle.min(*due)).or_insert(cycle);
                }
                let first = expected.iter().map(|(&timer, &cycle)| (cycle, timer)).min();
                prop_assert_eq!(wheel.next_cycle(), first.map_or(NEVER, |(cycle, _)| cycle));
                prop_assert_eq!(wheel.take_before(wheel.next_cycle()), None);
                prop_assert_eq!(wheel.take_before(NEVER), first.map(|(cycle, (step, port))| (cycle, STEPS[step], port)));
                if let Some((cycle, timer)) = first {
                    now = cycle;
                    expected.remove(&timer);
                }
            }
        }
    }
}
