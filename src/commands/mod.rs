//! A module for each subcommand.

mod ctl;
mod demo;
mod feram;
mod generate;
mod import;
mod preset;
mod replay;
mod run;
mod schema;
mod serve;
mod stf;
mod sweep;
mod synth;
mod verify;

use crate::failure::Failure;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Take the first-run tour: generate a switch, run it under load, and write a report
    Demo(demo::Arguments),
    /// Write a design's Verilog, and say what the design comes to
    Generate(generate::Arguments),
    /// Play captures into one switch, and capture what leaves it
    Replay(replay::Arguments),
    /// Run a scenario of hosts, links and switches, and write a report
    Run(run::Arguments),
    /// Run a scenario over a grid of settings and seeds, and compare the results
    Sweep(sweep::Arguments),
    /// Run the model and the Verilog in lockstep under random stimulus
    Verify(verify::Arguments),
    /// Run one of p4c's packet tests on a P4 program
    Stf(stf::Arguments),
    /// Run a live switch whose ports are sockets for QEMU guests
    Serve(serve::Arguments),
    /// Read and change the tables, settings and counters of a running switch
    Ctl(ctl::Arguments),
    /// Build a bitstream for a board, or place and time the core for a part
    Synth(synth::Arguments),
    /// Read the image of a FeRAM
    Feram(feram::Arguments),
    /// Print a design for another switch's configuration
    #[command(subcommand)]
    Import(import::Command),
    /// List the built-in designs, or print one as a design file
    Preset(preset::Arguments),
    /// Print the JSON Schema of design or scenario files for an editor, or the YANG module of `ctl gnmi`
    Schema(schema::Arguments),
}

impl Command {
    pub fn run(self) -> Result<(), Failure> {
        match self {
            Self::Demo(arguments) => demo::run(&arguments),
            Self::Generate(arguments) => generate::run(&arguments),
            Self::Replay(arguments) => replay::run(&arguments),
            Self::Run(arguments) => run::run(&arguments),
            Self::Sweep(arguments) => sweep::run(&arguments),
            Self::Verify(arguments) => verify::run(&arguments),
            Self::Stf(arguments) => stf::run(&arguments),
            Self::Serve(arguments) => serve::run(&arguments),
            Self::Ctl(arguments) => ctl::run(&arguments),
            Self::Synth(arguments) => synth::run(&arguments),
            Self::Feram(arguments) => feram::run(&arguments),
            Self::Import(command) => import::run(&command),
            Self::Preset(arguments) => preset::run(&arguments),
            Self::Schema(arguments) => schema::run(&arguments),
        }
    }
}
