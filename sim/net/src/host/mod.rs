//! A host with one NIC, which sends and receives any number of RoCEv2 and TCP-like flows and obeys pauses.
//!
//! It acts on a frame the NIC's latency after its last bit, and takes as long to stop for a pause as 802.3 allows. Of
//! things that happen at the same time, arrivals come first, then timeouts, then sending.
//!
//! A connection has a transport (`endpoint`) and a [`congestion`] control, each behind a trait. So are RC's
//! `loss_recovery`, and the `path_selection` of the `selective` transports.

pub mod congestion;
mod connection;
mod contributor;
mod endpoint;
mod events;
mod loss_recovery;
mod path_selection;
mod rank;
mod read;
mod receive;
mod retry_timer;
mod rtt;
mod segmentation;
mod selective;
mod server_link;
pub mod settings;
mod stats;
mod tcp;
mod telemetry;
mod transmit;
mod tx_scheduler;
mod write_send;

pub use connection::{Binding, MAX_TCP_FLOWS};
pub use events::{FlowEvent, FrameId, HostContext};
pub use read::MAX_OUTSTANDING_READS;
pub use settings::Role;
pub use stats::{FlowStats, Status};
pub use telemetry::Route;

use crate::pending_pauses::PendingPauses;
use crate::scenario::{Servers, host_with};
use congestion::Path;
use connection::Connection;
use roce_model::frame::Frame;
use roce_model::packet::pause::Pause;
use roce_model::packet::{Address, Packet};
use roce_model::prefetch::{prefetch_all, prefetch_front, prefetch_headers, prefetch_whole};
use roce_spec::settings::{PauseKind, Trim};
use roce_spec::time::{LineRate, Picos};
use server_link::ServerLink;
use settings::{Nic, Storm, Transfer};
use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};
use std::sync::Arc;
use tx_scheduler::{TxClass, TxScheduler};

/// A host's link, and what its NIC has agreed with the port at the other end.
#[derive(Clone, Debug)]
pub struct Attachment {
    pub address: Address,
    pub rate_bps: u64,
    pub cnp_priority: u8,
    pub pause: PauseKind,
    /// The longest round trip in the empty fabric.
    pub base_rtt: Picos,
    /// The UDP port that announces INT, if any NIC asks for that.
    pub int_port: Option<u16>,
    /// The ways in which switches trim frames.
    pub trims: Arc<[Trim]>,
    /// The links inside its server, if it is in one.
    pub servers: Option<Servers>,
    /// Whether frames carry their payload and ICRC. It changes no timing.
    pub real_bytes: bool,
}

pub struct Host {
    nic: Nic,
    attachment: Attachment,
    rate: LineRate,
    storm: Option<Storm>,
    connections: Vec<Connection>,
    ranks: Vec<rank::Rank>,
    /// Frames by the time at which the host acts on them, and pauses by that of their last bit.
    arrivals: VecDeque<(Picos, Frame)>,
    arriving_pauses: VecDeque<(Picos, Pause)>,
    server_link: Option<Box<ServerLink>>,
    timers: BinaryHeap<Reverse<(Picos, usize)>>,
    tx_scheduler: TxScheduler,
    pauses: PendingPauses,
    cnp_queue: usize,
    /// Nothing can be sent before this: the end of the last frame, or the last event.
    link_free: Picos,
    identification: u16,
}

impl Host {
    pub fn new(nic: Nic, storm: Option<Storm>, attachment: Attachment) -> Self {
        let mut tx_scheduler = TxScheduler::new(nic.acks_obey_pause);
        Self {
            cnp_queue: tx_scheduler.queue(attachment.cnp_priority, TxClass::Cnp),
            rate: LineRate::from_bps(attachment.rate_bps),
            pauses: PendingPauses::of_nic(attachment.rate_bps),
            server_link: attachment.servers.map(|servers| Box::new(ServerLink::new(servers))),
            nic,
            attachment,
            storm,
            connections: Vec::new(),
            ranks: Vec::new(),
            arrivals: VecDeque::new(),
            arriving_pauses: VecDeque::new(),
            timers: BinaryHeap::new(),
            tx_scheduler,
            link_free: 0,
            identification: 0,
        }
    }

