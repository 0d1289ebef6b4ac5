//! `[topology]`: what each kind comes to, the routes in its switches, and links that fail.

use crate::support::{example, page, run, scenario, words};
use roce_net::fabric::{FlowStatus, Outcome};
use roce_net::scenario::{Scenario, host_address};
use roce_report::Verdict;
use roce_scenario::TopologyStats;
use roce_spec::counters::Counter;
use roce_spec::time::MICROSECOND;

const LEAF_SPINE: &str = r#"
topology = { kind = "leaf-spine", hosts = 8, hosts_per_leaf = 2 }
nic.timeout = "200us"
flow.f = { pattern = "all-to-all", from = "host", size = "4KB" }
"#;

const ANY_KIND: &str = r#"flow.f = { pattern = "permutation", from = "host", size = "1KB" }"#;

fn of_topology(keys: &str) -> Scenario {
    scenario(ANY_KIND, &format!("topology={{{keys}}}"))
}

fn frames_between(scenario: &Scenario, outcome: &Outcome, from: &str, to: &str) -> u64 {
    let names = |wire| (scenario.name(scenario.sender(wire)), scenario.name(scenario.receiver(wire)));
    scenario.wires().filter(|&wire| names(wire) == (from, to)).map(|wire| outcome.wires[wire.0].frames).sum()
}

#[test]
fn each_kind_has_the_counts_and_bandwidth_of_its_formula() {
    // The switches of each tier, the cables, the oversubscription, and the bisection in Gb/s.
    type Case<'a> = (&'a str, &'a [usize], usize, &'a [f64], u64);
    let cases: [Case; 9] = [
        ("kind='leaf-spine',hosts=256", &[16, 16], 512, &[1.0], 12_800),
        ("kind='leaf-spine',hosts=96,hosts_per_leaf=24,oversubscription='3:1'", &[4, 8], 128, &[3.0], 1_600),
        ("kind='leaf-spine',hosts=32,hosts_per_leaf=8,oversubscription=2,spines=2", &[4, 2], 48, &[2.0], 800),
        ("kind='leaf-spine',hosts=32,spines=2,uplink_rate='400G'", &[2, 2], 36, &[2.0], 800),
        ("kind='rail-optimised',servers=32", &[16, 16], 512, &[1.0], 12_800),
        ("kind='rail-optimized',servers=4,rails=2,spines=0", &[2], 8, &[], 0),
        ("kind='fat-tree',k=4", &[8, 8, 4], 48, &[1.0, 1.0], 800),
        ("kind='fat-tree',k=8,core_oversubscription=2", &[32, 32, 8], 320, &[1.0, 2.0], 3_200),
        ("kind='fat-tree',k=8,core_oversubscription=1,cores=8", &[32, 32, 8], 384, &[1.0, 1.0], 6_400),
    ];
    for (keys, tiers, cables, ratios, gbps) in cases {
        let survey = TopologyStats::new(&of_topology(keys));
        let found = (&survey.switches_by_tier[..], survey.cables, &survey.oversubscription[..], survey.bisection_bps);
        assert_eq!(found, (tiers, cables, ratios, gbps * 1_000_000_000), "{keys}");
    }
}

#[test]
fn every_host_reaches_every_other_through_the_real_tables() {
    for keys in [
        "kind='leaf-spine',hosts=21,hosts_per_leaf=7",
        "kind='rail-optimised',servers=6,rails=3,hosts_per_leaf=3",
        "kind='fat-tree',k=6",
    ] {
        let fabric = scenario(ANY_KIND, &format!("topology={{{keys}}} flow.f.pattern=all-to-all"));
        let outcome = run(&fabric);
        assert!(outcome.flows.iter().all(|flow| flow.completion().is_some() && flow.timeouts == 0), "{keys}");
        assert!(outcome.wires.iter().all(|wire| wire.frames > 0), "{keys}: some link is never used");
    }
}

#[test]
fn a_fat_tree_of_4096_hosts_fits_tables_of_64_prefixes() {
    let fabric = example("fat-tree.toml", "topology.hosts=4096 topology.hosts_per_leaf=16");
    assert_eq!((fabric.switches.len(), fabric.links.len(), fabric.flows.len()), (768, 12_288, 4096));
    for switch in fabric.switches.iter().step_by(51) {
        let prefixes = switch.routes.prefixes();
        assert!(prefixes.len() <= switch.design.settings().router.as_ref().unwrap().sizes.ipv4_routes.min(64) as usize);
        for host in 0..4096 {
            let address = u128::from(u32::from_be_bytes(host_address(host).ip));
            let matching = prefixes.iter().filter(|(prefix, _)| address & prefix.mask() == prefix.key());
            let (_, way) = matching.max_by_key(|(prefix, _)| prefix.mask()).unwrap();
            assert_eq!(switch.routes.ways()[*way][0], switch.routes.ports_to(host), "{} to {host}", switch.name);
        }
    }
    let widths: Vec<usize> = fabric
        .stages(fabric.flows.iter().max_by_key(|flow| flow.path.len()).unwrap())
        .iter()
        .map(|stage| stage.len())
        .collect();
    assert_eq!(widths, [1, 16, 256, 256, 16, 1]);
}

