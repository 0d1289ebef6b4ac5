//! Routed fabrics: their tables, the three ways of balancing, outages, and what the report makes of them.

use crate::support::{STAR, example, examples, page, run, run_and_capture, scenario, words};
use roce_model::packet::Packet;
use roce_net::fabric::{Captured, FlowStatus, Outcome};
use roce_net::scenario::{End, Scenario, WireId, host_address};
use roce_report::{Finding, Verdict, write_flows};
use roce_spec::time::MICROSECOND;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

const STATIC: &str = "ecmp-static.toml";
const FLOWLET: &str = "ecmp-flowlet.toml";

/// Two routers with two links between them. Wires 4 and 6 go from the source's to the destination's.
const TWIN_LINKS: &str = r#"
design = "8x25g"
balancing = "ecmp"
nic.timeout = "200us"
switch.s.count = 2
host.h.count = 2
link.hosts.between = ["h", "s"]
link.one.between = ["s0", "s1"]
link.two.between = ["s0", "s1"]
flow.f = { from = "h0", to = "h1", size = "250KB", count = 8 }
"#;

/// The finding on the load, and the advice.
fn findings(scenario: &Scenario, outcome: &Outcome) -> [Finding; 2] {
    Verdict::new(scenario, outcome).findings.split_off(2).try_into().unwrap()
}

fn flows_on(outcome: &Outcome, wire: WireId) -> usize {
    outcome.wires[wire.0].load.as_ref().map_or(0, |load| load.flows.len())
}

fn late_frames(outcome: &Outcome) -> &[u64] {
    &outcome.trace.reordering.as_ref().unwrap().of_flow
}

#[test]
fn the_two_examples_differ_in_one_word() {
    let [fixed, flowlet] = [STATIC, FLOWLET].map(|name| std::fs::read_to_string(examples().join(name)).unwrap());
    assert_eq!(fixed.replace("balancing = \"ecmp\"", "balancing = \"flowlet\""), flowlet);
}

#[test]
fn flowlets_finish_a_fifth_sooner_than_ecmp_over_ten_seeds() {
    // For each example: the mean and the last completion time in ms, and the seeds in which flows collided.
    let [fixed, flowlet] = [STATIC, FLOWLET].map(|name| {
        let (mut mean, mut last, mut collided) = (0.0, 0.0, 0);
        for seed in 1..=10 {
            let scenario = example(name, &format!("seed={seed}"));
            let outcome = run(&scenario);
            let times: Vec<f64> = outcome.flows.iter().map(|flow| flow.completion().unwrap() as f64 / 1e9).collect();
            mean += times.iter().sum::<f64>() / times.len() as f64 / 10.0;
            last += times.into_iter().fold(0.0, f64::max) / 10.0;
            let shared = scenario.wires().any(|wire| flows_on(&outcome, wire) > 1);
            let [load, advice] = findings(&scenario, &outcome).map(|finding| finding.answer);
            let expected = if shared { ["Flows collided", "Balance by load"] } else { ["Yes", "Nothing"] };
            assert_eq!([load, advice], expected, "{name}, seed {seed}");
            assert_eq!(
                (outcome.totals().roce_drops, late_frames(&outcome).iter().sum()),
                (0, 0),
                "{name}, seed {seed}"
            );
            collided += u32::from(shared);
        }
        println!("{name}: mean {mean:.2} ms, last {last:.2} ms, collisions with {collided} of 10 seeds");
        (mean, last, collided)
    });
    assert!(flowlet.0 <= 0.8 * fixed.0 && flowlet.1 <= 0.8 * fixed.1, "{flowlet:?} against {fixed:?}");
    assert!(fixed.2 >= 9 && flowlet.2 == 0, "{flowlet:?} against {fixed:?}");
}

