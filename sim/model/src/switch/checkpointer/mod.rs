//! The FeRAM checkpointer. Its step runs twice for each SPI transfer, and on ticks while it waits for the chip to wake
//! or for an interval to end. Once it has found that there is no chip, it does nothing more.

mod checkpoint_data;
mod control;
mod sequence;
mod spi_master;
mod timer;

pub(super) use spi_master::Peer;

use super::timer_wheel::Step;
use super::{NEVER, Switch};
use control::Pass;
use roce_spec::design::Design;
use roce_spec::feram::{
    COMMAND_ERASE, COMMAND_SAVE, GAP, GAP_RESULT, GAP_SAMPLE, Layout, STATUS_BUSY, STATUS_DAMAGED_COPY, STATUS_DENSITY,
    STATUS_RESTORED, STATUS_STATE, State,
};
use roce_spec::registers::Register;
use roce_spec::time::Cycle;
use sequence::{Action, Item};
use spi_master::SpiMaster;
use std::collections::VecDeque;
use std::sync::Arc;
use timer::Timer;

pub(super) struct Checkpointer {
    layout: Arc<Layout>,
    startup: Cycle,
    pub spi: SpiMaster,
    timer: Timer,

    state: State,
    density: u32,
    damaged: bool,
    sequence: u32,
    boot: u16,
    booting: bool,
    erasing: bool,
    /// The first cycles in which the waiting requests show.
    save_from: Cycle,
    erase_from: Cycle,

    /// What follows the present action.
    script: VecDeque<Action>,
    action: Option<Action>,
    stage: Stage,
    due: Cycle,
    /// The first cycle of the present action's gap, or the one before which it cannot leave idle.
    gap: Cycle,
    pass: Pass,
    /// Which copy is being read or written, or is written next.
    second: bool,
    copy: control::Copy,
    /// What is being written.
    word: u32,
    /// The counter, array number or time whose halves are being moved.
    held: u64,
}

/// What is due next of the present action.
#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Sample,
    /// Looks whether the last cycle's launch was free.
    Exchange,
    Result {
        has_transfer: bool,
    },
}

impl Checkpointer {
    pub fn new(design: &Design) -> Option<Box<Self>> {
        let layout = Arc::clone(design.checkpoint()?);
        Some(Box::new(Self {
            startup: design.schedule().startup,
            spi: SpiMaster::new(design.clock(), layout.half_period),
            timer: Timer::new(layout.power_up_ticks),
            layout,
            state: State::Starting,
            density: 0,
            damaged: false,
            sequence: 0,
            boot: 1,
            booting: true,
            erasing: false,
            save_from: NEVER,
            erase_from: NEVER,
            script: VecDeque::new(),
            action: None,
            stage: Stage::Sample,
            due: NEVER,
            gap: 0,
            pass: Pass::CheckFirst,
            second: false,
            copy: control::Copy::default(),
            word: 0,
            held: 0,
        }))
    }

    /// The first cycle in which there is something to start on.
    fn work_from(&self) -> Cycle {
        let save_from = if self.state == State::Ready { self.save_from } else { NEVER };
        if self.booting { 0 } else { save_from.min(self.erase_from) }
    }

    /// The first cycle from `from` on in which the sequence of actions moves.
    fn next_move(&self, from: Cycle) -> Cycle {
        if self.action.is_some() {
            return self.due;
        }
        match self.work_from().max(self.timer.awake_from).max(self.startup) {
            NEVER => NEVER,
            seen => result_from((seen + 1).max(self.gap).max(from)),
        }
    }
}

/// The first cycle from `cycle` on in which an action's result can show.
fn result_from(cycle: Cycle) -> Cycle {
    cycle.saturating_sub(GAP_RESULT).next_multiple_of(GAP) + GAP_RESULT
}

impl Switch {
    /// It comes before all other steps, and makes the changes that show in this cycle.
    pub(super) fn run_checkpointer(&mut self, now: Cycle) {
        let Some(mut checkpointer) = self.checkpointer.take() else { return };
        let power_fails = checkpointer.timer.follow_power(now);
        if checkpointer.next_move(now) == now {
            self.move_checkpointer(now, &mut checkpointer);
        }
        let is_tick = self.ticker.ticks_around(now).1 == now;
        if checkpointer.timer.run(now, is_tick, checkpointer.state == State::Ready) || power_fails {
            checkpointer.save_from = checkpointer.save_from.min(now + 1);
        }
        self.checkpointer = Some(checkpointer);
        self.plan_checkpointer(now);
    }

    /// After anything in cycle `now` that can give it work sooner.
    pub(super) fn plan_checkpointer(&mut self, now: Cycle) {
        let Some(checkpointer) = &self.checkpointer else { return };
        let counts_ticks = checkpointer.timer.counts_ticks(checkpointer.state == State::Ready);
        let tick = if counts_ticks { self.ticker.tick_after(now) } else { NEVER };
        self.timer_wheel.wake(
            Step::Checkpoint,
            0,
            checkpointer.next_move(now + 1).min(tick).min(checkpointer.timer.next_change()),
        );
    }

