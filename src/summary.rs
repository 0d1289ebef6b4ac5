//! `summary.json`, and the same totals in words.

use crate::console::say;
use crate::failure::Failure;
use crate::output::Output;
use roce_sim::statistics::Totals;
use roce_tb::engine::EngineKind;
use serde::Serialize;

const FORMAT: u32 = 1;

pub struct Summary<Details> {
    pub engine: EngineKind,
    pub cycles: u64,
    /// Wall time, without building the engine.
    pub simulation_seconds: f64,
    /// A run stops at its first mismatch.
    pub mismatched: bool,
    pub totals: Totals,
    /// A struct whose fields the subcommand adds to the file.
    pub details: Details,
}

#[derive(Serialize)]
struct SummaryFile<'a, Details> {
    format: u32,
    engine: String,
    cycles: u64,
    simulation_seconds: f64,
    mismatches: u32,
    totals: &'a Totals,
    #[serde(flatten)]
    details: &'a Details,
}

impl<Details: Serialize> Summary<Details> {
    pub fn write(&self, output: &Output) -> Result<(), Failure> {
        let file = SummaryFile {
            format: FORMAT,
            engine: self.engine.to_string(),
            cycles: self.cycles,
            simulation_seconds: self.simulation_seconds,
            mismatches: self.mismatched.into(),
            totals: &self.totals,
            details: &self.details,
        };
        output.write_json("summary.json", &file)
    }

    pub fn print(&self) {
        let Totals { frames_in, frames_out, drops_lossless, drops_lossy, ecn_marked, pfc_pause_sent, .. } = self.totals;
        let on = match self.engine {
            EngineKind::Model => "on the model",
            EngineKind::Verilator => "in Verilator",
            EngineKind::Both if self.mismatched => "in lockstep, up to a mismatch",
            EngineKind::Both => "in lockstep, with no mismatch",
        };
        say(format!("Ran {} cycles in {:.2} s {on}.", self.cycles, self.simulation_seconds));
        if !self.mismatched {
            say(format!("  frames    {frames_in} in, {frames_out} out"));
            say(format!("  drops     {drops_lossless} lossless, {drops_lossy} lossy"));
            say(format!("  signals   {ecn_marked} ECN marks, {pfc_pause_sent} pauses"));
        }
    }
}
