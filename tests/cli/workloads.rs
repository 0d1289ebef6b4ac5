//! Flows and collectives that wait for each other, iterations, collectives without payloads, and `--series`.

use crate::support::Scratch;
use serde_json::{Value, json};
use std::collections::BTreeMap;

const FABRIC: &str = r#"
design = "4x1g"
switch.s = {}
host.w.count = 4
link.l = { between = ["w", "s"], length = "10m" }
"#;
const CHAIN: &str = r#"
iterations = 2
[flow]
last = { after = ["sum", "side"], from = "w3", to = "w0", duration = "30us", message = 1000, kind = "read" }
first = { compute = "10us", from = ["w0", "w1"], to = "w2", size = "3KB", stagger = "5us" }
side = { after = "first", start = "400us", from = "w0", to = "w1", size = 100, kind = "tcp" }
[collective]
sum = { after = "first", compute = "70us", workers = "w", size = 4000, late.w1 = "3us" }
"#;
/// A cable of 10 m, half a MAC's latency, and a shortest frame at 1 Gb/s.
const LEAST_GAP_NS: u64 = 50 + 500 + 480;

fn scratch(traffic: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("own.toml", format!("{FABRIC}{traffic}"));
    scratch
}

fn rows(scratch: &Scratch, name: &str) -> Vec<BTreeMap<String, String>> {
    let text = scratch.text(name);
    let mut lines = text.lines().map(|line| Vec::from_iter(line.split(',').map(String::from)));
    let header = lines.next().unwrap();
    lines.map(|cells| header.iter().cloned().zip(cells).collect()).collect()
}

fn number(row: &BTreeMap<String, String>, column: &str) -> u64 {
    row[column].parse().unwrap()
}

#[track_caller]
fn assert_near(found: u64, expected: u64) {
    assert!(found.abs_diff(expected) <= 2, "{found} and {expected}");
}

#[test]
fn each_part_starts_when_those_before_it_have_ended_on_any_engine() {
    let scratch = scratch(CHAIN);
    let said = scratch.succeed("run own.toml --out model").stdout;
    scratch.succeed("run own.toml --engine both --out both");
    assert_eq!(scratch.text("model/flows.csv"), scratch.text("both/flows.csv"));
    let (flows, summary) = (rows(&scratch, "model/flows.csv"), scratch.json("model/summary.json"));
    let mut step_start = 0;
    for (iteration, flows) in flows.chunks(8).enumerate() {
        let of = |name: &'static str| flows.iter().filter(move |row| row["flow"] == name);
        let starts = |name| Vec::from_iter(of(name).map(|row| number(row, "start_ns")));
        let end = |name| of(name).map(|row| number(row, "start_ns") + number(row, "fct_ns")).max().unwrap();
        assert_near(starts("first")[0], step_start + 10_000);
        assert_near(starts("first")[1], step_start + 15_000);
        assert_near(starts("side")[0], (end("first") + LEAST_GAP_NS).max(400_000));
        assert_near(starts("sum")[0], end("first") + 70_000);
        assert_near(starts("sum")[1], end("first") + 73_000);
        assert_near(starts("last")[0], end("sum").max(end("side")) + LEAST_GAP_NS);
        assert!(end("last") > starts("last")[0] + 30_000);

        let (collective, step) = (&summary["collectives"][iteration], &summary["steps"][iteration]);
        assert_eq!([&collective["start_ns"], &collective["checked_elements"]], [starts("sum")[0], 4000]);
        assert_near(collective["time_ns"].as_u64().unwrap(), end("sum") - starts("sum")[0]);
        assert_near(step["time_ns"].as_u64().unwrap(), end("last") - step_start);
        assert_eq!(step["compute_ns"], [400_000, 80_000][iteration]);
        step_start = end("last");
    }
    assert!(flows.len() == 16 && said.contains("as the mean of 2 iterations"), "{said}");
}

#[test]
fn threads_change_no_start() {
    let scratch = Scratch::new();
    scratch.copy_example("training-step.toml", "own.toml");
    for threads in [1, 3] {
        scratch.succeed(&format!("run own.toml --set iterations=2 --threads {threads} --series --out {threads}"));
    }
    for file in ["flows.csv", "series/queues.csv", "series/flows.csv", "series/pauses.csv"] {
        assert!(scratch.read(&format!("1/{file}")) == scratch.read(&format!("3/{file}")), "{file}");
    }
    // 200 and 150 us before the two exchanges, and 500 us before the later sum.
    assert_eq!(scratch.json("1/summary.json")["steps"][1]["compute_ns"], 850_000);
}

