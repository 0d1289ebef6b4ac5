//! Reads the `[flow.NAME]` tables, each of which stands for one flow or a pattern of them.

use super::file::{Result, time, time_from, within};
use super::limits::MAX_FLOWS;
use super::names::{Kind, Names, named_tables};
use super::paths::Router;
use super::{End, Flow, Scenario, nic};
use crate::host::MAX_TCP_FLOWS;
use crate::host::settings::{Amount, FlowKind, TCP_SEGMENT_BYTES, Transfer};
use roce_spec::source::Node;
use roce_spec::units::show_size;
use std::ops::Range;
use std::sync::Arc;

const KEYS: [&str; 13] = [
    "from", "to", "pattern", "count", "kind", "size", "duration", "start", "stagger", "dscp", "message", "rate", "via",
];
pub(super) const ROCE_DSCP: u8 = 26;
pub(super) const USUAL_MESSAGE_BYTES: u64 = 64 << 10;

pub(super) fn read(root: &Node, names: &Names, scenario: &mut Scenario) -> Result<()> {
    let mut groups: Vec<(&Node, Range<usize>)> = Vec::new();
    for (name, table) in named_tables(root, "flow", &KEYS)? {
        let first = scenario.flows.len();
        add_group(name.as_str().into(), table, names, scenario)?;
        groups.push((table, first..scenario.flows.len()));
    }
    let mut router = Router::default();
    for (via, flows) in groups.iter().filter_map(|(table, flows)| Some((table.get("via")?, flows))) {
        let switches = names.list(via, Kind::Switch)?;
        let force = |flow| Router::force(scenario, flow, &switches);
        flows.clone().try_for_each(force).map_err(|(reason, cure)| via.error(reason, cure))?;
    }
    let mut tcp_flows = vec![0; scenario.hosts.len()];
    for (table, flow) in groups.iter().flat_map(|(table, flows)| flows.clone().map(move |flow| (table, flow))) {
        router.route(scenario, flow);
        count_tcp(scenario, &scenario.flows[flow], &mut tcp_flows, table)?;
    }
    check_mtus(scenario, |flow| groups[groups.partition_point(|(_, flows)| flows.end <= flow)].0)
}

/// `table_of` gives the place to blame for a flow.
pub(super) fn check_mtus<'a>(scenario: &Scenario, table_of: impl Fn(usize) -> &'a Node) -> Result<()> {
    let smallest_mtu = scenario.switches.iter().map(|switch| switch.design.settings().mtu_bytes).min();
    let in_doubt =
        |(_, flow): &(usize, &Flow)| smallest_mtu.is_some_and(|mtu| flow.transfer.longest_frame_bytes() > mtu);
    scenario
        .flows
        .iter()
        .enumerate()
        .filter(in_doubt)
        .try_for_each(|(index, flow)| check_mtu(scenario, flow, table_of(index)))
}

fn add_group(group: Arc<str>, table: &Node, names: &Names, scenario: &mut Scenario) -> Result<()> {
    let count = table.optional("count", |node| node.integer_in(1..=MAX_FLOWS))?.unwrap_or(1);
    let stagger = table.optional("stagger", time)?.unwrap_or(0);
    let mut start = table.optional("start", time)?.unwrap_or(0);
    for (source, destination) in pairs(table, names, (MAX_FLOWS - scenario.flows.len()) / count)? {
        let path_mtu = [source, destination].map(|host| scenario.hosts[host].nic.path_mtu_bytes);
        for _ in 0..count {
            if start >= scenario.time_limit {
                return Err(table.key_error("starts after the time limit", "start it sooner, or raise `time_limit`"));
            }
            let transfer = transfer(table, start, path_mtu[0].min(path_mtu[1]))?;
            scenario.flows.push(Flow::new(group.clone(), source, destination, transfer));
            start += stagger;
        }
    }
    Ok(())
}

