//! The files of the ns-3 RDMA simulator: what they come to, however they are saved, and how near the results are.

use crate::support::{examples, roce_on, run, run_and_capture, words};
use roce_net::fabric::Outcome;
use roce_net::host::congestion::{Algorithm, dcqcn};
use roce_net::scenario::Scenario;
use roce_scenario::ns3::{Files, Import};
use roce_spec::source::InputError;
use roce_spec::time::{MICROSECOND, SECOND};
use std::path::Path;

const NAMES: [&str; 3] = ["topology.txt", "flow.txt", "config.txt"];

fn files_in(folder: &Path) -> Files {
    let [topology, flows, config] = NAMES.map(|name| Some(folder.join(name)));
    Files { topology, flows, config }
}

fn example_texts() -> [String; 3] {
    NAMES.map(|name| std::fs::read_to_string(examples().join("ns3").join(name)).unwrap())
}

fn load(contents: [impl AsRef<[u8]>; 3], overrides: &str) -> Result<Import, InputError> {
    let folder = tempfile::tempdir().unwrap();
    NAMES.iter().zip(contents).for_each(|(name, bytes)| std::fs::write(folder.path().join(name), bytes).unwrap());
    files_in(folder.path()).load(&words(overrides))
}

/// The example with each `from` replaced by its `to`.
fn changed(replacements: &[(&str, &str)]) -> [String; 3] {
    replacements.iter().fold(example_texts(), |texts, (from, to)| {
        assert!(texts.iter().any(|text| text.contains(from)), "{from}");
        texts.map(|text| text.replace(from, to))
    })
}

fn fct_text(import: &Import, outcome: &Outcome) -> String {
    let completions: Vec<_> = outcome.flows.iter().map(|flow| flow.completion()).collect();
    let mut text = Vec::new();
    import.fct.write(&import.scenario, &completions, &mut text).unwrap();
    String::from_utf8(text).unwrap()
}

/// All that the files decide.
fn meaning(Import { scenario, fct, .. }: &Import) -> String {
    let switches: Vec<_> =
        scenario.switches.iter().map(|switch| (switch.design.settings(), &switch.markings)).collect();
    format!("{switches:?} {:?} {:?} {:?} {fct:?}", scenario.hosts, scenario.links, scenario.flows)
}

#[test]
fn the_example_comes_to_designs_that_fit_and_a_file_in_the_form_of_ns3() {
    let import = Files { config: Some(examples().join("ns3/config.txt")), ..Files::default() }.load(&[]).unwrap();
    let scenario = &import.scenario;
    assert_eq!(import.warnings, [""; 0]);
    assert_eq!(scenario.hosts[0].nic.congestion, Algorithm::Dcqcn(dcqcn::Parameters::NS3));
    assert_eq!(Vec::from_iter(scenario.switches.iter().map(|switch| switch.design.ports())), [6, 6, 2, 2]);
    let kmins = [0, 4].map(|port| scenario.switches[0].marking(port, 3).unwrap().kmin_bytes);
    assert_eq!(kmins, [400_000, 1_600_000]);
    let outcome = run(scenario);
    assert_eq!((outcome.totals().roce_drops, outcome.totals().flows_unfinished), (0, 0));
    let text = fct_text(&import, &outcome);
    let rows: Vec<Vec<&str>> = text.lines().map(|line| line.split(' ').collect()).collect();
    // The standalone times are 8,000 ns of cable, 200 ns of first packets, and 1,048 bytes a packet at 100 Gb/s.
    assert_eq!([&rows[0][..6], &rows[0][7..]].concat().join(" "), "0b000501 0b000001 10000 100 20000 2000020000 9876");
    assert_eq!(
        [&rows[1][..6], &rows[1][7..]].concat().join(" "),
        "0b000501 0b000001 10001 100 300000 2000050000 33352"
    );
    let ends = rows.iter().map(|row| row[5].parse::<u64>().unwrap() + row[6].parse::<u64>().unwrap());
    assert!(rows.len() == 7 && ends.is_sorted(), "{text}");
}

#[test]
fn each_port_marks_by_the_line_of_its_own_rate() {
    // The uplinks carry four flows at a quarter of their rate each, so only the last link has a queue.
    let marks = |kmin_kmax: [&str; 2]| {
        let texts = changed(&[
            ("100000000000 400 400000000000 1600", kmin_kmax[0]),
            ("100000000000 1600 400000000000 6400", kmin_kmax[1]),
        ]);
        let outcome = run(&load(texts, "").unwrap().scenario);
        [0, 1].map(|leaf| outcome.switches[leaf].totals().ecn_marked > 0)
    };
    assert_eq!(marks(["100G 100 400G 90000", "100G 200 400G 90000"]), [false, true]);
    assert_eq!(marks(["100G 90000 400G 0", "100G 90000 400G 0"]), [true, false]);
}

