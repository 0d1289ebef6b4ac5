//! Selective repeat, spraying and trimming, and the congestion controls that act on ACKs.

use crate::collectives::right;
use crate::support::{example, run, scenario, words};
use roce_net::fabric::Outcome;
use roce_spec::counters::Counter;
use roce_spec::time::{MICROSECOND, Picos};

const FABRIC: &str = "topology = { kind = 'leaf-spine', hosts = 16, hosts_per_leaf = 8, length = '100m' }";
const INCAST: &str = "flow.f={from='rack1',to='host0',size='2MB'}";

fn last_end(outcome: &Outcome) -> Picos {
    outcome.flows.iter().map(|flow| flow.start.unwrap() + flow.completion().unwrap()).max().unwrap()
}

fn resent(outcome: &Outcome) -> u64 {
    outcome.flows.iter().map(|flow| flow.retransmitted_frames).sum()
}

#[test]
fn irn_sends_again_only_what_was_lost_where_go_back_n_sends_a_round_trip() {
    let [rc, irn] = ["rc", "irn"].map(|transport| {
        let keys = format!("nic.transport={transport} nic.timeout=50us topology.loss=0.1%");
        run(&scenario(FABRIC, &format!("flow.f={{from='host0',to='host8',size='10MB'}} {keys}")))
    });
    let lost: u64 = irn.wires.iter().map(|wire| wire.lost).sum();
    assert!(resent(&irn) > 20 && resent(&irn) <= lost && resent(&rc) > 30 * resent(&irn));
    assert!(irn.flows[0].delivered_bytes == 10_000_000 && last_end(&irn) < last_end(&rc));
}

#[test]
fn a_collective_gets_every_element_right_from_packets_that_come_in_any_order() {
    for keys in ["nic.transport=uet", "nic.transport=irn nic.timeout=50us", "nic.congestion=hpcc nic.timeout=50us"] {
        for operation in ["all-reduce", "all-to-all"] {
            let collective = format!("collective.c={{workers='host',size='500KB',operation='{operation}'}}");
            let (_, outcome) = right(&scenario(FABRIC, &format!("{collective} topology.loss=1% {keys}")));
            assert!(resent(&outcome) > 50, "{keys}");
        }
    }
}

#[test]
fn an_incast_without_pfc_is_trimmed_and_each_trim_is_sent_again_once() {
    let outcome = run(&scenario(FABRIC, &format!("{INCAST} nic.congestion=nscc")));
    let totals = outcome.totals();
    assert!(totals.trimmed > 100 && resent(&outcome) == totals.trimmed, "{totals:?}");
    assert_eq!((totals.discards.total(), totals.pfc_pause_sent, totals.cnp_received), (0, 0, 0));
    // The frames of 16 MB take 1,382 µs.
    assert!((1382 * MICROSECOND..1450 * MICROSECOND).contains(&last_end(&outcome)), "{}", last_end(&outcome));
}

#[test]
fn hosts_that_know_nothing_of_trimming_take_a_trimmed_frame_for_a_lost_one() {
    for kind in ["write", "read", "tcp"] {
        let trim = "lossless=[] trim.priorities=[0,3] priority.0.limit=20KB priority.3.limit=20KB";
        let outcome =
            run(&scenario(FABRIC, &format!("{INCAST} flow.f.size=100KB flow.f.kind={kind} nic.retries=99 {trim}")));
        assert!(outcome.totals().trimmed > 0 && resent(&outcome) >= outcome.totals().trimmed, "{kind}");
        assert!(outcome.flows.iter().all(|flow| flow.completion().is_some() && flow.delivered_bytes == 100_000));
    }
}

#[test]
fn hpcc_keeps_the_queue_of_an_incast_near_empty_and_its_link_near_full() {
    let outcome = run(&scenario(FABRIC, &format!("{INCAST} nic={{congestion='hpcc',telemetry=true}}")));
    let last_hops = outcome.trace.hops.iter().filter(|(route, _)| route.ports().len() == 3);
    let [frames, bytes] = last_hops.fold([0, 0], |[frames, bytes], (_, it)| [frames + it.frames, bytes + it.sums[1]]);
    // The first round trip queues seven windows of 100 KB.
    assert!(frames == 8 * 1954 && bytes / frames < 20_000, "{bytes} in {frames}");
    // With three hops' telemetry the frames take 1,502 µs, and it aims at 95%.
    assert!((1502 * MICROSECOND..1700 * MICROSECOND).contains(&last_end(&outcome)), "{}", last_end(&outcome));
    assert_eq!(outcome.switches.iter().map(|switch| switch.sum(Counter::TxPause)).sum::<u64>(), 0);
}

#[test]
fn spraying_is_quickest_in_the_example_and_loses_least_to_a_failed_link() {
    let small = "collective.experts.size=2MiB collective.gradients.size=2MiB";
    let [dcqcn, nscc] = ["dcqcn", "nscc"].map(|congestion| {
        let step = |start| {
            example("transports.toml", &format!("{small} nic.congestion={congestion} failure.uplink.start={start}"))
        };
        ["1s", "100us"].map(|start| last_end(&run(&step(start))))
    });
    assert!(nscc[0] < dcqcn[0] && nscc[1] - nscc[0] < (dcqcn[1] - dcqcn[0]) / 2, "{nscc:?} {dcqcn:?}");
}

#[test]
fn a_congestion_control_that_would_get_no_news_is_refused() {
    for (keys, cause) in [
        ("nic.congestion=timely flow.f.kind=read", "TIMELY needs a host's ACKs"),
        ("nic.congestion=hpcc design=32x100g", "is no transit hop"),
        ("nic.congestion=hpcc mtu=1100", "with INT, frames of 1162 bytes"),
    ] {
        let error = roce_scenario::parse("own", FABRIC, &words(&format!("{INCAST} {keys}"))).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}
