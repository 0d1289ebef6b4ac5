//! The files of htsim, against its own results.

use crate::support::run;
use roce_net::scenario::Scenario;
use roce_scenario::{TopologyStats, htsim};
use roce_spec::source::InputError;
use roce_spec::time::MICROSECOND;
use std::path::{Path, PathBuf};

const MATRIX: &str = "Nodes 16\nConnections 3\nTriggers 1\n0->1 id 1 start 2.9 size 9000 send_done_trigger 7\n\
                      2->9 id 2 start 30 size 1 send_done_trigger 7\n1->0 id 3 trigger 7 size 50\n\
                      trigger id 7 barrier count 2\n";

fn file(workload: &str, name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/htsim").join(workload).join(name)
}

fn load(topology: Option<&str>, matrix: &str) -> Result<Scenario, InputError> {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| {
        std::fs::write(folder.path().join(name), text).unwrap();
        folder.path().join(name)
    };
    htsim::load(topology.map(|text| write("own.topo", text)).as_deref(), &write("own.cm", matrix), &[])
}

#[test]
fn the_last_flow_ends_within_15_percent_of_htsims() {
    for workload in ["permutation-128", "incast-32", "oversubscribed-64", "serial-all-to-all-16"] {
        let scenario = htsim::load(Some(&file(workload, "fabric.topo")), &file(workload, "flows.cm"), &[]).unwrap();
        let outcome = run(&scenario);
        let ends = outcome.flows.iter().map(|flow| flow.start.unwrap() + flow.completion().unwrap());
        let ours = ends.max().unwrap() as f64 / MICROSECOND as f64;
        let text = std::fs::read_to_string(file(workload, "htsim-ends.csv")).unwrap();
        let theirs = text.lines().filter_map(|row| row.rsplit(',').next()?.parse().ok()).fold(0.0, f64::max);
        println!("{workload}: {ours:.1} us, and htsim {theirs:.1}. {} trimmed", outcome.totals().trimmed);
        assert!((ours / theirs - 1.0).abs() < 0.15 && outcome.totals().discards.total() == 0, "{workload}");
    }
}

#[test]
fn starts_are_whole_microseconds_and_a_barrier_waits_for_all() {
    let scenario = load(None, MATRIX).unwrap();
    assert_eq!(TopologyStats::new(&scenario).switches_by_tier, [8, 8, 4]);
    let flows = run(&scenario).flows;
    assert_eq!([flows[0].start, flows[1].start], [2, 30].map(|start| Some(start * MICROSECOND)));
    // Six links of 1 µs each way, and then the least wait.
    assert_eq!((flows[1].completion().unwrap() / MICROSECOND, flows[2].start.unwrap() / MICROSECOND), (12, 43));
}

#[test]
fn what_is_wrong_or_not_supported_is_refused_by_name() {
    for (old, new, words) in [
        ("Nodes 16", "Nodes 17", "no fat tree of equal switches"),
        ("Connections 3", "Connections 4", "the file has 3"),
        ("2->9", "2->16", "own.cm:5"),
        ("2->9", "2->2", "send to itself"),
        ("id 2", "msg 2", "`msg`, for several messages"),
        ("size 50", "sise 50", "did you mean `size`"),
        (" size 50", "", "needs `size`"),
        ("count 2", "count 3", "trigger 7 never fires"),
        ("barrier count 2", "oneshot", "more flows fire it"),
        ("barrier", "multishot", "`multishot`"),
        ("id 7", "id 8", "there is no trigger 7"),
    ] {
        let error = load(None, &MATRIX.replace(old, new)).unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    }
    let topology = std::fs::read_to_string(file("serial-all-to-all-16", "fabric.topo")).unwrap();
    assert_eq!(load(Some(&topology), MATRIX).unwrap().links.len(), 48);
    for (old, new, words) in [
        ("Nodes 16", "Nodes 32", "has 32 nodes, and not 16"),
        ("Radix_Down 4", "Radix_Down 3", "a bundle for each pod"),
        ("Radix_Up", "Queue_Up", "`Queue_Up` is not supported"),
        ("Podsize", "# Podsize", "`Podsize` is missing"),
    ] {
        let error = load(Some(&topology.replace(old, new)), MATRIX).unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    }
}
