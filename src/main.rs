//! The `roce-switch` command.

use clap::Parser;
use roce_switch::commands::Command;
use roce_switch::console;
use std::process::ExitCode;

/// Generates a lossless RoCEv2 switch as Verilog, and simulates it cycle by cycle.
#[derive(Parser)]
#[command(version, after_help = "Exit status: 0 done, 1 a check failed, 2 bad input or a missing program.")]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

fn main() -> ExitCode {
    match Cli::parse().command.run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(failure) => {
            console::error(&failure);
            failure.exit_code()
        }
    }
}
