//! Output files that are in their places while they are still being appended to. They are locked meanwhile.

use super::manifest::{Manifest, hash_rest};
use super::staging::lock;
use super::{Output, write_failure};
use roce_spec::source::InputError;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

pub struct Growing {
    folder: PathBuf,
    command: String,
    /// Each with its name, and the checksum of what has been read of it.
    files: Vec<(PathBuf, File, crc32fast::Hasher)>,
}

impl Output {
    /// Moves the files into place. Whoever has them open may go on appending.
    pub fn commit_growing(self) -> Result<Growing, InputError> {
        let follow = |name: PathBuf| Ok((name.clone(), lock(&self.staging.path().join(name))?, Default::default()));
        let files = self.staging.files().and_then(|names| names.into_iter().map(follow).collect());
        let files = files.map_err(|error| self.failure(&error))?;
        self.move_into_place()?;
        Ok(Growing { folder: self.folder, command: self.command, files })
    }
}

impl Growing {
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Brings the manifest up to date, so that the next run knows the files as its own.
    pub fn record(&mut self) -> Result<(), InputError> {
        let mut record = || -> io::Result<()> {
            let _lock = lock(&self.folder)?;
            let mut manifest = Manifest::read(&self.folder, &self.command);
            for (name, file, hasher) in &mut self.files {
                hash_rest(file, hasher)?;
                manifest.insert(name.clone(), hasher.clone().finalize());
            }
            manifest.prepare()?.replace()
        };
        record().map_err(|error| write_failure(&self.folder, &error))
    }
}
