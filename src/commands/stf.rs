//! `roce-switch stf`: runs one of p4c's packet tests on a P4 program.

use crate::arguments::SetArgument;
use crate::console::say;
use crate::failure::Failure;
use roce_spec::p4::PacketTest;
use roce_tb::engine::{self, EngineKind};
use roce_tb::packet_test;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Arguments {
    /// A P4-16 program for v1model
    #[arg(value_name = "PROGRAM.p4")]
    program: PathBuf,
    /// Its entries, packets and expected packets
    #[arg(value_name = "TEST.stf")]
    test: PathBuf,
    /// What runs the switch: model, verilator, or both in lockstep
    #[arg(long, value_name = "ENGINE", default_value_t)]
    engine: EngineKind,
    #[command(flatten)]
    set: SetArgument,
}

pub fn run(arguments: &Arguments) -> Result<(), Failure> {
    let test = PacketTest::load(&arguments.program, &arguments.test, &arguments.set.overrides)?;
    let mut engine = engine::build(arguments.engine, &test.design, None).map_err(Failure::input)?;
    let sent = packet_test::run(&test, engine.as_mut()).map_err(|failure| match failure {
        packet_test::Failure::Differs(_) => Failure::check(failure),
        packet_test::Failure::Unsupported(error) => error.into(),
        packet_test::Failure::Mismatch(mismatch) => Failure::mismatch(&mismatch),
    })?;
    say(format!("Passed: {} packets in, and {sent} out.", test.packets.len()));
    Ok(())
}
