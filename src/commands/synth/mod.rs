//! `roce-switch synth`: builds a design for a board, up to its bitstream, or the core alone for a part.

mod progress;

use crate::arguments::{DesignArguments, OutArgument};
use crate::console::{say, warn};
use crate::failure::Failure;
use progress::Spinner;
use roce_fpga::{Flow, FlowError, Report};
use roce_hdl::board::Top;
use roce_output::Output;
use roce_spec::board::{Board, Part};
use roce_spec::design::Design;
use roce_spec::units::show_size;
use std::path::Path;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("target").required(true))]
pub struct Arguments {
    #[command(flatten)]
    design: DesignArguments,
    /// Build a bitstream: for colorlight-i9, versa-ecp5, colorlight-5a-75b, or a board file
    #[arg(long, value_name = "NAME", group = "target")]
    board: Option<String>,
    /// Place and time the core alone, for a part such as LFE5U-85F-6 or iCE40HX8K. An AMD part, such as XCKU5P, is
    /// only synthesised
    #[arg(long, group = "target")]
    part: Option<Part>,
    /// nextpnr's seed
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(..=i64::from(i32::MAX)))]
    seed: u32,
    /// Stop early: with the top's Verilog, which needs no other program, or with the size that Yosys gives
    #[arg(long, value_name = "STEP")]
    until: Option<Step>,
    #[command(flatten)]
    out: OutArgument,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Step {
    Verilog,
    Synthesis,
}

const BITSTREAM: &str = "roce_switch.bit";

pub fn run(arguments: &Arguments) -> Result<(), Failure> {
    // On a board, the warnings are those of the design with the board's own MACs.
    let design = if arguments.board.is_some() { arguments.design.load_quietly()? } else { arguments.design.load()? };
    let board = arguments.board.as_deref().map(Board::load).transpose()?;
    let (top, part) = match (&board, &arguments.part) {
        (Some(board), _) => (top_for(board, &design)?, &board.part),
        (None, Some(part)) => (roce_hdl::board::in_harness(&design).map_err(Failure::check)?, part),
        (None, None) => return Err(Failure::input("give --board or --part")),
    };
    let output = arguments.out.stage("synth")?;
    roce_fpga::write_verilog(&top.rtl, &output)?;
    if let Some(board) = &board {
        output.write(roce_fpga::PINS, board.pins.text())?;
        output.write("board.toml", board.file_with_pins(roce_fpga::PINS))?;
    }
    if arguments.until == Some(Step::Verilog) {
        say(format!("Wrote {} in rtl/ and files.f to {}", top.rtl.top, output.commit()?.display()));
        return Ok(());
    }

    let folder = output.work_folder();
    let flow = Flow { folder, top: &top, part, has_pins: board.is_some(), progress: &Spinner::default() };
    let whole = arguments.until.is_none() && flow.can_place();
    output.reserve(
        flow.files(whole).into_iter().chain(["report.json"]).chain((whole && flow.has_pins).then_some(BITSTREAM)),
    )?;
    let needed = flow.tools().into_iter().take(if whole { usize::MAX } else { 1 });
    let tools = needed.map(|tool| Ok(tool.find().map_err(Failure::input)?.version.clone()));
    let mut report = Report::new(&design, board.as_ref(), part, arguments.seed, tools.collect::<Result<_, Failure>>()?);
    let outcome = build(&flow, arguments, &mut report, &output);
    // The logs are kept whatever the outcome.
    let folder = output.commit()?;
    say(format!("\nThe results and logs are in {}", folder.display()));
    outcome?;
    if let Some(board) = board.filter(|_| whole) {
        say_how_to_load(&board, &folder.join(BITSTREAM));
    }
    Ok(())
}

fn top_for(board: &Board, design: &Design) -> Result<Top, Failure> {
    let fitted = board.fit(design)?;
    fitted.warnings.iter().chain(&fitted.design.warnings()).for_each(warn);
    let top = roce_hdl::board::on_board(&fitted).map_err(Failure::check)?;
    let ports: Vec<_> = top.rtl.ports.iter().map(|port| (port.name.as_str(), port.width)).collect();
    let clocks: Vec<_> = top.input_clocks.iter().map(|clock| (clock.name.clone(), clock.hz)).collect();
    board.pins.check(&ports, &clocks)?;
    if fitted.design.settings().pfc.is_some() {
        let cells = fitted.design.buffer_plan().ports.iter().map(|port| port.headroom_cells).max().unwrap_or(0);
        let bytes = u64::from(cells * design.geometry().cell_bytes);
        say(format!("Headroom is {}, which covers the board's MACs and PHYs", show_size(bytes)));
    }
    Ok(top)
}

fn build(flow: &Flow, arguments: &Arguments, report: &mut Report, output: &Output) -> Result<(), Failure> {
    let netlist = flow.synthesise().map_err(failure)?;
    say(report.synthesised(&roce_fpga::blocks(&netlist)));
    if !flow.can_place() {
        say(report.with_depths(roce_fpga::deepest_paths(&netlist)));
    }
    output.write_json("report.json", report)?;
    report.check_fit().map_err(Failure::check)?;
    if arguments.until.is_some() || !flow.can_place() {
        return Ok(());
    }
    say(report.placed(flow.place_and_route(&netlist, arguments.seed).map_err(failure)?));
    output.write_json("report.json", report)?;
    report.check_timing().map_err(Failure::check)?;
    if flow.has_pins {
        flow.pack(BITSTREAM).map_err(failure)?;
    }
    Ok(())
}

/// Only nextpnr knows a package's pins and I/O standards, so some faults of a constraint file first show there.
fn failure(error: FlowError) -> Failure {
    const OF_CONSTRAINTS: [&str; 4] = ["constrained to pin", "IO type", "IO voltages", "LPF"];
    const OF_SIZE: [&str; 3] = ["Failed to expand region", "no BELs remaining", "Unable to find legal placement"];
    match &error {
        FlowError::Failed { output, .. } if OF_CONSTRAINTS.iter().any(|words| output.contains(words)) => {
            Failure::input(error)
        }
        FlowError::Failed { output, .. } if OF_SIZE.iter().any(|words| output.contains(words)) => {
            Failure::check(format!("the design does not fit once its cells are packed: {error}"))
        }
        FlowError::Tool(_) => Failure::input(error),
        _ => Failure::check(error),
    }
}

fn say_how_to_load(board: &Board, bitstream: &Path) {
    let bitstream = shell_words::quote(&bitstream.to_string_lossy()).into_owned();
    let command = ["openFPGALoader", &board.loader, &bitstream].into_iter().filter(|word| !word.is_empty());
    say(format!(
        "Load the bitstream with this, and add -f to keep it in flash:\n  {}",
        command.collect::<Vec<_>>().join(" ")
    ));
}
