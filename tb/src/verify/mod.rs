//! Random lockstep: frames with gaps and faults, transmit stalls, pauses, link changes, register traffic, a FeRAM and
//! a reset in mid-frame. Afterwards the switch must drain, with every cell free and every frame counted.

mod backtrace;
mod bus;
mod directed;
mod feram;
mod frames;
mod tables;
mod traffic;
mod workers;

use crate::engine::{self, BuildError};
use crate::lockstep::Comparison;
use crate::waves::Probe;
use bus::BusMaster;
use feram::Feram;
use rand::SeedableRng;
use roce_driver::statistics::{Statistics, Totals};
use roce_driver::telemetry::Telemetry;
use roce_driver::{Driver, DriverError};
use roce_model::engine::Mismatch;
use roce_model::pin_engine::PinEngine;
use roce_model::pins::{Inputs, Pins, all_ports};
use roce_net::EngineBus;
use roce_spec::counters::Counter;
use roce_spec::design::Design;
use roce_spec::registers::Register;
use std::time::Instant;
use traffic::Traffic;

type Random = rand_pcg::Pcg64Mcg;

/// Frames keep coming for this long at each end of start-up.
const STARTUP_TRAFFIC_CYCLES: u64 = 200;

pub struct Options {
    pub seed: u64,
    /// Cycles of stimulus. Start-up and the drain come on top.
    pub cycles: u64,
    pub waves: Option<Probe>,
}

#[derive(Debug)]
pub struct Outcome {
    pub cycles: u64,
    pub simulation_seconds: f64,
    /// The counters since the reset in mid-run. Empty after a mismatch.
    pub statistics: Statistics,
    pub totals: Totals,
    pub telemetry: Telemetry,
    pub mismatch: Option<Mismatch>,
    /// Something that the model and the Verilog agree on, and that is wrong all the same.
    pub fault: Option<String>,
}

enum Failure {
    Mismatch(Mismatch),
    Fault(String),
}

impl From<DriverError> for Failure {
    fn from(error: DriverError) -> Self {
        match error {
            DriverError::Mismatch(mismatch) => Self::Mismatch(mismatch),
            other => Self::Fault(other.to_string()),
        }
    }
}

pub fn run(design: &Design, options: &Options) -> Result<Outcome, BuildError> {
    Ok(run_on(design, engine::lockstep(design, options.waves.as_ref())?, options.seed, options.cycles))
}

/// The same on any two implementations of a design's pins.
pub fn run_on(design: &Design, mut pins: impl Comparison, seed: u64, cycles: u64) -> Outcome {
    let began = Instant::now();
    let mut bench = Bench::new(design, seed);
    let stimulated = bench.stimulate(&mut pins, cycles).map_err(Failure::Mismatch);
    let stimulated = stimulated
        .and(bench.feram.violation.as_ref().map_or(Ok(()), |violation| Err(Failure::Fault(violation.to_string()))));
    let mut engine = PinEngine::running(design, pins);
    let result = stimulated
        .and_then(|()| drain(design, &mut EngineBus::new(design, &mut engine, 0).driver(), bench.traffic.frames_sent));
    let ((statistics, telemetry), mismatch, fault) = match result {
        Ok(found) => (found, None, None),
        Err(Failure::Mismatch(mismatch)) => (Default::default(), Some(mismatch), None),
        Err(Failure::Fault(fault)) => (Default::default(), None, Some(fault)),
    };
    let (cycles, simulation_seconds) = (engine.pins().cycles(), began.elapsed().as_secs_f64());
    Outcome { cycles, simulation_seconds, totals: statistics.totals(), statistics, telemetry, mismatch, fault }
}

struct Bench<'a> {
    design: &'a Design,
    random: Random,
    inputs: Inputs,
    traffic: Traffic<'a>,
    bus: BusMaster<'a>,
    feram: Feram<'a>,
}

impl<'a> Bench<'a> {
    fn new(design: &'a Design, seed: u64) -> Self {
        let (random, inputs) = (Random::seed_from_u64(seed), Inputs::idle(design.ports()));
        Self {
            design,
            random,
            inputs,
            traffic: Traffic::new(design),
            bus: BusMaster::new(design),
            feram: Feram::new(design),
        }
    }