#[test]
fn a_rail_stays_within_its_leaf_and_groups_have_their_hosts() {
    let fabric = scenario(
        ANY_KIND,
        "topology={kind='rail-optimised',servers=4,rails=2,hosts_per_leaf=2} flow.f={pattern='all',from='server1',to='rail1'}",
    );
    let hops =
        (0..fabric.flows.len()).map(|flow| format!("{} in {}", fabric.flow_name(flow), fabric.flows[flow].path.len()));
    let hops: Vec<String> = hops.filter(|text| text.starts_with("server1-rail1")).collect();
    assert_eq!(
        hops,
        [
            "server1-rail1 to server0-rail1 in 2",
            "server1-rail1 to server2-rail1 in 4",
            "server1-rail1 to server3-rail1 in 4"
        ]
    );
    let tree = scenario(ANY_KIND, "topology={kind='fat-tree',k=4} flow.f={pattern='all',from='rack1',to='pod3'}");
    assert_eq!([tree.flow_name(0), tree.flow_name(7)], ["host2 to host12", "host3 to host15"]);
}

#[test]
fn ports_of_400g_and_800g_carry_their_rates() {
    let lone = ["rail1", "rail2", "rail3"]
        .map(|rail| format!("flow.{rail}={{pattern='pairs',from='server1',to='server2',size=1}}"))
        .join(" ");
    let fabric = example(
        "rail-400g.toml",
        &format!(
            "{lone} topology.spines=1 flow.rail0={{pattern='pairs',from=['server0-rail0','server3-rail0'],to=['server8-rail0','server9-rail0'],size='10MB'}}"
        ),
    );
    let rates =
        Vec::from_iter(fabric.switches[0].design.settings().ports.iter().map(|port| port.rate_bps / 1_000_000_000));
    assert_eq!(rates, [[400; 8].as_slice(), &[800]].concat());
    // Both flows share the one uplink, and each keeps nearly all that 400G leaves for payload.
    let outcome = run(&fabric);
    assert!(outcome.flows[..2].iter().all(|flow| flow.goodput_gbps().unwrap() > 380.0), "{:?}", &outcome.flows[..2]);
    let whole = run(&example("rail-400g.toml", "topology.servers=8 topology.hosts_per_leaf=4")).totals();
    assert_eq!((whole.roce_drops, whole.flows_unfinished), (0, 0));
}

#[test]
fn the_widest_switches_have_small_cells_and_line_rate_for_every_frame() {
    // A round of 64 slots must be no longer than a shortest frame, which is 672 bits on the wire.
    for (rate, gigahertz) in [("400G", 40), ("800G", 100), ("1600G", 200)] {
        let fabric = of_topology(&format!("kind='leaf-spine',hosts=64,hosts_per_leaf=32,rate='{rate}'"));
        let (leaf, totals) = (&fabric.switches[0].design, run(&fabric).totals());
        assert_eq!(
            (leaf.ports(), leaf.geometry().cell_bytes, leaf.settings().clock_hz),
            (64, 256, gigahertz * 1_000_000_000)
        );
        assert!(leaf.buffer_plan().ports.iter().all(|port| port.fifo_guard.is_none()));
        assert_eq!((totals.flows_unfinished, totals.roce_drops), (0, 0));
    }
}

#[test]
fn a_lone_flow_of_small_messages_has_the_whole_link_of_a_wide_switch() {
    let topology = "topology={kind='leaf-spine',hosts=64,hosts_per_leaf=32,rate='400G'} nic.path_mtu=4096";
    let flow = "flow.f={pattern='pairs',from='host0',to='host1',size='2MiB',message='1KiB'}";
    let outcome = run(&scenario(ANY_KIND, &format!("{topology} {flow}")));
    // Each of the 2,048 messages is 1,024 + 74 + 24 bytes on the wire, at 20 ps a byte. A round trip takes 2 us.
    let (time, sending) = (outcome.flows[0].completion().unwrap(), 2048 * 1122 * 20 + 2 * MICROSECOND);
    assert!((sending..sending + 100_000).contains(&time) && outcome.totals().pfc_pause_sent == 0, "{time}");
}

#[test]
fn a_derived_switch_takes_a_wider_core_for_a_lower_clock() {
    let fabric = scenario(ANY_KIND, "topology={kind='leaf-spine',hosts=64,hosts_per_leaf=32,rate='400G'} clock=4GHz");
    assert!(fabric.switches[0].design.settings().data_width_bits > 64);
}

