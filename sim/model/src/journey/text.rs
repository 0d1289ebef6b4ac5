//! A journey in words, with the cycle numbers of a waveform.

use super::{Journey, Lookup, NodeTrace, Note};
use crate::parser::parse;
use roce_spec::counters::Counter;
use roce_spec::design::Design;
use roce_spec::headers::Field;
use roce_spec::program::{DropReason, Node, Placed, Variable};
use roce_spec::schedule::{PICK_TO_EGRESS, STAGE};
use roce_spec::time::Cycle;
use roce_spec::units::show_duration;
use roce_spec::wire::mac_text;
use std::net::{Ipv4Addr, Ipv6Addr};

/// A waveform also counts the cycle of reset.
const RESET_CYCLES: Cycle = 1;
/// The fields that are shown, a line at a time, after the one that says whether the frame has them.
const SHOWN: [&str; 12] = [
    "eth.valid eth.dst eth.src eth.type",
    "vlan.valid vlan.id vlan.pcp",
    "inner_vlan.valid inner_vlan.id inner_vlan.pcp",
    "control.valid control.opcode control.argument control.times",
    "arp.valid arp.operation arp.sender_ip arp.target_ip",
    "ipv4.valid ipv4.src ipv4.dst ipv4.ttl ip.dscp ip.ecn",
    "ipv6.valid ipv6.src ipv6.dst ipv6.hop_limit ip.dscp ip.ecn",
    "udp.valid udp.src_port udp.dst_port",
    "tcp.valid tcp.src_port tcp.dst_port tcp.seq tcp.flags",
    "roce.valid bth.opcode bth.dst_qp bth.psn",
    "reth.valid reth.address reth.length",
    "aeth.valid aeth.syndrome aeth.msn",
];
/// The ends of the names of fields that are usually written in hexadecimal.
const IN_HEXADECIMAL: [&str; 8] = ["type", "opcode", "argument", "times", "flags", "qp", "address", "syndrome"];

type Row = (Cycle, String, String);

impl Journey {
    pub fn describe(&self, design: &Design) -> String {
        let mut rows: Vec<Row> = self.notes.iter().flat_map(|(cycle, note)| self.rows(design, *cycle, note)).collect();
        rows.sort_by_key(|&(cycle, ..)| cycle);
        let (width, mut above) = (rows.iter().map(|(_, place, _)| place.len()).max().unwrap_or(0), None);
        let mut text = format!("{:>10}  {:<width$}  what happened", "cycle", "where");
        for (cycle, place, what) in &rows {
            let is_new = above.replace((cycle, place)) != Some((cycle, place));
            let (cycle, place) =
                if is_new { ((cycle + RESET_CYCLES).to_string(), &place[..]) } else { Default::default() };
            text += &format!("\n{cycle:>10}  {place:<width$}  {what}");
        }
        text + if self.is_complete { "" } else { "\nIt was still in the switch when the run ended." }
    }

    fn rows(&self, design: &Design, cycle: Cycle, note: &Note) -> Vec<Row> {
        let (length, ingress) = (self.frame.length(), self.port);
        let (port, what) = match *note {
            Note::Parsed => {
                return self.fields(design).into_iter().map(|line| (cycle, "parser".into(), line)).collect();
            }
            Note::Tables(ref visits) => return table_rows(design, visits, &design.program().stages(), cycle),
            Note::EgressTables(ref visits) => {
                return table_rows(design, visits, &design.program().egress_stages(), cycle + PICK_TO_EGRESS);
            }
            Note::Diverted => (ingress, "taken by the aggregation engine, whatever the tables chose".into()),
            Note::Received => (ingress, format!("last beat in, of {length} bytes")),
            Note::Counted { port, counter: Counter::EcnMarked } => (port, "marked CE".into()),
            Note::Counted { port, counter: Counter::RxControl } => (port, "taken as a MAC control frame".into()),
            Note::Counted { port, counter } => {
                (port, format!("dropped as {}: {}", counter.name(), counter.description()))
            }
            Note::Queued { port, queue, bytes_ahead } => {
                (port, format!("joins queue {queue}, behind {bytes_ahead} bytes"))
            }
            Note::Held { cells, xoff_cells } => {
                let verdict = if cells >= xoff_cells { ", so its sender is paused" } else { "" };
                (ingress, format!("holds {cells} cells of this lossless priority, and XOFF is {xoff_cells}{verdict}"))
            }
            Note::Paused { port, until: Some(until) } => {
                (port, format!("waits: the peer has paused this priority until cycle {}", until + RESET_CYCLES))
            }
            Note::Paused { port, until: None } => (port, "the peer resumes this priority".into()),
            Note::Picked { port, queue_bytes, thresholds } => {
                let line = thresholds.map_or(String::new(), |(kmin, kmax)| format!(" (kmin {kmin}, kmax {kmax})"));
                (port, format!("picked, with {} bytes behind it{line}", queue_bytes - length))
            }
            Note::Sent { port, length } => {
                let cycles = cycle - self.notes[0].0;
                let time = show_duration(design.clock().start_of(cycles));
                (port, format!("first beat out, of {length} bytes, {cycles} cycles ({time}) after its last came in"))
            }
        };
        vec![(cycle, format!("port {port}"), what)]
    }

