//! The texts of a program, and places in them.

use std::path::{Path, PathBuf};
use std::rc::Rc;

/// A range of bytes in one file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Span {
    pub file: usize,
    pub start: usize,
    pub end: usize,
}

impl Span {
    pub fn start_of(file: usize) -> Self {
        Self { file, start: 0, end: 0 }
    }

    /// Up to the end of `last`, if that follows in the same file.
    pub(crate) fn to(self, last: Self) -> Self {
        if self.file == last.file { Self { end: self.end.max(last.end), ..self } } else { self }
    }
}

/// The files that every program can include. They are the first of the sources.
const BUILT_IN: [(&str, &str); 2] =
    [("core.p4", include_str!("../include/core.p4")), ("v1model.p4", include_str!("../include/v1model.p4"))];

/// Gives a file's text, or why it cannot be read.
type Reader<'a> = dyn FnMut(&Path) -> Result<String, String> + 'a;

pub struct Sources<'a> {
    files: Vec<(PathBuf, Rc<str>)>,
    read: &'a mut Reader<'a>,
}

impl<'a> Sources<'a> {
    /// `read` is called for each file that a program includes.
    pub fn new(read: &'a mut Reader<'a>) -> Self {
        Self { files: BUILT_IN.map(|(name, text)| (name.into(), text.into())).into(), read }
    }

    /// Gives the number of the file.
    pub fn open(&mut self, path: &Path) -> Result<usize, String> {
        let text = (self.read)(path)?;
        self.files.push((path.into(), text.into()));
        Ok(self.files.len() - 1)
    }

    /// The file that `#include` in the file `from` names.
    pub(crate) fn include(&mut self, name: &str, from: usize) -> Result<usize, String> {
        let path = self.path(from).parent().unwrap_or(Path::new("")).join(name);
        let is_open = |file: &usize| self.path(*file) == if is_built_in(*file) { Path::new(name) } else { &path };
        (0..self.files.len()).find(is_open).map_or_else(|| self.open(&path), Ok)
    }

    pub fn path(&self, file: usize) -> &Path {
        &self.files[file].0
    }

    pub fn text(&self, file: usize) -> Rc<str> {
        self.files[file].1.clone()
    }
}

pub(crate) fn is_built_in(file: usize) -> bool {
    file < BUILT_IN.len()
}
