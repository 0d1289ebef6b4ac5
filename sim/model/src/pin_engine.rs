//! An engine on top of real pins: a MAC at each port and a master on the register bus.

use crate::engine::{Access, Departure, Engine, Mismatch, Outbox, Reply};
use crate::feram::Socket;
use crate::frame::Frame;
use crate::pacing::{RxPacer, TxPacer};
use crate::pins::{Beat, BusInputs, Inputs, Pins, SpiPins};
use roce_spec::design::Design;
use roce_spec::geometry::PortMask;
use roce_spec::time::{Clock, Cycle, Picos};
use std::collections::VecDeque;

pub struct PinEngine<P> {
    pins: P,
    inputs: Inputs,
    clock: Clock,
    beat_bytes: usize,
    /// Cycles of start-up still to run, until the first `advance`.
    startup: Option<Cycle>,
    cycle: Cycle,
    receivers: Vec<Receiver>,
    senders: Vec<Sender>,
    link_changes: VecDeque<(Cycle, usize, bool)>,
    accesses: VecDeque<(Cycle, Access)>,
    access_begun: bool,
    power_changes: VecDeque<(Cycle, bool)>,
    /// The chip, and what it has last been shown.
    feram: Option<(Socket, SpiPins)>,
    /// The switch's cycle at time 0.
    origin: Cycle,
}

struct Receiver {
    pacer: RxPacer,
    frames: VecDeque<Incoming>,
    beat: usize,
    /// No beat is due before this cycle.
    due: Cycle,
}

struct Incoming {
    start: Picos,
    bytes: Vec<u8>,
    whole: bool,
    bad: bool,
}

struct Sender {
    pacer: TxPacer,
    start: Option<Picos>,
    bytes: Vec<u8>,
    beat: u32,
    due: Cycle,
    stalled: bool,
}

impl<P: Pins> PinEngine<P> {
    /// Resets the switch before time 0.
    pub fn new(design: &Design, pins: P) -> Self {
        Self { startup: Some(design.schedule().startup), ..Self::running(design, pins) }
    }

    /// Takes over a switch that is ready, with no frame half received and no access under way.
    pub fn running(design: &Design, pins: P) -> Self {
        let receiver = |port| Receiver { pacer: RxPacer::new(design, port), frames: VecDeque::new(), beat: 0, due: 0 };
        let sender = |port| Sender {
            pacer: TxPacer::new(design, port),
            start: None,
            bytes: Vec::new(),
            beat: 0,
            due: 0,
            stalled: false,
        };
        Self {
            pins,
            inputs: Inputs::idle(design.ports()),
            clock: design.clock(),
            beat_bytes: design.geometry().beat_bytes as usize,
            startup: None,
            cycle: 0,
            receivers: (0..design.ports()).map(receiver).collect(),
            senders: (0..design.ports()).map(sender).collect(),
            link_changes: VecDeque::new(),
            accesses: VecDeque::new(),
            access_begun: false,
            power_changes: VecDeque::new(),
            feram: None,
            origin: design.schedule().startup,
        }
    }

    pub fn pins(&self) -> &P {
        &self.pins
    }

    fn step(&mut self, outbox: &mut Outbox) -> Result<(), Mismatch> {
        while let Some(&(_, port, up)) = self.link_changes.front().filter(|change| change.0 <= self.cycle) {
            self.inputs.link_up = self.inputs.link_up & !(1 << port) | PortMask::from(up) << port;
            self.link_changes.pop_front();
        }
        for (receiver, beat) in self.receivers.iter_mut().zip(&mut self.inputs.rx) {
            beat.valid = false;
            if receiver.due <= self.cycle {
                receiver.drive(self.cycle, self.beat_bytes, beat);
            }
        }
        self.inputs.tx_ready = 0;
        for (port, (sender, beat)) in self.senders.iter_mut().zip(&self.pins.outputs().tx).enumerate() {
            if beat.valid && sender.take(self.cycle, beat) {
                self.inputs.tx_ready |= 1 << port;
                if let Some(start) = sender.start.take_if(|_| beat.last) {
                    outbox.departures.push(Departure { port, start, frame: Frame::new(sender.bytes.clone()) });
                }
            }
        }
        self.drive_bus(outbox);
        self.drive_feram();
        self.cycle += 1;
        self.pins.clock(&self.inputs)
    }

    #[inline]
    fn drive_feram(&mut self) {
        while let Some(&(_, failing)) = self.power_changes.front().filter(|change| change.0 <= self.cycle) {
            self.inputs.power_fail = failing;
            self.power_changes.pop_front();
        }
        if let Some((socket, shown)) = self.feram.as_mut().filter(|(_, shown)| *shown != self.pins.outputs().spi) {
            *shown = self.pins.outputs().spi;
            let mut chip = socket.chip();
            chip.drive(self.clock.start_of(self.origin + self.cycle), *shown);
            self.inputs.feram_miso = chip.miso();
        }
    }

