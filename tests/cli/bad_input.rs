//! Bad input gets status 2, a message with the file, the place and the cure, and no output.

use crate::support::{Scratch, example_captures};

fn assert_refused(scratch: &Scratch, line: &str, expected: &[&str]) {
    let outcome = scratch.run(line);
    assert_eq!(outcome.status, Some(2), "{line}: {outcome:?}");
    for text in expected.iter().chain(&["help: "]) {
        assert!(outcome.stderr.contains(text), "{line}: no {text:?} in {}", outcome.stderr);
    }
    assert!(!scratch.path("out").exists(), "{line} left output");
}

#[test]
fn bad_designs_are_refused() {
    let scratch = Scratch::new();
    let cases = [
        ("prots = 4", ["bad.toml:2:1", "`ports`"]),
        ("buffer = \"1KiB\"", ["bad.toml:2:10", "buffer"]),
        ("clock = \"10MHz\"", ["bad.toml:2:9", "MHz"]),
        ("cable = \"10km\"", ["bad.toml", "headroom"]),
        ("[pfc]\nheadroom = \"64B\"", ["bad.toml:3:12", "accept_loss"]),
        ("[pfc", ["bad.toml:2", "TOML"]),
    ];
    for (text, expected) in cases {
        scratch.write("bad.toml", format!("extends = \"4x1g\"\n{text}\n"));
        assert_refused(&scratch, "generate bad.toml", &expected);
    }
    assert_refused(&scratch, "generate 4x1", &["4x1: ", "4x1g"]);
    assert_refused(&scratch, "verify 4x1g --set rate=100G", &["4x1g", "clock"]);
    assert_refused(&scratch, "preset 9x9g", &["9x9g", "32x100g"]);
}

#[test]
fn broken_captures_and_options_are_refused() {
    let scratch = Scratch::new();
    let sound = std::fs::read(example_captures().join("write_bw_v4.pcap")).unwrap();
    scratch.write("sound.pcap", &sound);
    scratch.write("cut.pcap", &sound[..sound.len() - 5]);
    scratch.write("raw.pcap", [&sound[..20], &[101, 0, 0, 0], &sound[24..]].concat());
    scratch.write("text.pcap", "not a capture");
    let cases = [
        ("--in 0=cut.pcap", ["cut.pcap", "frame 68 is cut off"]),
        ("--in raw.pcap", ["raw.pcap", "link type RAW"]),
        ("--in text.pcap", ["text.pcap", "offset 0"]),
        ("--in 1=missing.pcap", ["missing.pcap", "cannot be read"]),
        ("--in 4=sound.pcap", ["no port 4", "0 to 3"]),
        ("--in sound.pcap --journey 69", ["--journey", "no Ethernet frame 69"]),
        ("--in sound.pcap --journey bth.pns=1", ["--journey", "`bth.psn`"]),
        ("--in sound.pcap --out sound.pcap", ["sound.pcap", "--out"]),
    ];
    for (arguments, expected) in cases {
        assert_refused(&scratch, &format!("replay 4x1g {arguments}"), &expected);
    }
}

#[test]
fn a_failed_run_keeps_the_output_of_the_last_good_one() {
    let scratch = Scratch::new();
    let sound = std::fs::read(example_captures().join("write_bw_v4.pcap")).unwrap();
    scratch.write("a.pcap", &sound);
    scratch.succeed("replay 4x1g --in a.pcap --out out");
    let state = || (scratch.path("out").read_dir().unwrap().count(), scratch.read("out/port1.pcap"));
    let before = state();
    scratch.write("a.pcap", &sound[..sound.len() / 2]);
    assert_eq!(scratch.run("replay 4x1g --in a.pcap --out out").status, Some(2));
    assert_eq!(state(), before);
}
