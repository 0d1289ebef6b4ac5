//! Clusters of 400G at default settings, against calculations by hand. A byte takes 20 ps.

use crate::collectives::right;
use crate::support::{run, scenario};
use roce_net::fabric::Outcome;
use roce_spec::counters::Counter;
use roce_spec::time::{NANOSECOND, Picos};

/// Four leaves of 64 ports, which do not block.
const CLUSTER: &str = r#"
topology = { kind = "leaf-spine", hosts = 128, hosts_per_leaf = 32, spines = 4, oversubscription = 1, rate = "400Gbps" }
"#;
const BYTE: Picos = 20;
/// From the end of a frame at one host until another acts on it: two cables of 5 m, a port in and out, and the NIC.
const ONE_SWITCH: Picos = (2 * 25 + 500 + 450) * NANOSECOND;
/// Each further switch, without the time that it takes to store the frame.
const FURTHER_SWITCH: Picos = (25 + 500) * NANOSECOND;

#[track_caller]
fn assert_within(percent: u64, found: Picos, expected: Picos) {
    assert!(100 * found.abs_diff(expected) <= percent * expected, "{found} ps, and {expected} by hand");
}

fn last_end(outcome: &Outcome) -> Picos {
    outcome.flows.iter().map(|flow| flow.completion().unwrap()).max().unwrap()
}

#[test]
fn a_small_write_takes_two_microseconds_through_one_switch() {
    let time = |keys| last_end(&run(&scenario(CLUSTER, &format!("flow.f={{from='host0',to='host1',size=64}} {keys}"))));
    // The write of 150 bytes and its ACK of 74 are each sent twice.
    assert_within(1, time(""), 2 * ONE_SWITCH + 2 * (150 + 74) * BYTE);
    assert_within(1, time("nic.latency=1us pfc.mac_latency=2us"), 6100 * NANOSECOND);
    assert_within(10, time("nic.latency=0 pfc.mac_latency=0"), 110 * NANOSECOND);
}

#[test]
fn a_permutation_has_line_rate_but_where_flows_share_an_uplink() {
    let fabric = scenario(CLUSTER, "flow.p={pattern='permutation',from='host',size='1MB'} nic.congestion=none");
    let outcome = run(&fabric);
    // 977 packets take 1,106 bytes each, and the ACKs of the flow that comes in take 86 each.
    let (data, acks) = (977 * 1106 * BYTE, 977 * 86 * BYTE);
    let first = outcome.flows.iter().map(|flow| flow.completion().unwrap()).min().unwrap();
    assert!((data + 2 * ONE_SWITCH..data + acks + 3 * ONE_SWITCH).contains(&first), "{first}");
    // ECMP is a throw of dice, and the link that got most flows sets the end.
    let most = outcome.wires.iter().filter_map(|wire| Some(wire.load.as_ref()?.flows.len() as u64)).max().unwrap();
    assert_within(5, last_end(&outcome), most * data + 2 * (ONE_SWITCH + 2 * FURTHER_SWITCH));
    assert_eq!((outcome.totals().pfc_pause_sent, outcome.totals().discards.total()), (0, 0));
}

#[test]
fn a_ring_of_128_takes_254_steps_of_its_chunk_or_of_a_hops_delay() {
    let time = |size| {
        right(&scenario(CLUSTER, &format!("collective.c={{workers='host',size='{size}',payloads=false}}")))
            .0
            .time
            .unwrap()
    };
    // A chunk of one packet goes round twice, and crosses a spine 8 times.
    let frame = 1110 * BYTE;
    assert_within(2, time("128KiB"), 254 * (ONE_SWITCH + 2 * frame) + 8 * 2 * (FURTHER_SWITCH + frame) + ONE_SWITCH);
    // A chunk of 64 packets and their ACKs takes longer than a hop, so the links set the time.
    assert_within(3, time("8MiB"), 254 * 64 * (1106 + 86) * BYTE);
}