#[test]
fn files_read_alike_however_they_are_saved_and_spelled() {
    let clean = meaning(&load(example_texts(), "").unwrap());
    let utf16 =
        |text: String| ['\u{feff}' as u16].into_iter().chain(text.encode_utf16()).flat_map(u16::to_le_bytes).collect();
    let savers: [&dyn Fn(String) -> Vec<u8>; 7] = [
        &|text| format!("\u{feff}{}", text.replace('\n', "\r\n")).into(),
        &|text| text.replace('\n', "\r").into(),
        &|text| format!("\n \n{}", text.replace(' ', " \t").replace('\n', " \n\n")).into(),
        &|text| format!("# A title\n{}", text.replace('\n', " # why\n")).into(),
        &|text| text.replace('\n', " ").into(),
        &|text| text.trim_end().replace(' ', "\n").into(),
        &utf16,
    ];
    for (number, save) in savers.into_iter().enumerate() {
        assert!(meaning(&load(example_texts().map(save), "").unwrap()) == clean, "way {number} of saving");
    }
    let spellings: [(&str, &[&str]); 8] = [
        ("100Gbps", &["100Gb/s", "100 Gbps", "100G", "100gbps", "100000Mbps", "12.5GB/s", "1e11", "100GBPS"]),
        ("0.001ms", &["1us", "1000ns", "1 µs", "1e-6s", "0.000001"]),
        ("ms 0\n", &["ms 0.000000\n", "ms\n"]),
        ("20Mb/s", &["20 Mbps", "0.02Gb/s", "20000000"]),
        ("RP_TIMER 300", &["RP_TIMER 0.3ms", "rp_timer = 300.0", "RP_TIMER 300 {the interval}"]),
        ("BUFFER_SIZE 32", &["BUFFER_SIZE 32 MiB", "BUFFER_SIZE 1\nBUFFER_SIZE 32"]),
        (" 1000000 ", &[" 1e6 ", " 1MB "]),
        (
            "CC_MODE 1",
            &["", "LB_MODE 0 ENABLE_IRN 0 L2_ACK_INTERVAL 1 PAUSE_TIME 9 U_TARGET 0.5 USE_DYNAMIC_PFC_THRESHOLD 0"],
        ),
    ];
    for (from, to) in spellings.into_iter().flat_map(|(from, tos)| tos.iter().map(move |to| (from, *to))) {
        assert!(meaning(&load(changed(&[(from, to)]), "").unwrap()) == clean, "{to:?}");
    }
}

#[test]
fn what_is_left_unread_is_told() {
    let extra = "CC_MODE 1\nU_TARGET 0.95\nENABLE_TRACE 1\nPFC_OUTPUT_FILE out/load=1/a.txt";
    let mut texts = changed(&[("CC_MODE 1", extra), ("7\n0 7", "5\n0 7")]);
    texts[0] += "\nFirst line: nodes, switches and links\n";
    let import = load(texts, "").unwrap();
    assert!(import.warnings[0].ends_with("flow.txt has 7 flow rows, of which the 5 that it counts are read"));
    assert_eq!(import.warnings[1..], ["all output goes into --out, and nothing to PFC_OUTPUT_FILE"]);
    assert_eq!(import.scenario.flows.len(), 5);
}

