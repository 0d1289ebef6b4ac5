//! A design as text that needs no file, so that one process can tell another which design it runs.

use super::document::Document;
use super::layers::Merged;
use crate::design::Design;
use crate::source::{InputError, Node, Origin};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DesignText {
    pub name: String,
    /// The design's file and all that it extends, the furthest first.
    pub files: Vec<String>,
    /// Each is `key=value`.
    pub overrides: Vec<String>,
    /// The files of its P4 program.
    pub attached: Vec<String>,
}

impl DesignText {
    /// Takes the same as [`load`](super::load).
    pub fn read(name_or_path: &str, overrides: &[String]) -> Result<Self, InputError> {
        let document = Document::open(name_or_path, overrides)?;
        let trees = document.ancestors()?.into_iter().chain([document.root]);
        let files = trees.map(|tree| tree.origin.source_text().to_owned()).collect();
        let attached = super::load(name_or_path, overrides)?.settings().user.attached.clone();
        Ok(Self { name: document.name, files, overrides: overrides.into(), attached })
    }

    pub fn load(&self) -> Result<Design, InputError> {
        let mut trees = self.files.iter().map(|text| Node::parse(&self.name, text)).collect::<Result<Vec<_>, _>>()?;
        let mut top = trees.pop().unwrap_or_else(|| Node::empty_table(Origin::named(&self.name)));
        self.overrides.iter().try_for_each(|assignment| top.set(assignment))?;
        Merged::of_file(self.name.clone(), trees, top).with_attached(self.attached.clone()).design()
    }
}
