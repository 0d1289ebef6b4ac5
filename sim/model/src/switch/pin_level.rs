//! The model at its pins: gathers beats into frames, and cuts departing frames into beats.

use super::checkpointer::Peer;
use super::register_bus::RegisterBus;
use super::transmitter::Sink;
use super::{MatchAction, Switch, set_bits};
use crate::engine::Mismatch;
use crate::frame::Frame;
use crate::journey::JourneyProbe;
use crate::pins::{Beat, Inputs, Outputs, Pins, low_bits};
use roce_spec::counters::Counter;
use roce_spec::design::Design;
use roce_spec::registers::Placed;
use roce_spec::time::Cycle;

pub struct PinModel {
    design: Design,
    switch: Switch,
    bus: RegisterBus,
    now: Cycle,
    receiving: Vec<Option<Gathered>>,
    /// Each port's frame on offer, and which of its beats is on the pins.
    sending: Vec<(Vec<u8>, usize)>,
    power_fail: bool,
    outputs: Outputs,
}

struct Gathered {
    bytes: Vec<u8>,
    malformed: bool,
    began_early: bool,
}

impl PinModel {
    pub fn new(design: &Design) -> Self {
        let mut switch = Switch::new(design, MatchAction::new(design), |_| Sink::Pins { taken: 0, at: 0 });
        switch.checkpointer.iter_mut().for_each(|checkpointer| checkpointer.spi.peer = Peer::Pins);
        Self {
            design: design.clone(),
            switch,
            power_fail: false,
            bus: RegisterBus::default(),
            now: 0,
            receiving: (0..design.ports()).map(|_| None).collect(),
            sending: vec![(Vec::new(), 0); design.ports()],
            outputs: Outputs::idle(design.ports()),
        }
    }

    /// Follows a frame from now on, or until a reset.
    pub fn follow(&mut self, probe: JourneyProbe) {
        self.switch.follow(&self.design, probe);
    }

    /// What a status register shows in the present cycle.
    pub fn status(&self, placed: Placed) -> u32 {
        // Nothing can have happened by cycle 0, which the model also uses for "never yet".
        self.switch.read_state(self.now.max(1), placed)
    }

    pub fn counter(&self, counter: Counter, port: usize, queue: usize) -> u64 {
        self.switch.ports[port].counters.get(counter, queue)
    }

    fn gather(&mut self, port: usize, beat: &Beat) {
        let geometry = self.design.geometry();
        let began_early = !self.outputs.ready;
        let gathered =
            self.receiving[port].get_or_insert(Gathered { bytes: Vec::new(), malformed: false, began_early });
        let count = if beat.last { beat.bytes().len().max(1) } else { geometry.beat_bytes as usize };
        gathered.malformed |= beat.keep != low_bits(count);
        if gathered.bytes.len() <= geometry.mtu_bytes as usize {
            gathered.bytes.extend_from_slice(&beat.data[..count]);
        }
        if let Some(Gathered { bytes, malformed, began_early }) = self.receiving[port].take_if(|_| beat.last) {
            let mut frame = Frame::new(bytes);
            frame.bad = malformed || beat.user;
            self.switch.receive(port, self.now, frame, began_early);
        }
    }
}

impl Pins for PinModel {
    fn outputs(&self) -> &Outputs {
        &self.outputs
    }

    fn clock(&mut self, inputs: &Inputs) -> Result<(), Mismatch> {
        if inputs.reset {
            if self.now > 0 {
                *self = Self::new(&self.design);
            }
            return Ok(());
        }
        if inputs.link_up != self.switch.last_links() {
            self.switch.set_links(self.now, inputs.link_up);
        }
        if inputs.power_fail != std::mem::replace(&mut self.power_fail, inputs.power_fail) {
            self.switch.set_power_fail(self.now, inputs.power_fail);
        }
        for (port, beat) in inputs.rx.iter().enumerate().filter(|(_, beat)| beat.valid) {
            self.gather(port, beat);
        }
        let beat_bytes = self.design.geometry().beat_bytes as usize;
        for port in set_bits(inputs.tx_ready) {
            let (shown, (bytes, index)) = (&mut self.outputs.tx[port], &mut self.sending[port]);
            if shown.valid {
                self.switch.beat_taken(self.now, port);
                *index += 1;
                *shown = if shown.last { Beat::IDLE } else { Beat::of(bytes, *index, beat_bytes) };
            }
        }
        self.outputs.irq = self.switch.next_irq();
        self.switch.run_until(self.now + 1);
        for departure in self.switch.departures.drain(..) {
            let bytes = departure.frame.to_vec();
            self.outputs.tx[departure.port] = Beat::of(&bytes, 0, beat_bytes);
            self.sending[departure.port] = (bytes, 0);
        }
        let schedule = self.design.schedule();
        self.bus.clock(self.now, &inputs.bus, &self.outputs.bus, schedule.bus_effect_to_response, &mut self.switch);
        if let Some(checkpointer) = &mut self.switch.checkpointer {
            checkpointer.spi.sample(self.now, inputs.feram_miso);
            self.outputs.spi = checkpointer.spi.pins(self.now + 1);
        }
        self.now += 1;
        self.outputs.ready = self.now >= schedule.startup;
        self.outputs.bus = self.bus.outputs(self.now, self.outputs.ready);
        Ok(())
    }
}
