//! Expands the `[flow.NAME]` tables, each of which stands for one flow or a pattern of them.

use crate::Result;
use crate::format::{FlowTable, Kind, Named, Pattern, ScenarioFile};
use crate::names::{DeviceKind, Names};
use crate::paths::PathFinder;
use crate::patterns::Group;
use crate::sizes::Sizes;
use rand::SeedableRng;
use rand_pcg::Pcg64Mcg;
use roce_net::host::MAX_TCP_FLOWS;
use roce_net::host::settings::{Amount, FlowKind, TCP_SEGMENT_BYTES, Transfer};
use roce_net::scenario::{End, Flow, Scenario};
use roce_spec::source::{Deferred, Origin, Spanned};
use std::ops::Range;
use std::sync::Arc;

pub(super) const ROCE_DSCP: u8 = 26;
pub(super) const DEFAULT_MESSAGE_BYTES: u64 = 64 << 10;

/// Gives the flows of each table.
pub(super) fn add(file: &ScenarioFile, names: &Names, scenario: &mut Scenario) -> Result<Vec<Range<usize>>> {
    let mut groups: Vec<(&Spanned<FlowTable>, Range<usize>)> = Vec::new();
    for (name, table) in Named::tables(&file.flow) {
        let first = scenario.flows.len();
        add_group(name.as_str().into(), table, names, scenario)?;
        groups.push((table, first..scenario.flows.len()));
    }
    let mut paths = PathFinder::default();
    for (via, flows) in groups.iter().filter_map(|(table, flows)| Some((table.via.as_ref()?, flows))) {
        let switches = names.list(via, DeviceKind::Switch)?;
        let force = |flow| PathFinder::force(scenario, flow, &switches);
        flows.clone().try_for_each(force).map_err(|(reason, help)| via.origin.error(reason, help))?;
    }
    let mut tcp_flows = vec![0; scenario.hosts.len()];
    for (table, flow) in groups.iter().flat_map(|(table, flows)| flows.clone().map(move |flow| (table, flow))) {
        paths.route(scenario, flow);
        count_tcp(scenario, &scenario.flows[flow], &mut tcp_flows, &table.origin)?;
    }
    check_mtus(scenario, |flow| &groups[groups.partition_point(|(_, flows)| flows.end <= flow)].0.origin)?;
    Ok(groups.into_iter().map(|(_, flows)| flows).collect())
}

