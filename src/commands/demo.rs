//! `roce-switch demo`: the first-run tour. It needs no other program and no file.

use super::{generate, run};
use crate::arguments::OutArgument;
use crate::console::say;
use crate::failure::Failure;
use roce_spec::design_file;
use std::path::Path;

const DESIGN: &str = "8x25g";
const SCENARIO: &str = include_str!("../../examples/lossless-both.toml");
const SCENARIO_FILE: &str = "lossless-both.toml";
const TITLE: &str = "title=Four 25G clients send RoCE and TCP to one server";

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    out: OutArgument,
}

pub fn run(arguments: &Arguments) -> Result<(), Failure> {
    let output = arguments.out.stage("demo")?;
    output.write(SCENARIO_FILE, SCENARIO)?;
    let modules = generate::write_core(&design_file::load(DESIGN, &[])?, roce_hdl::TOP, &output)?;
    say(format!("1. Generated the {DESIGN} switch, eight ports of 25 Gb/s, as {modules} Verilog modules.\n"));
    say("2. Running two of them, cycle for cycle, as four clients overload one server with RoCE and TCP.\n");
    let scenario = roce_scenario::parse(SCENARIO_FILE, SCENARIO, &[TITLE.into()])?;
    let finished = run::simulate(&scenario.into(), &run::Engines::default(), None, None, None, None, &output)?;
    let folder = output.commit()?;
    finished.print();
    say(next_steps(&folder));
    finished.result
}

fn next_steps(folder: &Path) -> String {
    let quoted = |path: &Path| shell_words::quote(&path.to_string_lossy()).into_owned();
    let program = quoted(Path::new(&std::env::args_os().next().unwrap_or("roce-switch".into())));
    let [report, verilog, scenario] = ["report.html", "rtl", SCENARIO_FILE].map(|name| quoted(&folder.join(name)));
    format!(
        "
3. Open {report} in a browser. The Verilog is in {verilog}.

To try next:
  See RoCE drop without ECN and PFC:
    {program} run {scenario} --set ecn.enabled=false --set pfc.enabled=false
  Capture the links for Wireshark:
    {program} run {scenario} --set flow.roce.size=1MB --set flow.tcp.size=1MB --pcap
  Generate a switch of your own:
    {program} generate 4x1g --set ports=6"
    )
}
