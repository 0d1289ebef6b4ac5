//! When links are down, and when routers learn of it.

use crate::format::{FailureTable, Named, OutageTable, PositiveTime, ScenarioFile, Time};
use crate::limits::MAX_REROUTES;
use crate::names::{DeviceKind, Names};
use crate::{Result, shortest};
use roce_net::scenario::{End, Scenario};
use roce_spec::source::Spanned;
use roce_spec::time::Picos;
use std::collections::BTreeSet;
use std::ops::Range;

/// A link's `outages`.
pub(super) fn list(list: &[Spanned<OutageTable>]) -> Result<Vec<Range<Picos>>> {
    let mut outages: Vec<Range<Picos>> = Vec::new();
    for item in list {
        let outage = span(&item.start, item.duration.as_ref());
        if outages.last().is_some_and(|last| last.end >= outage.start) {
            return Err(item
                .origin
                .error("starts before the outage before it is over", "list outages in order, and apart"));
        }
        outages.push(outage);
    }
    Ok(outages)
}

/// Applies the `[failure.NAME]` tables, each of which takes some links down.
pub(super) fn add_failures(file: &ScenarioFile, names: &Names, scenario: &mut Scenario) -> Result<()> {
    for (_, table) in Named::tables(&file.failure) {
        let mut links = links_of(table, names, scenario)?;
        links.truncate(table.links.as_ref().map_or(Ok(links.len()), |count| count.within(0..=links.len()))?);
        let failure = span(&table.start, table.duration.as_ref());
        for link in links {
            let outages = &mut scenario.links[link].outages;
            let touching = outages.extract_if(.., |other| other.start <= failure.end && failure.start <= other.end);
            let whole =
                touching.fold(failure.clone(), |whole, other| whole.start.min(other.start)..whole.end.max(other.end));
            outages.insert(outages.partition_point(|other| other.start < whole.start), whole);
        }
    }
    Ok(())
}

fn links_of(table: &Spanned<FailureTable>, names: &Names, scenario: &Scenario) -> Result<Vec<usize>> {
    let ends_of = |kind, members: &[usize]| {
        members.iter().map(|&member| (kind == DeviceKind::Host, member)).collect::<BTreeSet<_>>()
    };
    let (place, near, far) = match (&table.between, &table.switch) {
        (Some(between), None) => {
            let [near, far] = names.sides(between)?.map(|(kind, members)| ends_of(kind, members));
            (&between.origin, near, Some(far))
        }
        (None, Some(switch)) => {
            (&switch.origin, ends_of(DeviceKind::Switch, &names.list(switch, DeviceKind::Switch)?), None)
        }
        _ => {
            let help = "give one of them, as in `between = [\"leaf0\", \"spine1\"]` or `switch = \"spine1\"`";
            return Err(table.origin.key_error("needs either `between` or `switch`", help));
        }
    };
    let member = |end| match end {
        End::Host(host) => (true, host),
        End::Port { switch, .. } => (false, switch),
    };
    let leads = |from, to| near.contains(&member(from)) && far.as_ref().is_none_or(|far| far.contains(&member(to)));
    let ends = scenario.links.iter().map(|link| link.ends).enumerate();
    let links: Vec<usize> =
        ends.filter(|&(_, [one, other])| leads(one, other) || leads(other, one)).map(|(link, _)| link).collect();
    if links.is_empty() {
        return Err(place.error("there is no such link", "name two that are linked"));
    }
    Ok(links)
}

fn span(start: &Time, duration: Option<&PositiveTime>) -> Range<Picos> {
    start.get()..duration.map_or(Picos::MAX, |duration| start.get() + duration.get())
}

/// Gives routers their routes: those of the whole fabric, and with `reroute_after` those that follow each change.
pub(super) fn route(file: &ScenarioFile, scenario: &mut Scenario) -> Result<()> {
    let delay = file.reroute_after.as_ref().and_then(|delay| Some((delay.0.as_ref()?.get(), &delay.origin)));
    if scenario.balancing.is_none() {
        return Ok(());
    }
    let mut changes = BTreeSet::new();
    if let Some((delay, origin)) = delay {
        let trunks = scenario.links.iter().filter(|link| link.joins_switches());
        changes.extend(trunks.flat_map(|link| &link.outages).flat_map(|outage| [outage.start, outage.end]));
        changes.retain(|change| change.saturating_add(delay) < scenario.time_limit);
        if changes.len() > MAX_REROUTES {
            let reason = format!("links fail or come back at {} different times", changes.len());
            let help = format!("keep to {MAX_REROUTES}, or set `reroute_after = \"never\"`");
            return Err(origin.key_error(reason, help));
        }
        scenario.reroutes = changes.iter().map(|change| change + delay).collect();
    }
    shortest::route_all(scenario, &Vec::from_iter(changes));
    Ok(())
}
