//! Finds the path of each flow, and gives bridges the entries that it needs: one of the shortest ways, or a forced one.
//!
//! A bridge goes by destination alone, so a forced entry steers every flow to that host that meets the switch. No loop
//! can form: a forced entry leads to another, up to the host, and any other leads one hop nearer.

use crate::shortest::Graph;
use roce_net::scenario::{End, Ports, Scenario, WireId};
use std::collections::BTreeMap;

#[derive(Default)]
pub(super) struct PathFinder {
    graph: Option<Graph>,
    /// For each switch that has a destination, how many hops every switch is from it.
    distances: BTreeMap<usize, Vec<u32>>,
}

impl PathFinder {
    /// Makes `flow` pass through just these switches. The error is a reason and its help.
    pub fn force(scenario: &mut Scenario, flow: usize, via: &[usize]) -> Result<(), (String, String)> {
        if scenario.balancing.is_some() {
            return Err(("routers choose their own paths".into(), "leave out `via`, or `balancing`".into()));
        }
        let (source, destination) = (scenario.flows[flow].source, scenario.flows[flow].destination);
        let whole_path = || "list every switch on the way, from the source's to the destination's".to_string();
        for (host, switch) in [(source, via.first()), (destination, via.last())] {
            if neighbour(scenario, scenario.hosts[host].wire) != switch.copied() {
                let end = if host == source { "first" } else { "last" };
                return Err((format!("{} has no link to the {end} switch", scenario.hosts[host].name), whole_path()));
            }
        }
        for (step, pair) in via.windows(2).enumerate() {
            let [here, next] = [pair[0], pair[1]].map(|switch| &scenario.switches[switch]);
            if via[..=step].contains(&pair[1]) {
                return Err((format!("the path meets {} twice", next.name), "list each switch once".into()));
            }
            let port = here.wires.iter().position(|&wire| neighbour(scenario, wire) == Some(pair[1]));
            let port = port.ok_or_else(|| (format!("{} has no link to {}", here.name, next.name), whole_path()))?;
            if here.routes.ports_to(destination).iter().any(|other| other != port) {
                let host = &scenario.hosts[destination].name;
                let reason = format!("another flow already leaves {} for {host} by a different link", here.name);
                return Err((
                    reason,
                    "a switch has one way to each host, so give this flow its own destination".into(),
                ));
            }
            set_port(scenario, pair[0], destination, port);
        }
        if let (Some(&last), End::Port { port, .. }) = (via.last(), scenario.receiver(scenario.hosts[destination].wire))
        {
            set_port(scenario, last, destination, port);
        }
        Ok(())
    }

    /// Gives `flow` its paths, and their switches the entries that they lack.
    pub fn route(&mut self, scenario: &mut Scenario, flow: usize) {
        let (source, destination) = (scenario.flows[flow].source, scenario.flows[flow].destination);
        let [from, to] = [source, destination].map(|host| scenario.hosts[host].slot.map(|slot| slot.server));
        if scenario.servers.is_some() && from.is_some() && from == to && source != destination {
            scenario.flows[flow].is_inside_server = true;
            return;
        }
        scenario.flows[flow].path = self.walk(scenario, source, destination).unwrap_or_default();
        scenario.flows[flow].return_path = self.walk(scenario, destination, source).unwrap_or_default();
    }

    pub fn walk(&mut self, scenario: &mut Scenario, source: usize, destination: usize) -> Option<Vec<WireId>> {
        let mut wire = scenario.hosts[source].wire;
        let mut path = vec![wire];
        while let Some(switch) = neighbour(scenario, wire) {
            let known = scenario.switches[switch].routes.ports_to(destination).iter().next();
            wire = match known {
                Some(port) => scenario.switches[switch].wires[port],
                None if scenario.balancing.is_some() => return None,
                None => self.add_entry(scenario, switch, destination)?,
            };
            path.push(wire);
        }
        (scenario.receiver(wire) == End::Host(destination)).then_some(path)
    }

    /// Gives a bridge an entry for `host`, and returns the wire that it leads to.
    fn add_entry(&mut self, scenario: &mut Scenario, switch: usize, host: usize) -> Option<WireId> {
        let End::Port { switch: last, mut port } = scenario.receiver(scenario.hosts[host].wire) else { return None };
        if switch != last {
            let graph = self.graph.get_or_insert_with(|| Graph::new(scenario, |_| true));
            let ports = graph.nearer(switch, self.distances.entry(last).or_insert_with(|| graph.distances([last])));
            // Hosts take turns among a bridge's ports.
            port = ports.iter().nth(host.checked_rem(ports.count())?)?;
        }
        set_port(scenario, switch, host, port);
        Some(scenario.switches[switch].wires[port])
    }
}

fn set_port(scenario: &mut Scenario, bridge: usize, host: usize, port: usize) {
    let routes = &mut scenario.switches[bridge].routes;
    if routes.ports_to(host).count() == 0 {
        routes.add(host..host + 1, &[Ports::one(port)]);
    }
}

/// The switch that `wire` leads to.
fn neighbour(scenario: &Scenario, wire: WireId) -> Option<usize> {
    scenario.receiver(wire).switch()
}
