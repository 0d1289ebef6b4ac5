//! NSCC, Ultra Ethernet's congestion control at the sender: a window that follows marks and queueing delay together,
//! and that drops to what was delivered when packets are trimmed.

use super::{Ack, CongestionControl, Path};
use roce_spec::time::{MICROSECOND, Picos};

/// The constants are tuned for 100 Gb/s and this round trip, and scale from there.
const REFERENCE_RTT: Picos = 12 * MICROSECOND;
const REFERENCE_BYTES: f64 = 150_000.0;
/// The largest window, in bandwidth-delay products.
const MAX_WINDOW: f64 = 1.5;
const GAMMA: f64 = 0.8;
const DELAY_GAIN: f64 = 0.0125;
/// A delay below this is that of an empty path.
const EMPTY_DELAY: f64 = MICROSECOND as f64;
/// Increases are added up, and applied after this many packets.
const PACKETS_PER_ADJUSTMENT: f64 = 8.0;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Parameters {
    /// The queueing delay that it aims at. `None` is three quarters of the fabric's base round trip.
    pub target_delay: Option<Picos>,
}

#[derive(Default)]
struct QuickAdapt {
    /// The end of the present period, and what has been delivered in it.
    until: Option<Picos>,
    delivered: f64,
    is_due: bool,
    /// What was on its way at the last adaptation. Its marks and trims are old news.
    ignored: f64,
}

/// Sizes are in bytes of payload, and delays in picoseconds.
pub(super) struct Nscc {
    path: Path,
    packet: f64,
    target: f64,
    /// The fabric's bandwidth-delay product over the reference.
    scale: f64,
    /// The least round trip that this flow has seen.
    base_rtt: Picos,
    window: f64,
    in_flight: f64,
    mean_delay: f64,
    /// The increase that is owed, times the window, and what has been acknowledged since the last one.
    owed: f64,
    acknowledged: f64,
    last_adjustment: Picos,
    last_decrease: Picos,
    /// What has been acknowledged in a row with no delay.
    undelayed: f64,
    is_rising_fast: bool,
    quick: QuickAdapt,
}

impl Nscc {
    pub fn new(parameters: Parameters, path: Path) -> Self {
        let product = path.bytes_in(path.base_rtt);
        Self {
            path,
            packet: path.packet_bytes.into(),
            target: parameters.target_delay.unwrap_or(path.base_rtt * 3 / 4) as f64,
            scale: product / REFERENCE_BYTES,
            base_rtt: path.base_rtt,
            window: MAX_WINDOW * product,
            in_flight: 0.0,
            mean_delay: 0.0,
            owed: 0.0,
            acknowledged: 0.0,
            last_adjustment: 0,
            last_decrease: 0,
            undelayed: 0.0,
            is_rising_fast: false,
            quick: QuickAdapt::default(),
        }
    }

    fn max_window(&self) -> f64 {
        MAX_WINDOW * self.path.bytes_in(self.base_rtt)
    }

    fn set_window(&mut self, bytes: f64) {
        self.window = bytes.min(self.max_window()).max(self.packet);
    }

    /// A long delay without a mark is that of one bad path, and counts for little.
    fn note_delay(&mut self, delay: f64, is_marked: bool) {
        let counted = if !is_marked && delay > self.target { self.base_rtt as f64 / 4.0 } else { delay };
        self.mean_delay += DELAY_GAIN * (counted - self.mean_delay);
    }

    /// Says whether that has dealt with the event.
    fn adapt_quickly(&mut self, now: Picos, is_marked: bool, delay: f64) -> bool {
        let mut is_done = is_marked && self.quick.ignored > 0.0;
        if !is_done && self.quick.until.is_none_or(|until| now > until) {
            let is_starved = self.quick.until.is_some() && self.quick.delivered < self.max_window() / 8.0;
            if is_starved && (self.quick.is_due || delay > 4.0 * self.target) {
                self.set_window(self.quick.delivered);
                (self.quick.ignored, self.quick.is_due, is_done) = (self.in_flight, false, true);
            }
            (self.quick.delivered, self.quick.until) = (0.0, Some(now + self.base_rtt + self.target as Picos));
        }
        if is_done {
            (self.owed, self.acknowledged) = (0.0, 0.0);
        }
        is_done
    }

