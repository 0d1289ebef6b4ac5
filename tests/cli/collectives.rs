//! Collectives through `run`: what it prints and writes, its exit status, and both engines.

use crate::support::Scratch;

const TWO_WAYS: &str = r#"
design = "4x1g"
settings.aggregation = { mac = "02:00:00:00:00:64", ip = "192.0.2.100", groups = 2, workers = 3, slots = 8, mtu = 256 }
nic = { path_mtu = 256, timeout = "60us", retries = 20 }
switch.s = {}
host.w.count = 4
link.l = { between = ["w", "s"], loss = "2%" }
[collective]
sum = { workers = ["w2", "w0", "w1"], algorithm = "switch", size = 9002, type = "fp16", message = 1002, late.w1 = "150us" }
most = { workers = ["w1", "w3"], algorithm = "switch", size = 6000, type = "int32", operator = "max", kind = "send" }
ring = { workers = "w", operation = "reduce-scatter", size = 4000 }
"#;

fn scratch() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("two-ways.toml", TWO_WAYS);
    scratch
}

#[test]
fn collectives_are_right_in_lockstep_and_reported_alike_on_the_model() {
    let scratch = scratch();
    let said = scratch.succeed("run two-ways.toml --engine both --out both").stdout;
    assert!(said.contains("Were the collectives right? Yes.") && said.contains("bus bandwidth"), "{said}");
    scratch.succeed("run two-ways.toml --out model");
    assert!(scratch.read("both/report.html") == scratch.read("model/report.html"));
    let summary = scratch.json("both/summary.json");
    assert_eq!(summary["mismatches"], 0);
    assert_eq!(summary["collectives"], scratch.json("model/summary.json")["collectives"]);
    // The elements that all workers check, and nccl-tests' ratio of bus to algorithm bandwidth.
    for (index, (elements, ratio)) in [(3 * 4501, 4.0 / 3.0), (2 * 1500, 1.0), (1000, 0.75)].into_iter().enumerate() {
        let collective = &summary["collectives"][index];
        let number = |key: &str| collective[key].as_f64().unwrap();
        assert_eq!((number("checked_elements"), number("wrong_elements")), (elements.into(), 0.0));
        assert!((number("algbw_gbytes_per_s") * number("time_ns") / number("bytes") - 1.0).abs() < 1e-3);
        assert!((number("busbw_gbytes_per_s") / number("algbw_gbytes_per_s") - ratio).abs() < 1e-9);
        assert!(collective["workers"][0]["tx_busy"].as_f64().unwrap() > 0.0);
    }
    assert!(summary["collectives"][0]["workers"][0]["rnr_naks"].as_u64().unwrap() > 0);
}

#[test]
fn a_dead_worker_gives_status_1_and_is_named() {
    let scratch = scratch();
    let outcome = scratch.run("run two-ways.toml --set collective.sum.dead.w0=200us --set collective.sum.timeout=5ms");
    assert_eq!(outcome.status, Some(1));
    assert!(outcome.stderr.contains("`sum` did not finish. Dead: w0."), "{}", outcome.stderr);
    let collectives = &scratch.json("out/run/summary.json")["collectives"];
    assert!(collectives[0]["time_ns"].is_null() && collectives[1]["time_ns"].is_u64(), "{collectives}");
}
