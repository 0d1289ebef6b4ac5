//! Splits a text file of numbers and words into tokens, and reads each with an error that names its line.

use crate::Result;
use roce_spec::source::{InputError, read_text};
use roce_spec::time::Picos;
use roce_spec::units::{self, UnitError};
use std::fmt::Display;
use std::ops::RangeInclusive;
use std::path::Path;

/// Room for the most flows that a scenario may have.
const MAX_FILE_MIB: u64 = 512;

pub(super) struct Text {
    pub name: String,
    pub body: String,
}

impl Text {
    /// `kind` is what the file should be, such as "a flow file".
    pub fn read(path: &Path, kind: &str) -> Result<Self> {
        Ok(Self { name: path.display().to_string(), body: read_text(path, MAX_FILE_MIB, kind)? })
    }

    /// The words of each line that has any, up to a `#`, `//` or `{`. A unit after a space stays with its number.
    pub fn lines(&self) -> impl Iterator<Item = Vec<Token<'_>>> + Clone {
        let lines = (1..).zip(self.body.lines()).map(|(line, text)| {
            let code = text.split(['#', '{']).next().unwrap_or_default();
            let code = if code.trim_start().starts_with("//") { "" } else { code.split(" //").next().unwrap_or(code) };
            split(code).into_iter().map(|text| Token { text, file: &self.name, line }).collect::<Vec<_>>()
        });
        lines.filter(|words| !words.is_empty())
    }

    pub fn error(&self, reason: impl Into<String>, help: impl Into<String>) -> InputError {
        InputError::new(&self.name, reason, help)
    }
}

fn split(code: &str) -> Vec<&str> {
    let mut spans: Vec<(usize, usize)> = Vec::new();
    for word in code.split_whitespace() {
        let start = word.as_ptr().addr() - code.as_ptr().addr();
        match spans.last_mut() {
            Some((first, end)) if is_unit(word) && code[*first..*end].parse::<f64>().is_ok() => {
                *end = start + word.len()
            }
            _ => spans.push((start, start + word.len())),
        }
    }
    spans.into_iter().map(|(start, end)| &code[start..end]).collect()
}

fn is_unit(word: &str) -> bool {
    !word.starts_with(|letter: char| letter.is_ascii_digit() || ".+-".contains(letter)) && {
        let one = format!("1{word}");
        word == "%" || bits_per_second(&one).is_ok() || units::duration(&one).is_ok() || units::size(&one).is_ok()
    }
}

/// As [`units::rate`], and also what only ns-3 defines: a bare number, a capital B for bytes, and binary prefixes.
fn bits_per_second(text: &str) -> std::result::Result<u64, UnitError> {
    if text.parse::<f64>().is_ok() {
        return units::rate(&format!("{text}bps"));
    }
    let per = |suffixes: [&str; 2]| suffixes.into_iter().find_map(|suffix| text.strip_suffix(suffix));
    match (per(["Bps", "B/s"]), per(["ibps", "ib/s"])) {
        (Some(bytes), _) => units::size(&format!("{bytes}B")).map(|bytes| bytes.saturating_mul(8)),
        (_, Some(bits)) => units::size(&format!("{bits}iB")),
        _ => units::rate(&text.replace("GBPS", "Gbps").replace("MBPS", "Mbps")),
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Token<'a> {
    pub text: &'a str,
    file: &'a str,
    pub line: usize,
}

impl Token<'_> {
    /// What stands before and after `separator`.
    pub fn split_once(self, separator: &str) -> Option<[Self; 2]> {
        self.text.split_once(separator).map(|parts| <[&str; 2]>::from(parts).map(|text| Self { text, ..self }))
    }

    pub fn error(self, reason: impl Into<String>, help: impl Into<String>) -> InputError {
        let place =
            if self.file.starts_with("--set") { self.file.into() } else { format!("{}:{}", self.file, self.line) };
        InputError::new(place, reason, help)
    }

    pub fn is_numeric(self) -> bool {
        self.text.starts_with(|letter: char| letter.is_ascii_digit() || ".+-".contains(letter))
    }

    /// Refuses a count such as `1.000`, which is a thousand in much of the world and one in the rest.
    pub fn check_grouping(self, what: &str) -> Result<()> {
        let Some((first, rest)) = self.text.split_once('.') else { return Ok(()) };
        let is_digits = |group: &str| group.bytes().all(|byte| byte.is_ascii_digit());
        let leads = (1..=3).contains(&first.len()) && is_digits(first) && !first.starts_with('0');
        if leads && rest.split('.').all(|group| group.len() == 3 && is_digits(group)) {
            let help = format!(
                "write {} if the point groups thousands, and otherwise a whole number",
                self.text.replace('.', "")
            );
            return Err(self.error(format!("{what} {:?} can be read in two ways", self.text), help));
        }
        Ok(())
    }

    /// A whole number, which may be written as `2e6` or `3.0`. `what` names it in an error, here and below.
    pub fn integer<T: TryFrom<u64> + PartialOrd + Display>(self, what: &str, range: RangeInclusive<T>) -> Result<T> {
        self.check_grouping(what)?;
        let bare = || self.text.parse::<f64>().ok().and_then(|_| units::size(self.text).ok());
        let number = self.text.parse().ok().or_else(bare).and_then(|number| T::try_from(number).ok());
        number.filter(|number| range.contains(number)).ok_or_else(|| {
            let help = format!("write a whole number from {} to {}", range.start(), range.end());
            self.error(format!("{what} cannot be {:?}", self.text), help)
        })
    }

    /// Bytes. A bare number counts in `unit`, such as "MiB".
    pub fn size(self, what: &str, unit: &str, range: RangeInclusive<u64>) -> Result<u64> {
        self.check_grouping(what)?;
        self.within(what, units::size(&self.with_unit(unit)), range, units::show_size)
    }

    /// A bare number counts in `unit`, such as "us".
    pub fn time(self, what: &str, unit: &str, range: RangeInclusive<Picos>) -> Result<Picos> {
        self.within(what, units::duration(&self.with_unit(unit)), range, units::show_duration)
    }

    pub fn rate(self, what: &str, range: RangeInclusive<u64>) -> Result<u64> {
        self.within(what, bits_per_second(self.text), range, units::show_rate)
    }

    pub fn probability(self, what: &str) -> Result<f64> {
        let bare = self.text.parse().ok().filter(|probability| (0.0..=1.0).contains(probability));
        bare.map_or_else(|| units::probability(self.text), Ok).map_err(|error| self.unit_error(what, error))
    }

    fn with_unit(self, unit: &str) -> String {
        if self.text.parse::<f64>().is_ok() { format!("{}{unit}", self.text) } else { self.text.into() }
    }

    fn within(
        self,
        what: &str,
        value: std::result::Result<u64, UnitError>,
        range: RangeInclusive<u64>,
        show: fn(u64) -> String,
    ) -> Result<u64> {
        let value = value.map_err(|error| self.unit_error(what, error))?;
        if range.contains(&value) {
            return Ok(value);
        }
        let help = format!("write a value from {} to {}", show(*range.start()), show(*range.end()));
        Err(self.error(format!("{what}: {:?} is {}, which is out of range", self.text, show(value)), help))
    }

    fn unit_error(self, what: &str, error: UnitError) -> InputError {
        self.error(format!("{what}: {}", error.reason), error.help)
    }
}