#[test]
fn what_waits_for_a_failed_flow_never_starts_and_the_run_ends() {
    let scratch = scratch(CHAIN);
    let outcome = scratch.run("run own.toml --set link.l.loss=100% --set nic.timeout=20us --out out");
    assert!(outcome.status == Some(1) && outcome.stderr.contains("14 flows waited for those"), "{outcome:?}");
    let summary = scratch.json("out/summary.json");
    assert_eq!([&summary["ending"], &summary["collectives"][0]["start_ns"]], [&json!("flows_ended"), &Value::Null]);
    assert_eq!(rows(&scratch, "out/flows.csv")[0]["start_ns"], "");
    for (setting, cause) in [
        ("flow.first.after=last", "waiting for itself"),
        ("flow.side.after=side", "`side` ends up waiting for itself"),
        ("flow.side.after=frist", "did you mean `first`"),
        ("iterations=0", "iterations"),
    ] {
        scratch.refuse(&format!("run own.toml --set {setting}"), cause);
    }
}

#[test]
fn a_ring_takes_the_same_time_without_payloads_and_a_large_one_has_none() {
    let scratch = scratch("collective.sum = { workers = 'w', size = 100_004 }");
    scratch.succeed("run own.toml --set link.l.loss=0.5% --out with");
    let said =
        scratch.succeed("run own.toml --set link.l.loss=0.5% --set collective.sum.payloads=false --out bare").stdout;
    assert_eq!(scratch.text("with/flows.csv"), scratch.text("bare/flows.csv"));
    assert!(said.contains("nothing was checked"), "{said}");
    let checked = ["with", "bare"]
        .map(|out| scratch.json(&format!("{out}/summary.json"))["collectives"][0]["checked_elements"].take());
    assert_eq!(checked, [100_004, 0]);
    let large = scratch.run("run own.toml --set collective.sum.size=512GiB --set time_limit=1ms");
    assert!(large.status == Some(1) && large.stderr.contains("time limit"), "{large:?}");
    scratch.refuse("run own.toml --set collective.sum.size=4GiB --set collective.sum.payloads=true", "more than 2 GiB");
}

#[test]
fn the_series_add_up_to_the_totals_and_change_nothing() {
    let scratch =
        scratch("nic.congestion = 'none'\nflow.in = { from = ['w1', 'w2', 'w3'], to = 'w0', size = '100KB' }");
    scratch.succeed("run own.toml --out plain");
    scratch.succeed("run own.toml --series --series-interval 20us --out out");
    assert_eq!(scratch.text("plain/flows.csv"), scratch.text("out/flows.csv"));
    let summary = scratch.json("out/summary.json");
    let [queues, flows, pauses] =
        ["queues", "flows", "pauses"].map(|name| rows(&scratch, &format!("out/series/{name}.csv")));
    for sender in ["w1", "w2", "w3"] {
        let sum = |rows: &[BTreeMap<String, String>], key: &str, column| {
            rows.iter().filter(|row| row[key] == sender).map(|row| number(row, column)).sum::<u64>()
        };
        let link = summary["links"].as_array().unwrap().iter().find(|link| link["from"] == sender).unwrap();
        assert_eq!(
            (sum(&flows, "src", "bytes"), &json!(sum(&pauses, "from", "paused_ns"))),
            (100_000, &link["paused_ns"])
        );
    }
    let is_well_formed = |row: &BTreeMap<String, String>| {
        row["to"] == "w0" && row["priority"] == "3" && number(row, "time_ns").is_multiple_of(20_000)
    };
    assert!(queues.len() > 100 && queues.iter().all(is_well_formed) && pauses.len() > 100);
    let peak = summary["switches"][0]["ports"][0]["queues"][3]["peak_bytes"].as_u64().unwrap();
    assert!((peak * 3 / 4..=peak).contains(&queues.iter().map(|row| number(row, "bytes")).max().unwrap()));

    scratch.succeed("run own.toml --series --series-only w2 --out few");
    assert!(rows(&scratch, "few/series/flows.csv").iter().all(|row| row["src"] == "w2"));
    assert!(rows(&scratch, "few/series/queues.csv").is_empty());
    scratch.refuse("run own.toml --series --series-only w9", "no `w9`");
    scratch.refuse("run own.toml --series --series-interval 1ns", "so often");
}

#[test]
fn a_sweep_skips_what_is_refused_and_has_bandwidths_depths_and_steps() {
    let scratch = scratch(CHAIN);
    let outcome = scratch.succeed("sweep own.toml --vary collective.sum.size=4001,4000 --out out");
    assert!(outcome.stderr.contains("skipped with collective.sum.size=4001"), "{outcome:?}");
    assert!(scratch.text("out/report.html").contains("collective.sum.size=4001"));
    scratch.succeed("run own.toml --out one");
    let (swept, summary) = (rows(&scratch, "out/sweep.csv"), scratch.json("one/summary.json"));
    let each = |list: &str, field: &str| [0, 1].map(|index| summary[list][index][field].as_f64().unwrap());
    let bandwidth = each("collectives", "busbw_gbytes_per_s").into_iter().fold(f64::MAX, f64::min);
    assert!(swept.len() == 1 && (swept[0]["busbw_gbytes_per_s"].parse::<f64>().unwrap() - bandwidth).abs() < 1e-9);
    assert_near(number(&swept[0], "step_ns"), each("steps", "time_ns").iter().sum::<f64>() as u64 / 2);
    assert!(number(&swept[0], "peak_queue_bytes") > 1000 && swept[0]["max_paused_ns"] == "0");
}
