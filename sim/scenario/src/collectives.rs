//! Resolves the `[collective.NAME]` tables, and gives each of their streams a flow.

use crate::flows::{DEFAULT_MESSAGE_BYTES, ROCE_DSCP, check_mtus};
use crate::format::{CollectiveAlgorithm, CollectiveKind, CollectiveOperation, CollectiveTable, Named, ScenarioFile};
use crate::limits::{MAX_FLOWS, MAX_MESSAGE_BYTES};
use crate::names::Names;
use crate::paths::PathFinder;
use crate::switch_trees::TreePlanner;
use crate::workers::{groups, members};
use crate::{Result, engines};
use roce_net::collective::{Algorithm, Collective, Member, Operation, Placement, Schedule, Shape, SwitchTree};
use roce_net::host::settings::{Amount, FlowKind, Transfer};
use roce_net::scenario::{Flow, Scenario};
use roce_spec::reduction::{Element, Operator};
use roce_spec::source::Spanned;
use roce_spec::source::values::Size;
use roce_spec::time::{Picos, SECOND};
use roce_spec::units::show_size;
use std::ops::Range;
use std::sync::Arc;

/// The vectors of all collectives that have payloads. A run holds about twice as much.
const MAX_PAYLOAD_BYTES: u64 = 2 << 30;
/// Over all workers and iterations. Checking more than this takes longer than moving it.
const USUAL_PAYLOAD_BYTES: u64 = 1 << 30;
const MAX_BYTES: u64 = 1 << 40;

fn operation(table: &CollectiveTable) -> Operation {
    match table.operation {
        None | Some(CollectiveOperation::AllReduce) => Operation::AllReduce,
        Some(CollectiveOperation::AllGather) => Operation::AllGather,
        Some(CollectiveOperation::ReduceScatter) => Operation::ReduceScatter,
        Some(CollectiveOperation::AllToAll) => Operation::AllToAll,
        Some(CollectiveOperation::Broadcast) => Operation::Broadcast,
        Some(CollectiveOperation::Reduce) => Operation::Reduce,
        Some(CollectiveOperation::Barrier) => Operation::Barrier,
    }
}

fn algorithm(table: &CollectiveTable) -> Result<Algorithm> {
    let operation = operation(table);
    let usual = match operation {
        Operation::AllToAll => Algorithm::Direct,
        Operation::Barrier => Algorithm::Tree,
        _ => Algorithm::Ring,
    };
    let Some(Spanned { value, origin }) = &table.algorithm else { return Ok(usual) };
    let (algorithm, is_able) = match value {
        CollectiveAlgorithm::Switch => (Algorithm::Switch, operation != Operation::AllToAll),
        CollectiveAlgorithm::Tree => (Algorithm::Tree, operation == Operation::AllReduce),
        CollectiveAlgorithm::Ring => (Algorithm::Ring, false),
        CollectiveAlgorithm::Direct => (Algorithm::Direct, false),
    };
    if !is_able && algorithm != usual {
        let help = format!("write `algorithm = \"{}\"`, or leave it out", usual.name());
        return Err(origin.error(format!("this algorithm does no {}", operation.name()), help));
    }
    Ok(algorithm)
}

/// The tree of each collective that runs in the switch, in the order in which [`add`] takes them.
pub(super) fn plan_trees(
    file: &ScenarioFile,
    names: &Names,
    scenario: &Scenario,
) -> Result<Vec<(Operation, SwitchTree)>> {
    let (mut planner, mut trees) = (None, Vec::new());
    for (_, table) in Named::tables(&file.collective) {
        if algorithm(table)? != Algorithm::Switch {
            continue;
        }
        for members in groups(table, &members(table, names, scenario, 0)?)? {
            let hosts = Vec::from_iter(members.iter().map(|member| member.host));
            let tree = planner.get_or_insert_with(|| TreePlanner::new(scenario)).plan(&hosts);
            let refuse = |reason| table.workers.origin.error(reason, "add a link, or leave out `algorithm`");
            trees.push((operation(table), tree.map_err(refuse)?));
        }
    }
    Ok(trees)
}

