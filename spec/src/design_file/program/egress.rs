//! Moves to egress the tables that need it, and those that depend on them.
//!
//! Egress cannot set a header's field. Its tables work on metadata in the field's place, which the deparser writes.

use super::Result;
use super::deparser::{self, Edit};
use super::draft::Draft;
use super::order::Group;
use super::scope::Scope;
use crate::headers::{Field, UserHeader};
use crate::program::{Compute, Deparser, Egress, Node, Operand, Primitive, Program, Rename, Variable};
use std::collections::{BTreeMap, BTreeSet};

/// Gives the program its orders. `groups` are in the order that they run.
pub fn split(groups: &[Group], drafts: &[Draft], headers: &[UserHeader], scope: &mut Scope) -> Result<()> {
    let (mut order, mut written, mut header) = (Vec::new(), BTreeSet::new(), None);
    for group in groups {
        let mut used = group.reads.iter().chain(&group.writes);
        let is_late = |variable: &&Variable| **variable != Variable::Dropped && written.contains(*variable);
        let cause = (group.reads.iter().find(|read| matches!(read, Variable::QueueBytes | Variable::QueueFrames)))
            .or_else(|| group.writes.iter().find(|it| matches!(it, Variable::Header(field) if !field.is_writable())))
            .or_else(|| used.find(is_late));
        let Some(&cause) = cause else {
            scope.program.order.extend(&group.nodes);
            continue;
        };
        check(&drafts[group.table], &scope.name_of(cause), headers, &mut header)?;
        order.extend(&group.nodes);
        written.extend(&group.writes);
    }
    if order.is_empty() {
        return Ok(());
    }

    let mut values = BTreeMap::new();
    for variable in written {
        let Variable::Header(field) = variable else { continue };
        let name = scope.name_of(variable);
        values.insert(field, scope.program.declare(name, field.bits()));
    }
    let program = &mut scope.program;
    let in_place = |variable| if let Variable::Header(field) = variable { values.get(&field).copied() } else { None };
    order.iter().for_each(|&node| rename(node, Rename(&|variable| in_place(variable).unwrap_or(variable)), program));
    for (&field, &value) in &values {
        order.insert(0, Node::Compute(program.computes.len()));
        program.computes.push(Compute::copy(program, value, Operand::Variable(Variable::Header(field))));
    }
    program.egress = Some(Egress { order, deparser: Deparser::of_length(Operand::Variable(Variable::Length)) });
    deparser::add(Edit { values, header: header.map(|number| (number, &headers[usize::from(number)])) }, scope);
    Ok(())
}

fn rename(node: Node, rename: Rename, program: &mut Program) {
    match node {
        Node::Table(index) => program.tables[index] = rename.table(program.tables[index].clone()),
        Node::Array(index) => program.arrays[index] = rename.array(program.arrays[index].clone()),
        Node::Hash(index) => program.hashes[index] = rename.hash(program.hashes[index].clone()),
        Node::Compute(index) => program.computes[index] = rename.compute(program.computes[index].clone()),
        Node::Balancer => {}
    }
}

/// Refuses what egress cannot do. `changed` is the design's own header that it changes.
fn check(draft: &Draft, cause: &str, headers: &[UserHeader], changed: &mut Option<u8>) -> Result<()> {
    let why = format!("`{}` runs at egress, since it uses `{cause}`", draft.name);
    if draft.learning.is_some() || draft.steps().any(|step| step.learn.is_some()) {
        return Err(draft.table.origin.key_error(format!("{why}, where nothing is learned"), "learn in other tables"));
    }
    for action in &draft.actions {
        let steps = action.steps.iter().flat_map(|step| step.primitives.iter().map(move |it| (it, step.origin)));
        for (primitive, origin) in steps {
            let refuse = |reason: &str, help: &str| Err(origin.error(format!("{why}, and {reason}"), help));
            match (primitive, primitive.writes()[0]) {
                (Primitive::Drop(_), _) | (_, Variable::Metadata(_) | Variable::Header(Field::IpEcn)) => {}
                (_, Variable::Header(field @ (Field::User { header, .. } | Field::UserValid(header)))) => {
                    if *changed.get_or_insert(header) != header {
                        return refuse("egress changes only one of a design's own headers", "merge them, or use P4");
                    }
                    if field == Field::UserValid(header) && headers[usize::from(header)].bytes % 2 == 1 {
                        return refuse(
                            "checksums cannot be kept right across an odd number of bytes",
                            "add a field of 8 bits",
                        );
                    }
                }
                (_, Variable::Header(field))
                    if (0..).zip(headers).any(|(number, header)| {
                        header.after.field() == field && action.writes(Variable::Header(Field::UserValid(number)))
                    }) => {}
                _ => return refuse("this step cannot", "move it to a table that does not need egress"),
            }
        }
    }
    Ok(())
}
