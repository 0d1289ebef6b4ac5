//! Chooses what each plot of the report shows. No figure grows with the size or the length of a run.

use super::facts::Facts;
use super::format::{SIZE_UNITS, TIME_UNITS, size, unit_for, wire_name};
use super::plot::{Axis, Lane, Plot, Series, Style, lanes};
use maud::{Markup, html};
use roce_net::fabric::{Bins, FlowResult, PauseLog, Probe};
use roce_net::scenario::Flow;
use roce_spec::time::{MILLISECOND, Picos};

const MAX_LANES: usize = 16;
const MAX_DOTS: usize = 400;
/// A threshold further above the deepest queue than this is left out, as it would flatten the plot.
const LEVEL_REACH: f64 = 12.0;
const GBPS_PER_BYTE_A_PICOSECOND: f64 = 8e3;
/// The style sheet's colours for the things that recur.
pub(super) const DATA: usize = 0;
pub(super) const ECN: usize = 1;
pub(super) const CNP: usize = 2;
pub(super) const PFC: usize = 3;

pub(super) fn queues(facts: &Facts) -> Markup {
    html! { @for probe in &facts.outcome.samples.probes { (queue(facts, probe)) } }
}

fn queue(facts: &Facts, probe: &Probe) -> Markup {
    let scenario = facts.scenario;
    let switch = &scenario.switches[probe.switch];
    let cell_bytes = switch.design.geometry().cell_bytes;
    let mut levels = Vec::new();
    if let Some(marking) = switch.marking(probe.port, probe.priority) {
        levels.extend([("Kmin", marking.kmin_bytes, ECN), ("Kmax", marking.kmax_bytes, ECN)]);
    }
    let mut depths = vec![("in this queue".to_string(), DATA, Style::Area, probe.queue_bytes.clone())];
    if let Some(port) = probe.ingress_port {
        let name = if switch.design.settings().has_dynamic_xoff() { "XOFF when alone" } else { "XOFF" };
        levels.push((name, (switch.design.highest_xoff_cells(port, probe.priority) * cell_bytes).into(), PFC));
        let label = format!("held from {}, in whole cells", scenario.name(scenario.receiver(switch.wires[port])));
        let held: Vec<u32> = probe.ingress_cells.iter().map(|cells| cells * cell_bytes).collect();
        depths.extend((!held.is_empty()).then_some((label, PFC, Style::Line, held)));
    } else {
        levels.push((
            "Drop limit when alone",
            (switch.design.pool_share_cells(probe.priority) * cell_bytes).into(),
            PFC,
        ));
    }
    let deepest = f64::from(depths.iter().flat_map(|(.., bytes)| bytes).copied().max().unwrap_or(0).max(1000));
    levels.sort_by_key(|&(_, bytes, _)| bytes);
    let (near, far): (Vec<_>, Vec<_>) =
        levels.into_iter().partition(|&(_, bytes, _)| bytes as f64 <= LEVEL_REACH * deepest);
    let most = near.last().map_or(deepest, |&(_, bytes, _)| deepest.max(bytes as f64 * 1.05));
    let (scale, unit) = unit_for(most, &SIZE_UNITS);
    let time = Timeline::new(facts);
    let point = |(&at, bytes): (&Picos, u32)| (time.at(at), f64::from(bytes) / scale);
    let series = depths.into_iter().map(|(label, colour, style, bytes)| Series {
        label,
        colour: Some(colour),
        style,
        points: probe.times.iter().zip(bytes).map(point).collect(),
    });
    let level = |(name, bytes, colour)| (format!("{name} {}", size(bytes)), bytes as f64 / scale, colour);
    let plot = Plot {
        x: time.axis(),
        y: Axis::above(unit, most / scale),
        series: series.collect(),
        levels: near.into_iter().map(level).collect(),
    };
    let title = format!("{}, priority {}", wire_name(scenario, switch.wires[probe.port]), probe.priority);
    let off_scale: String =
        far.iter().map(|(name, bytes, _)| format!(" {name} is far above, at {}.", size(*bytes))).collect();
    let peak_bytes = probe.peak_bytes(&facts.outcome.switches);
    let kind = if probe.ingress_port.is_some() { "Lossless" } else { "Lossy" };
    figure(
        &title,
        &format!("{kind}, on port {}. It held up to {}.{off_scale}", probe.port, size(peak_bytes)),
        &plot.html(&title),
    )
}

