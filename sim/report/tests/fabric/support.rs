//! Small scenarios to vary with `--set`, and ways to run them.

use roce_model::Model;
use roce_model::engine::Engine;
use roce_model::packet::Packet;
use roce_model::packet::roce::Roce;
use roce_net::fabric::{Captured, Fabric, FabricError, Outcome, run_on_model};
use roce_net::scenario::Scenario;
use std::path::{Path, PathBuf};

/// Two hosts, back to back. Wire 0 leaves `a`.
pub const PAIR: &str = r#"
[host.a]
[host.b]
[link.l]
between = ["a", "b"]
rate = "10Gbps"
[flow.f]
from = "a"
to = "b"
size = "1MB"
"#;

/// Two clients and a server on one switch. Wires 0 and 2 leave the clients, and wire 5 reaches the server.
pub const STAR: &str = r#"
design = "8x25g"
[switch.s]
[host.client]
count = 2
[host.server]
[link.clients]
between = ["client", "s"]
[link.server]
between = ["server", "s"]
[flow.f]
from = "client"
to = "server"
size = "1MB"
"#;

/// Each word of `overrides` is one `key=value`.
pub fn words(overrides: &str) -> Vec<String> {
    overrides.split_whitespace().map(String::from).collect()
}

pub fn scenario(text: &str, overrides: &str) -> Scenario {
    roce_scenario::parse("test.toml", text, &words(overrides)).unwrap_or_else(|error| panic!("{error}"))
}

pub fn examples() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples")
}

pub fn example(name: &str, overrides: &str) -> Scenario {
    roce_scenario::load(&examples().join(name), &words(overrides)).unwrap_or_else(|error| panic!("{error}"))
}

pub fn run(scenario: &Scenario) -> Outcome {
    run_on_model(scenario).unwrap()
}

pub fn page(scenario: &Scenario, outcome: &Outcome, warnings: &[String]) -> String {
    roce_report::page(scenario, outcome, &roce_report::Verdict::new(scenario, outcome), warnings)
}

pub fn run_and_capture(scenario: &Scenario) -> (Outcome, Vec<Captured>) {
    let engines = scenario.switches.iter().map(|switch| Box::new(Model::new(&switch.design)) as _);
    capture_on(scenario, engines.collect())
}

pub fn capture_on(scenario: &Scenario, engines: Vec<Box<dyn Engine + Send>>) -> (Outcome, Vec<Captured>) {
    capture_on_threads(scenario, engines, 1)
}

pub fn capture_on_threads(
    scenario: &Scenario,
    engines: Vec<Box<dyn Engine + Send>>,
    threads: usize,
) -> (Outcome, Vec<Captured>) {
    let mut frames = Vec::new();
    let outcome =
        Fabric::with_threads(scenario, engines, true, threads.try_into().unwrap()).unwrap().run(|_, captured| {
            frames.extend_from_slice(captured);
            Ok::<_, FabricError>(())
        });
    (outcome.unwrap(), frames)
}

/// The RoCE packets sent on one wire, with their starts.
pub fn roce_on(wire: usize, frames: &[Captured]) -> Vec<(u64, Roce)> {
    let roce = |captured: &Captured| match Packet::read(&captured.frame)? {
        (_, Packet::Roce(roce)) => Some((captured.start, roce)),
        _ => None,
    };
    frames.iter().filter(|captured| captured.wire.0 == wire).filter_map(roce).collect()
}
