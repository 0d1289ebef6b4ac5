//! A register array: numbers that frames read and change.

use super::compute::Compute;
use super::staging::Staging;
use super::values::{Destination, Layout, Source, Tests};
use roce_spec::program::{self, Operand, Operation, ones};
use roce_spec::registers::BitField;

#[derive(Clone)]
pub(super) struct Array {
    numbers: Vec<u64>,
    mask: u64,
    stored: Option<Destination>,
    steps: Vec<Compute>,
    conditions: Tests,
    operations: Vec<Operation>,
    selector: Source,
    index: Source,
    operand: Source,
    expected: Source,
    old: Option<Destination>,
    new: Option<Destination>,
}

impl Array {
    pub fn new(layout: &Layout, array: &program::Array) -> Self {
        let source = |operand| layout.source(operand, None);
        Self {
            numbers: vec![0; 1 << array.index_bits],
            mask: ones(array.bits) as u64,
            stored: array.stored.map(|variable| layout.destination(variable)),
            steps: array.steps.iter().map(|step| Compute::new(layout, step)).collect(),
            conditions: layout.tests(&array.conditions),
            operations: array.operations.clone(),
            selector: source(array.selector.map_or(Operand::Constant(1), Operand::Variable)),
            index: source(array.index),
            operand: source(array.operand),
            expected: source(array.expected),
            old: array.old.map(|variable| layout.destination(variable)),
            new: array.new.map(|variable| layout.destination(variable)),
        }
    }

    /// Says whether the frame used a number.
    pub fn apply(&mut self, values: &mut [u128]) -> bool {
        let index = self.index.get(values) as usize % self.numbers.len();
        self.stored.into_iter().for_each(|stored| stored.set(values, self.numbers[index].into()));
        self.steps.iter().for_each(|step| step.apply(values));
        let selected = usize::try_from(self.selector.get(values)).ok().and_then(|selector| selector.checked_sub(1));
        let operation =
            selected.and_then(|position| self.operations.get(position)).filter(|_| self.conditions.hold(values));
        let Some(operation) = operation else { return self.stored.is_some() };
        let [operand, expected] = [self.operand, self.expected].map(|source| source.get(values) as u64);
        let (old, new) = self.operate(index, *operation, operand, expected);
        for (destination, value) in [(self.old, old), (self.new, new)] {
            if let Some(destination) = destination {
                destination.set(values, value.into());
            }
        }
        true
    }

    /// Gives the number from before and after.
    #[inline]
    pub fn operate(&mut self, index: usize, operation: Operation, operand: u64, expected: u64) -> (u64, u64) {
        let (old, operand, expected) = (self.numbers[index], operand & self.mask, expected & self.mask);
        let new = match operation {
            Operation::Write => operand,
            Operation::Add => old.wrapping_add(operand) & self.mask,
            Operation::Min => old.min(operand),
            Operation::Max => old.max(operand),
            Operation::WriteIfEqual if old == expected => operand,
            Operation::WriteIfEqual | Operation::Read => old,
        };
        self.numbers[index] = new;
        (old, new)
    }

    /// Stores `written`, or else gives the number.
    pub fn access(&mut self, index: u32, written: Option<Staging>) -> Option<Staging> {
        let index = index as usize % self.numbers.len();
        let Some(staged) = written else {
            return Some(Staging {
                entry: BitField::ENTRY_VALID.place(1),
                data: u128::from(self.numbers[index]).into(),
                ..Staging::default()
            });
        };
        self.numbers[index] = staged.data.low() as u64 & self.mask;
        None
    }
}
