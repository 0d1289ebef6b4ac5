//! The report's tables: flows, links, and the buffer settings behind the plots.

use super::csv::status;
use super::facts::Facts;
use super::format::{percent, size, thousands, time, wire_name};
use maud::{Markup, html};
use roce_net::scenario::{End, WireId};
use roce_spec::counters::Counter;
use roce_spec::units::show_rate;
use std::cmp::Reverse;

const MAX_ROWS: usize = 24;

pub(super) fn flows(facts: &Facts) -> Markup {
    let results = &facts.outcome.flows;
    let mut order: Vec<usize> = (0..results.len()).collect();
    if order.len() > MAX_ROWS {
        let slowdown = |flow: usize| results[flow].slowdown().unwrap_or(f64::INFINITY);
        order.sort_by(|&one, &other| slowdown(other).total_cmp(&slowdown(one)));
    }
    let row = |flow: usize| {
        let result = &results[flow];
        [
            facts.scenario.flow_name(flow),
            facts.scenario.flows[flow].transfer.kind.name().into(),
            size(result.bytes),
            result.completion().map_or_else(|| status(result.status).replace('_', " "), time),
            result.goodput_gbps().map_or(String::new(), |rate| format!("{rate:.2} Gb/s")),
            result.slowdown().map_or(String::new(), |slowdown| format!("{slowdown:.2}")),
            thousands(result.cnps_received),
            thousands(result.retransmitted_frames),
        ]
    };
    let heads = ["Flow", "Kind", "Size", "Completion", "Goodput", "Slowdown", "CNPs", "Frames resent"];
    table(heads, order.into_iter().map(row), "most slowed flows; flows.csv has all")
}

pub(super) fn links(facts: &Facts) -> Markup {
    let Facts { scenario, outcome, .. } = facts;
    let rate_bps = |wire: WireId| scenario.links[wire.link()].rate_bps;
    let busy = |wire| facts.busy(wire);
    let queue_total = |wire, counter| match scenario.sender(wire) {
        End::Port { switch, port } => outcome.switches[switch].ports[port].sum(counter),
        End::Host(_) => 0,
    };
    let mut order: Vec<WireId> = scenario.wires().filter(|&wire| busy(wire) > 0).collect();
    order.sort_by_cached_key(|&wire| Reverse(busy(wire)));
    let row = |wire: WireId| {
        let (log, pauses) = (&outcome.wires[wire.0], facts.pauses_on(wire));
        let queue_drops =
            [Counter::DropFull, Counter::DropWred, Counter::DropWatchdog, Counter::DropLinkDown, Counter::DropEgress];
        [
            wire_name(scenario, wire),
            show_rate(rate_bps(wire)),
            percent(facts.share_of_run(busy(wire))),
            percent(facts.share_of_run(pauses.map_or(0, |pauses| pauses.held.total()))),
            thousands(log.frames),
            thousands(queue_total(wire, Counter::EcnMarked)),
            thousands(queue_drops.into_iter().map(|counter| queue_total(wire, counter)).sum()),
            thousands(log.lost + log.corrupted),
        ]
    };
    let heads = ["Direction", "Rate", "Busy", "Paused", "Frames", "Marked", "Dropped in queue", "Lost on link"];
    table(heads, order.into_iter().map(row), "busiest directions")
}

/// The thresholds of each port by which RoCE enters a switch.
pub(super) fn thresholds(facts: &Facts) -> Markup {
    let entries: std::collections::BTreeMap<_, _> =
        facts.roce_entries().map(|entry| ((entry.wire, entry.priority), entry)).collect();
    let rows = entries.into_values().map(|entry| {
        let design = &entry.switch.design;
        let plan = &design.buffer_plan().ports[entry.port];
        let cells = |cells: u32| {
            if entry.is_lossless() { size((cells * design.geometry().cell_bytes).into()) } else { "off".into() }
        };
        let threshold = |owned: u32| match design.settings().has_dynamic_xoff() && entry.is_lossless() {
            true => format!("{} to {}", cells(owned), cells(owned + design.pool_share_cells(entry.priority))),
            false => cells(owned),
        };
        let marking = entry.marking().map_or("off".into(), |marking| {
            format!("{} to {}, {}", size(marking.kmin_bytes), size(marking.kmax_bytes), percent(marking.pmax))
        });
        [
            format!("{}, port {}", wire_name(facts.scenario, entry.wire), entry.port),
            format!("{} m", design.settings().ports[entry.port].cable_millimetres as f64 / 1e3),
            entry.priority.to_string(),
            marking,
            threshold(plan.xon_cells),
            threshold(plan.xoff_cells),
            cells(plan.headroom_cells),
        ]
    });
    table(
        ["Where RoCE enters", "Cable", "Priority", "Kmin to Kmax, Pmax", "XON", "XOFF", "Headroom"],
        rows,
        "first ports",
    )
}

/// `kept` says what the rows are when there are too many to show.
pub(super) fn table<const N: usize>(
    heads: [&str; N],
    rows: impl ExactSizeIterator<Item = [String; N]>,
    kept: &str,
) -> Markup {
    let all = rows.len();
    let caption = (all > MAX_ROWS).then(|| format!("Of {}, the {MAX_ROWS} {kept}.", thousands(all as u64)));
    let rows: Vec<Vec<String>> = rows.take(MAX_ROWS).map(Vec::from).collect();
    if rows.is_empty() {
        html! { p.sheet { "There are none." } }
    } else {
        whole_table(caption, &heads, &rows)
    }
}

pub(super) fn whole_table(caption: Option<String>, heads: &[&str], rows: &[Vec<String>]) -> Markup {
    html! {
        div.sheet {
            table {
                @if let Some(caption) = caption { caption { (caption) } }
                thead { tr { @for head in heads { th { (head) } } } }
                tbody { @for row in rows { tr { @for cell in row { td { (cell) } } } "\n" } }
            }
        }
    }
}

/// A row of large numbers, each with its name.
pub(super) fn key_figures(figures: impl IntoIterator<Item = (String, String)>) -> Markup {
    html! { dl.totals { @for (name, value) in figures { div { dt { (name) } dd { (value) } } } } }
}
