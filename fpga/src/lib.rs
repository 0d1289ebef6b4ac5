//! The FPGA flow: Yosys, nextpnr and ecppack, and what their results say in the design's own names.
//!
//! Every program runs in one folder and gets only relative paths, since the YoWASP builds see no others.

mod blocks;
mod netlist;
mod run;
mod timing;

pub use blocks::{Block, blocks};
pub use netlist::{Cell, Net, Netlist};
pub use run::Progress;
pub use timing::{ClockResult, CriticalPath, Placed, Step};

use roce_hdl::board::Top;
use roce_spec::board::{Family, Part};
use roce_tb::tools::{Tool, ToolError};
use serde::de::DeserializeOwned;
use std::path::Path;

pub const NETLIST: &str = "netlist.json";
/// The constraint file, which the caller writes for a board.
pub const PINS: &str = "pins.lpf";
const SCRIPT: &str = "yosys.ys";
const NEXTPNR_REPORT: &str = "nextpnr.json";
const ROUTED: &str = "routed.config";
/// The only package that every size of ECP5 comes in.
const ANY_ECP5_PACKAGE: &str = "CABGA381";
/// Mapped by themselves. The core is then the same in every top, and the mapper, which lets every path of a module
/// grow as long as its longest, keeps the 125 MHz logic short.
const KEPT_MODULES: [&str; 3] = ["roce_switch", "roce_board_mac_receiver", "roce_board_mac_transmitter"];

#[derive(Debug, thiserror::Error)]
pub enum FlowError {
    #[error(transparent)]
    Tool(#[from] ToolError),
    #[error("{file}: {cause}")]
    File { file: String, cause: String },
    #[error("{program} failed. {log} says:\n{output}")]
    Failed { program: &'static str, log: String, output: String },
}

pub struct Flow<'a> {
    /// It holds the top's files under `rtl/`.
    pub folder: &'a Path,
    pub top: &'a Top,
    pub part: &'a Part,
    /// Whether there are [`PINS`], and so can be a bitstream.
    pub has_pins: bool,
    pub progress: &'a dyn Progress,
}

impl Flow<'_> {
    /// The programs of the whole flow, in their order.
    pub fn tools(&self) -> Vec<Tool> {
        [Tool::Yosys, self.nextpnr()].into_iter().chain(self.has_pins.then_some(Tool::Ecppack)).collect()
    }

    fn nextpnr(&self) -> Tool {
        match self.part.family {
            Family::Ecp5 => Tool::Nextpnr,
            Family::Ice40 => Tool::NextpnrIce40,
        }
    }

    pub fn synthesise(&self) -> Result<Netlist, FlowError> {
        let rtl = &self.top.rtl;
        let mut script: Vec<String> = rtl.files.iter().map(|file| format!("read_verilog rtl/{}", file.name)).collect();
        let is_there = |module: &&str| rtl.files.iter().any(|file| file.name == format!("{module}.v"));
        let kept: Vec<&str> = KEPT_MODULES.into_iter().filter(is_there).collect();
        let synthesis = match self.part.family {
            // Wide LUTs are built from up to eight plain ones, and make this design much larger.
            Family::Ecp5 => "synth_ecp5 -nowidelut",
            Family::Ice40 => "synth_ice40",
        };
        // Clocks are found by name in nextpnr's report, and Yosys may keep only one of a net's names.
        script.extend(self.top.clocks.iter().map(|clock| format!("setattr -set keep 1 {}/w:{}", rtl.top, clock.name)));
        script.extend([
            format!("setattr -mod -set keep_hierarchy 1 {}", kept.join(" ")),
            // The last step is left out, as it would bury the design's names under made-up ones.
            format!("{synthesis} -top {} -run :check", rtl.top),
            "hierarchy -check\nstat\ncheck -noinit -assert\nblackbox =A:whitebox".into(),
            format!("write_json {NETLIST}\n"),
        ]);
        std::fs::write(self.folder.join(SCRIPT), script.join("\n")).map_err(in_file(SCRIPT))?;
        self.run(Tool::Yosys, "yosys", &["-s", SCRIPT])?;
        Netlist::read(&self.folder.join(NETLIST), &rtl.top)
    }

    pub fn place_and_route(&self, netlist: &Netlist, seed: u32) -> Result<Placed, FlowError> {
        let Part { device, package, speed_grade, family, .. } = self.part;
        let mut options = format!(
            "--{device} --package {} --json {NETLIST} --report {NEXTPNR_REPORT} --seed {seed} --timing-allow-fail",
            package.unwrap_or(ANY_ECP5_PACKAGE)
        );
        options.extend(speed_grade.map(|grade| format!(" --speed {grade}")));
        let mhz = self.top.clocks[0].hz as f64 / 1e6;
        options += &match family {
            _ if self.has_pins => format!(" --lpf {PINS} --textcfg {ROUTED}"),
            Family::Ecp5 => format!(" --freq {mhz} --lpf-allow-unconstrained"),
            Family::Ice40 => format!(" --freq {mhz} --pcf-allow-unconstrained"),
        };
        self.run(self.nextpnr(), "nextpnr", &options.split(' ').collect::<Vec<_>>())?;
        let report = read_json(&self.folder.join(NEXTPNR_REPORT))?;
        Placed::new(&report, netlist, &self.top.clocks).map_err(in_file(NEXTPNR_REPORT))
    }

    pub fn pack(&self, bitstream: &str) -> Result<(), FlowError> {
        self.run(Tool::Ecppack, "ecppack", &["--compress", "--input", ROUTED, "--bit", bitstream])
    }
}

fn in_file<E: ToString>(file: &str) -> impl FnOnce(E) -> FlowError {
    move |cause| FlowError::File { file: file.into(), cause: cause.to_string() }
}

fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T, FlowError> {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    serde_json::from_slice(&std::fs::read(path).map_err(in_file(&name))?).map_err(in_file(&name))
}
