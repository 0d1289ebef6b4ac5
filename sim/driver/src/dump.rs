//! Decodes a chip's contents, which describe themselves.

use crate::statistics::{Counts, PortStatistics, Statistics};
use crate::telemetry::LoggedEvent;
use roce_spec::counters::Counter;
use roce_spec::event_log::ENTRY_WORDS;
use roce_spec::feram::MAX_DENSITY;
use roce_spec::feram::format::{self, FORMAT, MAGIC, crc};
use serde::{Serialize, Serializer};
use std::collections::BTreeMap;

/// The later valid copy. A chip that has never had a whole checkpoint gives sequence 0 and nothing else.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Dump {
    pub format: u32,
    pub sequence: u32,
    pub copies: [CopyState; 2],
    pub boot: u32,
    /// From that boot's reset to the checkpoint.
    pub uptime_us: u64,
    pub power_failing: bool,
    pub clock_hz: u64,
    #[serde(rename = "ports", serialize_with = "with_port_totals")]
    pub statistics: Statistics,
    /// By name and index, the numbers that are not 0.
    pub registers: BTreeMap<String, BTreeMap<u32, u64>>,
    /// Over all boots. Only the newest of them are in `events`.
    pub events_logged: u32,
    pub events_lost: u32,
    /// Oldest first.
    pub events: Vec<LoggedEvent>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum CopyState {
    #[default]
    Blank,
    Damaged,
    Previous,
    Latest,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DumpError {
    #[error("a file of {0} bytes is not the image of a FeRAM")]
    Size(usize),
    #[error("neither of its two copies is a whole checkpoint")]
    Unreadable,
    #[error("it has format {0}, and this release reads only format {FORMAT}")]
    NewerFormat(u32),
    #[error("it has a counter, tagged {0:#04x}, that this release does not know")]
    NewerCounter(u8),
    #[error("its CRC is right, but its contents do not follow format {FORMAT}")]
    Malformed,
}

impl Dump {
    pub fn decode(image: &[u8]) -> Result<Self, DumpError> {
        if !(0..=MAX_DENSITY).any(|density| image.len() == 1024 << density) {
            return Err(DumpError::Size(image.len()));
        }
        let halves: [&[u8]; 2] = image.split_at(image.len() / 2).into();
        let [first, second] = halves.map(|half| sound_body(half).map(Self::of_copy).transpose());
        let is_blank = |half: &[u8]| half[..4] == [0; 4] || half[..4] == [0xff; 4];
        let mut copies = halves.map(|half| if is_blank(half) { CopyState::Blank } else { CopyState::Damaged });
        let (latest, dump) = match (first?, second?) {
            (Some(first), Some(second)) => {
                copies = [CopyState::Previous; 2];
                if (second.sequence.wrapping_sub(first.sequence) as i8) < 0 { (0, first) } else { (1, second) }
            }
            (Some(only), None) => (0, only),
            (None, Some(only)) => (1, only),
            (None, None) if copies[1] == CopyState::Blank => {
                return Ok(Self { format: FORMAT, copies, ..Self::default() });
            }
            (None, None) => return Err(DumpError::Unreadable),
        };
        copies[latest] = CopyState::Latest;
        Ok(Self { copies, ..dump })
    }

    fn of_copy(body: &[u8]) -> Result<Self, DumpError> {
        let mut reader = Reader(body);
        let [sequence, format] = reader.words()?;
        if format != FORMAT {
            return Err(DumpError::NewerFormat(format));
        }
        let [shape, clock_khz, names] = reader.words()?;
        let registers =
            (0..format::NAMES_OF_REGISTERS.extract(names)).map(|_| Ok((reader.words::<1>()?[0], reader.name()?)));
        let registers: Vec<(u32, String)> = registers.collect::<Result<_, _>>()?;
        let event_names: Vec<String> =
            (0..format::NAMES_OF_EVENTS.extract(names)).map(|_| reader.name()).collect::<Result<_, _>>()?;
        let [boot, uptime_low, uptime_high, events_logged, events_lost] = reader.words()?;
        let mut events = Vec::new();
        for _ in 0..format::SHAPE_EVENTS.extract(shape) {
            events.extend(LoggedEvent::decode(reader.words::<ENTRY_WORDS>()?, &event_names));
        }
        events.reverse();
        Ok(Self {
            format,
            sequence,
            copies: Default::default(),
            boot: format::BOOT_NUMBER.extract(boot),
            uptime_us: u64::from(uptime_high) << 32 | u64::from(uptime_low),
            power_failing: format::BOOT_POWER_FAILING.extract(boot) == 1,
            clock_hz: 1000 * u64::from(clock_khz),
            registers: registers
                .into_iter()
                .map(|(shape, name)| Ok((name, reader.numbers(shape)?)))
                .collect::<Result<_, _>>()?,
            statistics: reader.counters(shape)?,
            events_logged,
            events_lost,
            events,
        })
    }
}

/// What lies between a copy's length and its CRC, if that is right.
fn sound_body(half: &[u8]) -> Option<&[u8]> {
    let [magic, length] = Reader(half).words().ok()?;
    let copy = half.get(..(length as usize).checked_add(format::ENVELOPE_BYTES as usize)?)?;
    (magic == MAGIC && crc(copy) == 0).then(|| &copy[8..copy.len() - 4])
}

struct Reader<'a>(&'a [u8]);