    fn move_checkpointer(&mut self, now: Cycle, checkpointer: &mut Checkpointer) {
        let saving = checkpointer.pass == Pass::Save;
        match (checkpointer.action, checkpointer.stage) {
            (Some(Action::Fetch { .. }), Stage::Sample) if saving => {
                (checkpointer.stage, checkpointer.due) = (Stage::Exchange, now + 1)
            }
            (Some(Action::Merge { .. }), Stage::Sample) if checkpointer.pass == Pass::Load => {
                (checkpointer.stage, checkpointer.due) = (Stage::Exchange, now + 1)
            }
            (Some(Action::Fetch { array, index } | Action::Merge { array, index }), Stage::Exchange) => {
                self.exchange_number(now, checkpointer, array, index)
            }
            (Some(Action::Copy(Item::Value { high: false, .. })), Stage::Sample)
                if saving && self.reads_counter(now) =>
            {
                checkpointer.due = now + 1
            }
            (Some(action), Stage::Sample) => self.begin_transfer(now, checkpointer, action),
            (action, stage) => {
                let Some(log) = &mut self.log else { return };
                let received =
                    if stage == (Stage::Result { has_transfer: true }) { checkpointer.spi.finish() } else { 0 };
                match action {
                    Some(action) => checkpointer.conclude(now, action, received, &mut log.store),
                    None => checkpointer.dispatch(now, &mut log.store),
                }
                (checkpointer.action, checkpointer.stage) = (checkpointer.script.pop_front(), Stage::Sample);
                checkpointer.gap = now - GAP_RESULT + if checkpointer.action.is_some() { 0 } else { GAP };
                checkpointer.due = checkpointer.gap + GAP_SAMPLE;
            }
        }
    }

    fn begin_transfer(&mut self, now: Cycle, checkpointer: &mut Checkpointer, action: Action) {
        if let (Action::Copy(Item::Value { counter, port, high: false }), Some(log)) = (action, &self.log) {
            let (name, queue) = checkpointer.layout.counters[counter];
            checkpointer.held = checkpointer.lifetime(counter, port, self.counter(now, name, port, queue), &log.store);
        }
        let transfer = self.log.as_mut().and_then(|log| checkpointer.transfer_of(now, action, &mut log.store));
        let end = transfer
            .map_or(checkpointer.gap + GAP, |transfer| checkpointer.spi.begin(checkpointer.gap + GAP, transfer));
        (checkpointer.stage, checkpointer.due) = (Stage::Result { has_transfer: transfer.is_some() }, end + GAP_RESULT);
    }

    /// Reads or restores a number as a frame launched in the last cycle would have, unless one was.
    fn exchange_number(&mut self, now: Cycle, checkpointer: &mut Checkpointer, array: usize, index: u32) {
        let done = now - 1 + self.launch_to_admission;
        if self.table_access_cycle == now - 1 || self.pipeline.back().is_some_and(|request| request.at == done) {
            checkpointer.due = now + 1;
            return;
        }
        let kept = checkpointer.layout.arrays[array];
        let merged = (checkpointer.pass == Pass::Load).then_some((kept.merge, checkpointer.held));
        checkpointer.held = self.match_action.exchange(kept.number, index, merged);
        (checkpointer.stage, checkpointer.due) = (Stage::Result { has_transfer: false }, result_from(done + 1));
    }

    /// The `power_fail` pin has this level from `cycle` on.
    pub fn set_power_fail(&mut self, cycle: Cycle, level: bool) {
        if let Some(checkpointer) = &mut self.checkpointer {
            checkpointer.timer.set_power_fail(cycle, level);
            self.timer_wheel.wake(Step::Checkpoint, 0, checkpointer.timer.next_change());
        }
    }

    /// The value of one of the log's or the checkpointer's status registers.
    pub(super) fn read_telemetry(&self, now: Cycle, register: Register) -> Option<u32> {
        let (store, checkpointer) = (&self.log.as_ref()?.store, self.checkpointer.as_ref());
        match register {
            Register::LogCount => Some(store.logged as u32),
            Register::LogLost => Some(store.lost),
            Register::StoreData => Some(store.fetched),
            Register::FeramSequence => Some(checkpointer?.sequence),
            Register::Boot => Some(checkpointer?.boot.into()),
            Register::FeramStatus => checkpointer.map(|checkpointer| {
                STATUS_STATE.place(checkpointer.state as u32)
                    | STATUS_BUSY.place((checkpointer.action.is_some() || checkpointer.work_from() <= now).into())
                    | STATUS_RESTORED.place(store.restored.is_some().into())
                    | STATUS_DAMAGED_COPY.place(checkpointer.damaged.into())
                    | STATUS_DENSITY.place(checkpointer.density)
            }),
            _ => None,
        }
    }

    /// Gives one of their settings its value from cycle `from` on.
    pub(super) fn apply_telemetry(&mut self, from: Cycle, register: Register, value: u32) {
        match (register, &mut self.checkpointer) {
            (Register::MicroburstBytes, _) => self.microburst_bytes = value,
            (Register::FeramInterval, Some(checkpointer)) => checkpointer.timer.interval_ticks = value.into(),
            (Register::FeramCommand, Some(checkpointer)) => match value {
                COMMAND_SAVE => checkpointer.save_from = checkpointer.save_from.min(from),
                COMMAND_ERASE => checkpointer.erase_from = checkpointer.erase_from.min(from),
                _ => {}
            },
            _ => {}
        }
    }
}
