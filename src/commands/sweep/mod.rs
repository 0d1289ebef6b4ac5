//! `roce-switch sweep`: runs a scenario over a grid of settings and seeds, on all cores or under Slurm, and compares the results.

mod slurm;

use super::run::{Input, InputArguments, progress_bar};
use crate::arguments::OutArgument;
use crate::console::{self, say, warn};
use crate::failure::Failure;
use clap::builder::PossibleValuesParser;
use roce_net::fabric::run_on_model;
use roce_report::sweep::{Grid, Journal, METRICS, Measures, Point, Sweep, fingerprint};
use std::collections::BTreeSet;
use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

/// A longer table is left to the files.
const MAX_PRINTED_ROWS: usize = 60;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    input: InputArguments,
    /// A key and its values, as in --vary pfc.xoff=100KB,200KB; may be repeated, and every combination is run
    #[arg(long, value_name = "KEY=VALUE,VALUE", required_unless_present = "seeds")]
    vary: Vec<String>,
    /// Run each combination with the seeds 1 to N
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=100_000))]
    seeds: Option<u32>,
    /// The column of sweep.csv to plot against the first key
    #[arg(long, value_name = "COLUMN", default_value = "mean_slowdown", value_parser = PossibleValuesParser::new(METRICS.map(|(name, _)| name)))]
    plot: String,
    /// How many runs go on at once [default: one for each core, or one in each Slurm task]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
    #[command(flatten)]
    out: OutArgument,
    #[command(flatten)]
    slurm: slurm::Arguments,
}

pub fn run(arguments: &Arguments) -> Result<(), Failure> {
    let grid = Grid::new(&arguments.vary, arguments.seeds)?;
    if let Some(folder) = &arguments.slurm.task {
        return slurm::run_task(arguments, &grid, folder);
    }
    let threads = arguments.threads.or(std::thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get);
    // Every setting is checked before any time is spent on a run.
    let checked = in_parallel(grid.points.len(), threads, |point| {
        let overrides = grid.overrides(point * grid.runs_per_point());
        Ok(load(arguments, &overrides).map(|input| (input.scenario.title, input.warnings)))
    })?;
    let Some((title, _)) = checked.iter().flatten().next() else {
        return checked.into_iter().try_for_each(|point| point.map(drop));
    };
    checked.iter().flatten().flat_map(|(_, warnings)| warnings).collect::<BTreeSet<_>>().into_iter().for_each(warn);
    checked.iter().filter_map(|point| point.as_ref().err()).for_each(|error| warn(format!("skipped {error}")));
    let runs = Vec::from_iter((0..grid.runs()).filter(|run| checked[run / grid.runs_per_point()].is_ok()));

    let output = arguments.out.stage("sweep")?;
    output.reserve(["sweep.csv", "report.html"])?;
    let journal = Journal::open(output.folder()).map_err(|error| output.failure(&error))?;
    let measure = if arguments.slurm.is_wanted { slurm::measure } else { measure };
    let (measures, kept) = measure(arguments, &grid, &runs, threads, journal, output.folder())?;
    let failed: Vec<_> =
        runs.iter().zip(&measures).filter_map(|(&run, one)| Some((run, one.failure.clone()?))).collect();
    let mut points =
        Vec::from_iter(grid.points.iter().map(|values| Point { values: values.clone(), runs: Vec::new() }));
    runs.iter().zip(measures).for_each(|(run, one)| points[run / grid.runs_per_point()].runs.push(one));
    let sweep = Sweep { title: title.clone(), keys: grid.keys.clone(), points };
    output.write("sweep.csv", sweep.csv())?;
    let plotted = METRICS.iter().position(|(name, _)| *name == arguments.plot).unwrap_or(0);
    output.write("report.html", sweep.page(plotted, &console::warnings()))?;
    let folder = output.commit()?;

    say(format!("Ran {} of {} runs; {kept} were done before.\n", runs.len() - kept, runs.len()));
    print_table(&sweep.rows());
    say(format!("\nOpen {}. Beside it is sweep.csv.", folder.join("report.html").display()));
    failed.first().map_or(Ok(()), |(run, cause)| {
        let settings = grid.overrides(*run).join(" ");
        Err(Failure::check(format!("{} of {} runs failed. With {settings}: {cause}", failed.len(), runs.len())))
    })
}

/// The measures of these runs, and how many of them an earlier sweep had taken.
fn measure(
    arguments: &Arguments,
    grid: &Grid,
    runs: &[usize],
    threads: usize,
    journal: Journal,
    folder: &Path,
) -> Result<(Vec<Measures>, usize), Failure> {
    let (bar, kept) = (progress_bar(runs.len() as u64), AtomicUsize::new(0));
    let measures = in_parallel(runs.len(), threads, |run| {
        let overrides = grid.overrides(runs[run]);
        let mut scenario = load(arguments, &overrides)?.scenario;
        let fingerprint = fingerprint(&mut scenario);
        let measures = if let Some(measures) = journal.earlier(fingerprint) {
            kept.fetch_add(1, Ordering::Relaxed);
            measures
        } else {
            let measures =
                Measures::new(&scenario, &run_on_model(&scenario).map_err(|error| failure_in(&overrides, error))?);
            journal.record(fingerprint, &measures).map_err(|error| roce_output::write_failure(folder, &error))?;
            measures
        };
        bar.inc(1);
        bar.set_message(format!("{} of {} runs", bar.position(), runs.len()));
        Ok(measures)
    });
    bar.finish_and_clear();
    Ok((measures?, kept.into_inner()))
}

fn load(arguments: &Arguments, overrides: &[String]) -> Result<Input, Failure> {
    arguments.input.load(overrides).map_err(|error| failure_in(overrides, error))
}

fn failure_in(overrides: &[String], error: impl std::fmt::Display) -> Failure {
    Failure::input(format!("with {}: {error}", overrides.join(" ")))
}

/// The results of `count` jobs in their order, or the first failure. No job starts once one has failed.
fn in_parallel<T: Send + Sync>(
    count: usize,
    threads: usize,
    job: impl Fn(usize) -> Result<T, Failure> + Sync,
) -> Result<Vec<T>, Failure> {
    let results: Vec<OnceLock<Result<T, Failure>>> = (0..count).map(|_| OnceLock::new()).collect();
    let next = AtomicUsize::new(0);
    let work = || {
        for number in
            std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed)).take_while(|&number| number < count)
        {
            if results[number].get_or_init(|| job(number)).is_err() {
                next.store(count, Ordering::Relaxed);
            }
        }
    };
    std::thread::scope(|scope| {
        for _ in 1..threads.min(count) {
            // A thread that cannot be had leaves its share to the others.
            let _ = std::thread::Builder::new().spawn_scoped(scope, work);
        }
        work();
    });
    results.into_iter().filter_map(OnceLock::into_inner).collect()
}

fn print_table(rows: &[Vec<String>]) {
    let shown = &rows[..rows.len().min(1 + MAX_PRINTED_ROWS)];
    let width = |column: usize| shown.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    for row in shown {
        let cells = row.iter().enumerate().map(|(column, cell)| format!("{cell:>0$}", width(column)));
        say(cells.collect::<Vec<_>>().join("  "));
    }
    if shown.len() < rows.len() {
        say(format!("and {} more", rows.len() - shown.len()));
    }
}