#[test]
fn bad_files_are_refused_with_the_line_and_the_cause() {
    for (from, to, cause) in [
        ("CC_MODE 1", "CC_MODE 10", "config.txt:6: CC_MODE 10 (HPCC-PINT) is not supported"),
        ("CC_MODE 1", "LB_MODE 9", "config.txt:6: LB_MODE 9 (ConWeave) is not supported"),
        ("CC_MODE 1", "ENABLE_IRN 2", "ENABLE_IRN 2 is not supported"),
        ("CC_MODE 1", "L2_BACK_TO_ZERO 1", "L2_BACK_TO_ZERO 1 (go-back-0) is not supported"),
        ("CC_MODE 1", "L2_ACK_INTERVAL 4000", "L2_ACK_INTERVAL 4000 would leave packets without an ACK"),
        ("CC_MODE 1", "PAUSE_TIME 0", "PAUSE_TIME 0 is not supported"),
        ("RP_TIMER 300", "RP_TIMR 300", "did you mean `RP_TIMER`?"),
        ("CC_MODE 1", "BYTE_COUNTER 300000", "BYTE_COUNTER is a key of bobzhuyb/ns3-rdma"),
        ("CC_MODE 1", "BW_MON_INTERVAL 10", "BW_MON_INTERVAL is a key of SimAI"),
        ("12 4 12", "12 4 0 4 12 A100", "topology.txt:1: this is a topology file of SimAI"),
        ("12 4 12", "12 4 2 12", "topology.txt:1: this is a topology file of inet-tub/ns3-datacenter"),
        (" 20000 ", " 20.000 ", "the size \"20.000\" can be read in two ways"),
        ("RP_TIMER 300", "RP_TIMER", "config.txt:10: RP_TIMER has 0 values"),
        ("RP_TIMER 300", "RP_TIMER 300 parsecs", "RP_TIMER has 2 values"),
        ("KMIN_MAP 2", "KMIN_MAP 3", "does not have the pairs that it counts"),
        ("400000000000 6400", "40000000000 6400", "KMAX_MAP has no pair for the links of 400 Gb/s"),
        ("100000000000 400 ", "100000000000 4000 ", "Kmin is above Kmax"),
        ("HAS_WIN 0", "LINK_DOWN 5 0 1", "no link joins nodes 0 and 1"),
        ("HAS_WIN 0", "SIMULATOR_STOP_TIME 1.5", "not after the start of the first flow"),
        ("SIZE 1000", "SIZE 9000", "out of range"),
        ("12 4 12", "12 4 13", "counts 13 links, but it has 12"),
        ("12 4 12", "900000 4 12", "topology.txt:1: the number of nodes cannot be"),
        ("8 9 10 11", "8 9 10 10", "listed twice"),
        ("\n3 8 100Gbps", "\n3 12 100Gbps", "topology.txt:6: a link's node cannot be \"12\""),
        ("\n3 8 100Gbps", "\n3 8 100", "100 b/s, which is out of range"),
        ("\n3 8 100Gbps 0.001ms 0", "\n3 8 100Gbps 0.001ms", "this link has 4 values, and the first has 5"),
        ("\n3 8 100Gbps", "\n9 8 100Gbps", "flow.txt:5: node 3 is unreachable"),
        ("7\n0 7", "5000000\n0 7", "from 1 to 4000000"),
        ("\n2 7 3 100", "\n2 7 3", "flow.txt:4: this flow has 5 values, and the first has 6"),
        ("\n2 7 3", "\n2 8 3", "node 8 is a switch"),
        ("\n2 7 3", "\n7 7 3", "send to itself"),
        (" 20000 ", " 0 ", "the size"),
        ("2.00005", "2,00005", "comma"),
    ] {
        let error = load(changed(&[(from, to)]), "").map(drop).expect_err(to).to_string();
        assert!(error.contains(cause), "{to}: {error}");
    }
}

#[test]
fn set_reaches_the_config_the_scenario_and_the_designs() {
    let scenario = load(example_texts(), "RP_TIMER=55 seed=9 nic.retries=2 priority.3.kmin=5KB").unwrap().scenario;
    let parameters = dcqcn::Parameters { rate_timer: 55 * MICROSECOND, ..dcqcn::Parameters::NS3 };
    let nic = &scenario.hosts[0].nic;
    assert_eq!((scenario.seed, nic.retries, &nic.congestion), (9, 2, &Algorithm::Dcqcn(parameters)));
    assert_eq!([0, 4].map(|port| scenario.switches[0].marking(port, 3).unwrap().kmin_bytes), [5_000; 2]);
}

#[test]
fn only_a_threshold_that_is_set_replaces_the_maps() {
    let clean = meaning(&load(example_texts(), "").unwrap());
    for keys in ["title=priority.3.kmin", "priority.3.weight=1", "settings.priority.3.strict=false"] {
        assert!(meaning(&load(example_texts(), keys).unwrap()) == clean, "{keys}");
    }
    let scenario = load(example_texts(), "settings.priority.3.pmax=1").unwrap().scenario;
    let lines = [0, 4].map(|port| scenario.switches[0].marking(port, 3).map(|line| (line.kmax_bytes, line.pmax)));
    assert_eq!(lines, [Some((1_600_000, 1.0)), Some((6_400_000, 1.0))]);
}

