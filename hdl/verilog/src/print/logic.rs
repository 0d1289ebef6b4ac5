//! Prints what drives signals: assignments, `always` blocks and instances.
//!
//! Each combinational signal has a statement or block to itself, so the Verilog has no dependency that the design
//! lacks.

use super::layout::{INDENT, Text, number};
use super::{Interface, Printer};
use crate::graph::{Id, NetId, Node, Op};
use crate::names::flatten;
use crate::netlist::Role;

/// The statements of one clock in one section.
#[derive(Default)]
pub(super) struct Clocked {
    clock: String,
    /// Recent Verilators warn of an initial value in a register's declaration, so these get a block of their own.
    initials: String,
    updates: String,
    reset: Option<String>,
    resets: String,
}

impl Clocked {
    pub fn write(&self, out: &mut String) {
        *out += &format!("    initial begin\n{}    end\n\n", self.initials);
        *out += &format!("    always @(posedge {}) begin\n{}", self.clock, self.updates);
        if let Some(reset) = &self.reset {
            *out += &format!("        if ({reset}) begin\n{}        end\n", self.resets);
        }
        *out += "    end\n";
    }
}

/// The word that ends the name of a wire made up for a node.
fn kind_of(node: &Node) -> &'static str {
    match node {
        Node::Binary(Op::Add, ..) => "sum",
        Node::Binary(Op::Sub, ..) => "difference",
        Node::Binary(Op::Mul, ..) => "product",
        Node::Binary(Op::Shl | Op::Shr, ..) => "shifted",
        Node::Binary(..) | Node::Reduce(..) => "test",
        Node::Mux { .. } | Node::Case { .. } | Node::Index { .. } => "choice",
        Node::Concat(_) | Node::Literal { .. } => "bits",
        _ => "term",
    }
}

/// The signal that an `always @*` block assigns, and the value that it has been given by default.
struct Target<'a> {
    name: &'a str,
    default: Option<Id>,
}

