//! Every frame that comes into a switch is forwarded, consumed or in a named discard, and the verdict agrees.
//!
//! The judge is the capture of the links, which knows nothing of the switches' counters.

use crate::support::{STAR, example, page, run, run_and_capture, scenario};
use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::test_runner::RngSeed;
use roce_model::packet::Packet;
use roce_model::packet::pause::Pause;
use roce_net::fabric::Captured;
use roce_report::Verdict;
use roce_report::sweep::{Measures, Point, Sweep};
use roce_spec::counters::Counter;

/// Three sources, and a sink on two switches. Each switch has a monitor on port 1.
const FABRIC: &str = r#"
design = "8x25g"
time_limit = "1500us"
nic.timeout = "60us"
switch = { up = {}, down = {} }
host = { sink = {}, source.count = 3, monitor.count = 2 }
[link]
trunk.between = ["up", "down"]
upper = { between = ["monitor0", "up"], rate = "1Gbps" }
lower = { between = ["monitor1", "down"], rate = "1Gbps" }
sink.between = ["sink", "down"]
source.between = ["source", "up"]
[flow.f]
from = "source"
to = "sink"
size = "60KB"
"#;

const DESIGNS: [&str; 9] = [
    "",
    "pfc.xoff=12KB",
    "design=32x100g ports=6 buffer=4MiB pfc.xoff=20KB",
    "design=4x1g ports=5 buffer=160KiB time_limit=8ms nic.timeout=1ms",
    "pfc.enabled=false buffer=64KiB",
    "pfc.xoff=12KB pfc.headroom=2KB pfc.accept_loss=true",
    "pause=link pfc.xoff=12KB",
    "mtu=1522 priorities=4 pfc.quanta=500",
    "priority.0={kmin=0,kmax='4KB',pmax='50%',wred=true}",
];
const TABLES: [&str; 9] = [
    "",
    "",
    "table.t={when=['roce.valid','bth.psn==7'],do=['drop']}",
    "table.t={when=['tcp.valid','length>1000'],do=['drop']}",
    "table.t={when=['roce.valid','ipv4.id==9'],do=['forward(4)']}",
    "table.t={when=['roce.valid','ipv4.id==9'],do=['drop','mirror(1)']}",
    "table.t={do=['mirror(1)']}",
    "table.t={when=['roce.valid'],do=['priority=0']}",
    "table.t={when=['tcp.valid'],do=['priority=3']}",
];
const TRAFFIC: [&str; 6] = [
    "flow.f.kind=read",
    "flow.f.message=64 flow.f.size=6KB",
    "flow.tcp={kind='tcp',from='source',to='sink',size='40KB'}",
    "nic.congestion=none",
    "link.sink.rate=1G",
    "balancing=ecmp",
];
const FAULTS: [&str; 6] = [
    "link.trunk.loss=1%",
    "link.source.corruption=1%",
    "link.trunk.outages={start='10us',duration='5us'}",
    "link.sink.outages={start='20us'}",
    "host.sink.storm={start='5us',duration='100us'} tick=5us watchdog.detect=20us watchdog.restore=20us",
    "time_limit=30us",
];

fn random_overrides() -> impl Strategy<Value = String> {
    let parts = (select(&DESIGNS[..]), select(&TABLES[..]), subsequence(&TRAFFIC, 0..=3), subsequence(&FAULTS, 0..=2));
    (parts, 1..1000).prop_map(|((design, table, traffic, faults), seed)| {
        format!("{design} {table} {} {} seed={seed}", traffic.join(" "), faults.join(" "))
    })
}