/// Gives the collectives of each table, one for each of its groups.
pub(super) fn add(
    file: &ScenarioFile,
    names: &Names,
    trees: Vec<SwitchTree>,
    scenario: &mut Scenario,
) -> Result<Vec<Range<usize>>> {
    let mut trees = trees.into_iter();
    let (mut paths, iterations) = (PathFinder::default(), file.iterations.as_ref().map_or(1, |count| count.0 as u64));
    let mut tables = Vec::new();
    for (name, table) in Named::tables(&file.collective) {
        let start = crate::tasks::planned_start(table.start.as_ref(), table.compute.as_ref());
        let members = members(table, names, scenario, start)?;
        let is_small = table.size.as_ref().map_or(0, |size| size.0).saturating_mul(members.len() as u64 * iterations)
            <= USUAL_PAYLOAD_BYTES;
        let (groups, first) = (groups(table, &members)?, scenario.collectives.len());
        let has_several = groups.len() > 1;
        for (number, members) in groups.into_iter().enumerate() {
            let mut collective = Collective {
                group: has_several.then_some(number),
                ..collective(name, table, members, start, scenario)?
            };
            let is_in_switch = collective.algorithm == Algorithm::Switch;
            if is_in_switch {
                place_in_switches(&mut collective, table, trees.next().expect("each has been planned"), scenario)?;
            }
            collective.has_payloads = match &table.payloads {
                Some(Spanned { value: false, origin }) if is_in_switch => {
                    return Err(origin.error("a switch checks and sums real payloads", "leave the key out"));
                }
                given => given.as_ref().map_or(is_small || is_in_switch, |given| given.value),
            };
            collective.schedule = Arc::new(schedule(&collective, table, scenario)?);
            add_flows(&collective, table, &mut paths, scenario)?;
            scenario.collectives.push(collective);
        }
        check_mtus(scenario, |_| &table.origin)?;
        tables.push(first..scenario.collectives.len());
    }
    Ok(tables)
}

/// Once every iteration is there.
pub(super) fn check_memory(file: &ScenarioFile, scenario: &Scenario) -> Result<()> {
    let mut total_bytes = 0;
    for (name, table) in Named::tables(&file.collective) {
        let own =
            scenario.collectives.iter().filter(|collective| *collective.name == **name && collective.has_payloads);
        total_bytes += own.map(|collective| u128::from(collective.bytes)).sum::<u128>();
        if total_bytes > u128::from(MAX_PAYLOAD_BYTES) {
            let reason = format!("the collectives' vectors come to more than {}", show_size(MAX_PAYLOAD_BYTES));
            let origin = table.size.as_ref().map_or(&table.origin, |size| &size.origin);
            return Err(origin.error(reason, "make them smaller, or give a ring `payloads = false`"));
        }
    }
    Ok(())
}

/// Without its schedule.
fn collective(
    name: &str,
    table: &Spanned<CollectiveTable>,
    members: Vec<Member>,
    start: Picos,
    scenario: &Scenario,
) -> Result<Collective> {
    let element = table.r#type.unwrap_or(Element::Fp32);
    let bytes = match (&table.size, operation(table)) {
        // Among hosts, a barrier is an all-reduce of one element.
        (None, Operation::Barrier) => element.bytes() as u64,
        (Some(size), Operation::Barrier) => {
            return Err(size.origin.key_error("a barrier has no vector", "leave it out"));
        }
        (size, _) => whole_elements(size.as_ref().ok_or_else(|| table.origin.missing("size"))?, element, MAX_BYTES)?,
    };
    Ok(Collective {
        name: name.into(),
        group: None,
        operation: operation(table),
        algorithm: algorithm(table)?,
        element,
        operator: table.operator.as_ref().map_or(Ok(Operator::Sum), |given| operator(given, element))?,
        bytes,
        has_payloads: true,
        window_packets: table.window.map_or(u64::MAX, |packets| packets.0 as u64),
        start,
        timeout: table.timeout.as_ref().map_or(SECOND, |time| time.get()),
        members,
        schedule: Arc::default(),
        tree: Arc::default(),
        peers: Arc::default(),
        first_flow: scenario.flows.len(),
    })
}

/// Takes a group in each switch of the tree.
fn place_in_switches(
    collective: &mut Collective,
    table: &Spanned<CollectiveTable>,
    tree: SwitchTree,
    scenario: &Scenario,
) -> Result<()> {
    let origin = table.algorithm.as_ref().map_or(&table.origin, |given| &given.origin);
    if matches!(table.kind, Some(CollectiveKind::Send)) && collective.operation != Operation::AllReduce {
        let reason = format!("a switch does no {} by SEND", collective.operation.name());
        return Err(origin.error(reason, "leave out `kind`"));
    }
    let packet_bytes = packet_bytes(collective, scenario);
    let peers = tree.nodes.iter().map(|node| engines::peer(collective, node, packet_bytes, scenario));
    collective.peers =
        peers.collect::<std::result::Result<_, _>>().map_err(|(reason, help)| origin.error(reason, help))?;
    if table.window.is_none() {
        collective.window_packets = collective.peers.iter().map(|peer| peer.slots / 2).fold(u32::MAX, u32::min).into();
    }
    collective.tree = Arc::new(tree);
    Ok(())
}

