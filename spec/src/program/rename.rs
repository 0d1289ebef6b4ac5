//! Replaces the variables of a program's nodes by others.

use super::{Array, Compute, Condition, Hash, Operand, Primitive, Table, Variable};

#[derive(Clone, Copy)]
pub(crate) struct Rename<'a>(pub &'a dyn Fn(Variable) -> Variable);

impl Rename<'_> {
    fn variables<'a>(self, variables: impl IntoIterator<Item = &'a mut Variable>) {
        variables.into_iter().for_each(|variable| *variable = self.0(*variable));
    }

    fn operands<'a>(self, operands: impl IntoIterator<Item = &'a mut Operand>) {
        operands.into_iter().for_each(|operand| *operand = self.operand(*operand));
    }

    pub fn operand(self, operand: Operand) -> Operand {
        operand.variable().map_or(operand, |variable| Operand::Variable(self.0(variable)))
    }

    fn conditions(self, conditions: &mut [Condition]) {
        for Condition { variable, other, .. } in conditions {
            self.variables([variable]);
            self.operands([other]);
        }
    }

    fn primitive(self, primitive: &mut Primitive) {
        let (variable, operands) = match primitive {
            Primitive::Set(variable, operand) => (Some(variable), vec![operand]),
            Primitive::Compute(variable, left, _, right) => (Some(variable), vec![left, right]),
            Primitive::Forward(operand) | Primitive::Mirror(operand) => (None, vec![operand]),
            Primitive::Drop(_) => (None, Vec::new()),
        };
        self.variables(variable);
        self.operands(operands);
    }

    pub fn table(self, mut table: Table) -> Table {
        self.variables(table.keys.iter_mut().chain(&mut table.hit));
        self.conditions(&mut table.conditions);
        table.actions.iter_mut().flat_map(|action| &mut action.steps).for_each(|step| self.primitive(step));
        if let Some(learning) = &mut table.learning {
            self.variables(learning.keys.iter_mut().chain(&mut learning.arguments));
            self.conditions(&mut learning.conditions);
        }
        table
    }

    pub fn compute(self, mut compute: Compute) -> Compute {
        self.operands(compute.operands_mut());
        self.variables([&mut compute.result]);
        compute
    }

    pub fn hash(self, mut hash: Hash) -> Hash {
        self.variables(hash.inputs.iter_mut().chain([&mut hash.output]));
        hash
    }

    pub fn array(self, mut array: Array) -> Array {
        array.steps = array.steps.into_iter().map(|step| self.compute(step)).collect();
        self.variables([&mut array.stored, &mut array.selector, &mut array.old, &mut array.new].into_iter().flatten());
        self.operands([&mut array.index, &mut array.operand, &mut array.expected]);
        self.conditions(&mut array.conditions);
        array
    }
}
