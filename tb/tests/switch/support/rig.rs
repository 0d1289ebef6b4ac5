//! A switch on its frame face, with a wire into each port.

use super::frames::{is_control, station};
use roce_driver::{Driver, DriverError};
use roce_model::engine::{Departure, Engine, Outbox};
use roce_model::frame::Frame;
use roce_net::EngineBus;
use roce_spec::counters::Counter;
use roce_spec::design::Design;
use roce_spec::registers::Register;
use roce_spec::time::{Picos, SECOND};
use roce_tb::engine::{self, EngineKind};

pub struct Rig {
    pub design: Design,
    pub engine: Box<dyn Engine>,
    now: Picos,
    wire_free: Vec<Picos>,
    departures: Vec<Departure>,
}

impl Rig {
    /// A switch that knows no station.
    pub fn unconfigured(kind: EngineKind, design: Design) -> Self {
        let engine = engine::build(kind, &design, None).unwrap_or_else(|error| panic!("{error}"));
        Self { engine, now: 0, wire_free: vec![0; design.ports()], departures: Vec::new(), design }
    }

    /// A switch that knows each port's station.
    pub fn new(kind: EngineKind, design: Design) -> Self {
        let mut rig = Self::unconfigured(kind, design);
        for port in 0..rig.design.ports() {
            rig.drive(|driver| driver.add_static(station(port), &[port])).unwrap();
        }
        rig
    }

    pub fn both(design: Design) -> Self {
        Self::new(EngineKind::Both, design)
    }

    pub fn model(design: Design) -> Self {
        Self::new(EngineKind::Model, design)
    }

    pub fn now(&self) -> Picos {
        self.now
    }

    pub fn cycles(&self, count: u64) -> Picos {
        self.design.clock().start_of(count)
    }

    /// How long `bytes` take on a port's wire.
    pub fn wire_time(&self, port: usize, bytes: u32) -> Picos {
        let rate_bps = self.design.settings().ports[port].rate_bps;
        (u128::from(bytes) * 8 * u128::from(SECOND)).div_ceil(rate_bps.into()) as Picos
    }

    /// When the next frame into `port` can start.
    pub fn wire_free(&self, port: usize) -> Picos {
        self.wire_free[port].max(self.now)
    }

    /// Sends a frame as soon as the wire is free, and gives the time of its last bit.
    pub fn send(&mut self, port: usize, frame: Frame) -> Picos {
        self.send_from(port, 0, frame)
    }

    /// The same, but not before `earliest`.
    pub fn send_from(&mut self, port: usize, earliest: Picos, frame: Frame) -> Picos {
        let (start, length) = (self.wire_free(port).max(earliest), frame.length());
        self.engine.receive(port, start, frame);
        self.wire_free[port] = start + self.wire_time(port, 8 + length + 4 + 12);
        start + self.wire_time(port, 8 + length + 4)
    }

    /// Sends a frame back to back for as long as it starts before `until`, and gives the number sent.
    pub fn send_until(&mut self, port: usize, until: Picos, frame: &Frame) -> u64 {
        let mut count = 0;
        while self.wire_free(port) < until {
            self.send(port, frame.clone());
            count += 1;
        }
        count
    }

    pub fn set_link(&mut self, port: usize, up: bool) {
        self.engine.set_link(port, self.now, up);
    }

    pub fn run_until(&mut self, time: Picos) {
        let mut outbox = Outbox { departures: std::mem::take(&mut self.departures), replies: Vec::new() };
        self.now = self.now.max(time);
        self.engine.advance(self.now, &mut outbox).unwrap_or_else(|error| panic!("{error}"));
        self.departures = outbox.departures;
    }

    pub fn run_for(&mut self, time: Picos) {
        self.run_until(self.now + time);
    }

    /// Runs until everything sent is in, and has had the time to cross an idle switch.
    pub fn run_input(&mut self) {
        let sent = self.wire_free.iter().copied().fold(self.now, Picos::max);
        self.run_until(sent + self.cycles(2 * self.design.idle_latency_cycles()));
    }

    /// Runs until everything sent is out or dropped and every cell is free, and takes the departures.
    pub fn drain(&mut self) -> Vec<Departure> {
        self.run_input();
        for doubling in 6..26 {
            if self.drive(|driver| driver.is_drained()).unwrap() {
                return self.take();
            }
            self.run_for(self.cycles(1 << doubling));
        }
        panic!("the switch does not drain: {} cells are free", self.read(Register::CellsFree, 0, 0));
    }

    /// The same without the pause frames.
    pub fn drain_data(&mut self) -> Vec<Departure> {
        self.drain().into_iter().filter(|departure| !is_control(&departure.frame)).collect()
    }

    /// The departures since the last call, in order of time.
    pub fn take(&mut self) -> Vec<Departure> {
        self.departures.sort_by_key(|departure| (departure.start, departure.port));
        std::mem::take(&mut self.departures)
    }

    pub fn drive<T>(&mut self, action: impl FnOnce(&mut Driver) -> Result<T, DriverError>) -> Result<T, DriverError> {
        let mut bus = EngineBus::new(&self.design, self.engine.as_mut(), self.now);
        let mut driver = bus.driver();
        let result = action(&mut driver);
        let (now, departures) = bus.finish();
        self.now = now;
        self.departures.extend(departures);
        result
    }

    pub fn read(&mut self, register: Register, port: usize, queue: usize) -> u32 {
        self.drive(|driver| driver.read(register, port, queue)).unwrap()
    }

    pub fn write(&mut self, register: Register, port: usize, queue: usize, value: u32) {
        self.drive(|driver| driver.write(register, port, queue, value)).unwrap();
    }

    pub fn counter(&mut self, counter: Counter, port: usize, queue: usize) -> u64 {
        self.drive(|driver| driver.counter(counter, port, queue)).unwrap()
    }

    /// Each counter of drops that is not zero, summed over the switch.
    pub fn drops(&mut self) -> Vec<(Counter, u64)> {
        let statistics = self.drive(|driver| driver.statistics()).unwrap();
        let counters = Counter::ALL.iter().filter(|counter| counter.name().starts_with("drop_"));
        counters.map(|&counter| (counter, statistics.sum(counter))).filter(|&(_, count)| count > 0).collect()
    }

    /// Makes a port's shaper as slow as it can be, so that it sends one more frame and then holds every queue.
    pub fn hold(&mut self, port: usize) {
        self.write(Register::ShaperRate, port, 0, 1);
    }

    pub fn release(&mut self, port: usize) {
        self.write(Register::ShaperRate, port, 0, 0);
    }
}
