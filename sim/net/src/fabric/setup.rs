//! Makes a scenario's hosts with their connections, and readies its switches.

use super::switch::Switch;
use super::tables::next_hop_mac;
use super::{FabricError, thread_pool};
use crate::host::{Attachment, Binding, Host, Role};
use crate::scenario::{End, Scenario, host_address};
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64Mcg;
use roce_model::engine::Engine;
use roce_spec::settings::{PauseKind, Trim};
use roce_spec::time::{MICROSECOND, Picos};
use std::sync::Arc;

/// The scenario starts at a round time of its engines, to make waveforms easy to read.
const ORIGIN_STEP: Picos = 10 * MICROSECOND;

/// The hosts, and for each flow the number of its connection in its source and in its destination.
pub(super) fn hosts(scenario: &Scenario, real_bytes: bool) -> (Vec<Host>, Vec<[usize; 2]>) {
    let mut trims = Vec::from_iter(scenario.switches.iter().filter_map(|switch| switch.design.settings().trim));
    trims.dedup();
    let (trims, int_port) = (Arc::from(trims), scenario.int_port());
    let mut hosts =
        Vec::from_iter((0..scenario.hosts.len()).map(|index| host(scenario, index, real_bytes, (&trims, int_port))));
    let protocols = scenario.protocols();
    let mut order: Vec<usize> = (0..scenario.flows.len()).collect();
    // A TCP port can name only the first connections of a host.
    order.sort_by_key(|&flow| scenario.flows[flow].transfer.kind.is_roce());
    let mut connections = vec![[0; 2]; order.len()];
    let mut counts = vec![0; hosts.len()];
    let mut random = Pcg64Mcg::seed_from_u64(scenario.seed);
    let mut waits = vec![false; order.len()];
    scenario.tasks.iter().for_each(|task| waits[task.flows.clone()].fill(!task.after.is_empty()));
    for index in order {
        let (flow, protocol, entropy) = (&scenario.flows[index], protocols[index], random.random());
        if !flow.is_reachable() {
            continue;
        }
        let (source, destination) = (flow.source, flow.destination);
        connections[index] = [counts[source], counts[destination] + usize::from(source == destination)];
        for (role, own, peer) in [(Role::Source, source, destination), (Role::Destination, destination, source)] {
            let (mut address, is_inside_server) = (host_address(peer), flow.is_inside_server);
            let next_hop = next_hop_mac(scenario, scenario.receiver(scenario.hosts[own].wire));
            address.mac = next_hop.filter(|_| !is_inside_server).unwrap_or(address.mac);
            let (priority, peer_connection) = (scenario.host_priority(flow, role), counts[peer]);
            let binding = Binding {
                flow: index,
                role,
                peer: address,
                peer_connection,
                priority,
                entropy,
                is_inside_server,
                protocol,
            };
            let connect = if waits[index] { Host::connect_idle } else { Host::connect };
            connect(&mut hosts[own], binding, &flow.transfer);
        }
        counts[source] += 1;
        counts[destination] += 1;
    }
    for collective in scenario.collectives.iter().filter(|collective| !waits[collective.first_flow]) {
        super::collectives::place(scenario, collective, 0, &connections, |host, change| change(&mut hosts[host]));
    }
    (hosts, connections)
}

fn host(scenario: &Scenario, index: usize, real_bytes: bool, (trims, int_port): (&Arc<[Trim]>, Option<u16>)) -> Host {
    let host = &scenario.hosts[index];
    let attachment = Attachment {
        address: host_address(index),
        rate_bps: scenario.links[host.wire.link()].rate_bps,
        cnp_priority: scenario.cnp_priority(index),
        pause: match scenario.receiver(host.wire) {
            End::Port { switch, port } => scenario.switches[switch].design.settings().ports[port].pause,
            End::Host(_) => PauseKind::Priority,
        },
        base_rtt: scenario.base_rtt,
        int_port,
        trims: trims.clone(),
        servers: host.slot.and(scenario.servers),
        real_bytes,
    };
    Host::new(host.nic.clone(), host.storm, attachment)
}

/// Loads every switch's routes, and starts all at one time after the slowest is done.
pub(super) fn switches<'a>(
    scenario: &'a Scenario,
    engines: Vec<Box<dyn Engine + Send + 'a>>,
    threads: usize,
) -> Result<Vec<Switch<'a>>, FabricError> {
    assert_eq!(engines.len(), scenario.switches.len(), "each switch needs one engine");
    let load = |index, engine| Switch::new(scenario, index, engine);
    let mut switches: Vec<Switch> = thread_pool::map(threads, engines, load).into_iter().collect::<Result<_, _>>()?;
    let origin = switches.iter().map(|switch| switch.origin).max().unwrap_or(0).next_multiple_of(ORIGIN_STEP);
    switches.iter_mut().try_for_each(|switch| switch.begin(origin, &scenario.links))?;
    Ok(switches)
}
