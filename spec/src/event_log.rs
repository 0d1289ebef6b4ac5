//! The event log: its settings, its schedule, and the words of an entry, which the registers and the FeRAM both show.

use crate::bits::BitField;
use crate::time::Cycle;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Log {
    /// Places in the ring, a power of two. A checkpoint keeps half as many.
    pub entries: u32,
    /// A frame that joins a queue of this many bytes begins a microburst.
    pub microburst_bytes: u64,
}

impl Log {
    pub fn saved_entries(self) -> u32 {
        self.entries / 2
    }

    /// The `store_index` of the first restored counter. The ring lies below it.
    pub fn ring_words(self) -> u32 {
        self.entries * ENTRY_STRIDE
    }
}

/// The log takes one event in each period of this many cycles, and its clock moves only between periods.
pub const PERIOD: Cycle = 8;
/// The cycle of a period in which its event leaves the backlog. It is counted from the next one on.
pub const LAST_WRITE: Cycle = 5;
/// Events that can wait for their period.
pub const BACKLOG: u32 = 16;
/// From a microburst's last release to its place in the backlog.
pub const RELEASE_TO_BACKLOG: Cycle = 3;
/// The width of a time in microseconds.
pub const MICROSECOND_BITS: u32 = 48;

/// An entry's words: the time's low and high half, [`WHAT_WORD`], a detail and a value.
pub const ENTRY_WORDS: usize = 5;
/// From one entry's `store_index` to the next one's.
pub const ENTRY_STRIDE: u32 = 8;
pub const WHAT_WORD: usize = 2;
pub const WHAT_KIND: BitField = BitField { low: 0, bits: 4 };
pub const WHAT_PORT: BitField = BitField { low: 4, bits: 6 };
pub const WHAT_QUEUE: BitField = BitField { low: 10, bits: 3 };
/// The bit of a port's number above those of [`WHAT_PORT`].
pub const WHAT_PORT_HIGH: BitField = BitField { low: 13, bits: 1 };
/// 0 stands for the present boot, in the registers only.
pub const WHAT_BOOT: BitField = BitField { low: 16, bits: 16 };

/// An entry's kind. 0 marks an empty one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EventKind {
    /// The time is its end, the detail its peak in bytes, and the value the low half of the time of its start.
    Microburst = 1,
    Storm = 2,
    /// A port's first lossless drop, if that was for lack of headroom.
    HeadroomDrop = 3,
    /// The same, if it was in the ingress FIFO, where a frame has no queue yet.
    BacklogDrop = 4,
    /// The detail is the event's number in the table program, and the value is the one that it was raised with.
    Table = 5,
}

impl EventKind {
    pub const BITS: u32 = 3;
    pub const ALL: [Self; 5] = [Self::Microburst, Self::Storm, Self::HeadroomDrop, Self::BacklogDrop, Self::Table];
}
