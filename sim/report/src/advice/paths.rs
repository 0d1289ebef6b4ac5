//! Links that fail, and routers that choose badly among paths.

use super::Advice;
use super::settings::{is_worker, table_of, time_value};
use crate::facts::Facts;
use crate::format::{count, some_of, time, wire_name};
use roce_net::host::settings::{Amount, Transport};
use roce_net::scenario::{End, Flow, Link, Scenario, WireId};
use roce_spec::counters::Counter;
use roce_spec::program::BalanceMode;
use std::collections::BTreeSet;

/// Into how many parts a flow is split, for its load to spread.
const PARTS: u64 = 8;
const FULL_SHARE: f64 = 0.9;
/// Only so many of the flows that collided are looked at.
const MAX_FLOWS: usize = 16;

/// Whether links that never fail join the switches at the ends of `link`.
fn has_detour(scenario: &Scenario, link: &Link) -> bool {
    let [Some(from), Some(to)] = link.ends.map(End::switch) else { return false };
    let (mut reached, mut open) = (vec![false; scenario.switches.len()], vec![from]);
    while let Some(switch) = open.pop() {
        if !std::mem::replace(&mut reached[switch], true) {
            let sound =
                scenario.switches[switch].wires.iter().filter(|wire| scenario.links[wire.link()].outages.is_empty());
            open.extend(sound.filter_map(|&wire| scenario.receiver(wire).switch()));
        }
    }
    reached[to]
}

/// Frames that went on toward a failed link when there was another way.
pub(super) fn dead_end(facts: &Facts) -> Option<Advice> {
    let scenario = facts.scenario;
    let stranded = |wire: WireId| {
        let (link, End::Port { switch, .. }) = (&scenario.links[wire.link()], scenario.sender(wire)) else {
            return false;
        };
        let outage = link.outages.first().filter(|outage| !scenario.reroutes.contains(&outage.start));
        outage.is_some() && facts.outcome.switches[switch].sum(Counter::DropNoPort) > 0 && has_detour(scenario, link)
    };
    let wire = scenario.wires().find(|&wire| stranded(wire))?;
    let (name, switch) = (wire_name(scenario, wire), scenario.name(scenario.sender(wire)));
    let cause = format!("While {name} was down, {switch} had no other way, and its neighbours went on sending to it.");
    let routers = scenario.balancing.is_none().then(|| "balancing=ecmp".into());
    Some(Advice::new("Route round the failure", cause, routers.into_iter().chain(["reroute_after=0".into()])))
}

pub(super) fn faulty_links(facts: &Facts) -> Option<Advice> {
    let (scenario, discards) = (facts.scenario, &facts.totals.discards);
    let by_outage: u64 =
        [Counter::DropLinkDown, Counter::DropNoPort, Counter::DropNoRoute].map(|it| discards.get(it)).iter().sum();
    let faults = |wire: WireId| facts.outcome.wires[wire.0].lost + facts.outcome.wires[wire.0].corrupted;
    let describe = |wire: WireId| {
        let link = &scenario.links[wire.link()];
        let (name, frames) = (wire_name(scenario, wire).replace('→', "–"), faults(wire) + faults(wire.reverse()));
        match link.outages.first() {
            Some(outage) if frames + by_outage > 0 => Some(format!("{name} failed at {}", time(outage.start))),
            _ => (frames > 0).then(|| format!("{name} lost or corrupted {}", count(frames, "frame"))),
        }
    };
    let links = some_of(scenario.wires().step_by(2).filter_map(describe));
    let cause = format!("{links}. No setting of a switch saves the frames that a faulty link costs.");
    (!links.is_empty()).then(|| Advice::new("Repair the link", cause, None))
}

