//! A file that stands for a chip: all its bytes, and nothing else. A run holds a lock on it from start to end.

use crate::EngineBus;
use roce_model::Model;
use roce_model::engine::Engine;
use roce_model::feram::{Chip, Socket};
use roce_output::interrupt;
use roce_spec::design::Design;
use roce_spec::feram::format::MAGIC;
use roce_spec::feram::{Part, State};
use roce_spec::source::{InputError, file_identity, open_input};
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
    on_disk: Mutex<OnDisk>,
}

struct OnDisk {
    /// The lock lasts as long as this.
    _file: File,
    /// What the file held when it was last read or written.
    contents: Vec<u8>,
}

impl Image {
    /// A missing or empty file becomes a blank chip of the design's part, and otherwise the size picks the part. It
    /// refuses an image that another run has, or in which the switch would save nothing.
    pub fn open(path: &Path, design: &Design) -> Result<Self, InputError> {
        let name = path.display().to_string();
        let Some(layout) = design.checkpoint() else {
            let reason = format!("the design {} has no checkpointer", design.settings().name);
            return Err(InputError::new("--feram", reason, "set `feram.enabled` and `log.enabled` to true"));
        };
        if path.exists() {
            // Opening a pipe would never end.
            Self::read(path)?;
        }
        let _file = open_locked(path).map_err(|error| match error.kind() {
            ErrorKind::WouldBlock => InputError::new(&name, "another run is using the image", OWN_IMAGE),
            _ => write_error(&name, &error),
        })?;
        let contents = Self::read(path)?;
        let is_own_size = contents.is_empty() || contents.len() == layout.part.bytes();
        let part = if is_own_size { Some(layout.part) } else { Part::of_size(contents.len()) };
        let part = part.filter(|_| !is_strange(&contents)).ok_or_else(|| {
            let reason = format!("this file of {} bytes is not the image of a FeRAM", contents.len());
            InputError::new(&name, reason, "give a file that --feram has made, or the name for a new one")
        })?;
        if path.metadata().is_ok_and(|metadata| metadata.permissions().readonly()) {
            let reason = "the image is read-only, so nothing would be saved";
            return Err(InputError::new(&name, reason, "make it writable, or give --feram a copy that is"));
        }
        if !contents.is_empty() {
            check_usable(&name, Chip::holding(part, &contents), design)?;
        }
        let path = path.canonicalize().unwrap_or_else(|_| path.into());
        let socket = Socket::new(Chip::holding(part, &contents));
        let image = Self { name, path, socket, on_disk: Mutex::new(OnDisk { _file, contents }) };
        // This also shows, before the run, whether the folder can be written to.
        image.replace_file()?;
        open_input(&image.path).map_err(|error| write_error(&image.name, &error))?;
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
        let on_disk = self.on_disk.lock().unwrap_or_else(PoisonError::into_inner);
        let has_changed = *self.socket.chip().memory() != on_disk.contents;
        drop(on_disk);
        if has_changed { self.replace_file() } else { Ok(()) }
    }

    fn replace_file(&self) -> Result<(), InputError> {
        let contents = self.socket.chip().memory().to_vec();
        let mut on_disk = self.on_disk.lock().unwrap_or_else(PoisonError::into_inner);
        if fs::read(&self.path).is_ok_and(|found| found != on_disk.contents) {
            let reason = "something else has changed the image during this run, so it is left as it is";
            return Err(InputError::new(&self.name, reason, OWN_IMAGE));
        }
        let _file = replace(&self.path, &contents).map_err(|error| write_error(&self.name, &error))?;
        *on_disk = OnDisk { _file, contents };
        Ok(())
    }
}

const OWN_IMAGE: &str = "give each run that goes on at the same time its own image";

fn write_error(name: &str, error: &io::Error) -> InputError {
    let help = "give --feram a file in a folder that you can write to, on a disk with room";
    InputError::new(name, format!("cannot write the image: {error}"), help)
}

/// Boots the model with the chip, to see what the switch makes of it.
fn check_usable(name: &str, chip: Chip, design: &Design) -> Result<(), InputError> {
    let mut model = Model::new(design);
    let socket = Socket::new(chip);
    model.attach_feram(socket.clone());
    let saved = EngineBus::new(design, &mut model, 0).driver().last_checkpoint();
    let reason = match (saved, socket.chip().violation()) {
        (_, Some(violation)) => violation.to_string(),
        (Ok(status), _) if status.state == State::Ready => return Ok(()),
        (Ok(status), _) => status.to_string(),
        (Err(error), _) => error.to_string(),
    };
    let help = "give --feram another file, or remove this one to start anew";
    Err(InputError::new(name, format!("the switch would not use this image: {reason}"), help))
}

/// Creates the file if it is missing.
fn open_locked(path: &Path) -> io::Result<File> {
    loop {
        if !path.exists() {
            path.parent().map_or(Ok(()), fs::create_dir_all)?;
            File::options().append(true).create(true).open(path)?;
        }
        let file = File::open(path)?;
        lock(&file)?;
        // The run that had the lock may have replaced the file since it was opened here.
        if file_identity(&file.metadata()?) == file_identity(&path.metadata()?) {
            return Ok(file);
        }
    }
}

/// A file system that has no locks goes without.
fn lock(file: &File) -> io::Result<()> {
    let is_taken = matches!(file.try_lock(), Err(fs::TryLockError::WouldBlock));
    if is_taken { Err(ErrorKind::WouldBlock.into()) } else { Ok(()) }
}

/// Gives the new file, which is locked before it takes the name.
fn replace(path: &Path, contents: &[u8]) -> io::Result<File> {
    let file_name = path.file_name().ok_or(ErrorKind::InvalidFilename)?.to_string_lossy();
    let partial = path.with_file_name(format!(".{file_name}.{}.partial", std::process::id()));
    let _uninterrupted = interrupt::defer();
    let mut file = File::create(&partial)?;
    let written = file.write_all(contents).and_then(|()| {
        lock(&file)?;
        path.metadata().map_or(Ok(()), |old| file.set_permissions(old.permissions()))?;
        file.sync_all()?;
        fs::rename(&partial, path)
    });
    written.map(|()| file).inspect_err(|_| drop(fs::remove_file(&partial)))
}

/// Whether the checkpointer would take these contents for a torn first save, although nothing of one is there.
fn is_strange(contents: &[u8]) -> bool {
    let is_even = |bytes: &[u8]| [0, 0xff].iter().any(|level| bytes.iter().all(|byte| byte == level));
    let (first, second) = contents.split_at(contents.len() / 2);
    let matching = first.iter().zip(MAGIC.to_le_bytes()).filter(|&(&byte, own)| byte == own).count();
    second.get(..4).is_some_and(is_even) && matching < 3 && first.get(4..).is_some_and(|rest| !is_even(rest))
}
