//! The sizes and the schedule of the aggregation engine.
//!
//! The engine sees a frame without its tag and behind [`OFFSET_BYTES`] of padding. That puts every header, and the
//! payload, on a boundary of 4 bytes: a *dword*. A packet's *end* is the number of the dword that holds its ICRC.

use super::Aggregation;
use crate::bits::bits_for;
use crate::reduction::Alu;
use crate::settings::Settings;
use crate::time::Cycle;
use crate::wire::OVERHEAD_BYTES;
use std::ops::Range;

pub const OFFSET_BYTES: u32 = 2;
/// The dword after the BTH.
pub const FIRST_EXTENSION_DWORD: u32 = 14;
/// A RETH and an immediate.
pub const MOST_EXTENSION_DWORDS: u32 = 5;
/// The end of a WRITE without a payload.
pub const EMPTY_WRITE_END: u32 = FIRST_EXTENSION_DWORD + 4;
/// The zeros after the BTH of a CNP.
pub const CNP_DWORDS: u32 = 4;
/// From the pick of one of the engine's frames to its first beat at the egress FIFO.
pub const PICK_TO_FIRST_BEAT: Cycle = 9;

/// What the engine has room for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Storage {
    pub groups: usize,
    pub workers: usize,
    /// For each group.
    pub slots: u32,
    pub slot_bytes: u32,
    /// A power of two.
    pub groups_per_alu: usize,
    pub has_trees: bool,
    pub has_collectives: bool,
}

/// How many groups one ALU keeps at line rate with full packets. A result from a parent passes through it too.
fn groups_at_line_rate(aggregation: &Aggregation, settings: &Settings) -> usize {
    let frame_bytes = 4 * (FIRST_EXTENSION_DWORD + 1) - OFFSET_BYTES + aggregation.mtu_bytes;
    let frame_cycles = 8 * u64::from(frame_bytes + OVERHEAD_BYTES) * settings.clock_hz / settings.fastest_bps();
    let pass_cycles = u64::from(8 * aggregation.mtu_bytes / settings.data_width_bits + 1) + Timing::REDUCTION_GAP;
    (frame_cycles / pass_cycles / (1 + u64::from(aggregation.has_trees))) as usize
}

impl Storage {
    pub(crate) fn new(aggregation: &Aggregation, settings: &Settings) -> Self {
        let Aggregation { workers, slots, mtu_bytes, has_trees, has_collectives, .. } = *aggregation;
        let groups = aggregation.groups.len();
        // A group at line rate fills two ports or more.
        let fitting = match groups_at_line_rate(aggregation, settings) {
            served if served >= groups.min(settings.ports.len() / 2) => groups,
            served => 1 << served.max(1).ilog2(),
        };
        let groups_per_alu = aggregation.groups_per_alu.unwrap_or(fitting).min(groups).next_power_of_two();
        Self { groups, workers, slots, slot_bytes: mtu_bytes, groups_per_alu, has_trees, has_collectives }
    }

    /// The groups of each ALU.
    pub fn alus(self) -> impl ExactSizeIterator<Item = Range<usize>> {
        let groups_from = move |first| first..self.groups.min(first + self.groups_per_alu);
        (0..self.groups).step_by(self.groups_per_alu).map(groups_from)
    }

    /// Whether a slot records which ports its operands come from, and which its result is for.
    pub fn has_port_masks(self) -> bool {
        self.has_trees || self.has_collectives
    }

    /// The slots of all groups.
    pub fn all_slots(self) -> u32 {
        self.groups as u32 * self.slots
    }

    /// A copy of every slot for each port, and one for the results.
    pub fn bytes(self, ports: usize) -> u64 {
        (ports as u64 + 1) * u64::from(self.all_slots() * self.slot_bytes)
    }

    /// A result whose PSN has these bits set asks for an ACK, so that a message longer than the window frees its slots.
    pub fn forced_ack_mask(self) -> u32 {
        (self.slots / 4).max(1) - 1
    }

    pub fn rank_bits(self) -> u32 {
        bits_for(self.workers as u64)
    }

    /// The low bits of a PSN that tell apart any two within the window, its end included.
    pub fn pointer_bits(self) -> u32 {
        self.slots.ilog2() + 1
    }

    /// The width of a slot's number among those of all groups.
    pub fn slot_bits(self) -> u32 {
        bits_for(self.all_slots() - 1)
    }

    pub fn end_bits(self) -> u32 {
        bits_for(FIRST_EXTENSION_DWORD + MOST_EXTENSION_DWORDS + self.slot_bytes / 4)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Timing {
    /// From a frame's admission to the first beat of it as the engine sees it.
    pub admission_to_stream: Cycle,
    /// From there to the cycle in which its addresses are compared with the workers'.
    pub stream_to_match: Cycle,
    /// From the start of a slot's reduction to the first cycle in which its result can be chosen, less its beats.
    pub reduction: Cycle,
    /// How long a group is stopped after a write to one of its registers, so that nothing under way outlasts that.
    pub restart: Cycle,
}

impl Timing {
    /// From the match to the decision on a packet.
    pub const MATCH_TO_DECISION: Cycle = 4;
    /// From the start of a slot's reduction to the earliest start of the next, less its beats.
    pub const REDUCTION_GAP: Cycle = 2;
    /// From the decision on a worker's retry to the first cycle in which the parent's port can choose to resend.
    pub const RETRY_TO_UPLINK: Cycle = 2;
    /// The soonest that a frame can come out of the ingress FIFO and be moved onto dwords.
    pub const LEAST_ADMISSION_TO_STREAM: Cycle = 5;

    pub(crate) fn new(alu: &Alu, beat_bytes: u32, slots: u32, launch_to_admission: Cycle) -> Self {
        let last_header_dword = FIRST_EXTENSION_DWORD + MOST_EXTENSION_DWORDS - 1;
        let stream_to_match = Cycle::from(4 * last_header_dword / beat_bytes) + 1;
        // A decision keeps clear of the port's slot and the cycles on both sides, in which the port chooses a frame.
        let round = Cycle::from(slots);
        let is_clear = |to_stream: &Cycle| {
            let launch_to_decision = launch_to_admission + to_stream + stream_to_match + Self::MATCH_TO_DECISION;
            (2..=round - 2).contains(&(launch_to_decision % round))
        };
        let least = Self::LEAST_ADMISSION_TO_STREAM;
        let alu = Cycle::from(alu.latency());
        Self {
            admission_to_stream: (least..least + round).find(is_clear).unwrap_or(least),
            stream_to_match,
            reduction: alu + 5,
            restart: alu + 8,
        }
    }

    pub fn admission_to_decision(self) -> Cycle {
        self.admission_to_stream + self.stream_to_match + Self::MATCH_TO_DECISION
    }
}
