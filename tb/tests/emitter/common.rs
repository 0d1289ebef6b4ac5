//! Runs outside tools on emitted Verilog, and drives pins by name.

use std::fs;

use num_bigint::BigUint;
use roce_tb::tools::Tool;
use roce_tb::verilator::{Dut, Options, lint};
use roce_verilog::{Module, Rtl, emit};
use tempfile::TempDir;

/// Runs a tool in a directory that holds the design, and returns the directory and what the tool printed.
pub fn run_on(rtl: &Rtl, tool: Tool, arguments: &[&str]) -> (TempDir, String) {
    let directory = tempfile::tempdir().unwrap();
    for file in &rtl.files {
        fs::write(directory.path().join(&file.name), &file.text).unwrap();
    }
    let mut command = tool.command().unwrap_or_else(|error| panic!("{error}"));
    let files = rtl.files.iter().map(|file| &file.name);
    let output = command.current_dir(&directory).args(arguments).args(files).output().unwrap();
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success(), "{tool:?} failed:\n{text}");
    (directory, text)
}

/// Emits a design, and checks that Verilator's lint and Icarus have nothing to say about it.
pub fn checked(module: &Module) -> Rtl {
    let rtl = emit(module).unwrap_or_else(|error| panic!("{error}"));
    lint(&rtl).unwrap_or_else(|error| panic!("{error}"));
    assert_eq!(run_on(&rtl, Tool::Iverilog, &["-g2005", "-o", "design.vvp"]).1, "");
    rtl
}

/// A running design whose pins go by name.
pub struct Bench(pub Dut);

impl Bench {
    pub fn new(module: &Module) -> Self {
        Bench(Dut::build(&checked(module), Options::default()).unwrap_or_else(|error| panic!("{error}")))
    }

    pub fn set(&mut self, name: &str, value: impl Into<BigUint>) -> &mut Self {
        self.0.set_bytes(self.0.pin(name).expect(name), &value.into().to_bytes_le());
        self
    }

    pub fn tick(&mut self) -> &mut Self {
        self.0.tick();
        self
    }

    /// The settled value of a pin.
    pub fn get_wide(&mut self, name: &str) -> BigUint {
        let mut bytes = [0; 128];
        self.0.eval();
        self.0.get_bytes(self.0.pin(name).expect(name), &mut bytes);
        BigUint::from_bytes_le(&bytes)
    }

    pub fn get(&mut self, name: &str) -> u64 {
        self.get_wide(name).try_into().unwrap()
    }
}
