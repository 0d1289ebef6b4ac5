//! A module for each subcommand.

mod preset;

use crate::failure::Failure;

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the built-in designs, or print one as a design file
    Preset(preset::Arguments),
}

impl Command {
    pub fn run(self) -> Result<(), Failure> {
        match self {
            Self::Preset(arguments) => preset::run(&arguments),
        }
    }
}
