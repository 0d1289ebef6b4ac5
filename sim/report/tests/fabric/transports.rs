//! WRITE, SEND, READ and TCP: what they put on the wire, and how they recover.

use crate::support::{PAIR, STAR, roce_on, run, run_and_capture, scenario};
use rand::SeedableRng;
use rand::seq::IndexedRandom;
use rand_pcg::Pcg64Mcg;
use roce_model::packet::roce::{Opcode, Place, SYNDROME_SEQUENCE_ERROR};
use roce_net::fabric::FlowStatus;
use roce_spec::time::{MICROSECOND, MILLISECOND, NANOSECOND};

const KINDS: [&str; 4] = ["write", "send", "read", "tcp"];

#[test]
fn a_lone_write_takes_the_time_worked_out_by_hand() {
    // 1,122 + 1,106 + 538 wire bytes less the last gap, a 74-byte ACK, and each way 1 us and a NIC.
    let outcome = run(&scenario(PAIR, "flow.f.size=2501 link.l.length=198m"));
    let expected = (1122 + 1106 + 538 - 12 + 74) * 800 + 2 * (MICROSECOND + 450 * NANOSECOND);
    assert_eq!(outcome.flows[0].status, FlowStatus::Finished { completion: expected, ideal: expected });
}

#[test]
fn a_lone_flow_through_a_switch_is_hardly_slowed() {
    for kind in KINDS {
        let outcome = run(&scenario(STAR, &format!("flow.f.from=client0 flow.f.kind={kind}")));
        assert!((1.0..1.01).contains(&outcome.flows[0].slowdown().unwrap()), "{kind}: {:?}", outcome.flows);
    }
}

#[test]
fn messages_are_cut_into_packets_with_the_right_opcodes() {
    use Place::{First, Last, Middle, Only};
    let kinds =
        [("write", Opcode::Write as fn(Place) -> Opcode), ("send", Opcode::Send), ("read", Opcode::ReadResponse)];
    for (kind, opcode) in kinds {
        let overrides = format!("flow.f.kind={kind} flow.f.size=2507 flow.f.message=2500");
        let (_, frames) = run_and_capture(&scenario(PAIR, &overrides));
        let sent: Vec<_> = roce_on(0, &frames).iter().map(|(_, p)| (p.opcode, p.psn, p.payload_bytes)).collect();
        let expected = [(First, 0, 1024), (Middle, 1, 1024), (Last, 2, 452), (Only, 3, 7)];
        assert_eq!(sent, expected.map(|(place, psn, bytes)| (opcode(place), psn, bytes)), "{kind}");
    }
}

#[test]
fn every_kind_delivers_each_byte_once_whatever_is_lost() {
    let faults = ["link.l.loss=0.1%", "link.l.loss=5% nic.ack_every=7", "link.l.corruption=10% flow.f.message=3000"];
    for (kind, fault, seed) in
        KINDS.iter().flat_map(|k| faults.iter().flat_map(move |f| (1..=5).map(move |s| (k, f, s))))
    {
        let fault = if *kind == "tcp" { fault.split(' ').next().unwrap() } else { fault };
        let overrides = format!("flow.f.kind={kind} flow.f.size=8000003 link.l.length=500m {fault} seed={seed}");
        let flow = run(&scenario(PAIR, &format!("{overrides} nic.timeout=100us nic.retries=20"))).flows[0];
        assert!(flow.completion().is_some() && flow.retransmitted_frames > 0, "{overrides}: {flow:?}");
        assert_eq!(flow.delivered_bytes, 8_000_003, "{overrides}");
    }
}

#[test]
fn a_gap_sends_the_flow_back_to_the_missing_packet_without_a_timeout() {
    for kind in ["write", "send", "read"] {
        let overrides = format!("flow.f.kind={kind} link.l.length=1km link.l.outages={{start='30us',duration='2us'}}");
        let (outcome, frames) = run_and_capture(&scenario(PAIR, &overrides));
        let data = roce_on(0, &frames);
        let missing = data.iter().find(|(start, _)| start + 885 * NANOSECOND > 30 * MICROSECOND).unwrap().1.psn;
        let jumps: Vec<_> = data.windows(2).filter(|pair| pair[1].1.psn != pair[0].1.psn + 1).collect();
        assert_eq!(jumps.iter().map(|pair| pair[1].1.psn).collect::<Vec<_>>(), [missing], "{kind}");
        let naks = roce_on(1, &frames).into_iter().filter(|(_, p)| p.aeth.syndrome == SYNDROME_SEQUENCE_ERROR);
        assert_eq!(naks.map(|(_, p)| p.psn).collect::<Vec<_>>(), vec![missing; usize::from(kind != "read")], "{kind}");
        let flow = outcome.flows[0];
        assert_eq!(
            (flow.timeouts, flow.retransmitted_frames),
            (0, u64::from(jumps[0][0].1.psn - missing + 1)),
            "{kind}"
        );
    }
}

#[test]
fn a_lost_tail_needs_a_timeout_and_a_dead_link_spends_the_retries() {
    for kind in KINDS {
        let brief = format!("flow.f.kind={kind} flow.f.size=100 link.l.outages={{start=0,duration='1us'}}");
        let flow = run(&scenario(PAIR, &brief)).flows[0];
        assert_eq!((flow.timeouts, flow.completion().unwrap() / MILLISECOND), (1, 4), "{kind}");
        let dead = format!("flow.f.kind={kind} nic.retries=3 link.l.outages={{start='50us'}}");
        let flow = run(&scenario(PAIR, &dead)).flows[0];
        assert_eq!((flow.status, flow.timeouts), (FlowStatus::RetriesSpent, 4), "{kind}");
    }
}

