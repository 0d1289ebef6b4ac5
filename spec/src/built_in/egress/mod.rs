//! What the built-in program does at egress: in-band telemetry, and the headers of trimmed frames.

mod int;
mod metadata;
mod report;
mod trim;

use crate::program::{Array, Edits, Logic, Lowering, Node, Operation, Program, Variable};
use crate::settings::Settings;
use roce_dataflow::Wire;
use roce_p4::Phase;
use std::collections::BTreeSet;

/// What goes into the program beside the deparser.
#[derive(Default)]
struct Effects {
    counts: Vec<Count>,
    /// What ingress sets last.
    assignments: Vec<(Variable, Wire)>,
}

/// An addition to a number that lasts from frame to frame, whose value from before goes to `old`.
struct Count {
    old: Variable,
    index: Wire,
    amount: Wire,
}

/// Adds INT and trimming behind all that `program` does.
pub(crate) fn add_egress(settings: &Settings, program: &mut Program) {
    if settings.int.is_none() && settings.trim.is_none() {
        return;
    }
    let variables = settings.int.as_ref().map(|_| int::Variables::declare(program));
    let (logic, mut effects) = (Logic::default(), Effects::default());
    let mut edits = Edits::new(&logic, program);
    let is_trimmed = settings.trim.map_or(logic.g.flag(false), |trim| trim::is_trimmed(&edits, trim, settings));
    if let Some((int, variables)) = settings.int.as_ref().zip(variables) {
        int::add(&mut edits, &mut effects, int, settings, variables, is_trimmed);
    }
    settings.trim.into_iter().for_each(|trim| trim::add(&mut edits, trim, is_trimmed));
    let ip_offset = edits.network(0);
    let deparser = edits.finish(ip_offset);

    let mut late = BTreeSet::from_iter(effects.counts.iter().map(|count| count.old));
    late.insert(Variable::Length);
    late.extend(program.egress_order().iter().flat_map(|&node| program.uses(node).writes));
    // Trimming alone needs nothing worked out at ingress.
    let is_late =
        |it: Variable| settings.int.is_none() || it != Variable::Dropped && (it.is_of_copy() || late.contains(&it));
    let mut lowering = logic.lowering(program, is_late);
    effects.counts.iter().for_each(|count| count.lower(logic.g.bits(count.index), &mut lowering));
    let deparser = deparser.map(|wire| lowering.operand(wire, Phase::Egress));
    effects.assignments.iter().for_each(|&(variable, wire)| lowering.assign(variable, wire, Phase::Ingress));
    lowering.finish(deparser);
}

impl Count {
    fn lower(&self, index_bits: u32, lowering: &mut Lowering) {
        let Variable::Metadata(number) = self.old else { return };
        let [index, operand] = [self.index, self.amount].map(|wire| lowering.operand(wire, Phase::Egress));
        let named = &lowering.program.metadata[number];
        let (array, operations) = (Array::new(&named.name, named.bits, index_bits), vec![Operation::Add]);
        lowering.push(Node::Array(lowering.program.arrays.len()), Phase::Egress);
        lowering.program.arrays.push(Array {
            is_internal: true,
            operations,
            index,
            operand,
            old: Some(self.old),
            ..array
        });
    }
}
