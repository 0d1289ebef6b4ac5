//! Runs of a sweep as a Slurm job array, over a folder that all nodes share.
//!
//! Each task has a journal of its own, as appending to one file from several machines is not safe on NFS. The job's
//! number is kept beside those, so a later sweep into the folder takes up a job that is still under way.

use super::Journal;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// The hidden option that makes the sweep's own command line one task. Its value is the job's folder.
pub const TASK_OPTION: &str = "slurm-task";
const FOLDER: &str = ".roce-switch-slurm";
const JOB_NAME: &str = "roce-switch-sweep";
const LOG_LINES: usize = 5;

pub struct Request<'a> {
    /// The sweep's own, with the whole path of the program.
    pub command_line: &'a [OsString],
    pub runs: &'a [usize],
    pub most_tasks: usize,
    pub threads: usize,
    /// For `sbatch`. They override all but the array and the place of the logs.
    pub options: &'a [String],
}

/// The job of one output folder. Only one process has it at a time.
pub struct JobArray {
    folder: PathBuf,
    lock: File,
}

/// The journal of the task that this process is, and its runs.
pub fn task(folder: &Path) -> io::Result<(Journal, Vec<usize>)> {
    let number = std::env::var("SLURM_ARRAY_TASK_ID").ok().and_then(|text| text.parse::<usize>().ok());
    let number = number.ok_or_else(|| io::Error::other("this is not a task of a Slurm job array"))?;
    let shares: Vec<Vec<usize>> = serde_json::from_slice(&fs::read(folder.join("runs.json"))?)?;
    let runs =
        shares.into_iter().nth(number).ok_or_else(|| io::Error::other(format!("the job has no task {number}")))?;
    Ok((Journal::open_file(&folder.join(format!("task-{number}.jsonl")))?, runs))
}

fn output_of(command: &mut Command) -> io::Result<String> {
    let name = command.get_program().to_string_lossy().into_owned();
    let output = command.stdin(Stdio::null()).output().map_err(|error| {
        io::Error::other(format!("cannot run {name}: {error}. Use --slurm on a machine that can submit Slurm jobs"))
    })?;
    if !output.status.success() {
        return Err(io::Error::other(format!("{name} failed: {}", String::from_utf8_lossy(&output.stderr).trim())));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

impl JobArray {
    pub fn open(output_folder: &Path) -> io::Result<Self> {
        let folder = std::path::absolute(output_folder)?.join(FOLDER);
        fs::create_dir_all(&folder)?;
        let lock = File::create(folder.join("lock"))?;
        // A file system without locks gives another error, and leaves it to the user.
        if let Err(fs::TryLockError::WouldBlock) = lock.try_lock() {
            return Err(io::Error::other("another sweep is watching this folder's job"));
        }
        Ok(Self { folder, lock })
    }

    /// The job that was last submitted, unless its results have been collected.
    pub fn job(&self) -> io::Result<Option<String>> {
        match fs::read_to_string(self.folder.join("job")) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            number => number.map(Some),
        }
    }

    /// Gives the job's number, and how many tasks it has.
    pub fn submit(&self, request: &Request) -> io::Result<(String, usize)> {
        let tasks = request.most_tasks.min(request.runs.len());
        let share = |task| Vec::from_iter(request.runs[task..].iter().step_by(tasks));
        fs::write(self.folder.join("runs.json"), serde_json::to_vec(&Vec::from_iter((0..tasks).map(share)))?)?;
        self.files("log")?.iter().try_for_each(fs::remove_file)?;

        let (here, mut words) = (std::env::current_dir()?, request.command_line.to_vec());
        words.splice(2..2, [format!("--{TASK_OPTION}").into(), self.folder.clone().into()]);
        let not_text = || io::Error::other("a job's command line and folder must be UTF-8");
        let words: Vec<&str> = words.iter().map(|word| word.to_str().ok_or_else(not_text)).collect::<Result<_, _>>()?;
        let here = shell_words::quote(here.to_str().ok_or_else(not_text)?);
        let script = self.folder.join("task.sh");
        fs::write(&script, format!("#!/bin/sh\ncd {here} && exec {}\n", shell_words::join(words)))?;

        let mut sbatch = Command::new("sbatch");
        sbatch.arg(format!("--cpus-per-task={}", request.threads)).args(request.options);
        sbatch.args(["--parsable", "--output=task-%a.log", &format!("--job-name={JOB_NAME}")]);
        sbatch.arg(format!("--array=0-{}", tasks - 1)).arg("--chdir").arg(&self.folder).arg(script);
        let answer = output_of(&mut sbatch)?;
        let number = answer.trim().split(';').next().unwrap_or_default().to_owned();
        fs::write(self.folder.join("job"), &number)?;
        Ok((number, tasks))
    }

    /// For each of a job's tasks that has not ended: why it waits, or `None` if it does not.
    pub fn unfinished(&self, job: &str) -> io::Result<Vec<Option<String>>> {
        let mut squeue = Command::new("squeue");
        squeue.args(["--noheader", "--array", "--me", "--all", "--format=%F %T %r", &format!("--name={JOB_NAME}")]);
        // The user's own filters for squeue must not hide the job.
        let filters =
            std::env::vars_os().map(|(name, _)| name).filter(|name| name.as_encoded_bytes().starts_with(b"SQUEUE_"));
        let list = output_of(filters.fold(&mut squeue, |squeue, name| squeue.env_remove(name)))?;
        let states = list.lines().filter_map(|line| line.strip_prefix(job)?.strip_prefix(' '));
        Ok(states.map(|state| state.strip_prefix("PENDING ").map(String::from)).collect())
    }

    fn files(&self, extension: &str) -> io::Result<Vec<PathBuf>> {
        let mut paths = fs::read_dir(&self.folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
        paths.retain(|path| path.extension().is_some_and(|own| own == extension));
        paths.sort();
        Ok(paths)
    }

    /// How many runs the tasks have noted so far.
    pub fn runs_done(&self) -> io::Result<usize> {
        let lines = |path| Ok(fs::read(path)?.iter().filter(|&&byte| byte == b'\n').count());
        self.files("jsonl")?.into_iter().map(lines).sum()
    }

    /// Moves what the tasks have done into `journal`, once the job has ended.
    pub fn collect(&self, journal: &mut Journal) -> io::Result<()> {
        for path in self.files("jsonl")? {
            journal.merge(Journal::open_file(&path)?)?;
            fs::remove_file(path)?;
        }
        fs::remove_file(self.folder.join("job"))
    }

    /// The end of the first log that has anything in it, with its path.
    pub fn complaint(&self) -> Option<String> {
        self.files("log").ok()?.into_iter().find_map(|path| {
            let text = String::from_utf8_lossy(&fs::read(&path).ok()?).into_owned();
            let lines = Vec::from_iter(text.lines());
            let end = lines[lines.len().saturating_sub(LOG_LINES)..].join("\n  ");
            (!end.is_empty()).then(|| format!("{} ends with:\n  {end}", path.display()))
        })
    }

    pub fn remove(self) -> io::Result<()> {
        // NFS keeps a folder that has an open file.
        drop(self.lock);
        fs::remove_dir_all(self.folder)
    }
}
