//! The output folder. Files are written to a hidden folder inside it and moved into place once all are whole.
//!
//! A subcommand replaces or removes only the files that its manifest lists and that are unchanged, and never
//! one that it has read. Of two runs into one folder at once, the later to end replaces the other's files.
//!
//! [`Output`] is one run's view of the folder, and [`Growing`] that of files which are read while they are written.
//! [`interrupt`] removes what is unfinished when a signal ends the process.

mod growing;
pub mod interrupt;
mod manifest;
mod staging;

pub use growing::Growing;

use manifest::{Found, Manifest, checksum};
use roce_spec::source::InputError;
use serde::Serialize;
use staging::{Staging, lock, remove_if_empty};
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

/// Dropping it without [`commit`](Self::commit) leaves the folder as it was found.
pub struct Output {
    folder: PathBuf,
    command: String,
    /// Whether files that are not the subcommand's own may be replaced.
    force: bool,
    staging: Staging,
}

impl Output {
    pub fn stage(folder: PathBuf, command: &str, force: bool) -> Result<Self, InputError> {
        let staging = Staging::new(&folder, command).map_err(|error| write_failure(&folder, &error))?;
        Ok(Self { folder, command: command.into(), force, staging })
    }

    /// Where the files end up.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Fails if one of these files could not take its place. Call it before the work that leads to them.
    pub fn reserve(&self, names: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<(), InputError> {
        self.check_now(names.into_iter().map(|name| (name, None)))
    }

    /// Reserves `name`, such as `rtl/fifo.v`, and gives the path to write it at. Its folder is made.
    pub fn path(&self, name: &str) -> Result<PathBuf, InputError> {
        self.reserve([name])?;
        self.staging.path_for(name).map_err(|error| self.failure(&error))
    }

    /// The hidden folder, for other code to write in. Its files are checked only at the commit, unless reserved.
    pub fn work_folder(&self) -> &Path {
        self.staging.path()
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> Result<(), InputError> {
        self.check_now([(name, Some(crc32fast::hash(contents.as_ref())))])?;
        self.staging.path_for(name).and_then(|path| fs::write(path, contents)).map_err(|error| self.failure(&error))
    }

    pub fn write_json(&self, name: &str, value: &impl Serialize) -> Result<(), InputError> {
        self.write(name, json(value).map_err(|error| self.failure(&error))?)
    }

    /// The failure for an error in writing one of the files.
    pub fn failure(&self, error: &io::Error) -> InputError {
        write_failure(&self.folder, error)
    }

    /// Moves the files into place, and gives the folder.
    pub fn commit(self) -> Result<PathBuf, InputError> {
        self.move_into_place()?;
        Ok(self.folder)
    }

    fn move_into_place(&self) -> Result<(), InputError> {
        let failure = |error| self.failure(&error);
        let mut new = Manifest::empty(&self.folder, &self.command);
        for name in self.staging.files().map_err(failure)? {
            new.insert(name.clone(), checksum(&self.staging.path().join(name)).map_err(failure)?);
        }
        let _lock = lock(&self.folder).map_err(failure)?;
        let old = Manifest::read(&self.folder, &self.command);
        self.check(&old, new.files().map(|(name, crc32)| (name, Some(crc32))))?;
        let written: Vec<PathBuf> = new.files().map(|(name, _)| name.into()).collect();
        let mut stale = Vec::new();
        for (name, crc32) in old.files().filter(|(name, _)| written.binary_search(&name.to_path_buf()).is_err()) {
            match old.find(name) {
                Found::Own => stale.push(name),
                Found::Input => new.insert(name.into(), crc32),
                Found::InUse => return Err(self.not_replaced(name, Found::InUse, 0)),
                _ => {}
            }
        }

        let _uninterrupted = interrupt::defer();
        let manifest = new.prepare().map_err(failure)?;
        for name in written.iter().filter(|name| !roce_spec::source::is_input(&self.folder.join(name))) {
            let target = self.folder.join(name);
            make_parent(&target).and_then(|()| fs::rename(self.staging.path().join(name), target)).map_err(failure)?;
        }
        for name in stale {
            fs::remove_file(self.folder.join(name)).map_err(failure)?;
            let parents = name.ancestors().skip(1).filter(|parent| !parent.as_os_str().is_empty());
            remove_if_empty(parents.map(|parent| self.folder.join(parent)));
        }
        manifest.replace().map_err(failure)
    }

    fn check_now(&self, files: impl IntoIterator<Item = (impl AsRef<Path>, Option<u32>)>) -> Result<(), InputError> {
        let _lock = lock(&self.folder).map_err(|error| self.failure(&error))?;
        self.check(&Manifest::read(&self.folder, &self.command), files)
    }

    /// Each file comes with its checksum, if that is known. Nothing is lost where the same bytes are there already.
    fn check(
        &self,
        manifest: &Manifest,
        files: impl IntoIterator<Item = (impl AsRef<Path>, Option<u32>)>,
    ) -> Result<(), InputError> {
        let mut obstacles = Vec::new();
        for (name, crc32) in files {
            let name = name.as_ref();
            let is_same = || crc32.is_some() && manifest.checksum_of_plain_file(name) == crc32;
            match manifest.find(name) {
                Found::Nothing | Found::Own => {}
                Found::Foreign | Found::Edited if self.force => {}
                Found::Foreign | Found::Edited | Found::Input if is_same() => {}
                found => obstacles.push((found, name.to_owned())),
            }
        }
        obstacles.iter().max().map_or(Ok(()), |(found, name)| Err(self.not_replaced(name, *found, obstacles.len() - 1)))
    }

    fn not_replaced(&self, name: &Path, found: Found, others: usize) -> InputError {
        let command = &self.command;
        let (reason, help) = match found {
            Found::Input => ("it is an input of this command".into(), "give --out another folder"),
            Found::InUse => ("another run is writing it".into(), "give --out another folder, or stop that run"),
            Found::Blocked => (
                "a folder is in the way, or a file where its folder must be".into(),
                "give --out another folder, or move that away",
            ),
            Found::Edited => (format!("it has been changed since `{command}` wrote it"), FORCE),
            _ => (format!("`{command}` did not write the file that is there"), FORCE),
        };
        let others = if others > 0 { format!(" ({others} more cannot be replaced)") } else { String::new() };
        let place = self.folder.join(name).display().to_string();
        InputError::new(place, format!("is not replaced: {reason}{others}"), help)
    }
}

const FORCE: &str = "give --out another folder, move the file away, or add --force to replace it";

pub fn write_failure(folder: &Path, error: &io::Error) -> InputError {
    let help = "give --out a folder that you can write to, on a disk with room";
    InputError::new(folder.display().to_string(), format!("cannot write the output: {error}"), help)
}

fn make_parent(path: &Path) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)
}

