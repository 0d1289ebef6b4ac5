//! Places in input text, and the error that quotes one.

use std::fmt;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// How much of a long line is quoted on each side of the fault, in characters.
const QUOTE_REACH: usize = 80;

/// Input that cannot be used: where it is, what is wrong, and what to do.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct InputError {
    /// `file`, `file:line:column`, or `--set key=value`.
    pub location: String,
    pub message: String,
    pub help: String,
    /// The line and a marker under it, or nothing.
    quote: String,
}

impl InputError {
    /// An error about a whole file or argument.
    pub fn new(location: impl Into<String>, message: impl Into<String>, help: impl Into<String>) -> Self {
        Self { location: location.into(), message: message.into(), help: help.into(), quote: String::new() }
    }

    /// An error that quotes a range of bytes of a file's text.
    pub fn in_file(path: &Path, text: &str, span: Range<usize>, message: String, help: String) -> Self {
        let source = Source { name: path.display().to_string(), text: Some(text.into()), folder: PathBuf::new() };
        Place { source: Arc::new(source), span: Some(span) }.error(message, help)
    }
}

impl fmt::Display for InputError {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let Self { location, message, help, quote } = self;
        write!(formatter, "{}: {}\n{quote}  help: {}", printable(location), printable(message), printable(help))
    }
}

impl std::error::Error for InputError {}

#[derive(Debug)]
pub(super) struct Source {
    pub name: String,
    /// `None` for a command-line argument, which the name repeats, and for what the program made up.
    pub text: Option<String>,
    /// What relative paths in the text start from.
    pub folder: PathBuf,
}

#[derive(Clone, Debug)]
pub(super) struct Place {
    pub source: Arc<Source>,
    /// `None` is the whole source.
    pub span: Option<Range<usize>>,
}

impl Place {
    pub fn at(&self, span: Range<usize>) -> Self {
        Self { source: self.source.clone(), span: Some(span) }
    }

    pub fn error(&self, message: String, help: String) -> InputError {
        let mut error = InputError::new(&self.source.name, message, help);
        let located = self.source.text.as_ref().zip(self.span.as_ref());
        let halves = located.and_then(|(text, span)| Some((text.split_at_checked(span.start)?, span.len())));
        if let Some(((before, after), length)) = halves {
            let line = before.matches('\n').count() + 1;
            let left = before.rsplit('\n').next().unwrap_or_default();
            let right = after.lines().next().unwrap_or_default();
            error.location += &format!(":{line}:{}", left.chars().count() + 1);
            error.quote = quote(line, left, right, length);
        }
        error
    }
}

/// The line made of `left` and `right`, with a marker under the first `length` bytes of `right`.
fn quote(line: usize, left: &str, right: &str, length: usize) -> String {
    let left: String = left.chars().skip(left.chars().count().saturating_sub(QUOTE_REACH)).collect();
    let right: String = right.chars().take(QUOTE_REACH).collect();
    let indent = " ".repeat(left.chars().count());
    let marker = "^".repeat(right.char_indices().take_while(|(offset, _)| *offset < length).count().max(1));
    format!("{line:>6} | {}\n       | {indent}{marker}\n", printable(&(left + &right)))
}

/// Keeps tabs and terminal escapes in a user's text from moving the cursor.
fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}
