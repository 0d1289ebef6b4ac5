//! `roce-switch generate`: writes a design's Verilog, and says what the design comes to.

use crate::account;
use crate::arguments::{DesignArguments, OutArgument};
use crate::console::say;
use crate::failure::Failure;
use crate::output::Output;
use crate::stages;
use roce_spec::design::Design;
use serde::Serialize;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    design: DesignArguments,
    #[command(flatten)]
    out: OutArgument,
}

/// `design.json`: what a script around the Verilog needs to know of it.
#[derive(Serialize)]
struct DesignFacts {
    format: u32,
    top: &'static str,
    clock_hz: u64,
    data_width_bits: u32,
    port_rates_bps: Vec<u64>,
    mtu_bytes: u32,
    line_rate_from_bytes: Option<u32>,
    idle_latency_cycles: u64,
}

pub fn run(arguments: &Arguments) -> Result<(), Failure> {
    let design = arguments.design.load()?;
    let output = arguments.out.stage("generate")?;
    let modules = write_core(&design, &output)?;
    let folder = output.commit()?;
    say(account::of(&design));
    say(format!("\n{}", stages::of(design.program())));
    say(format!("\nWrote {modules} modules in rtl/, files.f and design.json to {}", folder.display()));
    Ok(())
}

/// Writes `rtl/*.v`, `files.f` and `design.json`, and gives the number of modules.
pub fn write_core(design: &Design, output: &Output) -> Result<usize, Failure> {
    let rtl = roce_hdl::generate(design).map_err(Failure::check)?;
    let mut file_list = String::new();
    for file in &rtl.files {
        let name = format!("rtl/{}", file.name);
        output.write(&name, &file.text)?;
        file_list += &(name + "\n");
    }
    output.write("files.f", file_list)?;
    let settings = design.settings();
    let facts = DesignFacts {
        format: 1,
        top: "roce_switch",
        clock_hz: settings.clock_hz,
        data_width_bits: settings.data_width_bits,
        port_rates_bps: settings.ports.iter().map(|port| port.rate_bps).collect(),
        mtu_bytes: settings.mtu_bytes,
        line_rate_from_bytes: design.line_rate_from_bytes(),
        idle_latency_cycles: design.idle_latency_cycles(),
    };
    output.write_json("design.json", &facts)?;
    Ok(rtl.files.len())
}