/// `table_of` gives the place to blame for a flow.
pub(super) fn check_mtus<'a>(scenario: &Scenario, table_of: impl Fn(usize) -> &'a Origin) -> Result<()> {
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

/// How much each flow of a table sends.
enum Extent {
    Bytes(u64),
    Drawn(Sizes),
    Time(u64),
}

fn add_group(name: Arc<str>, table: &Spanned<FlowTable>, names: &Names, scenario: &mut Scenario) -> Result<()> {
    let group = Group::new(table, names)?;
    let extent = extent(table, group.pattern)?;
    // Each table draws from a stream of its own, so that a change to one leaves the flows of the others alone.
    let mut random = Pcg64Mcg::seed_from_u64(scenario.seed ^ u64::from(crc32fast::hash(name.as_bytes())) << 32);
    let mean_bytes = match &extent {
        Extent::Bytes(bytes) => *bytes as f64,
        Extent::Drawn(sizes) => sizes.mean(),
        Extent::Time(_) => f64::INFINITY,
    };
    let common = common_transfer(table)?;
    for (start, source, destination) in group.arrivals(scenario, mean_bytes, &mut random)? {
        if start >= scenario.time_limit {
            return Err(table
                .origin
                .key_error("starts after the time limit", "start it sooner, or raise `time_limit`"));
        }
        let amount = match &extent {
            Extent::Bytes(bytes) => Amount::Bytes(*bytes),
            Extent::Drawn(sizes) => Amount::Bytes(sizes.draw(&mut random)),
            Extent::Time(duration) => Amount::Until(start + duration),
        };
        let path_mtus = [source, destination].map(|host| scenario.hosts[host].nic.path_mtu_bytes);
        let packet_bytes = if common.kind.is_roce() { path_mtus[0].min(path_mtus[1]) } else { TCP_SEGMENT_BYTES };
        scenario.flows.push(Flow::new(
            name.clone(),
            source,
            destination,
            Transfer { amount, start, packet_bytes, ..common },
        ));
    }
    Ok(())
}

/// What all the flows of a table share. Their amount, start and packets are left to fill in.
fn common_transfer(table: &FlowTable) -> Result<Transfer> {
    let kind = match table.kind.unwrap_or(Kind::Write) {
        Kind::Write => FlowKind::Write,
        Kind::Send => FlowKind::Send,
        Kind::Read => FlowKind::Read,
        Kind::Tcp => FlowKind::Tcp,
    };
    let (message_bytes, dscp) = match table.message.as_ref() {
        message if kind.is_roce() => (message.map_or(DEFAULT_MESSAGE_BYTES, |size| size.get()) as u32, ROCE_DSCP),
        Some(message) => return Err(message.origin.key_error("a TCP flow has no messages", "leave it out")),
        None => (TCP_SEGMENT_BYTES, 0),
    };
    Ok(Transfer {
        kind,
        amount: Amount::Bytes(0),
        start: 0,
        dscp: table.dscp.map_or(dscp, |dscp| dscp.0 as u8),
        packet_bytes: 0,
        message_bytes,
        rate_bps: table.rate.as_ref().map(|rate| rate.get()),
        window_bytes: None,
    })
}

/// A `--set` of one of `size`, `sizes` and `duration` replaces another in the file.
fn extent(table: &Spanned<FlowTable>, pattern: Pattern) -> Result<Extent> {
    let (size, sizes) = (table.size.as_ref(), table.sizes.as_ref());
    let duration = table.duration.as_ref().filter(|_| pattern != Pattern::Poisson);
    let latest = layer(size).max(layer(sizes)).max(layer(duration));
    match (of_layer(size, latest), of_layer(sizes, latest), of_layer(duration, latest)) {
        (Some(size), None, None) => Ok(Extent::Bytes(size.read()?.get())),
        (None, Some(file), None) => Sizes::read(&file.read()?.path()).map(Extent::Drawn),
        (None, None, Some(duration)) => Ok(Extent::Time(duration.read()?.get())),
        _ if pattern == Pattern::Poisson => Err(table
            .origin
            .key_error("needs either `size` or `sizes`", "give one, as in `sizes = \"flow-sizes.txt\"`")),
        _ => {
            let help = "give just one, as in `size = \"1MB\"`, `duration = \"5ms\"` or `sizes = \"flow-sizes.txt\"`";
            Err(table.origin.key_error("needs either `size` or `duration`, or a file of `sizes`", help))
        }
    }
}

fn layer<T>(key: Option<&Deferred<T>>) -> Option<usize> {
    key.map(|key| key.node.origin.layer())
}

fn of_layer<T>(key: Option<&Deferred<T>>, wanted: Option<usize>) -> Option<&Deferred<T>> {
    key.filter(|_| layer(key) == wanted)
}

fn check_mtu(scenario: &Scenario, flow: &Flow, table: &Origin) -> Result<()> {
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

fn count_tcp(scenario: &Scenario, flow: &Flow, counts: &mut [usize], table: &Origin) -> Result<()> {
    for host in [flow.source, flow.destination].into_iter().filter(|_| flow.transfer.kind == FlowKind::Tcp) {
        counts[host] += 1;
        if counts[host] > MAX_TCP_FLOWS {
            let reason = format!("gives {} more than {MAX_TCP_FLOWS} TCP flows", scenario.hosts[host].name);
            return Err(table.key_error(reason, "spread them over more hosts"));
        }
    }
    Ok(())
}