fn schedule(collective: &Collective, table: &Spanned<CollectiveTable>, scenario: &Scenario) -> Result<Schedule> {
    let Collective { operation, algorithm, bytes, element, .. } = *collective;
    let (has_rings, has_queue_pairs) =
        (matches!(algorithm, Algorithm::Ring | Algorithm::Tree), algorithm != Algorithm::Switch);
    for (given, is_taken) in [(&table.rings, has_rings), (&table.queue_pairs, has_queue_pairs)] {
        if let Some(given) = given.as_ref().filter(|count| count.0 > 1 && !is_taken) {
            return Err(given
                .origin
                .key_error(format!("the algorithm \"{}\" has no such key", algorithm.name()), "leave it out"));
        }
    }
    let slots = collective.members.iter().map(|member| scenario.servers.and(scenario.hosts[member.host].slot));
    let placement = Placement::new(slots.collect(), scenario.servers.is_some_and(|servers| servers.has_rails));
    let message = table.message.as_ref().map(|size| whole_elements(size, element, MAX_MESSAGE_BYTES));
    let shape = Shape {
        operation,
        algorithm,
        bytes,
        element_bytes: element.bytes() as u64,
        message_bytes: message.unwrap_or(Ok(DEFAULT_MESSAGE_BYTES))?,
        rings: table.rings.as_ref().map_or(placement.usual_rings(), |rings| rings.0),
        queue_pairs: table.queue_pairs.as_ref().map_or(1, |count| count.0),
    };
    if scenario.flows.len() + shape.most_streams(placement.ranks()) > MAX_FLOWS {
        return Err(table
            .origin
            .key_error(format!("makes more than {MAX_FLOWS} flows in all"), "make the scenario smaller"));
    }
    Ok(Schedule::new(&shape, &placement))
}

/// All workers use the smallest of their path MTUs.
fn packet_bytes(collective: &Collective, scenario: &Scenario) -> u32 {
    collective.members.iter().map(|member| scenario.hosts[member.host].nic.path_mtu_bytes).fold(u32::MAX, u32::min)
}

fn operator(&Spanned { value: operator, ref origin }: &Spanned<Operator>, element: Element) -> Result<Operator> {
    if !operator.takes(element) {
        let reason = format!("{} takes integers, and the type is {}", operator.name(), element.name());
        return Err(origin.error(reason, "write `type = \"int32\"`, or use sum, min or max"));
    }
    Ok(operator)
}

fn whole_elements(given: &Spanned<Size>, element: Element, most_bytes: u64) -> Result<u64> {
    let size = element.bytes() as u64;
    let bytes = given.between(size, most_bytes)?;
    if !bytes.is_multiple_of(size) {
        let reason = format!("{bytes} bytes is not a whole number of {} elements", element.name());
        return Err(given.origin.error(reason, format!("write a multiple of {size} bytes")));
    }
    Ok(bytes)
}

fn add_flows(
    collective: &Collective,
    table: &Spanned<CollectiveTable>,
    paths: &mut PathFinder,
    scenario: &mut Scenario,
) -> Result<()> {
    let members = &collective.members;
    let transfer = Transfer {
        kind: match table.kind {
            None | Some(CollectiveKind::Write) => FlowKind::Write,
            Some(CollectiveKind::Send) => FlowKind::Send,
        },
        amount: Amount::Bytes(0),
        start: collective.start,
        dscp: table.dscp.map_or(ROCE_DSCP, |dscp| dscp.0 as u8),
        packet_bytes: packet_bytes(collective, scenario),
        message_bytes: 0,
        rate_bps: None,
        window_bytes: None,
    };
    for (flow, stream) in collective.flows().zip(&collective.schedule.streams) {
        let transfer = Transfer {
            amount: Amount::Bytes(stream.bytes),
            start: members[stream.from].start,
            message_bytes: stream.message_bytes as u32,
            ..transfer
        };
        scenario.flows.push(Flow::new(
            collective.name.clone(),
            members[stream.from].host,
            members[stream.to].host,
            transfer,
        ));
        paths.route(scenario, flow);
        if !scenario.flows[flow].is_reachable() {
            let reason = format!("no path leads from {}", scenario.flow_name(flow));
            return Err(table.workers.origin.error(reason, "add a link"));
        }
    }
    Ok(())
}
