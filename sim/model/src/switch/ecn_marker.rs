//! Picks frames for marking, by the depth of the queue behind them.

use roce_spec::registers::MARKER_SEED;

/// One queue's ECN profile.
#[derive(Clone, Copy, Default)]
pub(super) struct EcnProfile {
    pub kmin: u32,
    pub kmax: u32,
    /// Out of 65,536.
    pub pmax: u32,
}

pub(super) struct EcnMarker {
    random: u32,
}

impl EcnMarker {
    pub fn new() -> Self {
        Self { random: MARKER_SEED }
    }

    /// Decides for one frame. Every dequeue of any queue draws one random number.
    #[inline]
    pub fn picks(&mut self, profile: EcnProfile, bytes_behind: u32) -> bool {
        let draw = self.random;
        self.random ^= self.random << 13;
        self.random ^= self.random >> 17;
        self.random ^= self.random << 5;
        if bytes_behind <= profile.kmin || bytes_behind > profile.kmax {
            return bytes_behind > profile.kmin;
        }
        // One half of the draw gives the chance Pmax, and the other the way from Kmin to Kmax.
        let point = (u64::from(draw >> 16) * u64::from(profile.kmax - profile.kmin)) >> 16;
        draw & 0xffff < profile.pmax && u64::from(bytes_behind - profile.kmin) > point
    }
}
