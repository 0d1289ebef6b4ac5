//! The frames of one port that wait for its slot, and the guard that keeps room there for lossless ones.

use super::packets::Handle;
use super::{NEVER, Registered, has_bit};
use crate::frame::Frame;
use crate::parser::Headers;
use crate::prefetch::prefetch_front;
use roce_spec::buffer_plan::{Backlog, GUARD_OPCODES, PortPlan};
use roce_spec::headers::Field;
use roce_spec::schedule::ARRIVAL_TO_LAUNCH;
use roce_spec::time::Cycle;
use std::collections::VecDeque;

#[derive(Default)]
pub(super) struct IngressFifo {
    capacity: Backlog,
    guard: Option<Backlog>,
    guard_delay: Cycle,
    /// While it is congested, the first cycle in which the guard turns frames away.
    sheds_from: Cycle,
    waiting: VecDeque<Waiting>,
    waiting_beats: u32,
    /// When the last frame launched is done with the port's slot.
    pub slot_free: Cycle,
    pub congested: Registered<bool>,
    /// The headroom is nearly full, so nothing is launched.
    pub stalled: Registered<bool>,
    pub guard_dscp: u64,
    pub guard_pcp: u8,
    pub guard_trusts_pcp: bool,
}

struct Waiting {
    handle: Handle,
    beats: u32,
    ready: Cycle,
}

impl IngressFifo {
    pub fn new(plan: &PortPlan) -> Self {
        let guard_delay = plan.fifo_guard_delay.unwrap_or(0);
        Self { capacity: plan.fifo_capacity, guard: plan.fifo_guard, guard_delay, ..Self::default() }
    }

    #[inline]
    pub fn prefetch(&self) {
        prefetch_front(&self.waiting, 4);
    }

    pub fn frames(&self) -> u32 {
        self.waiting.len() as u32
    }

    /// Whether the frame is of a class that may use the FIFO's headroom.
    pub fn guards(&self, frame: &Frame, headers: &Headers) -> bool {
        if headers.field(frame, Field::IpValid) == 1 && !self.guard_trusts_pcp {
            has_bit(self.guard_dscp, headers.field(frame, Field::IpDscp) as usize)
        } else {
            has_bit(self.guard_pcp, headers.field(frame, Field::VlanPcp) as usize)
        }
    }

    /// Whether the guard turns the frame away to keep room for lossless ones.
    #[inline]
    pub fn sheds(&self, now: Cycle, frame: &Frame, headers: &Headers) -> bool {
        self.congested.at(now)
            && now >= self.sheds_from
            && !self.guards(frame, headers)
            && !GUARD_OPCODES.contains(&(headers.field(frame, Field::BthOpcode) as u8))
    }

    pub fn follow_backlog(&mut self, now: Cycle) {
        if !self.congested.after {
            self.sheds_from = now + 1 + self.guard_delay;
        }
        self.congested.set(now, self.next_congested());
    }

    #[inline]
    pub fn has_room(&self, beats: u32) -> bool {
        self.frames() < self.capacity.frames && self.waiting_beats + beats <= self.capacity.beats
    }

    #[inline]
    pub fn push(&mut self, now: Cycle, handle: Handle, beats: u32) {
        self.waiting.push_back(Waiting { handle, beats, ready: now + ARRIVAL_TO_LAUNCH });
        self.waiting_beats += beats;
    }

    #[inline]
    pub fn pop(&mut self) -> Option<Handle> {
        let front = self.waiting.pop_front()?;
        self.waiting_beats -= front.beats;
        Some(front.handle)
    }

    /// The first cycle in which the front frame could be launched, slots apart.
    #[inline]
    pub fn launch_from(&self) -> Cycle {
        self.waiting.front().filter(|_| !self.stalled.after).map_or(NEVER, |front| front.ready.max(self.slot_free))
    }

    /// What `congested` becomes with the present backlog.
    #[inline]
    pub fn next_congested(&self) -> bool {
        let Some(guard) = self.guard else { return false };
        let shift = u32::from(self.congested.after);
        self.waiting_beats > guard.beats >> shift || self.frames() > guard.frames >> shift
    }
}
