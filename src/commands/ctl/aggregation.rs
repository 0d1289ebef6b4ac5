//! `ctl aggregation`: sets up the groups of the aggregation engine, and shows whom each is waiting for.

use super::columns::Columns;
use super::input_error;
use crate::failure::Failure;
use roce_driver::{Driver, WorkerStatus};
use roce_spec::aggregation::{Group, Worker};
use roce_spec::design_file::read_group;
use roce_spec::wire::mac_text;
use std::path::PathBuf;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show the groups, and the workers that each is waiting for
    Status { group: Option<usize> },
    /// Replace a group, which then runs from its start PSN
    Set {
        group: usize,
        /// A TOML file with the keys of [aggregation.group.N]
        #[arg(long)]
        file: Option<PathBuf>,
        /// Those keys, over the file's: type=fp32, workers.0.qp=0x11
        #[arg(value_name = "KEY=VALUE", required_unless_present = "file")]
        keys: Vec<String>,
    },
    /// Stop a group, and forget what its slots hold
    Clear { group: usize },
}

pub fn run(command: &Command, driver: &mut Driver) -> Result<String, Failure> {
    let design = driver.design();
    let Some(aggregation) = &design.settings().aggregation else {
        let help = "add an [aggregation] table to it";
        return Err(input_error(&design.settings().name, "the design has no aggregation engine", help));
    };
    match *command {
        Command::Status { group } => {
            let numbers = group.map_or_else(|| (0..aggregation.groups.len()).collect(), |number| vec![number]);
            let groups = numbers.into_iter().map(|number| status(number, driver));
            return Ok(groups.collect::<Result<Vec<_>, _>>()?.join("\n\n"));
        }
        Command::Set { group, ref file, ref keys } => {
            let settings = read_group(aggregation, group, file.as_deref(), keys)?;
            driver.set_aggregation_group(group, &settings)?;
        }
        Command::Clear { group } => driver.clear_aggregation_group(group)?,
    }
    Ok(String::new())
}

fn status(number: usize, driver: &mut Driver) -> Result<String, Failure> {
    let Some(group) = driver.aggregation_group(number)? else {
        return Ok(format!("Group {number}: not set"));
    };
    let Group { element, operator, mtu_bytes, start_psn, .. } = group;
    let mut columns = Columns::headed(&["Rank", "Port", "MAC", "IP", "QP", "Peer QP", "Oldest PSN", "Owes"]);
    let mut awaited = Vec::new();
    for (rank, (worker, status)) in group.members().zip(driver.aggregation_status(number)?).enumerate() {
        let Worker { port, mac, ip, qp, peer_qp, .. } = *worker;
        let WorkerStatus { oldest_psn, owes_contribution, owes_acknowledgement, .. } = status;
        let (rank, answer) = if rank < group.workers.len() {
            (rank.to_string(), "acknowledgement")
        } else {
            ("parent".into(), "result")
        };
        let debts = [(owes_contribution, "contribution"), (owes_acknowledgement, answer)];
        let debts: Vec<&str> = debts.into_iter().filter_map(|(owes, what)| owes.then_some(what)).collect();
        awaited.extend((!debts.is_empty()).then(|| ip.to_string()));
        let place = [rank, port.to_string(), mac_text(mac), ip.to_string()];
        let state = [format!("{qp:#x}"), format!("{peer_qp:#x}"), oldest_psn.to_string(), debts.join(", ")];
        columns.row(place.into_iter().chain(state));
    }
    let state = if awaited.is_empty() { "idle".into() } else { format!("waits for {}", awaited.join(", ")) };
    let shape = format!("{} {}, path MTU {mtu_bytes}, start PSN {start_psn}", element.name(), operator.name());
    Ok(format!("Group {number}: {shape}; {state}\n{}", columns.text()))
}