#[test]
fn routers_know_every_shortest_path_and_share_a_design() {
    let fabric = example(STATIC, "");
    let widths: Vec<usize> = fabric.stages(&fabric.flows[0]).iter().map(BTreeSet::len).collect();
    assert_eq!(widths, [1, 4, 4, 1]);
    let ports = [0, 2].map(|switch| Vec::from_iter(fabric.switches[switch].routes.ports_to(4).iter()));
    assert_eq!(ports, [vec![4, 5, 6, 7], vec![1]]);
    assert!(fabric.switches.iter().all(|switch| Arc::ptr_eq(&switch.design, &fabric.switches[0].design)));
}

#[test]
fn hosts_are_dealt_out_to_a_group_of_switches() {
    for between in ["['h','s']", "['s','h']"] {
        let fabric = scenario(TWIN_LINKS, &format!("host.h.count=4 link.hosts.between={between}"));
        let ports: Vec<End> = fabric.hosts.iter().map(|host| fabric.receiver(host.wire)).collect();
        assert_eq!(ports, [(0, 0), (0, 1), (1, 0), (1, 1)].map(|(switch, port)| End::Port { switch, port }));
    }
}

#[test]
fn bad_routed_scenarios_are_refused_with_the_cause() {
    for (overrides, cause) in [
        ("balancing=hash", "\"flowlet\""),
        ("flow.f.via=['s0','s1']", "routers choose their own paths"),
        ("host.h.count=3", "2 switches cannot share 3 evenly"),
    ] {
        let error = roce_scenario::parse("test.toml", TWIN_LINKS, &words(overrides)).map(drop).expect_err(overrides);
        assert!(error.to_string().contains(cause), "{overrides}: {error}");
    }
}

#[test]
fn each_router_takes_one_from_the_ttl_and_the_last_addresses_the_host() {
    let fabric = scenario(TWIN_LINKS, "flow.f.size=3KB flow.t={kind='tcp',from='h0',to='h1',size=9000}");
    let (outcome, frames) = run_and_capture(&fabric);
    assert_eq!(outcome.totals().flows_unfinished, 0);
    let seen = |wires: &[usize]| -> BTreeSet<(u8, bool)> {
        let describe = |Captured { frame, .. }: &Captured| {
            (frame.bytes_at::<1>(22)[0], Packet::read(frame).unwrap().0.destination == host_address(1))
        };
        frames.iter().filter(|captured| wires.contains(&captured.wire.0)).map(describe).collect()
    };
    assert_eq!([seen(&[0]), seen(&[4, 6]), seen(&[3])], [(64, false), (63, false), (62, true)].map(|one| [one].into()));
}

/// With one hash in every switch, the flows that took a first link would all take the first link again.
#[test]
fn switches_in_a_row_split_flows_independently() {
    let row = "switch.m={} link.one.between=['s0','m'] link.two.between=['s0','m'] link.three.between=['m','s1'] \
               link.four.between=['m','s1'] flow.f.size=1 flow.f.count=1000";
    let outcome = run(&scenario(TWIN_LINKS, row));
    let flows = |wire: usize| outcome.wires[wire].load.as_ref().unwrap().flows.keys().collect::<BTreeSet<_>>();
    for (first, second) in [(4, 8), (4, 10), (6, 8), (6, 10)] {
        let both = flows(first).intersection(&flows(second)).count();
        assert!((200..=300).contains(&both), "{both} of 1,000 flows took wires {first} and {second}");
    }
}

#[test]
fn the_report_names_the_flows_that_collided() {
    let fabric = example(STATIC, "flow.exchange.size=1MB");
    let outcome = run(&fabric);
    let [load, _] = findings(&fabric, &outcome);
    let named = |wire: WireId| {
        let (from, to) = (fabric.name(fabric.sender(wire)), fabric.name(fabric.receiver(wire)));
        load.details[0].contains(&format!("filled {from} → {to} "))
    };
    let wire = fabric.wires().find(|&wire| named(wire)).unwrap();
    let flows = &outcome.wires[wire.0].load.as_ref().unwrap().flows;
    assert!(flows.len() > 1 && flows.keys().take(3).all(|&flow| load.details[0].contains(&fabric.flow_name(flow))));
    assert!(!load.details.concat().contains("→ leaf"), "flows that go on together collide only once: {load:?}");
    let page = page(&fabric, &outcome, &[]);
    let uplinks = page.split_once("Load on each uplink").unwrap().1.split_once("</figure>").unwrap().0;
    assert_eq!(uplinks.matches("<title>leaf").count(), 8);
    assert!(page.contains("No frame arrived out of order.") && !page.contains("NaN"));
}

