//! The time of each iteration of a workload whose parts wait for each other, and how much of it the network takes.

use super::facts::Facts;
use super::finding::{Finding, Tone};
use super::format::{count, percent, time};
use roce_net::fabric::Outcome;
use roce_net::scenario::Scenario;
use roce_spec::time::Picos;

#[derive(Clone, Copy)]
pub(super) struct Step {
    pub start: Picos,
    pub time: Picos,
    /// What it would take if all data moved in no time.
    pub compute: Picos,
}

impl Step {
    pub fn network_share(self) -> f64 {
        1.0 - self.compute as f64 / self.time as f64
    }
}

/// The iterations that finished. Each starts as the one before ends.
pub(super) fn steps(scenario: &Scenario, outcome: &Outcome) -> Vec<Step> {
    let (mut steps, mut start, mut ideal_ends) = (Vec::new(), 0, Vec::new());
    for tasks in scenario.tasks.chunk_by(|one, next| one.iteration == next.iteration) {
        let first = ideal_ends.len();
        for task in tasks {
            let ready =
                task.after.iter().filter(|&&earlier| earlier >= first).map(|&earlier| ideal_ends[earlier]).max();
            ideal_ends.push((ready.unwrap_or(0) + task.compute).max(task.start.saturating_sub(start)));
        }
        let mut flows = tasks.iter().flat_map(|task| &outcome.flows[task.flows.clone()]);
        let Some(end) = flows.try_fold(start, |end, flow| Some(end.max(flow.start? + flow.completion()?))) else {
            break;
        };
        steps.push(Step { start, time: end - start, compute: ideal_ends[first..].iter().copied().max().unwrap_or(0) });
        start = end;
    }
    steps
}

pub(super) fn mean(steps: &[Step]) -> Option<Step> {
    let mean = |part: fn(&Step) -> Picos| steps.iter().map(part).sum::<Picos>().checked_div(steps.len() as u64);
    Some(Step { start: 0, time: mean(|step| step.time)?, compute: mean(|step| step.compute)? })
}

pub(super) fn finding(facts: &Facts) -> Option<Finding> {
    let steps = steps(facts.scenario, facts.outcome);
    let (mean, all) = (mean(&steps)?, count(steps.len() as u64, "iteration"));
    let (answer, share) = (if mean.network_share() > 0.5 { "The network" } else { "Computing" }, mean.network_share());
    let details = vec![
        format!("A step took {}, as the mean of {all}.", time(mean.time)),
        format!(
            "It computes for {}, and waits for the network for {} of its time.",
            time(mean.compute),
            percent(share)
        ),
    ];
    Some(Finding { question: "What takes most of a step?", tone: Tone::Neutral, answer, details })
}
