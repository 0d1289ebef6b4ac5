//! Congestion control: what sets the rate of a RoCE flow's sender.

pub mod dcqcn;
pub mod dctcp;
pub mod hpcc;
pub mod nscc;
pub mod pacer;
mod periodic;
pub mod timely;

use roce_model::packet::int::Stack;
use roce_spec::time::{Picos, SECOND};

/// One instance serves one flow. Calls come in time order.
///
/// There are no timer callbacks: an algorithm with timers works out which have expired when it is next called, which
/// costs a fabric nothing between frames.
pub trait CongestionControl: Send {
    /// The rate that sets the gap after the frame now leaving, in bits per second on the wire.
    fn rate_bps(&mut self, now: Picos) -> f64;

    /// A WRITE or SEND waits while this much of its payload is unacknowledged. It is always `None`, or never.
    fn window_bytes(&self) -> Option<u64> {
        None
    }

    /// A data frame that takes `wire_bytes` of the link has left.
    fn on_send(&mut self, _now: Picos, _wire_bytes: u32) {}

    /// Whether [`Ack::rtt`] is to be measured, which costs memory for each packet in flight.
    fn needs_rtt(&self) -> bool {
        false
    }

    /// Each ACK or NAK that is not stale. The sender of a READ's data gets none.
    fn on_ack(&mut self, _now: Picos, _ack: &Ack) {}

    /// The telemetry that the next ACK has brought back.
    fn on_stack(&mut self, _stack: &Stack) {}

    fn on_cnp(&mut self, _now: Picos) {}

    /// The receiver has missed a packet: a sequence error NAK has come, or a READ is asked for again.
    fn on_loss(&mut self, _now: Picos) {}

    /// The retransmission timer has expired.
    fn on_timeout(&mut self, _now: Picos) {}
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ack {
    /// The payload that it newly covers.
    pub bytes: u64,
    /// The payload that is still on its way.
    pub in_flight_bytes: u64,
    /// From the start of the newest packet that it covers to its own last bit. `None` after a retransmission.
    pub rtt: Option<Picos>,
    /// It has BECN set.
    pub ecn_echo: bool,
}

/// An algorithm with its parameters.
#[derive(Clone, Debug, PartialEq)]
pub enum Algorithm {
    None,
    Dcqcn(dcqcn::Parameters),
    Dctcp(dctcp::Parameters),
    Hpcc(hpcc::Parameters),
    Nscc(nscc::Parameters),
    Timely(timely::Parameters),
}

/// What a flow knows of its way before it has sent anything.
#[derive(Clone, Copy)]
pub struct Path {
    /// It may never go faster.
    pub top_rate_bps: f64,
    /// The longest round trip in the empty fabric.
    pub base_rtt: Picos,
    /// The payload of a full packet.
    pub packet_bytes: u32,
    /// The flow's own window, for an algorithm that takes one and has been given none.
    pub window_bytes: Option<u64>,
}

impl Path {
    fn bytes_in(&self, time: Picos) -> f64 {
        self.top_rate_bps * time as f64 / (8 * SECOND) as f64
    }

    /// Its own window, or else the bandwidth-delay product.
    fn full_window(&self) -> f64 {
        self.window_bytes.map_or(self.bytes_in(self.base_rtt), |bytes| bytes as f64)
    }
}

impl Algorithm {
    pub fn begin(&self, path: Path) -> Box<dyn CongestionControl> {
        match *self {
            Self::None => fixed(path.top_rate_bps, None),
            Self::Dcqcn(parameters) => match parameters.periodic {
                None => Box::new(dcqcn::Dcqcn::new(parameters, path.top_rate_bps)),
                Some(form) => {
                    let form = dcqcn::Periodic { window_bytes: form.window_bytes.or(path.window_bytes), ..form };
                    Box::new(periodic::PeriodicDcqcn::new(parameters, form, path.top_rate_bps))
                }
            },
            Self::Dctcp(parameters) => Box::new(dctcp::Dctcp::new(parameters, path)),
            Self::Hpcc(parameters) => Box::new(hpcc::Hpcc::new(parameters, path)),
            Self::Nscc(parameters) => Box::new(nscc::Nscc::new(parameters, path)),
            Self::Timely(parameters) => Box::new(timely::Timely::new(parameters, path)),
        }
    }

    pub fn name(&self) -> &'static str {
        match self {
            Self::None => "no congestion control",
            Self::Dcqcn(_) => "DCQCN",
            Self::Dctcp(_) => "DCTCP",
            Self::Hpcc(_) => "HPCC",
            Self::Nscc(_) => "NSCC",
            Self::Timely(_) => "TIMELY",
        }
    }

    /// Whether it learns of congestion from ACKs, and not from CNPs.
    pub fn needs_acks(&self) -> bool {
        !matches!(self, Self::None | Self::Dcqcn(_))
    }
}

/// Tells when a round trip is over: an ACK covers more than was on its way as it began.
#[derive(Default)]
struct Round {
    bytes_left: u64,
}

impl Round {
    /// If it ends, the next one begins.
    fn ends_with(&mut self, ack: &Ack) -> bool {
        let left = self.bytes_left.checked_sub(ack.bytes);
        self.bytes_left = left.unwrap_or(ack.in_flight_bytes);
        left.is_none()
    }
}

/// No congestion control, but perhaps a window.
pub(super) fn fixed(rate_bps: f64, window_bytes: Option<u64>) -> Box<dyn CongestionControl> {
    Box::new(Fixed { rate_bps, window_bytes })
}

struct Fixed {
    rate_bps: f64,
    window_bytes: Option<u64>,
}

impl CongestionControl for Fixed {
    fn rate_bps(&mut self, _now: Picos) -> f64 {
        self.rate_bps
    }

    fn window_bytes(&self) -> Option<u64> {
        self.window_bytes
    }
}

#[cfg(test)]
mod testing {
    use super::*;

    /// 100 Gb/s and 8 us, which hold 100 packets.
    pub const PATH: Path = Path { top_rate_bps: 100e9, base_rtt: 8_000_000, packet_bytes: 1000, window_bytes: None };

    /// One that ends a round trip of a single packet.
    pub fn lone_ack(rtt: Picos, ecn_echo: bool) -> Ack {
        Ack { bytes: 1000, in_flight_bytes: 0, rtt: Some(rtt), ecn_echo }
    }
}
