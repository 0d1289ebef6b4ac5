//! A switch of a fabric: an engine with its routes loaded, seen in the scenario's time.

use super::mac::Macs;
use super::{FabricError, reroute, tables};
use crate::EngineBus;
use crate::scenario::{self, Link, Scenario};
use roce_driver::DriverError;
use roce_driver::statistics::Statistics;
use roce_driver::telemetry::Telemetry;
use roce_model::engine::{Access, Departure, Engine, Outbox};
use roce_model::frame::Frame;
use roce_spec::time::{Clock, Picos};
use std::collections::VecDeque;

pub(super) struct Switch<'a> {
    clock: Clock,
    pub plan: &'a scenario::Switch,
    engine: Box<dyn Engine + Send + 'a>,
    macs: Option<Macs>,
    pub is_pin_level: bool,
    /// The engine's time at the scenario's time 0.
    pub origin: Picos,
    now: Picos,
    /// Holds the departures that belong to a later epoch.
    outbox: Outbox,
    /// The writes of new routes that are still to come.
    writes: VecDeque<(Picos, Access)>,
    /// The registers that a time series reads, how often, and when next.
    polled: Vec<u32>,
    poll_interval: Picos,
    next_poll: Picos,
    /// Of each access that has no reply yet.
    unanswered: VecDeque<Purpose>,
    /// The values of the sampler's reads, and those for the series that have not been taken, in order.
    pub sampled: Vec<u32>,
    pub series: Vec<u32>,
}

#[derive(Clone, Copy)]
enum Purpose {
    Reroute,
    Sample,
    Series,
}

impl<'a> Switch<'a> {
    /// Loads the routes. Until [`Self::begin`], `origin` is the time that this took.
    pub fn new(
        scenario: &'a Scenario,
        index: usize,
        mut engine: Box<dyn Engine + Send + 'a>,
    ) -> Result<Self, FabricError> {
        let plan = &scenario.switches[index];
        let mut bus = EngineBus::new(&plan.design, engine.as_mut(), 0);
        let mut driver = bus.driver();
        tables::load(scenario, index, &mut driver).map_err(|error| driver_error(plan, error))?;
        let origin = driver.now();
        let writes = reroute::writes(scenario, plan).map_err(|error| driver_error(plan, error))?;
        Ok(Self {
            clock: plan.design.clock(),
            plan,
            is_pin_level: engine.is_pin_level(),
            engine,
            macs: Macs::new(&plan.design),
            origin,
            now: 0,
            outbox: Outbox::default(),
            writes,
            polled: Vec::new(),
            poll_interval: 0,
            next_poll: Picos::MAX,
            unanswered: VecDeque::new(),
            sampled: Vec::new(),
            series: Vec::new(),
        })
    }

    /// Reads these registers at time 0 and after each `interval`.
    pub fn poll(&mut self, addresses: Vec<u32>, interval: Picos) {
        self.next_poll = if addresses.is_empty() { Picos::MAX } else { 0 };
        (self.polled, self.poll_interval) = (addresses, interval);
    }

    /// Sets the scenario's time 0, and tells the engine of every outage to come. A port without a link is down.
    pub fn begin(&mut self, origin: Picos, links: &[Link]) -> Result<(), FabricError> {
        self.origin = origin;
        let mut changes: Vec<_> =
            (self.plan.wires.len()..self.plan.design.ports()).map(|port| (0, port, false)).collect();
        for (port, wire) in self.plan.wires.iter().enumerate() {
            let outages = links[wire.link()].outages.iter();
            changes.extend(outages.flat_map(|outage| [(outage.start, port, false), (outage.end, port, true)]));
        }
        changes.sort_unstable();
        for (time, port, up) in changes.into_iter().filter(|&(time, ..)| time != Picos::MAX) {
            self.engine.set_link(port, origin + time, up);
        }
        self.advance(0, 0, &mut Vec::new()).map(drop)
    }

    #[inline]
    pub fn receive(&mut self, port: usize, start: Picos, frame: Frame) {
        self.engine.receive(port, self.origin + start, frame);
    }

    /// So many frames are about to come, and then it runs.
    #[inline]
    pub fn prefetch(&mut self, frames: usize) {
        self.engine.prefetch(frames);
    }

    pub fn preview(&mut self, port: usize, start: Picos, bytes: &[u8]) {
        self.engine.preview(port, self.origin + start, bytes);
    }

    pub fn sending(&self, port: usize) -> Option<(Picos, &[u8])> {
        let (start, bytes) = self.engine.sending(port)?;
        let start = self.macs.as_ref().map_or(Some(start), |macs| macs.start_of(port, start, bytes))?;
        Some((start - self.origin, bytes))
    }

