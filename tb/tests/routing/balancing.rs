//! How a group spreads packets over its ports, in each mode.

use crate::bench::Bench;
use crate::frames::{Packet, TCP, UDP, next_hop_mac};
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64;
use roce_spec::counters::Counter;
use roce_spec::program::BalanceMode::{self, Ecmp, Flowlet, Spray};
use roce_spec::registers::Register;
use roce_spec::routing::{Group, Route, Target};
use roce_spec::time::MICROSECOND;
use roce_tb::engine::EngineKind::{self, Both, Model};
use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;

const FAR: [&str; 2] = ["203.0.113.9", "2001:db8:2::9"];

fn bench_in(kind: EngineKind, mode: BalanceMode) -> Bench {
    let mut bench = Bench::router(kind, &[]);
    bench.drive(|driver| driver.set_group(&Group { number: 0, ports: vec![1, 2, 3], mode })).unwrap();
    bench
}

/// One frame of each of `count` flows that differ only in their source port.
fn flows(packet: Packet, count: u16) -> impl Iterator<Item = Vec<u8>> {
    (0..count).map(move |flow| packet.with_source_port(49_152 + flow).sent())
}

/// There are `choices` different items, and each occurs within `percent` of its even share.
#[track_caller]
fn assert_even<T: Ord + std::fmt::Debug>(items: &[T], choices: usize, percent: usize) {
    let mut counts = BTreeMap::new();
    items.iter().for_each(|item| *counts.entry(item).or_insert(0_usize) += 1);
    let is_near = |count: &usize| (count * choices).abs_diff(items.len()) * 100 <= items.len() * percent;
    assert!(counts.len() == choices && counts.values().all(is_near), "{counts:?}");
}

#[test]
fn a_thousand_flows_that_differ_only_in_their_source_port_spread_evenly() {
    let mut bench = Bench::router(Both, &[]);
    for address in FAR {
        assert_even(&bench.ports_taken(flows(Packet::to(address), 1000)), 3, 15);
    }
}

#[test]
fn a_thousand_random_flows_spread_evenly_and_each_stays_on_its_port() {
    let (mut bench, mut random) = (Bench::router(Model, &[]), Pcg64::seed_from_u64(1));
    for address in FAR {
        let base = Packet::to(address);
        let flow = |_| Packet {
            source: if base.source.is_ipv4() {
                (10 << 24 | random.random::<u32>() >> 8).to_be_bytes().into()
            } else {
                (1 << 125 | random.random::<u128>() >> 3).to_be_bytes().into()
            },
            protocol: if random.random() { UDP } else { TCP },
            ports: random.random(),
            ..base
        };
        let packets = Vec::from_iter((0..1000).map(flow));
        let ports = bench.ports_taken(packets.iter().map(|packet| packet.sent()));
        assert_even(&ports, 3, 15);
        let later = packets.iter().map(|&packet| Packet { hops: 9, length: 200, ..packet }.sent());
        assert_eq!(bench.ports_taken(later), ports);
    }
}

#[test]
fn every_part_of_a_flows_identity_moves_it() {
    let mut bench = Bench::router(Model, &[]);
    let [ipv4, ipv6] = FAR.map(Packet::to);
    let in_ipv6 = |net, host: u8| IpAddr::from([0x2001, 0xdb8, net, 0, 0, 0, 0, host.into()]);
    let variations: [&dyn Fn(u8) -> Packet; 8] = [
        &|n| Packet { source: [192, 0, 2, n].into(), ..ipv4 },
        &|n| Packet { destination: [203, 0, 113, n].into(), ..ipv4 },
        &|n| Packet { source: in_ipv6(1, n), ..ipv6 },
        &|n| Packet { destination: in_ipv6(2, n), ..ipv6 },
        &|protocol| Packet { protocol, ..ipv4 },
        &|n| Packet { ports: [7, n.into()], ..ipv4 },
        &|n| Packet { protocol: TCP, ports: [n.into(), 7], ..ipv4 },
        &|n| Packet { protocol: TCP, ports: [7, n.into()], ..ipv6 },
    ];
    for vary in variations {
        assert_even(&bench.ports_taken((0..=255).map(|n| vary(n).sent())), 3, 35);
    }
}

#[test]
fn the_fragments_of_a_packet_stay_together() {
    const MORE: u16 = 0x2000;
    let mut bench = Bench::router(Both, &[]);
    for host in 0..16 {
        let packet = Packet { source: [192, 0, 2, host].into(), ..Packet::to(FAR[0]) };
        let pieces = [MORE, MORE | 3, 6].map(|fragment| Packet { fragment, ports: [fragment, 1], ..packet }.sent());
        assert_eq!(BTreeSet::from_iter(bench.ports_taken(pieces)).len(), 1);
    }
}

#[test]
fn three_tiers_with_different_seeds_use_every_path_alike() {
    for (members, ways) in [("[1,2]", 2_usize), ("[1,2,3]", 3)] {
        for seeds in [[0, 1, 2], [1, 0x1_0001, 0x2_0001]] {
            let (group, paths) = (format!("router.group.uplinks.ports={members}"), ways.pow(3));
            let tiers = seeds.map(|seed| {
                let mut bench = Bench::router(Model, &[&group, &format!("router.hash_seed={seed}")]);
                bench.ports_taken(flows(Packet::to(FAR[0]), 300 * paths as u16))
            });
            let taken = Vec::from_iter((0..tiers[0].len()).map(|flow| tiers.each_ref().map(|ports| ports[flow])));
            assert_even(&taken, paths, 25);
        }
    }
}

