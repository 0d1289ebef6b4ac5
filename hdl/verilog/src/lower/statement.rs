//! Runs statements symbolically: loops unroll, and branches become multiplexers and cases.

use std::collections::{BTreeMap, BTreeSet};
use std::slice;

use num_bigint::BigUint;
use rust_hdl_core::ast::{
    VerilogBlockOrConditional, VerilogConditional, VerilogExpression as Expression, VerilogLink, VerilogMatch,
    VerilogStatement as Statement,
};

use super::expression::Value;
use super::paths::pattern_number;
use super::{Assigned, Lowering};
use crate::error::Fault;
use crate::graph::{Id, NetId, mask};
use crate::netlist::{Role, display_path};

/// What one branch assigns.
pub(super) type Changes = BTreeMap<NetId, Assigned>;

/// What a comment says. `#[hdl_gen]` passes macros on as their source text, also those that only simulation runs.
fn comment_text(text: &str) -> Option<String> {
    match text.split_once('!').map(|(name, rest)| (name.trim(), rest)) {
        Some(("println" | "assert", _)) => None,
        Some(("comment", rest)) => Some(rest.trim_start_matches([' ', '\n', '(', '"']).to_owned()),
        _ => Some(text.to_owned()),
    }
}

impl Lowering {
    pub(super) fn block(&mut self, statements: &[Statement]) -> Result<(), Fault> {
        statements.iter().try_for_each(|statement| self.statement(statement))
    }

    fn statement(&mut self, statement: &Statement) -> Result<(), Fault> {
        self.target = None;
        self.position += 1;
        match statement {
            Statement::Assignment(target, value) => self.assignment(target, value),
            Statement::SliceAssignment { base, width, offset, replacement } => {
                self.field_assignment(base, *width as u32, offset, replacement)
            }
            Statement::If(conditional) => self.conditional(conditional),
            Statement::Match(choice) => self.choice(choice),
            Statement::Loop(repeat) => (repeat.from.as_usize()..repeat.to.as_usize()).try_for_each(|index| {
                self.loops.push((repeat.index.clone(), index));
                self.block(&repeat.block)?;
                self.loops.pop();
                Ok(())
            }),
            Statement::Link(links) => links.iter().try_for_each(|link| self.link(link)),
            Statement::Macro(statements) => self.block(statements),
            Statement::Comment(text) => {
                self.netlist.comments.extend(comment_text(text).map(|text| (self.position, text)));
                Ok(())
            }
        }
    }

    fn start_assigning(&mut self, target: &Expression) -> Result<NetId, Fault> {
        let Expression::Signal(text) = target else { return Err(self.invalid("only a signal can be assigned")) };
        let net = self.resolve(text)?;
        self.target = Some(net);
        // A reset at the end of a block does not move a register away from its logic.
        if !self.in_reset {
            self.netlist.nets[net].position = self.position;
        }
        match self.netlist.nets[net].role {
            Role::Output | Role::Wire | Role::PartInput | Role::Temporary => Ok(net),
            _ => Err(self.invalid("it is driven from elsewhere and cannot be assigned here")),
        }
    }

    fn record(&mut self, net: NetId, assigned: Assigned) {
        self.undo_log.push((net, self.assigned[net].replace(assigned)));
    }

    fn assignment(&mut self, target: &Expression, value: &Expression) -> Result<(), Fault> {
        let net = self.start_assigning(target)?;
        let value = self.sized(value, self.netlist.nets[net].width)?;
        self.record(net, Assigned { value, missing: BigUint::ZERO });
        Ok(())
    }

    fn field_assignment(
        &mut self,
        target: &Expression,
        width: u32,
        offset: &Expression,
        value: &Expression,
    ) -> Result<(), Fault> {
        let net = self.start_assigning(target)?;
        let Value::Number(low, _) = self.expression(offset)? else {
            return Err(self.invalid("a field is assigned at a varying offset"));
        };
        let low = self.within(low, width, self.netlist.nets[net].width)?;
        let (field, before) = (self.sized(value, width)?, self.current(net));
        let value = self.netlist.graph.splice(before.value, low, field);
        let filled = &before.missing & (mask(width) << low);
        self.record(net, Assigned { value, missing: before.missing ^ filled });
        Ok(())
    }

