//! The keys of the `[aggregation]` table and of its groups.

use super::numbered::Count;
use super::routing::address;
use crate::aggregation::{Aggregation, DEFAULT_RNR_TIMER, Group, MAX_GROUPS, Worker};
use crate::design::Design;
use crate::reduction::{Element, Operator};
use crate::source::{InputError, Node};

type Result<T> = std::result::Result<T, InputError>;

const KEYS: [&str; 10] = ["enabled", "mac", "ip", "dscp", "groups", "workers", "slots", "mtu", "types", "group"];
const GROUP_KEYS: [&str; 6] = ["type", "operator", "mtu", "start_psn", "rnr_timer", "workers"];
const WORKER_KEYS: [&str; 8] = ["port", "mac", "ip", "peer_qp", "qp", "address", "key", "vlan"];

pub fn aggregation(root: &Node, ports: Count) -> Result<Option<Aggregation>> {
    let Some(table) = root.get("aggregation") else { return Ok(None) };
    table.check_keys(&KEYS)?;
    if table.optional("enabled", Node::boolean)? == Some(false) {
        return Ok(None);
    }
    let mtu_bytes = table.optional("mtu", Node::size)?.unwrap_or(1024);
    let mut elements = match table.get("types") {
        Some(list) => list.items().iter().map(element).collect::<Result<_>>()?,
        None => Element::ALL.to_vec(),
    };
    elements.sort();
    elements.dedup();
    let listed = Count::fixed("group", MAX_GROUPS).entries(table.get("group"))?;
    let count = match table.get("groups") {
        Some(node) => Count::given("group", node.integer_in(1..=MAX_GROUPS)?, node),
        None => Count::fixed("group", listed.iter().rposition(Option::is_some).map_or(1, |last| last + 1)),
    };
    let groups = count.entries(table.get("group"))?.into_iter();
    Ok(Some(Aggregation {
        mac: table.require("mac")?.mac_address()?,
        ip: address(table.require("ip")?)?,
        dscp: table.optional("dscp", Node::integer)?.unwrap_or(26),
        workers: table.optional("workers", Node::integer)?.unwrap_or(ports.count),
        slots: table.optional("slots", Node::integer)?.unwrap_or(16),
        groups: groups.map(|node| node.map(|node| group(node, mtu_bytes)).transpose()).collect::<Result<_>>()?,
        mtu_bytes,
        elements,
    }))
}

/// Reads a table with the keys of `[aggregation.group.N]`, for a switch of this design.
pub fn read_group(table: &Node, design: &Design) -> Result<Group> {
    match &design.settings().aggregation {
        Some(aggregation) => group(table, aggregation.mtu_bytes),
        None => Err(table.error("the design has no aggregation engine", "give it an [aggregation] table")),
    }
}

fn element(node: &Node) -> Result<Element> {
    node.choice(&Element::ALL.map(|element| (element.name(), element)))
}

fn group(table: &Node, slot_bytes: u32) -> Result<Group> {
    table.check_keys(&GROUP_KEYS)?;
    let operators = Operator::ALL.map(|operator| (operator.name(), operator));
    Ok(Group {
        element: element(table.require("type")?)?,
        operator: table.optional("operator", |node| node.choice(&operators))?.unwrap_or(Operator::Sum),
        mtu_bytes: table.optional("mtu", Node::size)?.unwrap_or(slot_bytes),
        start_psn: table.optional("start_psn", Node::integer)?.unwrap_or(0),
        rnr_timer: table.optional("rnr_timer", Node::integer)?.unwrap_or(DEFAULT_RNR_TIMER),
        workers: table.require("workers")?.items().iter().map(worker).collect::<Result<_>>()?,
    })
}

fn worker(table: &Node) -> Result<Worker> {
    table.check_keys(&WORKER_KEYS)?;
    Ok(Worker {
        port: table.require("port")?.integer()?,
        mac: table.require("mac")?.mac_address()?,
        ip: address(table.require("ip")?)?,
        peer_qp: table.require("peer_qp")?.integer()?,
        qp: table.require("qp")?.integer()?,
        address: table.optional("address", Node::integer)?.unwrap_or(0),
        key: table.optional("key", Node::integer)?.unwrap_or(0),
        vlan: table.optional("vlan", Node::integer)?,
    })
}
