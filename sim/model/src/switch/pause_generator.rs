//! Counts the cells that each lossless priority of a port holds, and makes the frames that pause and resume it.

use super::pause_receiver::FlowControl;
use super::{NEVER, has_bit};
use crate::frame::Frame;
use crate::packet::pause::Pause;
use roce_spec::buffer_plan::PortPlan;
use roce_spec::settings::PauseKind;
use roce_spec::time::Cycle;
use roce_spec::wire::MAX_PRIORITIES;

#[derive(Default)]
pub(super) struct PauseGenerator {
    source_mac: u64,
    pub xoff_cells: u32,
    pub xon_cells: u32,
    pub limit_cells: u32,
    pub refresh_cycles: Cycle,
    /// The cells that count against XOFF, and with dynamic XOFF those that count against the lossy pool instead.
    pub cells: [u32; MAX_PRIORITIES],
    pub pooled: [u32; MAX_PRIORITIES],
    /// How far above XOFF a priority stalls the ingress FIFO, and the priorities that do.
    stall_cells: u32,
    pub stalling: u8,
    /// The priorities that have reached XOFF and are not yet back at XON.
    pub over: u8,
    /// The priorities that should be paused.
    pub wanted: u8,
    /// The priorities that the last frame paused.
    pub told: u8,
    refresh_at: Cycle,
    repeat_cycles: Cycle,
    /// A frame that comes from this cycle on, in spite of the last pause, has it sent again.
    repeat_from: Cycle,
}

impl PauseGenerator {
    pub fn new(source_mac: u64, plan: &PortPlan) -> Self {
        let stall_cells = plan.stall_cells.unwrap_or(u32::MAX / 2);
        Self { source_mac, repeat_cycles: plan.repeat_cycles, stall_cells, ..Self::default() }
    }

    /// Whether this priority's cells have crossed a threshold that changes its state.
    #[inline]
    pub fn has_crossed(&self, priority: usize) -> bool {
        self.has_crossed_hysteresis(priority) || self.stalls(priority) != has_bit(self.stalling, priority)
    }

    #[inline]
    fn stalls(&self, priority: usize) -> bool {
        self.cells[priority] >= self.xoff_cells + self.stall_cells
    }

    #[inline]
    fn has_crossed_hysteresis(&self, priority: usize) -> bool {
        let cells = self.cells[priority];
        if has_bit(self.over, priority) {
            cells < self.xoff_cells && cells <= self.xon_cells
        } else {
            cells >= self.xoff_cells
        }
    }

    pub fn follow_thresholds(&mut self, control: FlowControl, congested: bool) {
        let mask = |is_set: fn(&Self, usize) -> bool| {
            (0..MAX_PRIORITIES).map(|priority| u8::from(is_set(self, priority)) << priority).sum::<u8>()
        };
        (self.over, self.stalling) = (self.over ^ mask(Self::has_crossed_hysteresis), mask(Self::stalls));
        let wanted = if congested { control.lossless } else { self.over & control.lossless };
        self.wanted = if control.link_pause && wanted != 0 { control.all } else { wanted };
    }

    /// A frame has come that a pause is meant to stop. Says whether that makes the pause due again.
    pub fn repeat(&mut self, now: Cycle) -> bool {
        if now >= self.repeat_from {
            self.refresh_at = self.refresh_at.min(now + 2);
        }
        now >= self.repeat_from
    }

    /// From when a frame should be sent.
    #[inline]
    pub fn due_from(&self) -> Cycle {
        match self.told {
            told if told != self.wanted => 0,
            0 => NEVER,
            _ => self.refresh_at,
        }
    }

    pub fn send(&mut self, now: Cycle, control: FlowControl, quanta: u16) -> Frame {
        let kind = if control.link_pause { PauseKind::Link } else { PauseKind::Priority };
        let (wanted, addressed) = (self.wanted, self.wanted | self.told);
        (self.told, self.refresh_at) = (wanted, now + 1 + self.refresh_cycles);
        self.repeat_from = now + 1 + self.repeat_cycles;
        Pause::frame(kind, self.source_mac, addressed, wanted, if wanted == 0 { 0 } else { quanta })
    }
}
