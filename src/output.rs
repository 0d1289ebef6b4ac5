//! The output folder. Files are written to a hidden folder inside it and moved into place once all are whole.
//!
//! A hidden list records what each subcommand wrote, with checksums. A rerun removes the listed files that it did not
//! write again, unless they have been changed since, and touches nothing else. Of two runs into one
//! folder at once, each has a hidden folder of its own, and the later to end replaces the other's files.

use crate::failure::Failure;
use roce_spec::source::InputError;
use rustix::fs::{FlockOperation, flock};
use rustix::io::Errno;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::path::{Component, Path, PathBuf};

/// Dropping it without [`commit`](Self::commit) leaves the folder as it was found.
pub struct Output {
    folder: PathBuf,
    staging: PathBuf,
    /// A lock on `staging`, which tells it from one that an interrupted run has left.
    _claim: File,
    list: PathBuf,
    /// The folders that did not exist before, the deepest first.
    created: Vec<PathBuf>,
}

#[derive(Default, Serialize, Deserialize)]
struct FileList {
    format: u32,
    crc32: BTreeMap<PathBuf, u32>,
}

impl Output {
    pub fn stage(folder: PathBuf, command: &str) -> Result<Self, Failure> {
        let created: Vec<_> = folder.ancestors().take_while(|path| !path.exists()).map(PathBuf::from).collect();
        match new_staging(&folder, &format!(".roce-switch-{command}.partial-")) {
            Ok((staging, _claim)) => {
                Ok(Self { list: folder.join(format!(".roce-switch-{command}.json")), folder, staging, _claim, created })
            }
            Err(error) => {
                remove_if_empty(created.into_iter());
                Err(write_failure(&folder, &error))
            }
        }
    }

    /// Where the files end up.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Where to write the file that will be `name`, such as `rtl/fifo.v`. Its folder is made.
    pub fn path(&self, name: &str) -> Result<PathBuf, Failure> {
        let path = self.staging.join(name);
        make_parent(&path).map_err(|error| self.failure(&error))?;
        Ok(path)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> Result<(), Failure> {
        fs::write(self.path(name)?, contents).map_err(|error| self.failure(&error))
    }

    pub fn write_json(&self, name: &str, value: &impl Serialize) -> Result<(), Failure> {
        self.write(name, json(value).map_err(|error| self.failure(&error))?)
    }

    /// The failure for an error in writing one of the files.
    pub fn failure(&self, error: &io::Error) -> Failure {
        write_failure(&self.folder, error)
    }

    /// Moves the files into place, and gives the folder.
    pub fn commit(mut self) -> Result<PathBuf, Failure> {
        self.move_into_place().map_err(|error| self.failure(&error))?;
        self.created.clear();
        Ok(self.folder.clone())
    }

    fn move_into_place(&self) -> io::Result<()> {
        let _turn = lock(&self.folder)?;
        let mut list = FileList { format: 1, crc32: BTreeMap::new() };
        self.gather(Path::new(""), &mut list)?;
        for name in list.crc32.keys() {
            let target = self.folder.join(name);
            make_parent(&target)?;
            fs::rename(self.staging.join(name), target)?;
        }
        self.remove_stale(&list);
        fs::write(&self.list, json(&list)?)
    }

    /// Lists the staged files under `relative`, and checks that each can take its place.
    fn gather(&self, relative: &Path, list: &mut FileList) -> io::Result<()> {
        for entry in self.staging.join(relative).read_dir()? {
            let name = relative.join(entry?.file_name());
            let (staged, target) = (self.staging.join(&name), self.folder.join(&name));
            if target.exists() && target.is_dir() != staged.is_dir() {
                return Err(io::Error::other(format!("{} is in the way", target.display())));
            } else if staged.is_dir() {
                self.gather(&name, list)?;
            } else {
                list.crc32.insert(name, checksum(&staged)?);
            }
        }
        Ok(())
    }

    fn remove_stale(&self, current: &FileList) {
        let text = fs::read(&self.list).unwrap_or_default();
        for (name, crc32) in serde_json::from_slice::<FileList>(&text).unwrap_or_default().crc32 {
            let inside = name.components().all(|part| matches!(part, Component::Normal(_)));
            let path = self.folder.join(&name);
            if inside && !current.crc32.contains_key(&name) && checksum(&path).is_ok_and(|found| found == crc32) {
                let _ = fs::remove_file(path);
                let parents = name.ancestors().skip(1).filter(|parent| !parent.as_os_str().is_empty());
                remove_if_empty(parents.map(|parent| self.folder.join(parent)));
            }
        }
    }
}

impl Drop for Output {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.staging);
        remove_if_empty(self.created.drain(..));
    }
}

