//! What the hosts' transports need of the fabric: its round trip, INT in every switch, and queues that trim.

use crate::derive::{CELL_BYTES, MARKED_PRIORITY};
use crate::shortest::Graph;
use roce_model::packet::roce::{Opcode, Place};
use roce_net::host::settings::{FlowKind, Transport};
use roce_net::scenario::{Link, Scenario};
use roce_spec::design_file::Layer;
use roce_spec::design_file::format::{DesignFile, IntTable, PfcTable, PriorityTable, TrimTable};
use roce_spec::int::{self, DEFAULT_MAX_HOPS};
use roce_spec::source::List;
use roce_spec::source::values::{OrOff, Probability, Size, Size32};
use roce_spec::time::{LineRate, Picos};
use std::collections::BTreeSet;

fn longest_frame_bytes(scenario: &Scenario) -> u32 {
    Opcode::Write(Place::First)
        .frame_bytes(scenario.hosts.iter().map(|host| host.nic.path_mtu_bytes).max().unwrap_or(0))
}

/// The round trip of a full packet and its ACK between the first host and the farthest, with the slowest link of each
/// kind at every hop. A frame takes `in_switch` in each switch, beside what its links count.
pub(super) fn base_rtt(scenario: &Scenario, in_switch: Picos) -> Picos {
    let leaves = Vec::from_iter(scenario.hosts.iter().filter_map(|host| scenario.receiver(host.wire).switch()));
    let distances = Graph::new(scenario, |_| true).distances(leaves.first().copied());
    let farthest = leaves.iter().map(|&leaf| distances[leaf]).filter(|&hops| hops != u32::MAX).max();
    let frames = [longest_frame_bytes(scenario), Opcode::Acknowledge.frame_bytes(0)];
    let both_ways = |link: &Link| {
        2 * link.delay() + frames.map(|bytes| LineRate::from_bps(link.rate_bps).frame_time(bytes)).iter().sum::<Picos>()
    };
    let slowest = |joins_switches| {
        scenario.links.iter().filter(|link| link.joins_switches() == joins_switches).map(both_ways).max().unwrap_or(0)
    };
    let nics = 2 * scenario.hosts.iter().map(|host| host.nic.latency).max().unwrap_or(0);
    let beyond_first_link = |hops: u64| slowest(false) + hops * slowest(true) + 2 * (hops + 1) * in_switch;
    nics + slowest(false) + farthest.map_or(0, |hops| beyond_first_link(hops.into()))
}

/// How many full frames the fastest host sends in the scenario's base round trip, and the length of one.
pub(super) fn frames_in_flight(scenario: &Scenario) -> (u64, u32) {
    let fastest_bps = scenario.hosts.iter().map(|host| scenario.links[host.wire.link()].rate_bps).max().unwrap_or(1);
    let frame_bytes = longest_frame_bytes(scenario);
    (scenario.base_rtt.div_ceil(LineRate::from_bps(fastest_bps).frame_time(frame_bytes)), frame_bytes)
}

fn int_bytes(instructions: u16, hops: u32) -> u32 {
    int::HEADER_BYTES + 4 * int::hop_words(instructions) * hops
}

/// What a derived design gets for these hosts. For sprayed traffic, that is a queue of one round trip with no PFC,
/// which marks from a fifth to four fifths of it.
pub(super) fn design_keys(scenario: &Scenario) -> Layer {
    let mut keys = DesignFile::default();
    let instructions = scenario.hosts.iter().fold(0, |all, host| all | host.nic.protocol().instructions);
    if instructions != 0 {
        let longest = longest_frame_bytes(scenario) + int_bytes(instructions, DEFAULT_MAX_HOPS.into());
        (keys.int, keys.mtu) = (Some(IntTable::default()), Some(Size32(longest.max(1522))));
    }
    if scenario.hosts.iter().all(|host| host.nic.transport == Transport::Uet) {
        let (frames, frame_bytes) = frames_in_flight(scenario);
        let fifths = |fifths: u64| Some(Size((frames * fifths).div_ceil(5) * u64::from(frame_bytes)));
        let queue = PriorityTable {
            limit: Some(OrOff(Some(Size(frames * u64::from(frame_bytes.next_multiple_of(CELL_BYTES)))))),
            kmin: fifths(1),
            kmax: fifths(4),
            pmax: Some(Probability(1.0)),
            ..PriorityTable::default()
        };
        keys.priority = Some([(MARKED_PRIORITY, queue.into())].into_iter().collect());
        keys.pfc = Some(PfcTable { enabled: Some(false), ..PfcTable::default() });
        keys.trim =
            Some(TrimTable { priorities: Some(List::from_iter([MARKED_PRIORITY])), ..TrimTable::default() }.into());
    }
    Layer::new("what the hosts' transport needs", &keys)
}

/// Refuses a flow whose congestion control would get no news. The error is a reason and its help.
pub(super) fn check(scenario: &Scenario) -> Result<(), (String, &'static str)> {
    let (int_port, mut checked) = (scenario.int_port(), BTreeSet::new());
    for (flow, protocol) in scenario.flows.iter().zip(scenario.protocols()) {
        let host = &scenario.hosts[flow.source];
        let is_controlled = flow.transfer.kind != FlowKind::Tcp && !flow.is_inside_server;
        if is_controlled && host.nic.congestion.needs_acks() && !protocol.echoes_marks {
            let reason = format!("{} needs a host's ACKs, and `{}` gets none", host.nic.congestion.name(), flow.group);
            return Err((reason, "for a READ, or a collective in a switch, use `nic.congestion = \"dcqcn\"`"));
        }
        if protocol.instructions == 0 {
            continue;
        }
        let hops = flow.path.len().saturating_sub(1) as u32;
        if hops > DEFAULT_MAX_HOPS.into() {
            return Err((format!("`{}` crosses {hops} switches", flow.group), "a NIC gathers INT from up to 8"));
        }
        let length = flow.transfer.longest_frame_bytes() + int_bytes(protocol.instructions, hops);
        for switch in scenario.switches.iter().take(if checked.insert(length) { usize::MAX } else { 0 }) {
            let (name, settings) = (&switch.name, switch.design.settings());
            if settings.int.as_ref().is_none_or(|int| Some(int.udp_port) != int_port || !int.sink_ports.is_empty()) {
                let reason = format!("{} asks for INT, and {name} is no transit hop for it", host.name);
                return Err((
                    reason,
                    "give every switch the same `int.udp_port`, such as 9555, and no `int.sink_ports`",
                ));
            }
            if length > settings.mtu_bytes {
                let reason = format!("with INT, frames of {length} bytes are longer than the `mtu` of {name}");
                return Err((reason, "raise it, or lower `nic.path_mtu`"));
            }
        }
    }
    Ok(())
}