/// Four hosts on one switch, with `rows` as the flow file's.
fn star(rows: &[&str], config: &str) -> Result<Scenario, InputError> {
    let links: String = (0..4).map(|host| format!("{host} 4 100Gbps 1000ns 0\n")).collect();
    let flows = format!("{}\n{}", rows.len(), rows.join("\n"));
    load([&format!("5 1 4\n4\n{links}"), &flows, config], "").map(|import| import.scenario)
}

const INCAST: [&str; 3] = ["0 3 3 100 4000000 2", "1 3 3 100 4000000 2", "2 3 3 100 4000000 2"];

#[test]
fn flows_of_packets_start_and_stop_are_refused_by_their_forks_name() {
    for row in ["0 3 3 100 2.0 9.5", "0 3 3 10000000 2 9", "0 3 3 10000 2 9.5"] {
        let error = star(&[row], "").map(drop).expect_err(row).to_string();
        assert!(error.contains("flow.txt:2: this is a flow file of bobzhuyb/ns3-rdma"), "{error}");
    }
    for rows in [&["0 3 3 100 1 2.5"][..], &["0 3 3 7 1B 2.5"], &["0 3 3 7 1 2.5", "0 3 3 7 900 2.5"]] {
        assert_eq!(run(&star(rows, "").unwrap()).flows[0].delivered_bytes, 1, "{rows:?}");
    }
}

#[test]
fn a_config_that_ns3_can_run_has_the_defaults_of_its_source() {
    let (whole, ns3) = ("RATE_AI 20Mb/s RATE_HAI 200Mb/s", dcqcn::Parameters::NS3);
    let source = dcqcn::Parameters { g: 0.0, alpha_timer: 55 * MICROSECOND, min_rate_bps: 100_000_000, ..ns3 };
    for (row, config, expected) in [
        (INCAST[0], "", ns3),
        (INCAST[0], whole, dcqcn::Parameters { recovery_steps: 5, ..source }),
        ("0 3 3 1000 2", whole, source),
    ] {
        let scenario = star(&[row], config).unwrap();
        assert_eq!(scenario.hosts[0].nic.congestion, Algorithm::Dcqcn(expected), "{row}");
        // A round trip of 4,160 ns at 100 Gb/s.
        assert_eq!(scenario.flows[0].transfer.window_bytes, Some(52_000));
    }
}

fn deepest_queue(scenario: &Scenario) -> u64 {
    let outcome = run(scenario);
    assert_eq!(outcome.totals().flows_unfinished, 0);
    outcome.samples.probes.iter().flat_map(|probe| &probe.queue_bytes).copied().max().unwrap().into()
}

#[test]
fn without_rate_bound_dcqcn_acts_only_through_the_window() {
    let early_marks = "RATE_BOUND 0 KMIN_MAP 1 100G 10 KMAX_MAP 1 100G 20";
    let marks = |keys: &str| run(&star(&INCAST, &format!("{early_marks} {keys}")).unwrap()).totals().ecn_marked;
    assert!(marks("VAR_WIN 0") > 11_000 && marks("VAR_WIN 1") < 6_000, "{} {}", marks("VAR_WIN 0"), marks("VAR_WIN 1"));
    assert!(deepest_queue(&star(&INCAST, early_marks).unwrap()) < 3 * 56_000);
    assert!(deepest_queue(&star(&INCAST, &format!("{early_marks} HAS_WIN 0")).unwrap()) > 3_000_000);
}

#[test]
fn priority_0_is_neither_marked_nor_paused_nor_dropped() {
    let rows = INCAST.map(|row| row.replace(" 3 100 ", " 0 100 "));
    let totals = run(&star(&rows.each_ref().map(String::as_str), "HAS_WIN 0").unwrap()).totals();
    assert_eq!([totals.ecn_marked, totals.pfc_pause_sent, totals.roce_drops, totals.flows_unfinished], [0; 4]);
}

#[test]
fn ack_high_prio_lets_a_paused_host_answer() {
    // Host 0 is paused for most of the incast, and meanwhile has a short flow to acknowledge.
    let rows = [&INCAST[..], &["3 0 3 100 200000 2.0005"]].concat();
    let time = |flag| {
        let scenario = star(&rows, &format!("HAS_WIN 0 ENABLE_QCN 0 BUFFER_SIZE 1 ACK_HIGH_PRIO {flag}")).unwrap();
        let (outcome, frames) = run_and_capture(&scenario);
        assert_eq!(outcome.totals().roce_drops, 0);
        let answers = roce_on(scenario.hosts[0].wire.0, &frames);
        answers.iter().filter(|(_, packet)| packet.payload_bytes == 0).count()
    };
    // ACKs that wait merge into one.
    assert!(time(1) > 190 && time(0) < 150, "{} {}", time(1), time(0));
}

