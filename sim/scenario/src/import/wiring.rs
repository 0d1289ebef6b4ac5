//! Makes the nodes and links of a topology file into the hosts, switches and links of a scenario.

use crate::Result;
use crate::lexer::Token;
use crate::limits::{LINK_MILLIMETRES, MAX_HOSTS, MAX_PORTS};
use crate::names::DeviceKind;
use crate::ports::connect;
use roce_net::scenario::{Host, Link, Scenario, Switch};
use roce_spec::design::Design;
use roce_spec::time::{Picos, cable_delay};
use std::sync::Arc;

pub(crate) struct Topology<'a> {
    /// By node.
    pub is_switch: Vec<bool>,
    pub links: Vec<LinkRow<'a>>,
}

pub(crate) struct LinkRow<'a> {
    pub place: Token<'a>,
    pub nodes: [usize; 2],
    pub rate_bps: u64,
    pub delay: Picos,
    pub loss: f64,
}

/// A host here has one link, so a node with several is as many hosts. Returns the hosts of each node.
///
/// `placeholder` is every switch's design for now.
pub(super) fn build(
    topology: &Topology,
    placeholder: &Arc<Design>,
    scenario: &mut Scenario,
) -> Result<Vec<Vec<usize>>> {
    let Topology { is_switch, links } = topology;
    let mut numbers = vec![0; is_switch.len()];
    for node in (0..is_switch.len()).filter(|&node| is_switch[node]) {
        numbers[node] = scenario.switches.len();
        scenario.switches.push(Switch::new(format!("switch{node}"), placeholder.clone()));
    }
    let mut ends: Vec<[(DeviceKind, usize); 2]> =
        links.iter().map(|link| link.nodes.map(|node| (DeviceKind::Switch, numbers[node]))).collect();
    // The hosts of one switch get addresses in a row, which few prefixes cover.
    let mut nics: Vec<(usize, usize)> = (0..links.len()).flat_map(|link| [(link, 0), (link, 1)]).collect();
    nics.retain(|&(link, end)| !is_switch[links[link].nodes[end]]);
    nics.sort_by_key(|&(link, end)| (links[link].nodes[1 - end], links[link].nodes[end]));
    if let Some(&(link, _)) = nics.get(MAX_HOSTS) {
        return Err(links[link]
            .place
            .error(format!("hosts have more than {MAX_HOSTS} links"), "make the topology smaller"));
    }
    let mut hosts = vec![Vec::new(); is_switch.len()];
    for (link, end) in nics {
        let node = links[link].nodes[end];
        let suffix = if hosts[node].is_empty() { String::new() } else { format!("-{}", hosts[node].len()) };
        ends[link][end] = (DeviceKind::Host, scenario.hosts.len());
        hosts[node].push(scenario.hosts.len());
        scenario.hosts.push(Host::new(format!("host{node}{suffix}"), None));
    }
    for (row, members) in links.iter().zip(ends) {
        let help = format!("give a switch at most {MAX_PORTS} links to switches and to hosts that have flows");
        let ends = connect(scenario, members).map_err(|(reason, _)| row.place.error(reason, help))?;
        let (rate_bps, length_millimetres) = (row.rate_bps, length_of(row.delay));
        scenario.links.push(Link { loss: row.loss, ..Link::new(ends, rate_bps, length_millimetres) });
    }
    Ok(hosts)
}

/// The cable that takes `delay`, in millimetres.
fn length_of(delay: Picos) -> u64 {
    // This length takes a whole number of picoseconds.
    const WHOLE_MILLIMETRES: u64 = 198_000;
    let millimetres = delay * WHOLE_MILLIMETRES / cable_delay(WHOLE_MILLIMETRES);
    millimetres.clamp(*LINK_MILLIMETRES.start(), *LINK_MILLIMETRES.end())
}

/// Takes hosts that have no flow off the switches that have too many links, which changes no result.
pub(crate) fn remove_idle_hosts(topology: &mut Topology, flows: impl Iterator<Item = [usize; 2]>) {
    let mut needed = topology.is_switch.clone();
    flows.flatten().for_each(|node| needed[node] = true);
    let mut degrees = vec![0; needed.len()];
    topology.links.iter().flat_map(|link| link.nodes).for_each(|node| degrees[node] += 1);
    let crowds = |idle: usize, switch: usize| !needed[idle] && degrees[switch] > MAX_PORTS;
    topology.links.retain(|&LinkRow { nodes: [one, other], .. }| !crowds(one, other) && !crowds(other, one));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_delay_of_whole_nanoseconds_is_kept_exactly() {
        for delay in [1, 7, 500, 1_000, 10_000, 500_000].map(|nanoseconds| nanoseconds * 1_000) {
            assert_eq!(cable_delay(length_of(delay)), delay);
        }
    }
}
