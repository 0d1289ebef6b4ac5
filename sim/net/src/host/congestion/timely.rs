//! TIMELY (Mittal et al., SIGCOMM 2015), with one update a round trip: the rate follows the gradient of the delay.

use super::pacer::{Pacer, Pacing, Window};
use super::{Ack, CongestionControl, Path, Round};
use roce_spec::time::{MICROSECOND, Picos};

/// The weight of the newest difference of round trips, and the depth of a cut.
const ALPHA: f64 = 0.875;
const BETA: f64 = 0.8;
/// The gradient is the difference over this time.
const MIN_RTT: Picos = 20 * MICROSECOND;
const RISES_BEFORE_HYPER: u32 = 5;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Parameters {
    /// Below the one round trip the rate always rises, and above the other it always falls.
    pub low_rtt: Picos,
    pub high_rtt: Picos,
    pub additive_step_bps: u64,
    pub hyper_step_bps: u64,
    pub pacing: Pacing,
}

impl Parameters {
    pub fn for_link(link_bps: u64) -> Self {
        Self {
            low_rtt: 50 * MICROSECOND,
            high_rtt: 500 * MICROSECOND,
            additive_step_bps: link_bps / 1000,
            hyper_step_bps: link_bps / 200,
            pacing: Pacing { min_rate_bps: link_bps / 100, ..Pacing::for_link(link_bps, Window::None) },
        }
    }
}

pub(super) struct Timely {
    parameters: Parameters,
    pacer: Pacer,
    round: Round,
    last_rtt: Option<Picos>,
    difference: f64,
    rises: u32,
}

impl Timely {
    pub fn new(parameters: Parameters, path: Path) -> Self {
        let pacer = Pacer::new(parameters.pacing, path);
        Self { parameters, pacer, round: Round::default(), last_rtt: None, difference: 0.0, rises: 0 }
    }
}

impl CongestionControl for Timely {
    fn rate_bps(&mut self, _now: Picos) -> f64 {
        self.pacer.rate_bps()
    }

    fn window_bytes(&self) -> Option<u64> {
        self.pacer.window_bytes()
    }

    fn needs_rtt(&self) -> bool {
        true
    }

    fn on_ack(&mut self, _now: Picos, ack: &Ack) {
        let is_new_round = self.round.ends_with(ack);
        let Some(rtt) = ack.rtt.filter(|_| is_new_round) else { return };
        let Some(last) = self.last_rtt.replace(rtt) else { return };
        self.difference += ALPHA * (rtt as f64 - last as f64 - self.difference);
        let Parameters { low_rtt, high_rtt, additive_step_bps, hyper_step_bps, .. } = self.parameters;
        let excess = match rtt {
            _ if rtt < low_rtt => 0.0,
            _ if rtt > high_rtt => 1.0 - high_rtt as f64 / rtt as f64,
            _ => self.difference / MIN_RTT as f64,
        };
        if excess > 0.0 {
            self.pacer.set(self.pacer.rate * (1.0 - BETA * excess));
            self.rises = 0;
        } else {
            let step = if self.rises < RISES_BEFORE_HYPER { additive_step_bps } else { hyper_step_bps };
            self.pacer.set(self.pacer.rate + step as f64);
            self.rises = self.rises.saturating_add(1);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::testing::{PATH, lone_ack};
    use super::*;

    #[test]
    fn the_rate_falls_with_the_gradient_and_above_the_high_threshold() {
        let mut timely = Timely::new(Parameters::for_link(100_000_000_000), PATH);
        let rates = [60, 70, 40, 1000].map(|rtt| {
            timely.on_ack(0, &lone_ack(rtt * MICROSECOND, false));
            (timely.rate_bps(0) / 1e6).round()
        });
        assert_eq!(rates, [100_000.0, 65_000.0, 65_100.0, 39_060.0]);
    }
}
