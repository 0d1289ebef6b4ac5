//! The event loop. It wakes the node that is due first, and lets it run ahead by the least time in which any node can
//! affect another. Each node orders its own events by time, so the order in which nodes wake changes nothing.

use super::FabricError;
use super::switch::Switch;
use super::tap::{Captured, Tap};
use super::trace::Trace;
use super::wire::Wire;
use crate::frame::Frame;
use crate::host::{FlowEvent, Host, Surroundings};
use crate::packet::{self, Packet};
use crate::scenario::{End, Scenario, WireId, host_with};
use roce_spec::time::Picos;
use roce_spec::wire::MIN_FRAME_BYTES;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// A frame that a node has put on a wire.
pub(super) struct Sent {
    pub wire: WireId,
    pub start: Picos,
    pub frame: Frame,
}

/// Nodes are numbered with the switches first, and then the hosts.
pub(super) struct Network<'a> {
    scenario: &'a Scenario,
    pub hosts: Vec<Host>,
    pub switches: Vec<Switch<'a>>,
    pub wires: Vec<Wire>,
    pub trace: Trace,
    tap: Option<Tap>,
    look_ahead: Picos,
    /// When each node must next run. An entry of `agenda` that says otherwise is stale.
    wakes: Vec<Picos>,
    agenda: BinaryHeap<Reverse<(Picos, usize)>>,
    sent: Vec<Sent>,
}

impl<'a> Network<'a> {
    pub fn new(scenario: &'a Scenario, hosts: Vec<Host>, switches: Vec<Switch<'a>>, capture: bool) -> Self {
        let wires: Vec<Wire> = scenario.wires().map(|id| Wire::new(scenario, id)).collect();
        // Hosts and the model tell of a frame as it starts, and need it only as it ends.
        let whole_frames = !switches.iter().any(|switch| switch.works_on_beats);
        let slack_bytes = if whole_frames { MIN_FRAME_BYTES.into() } else { 0 };
        let nodes = switches.len() + hosts.len();
        Self {
            look_ahead: wires.iter().map(|wire| wire.delay + wire.rate.time_of(slack_bytes)).min().unwrap_or(1),
            wakes: vec![0; nodes],
            agenda: (0..nodes).map(|node| Reverse((0, node))).collect(),
            tap: capture.then(|| Tap::new(longest_flight(scenario, &wires))),
            trace: Trace::new(scenario),
            sent: Vec::new(),
            scenario,
            hosts,
            switches,
            wires,
        }
    }

    /// Does all that is due before `end`.
    pub fn run_epoch(&mut self, end: Picos) -> Result<(), FabricError> {
        self.run(end, end, self.wakes.len())
    }

    /// Stops the hosts, and lets the frames that started before `end` arrive, but none after them. The switches run on
    /// for `linger` beyond that, to answer the last reads.
    pub fn close(&mut self, end: Picos, linger: Picos) -> Result<(), FabricError> {
        let until = end + longest_flight(self.scenario, &self.wires) + linger;
        self.run(until, end, self.switches.len())?;
        self.switches.iter_mut().try_for_each(|switch| switch.advance(until, end, &mut self.sent).map(drop))
    }

    pub fn read_register(&mut self, switch: usize, at: Picos, address: u32) {
        self.switches[switch].read(at, address);
        self.wake(switch, at);
    }

    /// The captured frames that nothing can still come before, once every node has run up to `now`.
    pub fn take_captured(&mut self, now: Picos) -> Vec<Captured> {
        self.tap.as_mut().map(|tap| tap.take(now)).unwrap_or_default()
    }

    /// Runs the first `nodes` nodes up to `until`, passing on the frames that start before `epoch_end`.
    fn run(&mut self, until: Picos, epoch_end: Picos, nodes: usize) -> Result<(), FabricError> {
        while let Some(&Reverse((time, node))) = self.agenda.peek().filter(|first| first.0.0 < until) {
            self.agenda.pop();
            if self.wakes[node] != time || node >= nodes {
                continue;
            }
            let horizon = (time + self.look_ahead).min(until);
            let next = match node.checked_sub(self.switches.len()) {
                Some(host) => self.run_host(host, horizon),
                None => self.run_switch(node, horizon, epoch_end)?,
            };
            self.wakes[node] = Picos::MAX;
            self.wake(node, next);
        }
        Ok(())
    }

