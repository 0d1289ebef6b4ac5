//! The verdict on a run, in plain text. Keys and values of a file stand between backticks.

use super::facts::Facts;
use super::finding::{Finding, Tone};
use super::format::{count, percent, some_of, thousands, time, wire_name};
use super::losses::Losses;
use super::{advice, balance, collectives, hops, steps};
use roce_driver::statistics::Totals;
use roce_net::fabric::{Ending, FlowStatus, Outcome};
use roce_net::scenario::{Link, Scenario};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Verdict {
    /// No switch discarded a RoCE frame or one of a lossless priority, for any reason.
    pub lossless: bool,
    /// Why the run failed: flows did not finish, a collective's result is wrong, or a lossless priority overflowed.
    pub failure: Option<String>,
    /// The advice comes last.
    pub findings: Vec<Finding>,
}

impl Verdict {
    pub fn new(scenario: &Scenario, outcome: &Outcome) -> Self {
        let facts = Facts::new(scenario, outcome);
        let losses = Losses::new(&facts);
        let findings = [losses.finding(), ecn_first(&facts)]
            .into_iter()
            .chain(balance::finding(&facts))
            .chain(hops::finding(&facts));
        let findings = steps::finding(&facts).into_iter().chain(collectives::finding(&facts)).chain(findings);
        let failure = collectives::failure(&facts).into_iter().chain(failure(&facts)).chain(overflow(&facts.totals));
        let failure = failure.reduce(|first, second| format!("{first} {}", second.trim_end()));
        Self { lossless: losses.is_lossless(), failure, findings: findings.chain([advice::finding(&facts)]).collect() }
    }
}

/// The failure of a run in which a lossless priority lost frames for lack of room, if it did.
pub fn overflow(totals: &Totals) -> Option<String> {
    let frames = totals.lossless_overflows();
    (frames > 0).then(|| format!("A lossless priority lost {} for lack of room.", count(frames, "frame")))
}

fn failure(facts: &Facts) -> Option<String> {
    let Facts { scenario, outcome, totals, .. } = facts;
    let mut causes = Vec::new();
    match &outcome.ending {
        Ending::FlowsEnded => {}
        Ending::Deadlock { priority, cycle } => {
            let ring: Vec<&str> =
                cycle.iter().chain(&cycle[..1]).map(|&wire| scenario.name(scenario.sender(wire))).collect();
            causes.push(format!("PFC deadlock: priority {priority} is paused all the way round {}.", ring.join(" → ")));
        }
        Ending::TimeLimit { held } => {
            let wires = some_of(held.iter().map(|&wire| wire_name(scenario, wire)));
            let paused = if held.is_empty() { String::new() } else { format!(", with {wires} still paused") };
            causes.push(format!("The time limit of {} was reached{paused}.", time(scenario.time_limit)));
        }
    }
    for (status, cause) in
        [(FlowStatus::Unreachable, "Unreachable, as no links lead there"), (FlowStatus::RetriesSpent, "Retries spent")]
    {
        let flows = some_of(facts.flows_with(status));
        causes.extend((!flows.is_empty()).then(|| format!("{cause}: {flows}.")));
    }
    let waiting = outcome.flows.iter().filter(|flow| flow.start.is_none()).count() as u64;
    causes.extend((waiting > 0).then(|| format!("{} waited for those, and never started.", count(waiting, "flow"))));
    let is_down = |link: &&Link| link.outages.iter().any(|outage| outage.contains(&outcome.end));
    let name = |link: &Link| link.ends.map(|end| scenario.name(end)).join(" – ");
    let down = some_of(scenario.links.iter().filter(is_down).map(name));
    causes.extend((!down.is_empty()).then(|| format!("Links that were down: {down}.")));
    let flows = count(outcome.flows.len() as u64, "flow");
    let unfinished = thousands(totals.flows_unfinished);
    (totals.flows_unfinished > 0).then(|| format!("{unfinished} of {flows} did not finish. {}", causes.join(" ")))
}

fn ecn_first(facts: &Facts) -> Finding {
    let totals = &facts.totals;
    let (first_mark, first_pause) = (facts.outcome.trace.first_mark, facts.first_pause());
    let (tone, answer) = match (first_mark, first_pause) {
        (None, None) => (Tone::Neutral, "Neither acted"),
        (Some(_), None) => (Tone::Good, "Yes, and alone"),
        (Some(mark), Some(pause)) if mark < pause => (Tone::Good, "Yes"),
        (_, Some(_)) => (Tone::Caution, "No"),
    };
    let marks = first_mark.map_or("No frame was marked.".into(), |first| {
        let (frames, cnps) = (count(totals.ecn_marked, "frame"), count(totals.cnp_received, "CNP"));
        let is_echoed = facts.scenario.hosts.iter().all(|host| host.nic.congestion.needs_acks());
        let told = if is_echoed { "ACKs told the senders".into() } else { format!("senders got {cnps}") };
        format!("From {}, switches marked {frames}, and {told}.", time(first))
    });
    let pauses = first_pause.map_or("No switch sent a pause.".into(), |first| {
        format!("From {}, switches sent {}.", time(first), count(totals.pfc_pause_sent, "pause"))
    });
    let mut details = vec![marks, pauses];
    if let Some((wire, log)) = facts.paused_wires().first() {
        let share = percent(facts.share_of_run(log.held.total()));
        details.push(format!("{} was paused longest, for {share} of the run.", wire_name(facts.scenario, *wire)));
    }
    Finding { question: "Did ECN act before PFC?", tone, answer, details }
}
