//! Places the workers of a scenario's collectives in their hosts, sets up their groups in the switches, and gathers
//! their results.

use crate::collective::{Algorithm, Collective, CollectiveResult, Member, Vectors, Worker, WorkerResult};
use crate::host::Host;
use crate::host::settings::Transfer;
use crate::scenario::{End, Scenario, host_address};
use roce_driver::{Driver, DriverError};
use roce_spec::aggregation::{self, DEFAULT_RNR_TIMER, Group};
use roce_spec::time::Picos;
use std::sync::Arc;

/// Each worker with its host, what it sends, and its two connections. `connections` has each flow's connection in its
/// source and in its destination.
pub(super) fn ranks(
    scenario: &Scenario,
    collective: &Collective,
    delay: Picos,
    connections: &[[usize; 2]],
) -> Vec<(usize, Worker, Transfer, [usize; 2])> {
    let (vectors, members) = (Arc::new(Vectors::new(&collective.delayed(delay), scenario.seed)), &collective.members);
    let rank = |(rank, member): (usize, &Member)| {
        let feeder = match collective.algorithm {
            Algorithm::Ring => &members[(rank + members.len() - 1) % members.len()],
            Algorithm::Switch(_) => member,
        };
        let own = [connections[member.flow][0], connections[feeder.flow][1]];
        (member.host, Worker::new(vectors.clone(), rank), scenario.flows[member.flow].transfer.delayed(delay), own)
    };
    members.iter().enumerate().map(rank).collect()
}

pub(super) fn load(scenario: &Scenario, switch: usize, driver: &mut Driver) -> Result<(), DriverError> {
    let mut here = scenario.collectives.iter().filter_map(|each| Some((each.group_in(switch)?, each)));
    here.try_for_each(|(number, collective)| driver.set_aggregation_group(number, &group(scenario, collective)))
}

fn group(scenario: &Scenario, collective: &Collective) -> Group {
    let worker = |member: &Member| {
        let End::Port { port, .. } = scenario.receiver(scenario.hosts[member.host].wire) else { return None };
        let (own, memory, qp) = (host_address(member.host), member.memory(), member.queue_pair());
        let (mac, ip, address, key) = (own.mac, own.ip.into(), memory.address, memory.key);
        Some(aggregation::Worker { port, mac, ip, peer_qp: qp, qp, address, key, vlan: None })
    };
    Group {
        element: collective.element,
        operator: collective.operator,
        mtu_bytes: scenario.flows[collective.members[0].flow].transfer.packet_bytes,
        start_psn: 0,
        rnr_timer: DEFAULT_RNR_TIMER,
        workers: collective.members.iter().filter_map(worker).collect(),
    }
}

/// `delays` are by flow.
pub(super) fn results(
    scenario: &Scenario,
    hosts: &mut [Host],
    connections: &[[usize; 2]],
    delays: &[Option<Picos>],
) -> Vec<CollectiveResult> {
    let mut of_member = |member: &Member| match delays[member.flow] {
        Some(_) => hosts[member.host].worker_result(connections[member.flow][0]),
        None => WorkerResult::default(),
    };
    let result = |each: &Collective| {
        CollectiveResult::new(each, delays[each.members[0].flow], each.members.iter().map(&mut of_member).collect())
    };
    scenario.collectives.iter().map(result).collect()
}
