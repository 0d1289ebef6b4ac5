//! Seeded mutations of sound input: each is taken or refused with a cure, and none makes a reader panic.
//!
//! `ROCE_SWITCH_FUZZ=N` runs N of each kind.

use crate::support::{Sample, Scratch, example_captures, samples};
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64Mcg;
use roce_model::Model;
use roce_net::capture::CaptureReader;
use roce_spec::source::InputError;
use roce_spec::{design_file, units};
use roce_tools::Tool;
use std::panic::{AssertUnwindSafe, catch_unwind};

const NUMBERS: &str = "0 1 2 3 7 63 64 65 127 128 129 255 256 4095 65535 65536 4294967295 4294967296 \
    9223372036854775807 18446744073709551615 340282366920938463463374607431768211456 -1 0.5 1e-9 1e19 1e999 0x 0xffff";
const WORDS: &str =
    "true nan inf [] {} [[]] [{}] \"\" auto off any :: / => ( ) , . << -= ! é \u{feff} \\u0000 ps h TB %";

/// Runs `case` on each seed. It writes down its input first, and must take some inputs and refuse some.
pub fn fuzz(usual: u64, case: impl Fn(&mut Pcg64Mcg, &mut String) -> Result<(), InputError>) {
    let count = std::env::var("ROCE_SWITCH_FUZZ").map_or(usual, |count| count.parse().unwrap());
    let mut taken = 0;
    for seed in 0..count {
        let mut input = String::new();
        match catch_unwind(AssertUnwindSafe(|| case(&mut Pcg64Mcg::seed_from_u64(seed), &mut input))) {
            Ok(Ok(())) => taken += 1,
            Ok(Err(error)) => assert!(!error.message.is_empty() && !error.help.is_empty(), "{error}\n{input}"),
            Err(_) => panic!("seed {seed} panics:\n{input}"),
        }
    }
    assert!(taken > count / 50 && taken < count, "{taken} of {count} were taken");
}

fn one_of<'a>(random: &mut Pcg64Mcg, words: &'a str) -> &'a str {
    words.split(' ').collect::<Vec<_>>().choose(random).unwrap()
}

/// Runs of digits, runs of letters, and single other characters.
fn tokens(line: &str) -> Vec<String> {
    let alike = |a: &char, b: &char| a.is_numeric() && b.is_numeric() || a.is_alphabetic() && b.is_alphabetic();
    line.chars().collect::<Vec<_>>().chunk_by(alike).map(String::from_iter).collect()
}

/// `text` with one to three changes, some of which bring in parts of `donor`.
pub fn mutate(random: &mut Pcg64Mcg, text: &str, donor: &str) -> String {
    let code =
        |text: &str| text.lines().filter(|line| !line.is_empty() && !line.starts_with('#')).map(tokens).collect();
    let (mut lines, donor): (Vec<Vec<String>>, Vec<Vec<String>>) = (code(text), code(donor));
    for _ in 0..random.random_range(1..=3) {
        let (at, gift) = (random.random_range(0..lines.len()), donor.choose(random).unwrap());
        let (line, change) = (&mut lines[at], random.random_range(0..10));
        let numbers: Vec<usize> = (0..line.len()).filter(|&at| line[at].starts_with(char::is_numeric)).collect();
        let any = random.random_range(0..line.len());
        match (change, numbers.choose(random)) {
            (0..5, Some(&number)) => line[number] = one_of(random, NUMBERS).into(),
            (0..6, _) => line[any] = gift.choose(random).unwrap().clone(),
            (6, _) => line[any] = one_of(random, WORDS).into(),
            (7, _) => line[any].clear(),
            (8, _) => line.iter_mut().for_each(String::clear),
            _ => lines.insert(at, gift.clone()),
        }
    }
    lines.iter().map(|line| line.concat() + "\n").collect()
}

fn fuzz_files(usual: u64, is_scenario: bool, then: impl Fn(&Sample) -> Result<(), InputError>) {
    let samples = samples().into_iter().filter(|sample| sample.is_scenario == is_scenario);
    let texts: Vec<String> = samples.map(|sample| std::fs::read_to_string(sample.path).unwrap()).collect();
    let scratch = Scratch::new();
    fuzz(usual, |random, input| {
        let (text, donor) = (texts.choose(random).unwrap(), texts.choose(random).unwrap());
        *input = mutate(random, text, donor);
        scratch.write("input.toml", &*input);
        then(&Sample { path: scratch.path("input.toml"), is_scenario })
    });
}

#[test]
fn designs() {
    fuzz_files(2000, false, |sample| {
        design_file::load(sample.path.to_str().unwrap(), &[]).map(|design| drop(Model::new(&design)))
    });
}

#[test]
fn scenarios() {
    fuzz_files(500, true, |sample| sample.load(&[]));
}

#[test]
fn overrides() {
    let sound = [
        "port.1.rate=100M",
        "lossless=[3, 4]",
        "priority.3={ kmin = \"1KB\", kmax = \"2.5KB\", pmax = 0.5, alpha = \"1/8\" }",
        "bridge.static=[{ mac = \"02:00:00:00:00:01\", ports = [1, 2] }]",
        "vlan.10={ tagged = [0, 1], untagged = [2] }",
        "pfc={ xoff = 4000, xon = 2000, headroom = 9000, quanta = 100, mac_latency = \"1us\" }",
        "port.0={ shaper = \"10M\", shaper_burst = 4000, cable = \"10m\" }",
        "tick=100us",
        "cell=128",
    ];
    fuzz(2000, |random, input| {
        let (text, donor) = (sound.choose(random).unwrap(), sound.choose(random).unwrap());
        *input = mutate(random, text, donor);
        design_file::load("4x1g", &input.lines().map(String::from).collect::<Vec<_>>()).map(drop)
    });
}

#[test]
fn quantities() {
    let sound = ["12.5 Gb/s", "1_024KiB", "1.5e-6s", "62.5MHz", "0.5km", "10 %", "0200.0000.0001"];
    fuzz(20_000, |random, input| {
        let (text, donor) = (sound.choose(random).unwrap(), sound.choose(random).unwrap());
        *input = mutate(random, text, donor);
        let readers = [units::rate, units::size, units::duration, units::duration_nanos, units::frequency];
        let results = readers.into_iter().chain([units::length, units::mac_address] as [fn(&str) -> _; 2]);
        let any = results.map(|read| read(input).map(drop)).fold(units::probability(input).map(drop), Result::or);
        any.map_err(|error| InputError::new("", error.reason, error.help))
    });
}

#[test]
fn captures() {
    let (scratch, classic) = (Scratch::new(), example_captures().join("rping_v4.pcap"));
    scratch.tool(Tool::Tshark.command().unwrap().arg("-r").arg(&classic).args(["-c", "5", "-F", "pcapng", "-w", "ng"]));
    let sound = [std::fs::read(classic).unwrap(), scratch.read("ng")];
    fuzz(2000, |random, input| {
        let mut file = sound.choose(random).unwrap().clone();
        for _ in 0..random.random_range(1..=6) {
            let at = 4 * random.random_range(0..file.len().min(600) / 4);
            let word = *[0, 1, 3, 6, 12, 0xffff, 0x0001_0009, 0x0008_000e, 1 << 31, !0, random.random()]
                .choose(random)
                .unwrap();
            file[at..at + 4].copy_from_slice(&u32::to_le_bytes(word));
        }
        *input = format!("{file:02x?}");
        scratch.write("input", file);
        CaptureReader::open(&scratch.path("input"))?.try_for_each(|frame| frame.map(drop))
    });
}
