//! A scenario: switches, hosts, the links between them and the flows to run, with every name and path resolved.

mod prefixes;
mod priorities;
mod protocols;
mod routes;
mod servers;
mod tasks;

pub use priorities::sample_frame;
pub use routes::{PortSets, Ports, Routes, only_port};
pub use servers::{Servers, Slot};
pub use tasks::Task;

use crate::collective::Collective;
use crate::host::settings::{Nic, Storm, Transfer};
use roce_model::packet::Address;
use roce_spec::design::Design;
use roce_spec::program::BalanceMode;
use roce_spec::settings::Marking;
use roce_spec::time::{Picos, cable_delay};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

const FIRST_HOST_IP: u32 = 0x0a00_0001;
/// The wire of a host that has not yet been linked.
pub const UNLINKED: WireId = WireId(usize::MAX);

#[derive(Clone, Debug)]
pub struct Scenario {
    pub title: String,
    pub seed: u64,
    pub time_limit: Picos,
    /// The time that the input files give to the scenario's time 0.
    pub clock_start: Picos,
    /// It is from another simulator's files, so it has no tables of hosts, links or flows for `--set` to change.
    pub imported: bool,
    /// How routers choose among equally short paths. With `None` the switches are bridges.
    pub balancing: Option<BalanceMode>,
    /// The times, in order, at which routers take up new routes.
    pub reroutes: Vec<Picos>,
    pub switches: Vec<Switch>,
    pub hosts: Vec<Host>,
    pub links: Vec<Link>,
    /// The longest round trip of a full packet and its ACK in the empty fabric.
    pub base_rtt: Picos,
    /// Set if servers have links between their own hosts.
    pub servers: Option<Servers>,
    pub flows: Vec<Flow>,
    pub collectives: Vec<Collective>,
    /// Empty, or else every flow is in one.
    pub tasks: Vec<Task>,
}

#[derive(Clone, Debug)]
pub struct Switch {
    pub name: String,
    /// Its ports have the rates and cable lengths of their links. Equal switches share one.
    pub design: Arc<Design>,
    /// The wire that leaves each port, from port 0 to the last with a link.
    pub wires: Vec<WireId>,
    /// A router has a way to every host that it can reach. A bridge has one port for each that a flow needs.
    pub routes: Routes,
    /// By port and priority: the thresholds that take the place of the design's.
    pub markings: BTreeMap<(usize, usize), Marking>,
}

impl Switch {
    pub fn new(name: String, design: Arc<Design>) -> Self {
        Self { name, design, wires: Vec::new(), routes: Routes::default(), markings: BTreeMap::new() }
    }

    /// The ECN profile of an egress queue.
    pub fn marking(&self, port: usize, priority: usize) -> Option<Marking> {
        self.markings.get(&(port, priority)).copied().or(self.design.settings().class(port, priority).marking)
    }
}

#[derive(Clone, Debug)]
pub struct Host {
    pub name: String,
    pub nic: Nic,
    /// The dotted key of the table that has the last word on its NIC.
    pub nic_table: Arc<str>,
    pub storm: Option<Storm>,
    pub slot: Option<Slot>,
    /// The wire that leaves it.
    pub wire: WireId,
}

