//! Reads the switches, hosts and links of a scenario, and fits each switch's design to its links.

use super::file::{Result, time, time_from, within};
use super::names::{Kind, Names, named_tables};
use super::{End, Host, Link, Scenario, Switch, WireId, nic};
use roce_spec::design::Design;
use roce_spec::design_file;
use roce_spec::routing::RouterSizes;
use roce_spec::settings::Port;
use roce_spec::source::Node;
use roce_spec::time::Picos;
use roce_spec::units::show_rate;
use std::collections::BTreeMap;
use std::ops::{Range, RangeInclusive};
use std::sync::Arc;

const LINK_RATES_BPS: RangeInclusive<u64> = 10_000_000..=1_600_000_000_000;
/// A fabric's nodes run ahead of each other by the delay of its shortest link, so that cannot be zero.
const LINK_MILLIMETRES: RangeInclusive<u64> = 100..=100_000_000;
const HOST_KEYS: [&str; 3] = ["count", "nic", "storm"];
/// All routers have the same address, so that equal ones are one design.
const ROUTER_MAC: &str = "02:00:00:00:00:fe";
const MAX_ROUTES: u32 = 4096;
const UNLINKED: WireId = WireId(usize::MAX);

pub(super) fn read(root: &Node, design_overrides: &Node, names: &mut Names, scenario: &mut Scenario) -> Result<()> {
    let router = scenario.balancing.map(|_| usual_router(root)).transpose()?;
    let mut switch_tables = Vec::new();
    for (name, table) in named_tables(root, "switch", &["count", "design", "settings"])? {
        let design = Arc::new(load_design(root, table, router.as_ref(), design_overrides)?);
        for name in names.declare(Kind::Switch, name, table, scenario.switches.len())? {
            scenario.switches.push(Switch { name, design: design.clone(), wires: Vec::new(), routes: BTreeMap::new() });
            switch_tables.push(table);
        }
    }
    if let (Some((_, unused)), []) = (design_overrides.entries()?.first(), &scenario.switches[..]) {
        return Err(unused.key_error("no scenario key, and there is no switch for a design key", "leave it out"));
    }
    let mut host_tables = Vec::new();
    for (name, table) in named_tables(root, "host", &HOST_KEYS)? {
        let (nic, storm) = (nic::read(root, table)?, table.optional("storm", nic::storm)?);
        for name in names.declare(Kind::Host, name, table, scenario.hosts.len())? {
            scenario.hosts.push(Host { name, nic: nic.clone(), storm, wire: UNLINKED });
            host_tables.push(table);
        }
    }
    for (_, table) in named_tables(root, "link", &["between", "rate", "length", "loss", "corruption", "outages"])? {
        add_links(table, names, scenario)?;
    }
    if let Some((host, table)) = scenario.hosts.iter().zip(host_tables).find(|(host, _)| host.wire == UNLINKED) {
        let cure = format!("add a [link.NAME] table with `between = [\"{}\", \"SWITCH\"]`", host.name);
        return Err(table.key_error(format!("{} has no link", host.name), cure));
    }
    fit_designs(scenario, &switch_tables)
}

/// The design keys of a router with room for a route to every host.
fn usual_router(root: &Node) -> Result<Node> {
    let count = |(_, table): &(String, Node)| table.get("count").and_then(|count| count.integer().ok()).unwrap_or(1);
    let hosts = named_tables(root, "host", &HOST_KEYS)?.iter().map(count).fold(0, u32::saturating_add);
    let routes = hosts.clamp(RouterSizes::default().ipv4_routes, MAX_ROUTES).next_power_of_two();
    Node::parse(
        "the router that `balancing` adds",
        &format!("router = {{ mac = {ROUTER_MAC:?}, ipv4_routes = {routes} }}"),
    )
}

/// `router` is for a design that has none of its own.
fn load_design(root: &Node, switch: &Node, router: Option<&Node>, overrides: &Node) -> Result<Design> {
    let base = switch.get("design").or(root.get("design")).ok_or_else(|| {
        switch.key_error("has no design", "add a line such as `design = \"8x25g\"` here or at the top of the file")
    })?;
    let router =
        router.filter(|_| !design_file::load_inline(base, &[]).is_ok_and(|own| own.settings().router.is_some()));
    let tables: Vec<&Node> =
        [router, root.get("settings"), switch.get("settings"), Some(overrides)].into_iter().flatten().collect();
    design_file::load_inline(base, &tables)
}

