//! Trees, broadcast, all-to-all, several rings and queue pairs, groups, and the links inside servers.

use crate::collectives::{failure, meddle, refusal, right, three};
use crate::support::{capture_on_threads, run, scenario};
use roce_model::Model;
use roce_net::fabric::Outcome;
use roce_net::scenario::Scenario;
use roce_spec::time::NANOSECOND;

const SERVERS: &str = r#"
topology = { kind = "rail-optimised", servers = 3, rails = 3, spines = 2 }
collective.c = { workers = "server", size = 36_000 }
"#;

fn spine_frames(scenario: &Scenario, outcome: &Outcome) -> u64 {
    let between_switches = scenario.wires().filter(|wire| scenario.links[wire.link()].joins_switches());
    between_switches.map(|wire| outcome.wires[wire.0].frames).sum()
}

#[test]
fn every_schedule_checks_every_element_at_any_size_under_loss() {
    for (workers, elements) in [(2, 1), (3, 7), (6, 3000), (7, 20_001)] {
        let shared = (workers - 1) * workers * u64::div_ceil(elements, workers);
        for (keys, checked) in [
            (".algorithm=tree", workers * elements),
            (".algorithm=tree .rings=2 .queue_pairs=3", workers * elements),
            (".rings=3 .queue_pairs=2", workers * elements),
            (".operation=reduce-scatter .rings=2", elements),
            (".operation=all-gather .queue_pairs=2", (workers - 1) * elements),
            (".operation=broadcast .rings=2", (workers - 1) * elements),
            (".operation=all-to-all .queue_pairs=2", shared),
        ] {
            let keys = format!("{keys} host.w.count={workers} .type=bf16 .size={} link.l.loss=1%", 2 * elements);
            assert_eq!(right(&three(&keys)).0.checked_elements(), checked, "{keys}");
            assert_eq!(run(&three(&keys)).flows, run(&three(&format!("{keys} .payloads=false"))).flows, "{keys}");
        }
    }
}

#[test]
fn a_wrong_bit_or_a_dead_worker_fails_any_schedule() {
    for keys in [".algorithm=tree", ".operation=all-to-all", ".operation=broadcast .workers=[\"w1\",\"w0\",\"w2\"]"] {
        let scenario = three(&format!("{keys} .type=int32"));
        assert!(failure(&scenario, &meddle(&scenario, 1, true)).contains("wrong element"), "{keys}");
        let scenario = three(&format!("{keys} .dead.w2=1us .timeout=2ms"));
        assert!(failure(&scenario, &run(&scenario)).contains("Dead: w2"), "{keys}");
    }
}

#[test]
fn large_vectors_fill_the_links_and_small_ones_go_sooner_by_tree() {
    // 1,024 bytes of payload take 1,106 on the wire, and their ACK 86 the other way.
    let full = 25.0 / 8.0 * 1024.0 / 1192.0;
    // In the trees a worker sends the vector twice, where in a ring of eight it sends it 1.75 times.
    for (keys, limit) in [
        (".operation=broadcast", full),
        (".operation=all-to-all", full),
        (".queue_pairs=4", full),
        (".algorithm=tree", full * 1.75 / 2.0),
    ] {
        let scenario =
            three(&format!("host.w.count=8 .size=4MiB .payloads=false nic={{timeout='4ms',congestion='none'}} {keys}"));
        let bandwidth = scenario.collectives[0].bus_bandwidth(right(&scenario).0.time.unwrap());
        assert!((0.9 * limit..1.06 * limit).contains(&bandwidth), "{keys}: {bandwidth} for {limit}");
    }
    let time = |algorithm| {
        right(&three(&format!("design=32x100g host.w.count=32 .size=128 .algorithm={algorithm}"))).0.time.unwrap()
    };
    // 62 steps and the last ACK, against 5 up, 5 down and that.
    assert!((5.0..6.0).contains(&(time("ring") as f64 / time("tree") as f64)));
}

#[test]
fn groups_take_every_so_many_workers() {
    let scenario = three("host.w.count=8 .group_size=2 .group_stride=2 .late.w6=1ms iterations=2");
    let hosts = scenario.collectives.iter().map(|group| [0, 1].map(|rank| group.members[rank].host));
    assert_eq!(Vec::from_iter(hosts), [[0, 2], [1, 3], [4, 6], [5, 7]].repeat(2));
    let late = right(&scenario).1.collectives.into_iter().map(|group| group.time.unwrap() > 1_000_000 * NANOSECOND);
    assert_eq!(Vec::from_iter(late), [false, false, true, false].repeat(2));
    for (keys, cause) in [
        (".group_size=2", "3 workers do not make whole groups of 2"),
        (".group_stride=3", "whole groups of 2 that are 3 apart"),
        (".algorithm=tree .operation=broadcast", "does no broadcast"),
        (".algorithm=ring .operation=all-to-all", "write `algorithm = \"direct\"`"),
        (".operation=all-to-all .rings=2", "has no such key"),
    ] {
        assert!(refusal(keys).contains(cause), "{keys}: {}", refusal(keys));
    }
}

#[test]
fn collectives_of_whole_servers_stay_on_their_rails_on_any_number_of_threads() {
    for keys in ["rings=3", "algorithm=tree", "operation=all-to-all", "operation=broadcast", "operation=all-gather"] {
        let fabric = scenario(SERVERS, &format!("collective.c.{keys}"));
        let (_, outcome) = right(&fabric);
        assert_eq!(spine_frames(&fabric, &outcome), 0, "{keys}");
        let engines = fabric.switches.iter().map(|switch| Box::new(Model::new(&switch.design)) as _);
        assert!(capture_on_threads(&fabric, engines.collect(), 3).0 == outcome, "{keys}");
        let apart = scenario(SERVERS, &format!("collective.c.{keys} topology.server_rate=off"));
        assert!(spine_frames(&apart, &right(&apart).1) > 0, "{keys}");
    }
}

#[test]
fn a_servers_hosts_share_the_rate_of_the_one_that_they_send_to() {
    let flows = "flow.f={from=['server0-rail1','server0-rail2'],to='server0-rail0',size='4096KiB',kind='send'}";
    let fabric = scenario(
        SERVERS,
        &format!("nic.path_mtu=4096 {flows} collective.c={{workers='rail1',size=4}} flow.f.start=1ms"),
    );
    // 2,048 frames of 4,178 bytes on the wire at 450 GB/s, and 500 ns each way.
    let (outcome, expected) = (run(&fabric), 2048 * 4178 * 1000 / 450 + 1000 * NANOSECOND);
    let last = outcome.flows[..2].iter().map(|flow| flow.completion().unwrap()).max().unwrap();
    assert!(last.abs_diff(expected) < 100 * NANOSECOND, "{last} and {expected}");
}
