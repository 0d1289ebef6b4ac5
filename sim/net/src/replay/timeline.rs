//! Maps the times in captures to simulated time, and with `max_gap` cuts the gaps in which nothing can be happening.
//!
//! A gap at the inputs is not idle while the switch still holds frames. That is judged from the frames sent alone, so
//! that it is the same on every engine: each is taken to leave by the slowest port.

use super::sender::PauseTimers;
use super::{Options, Pace};
use roce_model::frame::Frame;
use roce_model::packet::pause::Pause;
use roce_spec::design::Design;
use roce_spec::time::{LineRate, NANOSECOND, Picos};
use std::time::Duration;

pub(super) struct Timeline<'a> {
    design: &'a Design,
    options: Options,
    slowest: LineRate,
    /// The capture time, in picoseconds, that simulated time 0 stands for now. Each cut moves it on.
    origin: Option<u128>,
    links_free: Picos,
    /// When the slowest port would be through with all frames so far.
    switch_free: Picos,
    /// What the pause frames in the captures ask of each port.
    held: Vec<PauseTimers>,
}

impl<'a> Timeline<'a> {
    pub fn new(design: &'a Design, options: Options) -> Self {
        let held = vec![PauseTimers::default(); design.ports()];
        Self { design, options, slowest: slowest_output(design), origin: None, links_free: 0, switch_free: 0, held }
    }

    /// When the last frame so far has come in.
    pub fn links_free(&self) -> Picos {
        self.links_free
    }

    /// When the next frame, stamped `time`, is due. `idle` says that no sender has a frame waiting.
    pub fn due(&mut self, time: Option<Duration>, idle: bool) -> Picos {
        let (Pace::Capture, Some(time)) = (self.options.pace, time) else { return 0 };
        let picos = time.as_nanos() * u128::from(NANOSECOND);
        let mut due = picos.saturating_sub(*self.origin.get_or_insert(picos));
        if idle && due > u128::from(self.end_of_longest_gap()) {
            due = self.end_of_longest_gap().into();
            self.origin = Some(picos - due);
        }
        Picos::try_from(due).unwrap_or(Picos::MAX)
    }

    /// Records a frame that starts into `port`.
    pub fn sent(&mut self, port: usize, start: Picos, frame: &Frame) {
        let rate = self.design.line_rate(port);
        let end = start + rate.frame_time(frame.length());
        self.links_free = self.links_free.max(end);
        if let Some(pause) = Pause::read(frame) {
            self.held[port].apply(pause, end, rate);
        }
        let copy_time = self.design.clock().start_of(self.design.geometry().copy_cycles(frame.length()));
        let free = self.switch_free.max(start) + self.slowest.frame_time(frame.length()).max(copy_time);
        self.switch_free = free.min(end + self.slowest.time_of(self.design.settings().buffer_bytes));
    }

    fn end_of_longest_gap(&self) -> Picos {
        let busy_until = self.held.iter().map(PauseTimers::last_end).fold(self.switch_free, Picos::max);
        self.links_free.saturating_add(self.options.max_gap.unwrap_or(Picos::MAX)).max(busy_until)
    }
}

/// The rate of the slowest port or shaper.
pub(super) fn slowest_output(design: &Design) -> LineRate {
    let rates = design.settings().ports.iter().map(|port| port.shaper.map_or(port.rate_bps, |shaper| shaper.rate_bps));
    LineRate::from_bps(rates.fold(u64::MAX, u64::min))
}
