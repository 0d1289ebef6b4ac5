//! `roce-switch schema`: prints a JSON Schema for editors.

use crate::console::say;
use crate::failure::Failure;

#[derive(clap::Args)]
pub struct Arguments {
    /// The kind of file
    kind: Kind,
}

#[derive(Clone, clap::ValueEnum)]
enum Kind {
    Design,
    Scenario,
}

pub fn run(arguments: &Arguments) -> Result<(), Failure> {
    let text = match arguments.kind {
        Kind::Design => include_str!("../../schema/design.json"),
        Kind::Scenario => include_str!("../../schema/scenario.json"),
    };
    say(text.trim_end());
    Ok(())
}