#[test]
fn a_gap_costs_a_retry_which_the_next_ack_restores() {
    let gaps = "link.l.length=1km link.l.outages=[{start='30us',duration='2us'},{start='200us',duration='2us'}]";
    for kind in ["write", "read"] {
        let flow = |retries| run(&scenario(PAIR, &format!("flow.f.kind={kind} nic.retries={retries} {gaps}"))).flows[0];
        assert_eq!((flow(0).status, flow(0).timeouts), (FlowStatus::RetriesSpent, 0), "{kind}");
        assert!(flow(1).completion().is_some(), "{kind}");
    }
}

#[test]
fn flows_of_one_host_share_its_link_and_keep_to_their_rates() {
    for kind in KINDS {
        let flows = run(&scenario(PAIR, &format!("flow.f.kind={kind} flow.f.count=4 flow.f.duration=10ms"))).flows;
        assert!(flows.iter().all(|flow| (2.28..2.4).contains(&flow.goodput_gbps().unwrap())), "{kind}: {flows:?}");
        let flows = run(&scenario(PAIR, &format!("flow.f.kind={kind} flow.f.count=4 flow.f.rate=1G"))).flows;
        assert!(flows.iter().all(|flow| (0.92..0.96).contains(&flow.goodput_gbps().unwrap())), "{kind}: {flows:?}");
    }
}

#[test]
fn a_pause_holds_its_own_priority_for_exactly_its_quanta() {
    let storm = "host.b.storm={start='100us',duration='20ms',interval='1s',priorities=[3]} flow.f.size=10MB";
    let (_, frames) = run_and_capture(&scenario(PAIR, storm));
    let pause = frames.iter().find(|captured| captured.frame.bytes_at(12) == [0x88, 0x08]).unwrap();
    // At 10 Gb/s a host takes 67 quanta to stop.
    let arrival = pause.start + 72 * 800 + 67 * 51_200 + roce_spec::time::cable_delay(5_000);
    let resumed = roce_on(0, &frames).into_iter().find(|&(start, _)| start >= arrival).unwrap().0;
    assert_eq!(resumed - arrival, 65_535 * 51_200);
    for unmoved in ["flow.f.dscp=0", "nic.obey_pause=false"] {
        assert!(run(&scenario(PAIR, &format!("{storm} {unmoved}"))).flows[0].slowdown().unwrap() < 1.001, "{unmoved}");
    }
}

#[test]
fn link_pauses_keep_an_incast_lossless_and_ignoring_pauses_does_not() {
    let totals = |overrides: &str| run(&scenario(STAR, &format!("nic.congestion=none {overrides}"))).totals();
    for pause in ["pause=pfc", "pause=link"] {
        let totals = totals(pause);
        assert!(totals.pfc_pause_sent > 0 && totals.roce_drops + totals.flows_unfinished == 0, "{pause}: {totals:?}");
    }
    assert!(totals("nic.obey_pause=false").drops_lossless > 0);
}

#[test]
fn marks_bring_cnps_no_closer_than_their_interval_for_each_kind() {
    for kind in ["write", "send", "read"] {
        let (outcome, frames) = run_and_capture(&scenario(STAR, &format!("flow.f.kind={kind}")));
        let cnps: Vec<_> = roce_on(1, &frames).into_iter().filter(|(_, packet)| packet.opcode == Opcode::Cnp).collect();
        assert!(cnps.len() > 1 && cnps.len() as u64 == outcome.flows[0].cnps_received, "{kind}");
        assert!(cnps.windows(2).all(|pair| pair[1].0 - pair[0].0 > 49 * MICROSECOND), "{kind}");
    }
}

/// Timeouts shorter than the round trip make answers to an earlier try arrive during a later one.
#[test]
fn random_flows_finish_under_heavy_loss_and_hasty_timeouts() {
    let mut random = Pcg64Mcg::seed_from_u64(3);
    for seed in 0..400 {
        let mut pick = |choices: &[&'static str]| *choices.choose(&mut random).unwrap();
        let kind = pick(&KINDS);
        let message =
            if kind == "tcp" { "flow.f.dscp=0" } else { pick(&["flow.f.message=700", "flow.f.message=9000"]) };
        let overrides = format!(
            "seed={seed} nic.retries=9999 flow.f.count=2 flow.f.kind={kind} {message} flow.f.{} nic.ack_every={} \
             nic.timeout={} link.l.loss={} link.l.length={}",
            pick(&["size=1", "size=1024", "size=150001", "duration=60us"]),
            pick(&["1", "5", "64"]),
            pick(&["3us", "50us"]),
            pick(&["0", "2%", "30%"]),
            pick(&["1m", "2km"]),
        );
        for flow in run(&scenario(PAIR, &overrides)).flows {
            let sound = flow.slowdown().is_some_and(|slowdown| slowdown >= 1.0) && flow.delivered_bytes == flow.bytes;
            assert!(sound, "{overrides}: {flow:?}");
        }
    }
}
