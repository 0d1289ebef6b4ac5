//! What outside tools say of the generated Verilog.

use crate::support::designs::{self, PRESETS, preset};
use roce_spec::design::Design;
use roce_tb::tools::Tool;
use roce_tb::verilator::lint;
use roce_verilog::Rtl;

const NO_LATCH: &str = "hierarchy -check -top roce_switch; proc -noopt; select -assert-none t:$*latch* t:$sr";

fn all_designs() -> impl Iterator<Item = Design> {
    PRESETS.into_iter().map(preset).chain(designs::odd())
}

fn generate(design: &Design) -> Rtl {
    roce_hdl::generate(design).unwrap_or_else(|error| panic!("{error}"))
}

/// What a tool prints, as an error if it fails.
fn run(rtl: &Rtl, tool: Tool, arguments: &[&str]) -> Result<String, String> {
    let directory = tempfile::tempdir().unwrap();
    for file in &rtl.files {
        std::fs::write(directory.path().join(&file.name), &file.text).unwrap();
    }
    let mut command = tool.command().unwrap_or_else(|error| panic!("{error}"));
    let files = rtl.files.iter().map(|file| &file.name);
    let output = command.current_dir(&directory).args(arguments).args(files).output().unwrap();
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    if output.status.success() { Ok(text) } else { Err(text) }
}

#[test]
fn lint_is_silent_with_no_waiver() {
    for design in all_designs() {
        let rtl = generate(&design);
        lint(&rtl).unwrap_or_else(|error| panic!("{}: {error}", design.settings().name));
        assert!(rtl.files.iter().all(|file| !file.text.contains("lint_off")));
    }
}

#[test]
fn icarus_compiles_it_without_a_word() {
    for design in all_designs() {
        let printed = run(&generate(&design), Tool::Iverilog, &["-g2005", "-s", "roce_switch", "-o", "design.vvp"]);
        assert_eq!(printed, Ok(String::new()), "{}", design.settings().name);
    }
}

#[test]
fn yosys_finds_no_latch() {
    for name in PRESETS {
        run(&generate(&preset(name)), Tool::Yosys, &["-q", "-p", NO_LATCH])
            .unwrap_or_else(|text| panic!("{name}: {text}"));
    }
}

#[test]
fn yosys_would_find_one() {
    let mut rtl = generate(&designs::narrow());
    rtl.files.truncate(1);
    rtl.files[0].text = "module roce_switch(input e, d, output reg q); always @* if (e) q = d; endmodule".into();
    let printed = run(&rtl, Tool::Yosys, &["-q", "-p", NO_LATCH]).unwrap_err();
    assert!(printed.contains("selection is not empty"), "{printed}");
}

#[test]
fn generating_twice_gives_the_same_bytes() {
    let files = |name| generate(&preset(name)).files.into_iter().map(|file| (file.name, file.text)).collect::<Vec<_>>();
    for name in PRESETS {
        assert!(files(name) == files(name), "{name}");
    }
}
