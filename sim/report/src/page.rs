//! Puts the verdict, the plots and the tables on one page that needs no other file and runs no script.

use super::completion::Completion;
use super::facts::Facts;
use super::finding::{Finding, Tone};
use super::format::{count, thousands, time};
use super::verdict::Verdict;
use super::{balance, collectives, completion, events, fabric, figures, losses, tables};
use maud::{Markup, PreEscaped, html};
use roce_net::fabric::Outcome;
use roce_net::scenario::Scenario;

const STYLE: &str = include_str!("style.css");

/// The text of `report.html`. It says nothing of the engine or the wall clock, so equal runs give equal pages.
pub fn page(scenario: &Scenario, outcome: &Outcome, verdict: &Verdict, warnings: &[String]) -> String {
    let facts = Facts::new(scenario, outcome);
    let by_size = Completion::new(outcome);
    let plots = [
        ("Uplinks and order", balance::figures(&facts)),
        ("Queue depth against its thresholds", figures::queues(&facts)),
        ("Flow rates", figures::rates(&facts)),
        ("Marks and pauses", html! { (figures::marks(&facts)) (figures::pauses(&facts)) }),
        ("Completion", html! { (figures::completions(&facts)) (completion::plot(&by_size)) }),
    ];
    let plots = plots.into_iter().filter(|(_, figures)| !figures.0.is_empty());
    let plots = plots.map(|(heading, figures)| (heading, html! { div.figures { (figures) } }));
    let tables = [
        ("Completion time and slowdown by flow size", completion::by_size(&facts, &by_size)),
        ("Flows", tables::flows(&facts)),
        ("Discards", losses::by_port(&facts)),
        ("Links", tables::links(&facts)),
        ("Microbursts", events::microbursts(&facts)),
        ("Events", events::others(&facts)),
        ("Switches", fabric::designs(&facts)),
        ("Thresholds", tables::thresholds(&facts)),
    ];
    let sections = collectives::section(&facts)
        .into_iter()
        .chain([("Fabric", fabric::section(&facts))])
        .chain(plots)
        .chain(tables);
    let body = html! {
        @if let Some(text) = &verdict.failure { p.failure { (with_code(text)) } }
        "\n" div.verdict { @for each in &verdict.findings { (finding(each)) } }
        "\n" (totals(&facts)) "\n"
        @for (heading, body) in sections { h2 { (heading) } "\n" (body) "\n" }
    };
    document(&scenario.title, &summary(&facts), warnings, body)
}

/// A whole page.
pub(super) fn document(title: &str, summary: &str, warnings: &[String], body: Markup) -> String {
    let page = html! {
        (PreEscaped("<!doctype html>\n<html lang=\"en\">\n"))
        meta charset="utf-8"; "\n"
        meta name="viewport" content="width=device-width, initial-scale=1"; "\n"
        title { (title) } "\n"
        style { (PreEscaped(STYLE)) } "\n"
        main {
            "\n" header { p.brand { "roce-switch report" } h1 { (title) } p { (summary) } } "\n"
            @for text in warnings { p.warning { "Warning: " (with_code(text)) } "\n" }
            (body)
        }
        (PreEscaped("\n</html>\n"))
    };
    page.into_string()
}

fn summary(facts: &Facts) -> String {
    let Facts { scenario, outcome, .. } = facts;
    let switches =
        format!("{} switch{}", scenario.switches.len(), if scenario.switches.len() == 1 { "" } else { "es" });
    let (hosts, flows) = (count(scenario.hosts.len() as u64, "host"), count(scenario.flows.len() as u64, "flow"));
    format!("{switches} · {hosts} · {flows} · {} simulated · seed {}", time(outcome.end), scenario.seed)
}

fn finding(finding: &Finding) -> Markup {
    let tone = match finding.tone {
        Tone::Good => "good",
        Tone::Caution => "caution",
        Tone::Bad => "bad",
        Tone::Neutral => "neutral",
    };
    html! {
        section class=(tone) {
            h2 { (finding.question) }
            strong { (finding.answer) }
            @for detail in &finding.details { p { (with_code(detail)) } }
        }
    }
}

fn totals(facts: &Facts) -> Markup {
    let totals = &facts.totals;
    let figures = [
        ("frames switched", totals.frames_out),
        ("discards", totals.discards.total()),
        ("RoCE drops for lack of buffer", totals.roce_drops),
        ("lossy drops", totals.drops_lossy),
        ("ECN marks", totals.ecn_marked),
        ("CNPs", totals.cnp_received),
        ("pauses", totals.pfc_pause_sent),
    ];
    tables::key_figures(figures.map(|(name, number)| (name.into(), thousands(number))))
}

/// Sets what stands between backticks as code.
fn with_code(text: &str) -> Markup {
    html! { @for (index, part) in text.split('`').enumerate() { @if index % 2 == 1 { code { (part) } } @else { (part) } } }
}
