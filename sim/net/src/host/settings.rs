//! What a host's NIC is like, and what it is asked to send.

use super::congestion::{Algorithm, dcqcn, hpcc};
use roce_model::packet::roce::{Opcode, Place};
use roce_model::packet::tcp;
use roce_spec::int::Instruction;
use roce_spec::time::{MICROSECOND, MILLISECOND, NANOSECOND, Picos};
use roce_spec::wire::MIN_FRAME_BYTES;

/// The payload of a full TCP segment.
pub const TCP_SEGMENT_BYTES: u32 = 1460;

#[derive(Clone, Debug, PartialEq)]
pub struct Nic {
    pub transport: Transport,
    pub congestion: Algorithm,
    /// Whether its data asks each switch for its port, latency and queue.
    pub telemetry: bool,
    /// The payload of a full RoCE packet.
    pub path_mtu_bytes: u32,
    /// Transmit and receive together. The host acts on any frame but a pause this long after its last bit.
    pub latency: Picos,
    /// A WRITE or SEND asks for an ACK after this many packets, and at the end of each message.
    pub ack_every: u64,
    pub timeout: Picos,
    /// How often a flow tries again with no ACK of new data in between.
    pub retries: u32,
    /// The least time between two CNPs of one flow.
    pub cnp_interval: Picos,
    pub cnp_dscp: u8,
    pub obey_pause: bool,
    /// The DSCP of ACKs, NAKs and READ requests, if it is not that of their flow.
    pub ack_dscp: Option<u8>,
    /// Whether a pause holds those frames and CNPs too.
    pub acks_obey_pause: bool,
    /// The most that a TCP flow may have unacknowledged.
    pub tcp_window_bytes: u64,
}

/// How a WRITE or a SEND recovers from a loss, and which paths it takes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Transport {
    /// Go-back-N, on one path.
    #[default]
    Rc,
    /// Selective repeat, on one path.
    Irn,
    /// Selective repeat, with a path for each packet.
    Uet,
}

/// What the two ends of a flow agree on. By default it is plain RoCE with CNPs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Protocol {
    pub transport: Transport,
    /// A mark comes back in an ACK, and not as a CNP.
    pub echoes_marks: bool,
    /// What the data asks of each switch, and whether ACKs bring the answers back.
    pub instructions: u16,
    pub echoes_stack: bool,
}

impl Default for Nic {
    fn default() -> Self {
        Self {
            transport: Transport::Rc,
            congestion: Algorithm::Dcqcn(dcqcn::Parameters::PAPER),
            telemetry: false,
            path_mtu_bytes: 1024,
            latency: 450 * NANOSECOND,
            ack_every: 1,
            timeout: 4 * MILLISECOND,
            retries: 7,
            cnp_interval: 50 * MICROSECOND,
            cnp_dscp: 48,
            obey_pause: true,
            ack_dscp: None,
            acks_obey_pause: true,
            tcp_window_bytes: 1 << 20,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Source,
    Destination,
}

impl Nic {
    /// That of the WRITEs and SENDs that it sends to another host across the fabric.
    pub fn protocol(&self) -> Protocol {
        let echoes_stack = matches!(self.congestion, Algorithm::Hpcc(_));
        let monitored = Instruction::Ports.mask() | Instruction::Latency.mask() | Instruction::Queue.mask();
        Protocol {
            transport: self.transport,
            echoes_marks: self.congestion.needs_acks(),
            instructions: if self.telemetry { monitored } else { 0 }
                | if echoes_stack { hpcc::INSTRUCTIONS } else { 0 },
            echoes_stack,
        }
    }

    /// The DSCP of what one end of a flow sends.
    pub fn dscp(&self, transfer: &Transfer, role: Role) -> u8 {
        self.ack_dscp.filter(|_| role == Role::Destination).unwrap_or(transfer.dscp)
    }
}

/// A broken NIC that keeps asking its switch to pause.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Storm {
    pub start: Picos,
    /// `Picos::MAX` for a storm that never ends.
    pub end: Picos,
    pub interval: Picos,
    /// Bit N pauses priority N.
    pub priorities: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FlowKind {
    Write,
    Send,
    Read,
    Tcp,
}

impl FlowKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Write => "write",
            Self::Send => "send",
            Self::Read => "read",
            Self::Tcp => "tcp",
        }
    }

    pub fn is_roce(self) -> bool {
        self != Self::Tcp
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Amount {
    Bytes(u64),
    /// New messages begin until this time.
    Until(Picos),
}

/// Data that goes one way between two hosts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Transfer {
    pub kind: FlowKind,
    pub amount: Amount,
    pub start: Picos,
    pub dscp: u8,
    /// The payload of a full packet.
    pub packet_bytes: u32,
    /// A TCP flow's messages are its segments.
    pub message_bytes: u32,
    /// A limit below the link's rate, in bits per second on the wire.
    pub rate_bps: Option<u64>,
    /// The most payload that it may have unacknowledged, under a congestion control that takes a window.
    pub window_bytes: Option<u64>,
}

impl Transfer {
    pub fn delayed(self, delay: Picos) -> Self {
        let amount = if let Amount::Until(end) = self.amount { Amount::Until(end + delay) } else { self.amount };
        Self { start: self.start + delay, amount, ..self }
    }

    /// The length of the frame that carries `payload_bytes` at `place` in a message.
    pub fn frame_bytes(&self, place: Place, payload_bytes: u32) -> u32 {
        let length = match self.kind {
            FlowKind::Write => Opcode::Write(place).frame_bytes(payload_bytes),
            FlowKind::Send => Opcode::Send(place).frame_bytes(payload_bytes),
            FlowKind::Read => Opcode::ReadResponse(place).frame_bytes(payload_bytes),
            FlowKind::Tcp => tcp::frame_bytes(payload_bytes),
        };
        length.max(MIN_FRAME_BYTES)
    }

    pub fn longest_frame_bytes(&self) -> u32 {
        self.frame_bytes(Place::First, self.packet_bytes.min(self.message_bytes))
    }
}