    fn increase(&mut self, bytes: f64, delay: f64) {
        if delay >= self.target {
            self.owed += 5.0 * self.packet * self.scale * bytes;
            return;
        }
        self.undelayed = if delay < EMPTY_DELAY { self.undelayed + bytes } else { 0.0 };
        self.is_rising_fast = delay < EMPTY_DELAY && (self.is_rising_fast || self.undelayed > self.window);
        if self.is_rising_fast {
            self.set_window(self.window + self.scale / 4.0 * bytes);
        } else {
            self.owed += 4.0 * self.packet * self.scale * bytes * (self.target - delay) / REFERENCE_RTT as f64;
        }
    }

    fn decrease(&mut self, now: Picos) {
        (self.is_rising_fast, self.undelayed) = (false, 0.0);
        if self.mean_delay > self.target && now - self.last_decrease > self.base_rtt {
            self.set_window(self.window * (1.0 - GAMMA * (1.0 - self.target / self.mean_delay)).max(0.5));
            self.last_decrease = now;
        }
    }

    /// Pays what is owed, and once a round trip a little more, which makes flows converge.
    fn adjust(&mut self, now: Picos) {
        let is_late = now - self.last_adjustment >= self.path.base_rtt;
        if is_late || self.acknowledged > PACKETS_PER_ADJUSTMENT * self.packet {
            let extra = if is_late { 0.15 * self.packet * self.scale } else { 0.0 };
            self.set_window(self.window + self.owed / self.window + extra);
            (self.owed, self.acknowledged) = (0.0, 0.0);
            self.last_adjustment = if is_late { now } else { self.last_adjustment };
        }
    }
}

impl CongestionControl for Nscc {
    fn rate_bps(&mut self, _now: Picos) -> f64 {
        self.path.top_rate_bps
    }

    /// A whole packet must fit.
    fn window_bytes(&self) -> Option<u64> {
        Some((self.window - self.packet) as u64 + 1)
    }

    fn on_send(&mut self, _now: Picos, _wire_bytes: u32) {
        self.in_flight += self.packet;
    }

    fn needs_rtt(&self) -> bool {
        true
    }

    fn on_ack(&mut self, now: Picos, ack: &Ack) {
        let bytes = ack.bytes as f64;
        self.in_flight = ack.in_flight_bytes as f64;
        self.acknowledged += bytes;
        self.quick.delivered += bytes;
        self.quick.ignored -= bytes;
        self.base_rtt = self.base_rtt.min(ack.rtt.unwrap_or(Picos::MAX));
        let measured = ack.rtt.map(|rtt| (rtt - self.base_rtt) as f64);
        if let Some(delay) = measured {
            self.note_delay(delay, ack.ecn_echo);
        }
        let delay = measured.unwrap_or(self.mean_delay);
        if self.adapt_quickly(now, ack.ecn_echo, delay) {
            return;
        }
        // A mark with little delay is left to the choice of paths.
        match ack.ecn_echo {
            false => self.increase(bytes, delay),
            true if delay >= self.target => self.decrease(now),
            true => {}
        }
        self.adjust(now);
    }

    /// The packet met a full queue, which holds a round trip.
    fn on_loss(&mut self, now: Picos) {
        self.quick.ignored -= self.packet;
        self.quick.is_due = true;
        self.note_delay(self.path.base_rtt as f64, true);
        if !self.adapt_quickly(now, true, 0.0) {
            self.set_window(self.window - self.packet);
        }
        self.in_flight -= self.packet;
    }

    fn on_timeout(&mut self, _now: Picos) {
        self.set_window(self.window - self.packet);
    }
}

#[cfg(test)]
mod tests {
    use super::super::testing::{PATH, lone_ack};
    use super::*;

    #[test]
    fn a_trim_costs_a_packet_and_a_starved_flow_drops_to_what_it_delivered() {
        let mut nscc = Nscc::new(Parameters::default(), PATH);
        nscc.on_loss(10 * MICROSECOND);
        assert_eq!(nscc.window, 149_000.0);
        (0..5).for_each(|_| nscc.on_ack(11 * MICROSECOND, &lone_ack(PATH.base_rtt, true)));
        nscc.on_loss(25 * MICROSECOND);
        assert_eq!((nscc.window, nscc.window_bytes()), (5000.0, Some(4001)));
    }
}
