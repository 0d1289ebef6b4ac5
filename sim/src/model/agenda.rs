//! When each step of the switch is next due: a tournament tree with one timer for each step and port.

use super::NEVER;
use roce_spec::time::Cycle;

/// The steps, in the order that they run within a cycle. A step that reads some state comes before those that change
/// it, so that it sees the value of the last cycle, as hardware does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Step {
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
    BusWrite,
    /// After `BusWrite`, since a write stops a group in its own cycle.
    Aggregate,
}

const STEPS: [Step; 12] = {
    use Step::*;
    [BusAccess, Transmit, Backpressure, Watchdog, Admit, Release, Pick, Arrive, Launch, Link, BusWrite, Aggregate]
};
const TIMER_BITS: u32 = 9;
const IDLE: u64 = u64::MAX;

pub(super) struct Agenda {
    /// Each node is the least `cycle << TIMER_BITS | timer` below it. The root is at 1, the timers in the upper half.
    tree: Vec<u64>,
    first_timer: [usize; STEPS.len()],
    timers: Vec<(Step, u8)>,
}

impl Agenda {
    pub fn new(ports: usize) -> Self {
        let mut timers = Vec::new();
        let first_timer = STEPS.map(|step| {
            let first = timers.len();
            let shared = matches!(
                step,
                Step::BusAccess | Step::Watchdog | Step::Admit | Step::Link | Step::BusWrite | Step::Aggregate
            );
            timers.extend((0..if shared { 1 } else { ports }).map(|port| (step, port as u8)));
            first
        });
        Self { tree: vec![IDLE; 2 * timers.len().next_power_of_two()], first_timer, timers }
    }

    /// Makes sure that `step` runs in `cycle` or sooner. Steps that the whole switch shares have port 0.
    #[inline]
    pub fn wake(&mut self, step: Step, port: usize, cycle: Cycle) {
        if cycle >= IDLE >> TIMER_BITS {
            return;
        }
        let timer = self.first_timer[step as usize] + port;
        let key = cycle << TIMER_BITS | timer as u64;
        let mut node = self.tree.len() / 2 + timer;
        while node > 0 && key < self.tree[node] {
            self.tree[node] = key;
            node /= 2;
        }
    }

    #[inline]
    pub fn next_cycle(&self) -> Cycle {
        if self.tree[1] == IDLE { NEVER } else { self.tree[1] >> TIMER_BITS }
    }

    /// Takes the next step off the agenda, if it is due before `end`.
    #[inline]
    pub fn take_before(&mut self, end: Cycle) -> Option<(Cycle, Step, usize)> {
        let cycle = self.next_cycle();
        if cycle >= end {
            return None;
        }
        let timer = (self.tree[1] & ((1 << TIMER_BITS) - 1)) as usize;
        let (mut node, mut least) = (self.tree.len() / 2 + timer, IDLE);
        while node > 1 {
            self.tree[node] = least;
            least = least.min(self.tree[node ^ 1]);
            node /= 2;
        }
        self.tree[1] = least;
        let (step, port) = self.timers[timer];
        Some((cycle, step, port.into()))
    }
}
