//! The hidden folder in which a run writes. It goes when the run ends, fails or is interrupted.

use super::make_parent;
use super::manifest::is_locked;
use crate::interrupt;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

pub struct Staging {
    path: PathBuf,
    /// A lock on the folder, which tells it from one that a killed run has left.
    _lock: File,
}

impl Staging {
    /// Makes it in `folder`, and removes those of this subcommand that nobody has locked.
    pub fn new(folder: &Path, command: &str) -> io::Result<Self> {
        let prefix = format!(".roce-switch-{command}.partial-");
        let created: Vec<_> = folder.ancestors().take_while(|path| !path.exists()).map(PathBuf::from).collect();
        let make = || -> io::Result<Self> {
            interrupt::watch()?;
            fs::create_dir_all(folder)?;
            let _lock = lock(folder)?;
            for entry in folder.read_dir()?.flatten() {
                if entry.file_name().to_string_lossy().starts_with(&prefix) && !is_locked(&entry.path()) {
                    let _ = fs::remove_dir_all(entry.path());
                }
            }
            let mut cleanups = interrupt::defer();
            let made = tempfile::Builder::new().prefix(&prefix).tempdir_in(folder)?;
            let staging = Self { _lock: lock(made.path())?, path: made.keep() };
            let (path, created) = (staging.path.clone(), created.clone());
            cleanups.add(&staging.path, move || {
                // Other threads and programs may still be making files in it.
                let _ = (0..10).find(|_| fs::remove_dir_all(&path).is_ok());
                remove_if_empty(created);
            });
            Ok(staging)
        };
        make().inspect_err(|_| remove_if_empty(created.clone()))
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Makes the folder for the file `name`, and gives the file's path.
    pub fn path_for(&self, name: &str) -> io::Result<PathBuf> {
        let (path, _uninterrupted) = (self.path.join(name), interrupt::defer());
        make_parent(&path).map(|()| path)
    }

    /// The names of all its files.
    pub fn files(&self) -> io::Result<Vec<PathBuf>> {
        let (mut files, mut folders) = (Vec::new(), vec![PathBuf::new()]);
        while let Some(folder) = folders.pop() {
            for entry in self.path.join(&folder).read_dir()? {
                let entry = entry?;
                if entry.file_type()?.is_dir() { &mut folders } else { &mut files }
                    .push(folder.join(entry.file_name()));
            }
        }
        Ok(files)
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        interrupt::defer().run(&self.path);
    }
}

/// The lock lasts as long as the file. A file system that has no locks goes without.
pub fn lock(path: &Path) -> io::Result<File> {
    let file = File::open(path)?;
    let _ = file.lock();
    Ok(file)
}

pub fn remove_if_empty(folders: impl IntoIterator<Item = PathBuf>) {
    for folder in folders {
        let _ = fs::remove_dir(folder);
    }
}
