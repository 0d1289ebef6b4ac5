//! `ctl route`: the router's routes, groups and next hops.

use super::columns::Columns;
use super::input_error;
use crate::failure::Failure;
use roce_driver::Driver;
use roce_driver::settings::show_mask;
use roce_spec::program::BalanceMode;
use roce_spec::routing::{Group, NextHop, Prefix, Route, Target};
use roce_spec::units;
use roce_spec::wire::mac_text;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show the routes, and the groups and next hops that are set
    Show,
    /// Add a route, or replace the one for its prefix
    Add {
        /// Such as 192.0.2.0/24 or 2001:db8::/32
        prefix: Prefix,
        /// Send out of this port
        #[arg(long, value_name = "N", required_unless_present = "group")]
        port: Option<usize>,
        /// To this neighbour, and not to the port's own next hop
        #[arg(long, value_name = "MAC", requires = "port", value_parser = units::mac_address)]
        next_hop: Option<u64>,
        /// Tag the frames for that neighbour
        #[arg(long, value_name = "ID", requires = "next_hop")]
        vlan: Option<u16>,
        /// Send to one port of this group. The design's groups are numbered from 0
        #[arg(long, value_name = "N", conflicts_with = "port")]
        group: Option<usize>,
    },
    /// Remove the route for a prefix
    Remove { prefix: Prefix },
    /// Set a port's own next hop
    NextHop {
        port: usize,
        #[arg(value_parser = units::mac_address)]
        mac: u64,
        /// Tag the frames for it
        #[arg(long, value_name = "ID")]
        vlan: Option<u16>,
    },
    /// Set a group's ports
    Group {
        number: usize,
        /// Such as 1,2,3
        #[arg(required = true, value_delimiter = ',')]
        ports: Vec<usize>,
        /// ecmp, flowlet or spray
        #[arg(long, default_value = "ecmp", value_parser = mode)]
        mode: BalanceMode,
    },
}

fn mode(word: &str) -> Result<BalanceMode, &'static str> {
    BalanceMode::NAMED.iter().find(|(name, _)| *name == word).map(|&(_, mode)| mode).ok_or("use ecmp, flowlet or spray")
}

pub fn run(command: &Command, driver: &mut Driver) -> Result<String, Failure> {
    let settings = driver.design().settings();
    if settings.router.is_none() {
        return Err(input_error(&settings.name, "the design has no router", "add a [router] table to it"));
    }
    match *command {
        Command::Show => return show(driver),
        Command::Add { prefix, port, next_hop, vlan, group } => {
            let target = match (port, next_hop) {
                (Some(port), Some(mac)) => driver.place_next_hop(NextHop { port, neighbour: 0, mac, tag: vlan })?,
                (Some(port), None) => own_next_hop(driver, port)?,
                (None, _) => set_group(driver, group.unwrap_or_default())?,
            };
            driver.add_route(&Route { prefix, target })?;
        }
        Command::Remove { prefix } => {
            if !driver.remove_route(prefix)? {
                return Err(input_error(prefix, "there is no route for just this prefix", "see `route show`"));
            }
        }
        Command::NextHop { port, mac, vlan } => driver.set_next_hop(&NextHop { port, neighbour: 0, mac, tag: vlan })?,
        Command::Group { number, ref ports, mode } => {
            ports.iter().try_for_each(|&port| own_next_hop(driver, port).map(drop))?;
            driver.set_group(&Group { number, ports: ports.clone(), mode })?;
        }
    }
    Ok(String::new())
}

fn own_next_hop(driver: &mut Driver, port: usize) -> Result<Target, Failure> {
    super::picked("port", &[port], driver.design().ports())?;
    if driver.next_hops()?.iter().any(|known| (known.port, known.neighbour) == (port, 0)) {
        return Ok(Target::Port { port, neighbour: 0 });
    }
    Err(input_error(format!("port {port}"), "it has no next hop", format!("set one with `route next-hop {port} MAC`")))
}

fn set_group(driver: &mut Driver, number: usize) -> Result<Target, Failure> {
    if driver.groups()?.iter().any(|group| group.number == number) {
        return Ok(Target::Group(number));
    }
    Err(input_error(format!("group {number}"), "it is not set", format!("set it with `route group {number} PORTS`")))
}

fn show(driver: &mut Driver) -> Result<String, Failure> {
    let (routes, groups, next_hops) = (driver.routes()?, driver.groups()?, driver.next_hops()?);
    let next_hop = |port, neighbour| match next_hops.iter().find(|it| (it.port, it.neighbour) == (port, neighbour)) {
        Some(NextHop { mac, tag: Some(id), .. }) => format!("{} in VLAN {id}", mac_text(*mac)),
        Some(NextHop { mac, .. }) => mac_text(*mac),
        None => "not set".into(),
    };
    let mut parts = [&["Prefix", "To", "Next hop"][..], &["Group", "Ports", "Mode"], &["Port", "Own next hop"]]
        .map(Columns::headed);
    for Route { prefix, target } in routes {
        match target {
            Target::Port { port, neighbour } => {
                parts[0].row([prefix.to_string(), format!("port {port}"), next_hop(port, neighbour)])
            }
            Target::Group(number) => parts[0].row([prefix.to_string(), format!("group {number}")]),
        }
    }
    for Group { number, ports, mode } in groups {
        let mode = BalanceMode::NAMED.iter().find(|known| known.1 == mode).map_or("", |known| known.0);
        parts[1].row([number.to_string(), show_mask(ports.iter().map(|port| 1 << port).sum()), mode.into()]);
    }
    (0..driver.design().ports()).for_each(|port| parts[2].row([port.to_string(), next_hop(port, 0)]));
    Ok(parts.map(|part| part.text()).join("\n\n"))
}