impl Reader<'_> {
    fn bytes<const N: usize>(&mut self) -> Result<[u8; N], DumpError> {
        let (bytes, rest) = self.0.split_first_chunk().ok_or(DumpError::Malformed)?;
        self.0 = rest;
        Ok(*bytes)
    }

    fn words<const N: usize>(&mut self) -> Result<[u32; N], DumpError> {
        let mut words = [0; N];
        for word in &mut words {
            *word = u32::from_le_bytes(self.bytes()?);
        }
        Ok(words)
    }

    fn name(&mut self) -> Result<String, DumpError> {
        let mut bytes = Vec::new();
        while bytes.last() != Some(&0) {
            bytes.extend(self.bytes::<4>()?);
        }
        Ok(String::from_utf8_lossy(&bytes).trim_end_matches('\0').into())
    }

    fn numbers(&mut self, shape: u32) -> Result<BTreeMap<u32, u64>, DumpError> {
        let mut numbers = BTreeMap::new();
        for index in 0..1u32.checked_shl(format::REGISTER_INDEX_BITS.extract(shape)).ok_or(DumpError::Malformed)? {
            let number = match format::REGISTER_BITS.extract(shape) {
                ..=32 => u32::from_le_bytes(self.bytes()?).into(),
                _ => u64::from_le_bytes(self.bytes()?),
            };
            numbers.extend((number != 0).then_some((index, number)));
        }
        Ok(numbers)
    }

    fn counters(&mut self, shape: u32) -> Result<Statistics, DumpError> {
        let queues = vec![Counts::default(); format::SHAPE_PRIORITIES.extract(shape) as usize];
        let mut ports =
            vec![PortStatistics { counts: Counts::default(), queues }; format::SHAPE_PORTS.extract(shape) as usize];
        while let Ok([tag]) = self.bytes() {
            let (counter, queue) = format::tagged(tag).ok_or(DumpError::NewerCounter(tag))?;
            for port in &mut ports {
                let counts = if counter.is_per_queue() { port.queues.get_mut(queue) } else { Some(&mut port.counts) };
                counts.ok_or(DumpError::Malformed)?.set(counter, u64::from_le_bytes(self.bytes()?));
            }
        }
        Ok(Statistics { ports })
    }
}

/// Each port also gets its queues' counters, summed.
fn with_port_totals<S: Serializer>(statistics: &Statistics, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(statistics.ports.iter().map(|port| {
        let mut whole = port.clone();
        let of_queues: Vec<Counter> = port.queues.iter().flat_map(|queue| queue.counters()).collect();
        of_queues.into_iter().for_each(|counter| whole.counts.set(counter, port.sum(counter)));
        whole
    }))
}
