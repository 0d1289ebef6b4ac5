//! When each step of the switch is next due: a timer for each step and port, on a wheel with a bucket for each cycle,
//! or with a fast clock for each few.
//!
//! The timers of a bucket form a sorted list, which seldom has more than one. A timer that is more than a revolution away
//! waits on its bucket, and is passed over until its revolution comes.

use super::{NEVER, set_bits};
use roce_spec::geometry::MAX_PORTS;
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
const PORT_BITS: u32 = MAX_PORTS.ilog2();
const TIMERS: usize = STEPS.len().next_power_of_two() << PORT_BITS;
const BUCKETS: usize = 512;
/// Buckets go by less than twice as fast as this, so that a revolution is as long as most waits.
const BUCKET_HZ: u64 = 2_000_000_000;

/// A step and a port, from the top bit down.
type Timer = u16;
/// No step has this one, so it is never due.
const END_OF_LIST: Timer = TIMERS as Timer - 1;
const _: () = assert!(!STEPS.len().is_power_of_two());

pub(super) struct TimerWheel {
    /// No timer is due before this cycle.
    cursor: Cycle,
    /// A bit for each bucket that has a timer.
    occupied: [u64; BUCKETS / 64],
    lists: Box<Lists>,
}

struct Lists {
    /// A bucket has 2 to the power of this many cycles.
    shift: u32,
    /// By bucket.
    first: [Timer; BUCKETS],
    /// By timer, as is `due`.
    next: [Timer; TIMERS],
    due: [Cycle; TIMERS],
}

#[inline(always)]
fn index(timer: Timer) -> usize {
    usize::from(timer) % TIMERS
}

impl Lists {
    #[inline(always)]
    fn bucket_of(&self, cycle: Cycle) -> usize {
        (cycle >> self.shift) as usize % BUCKETS
    }

    /// The place in the list of its bucket where a timer is, or belongs.
    #[inline(always)]
    fn link_to(&mut self, cycle: Cycle, timer: Timer) -> &mut Timer {
        let is_earlier = |other: Timer| (self.due[index(other)], other) < (cycle, timer);
        let bucket = self.bucket_of(cycle);
        let mut before = self.first[bucket];
        if before == END_OF_LIST || !is_earlier(before) {
            return &mut self.first[bucket];
        }
        while is_earlier(self.next[index(before)]) {
            before = self.next[index(before)];
        }
        &mut self.next[index(before)]
    }
}

impl TimerWheel {
    pub fn new(clock_hz: u64) -> Self {
        let shift = (clock_hz / BUCKET_HZ).max(1).ilog2();
        let lists = Lists { shift, first: [END_OF_LIST; BUCKETS], next: [END_OF_LIST; TIMERS], due: [NEVER; TIMERS] };
        Self { cursor: 0, occupied: Default::default(), lists: Box::new(lists) }
    }

    /// Makes sure that `step` runs in `cycle` or sooner. Steps that the whole switch shares have port 0.
    #[inline(always)]
    pub fn wake(&mut self, step: Step, port: usize, cycle: Cycle) {
        let timer = (step as Timer) << PORT_BITS | port as Timer;
        match self.lists.due[index(timer)] {
            due if due <= cycle => return,
            NEVER => {}
            due => self.cancel(due, timer),
        }
        let lists = &mut *self.lists;
        lists.next[index(timer)] = std::mem::replace(lists.link_to(cycle, timer), timer);
        lists.due[index(timer)] = cycle;
        let bucket = lists.bucket_of(cycle);
        self.occupied[bucket / 64] |= 1 << (bucket % 64);
        self.cursor = self.cursor.min(cycle);
    }

    #[inline(never)]
    fn cancel(&mut self, cycle: Cycle, timer: Timer) {
        *self.lists.link_to(cycle, timer) = self.lists.next[index(timer)];
        let bucket = self.lists.bucket_of(cycle);
        self.occupied[bucket / 64] ^= u64::from(self.lists.first[bucket] == END_OF_LIST) << (bucket % 64);
    }

    #[inline(always)]
    fn first_due_on(&self, bucket: usize) -> Cycle {
        self.lists.due[index(self.lists.first[bucket])]
    }

    #[inline(always)]
    pub fn next_cycle(&self) -> Cycle {
        let (bucket, shift) = (self.lists.bucket_of(self.cursor), self.lists.shift);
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
        for stretch in ((self.cursor >> self.lists.shift) / 64..).take(self.occupied.len()) {
            let word = stretch as usize % self.occupied.len();
            for bit in set_bits(self.occupied[word]) {
                next = next.min(self.first_due_on(64 * word + bit));
                if (next >> self.lists.shift) / 64 == stretch {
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
        let lists = &mut *self.lists;
        let bucket = lists.bucket_of(cycle);
        let timer = index(lists.first[bucket]);
        let next = lists.next[timer];
        (lists.first[bucket], lists.due[timer]) = (next, NEVER);
        self.occupied[bucket / 64] ^= u64::from(next == END_OF_LIST) << (bucket % 64);
        Some((cycle, STEPS[timer >> PORT_BITS], timer % (1 << PORT_BITS)))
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
        (0..STEPS.len(), 0..MAX_PORTS, (0..5000_u64, 0..13_u32).prop_map(|(delay, shift)| delay >> shift))
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 20, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn steps_come_by_cycle_then_kind_then_port_each_at_its_earliest(rounds in vec(vec(timer(), 0..4), 0..500), gigahertz in 1..20_u64) {
            let (mut wheel, mut expected, mut now) = (TimerWheel::new(gigahertz * 1_000_000_000), BTreeMap::new(), 0);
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
