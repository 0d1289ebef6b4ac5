//! The transaction-level interface of a switch: whole frames and register accesses, each with a time.
//!
//! Time 0 is the first cycle in which the switch is ready after reset. Every link starts up. A frame's `start` is
//! when the first bit of its preamble passes the port, and its last bit has passed `8 + length + 4` byte times later.
//! Every engine gives the same departures and replies, with the same times, but may report them at different points
//! of the run, so callers order them by time and never by arrival in the [`Outbox`].

use crate::feram::Socket;
use crate::frame::Frame;
use roce_spec::time::Picos;

pub use roce_spec::bus::{Access, Mismatch};

pub trait Engine {
    /// Gives `port` a frame. Frames of one port come in order and at least `LineRate::frame_time` apart.
    ///
    /// A [pin-level](Self::is_pin_level) engine must have the frame, or a [`preview`](Self::preview) of
    /// it, before it advances past `start` and the preamble. The model only needs it before it advances past the
    /// frame's last data byte.
    fn receive(&mut self, port: usize, start: Picos, frame: Frame);

    /// Changes a port's `link_up` pin at `at`, which is not before the time advanced to. Calls come in time order.
    fn set_link(&mut self, port: usize, at: Picos, up: bool);

    /// From the time advanced to, the port's MAC takes no further frame, or takes them again. Pause frames wait too.
    /// Engines may differ in the order of the frames that have waited.
    fn set_stalled(&mut self, port: usize, stalled: bool);

    /// Puts a chip on the FeRAM pins, before the first `advance`. It counts its time from the switch's reset.
    fn attach_feram(&mut self, socket: Socket);

    fn has_feram(&self) -> bool;

    /// Changes the `power_fail` pin, as `set_link` does a link's.
    fn set_power_fail(&mut self, at: Picos, failing: bool);

    /// Queues a register access, which begins at `at` or as soon after as those before it are done.
    fn submit(&mut self, at: Picos, access: Access);

    /// Runs every cycle that begins before `until`.
    ///
    /// The model reports a departure no later than its `start`. A pin-level engine reports it once it has
    /// advanced past the frame's last data byte, at the latest.
    fn advance(&mut self, until: Picos, outbox: &mut Outbox) -> Result<(), Mismatch>;

    /// The earliest time at which advancing can put something in the outbox without further input. `None` says that
    /// nothing ever will, which only the model can know.
    fn next_event(&self) -> Option<Picos>;

    /// A hint that it is about to get so many frames and to advance.
    fn prefetch(&mut self, _frames: usize) {}

    /// Whether the engine moves real bytes through pins, so that frames must carry their real payload.
    fn is_pin_level(&self) -> bool {
        false
    }

    /// The start and the bytes so far of the frame that `port` is sending and has not yet reported.
    fn sending(&self, _port: usize) -> Option<(Picos, &[u8])> {
        None
    }

    /// Gives the bytes so far of the frame that the next `receive` on `port` completes. A link between two pin-level engines
    /// needs this, as it can be shorter than a frame.
    fn preview(&mut self, _port: usize, _start: Picos, _bytes: &[u8]) {}
}

#[derive(Clone, Debug, PartialEq)]
pub struct Departure {
    pub port: usize,
    pub start: Picos,
    pub frame: Frame,
}

/// The answer to an [`Access`]. Replies come in the order of submission.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reply {
    pub at: Picos,
    /// What was read, 0 for a write, or `None` for a bus error.
    pub value: Option<u32>,
}

#[derive(Debug, Default)]
pub struct Outbox {
    pub departures: Vec<Departure>,
    pub replies: Vec<Reply>,
}
