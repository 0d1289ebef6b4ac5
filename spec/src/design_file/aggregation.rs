//! The settings of the aggregation engine and of its groups, with their defaults.

use super::format::{AggregationGroupTable, AggregationTable, WorkerTable};
use super::numbered::Count;
use crate::aggregation::{Aggregation, DEFAULT_RNR_TIMER, Group, MAX_GROUPS, Worker};
use crate::reduction::{Element, Operator, Order};
use crate::source::{Deferred, InputError, Node, Origin, keys_of};
use std::path::Path;

type Result<T> = std::result::Result<T, InputError>;

pub fn engine(table: &Deferred<AggregationTable>, ports: Count) -> Result<Option<Aggregation>> {
    // An engine that is turned off needs none of its other keys.
    table.node.check_keys(keys_of::<AggregationTable>())?;
    if table.node.get("enabled").map(Node::deserialize).transpose()? == Some(false) {
        return Ok(None);
    }
    let table = table.read()?.value;
    let mtu_bytes = table.mtu.map_or(1024, |size| size.0);
    let mut elements =
        table.types.map_or(Element::ALL.to_vec(), |list| list.items.iter().map(|item| item.value).collect());
    elements.sort();
    elements.dedup();
    let listed = Count::fixed("group", MAX_GROUPS).entries(table.group.as_ref())?;
    let count = match &table.groups {
        Some(count) => Count::given("group", count.0, &count.origin),
        None => Count::fixed("group", listed.iter().rposition(Option::is_some).map_or(1, |last| last + 1)),
    };
    let mut groups = Vec::new();
    for entry in count.entries(table.group.as_ref())? {
        groups.push(Deferred::read_optional(entry)?.map(|table| group(table, mtu_bytes)));
    }
    Ok(Some(Aggregation {
        mac: table.mac.0,
        ip: table.ip.0,
        dscp: table.dscp.unwrap_or(26),
        workers: table.workers.unwrap_or(ports.count),
        slots: table.slots.unwrap_or(16),
        order: table.order.unwrap_or(Order::Sequential),
        has_trees: table.trees.unwrap_or(groups.iter().flatten().any(|group| group.parent.is_some())),
        has_collectives: table.collectives.unwrap_or(false),
        groups_per_alu: table.groups_per_alu,
        groups,
        mtu_bytes,
        elements,
    }))
}

/// Reads group `number` of `engine` from a file with the keys of `[aggregation.group.N]`, and from arguments of the
/// form `key=value` that override the file.
pub fn read_group(engine: &Aggregation, number: usize, file: Option<&Path>, assignments: &[String]) -> Result<Group> {
    let mut table =
        file.map_or_else(|| Ok(Node::empty_table(Origin::named(&format!("group {number}")))), Node::read)?;
    assignments.iter().try_for_each(|assignment| table.assign(assignment, assignment, "type=fp32"))?;
    Ok(group(table.deserialize()?, engine.mtu_bytes))
}

pub(super) fn group(table: AggregationGroupTable, slot_bytes: u32) -> Group {
    Group {
        element: table.r#type,
        operator: table.operator.unwrap_or(Operator::Sum),
        mtu_bytes: table.mtu.map_or(slot_bytes, |size| size.0),
        start_psn: table.start_psn.unwrap_or(0),
        rnr_timer: table.rnr_timer.unwrap_or(DEFAULT_RNR_TIMER),
        workers: table.workers.into_iter().map(worker).collect(),
        parent: table.parent.map(worker),
    }
}

pub(super) fn worker(WorkerTable { port, mac, ip, peer_qp, qp, address, key, vlan }: WorkerTable) -> Worker {
    Worker { port, mac: mac.0, ip: ip.0, peer_qp, qp, address: address.unwrap_or(0), key: key.unwrap_or(0), vlan }
}
