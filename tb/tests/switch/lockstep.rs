//! Random lockstep holds, reaches every counter, and notices when one side is wrong.

use crate::support::designs::{self, preset};
use roce_driver::statistics::Statistics;
use roce_model::PinModel;
use roce_model::engine::Mismatch;
use roce_model::pins::{Inputs, Outputs, Pins};
use roce_spec::counters::Counter;
use roce_spec::design::Design;
use roce_tb::lockstep::Lockstep;
use roce_tb::verify::{self, Options, Outcome};
use roce_tb::verilated::Verilated;
use roce_verilog::Rtl;

fn holds(design: &Design, seed: u64, cycles: u64) -> Statistics {
    let outcome = verify::run(design, &Options { seed, cycles, waves: None }).unwrap_or_else(|error| panic!("{error}"));
    let name = &design.settings().name;
    assert_eq!((outcome.mismatch, outcome.fault), (None, None), "{name}, seed {seed}");
    assert!(outcome.totals.frames_out > 100, "{name}, seed {seed}: {:?}", outcome.totals);
    outcome.statistics
}

fn unreached(runs: &[Statistics]) -> Vec<Counter> {
    use Counter::*;
    let needs_a_program = [DropTtl, DropNoRoute, DropVlan, EventsRaised, EventsLost];
    let presets = preset("4x1g");
    let built = Counter::ALL.iter().copied().filter(|counter| counter.is_in(presets.settings()));
    let of_a_bridge = built.filter(|counter| !needs_a_program.contains(counter));
    of_a_bridge.filter(|&counter| runs.iter().all(|run| run.sum(counter) == 0)).collect()
}

#[test]
fn it_holds_on_the_smaller_presets_and_reaches_most_counters() {
    let runs = [("2x1g", 1, 100_000), ("4x1g", 2, 150_000), ("4x1g", 3, 150_000), ("8x25g", 4, 60_000)];
    let missed = unreached(&runs.map(|(name, seed, cycles)| holds(&preset(name), seed, cycles)));
    // A full MAC table and a full FIFO take small ones, which the odd designs have.
    assert!(
        missed.iter().all(|counter| [Counter::LearnFailed, Counter::DropBacklogLossless].contains(counter)),
        "{missed:?}"
    );
}

#[test]
fn it_holds_on_the_largest_preset() {
    holds(&preset("32x100g"), 5, 10_000);
}

#[test]
fn it_holds_on_odd_designs_and_reaches_every_counter() {
    assert_eq!(unreached(&designs::odd().map(|design| holds(&design, 6, 100_000))), []);
}

#[test]
fn it_holds_with_int_and_trimming_and_reaches_them() {
    let statistics = holds(&designs::telemetry(), 7, 300_000);
    assert!(statistics.sum(Counter::Trimmed) > 20 && statistics.sum(Counter::DropFull) > 0);
    // Only a sink's probes are dropped so.
    assert!(statistics.sum(Counter::DropTable) > 0);
}

fn verilated(design: &Design, rtl: &Rtl) -> Verilated {
    Verilated::new(design, rtl, Default::default()).unwrap_or_else(|error| panic!("{error}"))
}

fn run_on(design: &Design, model: impl Pins, verilog: impl Pins) -> Outcome {
    verify::run_on(design, Lockstep::new(model, verilog, design.geometry().beat_bytes), 1, 100_000)
}

#[test]
fn a_fault_in_the_verilog_is_caught() {
    let design = designs::pfc_only();
    let mut rtl = roce_hdl::generate(&design).unwrap();
    let ram = rtl.files.iter_mut().find(|file| file.name == "roce_switch_ram.v").unwrap();
    // One bit sticks at 1 in one word of the memories that are as wide as a beat.
    assert_eq!(ram.text.matches("<= write_data;").count(), 1);
    ram.text = ram.text.replace("<= write_data;", "<= write_data | (WIDTH == 32 && write_address == 77 ? 4 : 0);");

    let mismatch = run_on(&design, PinModel::new(&design), verilated(&design, &rtl)).mismatch.unwrap();
    assert!(mismatch.cycle > design.schedule().startup && mismatch.signal.ends_with("_tdata"), "{mismatch}");
    let value = |text: &str| u32::from_str_radix(text.trim_start_matches("0x"), 16).unwrap();
    assert_eq!(value(&mismatch.verilog) - value(&mismatch.model), 4, "{mismatch}");
}

/// A model with a fault between it and its pins.
struct Faulty {
    model: PinModel,
    outputs: Outputs,
    cycles: u64,
    on_inputs: fn(&mut Inputs),
    on_outputs: fn(u64, &mut Outputs),
}

impl Faulty {
    fn new(design: &Design, on_inputs: fn(&mut Inputs), on_outputs: fn(u64, &mut Outputs)) -> Self {
        Self { model: PinModel::new(design), outputs: Outputs::idle(design.ports()), cycles: 0, on_inputs, on_outputs }
    }
}

impl Pins for Faulty {
    fn outputs(&self) -> &Outputs {
        &self.outputs
    }

    fn clock(&mut self, inputs: &Inputs) -> Result<(), Mismatch> {
        let mut inputs = inputs.clone();
        (self.on_inputs)(&mut inputs);
        self.model.clock(&inputs)?;
        self.cycles += 1;
        self.outputs.clone_from(self.model.outputs());
        (self.on_outputs)(self.cycles, &mut self.outputs);
        Ok(())
    }
}

#[test]
fn one_wrong_bit_in_one_cycle_of_the_model_is_named() {
    let design = preset("2x1g");
    let model = Faulty::new(&design, |_| (), |cycle, outputs| outputs.tx[1].user |= cycle == 4321);
    let outcome = run_on(&design, model, verilated(&design, &roce_hdl::generate(&design).unwrap()));
    assert_eq!(
        outcome.mismatch.unwrap().to_string(),
        "mismatch in cycle 4321 on tx1_tuser: the model has 1, the Verilog has 0"
    );
}

#[test]
fn a_model_with_slightly_other_behaviour_is_caught() {
    let design = preset("2x1g");
    let rtl = roce_hdl::generate(&design).unwrap();
    for fault in ["mtu=1523", "classing.dscp.48=5", "port.0.rate=900M"] {
        let outcome = run_on(&design, PinModel::new(&designs::load("2x1g", fault)), verilated(&design, &rtl));
        assert!(outcome.mismatch.is_some(), "{fault}");
    }
}

#[test]
fn frames_that_both_sides_lose_are_a_fault() {
    let design = preset("2x1g");
    let deaf = || Faulty::new(&design, |inputs| inputs.rx[1].valid = false, |_, _| ());
    let outcome = run_on(&design, deaf(), deaf());
    assert_eq!(outcome.mismatch, None);
    assert!(outcome.fault.unwrap().contains("frames went in, and rx_frames counts"));
}
