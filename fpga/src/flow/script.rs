//! The script that Yosys runs.

use super::NETLIST;
use roce_hdl::board::Top;
use roce_spec::board::Family;

/// Mapped by themselves. The core is then the same in every top, and the mapper, which lets every path of a module
/// grow as long as its longest, keeps the 125 MHz logic short. Each MAC also keeps its own reset.
const KEPT_MODULES: [&str; 4] =
    ["roce_switch", "roce_board_mac", "roce_board_mac_receiver", "roce_board_mac_transmitter"];

pub fn script(top: &Top, family: Family) -> String {
    let rtl = &top.rtl;
    let mut lines: Vec<String> = rtl.files.iter().map(|file| format!("read_verilog rtl/{}", file.name)).collect();
    // Clocks are found by name in nextpnr's report, and Yosys may keep only one of a net's names.
    lines.extend(top.clocks.iter().map(|clock| format!("setattr -set keep 1 {}/w:{}", rtl.top, clock.name)));
    let is_there = |module: &&str| rtl.files.iter().any(|file| file.name == format!("{module}.v"));
    let kept: Vec<&str> = KEPT_MODULES.into_iter().filter(is_there).collect();
    lines.push(format!("setattr -mod -set keep_hierarchy 1 {}", kept.join(" ")));
    // All leave out the last step, `check`, as it would bury the design's names under made-up ones.
    match family {
        Family::Ecp5 => lines.extend(for_ecp5(&rtl.top)),
        Family::Ice40 => lines.extend(for_ice40(&rtl.top)),
        Family::UltraScalePlus => lines.extend(for_ultrascale_plus(&rtl.top)),
    }
    lines.push(format!("hierarchy -check\nstat\ncheck -noinit -assert\nblackbox =A:whitebox\nwrite_json {NETLIST}\n"));
    lines.join("\n")
}

/// A carry chain costs a slice at each end and cannot be merged with the logic around it, so comparisons and small sums
/// become plain logic.
fn for_ecp5(top: &str) -> [String; 9] {
    const FLIP_FLOPS: &str = "-cell $_DFF_?_ 01 -cell $_DFF_?P?_ r -cell $_SDFF_?P?_ r \
        -cell $_DFFE_??_ 01 -cell $_DFFE_?P??_ r -cell $_SDFFE_?P??_ r";
    // Against ABC's usual script, this one gives fewer LUTs in fewer levels.
    const MAP: &str = "&sweep;&syn2;&synch2;&if,{W};&st;&dch;&if,{W},-C,32,-F,4,-A,4";
    const SHRINK: &str = "&satlut,-N,64,-C,300,-D,10;&mfs";
    // Wide LUTs are built from up to eight plain ones, and make this design much larger.
    let steps = |range: &str| format!("synth_ecp5 -nowidelut -top {top} -run {range}");
    [
        steps(":coarse"),
        "proc\nopt_expr\nopt_clean\nwreduce t:$lt t:$le t:$gt t:$ge".into(),
        "techmap -map +/cmp2lcu.v -D LUT_WIDTH=4".into(),
        steps("coarse:map_gates"),
        "techmap t:$alu r:A_WIDTH<=3 r:B_WIDTH<=3 %u %i r:Y_WIDTH<=13 %i t:$alu r:Y_WIDTH<=6 %i".into(),
        format!("scratchpad -set abc9.script +{MAP};{SHRINK}"),
        steps("map_gates:map_ffs"),
        fold_rare_controls(FLIP_FLOPS, 8, 2),
        steps("map_ffs:check"),
    ]
}

fn for_ice40(top: &str) -> [String; 3] {
    const FLIP_FLOPS: &str = "-cell $_DFF_?_ 0 -cell $_DFFE_?P_ 0 -cell $_SDFF_?P?_ 0 -cell $_SDFFCE_?P?P_ 0";
    let steps = |range: &str| format!("synth_ice40 -top {top} -run {range}");
    [steps(":map_ffs"), fold_rare_controls(FLIP_FLOPS, 8, 8), steps("map_ffs:check")]
}

/// Maps each path to as few levels of 6-input LUTs as it can, so that depths are the design's own and not the mapper's.
/// Small sums and increments become plain logic, and so does a comparison that is on one path with a sum.
fn for_ultrascale_plus(top: &str) -> [String; 9] {
    // Each LUT gets a wire that is slower than any carry chain.
    const MAP: &str = "&if,-W,4000,-t,-C,16";
    let steps = |range| format!("synth_xilinx -family xcup -flatten -noiopad -noclkbuf -top {top} -run {range}");
    [
        steps(":fine"),
        "techmap t:$alu r:A_WIDTH<=6 r:B_WIDTH<=6 %u %i r:Y_WIDTH<=16 %i t:$alu r:Y_WIDTH<=8 %i".into(),
        "select -set sums t:$alu t:$macc*\ntechmap @sums %coe* @sums %cie* %u t:$lcu %i".into(),
        // The usual step would share the adders of two alternatives, and so put a late choice ahead of them.
        "opt\ntechmap -map +/techmap.v -D LUT_SIZE=6 -map +/xilinx/arith_map.v\nopt -fast".into(),
        steps("map_cells:map_luts"),
        // Without `&sweep`, which would take a carry chain's first cell for a gate of the same function.
        format!("scratchpad -set abc9.script +&syn2;&synch2;{MAP};&st;&sopb,-C,16,-R,1;&st;&dch;{MAP}"),
        "opt_expr -mux_undef -noclkinv\nabc9 -lut 6\nclean\nxilinx_srl -fixed -minlen 3".into(),
        "techmap -map +/xilinx/lut_map.v -map +/xilinx/cells_map.v -D LUT_WIDTH=6".into(),
        steps("finalize:check"),
    ]
}

/// Makes logic of each reset and each enable that has fewer flip-flops than given. `flip_flops` are the family's kinds.
///
/// The eight flip-flops of a tile share one reset, and on an iCE40 one enable too. With one for each small register,
/// the placer scatters them over the chip or finds no place for them.
fn fold_rare_controls(flip_flops: &str, least_for_reset: u32, least_for_enable: u32) -> String {
    format!("opt_clean\ndfflegalize {flip_flops} -minsrst {least_for_reset} -mince {least_for_enable}")
}
