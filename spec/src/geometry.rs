//! The sizes of the data path: beats, words, cells and slots.
//!
//! A *beat* is what a port moves in one cycle. Each port has one *slot* in every *round* of `slots` cycles, in which
//! it may start a *word* of `slots` beats into the shared buffer and another out of it. A *cell* is one or more words.

pub use crate::bits::bits_for;

use crate::aggregation::{Aggregation, Storage};
use crate::counters::Counter;
use crate::program::Program;
use crate::reduction::Alu;
use crate::settings::{ConfigError, Settings};
use crate::time::Ratio;
use crate::wire::{MIN_FRAME_BYTES, OVERHEAD_BYTES, QUANTUM_BYTES};

/// A set of ports: bit N is port N.
pub type PortMask = u128;
pub const MAX_PORTS: usize = PortMask::BITS as usize;

/// A dequeue takes four cycles to settle, so no round is shorter.
const MIN_SLOTS: u32 = 4;
const MAX_CELLS: u64 = 1 << 20;
const MAX_BUFFER_BYTES: u64 = 256 << 20;
/// Cells that admission never promises, because a freed cell takes a few cycles to reach the front of the free list.
pub const SPARE_CELLS: u32 = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Geometry {
    pub ports: usize,
    pub priorities: usize,
    pub clock_hz: u64,
    pub beat_bytes: u32,
    pub slots: u32,
    pub cell_bytes: u32,
    /// All cells of the buffer, the spare ones too.
    pub cells: u32,
    pub mtu_bytes: u32,
    pub aggregation: Option<Storage>,
    /// Whether the program goes on at egress, and the most bytes that it adds to a frame there.
    pub has_egress: bool,
    pub inserted_bytes: u32,
}

impl Geometry {
    pub(crate) fn new(settings: &Settings) -> Result<Self, ConfigError> {
        let beat_bytes = settings.data_width_bits / 8;
        let slots = (settings.ports.len() as u32).next_power_of_two().max(MIN_SLOTS);
        let word_bytes = beat_bytes * slots;
        let cell_bytes = settings.cell_bytes.unwrap_or(word_bytes.max(64));
        if cell_bytes < word_bytes {
            let reason =
                format!("a cell must hold one word, and {slots} slots of {beat_bytes} bytes make {word_bytes}");
            return Err(ConfigError::new(
                "cell",
                reason,
                format!("use {word_bytes} bytes or more, or leave `cell` out"),
            ));
        }
        let least_cells = u64::from((2 * settings.mtu_bytes.div_ceil(cell_bytes) + SPARE_CELLS).max(16));
        let allowed = least_cells * u64::from(cell_bytes)..=(MAX_CELLS * u64::from(cell_bytes)).min(MAX_BUFFER_BYTES);
        if !allowed.contains(&settings.buffer_bytes) {
            let reason = format!(
                "{} bytes cannot be built with cells of {cell_bytes} bytes and frames of {}",
                settings.buffer_bytes, settings.mtu_bytes
            );
            return Err(ConfigError::new(
                "buffer",
                reason,
                format!("use {} to {} bytes", allowed.start(), allowed.end()),
            ));
        }
        let geometry = Self {
            ports: settings.ports.len(),
            priorities: settings.classes.len(),
            clock_hz: settings.clock_hz,
            beat_bytes,
            slots,
            cell_bytes,
            cells: (settings.buffer_bytes / u64::from(cell_bytes)) as u32,
            mtu_bytes: settings.mtu_bytes,
            aggregation: settings.aggregation.as_ref().map(|engine| Storage::new(engine, settings)),
            has_egress: false,
            inserted_bytes: 0,
        };
        geometry.check_clock(settings)?;
        Ok(geometry)
    }

    pub(crate) fn with_egress_of(self, program: &Program) -> Self {
        let inserted_bytes = program.egress.as_ref().map_or(0, |egress| egress.deparser.most_inserted());
        Self { has_egress: program.egress.is_some(), inserted_bytes, ..self }
    }

    /// A receive stream cannot stall, so it must carry frames of every length as fast as the wire does.
    fn check_clock(&self, settings: &Settings) -> Result<(), ConfigError> {
        let rate_bps = settings.fastest_bps();
        let needed_hz = |length| (rate_bps * u64::from(self.beats(length))).div_ceil(wire_bits(length));
        let raw_hz = rate_bps.div_ceil(8 * u64::from(self.beat_bytes));
        let least_hz = self.worst_lengths(self.beat_bytes).map(needed_hz).fold(raw_hz, u64::max);
        if self.clock_hz >= least_hz {
            return Ok(());
        }
        let reason = format!(
            "{} MHz is too slow to carry {} Gb/s on {} bits",
            self.clock_hz as f64 / 1e6,
            rate_bps as f64 / 1e9,
            settings.data_width_bits
        );
        let help = format!("use {} MHz or more, a larger `data_width`, or a lower `rate`", least_hz as f64 / 1e6);
        Err(ConfigError::new("clock", reason, help))
    }

