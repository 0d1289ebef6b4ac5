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
