//! What a host asks of either end of a flow.

use super::congestion::Ack;
use super::stats::FlowStats;
use roce_model::packet::Packet;
use roce_model::packet::roce::Roce;
use roce_spec::time::Picos;
use std::any::Any;

/// What a packet tells the source of a flow's data about its path.
#[derive(Default)]
pub(super) struct Feedback {
    pub ack: Option<Ack>,
    /// The peer has missed a packet.
    pub loss: bool,
}

/// One end of a flow. The host asks `has_packet` and `deadline` again after every other call. It fills in the ports
/// and the queue pair of each packet, and sees to pacing, pauses and CNPs.
pub(super) trait Endpoint: Any + Send {
    fn has_packet(&self) -> bool;

    /// The next packet, which `has_packet` has promised.
    fn transmit(&mut self, now: Picos, stats: &mut FlowStats) -> Packet;

    fn receive(&mut self, now: Picos, packet: &Packet, stats: &mut FlowStats) -> Feedback;

    /// A switch has cut the payload off this packet.
    fn on_trimmed(&mut self, _packet: &Roce) {}

    fn deadline(&self) -> Option<Picos> {
        None
    }

    fn time_out(&mut self, _stats: &mut FlowStats) {}

    /// From now on, each [`Ack`] has the round trip if the transport can tell it.
    fn measure_rtt(&mut self) {}

    /// The payload that is unacknowledged, or 0 if no ACK has been asked for.
    fn awaited_bytes(&self) -> u64 {
        0
    }
}

/// The end that sends the data of a WRITE or a SEND.
pub(super) trait Sender: Endpoint {
    /// How many packets from the first on are acknowledged.
    fn acknowledged(&self) -> u64;

    /// Holds back all but the first `packets`.
    fn release(&mut self, packets: u64);
}
