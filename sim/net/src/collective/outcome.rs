//! How a collective and each of its workers fared.

use super::{Check, Collective};
use roce_spec::time::Picos;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct WorkerResult {
    /// When it had its whole result, and the acknowledgement of all that it sent.
    pub done: Option<Picos>,
    /// It stopped waiting for the others.
    pub timed_out: bool,
    pub check: Check,
    /// How long its link carried this collective's frames away from it, with preambles and gaps.
    pub sending: Picos,
    pub receiving: Picos,
    pub rnr_naks: u64,
    /// Frames that it dropped, as a NIC would: for a bad ICRC, or for a WRITE that names the wrong memory.
    pub refused_frames: u64,
}

impl WorkerResult {
    /// Of two parts of one worker together.
    pub(crate) fn with(self, other: Self) -> Self {
        Self {
            done: self.done.zip(other.done).map(|(own, other)| own.max(other)),
            timed_out: self.timed_out || other.timed_out,
            check: Check {
                elements: self.check.elements + other.check.elements,
                wrong_elements: self.check.wrong_elements + other.check.wrong_elements,
                first_wrong: self.check.first_wrong.or(other.check.first_wrong),
            },
            sending: self.sending + other.sending,
            receiving: self.receiving + other.receiving,
            rnr_naks: self.rnr_naks + other.rnr_naks,
            refused_frames: self.refused_frames + other.refused_frames,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CollectiveResult {
    /// How much later than planned it started, for those that it waited for. `None` if it never did.
    pub delay: Option<Picos>,
    /// From the collective's start until every worker was done.
    pub time: Option<Picos>,
    /// In rank order.
    pub workers: Vec<WorkerResult>,
}

impl CollectiveResult {
    pub fn new(collective: &Collective, delay: Option<Picos>, workers: Vec<WorkerResult>) -> Self {
        let start = collective.start + delay.unwrap_or(0);
        let end = workers.iter().try_fold(start, |end, worker| Some(end.max(worker.done?)));
        Self { delay, time: end.map(|end| end - start), workers }
    }

    pub fn checked_elements(&self) -> u64 {
        self.workers.iter().map(|worker| worker.check.elements).sum()
    }

    pub fn wrong_elements(&self) -> u64 {
        self.workers.iter().map(|worker| worker.check.wrong_elements).sum()
    }

    /// The shares of the collective's time in which a worker's link was sending and receiving for it.
    pub fn busy(&self, rank: usize) -> Option<[f64; 2]> {
        let WorkerResult { sending, receiving, .. } = self.workers[rank];
        self.time.map(|time| [sending, receiving].map(|busy| (busy as f64 / time as f64).min(1.0)))
    }
}
