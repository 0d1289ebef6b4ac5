//! Some switches and hosts, and the wires that leave them: what one thread works on at a time.

use super::FabricError;
use super::mailbox::{Inbox, Kind, Mailbox, Message, Outgoing, RxPort};
use super::order::{Departed, OrderWatch};
use super::partition::{NodeLocation, Partition};
use super::switch::Switch;
use super::tap::Captured;
use super::trace::Trace;
use super::wire::Wire;
use crate::host::{FlowEvent, Host, HostContext};
use crate::scenario::{End, Scenario, WireId};
use roce_model::engine::Departure;
use roce_model::frame::Frame;
use roce_model::packet;
use roce_model::prefetch::prefetch_whole;
use roce_spec::time::Picos;
use std::collections::BTreeMap;
use std::sync::Arc;

/// A fabric of so many links stays in the processor's cache, and gains nothing by prefetching.
const CACHED_LINKS: usize = 128;
/// So many messages stay in the cache until they are sent.
const MAX_OUTGOING: usize = 256;

/// One round: no node can affect another before `until`.
#[derive(Clone, Copy)]
pub(super) struct Window {
    pub until: Picos,
    /// Frames that start from here on are held back.
    pub epoch_end: Picos,
    pub hosts_run: bool,
}

/// What all shards are made from.
pub(super) struct Plan<'a> {
    pub scenario: &'a Scenario,
    pub partition: &'a Partition,
    /// By switch.
    pub is_pin_level: Vec<bool>,
    /// For each flow of a routed fabric, the shard of its destination.
    pub flow_shards: Option<Arc<[u32]>>,
    pub capture: bool,
}

#[repr(align(128))]
pub(super) struct Shard<'a> {
    pub nodes: Nodes<'a>,
    /// For each node, the transmit port of its port 0.
    first_tx_ports: Vec<usize>,
    pub tx_ports: Vec<TxPort>,
    pub recorder: ShardRecorder,
    pub captured: Option<Vec<Captured>>,
    incoming: Inbox,
    /// The fabric does not fit in the processor's cache.
    is_large: bool,
    /// The first error, after which the shard stands still.
    pub error: Option<FabricError>,
}

/// They are numbered with the switches first.
#[derive(Default)]
pub(super) struct Nodes<'a> {
    pub switches: Vec<Switch<'a>>,
    pub hosts: Vec<Host>,
    /// When each must next run.
    wakes: Vec<Picos>,
}

pub(super) struct TxPort {
    pub id: WireId,
    pub wire: Wire,
    shard: u32,
    rx_port: RxPort,
    takes_previews: bool,
}

/// Records the frames and flow events of one shard.
pub(super) struct ShardRecorder {
    shard: u32,
    /// The frames of the node that is running.
    sent: Vec<Departure>,
    outgoing: Outgoing,
    hosts: Arc<[NodeLocation]>,
    pub trace: Trace,
    pub order: OrderWatch,
    flow_shards: Option<Arc<[u32]>>,
    /// The flows that have ended in this round and when, if any may be waited for.
    pub ended: Option<Vec<(usize, Picos)>>,
    /// For a time series: each flow's bytes in this interval.
    pub deliveries: Option<BTreeMap<usize, u64>>,
}

impl<'a> Shard<'a> {
    pub fn new(plan: &Plan, number: usize) -> Self {
        let recorder = ShardRecorder {
            shard: number as u32,
            sent: Vec::new(),
            outgoing: Outgoing::new(plan.partition.phases.len()),
            hosts: plan.partition.hosts.clone(),
            trace: Trace::new(plan.scenario),
            order: OrderWatch::default(),
            flow_shards: plan.flow_shards.clone(),
            ended: (!plan.scenario.tasks.is_empty()).then(Vec::new),
            deliveries: None,
        };
        let (nodes, first_tx_ports, tx_ports, incoming) = Default::default();
        Self {
            nodes,
            first_tx_ports,
            tx_ports,
            recorder,
            captured: plan.capture.then(Vec::new),
            incoming,
            is_large: plan.scenario.links.len() > CACHED_LINKS,
            error: None,
        }
    }