#[test]
fn a_member_whose_link_is_down_is_skipped_in_every_mode() {
    for mode in [Ecmp, Flowlet, Spray] {
        let mut bench = bench_in(Both, mode);
        let ports_used = |bench: &mut Bench| BTreeSet::from_iter(bench.ports_taken(flows(Packet::to(FAR[0]), 24)));
        assert_eq!(ports_used(&mut bench), [1, 2, 3].into(), "{mode:?}");
        bench.set_link(2, false);
        assert_eq!(ports_used(&mut bench), [1, 3].into(), "{mode:?}");
        bench.set_link(1, false);
        let packet = Packet::to(FAR[1]);
        assert_eq!(bench.copies(0, &packet.sent()), [(3, packet.routed(next_hop_mac(3)))]);
        bench.set_link(3, false);
        assert_eq!(bench.copies(0, &packet.sent()), []);
        assert_eq!(bench.counter(Counter::DropNoPort, 0), 1);
    }
}

#[test]
fn resilient_ecmp_spreads_evenly_and_moves_only_the_flows_of_a_member_that_goes() {
    let mut bench = Bench::router(Model, &["router.resilient=true"]);
    let taken = |bench: &mut Bench| bench.ports_taken(flows(Packet::to(FAR[0]), 1000));
    let before = taken(&mut bench);
    assert_even(&before, 3, 15);
    bench.drive(|driver| driver.set_group(&Group { number: 0, ports: vec![2, 3], mode: Ecmp })).unwrap();
    let without = taken(&mut bench);
    assert!(before.iter().zip(&without).all(|(before, after)| before == after || *before == 1));
    assert_even(&without, 2, 15);
    bench.drive(|driver| driver.set_group(&Group { number: 0, ports: vec![1, 2, 3], mode: Ecmp })).unwrap();
    bench.set_link(1, false);
    assert_eq!(taken(&mut bench), without);
}

#[test]
fn spraying_by_the_queues_gives_a_slow_port_only_what_it_can_send() {
    let share_of_slow_port = |load| {
        let mut bench = Bench::router(Model, &["port.1.shaper=50M", load]);
        bench.drive(|driver| driver.set_group(&Group { number: 0, ports: vec![1, 2], mode: Spray })).unwrap();
        (0..400).for_each(|_| _ = bench.send(0, &Packet { length: 1000, ..Packet::to(FAR[0]) }.sent()));
        400 - bench.departures().iter().filter(|departure| departure.port == 2).count()
    };
    // In the time of 400 frames it sends 20, and it holds a few more.
    let shares = ["router.load=queued", "router.load=sent"].map(share_of_slow_port);
    assert!(matches!(shares, [21..=26, 190..=210]), "{shares:?}");
}

#[test]
fn a_flowlet_moves_only_after_the_gap_and_then_to_the_least_loaded_port() {
    let mut bench = bench_in(Both, Flowlet);
    let gap = bench.design.settings().router.as_ref().unwrap().flowlet_gap;
    let flow = |port, length| Packet { length, ..Packet::to(FAR[0]).with_source_port(port) }.sent();
    let (watched, rival) = (flow(1, 1000), flow(2, 500));
    bench.send(0, &watched);
    bench.send(0, &rival);
    for _ in 0..3 {
        bench.idle(gap - 20 * MICROSECOND);
        bench.send(0, &watched);
    }
    bench.idle(gap);
    bench.send(0, &watched);
    assert_eq!(Vec::from_iter(bench.departures().iter().map(|it| it.port)), [1, 2, 1, 1, 1, 3]);
}

#[test]
fn flows_that_never_idle_keep_their_ports_though_other_groups_share_their_places() {
    let mut bench = bench_in(Both, Flowlet);
    bench.drive(|driver| {
        driver.write(Register::FlowletGap, 0, 0, 1 << 15).unwrap();
        driver.set_group(&Group { number: 0, ports: vec![1, 2], mode: Flowlet }).unwrap();
        driver.set_group(&Group { number: 1, ports: vec![0, 3], mode: Flowlet }).unwrap();
        driver.add_route(&Route { prefix: "198.51.100.0/24".parse().unwrap(), target: Target::Group(1) }).unwrap();
    });
    // About 35 pairs of them meet among the table's 1,024 places. A round takes half the gap.
    let both = || [FAR[0], "198.51.100.9"].into_iter().flat_map(|address| flows(Packet::to(address), 190));
    let first = bench.ports_taken(both());
    assert_even(&first, 4, 25);
    assert_eq!(bench.ports_taken(both()), first);
    for _ in 0..3 {
        // The flows that hold those places have ended, and the others go on.
        assert_eq!(bench.ports_taken(both().skip(190)), first[190..]);
        bench.idle(100 * MICROSECOND);
    }
}

#[test]
fn spraying_evens_out_the_bytes_of_one_flow() {
    let mut bench = bench_in(Both, Spray);
    assert_even(&bench.ports_taken((0..300).map(|_| Packet::to(FAR[0]).sent())), 3, 2);
    // Taking turns would give one port all the long frames.
    for length in [600, 60, 60].repeat(100) {
        bench.send(0, &Packet { length, ..Packet::to(FAR[0]) }.sent());
    }
    let bytes = bench.departures().into_iter().flat_map(|it| vec![it.port; it.frame.length() as usize]);
    assert_even(&Vec::from_iter(bytes), 3, 10);
}
