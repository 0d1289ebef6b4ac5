//! Some switches with their hosts, and the wires that leave them: what one thread works on at a time.

use super::FabricError;
use super::order::{Departed, OrderWatch};
use super::partition::{Partition, Seat};
use super::post::{Bundle, Mailbox, Outgoing, Parcel};
use super::switch::Switch;
use super::tap::Captured;
use super::trace::Trace;
use super::wire::Wire;
use crate::engine::Departure;
use crate::frame::Frame;
use crate::host::{FlowEvent, Host, Surroundings};
use crate::packet;
use crate::scenario::{End, Scenario, WireId};
use roce_spec::time::Picos;
use std::sync::Arc;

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
    pub works_on_beats: Vec<bool>,
    /// For each flow of a routed fabric, the shard of its destination.
    pub flow_shards: Option<Arc<[u32]>>,
    pub capture: bool,
}

#[repr(align(128))]
pub(super) struct Shard<'a> {
    pub switches: Vec<Switch<'a>>,
    pub hosts: Vec<Host>,
    /// For each node, the outlet of its port 0.
    first_outlets: Vec<usize>,
    pub links: Links,
    incoming: Bundle,
    departures: Vec<Departure>,
    /// The first error, after which the shard stands still.
    pub error: Option<FabricError>,
}

/// All of a shard that a node touches by sending.
pub(super) struct Links {
    shard: u32,
    pub outlets: Vec<Outlet>,
    /// For each node, when it must next run, and the frames that it will then be given.
    wakes: Vec<Picos>,
    inboxes: Vec<Vec<Parcel>>,
    outgoing: Outgoing,
    pub trace: Trace,
    pub order: OrderWatch,
    flow_shards: Option<Arc<[u32]>>,
    pub captured: Option<Vec<Captured>>,
    /// The work of this turn, in frames.
    effort: usize,
}

pub(super) struct Outlet {
    pub id: WireId,
    pub wire: Wire,
    seat: Seat,
    port: u8,
    takes_previews: bool,
}

impl<'a> Shard<'a> {
    pub fn new(plan: &Plan, number: usize) -> Self {
        let links = Links {
            shard: number as u32,
            outlets: Vec::new(),
            wakes: Vec::new(),
            inboxes: Vec::new(),
            outgoing: Outgoing::new(plan.partition.shards),
            trace: Trace::new(plan.scenario),
            order: OrderWatch::default(),
            flow_shards: plan.flow_shards.clone(),
            captured: plan.capture.then(Vec::new),
            effort: 0,
        };
        let (switches, hosts, first_outlets, incoming, departures) = Default::default();
        Self { switches, hosts, first_outlets, links, incoming, departures, error: None }
    }

    /// All switches are added before any host.
    pub fn add_switch(&mut self, plan: &Plan, switch: Switch<'a>) {
        self.add_node(plan, &switch.plan.wires);
        self.switches.push(switch);
    }

    pub fn add_host(&mut self, plan: &Plan, host: Host, wire: WireId) {
        self.add_node(plan, &[wire]);
        self.hosts.push(host);
    }

    fn add_node(&mut self, plan: &Plan, wires: &[WireId]) {
        self.first_outlets.push(self.links.outlets.len());
        self.links.wakes.push(0);
        self.links.inboxes.push(Vec::new());
        self.links.outlets.extend(wires.iter().map(|&id| {
            let receiver = plan.scenario.receiver(id);
            let (port, takes_previews) = match receiver {
                End::Port { switch, port } => (port as u8, plan.works_on_beats[switch]),
                End::Host(_) => (0, false),
            };
            Outlet { id, wire: Wire::new(plan.scenario, id), seat: plan.partition.seat(receiver), port, takes_previews }
        }));
    }

    pub fn wire(&self, node: usize, port: usize) -> &Wire {
        &self.links.outlets[self.first_outlets[node] + port].wire
    }

    pub fn wake(&mut self, node: usize, time: Picos) {
        self.links.wakes[node] = self.links.wakes[node].min(time);
    }

    /// Runs the nodes that are due in `window`, and says how much work that was, in frames.
    pub fn take_turn(&mut self, window: Window, mailboxes: &[Mailbox]) -> usize {
        let (mailbox, links) = (&mailboxes[self.links.shard as usize], &mut self.links);
        mailbox.take(&mut self.incoming);
        self.incoming.departures.drain(..).for_each(|departed| links.order.sent(departed));
        self.incoming.parcels.drain(..).for_each(|parcel| links.hand_in(parcel));
        let nodes = self.switches.len() + if window.hosts_run { self.hosts.len() } else { 0 };
        for node in 0..nodes {
            if self.links.wakes[node] >= window.until {
                continue;
            }
            self.links.wakes[node] = Picos::MAX;
            let next = if node < self.switches.len() {
                self.run_switch(node, window)
            } else {
                Ok(self.run_host(node, window))
            };
            match next {
                Ok(next) => self.wake(node, next),
                Err(error) => {
                    self.error.get_or_insert(error);
                    break;
                }
            }
        }
        mailbox.wake(self.links.wakes[..nodes].iter().copied().min().unwrap_or(Picos::MAX));
        self.links.outgoing.send(mailboxes);
        std::mem::take(&mut self.links.effort)
    }

