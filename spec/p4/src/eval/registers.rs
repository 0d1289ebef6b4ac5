//! Registers and counters. All that a frame does to one is a single read, change and write at one index.

use super::Evaluator;
use super::path::Use;
use crate::error::Result;
use crate::pipeline::{Register, Source, Update};
use crate::sources::Span;
use roce_dataflow::{Graph, Wire};

pub(super) const MAX_SIZE: u32 = 1 << 16;
pub(super) const MAX_REGISTER_BITS: u32 = 64;

pub(super) struct Array {
    register: Register,
    /// The index of each access that can be a frame's first, with whether a frame gets there.
    indices: Vec<(Wire, Wire)>,
    /// The number as the accesses so far have left it.
    value: Wire,
}

/// What a register is declared as.
#[derive(Clone, Copy)]
pub(super) struct Shape<'s> {
    pub name: &'s str,
    pub bits: u32,
    pub size: u32,
    pub is_internal: bool,
}

/// A frame's access to a register.
#[derive(Clone, Copy)]
pub(super) struct Access {
    number: usize,
    is_in_range: Wire,
}

impl Array {
    pub fn finish(self, g: &Graph) -> Register {
        let index_bits = self.register.size.next_power_of_two().ilog2();
        let indices = self.indices.iter().map(|&(guard, index)| (guard, g.resize(index, index_bits)));
        Register { index: g.one_of(&Vec::from_iter(indices)), ..self.register }
    }
}

impl Evaluator<'_, '_> {
    pub(super) fn access(
        &mut self,
        Shape { name, bits, size, is_internal }: Shape,
        index: Wire,
        at: Span,
    ) -> Result<Access> {
        let (g, phase, guard) = (self.g, self.phase, self.guard());
        self.spend(self.registers.len() + self.path.uses.len());
        let number =
            self.registers.iter().position(|known| known.register.name == name).unwrap_or(self.registers.len());
        if number == self.registers.len() {
            let value = self.input(Source::Stored(number), bits);
            let update = Update::Write { when: g.flag(false), value };
            let register = Register { name: name.into(), at, phase, bits, size, index, update, is_internal };
            self.registers.push(Array { register, indices: Vec::new(), value });
        }
        let (array, index) = (&mut self.registers[number], g.resize(index, g.significant_bits(index)));
        if array.register.phase != phase {
            let help =
                "ingress and egress run at different times: keep a register in each, and pass values in metadata";
            return at.fail(format!("`{name}` is used in both ingress and egress"), help);
        }
        if (array.register.bits, array.register.size) != (bits, size) {
            return at.fail(format!("there are two things called `{name}`"), "rename one");
        }
        if self
            .path
            .uses
            .keys()
            .any(|used| matches!(*used, Use::Register(own, other) if own == number && other != index))
        {
            let help =
                "a frame has one index in each register: compute it first, use `else`, or declare a second register";
            return at.fail(format!("`{name}` may already have been used at another index"), help);
        }
        if self.path.uses.insert(Use::Register(number, index), true) != Some(true) {
            array.indices.push((guard, index));
        }
        Ok(Access { number, is_in_range: g.less(index, g.constant(32, size.into())) })
    }

    /// An index that is out of range reads 0, and writes nothing.
    pub(super) fn stored(&self, access: Access) -> Wire {
        self.g.gate(access.is_in_range, self.registers[access.number].value)
    }

    pub(super) fn store(&mut self, access: Access, condition: Wire, new: Wire) {
        let (g, writes) = (self.g, self.g.all(&[self.guard(), access.is_in_range, condition]));
        let array = &mut self.registers[access.number];
        if let Update::Write { when, value } = &mut array.register.update {
            *value = if g.value(*when) == Some(0) { new } else { g.select(writes, new, *value) };
            *when = g.or(*when, writes);
        }
        array.value = g.select(writes, new, array.value);
    }

    /// For a counter, which nothing reads.
    pub(super) fn increase(&mut self, access: Access, by: Wire) {
        let (g, adds) = (self.g, self.g.and(self.guard(), access.is_in_range));
        let update = &mut self.registers[access.number].register.update;
        *update = match *update {
            Update::Add { when, amount } => {
                Update::Add { when: g.or(when, adds), amount: g.sum(&[g.gate(when, amount), g.gate(adds, by)], 32) }
            }
            Update::Write { .. } => Update::Add { when: adds, amount: by },
        };
    }
}
