//! One port's egress FIFO and output register.

use super::NEVER;
use crate::frame::Frame;
use crate::pacing::TxPacer;
use crate::prefetch::prefetch_front;
use roce_spec::schedule::PICK_TO_FETCH;
use roce_spec::time::{Cycle, Picos};
use std::collections::VecDeque;

/// Whatever drives `tready`.
pub(super) enum Sink {
    /// A MAC at line rate, whose every beat is known ahead. Its cycle 0 is the switch's cycle `origin`.
    Paced { pacer: TxPacer, origin: Cycle },
    /// Real pins: how many beats of the present frame they have taken, and when the last of those.
    Pins { taken: u32, at: Cycle },
}

pub(super) struct Transmitter {
    sink: Sink,
    lookahead_beats: u32,
    pick_to_load: Cycle,
    /// Frames with the cycles of their picks.
    fifo: VecDeque<(Frame, Cycle)>,
    fifo_beats: u32,
    /// The picks of frames that are in the egress stages, whose beats count already, and until when the last did.
    reserved: VecDeque<Cycle>,
    reserved_until: Cycle,
    /// When the frame last loaded was, and its beats if they came through the FIFO.
    loaded_at: Cycle,
    loaded_data_beats: u32,
    last_beat: u32,
    /// The cycle in which the sink takes that frame's last beat, when known. The next can be loaded in it.
    free_from: Cycle,
    /// A paced sink takes no further frame.
    pub stalled: bool,
}

impl Transmitter {
    pub fn new(sink: Sink, lookahead_beats: u32, pick_to_load: Cycle) -> Self {
        let fifo = VecDeque::new();
        Self {
            sink,
            lookahead_beats,
            pick_to_load,
            fifo,
            fifo_beats: 0,
            reserved: VecDeque::new(),
            reserved_until: 0,
            loaded_at: 0,
            loaded_data_beats: 0,
            last_beat: 0,
            free_from: 0,
            stalled: false,
        }
    }

    #[inline]
    pub fn push(&mut self, pick: Cycle, frame: Frame, beats: u32) {
        self.fifo.push_back((frame, pick));
        self.fifo_beats += beats;
    }

    #[inline]
    pub fn prefetch(&self) {
        prefetch_front(&self.fifo, 2);
    }

    pub fn reserve(&mut self, pick: Cycle, beats: u32) {
        self.reserved.push_back(pick);
        self.fifo_beats += beats;
    }

    /// Ends the oldest reservation, before its frame is pushed or dropped.
    pub fn settle(&mut self, now: Cycle, beats: u32) {
        self.reserved.pop_front();
        (self.fifo_beats, self.reserved_until) = (self.fifo_beats - beats, now + PICK_TO_FETCH);
    }

    /// The first cycle in which few enough beats wait for another pick, as far as that is known.
    #[inline]
    pub fn room_from(&self) -> Cycle {
        match (self.fifo_beats + self.loaded_data_beats).saturating_sub(self.lookahead_beats) {
            0 => 0,
            excess if excess > self.loaded_data_beats => NEVER,
            // A beat leaves the FIFO when the one before it leaves the output register.
            1 => self.loaded_at + 1,
            excess => self.taken_at(excess - 2).saturating_add(1),
        }
    }

    #[inline]
    pub fn free_from(&self) -> Cycle {
        if self.stalled { NEVER } else { self.free_from }
    }

    #[inline]
    pub fn data_from(&self) -> Cycle {
        self.fifo.front().map_or(NEVER, |(_, pick)| pick + self.pick_to_load)
    }

    #[inline]
    pub fn pop(&mut self) -> Option<Frame> {
        let (frame, _) = self.fifo.pop_front()?;
        if self.fifo.is_empty() {
            // This takes the ring back to its first place, which is still in the cache.
            self.fifo.clear();
        }
        Some(frame)
    }

    /// Puts a frame's first beat in the output register. With a paced sink, gives its start on the wire.
    #[inline]
    pub fn load(&mut self, now: Cycle, length: u32, beats: u32, from_fifo: bool) -> Picos {
        self.loaded_data_beats = if from_fifo { beats } else { 0 };
        self.fifo_beats -= self.loaded_data_beats;
        (self.loaded_at, self.last_beat) = (now, beats - 1);
        let start = match &mut self.sink {
            Sink::Paced { pacer, origin } => {
                let start = pacer.begin(now + 1 - *origin);
                pacer.end(length);
                start
            }
            Sink::Pins { taken, .. } => {
                *taken = 0;
                0
            }
        };
        self.free_from = self.taken_at(self.last_beat);
        start
    }

    /// The pins take a beat in this cycle.
    pub fn beat_taken(&mut self, now: Cycle) {
        if let Sink::Pins { taken, at } = &mut self.sink {
            (*taken, *at) = (*taken + 1, now);
        }
        self.free_from = self.taken_at(self.last_beat);
    }

    /// The frames in the FIFO.
    pub fn waiting(&self) -> usize {
        self.fifo.len()
    }

    pub fn is_busy(&self, now: Cycle) -> bool {
        let mut picks = self.fifo.front().map(|(_, pick)| pick).into_iter().chain(self.reserved.front());
        now <= self.free_from.max(self.reserved_until) || picks.any(|pick| pick + PICK_TO_FETCH < now)
    }

    #[inline]
    fn taken_at(&self, beat: u32) -> Cycle {
        match &self.sink {
            Sink::Paced { pacer, origin } => origin + pacer.taken_at(beat),
            Sink::Pins { taken, at } => match (beat + 1).cmp(taken) {
                std::cmp::Ordering::Less => 0,
                std::cmp::Ordering::Equal => *at,
                std::cmp::Ordering::Greater => NEVER,
            },
        }
    }
}
