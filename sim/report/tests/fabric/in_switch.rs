//! All-reduce in the switch, between hosts that know nothing but RC.

use crate::collectives::{failure, inputs, meddle, refusal, right, three, types_and_operators, words_on};
use crate::support::{example, roce_on, run, run_and_capture};
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use roce_model::packet::roce::Opcode;
use roce_net::fabric::{Ending, FlowStatus};
use roce_net::scenario::Scenario;
use roce_report::Verdict;
use roce_spec::time::{MICROSECOND, MILLISECOND};

const ENGINE: &str = "aggregation.mac=02:00:00:00:00:64 aggregation.ip=192.0.2.100 aggregation.workers=4 \
                      aggregation.groups=2 aggregation.slots=16 aggregation.mtu=1024 .algorithm=switch";

fn in_switch(overrides: &str) -> Scenario {
    three(&format!("{ENGINE} {overrides}"))
}

#[test]
fn the_switch_is_sooner_than_the_ring_and_keeps_every_link_busy() {
    let [ring, switch] = ["allreduce-ring.toml", "allreduce-switch.toml"].map(|name| example(name, ""));
    let work = |scenario: &Scenario| {
        let collective = &scenario.collectives[0];
        (collective.bytes, collective.element, collective.members.clone(), scenario.hosts[0].nic.clone())
    };
    assert_eq!(work(&ring), work(&switch));
    assert_eq!((switch.hosts.len(), switch.hosts[0].nic.path_mtu_bytes), (8, 1024));
    let (by_ring, (by_switch, outcome)) = (right(&ring).0, right(&switch));
    let gain = by_ring.time.unwrap() as f64 / by_switch.time.unwrap() as f64;
    assert!((1.6..1.76).contains(&gain), "{gain}");
    assert!((0..8).flat_map(|rank| by_switch.busy(rank).unwrap()).all(|share| share > 0.9), "{by_switch:?}");
    assert!(outcome.flows.iter().all(|flow| flow.retransmitted_frames == 0));
    assert_eq!(by_switch.checked_elements(), 8 << 20);
}

#[test]
fn every_type_and_operator_is_right_by_send_and_by_write() {
    for (element, keys) in types_and_operators() {
        for kind in ["send", "write"] {
            let (result, _) = right(&in_switch(&format!("{keys} .kind={kind} .message=5000")));
            assert_eq!(result.checked_elements(), 3 * 30_004 / element.bytes() as u64, "{keys}");
            assert!(result.workers.iter().all(|worker| worker.refused_frames == 0), "{keys}");
        }
    }
}

#[test]
fn the_sum_is_in_rank_order_whoever_comes_first() {
    for late in ["w0", "w1", "w2"] {
        let scenario = in_switch(&format!(".size=4000 .late.{late}=20us"));
        let [a, b, c] = inputs(&scenario);
        assert_eq!(words_on(&scenario, 2), Vec::from_iter(b.iter().map(|value| value.to_bits())));
        assert_eq!(words_on(&scenario, 3), Vec::from_iter((0..1000).map(|i| (a[i] + b[i] + c[i]).to_bits())));
    }
}

#[test]
fn a_worker_keeps_to_half_the_slots_and_gets_back_what_it_sent() {
    let (_, frames) = run_and_capture(&in_switch(".late.w2=50us .message=4096"));
    let data = |wire| roce_on(wire, &frames).into_iter().filter(|(_, packet)| packet.opcode != Opcode::Acknowledge);
    assert_eq!(data(0).filter(|&(start, _)| start < 50 * MICROSECOND).count(), 8);
    let shapes = |wire| Vec::from_iter(data(wire).map(|(_, packet)| (packet.psn, packet.opcode, packet.payload_bytes)));
    assert_eq!(shapes(0), shapes(1));
}

#[test]
fn long_cables_need_more_slots_and_the_report_says_so() {
    for (slots, advice, shares) in [(16, "Widen the window", 0.2..0.5), (128, "Nothing", 0.95..1.0)] {
        let scenario = in_switch(&format!(".size=1MB link.l.length=300m aggregation.slots={slots}"));
        let (result, outcome) = right(&scenario);
        assert!(shares.contains(&result.busy(0).unwrap()[0]), "{result:?}");
        assert_eq!(Verdict::new(&scenario, &outcome).findings.last().unwrap().answer, advice);
    }
}

#[test]
fn rnr_naks_keep_workers_alive_for_a_straggler_far_beyond_their_retries() {
    let (result, _) = right(&in_switch(".late.w1=50ms"));
    assert!((50 * MILLISECOND..51 * MILLISECOND).contains(&result.time.unwrap()));
    // One comes after each wait of 0.64 ms.
    let naks = Vec::from_iter(result.workers.iter().map(|worker| worker.rnr_naks));
    assert!(matches!(naks[..], [70..80, 0..3, 70..80]), "{naks:?}");
}

