//! What a host reports to the fabric: its frames, and the events of its flows.

use super::Route;
use super::segmentation::PSN_MASK;
use roce_model::frame::Frame;
use roce_model::packet::{L2L3Header, Packet};
use roce_spec::time::Picos;

pub trait HostContext {
    fn send(&mut self, start: Picos, frame: Frame);
    /// A frame for another host of the same server, which it reaches at `arrival` if it is alone.
    fn send_inside_server(&mut self, arrival: Picos, host: usize, frame: Frame);
    fn record_event(&mut self, now: Picos, flow: usize, event: FlowEvent);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FlowEvent {
    /// A data frame has left its source.
    Sent(FrameId),
    /// A data frame has reached its destination unharmed, which may not keep it.
    Arrived(FrameId),
    Delivered {
        bytes: u64,
    },
    /// A data frame arrived with CE.
    Marked,
    CnpReceived,
    /// What a data frame has brought from the last switch of `route`.
    Hop {
        route: Route,
        latency_ns: u32,
        queue_bytes: u32,
    },
    /// It has finished, or given up.
    Ended,
}

/// Tells a data frame from the others of its flow, and from its own retransmissions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FrameId {
    identification: u16,
    sequence: u32,
}

impl FrameId {
    pub(super) fn of(l2l3: &L2L3Header, packet: &Packet) -> Option<Self> {
        let sequence = match packet {
            Packet::Roce(roce) => roce.psn & PSN_MASK,
            Packet::Tcp(segment) => segment.sequence,
        };
        (packet.payload_bytes() > 0).then_some(Self { identification: l2l3.identification, sequence })
    }
}