    /// Every length that the switch takes.
    pub(crate) fn lengths(&self) -> std::ops::RangeInclusive<u32> {
        MIN_FRAME_BYTES..=self.mtu_bytes
    }

    /// The shortest of those that take each number of pieces of `piece_bytes`.
    pub(crate) fn worst_lengths(&self, piece_bytes: u32) -> impl DoubleEndedIterator<Item = u32> + use<> {
        let whole_pieces = MIN_FRAME_BYTES.div_ceil(piece_bytes)..self.mtu_bytes.div_ceil(piece_bytes);
        [MIN_FRAME_BYTES].into_iter().chain(whole_pieces.map(move |count| count * piece_bytes + 1))
    }

    #[inline]
    pub fn word_bytes(&self) -> u32 {
        self.beat_bytes * self.slots
    }

    #[inline]
    pub fn usable_cells(&self) -> u32 {
        self.cells - SPARE_CELLS
    }

    #[inline]
    pub fn beats(&self, length: u32) -> u32 {
        pieces(length, self.beat_bytes)
    }

    #[inline]
    pub fn words(&self, length: u32) -> u32 {
        pieces(length, self.word_bytes())
    }

    #[inline]
    pub fn cells_of(&self, length: u32) -> u32 {
        pieces(length, self.cell_bytes)
    }

    /// How long a frame keeps its port's slot into, or out of, the buffer.
    #[inline]
    pub fn copy_cycles(&self, length: u32) -> u64 {
        u64::from(self.words(length) * self.slots)
    }

    /// The shortest length from which on a port of this rate copies every frame as fast as the wire brings it.
    pub(crate) fn line_rate_from(&self, spare_bytes: u32, rate_bps: u64) -> Option<u32> {
        let keeps_up =
            |&length: &u32| self.copy_cycles(length + spare_bytes) * rate_bps <= wire_bits(length) * self.clock_hz;
        self.lengths().rev().take_while(keeps_up).last()
    }

    /// For frames that keep their egress slot as long as if they had `spare_bytes` more.
    pub(crate) fn line_rate_share(&self, length: u32, spare_bytes: u32, rate_bps: u64) -> f64 {
        ((wire_bits(length) * self.clock_hz) as f64 / (self.copy_cycles(length + spare_bytes) * rate_bps) as f64)
            .min(1.0)
    }

    /// Whether a port of this rate copies even the shortest frames as fast as they come.
    pub fn keeps_up_with(&self, rate_bps: u64) -> bool {
        let keeps_up = |length| self.copy_cycles(length) * rate_bps <= wire_bits(length) * self.clock_hz;
        self.worst_lengths(self.word_bytes()).all(keeps_up)
    }

    /// Bytes that a link of this rate carries in one cycle.
    pub fn bytes_per_cycle(&self, rate_bps: u64) -> Ratio {
        Ratio::new(rate_bps, 8 * self.clock_hz)
    }

    /// Cycles in one pause quantum at this rate: never fewer than one.
    pub fn cycles_per_quantum(&self, rate_bps: u64) -> Ratio {
        Ratio::new(8 * u64::from(QUANTUM_BYTES) * self.clock_hz, rate_bps)
    }

    /// What a weighted queue may send in each scheduling round that it takes part in, which is enough for any frame.
    pub fn share_bytes(&self) -> u32 {
        self.mtu_bytes.next_power_of_two()
    }

    /// The width of a counter's number among those of its port.
    pub fn counter_index_bits(&self) -> u32 {
        bits_for(Counter::most_of_port(self.priorities, self.aggregation.is_some()) as u64 - 1)
    }

    pub fn port_bits(&self) -> u32 {
        bits_for(self.ports as u64 - 1)
    }

    /// The width of a frame's length, with room to say "too long".
    pub fn length_bits(&self) -> u32 {
        bits_for(self.mtu_bytes + 1)
    }

    /// The width of a number of cells.
    pub fn cell_count_bits(&self) -> u32 {
        bits_for(self.cells)
    }

    /// The width of a number of buffered bytes.
    pub fn byte_count_bits(&self) -> u32 {
        bits_for(self.cells * self.cell_bytes)
    }
}

impl Aggregation {
    pub fn alu(&self, geometry: &Geometry) -> Alu {
        let Self { workers, order, has_collectives, .. } = *self;
        let bits = 8 * geometry.beat_bytes as usize;
        Alu { elements: self.elements.clone(), workers, bits, order, allows_gaps: has_collectives }
    }
}

#[inline]
fn pieces(length: u32, power_of_two: u32) -> u32 {
    ((u64::from(length) + u64::from(power_of_two) - 1) >> power_of_two.trailing_zeros()) as u32
}

fn wire_bits(length: u32) -> u64 {
    8 * u64::from(length + OVERHEAD_BYTES)
}