    pub fn read(&mut self, at: Picos, address: u32) {
        self.submit_planned(at + Picos::from(self.next_poll == at));
        self.submit(at, Access::Read { address }, Purpose::Sample);
    }

    fn submit(&mut self, at: Picos, access: Access, purpose: Purpose) {
        self.engine.submit(self.origin + at, access);
        self.unanswered.push_back(purpose);
    }

    fn next_planned(&self) -> Picos {
        self.writes.front().map_or(self.next_poll, |&(at, _)| at.min(self.next_poll))
    }

    #[cold]
    fn submit_planned(&mut self, before: Picos) {
        while self.next_planned() < before {
            let at = self.next_planned();
            if let Some(&(_, write)) = self.writes.front().filter(|&&(own, _)| own == at) {
                self.writes.pop_front();
                self.submit(at, write, Purpose::Reroute);
                continue;
            }
            self.next_poll += self.poll_interval;
            (0..self.polled.len())
                .for_each(|it| self.submit(at, Access::Read { address: self.polled[it] }, Purpose::Series));
        }
    }

    fn sort_replies(&mut self) {
        for (reply, purpose) in self.outbox.replies.drain(..).zip(std::iter::from_fn(|| self.unanswered.pop_front())) {
            match purpose {
                Purpose::Reroute => {}
                Purpose::Sample => self.sampled.push(reply.value.unwrap_or(0)),
                Purpose::Series => self.series.push(reply.value.unwrap_or(0)),
            }
        }
    }

    /// What running up to `until` costs even if no frame comes, in the time that the model takes for one.
    pub fn work_until(&self, until: Picos) -> usize {
        if !self.is_pin_level {
            return 0;
        }
        self.clock.first_cycle_from(until.saturating_sub(self.now)) as usize * self.plan.design.ports()
    }

    /// Runs up to `until` and fills the empty `sent` with the frames that start before `epoch_end`. Returns when it
    /// must next run.
    pub fn advance(&mut self, until: Picos, epoch_end: Picos, sent: &mut Vec<Departure>) -> Result<Picos, FabricError> {
        let Self { plan, origin, .. } = *self;
        self.now = until;
        if self.next_planned() < until {
            self.submit_planned(until);
        }
        // The engine writes straight into `sent`, which all of a shard's nodes share and so keep in the cache.
        sent.append(&mut self.outbox.departures);
        let held_over = sent.len();
        std::mem::swap(sent, &mut self.outbox.departures);
        let result = self.engine.advance(origin + until, &mut self.outbox);
        std::mem::swap(sent, &mut self.outbox.departures);
        result.map_err(|error| FabricError::Engine(plan.name.clone(), error))?;
        if !self.outbox.replies.is_empty() {
            self.sort_replies();
        }
        if let Some(macs) = &mut self.macs {
            macs.pass(sent, held_over, self.engine.as_ref(), origin + until);
        }
        self.outbox.departures.extend(sent.extract_if(.., |departure| departure.start >= origin + epoch_end));
        sent.iter_mut().for_each(|departure| departure.start -= origin);
        if self.is_pin_level {
            return Ok(until);
        }
        let starts = self.outbox.departures.iter().map(|departure| departure.start);
        let next = starts.chain(self.engine.next_event()).chain(self.macs.as_ref().and_then(Macs::next_due)).min();
        Ok(next.map_or(Picos::MAX, |time| time.saturating_sub(origin).max(until)).min(self.next_planned()))
    }

    /// Reads whether the switch is empty, its counters and its log, and saves a last checkpoint if there is a chip.
    pub fn finish(mut self) -> Result<(bool, Statistics, Telemetry), FabricError> {
        let has_chip = self.engine.has_feram();
        // The run may have ended in the middle of a reroute.
        self.writes.clear();
        self.next_poll = Picos::MAX;
        while !self.unanswered.is_empty() {
            let access_time = self.clock.start_of(self.plan.design.schedule().bus_access());
            self.advance(self.now + access_time, 0, &mut Vec::new())?;
        }
        let mut bus = EngineBus::new(&self.plan.design, self.engine.as_mut(), self.origin + self.now);
        let mut driver = bus.driver();
        let mut read = || Ok((driver.is_drained()?, driver.statistics()?, driver.close_telemetry(has_chip)?));
        read().map_err(|error| driver_error(self.plan, error))
    }
}

fn driver_error(plan: &scenario::Switch, error: DriverError) -> FabricError {
    match error {
        DriverError::Mismatch(error) => FabricError::Engine(plan.name.clone(), error),
        _ => FabricError::Driver(plan.name.clone(), error),
    }
}