/// The source and destination of each flow of a pattern, of which there may be `room`.
fn pairs(table: &Node, names: &Names, room: usize) -> Result<Vec<(usize, usize)>> {
    let (from, to) = (table.require("from")?, table.require("to")?);
    let (sources, destinations) = (names.list(from, Kind::Host)?, names.list(to, Kind::Host)?);
    let in_pairs = table.optional("pattern", |node| node.choice(&[("all", false), ("pairs", true)]))?.unwrap_or(false);
    let pairs: Vec<(usize, usize)> = if in_pairs {
        if sources.len() != destinations.len() {
            let reason = format!("{} hosts cannot be paired with {}", destinations.len(), sources.len());
            return Err(to.error(reason, "name as many in `to` as in `from`"));
        }
        sources.into_iter().zip(destinations).collect()
    } else {
        let all = sources.iter().flat_map(|&source| destinations.iter().map(move |&destination| (source, destination)));
        all.filter(|(source, destination)| source != destination).take(room + 1).collect()
    };
    if pairs.is_empty() || pairs.iter().any(|(source, destination)| source == destination) {
        return Err(to.error("a host would send to itself", "name another host"));
    }
    if pairs.len() > room {
        return Err(table.key_error(format!("makes more than {MAX_FLOWS} flows in all"), "make the scenario smaller"));
    }
    Ok(pairs)
}

fn transfer(table: &Node, start: u64, path_mtu_bytes: u32) -> Result<Transfer> {
    let kinds = FlowKind::ALL.map(|kind| (kind.name(), kind));
    let kind = table.optional("kind", |node| node.choice(&kinds))?.unwrap_or(FlowKind::Write);
    let message = table.optional("message", |node| within(node, node.size()?, 1..=1 << 30, show_size))?;
    let (packet_bytes, message_bytes, dscp) = match table.get("message") {
        _ if kind.is_roce() => (path_mtu_bytes, message.unwrap_or(USUAL_MESSAGE_BYTES) as u32, ROCE_DSCP),
        Some(message) => return Err(message.key_error("a TCP flow has no messages", "leave it out")),
        None => (TCP_SEGMENT_BYTES, TCP_SEGMENT_BYTES, 0),
    };
    Ok(Transfer {
        kind,
        amount: amount(table, start)?,
        start,
        dscp: table.optional("dscp", nic::dscp)?.unwrap_or(dscp),
        packet_bytes,
        message_bytes,
        rate_bps: table.optional("rate", nic::flow_rate)?,
    })
}

/// A `--set` of either `size` or `duration` replaces the other in the file.
fn amount(table: &Node, start: u64) -> Result<Amount> {
    let layer = |key| table.get(key).map(Node::layer);
    match layer("size").cmp(&layer("duration")) {
        std::cmp::Ordering::Greater => {
            let size = table.require("size")?;
            within(size, size.size()?, 1..=1 << 50, show_size).map(Amount::Bytes)
        }
        std::cmp::Ordering::Less => Ok(Amount::Until(start + time_from(table.require("duration")?, 1)?)),
        std::cmp::Ordering::Equal => {
            let cure = "give one of them, as in `size = \"1MB\"` or `duration = \"5ms\"`";
            Err(table.key_error("needs either `size` or `duration`", cure))
        }
    }
}

fn check_mtu(scenario: &Scenario, flow: &Flow, table: &Node) -> Result<()> {
    let length = flow.transfer.longest_frame_bytes();
    for wire in scenario.stages(flow).into_iter().flatten() {
        let End::Port { switch, .. } = scenario.receiver(wire) else { continue };
        let switch = &scenario.switches[switch];
        let mtu = switch.design.settings().mtu_bytes;
        if length > mtu {
            let reason = format!("its frames of {length} bytes are longer than the {mtu} that {} takes", switch.name);
            return Err(table.key_error(reason, "raise the design's `mtu`, or for RoCE lower `nic.path_mtu`"));
        }
    }
    Ok(())
}

fn count_tcp(scenario: &Scenario, flow: &Flow, counts: &mut [usize], table: &Node) -> Result<()> {
    for host in [flow.source, flow.destination].into_iter().filter(|_| flow.transfer.kind == FlowKind::Tcp) {
        counts[host] += 1;
        if counts[host] > MAX_TCP_FLOWS {
            let reason = format!("gives {} more than {MAX_TCP_FLOWS} TCP flows", scenario.hosts[host].name);
            return Err(table.key_error(reason, "spread them over more hosts"));
        }
    }
    Ok(())
}
