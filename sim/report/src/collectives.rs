//! What the report says of collectives: whether their results were right, how quick they were, and what stopped them.

use super::facts::Facts;
use super::finding::{Finding, Tone};
use super::format::{count, percent, size, some_of, thousands, time};
use super::tables::table;
use maud::{Markup, html};
use roce_net::collective::{Algorithm, Collective, CollectiveResult, Member, Operation, WorkerResult, Wrong};
use roce_net::scenario::{End, WireId};
use roce_spec::time::Picos;
use std::cmp::Reverse;
use std::collections::BTreeSet;

/// The verdict describes no more collectives than this.
const MAX_DESCRIBED: usize = 4;

#[derive(Clone, Copy)]
pub(super) struct Run<'a> {
    facts: &'a Facts<'a>,
    pub plan: &'a Collective,
    pub result: &'a CollectiveResult,
}

pub(super) fn runs<'a>(facts: &'a Facts) -> impl ExactSizeIterator<Item = Run<'a>> {
    facts.scenario.collectives.iter().zip(&facts.outcome.collectives).map(|(plan, result)| Run { facts, plan, result })
}

pub(super) fn finding(facts: &Facts) -> Option<Finding> {
    let mut all: Vec<Run> = runs(facts).collect();
    // The slowest group of a table speaks for it.
    all.sort_by_key(|run| (run.result.wrong_elements() == 0, run.result.time.is_some(), Reverse(run.result.time)));
    let worst = all.first()?.result;
    let (tone, answer) = match (worst.wrong_elements(), worst.time) {
        (1.., _) => (Tone::Bad, "No"),
        (0, None) => (Tone::Bad, "Not finished"),
        (0, Some(_)) if all.iter().any(|run| !run.plan.has_payloads) => (Tone::Neutral, "Finished, but not checked"),
        (0, Some(_)) => (Tone::Good, "Yes"),
    };
    let mut names = BTreeSet::new();
    let described = Vec::from_iter(all.iter().filter(|run| names.insert(&run.plan.name)).take(MAX_DESCRIBED));
    let mut details: Vec<String> = described.iter().flat_map(|run| run.sentences()).collect();
    if all.len() > described.len() {
        details.push(format!("summary.json has all {} collectives.", all.len()));
    }
    let question = if all.len() == 1 { "Was the collective right?" } else { "Were the collectives right?" };
    Some(Finding { question, tone, answer, details })
}

/// What went wrong in the first collectives that have a wrong or a missing result.
pub(super) fn failure(facts: &Facts) -> Option<String> {
    let faults: Vec<String> = runs(facts).filter_map(|run| run.fault()).take(MAX_DESCRIBED).collect();
    (!faults.is_empty()).then(|| faults.join(" "))
}

/// The heading and the tables of the page's section.
pub(super) fn section(facts: &Facts) -> Option<(&'static str, Markup)> {
    let heads = ["Collective", "Operation", "Data", "Workers", "Time", "Algorithm bandwidth", "Bus bandwidth", "Wrong"];
    let totals = table(heads, runs(facts).map(Run::row), "first collectives; summary.json has all");
    let rows = runs(facts).flat_map(|run| (0..run.plan.members.len()).map(move |rank| run.worker_row(rank)));
    let heads = ["Worker", "Start", "Done", "Link sending", "Link receiving", "Checked", "Wrong", "RNR NAKs"];
    let workers = table(heads, rows.collect::<Vec<_>>().into_iter(), "first workers; workers.csv has all");
    (runs(facts).len() > 0).then(|| ("Collectives", html! { (totals) p {} (workers) }))
}

