//! `import sonic`, and what an incast then does.

use crate::support::{Scratch, examples};
use roce_spec::design::Design;
use roce_spec::registers::Register;
use roce_spec::time::MILLISECOND;
use serde_json::{Value, json};

/// Imports the example with `part` over it, as `switch.toml`. Gives the design and the warnings.
fn import(scratch: &Scratch, part: Value, options: &str) -> (Design, String) {
    let outcome = scratch.succeed(&line(scratch, part, options));
    scratch.write("switch.toml", &outcome.stdout);
    (roce_spec::design_file::load(scratch.path("switch.toml").to_str().unwrap(), &[]).unwrap(), outcome.stderr)
}

fn line(scratch: &Scratch, part: Value, options: &str) -> String {
    scratch.write("config_db.json", std::fs::read(examples().join("sonic/config_db.json")).unwrap());
    scratch.write("part.json", part.to_string());
    format!("import sonic config_db.json part.json {options}")
}

/// The exit status of an incast, whether it was lossless, and whether it met a pause.
fn incast(scratch: &Scratch, options: &str) -> (Option<i32>, bool, bool) {
    scratch.copy_example("sonic/incast.toml", "incast.toml");
    let status =
        scratch.run(&format!("run incast.toml --set design=switch.toml --set flow.incast.size=2MB {options}")).status;
    let summary = scratch.json("out/run/summary.json");
    (status, summary["verdict"]["lossless"] == true, summary["totals"]["pfc_pause_sent"] != 0)
}

#[test]
fn the_example_carries_over_and_an_incast_behaves_as_it_says() {
    let scratch = Scratch::new();
    let (design, warnings) = import(&scratch, json!({}), "");
    let (settings, plan, cell) = (design.settings(), design.buffer_plan(), design.geometry().cell_bytes);
    assert_eq!((&*warnings, design.ports(), settings.mtu_bytes), ("", 8, 9118));
    assert_eq!([3, 4, 26, 48, 5].map(|dscp| settings.classing.dscp[dscp]), [3, 4, 1, 6, 0]);
    assert_eq!([0, 7].map(|port| settings.ports[port].cable_millimetres), [5_000, 300_000]);
    assert_eq!(
        [0, 7].map(|port| plan.ports[port].headroom_cells),
        [200_000, 360_000].map(|bytes: u32| bytes.div_ceil(cell))
    );
    assert_eq!((plan.lossy_pool_cells, design.pool_share_cells(1)), (4_000_000 / cell, 2_000_000_u32.div_ceil(cell)));
    let (class, marking) = (&settings.classes[4], settings.classes[4].marking.unwrap());
    assert_eq!((class.weight, marking.kmin_bytes, marking.kmax_bytes, marking.pmax), (15, 100_000, 400_000, 0.05));
    assert!(settings.classes[6].strict && settings.watchdog.unwrap().detect == 200 * MILLISECOND);
    assert!(scratch.text("switch.toml").contains("# Ethernet24\n[port.6]\ncable = \"300m\""));

    for (dscp, is_lossless) in [(3, true), (4, true), (26, false)] {
        let (_, was_lossless, paused) = incast(&scratch, &format!("--set flow.incast.dscp={dscp}"));
        assert_eq!((was_lossless, paused), (is_lossless, is_lossless), "{dscp}");
    }
}

#[test]
fn too_little_headroom_is_theirs_and_loses_frames() {
    let scratch = Scratch::new();
    let part = json!({ "BUFFER_PROFILE": { "long_cable": { "size": "38432", "xoff": "20000" } } });
    let (_, warnings) = import(&scratch, part, "");
    assert!(warnings.contains("2 of 8 ports can lose lossless frames: Ethernet24 has 20224 bytes"), "{warnings}");
    assert_eq!(incast(&scratch, ""), (Some(1), false, true));
}

#[test]
fn ports_keep_their_own_maps_schedulers_and_profiles() {
    let scratch = Scratch::new();
    let own = json!({ "dscp_to_tc_map": "uplink" });
    let part = json!({
        "DSCP_TO_TC_MAP": { "uplink": { "3": "1", "4": "4", "26": "1", "48": "6" } },
        "PORT_QOS_MAP": { "Ethernet4": own, "Ethernet8": own },
        "QUEUE": { "Ethernet12|5": { "scheduler": "[SCHEDULER|lossless]", "wred_profile": "roce" } },
    });
    let (design, _) = import(&scratch, part, "");
    let reset = |register, port| design.registers().find(register, port, 5).unwrap().reset;
    assert_eq!([2, 3].map(|port| (reset(Register::Weight, port), reset(Register::Pmax, port))), [(1, 0), (15, 3277)]);
    incast(&scratch, "");
    let queues = &scratch.json("out/run/summary.json")["switches"][0]["ports"][0]["queues"];
    assert!([1, 3].iter().all(|&queue| queues[queue]["tx_frames"].as_u64() > Some(0)), "{queues}");
}

#[test]
fn trimming_carries_over() {
    let part = json!({
        "BUFFER_PROFILE": { "lossy": { "packet_discard_action": "trim" } },
        "SWITCH_TRIMMING": { "GLOBAL": { "size": 256, "dscp_value": "48", "queue_index": "dynamic" } },
    });
    let trim = import(&Scratch::new(), part, "").0.settings().trim.unwrap();
    assert_eq!((trim.priorities, trim.bytes, trim.dscp, trim.queue), (0b111, 256, 48, 6));
}

#[test]
fn what_cannot_be_carried_over_is_named_and_can_be_left_out() {
    let scratch = Scratch::new();
    for (part, cause, way_out) in [
        (
            json!({ "SCHEDULER": { "lossless": { "pir": "1000" } } }),
            "SCHEDULER|lossless pir",
            "--ignore SCHEDULER|lossless",
        ),
        (
            json!({ "PORT": { "Ethernet4": { "pfc_asym": "on" } } }),
            "PORT|Ethernet4 pfc_asym",
            "--ports Ethernet0,Ethernet8",
        ),
        (json!({ "PORT": { "Ethernet4": { "mtu": "1500" } } }), "in its mtu", "--ignore PORT.mtu"),
        (json!({ "ACL_RULE": { "data|1": { "PACKET_ACTION": "DROP" } } }), "ACL_RULE|data|1", "--ignore ACL_RULE"),
        (
            json!({ "WRED_PROFILE": { "roce": { "ecm": "x" } } }),
            "ecm: cannot be carried over",
            "--ignore WRED_PROFILE.ecm",
        ),
        (json!({ "PFC_WD": { "Ethernet8": { "action": "alert" } } }), "PFC_WD|Ethernet8", "--ignore PFC_WD"),
        (
            json!({ "QUEUE": { "Ethernet0|1": { "scheduler": "gone" } } }),
            "no SCHEDULER|gone",
            "--ignore QUEUE.scheduler",
        ),
        (json!({ "PORT": { "Ethernet4": { "speed": "100G" } } }), "\"100G\" is not a number", "--ignore PORT.speed"),
    ] {
        scratch.refuse(&line(&scratch, part.clone(), ""), cause);
        import(&scratch, part, way_out);
    }
    scratch.refuse(&line(&scratch, json!([]), ""), "part.json: its top level is not an object");
    scratch.refuse(&line(&scratch, json!({}), "--ports Ethernet1"), "no such port");
}
