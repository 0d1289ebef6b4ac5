//! One ALU, and the turns that its groups take at it.

use super::groups::GroupState;
use super::round_robin;
use super::session::Pass;
use crate::switch::NEVER;
use roce_spec::aggregation::{FIRST_EXTENSION_DWORD, Timing};
use roce_spec::time::Cycle;
use std::collections::VecDeque;
use std::ops::Range;

pub(super) struct Reducer {
    /// A group and a pass for each turn of the round.
    turns: Vec<(usize, Pass)>,
    last_turn: usize,
    /// The passes under way, each with the cycle from which its result can be chosen.
    under_way: VecDeque<(Cycle, usize, Pass)>,
    free_from: Cycle,
    dwords_in_beat: Cycle,
    latency: Cycle,
}

impl Reducer {
    pub fn new(groups: Range<usize>, has_trees: bool, beat_bytes: u32, timing: Timing) -> Self {
        let passes = [Pass::Reduce].into_iter().chain(has_trees.then_some(Pass::Copy));
        Self {
            turns: passes.flat_map(|pass| groups.clone().map(move |group| (group, pass))).collect(),
            last_turn: 0,
            under_way: VecDeque::new(),
            free_from: 0,
            dwords_in_beat: (beat_bytes / 4).into(),
            latency: timing.reduction,
        }
    }

    /// A result is never overwritten while a port reads it.
    fn ready_from(&self, groups: &[GroupState], turn: usize) -> Cycle {
        let (group, pass) = self.turns[turn];
        let GroupState { run, read_until, .. } = &groups[group];
        let session = run.as_ref().map(|run| &run.session).filter(|session| session.is_ready(pass));
        session.map_or(NEVER, |session| read_until[session.slot_of(session.started(pass))].max(self.free_from))
    }

    pub fn choose(&self, now: Cycle, groups: &[GroupState]) -> Option<usize> {
        round_robin(self.last_turn, self.turns.len()).find(|&turn| self.ready_from(groups, turn) <= now)
    }

    pub fn start(&mut self, now: Cycle, groups: &mut [GroupState], turn: usize) {
        let (group, pass) = self.turns[turn];
        let Some(run) = &mut groups[group].run else { return };
        let first = Cycle::from(FIRST_EXTENSION_DWORD);
        let end = first + run.session.start(pass) as Cycle / 4;
        let beats = end / self.dwords_in_beat - first / self.dwords_in_beat + 1;
        self.under_way.push_back((now + beats + self.latency, group, pass));
        (self.free_from, self.last_turn) = (now + beats + Timing::REDUCTION_GAP, turn);
    }

    /// The group and the pass that end in this cycle.
    pub fn finish(&mut self, now: Cycle) -> Option<(usize, Pass)> {
        self.under_way.front().filter(|next| next.0 == now)?;
        self.under_way.pop_front().map(|(_, group, pass)| (group, pass))
    }

    pub fn forget(&mut self, group: usize) {
        self.under_way.retain(|job| job.1 != group);
    }

    pub fn next_step(&self, groups: &[GroupState]) -> Cycle {
        let end = self.under_way.front().map_or(NEVER, |next| next.0);
        (0..self.turns.len()).map(|turn| self.ready_from(groups, turn)).fold(end, Cycle::min)
    }
}
