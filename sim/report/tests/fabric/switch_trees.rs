//! Collectives in trees of switches.

use crate::collectives::{failure, right, types_and_operators, words_on};
use crate::support::{example, run, scenario};
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use roce_net::collective::Vectors;
use roce_net::scenario::Scenario;
use roce_report::Verdict;
use roce_spec::time::MICROSECOND;
use std::collections::BTreeSet;

const TWO_TIERS: &str = r#"
topology = { kind = "leaf-spine", hosts = 8, hosts_per_leaf = 4, spines = 2 }
nic.timeout = "100us"
collective.c = { workers = "host", size = 30_004, algorithm = "switch" }
"#;
const THREE_TIERS: &str = "topology={kind=\"fat-tree\",k=4}";

/// In `overrides`, a key that starts with a dot is the collective's.
fn tree(overrides: &str) -> Scenario {
    let (text, overrides) = match overrides.strip_prefix(THREE_TIERS) {
        Some(rest) => (format!("{THREE_TIERS}\n{}", TWO_TIERS.trim().split_once('\n').unwrap().1), rest),
        None => (TWO_TIERS.into(), overrides),
    };
    scenario(&text, &format!(" {overrides}").replace(" .", " collective.c."))
}

fn gain_over_the_ring(size: &str) -> f64 {
    let time = |algorithm: &str| {
        let keys = format!("collective.gradients.size={size} collective.gradients.algorithm={algorithm}");
        let payloads = if algorithm == "ring" { "collective.gradients.payloads=false" } else { "" };
        let (result, outcome) = right(&example("allreduce-fabric.toml", &format!("{keys} {payloads}")));
        assert!(outcome.flows.iter().all(|flow| flow.retransmitted_frames == 0));
        result.time.unwrap() as f64
    };
    time("ring") / time("switch")
}

#[test]
fn sixty_four_workers_finish_sooner_than_by_ring() {
    let [large, small] = ["4MiB", "1KiB"].map(gain_over_the_ring);
    assert!(large >= 1.85 && small >= 10.0, "{large} and {small}");
}

#[test]
fn a_thousand_workers_on_three_tiers_get_every_element_right() {
    let scenario = tree(&format!("{THREE_TIERS} topology.k=16 .size=20000"));
    assert_eq!(scenario.collectives[0].tree.nodes.len(), 128 + 16 + 1);
    assert_eq!(right(&scenario).0.checked_elements(), 1024 * 5000);
}

#[test]
fn every_type_and_operator_is_right() {
    for (element, keys) in types_and_operators() {
        assert_eq!(right(&tree(&keys)).0.checked_elements(), 8 * 30_004 / element.bytes() as u64, "{keys}");
    }
}

#[test]
fn the_sum_is_in_pairs_and_by_leaves_whoever_comes_first() {
    for late in ["host0", "host3", "host6"] {
        let scenario = tree(&format!(".size=4000 .late.{late}=20us"));
        let vectors = Vectors::new(&scenario.collectives[0], scenario.seed);
        let sum = |index: u64| {
            let w: [f32; 8] = std::array::from_fn(|rank| {
                let mut bytes = [0; 4];
                vectors.input(rank, 4 * index, &mut bytes);
                f32::from_le_bytes(bytes)
            });
            (((w[0] + w[1]) + (w[2] + w[3])) + ((w[4] + w[5]) + (w[6] + w[7]))).to_bits()
        };
        assert_eq!(words_on(&scenario, scenario.hosts[1].wire.reverse().0), Vec::from_iter((0..1000).map(sum)));
    }
}

#[test]
fn each_operation_moves_only_what_it_must() {
    // Bytes of payload that host 0 and host 5 send and receive.
    for (operation, checked, traffic) in [
        ("all-reduce", 8, [[32_000, 32_000], [32_000, 32_000]]),
        ("reduce", 1, [[32_000, 32_000], [32_000, 0]]),
        ("broadcast", 7, [[32_000, 0], [0, 32_000]]),
        ("reduce-scatter", 1, [[32_000, 4000], [32_000, 4000]]),
        ("all-gather", 7, [[4000, 28_000], [4000, 28_000]]),
    ] {
        let scenario = tree(&format!(".operation={operation} .size=32000 .message=2048"));
        assert_eq!(right(&scenario).0.checked_elements(), checked * 8000, "{operation}");
        let wires = [0, 5].map(|host| [scenario.hosts[host].wire, scenario.hosts[host].wire.reverse()]);
        assert_eq!(wires.map(|both| both.map(|wire| 4 * words_on(&scenario, wire.0).len())), traffic, "{operation}");
    }
}

#[test]
fn nobody_leaves_a_barrier_before_the_last_has_come() {
    for algorithm in ["switch", "tree"] {
        let text = TWO_TIERS.replace("size = 30_004", "operation = \"barrier\"");
        let keys = format!("collective.c.late.host6=50us collective.c.algorithm={algorithm}");
        let (result, _) = right(&scenario(&text, &keys));
        let done = Vec::from_iter(result.workers.iter().map(|worker| worker.done.unwrap() / MICROSECOND));
        assert!(done.iter().all(|time| (50..80).contains(time)), "{algorithm}: {done:?}");
    }
}

