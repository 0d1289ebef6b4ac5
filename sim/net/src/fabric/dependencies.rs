//! Starts each task when those that it waits for have finished.
//!
//! It hears of a flow's end after the round in which that came. No round is longer than the look-ahead, so a task that
//! starts at least that much later starts at the same time on every engine and with any number of threads.

use super::collectives;
use super::network::{Shards, look_ahead};
use crate::host::Status;
use crate::host::settings::FlowKind;
use crate::scenario::{Scenario, Task};
use roce_spec::time::Picos;
use std::collections::BTreeMap;

pub(super) struct Dependencies<'a> {
    scenario: &'a Scenario,
    /// For each flow, the number of its connection in its source and in its destination.
    pub connections: Vec<[usize; 2]>,
    least_gap: Picos,
    tasks: Vec<State>,
    /// By its first flow, each task that has any.
    by_flow: BTreeMap<usize, usize>,
    /// The flows that will never start, since one that they wait for has failed.
    pub cancelled_flows: usize,
}

#[derive(Default)]
struct State {
    dependents: Vec<usize>,
    /// The tasks that it still waits for, and the last end among the others.
    awaited: usize,
    ready: Picos,
    /// Its flows that have not finished, and the last end among the others.
    unfinished: usize,
    end: Picos,
    /// How much later than planned it started.
    delay: Option<Picos>,
    is_cancelled: bool,
}

impl<'a> Dependencies<'a> {
    pub fn new(scenario: &'a Scenario, connections: Vec<[usize; 2]>) -> Self {
        let mut tasks: Vec<State> = Vec::new();
        for (number, Task { flows, after, .. }) in scenario.tasks.iter().enumerate() {
            after.iter().for_each(|&earlier| tasks[earlier].dependents.push(number));
            let delay = after.is_empty().then_some(0);
            tasks.push(State { awaited: after.len(), unfinished: flows.len(), delay, ..State::default() });
        }
        let by_flow = (0..)
            .zip(&scenario.tasks)
            .filter_map(|(number, task)| Some((task.flows.clone().next()?, number)))
            .collect();
        let mut all =
            Self { scenario, connections, least_gap: look_ahead(scenario, true), tasks, by_flow, cancelled_flows: 0 };
        for (number, task) in scenario.tasks.iter().enumerate() {
            if scenario.flows[task.flows.clone()].iter().any(|flow| !flow.is_reachable()) {
                all.cancel_after(number);
            }
        }
        all
    }

    /// For each flow, how much later than planned it started, if it did.
    pub fn delays(&self) -> Vec<Option<Picos>> {
        let mut delays = vec![Some(0); self.scenario.flows.len()];
        self.scenario.tasks.iter().zip(&self.tasks).for_each(|(task, own)| delays[task.flows.clone()].fill(own.delay));
        delays
    }

    pub fn flow_ended(&mut self, number: usize, time: Picos, shards: &Shards) {
        let (flow, task) = (&self.scenario.flows[number], self.task_of(number));
        let requester = usize::from(flow.transfer.kind == FlowKind::Read);
        let (host, connection) = ([flow.source, flow.destination][requester], self.connections[number][requester]);
        if !matches!(shards.with_host(host, Picos::MAX, |host| host.stats(connection).status), Status::Finished(_)) {
            return self.cancel_after(task);
        }
        let own = &mut self.tasks[task];
        (own.unfinished, own.end) = (own.unfinished - 1, own.end.max(time));
        let (end, dependents) = (own.end, if own.unfinished == 0 { own.dependents.clone() } else { Vec::new() });
        for dependent in dependents {
            let next = &mut self.tasks[dependent];
            (next.awaited, next.ready) = (next.awaited - 1, next.ready.max(end));
            if next.awaited == 0 && !next.is_cancelled {
                self.start(dependent, shards);
            }
        }
    }

    fn task_of(&self, flow: usize) -> usize {
        *self.by_flow.range(..=flow).next_back().expect("each flow is in a task").1
    }

    fn start(&mut self, number: usize, shards: &Shards) {
        let (scenario, task) = (self.scenario, &self.scenario.tasks[number]);
        let delay = (self.tasks[number].ready + task.compute.max(self.least_gap)).saturating_sub(task.start);
        self.tasks[number].delay = Some(delay);
        for (flow, connections) in task.flows.clone().map(|flow| (&scenario.flows[flow], self.connections[flow])) {
            let transfer = flow.transfer.delayed(delay);
            for (host, connection) in [flow.source, flow.destination].into_iter().zip(connections) {
                if flow.is_reachable() {
                    shards.with_host(host, transfer.start, |host| host.begin(connection, &transfer));
                }
            }
        }
        for collective in &scenario.collectives[task.collectives.clone()] {
            let with_host = |host, change| shards.with_host(host, task.start + delay, change);
            collectives::place(scenario, collective, delay, &self.connections, with_host);
        }
    }

    fn cancel_after(&mut self, failed: usize) {
        let mut waiting = self.tasks[failed].dependents.clone();
        while let Some(task) = waiting.pop() {
            if !std::mem::replace(&mut self.tasks[task].is_cancelled, true) {
                let flows = &self.scenario.flows[self.scenario.tasks[task].flows.clone()];
                self.cancelled_flows += flows.iter().filter(|flow| flow.is_reachable()).count();
                waiting.extend(&self.tasks[task].dependents);
            }
        }
    }
}
