//! What reading and writing each register does.

use super::timer_wheel::Step;
use super::{NEVER, Switch};

use crate::engine::Access;
use roce_spec::counters::Counter;
use roce_spec::registers::{ADDRESS_BITS, Kind, Placed, Register, RegisterMap, Scope, Target};
use roce_spec::settings::WatchdogAction;
use roce_spec::time::Cycle;
use std::collections::{HashMap, VecDeque};

pub(super) struct Registers {
    map: RegisterMap,
    /// The settings that have been written since reset, by address.
    written: HashMap<u32, u32>,
    latched_high: u32,
    accesses: VecDeque<(Cycle, Access)>,
    /// A write of this cycle, which lands after all other steps.
    landing: Option<(Placed, u32)>,
    /// For each access done, the cycle of its effect and its value: 0 for a write, and `None` for an error.
    pub results: Vec<(Cycle, Option<u32>)>,
}

impl Registers {
    pub fn new(map: RegisterMap) -> Self {
        Self {
            map,
            written: HashMap::new(),
            latched_high: 0,
            accesses: VecDeque::new(),
            landing: None,
            results: Vec::new(),
        }
    }
}

fn is_of_group(placed: Placed) -> bool {
    matches!(placed.register.scope(), Scope::Group | Scope::Worker)
}

impl Switch {
    /// An access takes effect in `cycle`.
    pub fn submit(&mut self, cycle: Cycle, access: Access) {
        self.registers.accesses.push_back((cycle, access));
        self.timer_wheel.wake(Step::BusAccess, 0, cycle);
    }

    pub(super) fn bus_access(&mut self, now: Cycle) {
        let Some((_, access)) = self.registers.accesses.pop_front() else { return };
        self.timer_wheel.wake(Step::BusAccess, 0, self.registers.accesses.front().map_or(NEVER, |next| next.0));
        let (Access::Read { address } | Access::Write { address, .. }) = access;
        let result = match (access, self.registers.map.decode(address & ((1 << ADDRESS_BITS) - 1))) {
            (Access::Read { .. }, Some(target)) => Some(self.read(now, target)),
            (Access::Write { value, .. }, Some(Target::Register(placed))) => self.begin_write(now, placed, value),
            _ => None,
        };
        self.registers.results.push((now, result));
    }

    fn read(&mut self, now: Cycle, target: Target) -> u32 {
        match target {
            Target::Register(placed) => match placed.register.kind() {
                Kind::Constant => placed.reset,
                Kind::Setting => {
                    let written = self.registers.written.get(&placed.register.address(placed.port, placed.queue));
                    written.copied().unwrap_or(placed.reset)
                }
                Kind::Status if is_of_group(placed) => self.aggregator.as_ref().map_or(0, |it| it.status(now, placed)),
                Kind::Status | Kind::Staging => self.read_state(now, placed),
            },
            Target::CounterLow { counter, port, queue } => {
                let value = self.counter(now, counter, port, queue);
                self.registers.latched_high = (value >> 32) as u32;
                value as u32
            }
            Target::CounterHigh => self.registers.latched_high,
        }
    }

    /// What has been counted before cycle `now`, none of whose steps has run.
    pub(super) fn counter(&self, now: Cycle, counter: Counter, port: usize, queue: usize) -> u64 {
        match counter {
            Counter::PausedCycles => self.ports[port].pause_receiver.paused_cycles(now, queue),
            _ => self.ports[port].counters.get(counter, queue),
        }
    }

    /// Whether the bus is about to read a counter's low half in this cycle.
    pub(super) fn reads_counter(&self, now: Cycle) -> bool {
        let Some(&(cycle, Access::Read { address })) = self.registers.accesses.front() else { return false };
        let target = self.registers.map.decode(address & ((1 << ADDRESS_BITS) - 1));
        cycle == now && matches!(target, Some(Target::CounterLow { .. }))
    }

    pub(super) fn read_state(&self, now: Cycle, Placed { register, port: number, queue, .. }: Placed) -> u32 {
        let (port, staging) = (&self.ports[number], &self.match_action.staging);
        let event = self.events.front(now).unwrap_or_default();
        match register {
            Register::EventCount => self.events.count(),
            Register::EventNumber => event.number.into(),
            Register::EventPort => event.port as u32,
            Register::EventValue => event.value,
            Register::EventTimeLow => event.cycle as u32,
            Register::EventTimeHigh => u32::from((event.cycle >> 32) as u16),
            Register::CellsFree => self.pool.free,
            Register::LossyCells => self.pool.lossy_used,
            Register::LinkUp => port.link_up.into(),
            Register::RxBacklog => port.fifo.frames(),
            Register::TxBusy => port.transmitter.is_busy(now).into(),
            Register::Paused => port.pause_receiver.paused(now).into(),
            Register::Pausing => port.pause_generator.told.into(),
            Register::Storm => port.watchdog.storm.at(now).into(),
            Register::QueueBytes => port.queues[queue].bytes,
            Register::QueueCells => port.queues[queue].cells,
            Register::IngressCells => port.pause_generator.cells[queue] + port.pause_generator.pooled[queue],
            Register::TableEntry => staging.entry,
            Register::InterruptStatus => self.interrupt_status(),
            // That leaves the key, the mask, the data, telemetry, and `buffer_fault`, which the model never raises.
            _ => staging.word(register).or_else(|| self.read_telemetry(now, register)).unwrap_or(0),
        }
    }

