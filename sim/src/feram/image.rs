//! A file that stands for a chip: all its bytes, and nothing else.

use super::{Chip, Socket};
use roce_spec::design::Design;
use roce_spec::feram::Part;
use roce_spec::feram::format::MAGIC;
use roce_spec::source::InputError;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

pub struct Image {
    /// As the user gave it.
    name: String,
    /// With links followed, so that replacing the file leaves them alone.
    path: PathBuf,
    socket: Socket,
    /// What the file held when it was last read or written.
    on_disk: Mutex<Vec<u8>>,
}

impl Image {
    /// A missing or empty file becomes a blank chip of the design's part. Otherwise the size picks the part, and a
    /// read-only file is a write-protected chip.
    pub fn open(path: &Path, design: &Design) -> Result<Self, InputError> {
        let name = path.display().to_string();
        let Some(layout) = design.checkpoint() else {
            let reason = format!("the design {} has no checkpointer", design.settings().name);
            return Err(InputError::new("--feram", reason, "set `feram.enabled` and `log.enabled` to true"));
        };
        let contents = if path.exists() { Self::read(path)? } else { Vec::new() };
        let fits = |part: &&Part| contents.is_empty() || part.bytes() == contents.len();
        let part = [layout.part].into_iter().chain(Part::all()).find(fits).filter(|_| !is_strange(&contents));
        let part = part.ok_or_else(|| {
            let reason = format!("this file of {} bytes is not the image of a FeRAM", contents.len());
            InputError::new(&name, reason, "give a file that --feram has made, or the name for a new one")
        })?;
        let mut chip = Chip::holding(part, &contents);
        if !contents.is_empty() && path.metadata().is_ok_and(|metadata| metadata.permissions().readonly()) {
            chip.protect();
        }
        let path = path.canonicalize().unwrap_or_else(|_| path.into());
        let image = Self { name, path, socket: Socket::new(chip), on_disk: Mutex::new(contents) };
        image.write()?;
        Ok(image)
    }

    /// The bytes of an image file. It refuses what is too large to be one without reading it.
    pub fn read(path: &Path) -> Result<Vec<u8>, InputError> {
        let refuse =
            |reason: String| InputError::new(path.display().to_string(), reason, "give a file that --feram has made");
        let cannot_read = |error: io::Error| refuse(format!("cannot read the image: {error}"));
        match path.metadata().map_err(cannot_read)? {
            metadata if !metadata.is_file() => Err(refuse("this is not a plain file".into())),
            metadata if metadata.len() > 1024 << roce_spec::feram::MAX_DENSITY => {
                Err(refuse(format!("this file of {} bytes is larger than any FeRAM", metadata.len())))
            }
            _ => fs::read(path).map_err(cannot_read),
        }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn socket(&self) -> Socket {
        self.socket.clone()
    }

    /// Replaces the file in one step, if the chip has changed.
    pub fn write(&self) -> Result<(), InputError> {
        let memory = self.socket.chip().memory().to_vec();
        let mut on_disk = self.on_disk.lock().unwrap_or_else(PoisonError::into_inner);
        if memory == *on_disk {
            return Ok(());
        }
        if fs::read(&self.path).is_ok_and(|found| found != *on_disk) {
            let reason = "something else has changed the image during this run, so it is left as it is";
            return Err(InputError::new(
                &self.name,
                reason,
                "give each run that goes on at the same time its own image",
            ));
        }
        self.replace(&memory).map_err(|error| {
            let cure = "give --feram a file in a folder that you can write to, on a disk with room";
            InputError::new(&self.name, format!("cannot write the image: {error}"), cure)
        })?;
        *on_disk = memory;
        Ok(())
    }

    fn replace(&self, memory: &[u8]) -> io::Result<()> {
        let file_name = self.path.file_name().ok_or(ErrorKind::InvalidFilename)?.to_string_lossy();
        let partial = self.path.with_file_name(format!(".{file_name}.{}.partial", std::process::id()));
        self.path.parent().map_or(Ok(()), fs::create_dir_all)?;
        let mut file = File::create(&partial)?;
        let written = file.write_all(memory).and_then(|()| {
            self.path.metadata().map_or(Ok(()), |old| file.set_permissions(old.permissions()))?;
            file.sync_all()?;
            fs::rename(&partial, &self.path)
        });
        written.inspect_err(|_| drop(fs::remove_file(&partial)))
    }
}

/// Whether the checkpointer would take these contents for a torn first save, although nothing of one is there.
fn is_strange(contents: &[u8]) -> bool {
    let is_even = |bytes: &[u8]| [0, 0xff].iter().any(|level| bytes.iter().all(|byte| byte == level));
    let (first, second) = contents.split_at(contents.len() / 2);
    let matching = first.iter().zip(MAGIC.to_le_bytes()).filter(|&(&byte, own)| byte == own).count();
    second.get(..4).is_some_and(is_even) && matching < 3 && first.get(4..).is_some_and(|rest| !is_even(rest))
}
