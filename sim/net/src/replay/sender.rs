//! The machine at the far end of one port's cable. It sends its frames in order, passing over paused priorities.
//!
//! All times are at the switch's port, so a pause takes a round trip of the cable to have an effect.

use crate::pending_pauses::PendingPauses;
use roce_model::frame::Frame;
use roce_model::packet::pause::Pause;
use roce_model::{Classifier, parser};
use roce_spec::design::Design;
use roce_spec::headers::Header;
use roce_spec::settings::Settings;
use roce_spec::time::{LineRate, Picos, cable_delay};
use roce_spec::wire::{FCS_BYTES, MAX_PRIORITIES, MIN_FRAME_BYTES, PREAMBLE_BYTES, QUANTUM_BYTES, reaction_quanta};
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
}

pub(crate) struct Sender<'a> {
    settings: &'a Settings,
    port: usize,
    classifier: Classifier<'a>,
    rate: LineRate,
    /// From the start of a frame that ends a pause to its effect: the MAC, the frame, the cable both ways, and one
    /// quantum to react. One that begins a pause takes longer.
    resume_delay: Picos,
    /// Frames with their sequence numbers.
    queues: [VecDeque<(u64, Frame)>; MAX_PRIORITIES + 1],
    next_sequence: u64,
    backlog_bytes: u64,
    link_free: Picos,
    pending_pauses: PendingPauses,
    paused: PauseTimers,
    /// The priorities that can be paused, and until when they wait for a port that cannot send its pauses.
    pausable: u8,
    held_until: Picos,
    /// The switch may no longer class frames as `classifier` does, so any pause holds every priority.
    classing_is_stale: bool,
}

impl<'a> Sender<'a> {
    pub fn new(design: &'a Design, port: usize) -> Self {
        let (settings, rate) = (design.settings(), design.line_rate(port));
        let pause_bytes = PREAMBLE_BYTES + MIN_FRAME_BYTES + FCS_BYTES + QUANTUM_BYTES;
        let (mac, own) = (design.buffer_plan().ports[port].mac, &settings.ports[port]);
        let outside = mac.pause_delay(rate, false) + 2 * cable_delay(own.cable_millimetres);
        let in_fifo = mac.pause_delay(rate, true) - mac.pause_delay(rate, false);
        Self {
            settings,
            port,
            classifier: Classifier::new(design),
            rate,
            resume_delay: rate.time_of(pause_bytes.into()) + outside,
            queues: Default::default(),
            next_sequence: 0,
            backlog_bytes: 0,
            link_free: 0,
            pending_pauses: PendingPauses::new(rate, in_fifo + rate.pause_time(reaction_quanta(own.rate_bps) - 1)),
            paused: PauseTimers::default(),
            pausable: design.buffer_plan().ports[port].pausable,
            held_until: 0,
            classing_is_stale: false,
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
        let queue = self.queue_of(&frame);
        self.queues[queue].push_back((self.next_sequence, frame));
        self.next_sequence += 1;
    }

    /// Takes a pause that leaves the switch at `start`.
    pub fn on_pause(&mut self, start: Picos, pause: Pause) {
        self.pending_pauses.on_pause(start + self.resume_delay, pause);
    }

    /// Sends nothing that a pause could stop, as the port has stalled.
    pub fn hold(&mut self) {
        self.held_until = Picos::MAX;
    }

    /// The port sends again from `now`. A pause that it owes holds after the frames ahead of it have gone.
    pub fn release(&mut self, now: Picos) {
        let frames_ahead = 2 * self.rate.frame_time(self.settings.mtu_bytes);
        self.held_until = now + frames_ahead + self.resume_delay + self.pending_pauses.stop_delay();
    }

    /// Says that the tables that give frames their priorities have been written to.
    pub fn forget_classes(&mut self) {
        self.classing_is_stale = true;
    }

    /// When a queue is neither paused nor held.
    fn free_from(&self, queue: usize) -> Picos {
        match queue {
            CONTROL_QUEUE => 0,
            _ if self.classing_is_stale => self.paused.last_end().max(self.held_until),
            _ if self.pausable >> queue & 1 == 1 => self.paused.0[queue].max(self.held_until),
            _ => self.paused.0[queue],
        }
    }

    /// The frame that starts at `now`, if any.
    pub fn send(&mut self, now: Picos) -> Option<Frame> {
        self.pending_pauses.apply(now, &mut self.paused.0);
        if self.is_empty() || self.link_free > now {
            return None;
        }
        let (_, queue) = self.waiting().filter(|&(_, queue)| self.free_from(queue) <= now).min()?;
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
        let unpaused = self.waiting().map(|(_, queue)| self.free_from(queue)).min()?;
        if self.link_free > now || unpaused <= now {
            return Some(self.link_free.max(now));
        }
        let unreported = quiet_until().max(now + self.rate.pause_time(1));
        Some(self.pending_pauses.next_change().unwrap_or(Picos::MAX).min(unreported).min(unpaused))
    }

    /// The sequence number of each queue's first frame, and the queue.
    fn waiting(&self) -> impl Iterator<Item = (u64, usize)> {
        self.queues.iter().enumerate().filter_map(|(queue, frames)| Some((frames.front()?.0, queue)))
    }

    fn queue_of(&mut self, frame: &Frame) -> usize {
        let is_control = parser::parse(frame, &self.settings.parser).offset(Header::Control).is_some();
        if is_control { CONTROL_QUEUE } else { self.classifier.priority(self.port, frame).into() }
    }
}
