//! Why switches threw frames away.

use super::Advice;
use super::settings::{in_nics, in_nics_of, size_value};
use super::usage::Queue;
use crate::facts::Facts;
use crate::format::{count, some_of, wire_name};
use roce_net::host::settings::{TCP_SEGMENT_BYTES, Transport};
use roce_spec::counters::Counter::{self, *};

/// The heading of a run in which only TCP lost frames.
pub(super) const ONLY_TCP: &str = "Nothing for RoCE";

/// The changes that make `priority` lossless in every switch, beside those that are.
fn make_lossless(facts: &Facts, priority: usize) -> Vec<String> {
    let designs = || facts.scenario.switches.iter().map(|switch| switch.design.settings());
    let mask = designs().flat_map(|settings| &settings.ports).fold(1_u8 << priority, |mask, port| mask | port.lossless);
    let priorities: Vec<String> = (0..8).filter(|bit| mask >> bit & 1 != 0).map(|bit| bit.to_string()).collect();
    let enable = designs().any(|settings| settings.pfc.is_none()).then(|| "pfc.enabled=true".into());
    enable.into_iter().chain([format!("lossless=[{}]", priorities.join(","))]).collect()
}

pub(super) fn unguarded(facts: &Facts) -> Option<Advice> {
    let is_uet = facts.roce_flows().all(|flow| facts.scenario.hosts[flow.source].nic.transport == Transport::Uet);
    let entry = facts.roce_entries().find(|entry| !(entry.is_lossless() || is_uet && entry.is_trimmed()))?;
    let (priority, switch) = (entry.priority, entry.switch);
    let by = if switch.design.settings().tables_set_priority() { "classing or a table" } else { "classing" };
    let cause = format!("The {by} of {} puts RoCE in priority {priority}, which is lossy there.", switch.name);
    Some(Advice::new("Turn PFC on", cause, make_lossless(facts, priority)))
}

/// RoCE frames that overflowed a lossy queue although the data is lossless.
pub(super) fn lossy_answers(facts: &Facts) -> Option<Advice> {
    let is_lossy = |queue: &Queue| !queue.switch.design.settings().ports[queue.port].is_lossless(queue.priority as u8);
    let is_data_lossless = facts.roce_entries().all(|entry| entry.is_lossless());
    if facts.totals.roce_drops <= facts.totals.lossless_overflows() || !is_data_lossless {
        return None;
    }
    let (scenario, full) =
        (facts.scenario, || facts.queues().filter(is_lossy).filter(|queue| queue.counts.get(DropFull) > 0));
    let flow = facts.roce_flows().next()?;
    let cnp_priority = usize::from(scenario.cnp_priority(flow.destination));
    let queue = full().find(|queue| queue.priority == cnp_priority).or_else(|| full().next())?;
    let (name, priority) = (wire_name(scenario, queue.wire), queue.priority);
    let (frames, changes) = match priority == cnp_priority {
        true => ("CNPs", in_nics(scenario, 0..scenario.hosts.len(), &[format!("cnp_dscp={}", flow.transfer.dscp)])),
        false => ("ACKs", make_lossless(facts, priority)),
    };
    let cause = format!("{frames} travel in priority {priority}, which is lossy, and found the queue for {name} full.");
    Some(Advice::new("Keep answers lossless", cause, changes))
}

pub(super) fn overrun(facts: &Facts) -> Option<Advice> {
    let scenario = facts.scenario;
    let mut ports = scenario.switches.iter().zip(&facts.outcome.switches).flat_map(|(switch, statistics)| {
        statistics.ports.iter().enumerate().map(move |(port, counts)| (switch, port, counts))
    });
    let (switch, port, _) =
        ports.find(|(.., counts)| counts.sum(DropHeadroom) + counts.sum(DropBacklogLossless) > 0)?;
    let ignoring_pauses: Vec<usize> =
        (0..scenario.hosts.len()).filter(|&host| !scenario.hosts[host].nic.obey_pause).collect();
    if !ignoring_pauses.is_empty() {
        let cause = format!(
            "Pauses do not stop {}.",
            some_of(ignoring_pauses.iter().map(|&host| scenario.hosts[host].name.clone()))
        );
        return Some(Advice::new(
            "Obey pauses",
            cause,
            in_nics(scenario, ignoring_pauses, &["obey_pause=true".into()]),
        ));
    }
    let (design, wire) = (&switch.design, switch.wires[port]);
    let pfc = design.settings().pfc.as_ref()?;
    let mut cause =
        format!("Frames came on {} after its pause, and found no room.", wire_name(scenario, wire.reverse()));
    let log = &facts.outcome.wires[wire.0];
    let ports = &design.settings().ports;
    let changes = if pfc.accept_loss && ports[port].headroom_bytes.is_some() {
        cause += " `pfc.headroom` is less than the link needs.";
        let is_own = ports.iter().any(|other| other.headroom_bytes != ports[port].headroom_bytes);
        ["pfc.headroom=auto".into()]
            .into_iter()
            .chain(is_own.then(|| format!("port.{port}.pfc.headroom=auto")))
            .collect()
    } else if pfc.accept_loss && log.lost + log.corrupted == 0 {
        cause +=
            " Give both ends the same `lossless` and `pause`: without `pfc.accept_loss`, `run` names the difference.";
        Vec::new()
    } else {
        cause += if log.lost + log.corrupted > 0 {
            " Its link lost pause frames, which more headroom makes up for."
        } else {
            ""
        };
        let most_cells = design.buffer_plan().ports.iter().map(|plan| plan.headroom_cells).max()?;
        vec![format!("pfc.headroom={}", size_value(2 * u64::from(most_cells * design.geometry().cell_bytes)))]
    };
    Some(Advice::new("Add headroom", cause, changes))
}

