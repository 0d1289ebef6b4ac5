//! Declares each signal where it is first needed, and keeps track of which of its bits are read.

use num_bigint::BigUint;

use super::Printer;
use super::expression::bit_range;
use super::layout::{Declaration, INDENT, Text, number};
use crate::graph::{Id, NetId, Node};
use crate::netlist::Role;

/// A declared net or made-up wire.
pub(super) struct Signal {
    name: String,
    width: u32,
    is_wholly_read: bool,
    bits_read: BigUint,
}

impl Signal {
    /// The runs of bits that nothing reads, as Verilog.
    fn unread(&self) -> Vec<Text> {
        if self.is_wholly_read {
            return Vec::new();
        }
        if self.bits_read.bits() == 0 {
            return vec![self.name.as_str().into()];
        }
        let bits: Vec<u32> = (0..self.width).filter(|&bit| !self.bits_read.bit(bit.into())).collect();
        let runs = bits.chunk_by(|a, b| a + 1 == *b).rev();
        runs.map(|run| format!("{}{}", self.name, bit_range(run[0], run.len() as u32)).into()).collect()
    }
}

impl Printer<'_> {
    fn add_signal(&mut self, name: String, width: u32, is_wholly_read: bool) -> usize {
        self.signals.push(Signal { name, width, is_wholly_read, bits_read: BigUint::ZERO });
        self.signals.len() - 1
    }

    /// Whether a net is assigned in an `always @*` block, and so is a `reg`.
    pub(super) fn is_procedural(&self, net: NetId) -> bool {
        self.netlist.nets[net].driver.is_some_and(|id| self.plan.owner[id] == Some(net) && self.plan.procedural[id])
    }

    pub(super) fn declare_net(&mut self, id: NetId) -> usize {
        if let Some(signal) = self.declared[id] {
            return signal;
        }
        let (net, name) = (&self.netlist.nets[id], self.plan.net_names[id].clone());
        let keyword = match net.role {
            Role::Input | Role::Output => None,
            Role::Register(_) => Some("reg"),
            _ => Some(if self.is_procedural(id) { "reg" } else { "wire" }),
        };
        let width = net.width;
        self.section.declarations.extend(keyword.map(|keyword| Declaration { keyword, width, rest: name.clone() }));
        let signal = self.add_signal(name, width, net.role == Role::Output);
        self.declared[id] = Some(signal);
        signal
    }

    /// Declares a wire for a node that no net owns, and returns its name.
    pub(super) fn add_wire(&mut self, id: Id, wanted: &str) -> String {
        let (name, width) = (self.plan.identifiers.claim(wanted), self.netlist.graph.width(id));
        let keyword = if self.plan.procedural[id] { "reg" } else { "wire" };
        self.section.declarations.push(Declaration { keyword, width, rest: name.clone() });
        let signal = self.add_signal(name.clone(), width, false);
        self.made_up.insert(id, signal);
        name
    }

    /// The name of a net or named node, of which `width` bits from `low` are being read.
    pub(super) fn read(&mut self, id: Id, low: u32, width: u32) -> String {
        let signal = match (self.plan.owner[id], self.netlist.graph.node(id)) {
            (Some(net), _) | (None, &Node::Net(net)) => self.declare_net(net),
            _ => self.made_up[&id],
        };
        let signal = &mut self.signals[signal];
        signal.is_wholly_read |= width == signal.width;
        if !signal.is_wholly_read {
            (low..low + width).for_each(|bit| signal.bits_read.set_bit(bit.into(), true));
        }
        signal.name.clone()
    }

    pub(super) fn read_all(&mut self, id: Id) -> String {
        self.read(id, 0, self.netlist.graph.width(id))
    }

    pub(super) fn read_constant(&mut self, net: NetId) -> String {
        self.constants.insert(net);
        self.plan.net_names[net].clone()
    }

    /// The `localparam`s that the logic uses.
    pub(super) fn constant_declarations(&self) -> Vec<Declaration> {
        let declare = |&id: &NetId| {
            let net = &self.netlist.nets[id];
            let value = number(net.width, self.netlist.graph.value(net.node)?);
            let rest = format!("{} = {value}", self.plan.net_names[id]);
            Some(Declaration { keyword: "localparam", width: net.width, rest })
        };
        self.constants.iter().filter_map(declare).collect()
    }

    /// Gathers the bits that nothing reads into a wire whose name tells lint tools that this is meant.
    pub(super) fn unused_wire(&mut self) -> String {
        let (unread, mut text) = (self.signals.iter().flat_map(Signal::unread), String::new());
        let parts: Vec<Text> = ["1'b0".into()].into_iter().chain(unread).collect();
        if parts.len() > 1 {
            let open = format!("wire {} = &{{", self.plan.identifiers.claim("unused"));
            Text::separated(parts, ",").between(&open, "};").write_line(&mut text, INDENT);
        }
        text
    }
}