    /// All switches are added before any host.
    pub fn add_switch(&mut self, plan: &Plan, switch: Switch<'a>) {
        self.add_node(plan, &switch.plan.wires);
        self.nodes.switches.push(switch);
    }

    pub fn add_host(&mut self, plan: &Plan, host: Host, wire: WireId) {
        self.add_node(plan, &[wire]);
        self.nodes.hosts.push(host);
    }

    fn add_node(&mut self, plan: &Plan, wires: &[WireId]) {
        self.first_tx_ports.push(self.tx_ports.len());
        self.nodes.wakes.push(0);
        self.tx_ports.extend(wires.iter().map(|&id| {
            let receiver = plan.scenario.receiver(id);
            let (port, takes_previews) = match receiver {
                End::Port { switch, port } => (port as u8, plan.is_pin_level[switch]),
                End::Host(_) => (0, false),
            };
            let location = plan.partition.location(receiver);
            let rx_port = RxPort { node: location.node, port };
            TxPort { id, wire: Wire::new(plan.scenario, id), shard: location.shard, rx_port, takes_previews }
        }));
    }

    pub fn wire(&self, node: usize, port: usize) -> &Wire {
        &self.tx_ports[self.first_tx_ports[node] + port].wire
    }

    /// Runs the nodes that are due in `window`, and says how much work that was, in frames.
    pub fn run_window(&mut self, window: Window, mailboxes: &[Mailbox]) -> usize {
        let mailbox = &mailboxes[self.recorder.shard as usize];
        self.incoming.fill(mailbox, self.nodes.wakes.len());
        self.incoming.departures().for_each(|departed| self.recorder.order.sent(departed));
        let running = if window.hosts_run { self.nodes.wakes.len() } else { self.nodes.switches.len() };
        let mut work_done = 0;
        // A node gets its frames just before it runs, so that it comes into the cache only once.
        for node in 0..running {
            if self.is_large {
                self.prefetch(node);
            }
            while let Some(message) = self.incoming.take(node) {
                self.nodes.dispatch(message);
            }
            if self.nodes.wakes[node] < window.until && self.error.is_none() {
                match self.run_node(node, window) {
                    Ok(frames) => work_done += frames,
                    Err(error) => self.error = Some(error),
                }
                if self.recorder.outgoing.count > MAX_OUTGOING {
                    self.recorder.outgoing.send(mailboxes);
                }
            }
        }
        self.incoming.give_back(mailbox);
        mailbox.wake(self.nodes.wakes[..running].iter().copied().min().unwrap_or(Picos::MAX));
        self.recorder.outgoing.send(mailboxes);
        work_done
    }

    #[inline]
    fn prefetch(&mut self, node: usize) {
        let frames @ 1.. = self.incoming.prefetch(node) else { return };
        let Nodes { switches, hosts, .. } = &mut self.nodes;
        let Some(switch) = switches.get_mut(node) else { return hosts[node - switches.len()].prefetch() };
        switch.prefetch(frames);
    }

    #[inline]
    fn run_node(&mut self, node: usize, Window { until, epoch_end, .. }: Window) -> Result<usize, FabricError> {
        let (Nodes { switches, hosts, wakes }, recorder) = (&mut self.nodes, &mut self.recorder);
        let Some(switch) = switches.get_mut(node) else {
            wakes[node] = hosts[node - switches.len()].advance(until, recorder);
            return Ok(self.deliver(node));
        };
        let work_done = switch.work_until(until);
        wakes[node] = switch.advance(until, epoch_end, &mut recorder.sent)?;
        let before_first_mark =
            recorder.sent.iter().filter(|sent| recorder.trace.first_mark.is_none_or(|first| sent.start < first));
        let first_mark = before_first_mark.filter(|sent| packet::is_marked(&sent.frame)).map(|sent| sent.start).min();
        recorder.trace.first_mark = first_mark.or(recorder.trace.first_mark);
        let is_pin_level = switch.is_pin_level;
        let frames = self.deliver(node);
        if is_pin_level {
            self.pass_previews(node, epoch_end);
        }
        Ok(work_done + frames)
    }

