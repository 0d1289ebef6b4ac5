//! Captures of both directions of each served port, written in place so that they can be read as they grow.

use crate::failure::Failure;
use crate::output::write_failure;
use roce_sim::capture::CaptureWriter;
use roce_sim::live::{Direction, Passage};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

pub struct Captures {
    folder: PathBuf,
    /// By port, what came in and what left.
    writers: BTreeMap<usize, (CaptureWriter, CaptureWriter)>,
}

impl Captures {
    pub fn create(folder: &Path, ports: impl Iterator<Item = usize>) -> Result<Self, Failure> {
        let writer = |name: String| {
            let mut writer = CaptureWriter::create(&folder.join(name))?;
            writer.flush().map(|()| writer)
        };
        let pair = |port| Ok((port, (writer(format!("port{port}-in.pcap"))?, writer(format!("port{port}.pcap"))?)));
        let writers = std::fs::create_dir_all(folder).and_then(|()| ports.map(pair).collect());
        Ok(Self { folder: folder.into(), writers: writers.map_err(|error| write_failure(folder, &error))? })
    }

    pub fn write(&mut self, passages: &[Passage]) -> Result<(), Failure> {
        let mut write = || {
            for Passage { port, direction, start, frame } in passages {
                let Some((inward, outward)) = self.writers.get_mut(port) else { continue };
                if *direction == Direction::In { inward } else { outward }.write(*start, frame)?;
            }
            self.writers.values_mut().try_for_each(|(inward, outward)| inward.flush().and(outward.flush()))
        };
        write().map_err(|error| write_failure(&self.folder, &error))
    }
}
