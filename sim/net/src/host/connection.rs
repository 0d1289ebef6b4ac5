//! One end of a flow inside its host: the transport, with its addresses, its pacing and its CNPs.

use super::congestion::CongestionControl;
use super::endpoint::{Endpoint, Sender};
use super::path_selection::source_port;
use super::settings::{FlowKind, Nic, Protocol, Role, Transfer, Transport};
use super::stats::{FlowStats, Status};
use super::{Attachment, read, selective, tcp, write_send};
use roce_model::packet::int::Stack;
use roce_model::packet::{Address, Packet};
use roce_spec::time::{Picos, SECOND};

/// A connection's number in its host, plus one of these, is its queue pair or its TCP port.
const FIRST_QUEUE_PAIR: u32 = 0x100;
const FIRST_TCP_PORT: u16 = 49_152;

/// How many TCP flows a host has ports for. They must be its first connections.
pub const MAX_TCP_FLOWS: usize = (u16::MAX - FIRST_TCP_PORT) as usize + 1;

/// Who is at the two ends of a connection.
#[derive(Clone, Copy, Debug)]
pub struct Binding {
    pub flow: usize,
    pub role: Role,
    /// The other host's IP address, with the MAC address of the first hop toward it.
    pub peer: Address,
    /// The number of the flow's other end in its own host.
    pub peer_connection: usize,
    /// The priority whose pauses hold back what this end sends.
    pub priority: u8,
    /// Picks the UDP source port.
    pub entropy: u16,
    pub is_inside_server: bool,
    pub protocol: Protocol,
}

impl Binding {
    pub(super) fn sender(&self, transfer: &Transfer, nic: &Nic, attachment: &Attachment) -> Box<dyn Sender> {
        if self.protocol.transport == Transport::Rc {
            return Box::new(<write_send::Requester>::new(transfer, nic));
        }
        Box::new(selective::Requester::new(transfer, nic, attachment, self.entropy))
    }
}

pub(super) struct Connection {
    pub binding: Binding,
    pub dscp: u8,
    pub endpoint: Box<dyn Endpoint>,
    pub stats: FlowStats,
    /// Only the source of the data has one.
    pub congestion: Option<Box<dyn CongestionControl>>,
    has_window: bool,
    /// The flow's start, and after that the end of the gap that its rate asks for.
    pub not_before: Picos,
    pub queue: usize,
    pub is_queued: bool,
    /// When the host will next look at the endpoint's deadline.
    pub timer: Picos,
    pub cnp_is_queued: bool,
    pub cnp_not_before: Picos,
    /// The collective's worker that it serves, among those of its host.
    pub rank: Option<u32>,
    /// The telemetry of the last data, for the ACKs to bring back.
    pub stack: Option<Box<Stack>>,
}

impl Connection {
    pub fn new(
        binding: Binding,
        transfer: &Transfer,
        nic: &Nic,
        attachment: &Attachment,
        congestion: Option<Box<dyn CongestionControl>>,
        queue: usize,
    ) -> Self {
        let endpoint: Box<dyn Endpoint> = match (transfer.kind, binding.role) {
            (FlowKind::Write | FlowKind::Send, Role::Source) => binding.sender(transfer, nic, attachment),
            _ if binding.protocol.transport != Transport::Rc => {
                Box::new(selective::Responder::new(attachment.base_rtt))
            }
            (FlowKind::Write | FlowKind::Send, Role::Destination) => Box::new(<write_send::Responder>::default()),
            (FlowKind::Read, Role::Source) => Box::new(read::Responder::new(transfer)),
            (FlowKind::Read, Role::Destination) => Box::new(<read::Requester>::new(transfer, nic)),
            (FlowKind::Tcp, Role::Source) => Box::new(tcp::Sender::new(transfer, nic)),
            (FlowKind::Tcp, Role::Destination) => Box::new(tcp::Receiver::default()),
        };
        let mut connection = Self {
            binding,
            dscp: nic.dscp(transfer, binding.role),
            endpoint,
            stats: FlowStats::default(),
            has_window: congestion.as_ref().is_some_and(|congestion| congestion.window_bytes().is_some()),
            congestion,
            not_before: transfer.start,
            queue,
            is_queued: false,
            timer: Picos::MAX,
            cnp_is_queued: false,
            cnp_not_before: 0,
            rank: None,
            stack: None,
        };
        connection.ask_for_rtt();
        connection
    }

