//! Congestion control: what sets the rate of a RoCE flow's sender.

pub mod dcqcn;
mod periodic;

use roce_spec::time::Picos;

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
}

impl Algorithm {
    /// The state of a flow that may never go faster than `top_rate_bps`. `window_bytes` is the flow's own window, for
    /// an algorithm that takes one and has been given none.
    pub fn begin(&self, top_rate_bps: f64, window_bytes: Option<u64>) -> Box<dyn CongestionControl> {
        match self {
            Self::None => fixed(top_rate_bps, None),
            Self::Dcqcn(parameters) => match parameters.periodic {
                None => Box::new(dcqcn::Dcqcn::new(*parameters, top_rate_bps)),
                Some(form) => {
                    let form = dcqcn::Periodic { window_bytes: form.window_bytes.or(window_bytes), ..form };
                    Box::new(periodic::PeriodicDcqcn::new(*parameters, form, top_rate_bps))
                }
            },
        }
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
