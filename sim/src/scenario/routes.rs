//! Works out the port by which each switch reaches each host that a flow needs: a forced one, or a shortest path's.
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
            if here.routes.get(&destination).is_some_and(|&other| other != port) {
                let host = &scenario.hosts[destination].name;
                let reason = format!("another flow already leaves {} for {host} by a different link", here.name);
                return Err((
                    reason,
                    "a switch has one way to each host, so give this flow its own destination".into(),
                ));
            }
            scenario.switches[pair[0]].routes.insert(destination, port);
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
        let mut path = vec![wire];
        while let Some(switch) = neighbour(scenario, wire) {
            let known = scenario.switches[switch].routes.get(&destination).copied();
            let port = known.or_else(|| self.nearest_port(scenario, switch, destination))?;
            scenario.switches[switch].routes.insert(destination, port);
            wire = scenario.switches[switch].wires[port];
            path.push(wire);
        }
        (scenario.receiver(wire) == End::Host(destination)).then_some(path)
    }

    /// Hosts take turns among the ports that are equally near.
    fn nearest_port(&mut self, scenario: &Scenario, switch: usize, host: usize) -> Option<usize> {
        let End::Port { switch: last, port } = scenario.receiver(scenario.hosts[host].wire) else { return None };
        if switch == last {
            return Some(port);
        }
        let distances = self.distances.entry(last).or_insert_with(|| distances_from(scenario, last));
        let nearer = |wire| neighbour(scenario, wire).is_some_and(|next| distances[next] < distances[switch]);
        let wires = &scenario.switches[switch].wires;
        let ports: Vec<usize> = (0..wires.len()).filter(|&port| nearer(wires[port])).collect();
        host.checked_rem(ports.len()).map(|turn| ports[turn])
    }
}

/// The switch that `wire` leads to.
fn neighbour(scenario: &Scenario, wire: WireId) -> Option<usize> {
    if let End::Port { switch, .. } = scenario.receiver(wire) { Some(switch) } else { None }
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
