//! What a sweep found: `sweep.csv` with a row for each run, and a page with one plot and one table.

mod grid;
mod journal;
pub mod slurm;

pub use grid::Grid;
pub use journal::{Journal, fingerprint};

use super::completion::{Completion, Spread};
use super::figures::figure;
use super::format::{TIME_UNITS, count, thousands, time, unit_for};
use super::page::document;
use super::plot::{Axis, COLOURS, Plot, Series, Style};
use super::tables::whole_table;
use super::{Verdict, steps};
use maud::{Markup, html};
use roce_net::fabric::Outcome;
use roce_net::scenario::Scenario;
use roce_spec::counters::Counter;
use roce_spec::time::NANOSECOND;
use serde::{Deserialize, Serialize};

/// The numbers of each run: the column in `sweep.csv`, and the heading on the page if it is shown there.
pub const METRICS: [(&str, &str); 21] = [
    ("flows", ""),
    ("flows_unfinished", "Unfinished"),
    ("mean_fct_ns", "Mean time"),
    ("p99_fct_ns", ""),
    ("max_fct_ns", "Longest"),
    ("mean_slowdown", "Mean slowdown"),
    ("p50_slowdown", ""),
    ("p99_slowdown", "p99"),
    ("p99_9_slowdown", "p99.9"),
    ("drops_lossless", "Lossless drops"),
    ("drops_lossy", ""),
    ("roce_drops", "RoCE drops"),
    ("ecn_marked", "ECN marks"),
    ("pfc_pause_sent", "Pauses"),
    ("cnp_received", ""),
    ("discards", "Discards"),
    ("lossless", "Lossless"),
    ("peak_queue_bytes", "Deepest queue"),
    ("max_paused_ns", "Paused"),
    ("busbw_gbytes_per_s", "Bus GB/s"),
    ("step_ns", "Step"),
];
const MAX_ROWS: usize = 2_000;
/// With more dots than this, only the means are drawn.
const MAX_DOTS: usize = 1_000;

/// What is kept of one run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Measures {
    pub seed: u64,
    /// Why the run failed, if it did.
    pub failure: Option<String>,
    /// In the order of [`METRICS`]. Times and slowdowns are of the flows that finished.
    values: [Option<f64>; METRICS.len()],
}

impl Measures {
    pub fn new(scenario: &Scenario, outcome: &Outcome) -> Self {
        let (all, totals) = (Completion::new(outcome).all, outcome.totals());
        let verdict = Verdict::new(scenario, outcome);
        let fct = |value: fn(Spread) -> f64| all.fct_ns.map(|spread| value(spread).round());
        let slowdown = |value: fn(Spread) -> f64| all.slowdown.map(value);
        let total = |total: u64| Some(total as f64);
        let queues = outcome.switches.iter().flat_map(|switch| &switch.ports).flat_map(|port| &port.queues);
        let pauses = outcome.wires.iter().filter_map(|wire| wire.pauses.as_ref());
        let collectives = scenario.collectives.iter().zip(&outcome.collectives);
        let bandwidths: Option<Vec<_>> =
            collectives.map(|(plan, result)| Some(plan.bus_bandwidth(result.time?))).collect();
        let values = [
            total(all.flows as u64),
            total(totals.flows_unfinished),
            fct(|spread| spread.mean),
            fct(|spread| spread.p99),
            fct(|spread| spread.max),
            slowdown(|spread| spread.mean),
            slowdown(|spread| spread.p50),
            slowdown(|spread| spread.p99),
            slowdown(|spread| spread.p99_9),
            total(totals.drops_lossless),
            total(totals.drops_lossy),
            total(totals.roce_drops),
            total(totals.ecn_marked),
            total(totals.pfc_pause_sent),
            total(totals.cnp_received),
            total(totals.discards.total()),
            total(verdict.lossless.into()),
            total(queues.map(|queue| queue.get(Counter::PeakBytes)).max().unwrap_or(0)),
            total(pauses.map(|pauses| pauses.held.total() / NANOSECOND).max().unwrap_or(0)),
            bandwidths.and_then(|all| all.into_iter().reduce(f64::min)),
            steps::mean(&steps::steps(scenario, outcome)).and_then(|step| total(step.time / NANOSECOND)),
        ];
        Self { seed: scenario.seed, failure: verdict.failure, values }
    }
}

pub struct Sweep {
    pub title: String,
    /// The keys that vary.
    pub keys: Vec<String>,
    pub points: Vec<Point>,
}

/// A value for each key, and its runs: one for each seed, or none if the scenario was refused.
pub struct Point {
    pub values: Vec<String>,
    pub runs: Vec<Measures>,
}

impl Point {
    fn known(&self, metric: usize) -> impl Iterator<Item = f64> {
        self.runs.iter().filter_map(move |run| run.values[metric])
    }

    fn mean(&self, metric: usize) -> Option<f64> {
        self.known(metric).reduce(|sum, value| sum + value).map(|sum| sum / self.known(metric).count() as f64)
    }
}

