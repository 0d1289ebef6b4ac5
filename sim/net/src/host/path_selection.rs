//! Path selection: the entropy of each packet, which becomes its UDP source port and so steers routers' hashes.

use std::collections::VecDeque;
use std::ops::RangeInclusive;

/// The UDP source ports that RoCE uses.
const ENTROPY_PORTS: RangeInclusive<u16> = 49_152..=65_535;

pub(super) fn source_port(entropy: u16) -> u16 {
    ENTROPY_PORTS.start() + entropy % ENTROPY_PORTS.len() as u16
}

/// One instance serves one flow.
pub(super) trait PathSelection: Send {
    /// The entropy of the packet now leaving.
    fn entropy(&mut self) -> u16;

    /// A packet with this entropy has arrived without a mark.
    fn on_clear_path(&mut self, _entropy: u16) {}
}

/// Every packet of a flow takes the same path.
pub(super) struct PerFlow(pub u16);

impl PathSelection for PerFlow {
    fn entropy(&mut self) -> u16 {
        self.0
    }
}

/// Sprays the packets, as REPS does (Bonato et al., 2024): each takes a path that was just clear, or else a new one.
pub(super) struct Recycling {
    clear: VecDeque<u16>,
    last_tried: u16,
}

impl Recycling {
    pub fn new(seed: u16) -> Self {
        Self { clear: VecDeque::new(), last_tried: seed }
    }
}

impl PathSelection for Recycling {
    fn entropy(&mut self) -> u16 {
        self.clear.pop_front().unwrap_or_else(|| {
            self.last_tried = self.last_tried.wrapping_add(1);
            self.last_tried
        })
    }

    fn on_clear_path(&mut self, entropy: u16) {
        self.clear.push_back(entropy);
    }
}
