//! `roce-switch run`: runs a scenario of hosts, links and switches, and reports on it.

mod engines;
mod input;

use crate::arguments::{EngineArguments, OutArgument};
use crate::console::{self, say, warn};
use crate::failure::Failure;
use crate::findings;
use crate::summary::Summary;
use crate::telemetry::{self, FeramArgument};
use crate::waves::Probes;
pub use engines::Engines;
use indicatif::{ProgressBar, ProgressStyle};
pub use input::{Input, InputArguments};
use roce_driver::statistics::Totals;
use roce_driver::telemetry::FeramStatus;
use roce_model::engine::Mismatch;
use roce_net::LinkCaptures;
use roce_net::fabric::{Fabric, FabricError, Outcome, Progress, Series};
use roce_output::Output;
use roce_report::{self as report, Details, List, Verdict};
use roce_spec::source::InputError;
use roce_spec::time::Picos;
use roce_spec::units::show_duration;
use std::fs::File;
use std::io::BufWriter;
use std::num::NonZeroUsize;
use std::time::{Duration, Instant};

const BAR_STEPS: u64 = 1000;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    input: InputArguments,
    /// Write a capture of each link to pcap/
    #[arg(long)]
    pcap: bool,
    /// Write queue depths, flows' rates and pauses over time to series/
    #[arg(long)]
    series: bool,
    /// The time between rows of the series [default: 10us]
    #[arg(long, value_name = "TIME", requires = "series", value_parser = roce_spec::units::duration)]
    series_interval: Option<Picos>,
    /// Keep the series to these switches, hosts, groups or tables of flows
    #[arg(long, value_name = "NAME", value_delimiter = ',', requires = "series")]
    series_only: Vec<String>,
    /// The most threads to use, which changes no result [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
    #[command(flatten)]
    feram: FeramArgument,
    #[command(flatten)]
    engine: EngineArguments,
    /// Use --engine for only these switches or groups, and the model for the rest
    #[arg(long = "switch", value_name = "NAME", value_delimiter = ',')]
    switches: Vec<String>,
    #[command(flatten)]
    out: OutArgument,
}

/// Why a run stopped short of an outcome.
enum Stop {
    Mismatch { switch: String, mismatch: Mismatch },
    Failure(Failure),
}

impl From<FabricError> for Stop {
    fn from(error: FabricError) -> Self {
        match error {
            FabricError::Engine(switch, mismatch) => Self::Mismatch { switch, mismatch },
            _ => Self::Failure(Failure::input(error)),
        }
    }
}

/// A run whose files are written, and what is left to say of it.
pub struct Finished {
    verdict: Option<Verdict>,
    /// For each switch that has a chip.
    feram: Vec<FeramStatus>,
    summary: Summary<Option<Details>>,
    /// Whether the command succeeds.
    pub result: Result<(), Failure>,
}

pub fn run(arguments: &Arguments) -> Result<(), Failure> {
    let mut input = arguments.input.load(&[])?;
    input.images = arguments.feram.open_each(&input.scenario)?;
    input.warnings.iter().for_each(warn);
    let scenario = &input.scenario;
    let engines = Engines::choose(scenario, arguments.engine.engine, &arguments.switches)?;
    let output = arguments.out.stage("run")?;
    let captures = arguments.pcap.then(|| LinkCaptures::create(scenario, &output)).transpose()?;
    let series = || Series::create(scenario, arguments.series_interval, &arguments.series_only, &output);
    let series = arguments.series.then(series).transpose()?;
    let switches = scenario.switches.iter().map(|switch| (&switch.name[..], &*switch.design));
    let probes = arguments.engine.probes(switches, &[], &output)?.with_waves_of(&engines.chosen);
    probes.reserve(&output)?;
    let finished = simulate(&input, &engines, Some(&probes), captures, series, arguments.threads, &output)?;
    let folder = output.commit()?;
    if !engines.chosen.is_empty() {
        say(format!(
            "--engine {} ran {}, and the model ran the other switches.",
            engines.kind,
            engines.chosen.join(", ")
        ));
    }
    finished.print();
    input.images.iter().zip(&finished.feram).try_for_each(|(image, status)| telemetry::close(image, status))?;
    match finished.verdict {
        Some(_) => {
            let fct = if input.fct.is_some() { "fct.txt, " } else { "" };
            say(format!(
                "\nOpen {}. Beside it are {fct}summary.json, flows.csv and the other lists.",
                folder.join("report.html").display()
            ))
        }
        None => say(format!("Wrote summary.json in {}", folder.display())),
    }
    let reported = probes.report(&folder);
    finished.result.and(reported)
}

