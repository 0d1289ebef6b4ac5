//! Prints expressions.
//!
//! Verilog widens operands to suit their context. Here every operand already has the width of its context, and every
//! literal is sized, so nothing is ever widened and each operator wraps where it does in Rust.

use super::Printer;
use super::layout::{Style, Text, number};
use super::plan::is_leaf;
use crate::graph::{Gate, Id, Node, Op};

/// Longer runs of one gate are grouped into a tree with this many branches, one LUT's worth.
const FAN_IN: usize = 4;

fn gate_symbol(gate: Gate) -> &'static str {
    match gate {
        Gate::And => " &",
        Gate::Or => " |",
        Gate::Xor => " ^",
    }
}

fn operator_symbol(op: Op) -> &'static str {
    match op {
        Op::Add => " +",
        Op::Sub => " -",
        Op::Mul => " *",
        Op::Shl => " <<",
        Op::Shr => " >>",
        Op::Eq => " ==",
        Op::Ne => " !=",
        Op::Lt => " <",
        Op::Le => " <=",
        Op::Gt => " >",
        Op::Ge => " >=",
    }
}

/// What follows a signal's name to select `width` bits from `low`.
pub(super) fn bit_range(low: u32, width: u32) -> String {
    if width == 1 { format!("[{low}]") } else { format!("[{}:{low}]", low + width - 1) }
}

fn gate_tree(gate: Gate, mut operands: Vec<Text>) -> Text {
    while operands.len() > 2 * FAN_IN {
        let mut rest = operands.into_iter().peekable();
        operands = Vec::new();
        while rest.peek().is_some() {
            let group: Vec<_> = rest.by_ref().take(FAN_IN).collect();
            let (open, close) = if group.len() > 1 { ("(", ")") } else { ("", "") };
            operands.push(Text::separated(group, gate_symbol(gate)).between(open, close));
        }
    }
    Text::separated(operands, gate_symbol(gate))
}

impl Printer<'_> {
    /// A value where nothing binds to it: by its name if it has one.
    pub(super) fn value(&mut self, id: Id) -> Text {
        if self.plan.named[id] { self.read_all(id).into() } else { self.definition(id) }
    }

    /// A value beside a binary operator.
    fn operand(&mut self, id: Id) -> Text {
        let is_bare = self.is_primary(id) || matches!(self.netlist.graph.node(id), Node::Not(_));
        if is_bare { self.value(id) } else { self.value(id).between("(", ")") }
    }

    /// A value after a unary operator.
    fn primary(&mut self, id: Id) -> Text {
        if self.is_primary(id) { self.value(id) } else { self.value(id).between("(", ")") }
    }

    fn is_primary(&self, id: Id) -> bool {
        let graph = &self.netlist.graph;
        self.plan.named[id] || is_leaf(graph, id) || matches!(graph.node(id), Node::Concat(_) | Node::Index { .. })
    }

    /// A node spelled out, whether or not it has a name.
    pub(super) fn definition(&mut self, id: Id) -> Text {
        let (graph, width) = (&self.netlist.graph, self.netlist.graph.width(id));
        match graph.node(id) {
            Node::Literal { label: Some(net), .. } => self.read_constant(*net).into(),
            Node::Literal { value, .. } => number(width, value).into(),
            Node::Net(_) => self.read_all(id).into(),
            Node::Slice { of, low } => (self.read(*of, *low, width) + &bit_range(*low, width)).into(),
            Node::Concat(parts) => self.concatenation(parts),
            Node::Index { of, index } => self.value(*index).between(&(self.read_all(*of) + "["), "]"),
            Node::Not(of) => self.primary(*of).between("~", ""),
            Node::Reduce(gate, of) => self.primary(*of).between(gate_symbol(*gate).trim(), ""),
            Node::Bitwise(gate, _) => {
                let mut operands = Vec::new();
                self.gate_operands(*gate, id, &mut operands);
                gate_tree(*gate, operands)
            }
            &Node::Binary(Op::Mul, a, b) => {
                let mut widened = |id| self.value(id).between(&format!("{{{}'d0, ", width - graph.width(id)), "}");
                Text::separated(vec![widened(a), widened(b)], operator_symbol(Op::Mul))
            }
            &Node::Binary(op, a, b) => Text::separated(vec![self.operand(a), self.operand(b)], operator_symbol(op)),
            Node::Mux { .. } => self.conditional(id),
            Node::Case { .. } => unreachable!("the plan writes every case as statements"),
        }
    }

    /// The operands of a gate and of the unnamed gates of its kind just below it.
    fn gate_operands(&mut self, gate: Gate, id: Id, into: &mut Vec<Text>) {
        let graph = &self.netlist.graph;
        graph.node(id).for_each_operand(|operand| match graph.node(operand) {
            Node::Bitwise(inner, _) if *inner == gate && !self.plan.named[operand] => {
                self.gate_operands(gate, operand, into);
            }
            _ => into.push(self.operand(operand)),
        });
    }

    fn concatenation(&mut self, parts: &[Id]) -> Text {
        let run = |run: &[Id]| match run.len() {
            1 => self.value(run[0]),
            copies => self.value(run[0]).between(&format!("{{{copies}{{"), "}}"),
        };
        let mut runs: Vec<Text> = parts.chunk_by(Id::eq).rev().map(run).collect();
        if runs.len() == 1 { runs.remove(0) } else { Text::separated(runs, ",").between("{", "}") }
    }

    /// A chain of `condition ? value :`, one to a line if it is long.
    fn conditional(&mut self, head: Id) -> Text {
        let (mut arms, mut id) = (Vec::new(), head);
        while let Node::Mux { condition, if_true, if_false } = *self.netlist.graph.node(id)
            && (id == head || !self.plan.named[id])
        {
            arms.push(Text::separated(vec![self.operand(condition), self.operand(if_true)], " ?").between("", " :"));
            id = if_false;
        }
        arms.push(self.operand(id));
        Text::list(Style::Stack, arms)
    }
}