fn json(value: &impl Serialize) -> io::Result<String> {
    Ok(serde_json::to_string_pretty(value)? + "\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn run(folder: &Path, command: &str, names: &[&str]) -> Result<PathBuf, InputError> {
        let output = Output::stage(folder.into(), command, false)?;
        names.iter().try_for_each(|name| output.write(name, name))?;
        output.commit()
    }

    #[test]
    fn a_run_that_fails_leaves_nothing() {
        let root = tempfile::tempdir().unwrap();
        Output::stage(root.path().join("a/b"), "replay", false).unwrap().write("rtl/x.v", "x").unwrap();
        assert_eq!(root.path().read_dir().unwrap().count(), 0);

        fs::write(root.path().join("rtl"), "the user's").unwrap();
        assert!(run(root.path(), "generate", &["files.f", "rtl/x.v"]).is_err());
        assert_eq!(root.path().read_dir().unwrap().count(), 1);
    }

    #[test]
    fn two_runs_at_once_both_end_whole_and_a_killed_one_is_cleared_away() {
        let root = tempfile::tempdir().unwrap();
        fs::create_dir_all(root.path().join(".roce-switch-run.partial-old/pcap")).unwrap();
        let slow = Output::stage(root.path().into(), "run", false).unwrap();
        slow.write("early", "slow").unwrap();
        run(root.path(), "run", &["early", "other"]).unwrap();
        slow.write("late", "slow").unwrap();
        slow.commit().unwrap();
        assert_eq!(["early", "late"].map(|name| fs::read(root.path().join(name)).unwrap()), [b"slow"; 2]);
        assert_eq!(root.path().read_dir().unwrap().count(), 3, "with the manifest");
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

    #[test]
    fn a_file_that_appears_during_the_run_is_kept() {
        let root = tempfile::tempdir().unwrap();
        let output = Output::stage(root.path().into(), "run", false).unwrap();
        ["first", "report"].iter().for_each(|name| output.write(name, "ours").unwrap());
        fs::write(root.path().join("report"), "the user's").unwrap();
        assert!(output.commit().unwrap_err().to_string().contains("report: is not replaced"));
        assert_eq!(fs::read(root.path().join("report")).unwrap(), b"the user's");
        assert_eq!(root.path().read_dir().unwrap().count(), 1);
    }
}
