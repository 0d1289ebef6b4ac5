//! Queues events for the log's ring. Its step runs only in cycles in which an event is on its way there.

use super::log_store::{Entry, LogStore};
use super::timer_wheel::Step;
use super::{NEVER, Switch, has_bit};
use roce_spec::design::Design;
use roce_spec::event_log::{BACKLOG, EventKind, LAST_WRITE, PERIOD};
use roce_spec::geometry::PortMask;
use roce_spec::time::Cycle;
use std::collections::VecDeque;

/// An event is at the front of the backlog this long after it joins, at the earliest.
const LATENCY: Cycle = 2;

pub(super) struct EventLog {
    pub store: LogStore,
    /// Microbursts that have ended, each with the cycle in which it reaches the backlog.
    bursts: VecDeque<(Cycle, Entry)>,
    /// The other events of the present cycle.
    fresh: Vec<Entry>,
    raised: Option<Entry>,
    alarms: Vec<Entry>,
    /// The ports that have had a lossless drop.
    have_dropped: PortMask,
    backlog: VecDeque<(Cycle, Entry)>,
    /// Whether the ring has room for the event that this period takes, if it takes one.
    taking: Option<bool>,
    /// In the last cycle.
    refused: u32,
}

impl EventLog {
    pub fn new(design: &Design) -> Option<Box<Self>> {
        Some(Box::new(Self {
            store: LogStore::new(design.settings().log?, design.settings().clock_hz),
            bursts: VecDeque::new(),
            fresh: Vec::new(),
            raised: None,
            alarms: Vec::new(),
            have_dropped: 0,
            backlog: VecDeque::new(),
            taking: None,
            refused: 0,
        }))
    }

    /// Runs cycle `now`, which is this port's slot, and gives the next one that has work.
    fn run(&mut self, now: Cycle, slot: usize) -> Cycle {
        self.store.lose(std::mem::take(&mut self.refused));
        self.choose(now, slot);
        for entry in std::mem::take(&mut self.fresh) {
            let is_same =
                |other: &Entry| (other.kind, other.port, other.queue) == (entry.kind, entry.port, entry.queue);
            match entry.kind {
                EventKind::Table if self.raised.is_some() => self.refused += 1,
                EventKind::Table => self.raised = Some(entry),
                _ if self.alarms.iter().any(is_same) => {}
                _ => self.alarms.push(entry),
            }
        }
        self.write(now);
        let turn = match self.taking {
            _ if self.refused > 0 || self.raised.is_some() || !self.alarms.is_empty() => now + 1,
            Some(_) => now - now % PERIOD + LAST_WRITE,
            None => self.backlog.front().map_or(NEVER, |_| (now + 1).next_multiple_of(PERIOD)),
        };
        turn.min(self.bursts.front().map_or(NEVER, |burst| burst.0))
    }

    /// Takes one event into the backlog, whose last place is for alarms.
    fn choose(&mut self, now: Cycle, slot: usize) {
        let room = BACKLOG as usize - self.backlog.len();
        let own_alarms = self.alarms.iter().enumerate().filter(|(_, alarm)| alarm.port == slot && room > 0);
        let alarm = own_alarms.min_by_key(|(_, alarm)| (alarm.kind == EventKind::Storm, alarm.queue)).map(|it| it.0);
        let entry = match (self.bursts.front().is_some_and(|burst| burst.0 == now), alarm) {
            (true, _) => self.bursts.pop_front().map(|burst| burst.1),
            (false, Some(position)) => return self.backlog.push_back((now, self.alarms.swap_remove(position))),
            (false, None) => self.raised.take(),
        };
        match entry {
            Some(entry) if room > 1 => self.backlog.push_back((now, entry)),
            Some(_) => self.refused += 1,
            None => {}
        }
    }

    fn write(&mut self, now: Cycle) {
        if now.is_multiple_of(PERIOD) && self.backlog.front().is_some_and(|front| front.0 + LATENCY <= now) {
            self.taking = Some(self.store.has_room());
        }
        match self
            .taking
            .take_if(|_| now % PERIOD == LAST_WRITE)
            .and_then(|fits| Some((fits, self.backlog.pop_front()?)))
        {
            Some((true, (_, entry))) => self.store.push(now, entry),
            Some((false, _)) => self.store.lose(1),
            None => {}
        }
    }
}

impl Switch {
    pub(super) fn run_log(&mut self, now: Cycle) {
        let Some(log) = &mut self.log else { return };
        let next = log.run(now, (now % Cycle::from(self.geometry.slots)) as usize);
        self.timer_wheel.wake(Step::Log, 0, next);
    }

    #[cold]
    pub(super) fn log_microburst(&mut self, at: Cycle, began: Cycle, entry: Entry) {
        let Some(log) = &mut self.log else { return };
        log.bursts.push_back((at, Entry { value: log.store.microseconds(began) as u32, ..entry }));
        self.timer_wheel.wake(Step::Log, 0, at);
    }

    #[cold]
    pub(super) fn log_table_event(&mut self, now: Cycle, port: usize, number: u8, value: u32) {
        self.log_now(now, Entry { kind: EventKind::Table, port, queue: 0, detail: number.into(), value });
    }

    #[cold]
    pub(super) fn log_storm(&mut self, now: Cycle, port: usize, queue: usize) {
        self.log_now(now, Entry { kind: EventKind::Storm, port, queue, detail: 0, value: 0 });
    }

    /// A frame that was lost in the ingress FIFO has no queue.
    #[cold]
    pub(super) fn log_lossless_drop(&mut self, now: Cycle, port: usize, queue: Option<usize>) {
        let Some(log) = self.log.as_mut().filter(|log| !has_bit(log.have_dropped, port)) else { return };
        log.have_dropped |= 1 << port;
        let kind = if queue.is_some() { EventKind::HeadroomDrop } else { EventKind::BacklogDrop };
        self.log_now(now, Entry { kind, port, queue: queue.unwrap_or(0), detail: 0, value: 0 });
    }

    fn log_now(&mut self, now: Cycle, entry: Entry) {
        let Some(log) = &mut self.log else { return };
        log.fresh.push(entry);
        self.timer_wheel.wake(Step::Log, 0, now);
    }
}
