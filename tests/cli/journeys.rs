//! `--journey`, against the waveform and against what the tables are known to do.

use crate::support::Scratch;
use crate::waves::{Waves, congested};

/// The cycle of the first row that has these words.
pub fn cycle_of(journey: &str, words: &str) -> u64 {
    let above = journey.split_once(words).unwrap_or_else(|| panic!("no {words:?} in {journey}")).0;
    above.lines().rev().find_map(|line| line.split_whitespace().next()?.parse().ok()).unwrap()
}

fn journey_in(printed: &str) -> &str {
    printed
        .split("\n\n")
        .find(|part| part.starts_with("A frame's journey"))
        .unwrap_or_else(|| panic!("{printed}"))
        .trim()
}

#[test]
fn its_cycles_are_those_of_the_verilog_on_every_engine() {
    let scratch = Scratch::new();
    let printed = congested(&scratch, "--journey 2 --engine verilator --waves-window ..12000");
    let journey = journey_in(&printed);
    assert_eq!(journey, journey_in(&congested(&scratch, "--journey ipv4.id=1")));
    congested(&scratch, "--engine verilator --waves-window ..12000");
    let waves =
        Waves::read(&scratch, "out/waves.fst", "_tlast _tvalid rx_framer.good request_valid has_picked .launch");
    let signs = [
        ("last beat in, of 1000 bytes", "rx0_tlast", 0),
        ("ip.dscp=26 ip.ecn=2", "port_0.rx_framer.good", 0),
        ("hit on ingress_port=0", "match_action.launch", 0),
        ("joins queue 3, behind 1000 bytes", "admission.request_valid", 0),
        ("picked, with", "port_1.has_picked", 1),
        ("first beat out, of 1000 bytes", "tx1_tvalid", 0),
    ];
    for (words, signal, delay) in signs {
        assert_eq!(waves.at(signal, cycle_of(journey, words) + delay), "1", "{signal}\n{journey}");
    }
    for words in ["hit on ip.dscp=26", "miss on eth.dst=02:00:00:00:00:02", "has paused", "resumes", "marked CE"] {
        assert!(journey.contains(words), "no {words:?} in {journey}");
    }
}

#[test]
fn it_finds_the_first_frame_to_meet_a_drop_a_mark_or_a_pause() {
    let scratch = Scratch::new();
    for (what, words) in [("drop", "dropped as drop_oversize"), ("mark", "marked CE"), ("pause", "behind 0 bytes")] {
        let printed = congested(&scratch, &format!("--journey {what}"));
        assert!(journey_in(&printed).contains(words), "{printed}");
    }
    assert!(congested(&scratch, "--journey pause:2").contains("taken as a MAC control frame"));
    assert!(congested(&scratch, "--journey bth.psn=1").contains("no frame fits"));
}

#[test]
fn a_flooded_frame_has_a_row_for_each_copy_and_a_table_can_drop_one() {
    let scratch = Scratch::new();
    scratch.copy_example("captures/write_bw_v4.pcap", "in");
    let printed = scratch.succeed("replay 4x1g --in in --journey 1").stdout;
    assert_eq!(printed.matches("first beat out").count(), 3, "{printed}");
    scratch.write("acl.toml", "extends = '4x1g'\ntable.deny = { when = ['roce.valid'], do = ['drop'] }");
    let printed = scratch.succeed("replay acl.toml --in in --journey drop").stdout;
    assert!(
        ["sets dropped=drop_table", "dropped as drop_table", "bth.psn="].iter().all(|it| printed.contains(it)),
        "{printed}"
    );
}

#[test]
fn a_contribution_ends_in_the_aggregation_engine() {
    let scratch = Scratch::new();
    scratch.copy_example("captures/allreduce_workers.pcap", "in");
    scratch.copy_example("aggregation-lab.toml", "lab.toml");
    let printed = scratch.succeed("replay lab.toml --in in --journey roce.valid=1").stdout;
    assert!(printed.contains("taken by the aggregation engine") && !printed.contains("first beat out"), "{printed}");
}

#[test]
fn in_a_scenario_it_goes_from_switch_to_switch() {
    let scratch = Scratch::new();
    scratch.copy_example("lossless-both.toml", "s.toml");
    let small = "--set flow.roce.size=20KB --set flow.tcp.size=20KB";
    let printed = scratch.succeed(&format!("run s.toml {small} --journey ipv4.src=10.0.0.1,roce.valid=1")).stdout;
    assert_eq!(printed.matches("A frame's journey through").count(), 2, "{printed}");
}