    fn fields(&self, design: &Design) -> Vec<String> {
        let headers = parse(&self.frame, &design.settings().parser);
        let named = |name| Field::ALL.into_iter().find(|field| field.name() == name);
        let built_in = SHOWN.map(|line| line.split(' ').filter_map(named).collect::<Vec<_>>());
        let own = design.settings().user.fields.chunk_by(|_, (_, next)| !matches!(next, Field::UserValid(_)));
        let own = own.map(|header| header.iter().map(|&(_, field)| field).collect());
        let line = |fields: Vec<Field>| {
            let values: Vec<_> =
                fields.iter().map(|&it| (Variable::Header(it), headers.field(&self.frame, it))).collect();
            (values[0].1 == 1).then(|| assignments(design, &values[1..]))
        };
        built_in.into_iter().chain(own).filter_map(line).collect()
    }
}

/// `launch` is the cycle before the first of the stages.
fn table_rows(design: &Design, visits: &[NodeTrace], stages: &[Vec<Placed>], launch: Cycle) -> Vec<Row> {
    let row = |visit: &NodeTrace| {
        let what = visit.describe(design)?;
        let stage = stages.iter().position(|stage| stage.iter().any(|placed| placed.node == visit.node)).unwrap_or(0);
        Some((launch + STAGE * stage as Cycle, design.program().name(visit.node).into(), what))
    };
    visits.iter().filter_map(row).collect()
}

impl NodeTrace {
    /// `None` for a node that has no keys and did nothing.
    fn describe(&self, design: &Design) -> Option<String> {
        let program = design.program();
        let action = |action: usize| match self.node {
            Node::Table(table) => program.tables[table].actions.get(action).map_or("no action", |it| &it.name),
            _ => "",
        };
        let keys = assignments(design, &self.keys);
        let outcome = match self.lookup {
            _ if self.keys.is_empty() => None,
            Lookup::Hit(chosen) => Some(format!("hit on {keys}: {}", action(chosen))),
            Lookup::Miss(Some(default)) => Some(format!("miss on {keys}: {}", action(default))),
            Lookup::Miss(None) => Some(format!("miss on {keys}")),
            Lookup::Skipped | Lookup::None => Some("skipped: its conditions do not hold".into()),
        };
        let changes = (!self.changes.is_empty()).then(|| format!("sets {}", assignments(design, &self.changes)));
        outcome.into_iter().chain(changes).reduce(|first, second| format!("{first}; {second}"))
    }
}

fn assignments(design: &Design, values: &[(Variable, u128)]) -> String {
    let assignment = |&(variable, value): &(Variable, u128)| {
        let name = design.name_of(variable);
        let is_address = ["src", "dst", "_ip", "mac", "addr"].iter().any(|end| name.to_lowercase().ends_with(end));
        let text = match (variable, design.program().bits(variable)) {
            (Variable::EgressPorts | Variable::MirrorPorts | Variable::PushTagPorts, bits) => {
                format!("{:?}", (0..bits).filter(|port| value >> port & 1 == 1).collect::<Vec<_>>()).replace(' ', "")
            }
            (Variable::Dropped, _) => {
                DropReason::ALL.iter().find(|&&it| it as u128 == value).map_or("0", |it| it.counter().name()).into()
            }
            (_, 32) if is_address => Ipv4Addr::from_bits(value as u32).to_string(),
            (_, 48) if is_address => mac_text(value as u64),
            (_, 128) if is_address => Ipv6Addr::from_bits(value).to_string(),
            _ if IN_HEXADECIMAL.iter().any(|end| name.ends_with(end)) => format!("{value:#x}"),
            _ => value.to_string(),
        };
        format!("{name}={text}")
    };
    values.iter().map(assignment).collect::<Vec<_>>().join(" ")
}
