//! Resolves a collective's `workers`: their hosts, when each starts and dies, and the groups that they form.

use crate::Result;
use crate::format::{CollectiveTable, Time};
use crate::names::{DeviceKind, Names};
use roce_net::collective::Member;
use roce_net::scenario::Scenario;
use roce_spec::source::{Deferred, Map, Spanned};
use roce_spec::time::Picos;
use std::collections::BTreeSet;

pub(super) fn members(
    table: &Spanned<CollectiveTable>,
    names: &Names,
    scenario: &Scenario,
    start: Picos,
) -> Result<Vec<Member>> {
    let (hosts, list) = (names.list(&table.workers, DeviceKind::Host)?, &table.workers.origin);
    let mut seen = BTreeSet::new();
    if let Some(&host) = hosts.iter().find(|&&host| !seen.insert(host)) {
        return Err(list.error(format!("{} is named twice", scenario.hosts[host].name), "name each worker once"));
    }
    if hosts.len() < 2 {
        return Err(list.error("a collective needs two workers or more", "name a group of hosts, or a list of them"));
    }
    let workers: Vec<&str> = hosts.iter().map(|&host| scenario.hosts[host].name.as_str()).collect();
    let (late, dead) =
        (times_of(table.late.as_ref(), "late", &workers)?, times_of(table.dead.as_ref(), "dead", &workers)?);
    let member = |(rank, &host): (usize, &usize)| Member {
        host,
        start: start + late[rank].unwrap_or(0),
        dies: dead[rank].map(|after| start + after),
    };
    let members: Vec<Member> = hosts.iter().enumerate().map(member).collect();
    if let Some(member) = members.iter().find(|member| member.start >= scenario.time_limit) {
        let reason = format!("{} starts after the time limit", scenario.hosts[member.host].name);
        return Err(table.origin.key_error(reason, "start it sooner, or raise `time_limit`"));
    }
    Ok(members)
}

/// The time that a table gives each worker, if any.
fn times_of(table: Option<&Deferred<Map<Time>>>, key: &str, workers: &[&str]) -> Result<Vec<Option<Picos>>> {
    let mut times = vec![None; workers.len()];
    let Some(table) = table else { return Ok(times) };
    let example = || format!("give workers a time each, as in `{key} = {{ {} = \"1ms\" }}`", workers[0]);
    if !table.node.is_table() {
        return Err(table.node.origin.error("expected a table", example()));
    }
    for (name, time) in table.read()?.value.entries {
        let rank = workers.iter().position(|worker| *worker == name);
        let rank = rank.ok_or_else(|| time.origin.key_error(format!("{name} is not one of the workers"), example()))?;
        times[rank] = Some(time.get());
    }
    Ok(times)
}

/// As Megatron-LM forms its groups: each has ranks that are `group_stride` apart.
pub(super) fn groups(table: &CollectiveTable, members: &[Member]) -> Result<Vec<Vec<Member>>> {
    let Some(origin) =
        table.group_size.as_ref().map(|it| &it.origin).or(table.group_stride.as_ref().map(|it| &it.origin))
    else {
        return Ok(vec![members.to_vec()]);
    };
    let stride = table.group_stride.as_ref().map_or(1, |stride| stride.0);
    let size = table.group_size.as_ref().map_or((members.len() / stride).max(2), |size| size.0);
    if !members.len().is_multiple_of(size * stride) {
        let reason = format!("{} workers do not make whole groups of {size} that are {stride} apart", members.len());
        return Err(origin.error(reason, "make `group_size` times `group_stride` divide the workers"));
    }
    let of_block = |block: &[Member]| {
        Vec::from_iter((0..stride).map(|first| block[first..].iter().step_by(stride).copied().collect()))
    };
    Ok(members.chunks(size * stride).flat_map(of_block).collect())
}