pub(super) fn rates(facts: &Facts) -> Markup {
    let (scenario, trace, time) = (facts.scenario, &facts.outcome.trace, Timeline::new(facts));
    let series = |label, colour, style, bins| Series {
        label,
        colour,
        style,
        points: time.rate(bins, GBPS_PER_BYTE_A_PICOSECOND),
    };
    let mut figures = Vec::new();
    for (title, roce) in [("RoCE flows", true), ("TCP flows", false)] {
        let belongs = |flow: &Flow| flow.transfer.kind.is_roce() == roce;
        let mut lines = Vec::new();
        for (flow, bins) in trace.watched.iter().filter(|(flow, _)| belongs(&scenario.flows[*flow])) {
            lines.push(series(scenario.flow_name(*flow), Some(lines.len()), Style::Line, bins));
        }
        let note = match (lines.len(), scenario.flows.iter().filter(|flow| belongs(flow)).count()) {
            (0, _) => continue,
            (shown, all) if shown < all => format!("Payload delivered, for {shown} of the {all} flows."),
            _ => "Payload delivered.".into(),
        };
        figures.push(figure(title, &note, &time.plot("Gb/s", lines).html(title)));
    }
    let total = time.plot("Gb/s", vec![series(String::new(), None, Style::Area, &trace.delivered)]);
    figures.push(figure(
        "All flows together",
        "Headers and retransmissions do not count.",
        &total.html("The total rate"),
    ));
    html! { @for figure in figures { (figure) } }
}

pub(super) fn marks(facts: &Facts) -> Markup {
    let (trace, time) = (&facts.outcome.trace, Timeline::new(facts));
    if trace.marks.total() == 0 {
        return figure("ECN marks and CNPs", "No marked data frame reached a host.", &html! {});
    }
    let each_ms = |label: &str, colour, style, bins| Series {
        label: label.into(),
        colour: Some(colour),
        style,
        points: time.rate(bins, MILLISECOND as f64),
    };
    let series =
        vec![each_ms("marked frames", ECN, Style::Area, &trace.marks), each_ms("CNPs", CNP, Style::Line, &trace.cnps)];
    figure("ECN marks and CNPs", "As they reach the hosts.", &time.plot("frames per ms", series).html("Marks and CNPs"))
}

pub(super) fn pauses(facts: &Facts) -> Markup {
    let (wires, time) = (facts.paused_wires(), Timeline::new(facts));
    if wires.is_empty() {
        return figure("Pauses", "No link was asked to pause.", &html! {});
    }
    let lane = |&(wire, log): &(_, &PauseLog)| Lane {
        label: wire_name(facts.scenario, wire),
        colour: PFC,
        blocks: time.blocks(&log.held),
    };
    let rows: Vec<Lane> = wires.iter().take(MAX_LANES).map(lane).collect();
    let which = if wires.len() > MAX_LANES {
        format!(" The {MAX_LANES} most paused of {}.", wires.len())
    } else {
        String::new()
    };
    let note = format!("When each link was asked to wait. A stronger colour is more of the time.{which}");
    figure("Pauses", &note, &lanes(&time.axis(), &rows, "When each link was paused"))
}