    /// Adds one end of a flow. Connections are numbered from 0 in the order of these calls.
    pub fn connect(&mut self, binding: Binding, transfer: &Transfer) {
        self.connect_idle(binding, transfer);
        self.reschedule(0, self.connections.len() - 1);
    }

    /// The same for a flow that does nothing until [`Self::begin`].
    pub(crate) fn connect_idle(&mut self, binding: Binding, transfer: &Transfer) {
        let class = if binding.role == Role::Source { TxClass::Data } else { TxClass::Control };
        let server_link = self.server_link.as_mut().filter(|_| binding.is_inside_server);
        let queue =
            server_link.map_or(&mut self.tx_scheduler, |link| &mut link.tx_scheduler).queue(binding.priority, class);
        self.connections.push(self.connection(binding, transfer, queue));
    }

    fn connection(&self, binding: Binding, transfer: &Transfer, queue: usize) -> Connection {
        let server_link = self.server_link.as_ref().filter(|_| binding.is_inside_server);
        let link_bps = server_link.map_or(self.attachment.rate_bps, |link| link.servers.rate_bps);
        let top_bps = transfer.rate_bps.map_or(link_bps, |limit| limit.min(link_bps)) as f64;
        let congestion = (binding.role == Role::Source).then(|| match server_link {
            Some(link) => congestion::fixed(top_bps, Some(link.credit_bytes())),
            None if transfer.kind.is_roce() => self.nic.congestion.begin(Path {
                top_rate_bps: top_bps,
                base_rtt: self.attachment.base_rtt,
                packet_bytes: transfer.packet_bytes.min(transfer.message_bytes),
                window_bytes: transfer.window_bytes,
            }),
            None => congestion::fixed(top_bps, None),
        });
        Connection::new(binding, transfer, &self.nic, &self.attachment, congestion, queue)
    }

    /// `transfer` has the flow's real start, which must not have passed.
    pub(crate) fn begin(&mut self, number: usize, transfer: &Transfer) {
        let Connection { binding, queue, .. } = self.connections[number];
        self.connections[number] = self.connection(binding, transfer, queue);
        self.reschedule(0, number);
    }

    pub fn stats(&self, connection: usize) -> FlowStats {
        self.connections[connection].stats
    }

    /// The number of the connection that a packet is for, in the host that it is addressed to.
    pub fn connection_for(packet: &Packet) -> Option<usize> {
        Connection::addressed_by(packet)
    }

    pub fn flow_of(&self, connection: usize) -> Option<usize> {
        Some(self.connections.get(connection)?.binding.flow)
    }

    /// A hint that it is about to run.
    #[inline]
    pub(crate) fn prefetch(&self) {
        const FEW: usize = 4;
        prefetch_whole(self);
        prefetch_all(&self.connections[..self.connections.len().min(FEW)]);
        prefetch_front(&self.arrivals, FEW);
    }

    /// Gives the host a frame, in order, and returns when it acts on it.
    #[inline]
    pub fn receive(&mut self, start: Picos, frame: Frame) -> Picos {
        let end = start + self.rate.last_bit_time(frame.length());
        if let Some(pause) = Pause::read(&frame) {
            self.arriving_pauses.extend((self.nic.obey_pause && !frame.bad).then_some((end, pause)));
            return end;
        }
        self.arrivals.push_back((end + self.nic.latency, frame));
        end + self.nic.latency
    }

    pub(crate) fn receive_inside_server(&mut self, arrival: Picos, frame: Frame) {
        if let Some((link, (l2l3, _))) = self.server_link.as_mut().zip(Packet::read(&frame)) {
            link.receive(arrival, host_with(l2l3.source.ip), frame);
        }
    }