    fn link(&mut self, link: &VerilogLink) -> Result<(), Fault> {
        let (field, from, to) = match link {
            VerilogLink::Forward(ends) => (&ends.my_name, &ends.owner_name, &ends.other_name),
            VerilogLink::Backward(ends) => (&ends.my_name, &ends.other_name, &ends.owner_name),
            VerilogLink::Bidirectional(ends) => {
                return Err(Fault::invalid(&display_path(&ends.owner_name), "bidirectional links are not supported"));
            }
        };
        self.assignment(&Expression::Signal(format!("{to}{field}")), &Expression::Signal(format!("{from}{field}")))
    }

    /// Runs statements, undoes them, and says what they assigned.
    fn branch(&mut self, statements: &[Statement]) -> Result<Changes, Fault> {
        let start = self.undo_log.len();
        self.block(statements)?;
        let mut changes = Changes::new();
        for (net, before) in self.undo_log.drain(start..).rev() {
            if let Some(after) = std::mem::replace(&mut self.assigned[net], before) {
                changes.entry(net).or_insert(after);
            }
        }
        Ok(changes)
    }

    /// Gives each signal that any branch assigns the value that `pick` makes of the branches' values.
    pub(super) fn join(&mut self, branches: &[Changes], pick: impl Fn(&mut Self, NetId, &[Id]) -> Id) {
        let nets: BTreeSet<NetId> = branches.iter().flat_map(Changes::keys).copied().collect();
        for net in nets {
            let (mut values, mut missing) = (Vec::with_capacity(branches.len()), BigUint::ZERO);
            for branch in branches {
                let assigned = branch.get(&net).cloned().unwrap_or_else(|| self.current(net));
                values.push(assigned.value);
                missing |= assigned.missing;
            }
            let value = pick(self, net, &values);
            self.record(net, Assigned { value, missing });
        }
    }

    fn conditional(&mut self, conditional: &VerilogConditional) -> Result<(), Fault> {
        let test = self.sized(&conditional.test, 1)?;
        let otherwise = match &conditional.otherwise {
            VerilogBlockOrConditional::Block(statements) => statements.as_slice(),
            VerilogBlockOrConditional::Conditional(statement) => slice::from_ref(statement.as_ref()),
            VerilogBlockOrConditional::None => &[],
        };
        // The branch not taken may name things that do not exist, such as `lanes[i - 1]` when `i` is 0.
        if self.netlist.graph.value(test).is_some() {
            return self.block(if self.netlist.graph.is_zero(test) { otherwise } else { &conditional.then });
        }
        let outer = self.in_reset;
        self.in_reset |= self.netlist.is_reset(test);
        let then = self.branch(&conditional.then)?;
        self.in_reset = outer;
        let branches = [then, self.branch(otherwise)?];
        self.join(&branches, |this, _, values| this.netlist.graph.mux(test, values[0], values[1]));
        Ok(())
    }

    fn choice(&mut self, choice: &VerilogMatch) -> Result<(), Fault> {
        let selector = self.expression(&choice.test)?;
        let selector = self.with_own_width(selector)?;
        let (mut keys, mut branches) = (Vec::new(), Vec::new());
        for case in &choice.cases {
            branches.push(self.branch(&case.block)?);
            if case.condition == "default" {
                break;
            }
            keys.push(self.pattern(&case.condition, self.netlist.graph.width(selector))?);
        }
        if keys.iter().any(|&key| self.is_one_hot(key)) {
            self.join_one_hot(selector, &keys, &branches);
            return Ok(());
        }
        // Rust has checked that a `match` with no default covers every variant. The codes that are left over cannot
        // occur, and keep the signal's earlier value or else take the last arm's.
        let has_default = branches.len() > keys.len();
        self.join(&branches, |this, net, values| {
            let earlier = this.assigned[net].as_ref().filter(|earlier| !has_default && earlier.missing.bits() == 0);
            let default = earlier.map_or(values[values.len() - 1], |earlier| earlier.value);
            this.netlist.graph.case(selector, keys.iter().copied().zip(values.iter().copied()).collect(), default)
        });
        Ok(())
    }

    fn pattern(&mut self, text: &str, width: u32) -> Result<Id, Fault> {
        let value = match (pattern_number(text), self.listed_constant(text)) {
            (Some(number), _) => Value::number(number),
            (None, Some(place)) => Value::Number(self.constants[place], Some(place)),
            (None, None) => {
                let net = &self.netlist.nets[self.resolve(text)?];
                if net.role != Role::Constant || !text.contains('$') {
                    return Err(Fault::Unresolved(display_path(text)));
                }
                Value::Bits(net.node)
            }
        };
        self.with_width(value, width)
    }
}
