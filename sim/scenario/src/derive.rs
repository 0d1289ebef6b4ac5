//! `design = "auto"`: a switch with just the ports that its links need, with cells as small as a switch chip's and
//! line rate for every frame, and with a chip's buffer and dynamic XOFF.

use crate::Result;
use crate::limits::MAX_PORTS;
use roce_model::packet::roce::{Opcode, Place};
use roce_spec::design::Design;
use roce_spec::design_file::format::{DesignFile, PfcTable, PortTable};
use roce_spec::design_file::{Layer, Merged};
use roce_spec::geometry::{Geometry, SPARE_CELLS};
use roce_spec::settings::{ConfigErrorKind, Marking};
use roce_spec::source::Origin;
use roce_spec::source::values::{Duration, Frequency, Integer, Length, Number, OrAuto, OrOff, Rate, Size, Size32};
use roce_spec::time::{LineRate, MICROSECOND, Picos};
use std::ops::RangeInclusive;

/// What a derived design takes its classing from.
const BASE: &str = "32x100g";
const WIDTHS_BITS: [u32; 6] = [16, 32, 64, 128, 256, 512];
/// A narrower core has no room for aggregation, and is taken only for the sake of small cells.
const USUAL_WIDTH_BITS: u32 = 32;
/// Each has a period of whole picoseconds.
const CLOCKS_MHZ: [u64; 21] = [
    125, 250, 500, 625, 1_000, 1_250, 1_600, 2_000, 2_500, 4_000, 5_000, 8_000, 10_000, 12_500, 20_000, 25_000, 40_000,
    50_000, 100_000, 125_000, 200_000,
];
/// Up to this clock a narrower core is better, as it takes less logic. Above it, a slower one is.
const EASY_CLOCK_MHZ: u64 = 1_600;
pub(super) const CELL_BYTES: u32 = 256;
const LARGEST_BUFFER_BYTES: u64 = 256 << 20;
/// A switch chip holds about so much of all its ports, and these are the sizes of small and large ones.
const CHIP_BUFFER_TIME: Picos = 40 * MICROSECOND;
const CHIP_BUFFER_BYTES: RangeInclusive<u64> = 8 << 20..=160_000_000;
/// With fewer ports, a switch has the buffer of this many, which keeps XOFF above Kmax.
const LEAST_BUFFERED_PORTS: u64 = 8;
const PFC_ALPHA: f64 = 0.125;

/// The priority in which the base design has RoCE.
pub(super) const MARKED_PRIORITY: usize = 3;

/// The ECN thresholds of a port: 1.6 µs and 24 µs of its link, and at Kmax as many marks a second at every rate. Slow
/// links keep room for a few frames, and the fastest keep Kmax below XOFF.
pub fn marking(rate_bps: u64) -> Marking {
    Marking {
        kmin_bytes: (rate_bps / 5_000_000).max(5_000),
        kmax_bytes: (3 * rate_bps / 1_000_000).clamp(30_000, 1_500_000),
        pmax: (2e9 / rate_bps as f64).min(0.1),
        mark: true,
        wred: false,
    }
}

/// How much the switch of another simulator holds, in bytes of full frames. Headroom and the rounding to cells come on top.
#[derive(Clone, Copy)]
pub(super) struct BufferNeeds {
    /// Of one port and lossless priority, before it pauses.
    pub xoff_bytes: u64,
    /// For all priorities together, though never less than `lossy_bytes` for the lossy ones.
    pub total_bytes: u64,
    pub lossy_bytes: u64,
}

/// A port's rate in bits per second, and its cable in millimetres.
pub(super) type Cable = (u64, u64);

pub(super) struct Needs<'a> {
    pub cables: &'a [Cable],
    /// The payloads of the full RoCE packets that hosts send.
    pub payload_bytes: RangeInclusive<u32>,
    pub least_mtu_bytes: u32,
    /// `None` for a chip's buffer and MACs.
    pub buffer: Option<BufferNeeds>,
}

/// A placeholder with the most ports, for a switch whose links are not yet known.
pub(super) fn placeholder() -> Result<Design> {
    let keys = DesignFile {
        ports: Some(Integer(MAX_PORTS).into()),
        mtu: Some(Size32(128)),
        pfc: Some(PfcTable { enabled: Some(false), ..PfcTable::default() }),
        ..DesignFile::default()
    };
    merge(&keys, &[])?.design()
}

