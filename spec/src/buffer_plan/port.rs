//! Works out one port's headroom, FIFO depths and timers from what can be on its way when it sends a pause.

use super::{Backlog, PortPlan};
use crate::geometry::Geometry;
use crate::mac::Mac;
use crate::schedule::Schedule;
use crate::settings::{PauseKind, Pfc, Port};
use crate::time::{self, Cycle, LineRate};
use crate::wire::{self, MIN_FRAME_BYTES, OVERHEAD_BYTES, QUANTUM_BYTES};

/// From admission to the load of a pause frame, and the rounding of wire times to cycles on both sides.
const PAUSE_DECISION_CYCLES: Cycle = 10;
/// A pause is repeated at most this often while the frames that it cannot stop come in.
const PAUSE_REPEATS: u64 = 8;
/// Nor do the repeats take more than a quarter of the link.
const LEAST_REPEAT_BYTES: u32 = 4 * (MIN_FRAME_BYTES + OVERHEAD_BYTES);
/// Where short frames wait in the ingress FIFO, the headroom is for frames of at least this length.
const USUAL_FRAME_BYTES: u32 = 1024;
/// From admission until a launch can be held back for it.
const STALL_CYCLES: Cycle = 2;

pub(super) struct PortPlanner<'a> {
    pub geometry: &'a Geometry,
    pub schedule: &'a Schedule,
    pub port: &'a Port,
    pub mac: Mac,
    /// That of a second switch of this design, at the other end of the cable.
    pub peer_mac: Mac,
    pub tables_set_priority: bool,
    /// A port that cannot keep up with short frames may leave them in its ingress FIFO.
    pub may_stall: bool,
}

