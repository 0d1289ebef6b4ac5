//! When links are down, and when routers learn of it.

use super::file::{Result, time, time_from};
use super::limits::MAX_REROUTES;
use super::{Scenario, shortest};
use roce_spec::source::Node;
use roce_spec::time::Picos;
use std::collections::BTreeSet;
use std::ops::Range;

/// A link's `outages`.
pub(super) fn list(list: &Node) -> Result<Vec<Range<Picos>>> {
    let mut outages: Vec<Range<Picos>> = Vec::new();
    for item in list.items() {
        item.check_keys(&["start", "duration"])?;
        let outage = span(item)?;
        if outages.last().is_some_and(|last| last.end >= outage.start) {
            return Err(item.error("starts before the outage before it is over", "list outages in order, and apart"));
        }
        outages.push(outage);
    }
    Ok(outages)
}

fn span(table: &Node) -> Result<Range<Picos>> {
    let start = time(table.require("start")?)?;
    Ok(start..table.optional("duration", |node| time_from(node, 1))?.map_or(Picos::MAX, |duration| start + duration))
}

/// Gives routers their routes: those of the whole fabric, and with `reroute_after` those that follow each change.
pub(super) fn route(root: &Node, scenario: &mut Scenario) -> Result<()> {
    let delay = root.optional("reroute_after", |node| node.unless("never", time))?.flatten();
    if scenario.balancing.is_none() {
        return Ok(());
    }
    let mut changes = BTreeSet::new();
    if let Some(delay) = delay {
        let trunks = scenario.links.iter().filter(|link| link.ends.iter().all(|end| end.switch().is_some()));
        changes.extend(trunks.flat_map(|link| &link.outages).flat_map(|outage| [outage.start, outage.end]));
        changes.retain(|change| change.saturating_add(delay) < scenario.time_limit);
        if changes.len() > MAX_REROUTES {
            let reason = format!("links fail or come back at {} different times", changes.len());
            let cure = format!("keep to {MAX_REROUTES}, or set `reroute_after = \"never\"`");
            return Err(root.require("reroute_after")?.key_error(reason, cure));
        }
        scenario.reroutes = changes.iter().map(|change| change + delay).collect();
    }
    shortest::route_all(scenario, &Vec::from_iter(changes));
    Ok(())
}