pub fn write_failure(folder: &Path, error: &io::Error) -> Failure {
    let cure = "give --out a folder that you can write to, on a disk with room";
    InputError::new(folder.display().to_string(), format!("cannot write the output: {error}"), cure).into()
}

/// Makes and locks a folder in `folder` whose name starts with `prefix`, and removes those that nobody has locked.
fn new_staging(folder: &Path, prefix: &str) -> io::Result<(PathBuf, File)> {
    fs::create_dir_all(folder)?;
    let _turn = lock(folder)?;
    for entry in folder.read_dir()?.flatten().filter(|entry| entry.file_name().to_string_lossy().starts_with(prefix)) {
        let try_lock = |other| flock(other, FlockOperation::NonBlockingLockExclusive);
        if File::open(entry.path()).is_ok_and(|other| try_lock(other) != Err(Errno::WOULDBLOCK)) {
            let _ = fs::remove_dir_all(entry.path());
        }
    }
    let staging = tempfile::Builder::new().prefix(prefix).tempdir_in(folder)?;
    let claim = lock(staging.path())?;
    Ok((staging.keep(), claim))
}

/// The lock lasts as long as the file. A file system that has no locks goes without.
fn lock(folder: &Path) -> io::Result<File> {
    let file = File::open(folder)?;
    let _ = flock(&file, FlockOperation::LockExclusive);
    Ok(file)
}

fn remove_if_empty(folders: impl Iterator<Item = PathBuf>) {
    for folder in folders {
        let _ = fs::remove_dir(folder);
    }
}

fn make_parent(path: &Path) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)
}

fn json(value: &impl Serialize) -> io::Result<String> {
    Ok(serde_json::to_string_pretty(value)? + "\n")
}

fn checksum(path: &Path) -> io::Result<u32> {
    let mut reader = BufReader::with_capacity(1 << 16, File::open(path)?);
    let mut hasher = crc32fast::Hasher::new();
    while !reader.fill_buf()?.is_empty() {
        hasher.update(reader.buffer());
        reader.consume(reader.buffer().len());
    }
    Ok(hasher.finalize())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn run(folder: &Path, command: &str, names: &[&str]) -> Result<PathBuf, Failure> {
        let output = Output::stage(folder.into(), command)?;
        names.iter().try_for_each(|name| output.write(name, name))?;
        output.commit()
    }

    #[test]
    fn a_run_that_fails_leaves_nothing() {
        let root = tempfile::tempdir().unwrap();
        Output::stage(root.path().join("a/b"), "replay").unwrap().write("rtl/x.v", "x").unwrap();
        assert_eq!(root.path().read_dir().unwrap().count(), 0);

        fs::write(root.path().join("rtl"), "the user's").unwrap();
        assert!(run(root.path(), "generate", &["files.f", "rtl/x.v"]).is_err());
        assert_eq!(root.path().read_dir().unwrap().count(), 1);
    }

    #[test]
    fn two_runs_at_once_both_end_whole_and_an_interrupted_one_is_cleared_away() {
        let root = tempfile::tempdir().unwrap();
        fs::create_dir_all(root.path().join(".roce-switch-run.partial-old/pcap")).unwrap();
        let slow = Output::stage(root.path().into(), "run").unwrap();
        slow.write("early", "slow").unwrap();
        run(root.path(), "run", &["early", "other"]).unwrap();
        slow.write("late", "slow").unwrap();
        slow.commit().unwrap();
        assert_eq!(["early", "late"].map(|name| fs::read(root.path().join(name)).unwrap()), [b"slow"; 2]);
        assert_eq!(root.path().read_dir().unwrap().count(), 3, "with the list");
    }

    #[test]
    fn a_rerun_removes_only_its_own_unchanged_files() {
        let root = tempfile::tempdir().unwrap();
        let exists = |name| root.path().join(name).exists();
        run(root.path(), "generate", &["kept", "edited", "old/stale"]).unwrap();
        run(root.path(), "replay", &["other"]).unwrap();
        fs::write(root.path().join("edited"), "by the user").unwrap();
        fs::write(root.path().join("notes"), "the user's").unwrap();
        run(root.path(), "generate", &["kept"]).unwrap();
        assert_eq!(["kept", "edited", "notes", "other", "old"].map(exists), [true, true, true, true, false]);
    }
}
