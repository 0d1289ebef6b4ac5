//! Runs a scenario: hosts, links and switches in a closed loop.
//!
//! A run is a series of epochs. At the end of one, everything due before that time has happened and nothing due after
//! it has, whichever engines the switches are. So only there does the fabric sample queues and decide whether to stop.

mod bins;
mod collectives;
mod dependencies;
mod ending;
mod load;
mod mac;
mod mailbox;
mod network;
mod order;
mod outcome;
mod partition;
mod pauses;
mod probes;
mod reroute;
mod series;
mod setup;
mod shard;
mod switch;
mod tables;
mod tap;
mod thread_pool;
mod trace;
mod wire;

pub use bins::Bins;
pub use ending::{Ending, find_cycle};
pub use load::{Crossing, Load};
pub use order::Reordering;
pub use outcome::{FlowResult, FlowStatus, Outcome};
pub use pauses::PauseLog;
pub use probes::{Probe, Samples};
pub use series::Series;
pub use tap::Captured;
pub use trace::{HopStats, Trace};
pub use wire::WireLog;

use crate::scenario::Scenario;
use dependencies::Dependencies;
use ending::StopCondition;
use network::{FinalState, Shards};
use probes::Sampler;
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64Mcg;
use roce_driver::DriverError;
use roce_model::Models;
use roce_model::engine::{Engine, Mismatch};
use roce_spec::time::Picos;
use std::num::NonZeroUsize;

/// What went wrong, and the name of the switch.
#[derive(Debug, thiserror::Error)]
pub enum FabricError {
    #[error("switch {0}: {1}")]
    Engine(String, Mismatch),
    #[error("switch {0}: {1}")]
    Driver(String, DriverError),
    #[error("cannot write the series: {0}")]
    Series(std::io::Error),
}

pub struct Fabric<'a> {
    scenario: &'a Scenario,
    shards: Shards<'a>,
    threads: usize,
    dependencies: Dependencies<'a>,
    series: Option<Series<'a>>,
    sampler: Sampler,
    stop_condition: StopCondition<'a>,
    now: Picos,
}

/// How far a run has come.
#[derive(Clone, Copy, Debug)]
pub struct Progress {
    pub now: Picos,
    pub flows_ended: usize,
    /// A guess, from 0 to 1.
    pub fraction: f64,
}

/// Runs `scenario` to its end with every switch on the model.
pub fn run_on_model(scenario: &Scenario) -> Result<Outcome, FabricError> {
    let mut models = Models::default();
    let engines = scenario.switches.iter().map(|switch| Box::new(models.of(&switch.design)) as _);
    Fabric::new(scenario, engines.collect(), false)?.run(|_, _| Ok(()))
}

/// One of a scenario's streams of random numbers. Wires count theirs up from 0, and switches down from the top.
fn random_stream(seed: u64, number: u64) -> Pcg64Mcg {
    Pcg64Mcg::seed_from_u64(Pcg64Mcg::seed_from_u64(seed).random::<u64>() ^ number)
}

impl<'a> Fabric<'a> {
    /// `engines` has one for each switch, at its time 0. With `capture`, every frame is kept, with its real bytes.
    pub fn new(
        scenario: &'a Scenario,
        engines: Vec<Box<dyn Engine + Send + 'a>>,
        capture: bool,
    ) -> Result<Self, FabricError> {
        Self::with_threads(scenario, engines, capture, NonZeroUsize::MIN)
    }

    /// The same on up to `threads` threads, which changes nothing in the outcome or in the captured frames.
    pub fn with_threads(
        scenario: &'a Scenario,
        engines: Vec<Box<dyn Engine + Send + 'a>>,
        capture: bool,
        threads: NonZeroUsize,
    ) -> Result<Self, FabricError> {
        let real_bytes = capture || engines.iter().any(|engine| engine.is_pin_level());
        let (hosts, connections) = setup::hosts(scenario, real_bytes);
        let switches = setup::switches(scenario, engines, threads.get())?;
        Ok(Self {
            scenario,
            shards: Shards::new(scenario, hosts, switches, capture, threads.get()),
            threads: threads.get(),
            dependencies: Dependencies::new(scenario, connections),
            series: None,
            sampler: Sampler::new(scenario),
            stop_condition: StopCondition::new(scenario),
            now: 0,
        })
    }

    /// Has the run write a time series as it goes.
    pub fn recording(self, series: Option<Series<'a>>) -> Self {
        series.iter().for_each(|series| self.shards.record(series));
        Self { series, ..self }
    }

    /// Runs until the flows have ended or cannot. After each epoch `observe` gets the frames captured since the last,
    /// in the order of their starts.
    pub fn run<E: From<FabricError>>(
        mut self,
        mut observe: impl FnMut(Progress, &[Captured]) -> Result<(), E>,
    ) -> Result<Outcome, E> {
        let ending = self.shards.lead(&mut self.dependencies, |network| {
            let ending = loop {
                let time_left = self.stop_condition.least_time_left(self.now, network.flow_progress());
                self.now = self.sampler.plan_epoch(self.now, time_left, self.scenario.time_limit, network);
                while let Some(series) = self.series.as_mut().filter(|series| series.next_time() <= self.now) {
                    network.run_epoch(series.next_time())?;
                    series.write(series.next_time(), network).map_err(FabricError::Series)?;
                }
                network.run_epoch(self.now)?;
                let flow_progress = network.flow_progress();
                observe(self.stop_condition.progress(self.now, flow_progress), &network.take_captured(self.now))?;
                if let Some(ending) = self.stop_condition.check(self.now, flow_progress, network) {
                    break ending;
                }
            };
            if let Some(mut series) = self.series.take() {
                series.write(self.now, network).and_then(|()| series.finish()).map_err(FabricError::Series)?;
            }
            network.close(self.now, self.sampler.read_time)?;
            observe(
                self.stop_condition.progress(self.now, network.flow_progress()),
                &network.take_captured(Picos::MAX),
            )?;
            Ok::<_, E>(ending)
        })?;
        Ok(self.outcome(ending)?)
    }

    fn outcome(self, ending: Ending) -> Result<Outcome, FabricError> {
        let FinalState { mut hosts, switches, mut wires, mut trace } = self.shards.into_final_state();
        let (connections, delays) = (&self.dependencies.connections, self.dependencies.delays());
        let collectives = collectives::results(self.scenario, &mut hosts, connections, &delays);
        let mut samples = self.sampler.finish(&switches);
        let flows =
            self.scenario.flows.iter().zip(connections).zip(delays).map(|((flow, &[source, destination]), delay)| {
                let ends = || [hosts[flow.source].stats(source), hosts[flow.destination].stats(destination)];
                FlowResult::new(self.scenario, flow, delay, flow.is_reachable().then(ends))
            });
        for pauses in wires.iter_mut().filter_map(|wire| wire.pauses.as_mut()) {
            pauses.count_to(self.now);
            pauses.held.reach(self.now - 1);
        }
        for load in wires.iter_mut().filter_map(|wire| wire.load.as_mut()) {
            load.busy.reach(self.now - 1);
        }
        trace.close(self.now);
        let engine_offset = switches.first().map_or(0, |switch| switch.origin);
        let finished = thread_pool::map(self.threads, switches, |_, switch| switch.finish());
        let (drained, switches, telemetry) = finished.into_iter().collect::<Result<(_, Vec<_>, _), _>>()?;
        samples.keep_deepest(&switches);
        Ok(Outcome {
            ending,
            end: self.now,
            engine_offset,
            flows: flows.collect(),
            collectives,
            switches,
            drained,
            telemetry,
            wires,
            trace,
            samples,
        })
    }
}
