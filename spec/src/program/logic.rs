//! A dataflow graph over a program's variables, for what no single step can say.

use super::{Array, Lowering, Operand, Operation, Program, Variable};
use roce_dataflow::{Graph, Wire};
use roce_p4::Phase;
use std::cell::RefCell;

#[derive(Default)]
pub(crate) struct Logic {
    pub g: Graph,
    inputs: RefCell<Vec<(Variable, Wire)>>,
}

impl Logic {
    pub fn read(&self, program: &Program, variable: Variable) -> Wire {
        let mut inputs = self.inputs.borrow_mut();
        let number = inputs.iter().position(|&(known, _)| known == variable).unwrap_or(inputs.len());
        if number == inputs.len() {
            inputs.push((variable, self.g.input(number, program.bits(variable))));
        }
        inputs[number].1
    }

    /// Cut or extended to `bits`.
    pub fn operand(&self, program: &Program, operand: Operand, bits: u32) -> Wire {
        match operand {
            Operand::Variable(variable) => self.g.resize(self.read(program, variable), bits),
            Operand::Constant(value) => self.g.constant(bits, value),
            Operand::Parameter(_) => unreachable!("a parameter leaves its action as metadata"),
        }
    }

    pub fn lowering<'a>(&'a self, program: &'a mut Program, is_of_egress: impl Fn(Variable) -> bool) -> Lowering<'a> {
        let inputs = self.inputs.borrow();
        let mut lowering = Lowering::new(&self.g, program, |number| is_of_egress(inputs[number].0));
        inputs.iter().for_each(|&(variable, wire)| lowering.bind(wire, variable));
        lowering
    }

    /// Makes `array` work out `value` within its cycle, and write it.
    pub fn write_back(&self, program: &mut Program, value: Wire, mut array: Array) -> Array {
        array.operand =
            self.lowering(program, |_| false).operand_in(value, Phase::Ingress, &|_| true, &mut array.steps);
        Array { operations: vec![Operation::Write], ..array }
    }
}
