//! What should change: each rule looks for one fault, and names the keys that cure it.

use super::facts::Facts;
use super::verdict::{Finding, Tone};
use super::words::{count, percent, size, some_of, time, wire_name};
use crate::fabric::{Ending, Fate};
use crate::host::congestion::Algorithm;
use crate::scenario::{End, WireId};
use roce_spec::counters::Counter;
use roce_spec::program::BalanceMode;

/// A link that is paused for less of a run than this has only met a burst.
const TOLERABLE_PAUSE_SHARE: f64 = 0.05;

/// A heading, and the sentences under it.
type Advice = (&'static str, String);

/// The most serious first.
const RULES: [fn(&Facts) -> Option<Advice>; 14] = [
    unreachable,
    deadlock,
    storm,
    super::collectives::advice,
    time_limit,
    unguarded,
    overrun,
    dead_end,
    retries,
    reordering,
    collisions,
    deaf_senders,
    too_many_pauses,
    super::collectives::short_window,
];

pub(super) fn finding(facts: &Facts) -> Finding {
    let advice: Vec<Advice> = RULES.iter().filter_map(|rule| rule(facts)).collect();
    let question = "What should change?";
    let Some(&(answer, _)) = advice.first() else {
        let quiet = facts.totals.ecn_marked + facts.totals.pfc_pause_sent == 0;
        let detail = if quiet {
            "This load never reached the ECN or PFC thresholds, so it does not test them. Add senders to find out more."
        } else {
            "These settings carried this load. Try more senders or longer cables to find their limit."
        };
        return Finding { question, tone: Tone::Good, answer: "Nothing", details: vec![detail.into()] };
    };
    Finding { question, tone: Tone::Caution, answer, details: advice.into_iter().map(|(_, text)| text).collect() }
}

fn unreachable(facts: &Facts) -> Option<Advice> {
    let flows = some_of(facts.flows_with(Fate::Unreachable));
    (!flows.is_empty()).then(|| ("Add a link", format!("No path leads from {flows}.")))
}

fn deadlock(facts: &Facts) -> Option<Advice> {
    let cure = "Choose paths whose buffers do not wait for each other in a circle";
    if matches!(facts.outcome.ending, Ending::Deadlock { .. }) {
        return Some((
            "Break the cycle",
            format!("{cure}, or let the watchdog clear it: `watchdog.action = \"drop\"`."),
        ));
    }
    let unexplained = facts.total(Counter::Storms) > 0 && facts.scenario.hosts.iter().all(|host| host.storm.is_none());
    unexplained.then(|| {
        let text =
            format!("The watchdog fired with no host storming. {cure}; if there is none, raise `watchdog.detect`.");
        ("Look for a cycle", text)
    })
}

fn storm(facts: &Facts) -> Option<Advice> {
    let scenario = facts.scenario;
    let host =
        scenario.hosts.iter().find(|host| host.storm.is_some() && facts.pauses_on(host.wire.reverse()).is_some())?;
    let End::Port { switch, .. } = scenario.receiver(host.wire) else { return None };
    let watchdog = scenario.switches[switch].design.settings().watchdog;
    let fired = facts.outcome.switches[switch].sum(Counter::Storms) > 0;
    let state = match watchdog.filter(|watchdog| watchdog.action.frees_queues()) {
        Some(_) if fired => "The watchdog contained it.".into(),
        Some(watchdog) => format!("No queue was stuck for the {} of `watchdog.detect`.", time(watchdog.detect)),
        None => "`watchdog.action = \"drop\"` would keep it from spreading.".into(),
    };
    Some(("Repair the storming host", format!("{} sent a storm of pauses. {state}", host.name)))
}

fn time_limit(facts: &Facts) -> Option<Advice> {
    matches!(&facts.outcome.ending, Ending::TimeLimit { held } if held.is_empty())
        .then(|| ("Allow more time", "Raise `time_limit`, or make the flows smaller.".into()))
}

fn unguarded(facts: &Facts) -> Option<Advice> {
    let entry = facts.roce_entries().find(|entry| !entry.is_lossless())?;
    let (priority, switch) = (entry.priority, &entry.switch.name);
    let cure = match entry.switch.design.settings().pfc {
        None => "Set `pfc.enabled = true`".into(),
        Some(_) => format!("Add {priority} to `lossless`, or give the flows the `dscp` of a lossless priority"),
    };
    Some(("Turn PFC on", format!("RoCE enters {switch} in priority {priority}, which is lossy there. {cure}.")))
}

fn overrun(facts: &Facts) -> Option<Advice> {
    if facts.total(Counter::DropHeadroom) + facts.total(Counter::DropBacklogLossless) == 0 {
        return None;
    }
    if let Some(host) = facts.scenario.hosts.iter().find(|host| !host.nic.obey_pause) {
        return Some(("Obey pauses", format!("{} ignores pauses. Set `nic.obey_pause = true`.", host.name)));
    }
    let text = "Frames came after a pause and found no room. Set `pfc.headroom = \"auto\"`, and see that both ends of each \
                link have the same `lossless` and `pause`.";
    Some(("Add headroom", text.into()))
}

fn retries(facts: &Facts) -> Option<Advice> {
    let flows = some_of(facts.flows_with(Fate::RetriesSpent));
    let text = format!("No answer came for {flows}. Cure the loss, or raise `nic.retries` or `nic.timeout`.");
    (!flows.is_empty()).then_some(("Keep flows alive", text))
}

fn dead_end(facts: &Facts) -> Option<Advice> {
    let scenario = facts.scenario;
    let stranded = |wire: WireId| {
        let End::Port { switch, .. } = scenario.sender(wire) else { return false };
        facts.uplinks.load(wire).is_some()
            && !scenario.links[wire.link()].outages.is_empty()
            && !facts.uplinks.wires.contains(&wire)
            && facts.outcome.switches[switch].sum(Counter::DropNoPort) > 0
    };
    let wire = scenario.wires().find(|&wire| stranded(wire)).filter(|_| scenario.reroutes.is_empty())?;
    let (name, switch) = (wire_name(scenario, wire), scenario.name(scenario.sender(wire)));
    let text = format!(
        "While {name} was down, {switch} had no other way, and its neighbours went on sending to it. Give it a second link, \
         or set `reroute_after`."
    );
    Some(("Add a spare link", text))
}

fn reordering(facts: &Facts) -> Option<Advice> {
    let order = facts.outcome.trace.reordering.as_ref()?;
    let flows = order.of_flow.iter().zip(&facts.outcome.flows);
    let resent: u64 = flows.filter(|(late, _)| **late > 0).map(|(_, result)| result.retransmitted_frames).sum();
    let cure = match facts.scenario.balancing? {
        BalanceMode::Spray => "Set `balancing = \"flowlet\"`".into(),
        BalanceMode::Flowlet => {
            format!("Frames fell up to {} behind, so raise `router.flowlet_gap`", time(order.longest_lead))
        }
        // Only an outage moves a flow.
        BalanceMode::Ecmp => return None,
    };
    let text = format!("Hosts take a late frame for a lost one, and sent {} again. {cure}.", count(resent, "frame"));
    (resent > 0).then_some(("Keep frames in order", text))
}

fn collisions(facts: &Facts) -> Option<Advice> {
    facts.uplinks.collisions.first()?;
    Some(if facts.scenario.balancing? == BalanceMode::Ecmp {
        let text = "A hash takes no account of load. Set `balancing = \"flowlet\"`, or split each flow into several.";
        ("Balance by load", text.into())
    } else {
        let text = "A flow moves only after it has been idle for `router.flowlet_gap`, and a switch sees only the load \
                    on its own ports. Shorten the gap, or split each flow into several.";
        ("Let flows move", text.into())
    })
}

fn deaf_senders(facts: &Facts) -> Option<Advice> {
    let mut flows = facts.scenario.flows.iter().zip(&facts.outcome.flows);
    let sender = |source: usize| &facts.scenario.hosts[source];
    let (flow, _) = flows
        .find(|(flow, result)| result.cnps_received > 0 && sender(flow.source).nic.congestion == Algorithm::None)?;
    let text =
        format!("{} gets CNPs and does not slow down. Set `nic.congestion = \"dcqcn\"`.", sender(flow.source).name);
    Some(("Turn DCQCN on", text))
}

/// Congestion that ECN could have eased, and left to PFC or to drops.
fn too_many_pauses(facts: &Facts) -> Option<Advice> {
    if facts.roce_entries().all(|entry| entry.marking().is_none()) {
        let entry =
            facts.roce_entries().next().filter(|_| facts.totals.roce_drops + facts.totals.pfc_pause_sent > 0)?;
        let cure = match entry.switch.design.settings().ecn {
            false => "Set `ecn.enabled = true`".into(),
            true => format!("Give `priority.{}` a `kmin`, `kmax` and `pmax`", entry.priority),
        };
        return Some(("Turn ECN on", format!("Nothing tells RoCE senders to slow down before queues fill. {cure}.")));
    }
    if deadlock(facts).or(storm(facts)).or(deaf_senders(facts)).is_some() {
        return None;
    }
    let paused = facts.roce_entries().filter_map(|entry| Some((facts.pauses_on(entry.wire)?.held.total(), entry)));
    let (held, entry) = paused.max_by_key(|&(held, _)| held)?;
    let (marking, xoff, priority) = (entry.marking()?, entry.xoff_bytes(), entry.priority);
    let pause_first =
        facts.outcome.trace.first_mark.is_none_or(|mark| facts.first_pause().is_some_and(|pause| pause <= mark));
    if !pause_first && facts.share_of_run(held) < TOLERABLE_PAUSE_SHARE {
        return None;
    }
    let problem = format!(
        "{} was paused for {} of the run",
        wire_name(facts.scenario, entry.wire),
        percent(facts.share_of_run(held))
    );
    Some(if marking.kmax_bytes >= xoff {
        let (kmax, xoff) = (size(marking.kmax_bytes), size(xoff));
        ("Mark sooner", format!("{problem}. Bring `priority.{priority}.kmax`, now {kmax}, well below XOFF, {xoff}."))
    } else {
        let cure = "Raise `pfc.xoff` or `buffer`, or limit the flows' `rate`";
        ("Leave room for bursts", format!("{problem}, as its buffer fills before DCQCN can slow the senders. {cure}."))
    })
}
