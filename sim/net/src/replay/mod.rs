//! Plays captures into one switch, through senders that obey its pauses, until it has drained.
//!
//! Captures are read as they are played. Every decision depends on the times of departures and never on when an engine
//! reports them, so all engines give the same result.

mod findings;
mod inputs;
pub(crate) mod sender;
mod snapped;
mod timeline;

pub use findings::{Findings, NamedEvent};
pub use inputs::Input;

use crate::EngineBus;
use findings::EventReader;
use inputs::Inputs;
use roce_driver::statistics::{Statistics, Totals};
use roce_driver::telemetry::Telemetry;
use roce_driver::{Driver, DriverError};
use roce_model::engine::{Departure, Engine, Mismatch, Outbox};
use roce_model::packet::pause::Pause;
use roce_spec::design::Design;
use roce_spec::source::InputError;
use roce_spec::time::{MILLISECOND, Picos, SECOND};
use roce_spec::units::show_duration;
use roce_spec::wire::{PREAMBLE_BYTES, QUANTUM_BYTES};
use sender::Sender;
use snapped::SnapTracker;
use std::io;
use std::time::Duration;
use timeline::{Timeline, slowest_output};

const LONGEST_RUN_DAYS: u64 = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pace {
    /// Each frame starts at its timestamp, or as soon after as it can.
    Capture,
    /// Back to back.
    Line,
}