/// The derived keys over the base design, and `layers` over those.
fn merge(derived: &DesignFile, layers: &[&Layer]) -> Result<Merged> {
    Merged::new(&BASE.to_owned().into(), &[&[&Layer::new("the derived design", derived)], layers].concat())
}

/// Each of `layers` holds design keys that win over what is derived. Errors in other keys are shown at `switch`.
pub(super) fn design(needs: &Needs, layers: &[&Layer], switch: &Origin) -> Result<Design> {
    let cores = needs.cores();
    // Where no buffer has room for the XOFF that is wanted, XOFF is what there is room for. The other cores are for a
    // clock that the user has lowered.
    let plans = cores.into_iter().flat_map(|core| [(core, true), (core, false)]);
    let mut attempts = plans.map(|(core, fixed_xoff)| needs.build(core, fixed_xoff, layers, switch));
    attempts.next().expect("there are cores").or_else(|first| attempts.find(Result::is_ok).unwrap_or(Err(first)))
}

impl Needs<'_> {
    /// Each a clock in MHz and a width in bits, the best first.
    fn cores(&self) -> [(u64, u32); WIDTHS_BITS.len()] {
        let mut cores = WIDTHS_BITS.map(|bits| (self.clock_mhz(bits), bits));
        let cell_bytes = |bits| self.geometry(bits).cell_bytes;
        cores.sort_by_key(|&(mhz, bits)| (cell_bytes(bits), bits < USUAL_WIDTH_BITS, mhz.max(EASY_CLOCK_MHZ), bits));
        cores
    }

    /// The keys of the best core, with the largest buffer.
    pub fn core(&self) -> DesignFile {
        let (clock_mhz, width_bits) = self.cores()[0];
        DesignFile {
            clock: Some(Frequency(clock_mhz * 1_000_000)),
            data_width: Some(width_bits),
            cell: Some(OrAuto(Some(Size32(self.geometry(width_bits).cell_bytes)))),
            buffer: Some(Size(LARGEST_BUFFER_BYTES)),
            ..DesignFile::default()
        }
    }

    fn fastest_bps(&self) -> u64 {
        self.cables.iter().map(|&(rate_bps, _)| rate_bps).max().unwrap_or(1_000_000_000)
    }

    fn frame_bytes(&self) -> u32 {
        Opcode::Write(Place::Middle).frame_bytes(*self.payload_bytes.start())
    }

    fn geometry(&self, width_bits: u32) -> Geometry {
        let (ports, beat_bytes) = (self.cables.len().max(2), width_bits / 8);
        let slots = (ports as u32).next_power_of_two().max(4);
        let mtu_bytes =
            Opcode::Write(Place::First).frame_bytes(*self.payload_bytes.end()).max(self.least_mtu_bytes).max(1522);
        let cell_bytes = (beat_bytes * slots).max(CELL_BYTES);
        Geometry {
            ports,
            priorities: 8,
            clock_hz: 0,
            beat_bytes,
            slots,
            cell_bytes,
            cells: 0,
            mtu_bytes,
            aggregation: None,
            has_egress: false,
            inserted_bytes: 0,
        }
    }

    /// The slowest clock at which a port stores frames of any length as fast as they come, or else the fastest.
    fn clock_mhz(&self, width_bits: u32) -> u64 {
        let geometry = self.geometry(width_bits);
        let keeps_up = |mhz: &u64| Geometry { clock_hz: mhz * 1_000_000, ..geometry }.keeps_up_with(self.fastest_bps());
        CLOCKS_MHZ.into_iter().find(keeps_up).unwrap_or(CLOCKS_MHZ[CLOCKS_MHZ.len() - 1])
    }

    fn chip_buffer_bytes(&self) -> u64 {
        let all_bps = self.cables.iter().map(|&(rate_bps, _)| rate_bps).sum::<u64>();
        let rate = LineRate::from_bps(all_bps.max(LEAST_BUFFERED_PORTS * self.fastest_bps()));
        rate.bytes_in(CHIP_BUFFER_TIME).clamp(*CHIP_BUFFER_BYTES.start(), *CHIP_BUFFER_BYTES.end())
    }

    /// Builds the core with the largest buffer, to learn its headroom, and then with the buffer that it needs.
    fn build(
        &self,
        (clock_mhz, width_bits): (u64, u32),
        fixed_xoff: bool,
        layers: &[&Layer],
        switch: &Origin,
    ) -> Result<Design> {
        let geometry = self.geometry(width_bits);
        let user_sets = |key| layers.iter().any(|layer| layer.sets(key));
        let has_own_cell = geometry.word_bytes() < geometry.cell_bytes && !user_sets("data_width");
        let with_buffer = |bytes: u64, xoff_bytes: Option<u64>| {
            let keys = DesignFile {
                clock: Some(Frequency(clock_mhz * 1_000_000)),
                cell: Some(OrAuto(has_own_cell.then_some(Size32(geometry.cell_bytes)))),
                buffer: Some(Size(bytes)),
                ..self.keys(&geometry, self.pfc(xoff_bytes, user_sets("pfc.xoff") || user_sets("pfc.xon")))
            };
            self.load(&keys, layers, switch)
        };
        if !fixed_xoff || user_sets("buffer") {
            return with_buffer(LARGEST_BUFFER_BYTES, None);
        }
        let reserved_bytes = |xoff_bytes| {
            let largest = with_buffer(LARGEST_BUFFER_BYTES, xoff_bytes)?;
            let cells = largest.geometry().usable_cells() - largest.buffer_plan().lossy_pool_cells + SPARE_CELLS;
            Result::Ok(u64::from(cells) * u64::from(largest.geometry().cell_bytes))
        };
        let Some(needs) = self.buffer else {
            // Long cables, or an XOFF of the user's, can need more.
            let roomy = |design: &Design| 3 * design.buffer_plan().lossy_pool_cells >= design.geometry().cells;
            let grown = || with_buffer((2 * reserved_bytes(None)?).min(LARGEST_BUFFER_BYTES), None);
            return with_buffer(self.chip_buffer_bytes(), None).ok().filter(roomy).map_or_else(grown, Ok);
        };
        let stored_bytes = u64::from(geometry.cells_of(self.frame_bytes()) * geometry.cell_bytes);
        let in_cells = |bytes: u64| bytes.div_ceil(self.frame_bytes().into()) * stored_bytes;
        let xoff_bytes = Some(in_cells(needs.xoff_bytes.max(2 * u64::from(geometry.mtu_bytes))));
        let bytes = (reserved_bytes(xoff_bytes)? + in_cells(needs.lossy_bytes)).max(in_cells(needs.total_bytes));
        with_buffer(bytes.next_multiple_of(1 << 20).min(LARGEST_BUFFER_BYTES), xoff_bytes)
    }

    /// A chip's MACs insert pauses themselves, ahead of their FIFOs. Those of other simulators also take no time.
    fn pfc(&self, xoff_bytes: Option<u64>, user_sets_xoff: bool) -> PfcTable {
        let is_dynamic = self.buffer.is_none() && !user_sets_xoff;
        PfcTable {
            alpha: Some(OrOff(is_dynamic.then(|| Number(PFC_ALPHA).into()))),
            xoff: xoff_bytes.map(|bytes| OrAuto(Some(Size(bytes)))),
            mac_latency: Some(OrAuto(self.buffer.map(|_| Duration(0))).into()),
            mac_tx_fifo: Some(OrAuto(Some(Size32(0))).into()),
            ..PfcTable::default()
        }
    }

    fn keys(&self, geometry: &Geometry, pfc: PfcTable) -> DesignFile {
        let port = |&(rate_bps, millimetres): &Cable| {
            PortTable { rate: Some(Rate(rate_bps)), cable: Some(Length(millimetres)), ..PortTable::default() }.into()
        };
        DesignFile {
            ports: Some(Integer(geometry.ports).into()),
            data_width: Some(8 * geometry.beat_bytes),
            mtu: Some(Size32(geometry.mtu_bytes)),
            rate: Some(Rate(self.fastest_bps()).into()),
            port: Some(self.cables.iter().map(port).enumerate().collect()),
            pfc: Some(pfc),
            ..DesignFile::default()
        }
    }

    /// An error in a key that the user did not write is shown at `switch`.
    fn load(&self, derived: &DesignFile, layers: &[&Layer], switch: &Origin) -> Result<Design> {
        let merged = merge(derived, layers)?;
        Design::new(merged.settings()?).map_err(|error| {
            let (is_users, kind) = (merged.is_set_above(&error.key, 0), error.kind);
            let error = merged.locate(error);
            if is_users {
                return error;
            }
            let help = match kind {
                ConfigErrorKind::BufferTooSmall => {
                    "use shorter or slower links, fewer ports or fewer lossless priorities, or set `pfc.headroom` and \
                     `pfc.accept_loss`"
                }
                ConfigErrorKind::Other => &error.help,
            };
            let reason = format!("no switch of {} such ports can be derived: {}", self.cables.len(), error.message);
            switch.key_error(reason, help)
        })
    }
}