    #[inline]
    fn wake(&mut self, node: usize, time: Picos) {
        if time < self.wakes[node] {
            self.wakes[node] = time;
            self.agenda.push(Reverse((time, node)));
        }
    }

    fn run_host(&mut self, host: usize, until: Picos) -> Picos {
        let mut link = HostLink { wire: self.scenario.hosts[host].wire, sent: &mut self.sent, trace: &mut self.trace };
        let next = self.hosts[host].advance(until, &mut link);
        self.deliver();
        next
    }

    fn run_switch(&mut self, switch: usize, until: Picos, epoch_end: Picos) -> Result<Picos, FabricError> {
        let next = self.switches[switch].advance(until, epoch_end, &mut self.sent)?;
        for sent in &self.sent {
            if self.trace.first_mark.is_none_or(|first| sent.start < first) && packet::is_marked(&sent.frame) {
                self.trace.first_mark = Some(sent.start);
            }
        }
        self.deliver();
        if self.switches[switch].works_on_beats {
            self.pass_previews(switch, epoch_end);
        }
        Ok(next)
    }

    fn deliver(&mut self) {
        let mut sent = std::mem::take(&mut self.sent);
        for Sent { wire: id, start, frame } in sent.drain(..) {
            if let Some(tap) = &mut self.tap {
                tap.record(Captured { wire: id, start, frame: frame.clone() });
            }
            let wire = &mut self.wires[id.0];
            if let Some(load) = &mut wire.log.load {
                load.record(start..start + wire.rate.frame_time(frame.length()), flow_of_data(&self.hosts, &frame));
            }
            let Some(frame) = wire.carry(start, frame) else { continue };
            let start = start + wire.delay;
            match wire.receiver {
                End::Host(host) => {
                    let end = self.hosts[host].receive(start, frame);
                    self.wake(self.switches.len() + host, end);
                }
                End::Port { switch, port } => {
                    let nearly_in = start + wire.rate.time_of(frame.length().into());
                    self.switches[switch].receive(port, start, frame);
                    self.wake(switch, nearly_in);
                }
            }
        }
        self.sent = sent;
    }

    /// Shows each neighbour that works on beats the frame that is on its way to it.
    fn pass_previews(&mut self, from: usize, epoch_end: Picos) {
        for (own_port, id) in self.scenario.switches[from].wires.iter().enumerate() {
            let wire = &self.wires[id.0];
            if let End::Port { switch, port } = wire.receiver
                && let Ok([sender, receiver]) = self.switches.get_disjoint_mut([from, switch])
                && let Some((start, bytes)) = sender.sending(own_port)
                && receiver.works_on_beats
                && start < epoch_end
                && !wire.loses(start)
            {
                receiver.preview(port, start + wire.delay, bytes);
            }
        }
    }
}

fn flow_of_data(hosts: &[Host], frame: &Frame) -> Option<usize> {
    let (envelope, packet) = Packet::read(frame).filter(|(_, packet)| packet.payload_bytes() > 0)?;
    hosts.get(host_with(envelope.destination.ip))?.flow_of(&packet)
}

/// No frame takes longer than this from its start to the arrival of its last bit.
fn longest_flight(scenario: &Scenario, wires: &[Wire]) -> Picos {
    let lengths = scenario.flows.iter().map(|flow| flow.transfer.longest_frame_bytes());
    // Requests and CNPs are under twice the shortest length.
    let longest = lengths.fold(2 * MIN_FRAME_BYTES, u32::max);
    wires.iter().map(|wire| wire.delay + wire.rate.frame_time(longest)).max().unwrap_or(0)
}

struct HostLink<'a> {
    wire: WireId,
    sent: &'a mut Vec<Sent>,
    trace: &'a mut Trace,
}

impl Surroundings for HostLink<'_> {
    fn send(&mut self, start: Picos, frame: Frame) {
        self.sent.push(Sent { wire: self.wire, start, frame });
    }

    fn notice(&mut self, now: Picos, flow: usize, event: FlowEvent) {
        self.trace.notice(now, flow, event);
    }
}
