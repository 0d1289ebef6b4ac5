//! HPCC (Li et al., SIGCOMM 2019): each ACK brings every hop's queue and count of bytes sent, and the rate is scaled
//! so that the fullest link is just under full.

use super::pacer::{Pacer, Pacing, Window};
use super::{Ack, CongestionControl, Path, Round};
use roce_model::packet::int::{Hop, Stack, TX_BYTES_WRAP};
use roce_spec::int::Instruction;
use roce_spec::time::Picos;

/// What it asks of each hop.
pub const INSTRUCTIONS: u16 =
    Instruction::Queue.mask() | Instruction::EgressTime.mask() | Instruction::Utilisation.mask();

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Parameters {
    /// The utilisation that it aims at: the paper's eta.
    pub target: f64,
    pub additive_step_bps: u64,
    /// Below the target, so many round trips only add the step before one scales the rate.
    pub max_stage: u32,
    /// Whether it acts on every ACK, or only once a round trip.
    pub reacts_to_each_ack: bool,
    /// Whether each hop has a rate of its own, of which the lowest counts.
    pub has_rate_per_hop: bool,
    /// Whether an ACK within a round trip counts only for the hops that have a queue.
    pub skips_empty_hops: bool,
    pub pacing: Pacing,
}

impl Parameters {
    pub fn for_link(link_bps: u64) -> Self {
        Self {
            target: 0.95,
            additive_step_bps: link_bps / 2500,
            max_stage: 0,
            reacts_to_each_ack: true,
            has_rate_per_hop: false,
            skips_empty_hops: false,
            pacing: Pacing::for_link(link_bps, Window::FollowsRate),
        }
    }
}

/// The state for one hop, or for the fullest at each ACK.
#[derive(Clone, Copy)]
struct Controller {
    utilisation: f64,
    /// The rate at the end of the last round trip, from which all within this one are worked out.
    reference: f64,
    stage: u32,
}

/// A link's utilisation, with its queue, over a time in seconds.
type Sample = (f64, f64);

pub(super) struct Hpcc {
    parameters: Parameters,
    pacer: Pacer,
    round: Round,
    /// What each hop last said, and what the coming ACK has.
    known: Vec<Hop>,
    latest: Vec<Hop>,
    controllers: Vec<Controller>,
}

impl Hpcc {
    pub fn new(parameters: Parameters, path: Path) -> Self {
        let (round, known, latest, controllers) = Default::default();
        Self { parameters, pacer: Pacer::new(parameters.pacing, path), round, known, latest, controllers }
    }

    /// The base round trip, in seconds.
    fn period(&self) -> f64 {
        8.0 * self.pacer.path.full_window() / self.pacer.path.top_rate_bps
    }

    /// `None` if no time lies between the two, or so much that the count may have wrapped.
    fn sample(&self, before: &Hop, now: &Hop) -> Option<Sample> {
        let (seconds, link) = (now.egress_ns.checked_sub(before.egress_ns)? as f64 / 1e9, now.rate_bps as f64 / 8.0);
        let sent = f64::from(now.tx_bytes.wrapping_sub(before.tx_bytes) % TX_BYTES_WRAP);
        let queued = f64::from(now.queue_bytes.min(before.queue_bytes));
        let is_sound = seconds > 0.0 && seconds * link < TX_BYTES_WRAP.into();
        is_sound.then(|| ((sent / seconds + queued / self.period()) / link, seconds))
    }

    /// Gives the rate that a controller now asks for.
    fn update(&mut self, index: usize, sample: Option<Sample>, is_new_round: bool) -> f64 {
        let (mut own, Parameters { target, max_stage, additive_step_bps, .. }) =
            (self.controllers[index], self.parameters);
        let Some((utilisation, seconds)) = sample else {
            return if self.parameters.has_rate_per_hop { own.reference } else { self.pacer.rate };
        };
        own.utilisation += (seconds / self.period()).min(1.0) * (utilisation - own.utilisation);
        let scales = own.utilisation >= target || own.stage >= max_stage;
        let base = if scales { own.reference * target / own.utilisation } else { own.reference };
        let rate = self.pacer.bounded(base + additive_step_bps as f64);
        if is_new_round {
            (own.reference, own.stage) = (rate, if scales { 0 } else { own.stage + 1 });
        }
        self.controllers[index] = own;
        rate
    }
}

impl CongestionControl for Hpcc {
    fn rate_bps(&mut self, _now: Picos) -> f64 {
        self.pacer.rate_bps()
    }

    fn window_bytes(&self) -> Option<u64> {
        self.pacer.window_bytes()
    }

    fn on_stack(&mut self, stack: &Stack) {
        self.latest.clear();
        self.latest.extend(stack.hops());
    }

    fn on_ack(&mut self, _now: Picos, ack: &Ack) {
        let Parameters { reacts_to_each_ack, has_rate_per_hop, skips_empty_hops, .. } = self.parameters;
        let is_new_round = self.round.ends_with(ack);
        if self.known.len() != self.latest.len() {
            let fresh = Controller { utilisation: 1.0, reference: self.pacer.rate, stage: 0 };
            self.controllers = vec![fresh; if has_rate_per_hop { self.latest.len() } else { 1 }];
            return self.known.clone_from(&self.latest);
        }
        if self.known.is_empty() || !(is_new_round || reacts_to_each_ack) {
            return;
        }
        let (mut fullest, mut rate) = (None::<Sample>, f64::INFINITY);
        for index in 0..self.known.len() {
            let (hop, mut sample) = (self.latest[index], None);
            if is_new_round || !skips_empty_hops || hop.queue_bytes > 0 {
                sample = self.sample(&self.known[index], &hop);
                self.known[index] = hop;
            }
            if has_rate_per_hop {
                rate = rate.min(self.update(index, sample, is_new_round));
            }
            fullest = fullest.into_iter().chain(sample).max_by(|one, other| one.0.total_cmp(&other.0));
        }
        self.pacer.rate = if has_rate_per_hop { rate } else { self.update(0, fullest, is_new_round) };
    }
}

#[cfg(test)]
mod tests {
    use super::super::testing::{PATH, lone_ack};
    use super::*;

    #[test]
    fn a_full_link_with_a_round_trip_of_queue_halves_the_rate_less_five_percent() {
        for has_rate_per_hop in [false, true] {
            let mut hpcc = Hpcc::new(Parameters { has_rate_per_hop, ..Parameters::for_link(100_000_000_000) }, PATH);
            for (egress_ns, tx_bytes) in [(0, TX_BYTES_WRAP - 40_000), (8000, 60_000)] {
                let full =
                    Hop { egress_ns, tx_bytes, queue_bytes: 100_000, rate_bps: 100_000_000_000, ..Hop::default() };
                hpcc.latest = vec![Hop { tx_bytes: egress_ns as u32, queue_bytes: 0, ..full }, full];
                hpcc.on_ack(0, &lone_ack(0, false));
            }
            assert_eq!((hpcc.rate_bps(0) / 1e6).round(), 47_540.0);
        }
    }
}