impl Host {
    /// One whose link, and therefore whose NIC, is not yet known.
    pub fn new(name: String, storm: Option<Storm>) -> Self {
        Self { name, nic: Nic::default(), nic_table: "nic".into(), storm, slot: None, wire: UNLINKED }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum End {
    Host(usize),
    Port { switch: usize, port: usize },
}

impl End {
    pub fn switch(self) -> Option<usize> {
        if let Self::Port { switch, .. } = self { Some(switch) } else { None }
    }

    pub fn port(self) -> Option<usize> {
        if let Self::Port { port, .. } = self { Some(port) } else { None }
    }
}

#[derive(Clone, Debug)]
pub struct Link {
    pub ends: [End; 2],
    pub rate_bps: u64,
    pub length_millimetres: u64,
    /// What the MACs and PHYs of the switches at its ends add to a frame's way.
    pub port_latency: Picos,
    /// The chance that a frame vanishes.
    pub loss: f64,
    /// The chance that a frame arrives with a bad FCS.
    pub corruption: f64,
    /// When the link is down: in order, and apart.
    pub outages: Vec<std::ops::Range<Picos>>,
}

impl Link {
    /// One with no fault.
    pub fn new(ends: [End; 2], rate_bps: u64, length_millimetres: u64) -> Self {
        Self { ends, rate_bps, length_millimetres, port_latency: 0, loss: 0.0, corruption: 0.0, outages: Vec::new() }
    }

    /// One way.
    pub fn delay(&self) -> Picos {
        cable_delay(self.length_millimetres) + self.port_latency
    }

    pub fn joins_switches(&self) -> bool {
        self.ends.iter().all(|end| end.switch().is_some())
    }
}

/// One direction of a link: twice the link's index, plus the index of the end that sends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct WireId(pub usize);

impl WireId {
    pub fn link(self) -> usize {
        self.0 / 2
    }

    pub fn reverse(self) -> Self {
        Self(self.0 ^ 1)
    }
}

#[derive(Clone, Debug)]
pub struct Flow {
    /// The name of the table that it came from.
    pub group: Arc<str>,
    /// The host that the data leaves, even in a READ.
    pub source: usize,
    pub destination: usize,
    pub transfer: Transfer,
    /// The wires that the data takes, or in a routed fabric one of its choices.
    pub path: Vec<WireId>,
    pub return_path: Vec<WireId>,
    /// It takes its server's own links, and so no wire.
    pub is_inside_server: bool,
    /// Where tables set priorities: the one that the flow's frames get at the end of each wire.
    pub table_priorities: Box<[(WireId, u8)]>,
}

impl Flow {
    /// One that has not yet been routed.
    pub fn new(group: Arc<str>, source: usize, destination: usize, transfer: Transfer) -> Self {
        let (path, return_path, table_priorities) = Default::default();
        Self { group, source, destination, transfer, path, return_path, is_inside_server: false, table_priorities }
    }

    pub fn is_reachable(&self) -> bool {
        self.is_inside_server || !self.path.is_empty()
    }
}

/// Host 0 is 02:00:0a:00:00:01 and 10.0.0.1, and the others count up from there.
pub fn host_address(host: usize) -> Address {
    let ip = FIRST_HOST_IP + host as u32;
    Address { mac: 0x0200_0000_0000 | u64::from(ip), ip: ip.to_be_bytes() }
}

/// The host that has an IP address.
pub fn host_with(ip: [u8; 4]) -> usize {
    u32::from_be_bytes(ip).wrapping_sub(FIRST_HOST_IP) as usize
}

impl Scenario {
    pub fn wires(&self) -> impl Iterator<Item = WireId> + use<> {
        (0..2 * self.links.len()).map(WireId)
    }

    pub fn sender(&self, wire: WireId) -> End {
        self.links[wire.link()].ends[wire.0 % 2]
    }

    pub fn receiver(&self, wire: WireId) -> End {
        self.sender(wire.reverse())
    }

    /// The name of the host or switch.
    pub fn name(&self, end: End) -> &str {
        match end {
            End::Host(host) => &self.hosts[host].name,
            End::Port { switch, .. } => &self.switches[switch].name,
        }
    }

    /// The wires by which the switch at the end of `wire` may send a frame on to `host`.
    pub fn onward(&self, wire: WireId, host: usize) -> impl Iterator<Item = WireId> {
        let switch = self.receiver(wire).switch().map(|switch| &self.switches[switch]);
        switch.into_iter().flat_map(move |switch| switch.routes.ports_to(host).iter().map(|port| switch.wires[port]))
    }

    /// Every wire that the data of `flow` may take, by its distance from the source.
    pub fn stages(&self, flow: &Flow) -> Vec<BTreeSet<WireId>> {
        let next = |stage: &BTreeSet<WireId>| {
            let wires: BTreeSet<_> = stage.iter().flat_map(|&wire| self.onward(wire, flow.destination)).collect();
            (!wires.is_empty()).then_some(wires)
        };
        std::iter::successors(flow.path.first().map(|&wire| [wire].into()), next).collect()
    }

    /// What the NICs add to a round trip between a flow's hosts.
    pub fn nic_latency(&self, flow: &Flow) -> Picos {
        self.hosts[flow.source].nic.latency + self.hosts[flow.destination].nic.latency
    }

    /// A flow's hosts, as in "client0 to server".
    pub fn flow_name(&self, flow: usize) -> String {
        let Flow { source, destination, .. } = self.flows[flow];
        if source == destination {
            return format!("{} to its switch and back", self.hosts[source].name);
        }
        format!("{} to {}", self.hosts[source].name, self.hosts[destination].name)
    }
}
