//! Seats the workers of a scenario's collectives in their hosts, and gathers their results.

use crate::collective::{Algorithm, Collective, CollectiveResult, Member, Vectors, Worker};
use crate::host::Host;
use crate::scenario::Scenario;
use std::sync::Arc;

/// `connections` has each flow's connection in its source and in its destination.
pub(super) fn seat(scenario: &Scenario, hosts: &mut [Host], connections: &[[usize; 2]]) {
    for collective in &scenario.collectives {
        let (vectors, members) = (Arc::new(Vectors::new(collective, scenario.seed)), &collective.members);
        for (rank, member) in members.iter().enumerate() {
            let feeder = match collective.algorithm {
                Algorithm::Ring => &members[(rank + members.len() - 1) % members.len()],
                Algorithm::Switch(_) => member,
            };
            let own = [connections[member.flow][0], connections[feeder.flow][1]];
            hosts[member.host].seat(Worker::new(vectors.clone(), rank), &scenario.flows[member.flow].transfer, own);
        }
    }
}

pub(super) fn results(scenario: &Scenario, hosts: &mut [Host], connections: &[[usize; 2]]) -> Vec<CollectiveResult> {
    let mut of_member = |member: &Member| hosts[member.host].worker_result(connections[member.flow][0]);
    let result = |each: &Collective| CollectiveResult::new(each, each.members.iter().map(&mut of_member).collect());
    scenario.collectives.iter().map(result).collect()
}
