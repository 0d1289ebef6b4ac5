//! Random lockstep with workers, on the example and on designs of odd shapes.

use crate::lab::DESIGN;
use roce_spec::counters::Counter;
use roce_spec::design::Design;
use roce_spec::design_file;
use roce_tb::verify::{self, Options};
use roce_tb::verilator::lint;

const TREE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/aggregation-tree.toml");
const PEER: &str = "aggregation.mac=02:00:00:00:00:64 aggregation.ip=192.0.2.100";

fn design(base: &str, overrides: &str) -> Design {
    let overrides: Vec<_> = overrides.split_whitespace().map(String::from).collect();
    design_file::load(base, &overrides).unwrap_or_else(|error| panic!("{error}"))
}

fn holds(design: &Design, seed: u64, cycles: u64) {
    lint(&roce_hdl::generate(design).unwrap()).unwrap_or_else(|error| panic!("{error}"));
    let outcome = verify::run(design, &Options { seed, cycles, waves: None }).unwrap_or_else(|error| panic!("{error}"));
    assert_eq!((outcome.mismatch, outcome.fault), (None, None));
    let own = Counter::ALL.iter().filter(|counter| counter.name().starts_with("agg_"));
    let counts: Vec<_> = own.map(|&counter| (counter, outcome.statistics.sum(counter))).collect();
    assert!(counts.len() == 9 && counts.iter().all(|&(_, count)| count > 0), "{counts:?}");
    assert!(outcome.statistics.sum(Counter::AggContributions) > 100, "{counts:?}");
}

#[test]
fn it_holds_on_the_example() {
    holds(&design(DESIGN, ""), 5, 400_000);
}

#[test]
fn it_holds_with_four_dwords_a_beat_and_eight_ports() {
    let sizes = "aggregation.groups=3 aggregation.workers=3 aggregation.slots=4 aggregation.mtu=512 mtu=1000";
    let alus = "aggregation.groups_per_alu=2 aggregation.collectives=true";
    holds(&design("8x25g", &format!("{PEER} {sizes} {alus} aggregation.types=[\"int32\",\"bf16\"]")), 2, 100_000);
}

#[test]
fn it_holds_with_the_widest_beats_two_slots_and_neither_ecn_nor_pfc() {
    let sizes = "data_width=512 mtu=400 aggregation.slots=2 aggregation.mtu=256 aggregation.types=[\"int32\"]";
    holds(&design("2x1g", &format!("{PEER} {sizes} ecn.enabled=false pfc.enabled=false")), 3, 50_000);
}

#[test]
fn it_holds_with_two_dwords_a_beat_and_vlans() {
    let sizes = "ram_output_register=true data_width=64 mtu=400 aggregation.groups=2 aggregation.slots=8 aggregation.mtu=256 \
         aggregation.trees=true aggregation.groups_per_alu=1";
    let vlans = "vlan.1.untagged=[0] vlan.1.tagged=[1] vlan.2565.tagged=[0,1]";
    holds(&design("2x1g", &format!("{PEER} {sizes} {vlans} aggregation.types=[\"fp16\"]")), 4, 150_000);
}

/// Groups 0 and 2 have a parent, and group 1 is a root. Two ports treat their priority in their own way.
#[test]
fn it_holds_in_every_role_of_a_tree() {
    let sizes = "aggregation.groups=3 aggregation.slots=4 aggregation.mtu=256 mtu=400";
    let own = "port.1.priority.3={kmin=0,kmax=600,pmax=1,weight=9} port.2.priority.3={ecn=false,strict=true}";
    holds(&design(TREE, &format!("{sizes} {own}")), 6, 400_000);
}
