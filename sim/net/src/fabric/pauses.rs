//! What the pause frames on one wire asked for, and when.

use super::bins::Bins;
use roce_model::packet::pause::Pause;
use roce_spec::time::{LineRate, Picos};
use roce_spec::wire::MAX_PRIORITIES;
use std::ops::Range;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct PauseLog {
    /// When a frame first asked for a pause.
    pub first_stop: Option<Picos>,
    /// Picoseconds in which any priority was asked to wait.
    pub held: Bins,
    /// `held` is complete up to here.
    counted_to: Picos,
    /// For each priority, its last unbroken pause and the one before.
    stretches: [[Range<Picos>; 2]; MAX_PRIORITIES],
    /// For each priority, the time of all its pauses but the last.
    earlier: [Picos; MAX_PRIORITIES],
}

impl PauseLog {
    pub(super) fn new(is_coarse: bool) -> Self {
        Self { held: Bins::new(is_coarse), ..Self::default() }
    }

    pub(super) fn record(&mut self, at: Picos, pause: Pause, rate: LineRate) {
        self.count_to(at);
        if pause.stops() {
            self.first_stop.get_or_insert(at);
        }
        for (priority, quanta) in pause.timers() {
            let until = at + rate.pause_time(quanta);
            let [last, before] = &mut self.stretches[priority];
            if last.end >= at {
                last.end = until;
            } else if quanta > 0 {
                self.earlier[priority] += last.end - last.start;
                *before = std::mem::replace(last, at..until);
            }
        }
    }

    pub(super) fn count_to(&mut self, time: Picos) {
        let held_until = self.stretches.iter().map(|[last, _]| last.end).max().unwrap_or(0);
        self.held.cover(self.counted_to..held_until.min(time));
        self.counted_to = time;
    }

    /// How long each priority has been held by `now`, which no frame has come after.
    pub(super) fn totals(&self, now: Picos) -> [Picos; MAX_PRIORITIES] {
        std::array::from_fn(|priority| {
            let [last, _] = &self.stretches[priority];
            self.earlier[priority] + last.end.min(now).saturating_sub(last.start)
        })
    }

    /// Whether `priority` was held for all of `window`. One more pause frame after the window does not change it.
    pub(super) fn held_throughout(&self, priority: usize, window: &Range<Picos>) -> bool {
        self.stretches[priority].iter().any(|stretch| stretch.start <= window.start && window.end <= stretch.end)
    }
}
