//! A design as text that needs no file, so that one process can tell another which design it runs.

use super::{Document, build};
use crate::design::Design;
use crate::source::{InputError, Node};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DesignText {
    pub name: String,
    /// The design's file and all that it extends, the furthest first.
    pub files: Vec<String>,
    /// Each is `key=value`.
    pub overrides: Vec<String>,
}

impl DesignText {
    /// Takes the same as [`load`](super::load).
    pub fn read(name_or_path: &str, overrides: &[String]) -> Result<Self, InputError> {
        let mut top = Document::open(name_or_path, name_or_path.into(), None)?;
        let (name, own) = (top.name.clone(), top.root.source_text().to_owned());
        overrides.iter().try_for_each(|assignment| top.root.set(assignment))?;
        let layers = top.with_ancestors()?;
        let inherited = layers[..layers.len() - 1].iter().map(|layer| layer.source_text().to_owned());
        Ok(Self { name, files: inherited.chain([own]).collect(), overrides: overrides.into() })
    }

    pub fn load(&self) -> Result<Design, InputError> {
        let mut layers = self.files.iter().map(|text| Node::parse(&self.name, text)).collect::<Result<Vec<_>, _>>()?;
        let mut top = layers.pop().map_or_else(|| Node::parse(&self.name, ""), Ok)?;
        self.overrides.iter().try_for_each(|assignment| top.set(assignment))?;
        layers.push(top.clone());
        build(self.name.clone(), layers.len() - 1, layers, &top)
    }
}
