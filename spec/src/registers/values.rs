//! Each register's width in a design, and the value that reset gives it.

use super::{
    ALPHA_MAX_LOG2, BitField, GroupRegisters, PMAX_ONE, Placed, Register, SHAPER_BURST_BITS, SHAPER_FRACTION_BITS,
    Scope,
};
use crate::buffer_plan::BufferPlan;
use crate::counters::Counter;
use crate::feram::{STATUS_DENSITY, format::BOOT_NUMBER};
use crate::geometry::{Geometry, bits_for};
use crate::program::{EPOCHS_ALIVE, EVENT_QUEUE_DEPTH, Program, TIME_BITS, Table, Variable};
use crate::settings::{Class, PauseKind, Settings, Trust};
use crate::time::{Clock, NANOSECOND};

const MAP_VERSION: u64 = 1;
/// `feram_interval` has at least this many bits: 17 minutes of the default tick.
const INTERVAL_BITS: u32 = 20;

pub(super) struct Values<'a> {
    pub settings: &'a Settings,
    pub geometry: &'a Geometry,
    pub program: &'a Program,
    pub plan: &'a BufferPlan,
}

impl Values<'_> {
    /// `None` if the design has no use for the register. A value too large for its register is cut to the largest.
    pub fn place(&self, register: Register, port: usize, queue: usize) -> Option<Placed> {
        let (bits, value) = self.bits_and_reset(register, port, queue)?;
        let bits = bits.min(32);
        let mask = if register == Register::Lossless {
            self.plan.ports[port].pausable.into()
        } else {
            ((1u64 << bits) - 1) as u32
        };
        (bits > 0).then(|| Placed { register, port, queue, bits, mask, reset: value.min((1 << bits) - 1) as u32 })
    }

    fn bits_and_reset(&self, register: Register, number: usize, queue: usize) -> Option<(u32, u64)> {
        use Register::*;
        let Self { settings, geometry, .. } = *self;
        if matches!(register.scope(), Scope::Group | Scope::Worker) {
            let values = settings.aggregation.as_ref()?.groups[queue].as_ref().map(GroupRegisters::of);
            let value = values.map_or(0, |values| values.get(register, number));
            return Some((geometry.aggregation?.register_bits(register), value.into()));
        }
        let (port, plan, class) = (&settings.ports[number], &self.plan.ports[number], settings.class(number, queue));
        let (mask_bits, cell_bits) = (geometry.priorities as u32, geometry.cell_count_bits());
        let quantum = geometry.cycles_per_quantum(port.rate_bps);
        let guard = |priorities: &[u8]| {
            plan.fifo_guard.map(|_| mask(priorities, |priority| port.lossless >> priority & 1 == 1))
        };
        let round_bytes =
            |rate_bps| geometry.bytes_per_cycle(rate_bps).ceil(u64::from(geometry.slots) << SHAPER_FRACTION_BITS);
        let event = |bits| self.program.raises_events().then_some((bits, 0));
        Some(match register {
            Identity => (32, u32::from_be_bytes(*b"ROCE").into()),
            // The map fills it in, once it has every other register.
            DesignHash => (32, 0),
            Version => (8, MAP_VERSION),
            Ports => (8, geometry.ports as u64),
            Priorities => (4, geometry.priorities as u64),
            CellBytes => (16, geometry.cell_bytes.into()),
            Cells | CellsFree => (cell_bits, geometry.usable_cells().into()),
            LossyCells | QueueCells | IngressCells => (cell_bits, 0),
            BufferFault | LinkUp | TxBusy => (1, 0),
            TickCycles => (32, Clock::from_hz(settings.clock_hz).first_cycle_from(settings.tick)),
            EpochTicks => (32, self.epoch_ticks()),
            LossyPool => (cell_bits, self.plan.lossy_pool_cells.into()),
            PauseQuanta => (16, settings.pfc.as_ref()?.quanta.into()),
            WatchdogAction => (2, settings.watchdog?.action as u64),
            WatchdogDetect => (16, settings.watchdog?.detect.div_ceil(settings.tick)),
            WatchdogRestore => (16, settings.watchdog?.restore.div_ceil(settings.tick)),
            TableCommand => (32, 0),
            TableEntry => (BitField::ENTRY_ACTION.low + self.widest(Table::action_bits), 0),
            HashSeed => (32, self.program.hashes.first().map(|_| self.program.hash_seed.into())?),
            FlowletGap => (32, self.program.balancer.as_ref()?.flowlet_gap_cycles.into()),
            EventCount => event(bits_for(EVENT_QUEUE_DEPTH + 1))?,
            EventNumber => event(self.program.bits(Variable::Event))?,
            EventPort => event(geometry.port_bits())?,
            EventValue | EventTimeLow => event(32)?,
            EventTimeHigh => event(TIME_BITS - 32)?,
            EventNext => event(1)?,
            MicroburstBytes => (geometry.byte_count_bits(), settings.log?.microburst_bytes),
            LogEntries => (16, settings.log?.entries.into()),
            LogCount | LogLost | StoreData | FeramSequence => (32, 0),
            StoreIndex => {
                let restored = settings.feram.as_ref().map_or(0, |_| Counter::of_port(settings).len());
                (bits_for(settings.log?.ring_words() + 2 * (restored * geometry.ports) as u32 - 1), 0)
            }
            FeramStatus => (STATUS_DENSITY.low + STATUS_DENSITY.bits, 0),
            FeramCommand => (8, 0),
            FeramInterval => {
                let ticks = settings.feram.as_ref()?.interval.map_or(0, |time| time.div_ceil(settings.tick));
                (bits_for(ticks).max(INTERVAL_BITS), ticks)
            }
            InterruptStatus | InterruptEnable => (2, 0),
            LogSeen => (32, settings.log.map(|_| 0)?),
            Boot => (BOOT_NUMBER.bits, 1),
            AlphaShift => (4, (ALPHA_MAX_LOG2 as i32 - settings.classes[queue].alpha_log2) as u64),
            Strict => (mask_bits, self.class_mask(number, |class| class.strict)),
            ShaperRate => (
                bits_for(geometry.word_bytes()) + SHAPER_FRACTION_BITS,
                port.shaper.map_or(0, |shaper| round_bytes(shaper.rate_bps)),
            ),
            // Waiting for a slot must not eat into the rate. The debt can be a round's worth under the limit when the
            // slot comes, and that slot pays off another round's worth before the frame is charged.
            ShaperBurst => {
                let slot_wait_bytes = |rate_bps| ((2 * round_bytes(rate_bps)) >> SHAPER_FRACTION_BITS) + 1;
                (
                    SHAPER_BURST_BITS,
                    port.shaper.map_or(0, |shaper| u64::from(shaper.burst_bytes) + slot_wait_bytes(shaper.rate_bps)),
                )
            }
            EcnMark => (mask_bits, self.class_mask(number, |class| class.marking.is_some_and(|marking| marking.mark))),
            EcnWred => (mask_bits, self.class_mask(number, |class| class.marking.is_some_and(|marking| marking.wred))),
            Lossless => (mask_bits, port.lossless.into()),
            LinkPause => (u32::from(plan.pausable.count_ones() == mask_bits), (port.pause == PauseKind::Link).into()),
            XoffCells => (cell_bits, plan.xoff_cells.into()),
            XonCells => (cell_bits, plan.xon_cells.into()),
            LimitCells => (cell_bits, u64::from(plan.xoff_cells) + u64::from(plan.headroom_cells)),
            RefreshCycles => {
                (bits_for(quantum.ceil(0xffff)), quantum.floor((settings.pfc.as_ref()?.quanta / 2).into()))
            }
            GuardDscpLow => (32, guard(&settings.classing.dscp[..32])?),
            GuardDscpHigh => (32, guard(&settings.classing.dscp[32..])?),
            GuardPcp => (8, guard(&settings.classing.pcp)?),
            GuardTrustPcp => (1, plan.fifo_guard.map(|_| (port.trust == Trust::Pcp).into())?),
            RxBacklog => (bits_for(plan.fifo_capacity.frames), 0),
            Paused | Pausing | Storm => (mask_bits, 0),
            Weight => (7, class.weight.into()),
            Kmin => (geometry.byte_count_bits(), class.marking.map_or(u64::MAX, |marking| marking.kmin_bytes)),
            Kmax => (geometry.byte_count_bits(), class.marking.map_or(u64::MAX, |marking| marking.kmax_bytes)),
            Pmax => (17, class.marking.map_or(0, |marking| (marking.pmax * PMAX_ONE).round() as u64)),
            QueueBytes => (geometry.byte_count_bits(), 0),
            _ => (self.staging_bits(register).expect("every other register has its own arm"), 0),
        })
    }

    /// For a word of the staged key, mask or data: how many bits the widest table has from that word up.
    fn staging_bits(&self, register: Register) -> Option<u32> {
        let data_bits =
            self.program.arrays.iter().map(|array| array.bits).fold(self.widest(Table::data_bits), u32::max);
        let widths = [
            (Register::TABLE_KEY, self.widest(Table::stored_key_bits)),
            (Register::TABLE_MASK, self.widest(Table::mask_bits)),
            (Register::TABLE_DATA, data_bits),
        ];
        widths.into_iter().find_map(|(words, bits)| {
            Some(bits.saturating_sub(32 * words.iter().position(|&word| word == register)? as u32))
        })
    }

    fn epoch_ticks(&self) -> u64 {
        let ageing = u128::from(self.settings.bridge.ageing_nanos.unwrap_or(0)) * u128::from(NANOSECOND);
        ageing.div_ceil(u128::from(self.settings.tick) * u128::from(EPOCHS_ALIVE)) as u64
    }

    fn widest(&self, bits: impl Fn(&Table) -> u32) -> u32 {
        self.program.keyed_tables().map(|(_, table)| bits(table)).max().unwrap_or(0)
    }

    fn class_mask(&self, port: usize, is_set: impl Fn(&Class) -> bool) -> u64 {
        (0..self.geometry.priorities).map(|queue| u64::from(is_set(self.settings.class(port, queue))) << queue).sum()
    }
}

fn mask<T>(items: &[T], is_set: impl Fn(&T) -> bool) -> u64 {
    items.iter().enumerate().map(|(bit, item)| u64::from(is_set(item)) << bit).sum()
}
