//! Loads a switch's tables through its driver: static MAC entries in a bridge, and host routes in a router.

use crate::driver::{Driver, DriverError};
use crate::scenario::{End, Scenario, Switch, host_address};
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64Mcg;
use roce_spec::program::BalanceMode;
use roce_spec::registers::Register;
use roce_spec::routing::{Group, NextHop, Prefix, Route, Target};

pub(super) fn load(scenario: &Scenario, switch: usize, driver: &mut Driver) -> Result<(), DriverError> {
    let plan = &scenario.switches[switch];
    let Some(mode) = scenario.balancing else {
        return plan.routes.iter().try_for_each(|(&host, ports)| driver.add_static(host_address(host).mac, ports));
    };
    if plan.design.registers().find(Register::HashSeed, 0, 0).is_some() {
        driver.write(Register::HashSeed, 0, 0, hash_seed(scenario.seed, switch))?;
    }
    for (port, &wire) in plan.wires.iter().enumerate() {
        if let Some(mac) = next_hop_mac(scenario, scenario.receiver(wire)) {
            driver.set_next_hop(&NextHop { port, neighbour: 0, mac, tag: None })?;
        }
    }
    load_routes(plan, mode, driver)
}

/// The address to which a routed frame goes, to be taken in at `end`. A bridged fabric has none.
pub(super) fn next_hop_mac(scenario: &Scenario, end: End) -> Option<u64> {
    scenario.balancing.and(match end {
        End::Host(host) => Some(host_address(host).mac),
        End::Port { switch, .. } => {
            scenario.switches[switch].design.settings().router.as_ref().map(|router| router.mac)
        }
    })
}

/// Hosts behind the same ports share a group. Groups are numbered after those of the design itself.
fn load_routes(plan: &Switch, mode: BalanceMode, driver: &mut Driver) -> Result<(), DriverError> {
    let first_group = plan.design.settings().router.as_ref().map_or(0, |router| router.groups.len());
    let mut groups: Vec<&[usize]> = Vec::new();
    for (&host, ports) in &plan.routes {
        let target = if let [port] = ports[..] {
            Target::Port { port, neighbour: 0 }
        } else if let Some(known) = groups.iter().position(|known| known == ports) {
            Target::Group(first_group + known)
        } else {
            let number = first_group + groups.len();
            driver.set_group(&Group { number, ports: ports.clone(), mode })?;
            groups.push(ports);
            Target::Group(number)
        };
        driver.add_route(&Route { prefix: Prefix::host(host_address(host).ip.into()), target })?;
    }
    Ok(())
}

fn hash_seed(scenario_seed: u64, switch: usize) -> u32 {
    // Wires count their streams up from the same draw, and switches count down.
    let stream = Pcg64Mcg::seed_from_u64(scenario_seed).random::<u64>() ^ !(switch as u64);
    Pcg64Mcg::seed_from_u64(stream).random()
}
