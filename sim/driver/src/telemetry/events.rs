//! The log's events, decoded.

use roce_spec::event_log::{ENTRY_WORDS, EventKind, WHAT_BOOT, WHAT_KIND, WHAT_PORT, WHAT_PORT_HIGH, WHAT_QUEUE};
use serde::Serialize;
use std::fmt;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct EventLog {
    /// Since reset.
    pub logged: u32,
    /// Those of them that newer ones have taken the place of.
    pub overwritten: u32,
    /// Further events, which came too fast to be logged.
    pub lost: u32,
    /// Oldest first. Events of earlier boots fill up a log that is less than half full.
    pub events: Vec<LoggedEvent>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct LoggedEvent {
    pub boot: u32,
    /// Since that boot's reset. For a microburst, its end.
    pub time_us: u64,
    pub port: usize,
    #[serde(flatten)]
    pub what: EventDetail,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum EventDetail {
    Microburst {
        queue: usize,
        start_us: u64,
        length_us: u64,
        peak_bytes: u32,
    },
    Storm {
        queue: usize,
    },
    /// The port's first since reset. A frame that found the ingress FIFO full has no queue.
    LosslessDrop {
        queue: Option<usize>,
    },
    Table {
        name: String,
        value: u32,
    },
}

impl EventLog {
    pub fn of_this_boot(&self) -> &[LoggedEvent] {
        &self.events[self.events.len().saturating_sub((self.logged - self.overwritten) as usize)..]
    }
}

impl LoggedEvent {
    /// `None` for an empty entry. `names` are those of the table program's events, from number 1 on.
    pub(crate) fn decode([low, high, what, detail, value]: [u32; ENTRY_WORDS], names: &[String]) -> Option<Self> {
        let (time_us, queue) = (u64::from(high) << 32 | u64::from(low), WHAT_QUEUE.extract(what) as usize);
        let (boot, port) = (
            WHAT_BOOT.extract(what),
            (WHAT_PORT_HIGH.extract(what) << WHAT_PORT.bits | WHAT_PORT.extract(what)) as usize,
        );
        let what = match EventKind::ALL.into_iter().find(|&kind| kind as u32 == WHAT_KIND.extract(what))? {
            EventKind::Microburst => {
                let length_us = u64::from(low.wrapping_sub(value));
                EventDetail::Microburst {
                    queue,
                    start_us: time_us.saturating_sub(length_us),
                    length_us,
                    peak_bytes: detail,
                }
            }
            EventKind::Storm => EventDetail::Storm { queue },
            EventKind::HeadroomDrop => EventDetail::LosslessDrop { queue: Some(queue) },
            EventKind::BacklogDrop => EventDetail::LosslessDrop { queue: None },
            EventKind::Table => {
                let name = names.get((detail as usize).wrapping_sub(1));
                EventDetail::Table { name: name.cloned().unwrap_or_else(|| detail.to_string()), value }
            }
        };
        Some(Self { boot, time_us, port, what })
    }
}

impl fmt::Display for EventDetail {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Microburst { queue, length_us, peak_bytes, .. } => {
                write!(f, "microburst in queue {queue}, {length_us} us long, with a peak of {peak_bytes} bytes")
            }
            Self::Storm { queue } => write!(f, "the watchdog found queue {queue} stuck"),
            Self::LosslessDrop { queue: Some(queue) } => {
                write!(f, "first lossless drop: priority {queue} had no headroom")
            }
            Self::LosslessDrop { queue: None } => write!(f, "first lossless drop: the ingress FIFO was full"),
            Self::Table { name, value } => write!(f, "table event {name}, value {value}"),
        }
    }
}

impl fmt::Display for LoggedEvent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (seconds, micros) = (self.time_us / 1_000_000, self.time_us % 1_000_000);
        write!(f, "boot {} at {seconds}.{micros:06} s, port {}: {}", self.boot, self.port, self.what)
    }
}
