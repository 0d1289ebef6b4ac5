//! Loads a switch through its driver: static MAC entries in a bridge, prefixes and groups in a router, and the ECN
//! profiles of the ports that have their own. A P4 program has its own entries.

use crate::scenario::{End, Scenario, Switch, host_address, only_port};
use rand::Rng;
use roce_driver::{Driver, DriverError};
use roce_spec::program::BalanceMode;
use roce_spec::registers::{PMAX_ONE, Register};
use roce_spec::routing::{Group, NextHop, Route, Target};

pub(super) fn load(scenario: &Scenario, switch: usize, driver: &mut Driver) -> Result<(), DriverError> {
    let plan = &scenario.switches[switch];
    load_markings(plan, driver)?;
    super::collectives::load(scenario, switch, driver)?;
    if plan.design.settings().user.is_p4 {
        return Ok(());
    }
    let Some(mode) = scenario.balancing else {
        let mut hosts = plan.routes.hosts();
        return hosts
            .try_for_each(|(host, ports)| driver.add_static(host_address(host).mac, &Vec::from_iter(ports.iter())));
    };
    if plan.design.registers().find(Register::HashSeed, 0, 0).is_some() {
        driver.write(Register::HashSeed, 0, 0, hash_seed(scenario.seed, switch))?;
    }
    for (port, &wire) in plan.wires.iter().enumerate() {
        if let Some(mac) = next_hop_mac(scenario, scenario.receiver(wire)) {
            driver.set_next_hop(&NextHop { port, neighbour: 0, mac, tag: None })?;
        }
    }
    groups(plan, mode, 0).try_for_each(|group| driver.set_group(&group))?;
    let targets: Vec<Target> = targets(plan).collect();
    let mut prefixes = plan.routes.prefixes();
    // With the longest first, no entry has to make way for a later one.
    prefixes.sort_by_key(|(prefix, _)| std::cmp::Reverse(prefix.mask()));
    prefixes.into_iter().try_for_each(|(prefix, way)| driver.add_route(&Route { prefix, target: targets[way] }))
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

fn load_markings(plan: &Switch, driver: &mut Driver) -> Result<(), DriverError> {
    let deepest = (1 << plan.design.geometry().byte_count_bits()) - 1;
    for (&(port, priority), marking) in &plan.markings {
        driver.write(Register::Kmin, port, priority, marking.kmin_bytes.min(deepest) as u32)?;
        driver.write(Register::Kmax, port, priority, marking.kmax_bytes.min(deepest) as u32)?;
        driver.write(Register::Pmax, port, priority, (marking.pmax * PMAX_ONE).round() as u32)?;
    }
    Ok(())
}

/// The target of each port set. Groups are numbered after those of the design itself.
fn targets(plan: &Switch) -> impl Iterator<Item = Target> {
    let mut next_group = plan.design.settings().router.as_ref().map_or(0, |router| router.groups.len());
    plan.routes.ways().iter().map(move |way| match only_port(way) {
        Some(port) => Target::Port { port, neighbour: 0 },
        None => {
            next_group += 1;
            Target::Group(next_group - 1)
        }
    })
}

/// The groups as they are after `reroutes` of the scenario's reroutes.
pub(super) fn groups(plan: &Switch, mode: BalanceMode, reroutes: usize) -> impl Iterator<Item = Group> {
    targets(plan).zip(plan.routes.ways()).filter_map(move |(target, way)| {
        let Target::Group(number) = target else { return None };
        Some(Group { number, ports: way[reroutes].iter().collect(), mode })
    })
}

fn hash_seed(scenario_seed: u64, switch: usize) -> u32 {
    super::random_stream(scenario_seed, !(switch as u64)).random()
}
