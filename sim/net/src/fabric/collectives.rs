//! Places the workers of a scenario's collectives in their hosts, sets up their groups in the switches, and gathers
//! their results.

use crate::collective::{Child, Collective, CollectiveResult, Vectors, Worker, WorkerResult};
use crate::host::Host;
use crate::scenario::{Scenario, WireId, host_address};
use roce_driver::{Driver, DriverError};
use roce_model::packet::Address;
use roce_model::packet::roce::Reth;
use roce_spec::aggregation::{self, DEFAULT_RNR_TIMER, Group};
use roce_spec::time::Picos;
use std::sync::Arc;

/// Puts each stage in its host, which `with_host` lends. `connections` has each flow's connection in its source and in
/// its destination.
pub(super) fn place(
    scenario: &Scenario,
    collective: &Collective,
    delay: Picos,
    connections: &[[usize; 2]],
    mut with_host: impl FnMut(usize, Box<dyn FnOnce(&mut Host)>),
) {
    let vectors = Arc::new(Vectors::new(&collective.delayed(delay), scenario.seed));
    let (flows, connections) = (&scenario.flows[collective.flows()], &connections[collective.flows()]);
    for (number, stage) in collective.schedule.stages.iter().enumerate() {
        let senders =
            stage.outputs.iter().map(|&stream| (connections[stream][0], flows[stream].transfer.delayed(delay)));
        let (senders, receivers) =
            (senders.collect(), stage.inputs.iter().map(|&stream| connections[stream][1]).collect());
        let worker = Worker::new(vectors.clone(), number);
        with_host(collective.members[stage.rank].host, Box::new(|host| host.add_rank(worker, senders, receivers)));
    }
}

pub(super) fn load(scenario: &Scenario, switch: usize, driver: &mut Driver) -> Result<(), DriverError> {
    let mut here = scenario.collectives.iter().filter_map(|each| Some((each.node_of(switch)?, each)));
    here.try_for_each(|(node, each)| driver.set_aggregation_group(each.peers[node].group, &group(scenario, each, node)))
}

fn group(scenario: &Scenario, collective: &Collective, node: usize) -> Group {
    let member = |inward: WireId, Address { mac, ip }, Reth { address, key, .. }, qp| {
        let port = scenario.receiver(inward).port()?;
        Some(aggregation::Worker { port, mac, ip: ip.into(), peer_qp: qp, qp, address, key, vlan: None })
    };
    let switch =
        |inward, node: usize| member(inward, collective.peers[node].address, Reth::default(), collective.queue_pair(0));
    let tree = &collective.tree;
    let worker = |&child: &Child| match child {
        Child::Rank(rank) => {
            let address = host_address(collective.members[rank].host);
            member(tree.leaves[rank].1, address, collective.memory(rank), collective.queue_pair(rank))
        }
        Child::Node(below) => switch(tree.nodes[below].uplink?.1, below),
    };
    Group {
        element: collective.element,
        operator: collective.operator,
        mtu_bytes: scenario.flows[collective.first_flow].transfer.packet_bytes,
        start_psn: 0,
        rnr_timer: DEFAULT_RNR_TIMER,
        workers: tree.nodes[node].children.iter().filter_map(worker).collect(),
        parent: tree.nodes[node].uplink.and_then(|(parent, wire)| switch(wire.reverse(), parent)),
    }
}

/// `delays` are by flow.
pub(super) fn results(
    scenario: &Scenario,
    hosts: &mut [Host],
    connections: &[[usize; 2]],
    delays: &[Option<Picos>],
) -> Vec<CollectiveResult> {
    let result = |each: &Collective| {
        let connections = &connections[each.flows()];
        let mut workers = vec![WorkerResult { done: Some(0), ..WorkerResult::default() }; each.members.len()];
        for stage in &each.schedule.stages {
            let own = stage.outputs.first().map_or_else(|| connections[stage.inputs[0]][1], |&it| connections[it][0]);
            workers[stage.rank] = workers[stage.rank].with(hosts[each.members[stage.rank].host].stage_result(own));
        }
        CollectiveResult::new(each, delays[each.first_flow], workers)
    };
    scenario.collectives.iter().map(result).collect()
}