impl Sweep {
    pub fn csv(&self) -> String {
        let line = |cells: Vec<String>| cells.join(",") + "\n";
        let quoted = |text: &String| match text.contains([',', '"', '\n', '\r']) {
            true => format!("\"{}\"", text.replace('"', "\"\"")),
            false => text.clone(),
        };
        let own = ["seed"].into_iter().chain(METRICS.map(|(name, _)| name)).map(String::from);
        let mut text = line(self.keys.iter().map(quoted).chain(own).collect());
        for (point, run) in self.points.iter().flat_map(|point| point.runs.iter().map(move |run| (point, run))) {
            let numbers = run.values.map(|value| value.map_or(String::new(), |value| value.to_string()));
            text += &line(point.values.iter().map(quoted).chain([run.seed.to_string()]).chain(numbers).collect());
        }
        text
    }

    /// The headings, and then a row of means over the seeds for each point.
    pub fn rows(&self) -> Vec<Vec<String>> {
        let is_known = |metric| self.points.iter().any(|point| point.mean(metric).is_some());
        let shown =
            || METRICS.iter().enumerate().filter(|&(metric, (_, heading))| !heading.is_empty() && is_known(metric));
        let headings = self.keys.iter().cloned().chain(shown().map(|(_, (_, heading))| heading.to_string()));
        let row = |point: &Point| {
            let cell = |(metric, (name, _)): (usize, &(&str, &str))| match point.mean(metric) {
                None => String::new(),
                Some(share) if *name == "lossless" => if share == 1.0 { "yes" } else { "no" }.into(),
                // A few drops among many seeds must not round to none.
                Some(mean) if mean > 0.0 && mean < 0.01 => "< 0.01".into(),
                Some(mean) if name.ends_with("_ns") => time(mean as u64 * NANOSECOND),
                Some(mean) if name.ends_with("slowdown") || mean < 10.0 && mean.fract() > 0.0 => format!("{mean:.2}"),
                Some(mean) => thousands(mean.round() as u64),
            };
            point.values.iter().cloned().chain(shown().map(cell)).collect()
        };
        [headings.collect()]
            .into_iter()
            .chain(self.points.iter().filter(|point| !point.runs.is_empty()).map(row))
            .collect()
    }

    /// `metric` is the index in [`METRICS`] of what to plot.
    pub fn page(&self, metric: usize, warnings: &[String]) -> String {
        let rows = self.rows();
        let cut = if self.points.len() > MAX_ROWS { format!(" The first {MAX_ROWS} settings.") } else { String::new() };
        let seeds = self.points.iter().map(|point| point.runs.len()).max().unwrap_or(0) as u64;
        let heads: Vec<&str> = rows[0].iter().map(String::as_str).collect();
        let caption = format!("Means over the seeds.{cut} sweep.csv has every run.");
        let sections = html! {
            div.figures.wide { (self.plot(metric)) } "\n"
            h2 { "Results" } "\n"
            (whole_table(Some(caption), &heads, &rows[1..rows.len().min(1 + MAX_ROWS)])) "\n"
        };
        document(
            &self.title,
            &format!("{} · {}", count(self.points.len() as u64, "setting"), count(seeds, "seed")),
            warnings,
            sections,
        )
    }

    /// The first key runs along the plot, and each setting of the others is a line.
    fn plot(&self, metric: usize) -> Markup {
        let name = METRICS[metric].0;
        let most = self.points.iter().flat_map(|point| point.known(metric)).fold(0.0, f64::max);
        let (scale, unit) = match unit_for(most * NANOSECOND as f64, &TIME_UNITS) {
            (picos, unit) if name.ends_with("_ns") => (picos / NANOSECOND as f64, unit),
            _ => (1.0, name),
        };
        let columns: Vec<&[Point]> =
            self.points.chunk_by(|one, next| one.values.first() == next.values.first()).collect();
        let lines = columns.first().map_or(0, |column| column.len());
        let with_dots = self.points.iter().map(|point| point.runs.len()).sum::<usize>() <= MAX_DOTS;
        let mut series = Vec::new();
        for line in 0..lines.min(COLOURS) {
            let points = || (0..).zip(&columns).map(|(place, column)| (f64::from(place) + 0.5, &column[line]));
            let settings =
                self.keys.iter().zip(&columns[0][line].values).skip(1).map(|(key, value)| format!("{key} = {value}"));
            let means = points().filter_map(|(x, point)| Some((x, point.mean(metric)? / scale))).collect();
            let label = settings.collect::<Vec<_>>().join(", ");
            series.push(Series { label, colour: Some(line), style: Style::Line, points: means });
            let dots =
                points().filter(|_| with_dots).flat_map(|(x, point)| point.known(metric).map(move |y| (x, y / scale)));
            series.push(Series {
                label: String::new(),
                colour: Some(line),
                style: Style::Dots,
                points: dots.collect(),
            });
        }
        let x = Axis { title: self.keys.first().cloned().unwrap_or_default(), top: columns.len() as f64 };
        let plot = Plot { x, y: Axis::above(unit, most / scale), series, levels: Vec::new() };
        let names: Vec<String> =
            columns.iter().map(|column| column[0].values.first().cloned().unwrap_or_default()).collect();
        let cut = if lines > COLOURS { format!(" The first {COLOURS} of {lines} lines.") } else { String::new() };
        let dots = if with_dots { ", and a dot is one run" } else { "" };
        let drawing = html! { div.lone { (plot.html_by_name(name, &names)) } };
        figure(name, &format!("A line joins the means over the seeds{dots}.{cut}"), &drawing)
    }
}