    fn drive_bus(&mut self, outbox: &mut Outbox) {
        let mut bus = BusInputs { bready: true, rready: true, ..BusInputs::default() };
        let answer = self.pins.outputs().bus;
        if answer.bvalid || answer.rvalid {
            let value = (answer.bresp == 0 && answer.rresp == 0).then_some(answer.rdata);
            outbox.replies.push(Reply { at: self.clock.start_of(self.cycle), value });
            self.accesses.pop_front();
            self.access_begun = false;
        } else if let Some(&(_, access)) =
            self.accesses.front().filter(|(at, _)| *at <= self.cycle && !self.access_begun)
        {
            // The switch is ready for a request whenever it has answered the last.
            self.access_begun = true;
            match access {
                Access::Read { address } => (bus.araddr, bus.arvalid) = (address, true),
                Access::Write { address, value } => {
                    bus = BusInputs { awaddr: address, awvalid: true, wdata: value, wstrb: 0xf, wvalid: true, ..bus }
                }
            }
        }
        self.inputs.bus = bus;
    }
}

impl Receiver {
    fn drive(&mut self, cycle: Cycle, beat_bytes: usize, beat: &mut Beat) {
        let Some(frame) = self.frames.front() else { return };
        let end = (self.beat + 1) * beat_bytes;
        if end > frame.bytes.len() && !frame.whole {
            return;
        }
        self.due = self.pacer.bytes_in(frame.start, end.min(frame.bytes.len()) as u32);
        if self.due > cycle {
            return;
        }
        *beat = Beat::of(&frame.bytes, self.beat, beat_bytes);
        beat.last &= frame.whole;
        beat.user = beat.last && frame.bad;
        self.beat += 1;
        if beat.last {
            self.frames.pop_front();
            self.beat = 0;
        }
    }

    /// The frame that is still coming in, which is a new one unless a preview has begun it.
    fn open_frame(&mut self, start: Picos) -> &mut Incoming {
        if self.frames.back().is_none_or(|frame| frame.whole) {
            self.frames.push_back(Incoming { start, bytes: Vec::new(), whole: false, bad: false });
        }
        let newest = self.frames.len() - 1;
        &mut self.frames[newest]
    }
}

impl Sender {
    /// Whether the MAC takes the beat on offer in this cycle.
    fn take(&mut self, cycle: Cycle, beat: &Beat) -> bool {
        if self.start.is_none() {
            if self.stalled {
                return false;
            }
            self.start = Some(self.pacer.begin(cycle));
            self.bytes.clear();
            (self.beat, self.due) = (0, self.pacer.taken_at(0));
        }
        if self.due > cycle {
            return false;
        }
        self.bytes.extend_from_slice(beat.bytes());
        self.beat += 1;
        self.due = self.pacer.taken_at(self.beat);
        if beat.last {
            self.pacer.end(self.bytes.len() as u32);
        }
        true
    }
}

impl<P: Pins> Engine for PinEngine<P> {
    fn receive(&mut self, port: usize, start: Picos, frame: Frame) {
        *self.receivers[port].open_frame(start) =
            Incoming { start, bytes: frame.to_vec(), whole: true, bad: frame.bad };
    }

    fn set_link(&mut self, port: usize, at: Picos, up: bool) {
        self.link_changes.push_back((self.clock.first_cycle_from(at), port, up));
    }

    fn set_stalled(&mut self, port: usize, stalled: bool) {
        self.senders[port].stalled = stalled;
    }

    fn attach_feram(&mut self, socket: Socket) {
        self.feram = Some((socket, SpiPins::IDLE));
    }

    fn has_feram(&self) -> bool {
        self.feram.is_some()
    }

    fn set_power_fail(&mut self, at: Picos, failing: bool) {
        self.power_changes.push_back((self.clock.first_cycle_from(at), failing));
    }

    fn submit(&mut self, at: Picos, access: Access) {
        self.accesses.push_back((self.clock.first_cycle_from(at), access));
    }

    fn advance(&mut self, until: Picos, outbox: &mut Outbox) -> Result<(), Mismatch> {
        if let Some(startup) = self.startup.take() {
            self.pins.clock(&Inputs { reset: true, ..self.inputs.clone() })?;
            (0..startup).try_for_each(|_| self.pins.clock(&self.inputs))?;
        }
        (self.cycle..self.clock.first_cycle_from(until)).try_for_each(|_| self.step(outbox))
    }

    fn next_event(&self) -> Option<Picos> {
        Some(self.clock.start_of(self.cycle))
    }

    fn is_pin_level(&self) -> bool {
        true
    }

    fn sending(&self, port: usize) -> Option<(Picos, &[u8])> {
        let sender = &self.senders[port];
        sender.start.map(|start| (start, &sender.bytes[..]))
    }

    fn preview(&mut self, port: usize, start: Picos, bytes: &[u8]) {
        let known = &mut self.receivers[port].open_frame(start).bytes;
        known.extend_from_slice(bytes.get(known.len()..).unwrap_or_default());
    }
}
