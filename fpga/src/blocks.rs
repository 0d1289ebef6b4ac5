//! Shares a flat netlist out among the blocks of the design.
//!
//! Registers and RAMs keep their names through synthesis, and logic does not. So each other cell counts toward the
//! block of the nearest register or RAM that it feeds.

use crate::netlist::Netlist;
use roce_hdl::board::CORE;
use roce_spec::board::Resources;
use std::collections::{BTreeMap, VecDeque};

/// How many levels of the core are told apart.
const CORE_DEPTH: usize = 3;

/// A block with everything in it. Numbered copies are taken together, as in `port_*`.
#[derive(Debug, Default)]
pub struct Block {
    pub used: Resources,
    pub parts: BTreeMap<String, Block>,
}

/// The whole design.
pub fn blocks(netlist: &Netlist) -> Block {
    let mut whole = Block::default();
    for (cell, owner) in netlist.cells.iter().zip(owners(netlist)) {
        let cost = cell.cost();
        let mut path: Vec<&str> = owner.unwrap_or_default().split('.').collect();
        path.pop();
        path.truncate(if path.first() == Some(&CORE) { CORE_DEPTH } else { 1 });
        whole.used += cost;
        path.into_iter().fold(&mut whole, |block, instance| {
            let part = block.parts.entry(block_name(instance)).or_default();
            part.used += cost;
            part
        });
    }
    whole
}

/// For each cell, the register or RAM that it counts toward.
fn owners(netlist: &Netlist) -> Vec<Option<&str>> {
    let drivers = netlist.drivers();
    let mut owners: Vec<_> = netlist.cells.iter().map(|cell| netlist.storage_name(cell)).collect();
    let mut waiting: VecDeque<usize> = (0..owners.len()).filter(|&cell| owners[cell].is_some()).collect();
    while let Some(cell) = waiting.pop_front() {
        for driver in netlist.cells[cell].inputs.values().flatten().filter_map(|&net| drivers[net]) {
            if owners[driver].is_none() {
                owners[driver] = owners[cell];
                waiting.push_back(driver);
            }
        }
    }
    owners
}

pub(crate) fn block_name(instance: &str) -> String {
    let name = instance.trim_end_matches("_inst");
    match name.rsplit_once('_') {
        Some((stem, number)) if number.parse::<u32>().is_ok() => format!("{stem}_*"),
        _ => name.into(),
    }
}