#[test]
fn conweaves_flow_file_brings_its_buffer_its_acks_and_its_clock() {
    let rows = ["0 3 3 0 3", "1 3 3 9000 3"];
    let xoff_frames = |rows: &[&str], config| {
        let design = star(rows, config).unwrap().switches[0].design.clone();
        design.buffer_plan().ports[0].xoff_cells / design.geometry().cells_of(1058)
    };
    // The buffer over 16 or 8 more than the ports, in frames of 1,058 bytes.
    assert_eq!([xoff_frames(&rows, ""), xoff_frames(&rows, "BUFFER_SIZE 0")], [71; 2]);
    assert_eq!([xoff_frames(&rows, "BUFFER_SIZE 9"), xoff_frames(&INCAST, "BUFFER_SIZE 9")], [446, 744]);
    let scenario = star(&rows, "FLOWGEN_START_TIME 3 FLOWGEN_STOP_TIME 4 LINK_DOWN 70 2 4").unwrap();
    assert_eq!((scenario.links[2].outages[0].start, scenario.time_limit), (70 * MICROSECOND, 11 * SECOND));
    let (outcome, frames) = run_and_capture(&scenario);
    assert_eq!([0, 1].map(|flow| outcome.flows[flow].delivered_bytes), [1, 9000]);
    let answer = frames.iter().find(|captured| captured.wire == scenario.hosts[3].wire).unwrap();
    let priority = scenario.class(answer.wire, answer.frame.bytes_at::<1>(15)[0] >> 2);
    assert!(priority == 0 && scenario.switches[0].design.settings().classes[0].strict);
}

#[test]
fn a_crowded_switch_sheds_idle_hosts_and_a_host_with_two_links_uses_the_nearer() {
    let links: String = (2..=150).map(|host| format!("0 {host} 100Gbps 1us 0\n")).collect();
    let topology =
        format!("152 2 153\n0 1\n{links}0 1 100Gbps 1us 0\n2 1 100Gbps 1us 0\n151 1 100Gbps 1us 0\n3 1 100Gbps 1us 0");
    let scenario = load([&topology[..], "2\n2 151 3 9000 2\n2 4 3 9000 2", ""], "").unwrap().scenario;
    assert_eq!([scenario.flow_name(0), scenario.flow_name(1)], ["host2-1 to host151", "host2 to host4"]);
    assert_eq!((scenario.switches[0].design.ports(), run(&scenario).totals().flows_unfinished), (3, 0));
}

#[test]
fn a_window_holds_what_fills_the_longest_path() {
    let import = load(changed(&[("HAS_WIN 0", "HAS_WIN 1\nVAR_WIN 1\nGLOBAL_T 1")]), "").unwrap();
    let Algorithm::Dcqcn(dcqcn::Parameters { periodic: Some(form), .. }) = import.scenario.hosts[0].nic.congestion
    else {
        panic!("{:?}", import.scenario.hosts[0].nic)
    };
    let windows = |import: &Import| Vec::from_iter(import.scenario.flows.iter().map(|flow| flow.transfer.window_bytes));
    // Round trips of 8,200 ns and, under one leaf, 4,160 ns at 100 Gb/s.
    assert_eq!((windows(&import), form.window_follows_rate), (vec![Some(102_500); 7], true));
    let own = windows(&load(example_texts(), "HAS_WIN=1 GLOBAL_T=0").unwrap());
    assert!(own.contains(&Some(102_500)) && own.contains(&Some(52_000)), "{own:?}");
    assert!(deepest_queue(&import.scenario) < 5 * 102_500);
    assert!(deepest_queue(&load(example_texts(), "").unwrap().scenario) > 1_000_000);
    assert!(deepest_queue(&load(example_texts(), "nic.dcqcn.window=1 nic.ack_every=4").unwrap().scenario) < 5 * 4_400);
}

#[test]
fn link_down_counts_from_two_seconds_and_is_routed_round_at_once() {
    let scenario = load(changed(&[("HAS_WIN 0", "LINK_DOWN 30 10 9")]), "").unwrap().scenario;
    assert_eq!(scenario.reroutes, [30 * MICROSECOND]);
    let outcome = run(&scenario);
    assert!(outcome.totals().flows_unfinished == 0 && outcome.flows.iter().any(|flow| flow.retransmitted_frames > 0));
}

