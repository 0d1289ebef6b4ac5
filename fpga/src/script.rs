//! The script that Yosys runs.

use super::NETLIST;
use roce_hdl::board::Top;
use roce_spec::board::Family;

/// Mapped by themselves. The core is then the same in every top, and the mapper, which lets every path of a module
/// grow as long as its longest, keeps the 125 MHz logic short. Each MAC also keeps its own reset.
const KEPT_MODULES: [&str; 4] =
    ["roce_switch", "roce_board_mac", "roce_board_mac_receiver", "roce_board_mac_transmitter"];

/// The flip-flops that an ECP5 has, in the words of `dfflegalize`.
const ECP5_FLIP_FLOPS: &str = "-cell $_DFF_?_ 01 -cell $_DFF_?P?_ r -cell $_SDFF_?P?_ r \
    -cell $_DFFE_??_ 01 -cell $_DFFE_?P??_ r -cell $_SDFFE_?P??_ r";

pub fn script(top: &Top, family: Family) -> String {
    let rtl = &top.rtl;
    let mut lines: Vec<String> = rtl.files.iter().map(|file| format!("read_verilog rtl/{}", file.name)).collect();
    // Clocks are found by name in nextpnr's report, and Yosys may keep only one of a net's names.
    lines.extend(top.clocks.iter().map(|clock| format!("setattr -set keep 1 {}/w:{}", rtl.top, clock.name)));
    let is_there = |module: &&str| rtl.files.iter().any(|file| file.name == format!("{module}.v"));
    let kept: Vec<&str> = KEPT_MODULES.into_iter().filter(is_there).collect();
    lines.push(format!("setattr -mod -set keep_hierarchy 1 {}", kept.join(" ")));
    // Both leave out the last step, `check`, as it would bury the design's names under made-up ones.
    match family {
        Family::Ecp5 => lines.extend(for_ecp5(&rtl.top)),
        Family::Ice40 => lines.push(format!("synth_ice40 -top {} -run :check", rtl.top)),
    }
    lines.push(format!("hierarchy -check\nstat\ncheck -noinit -assert\nblackbox =A:whitebox\nwrite_json {NETLIST}\n"));
    lines.join("\n")
}

/// A carry chain costs a slice at each end and cannot be merged with the logic around it, so comparisons and small sums
/// become plain logic.
fn for_ecp5(top: &str) -> [String; 9] {
    // Wide LUTs are built from up to eight plain ones, and make this design much larger.
    let steps = |range: &str| format!("synth_ecp5 -nowidelut -top {top} -run {range}");
    [
        steps(":coarse"),
        "proc\nopt_expr\nopt_clean\nwreduce t:$lt t:$le t:$gt t:$ge".into(),
        "techmap -map +/cmp2lcu.v -D LUT_WIDTH=4".into(),
        steps("coarse:map_gates"),
        "techmap t:$alu r:A_WIDTH<=3 r:B_WIDTH<=3 %u %i r:Y_WIDTH<=13 %i t:$alu r:Y_WIDTH<=6 %i".into(),
        // Against ABC's usual script, this one is quicker, and gives fewer LUTs in fewer levels.
        "scratchpad -set abc9.script +&sweep;&syn2;&synch2;&if,{W},-v".into(),
        steps("map_gates:map_ffs"),
        // A tile's eight flip-flops share one reset, and a slice's two share one enable. With a reset for each small
        // register, the placer scatters them over the chip, and routing does not end.
        format!("opt_clean\ndfflegalize {ECP5_FLIP_FLOPS} -minsrst 33 -mince 2"),
        steps("map_ffs:check"),
    ]
}
