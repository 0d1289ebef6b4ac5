//! `sweep --slurm`: submits the runs that are missing, watches them, and submits again those that were lost.

use super::{Arguments as Sweep, in_parallel, load};
use crate::commands::run::progress_bar;
use crate::console::say;
use crate::failure::Failure;
use roce_report::sweep::slurm::{JobArray, Request, TASK_OPTION, task};
use roce_report::sweep::{Grid, Journal, Measures, fingerprint};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

/// A run that is lost this often is likely to be lost again.
const MOST_SUBMISSIONS: usize = 3;
const FIRST_POLL: Duration = Duration::from_millis(500);
const SLOWEST_POLL: Duration = Duration::from_secs(30);
/// A controller that restarts does not answer for a while.
const LONGEST_SILENCE: Duration = Duration::from_secs(300);

#[derive(clap::Args)]
#[group(skip)]
pub struct Arguments {
    /// Run the grid as a Slurm job array. The nodes must share this program, the inputs and the output folder
    #[arg(long = "slurm")]
    pub is_wanted: bool,
    /// The most tasks in the array, which share the runs
    #[arg(long, value_name = "N", default_value = "1000", requires = "is_wanted")]
    tasks: NonZeroUsize,
    /// An option for sbatch, as in --sbatch=--time=2:00:00; may be repeated
    #[arg(long, value_name = "OPTION", allow_hyphen_values = true, requires = "is_wanted")]
    sbatch: Vec<String>,
    #[arg(long = TASK_OPTION, hide = true)]
    pub task: Option<PathBuf>,
}

fn task_threads(sweep: &Sweep) -> usize {
    sweep.threads.map_or(1, NonZeroUsize::get)
}

pub fn run_task(sweep: &Sweep, grid: &Grid, folder: &Path) -> Result<(), Failure> {
    let (journal, runs) = task(folder).map_err(Failure::input)?;
    super::measure(sweep, grid, &runs, task_threads(sweep), journal, folder).map(drop)
}

/// The measures of these runs, and how many of them an earlier sweep had taken.
pub fn measure(
    sweep: &Sweep,
    grid: &Grid,
    runs: &[usize],
    threads: usize,
    mut journal: Journal,
    folder: &Path,
) -> Result<(Vec<Measures>, usize), Failure> {
    let fingerprints = in_parallel(runs.len(), threads, |run| {
        Ok(fingerprint(&mut load(sweep, &grid.overrides(runs[run]))?.scenario))
    })?;
    let missing = |journal: &Journal| {
        let is_missing = |(_, print): &(&usize, &u64)| journal.earlier(**print).is_none();
        Vec::from_iter(runs.iter().zip(&fingerprints).filter(is_missing).map(|(&run, _)| run))
    };
    let array = JobArray::open(folder).map_err(Failure::input)?;
    let kept = runs.len() - missing(&journal).len();
    if let Some(job) = array.job().map_err(Failure::input)? {
        say(format!("Taking up job {job}."));
        watch(&array, &job, runs.len() - kept, &mut journal).map_err(Failure::input)?;
    }
    let program = std::env::current_exe().map_err(Failure::input)?;
    let command_line = &Vec::from_iter([program.into()].into_iter().chain(std::env::args_os().skip(1)));
    for submissions in 0.. {
        let runs = &missing(&journal);
        if runs.is_empty() {
            break;
        }
        if submissions == MOST_SUBMISSIONS {
            let first = grid.overrides(runs[0]).join(" ");
            let cause = array.complaint().unwrap_or("No task wrote a log. Do the nodes share this folder?".into());
            let lost = format!("{} runs are missing after {submissions} jobs, the first with {first}", runs.len());
            return Err(Failure::check(format!("{lost}. The same command tries them again.\n{cause}")));
        }
        let (most_tasks, options) = (sweep.slurm.tasks.get(), &sweep.slurm.sbatch);
        let request = Request { command_line, runs, most_tasks, threads: task_threads(sweep), options };
        let (job, tasks) = array.submit(&request).map_err(Failure::input)?;
        say(format!("Submitted job {job}: {} runs in {tasks} tasks. It goes on if you stop this command.", runs.len()));
        watch(&array, &job, runs.len(), &mut journal).map_err(Failure::input)?;
    }
    array.remove().map_err(Failure::input)?;
    Ok((fingerprints.into_iter().filter_map(|print| journal.earlier(print)).collect(), kept))
}

/// Until the job has ended, and its runs are in `journal`.
fn watch(array: &JobArray, job: &str, runs: usize, journal: &mut Journal) -> std::io::Result<()> {
    let (bar, mut pause, mut last_answer) = (progress_bar(runs as u64), FIRST_POLL, None);
    loop {
        match array.unfinished(job) {
            Ok(tasks) if tasks.is_empty() => break,
            Ok(tasks) => {
                let waiting = Vec::from_iter(tasks.iter().flatten());
                let reason = waiting.first().map_or(String::new(), |reason| format!(" ({reason})"));
                bar.set_position(array.runs_done()? as u64);
                bar.set_message(format!("{} tasks run, {} wait{reason}", tasks.len() - waiting.len(), waiting.len()));
                last_answer = Some(Instant::now());
            }
            Err(_) if last_answer.is_some_and(|time: Instant| time.elapsed() < LONGEST_SILENCE) => {}
            Err(error) => return Err(error),
        }
        std::thread::sleep(pause);
        pause = pause.mul_f32(1.1).min(SLOWEST_POLL);
    }
    bar.finish_and_clear();
    array.collect(journal)
}
