//! `ctl counters`. What is read comes from the register map, so every counter of a design appears in every format.

mod json;
mod table;

use super::picked;
use super::target::Target;
use crate::failure::Failure;
use roce_driver::Driver;
use roce_driver::readings::{Reading, Source, prometheus_text};
use roce_spec::units;
use std::io::{IsTerminal, Write, stdout};
use std::time::{Duration, Instant};

const CLEAR_SCREEN: &str = "\x1b[H\x1b[2J";

#[derive(clap::Args)]
pub struct Arguments {
    #[arg(long, value_enum, default_value = "table")]
    format: Format,
    /// Read them again and again, this often [default: 1s]. The table then shows rates too
    #[arg(long, value_name = "INTERVAL", num_args = 0..=1, default_missing_value = "1s", value_parser = interval)]
    watch: Option<Duration>,
    /// Only these ports, such as 0,2 [default: all]
    #[arg(long, value_name = "N", value_delimiter = ',')]
    port: Vec<usize>,
    /// Add what the checkpointer has restored to the counts since reset
    #[arg(long)]
    lifetime: bool,
    /// Keep the table's rows that are all 0
    #[arg(long)]
    all: bool,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Table,
    /// Under OpenConfig's names where there are any. With --watch, a line for each reading
    Json,
    Prometheus,
}

fn interval(text: &str) -> Result<Duration, String> {
    match units::duration_nanos(text).map_err(|error| error.to_string())? {
        0 => Err("give a time above 0, such as 1s".into()),
        nanos => Ok(Duration::from_nanos(nanos)),
    }
}

struct Sample {
    taken: Instant,
    /// By source, port and queue.
    readings: Vec<Reading>,
}

pub fn run(arguments: &Arguments, target: &Target) -> Result<(), Failure> {
    let mut earlier = None;
    loop {
        let sample = target.drive(|driver| read(driver, arguments))?;
        let is_watched = arguments.watch.is_some();
        let text = match arguments.format {
            Format::Table => table::text(&sample, earlier.as_ref(), arguments.all),
            Format::Json if is_watched => format!("{}", json::value(&sample.readings)),
            Format::Json => format!("{:#}", json::value(&sample.readings)),
            Format::Prometheus => prometheus_text(&sample.readings),
        };
        let before = match arguments.format {
            Format::Table if is_watched && stdout().is_terminal() => CLEAR_SCREEN,
            Format::Table | Format::Prometheus if earlier.is_some() => "\n",
            _ => "",
        };
        let is_read = crate::console::check_write(writeln!(stdout(), "{before}{text}"));
        let Some(interval) = arguments.watch.filter(|_| is_read) else { return Ok(()) };
        // However long a reading takes, others get their turn at the registers.
        std::thread::sleep(interval.saturating_sub(sample.taken.elapsed()).max(interval / 2));
        earlier = Some(sample);
    }
}

fn read(driver: &mut Driver, arguments: &Arguments) -> Result<Sample, Failure> {
    let (design, taken) = (driver.design(), Instant::now());
    let ports = picked("port", &arguments.port, design.ports())?;
    let lifetime = arguments.lifetime.then(|| driver.lifetime_statistics()).transpose()?;
    Ok(Sample { taken, readings: driver.readings(&ports, lifetime.as_ref())? })
}
