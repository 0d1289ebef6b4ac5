//! What should change. Each rule looks for one symptom, names its cause, and gives the settings that remove it.

mod collectives;
mod discards;
mod idle;
mod paths;
mod pauses;
mod settings;
mod stalls;
mod usage;

pub(super) use settings::time_value;

use super::facts::Facts;
use super::finding::{Finding, Tone};
use roce_net::fabric::Outcome;
use roce_net::scenario::Scenario;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Advice {
    /// A few words.
    pub heading: &'static str,
    /// Whole sentences. Where no setting helps, they say what does.
    pub cause: String,
    /// The arguments for `--set`, each `key=value`.
    pub changes: Vec<String>,
}

/// The most serious first.
const RULES: [fn(&Facts) -> Option<Advice>; 21] = [
    stalls::unreachable,
    stalls::deadlock,
    stalls::storm,
    collectives::stopped,
    stalls::early_timeouts,
    stalls::time_limit,
    discards::unguarded,
    discards::lossy_answers,
    discards::overrun,
    paths::dead_end,
    paths::faulty_links,
    discards::by_rule,
    stalls::retries,
    stalls::watchdog,
    collectives::wide_window,
    paths::reordering,
    paths::collisions,
    pauses::short_frames,
    pauses::senders_ignoring_cnps,
    pauses::congestion,
    collectives::short_window,
];

impl Advice {
    pub(super) fn new(heading: &'static str, cause: String, changes: impl IntoIterator<Item = String>) -> Self {
        Self { heading, cause, changes: changes.into_iter().collect() }
    }

    /// All the advice on a run, the most serious first. There is none only if nothing was lost, no link was paused for
    /// long, and no flow was slow beside idle links.
    pub fn all(scenario: &Scenario, outcome: &Outcome) -> Vec<Self> {
        advise(&Facts::new(scenario, outcome))
    }

    fn text(&self) -> String {
        let is_plain = |letter: char| letter.is_alphanumeric() || "._-=/%".contains(letter);
        let argument = |change: &String| match change.chars().all(is_plain) {
            true => format!("--set {change}"),
            false => format!("--set '{change}'"),
        };
        match self.changes.iter().map(argument).collect::<Vec<_>>().join(" ") {
            arguments if arguments.is_empty() => self.cause.clone(),
            arguments => format!("{} Try `{arguments}`.", self.cause),
        }
    }
}

fn advise(facts: &Facts) -> Vec<Advice> {
    let mut advice: Vec<Advice> = RULES.iter().filter_map(|rule| rule(facts)).collect();
    // Whatever else went wrong also leaves links idle, and is the better cause to name.
    if advice.is_empty() {
        advice.extend(idle::slow_flow(facts));
    }
    advice.extend(discards::lossy_traffic(facts));
    if advice.is_empty() {
        advice.extend(discards::unexplained(facts));
    }
    advice
}

pub(super) fn finding(facts: &Facts) -> Finding {
    let (question, advice) = ("What should change?", advise(facts));
    let Some(first) = advice.first() else {
        let quiet = facts.totals.ecn_marked + facts.totals.pfc_pause_sent == 0;
        let detail = if quiet {
            "This load never reached the ECN or PFC thresholds, so it does not test them. Add senders to find out more."
        } else {
            "These settings carried this load. Try more senders or longer cables to find their limit."
        };
        return Finding { question, tone: Tone::Good, answer: "Nothing", details: vec![detail.into()] };
    };
    let tone = if first.heading == discards::ONLY_TCP { Tone::Good } else { Tone::Caution };
    Finding { question, tone, answer: first.heading, details: advice.iter().map(Advice::text).collect() }
}