/// Links each member of one side to each member of the other. A group that is on both sides becomes a full mesh, and
/// hosts are dealt out to switches in equal runs.
fn add_links(table: &Node, names: &Names, scenario: &mut Scenario) -> Result<()> {
    let between = table.require("between")?;
    let [left, right] = between.items() else {
        return Err(between.error("a link has two ends", "write two names, as in [\"client\", \"leaf\"]"));
    };
    let (left, right) = (names.find(left)?, names.find(right)?);
    let pairs: Box<dyn Iterator<Item = (usize, usize)>> = match (left.0, right.0) {
        (Kind::Host, Kind::Switch) => Box::new(deal(&left.1, &right.1, between)?),
        (Kind::Switch, Kind::Host) => Box::new(deal(&right.1, &left.1, between)?.map(|(host, switch)| (switch, host))),
        _ => Box::new(left.1.clone().flat_map(|one| right.1.clone().map(move |other| (one, other)))),
    };
    let before = scenario.links.len();
    for (one, other) in pairs {
        if (left.0, one) == (right.0, other) || (left == right && one > other) {
            continue;
        }
        let wire = WireId(2 * scenario.links.len());
        let ends =
            [plug(scenario, (left.0, one), wire, between)?, plug(scenario, (right.0, other), wire.reverse(), between)?];
        scenario.links.push(link(table, ends, scenario)?);
    }
    if scenario.links.len() == before {
        return Err(between.error("both ends are the same", "name two different hosts or switches"));
    }
    Ok(())
}

/// Each host with its switch.
fn deal(
    hosts: &Range<usize>,
    switches: &Range<usize>,
    place: &Node,
) -> Result<impl Iterator<Item = (usize, usize)> + use<>> {
    if !hosts.len().is_multiple_of(switches.len()) {
        let reason =
            format!("a host has one link, and {} switches cannot share {} evenly", switches.len(), hosts.len());
        return Err(place.error(reason, "name one switch, or the same number of hosts for each"));
    }
    let each = hosts.len() / switches.len();
    Ok(hosts.clone().zip(switches.clone().flat_map(move |switch| std::iter::repeat_n(switch, each))))
}

/// Gives `wire` a host's only port, or a switch's lowest free one.
fn plug(scenario: &mut Scenario, (kind, index): (Kind, usize), wire: WireId, place: &Node) -> Result<End> {
    if kind == Kind::Host {
        let host = &mut scenario.hosts[index];
        if std::mem::replace(&mut host.wire, wire) != UNLINKED {
            return Err(place.error(format!("{} already has a link", host.name), "give each host one link"));
        }
        return Ok(End::Host(index));
    }
    let switch = &mut scenario.switches[index];
    let port = switch.wires.len();
    if port == switch.design.ports() {
        let reason = format!("all {port} ports of {} are taken", switch.name);
        return Err(place.error(reason, "use a design with more ports, such as \"32x100g\", or fewer links"));
    }
    switch.wires.push(wire);
    Ok(End::Port { switch: index, port })
}

fn link(table: &Node, ends: [End; 2], scenario: &Scenario) -> Result<Link> {
    let port = |end| match end {
        End::Port { switch, port } => Some(&scenario.switches[switch].design.settings().ports[port]),
        End::Host(_) => None,
    };
    let ports: Vec<&Port> = ends.into_iter().filter_map(port).collect();
    let rate = |node: &Node| within(node, node.rate()?, LINK_RATES_BPS, show_rate);
    let length = |node: &Node| within(node, node.length()?, LINK_MILLIMETRES, |mm| format!("{} m", mm as f64 / 1e3));
    let cable = ports.iter().map(|port| port.cable_millimetres.max(*LINK_MILLIMETRES.start())).max();
    Ok(Link {
        ends,
        rate_bps: match ports.iter().map(|port| port.rate_bps).min() {
            Some(slower) if table.get("rate").is_none() => slower,
            _ => rate(table.require("rate")?)?,
        },
        length_millimetres: table.optional("length", length)?.or(cable).unwrap_or(5_000),
        loss: table.optional("loss", Node::probability)?.unwrap_or(0.0),
        corruption: table.optional("corruption", Node::probability)?.unwrap_or(0.0),
        outages: table.optional("outages", outages)?.unwrap_or_default(),
    })
}

fn outages(list: &Node) -> Result<Vec<Range<Picos>>> {
    let mut outages: Vec<Range<Picos>> = Vec::new();
    for item in list.items() {
        item.check_keys(&["start", "duration"])?;
        let start = time(item.require("start")?)?;
        if outages.last().is_some_and(|last| last.end >= start) {
            return Err(item.error("starts before the outage before it is over", "list outages in order, and apart"));
        }
        let duration = item.optional("duration", |node| time_from(node, 1))?;
        outages.push(start..duration.map_or(Picos::MAX, |duration| start + duration));
    }
    Ok(outages)
}

/// Gives each port its link's rate and length, from which the design works out its headroom.
fn fit_designs(scenario: &mut Scenario, tables: &[&Node]) -> Result<()> {
    let mut known: Vec<Arc<Design>> = Vec::new();
    for (switch, table) in scenario.switches.iter_mut().zip(tables) {
        let mut settings = switch.design.settings().clone();
        for (port, wire) in settings.ports.iter_mut().zip(&switch.wires) {
            let link = &scenario.links[wire.link()];
            (port.rate_bps, port.cable_millimetres) = (link.rate_bps, link.length_millimetres);
        }
        if let Some(equal) = known.iter().find(|design| *design.settings() == settings) {
            switch.design = equal.clone();
            continue;
        }
        switch.design = Arc::new(Design::new(settings).map_err(|refusal| {
            let reason = format!("with the rates and lengths of its links, {}: {}", refusal.key, refusal.reason);
            table.key_error(reason, refusal.cure)
        })?);
        known.push(switch.design.clone());
    }
    Ok(())
}
