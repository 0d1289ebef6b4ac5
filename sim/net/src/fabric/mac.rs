//! The delay of a switch's pause frames in its MACs: one that stops the peer waits for a full `pfc.mac_tx_fifo`.
//! Data frames go on meanwhile, and wait only while a pause has the wire. The MAC's latency is part of the link's.
//!
//! Where a pause goes among them follows from the frames' times alone, and not from when an engine reports them.

use roce_model::engine::{Departure, Engine};
use roce_model::frame::Frame;
use roce_model::packet::pause::Pause;
use roce_spec::design::Design;
use roce_spec::mac::Mac;
use roce_spec::time::{LineRate, Picos};
use roce_spec::wire::{MIN_FRAME_BYTES, PAUSE_ADDRESS};
use std::collections::VecDeque;

/// The transmit side of each port.
pub(super) struct Macs {
    ports: Vec<Transmitter>,
    /// How many pause frames all of them hold.
    held: usize,
    reported: Vec<Departure>,
}

struct Transmitter {
    mac: Mac,
    rate: LineRate,
    /// Pause frames, each with the time from which it may start.
    held: VecDeque<(Picos, Frame)>,
    wire_free: Picos,
}

impl Macs {
    /// `None` if no port's MAC delays anything.
    pub fn new(design: &Design) -> Option<Self> {
        let plans = &design.buffer_plan().ports;
        let transmitter = |port: usize| Transmitter {
            mac: Mac { latency: 0, ..plans[port].mac },
            rate: design.line_rate(port),
            held: VecDeque::new(),
            wire_free: 0,
        };
        let macs = || Self { ports: (0..plans.len()).map(transmitter).collect(), held: 0, reported: Vec::new() };
        plans.iter().any(|plan| plan.pausable != 0 && plan.mac.tx_fifo_bytes > 0).then(macs)
    }

    /// Turns `sent[first..]`, which `engine` has reported on its way to `until`, into what goes on the wires.
    pub fn pass(&mut self, sent: &mut Vec<Departure>, first: usize, engine: &dyn Engine, until: Picos) {
        self.reported.extend(sent.drain(first..));
        for Departure { port, start, frame } in self.reported.drain(..) {
            let own = &mut self.ports[port];
            if let Some(pause) = Pause::read(&frame).filter(|_| own.delays()) {
                // A pin-level engine reports a frame only as it ends.
                let delay = own.mac.pause_delay(own.rate, pause.stops()).max(own.rate.frame_time(MIN_FRAME_BYTES));
                own.held.push_back((start + delay, frame));
                self.held += 1;
            } else {
                self.held -= own.release(port, start + 1, sent);
                sent.push(own.send(port, start, frame));
            }
        }
        for port in 0..if self.held > 0 { self.ports.len() } else { 0 } {
            let under_way = engine.sending(port).filter(|(_, bytes)| !self.ports[port].will_hold(bytes));
            self.held -= self.ports[port].release(port, under_way.map_or(until, |(start, _)| start + 1), sent);
        }
    }

    /// When the next pause frame is due.
    pub fn next_due(&self) -> Option<Picos> {
        let ports = if self.held > 0 { &self.ports[..] } else { &[] };
        ports.iter().filter_map(|port| Some(port.held.front()?.0)).min()
    }

    /// The start on the wire of the frame that a port has begun with `bytes`, unless it may yet be held.
    pub fn start_of(&self, port: usize, start: Picos, bytes: &[u8]) -> Option<Picos> {
        let own = &self.ports[port];
        (!own.will_hold(bytes)).then(|| start.max(own.wire_free))
    }
}

impl Transmitter {
    fn delays(&self) -> bool {
        self.mac != Mac::default()
    }

    /// Whether a frame that begins with these bytes can be a pause.
    fn will_hold(&self, bytes: &[u8]) -> bool {
        self.delays() && bytes.iter().zip(&PAUSE_ADDRESS.to_be_bytes()[2..]).all(|(one, other)| one == other)
    }

    /// Sends the pauses that are due before `end`, and says how many they were.
    fn release(&mut self, port: usize, end: Picos, sent: &mut Vec<Departure>) -> usize {
        let count = self.held.iter().take_while(|(due, _)| *due < end).count();
        for _ in 0..count {
            sent.extend(self.held.pop_front().map(|(due, frame)| self.send(port, due, frame)));
        }
        count
    }

    fn send(&mut self, port: usize, earliest: Picos, frame: Frame) -> Departure {
        let start = earliest.max(self.wire_free);
        self.wire_free = start + self.rate.frame_time(frame.length());
        Departure { port, start, frame }
    }
}