/// Runs a scenario and writes its files.
pub fn simulate(
    input: &Input,
    choice: &Engines,
    probes: Option<&Probes>,
    mut captures: Option<LinkCaptures>,
    series: Option<Series>,
    threads: Option<NonZeroUsize>,
    output: &Output,
) -> Result<Finished, Failure> {
    let scenario = &input.scenario;
    output
        .reserve(["report.html", "flows.csv", "summary.json"].iter().chain(input.fct.as_ref().map(|_| &"fct.txt")))?;
    output.reserve(List::ALL.map(List::file_name))?;
    let (engine, mut engines) = (choice.kind, choice.build(scenario, probes)?);
    input.images.iter().zip(&mut engines).for_each(|(image, engine)| engine.attach_feram(image.socket()));
    let (began, bar) = (Instant::now(), progress_bar(BAR_STEPS));
    let threads = threads.or(std::thread::available_parallelism().ok()).unwrap_or(NonZeroUsize::MIN);
    let ending =
        Fabric::with_threads(scenario, engines, captures.is_some(), threads).map_err(Stop::from).and_then(|fabric| {
            fabric.recording(series).run(|progress, frames| {
                show_progress(&bar, progress, scenario.flows.len());
                let written = captures.as_mut().map_or(Ok(()), |captures| captures.write(frames));
                written.map_err(|error| Stop::Failure(output.failure(&error).into()))
            })
        });
    let simulation_seconds = began.elapsed().as_secs_f64();
    bar.finish_and_clear();
    captures.map_or(Ok(()), LinkCaptures::finish).map_err(|error| output.failure(&error))?;
    let mut summary =
        Summary { engine, cycles: 0, simulation_seconds, mismatched: false, totals: Totals::default(), details: None };
    let feram: Vec<_> =
        ending.iter().flat_map(|outcome| &outcome.telemetry).filter_map(|switch| switch.feram).collect();
    input.images.iter().zip(&feram).for_each(|(image, status)| telemetry::warn_of_damage(image, status));
    probes.into_iter().for_each(Probes::warn_of_misses);
    let (verdict, result) = match ending {
        Ok(outcome) => {
            let verdict = Verdict::new(scenario, &outcome);
            write_reports(input, &outcome, &verdict, output)?;
            let cycles = scenario.switches.iter().map(|switch| switch.design.clock().first_cycle_from(outcome.end));
            (summary.cycles, summary.totals) = (cycles.max().unwrap_or(0), outcome.totals());
            let mut switches = scenario.switches.iter().zip(&outcome.switches).zip(&outcome.telemetry);
            let events =
                switches.try_for_each(|((switch, counts), own)| findings::check_log(&switch.name, counts, &own.log));
            let details = Details::new(scenario, outcome, verdict.lossless, choice.chosen.clone());
            for list in List::ALL {
                details.write(list, &mut create(output, list.file_name())?).map_err(|error| output.failure(&error))?;
            }
            summary.details = Some(details.shortened());
            let result = verdict.failure.as_ref().map_or(events, |cause| Err(Failure::check(cause)));
            (Some(verdict), result)
        }
        Err(Stop::Mismatch { switch, mismatch }) => {
            (summary.cycles, summary.mismatched) = (mismatch.cycle, true);
            (None, Err(Failure::check(format!("switch {switch}: {}", Failure::mismatch(&mismatch)))))
        }
        Err(Stop::Failure(failure)) => return Err(failure),
    };
    summary.write(output)?;
    Ok(Finished { verdict, feram, summary, result })
}

impl Finished {
    pub fn print(&self) {
        self.summary.print();
        for finding in self.verdict.iter().flat_map(|verdict| &verdict.findings) {
            say(format!("\n{} {}.", finding.question, finding.answer));
            finding.details.iter().for_each(|detail| say(format!("  {detail}")));
        }
    }
}

fn create(output: &Output, name: &str) -> Result<BufWriter<File>, InputError> {
    File::create(output.path(name)?).map(BufWriter::new).map_err(|error| output.failure(&error))
}

fn write_reports(
    Input { scenario, fct, .. }: &Input,
    outcome: &Outcome,
    verdict: &Verdict,
    output: &Output,
) -> Result<(), InputError> {
    report::write_flows(scenario, outcome, &mut create(output, "flows.csv")?)
        .map_err(|error| output.failure(&error))?;
    if let Some(fct) = fct {
        let completions: Vec<_> = outcome.flows.iter().map(|flow| flow.completion()).collect();
        fct.write(scenario, &completions, &mut create(output, "fct.txt")?).map_err(|error| output.failure(&error))?;
    }
    output.write("report.html", report::page(scenario, outcome, verdict, &console::warnings()))
}

/// It shows only on a terminal.
pub fn progress_bar(steps: u64) -> ProgressBar {
    let style = ProgressStyle::with_template("{bar:32} {percent:>3}%  {elapsed}  {msg}");
    let bar = ProgressBar::new(steps).with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
    bar.enable_steady_tick(Duration::from_millis(200));
    bar
}

fn show_progress(bar: &ProgressBar, progress: Progress, flows: usize) {
    bar.set_position((progress.fraction * BAR_STEPS as f64) as u64);
    bar.set_message(format!(
        "{} simulated, {} of {flows} flows ended",
        show_duration(progress.now),
        progress.flows_ended
    ));
}