/// Takes words one by one, or in rows.
pub(super) struct Reader<'a, Lines> {
    text: &'a Text,
    lines: Lines,
    /// What is left of the current line, the last word first.
    rest: Vec<Token<'a>>,
}

pub(super) fn reader(text: &Text) -> Reader<'_, impl Iterator<Item = Vec<Token<'_>>> + Clone> {
    Reader { text, lines: text.lines(), rest: Vec::new() }
}

impl<'a, Lines: Iterator<Item = Vec<Token<'a>>> + Clone> Reader<'a, Lines> {
    /// `what` names the word in the error for a file that has ended.
    pub fn word(&mut self, what: &str) -> Result<Token<'a>> {
        self.line_length();
        self.rest.pop().ok_or_else(|| self.text.error(format!("the file ends before {what}"), "check that it is whole"))
    }

    /// Gives `count` rows to `take`, and returns how many lines of numbers come after them.
    ///
    /// A first row that fills its line with one of `widths` sets the form, and every row must then do the same.
    /// Otherwise line ends mean nothing, and the rows have the first of `widths` that uses up the words.
    pub fn rows(
        &mut self,
        count: usize,
        (noun, form): (&str, &str),
        widths: [usize; 2],
        mut take: impl FnMut(&[Token<'a>]) -> Result<()>,
    ) -> Result<usize> {
        let first_length = self.line_length();
        let by_line = widths.contains(&first_length);
        let words = || first_length + self.lines.clone().map(|line| line.len()).sum::<usize>();
        let width =
            if by_line { Some(first_length) } else { widths.into_iter().find(|width| width * count == words()) };
        let mut row = Vec::new();
        for done in 0..count {
            let length = self.line_length();
            let Some(first) = self.rest.last() else {
                let reason = format!("its first line counts {count} {noun}s, but it has {done}");
                return Err(self.text.error(reason, "correct the count, or check that the file is whole"));
            };
            let Some(width) = width.filter(|&width| !by_line || length == width) else {
                let expected = if by_line { format!(", and the first has {first_length}") } else { String::new() };
                return Err(first.error(format!("this {noun} has {length} values{expected}"), format!("write {form}")));
            };
            row.clear();
            for _ in 0..width {
                row.push(self.word(noun)?);
            }
            take(&row)?;
        }
        let is_row = |words: &[Token]| words.iter().filter(|word| word.is_numeric()).count() > 2;
        Ok(usize::from(is_row(&self.rest)) + self.lines.clone().filter(|line| is_row(line)).count())
    }

    /// The words that are left on the current line, or else those of the next.
    fn line_length(&mut self) -> usize {
        if self.rest.is_empty() {
            self.rest = self.lines.next().unwrap_or_default();
            self.rest.reverse();
        }
        self.rest.len()
    }
}
