//! What is on the FeRAM pins: a chip that may be blank, used, damaged, protected or shorted, and a power supply that
//! now and then fails.

use super::{Random, pick};
use rand::Rng;
use roce_sim::driver::Driver;
use roce_sim::engine::Engine;
use roce_sim::feram::{Breach, Chip, Socket};
use roce_sim::model::Model;
use roce_sim::pins::{Inputs, SpiPins};
use roce_spec::design::Design;
use roce_spec::feram::Part;
use roce_spec::time::{Cycle, SECOND};

pub(super) struct Feram<'a> {
    design: &'a Design,
    chip: Option<Chip>,
    cycle: Cycle,
    shown: SpiPins,
    pub breach: Option<Breach>,
}

impl<'a> Feram<'a> {
    pub fn new(design: &'a Design) -> Self {
        Self { design, chip: None, cycle: 0, shown: SpiPins::IDLE, breach: None }
    }

    /// The switch has been reset. The chip keeps what it holds, torn or not, unless it is changed for another.
    pub fn reset(&mut self, random: &mut Random) {
        let Some(layout) = self.design.checkpoint() else { return };
        let part = if random.random() { layout.part } else { &Part::all()[random.random_range(0..Part::all().len())] };
        let mut chip = match (random.random_range(0..3), self.chip.take()) {
            (0, Some(chip)) => chip,
            (1, _) => self.used_chip(random, part),
            _ => Chip::new(part),
        };
        chip.power_cycle();
        if random.random_ratio(1, 16) {
            chip.protect();
        }
        chip.stick_miso(random.random_ratio(1, 16).then(|| random.random()));
        (self.chip, self.cycle, self.shown) = (Some(chip), 0, SpiPins::IDLE);
    }

    /// Both copies written by the model, and perhaps one bit of them flipped.
    fn used_chip(&self, random: &mut Random, part: &'static Part) -> Chip {
        let (mut model, socket) = (Model::new(self.design), Socket::new(Chip::new(part)));
        model.attach_feram(socket.clone());
        let saved = Driver::new(self.design, &mut model, 0).erase_feram();
        let mut memory = socket.chip().memory().to_vec();
        if saved.is_ok() && random.random() {
            memory[pick(random, &[0, part.bytes() / 2]) + random.random_range(0..64)] ^= 1 << random.random_range(0..8);
        }
        Chip::holding(part, &memory)
    }

    pub fn drive(&mut self, random: &mut Random, pins: SpiPins, inputs: &mut Inputs) {
        let Some(chip) = &mut self.chip else { return };
        if pins != self.shown {
            // The stimulus shortens ticks, and the wait for the chip with them, so this one has long been awake.
            chip.drive(SECOND + self.design.clock().start_of(self.cycle), pins);
            self.breach = self.breach.take().or(chip.breach().cloned());
        }
        (self.cycle, self.shown) = (self.cycle + 1, pins);
        inputs.feram_miso = if pins.sck { chip.miso() } else { random.random() };
        inputs.power_fail ^= random.random_ratio(1, if inputs.power_fail { 2_000 } else { 20_000 });
    }
}