    fn run_host(&mut self, node: usize, window: Window) -> Picos {
        let host = &mut self.hosts[node - self.switches.len()];
        for Parcel { start, frame, .. } in self.links.inboxes[node].drain(..) {
            host.receive(start, frame);
        }
        host.advance(window.until, &mut HostLink { links: &mut self.links, outlet: self.first_outlets[node] })
    }

    fn run_switch(&mut self, node: usize, window: Window) -> Result<Picos, FabricError> {
        let (switch, links, first_outlet) = (&mut self.switches[node], &mut self.links, self.first_outlets[node]);
        for Parcel { port, is_preview, start, frame, .. } in links.inboxes[node].drain(..) {
            if is_preview {
                switch.preview(port.into(), start, frame.head());
            } else {
                switch.receive(port.into(), start, frame);
            }
        }
        links.effort += switch.effort_to(window.until);
        let next = switch.advance(window.until, window.epoch_end, &mut self.departures)?;
        for Departure { port, start, frame } in self.departures.drain(..) {
            if links.trace.first_mark.is_none_or(|first| start < first) && packet::is_marked(&frame) {
                links.trace.first_mark = Some(start);
            }
            links.carry(first_outlet + port, start, frame);
        }
        // A neighbour that works on beats is shown the frame that is on its way to it.
        for port in (0..switch.plan.wires.len()).take_while(|_| switch.works_on_beats) {
            let outlet = &links.outlets[first_outlet + port];
            if let Some((start, bytes)) = switch.sending(port)
                && outlet.takes_previews
                && start < window.epoch_end
                && !outlet.wire.loses(start)
            {
                links.dispatch(first_outlet + port, start, Frame::new(bytes.to_vec()), true);
            }
        }
        Ok(next)
    }
}

impl Links {
    #[inline]
    fn carry(&mut self, outlet: usize, start: Picos, frame: Frame) {
        let Outlet { id, wire, .. } = &mut self.outlets[outlet];
        if let Some(captured) = &mut self.captured {
            captured.push(Captured { wire: *id, start, frame: frame.clone() });
        }
        self.effort += 1;
        if let Some(frame) = wire.carry(start, frame) {
            self.dispatch(outlet, start, frame, false);
        }
    }

    #[inline]
    fn dispatch(&mut self, outlet: usize, start: Picos, frame: Frame, is_preview: bool) {
        let Outlet { ref wire, seat, port, .. } = self.outlets[outlet];
        let start = start + wire.delay;
        let due = if is_preview { Picos::MAX } else { start + wire.rate.time_of(frame.length().into()) };
        let parcel = Parcel { node: seat.node, port, is_preview, start, due, frame };
        if seat.shard == self.shard {
            return self.hand_in(parcel);
        }
        let bundle = self.outgoing.bundle_for(seat.shard as usize);
        bundle.due = bundle.due.min(due);
        bundle.parcels.push(parcel);
    }

    #[inline]
    fn hand_in(&mut self, parcel: Parcel) {
        let node = parcel.node as usize;
        self.wakes[node] = self.wakes[node].min(parcel.due);
        self.inboxes[node].push(parcel);
    }
}

struct HostLink<'a> {
    links: &'a mut Links,
    outlet: usize,
}

impl Surroundings for HostLink<'_> {
    #[inline]
    fn send(&mut self, start: Picos, frame: Frame) {
        self.links.carry(self.outlet, start, frame);
    }

    #[inline]
    fn notice(&mut self, now: Picos, flow: usize, event: FlowEvent) {
        let links = &mut *self.links;
        match (event, &links.flow_shards) {
            (FlowEvent::Sent(mark), Some(shards)) => match Departed::new(flow, mark, now) {
                departed if shards[flow] == links.shard => links.order.sent(departed),
                departed => links.outgoing.bundle_for(shards[flow] as usize).departures.push(departed),
            },
            (FlowEvent::Arrived(mark), Some(_)) => links.order.arrived(now, flow, mark),
            _ => links.trace.notice(now, flow, event),
        }
    }
}