    /// Puts what `node` has sent on its wires, and says how many frames that was.
    fn deliver(&mut self, node: usize) -> usize {
        let ShardRecorder { sent, outgoing, .. } = &mut self.recorder;
        let (tx_ports, frames) = (&mut self.tx_ports[self.first_tx_ports[node]..], sent.len());
        if self.is_large {
            sent.iter().for_each(|departure| prefetch_whole(&tx_ports[departure.port]));
            sent.iter().for_each(|departure| tx_ports[departure.port].wire.prefetch());
        }
        for Departure { port, start, mut frame } in sent.drain(..) {
            let TxPort { id, ref mut wire, shard, rx_port, .. } = tx_ports[port];
            if let Some(captured) = &mut self.captured {
                captured.push(Captured { wire: id, start, frame: frame.clone() });
            }
            if !wire.carry(start, &mut frame) {
                continue;
            }
            let start = start + wire.delay;
            let due = start + wire.rate.time_of(frame.length().into());
            outgoing.add(shard, Message { to: rx_port, kind: Kind::Wire, start, due, frame });
        }
        frames
    }

    /// Shows each pin-level neighbour the frame that is on its way to it.
    fn pass_previews(&mut self, node: usize, epoch_end: Picos) {
        for port in 0..self.nodes.switches[node].plan.wires.len() {
            let tx_port = &self.tx_ports[self.first_tx_ports[node] + port];
            if let Some((start, bytes)) = self.nodes.switches[node].sending(port)
                && tx_port.takes_previews
                && start < epoch_end
                && !tx_port.wire.loses(start)
            {
                let (start, frame) = (start + tx_port.wire.delay, Frame::new(bytes.to_vec()));
                let message = Message { to: tx_port.rx_port, kind: Kind::Preview, start, due: Picos::MAX, frame };
                self.recorder.outgoing.add(tx_port.shard, message);
            }
        }
    }
}

impl Nodes<'_> {
    #[inline]
    pub fn wake(&mut self, node: usize, time: Picos) {
        self.wakes[node] = self.wakes[node].min(time);
    }

    #[inline]
    fn dispatch(&mut self, Message { to, kind, start, due, frame }: Message) {
        let node = to.node as usize;
        let due = match (kind, node.checked_sub(self.switches.len())) {
            (Kind::Preview, _) => return self.switches[node].preview(to.port.into(), start, frame.head()),
            (Kind::Wire, Some(host)) => self.hosts[host].receive(start, frame),
            (Kind::InsideServer, Some(host)) => {
                self.hosts[host].receive_inside_server(due, frame);
                due
            }
            (_, None) => {
                self.switches[node].receive(to.port.into(), start, frame);
                due
            }
        };
        self.wake(node, due);
    }
}

impl HostContext for ShardRecorder {
    #[inline]
    fn send(&mut self, start: Picos, frame: Frame) {
        self.sent.push(Departure { port: 0, start, frame });
    }

    fn send_inside_server(&mut self, arrival: Picos, host: usize, frame: Frame) {
        let NodeLocation { shard, node } = self.hosts[host];
        let to = RxPort { node, port: 0 };
        self.outgoing.add(shard, Message { to, kind: Kind::InsideServer, start: arrival, due: arrival, frame });
    }

    #[inline]
    fn record_event(&mut self, now: Picos, flow: usize, event: FlowEvent) {
        match (event, &mut self.deliveries, &mut self.ended) {
            (FlowEvent::Delivered { bytes }, Some(deliveries), _) => *deliveries.entry(flow).or_default() += bytes,
            (FlowEvent::Ended, _, Some(ended)) => ended.push((flow, now)),
            _ => {}
        }
        match (event, &self.flow_shards) {
            (FlowEvent::Sent(frame_id), Some(shards)) => {
                self.outgoing.add_departure(shards[flow], Departed::new(flow, frame_id, now))
            }
            (FlowEvent::Arrived(frame_id), Some(_)) => self.order.arrived(now, flow, frame_id),
            _ => self.trace.record_event(now, flow, event),
        }
    }
}