    fn begin_write(&mut self, now: Cycle, placed: Placed, value: u32) -> Option<u32> {
        if !matches!(placed.register.kind(), Kind::Setting | Kind::Staging) {
            return None;
        }
        if placed.register == Register::TableCommand {
            self.table_access_cycle = now;
            let launch_state = self.launch_state(now);
            self.match_action.access(launch_state, value);
        }
        if let (Register::StoreIndex, Some(log)) = (placed.register, &mut self.log) {
            log.store.fetch(value & placed.mask);
        }
        self.registers.landing = Some((placed, value & placed.mask));
        self.timer_wheel.wake(Step::BusWrite, 0, now);
        Some(0)
    }

    pub(super) fn bus_write(&mut self, now: Cycle) {
        let Some((placed, value)) = self.registers.landing.take() else { return };
        self.registers.written.insert(placed.register.address(placed.port, placed.queue), value);
        self.apply_setting(now + 1, placed, value);
        if placed.register == Register::EventNext {
            self.events.pop(now);
        }
        if is_of_group(placed) {
            self.write_group(now, placed, value);
        }
        self.plan_checkpointer(now);
        let shared = !placed.register.scope().is_in_port();
        for port in if shared { 0..self.ports.len() } else { placed.port..placed.port + 1 } {
            self.plan_pick(now, port);
            self.plan_transmit(now + 1, port);
        }
        self.timer_wheel.wake(Step::Backpressure, placed.port, now + 1);
        if self.watched_ports != 0 {
            self.timer_wheel.wake(Step::Watchdog, 0, self.ticker.ticks_around(now + 1).1);
        }
    }

    /// Gives a register's value to the block that it steers, from cycle `from` on.
    pub(super) fn apply_setting(&mut self, from: Cycle, Placed { register, port, queue, .. }: Placed, value: u32) {
        let (port, staging) = (&mut self.ports[port], &mut self.match_action.staging);
        staging.set_word(register, value);
        match register {
            Register::TableEntry => staging.entry = value,
            Register::InterruptEnable => self.interrupt.enable = value,
            Register::LogSeen => self.interrupt.log_seen = value,
            Register::HashSeed => self.match_action.hash_seed = value,
            Register::FlowletGap => self.match_action.flowlet_gap_cycles = value,
            Register::TickCycles => self.ticker.set_period(from, value),
            Register::EpochTicks => self.ticker.set_epoch_ticks(from, value),
            Register::LossyPool => {
                self.pool.lossy_size = value;
                self.pool.settle(from.saturating_sub(1));
            }
            Register::AlphaShift => self.pool.alpha_shift[queue] = value,
            Register::PauseQuanta => self.pause_quanta = value as u16,
            Register::WatchdogAction => {
                use WatchdogAction::*;
                self.watchdog_policy.action = [Off, Drop, Forward, Alert][value as usize];
            }
            Register::WatchdogDetect => self.watchdog_policy.detect_ticks = value,
            Register::WatchdogRestore => self.watchdog_policy.restore_ticks = value,
            Register::Strict => port.scheduler.strict = value as u8,
            Register::Weight => port.scheduler.set_weight(from, queue, value as u8),
            Register::ShaperRate => port.shaper.set_rate(from, value),
            Register::ShaperBurst => port.shaper.burst_bytes = value.into(),
            Register::EcnMark => port.marking_queues = value as u8,
            Register::EcnWred => port.wred_queues = value as u8,
            Register::Kmin => port.ecn_profiles[queue].kmin = value,
            Register::Kmax => port.ecn_profiles[queue].kmax = value,
            Register::Pmax => port.ecn_profiles[queue].pmax = value,
            Register::Lossless => port.flow_control.lossless = value as u8,
            Register::LinkPause => port.flow_control.link_pause = value == 1,
            Register::XoffCells => port.pause_generator.xoff_cells = value,
            Register::XonCells => port.pause_generator.xon_cells = value,
            Register::LimitCells => port.pause_generator.limit_cells = value,
            Register::RefreshCycles => port.pause_generator.refresh_cycles = value.into(),
            Register::GuardDscpLow => port.fifo.guard_dscp = port.fifo.guard_dscp >> 32 << 32 | u64::from(value),
            Register::GuardDscpHigh => port.fifo.guard_dscp = port.fifo.guard_dscp << 32 >> 32 | u64::from(value) << 32,
            Register::GuardPcp => port.fifo.guard_pcp = value as u8,
            Register::GuardTrustPcp => port.fifo.guard_trusts_pcp = value == 1,
            _ => self.apply_telemetry(from, register, value),
        }
    }
}
