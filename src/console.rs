//! Prints lines. Unlike `println!`, it carries on when the reader has closed the pipe, so output files are still made.

use std::fmt::Display;
use std::io::{Write, stderr, stdout};

pub fn say(line: impl Display) {
    let _ = writeln!(stdout(), "{line}");
}

pub fn warn(line: impl Display) {
    let _ = writeln!(stderr(), "warning: {line}");
}

pub fn error(line: impl Display) {
    let _ = writeln!(stderr(), "error: {line}");
}

/// Rising numbers, as in `0-2,5`.
pub fn ranges(numbers: &[usize]) -> String {
    let range = |run: &[usize]| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    };
    numbers.chunk_by(|a, b| a + 1 == *b).map(range).collect::<Vec<_>>().join(",")
}