/// The size, completion time and standalone time of each row of an `fct.txt`.
fn results(text: &str) -> Vec<[f64; 3]> {
    let row = |line: &str| [4, 6, 7].map(|column| line.split(' ').nth(column).unwrap().parse().unwrap());
    text.lines().map(row).collect()
}

/// Runs a workload of `sim/tests/ns3` with the example's config.
fn results_of(workload: &str) -> Vec<[f64; 3]> {
    results_with(workload, "")
}

fn results_with(workload: &str, overrides: &str) -> Vec<[f64; 3]> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/ns3").join(workload);
    let import = Files { config: Some(examples().join("ns3/config.txt")), ..files_in(&folder) }
        .load(&Vec::from_iter(overrides.split_terminator(' ').map(String::from)))
        .unwrap();
    let outcome = run(&import.scenario);
    assert_eq!((outcome.totals().roce_drops, outcome.totals().flows_unfinished), (0, 0), "{workload}");
    results(&fct_text(&import, &outcome))
}

fn assert_near(what: &str, ours: f64, of_ns3: f64, tolerance: f64) {
    println!("{what}: {ours:.2} against {of_ns3} in ns-3, {:+.1}%", 100.0 * (ours / of_ns3 - 1.0));
    assert!((ours / of_ns3 - 1.0).abs() <= tolerance, "{what}: {ours} against {of_ns3}");
}

// The expected values below are from alibaba-edu/High-Precision-Congestion-Control at 9f4be2a.

#[test]
fn accuracy_of_lone_flows() {
    let rows = results_of("lone-flows");
    assert_eq!(Vec::from_iter(rows.iter().map(|row| row[2])), [4243.0, 4998.0, 12_544.0, 88_000.0, 842_560.0]);
    assert_near("1 MB alone, ns", rows[3][1], 87_091.0, 0.08);
    assert_near("10 MB alone, ns", rows[4][1], 834_091.0, 0.08);
}

#[test]
fn accuracy_of_an_incast() {
    let longest = results_of("incast-7").iter().map(|row| row[1]).fold(0.0, f64::max);
    assert_near("the longest flow of incast-7, ns", longest, 12_794_395.0, 0.15);
}

#[test]
fn accuracy_of_slowdowns_in_fabrics() {
    for (workload, of_ns3) in [("mixed-32", 3.08), ("permutation-256", 3.27)] {
        let rows = results_of(workload);
        let mean = rows.iter().map(|[_, time, alone]| time / alone).sum::<f64>() / rows.len() as f64;
        assert_near(&format!("the mean slowdown of {workload}"), mean, of_ns3, 0.25);
    }
}

/// With the settings of that simulator's `run.py` at 100 Gb/s.
#[test]
fn accuracy_of_hpcc_timely_and_dctcp() {
    let marking = "KMIN_MAP=1\t100G\t300 KMAX_MAP=1\t100G\t300 PMAX_MAP=1\t100G\t1";
    let dctcp = format!("CC_MODE=8 HAS_WIN=1 VAR_WIN=1 EWMA_GAIN=0.0625 DCTCP_RATE_AI=615Mb/s {marking}");
    for (name, keys, of_ns3) in [
        ("HPCC", "CC_MODE=3 HAS_WIN=1 VAR_WIN=1 RATE_AI=40Mb/s MI_THRESH=0 MULTI_RATE=0", [6.50, 2.14]),
        ("TIMELY", "CC_MODE=7 RATE_AI=100Mb/s RATE_HAI=500Mb/s", [8.12, 3.74]),
        ("DCTCP", &dctcp, [6.76, 2.15]),
    ] {
        for (workload, of_ns3) in ["incast-7", "mixed-32"].into_iter().zip(of_ns3) {
            let rows = results_with(workload, keys);
            let mean = rows.iter().map(|[_, time, alone]| time / alone).sum::<f64>() / rows.len() as f64;
            assert_near(&format!("the mean slowdown of {workload} with {name}"), mean, of_ns3, 0.2);
        }
    }
}

#[test]
fn enable_irn_selects_selective_repeat() {
    let scenario = load(example_texts(), "ENABLE_IRN=1 ENABLE_PFC=0").unwrap().scenario;
    let nic = &scenario.hosts[0].nic;
    assert_eq!((nic.transport, nic.timeout), (roce_net::host::settings::Transport::Irn, 320 * MICROSECOND));
    assert!(deepest_queue(&scenario) < 5 * 120_000);
}
