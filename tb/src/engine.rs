//! Makes the engine that a user asks for.

use crate::lockstep::Lockstep;
use crate::verilated::Verilated;
use crate::verilator::{self, Options};
use roce_sim::engine::Engine;
use roce_sim::model::{Model, PinModel};
use roce_sim::pin_engine::PinEngine;
use roce_spec::design::Design;
use std::path::Path;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum EngineKind {
    #[default]
    Model,
    Verilator,
    /// Both in lockstep.
    Both,
}

#[derive(Debug, thiserror::Error)]
pub enum BuildError {
    #[error(transparent)]
    Emit(#[from] roce_verilog::EmitError),
    #[error(transparent)]
    Verilator(#[from] verilator::BuildError),
}

/// The model records no waves.
pub fn build(kind: EngineKind, design: &Design, waves: Option<&Path>) -> Result<Box<dyn Engine + Send>, BuildError> {
    Ok(match kind {
        EngineKind::Model => Box::new(Model::new(design)),
        EngineKind::Verilator => Box::new(PinEngine::new(design, verilated(design, waves)?)),
        EngineKind::Both => Box::new(PinEngine::new(design, lockstep(design, waves)?)),
    })
}

pub fn lockstep(design: &Design, waves: Option<&Path>) -> Result<Lockstep<PinModel, Verilated>, BuildError> {
    Ok(Lockstep::new(PinModel::new(design), verilated(design, waves)?, design.geometry().beat_bytes))
}

fn verilated(design: &Design, waves: Option<&Path>) -> Result<Verilated, BuildError> {
    Ok(Verilated::new(design, &roce_hdl::generate(design)?, Options::default(), waves)?)
}

impl EngineKind {
    fn name(self) -> &'static str {
        match self {
            Self::Model => "model",
            Self::Verilator => "verilator",
            Self::Both => "both",
        }
    }
}

impl std::fmt::Display for EngineKind {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(self.name())
    }
}

impl std::str::FromStr for EngineKind {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        [Self::Model, Self::Verilator, Self::Both]
            .into_iter()
            .find(|kind| kind.name() == text)
            .ok_or("use model, verilator or both")
    }
}
