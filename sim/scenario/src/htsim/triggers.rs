//! Turns triggers into dependencies, with a task for each connection.

use super::matrix::Matrix;
use crate::Result;
use roce_net::scenario::Task;
use std::collections::BTreeMap;

/// Each comes after those that it waits for. Without triggers there are none.
pub(super) fn tasks(Matrix { connections, triggers, .. }: &Matrix) -> Result<Vec<Task>> {
    let mut waiting: BTreeMap<u32, Vec<usize>> = BTreeMap::new();
    for (flow, connection) in connections.iter().enumerate() {
        let mut named = connection.waits_for.into_iter().chain(connection.fires);
        if let Some(id) = named.find(|id| !triggers.contains_key(id)) {
            return Err(connection
                .place
                .error(format!("there is no trigger {id}"), format!("add `trigger id {id} oneshot`")));
        }
        if let Some(id) = connection.waits_for {
            waiting.entry(id).or_default().push(flow);
        }
    }
    if waiting.is_empty() {
        return Ok(Vec::new());
    }
    let task = |flow: usize, after| Task {
        flows: flow..flow + 1,
        collectives: 0..0,
        iteration: 0,
        after,
        compute: 0,
        start: connections[flow].start,
    };
    let free = (0..connections.len()).filter(|&flow| connections[flow].waits_for.is_none());
    let mut tasks = Vec::from_iter(free.map(|flow| task(flow, Vec::new())));
    let (mut fired, mut done): (BTreeMap<u32, Vec<usize>>, _) = (BTreeMap::new(), 0);
    while let Some(connection) = tasks.get(done).map(|task| &connections[task.flows.start]) {
        if let Some(id) = connection.fires {
            let firers = fired.entry(id).or_default();
            firers.push(done);
            if firers.len() > triggers[&id] {
                let reason =
                    format!("trigger {id} counts {}, and more flows fire it, which is not supported", triggers[&id]);
                return Err(connection
                    .place
                    .error(reason, "make it a barrier whose `count` is the number of those flows"));
            }
            let started = if firers.len() == triggers[&id] { waiting.remove(&id) } else { None };
            tasks.extend(started.into_iter().flatten().map(|flow| task(flow, firers.clone())));
        }
        done += 1;
    }
    match waiting.first_key_value() {
        Some((id, flows)) => Err(connections[flows[0]].place.error(
            format!("trigger {id} never fires, so this connection would never start"),
            format!("give `send_done_trigger {id}` to as many earlier flows as it counts"),
        )),
        None => Ok(tasks),
    }
}
