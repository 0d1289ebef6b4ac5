//! When each step of the switch is next due: a timer for each step and port, and a sorted list of those that run.
//!
//! Few timers run at once, and a new one is mostly due before the others, so it is put in from the near end.

use super::NEVER;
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
const IDLE: u64 = u64::MAX;
/// A timer that goes behind more than this many others finds its place by halving.
const NEAR: usize = 12;

/// A key is a cycle, a step and a port, from the top bit down.
pub(super) struct Agenda {
    /// For each port, the key of each step, or `IDLE`.
    timers: Vec<[u64; STEPS.len()]>,
    /// The keys of the timers that run, the next one last. Before them is one `IDLE`, which stays.
    order: Vec<u64>,
}

impl Agenda {
    pub fn new(ports: usize) -> Self {
        Self { timers: vec![[IDLE; STEPS.len()]; ports], order: vec![IDLE] }
    }

    /// Makes sure that `step` runs in `cycle` or sooner. Steps that the whole switch shares have port 0.
    #[inline(always)]
    pub fn wake(&mut self, step: Step, port: usize, cycle: Cycle) {
        if cycle >= IDLE >> TIMER_BITS {
            return;
        }
        let key = cycle << TIMER_BITS | (step as u64) << PORT_BITS | port as u64;
        let timer = &mut self.timers[port][step as usize];
        if key < *timer {
            match std::mem::replace(timer, key) {
                IDLE => self.insert(key),
                old => self.bring_forward(old, key),
            }
        }
    }

    #[inline(always)]
    fn insert(&mut self, key: u64) {
        let mut place = self.order.len();
        if place > NEAR && self.order[place - NEAR] < key {
            return self.insert_far(key);
        }
        self.order.push(key);
        let order = &mut self.order[..=place];
        while place > 0 && order[place - 1] < key {
            order[place] = order[place - 1];
            place -= 1;
        }
        order[place] = key;
    }

    #[inline(never)]
    fn insert_far(&mut self, key: u64) {
        self.order.insert(self.place_of(key), key);
    }

    #[inline(never)]
    fn bring_forward(&mut self, old: u64, key: u64) {
        self.order.remove(self.place_of(old));
        self.insert(key);
    }

    fn place_of(&self, key: u64) -> usize {
        self.order.partition_point(|&other| other > key)
    }

    #[inline]
    pub fn next_cycle(&self) -> Cycle {
        self.order.last().filter(|&&key| key != IDLE).map_or(NEVER, |key| key >> TIMER_BITS)
    }

    /// Takes the next step off the agenda, if it is due before `end`.
    #[inline(always)]
    pub fn take_before(&mut self, end: Cycle) -> Option<(Cycle, Step, usize)> {
        let key = self.order.pop_if(|key| *key >> TIMER_BITS < end.min(IDLE >> TIMER_BITS))?;
        let timer = key as usize & ((1 << TIMER_BITS) - 1);
        let (step, port) = (timer >> PORT_BITS, timer & ((1 << PORT_BITS) - 1));
        self.timers[port][step] = IDLE;
        Some((key >> TIMER_BITS, STEPS[step], port))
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
        let (mut agenda, mut expected, mut now) = (Agenda::new(64), BTreeMap::new(), 0);
        for turn in 0..5000 {
            for _ in 0..random.random_range(0..if turn < 2000 { 4 } else { 2 }) {
                let (step, port) = (random.random_range(0..STEPS.len()), random.random_range(0..64));
                let cycle = now + (random.random_range(0..1000) >> random.random_range(0..10));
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
