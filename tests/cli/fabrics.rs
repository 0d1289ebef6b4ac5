//! `run` on the files of ns-3 and with mixed engines, and `sweep`.

use crate::support::Scratch;

/// Four equal routers, which share one build with those of the other tests, and an uplink that they go round.
const SMALL_LEAF_SPINE: &str = r#"
design = "4x1g"
reroute_after = "10us"
topology = { kind = "leaf-spine", hosts = 4, hosts_per_leaf = 2, rate = "1Gbps" }
nic = { path_mtu = 512, timeout = "100us" }
failure.uplink = { between = ["leaf1", "spine1"], start = "40us", duration = "60us" }
flow.f = { from = "rack0", to = "rack1", size = 3000, count = 2 }
"#;

fn with_fabric() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("fabric.toml", SMALL_LEAF_SPINE);
    scratch
}

#[test]
fn ns3_files_give_fct_and_one_warning() {
    let scratch = Scratch::new();
    for name in ["topology.txt", "flow.txt", "config.txt"] {
        scratch.copy_example(&format!("ns3/{name}"), name);
    }
    let line = "run --topology topology.txt --flows flow.txt --config config.txt";
    let outcome = scratch.succeed(&format!("{line} --set U_TARGET=0.9 --set PFC_OUTPUT_FILE=pfc.txt"));
    assert_eq!(outcome.stderr, "warning: all output goes into --out, and nothing to PFC_OUTPUT_FILE\n");
    let (fct, flows) = (scratch.text("out/run/fct.txt"), scratch.text("out/run/flows.csv"));
    let first: Vec<&str> = fct.split(' ').collect();
    assert!(
        fct.lines().count() == 7 && flows.contains(&format!("host5,host0,20000,2000020000,{},", first[6])),
        "{fct}{flows}"
    );
    let summary = scratch.json("out/run/summary.json");
    assert_eq!((&summary["fabric"]["cables"], &summary["completion"]["all"]["finished"]), (&12.into(), &7.into()));

    scratch.refuse(&format!("{line} --set CC_MODE=10 --out other"), "(HPCC-PINT) is not supported");
    assert!(!scratch.path("other").exists());
    assert!(scratch.run("run --topology topology.txt").stderr.contains("add --flows FILE"));
}

#[test]
fn chosen_switches_run_as_rtl_with_the_same_results() {
    let scratch = with_fabric();
    scratch.succeed("run fabric.toml --out model");
    scratch.succeed("run fabric.toml --out one --engine verilator --switch spine1");
    scratch.succeed("run fabric.toml --out leaves --engine both --switch leaf");
    for (folder, name) in
        ["one", "leaves"].into_iter().flat_map(|folder| [(folder, "flows.csv"), (folder, "report.html")])
    {
        assert!(scratch.read(&format!("{folder}/{name}")) == scratch.read(&format!("model/{name}")), "{folder}/{name}");
    }
    let [model, leaves] = ["model", "leaves"].map(|folder| scratch.json(&format!("{folder}/summary.json")));
    assert_eq!(leaves["engine_switches"], serde_json::json!(["leaf0", "leaf1"]));
    assert!(model["switches"] == leaves["switches"] && scratch.text("model/flows.csv").contains("finished"));

    for (options, cause) in
        [("--switch leaf0", "add --engine"), ("--engine both --switch spin1", "did you mean `spine1`")]
    {
        scratch.refuse(&format!("run fabric.toml {options}"), cause);
    }
}

#[test]
fn a_sweep_gives_the_numbers_of_single_runs_and_resumes() {
    let scratch = with_fabric();
    let line =
        "sweep fabric.toml --vary flow.f.size=1KB,5KB,9KB --vary lossless=[3],[3,4] --seeds 2 --set buffer=256KiB";
    assert!(scratch.succeed(&format!("{line} --threads 3")).stdout.contains("Ran 12 of 12 runs"));
    let (table, page) = (scratch.text("out/sweep/sweep.csv"), scratch.text("out/sweep/report.html"));
    assert_eq!((table.lines().count(), page.matches("<svg").count(), page.matches("<tr>").count()), (13, 1, 7));
    scratch.succeed("run fabric.toml --set flow.f.size=5KB --set lossless=[3,4] --set seed=2 --set buffer=256KiB");
    let all = &scratch.json("out/run/summary.json")["completion"]["all"];
    let expected = format!("\n5KB,\"[3,4]\",2,8,0,{},", all["fct_ns"]["mean"].as_f64().unwrap().round());
    assert!(
        table.starts_with("flow.f.size,lossless,seed,flows,") && table.contains(&expected),
        "{expected} in {table}"
    );

    // An interruption leaves five whole lines and a part of the next.
    let journal = scratch.text("out/sweep/.roce-switch-sweep.jsonl");
    scratch.write("out/sweep/.roce-switch-sweep.jsonl", &journal[..journal.match_indices('\n').nth(4).unwrap().0 + 30]);
    assert!(scratch.succeed(&format!("{line} --threads 1")).stdout.contains("Ran 7 of 12 runs"));
    assert!(scratch.text("out/sweep/sweep.csv") == table && scratch.text("out/sweep/report.html") == page);
    assert!(scratch.succeed(line).stdout.contains("Ran 0 of 12 runs"));
    scratch.write("fabric.toml", SMALL_LEAF_SPINE.replace("path_mtu = 512", "path_mtu = 256"));
    assert!(scratch.succeed(line).stdout.contains("Ran 12 of 12 runs"));
}

#[test]
fn a_sweep_refuses_a_bad_setting_before_any_run_and_reports_a_failed_run() {
    let scratch = with_fabric();
    for (options, cause) in [
        ("--vary flow.f.size=1XB,2XB", "with flow.f.size=1XB"),
        ("--vary flow.f.size", "not of the form"),
        ("--vary seed=1,2", "--seeds"),
        ("--vary mtu=1500,1600 --seeds 100000", "more than 100000 runs"),
    ] {
        scratch.refuse(&format!("sweep fabric.toml {options}"), cause);
        assert!(!scratch.path("out").exists());
    }
    let failed = scratch.run("sweep fabric.toml --vary time_limit=1s,10us --plot max_fct_ns");
    assert!(
        failed.status == Some(1) && failed.stderr.contains("1 of 2 runs failed. With time_limit=10us"),
        "{failed:?}"
    );
    assert!(scratch.text("out/sweep/sweep.csv").contains("\n10us,1,8,8,,"));
}