#[test]
fn an_rnr_nak_restores_no_retry() {
    // The first try gets no answer. Each outage costs another, and RNR NAKs come between them.
    let status = |outages: u64| {
        let list = Vec::from_iter((1..=outages).map(|index| format!("{{start='{}ms',duration='700us'}}", 5 * index)));
        let keys =
            format!(".size=1000 .late.w1=30ms nic.timeout=1ms nic.retries=4 link.l.outages=[{}]", list.join(","));
        run(&in_switch(&keys)).flows[0]
    };
    assert!(status(3).timeouts == 4 && status(3).completion().is_some(), "{:?}", status(3));
    assert_eq!((status(4).timeouts, status(4).status), (5, FlowStatus::RetriesSpent));
}

#[test]
fn a_dead_worker_stops_its_own_group_and_no_other() {
    for dies in ["0us", "5us"] {
        let other = "collective.d.workers=[\"w0\",\"w2\"] collective.d.algorithm=switch collective.d.size=500KB";
        let scenario = in_switch(&format!(".dead.w1={dies} .timeout=3ms {other}"));
        let outcome = run(&scenario);
        let text = failure(&scenario, &outcome);
        assert!(text.starts_with("`c` did not finish. Dead: w1."), "{text}");
        assert_eq!(outcome.ending, Ending::FlowsEnded);
        assert!(outcome.collectives.iter().all(|result| result.wrong_elements() == 0));
        assert!(outcome.collectives[1].time.unwrap() < 250 * MICROSECOND, "{:?}", outcome.collectives[1]);
    }
}

#[test]
fn a_wrong_result_fails_the_run() {
    let scenario = in_switch("");
    let text = failure(&scenario, &meddle(&scenario, 2, true));
    assert!(text.starts_with("`c` has 1 wrong element among 22,503: at w0, element 514 is 0x"), "{text}");
}

/// `ROCE_SWITCH_COLLECTIVES` asks for more runs than the usual.
#[test]
fn random_runs_with_loss_stragglers_and_other_traffic_are_right() {
    let mut resent = 0;
    for seed in 0..std::env::var("ROCE_SWITCH_COLLECTIVES").map_or(150, |count| count.parse().unwrap()) {
        let mut random = rand_pcg::Pcg64Mcg::seed_from_u64(seed);
        let (size, message) = (2 * random.random_range(1..40_000), 2 * random.random_range(100..5000));
        let mut keys = format!("seed={seed} nic.retries=30 .type=bf16 .size={size} .message={message}");
        for (key, choices) in [
            ("host.w.count", &["2", "3", "4"][..]),
            ("aggregation.slots", &["2", "4", "16", "64"]),
            ("nic.path_mtu", &["256", "1024"]),
            ("nic.ack_every", &["1", "4", "64"]),
            ("nic.timeout", &["10us", "100us"]),
            ("link.l.loss", &["0", "0.5%", "2%", "5%"]),
            ("link.l.corruption", &["0", "1%"]),
            ("link.l.length", &["1m", "100m"]),
            ("balancing", &["off", "ecmp"]),
            (".kind", &["send", "write"]),
            (".window", &["1", "2", "8", "32"]),
            (".late.w1", &["0us", "3us", "2ms"]),
            ("flow.f.size", &["1", "300KB"]),
        ] {
            keys += &format!(" {key}={}", choices.choose(&mut random).unwrap());
        }
        println!("{keys}");
        let (result, outcome) = right(&in_switch(&format!("{keys} flow.f.from=w flow.f.to=w0")));
        assert!(result.workers.iter().all(|worker| worker.refused_frames == 0));
        resent += outcome.flows.last().unwrap().retransmitted_frames;
    }
    assert!(resent > 100);
}

#[test]
fn what_the_engine_cannot_do_is_refused_with_its_cause() {
    assert!(refusal(".algorithm=switch").contains("s has no aggregation engine"));
    for (overrides, cause) in [
        (".operation=all-gather", "s does no all-gather"),
        (".operation=all-to-all", "this algorithm does no all-to-all"),
        (".operation=reduce .kind=send", "a switch does no reduce by SEND"),
        ("switch.s.count=3", "no switches lead from w0 to w1"),
        ("switch.s.count=3 link.m.between=[\"s\",\"s\"]", "s1 leaves trees out"),
        ("host.w.count=5", "there are 5 workers, and a group of s takes 4"),
        ("aggregation.types=int32", "s leaves fp32 out"),
        ("nic.path_mtu=2048", "the path MTU is 2048 bytes, and a slot of s holds 1024"),
        ("aggregation.groups=1 collective.d={workers=\"w\",algorithm=\"switch\",size=4}", "every group of s is taken"),
        (".window=0", "out of range"),
    ] {
        let text = refusal(&format!("{ENGINE} {overrides}"));
        assert!(text.contains(cause), "{overrides}: {text}");
    }
}
