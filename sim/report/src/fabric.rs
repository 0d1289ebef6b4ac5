//! The report's section on the fabric: its counts, its drawings and its switches' designs.

use super::drawing::Layout;
use super::facts::Facts;
use super::figures::figure;
use super::format::{percent, size, thousands, time};
use super::tables::{key_figures, table};
use maud::{Markup, html};
use roce_net::scenario::Switch;
use roce_scenario::TopologyStats;
use roce_spec::units::{show_frequency, show_rate, show_size};
use std::collections::BTreeSet;
use std::sync::Arc;

pub(super) fn section(facts: &Facts) -> Markup {
    let stats = TopologyStats::new(facts.scenario);
    let layout = Layout::new(facts.scenario, &stats);
    let busy = |wire| facts.share_of_run(facts.busy(wire));
    let note = "The share of the run spent sending. Each half of a link shows what leaves its end, and a switch shows its \
                highest port.";
    let load = figure("Load", note, &layout.draw("The fabric by load", "load", &busy, &percent));
    let held = |wire| facts.share_of_run(facts.pauses_on(wire).map_or(0, |pauses| pauses.held.total()));
    let pauses = if facts.scenario.wires().any(|wire| held(wire) > 0.0) {
        let as_time = |share: f64| time((share * facts.outcome.end as f64) as u64);
        let note = format!("How long each sender was asked to wait, in a run of {}.", time(facts.outcome.end));
        figure("Pause time", &note, &layout.draw("The fabric by pause time", "pause", &held, &as_time))
    } else {
        figure("Pause time", "No link was asked to pause.", &html! {})
    };
    html! { (counts(&stats)) div.figures.fabric.wide[layout.is_wide()] { (load) (pauses) } }
}

fn counts(stats: &TopologyStats) -> Markup {
    let number = |count: usize| thousands(count as u64);
    let tiers: Vec<String> = stats.switches_by_tier.iter().map(|&count| number(count)).collect();
    let ratio = |ratio: &f64| format!("{}:1", (ratio * 100.0).round() / 100.0);
    let ratios: Vec<String> = stats.oversubscription.iter().map(ratio).collect();
    let bisection = match stats.bisection_bps {
        bps @ 1_000_000_000_000.. => show_rate(bps / 1000).replace('G', "T"),
        bps => show_rate(bps),
    };
    let figures = [
        Some(("hosts".into(), number(stats.hosts))),
        Some((
            if tiers.len() > 1 { format!("switches: {}", tiers.join(" + ")) } else { "switches".into() },
            number(stats.switches),
        )),
        Some((format!("cables, {} between switches", number(stats.cables_between_switches)), number(stats.cables))),
        (1..=3).contains(&ratios.len()).then(|| ("oversubscription".into(), ratios.join(", then "))),
        Some(("bisection bandwidth, each way".into(), bisection)),
    ];
    key_figures(figures.into_iter().flatten())
}

/// A row for each design.
pub(super) fn designs(facts: &Facts) -> Markup {
    let mut kinds: Vec<(&Switch, usize)> = Vec::new();
    for switch in &facts.scenario.switches {
        match kinds.iter_mut().find(|(first, _)| Arc::ptr_eq(&first.design, &switch.design)) {
            Some((_, others)) => *others += 1,
            None => kinds.push((switch, 0)),
        }
    }
    let row = |(switch, others): (&Switch, usize)| {
        let (settings, geometry) = (switch.design.settings(), switch.design.geometry());
        let rates: BTreeSet<u64> = settings.ports.iter().map(|port| port.rate_bps).collect();
        let at = |rate: u64| {
            format!("{} × {}", settings.ports.iter().filter(|port| port.rate_bps == rate).count(), show_rate(rate))
        };
        [
            if others > 0 {
                format!("{} and {} more", switch.name, thousands(others as u64))
            } else {
                switch.name.clone()
            },
            rates.into_iter().map(at).collect::<Vec<_>>().join(", "),
            format!("{} bits at {}", settings.data_width_bits, show_frequency(settings.clock_hz)),
            show_size(settings.buffer_bytes),
            size(geometry.cell_bytes.into()),
            settings.router.as_ref().map_or(String::new(), |router| {
                format!("{} of {}", switch.routes.prefixes().len(), router.sizes.ipv4_routes)
            }),
        ]
    };
    table(["Switches", "Ports", "Core", "Buffer", "Cell", "Prefixes"], kinds.into_iter().map(row), "first designs")
}