    /// Does all that is due before `until`, and returns when more is, or `Picos::MAX`.
    pub fn advance(&mut self, until: Picos, context: &mut impl HostContext) -> Picos {
        self.arrivals.iter().take_while(|(end, _)| *end < until).for_each(|(_, frame)| prefetch_headers(frame.head()));
        loop {
            let arrival = self.arrivals.front().map_or(Picos::MAX, |&(end, _)| end);
            let pause = self.arriving_pauses.front().map_or(Picos::MAX, |&(end, _)| end);
            let timer = self.timers.peek().map_or(Picos::MAX, |first| first.0.0);
            let inside = self.server_link.as_ref().map_or(Picos::MAX, |link| link.next_event());
            let next_send = self.tx_scheduler.earliest().min(self.storm.map_or(Picos::MAX, |storm| storm.start));
            let now = arrival.min(pause).min(timer).min(inside).min(next_send.max(self.link_free));
            if now >= until {
                return now;
            }
            self.link_free = self.link_free.max(now);
            if now == arrival {
                if let Some((_, frame)) = self.arrivals.pop_front().filter(|(_, frame)| !frame.bad) {
                    self.receive_frame(now, &frame, context);
                }
            } else if now == pause {
                if let Some((_, pause)) = self.arriving_pauses.pop_front() {
                    self.pauses.on_pause(now, pause);
                }
                self.obey_pauses(now);
            } else if now == timer {
                self.expire_timer(now, context);
            } else if now == inside {
                self.run_server_link(now, context);
            } else if let Some(frame) = self.storm_frame(now).or_else(|| self.next_frame(now, context)) {
                self.link_free = now + self.rate.frame_time(frame.length());
                context.send(now, frame);
            }
        }
    }

    fn run_server_link(&mut self, now: Picos, context: &mut impl HostContext) {
        let Some(link) = &mut self.server_link else { return };
        if let Some(frame) = link.take_arrival(now) {
            return self.receive_frame(now, &frame, context);
        }
        let Some((_, number)) = link.tx_scheduler.dequeue(now) else { return };
        if let Some((frame, link)) = self.transmit(now, number, context).zip(self.server_link.as_mut()) {
            let peer = host_with(self.connections[number].binding.peer.ip);
            context.send_inside_server(link.send(now, &frame), peer, frame);
        }
    }

    /// Gives a connection the place in the scheduler and the timer that it now needs. Those it no longer needs lapse
    /// when they come up.
    fn reschedule(&mut self, now: Picos, number: usize) {
        let connection = &mut self.connections[number];
        if !connection.is_queued && connection.has_packet() {
            connection.is_queued = true;
            connection.not_before = connection.not_before.max(now);
            let server_link = self.server_link.as_mut().filter(|_| connection.binding.is_inside_server);
            let scheduler = server_link.map_or(&mut self.tx_scheduler, |link| &mut link.tx_scheduler);
            scheduler.enqueue(connection.queue, connection.not_before, number);
        }
        if let Some(deadline) = connection.deadline().filter(|&deadline| deadline < connection.timer) {
            connection.timer = deadline;
            self.timers.push(Reverse((deadline, number)));
        }
    }

    fn expire_timer(&mut self, now: Picos, context: &mut impl HostContext) {
        let Some(Reverse((_, number))) = self.timers.pop() else { return };
        let connection = &mut self.connections[number];
        if connection.timer != now {
            return;
        }
        connection.timer = Picos::MAX;
        if connection.deadline() == Some(now) {
            connection.time_out(now);
            if !connection.is_running() {
                context.record_event(now, connection.binding.flow, FlowEvent::Ended);
            }
        }
        self.reschedule(now, number);
    }

    /// Reports a data frame of a connection that crosses the fabric, where it may be overtaken.
    #[inline]
    fn record_frame(&self, now: Picos, number: usize, event: Option<FlowEvent>, context: &mut impl HostContext) {
        let binding = &self.connections[number].binding;
        if let Some(event) = event.filter(|_| !binding.is_inside_server) {
            context.record_event(now, binding.flow, event);
        }
    }

    #[inline]
    fn obey_pauses(&mut self, now: Picos) {
        self.pauses.apply(now, &mut self.tx_scheduler.paused_until);
    }
}