#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub pace: Pace,
    /// Longer idle gaps are cut to this.
    pub max_gap: Option<Picos>,
    pub ignore_pause: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum ReplayError {
    #[error(transparent)]
    Input(#[from] InputError),
    #[error(transparent)]
    Output(#[from] io::Error),
    #[error(transparent)]
    Driver(#[from] DriverError),
    #[error("the switch holds frames but has sent none since {}", show_duration(*.since))]
    Stuck { since: Picos },
}

impl From<Mismatch> for ReplayError {
    fn from(error: Mismatch) -> Self {
        Self::Driver(error.into())
    }
}

/// Takes each frame that leaves the switch. Those of one port come in order.
pub type Sink<'a> = &'a mut dyn FnMut(&Departure) -> io::Result<()>;

/// The time from the first frame of the captures to the last, or to the first that is more than `enough` after it.
/// It reads them, so they must not be pipes.
pub fn span(design: &Design, inputs: &[Input], enough: Duration) -> Result<Duration, InputError> {
    let (mut inputs, mut first, mut span) = (Inputs::open(inputs, design)?, None, Duration::ZERO);
    while let Some((input, time)) = inputs.earliest(|_| true).filter(|_| span <= enough) {
        span = time.map_or(span, |time| time.saturating_sub(*first.get_or_insert(time)));
        inputs.take(input)?;
    }
    Ok(span)
}

pub struct Replay<'a> {
    design: &'a Design,
    options: Options,
    inputs: Inputs<'a>,
    snap_tracker: Option<SnapTracker>,
    timeline: Timeline<'a>,
    senders: Vec<Sender<'a>>,
    outbox: Outbox,
    event_reader: EventReader<'a>,
    /// Departures that only the model has reported so far. Holding them back makes a run end alike on every engine.
    leaving: Vec<Departure>,
    now: Picos,
    /// When a frame last went in, or one that is no pause came out.
    last_progress: Picos,
    /// Longer than any pause or shaper can keep the switch silent.
    stall_timeout: Picos,
    frames_in: u64,
    frames_out: u64,
}

impl<'a> Replay<'a> {
    /// Opens the captures and reads the first frame of each.
    pub fn open(design: &'a Design, inputs: &[Input], options: Options) -> Result<Self, InputError> {
        let longest_pause_bytes = u64::from(u16::MAX) * u64::from(QUANTUM_BYTES);
        Ok(Self {
            design,
            options,
            inputs: Inputs::open(inputs, design)?,
            snap_tracker: None,
            timeline: Timeline::new(design, options),
            senders: (0..design.ports()).map(|port| Sender::new(design, port)).collect(),
            outbox: Outbox::default(),
            event_reader: EventReader::new(design),
            leaving: Vec::new(),
            now: 0,
            last_progress: 0,
            stall_timeout: slowest_output(design).time_of(2 * longest_pause_bytes) + 2 * MILLISECOND,
            frames_in: 0,
            frames_out: 0,
        })
    }

    /// Plays everything into an engine that is at time 0, and reads its counters.
    pub fn run(&mut self, engine: &mut dyn Engine, sink: Sink) -> Result<Statistics, ReplayError> {
        self.snap_tracker = engine.is_pin_level().then(|| SnapTracker::new(self.design));
        while let Some(next) = self.send_what_is_due(engine)? {
            self.advance(engine, next, sink)?;
        }
        self.drain(engine, sink)?;
        self.with_driver(engine, sink, |driver| driver.statistics())
    }

    /// After [`Self::run`], what the design's own tables have found.
    pub fn findings(&mut self, engine: &mut dyn Engine, sink: Sink) -> Result<Findings, ReplayError> {
        let design = self.design;
        self.event_reader.watch(engine, self.now, self.now);
        let registers = self.with_driver(engine, sink, |driver| findings::read_registers(design, driver))?;
        Ok(Findings { registers, events: std::mem::take(&mut self.event_reader.events) })
    }

    /// At the very end: saves a last checkpoint if there is a chip, and reads the event log.
    pub fn close(&mut self, engine: &mut dyn Engine, sink: Sink) -> Result<Telemetry, ReplayError> {
        let has_chip = engine.has_feram();
        self.with_driver(engine, sink, |driver| driver.close_telemetry(has_chip))
    }

    /// How far the engine has been run.
    pub fn now(&self) -> Picos {
        self.now
    }

    /// The frames seen going in and coming out, for a run that stopped before the counters could be read.
    pub fn totals_so_far(&self) -> Totals {
        Totals { frames_in: self.frames_in, frames_out: self.frames_out, ..Totals::default() }
    }

    /// The warnings of the captures so far.
    pub fn warnings(&self) -> Vec<String> {
        self.inputs.warnings()
    }

    /// Starts the frames that can start now, and gives the next time to do so, or `None` once all are sent.
    fn send_what_is_due(&mut self, engine: &mut dyn Engine) -> Result<Option<Picos>, ReplayError> {
        self.fill_senders()?;
        let latency = self.idle_latency();
        for (port, sender) in self.senders.iter_mut().enumerate() {
            if let Some(frame) = sender.send(self.now) {
                self.timeline.sent(port, self.now, &frame);
                self.frames_in += 1;
                self.last_progress = self.now;
                self.snap_tracker.iter_mut().for_each(|snap_tracker| snap_tracker.receive(port, self.now, &frame));
                engine.receive(port, self.now, frame);
                self.event_reader.watch(engine, self.now, self.timeline.links_free() + latency);
            }
        }
        let next_due = self.fill_senders()?;
        let quiet_until = || engine.next_event().unwrap_or(Picos::MAX);
        let next_look = self.senders.iter().filter_map(|sender| sender.next_look(self.now, quiet_until)).min();
        if next_look.is_some() {
            self.check_progress()?;
        }
        Ok(next_due.into_iter().chain(next_look).min())
    }

    /// Hands the senders the frames that are due, and gives the time of the next one that a sender has room for.
    fn fill_senders(&mut self) -> Result<Option<Picos>, InputError> {
        while let Some((input, time)) = self.inputs.earliest(|port| self.senders[port].has_room()) {
            let due = self.timeline.due(time, self.senders.iter().all(Sender::is_empty));
            if due > self.now {
                return Ok(Some(due));
            }
            if let Some(head) = self.inputs.take(input)? {
                self.senders[head.port].push(head.frame);
            }
        }
        Ok(None)
    }

    /// Asks the switch whether it is empty, at intervals that grow with the wait.
    fn drain(&mut self, engine: &mut dyn Engine, sink: Sink) -> Result<(), ReplayError> {
        let began = self.timeline.links_free().max(self.now);
        self.advance(engine, began + self.idle_latency(), sink)?;
        while !self.with_driver(engine, sink, |driver| driver.is_drained())? {
            self.check_progress()?;
            self.advance(engine, self.now + (self.now - began) / 4, sink)?;
        }
        Ok(())
    }

    fn idle_latency(&self) -> Picos {
        self.design.clock().start_of(self.design.idle_latency_cycles())
    }

    fn check_progress(&self) -> Result<(), ReplayError> {
        let since = self.last_progress;
        if self.now > since + self.stall_timeout { Err(ReplayError::Stuck { since }) } else { Ok(()) }
    }

    fn advance(&mut self, engine: &mut dyn Engine, until: Picos, sink: Sink) -> Result<(), ReplayError> {
        if until > LONGEST_RUN_DAYS * 86_400 * SECOND {
            let message = format!("the replay would last over {LONGEST_RUN_DAYS} days of simulated time");
            return Err(
                InputError::new("--max-gap", message, "cut the idle gaps shorter, as with --max-gap 1ms").into()
            );
        }
        while let Some(due) = self.event_reader.due().filter(|&due| due <= until) {
            engine.advance(due, &mut self.outbox)?;
            self.event_reader.step(engine, &mut self.outbox)?;
        }
        engine.advance(until, &mut self.outbox)?;
        self.now = until;
        self.deliver(sink)
    }

    fn with_driver<T>(
        &mut self,
        engine: &mut dyn Engine,
        sink: Sink,
        ask: impl FnOnce(&mut Driver) -> Result<T, DriverError>,
    ) -> Result<T, ReplayError> {
        while let Some(due) = self.event_reader.due() {
            self.advance(engine, due, sink)?;
        }
        let mut bus = EngineBus::new(self.design, engine, self.now);
        let mut driver = bus.driver();
        let answer = ask(&mut driver);
        let (now, departures) = bus.finish();
        self.now = now;
        self.outbox.departures.extend(departures);
        self.deliver(sink)?;
        Ok(answer?)
    }

    /// Acts on what the engine has reported, and passes on the frames whose last byte has left.
    fn deliver(&mut self, sink: Sink) -> Result<(), ReplayError> {
        self.snap_tracker
            .iter_mut()
            .try_for_each(|snap_tracker| snap_tracker.cut(self.now, &mut self.outbox.departures))?;
        self.outbox.departures.sort_by_key(|departure| departure.start);
        for departure in self.outbox.departures.drain(..) {
            match Pause::read(&departure.frame) {
                Some(_) if self.options.ignore_pause => {}
                Some(pause) => self.senders[departure.port].on_pause(departure.start, pause),
                None => {
                    self.frames_out += 1;
                    self.last_progress = self.last_progress.max(departure.start);
                }
            }
            self.leaving.push(departure);
        }
        let (design, now) = (self.design, self.now);
        let has_left = |Departure { port, start, frame }: &mut Departure| {
            *start + design.line_rate(*port).time_of((PREAMBLE_BYTES + frame.length()).into()) < now
        };
        Ok(self.leaving.extract_if(.., has_left).try_for_each(|departure| sink(&departure))?)
    }
}