/// What makes a switch refuse a frame that it has room for, and what to do. Other rules explain the other discards.
fn rule_advice(counter: Counter) -> Option<(&'static str, &'static str)> {
    Some(match counter {
        DropTable | DropEgress => {
            ("Let the frames through", "A table's `drop` took them. Narrow its `when` or its entries, or remove it.")
        }
        DropVlan => {
            ("Add the ports to the VLAN", "They came on a port that is not in their VLAN. Hosts send untagged frames.")
        }
        DropTtl => ("Keep the TTL", "Their TTL ran out. Look for a table that writes it, or a route that loops."),
        DropBadHeader => {
            ("Keep headers whole", "A router found their headers wrong. Look for a table that writes them.")
        }
        DropOversize => ("Raise the MTU", "A switch before it made them longer than its `mtu`, as by adding a tag."),
        DropReserved => ("Keep the address", "A table sent them to an address that no bridge forwards."),
        AggBadIcrc | AggStrangers | AggMismatches => (
            "Leave contributions unchanged",
            "The aggregation engine refused them. Look for a table that writes to them.",
        ),
        _ => return None,
    })
}

fn counted(facts: &Facts, counter: Counter, frames: u64) -> String {
    let names = facts.switches_counting(counter);
    format!("In {}, `{}` counts {}.", some_of(names), counter.name(), count(frames, "frame"))
}

pub(super) fn by_rule(facts: &Facts) -> Option<Advice> {
    let has_outage = facts.scenario.links.iter().any(|link| !link.outages.is_empty());
    let explain = |counter| match counter {
        DropNoPort | DropNoRoute if !has_outage => {
            Some(("Give the frames a way out", "Look at the design's own tables, VLANs, routes and static addresses."))
        }
        _ => rule_advice(counter),
    };
    let found = facts.totals.discards.iter().filter_map(|(counter, frames)| Some((explain(counter)?, counter, frames)));
    let sentences =
        found.map(|((heading, why), counter, frames)| (heading, format!("{} {why}", counted(facts, counter, frames))));
    let (heading, cause) = sentences.reduce(|(heading, first), (_, next)| (heading, format!("{first} {next}")))?;
    Some(Advice::new(heading, cause, None))
}

/// Frames that lossy priorities lost, of which none was RoCE.
pub(super) fn lossy_traffic(facts: &Facts) -> Option<Advice> {
    let scenario = facts.scenario;
    let lost = |queue: &Queue| queue.counts.get(DropFull) + queue.counts.get(DropWred);
    let queue = facts.queues().filter(|queue| lost(queue) > 0).max_by_key(lost)?;
    let (name, frames) = (wire_name(scenario, queue.wire), count(lost(&queue), "frame"));
    let mut flows = facts.flows_on(queue.wire);
    if flows.is_empty() && facts.totals.frames_added > 0 {
        let cause =
            format!("{name} could not keep up with the copies sent to it, and lost {frames}. Give it a faster link.");
        return Some(Advice::new("Mirror less", cause, None));
    }
    flows.retain(|&flow| !scenario.flows[flow].transfer.kind.is_roce());
    if flows.is_empty() || facts.totals.roce_drops > 0 {
        return None;
    }
    let room_bytes = match queue.switch.marking(queue.port, queue.priority) {
        Some(marking) if marking.wred => marking.kmin_bytes,
        _ => queue.peak_bytes(),
    };
    let window_bytes = (room_bytes / 2 / facts.most_at_once(&flows)).max(TCP_SEGMENT_BYTES.into());
    let cause =
        format!("TCP finds its rate by loss, and lost {frames} at {name}. With a smaller window it fits the queue.");
    Some(Advice::new(
        ONLY_TCP,
        cause,
        in_nics_of(scenario, flows, &[format!("tcp_window={}", size_value(window_bytes))]),
    ))
}

/// A discard that no rule has accounted for.
pub(super) fn unexplained(facts: &Facts) -> Option<Advice> {
    let (counter, frames) = facts.totals.discards.iter().max_by_key(|&(_, frames)| frames)?;
    Some(Advice::new(
        "Look at the discards",
        format!("{} {}", counted(facts, counter, frames), counter.description()),
        None,
    ))
}