pub(super) fn reordering(facts: &Facts) -> Option<Advice> {
    let (scenario, order) = (facts.scenario, facts.outcome.trace.reordering.as_ref()?);
    let is_ordered = |flow: &Flow| scenario.hosts[flow.source].nic.transport != Transport::Uet;
    let flows = order.of_flow.iter().zip(&facts.outcome.flows).zip(&scenario.flows);
    let flows = flows.filter_map(|(counts, flow)| is_ordered(flow).then_some(counts));
    let resent: u64 = flows.filter(|(late, _)| **late > 0).map(|(_, result)| result.retransmitted_frames).sum();
    let gap = scenario
        .switches
        .iter()
        .filter_map(|switch| Some(switch.design.settings().router.as_ref()?.flowlet_gap))
        .min()?;
    let has_outage = scenario.links.iter().any(|link| !link.outages.is_empty());
    let (why, change) = match scenario.balancing.filter(|_| resent > 0)? {
        BalanceMode::Spray => ("Spraying sends them by paths of different delays.".into(), "balancing=flowlet".into()),
        // An outage moves a flow whatever the gap.
        BalanceMode::Flowlet if !has_outage || order.longest_lead >= gap => (
            format!(
                "A flow may change its path after {} idle, and frames fell up to {} behind.",
                time(gap),
                time(order.longest_lead)
            ),
            format!("router.flowlet_gap={}", time_value((4 * order.longest_lead).max(4 * gap))),
        ),
        BalanceMode::Flowlet | BalanceMode::Ecmp => return None,
    };
    let cause = format!("Hosts take a late frame for a lost one, and sent {} again. {why}", count(resent, "frame"));
    Some(Advice::new("Keep frames in order", cause, [change]))
}

pub(super) fn collisions(facts: &Facts) -> Option<Advice> {
    // Flows that fill the link of one of their hosts would be no quicker on any other path.
    let could_be_quicker = |&&flow: &&usize| {
        let path = &facts.scenario.flows[flow].path;
        path.first().into_iter().chain(path.last()).all(|&wire| facts.busy_share(wire, flow) < FULL_SHARE)
    };
    let colliding = facts.uplinks.collisions.iter().flat_map(|collision| collision.flows.iter().take(2));
    let flow = *colliding.take(MAX_FLOWS).find(could_be_quicker)?;
    let parts = split(facts.scenario, flow).unwrap_or_default();
    let smaller = "Several smaller flows spread more evenly.";
    match facts.scenario.balancing? {
        BalanceMode::Ecmp => {
            let cause = format!("A hash takes no account of load, and flowlet switching does. {smaller}");
            Some(Advice::new("Balance by load", cause, ["balancing=flowlet".into()].into_iter().chain(parts)))
        }
        BalanceMode::Flowlet => {
            let why =
                "A flow that is never idle keeps its first path, and a switch sees only the load on its own ports.";
            Some(Advice::new("Split the flows", format!("{why} {smaller}"), parts))
        }
        BalanceMode::Spray => None,
    }
}

/// The changes that split each flow of the table that `flow` came from, if its flows are all alike.
fn split(scenario: &Scenario, flow: usize) -> Option<Vec<String>> {
    let (table, own) = (table_of(scenario, flow).filter(|_| !is_worker(scenario, flow))?, &scenario.flows[flow]);
    let group: Vec<_> = scenario.flows.iter().filter(|other| other.group == own.group).collect();
    // Flows that arrive at random, or whose sizes are drawn, have no `count` or no `size` to change.
    let gaps: BTreeSet<_> =
        group.windows(2).map(|pair| pair[1].transfer.start.abs_diff(pair[0].transfer.start)).collect();
    let size = match own.transfer.amount {
        _ if gaps.len() > 1 => return None,
        Amount::Bytes(_) if group.iter().any(|other| other.transfer.amount != own.transfer.amount) => return None,
        Amount::Bytes(bytes) => Some(format!("{table}.size={}", bytes.div_ceil(PARTS))),
        Amount::Until(_) => None,
    };
    let copies =
        group.iter().filter(|other| (other.source, other.destination) == (own.source, own.destination)).count() as u64;
    let stagger =
        gaps.first().filter(|&&gap| gap > 0).map(|gap| format!("{table}.stagger={}", time_value(gap / PARTS)));
    Some([format!("{table}.count={}", copies * PARTS)].into_iter().chain(size).chain(stagger).collect())
}