pub(super) fn completions(facts: &Facts) -> Markup {
    let results = || facts.scenario.flows.iter().zip(&facts.outcome.flows);
    let Some(longest) = results().filter_map(|(_, result)| result.completion()).max() else {
        return figure("Completion times", "No flow finished.", &html! {});
    };
    let (scale, unit) = unit_for(longest as f64, &TIME_UNITS);
    let spread = |title: String, value: &dyn Fn(&FlowResult) -> Option<f64>| {
        let series = [("RoCE", true, DATA), ("TCP", false, ECN)].into_iter().filter_map(|(label, roce, colour)| {
            let values =
                results().filter(|(flow, _)| flow.transfer.kind.is_roce() == roce).map(|(_, result)| value(result));
            let points = distribution(values.collect());
            (!points.is_empty()).then(|| Series {
                label: label.into(),
                colour: Some(colour),
                style: Style::Dots,
                points,
            })
        });
        let series: Vec<Series> = series.collect();
        let most = series.iter().flat_map(|series| &series.points).fold(0.0, |most, &(x, _)| x.max(most));
        let y = Axis { title: "% of flows".into(), top: 100.0 };
        Plot { x: Axis::above(title.clone(), most), y, series, levels: Vec::new() }.html(&title)
    };
    let times = spread(format!("completion time, {unit}"), &|result| Some(result.completion()? as f64 / scale));
    let slowdowns = spread("slowdown".into(), &|result| result.slowdown());
    html! {
        (figure("Completion times", "The share of flows that were done within each time.", &times))
        (figure("Slowdown", "Each flow's time, over what it would take alone on ideal switches.", &slowdowns))
    }
}

/// Each value with the percentage at or below it. Thinning keeps the largest.
fn distribution(values: Vec<Option<f64>>) -> Vec<(f64, f64)> {
    let all = values.len() as f64;
    let mut known: Vec<f64> = values.into_iter().flatten().collect();
    known.sort_by(f64::total_cmp);
    let ranks = (0..known.len()).rev().step_by(known.len().div_ceil(MAX_DOTS).max(1));
    ranks.map(|rank| (known[rank], 100.0 * (rank + 1) as f64 / all)).collect()
}

pub(super) fn figure(title: &str, note: &str, drawing: &Markup) -> Markup {
    html! { figure { figcaption { b { (title) } (note) } (drawing) } "\n" }
}

/// The run's time, in the unit that all its plots share.
pub(super) struct Timeline {
    end: Picos,
    scale: f64,
    unit: &'static str,
}

impl Timeline {
    pub fn new(facts: &Facts) -> Self {
        let (scale, unit) = unit_for(facts.outcome.end as f64, &TIME_UNITS);
        Self { end: facts.outcome.end, scale, unit }
    }

    fn at(&self, time: Picos) -> f64 {
        time as f64 / self.scale
    }

    pub fn axis(&self) -> Axis {
        Axis { title: format!("time, {}", self.unit), top: self.at(self.end) }
    }

    /// `factor` times the amount per picosecond, at the middle of each bin that the run filled.
    pub fn rate(&self, bins: &Bins, factor: f64) -> Vec<(f64, f64)> {
        let width = bins.width();
        let point = |(bin, &sum): (u64, &u64)| (self.at(bin * width + width / 2), sum as f64 * factor / width as f64);
        (0..self.end / width).zip(bins.sums()).map(point).collect()
    }

    /// A block for each bin of a sum of times that is not empty, as strong as it is full.
    pub fn blocks(&self, times: &Bins) -> Vec<(f64, f64, f64)> {
        let width = times.width();
        let block =
            |(bin, &time): (u64, &u64)| (self.at(bin * width), self.at((bin + 1) * width), time as f64 / width as f64);
        (0..).zip(times.sums()).filter(|(_, time)| **time > 0).map(block).collect()
    }

    pub fn plot(&self, unit: &str, series: Vec<Series>) -> Plot {
        let most = series.iter().flat_map(|series| &series.points).fold(0.0, |most, &(_, y)| y.max(most));
        Plot { x: self.axis(), y: Axis::above(unit, most), series, levels: Vec::new() }
    }
}
