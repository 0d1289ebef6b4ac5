//! `roce-switch ctl`: reads and changes a running switch through its registers.
//!
//! Each command gives its output as text, which is printed once the switch has been let go. A reader that stalls, such
//! as a pager, then keeps nobody else from the registers.

mod aggregation;
mod arrays;
mod columns;
mod counters;
mod events;
mod gnmi;
mod phy;
mod routes;
mod settings;
mod status;
mod tables;
mod target;
mod telemetry;
mod tree;

use crate::console::say;
use crate::failure::Failure;
use roce_driver::control_socket::{Request, address, number};
use roce_model::engine::Access;
use roce_spec::source::{InputError, suggest};
use roce_spec::units;
use target::Target;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    target: Target,
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Show the links, the buffer and the pauses in force
    Status,
    /// Show the counters as a table, as JSON or for Prometheus
    Counters(counters::Arguments),
    /// Serve the counters, the event log and the groups over gNMI, and the counters to Prometheus
    Gnmi(gnmi::Arguments),
    /// Show the settings, or any one register by its name
    Get(settings::Get),
    /// Change a setting, and those that depend on it
    Set(settings::Set),
    /// List the tables, and show, add and remove their entries
    #[command(subcommand)]
    Table(tables::Command),
    /// Show and change routes, their groups and next hops
    #[command(subcommand)]
    Route(routes::Command),
    /// Show and change the stateful registers of the design's tables
    #[command(subcommand)]
    Register(arrays::Command),
    /// Set up aggregation groups, and show whom they are waiting for
    #[command(subcommand)]
    Aggregation(aggregation::Command),
    /// Set up an aggregation group across several served switches, and find what it is waiting for
    #[command(subcommand)]
    Tree(tree::Command),
    /// Take the events that the design's tables have raised out of their queue, and show them
    Events,
    /// Show the event log: microbursts, storms, the first lossless drop and the tables' events
    Log {
        #[arg(long)]
        json: bool,
    },
    /// Ask the FeRAM checkpointer how it stands, or have it save
    #[command(subcommand)]
    Feram(telemetry::Command),
    /// Find a board's PHYs, and read and write their registers
    Phy(phy::Arguments),
    /// Read a register by its address
    Read {
        #[arg(value_parser = address)]
        address: u32,
    },
    /// Write a register by its address, with no check
    Write {
        #[arg(value_parser = address)]
        address: u32,
        #[arg(value_parser = number::<u32>)]
        value: u32,
    },
    /// Show how many frames a served switch has lost on request, and change the chance
    Loss {
        /// Such as 2%
        #[arg(value_parser = units::probability)]
        chance: Option<f64>,
    },
}

pub fn run(Arguments { target, command }: &Arguments) -> Result<(), Failure> {
    let output = match command {
        Command::Status => target.drive(status::show),
        Command::Counters(arguments) => return counters::run(arguments, target),
        Command::Gnmi(arguments) => return gnmi::run(arguments, target),
        Command::Get(arguments) => target.drive(|driver| settings::get(arguments, driver)),
        Command::Set(arguments) => target.drive(|driver| settings::set(arguments, driver)),
        Command::Table(command) => target.drive(|driver| tables::run(command, driver)),
        Command::Route(command) => target.drive(|driver| routes::run(command, driver)),
        Command::Register(command) => target.drive(|driver| arrays::run(command, driver)),
        Command::Aggregation(command) => target.drive(|driver| aggregation::run(command, driver)),
        Command::Tree(command) => tree::run(command),
        Command::Events => return events::run(target),
        &Command::Log { json } => target.drive(|driver| telemetry::log(json, driver)),
        Command::Feram(command) => target.drive(|driver| telemetry::feram(command, driver)),
        Command::Phy(arguments) => target.drive(|driver| phy::run(arguments, driver)),
        &Command::Read { address } => {
            target.drive(|driver| Ok(format!("{:#010x}", driver.access(Access::Read { address })?)))
        }
        &Command::Write { address, value } => {
            target.drive(|driver| Ok(driver.access(Access::Write { address, value }).map(|_| String::new())?))
        }
        &Command::Loss { chance } => {
            let lost = target.served()?.ask(Request::Loss(chance)).map_err(Failure::input)?;
            Ok(format!("{} frames lost so far", lost.unwrap_or(0)))
        }
    }?;
    if !output.is_empty() {
        say(output);
    }
    Ok(())
}

fn input_error(given: impl ToString, reason: impl Into<String>, help: impl Into<String>) -> Failure {
    InputError::new(given.to_string(), reason, help).into()
}

/// The place of `name` among `names`, which are those of the design's things of a `kind`.
fn find_name<'a>(kind: &str, name: &str, names: impl Iterator<Item = &'a str>) -> Result<usize, Failure> {
    let names: Vec<&str> = names.collect();
    names.iter().position(|&known| known == name).ok_or_else(|| {
        let help = if names.is_empty() { "declare one in the design".into() } else { suggest(name, &names) };
        input_error(name, format!("the switch has no such {kind}"), help)
    })
}

/// The numbers below `count` that an option such as `--port` picks: those given, or else all.
fn picked(option: &str, given: &[usize], count: usize) -> Result<Vec<usize>, Failure> {
    match given.iter().find(|&&number| number >= count) {
        Some(number) => {
            Err(input_error(format!("--{option} {number}"), format!("there is no such {option}"), up_to(count as u64)))
        }
        None => Ok((0..count).filter(|number| given.is_empty() || given.contains(number)).collect()),
    }
}

fn up_to(count: u64) -> String {
    format!("use 0 to {}", count - 1)
}
