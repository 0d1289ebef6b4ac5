//! `after`, `compute` and `iterations`: which tables wait for which, and their repetition.

use crate::Result;
use crate::format::{Named, ScenarioFile, Time};
use crate::limits::MAX_FLOWS;
use roce_net::collective::{Algorithm, Collective};
use roce_net::host::MAX_TCP_FLOWS;
use roce_net::scenario::{Scenario, Task};
use roce_spec::source::{List, Origin, Spanned, suggest};
use roce_spec::time::Picos;
use std::ops::Range;

/// A `[flow]` or a `[collective]` table.
struct Table<'a> {
    name: &'a str,
    after: Option<&'a List<String>>,
    task: Task,
}

/// A table that waits for nothing computes from time 0.
pub(super) fn planned_start(start: Option<&Time>, compute: Option<&Time>) -> Picos {
    start.into_iter().chain(compute).map(|time| time.get()).max().unwrap_or(0)
}

/// `flows` and `collectives` have those of each table. A scenario that uses none of the three keys gets no tasks.
pub(super) fn add(
    file: &ScenarioFile,
    flows: Vec<Range<usize>>,
    collectives: Vec<Range<usize>>,
    scenario: &mut Scenario,
) -> Result<()> {
    let task = |flows, collectives, start: &Option<Time>, compute: &Option<Time>| Task {
        flows,
        collectives,
        iteration: 0,
        after: Vec::new(),
        compute: planned_start(None, compute.as_ref()),
        start: planned_start(start.as_ref(), compute.as_ref()),
    };
    let mut tables = Vec::new();
    for ((name, own), flows) in Named::tables(&file.flow).iter().zip(flows) {
        tables.push(Table { name, after: own.after.as_ref(), task: task(flows, 0..0, &own.start, &own.compute) });
    }
    for ((name, own), groups) in Named::tables(&file.collective).iter().zip(collectives) {
        let flows = scenario.collectives[groups.start].first_flow..scenario.collectives[groups.end - 1].flows().end;
        tables.push(Table { name, after: own.after.as_ref(), task: task(flows, groups, &own.start, &own.compute) });
    }
    if file.iterations.is_none() && tables.iter().all(|table| table.after.is_none() && table.task.compute == 0) {
        return Ok(());
    }
    scenario.tasks = in_order(&tables)?;
    file.iterations.iter().try_for_each(|Spanned { value, origin }| repeat(value.0, origin, scenario))
}

/// Each after those that it waits for.
fn in_order(tables: &[Table]) -> Result<Vec<Task>> {
    let names = Vec::from_iter(tables.iter().map(|table| table.name));
    let awaited = |table: &Table| {
        let mut all = Vec::new();
        for name in table.after.iter().flat_map(|list| &list.items) {
            let before = all.len();
            all.extend((0..names.len()).filter(|&other| names[other] == name.value));
            if all.len() == before {
                let reason = format!("there is no flow or collective `{}`", name.value);
                return Err(name.origin.error(reason, suggest(name, &names)));
            }
            if all[before..].iter().any(|&other| tables[other].task.flows.is_empty()) {
                return Err(name.origin.error(format!("`{}` has no flows to wait for", name.value), "leave it out"));
            }
        }
        all.sort_unstable();
        all.dedup();
        Ok(all)
    };
    let awaited = tables.iter().map(awaited).collect::<Result<Vec<_>>>()?;
    let (mut places, mut tasks) = (vec![None; tables.len()], Vec::new());
    while let Some(first) = places.iter().position(Option::is_none) {
        let unplaced = |&table: &usize| awaited[table].iter().copied().find(|&other| places[other].is_none());
        let last = std::iter::successors(Some(first), unplaced).take(tables.len() + 1).last().unwrap_or(first);
        let Some(after) = awaited[last].iter().map(|&other| places[other]).collect() else {
            let origin = &tables[last].after.expect("it waits").origin;
            return Err(origin.error(format!("`{}` ends up waiting for itself", names[last]), "break the circle"));
        };
        places[last] = Some(tasks.len());
        tasks.push(Task { after, ..tables[last].task.clone() });
    }
    Ok(tasks)
}

/// What starts an iteration waits for all of the one before.
fn repeat(iterations: usize, origin: &Origin, scenario: &mut Scenario) -> Result<()> {
    let (flows, collectives, tasks) = (scenario.flows.len(), scenario.collectives.len(), scenario.tasks.len());
    let tcp_flows = scenario.flows.iter().filter(|flow| !flow.transfer.kind.is_roce()).count();
    for (count, most, what) in [(flows, MAX_FLOWS, "flows"), (tcp_flows, MAX_TCP_FLOWS, "TCP flows")] {
        if iterations > 1 && count * iterations > most {
            return Err(origin.error(format!("that makes more than {most} {what}"), "run fewer iterations"));
        }
    }
    if let Some(own) = scenario.collectives.iter().find(|own| iterations > 1 && own.algorithm == Algorithm::Switch) {
        let reason = format!("`{}` has a group of its switch, which is set up once", own.name);
        return Err(origin.error(reason, "write a table for each iteration, with `after`"));
    }
    let (first_collectives, first_tasks) = (scenario.collectives.clone(), scenario.tasks.clone());
    for iteration in 1..iterations {
        scenario.flows.extend_from_within(..flows);
        for own in &first_collectives {
            scenario.collectives.push(Collective { first_flow: own.first_flow + iteration * flows, ..own.clone() });
        }
        let before = (iteration - 1) * tasks..iteration * tasks;
        let before = Vec::from_iter(before.filter(|&task| !scenario.tasks[task].flows.is_empty()));
        for own in &first_tasks {
            let after = own.after.iter().map(|earlier| earlier + iteration * tasks);
            scenario.tasks.push(Task {
                flows: own.flows.start + iteration * flows..own.flows.end + iteration * flows,
                collectives: own.collectives.start + iteration * collectives
                    ..own.collectives.end + iteration * collectives,
                iteration,
                after: if own.after.is_empty() { before.clone() } else { after.collect() },
                ..*own
            });
        }
    }
    Ok(())
}
