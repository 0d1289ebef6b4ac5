//! Paths through the program. A branch copies the present one, and where paths meet, multiplexers join their variables.

use super::Evaluator;
use super::packet_in::Cursor;
use super::types::Type;
use super::value::{Data, Place, Storage};
use crate::error::Result;
use roce_dataflow::{Graph, Wire};
use std::collections::BTreeMap;

/// The variables that no program can name, by their place at the start of the store.
pub(super) mod slot {
    /// `exit` has run.
    pub const EXITED: usize = 0;
    /// `clone` has run, with this session and field list. The list's ninth bit says that there is none.
    pub const CLONED: usize = 1;
    pub const SESSION: usize = 2;
    pub const FIELD_LIST: usize = 3;
    /// `truncate` has run, with this length.
    pub const TRUNCATED: usize = 4;
    pub const KEPT_BYTES: usize = 5;
    pub const PARSER_ERROR: usize = 6;
    pub const WIDTHS: [u32; 7] = [1, 1, 32, 9, 1, 32, super::super::types::ENUM_BITS];
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Jump {
    Return,
    Break,
    Continue,
    Reject,
}

/// A table or a register that a frame can use only once, or at only one index.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Use {
    Table(usize),
    Register(usize, Wire),
}

#[derive(Clone)]
pub(super) struct Path {
    /// Whether a frame takes it.
    pub guard: Wire,
    /// The wires of all variables in scope.
    pub store: Vec<Wire>,
    /// The slots that hold the next index of a stack.
    pub stack_slots: Vec<usize>,
    /// What its frames may have used, each with whether they all have.
    pub uses: BTreeMap<Use, bool>,
    /// No frame has more valid header bytes than it came with and these.
    pub gained_bytes: u32,
    /// While the parser runs.
    pub cursor: Option<Cursor>,
}

impl Path {
    pub fn new(g: &Graph) -> Self {
        let store = slot::WIDTHS.map(|bits| g.constant(bits, 0)).into();
        Self {
            guard: g.flag(true),
            store,
            stack_slots: Vec::new(),
            uses: BTreeMap::new(),
            gained_bytes: 0,
            cursor: None,
        }
    }

    /// Ends the variables from this slot on.
    pub fn truncate(&mut self, slots: usize) {
        self.store.truncate(slots);
        self.stack_slots.retain(|&slot| slot < slots);
    }
}

impl Evaluator<'_, '_> {
    pub(super) fn is_reached(&self) -> bool {
        self.g.value(self.path.guard) != Some(0)
    }

    /// Whether a frame gets to the present statement at all.
    pub(super) fn guard(&self) -> Wire {
        self.g.and(self.caller_guard, self.path.guard)
    }

    /// Zeros, with every header invalid.
    pub(super) fn zeros(&self, ty: &Type) -> Data {
        self.spend(ty.size());
        Data { ty: ty.clone(), wires: ty.widths().into_iter().map(|bits| self.g.constant(bits, 0)).collect() }
    }

    /// A new variable.
    pub(super) fn allocate(&mut self, Data { ty, wires }: Data, storage: Storage) -> Place {
        let (first, slots) = (self.path.store.len(), &mut self.path.stack_slots);
        ty.visit(first, &mut |part, offset| slots.extend(matches!(part, Type::Stack(..)).then_some(offset)));
        self.spend(ty.size());
        self.path.store.extend(wires);
        Place::new(ty, storage, first, self.g.flag(true))
    }

    /// The frames of the present path for which `condition` holds.
    pub(super) fn fork(&self, condition: Wire) -> Path {
        self.spend(self.path.store.len() + self.path.uses.len() + self.path.cursor.as_ref().map_or(0, Cursor::size));
        Path { guard: self.g.and(self.path.guard, condition), ..self.path.clone() }
    }

    /// Evaluates each branch that can be taken, by its number. Exactly one of the conditions holds for each frame.
    pub(super) fn branch(
        &mut self,
        conditions: &[Wire],
        evaluate: &mut dyn FnMut(&mut Self, usize) -> Result<()>,
    ) -> Result<()> {
        let (before, mut ends, mut has_jumped) = (self.fork(self.g.flag(true)), Vec::new(), false);
        for (number, &condition) in conditions.iter().enumerate().filter(|(_, it)| self.g.value(**it) != Some(0)) {
            self.spend(before.store.len());
            let guard = self.g.and(before.guard, condition);
            self.path = Path { guard, ..before.clone() };
            evaluate(self, number)?;
            has_jumped |= self.path.guard != guard;
            ends.push((condition, self.fork(self.g.flag(true))));
        }
        self.join(ends);
        self.path.truncate(before.store.len());
        if !has_jumped {
            self.path.guard = before.guard;
        }
        Ok(())
    }

    /// The frames for which `condition` holds leave the present path.
    pub(super) fn jump(&mut self, kind: Jump, condition: Wire) {
        if self.g.value(self.g.and(self.path.guard, condition)) != Some(0) {
            self.jumps.push((kind, self.fork(condition)));
            self.path.guard = self.g.and(self.path.guard, self.g.not(condition));
        }
    }

    /// Takes back the paths that have jumped to here, among the jumps from `first` on.
    pub(super) fn land(&mut self, kind: Jump, first: usize) {
        let (landed, others): (Vec<_>, _) = self.jumps.split_off(first).into_iter().partition(|(own, _)| *own == kind);
        self.jumps.extend(others);
        if !landed.is_empty() {
            let paths = landed.into_iter().map(|(_, path)| path).chain([self.fork(self.g.flag(true))]);
            self.join(paths.map(|path| (path.guard, path)).collect());
        }
    }

    /// Goes on with all these paths as one. Each comes with a condition that tells it from the others.
    pub(super) fn join(&mut self, mut paths: Vec<(Wire, Path)>) {
        let g = self.g;
        paths.retain(|(_, path)| g.value(path.guard) != Some(0));
        let Some((_, first)) = paths.first() else { return self.path.guard = g.flag(false) };
        let mut joined = first.clone();
        joined.truncate(paths.iter().map(|(_, path)| path.store.len()).min().unwrap_or(0));
        for (slot, wire) in joined.store.iter_mut().enumerate() {
            if paths.iter().any(|(_, path)| path.store[slot] != *wire) && self.check_limits(Default::default()).is_ok()
            {
                self.spend(paths.len() * paths.len() / 4);
                *wire = g.one_of(&Vec::from_iter(paths.iter().map(|(condition, path)| (*condition, path.store[slot]))));
            }
        }
        let is_certain = |used| paths.iter().all(|(_, path)| path.uses.get(used) == Some(&true));
        joined.uses =
            paths.iter().flat_map(|(_, path)| path.uses.keys()).map(|used| (*used, is_certain(used))).collect();
        joined.gained_bytes = paths.iter().map(|(_, path)| path.gained_bytes).max().unwrap_or(0);
        joined.guard = g.any(&Vec::from_iter(paths.iter().map(|(_, path)| path.guard)));
        let cursors = paths.iter().map(|(condition, path)| Some((*condition, path.cursor.as_ref()?)));
        joined.cursor = cursors.collect::<Option<Vec<_>>>().map(|cursors| Cursor::join(g, &cursors));
        self.path = joined;
    }
}
