//! `--waves`: the place of `waves.fst`, and a GTKWave save file that opens it on the switch's pins.

use crate::failure::Failure;
use crate::output::Output;
use roce_spec::design::Design;
use std::path::PathBuf;

/// The scope of the top module in Verilator's dump.
const SCOPE: &str = "TOP.roce_switch";

// The flags of a trace in a save file.
const HEXADECIMAL: &str = "@22";
const BINARY: &str = "@28";
const GROUP_START: &str = "@800200";
const GROUP_END: &str = "@1000200";

/// Writes `waves.gtkw`, and gives the path for the engine to write `waves.fst` to.
pub fn stage(output: &Output, design: &Design) -> Result<PathBuf, Failure> {
    output.write("waves.gtkw", save_file(design))?;
    output.path("waves.fst")
}

fn save_file(design: &Design) -> String {
    let beat_bytes = design.geometry().beat_bytes;
    let mut text = "[dumpfile] \"waves.fst\"\n[savefile] \"waves.gtkw\"\n".to_string();
    text += &group("core", "", &[("clk", 1), ("rst", 1), ("ready", 1), ("link_up", design.ports() as u32)]);
    let stream = [("tvalid", 1), ("tdata", 8 * beat_bytes), ("tkeep", beat_bytes), ("tlast", 1)];
    for port in 0..design.ports() {
        text += &group(&format!("port {port} in"), &format!("rx{port}_"), &[&stream[..], &[("tuser", 1)]].concat());
        text += &group(&format!("port {port} out"), &format!("tx{port}_"), &[&stream[..], &[("tready", 1)]].concat());
    }
    text
}

/// A named group of signals, each given with its width.
fn group(title: &str, prefix: &str, signals: &[(&str, u32)]) -> String {
    let trace = |&(name, bits): &(&str, u32)| match bits {
        1 => format!("{BINARY}\n{SCOPE}.{prefix}{name}\n"),
        _ => format!("{HEXADECIMAL}\n{SCOPE}.{prefix}{name}[{}:0]\n", bits - 1),
    };
    let traces: String = signals.iter().map(trace).collect();
    format!("{GROUP_START}\n-{title}\n{traces}{GROUP_END}\n-{title}\n")
}
