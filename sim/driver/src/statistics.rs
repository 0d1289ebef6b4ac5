//! A switch's counters as read at one time, and the totals that `summary.json` gives.

use roce_spec::counters::Counter;
use serde::{Serialize, Serializer};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Statistics {
    pub ports: Vec<PortStatistics>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct PortStatistics {
    #[serde(flatten)]
    pub counts: Counts,
    /// By priority.
    pub queues: Vec<Counts>,
}

/// Counters by name. One that the design leaves out is absent, and reads as 0.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    /// A bit for each counter that it has.
    present: u64,
    /// In the order of the counters. Most of a fabric's are 0.
    non_zero: Vec<(Counter, u64)>,
}

const _: () = assert!(Counter::ALL.len() <= u64::BITS as usize);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Totals {
    /// Every frame that came in.
    pub frames_in: u64,
    /// Every copy sent. Pause frames are not among them.
    pub frames_out: u64,
    /// Frames that were for the switch itself: MAC control frames, and what the aggregation engine took.
    pub frames_consumed: u64,
    /// Frames that were still in a switch when the run ended.
    pub frames_queued: u64,
    /// The further copies of floods, multicasts and mirrors, and the frames of the aggregation engine.
    pub frames_added: u64,
    pub discards: Discards,
    /// Lossless frames that found no headroom, and frames that the watchdog dropped.
    pub drops_lossless: u64,
    /// Lossy frames that found no room, or that WRED dropped.
    pub drops_lossy: u64,
    /// Frames that went on without their payload.
    pub trimmed: u64,
    pub ecn_marked: u64,
    /// Frames that ask for a pause. Those that only end one are not among them.
    pub pfc_pause_sent: u64,
    pub cnp_received: u64,
    /// RoCE frames of any priority that were dropped for lack of buffer.
    pub roce_drops: u64,
    pub flows_unfinished: u64,
}

/// What was thrown away, by the counter that gives the reason.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Discards([u64; Counter::ALL.len()]);

impl Default for Discards {
    fn default() -> Self {
        Self([0; Counter::ALL.len()])
    }
}

impl Discards {
    pub fn get(&self, counter: Counter) -> u64 {
        self.0[counter as usize]
    }

    /// The counters that are not 0.
    pub fn iter(&self) -> impl Iterator<Item = (Counter, u64)> + use<> {
        Counter::ALL.iter().copied().zip(self.0).filter(|&(_, count)| count > 0)
    }

    pub fn total(&self) -> u64 {
        self.0.iter().sum()
    }
}

impl Serialize for Discards {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter().map(|(counter, count)| (counter.name(), count)))
    }
}

impl Counts {
    pub fn get(&self, counter: Counter) -> u64 {
        self.non_zero.iter().find(|(own, _)| *own == counter).map_or(0, |&(_, count)| count)
    }

    pub(crate) fn set(&mut self, counter: Counter, count: u64) {
        self.present |= 1 << counter as u32;
        self.non_zero.retain(|(own, _)| *own != counter);
        if count > 0 {
            self.non_zero.insert(self.non_zero.partition_point(|(own, _)| *own < counter), (counter, count));
        }
    }

    pub(crate) fn counters(&self) -> impl Iterator<Item = Counter> {
        Counter::ALL.iter().copied().filter(|&counter| self.present >> counter as u32 & 1 == 1)
    }

    pub fn non_zero(&self) -> &[(Counter, u64)] {
        &self.non_zero
    }
}

impl Serialize for Counts {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.counters().map(|counter| (counter.name(), self.get(counter))))
    }
}

impl PortStatistics {
    /// A counter of the port, or the sum of one over its queues. Of peaks it is the largest.
    pub fn sum(&self, counter: Counter) -> u64 {
        let queues = if counter.is_per_queue() { &self.queues[..] } else { &[] };
        queues.iter().fold(self.counts.get(counter), |sum, queue| counter.combine(sum, queue.get(counter)))
    }
}

impl Statistics {
    /// The sum of a counter over all ports and queues.
    pub fn sum(&self, counter: Counter) -> u64 {
        self.ports.iter().fold(0, |sum, port| counter.combine(sum, port.sum(counter)))
    }

    /// The totals that a switch knows. Hosts know the others, which are 0 here.
    pub fn totals(&self) -> Totals {
        use Counter::*;
        let mut sums = [0_u64; Counter::ALL.len()];
        for counts in self.ports.iter().flat_map(|port| port.queues.iter().chain([&port.counts])) {
            counts
                .non_zero
                .iter()
                .for_each(|&(counter, count)| sums[counter as usize] = counter.combine(sums[counter as usize], count));
        }
        let sum = |counters: &[Counter]| counters.iter().map(|&counter| sums[counter as usize]).sum();
        let discarded = |counter: Counter| if counter.is_discard() { sums[counter as usize] } else { 0 };
        let consumed = Counter::ALL.iter().filter(|counter| counter.is_consumed());
        let totals = Totals {
            frames_in: sum(&[RxFrames]),
            frames_out: sum(&[TxFrames]),
            frames_consumed: consumed.map(|&counter| sums[counter as usize]).sum(),
            discards: Discards(std::array::from_fn(|index| discarded(Counter::ALL[index]))),
            drops_lossless: sum(&[DropHeadroom, DropBacklogLossless, DropWatchdog]),
            drops_lossy: sum(&[DropFull, DropBacklog, DropWred]),
            trimmed: sum(&[Trimmed]),
            ecn_marked: sum(&[EcnMarked]),
            pfc_pause_sent: sum(&[TxPause]),
            roce_drops: sum(&[RoceDropBacklog, RoceDropBuffer]),
            ..Totals::default()
        };
        Totals { frames_added: totals.frames_gone().saturating_sub(totals.frames_in), ..totals }
    }
}

impl Totals {
    /// The frames that have left, in one way or another.
    pub fn frames_gone(&self) -> u64 {
        self.frames_out + self.frames_consumed + self.discards.total()
    }

    /// The totals of one switch that is not empty. No counter counts what is in a queue, so that is what has not gone.
    pub fn with_frames_queued(self) -> Self {
        Self { frames_queued: self.frames_in.saturating_sub(self.frames_gone()), ..self }
    }

    /// Frames of a lossless priority that found no room, which flow control should have made impossible.
    pub fn lossless_overflows(&self) -> u64 {
        self.discards.get(Counter::DropHeadroom) + self.discards.get(Counter::DropBacklogLossless)
    }
}

impl std::ops::AddAssign for Totals {
    fn add_assign(&mut self, other: Self) {
        self.frames_in += other.frames_in;
        self.frames_out += other.frames_out;
        self.frames_consumed += other.frames_consumed;
        self.frames_queued += other.frames_queued;
        self.frames_added += other.frames_added;
        self.discards.0.iter_mut().zip(other.discards.0).for_each(|(own, count)| *own += count);
        self.drops_lossless += other.drops_lossless;
        self.drops_lossy += other.drops_lossy;
        self.trimmed += other.trimmed;
        self.ecn_marked += other.ecn_marked;
        self.pfc_pause_sent += other.pfc_pause_sent;
        self.cnp_received += other.cnp_received;
        self.roce_drops += other.roce_drops;
        self.flows_unfinished += other.flows_unfinished;
    }
}
