//! The event log, the restored counters and the checkpointer.

use super::{Driver, DriverError};
use crate::statistics::Statistics;
use crate::telemetry::{EventLog, FeramState, FeramStatus, LoggedEvent, Telemetry};
use roce_spec::event_log::{ENTRY_STRIDE, ENTRY_WORDS, Log};
use roce_spec::feram::{COMMAND_ERASE, COMMAND_SAVE, GAP, Layout, MAX_DENSITY};
use roce_spec::registers::Register;

/// How often the status is read in the time of one save.
const POLLS_PER_SAVE: u64 = 32;

impl<'a> Driver<'a> {
    /// The counters since reset, together with those that the checkpointer has restored.
    pub fn lifetime_statistics(&mut self) -> Result<Statistics, DriverError> {
        let (design, mut statistics) = (self.design, self.statistics()?);
        let (Some(log), Some(layout)) = (design.settings().log, design.checkpoint()) else { return Ok(statistics) };
        if !self.feram_status()?.restored {
            return Ok(statistics);
        }
        let mut index = log.ring_words();
        for &(counter, queue) in &layout.counters {
            for port in &mut statistics.ports {
                let restored = u64::from(self.stored_word(index)?) | u64::from(self.stored_word(index + 1)?) << 32;
                let counts = if counter.is_per_queue() { &mut port.queues[queue] } else { &mut port.counts };
                counts.set(counter, counter.combine(counts.get(counter), restored));
                index += 2;
            }
        }
        Ok(statistics)
    }

    /// Reading removes nothing.
    pub fn read_log(&mut self) -> Result<EventLog, DriverError> {
        let Some(log) = self.design.settings().log else { return Ok(EventLog::default()) };
        let status = self.design.checkpoint().map(|_| self.feram_status()).transpose()?;
        let logged = self.read(Register::LogCount, 0, 0)?;
        let restored = if status.is_some_and(|status| status.restored) { log.saved_entries() } else { 0 };
        let (mut events, mut overwritten) = (Vec::new(), logged);
        // The newest come first, as the oldest may be gone by the time of their turn.
        for age in 1..=logged.min(log.entries - 1).max(restored) {
            let event = self.entry(log, logged.wrapping_sub(age))?;
            let since = self.read(Register::LogCount, 0, 0)?.wrapping_sub(logged);
            let is_new = age <= logged;
            if if is_new { since >= log.entries - age } else { since >= log.saved_entries() - logged } {
                break;
            }
            overwritten -= u32::from(is_new);
            let boot = status.map_or(1, |status| status.boot);
            events.extend(event.map(|event| if is_new { LoggedEvent { boot, ..event } } else { event }));
        }
        events.reverse();
        Ok(EventLog { logged, overwritten, lost: self.read(Register::LogLost, 0, 0)?, events })
    }

    fn entry(&mut self, log: Log, number: u32) -> Result<Option<LoggedEvent>, DriverError> {
        let mut words = [0; ENTRY_WORDS];
        for (word, index) in words.iter_mut().zip(number % log.entries * ENTRY_STRIDE..) {
            *word = self.stored_word(index)?;
        }
        Ok(LoggedEvent::decode(words, &self.design.settings().user.events))
    }

    fn stored_word(&mut self, index: u32) -> Result<u32, DriverError> {
        self.write(Register::StoreIndex, 0, 0, index)?;
        self.read(Register::StoreData, 0, 0)
    }

    pub fn feram_status(&mut self) -> Result<FeramStatus, DriverError> {
        self.layout()?;
        let status = self.read(Register::FeramStatus, 0, 0)?;
        let (sequence, boot) = (self.read(Register::FeramSequence, 0, 0)?, self.read(Register::Boot, 0, 0)?);
        FeramStatus::decode(status, sequence, boot)
            .ok_or_else(|| DriverError::BadValue(format!("`feram_status` reads {status:#x}, which names no state")))
    }

    /// Waits for the restore if need be, and for the save. It has been done if the state is then `Ready`.
    pub fn save_checkpoint(&mut self) -> Result<FeramStatus, DriverError> {
        self.command_feram(COMMAND_SAVE, 2)
    }

    /// Forgets what the chip holds, whoever wrote it, and writes both copies with the counts since reset.
    pub fn erase_feram(&mut self) -> Result<FeramStatus, DriverError> {
        self.command_feram(COMMAND_ERASE, 4)
    }

    /// For the end of a run: stops the interval, so that no later save is cut off, and saves.
    pub fn last_checkpoint(&mut self) -> Result<FeramStatus, DriverError> {
        self.layout()?;
        self.write(Register::FeramInterval, 0, 0, 0)?;
        self.command_feram(COMMAND_SAVE, u32::MAX)
    }

    /// For the end of a run: the last checkpoint if a chip is attached, and the log.
    pub fn close_telemetry(&mut self, has_chip: bool) -> Result<Telemetry, DriverError> {
        let feram = has_chip.then(|| self.last_checkpoint()).transpose()?;
        Ok(Telemetry { log: self.read_log()?, feram })
    }

    fn layout(&self) -> Result<&'a Layout, DriverError> {
        self.design.checkpoint().map(AsRef::as_ref).ok_or(DriverError::NoFeram)
    }

    /// With a short interval the checkpointer is never idle, but once it has begun `saves` more, the command is done.
    fn command_feram(&mut self, command: u32, saves: u32) -> Result<FeramStatus, DriverError> {
        let layout = self.layout()?;
        let save_cycles = layout.save_cycles(self.design.schedule().launch_to_admission);
        let power_up = u64::from(self.read(Register::TickCycles, 0, 0)?) * layout.power_up_ticks;
        let longest_copy = (512 << MAX_DENSITY) * (GAP + 16 * layout.half_period);
        let pause = save_cycles / POLLS_PER_SAVE;
        self.write(Register::FeramCommand, 0, 0, command)?;
        let mut first_sequence = None;
        for _ in 0..=(power_up + 2 * longest_copy + 16 * save_cycles) / pause {
            let status = self.feram_status()?;
            first_sequence = first_sequence.or((status.state == FeramState::Ready).then_some(status.sequence));
            if !status.busy || first_sequence.is_some_and(|first| status.sequence.wrapping_sub(first) >= saves) {
                return Ok(status);
            }
            self.wait(pause)?;
        }
        Err(DriverError::FeramBusy)
    }
}
