//! Runs a scenario: hosts, links and switches in a closed loop.
//!
//! A run is a series of epochs. At the end of one, everything due before that time has happened and nothing due after
//! it has, whichever engines the switches are. So only there does the fabric sample queues and decide whether to stop.

mod ending;
mod load;
mod network;
mod order;
mod outcome;
mod pauses;
mod probes;
mod series;
mod set_up;
mod switch;
mod tables;
mod tap;
mod trace;
mod wire;

pub use ending::Ending;
pub use load::{Crossing, Load};
pub use order::Reordering;
pub use outcome::{Fate, FlowResult, Outcome};
pub use pauses::PauseLog;
pub use probes::{Probe, Samples};
pub use series::Bins;
pub use tap::Captured;
pub use trace::Trace;
pub use wire::WireLog;

use crate::driver::DriverError;
use crate::engine::{Engine, EngineError};
use crate::model::Model;
use crate::scenario::Scenario;
use ending::Referee;
use network::Network;
use probes::Sampler;
use roce_spec::time::Picos;

/// What went wrong in a switch, and its name.
#[derive(Debug, thiserror::Error)]
pub enum FabricError {
    #[error("switch {0}: {1}")]
    Engine(String, EngineError),
    #[error("switch {0}: {1}")]
    Driver(String, DriverError),
}

pub struct Fabric<'a> {
    scenario: &'a Scenario,
    network: Network<'a>,
    /// For each flow, the number of its connection in its source and in its destination.
    connections: Vec<[usize; 2]>,
    sampler: Sampler,
    referee: Referee<'a>,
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
    let engines = scenario.switches.iter().map(|switch| Box::new(Model::new(&switch.design)) as Box<dyn Engine>);
    Fabric::new(scenario, engines.collect(), false)?.run(|_, _| Ok(()))
}

impl<'a> Fabric<'a> {
    /// `engines` has one for each switch, at its time 0. With `capture`, every frame is kept, with its real bytes.
    pub fn new(scenario: &'a Scenario, engines: Vec<Box<dyn Engine + 'a>>, capture: bool) -> Result<Self, FabricError> {
        let real_bytes = capture || engines.iter().any(|engine| engine.works_on_beats());
        let (hosts, connections) = set_up::hosts(scenario, real_bytes);
        Ok(Self {
            scenario,
            network: Network::new(scenario, hosts, set_up::switches(scenario, engines)?, capture),
            connections,
            sampler: Sampler::new(scenario),
            referee: Referee::new(scenario),
            now: 0,
        })
    }

    /// Runs until the flows have ended or cannot. After each epoch `observe` gets the frames captured since the last,
    /// in the order of their starts.
    pub fn run<E: From<FabricError>>(
        mut self,
        mut observe: impl FnMut(Progress, &[Captured]) -> Result<(), E>,
    ) -> Result<Outcome, E> {
        let ending = loop {
            let end = self.sampler.next_time(self.now).min(self.scenario.time_limit);
            self.sampler.sample(self.now, &mut self.network);
            self.network.run_epoch(end)?;
            self.now = end;
            let captured = self.network.take_captured(end);
            observe(self.referee.progress(end, &self.network.trace), &captured)?;
            if let Some(ending) = self.referee.judge(end, &self.network) {
                break ending;
            }
        };
        self.network.close(self.now, self.sampler.read_time)?;
        let captured = self.network.take_captured(Picos::MAX);
        observe(self.referee.progress(self.now, &self.network.trace), &captured)?;
        Ok(self.outcome(ending)?)
    }

    fn outcome(self, ending: Ending) -> Result<Outcome, FabricError> {
        let samples = self.sampler.finish(&self.network);
        let Network { hosts, switches, wires, mut trace, .. } = self.network;
        let flows = self.scenario.flows.iter().zip(&self.connections).map(|(flow, &[source, destination])| {
            let ends = || [hosts[flow.source].tally(source), hosts[flow.destination].tally(destination)];
            FlowResult::new(self.scenario, flow, (!flow.path.is_empty()).then(ends))
        });
        let mut wires: Vec<WireLog> = wires.into_iter().map(|wire| wire.log).collect();
        for pauses in wires.iter_mut().filter_map(|wire| wire.pauses.as_mut()) {
            pauses.count_to(self.now);
            pauses.held.reach(self.now - 1);
        }
        for load in wires.iter_mut().filter_map(|wire| wire.load.as_mut()) {
            load.busy.reach(self.now - 1);
        }
        trace.close(self.now);
        Ok(Outcome {
            ending,
            end: self.now,
            engine_offset: switches.first().map_or(0, |switch| switch.origin),
            flows: flows.collect(),
            switches: switches.into_iter().map(switch::Switch::statistics).collect::<Result<_, _>>()?,
            wires,
            trace,
            samples,
        })
    }
}