    /// Replaces the transport, before the flow has begun.
    pub fn set_endpoint(&mut self, endpoint: Box<dyn Endpoint>) {
        self.endpoint = endpoint;
        self.ask_for_rtt();
    }

    fn ask_for_rtt(&mut self) {
        if self.congestion.as_ref().is_some_and(|congestion| congestion.needs_rtt()) {
            self.endpoint.measure_rtt();
        }
    }

    /// Gives a packet to the transport, and what that learns of the path to the congestion control.
    #[inline]
    pub fn receive(&mut self, now: Picos, packet: &Packet) {
        let feedback = self.endpoint.receive(now, packet, &mut self.stats);
        let Some(congestion) = &mut self.congestion else { return };
        if let Some(ack) = &feedback.ack {
            congestion.on_ack(now, ack);
        }
        if feedback.loss {
            congestion.on_loss(now);
        }
    }

    /// The transport's deadline has come, which need not be that of its retransmission timer.
    pub fn time_out(&mut self, now: Picos) {
        let before = self.stats.timeouts;
        self.endpoint.time_out(&mut self.stats);
        if let Some(congestion) = self.congestion.as_mut().filter(|_| self.stats.timeouts > before) {
            congestion.on_timeout(now);
        }
    }

    /// The number of the connection that a packet is for.
    pub fn addressed_by(packet: &Packet) -> Option<usize> {
        match packet {
            Packet::Roce(roce) => roce.queue_pair.checked_sub(FIRST_QUEUE_PAIR).map(|number| number as usize),
            Packet::Tcp(segment) => segment.destination_port.checked_sub(FIRST_TCP_PORT).map(usize::from),
        }
    }

    /// Fills in what leads `packet` from connection `number` to its peer. Selective repeat has its own source ports.
    pub fn address(&self, number: usize, packet: &mut Packet) {
        match packet {
            Packet::Roce(roce) => {
                if roce.source_port == 0 {
                    roce.source_port = source_port(self.binding.entropy);
                }
                roce.queue_pair = FIRST_QUEUE_PAIR + self.binding.peer_connection as u32;
            }
            Packet::Tcp(segment) => {
                segment.source_port = FIRST_TCP_PORT + number as u16;
                segment.destination_port = FIRST_TCP_PORT + self.binding.peer_connection as u16;
            }
        }
    }

    /// Sends its packets to a peer that is not a host.
    pub fn redirect(&mut self, peer: Address, queue_pair: u32) {
        (self.binding.peer, self.binding.peer_connection) = (peer, (queue_pair - FIRST_QUEUE_PAIR) as usize);
    }

    pub fn is_running(&self) -> bool {
        self.stats.status == Status::Running
    }

    pub fn has_packet(&self) -> bool {
        self.is_running() && self.endpoint.has_packet() && !(self.has_window && self.window_is_full())
    }

    fn window_is_full(&self) -> bool {
        let window_bytes = self.congestion.as_ref().and_then(|congestion| congestion.window_bytes());
        window_bytes.is_some_and(|bytes| self.endpoint.awaited_bytes() >= bytes.max(1))
    }

    pub fn deadline(&self) -> Option<Picos> {
        self.endpoint.deadline().filter(|_| self.is_running())
    }

    /// Sets the gap after a frame. It counts from when the frame was due, so that waiting behind another flow's frame
    /// costs no rate, but a longer wait earns no burst.
    pub fn pace(&mut self, now: Picos, wire_bytes: u32) {
        let Some(congestion) = &mut self.congestion else { return };
        congestion.on_send(now, wire_bytes);
        let gap = (f64::from(wire_bytes) * (8 * SECOND) as f64 / congestion.rate_bps(now)) as Picos;
        self.not_before = self.not_before.saturating_add(gap).max(now);
    }
}
