//! `ctl tree`: sets up one aggregation group across several served switches, and finds what a hung job waits for.

use super::target::Target;
use crate::failure::Failure;
use roce_driver::WorkerStatus;
use roce_driver::control_socket::socket_path;
use roce_driver::tree::{Cause, Debt, causes};
use roce_spec::aggregation::Group;
use roce_spec::design_file::{Tree, TreeSwitch};
use std::path::PathBuf;
use std::time::Duration;

/// A job whose PSNs stand still for this long is waiting.
const WATCH_TIME: Duration = Duration::from_millis(300);

#[derive(clap::Subcommand)]
pub enum Command {
    /// Replace the group in every switch of the tree, which then runs from its start PSN
    Set(File),
    /// Name the workers and links that the tree is waiting for
    Status(File),
    /// Stop the group in every switch
    Clear(File),
}

#[derive(clap::Args)]
pub struct File {
    /// A TOML file with the switches, their uplinks and their workers
    file: PathBuf,
    /// Its keys, over the file's: type=fp32, switch.left.workers.0.qp=0x11
    #[arg(value_name = "KEY=VALUE")]
    keys: Vec<String>,
}

pub fn run(command: &Command) -> Result<String, Failure> {
    let (Command::Set(given) | Command::Status(given) | Command::Clear(given)) = command;
    let tree = Tree::read(&given.file, &given.keys)?;
    let target = |TreeSwitch { control, .. }: &TreeSwitch| {
        socket_path(control).map(Target::at).map_err(|help| control.origin.error("not a socket", help))
    };
    let targets: Vec<Target> = tree.switches.iter().map(target).collect::<Result<_, _>>()?;
    match command {
        Command::Set(_) => set(&tree, &targets)?,
        Command::Status(_) => return status(&tree, &targets),
        Command::Clear(_) => clear(&tree, &targets)?,
    }
    Ok(String::new())
}

/// A switch that cannot be reached does not keep the others running.
fn clear(tree: &Tree, targets: &[Target]) -> Result<(), Failure> {
    let clear = |target: &Target| target.drive(|driver| Ok(driver.clear_aggregation_group(tree.group)?));
    Vec::from_iter(targets.iter().map(clear)).into_iter().collect()
}

/// Nothing changes until every switch's part has been checked. No switch of the old tree then meets one of the new.
fn set(tree: &Tree, targets: &[Target]) -> Result<(), Failure> {
    let designs = targets.iter().map(|target| target.drive(|driver| Ok(driver.design().clone())));
    let groups = tree.groups(&designs.collect::<Result<Vec<_>, _>>()?)?;
    clear(tree, targets)?;
    let mut top_down = Vec::from_iter(0..targets.len());
    top_down.sort_by_key(|&switch| tree.depth(switch));
    let set =
        |switch: usize| targets[switch].drive(|driver| Ok(driver.set_aggregation_group(tree.group, &groups[switch])?));
    top_down.into_iter().try_for_each(set)
}

/// The ports of a switch's workers, the switches below it and its parent.
fn ports(tree: &Tree, switch: usize) -> Vec<usize> {
    let TreeSwitch { workers, uplink, .. } = &tree.switches[switch];
    let below = tree.children(switch).map(|(_, uplink)| uplink.parent_port);
    workers.iter().map(|worker| worker.port).chain(below).chain(uplink.map(|uplink| uplink.port)).collect()
}

fn status(tree: &Tree, targets: &[Target]) -> Result<String, Failure> {
    let read = || {
        let of_switch = |(switch, target): (usize, &Target)| {
            let name = &tree.switches[switch].name;
            let read = target
                .drive(|driver| Ok((driver.aggregation_group(tree.group)?, driver.aggregation_status(tree.group)?)));
            match read.map_err(|failure| format!("{name} does not answer: {failure}"))? {
                (Some(group), members) if members.iter().map(|member| member.port).eq(ports(tree, switch)) => {
                    Ok((group, members))
                }
                (Some(_), _) => Err(format!("{name} has another group {} than the file's", tree.group)),
                (None, _) => Err(format!("{name} has no group {}", tree.group)),
            }
        };
        targets.iter().enumerate().map(of_switch).collect::<Result<(Vec<Group>, Vec<Vec<WorkerStatus>>), String>>()
    };
    let readings = read().and_then(|(_, before)| {
        std::thread::sleep(WATCH_TIME);
        Ok((before, read()?))
    });
    let (before, (groups, after)) = match readings {
        Ok(readings) => readings,
        Err(reason) => return Ok(format!("Group {}: broken\n  {reason}", tree.group)),
    };
    let psns = |members: &[Vec<WorkerStatus>]| Vec::from_iter(members.iter().flatten().map(|member| member.oldest_psn));
    let (state, causes) = match causes(tree, &after) {
        _ if psns(&before) != psns(&after) => ("running", Vec::new()),
        causes => (if causes.is_empty() { "idle" } else { "waits" }, causes),
    };
    let lines: String = causes.into_iter().map(|cause| format!("\n  {}", describe(tree, &groups, cause))).collect();
    Ok(format!("Group {}: {state}{lines}", tree.group))
}

fn describe(tree: &Tree, groups: &[Group], cause: Cause) -> String {
    let port = |switch: usize, port: usize| format!("{} port {port}", tree.switches[switch].name);
    match cause {
        Cause::Worker { switch, rank, debt } => {
            let debt = match debt {
                Debt::LinkDown => "has its link down",
                Debt::Contribution => "owes a contribution",
                Debt::Acknowledgement => "owes an acknowledgement",
            };
            let worker = &groups[switch].workers[rank];
            format!("worker {} on {} {debt}", worker.ip, port(switch, worker.port))
        }
        Cause::Link { switch, is_down } => {
            let ends = tree.switches[switch].uplink.map(|it| [port(switch, it.port), port(it.parent, it.parent_port)]);
            let state = if is_down { "is down" } else { "is up, but packets do not get through" };
            format!("the link from {} {state}", ends.unwrap_or_default().join(" to "))
        }
    }
}
