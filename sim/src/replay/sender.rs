//! The machine at the far end of one port's cable. It sends its frames in order, passing over paused priorities.
//!
//! All times are at the switch's port, so a pause takes a round trip of the cable to have an effect.

use crate::frame::Frame;
use crate::model::parser;
use crate::packet::pause::Pause;
use roce_spec::design::Design;
use roce_spec::headers::{Field, Header};
use roce_spec::settings::{Settings, Trust};
use roce_spec::time::{LineRate, Picos};
use roce_spec::wire::{FCS_BYTES, MAX_PRIORITIES, MIN_FRAME_BYTES, PREAMBLE_BYTES, QUANTUM_BYTES, cable_delay};
use std::collections::VecDeque;

/// How far a sender reads ahead of what it can send.
const BACKLOG_BYTES: u64 = 1 << 20;
/// No pause holds back a MAC control frame, so they have a queue after those of the priorities.
const CONTROL_QUEUE: usize = MAX_PRIORITIES;

/// When the pause of each priority ends.
#[derive(Clone, Copy, Default)]
pub(super) struct PauseTimers([Picos; MAX_PRIORITIES]);

impl PauseTimers {
    pub fn apply(&mut self, pause: Pause, at: Picos, rate: LineRate) {
        for (priority, quanta) in pause.timers() {
            self.0[priority] = at + rate.pause_time(quanta);
        }
    }

    pub fn last_end(&self) -> Picos {
        self.0.into_iter().max().unwrap_or(0)
    }

    fn end(&self, queue: usize) -> Picos {
        self.0.get(queue).copied().unwrap_or(0)
    }
}

pub(crate) struct Sender<'a> {
    settings: &'a Settings,
    trust: Trust,
    rate: LineRate,
    /// From the start of a pause frame to its effect: the frame, the cable both ways, and one quantum to react.
    pause_delay: Picos,
    /// Frames with their places in line.
    queues: [VecDeque<(u64, Frame)>; MAX_PRIORITIES + 1],
    next_place: u64,
    backlog_bytes: u64,
    link_free: Picos,
    /// Pauses on their way, with the times of their effect.
    heard: VecDeque<(Picos, Pause)>,
    paused: PauseTimers,
}

impl<'a> Sender<'a> {
    pub fn new(design: &'a Design, port: usize) -> Self {
        let (settings, rate) = (design.settings(), design.line_rate(port));
        let pause_bytes = PREAMBLE_BYTES + MIN_FRAME_BYTES + FCS_BYTES + QUANTUM_BYTES;
        Self {
            settings,
            trust: settings.ports[port].trust,
            rate,
            pause_delay: rate.time_of(pause_bytes.into()) + 2 * cable_delay(settings.ports[port].cable_millimetres),
            queues: Default::default(),
            next_place: 0,
            backlog_bytes: 0,
            link_free: 0,
            heard: VecDeque::new(),
            paused: PauseTimers::default(),
        }
    }

    pub fn has_room(&self) -> bool {
        self.backlog_bytes < BACKLOG_BYTES
    }

    pub fn is_empty(&self) -> bool {
        self.backlog_bytes == 0
    }

    /// Takes a padded frame whose time has come.
    pub fn push(&mut self, frame: Frame) {
        self.backlog_bytes += u64::from(frame.length());
        self.queues[self.queue_of(&frame)].push_back((self.next_place, frame));
        self.next_place += 1;
    }

    /// Takes a pause that leaves the switch at `start`.
    pub fn hear(&mut self, start: Picos, pause: Pause) {
        self.heard.push_back((start + self.pause_delay, pause));
    }

    /// The frame that starts at `now`, if any.
    pub fn send(&mut self, now: Picos) -> Option<Frame> {
        while let Some(&(at, pause)) = self.heard.front().filter(|&&(at, _)| at <= now) {
            self.paused.apply(pause, at, self.rate);
            self.heard.pop_front();
        }
        if self.is_empty() || self.link_free > now {
            return None;
        }
        let (_, queue) = self.waiting().filter(|&(_, queue)| self.paused.end(queue) <= now).min()?;
        let (_, frame) = self.queues[queue].pop_front()?;
        self.backlog_bytes -= u64::from(frame.length());
        self.link_free = now + self.rate.frame_time(frame.length());
        Some(frame)
    }

    /// When to call `send` again, given that the switch reports nothing new before `quiet_until`.
    ///
    /// A pause frame that the switch has not yet reported takes over a quantum to have an effect. A sender that is
    /// held back therefore never misses its release by looking once a quantum, whatever the engine.
    pub fn next_look(&self, now: Picos, quiet_until: impl FnOnce() -> Picos) -> Option<Picos> {
        let unpaused = self.waiting().map(|(_, queue)| self.paused.end(queue)).min()?;
        if self.link_free > now || unpaused <= now {
            return Some(self.link_free.max(now));
        }
        let unreported = quiet_until().max(now + self.rate.pause_time(1));
        Some(self.heard.front().map_or(Picos::MAX, |&(at, _)| at).min(unreported).min(unpaused))
    }

    /// The place in line of each queue's first frame, and the queue.
    fn waiting(&self) -> impl Iterator<Item = (u64, usize)> {
        self.queues.iter().enumerate().filter_map(|(queue, frames)| Some((frames.front()?.0, queue)))
    }

    fn queue_of(&self, frame: &Frame) -> usize {
        let headers = parser::parse(frame, &self.settings.parser);
        let field = |field| headers.field(frame, field) as usize;
        if headers.offset(Header::Control).is_some() {
            CONTROL_QUEUE
        } else if self.trust == Trust::Dscp && field(Field::IpValid) == 1 {
            self.settings.classing.dscp[field(Field::IpDscp)].into()
        } else {
            self.settings.classing.pcp[field(Field::VlanPcp)].into()
        }
    }
}
