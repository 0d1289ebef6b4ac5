//! What one design's checkpoint holds, and how large and how slow that makes it.

use super::format::{self, ENVELOPE_BYTES, RUN_WORDS, name_words};
use super::{GAP, GAP_SAMPLE, MAX_DENSITY, Part};
use crate::counters::Counter;
use crate::event_log::{ENTRY_WORDS, Log};
use crate::program::{Array, Node, Operation, Program};
use crate::settings::{ConfigError, Feram, Settings};
use crate::source::suggest;
use crate::time::{Cycle, Picos};
use crate::units::show_size;

/// The density of the commonest modules, below which `part = "auto"` does not go.
const USUAL_DENSITY: u32 = 5;

#[derive(Clone, Debug)]
pub struct Layout {
    /// The words that say which design wrote a checkpoint, and let it be read without the design file.
    pub description: Vec<u32>,
    /// The log's newest entries, newest first.
    pub events: u32,
    pub arrays: Vec<SavedArray>,
    /// Each is stored as its tag and then its value on every port.
    pub counters: Vec<(Counter, usize)>,
    pub ports: usize,
    /// Cycles in half a period of SCK.
    pub half_period: Cycle,
    /// 0 is never.
    pub interval_ticks: u64,
    pub power_up_ticks: u64,
    /// The chip that simulations attach.
    pub part: &'static Part,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SavedArray {
    /// Its place in [`Program::arrays`].
    pub number: usize,
    pub index_bits: u32,
    /// For each number: 1 or 2.
    pub words: u32,
    /// How a restored number joins what frames have left there since reset.
    pub merge: Operation,
}

impl SavedArray {
    fn new(number: usize, array: &Array) -> Self {
        let mut changes = array.operations.iter().copied().filter(|&operation| operation != Operation::Read);
        let merge = match (changes.next(), changes.next()) {
            (Some(only @ (Operation::Add | Operation::Max)), None) => only,
            _ => Operation::Write,
        };
        Self { number, index_bits: array.index_bits, words: array.bits.div_ceil(32), merge }
    }
}

impl Layout {
    pub(crate) fn new(settings: &Settings, log: Log, feram: &Feram, program: &Program) -> Result<Self, ConfigError> {
        let arrays = saved_arrays(feram, program)?;
        let ticks = |time: Picos| time.div_ceil(settings.tick);
        let mut layout = Self {
            description: description(settings, log, &arrays, program),
            events: log.saved_entries(),
            arrays,
            counters: Counter::of_port(settings),
            ports: settings.ports.len(),
            half_period: settings.clock_hz.div_ceil(2 * feram.clock_hz),
            interval_ticks: feram.interval.map_or(0, ticks),
            power_up_ticks: ticks(feram.power_up).max(1),
            part: &Part::all()[0],
        };
        layout.part = layout.fitting(feram.part)?;
        Ok(layout)
    }