impl Run<'_> {
    fn operation(self) -> String {
        match self.plan.algorithm {
            Algorithm::Direct => self.plan.operation.name().into(),
            Algorithm::Ring | Algorithm::Tree => {
                format!("{} by {}", self.plan.operation.name(), self.plan.algorithm.name())
            }
            Algorithm::Switch => {
                let (name, nodes) = (self.plan.operation.name(), &self.plan.tree.nodes);
                match (&self.facts.scenario.switches[nodes[0].switch].name, nodes.len()) {
                    (root, 1) => format!("{name} in switch {root}"),
                    (root, switches) => format!("{name} in {switches} switches under {root}"),
                }
            }
        }
    }

    fn group(self) -> String {
        self.plan.group.map_or(String::new(), |number| format!(", group {number}"))
    }

    fn data(self) -> String {
        let Collective { bytes, element, operator, .. } = self.plan;
        if self.plan.operation == Operation::Barrier {
            return "no data".into();
        }
        let by = if self.plan.operation.reduces() { format!(", {}", operator.name()) } else { String::new() };
        format!("{} of {}{by}", size(*bytes), element.name())
    }

    fn sentences(self) -> Vec<String> {
        let Self { plan, result, .. } = self;
        let mut sentences = vec![format!(
            "`{}`{}: {}, {} workers, {}.",
            plan.name,
            self.group(),
            self.operation(),
            plan.members.len(),
            self.data()
        )];
        if let Some(taken) = result.time {
            let (algorithm, bus) = (bandwidth(plan.algorithm_bandwidth(taken)), bandwidth(plan.bus_bandwidth(taken)));
            sentences.push(format!("It took {}: algorithm bandwidth {algorithm}, bus bandwidth {bus}.", time(taken)));
            let shares = || (0..plan.members.len()).filter_map(|rank| result.busy(rank)).flatten();
            let (least, most) = (percent(shares().fold(1.0, f64::min)), percent(shares().fold(0.0, f64::max)));
            let range = if least == most { least } else { format!("{least} to {most}") };
            sentences.push(match shares().any(|share| share > 0.0) {
                true => format!("Its workers' links were busy for {range} of that time, each way."),
                false => "It stayed inside a server.".into(),
            });
        }
        let right = || match plan.has_payloads {
            true => format!("{} checked, and none was wrong.", count(result.checked_elements(), "element")),
            false => "It ran without payloads, so nothing was checked.".into(),
        };
        sentences.push(self.fault().unwrap_or_else(right));
        sentences
    }

    fn fault(self) -> Option<String> {
        let Self { plan, result, .. } = self;
        let mut sentences = Vec::new();
        let mut workers = plan.members.iter().zip(&result.workers);
        if let Some((member, wrong)) = workers.find_map(|(member, worker)| Some((member, worker.check.first_wrong?))) {
            let (Wrong { index, found, expected }, width) = (wrong, 2 + 2 * plan.element.bytes());
            sentences.push(format!(
                "`{}` has {} among {}: at {}, element {index} is {found:#0width$x} and should be {expected:#0width$x}.",
                plan.name,
                count(result.wrong_elements(), "wrong element"),
                thousands(result.checked_elements()),
                self.host(member)
            ));
        }
        if result.time.is_none() {
            sentences.push(format!("`{}` did not finish.", plan.name));
            sentences.extend(self.stoppers());
            let refusing = self.named(|_, worker| worker.refused_frames > 0);
            sentences.extend((!refusing.is_empty()).then(|| format!("A bad ICRC, address or key reached {refusing}.")));
        }
        (!sentences.is_empty()).then(|| sentences.join(" "))
    }

    /// The links of its tree that were down for long: half its timeout, or for a worker's own link, that of its NIC.
    pub fn cut_links(self) -> String {
        let (scenario, start) = (self.facts.scenario, self.plan.start + self.result.delay.unwrap_or(0));
        let is_cut = |wire: &WireId| {
            let timeout = match scenario.sender(*wire) {
                End::Host(host) => self.plan.timeout.min(scenario.hosts[host].nic.timeout),
                End::Port { .. } => self.plan.timeout / 2,
            };
            let mut outages = scenario.links[wire.link()].outages.iter();
            outages.any(|it| it.start < self.facts.outcome.end && it.end.saturating_sub(it.start.max(start)) >= timeout)
        };
        let name =
            |wire| format!("{} to {}", scenario.name(scenario.sender(wire)), scenario.name(scenario.receiver(wire)));
        some_of(self.plan.tree.wires().filter(is_cut).map(name))
    }

    /// Whether a link of its tree went down and never comes back.
    pub fn has_lost_a_link(self) -> bool {
        let mut outages = self.plan.tree.wires().flat_map(|wire| &self.facts.scenario.links[wire.link()].outages);
        outages.any(|outage| outage.start < self.facts.outcome.end && outage.end == Picos::MAX)
    }

    /// The workers that died or stopped waiting, and the links that were cut.
    pub fn stoppers(self) -> Vec<String> {
        let end = self.facts.outcome.end;
        let dead = self.named(|member, worker| {
            member.dies.zip(self.result.delay).is_some_and(|(dies, delay)| dies + delay < end) && worker.done.is_none()
        });
        let timed_out = self.named(|_, worker| worker.timed_out);
        let sentences = [
            (dead, "Dead".into()),
            (self.cut_links(), "Link down".into()),
            (timed_out, format!("Gave up after waiting {}", time(self.plan.timeout))),
        ];
        let said = sentences.into_iter().filter(|(names, _)| !names.is_empty());
        said.map(|(names, what): (String, String)| format!("{what}: {names}.")).collect()
    }

    pub fn named(self, chosen: impl Fn(&Member, &WorkerResult) -> bool) -> String {
        let workers = self.plan.members.iter().zip(&self.result.workers);
        some_of(workers.filter(|(member, worker)| chosen(member, worker)).map(|(member, _)| self.host(member)))
    }

    fn host(self, member: &Member) -> String {
        self.facts.scenario.hosts[member.host].name.clone()
    }

    fn row(self) -> [String; 8] {
        let Self { plan, result, .. } = self;
        [
            format!("{}{}", plan.name, self.group()),
            self.operation(),
            self.data(),
            thousands(plan.members.len() as u64),
            result.time.map_or("unfinished".into(), time),
            result.time.map_or(String::new(), |taken| bandwidth(plan.algorithm_bandwidth(taken))),
            result.time.map_or(String::new(), |taken| bandwidth(plan.bus_bandwidth(taken))),
            thousands(result.wrong_elements()),
        ]
    }

    fn worker_row(self, rank: usize) -> [String; 8] {
        let (member, worker) = (&self.plan.members[rank], &self.result.workers[rank]);
        let [sending, receiving] = self.result.busy(rank).map(|shares| shares.map(percent)).unwrap_or_default();
        [
            format!("{} in {}", self.host(member), self.plan.name),
            self.result.delay.map_or("never".into(), |delay| time(member.start + delay)),
            worker.done.map_or("unfinished".into(), time),
            sending,
            receiving,
            thousands(worker.check.elements),
            thousands(worker.check.wrong_elements),
            thousands(worker.rnr_naks),
        ]
    }
}

/// With three digits or more.
fn bandwidth(gigabytes_per_second: f64) -> String {
    let decimals = (2.0 - gigabytes_per_second.log10().floor()).clamp(0.0, 12.0) as usize;
    format!("{gigabytes_per_second:.decimals$} GB/s")
}
