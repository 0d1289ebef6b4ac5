//! Flows and collectives that wait for others.

use roce_spec::time::Picos;
use std::ops::Range;

/// One `[flow]` or `[collective]` table, in one iteration.
#[derive(Clone, Debug)]
pub struct Task {
    pub flows: Range<usize>,
    /// One for each group of a `[collective]` table.
    pub collectives: Range<usize>,
    pub iteration: usize,
    /// Earlier tasks, all of whose flows must finish first. With none, its flows start when they say.
    pub after: Vec<usize>,
    /// The time from then to its start.
    pub compute: Picos,
    /// The earliest start. All times of its flows move with the real one.
    pub start: Picos,
}
