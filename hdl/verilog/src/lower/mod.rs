//! Turns a block's syntax tree into a [`Netlist`], with the meaning that it has in rust-hdl's simulator: the last
//! assignment to a signal wins, and every read sees the settled value.

mod declare;
mod expression;
mod one_hot;
mod paths;
mod statement;

use indexmap::IndexMap;
use num_bigint::BigUint;
use rust_hdl_core::prelude::Verilog;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::error::Fault;
use crate::graph::{Id, NetId, Node, mask};
use crate::netlist::{Netlist, Register, Role, display_path};
use crate::scope::Scope;

/// What the statements so far have given a signal.
#[derive(Clone)]
struct Assigned {
    value: Id,
    /// The bits that some path has left without a value.
    missing: BigUint,
}

#[derive(Default)]
struct Lowering {
    netlist: Netlist,
    nets_by_path: FxHashMap<String, NetId>,
    /// The Rust constants that the block lists.
    constants: IndexMap<String, u128>,
    /// The variants of one-hot enums.
    one_hot: FxHashSet<NetId>,
    /// The wire that names each field of a struct, by the struct, the lowest bit and the width.
    fields: FxHashMap<(Id, u32, u32), NetId>,
    assigned: Vec<Option<Assigned>>,
    /// Each assignment and what it replaced, so that a branch can be undone.
    undo_log: Vec<(NetId, Option<Assigned>)>,
    /// The loops around the current statement, innermost last.
    loops: Vec<(String, usize)>,
    position: usize,
    /// The current statement is under `if rst`.
    in_reset: bool,
    /// The signal being assigned, for messages.
    target: Option<NetId>,
}

pub(crate) fn lower(scope: &Scope) -> Result<Netlist, Fault> {
    let Verilog::Combinatorial(statements) = &scope.body else { return Err(Fault::NoSyntaxTree) };
    let constants = scope.description.constants.iter().cloned().collect();
    let mut lowering = Lowering { constants, ..Lowering::default() };
    lowering.declare_scope(scope)?;
    lowering.block(statements)?;
    let mut netlist = lowering.finish()?;
    start_as_after_reset(&mut netlist);
    netlist.propagate_constants();
    netlist.check_loops()?;
    check_clocks(&netlist)?;
    Ok(netlist)
}

/// A register that `rst` sets to a constant also powers up with it. An FPGA's flip-flop has one value for both.
fn start_as_after_reset(netlist: &mut Netlist) {
    for index in 0..netlist.registers.len() {
        if let Node::Mux { condition, if_true, .. } = *netlist.graph.node(netlist.driver(netlist.registers[index].d))
            && netlist.is_reset(condition)
            && let Some(value) = netlist.graph.value(if_true)
        {
            netlist.registers[index].initial = value.clone();
        }
    }
}

fn check_clocks(netlist: &Netlist) -> Result<(), Fault> {
    let is_gated = |register: &&Register| !matches!(netlist.graph.node(netlist.driver(register.clock)), Node::Net(_));
    match netlist.registers.iter().find(is_gated) {
        Some(register) => Err(Fault::invalid(&display_path(&register.path), "its clock is not a plain signal")),
        None => Ok(()),
    }
}

impl Lowering {
    /// What a signal has been given so far, which may be nothing.
    fn current(&mut self, net: NetId) -> Assigned {
        let width = self.netlist.nets[net].width;
        self.assigned[net]
            .clone()
            .unwrap_or_else(|| Assigned { value: self.netlist.graph.zero(width), missing: mask(width) })
    }

    fn finish(mut self) -> Result<Netlist, Fault> {
        for (net, assigned) in self.netlist.nets.iter_mut().zip(self.assigned) {
            match assigned {
                _ if !matches!(net.role, Role::Output | Role::Wire | Role::PartInput) => {}
                None => return Err(Fault::Undriven(display_path(&net.path))),
                Some(assigned) if assigned.missing.bits() > 0 => return Err(Fault::Latch(display_path(&net.path))),
                Some(assigned) => net.driver = Some(assigned.value),
            }
        }
        Ok(self.netlist)
    }

    /// The signal being assigned, or failing that the kind of place, for messages.
    fn place(&self) -> String {
        self.target.map_or_else(|| "a condition".to_owned(), |net| display_path(&self.netlist.nets[net].path))
    }

    fn invalid(&self, problem: impl Into<String>) -> Fault {
        Fault::invalid(&self.place(), problem)
    }
}
