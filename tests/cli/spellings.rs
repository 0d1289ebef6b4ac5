//! Files as editors and people write them give the same result as clean ones, and names stay text.

use crate::support::{Scratch, example_captures};
use roce_net::capture::{CaptureReader, find_captures};
use roce_tools::Tool;

const DESIGN: &str =
    "extends = \"2x1g\"\n\n[port.1]\nrate = \"100Mbps\"\ncable = \"30m\"\n\n[bridge]\nageing = \"60s\"\n";
const SCENARIO: &str = "design = \"2x1g\"\n[switch.s]\n[host.h]\ncount = 2\n[link.l]\nbetween = [\"h\", \"s\"]\n\
    rate = \"100Mbps\"\nlength = \"30m\"\n[flow.f]\nfrom = \"h0\"\nto = \"h1\"\nsize = \"4KB\"\nstart = \"60us\"\n";

fn forms(clean: &str) -> Vec<Vec<u8>> {
    let respelled = |pairs: [(&str, &str); 4]| pairs.iter().fold(clean.to_owned(), |text, (a, b)| text.replace(a, b));
    let texts = [
        format!("\u{feff}{}", clean.replace('\n', "\r\n")),
        clean.replace('\n', " \t\n\n\t").replace(" = ", "\t=\t"),
        respelled([("100Mbps", "100M"), ("30m", "0.03 km"), ("60s", "1 min"), ("60us", "60 \u{b5}s")]),
        respelled([("100Mbps", "0.1 Gb/s"), ("30m", "30 metres"), ("4KB", "4 kilobytes"), ("60us", "60 microseconds")]),
        respelled([("100Mbps", "100 Mbit/sec"), ("30m", "30\u{a0}m"), ("4KB", "4_000"), ("60s", "60 secs")]),
    ];
    let utf16 = texts[0].encode_utf16().flat_map(u16::to_le_bytes).collect();
    texts.into_iter().map(String::into_bytes).chain([utf16]).collect()
}

#[test]
fn every_form_of_a_design_or_scenario_gives_the_same_files() {
    let scratch = Scratch::new();
    for (clean, command, result) in [(DESIGN, "generate", "out/registers.json"), (SCENARIO, "run", "out/flows.csv")] {
        let run = |form: &[u8]| {
            scratch.write("in.toml", form);
            scratch.succeed(&format!("{command} in.toml --out out"));
            scratch.read(result)
        };
        let expected = run(clean.as_bytes());
        forms(clean).iter().for_each(|form| assert!(run(form) == expected, "{}", String::from_utf8_lossy(form)));
    }
}

#[test]
fn a_files_name_stays_text_and_other_names_are_plain_words() {
    let (scratch, odd) = (Scratch::new(), "<i>*\u{1b}[2J$(x)`y`;");
    scratch.write(&format!("{odd}.toml"), DESIGN);
    let stdout = scratch.succeed(&format!("generate {odd}.toml --out odd")).stdout;
    assert!(stdout.contains("$(x)") && !stdout.contains('\u{1b}'), "{stdout:?}");
    scratch.write("plain.toml", DESIGN);
    scratch.succeed("generate plain.toml --out plain");
    for name in ["registers.md", "ports.md", "roce_switch.h", "roce_switch.core", "rtl/roce_switch.v"] {
        assert!(scratch.read(&format!("odd/{name}")) == scratch.read(&format!("plain/{name}")), "{name}");
    }

    scratch.write("<b>.toml", SCENARIO.replace("2x1g", &format!("{}.toml", odd.replace('\u{1b}', "\\u001b"))));
    scratch.succeed("run <b>.toml --out odd");
    let page = scratch.text("odd/report.html");
    assert!(page.contains("<title>&lt;b&gt;") && !page.contains("<i>*"));

    for name in ["../a", "=1+1", "a,b", "-rf", "a b", "<a>"] {
        scratch.write("design.toml", format!("{DESIGN}[table.\"{name}\"]\ndo = [\"drop\"]\n"));
        scratch.write("scenario.toml", SCENARIO.replace("flow.f", &format!("flow.\"{name}\"")));
        for outcome in ["generate design.toml", "run scenario.toml"].map(|line| scratch.run(line)) {
            assert!(outcome.status == Some(2) && outcome.stderr.contains("cannot be a name"), "{name}: {outcome:?}");
        }
    }
}

#[test]
fn input_past_a_limit_is_refused() {
    let scratch = Scratch::new();
    let cases = [
        (format!("# {}", "x".repeat(16 << 20)), "larger than 16 MiB"),
        (format!("lossless = {}{}", "[".repeat(100_000), "]".repeat(100_000)), "not valid TOML"),
        (format!("{}a = 1", "a.".repeat(100_000)), "not valid TOML"),
        ((0..200_000).map(|number| format!("k{number} = 1\n")).collect(), "unknown key"),
        (
            format!("[pfc]\n{}", (0..200_000).map(|number| format!("k{number} = 1\n")).collect::<String>()),
            "unknown key",
        ),
        ("ports = 129".into(), "2 to 128"),
        ("buffer = \"1TB\"".into(), "cannot be built"),
    ];
    for (text, words) in cases {
        scratch.write("big.toml", format!("extends = \"2x1g\"\n{text}\n"));
        scratch.refuse("generate big.toml", words);
    }
}

/// Each of the outside pcapng cases has a list of its blocks beside it.
#[test]
fn pcapng_is_read_as_tshark_reads_it() {
    let (scratch, tshark) = (Scratch::new(), || Tool::Tshark.command().unwrap());
    let classic = example_captures().join("rping_v4.pcap");
    scratch.tool(tshark().arg("-r").arg(classic).args(["-F", "pcapng", "-w", "own.pcapng"]));
    let outside = std::env::var_os("ROCE_SWITCH_CAPTURES").map(|folder| find_captures(folder.as_ref()).unwrap());
    let cases = outside.into_iter().flatten().filter(|path| path.with_extension("txt").exists());
    for path in cases.chain([scratch.path("own.pcapng")]) {
        let fields = "-Y frame.encap_type==1 -T fields -e frame.len -e frame.time_epoch -e eth.dst".split(' ');
        let expected = scratch.tool(tshark().arg("-r").arg(&path).args(fields));
        let line = |captured: Result<roce_net::capture::Captured, _>| {
            let captured = captured.unwrap();
            let time = captured.time.map(|time| format!("{}.{:09}", time.as_secs(), time.subsec_nanos()));
            let address = captured.frame.bytes_at::<6>(0).map(|byte| format!("{byte:02x}")).join(":");
            format!("{}\t{}\t{address}\n", captured.frame.length(), time.unwrap_or_default())
        };
        assert_eq!(CaptureReader::open(&path).unwrap().map(line).collect::<String>(), expected, "{}", path.display());
    }
}
