//! Builds the switches, hosts and links of a scenario.

use crate::clos::Clos;
use crate::designs::Designs;
use crate::engines::EngineNeeds;
use crate::format::{LinkTable, Named, ScenarioFile};
use crate::limits::LINK_MILLIMETRES;
use crate::names::{DeviceKind, Names};
use crate::ports::connect;
use crate::{Result, collectives, nic, outages};
use roce_net::collective::SwitchTree;
use roce_net::scenario::{End, Host, Link, Scenario, Switch, UNLINKED};
use roce_spec::design_file::Layer;
use roce_spec::settings::Port;
use roce_spec::source::{Origin, Spanned};
use std::sync::Arc;

/// Gives the tree of each collective that runs in the switch.
pub(super) fn build(
    file: &ScenarioFile,
    clos: Option<&Clos>,
    design_overrides: &Layer,
    names: &mut Names,
    scenario: &mut Scenario,
) -> Result<Vec<SwitchTree>> {
    let mut designs = Designs { file, overrides: design_overrides, routed: scenario.balancing.is_some(), engine: None };
    let mut switch_tables = Vec::new();
    for (name, table) in Named::tables(&file.switch) {
        let design = Arc::new(designs.before_links(table)?);
        let count = table.count.as_ref().map(|count| count.0);
        for name in names.declare(DeviceKind::Switch, name, count, &table.origin, scenario.switches.len())? {
            scenario.switches.push(Switch::new(name, design.clone()));
            switch_tables.push(table);
        }
    }
    if let (Some((_, unused)), []) = (design_overrides.0.entries()?.first(), &scenario.switches[..]) {
        return Err(unused
            .origin
            .key_error("no scenario key, and there is no switch for a design key", "leave it out"));
    }
    let (mut host_origins, mut own_nics) = (Vec::new(), Vec::new());
    for (name, table) in Named::tables(&file.host) {
        let storm = table.storm.as_ref().map(nic::storm);
        let own_nic = table.nic.as_ref().map(|nic| (name.as_str(), nic));
        let count = table.count.as_ref().map(|count| count.0);
        for name in names.declare(DeviceKind::Host, name, count, &table.origin, scenario.hosts.len())? {
            scenario.hosts.push(Host::new(name, storm));
            host_origins.push(&table.origin);
            own_nics.push(own_nic);
        }
    }
    clos.map_or(Ok(()), |clos| clos.wire(names, scenario))?;
    for (_, table) in Named::tables(&file.link) {
        add_links(table, names, scenario)?;
    }
    if let Some((host, table)) = scenario.hosts.iter().zip(host_origins).find(|(host, _)| host.wire == UNLINKED) {
        let help = format!("add a [link.NAME] table with `between = [\"{}\", \"SWITCH\"]`", host.name);
        return Err(table.key_error(format!("{} has no link", host.name), help));
    }
    nic::fit(file.nic.as_ref(), &own_nics, scenario)?;
    outages::add_failures(file, names, scenario)?;
    outages::route(file, scenario)?;
    let trees = collectives::plan_trees(file, names, scenario)?;
    designs.engine = EngineNeeds::new(scenario, &trees);
    designs.fit(scenario, &switch_tables, |_| None)?;
    designs.mark_derived(scenario, &switch_tables)?;
    Ok(trees.into_iter().map(|(_, tree)| tree).collect())
}

/// Links each member of one side to each member of the other. A group that is on both sides becomes a full mesh, and
/// hosts are shared out among switches in equal runs.
fn add_links(table: &Spanned<LinkTable>, names: &Names, scenario: &mut Scenario) -> Result<()> {
    let ([left, right], between) = (names.sides(&table.between)?, &table.between.origin);
    let pairs: Box<dyn Iterator<Item = (usize, usize)>> = match (left.0, right.0) {
        (DeviceKind::Host, DeviceKind::Switch) => Box::new(share_out(left.1, right.1, between)?),
        (DeviceKind::Switch, DeviceKind::Host) => {
            Box::new(share_out(right.1, left.1, between)?.map(|(host, switch)| (switch, host)))
        }
        _ => Box::new(left.1.iter().flat_map(|&one| right.1.iter().map(move |&other| (one, other)))),
    };
    let before = scenario.links.len();
    for (one, other) in pairs {
        if (left.0, one) == (right.0, other) || (one > other && left == right) {
            continue;
        }
        let ends = connect(scenario, [(left.0, one), (right.0, other)]);
        let ends = ends.map_err(|(reason, help)| between.error(reason, help))?;
        scenario.links.push(link(table, ends, scenario)?);
    }
    if scenario.links.len() == before {
        return Err(between.error("both ends are the same", "name two different hosts or switches"));
    }
    Ok(())
}

/// Each host with its switch.
fn share_out<'a>(
    hosts: &'a [usize],
    switches: &'a [usize],
    place: &Origin,
) -> Result<impl Iterator<Item = (usize, usize)> + use<'a>> {
    if !hosts.len().is_multiple_of(switches.len()) {
        let reason =
            format!("a host has one link, and {} switches cannot share {} evenly", switches.len(), hosts.len());
        return Err(place.error(reason, "name one switch, or the same number of hosts for each"));
    }
    let each = hosts.len() / switches.len();
    Ok(hosts.iter().copied().zip(switches.iter().flat_map(move |&switch| std::iter::repeat_n(switch, each))))
}

fn link(table: &Spanned<LinkTable>, ends: [End; 2], scenario: &Scenario) -> Result<Link> {
    let port = |end| scenario.port_at(end).map(|(settings, port)| &settings.ports[port]);
    let ports: Vec<&Port> = ends.into_iter().filter_map(port).collect();
    let cable = ports.iter().map(|port| port.cable_millimetres.max(*LINK_MILLIMETRES.start())).max();
    let slower_bps = ports.iter().map(|port| port.rate_bps).min();
    let rate_bps = table.rate.as_ref().map(|rate| rate.get()).or(slower_bps);
    let length_millimetres = table.length.as_ref().map(|length| length.get()).or(cable).unwrap_or(5_000);
    Ok(Link {
        loss: table.loss.as_ref().map_or(0.0, |probability| probability.0),
        corruption: table.corruption.as_ref().map_or(0.0, |probability| probability.0),
        outages: outages::list(table.outages.as_deref().unwrap_or_default())?,
        ..Link::new(ends, rate_bps.ok_or_else(|| table.origin.missing("rate"))?, length_millimetres)
    })
}
