//! `roce-switch schema`: prints a JSON Schema for editors, or the YANG module for gNMI clients.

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
    /// The YANG module of `ctl gnmi`
    Yang,
}

pub fn run(arguments: &Arguments) -> Result<(), Failure> {
    let text = match arguments.kind {
        Kind::Design => roce_spec::design_file::schema(),
        Kind::Scenario => roce_scenario::schema(),
        Kind::Yang => roce_gnmi::YANG_MODULE.into(),
    };
    say(text.trim_end());
    Ok(())
}