impl Printer<'_> {
    pub(super) fn wire(&mut self, net: NetId) {
        let (driver, name) = (self.netlist.driver(net), self.plan.net_names[net].clone());
        let owns_driver = self.plan.owner[driver] == Some(net);
        if owns_driver && matches!(self.netlist.graph.node(driver), Node::Net(_)) {
            return;
        }
        if owns_driver {
            self.define_operands(driver, &name);
            self.declare_net(net);
            self.drive(&name, driver, None);
        } else {
            self.define(driver, &name);
            self.declare_net(net);
            let value = self.value(driver);
            value.between(&format!("assign {name} = "), ";").write_line(&mut self.section.logic, INDENT);
        }
    }

    pub(super) fn register(&mut self, index: usize) {
        let (register, Some(update)) = (&self.netlist.registers[index], &self.plan.updates[index]) else { return };
        let (reset, enable, value, stem) = (update.reset, update.enable, update.value, flatten(&register.path));
        self.declare_net(register.q);
        if self.lacks_wire(value) {
            self.define_operands(value, &stem);
            let name = self.add_wire(value, &format!("{stem}_next"));
            self.drive(&name, value, Some(self.netlist.nets[register.q].node));
        }
        [value].into_iter().chain(enable).for_each(|id| self.define(id, &stem));

        let assignment = format!("{} <= ", self.plan.net_names[register.q]);
        let mut statement = self.value(value).between(&assignment, ";");
        if let Some(enable) = enable {
            statement = Text::separated(vec![self.value(enable).between("if (", ")"), statement], "");
        }
        let reset =
            reset.map(|(signal, value)| (self.read_all(signal), self.definition(value).between(&assignment, ";")));
        let initial = number(self.netlist.nets[register.q].width, &register.initial);
        let initial = Text::from(format!("{} = {initial};", self.plan.net_names[register.q]));
        let clocked = self.clocked(self.netlist.driver(register.clock));
        initial.write_line(&mut clocked.initials, 2 * INDENT);
        statement.write_line(&mut clocked.updates, 2 * INDENT);
        if let Some((signal, statement)) = reset {
            clocked.reset = Some(signal);
            statement.write_line(&mut clocked.resets, 3 * INDENT);
        }
    }

    fn clocked(&mut self, clock: Id) -> &mut Clocked {
        let (clock, blocks) = (self.read_all(clock), &mut self.section.clocked);
        let index = blocks.iter().position(|block| block.clock == clock).unwrap_or(blocks.len());
        if index == blocks.len() {
            blocks.push(Clocked { clock, ..Clocked::default() });
        }
        &mut blocks[index]
    }

    pub(super) fn instance(&mut self, index: usize, child: &Interface) {
        let pins = &self.netlist.instances[index].pins;
        assert_eq!(pins.len(), child.ports.len(), "an instance has a pin for each port of its module");
        let mut text = format!("    {} {} (\n", child.module, self.plan.instance_names[index]);
        let column = child.ports.iter().map(String::len).max().unwrap_or(0);
        for (position, (&pin, port)) in pins.iter().zip(&child.ports).enumerate() {
            let net = &self.netlist.nets[pin];
            let connection = if net.role == Role::InstanceOutput {
                self.read(net.node, 0, 0).into()
            } else {
                self.define(self.netlist.driver(pin), &flatten(&net.path));
                self.value(self.netlist.driver(pin))
            };
            let close = if position + 1 < pins.len() { ")," } else { ")" };
            connection.between(&format!(".{port:column$} ("), close).write_line(&mut text, 2 * INDENT);
        }
        self.section.add_paragraph(&(text + "    );\n"));
    }

    fn lacks_wire(&self, id: Id) -> bool {
        self.plan.named[id] && self.plan.owner[id].is_none() && !self.made_up.contains_key(&id)
    }

    fn define_operands(&mut self, id: Id, stem: &str) {
        self.netlist.graph.node(id).for_each_operand(|operand| self.define(operand, stem));
    }

    /// Makes the wires that printing a value needs, operands first, with names that start with `stem`.
    fn define(&mut self, root: Id, stem: &str) {
        let (graph, mut stack) = (&self.netlist.graph, vec![(root, false)]);
        while let Some((id, has_operands)) = stack.pop() {
            if has_operands {
                let name = self.add_wire(id, &format!("{stem}_{}", kind_of(graph.node(id))));
                self.drive(&name, id, None);
            } else if self.lacks_wire(id) || !self.plan.named[id] {
                stack.extend(self.lacks_wire(id).then_some((id, true)));
                let first = stack.len();
                graph.node(id).for_each_operand(|operand| stack.push((operand, false)));
                stack[first..].reverse();
            }
        }
    }

    /// Prints a node's definition as what drives `name`. For a register's next value, `hold` is its present one.
    fn drive(&mut self, name: &str, id: Id, hold: Option<Id>) {
        if !self.plan.procedural[id] {
            let definition = self.definition(id).between(&format!("assign {name} = "), ";");
            return definition.write_line(&mut self.section.logic, INDENT);
        }
        let target = Target { name, default: hold.filter(|&hold| self.can_choose(id, hold)) };
        let mut text = String::from("    always @* begin\n");
        if let Some(default) = target.default {
            self.value(default).between(&format!("{name} = "), ";").write_line(&mut text, 2 * INDENT);
        }
        self.choose(&mut text, 2 * INDENT, "", id, &target);
        self.section.add_paragraph(&(text + "    end\n"));
    }

    /// Whether a choice is spelled out as statements within the block of the choice above it.
    fn is_nested_choice(&self, id: Id) -> bool {
        !self.plan.named[id] && matches!(self.netlist.graph.node(id), Node::Mux { .. } | Node::Case { .. })
    }

    fn can_choose(&self, choice: Id, wanted: Id) -> bool {
        let leads_there = |id: Id| id == wanted || (self.is_nested_choice(id) && self.can_choose(id, wanted));
        match self.netlist.graph.node(choice) {
            &Node::Mux { if_true, if_false, .. } => leads_there(if_true) || leads_there(if_false),
            Node::Case { arms, default, .. } => leads_there(*default) || arms.iter().any(|arm| leads_there(arm.1)),
            _ => false,
        }
    }

    /// An `if` or `case` statement, whose first line starts with `lead`.
    fn choose(&mut self, out: &mut String, indent: usize, lead: &str, id: Id, target: &Target) {
        match self.netlist.graph.node(id) {
            &Node::Mux { condition, if_true, if_false } => {
                let test = self.value(condition).between(&format!("{lead}if ("), ")");
                self.branch(out, indent, test, if_true, target);
                let is_else_if = matches!(self.netlist.graph.node(if_false), Node::Mux { .. });
                if is_else_if && self.is_nested_choice(if_false) {
                    self.choose(out, indent, "else ", if_false, target);
                } else if Some(if_false) != target.default {
                    self.branch(out, indent, "else".into(), if_false, target);
                }
            }
            Node::Case { selector, arms, default } => {
                let is_parallel = self.netlist.graph.value(*selector).is_some();
                let open = if is_parallel { "(* parallel_case *) case (" } else { "case (" };
                self.value(*selector).between(open, ")").write_line(out, indent);
                for &(key, value) in arms {
                    let label = self.value(key).between("", ":");
                    self.branch(out, indent + INDENT, label, value, target);
                }
                self.branch(out, indent + INDENT, "default:".into(), *default, target);
                Text::from("endcase").write_line(out, indent);
            }
            _ => unreachable!("only choices are written as statements"),
        }
    }

    fn branch(&mut self, out: &mut String, indent: usize, head: Text, id: Id, target: &Target) {
        if self.is_nested_choice(id) {
            head.between("", " begin").write_line(out, indent);
            self.choose(out, indent + INDENT, "", id, target);
            Text::from("end").write_line(out, indent);
        } else {
            let assignment = self.value(id).between(&format!("{} = ", target.name), ";");
            Text::separated(vec![head, assignment], "").write_line(out, indent);
        }
    }
}
