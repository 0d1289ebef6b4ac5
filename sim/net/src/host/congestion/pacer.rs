//! The rate and the window of the algorithms that set a rate on ACKs.

use super::Path;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pacing {
    pub min_rate_bps: u64,
    pub window: Window,
    /// Whether the rate sets the gaps between frames. If not, it acts only through the window.
    pub is_paced: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Window {
    None,
    /// What fills the path at the top rate.
    Full,
    /// That, in step with the rate.
    FollowsRate,
}

impl Pacing {
    pub(super) fn for_link(link_bps: u64, window: Window) -> Self {
        Self { min_rate_bps: link_bps / 1000, window, is_paced: true }
    }
}

pub(super) struct Pacer {
    pacing: Pacing,
    pub path: Path,
    pub rate: f64,
}

impl Pacer {
    pub fn new(pacing: Pacing, path: Path) -> Self {
        Self { pacing, path, rate: path.top_rate_bps }
    }

    pub fn bounded(&self, rate: f64) -> f64 {
        rate.max(self.pacing.min_rate_bps as f64).min(self.path.top_rate_bps)
    }

    pub fn set(&mut self, rate: f64) {
        self.rate = self.bounded(rate);
    }

    pub fn rate_bps(&self) -> f64 {
        if self.pacing.is_paced { self.rate } else { self.path.top_rate_bps }
    }

    pub fn window_bytes(&self) -> Option<u64> {
        let share = match self.pacing.window {
            Window::None => return None,
            Window::Full => 1.0,
            Window::FollowsRate => self.rate / self.path.top_rate_bps,
        };
        Some((share * self.path.full_window()) as u64)
    }
}