fn is_roce(sent: &&Captured) -> bool {
    matches!(Packet::read(&sent.frame), Some((_, Packet::Roce(_))))
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 300, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn the_account_is_exact_and_no_discard_of_roce_is_called_lossless(overrides in random_overrides()) {
        let fabric = scenario(FABRIC, &overrides);
        let (outcome, frames) = run_and_capture(&fabric);
        let verdict = Verdict::new(&fabric, &outcome);
        for (number, switch) in fabric.switches.iter().enumerate() {
            let totals = outcome.totals_of(number);
            let inward = || switch.wires.iter().map(|wire| &outcome.wires[wire.reverse().0]);
            prop_assert_eq!(totals.frames_in, inward().map(|log| log.frames - log.lost).sum::<u64>());
            prop_assert_eq!(totals.frames_in + totals.frames_added, totals.frames_gone() + totals.frames_queued);
            prop_assert!(overrides.contains("mirror") || totals.frames_added == 0);

            let sent = || frames.iter().filter(|sent| switch.wires.contains(&sent.wire));
            let data_sent = sent().filter(|sent| Pause::read(&sent.frame).is_none()).count() as u64;
            // What leaves after the run has ended is counted, and is on no link.
            prop_assert!(data_sent <= totals.frames_out);
            if !outcome.drained[number] || data_sent < totals.frames_out {
                continue;
            }
            if overrides.contains("do=['mirror") && outcome.switches[number].sum(Counter::DropBacklog) == 0 {
                let refused = [Counter::DropBad, Counter::DropOversize, Counter::RxControl].map(|it| outcome.switches[number].sum(it));
                prop_assert_eq!(totals.frames_added, totals.frames_in - refused.iter().sum::<u64>());
            }
            let arrived = frames.iter().filter(is_roce).filter(|sent| switch.wires.contains(&sent.wire.reverse()));
            let arrived = arrived.count() as u64 - inward().map(|log| log.roce_lost).sum::<u64>();
            let forwarded = sent().filter(is_roce).filter(|sent| sent.wire != switch.wires[1]).count() as u64;
            prop_assert!(forwarded == arrived || !verdict.lossless, "{arrived} RoCE frames in, {forwarded} out");
        }
        let totals = outcome.totals();
        prop_assert_eq!(verdict.lossless, !["No", "No, by choice"].contains(&verdict.findings[0].answer));
        prop_assert!(verdict.lossless || totals.discards.total() > 0);
        prop_assert_eq!(verdict.failure.is_some(), totals.flows_unfinished + totals.lossless_overflows() > 0);
        for (counter, _) in totals.discards.iter() {
            prop_assert!(verdict.findings[0].details.iter().any(|detail| detail.contains(counter.name())));
        }
    }
}

#[test]
fn frames_that_a_table_drops_are_named_in_the_verdict_and_the_report() {
    let fabric = scenario(STAR, "table.t.do=['drop'] flow.f.size=10KB");
    let outcome = run(&fabric);
    let (totals, verdict) = (outcome.totals(), Verdict::new(&fabric, &outcome));
    assert_eq!(Vec::from_iter(totals.discards.iter()), [(Counter::DropTable, totals.frames_in)]);
    assert_eq!((verdict.lossless, verdict.findings[0].answer), (false, "No"));
    let page = page(&fabric, &outcome, &["a <b> warning".into()]);
    assert!(page.contains("<td>s port 1, to client1</td><td>drop_table</td>") && page.contains("a &lt;b&gt; warning"));
}

#[test]
fn dropping_only_lossy_tcp_leaves_a_run_lossless() {
    let tcp = "flow.tcp={kind='tcp',from='client',to='server',size='10KB'} time_limit=2ms";
    for (dscp, lossless) in [(0, true), (26, false)] {
        let fabric = scenario(STAR, &format!("{tcp} flow.tcp.dscp={dscp} table.t={{when=['tcp.valid'],do=['drop']}}"));
        let outcome = run(&fabric);
        assert!(outcome.totals().discards.get(Counter::DropTable) > 0);
        assert_eq!(Verdict::new(&fabric, &outcome).lossless, lossless);
    }
}

#[test]
fn frames_for_a_dead_or_missing_link_are_discards() {
    let dead =
        example("ecmp-static.toml", "flow.exchange.size=100KB failure.x={between=['leaf0','spine0'],start='0us'}");
    for fabric in [dead, scenario(STAR, "table.t.do=['forward(7)'] flow.f.size=10KB")] {
        let outcome = run(&fabric);
        assert!(outcome.totals().discards.get(Counter::DropNoPort) > 0 && !Verdict::new(&fabric, &outcome).lossless);
    }
}

#[test]
fn a_sweeps_table_shows_the_watchdogs_drops_as_its_csv_does() {
    let storm = "host.server.storm={start='5us',duration='100us'} tick=5us watchdog.detect=20us watchdog.restore=20us";
    let fabric = scenario(STAR, &format!("{storm} flow.f.size=100KB"));
    let outcome = run(&fabric);
    let drops = outcome.totals().discards.get(Counter::DropWatchdog).to_string();
    let points = vec![Point { values: Vec::new(), runs: vec![Measures::new(&fabric, &outcome)] }];
    let sweep = Sweep { title: String::new(), keys: Vec::new(), points };
    let csv: Vec<Vec<String>> = sweep.csv().lines().map(|line| line.split(',').map(String::from).collect()).collect();
    let cell = |rows: &[Vec<String>], name: &str| rows[1][rows[0].iter().position(|it| it == name).unwrap()].clone();
    assert_ne!(drops, "0");
    assert_eq!(
        ["Lossless drops", "Discards", "Lossless"].map(|name| cell(&sweep.rows(), name)),
        [&drops, &drops, "no"]
    );
    assert_eq!(["drops_lossless", "discards", "lossless"].map(|name| cell(&csv, name)), [&drops, &drops, "0"]);
}
