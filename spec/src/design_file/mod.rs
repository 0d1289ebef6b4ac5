//! Loads a design from a preset or a TOML file, with what it extends and what `--set` overrides.
//!
//! The files are merged as trees ([`Merged`]), read into the structs of [`mod@format`], resolved into
//! [`Settings`](crate::settings::Settings) with their defaults, and checked by [`Design::new`].

mod aggregation;
mod document;
mod egress;
mod features;
pub mod format;
mod layers;
mod numbered;
mod print;
mod program;
mod resolve;
mod routing;
#[cfg(test)]
mod routing_tests;
#[cfg(test)]
mod tests;
mod text;
mod tree;

pub use aggregation::read_group;
pub use document::{PRESETS, preset_text};
pub use layers::{Layer, Merged};
pub use print::{Comments, commented_text};
pub use program::EntryText;
pub use text::DesignText;
pub use tree::{Tree, TreeSwitch};

use crate::design::Design;
use crate::source::{InputError, json_schema};
use document::{Document, FORMAT};

/// Loads a preset or a file. Each of `overrides` is `key=value`.
pub fn load(name_or_path: &str, overrides: &[String]) -> Result<Design, InputError> {
    let document = Document::open(name_or_path, overrides)?;
    Merged::of_file(document.name.clone(), document.ancestors()?, document.root).design()
}

/// The JSON Schema of a design file.
pub fn schema() -> String {
    json_schema::<format::DesignFile>(&format!("A roce-switch design file, format {FORMAT}"))
}