#[test]
fn an_idle_lossless_class_changes_nothing_for_a_burst_and_takes_little_of_the_buffer() {
    let burst =
        "topology.hosts=64 nic.path_mtu=4096 flow.f={from=['host1','host2','host3','host4'],to='host0',size='1MB'}";
    let [one, two] = ["lossless=[3]", "lossless=[3,4]"].map(|classes| scenario(CLUSTER, &format!("{burst} {classes}")));
    let outcome = run(&one);
    assert_eq!((&outcome.flows, outcome.totals().pfc_pause_sent), (&run(&two).flows, 0));
    // Each flow has 245 packets, with 82 bytes more each.
    assert_within(3, last_end(&outcome), 4 * (1_000_000 + 245 * 82) * BYTE + 2 * ONE_SWITCH);
    let [one, two] = [one, two].map(|fabric| fabric.switches[0].design.highest_xoff_cells(0, 3));
    assert!(4 * two > 3 * one, "{two} and {one}");
}

#[test]
fn dynamic_xoff_gives_each_of_n_senders_the_pool_over_n_plus_eight() {
    for senders in [1, 4, 16] {
        let flows = format!("flow.f={{pattern='incast',from='rack0',to='host0',senders={senders},duration='500us'}}");
        let fabric = scenario(
            CLUSTER,
            &format!("{flows} nic={{congestion='none',path_mtu=4096}} buffer=40MB port.0.shaper=100G"),
        );
        let (outcome, design) = (run(&fabric), &fabric.switches[0].design);
        // A frame of 4,154 bytes takes 17 cells. XOFF, and what is on its way then, come on top.
        let share = u64::from(design.buffer_plan().lossy_pool_cells) / (senders + 8) * 4154 / 17;
        let held = outcome.switches[0].sum(Counter::PeakBytes) / senders;
        assert!((share..share + 150_000).contains(&held) && outcome.totals().roce_drops == 0, "{held} and {share}");
    }
}

#[test]
fn rings_over_whole_servers_use_every_rail_and_no_spine() {
    let rails =
        "topology={kind='rail-optimised',servers=32,rails=4,hosts_per_leaf=32,spines=4,oversubscription=1,rate='400G'}";
    let fabric = scenario("nic.path_mtu = 4096\ncollective.c = { workers = 'server', size = '2MiB' }", rails);
    let (result, outcome) = right(&fabric);
    // Each of four rings has chunks of one packet. A quarter of its 254 steps cross a leaf, and the rest take 509 ns.
    assert_within(2, result.time.unwrap(), 254 * (ONE_SWITCH + 2 * 4182 * BYTE + 3 * 509 * NANOSECOND) / 4);
    let frames = Vec::from_iter(outcome.switches.iter().map(|switch| switch.sum(Counter::RxFrames)));
    assert_eq!(frames, [[2 * 32 * 254; 4], [0; 4]].concat());
}

#[test]
fn switches_of_51_terabits_have_small_cells_160_mb_and_lose_nothing_in_an_incast_of_all_ports() {
    for (hosts, rate, path_mtu) in [(128, "400G", 256), (128, "400G", 4096), (64, "800G", 1024)] {
        let topology = format!(
            "topology={{kind='leaf-spine',hosts={},hosts_per_leaf={},rate='{rate}',length='100m'}}",
            hosts,
            hosts / 2
        );
        let fabric = scenario(
            "flow.f = { from = 'host', to = 'host0', size = '50KB' }",
            &format!("{topology} nic.path_mtu={path_mtu}"),
        );
        let (leaf, totals) = (&fabric.switches[0].design, run(&fabric).totals());
        assert_eq!((leaf.ports(), leaf.geometry().cell_bytes, leaf.settings().buffer_bytes), (hosts, 256, 160_000_000));
        assert_eq!((leaf.line_rate_from_bytes(), totals.flows_unfinished, totals.roce_drops), (Some(64), 0, 0));
    }
}
