//! A host's link to the others in its server. It has credits in place of pauses, and so loses nothing.

use super::tx_scheduler::TxScheduler;
use crate::scenario::Servers;
use roce_model::frame::Frame;
use roce_spec::time::{LineRate, Picos};
use std::collections::BTreeMap;

/// A flow has credits for two round trips, and for this much more.
const SPARE_CREDIT_BYTES: u64 = 16 << 10;

pub(super) struct ServerLink {
    pub servers: Servers,
    rate: LineRate,
    pub tx_scheduler: TxScheduler,
    tx_free: Picos,
    /// By when each would arrive if it were alone, and by its sender.
    arrivals: BTreeMap<(Picos, usize), Frame>,
    /// When the last frame arrived.
    rx_free: Picos,
}

impl ServerLink {
    pub fn new(servers: Servers) -> Self {
        let (rate, tx_scheduler) = (LineRate::from_bps(servers.rate_bps), TxScheduler::new(false));
        Self { servers, rate, tx_scheduler, tx_free: 0, arrivals: BTreeMap::new(), rx_free: 0 }
    }

    pub fn credit_bytes(&self) -> u64 {
        self.rate.bytes_in(4 * self.servers.latency) + SPARE_CREDIT_BYTES
    }

    pub fn receive(&mut self, at: Picos, sender: usize, frame: Frame) {
        self.arrivals.insert((at, sender), frame);
    }

    fn next_arrival(&self) -> Picos {
        let arrival =
            |(&(at, _), frame): (&(Picos, usize), &Frame)| at.max(self.rx_free + self.rate.frame_time(frame.length()));
        self.arrivals.first_key_value().map_or(Picos::MAX, arrival)
    }

    /// When a frame next arrives or can leave.
    pub fn next_event(&self) -> Picos {
        self.next_arrival().min(self.tx_scheduler.earliest().max(self.tx_free))
    }

    /// The frame that arrives at `now`, if one does.
    pub fn take_arrival(&mut self, now: Picos) -> Option<Frame> {
        (self.next_arrival() == now).then(|| self.rx_free = now)?;
        self.arrivals.pop_first().map(|(_, frame)| frame)
    }

    /// Gives the time at which a frame that starts now arrives, if it is alone.
    pub fn send(&mut self, now: Picos, frame: &Frame) -> Picos {
        self.tx_free = now + self.rate.frame_time(frame.length());
        self.tx_free + self.servers.latency
    }
}