#[test]
fn trees_spread_over_the_spines_and_keep_off_a_link_that_is_never_up() {
    let roots = |keys: &str| {
        let scenario = tree(&format!("topology.spines=4 .group_stride=4 {keys}"));
        right(&scenario);
        BTreeSet::from_iter(scenario.collectives.iter().map(|each| each.tree.nodes[0].switch)).len()
    };
    assert_eq!([roots(""), roots("failure.f={switch=\"spine1\",start=0}")], [4, 3]);
}

#[test]
fn every_group_of_a_64_port_switch_runs_at_line_rate() {
    let text = r#"
        design = "auto"
        switch.s = {}
        host.w.count = 64
        link.l = { between = ["w", "s"], rate = "100Gbps" }
        collective.c = { workers = "w", group_size = 8, size = "1MiB", algorithm = "switch" }
    "#;
    let least_busy = |keys| {
        let results = right(&scenario(text, keys)).1.collectives;
        results.iter().flat_map(|result| result.busy(0).unwrap()).fold(1.0, f64::min)
    };
    let [usual, one_alu] = ["", "aggregation.groups_per_alu=8"].map(least_busy);
    assert!(usual > 0.95 && one_alu < 0.5, "{usual} and {one_alu}");
}

#[test]
fn a_dead_worker_or_a_cut_link_ends_its_own_job_and_no_other() {
    let jobs = ".group_stride=2 .size=400KB .timeout=2ms";
    let undisturbed = right(&tree(jobs)).1.collectives[1].time;
    for (fault, cause, advice) in [
        (".dead.host4=10us", "Dead: host4.", "Replace the dead worker"),
        ("failure.f={between=[\"leaf1\",\"spine0\"],start=\"10us\"}", "Link down: leaf1 to spine0.", "Mend the link"),
        ("failure.f={between=[\"host2\",\"leaf0\"],start=\"10us\"}", "Link down: host2 to leaf0.", "Mend the link"),
    ] {
        let scenario = tree(&format!("{jobs} {fault}"));
        let outcome = run(&scenario);
        let text = failure(&scenario, &outcome);
        assert!(text.starts_with(&format!("`c` did not finish. {cause}")), "{text}");
        assert_eq!(Verdict::new(&scenario, &outcome).findings.last().unwrap().answer, advice);
        assert!(outcome.collectives.iter().all(|result| result.wrong_elements() == 0));
        let time = outcome.collectives[1].time.unwrap();
        assert!(time.abs_diff(undisturbed.unwrap()) < MICROSECOND / 2, "{fault}: {time} for {undisturbed:?}");
    }
}

/// `ROCE_SWITCH_COLLECTIVES` asks for more runs than the usual.
#[test]
fn random_runs_with_loss_outages_stragglers_and_other_traffic_are_right() {
    let mut resent = 0;
    for seed in 0..std::env::var("ROCE_SWITCH_COLLECTIVES").map_or(60, |count| count.parse().unwrap()) {
        let mut random = rand_pcg::Pcg64Mcg::seed_from_u64(seed);
        let (size, message) = (2 * random.random_range(1..30_000), 2 * random.random_range(100..5000));
        let fabric = if seed % 2 == 0 { THREE_TIERS } else { "" };
        let mut keys = format!("{fabric} seed={seed} nic.retries=30 .type=bf16 .size={size} .message={message}");
        for (key, choices) in [
            (".operation", &["all-reduce", "all-reduce", "reduce-scatter", "all-gather", "broadcast", "reduce"][..]),
            (".group_stride", &["1", "2"]),
            ("aggregation.slots", &["2", "4", "16", "64"]),
            ("nic.path_mtu", &["256", "1024"]),
            ("nic.ack_every", &["1", "4", "64"]),
            ("nic.timeout", &["30us", "100us"]),
            ("topology.loss", &["0", "0.5%", "2%"]),
            (".window", &["1", "2", "8", "32"]),
            (".late.host1", &["0us", "3us", "2ms"]),
            ("failure.f.switch", &["spine0", "spine1", "leaf1"]),
            ("failure.f.start", &["1us", "8us", "30us"]),
            ("failure.f.duration", &["1us", "200us"]),
            ("flow.f.size", &["1", "100KB"]),
        ] {
            keys += &format!(" {key}={}", choices.choose(&mut random).unwrap());
        }
        println!("{keys}");
        let scenario = tree(&format!("{keys} flow.f.from=host flow.f.to=host0"));
        let outcome = run(&scenario);
        for result in &outcome.collectives {
            assert!(result.time.is_some() && result.wrong_elements() == 0, "{result:?}");
            assert!(result.workers.iter().all(|worker| worker.refused_frames == 0));
        }
        resent += outcome.flows.last().unwrap().retransmitted_frames;
    }
    assert!(resent > 100);
}
