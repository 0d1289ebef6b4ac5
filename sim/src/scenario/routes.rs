//! Works out the ports by which each switch reaches each host that a flow needs. A router has those of all shortest
//! paths. A bridge has one of them, or a forced one.
//!
//! A bridge goes by destination alone, so a forced entry steers every flow to that host that meets the switch. No loop
//! can form: a forced entry leads to another, up to the host, and any other leads one hop nearer.

use super::{End, Scenario, WireId};
use std::collections::{BTreeMap, VecDeque};

#[derive(Default)]
pub(super) struct Router {
    /// For each switch that has a destination, how many hops every switch is from it.
    distances: BTreeMap<usize, Vec<u32>>,
}

impl Router {
    /// Makes `flow` pass through just these switches. The error is a reason and a cure.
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
            if here.routes.get(&destination).is_some_and(|other| *other != [port]) {
                let host = &scenario.hosts[destination].name;
                let reason = format!("another flow already leaves {} for {host} by a different link", here.name);
                return Err((
                    reason,
                    "a switch has one way to each host, so give this flow its own destination".into(),
                ));
            }
            scenario.switches[pair[0]].routes.insert(destination, vec![port]);
        }
        if let (Some(&last), End::Port { port, .. }) = (via.last(), scenario.receiver(scenario.hosts[destination].wire))
        {
            scenario.switches[last].routes.insert(destination, vec![port]);
        }
        Ok(())
    }

    /// Gives `flow` its paths, and their switches the entries that they lack.
    pub fn route(&mut self, scenario: &mut Scenario, flow: usize) {
        let (source, destination) = (scenario.flows[flow].source, scenario.flows[flow].destination);
        scenario.flows[flow].path = self.walk(scenario, source, destination).unwrap_or_default();
        scenario.flows[flow].return_path = self.walk(scenario, destination, source).unwrap_or_default();
    }

    fn walk(&mut self, scenario: &mut Scenario, source: usize, destination: usize) -> Option<Vec<WireId>> {
        let mut wire = scenario.hosts[source].wire;
        self.fill_in(scenario, wire, destination);
        let mut path = vec![wire];
        while let Some(next) = scenario.onward(wire, destination).next() {
            wire = next;
            path.push(wire);
        }
        (scenario.receiver(wire) == End::Host(destination)).then_some(path)
    }

    /// Gives an entry for `host` to each switch that a frame for it can meet after `first`.
    fn fill_in(&mut self, scenario: &mut Scenario, first: WireId, host: usize) {
        let mut wires = vec![first];
        while let Some(wire) = wires.pop() {
            let Some(switch) = neighbour(scenario, wire) else { continue };
            if scenario.switches[switch].routes.contains_key(&host) {
                continue;
            }
            let mut ports = self.nearest_ports(scenario, switch, host);
            if ports.is_empty() {
                continue;
            }
            if scenario.balancing.is_none() {
                // Hosts take turns among a bridge's ports.
                ports = vec![ports[host % ports.len()]];
            }
            scenario.switches[switch].routes.insert(host, ports);
            wires.extend(scenario.onward(wire, host));
        }
    }

    fn nearest_ports(&mut self, scenario: &Scenario, switch: usize, host: usize) -> Vec<usize> {
        let End::Port { switch: last, port } = scenario.receiver(scenario.hosts[host].wire) else { return Vec::new() };
        if switch == last {
            return vec![port];
        }
        let distances = self.distances.entry(last).or_insert_with(|| distances_from(scenario, last));
        let nearer = |wire| neighbour(scenario, wire).is_some_and(|next| distances[next] < distances[switch]);
        let wires = &scenario.switches[switch].wires;
        (0..wires.len()).filter(|&port| nearer(wires[port])).collect()
    }
}

/// The switch that `wire` leads to.
fn neighbour(scenario: &Scenario, wire: WireId) -> Option<usize> {
    scenario.receiver(wire).switch()
}

fn distances_from(scenario: &Scenario, origin: usize) -> Vec<u32> {
    let mut distances = vec![u32::MAX; scenario.switches.len()];
    distances[origin] = 0;
    let mut frontier = VecDeque::from([origin]);
    while let Some(switch) = frontier.pop_front() {
        for next in scenario.switches[switch].wires.iter().filter_map(|&wire| neighbour(scenario, wire)) {
            if distances[next] == u32::MAX {
                distances[next] = distances[switch] + 1;
                frontier.push_back(next);
            }
        }
    }
    distances
}
