//! Turns a block's syntax tree into a [`Netlist`], with the meaning that it has in rust-hdl's simulator: the last
//! assignment to a signal wins, and every read sees the settled value.

mod expression;
mod paths;
mod statement;

use num_bigint::BigUint;
use rust_hdl::core::prelude::{AtomKind, TypeKind, Verilog, clog2};
use rustc_hash::FxHashMap;

use crate::error::Fault;
use crate::graph::{Id, NetId, Node, mask};
use crate::netlist::{Instance, Net, Netlist, Register, Role, display_path};
use crate::scope::{Scope, TEMPORARY_PREFIX, Terminal};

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
    assigned: Vec<Option<Assigned>>,
    /// Each assignment and what it replaced, so that a branch can be undone.
    journal: Vec<(NetId, Option<Assigned>)>,
    /// The loops around the current statement, innermost last.
    loops: Vec<(String, usize)>,
    position: usize,
    /// The signal being assigned, for messages.
    target: Option<NetId>,
}

pub(crate) fn lower(scope: &Scope) -> Result<Netlist, Fault> {
    let Verilog::Combinatorial(statements) = &scope.body else { return Err(Fault::NoSyntaxTree) };
    let mut lowering = Lowering::default();
    lowering.declare_scope(scope)?;
    lowering.block(statements)?;
    let mut netlist = lowering.finish()?;
    netlist.propagate_constants();
    netlist.check_loops()?;
    check_clocks(&netlist)?;
    Ok(netlist)
}

fn check_clocks(netlist: &Netlist) -> Result<(), Fault> {
    let is_gated = |register: &&Register| !matches!(netlist.graph.node(netlist.driver(register.clock)), Node::Net(_));
    match netlist.registers.iter().find(is_gated) {
        Some(register) => Err(Fault::invalid(&display_path(&register.path), "its clock is not a plain signal")),
        None => Ok(()),
    }
}

impl Lowering {
    fn declare_scope(&mut self, scope: &Scope) -> Result<(), Fault> {
        for terminal in &scope.terminals {
            let role = match terminal.kind {
                AtomKind::InputParameter => Role::Input,
                AtomKind::OutputParameter => Role::Output,
                AtomKind::Constant => Role::Constant,
                _ if terminal.path.starts_with(TEMPORARY_PREFIX) => Role::Temporary,
                _ => Role::Wire,
            };
            self.declare(terminal.path.clone(), terminal, role)?;
        }
        scope.children.iter().try_for_each(|child| self.declare_child(child))
    }

    fn declare_child(&mut self, child: &Scope) -> Result<(), Fault> {
        let mut pins = Vec::new();
        for port in child.terminals.iter().filter(|terminal| terminal.is_port()) {
            let role = match port.kind {
                AtomKind::InputParameter => Role::PartInput,
                _ if child.is_flip_flop => Role::Register(self.netlist.registers.len()),
                _ => Role::InstanceOutput,
            };
            pins.push(self.declare(format!("{}${}", child.path, port.path), port, role)?);
        }
        let path = child.path.clone();
        match (child.is_flip_flop, &pins[..], &child.terminals[..]) {
            (false, ..) => self.netlist.instances.push(Instance { path, pins }),
            (true, &[d, q, clock], [_, output, _]) if output.path == "q" => {
                self.netlist.registers.push(Register { path, q, d, clock, initial: output.value.clone() });
            }
            _ => return Err(Fault::invalid(&display_path(&path), "it has the timing of a `DFF` but other ports")),
        }
        Ok(())
    }

    fn declare(&mut self, path: String, terminal: &Terminal, role: Role) -> Result<NetId, Fault> {
        if terminal.kind == AtomKind::InOutParameter {
            return Err(Fault::invalid(&display_path(&path), "bidirectional signals are not supported"));
        }
        if terminal.width == 0 {
            return Err(Fault::invalid(&display_path(&path), "it has no bits"));
        }
        self.declare_states(&path, &terminal.shape)?;
        Ok(self.add_net(path, terminal.width, role, &terminal.value))
    }

    /// Makes a constant of each variant of the enums in a signal's type.
    fn declare_states(&mut self, path: &str, shape: &TypeKind) -> Result<(), Fault> {
        match shape {
            TypeKind::Bits(_) => {}
            TypeKind::Signed(_) => return Err(Fault::Signed(display_path(path))),
            TypeKind::Composite(fields) => {
                fields.iter().try_for_each(|field| self.declare_states(path, &field.kind.kind))?;
            }
            TypeKind::Enum(variants) => {
                let width = clog2(variants.len()) as u32;
                for (index, variant) in variants.iter().enumerate() {
                    let (name, value) = (variant.replace("::", "$"), BigUint::from(index));
                    match self.nets_by_path.get(&name).map(|&net| &self.netlist.nets[net]) {
                        None => drop(self.add_net(name, width, Role::Constant, &value)),
                        Some(net) if net.width == width && self.netlist.graph.value(net.node) == Some(&value) => {}
                        Some(_) => return Err(Fault::invalid(variant, "two enums in the block share this name")),
                    }
                }
            }
        }
        Ok(())
    }

    fn add_net(&mut self, path: String, width: u32, role: Role, value: &BigUint) -> NetId {
        let (net, graph) = (self.netlist.nets.len(), &mut self.netlist.graph);
        let node = match role {
            Role::Constant => graph.labelled(net, width, value.clone()),
            _ => graph.net(net, width),
        };
        self.nets_by_path.insert(path.clone(), net);
        self.netlist.nets.push(Net { path, width, role, node, driver: None, position: 0 });
        self.assigned.push(None);
        net
    }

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
