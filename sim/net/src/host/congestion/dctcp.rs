//! DCTCP (Alizadeh et al., SIGCOMM 2010) on a rate, as the ns-3 RDMA simulator has it: one cut a round trip, by the
//! share of packets that were marked.

use super::pacer::{Pacer, Pacing, Window};
use super::{Ack, CongestionControl, Path, Round};
use roce_spec::time::Picos;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Parameters {
    /// The weight of the newest round trip in alpha, the estimate of the share that is marked.
    pub g: f64,
    /// The rise in each round trip.
    pub additive_step_bps: u64,
    pub pacing: Pacing,
}

impl Parameters {
    pub fn for_link(link_bps: u64) -> Self {
        Self {
            g: 1.0 / 16.0,
            additive_step_bps: link_bps / 160,
            pacing: Pacing::for_link(link_bps, Window::FollowsRate),
        }
    }
}

pub(super) struct Dctcp {
    parameters: Parameters,
    pacer: Pacer,
    alpha: f64,
    round: Round,
    /// In this round trip.
    acknowledged_bytes: u64,
    marked_bytes: u64,
    /// The round trip after a cut, in which the rate stands still.
    recovery: Option<Round>,
}

impl Dctcp {
    pub fn new(parameters: Parameters, path: Path) -> Self {
        let (pacer, round) = (Pacer::new(parameters.pacing, path), Round::default());
        Self { parameters, pacer, alpha: 1.0, round, acknowledged_bytes: 0, marked_bytes: 0, recovery: None }
    }
}

impl CongestionControl for Dctcp {
    fn rate_bps(&mut self, _now: Picos) -> f64 {
        self.pacer.rate_bps()
    }

    fn window_bytes(&self) -> Option<u64> {
        self.pacer.window_bytes()
    }

    fn on_ack(&mut self, _now: Picos, ack: &Ack) {
        self.acknowledged_bytes += ack.bytes;
        self.marked_bytes += if ack.ecn_echo { ack.bytes } else { 0 };
        let is_new_round = self.round.ends_with(ack);
        if is_new_round {
            let share =
                std::mem::take(&mut self.marked_bytes) as f64 / std::mem::take(&mut self.acknowledged_bytes) as f64;
            self.alpha += self.parameters.g * (share - self.alpha);
        }
        self.recovery.take_if(|round| round.ends_with(ack));
        match self.recovery {
            None if ack.ecn_echo => {
                self.pacer.set(self.pacer.rate * (1.0 - self.alpha / 2.0));
                self.recovery = Some(Round { bytes_left: ack.in_flight_bytes });
            }
            None if is_new_round => self.pacer.set(self.pacer.rate + self.parameters.additive_step_bps as f64),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::testing::{PATH, lone_ack};
    use super::*;

    #[test]
    fn marks_cut_the_rate_and_the_window_once_a_round_trip_and_a_clean_one_adds_a_step() {
        let mut dctcp = Dctcp::new(Parameters::for_link(100_000_000_000), PATH);
        for in_flight_bytes in [2000, 1000, 0] {
            dctcp.on_ack(0, &Ack { in_flight_bytes, ..lone_ack(0, true) });
            assert_eq!((dctcp.rate_bps(0), dctcp.window_bytes()), (50e9, Some(50_000)));
        }
        dctcp.on_ack(0, &lone_ack(0, false));
        assert_eq!(dctcp.rate_bps(0), 50.625e9);
    }
}