#[test]
fn a_burst_of_small_flows_is_no_collision() {
    let fabric = example(STATIC, "flow.exchange.size=16KB flow.exchange.stagger=0 flow.exchange.count=10");
    assert_eq!(findings(&fabric, &run(&fabric))[0].answer, "Yes");
}

/// The late frames of a fabric's only flow, from the IP identifications in a capture of its last wire.
fn late_in_capture(frames: &[Captured], wire: usize) -> u64 {
    let mut newest = 0;
    let arrivals = frames.iter().filter(|captured| captured.wire.0 == wire);
    let late = arrivals.filter_map(|captured| Packet::read(&captured.frame)).filter(|(l2l3, _)| {
        newest = l2l3.identification.max(newest);
        l2l3.identification < newest
    });
    late.count() as u64
}

#[test]
fn spraying_reorders_and_the_report_says_so() {
    let fabric = scenario(TWIN_LINKS, "balancing=spray link.two.length=200m flow.f.count=1 flow.f.size=100KB");
    let (outcome, frames) = run_and_capture(&fabric);
    let late = late_in_capture(&frames, 3);
    assert!(late > 0 && outcome.flows[0].retransmitted_frames > 0 && outcome.totals().flows_unfinished == 0);
    assert_eq!(late_frames(&outcome), [late]);
    let answers = findings(&fabric, &outcome).map(|finding| finding.answer);
    assert_eq!(answers, ["Yes, out of order", "Keep frames in order"]);
    assert!(page(&fabric, &outcome, &[]).contains("frames of 1 flow arrived out of order"));
    let mut text = Vec::new();
    write_flows(&fabric, &outcome, &mut text).unwrap();
    let text = String::from_utf8(text).unwrap();
    let last_cells: Vec<&str> = text.lines().filter_map(|row| row.rsplit(',').next()).collect();
    assert_eq!(last_cells, ["reordered_frames", &late.to_string()]);
}

#[test]
fn loss_is_not_taken_for_reordering() {
    let outcome = run(&scenario(TWIN_LINKS, "link.one.loss=2% link.two.corruption=2% link.two.length=200m"));
    assert!(outcome.flows.iter().all(|flow| flow.retransmitted_frames > 0), "{:?}", outcome.flows);
    assert_eq!(late_frames(&outcome), [0; 8]);
}

#[test]
fn an_outage_is_routed_around_in_every_mode() {
    for mode in ["ecmp", "flowlet", "spray"] {
        let (outcome, frames) =
            run_and_capture(&scenario(TWIN_LINKS, &format!("balancing={mode} link.one.outages={{start='100us'}}")));
        let mut last_starts = BTreeMap::new();
        last_starts.extend(frames.iter().map(|captured| (captured.wire.0, captured.start)));
        assert!((90..=101).contains(&(last_starts[&4] / MICROSECOND)), "{mode}: {last_starts:?}");
        assert_eq!((flows_on(&outcome, WireId(6)), outcome.totals().flows_unfinished), (8, 0), "{mode}");
    }
}

#[test]
fn one_router_has_nothing_to_balance_and_an_island_stays_unreachable() {
    let island =
        "balancing=flowlet switch.t={} host.x={} link.x.between=['x','t'] flow.g={from='client0',to='x',size=1}";
    let fabric = scenario(STAR, island);
    let outcome = run(&fabric);
    assert_eq!((outcome.flows[2].status, outcome.totals().flows_unfinished), (FlowStatus::Unreachable, 1));
    assert_eq!(findings(&fabric, &outcome)[0].answer, "Not tested");
}
