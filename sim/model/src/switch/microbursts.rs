//! Each queue's peak and microbursts, followed from its admissions and releases.

use super::log_store::Entry;
use super::{NEVER, Switch};
use roce_spec::counters::Counter;
use roce_spec::event_log::{EventKind, RELEASE_TO_BACKLOG};
use roce_spec::time::Cycle;

#[derive(Default)]
pub(super) struct Burst {
    /// The cycle and the length of the last admission.
    joined: (Cycle, u32),
    /// Since the queue was last at half the threshold or less.
    peak: u32,
    began: Cycle,
    /// No microburst begins before this cycle, which is `NEVER` while one is open.
    open_until: Cycle,
}

impl Switch {
    /// A frame is about to be added to a queue's bytes.
    #[inline]
    pub(super) fn watch_admission(&mut self, now: Cycle, port: usize, queue: usize, length: u32) {
        let queue = &mut self.ports[port].queues[queue];
        queue.burst.joined = (now, length);
        if queue.bytes >= self.microburst_bytes && now >= queue.burst.open_until {
            (queue.burst.began, queue.burst.open_until) = (now, NEVER);
        }
    }

    /// A frame is about to be taken off a queue's bytes.
    #[inline]
    pub(super) fn watch_release(&mut self, now: Cycle, port: usize, number: usize, length: u32) {
        let own = &mut self.ports[port];
        let queue = &mut own.queues[number];
        let burst = &mut queue.burst;
        let depth = queue.bytes - if burst.joined.0 == now { burst.joined.1 } else { 0 };
        own.counters.raise(Counter::PeakBytes, number, depth);
        burst.peak = burst.peak.max(depth);
        if depth - length > self.microburst_bytes / 2 {
            return;
        }
        let peak = std::mem::take(&mut burst.peak);
        if burst.open_until == NEVER && burst.began < now {
            burst.open_until = now + RELEASE_TO_BACKLOG;
            let began = burst.began + 1;
            let entry = Entry { kind: EventKind::Microburst, port, queue: number, detail: peak, value: 0 };
            self.log_microburst(now + RELEASE_TO_BACKLOG, began, entry);
        }
    }
}
