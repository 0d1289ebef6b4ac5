//! Reads the files of a P4 program, and points errors at their lines.

use crate::source::{InputError, read_text, suggest_among_many};
use roce_p4::{Error, Help, Sources};
use std::path::Path;

const MAX_FILE_MIB: u64 = 16;
/// With more names than these, none is listed.
const MOST_LISTED: usize = 24;

pub(super) struct Reader<'a> {
    attached: Option<&'a [String]>,
    /// All that it has given, in order.
    pub texts: Vec<String>,
}

impl<'a> Reader<'a> {
    /// `attached` are the `texts` of an earlier reader of the same files.
    pub fn new(attached: Option<&'a [String]>) -> Self {
        Self { attached, texts: Vec::new() }
    }

    pub fn read(&mut self, path: &Path) -> Result<String, String> {
        let text = match self.attached {
            Some(texts) => texts.get(self.texts.len()).cloned().ok_or(format!("{} was not sent", path.display()))?,
            None => {
                read_text(path, MAX_FILE_MIB, "a text file").map_err(|it| format!("{} {}", it.location, it.message))?
            }
        };
        self.texts.push(text.clone());
        Ok(text)
    }
}

pub(super) fn locate(sources: &Sources, Error { at, message, help }: Error) -> InputError {
    let help = match help {
        Help::Text(text) => text,
        Help::Misspelt { name, known } => {
            let known = Vec::from_iter(known.iter().map(String::as_str));
            let nearest = suggest_among_many(&name, &known, MOST_LISTED).filter(|_| !known.is_empty());
            nearest.unwrap_or("declare it before it is used".into())
        }
    };
    InputError::in_file(sources.path(at.file), &sources.text(at.file), at.start..at.end, message, help)
}
