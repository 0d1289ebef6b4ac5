//! Lets the checkpointer read and restore the register arrays that it saves, in cycles in which nothing else is
//! launched.

use crate::signals::{ArrayAccess, ArrayResult};
use crate::unit::Context;
use roce_spec::feram::SavedArray;
use roce_spec::program::Array;
use roce_spec::schedule::STAGE;
use roce_verilog::{Module, Sig};

pub(super) struct CheckpointPort<'m> {
    m: &'m Module,
    arrays: &'m [SavedArray],
    access: ArrayAccess<'m>,
    /// The access is at the start of the present stage.
    arrives: Sig<'m>,
    taken: Sig<'m>,
    done: Sig<'m>,
    found: Vec<Sig<'m>>,
}

/// What a frame gives an array: the index in its cycle 0, and the rest in cycle 2.
pub(super) struct Use<'m> {
    pub index: Sig<'m>,
    pub operations: Sig<'m>,
    pub operand: Sig<'m>,
}

pub(crate) fn saved_arrays(cx: Context<'_>) -> &[SavedArray] {
    cx.design.checkpoint().map_or(&[], |layout| &layout.arrays)
}

impl<'m> CheckpointPort<'m> {
    /// `is_taken` says that this cycle's launch is a frame's or the bus's.
    pub fn new(m: &'m Module, cx: Context<'m>, access: ArrayAccess<'m>, is_taken: Sig<'m>) -> Self {
        let arrays = saved_arrays(cx);
        let arrives = m.reg("s0_checkpoint", 1, 0);
        arrives.set(access.valid & !is_taken & !arrives);
        let done = m.delay_flag("checkpointing", arrives, cx.design.schedule().launch_to_admission as u32 - 2);
        Self { m, arrays, access, arrives: *arrives, taken: *arrives, done, found: Vec::new() }
    }

    pub fn end_stage(&mut self, number: usize) {
        self.arrives = self.m.delay_flag(&format!("s{}_checkpoint", number + 1), self.arrives, STAGE as u32);
    }

    fn find(&self, number: usize) -> Option<(usize, &'m SavedArray)> {
        self.arrays.iter().enumerate().find(|(_, saved)| saved.number == number)
    }

    /// The array as it must be built, with the operation that restores it.
    pub fn shape(&self, number: usize, array: &Array) -> Array {
        let mut shape = array.clone();
        let merge = self.find(number).map(|(_, saved)| saved.merge);
        shape.operations.extend(merge.filter(|merge| !array.operations.contains(merge)));
        shape
    }

    /// A frame's use of an array of this `shape`, multiplexed with the checkpointer's. `old` is the array's output.
    pub fn share(&mut self, number: usize, shape: &Array, old: Sig<'m>, frame: Use<'m>) -> Use<'m> {
        let Some((place, saved)) = self.find(number) else { return frame };
        let (m, access, name) = (self.m, self.access, format!("array_{}_checkpoint", shape.name));
        let begins = m.wire(&name, self.arrives & access.array.eq(place as u64));
        let acts = m.delay_flag(&name, begins, 2);
        self.found.push(m.flop_if(&format!("{name}_number"), acts, old).resize(64).gate(access.array.eq(place as u64)));
        let merge = m.concat(shape.operations.iter().map(|&operation| m.lit(1, (operation == saved.merge).into())));
        Use {
            index: begins.mux(access.index.resize(shape.index_bits), frame.index),
            operations: frame.operations.resize(merge.width()) | merge.gate(acts & access.write),
            operand: acts.mux(access.value.resize(shape.bits), frame.operand),
        }
    }

    pub fn result(self) -> ArrayResult<'m> {
        ArrayResult { taken: self.taken, done: self.done, found: self.m.or_all(self.found) }
    }
}
