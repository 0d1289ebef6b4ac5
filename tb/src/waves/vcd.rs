//! Turns FST into VCD, so that one build of a design serves for both.

use fst_reader::{FstFilter, FstHierarchyEntry, FstReader, FstSignalHandle, FstSignalValue};
use roce_spec::time::Picos;
use std::error::Error;
use std::fs::File;
use std::io::{BufReader, BufWriter, Write};
use std::path::Path;

/// The dump is in picoseconds, and holds nothing before `start`.
pub(super) fn convert(fst: &Path, vcd: &Path, start: Picos) -> Result<(), Box<dyn Error>> {
    let mut reader = FstReader::open(BufReader::new(File::open(fst)?))?;
    let mut header = String::from("$timescale 1ps $end\n");
    reader.read_hierarchy(|entry| match entry {
        FstHierarchyEntry::Scope { name, .. } => header += &format!("$scope module {name} $end\n"),
        FstHierarchyEntry::UpScope => header += "$upscope $end\n",
        FstHierarchyEntry::Var { name, length, handle, .. } => {
            header += &format!("$var wire {length} {} {name} $end\n", Code(handle));
        }
        _ => {}
    })?;
    let mut out = BufWriter::new(File::create(vcd)?);
    writeln!(out, "{header}$enddefinitions $end")?;
    let mut now = None;
    reader.read_signals(&FstFilter::all(), |time, handle, value| {
        let FstSignalValue::String(digits) = value else { return Ok(()) };
        if now.replace(time.max(start)) != Some(time.max(start)) {
            writeln!(out, "#{}", time.max(start))?;
        }
        match digits {
            [digit] => writeln!(out, "{}{}", char::from(*digit), Code(handle)),
            _ => writeln!(out, "b{} {}", String::from_utf8_lossy(digits), Code(handle)),
        }
    })?;
    Ok(out.flush()?)
}

/// A signal's number in the 94 printable characters.
struct Code(FstSignalHandle);

impl std::fmt::Display for Code {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let rests = std::iter::successors(Some(self.0.get_index()), |rest| (rest / 94).checked_sub(1));
        rests.map(|rest| char::from(b'!' + (rest % 94) as u8)).try_for_each(|digit| write!(formatter, "{digit}"))
    }
}