    fn stimulate(&mut self, pins: &mut impl Pins, cycles: u64) -> Result<(), Mismatch> {
        for stretch in [cycles / 8, cycles - cycles / 8] {
            self.reset(pins)?;
            (0..stretch).try_for_each(|_| self.step(pins, true))?;
        }
        while self.traffic.is_within_frame() || self.bus.is_busy() {
            self.step(pins, false)?;
        }
        // A link that goes down forgets its pauses, and the last frames must have arrived by then.
        (0..self.design.schedule().last_beat_to_arrival + 1).try_for_each(|_| self.step(pins, false))?;
        pins.clock(&Inputs {
            link_up: 0,
            tx_ready: all_ports(self.design.ports()),
            ..Inputs::idle(self.design.ports())
        })
    }

    /// One cycle of reset, with whatever frames and accesses are under way, and then start-up.
    fn reset(&mut self, pins: &mut impl Pins) -> Result<(), Mismatch> {
        self.traffic.drive(&mut self.random, true, &mut self.inputs);
        pins.clock(&Inputs { reset: true, ..self.inputs.clone() })?;
        self.traffic.frames_sent = 0;
        self.feram.reset(&mut self.random);
        self.bus = BusMaster::new(self.design);
        self.inputs.bus = Default::default();
        let startup = self.design.schedule().startup;
        (0..startup).try_for_each(|cycle| self.step(pins, cycle.min(startup - cycle) < STARTUP_TRAFFIC_CYCLES))
    }

    fn step(&mut self, pins: &mut impl Pins, begin_more: bool) -> Result<(), Mismatch> {
        self.traffic.drive(&mut self.random, begin_more, &mut self.inputs);
        self.traffic.listen(&mut self.random, pins.outputs(), &self.inputs);
        self.inputs.bus = self.bus.drive(&mut self.random, begin_more, &pins.outputs().bus);
        self.feram.drive(&mut self.random, pins.outputs().spi, &mut self.inputs);
        pins.clock(&self.inputs)
    }
}

fn drain(design: &Design, driver: &mut Driver, frames_sent: u64) -> Result<(Statistics, Telemetry), Failure> {
    let feram = design.checkpoint().map(|_| driver.feram_status()).transpose()?;
    for port in 0..design.ports() {
        driver.write(Register::ShaperRate, port, 0, 0)?;
        if design.settings().pfc.is_some() {
            driver.write(Register::Lossless, port, 0, 0)?;
        }
    }
    // Time for a full buffer and every FIFO to leave by the slowest port, four times over.
    let geometry = design.geometry();
    let fifo_beats: u64 = design.buffer_plan().ports.iter().map(|plan| u64::from(plan.fifo_capacity.beats)).sum();
    let bytes = design.settings().buffer_bytes + fifo_beats * u64::from(geometry.word_bytes());
    let deadline =
        driver.now() + (0..design.ports()).map(|port| design.line_rate(port).time_of(4 * bytes)).max().unwrap_or(0);
    while !driver.is_drained()? {
        if driver.now() > deadline {
            let free = driver.read(Register::CellsFree, 0, 0)?;
            return Err(Failure::Fault(format!(
                "the switch does not drain: {free} of {} cells are free",
                geometry.usable_cells()
            )));
        }
    }
    // Lockstep compares this with the model's 0.
    driver.read(Register::BufferFault, 0, 0)?;
    let statistics = driver.statistics()?;
    match statistics.sum(Counter::RxFrames) {
        counted if counted == frames_sent => Ok((statistics, Telemetry { log: driver.read_log()?, feram })),
        counted => Err(Failure::Fault(format!("{frames_sent} frames went in, and rx_frames counts {counted}"))),
    }
}

/// One of a few values, each as likely.
fn pick<T: Copy>(random: &mut Random, choices: &[T]) -> T {
    choices[rand::Rng::random_range(random, 0..choices.len())]
}