impl PortPlanner<'_> {
    pub fn plan(&self, pfc: Option<&Pfc>) -> PortPlan {
        let geometry = self.geometry;
        let mut plan = PortPlan {
            pausable: 0,
            mac: self.mac,
            repeat_cycles: 0,
            link_hold_cycles: 0,
            xoff_cells: 0,
            xon_cells: 0,
            headroom_cells: 0,
            needed_headroom_cells: 0,
            stall_cells: None,
            working: Vec::new(),
            fifo_capacity: self.usual_backlog(),
            fifo_guard: None,
            fifo_guard_delay: None,
            lookahead_beats: self.lookahead_beats(),
        };
        let Some(pfc) = pfc else { return plan };

        let needs_all = pfc.switchable || self.port.pause == PauseKind::Link;
        plan.pausable = if needs_all { u8::MAX >> (8 - geometry.priorities) } else { self.port.lossless };
        let keeps_up = geometry.keeps_up_with(self.port.rate_bps);
        let terms = self.in_flight(keeps_up);
        let in_flight: u64 = terms.iter().map(|(_, bytes)| bytes).sum();
        let [until_heard @ .., _, _] = terms;
        plan.link_hold_cycles = self.cycles_of(until_heard.iter().map(|(_, bytes)| bytes).sum());
        plan.repeat_cycles = self.cycles_of((in_flight / PAUSE_REPEATS).max(LEAST_REPEAT_BYTES.into()));
        plan.working = terms.iter().map(|(term, bytes)| (term.to_string(), format!("{bytes} bytes"))).collect();
        plan.working.push(("on the wire before the pause holds".into(), format!("{in_flight} bytes")));

        let stalls = self.may_stall && !keeps_up;
        let shortest = if stalls { USUAL_FRAME_BYTES.min(geometry.mtu_bytes) } else { MIN_FRAME_BYTES };
        let (wire_cells, worst_length) = self.worst_count_from(shortest, in_flight, geometry.cell_bytes);
        let frame_cells = geometry.cells_of(geometry.mtu_bytes);
        let mut cells = vec![
            (format!("the same as frames of {} bytes, the worst length", worst_length + wire::FCS_BYTES), wire_cells),
            ("the frame that crosses XOFF".into(), frame_cells),
        ];
        if !keeps_up {
            let guard = self.usual_backlog();
            let guard_cells = guard.frames + geometry.cells_of(guard.beats * geometry.beat_bytes) + frame_cells;
            if stalls {
                let launches =
                    (self.schedule.launch_to_admission + STALL_CYCLES).div_ceil(geometry.slots.into()) as u32;
                plan.stall_cells = Some(wire_cells + frame_cells);
                cells.push((
                    "in the tables as shorter frames begin to wait in the FIFO".into(),
                    (launches + 1) * frame_cells,
                ));
            } else {
                cells.push(("backlog in the ingress FIFO".into(), guard_cells));
            }
            plan.fifo_guard = Some(guard);
            plan.fifo_guard_delay = self.tables_set_priority.then(|| self.cycles_of(in_flight));
            plan.fifo_capacity = Backlog {
                beats: guard.beats
                    + geometry.beats(geometry.mtu_bytes)
                    + self.worst_count(in_flight, geometry.beat_bytes).0,
                frames: guard.frames + 1 + self.worst_count(in_flight, geometry.mtu_bytes).0,
            };
        }
        plan.headroom_cells = cells.iter().map(|(_, cells)| cells).sum();
        plan.needed_headroom_cells = plan.headroom_cells;
        cells.push(("headroom".into(), plan.headroom_cells));
        plan.working.extend(cells.into_iter().map(|(term, cells)| (term, format!("{cells} cells"))));
        plan
    }

    /// The wire time, in bytes, between the end of the frame that raises a pause and the end of the last one after it.
    fn in_flight(&self, keeps_up: bool) -> [(&'static str, u64); 8] {
        let rate = LineRate::from_bps(self.port.rate_bps);
        let longest = u64::from(self.schedule.longest_sent_bytes(self.geometry) + OVERHEAD_BYTES);
        // Where the port does not keep up, its FIFO's backlog is counted in cells instead.
        let fifo_wait = if keeps_up { self.usual_backlog().beats.into() } else { 0 };
        let inside = self.schedule.last_beat_to_admission(self.geometry) + fifo_wait + PAUSE_DECISION_CYCLES;
        [
            ("delay in the switch", self.bytes_in(inside)),
            ("a longest frame ahead of the pause", longest),
            ("the pause frame", (MIN_FRAME_BYTES + OVERHEAD_BYTES).into()),
            ("the MAC's transmit FIFO", self.mac.tx_fifo_wire_bytes()),
            ("MAC and PHY", rate.bytes_in(self.mac.latency)),
            ("cable, both ways", rate.bytes_in(2 * time::cable_delay(self.port.cable_millimetres))),
            ("the peer's reaction", self.peer_reaction_bytes()),
            ("a longest frame that the peer has begun", longest),
        ]
    }

    /// What the standard allows a peer, or what a second switch of this design takes with its MAC if that is more.
    fn peer_reaction_bytes(&self) -> u64 {
        let fetched_bytes = u64::from((self.lookahead_beats() + 1) * self.geometry.beat_bytes);
        let with_overhead =
            (fetched_bytes * u64::from(MIN_FRAME_BYTES + OVERHEAD_BYTES)).div_ceil(MIN_FRAME_BYTES.into());
        let growth =
            u64::from(self.lookahead_beats() / self.geometry.beats(MIN_FRAME_BYTES) * self.schedule.spare_bytes);
        let core =
            self.bytes_in(self.schedule.last_beat_to_arrival + self.schedule.pick_to_load + 6) + with_overhead + growth;
        let mac =
            self.peer_mac.tx_fifo_wire_bytes() + LineRate::from_bps(self.port.rate_bps).bytes_in(self.peer_mac.latency);
        (core + mac).max((u32::from(wire::reaction_quanta(self.port.rate_bps)) * QUANTUM_BYTES).into())
    }

    /// The most pieces of `piece_bytes` that `wire_bytes` of frames can take up, and the length at which they do.
    fn worst_count(&self, wire_bytes: u64, piece_bytes: u32) -> (u32, u32) {
        self.worst_count_from(MIN_FRAME_BYTES, wire_bytes, piece_bytes)
    }

    fn worst_count_from(&self, shortest: u32, wire_bytes: u64, piece_bytes: u32) -> (u32, u32) {
        let count = |length: u32| {
            (wire_bytes * u64::from(length.div_ceil(piece_bytes))).div_ceil((length + OVERHEAD_BYTES).into())
        };
        let lengths = self.geometry.worst_lengths(piece_bytes).map(|length| length.max(shortest));
        let worst = lengths.rev().max_by_key(|&length| count(length)).unwrap_or(shortest);
        (count(worst) as u32, worst)
    }

    /// The backlog that a port at line rate can have without falling behind: what comes in while a longest frame is
    /// copied, and a few rounds for slot waits and table accesses.
    fn usual_backlog(&self) -> Backlog {
        let cycles = self.geometry.copy_cycles(self.geometry.mtu_bytes) + Cycle::from(4 * self.geometry.slots + 8);
        let frames = self.bytes_in(cycles).div_ceil((MIN_FRAME_BYTES + OVERHEAD_BYTES).into()) + 2;
        Backlog { beats: cycles as u32, frames: frames as u32 }
    }

    /// Enough to keep the link busy through a slot wait, one short frame's round and a fetch.
    fn lookahead_beats(&self) -> u32 {
        self.geometry.beats(self.bytes_in(Cycle::from(2 * self.geometry.slots) + self.schedule.pick_to_load + 1) as u32)
            + 1
    }

    fn cycles_of(&self, wire_bytes: u64) -> Cycle {
        self.geometry.cycles_per_quantum(self.port.rate_bps).ceil(wire_bytes.div_ceil(QUANTUM_BYTES.into()))
    }

    fn bytes_in(&self, cycles: Cycle) -> u64 {
        self.geometry.bytes_per_cycle(self.port.rate_bps).ceil(cycles)
    }
}
