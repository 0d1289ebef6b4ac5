//! The hidden list of what a subcommand has written to a folder, with checksums, and what it says of a file there.

use super::json;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fs::{self, File, Permissions, TryLockError};
use std::io::{self, BufRead, BufReader, ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};
use tempfile::NamedTempFile;

pub struct Manifest {
    folder: PathBuf,
    path: PathBuf,
    stored: Stored,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    format: u32,
    crc32: BTreeMap<PathBuf, u32>,
}

/// What is at a name in the folder. The later in this list, the graver a reason it is to leave it alone.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Found {
    Nothing,
    Own,
    Foreign,
    Edited,
    /// A folder, or a file in the place of one of the name's folders.
    Blocked,
    /// Another process holds a lock on it.
    InUse,
    Input,
}

/// A manifest that is on the disk, and not yet in its place.
pub struct Prepared(NamedTempFile, PathBuf);

impl Manifest {
    pub fn empty(folder: &Path, command: &str) -> Self {
        let path = folder.join(format!(".roce-switch-{command}.json"));
        Self { folder: folder.into(), path, stored: Stored { format: 1, crc32: BTreeMap::new() } }
    }

    /// One that is missing or damaged lists nothing, so every file is then left alone.
    pub fn read(folder: &Path, command: &str) -> Self {
        let mut manifest = Self::empty(folder, command);
        if let Some(stored) = fs::read(&manifest.path).ok().and_then(|text| serde_json::from_slice(&text).ok()) {
            manifest.stored = stored;
        }
        manifest.stored.crc32.retain(|name, _| name.components().all(|part| matches!(part, Component::Normal(_))));
        manifest
    }

    /// In the order of their names.
    pub fn files(&self) -> impl Iterator<Item = (&Path, u32)> {
        self.stored.crc32.iter().map(|(name, crc32)| (name.as_path(), *crc32))
    }

    pub fn insert(&mut self, name: PathBuf, crc32: u32) {
        self.stored.crc32.insert(name, crc32);
    }

    pub fn find(&self, name: &Path) -> Found {
        let path = self.folder.join(name);
        match (path.symlink_metadata(), self.stored.crc32.get(name)) {
            (Err(error), _) if error.kind() == ErrorKind::NotFound => Found::Nothing,
            (Err(_), _) => Found::Blocked,
            _ if roce_spec::source::is_input(&path) => Found::Input,
            (Ok(found), _) if found.is_dir() => Found::Blocked,
            (Ok(found), _) if found.is_file() && is_locked(&path) => Found::InUse,
            (_, None) => Found::Foreign,
            (_, Some(&crc32)) if self.checksum_of_plain_file(name) == Some(crc32) => Found::Own,
            _ => Found::Edited,
        }
    }

    /// A link or a pipe has none.
    pub fn checksum_of_plain_file(&self, name: &Path) -> Option<u32> {
        let path = self.folder.join(name);
        path.symlink_metadata().ok().filter(|found| found.is_file()).and_then(|_| checksum(&path).ok())
    }

    pub fn prepare(&self) -> io::Result<Prepared> {
        let mut builder = tempfile::Builder::new();
        let mut file = builder.permissions(Permissions::from_mode(0o666)).tempfile_in(&self.folder)?;
        file.write_all(json(&self.stored)?.as_bytes())?;
        Ok(Prepared(file, self.path.clone()))
    }
}

impl Prepared {
    pub fn replace(self) -> io::Result<()> {
        self.0.persist(self.1).map(drop).map_err(|failed| failed.error)
    }
}

/// Whether a process holds an exclusive lock on this file or folder.
pub fn is_locked(path: &Path) -> bool {
    File::open(path).is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
}

pub fn checksum(path: &Path) -> io::Result<u32> {
    let mut hasher = crc32fast::Hasher::new();
    hash_rest(&File::open(path)?, &mut hasher)?;
    Ok(hasher.finalize())
}

/// Reads a file from where it stands to its end.
pub fn hash_rest(file: &File, hasher: &mut crc32fast::Hasher) -> io::Result<()> {
    let mut reader = BufReader::with_capacity(1 << 16, file);
    while !reader.fill_buf()?.is_empty() {
        hasher.update(reader.buffer());
        reader.consume(reader.buffer().len());
    }
    Ok(())
}
