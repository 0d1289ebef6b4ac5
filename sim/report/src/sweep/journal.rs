//! The runs that sweeps into one folder have finished, a line for each, so that none is run twice.
//!
//! A run is known by all that its scenario comes to, so a change to any file that it reads makes it a new one.

use crate::sweep::Measures;
use roce_net::scenario::Scenario;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fmt::Write as _;
use std::fs::File;
use std::hash::{DefaultHasher, Hasher};
use std::io::{self, Read, Write};
use std::path::Path;

const NAME: &str = ".roce-switch-sweep.jsonl";
const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Line {
    format: u32,
    fingerprint: u64,
    measures: Measures,
}

pub struct Journal {
    file: File,
    earlier: BTreeMap<u64, Measures>,
}

impl Journal {
    pub fn open(folder: &Path) -> io::Result<Self> {
        Self::open_file(&folder.join(NAME))
    }

    /// A line that is cut short or of another format is passed over, and its run is done again.
    pub(super) fn open_file(path: &Path) -> io::Result<Self> {
        let mut file = File::options().read(true).append(true).create(true).open(path)?;
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes)?;
        if bytes.last().is_some_and(|&last| last != b'\n') {
            file.write_all(b"\n")?;
        }
        let lines = bytes.split(|&byte| byte == b'\n').filter_map(|line| serde_json::from_slice::<Line>(line).ok());
        let earlier =
            lines.filter(|line| line.format == FORMAT).map(|line| (line.fingerprint, line.measures)).collect();
        Ok(Self { file, earlier })
    }

    pub fn earlier(&self, fingerprint: u64) -> Option<Measures> {
        self.earlier.get(&fingerprint).cloned()
    }

    /// Takes in the runs of another journal. They are on the disk when this returns, so the other can then be removed.
    pub(super) fn merge(&mut self, other: Self) -> io::Result<()> {
        for (fingerprint, measures) in other.earlier {
            if !self.earlier.contains_key(&fingerprint) {
                self.record(fingerprint, &measures)?;
                self.earlier.insert(fingerprint, measures);
            }
        }
        self.file.sync_data()
    }

    /// The line goes in one write to the file's end, so threads need no lock.
    pub fn record(&self, fingerprint: u64, measures: &Measures) -> io::Result<()> {
        let line = serde_json::to_string(&Line { format: FORMAT, fingerprint, measures: measures.clone() })? + "\n";
        (&self.file).write_all(line.as_bytes())
    }
}

struct Fingerprint(DefaultHasher);

impl std::fmt::Write for Fingerprint {
    fn write_str(&mut self, text: &str) -> std::fmt::Result {
        self.0.write(text.as_bytes());
        Ok(())
    }
}

/// It covers this program too, by its version and length. `scenario` is left as it was.
pub fn fingerprint(scenario: &mut Scenario) -> u64 {
    let mut print = Fingerprint(DefaultHasher::new());
    let program_bytes = std::env::current_exe().and_then(|path| path.metadata()).map_or(0, |file| file.len());
    // A whole design is long, and follows from its settings.
    let switches = std::mem::take(&mut scenario.switches);
    let _ = write!(print, "{} {program_bytes} {scenario:?}", env!("CARGO_PKG_VERSION"));
    for switch in &switches {
        let _ = write!(print, "{:?}", (&switch.name, switch.design.settings(), &switch.routes, &switch.markings));
    }
    scenario.switches = switches;
    print.0.finish()
}