#[test]
fn bad_topologies_are_refused_with_the_cause() {
    for (overrides, cause) in [
        ("topology.kind=torus", "\"fat-tree\""),
        ("topology.k=4", "this `kind` has no such key"),
        (
            "topology.hosts=32 topology.hosts_per_leaf=16 topology.length=100km",
            "no switch of 32 such ports can be derived",
        ),
        ("topology.hosts=9", "9 hosts are not a multiple of `hosts_per_leaf`, 2"),
        ("topology.hosts=70000", "from 2 to 65536"),
        ("topology.hosts=400", "each spine would need 200 ports"),
        ("topology.hosts=160 topology.hosts_per_leaf=80", "each leaf would need 160 ports"),
        (
            "topology={kind='fat-tree',hosts=65536,hosts_per_leaf=16,leaves_per_pod=16}",
            "each core would need 256 ports",
        ),
        ("topology.oversubscription=3", "takes 0.67 uplinks"),
        ("topology.oversubscription=two", "not a ratio"),
        ("topology.oversubscription=1 topology.spines=3", "cannot share evenly"),
        ("switch.leaf.count=3", "[topology] decides this"),
        ("design=4x1g", "too slow"),
        ("failure.a={start=0}", "either `between` or `switch`"),
        ("failure.a={start=0,between=['leaf0','leaf1']}", "no such link"),
        ("failure.a={start=0,switch='spine0',links=5}", "from 0 to 4"),
        ("flow.f.size=1000GB time_limit=1h", "is the most for one run"),
    ] {
        let error = roce_scenario::parse("test.toml", LEAF_SPINE, &words(overrides)).map(drop).expect_err(overrides);
        assert!(error.to_string().contains(cause), "{overrides}: {error}");
    }
}

#[test]
fn routers_go_round_a_failed_link_once_they_learn_of_it() {
    let failing =
        "flow.f={from='rack1',to='rack0',size='1MB',count=4} failure.a={between=['leaf0','spine0'],start='30us'}";
    let fabric = scenario(LEAF_SPINE, &format!("{failing} reroute_after=10us"));
    assert_eq!(fabric.reroutes, [40 * MICROSECOND]);
    let outcome = run(&fabric);
    assert_eq!(outcome.totals().flows_unfinished, 0);
    assert!(outcome.switches[4].sum(Counter::DropNoPort) > 0, "spine0 had nowhere to send for 10 us");
    // In 40 µs a 100G link carries under 500 of these frames.
    assert!((1..500).contains(&frames_between(&fabric, &outcome, "leaf1", "spine0")));

    let deaf = scenario(LEAF_SPINE, &format!("{failing} reroute_after=never"));
    let outcome = run(&deaf);
    assert!(outcome.flows.iter().any(|flow| flow.status == FlowStatus::RetriesSpent));
    assert!(Verdict::new(&deaf, &outcome).failure.unwrap().contains("Links that were down: leaf0 – spine0."));
}

#[test]
fn a_switch_that_comes_back_is_used_again() {
    let overrides = "flow.f={start='300us',count=2} failure.a={switch='spine0',start=0,duration='60us'} \
                     failure.b={switch='spine0',start='50us',duration='50us'}";
    let fabric = scenario(LEAF_SPINE, overrides);
    assert_eq!(fabric.reroutes, [100, 200].map(|time| time * MICROSECOND));
    assert!(frames_between(&fabric, &run(&fabric), "leaf1", "spine0") > 0);
}

#[test]
fn a_run_may_end_at_any_point_of_a_reroute() {
    for nanoseconds in (0..2500).step_by(100) {
        let overrides = format!(
            "flow.f={{from='host0',to='host1'}} failure.a={{switch='spine0',start=0}} reroute_after={nanoseconds}ns"
        );
        assert_eq!(run(&scenario(LEAF_SPINE, &overrides)).totals().frames_out, 8, "{nanoseconds} ns");
    }
}

#[test]
fn a_rack_that_is_cut_off_ends_the_run_with_the_cause() {
    let fabric = scenario(LEAF_SPINE, "failure.a={between=['leaf3','spine'],start=0}");
    let outcome = run(&fabric);
    assert_eq!(outcome.totals().flows_unfinished, 2 * 2 * 6);
    let failure = Verdict::new(&fabric, &outcome).failure.unwrap();
    assert!(failure.contains("Retries spent: host0 to host6") && failure.contains("leaf3 – spine0"), "{failure}");
}

#[test]
fn the_report_counts_the_fabric_and_draws_each_direction_by_its_load_and_pauses() {
    let fabric = scenario(LEAF_SPINE, "flow.f={to='host0',size='200KB'} pfc.xoff=30KB");
    let page = page(&fabric, &run(&fabric), &[]);
    for fact in [
        "switches: 4 + 2</dt><dd>6<",
        "8 between switches</dt><dd>16<",
        "oversubscription</dt><dd>1:1<",
        "<dd>400 Gb/s<",
    ] {
        assert!(page.contains(fact), "{fact}");
    }
    let colour = |ramp: &str, wire: &str| {
        let drawing = page.split_once(&format!(r#"<div class="{ramp}">"#)).unwrap().1.split_once("</svg>").unwrap().0;
        assert_eq!(drawing.matches("class=\"wire").count(), 32);
        drawing.split_once(&format!("<title>{wire}:")).unwrap().0.rsplit_once("wire s").unwrap().1.as_bytes()[0] - b'0'
    };
    assert_eq!(
        [colour("load", "leaf0 → host0"), colour("load", "host0 → leaf0"), colour("pause", "leaf0 → host0")],
        [5, 1, 0]
    );
    assert!(colour("pause", "host1 → leaf0") > 0);
}