    fn fitting(&self, named: Option<&'static Part>) -> Result<&'static Part, ConfigError> {
        let least = self.least_density();
        let smallest = Part::all().iter().filter(|part| part.density >= least.max(USUAL_DENSITY));
        let need = format!("two copies of a checkpoint take {}", show_size(2 * u64::from(self.copy_bytes())));
        match (named, smallest.min_by_key(|part| part.density)) {
            (_, None) => {
                let help = "keep fewer or smaller registers, or lower `log.entries`";
                Err(ConfigError::new("feram", format!("{need}, which is more than any listed part holds"), help))
            }
            (Some(part), Some(larger)) if part.density < least => {
                let reason = format!("{need}, and the {} holds {}", part.name, show_size(part.bytes() as u64));
                Err(ConfigError::new("feram.part", reason, format!("use a larger part, such as the {}", larger.name)))
            }
            (named, Some(fitting)) => Ok(named.unwrap_or(fitting)),
        }
    }

    /// The bytes between a copy's length and its CRC.
    pub fn length(&self) -> u32 {
        4 * self.length_words() + self.counters.len() as u32
    }

    /// The same in words, without the tags.
    fn length_words(&self) -> u32 {
        let numbers: u32 = self.arrays.iter().map(|array| array.words << array.index_bits).sum();
        2 + self.description.len() as u32
            + RUN_WORDS
            + self.events * ENTRY_WORDS as u32
            + numbers
            + self.counter_words()
    }

    pub fn counter_words(&self) -> u32 {
        2 * (self.counters.len() * self.ports) as u32
    }

    pub fn copy_bytes(&self) -> u32 {
        self.length() + ENVELOPE_BYTES
    }

    /// That of the smallest chip that holds two copies. Beyond [`MAX_DENSITY`] it is one more than that.
    pub fn least_density(&self) -> u32 {
        (0..=MAX_DENSITY).find(|density| self.copy_bytes() <= 512 << density).unwrap_or(MAX_DENSITY + 1)
    }

    /// The most cycles from a request that finds the checkpointer idle to the end of its save, on a chip with 3-byte
    /// addresses, if no frame is in the way of the registers.
    pub fn save_cycles(&self, launch_to_admission: Cycle) -> Cycle {
        // WREN, RDSR, WRITE and WRDI, and five bytes' time with the chip deselected.
        let (command_transfers, command_bytes) = (4 + 5, 1 + 2 + 4 + 1 + 5);
        let transfers = command_transfers + self.length_words() + ENVELOPE_BYTES / 4 + self.counters.len() as u32;
        let numbers: Cycle = self.arrays.iter().map(|array| 1 << array.index_bits).sum();
        let exchange = (GAP_SAMPLE + launch_to_admission - 1).next_multiple_of(GAP) + GAP;
        let bits = 8 * Cycle::from(command_bytes + self.copy_bytes());
        (Cycle::from(transfers) + 2) * GAP + numbers * exchange + bits * 2 * self.half_period
    }
}

/// In the order of their names, so that neither the list's order nor the program's matters.
fn saved_arrays(feram: &Feram, program: &Program) -> Result<Vec<SavedArray>, ConfigError> {
    let known: Vec<&str> = program.arrays.iter().map(|array| array.name.as_str()).collect();
    let saved = |name: &String| {
        let number = known.iter().position(|known| known == name).ok_or_else(|| {
            let help = match known[..] {
                [] => format!("declare it with [register.{name}]"),
                _ => suggest(name, &known),
            };
            ConfigError::new("feram.registers", format!("there is no register `{name}`"), help)
        })?;
        if program.egress_order().contains(&Node::Array(number)) {
            let reason = format!("`{name}` is used at egress, and only the registers of ingress can be saved");
            return Err(ConfigError::new("feram.registers", reason, "remove it from the list, or use it at ingress"));
        }
        Ok(SavedArray::new(number, &program.arrays[number]))
    };
    feram.registers.iter().collect::<std::collections::BTreeSet<_>>().into_iter().map(saved).collect()
}

fn description(settings: &Settings, log: Log, arrays: &[SavedArray], program: &Program) -> Vec<u32> {
    let events = &settings.user.events;
    let mut words = vec![
        format::SHAPE_PORTS.place(settings.ports.len() as u32)
            | format::SHAPE_PRIORITIES.place(settings.classes.len() as u32)
            | format::SHAPE_EVENTS.place(log.saved_entries()),
        (settings.clock_hz / 1000) as u32,
        format::NAMES_OF_REGISTERS.place(arrays.len() as u32) | format::NAMES_OF_EVENTS.place(events.len() as u32),
    ];
    for array in arrays.iter().map(|saved| &program.arrays[saved.number]) {
        words.push(format::REGISTER_BITS.place(array.bits) | format::REGISTER_INDEX_BITS.place(array.index_bits));
        words.extend(name_words(&array.name));
    }
    words.extend(events.iter().flat_map(|name| name_words(name)));
    words
}
