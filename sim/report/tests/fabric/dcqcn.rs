//! DCQCN and ECN with nothing set: they fill a link of any rate, and share it fairly.

use crate::support::{STAR, run, scenario};
use roce_net::scenario::Scenario;
use roce_spec::time::{MILLISECOND, Picos};

/// A 64 KiB WRITE is 64 frames of 1,106 wire bytes and one RETH.
pub const WIRE_BITS_PER_BYTE: f64 = 8.0 * (64.0 * 1106.0 + 16.0) / 65_536.0;

fn incast(gbps: u64, senders: u64, extent: &str) -> Scenario {
    let links = format!("link.clients.rate={gbps}G link.server.rate={gbps}G");
    scenario(STAR, &format!("design=auto host.client.count={senders} {links} {extent}"))
}

/// The share of the link that an incast fills in the second half of `duration`.
fn settled_share(gbps: u64, senders: u64, duration: Picos) -> f64 {
    // In bits on the wire, where a full packet has 82 bytes around its payload.
    let delivered = |time: Picos| {
        let scenario = incast(gbps, senders, &format!("flow.f.size=10GB time_limit={time}ps"));
        let (outcome, payload_bytes) = (run(&scenario), f64::from(scenario.flows[0].transfer.packet_bytes));
        assert!(outcome.flows.iter().all(|flow| flow.retransmitted_frames == 0), "{senders}:1 at {gbps} Gb/s");
        outcome.flows.iter().map(|flow| flow.delivered_bytes).sum::<u64>() as f64 * 8.0 * (payload_bytes + 82.0)
            / payload_bytes
    };
    (delivered(duration) - delivered(duration / 2)) / (gbps * duration / 2) as f64 * 1e3
}

/// `ROCE_SWITCH_INCASTS` asks for every rate with every number of senders, and for longer.
#[test]
fn incasts_keep_a_link_of_any_rate_busy() {
    let (cases, milliseconds) = match std::env::var_os("ROCE_SWITCH_INCASTS") {
        Some(_) => {
            ([1, 25, 100, 400, 800].map(|gbps| [2, 3, 4, 8, 12, 16, 24, 32].map(|count| (gbps, count))).concat(), 8)
        }
        None => (vec![(1, 2), (1, 12), (1, 16), (1, 32), (25, 3), (25, 32), (100, 8), (400, 32), (800, 2)], 6),
    };
    for (gbps, senders) in cases {
        let share = settled_share(gbps, senders, milliseconds * MILLISECOND * if gbps == 1 { 20 } else { 1 });
        println!("{senders}:1 at {gbps} Gb/s fills {:.1}% of the link", 100.0 * share);
        assert!(share > 0.85, "{senders}:1 at {gbps} Gb/s: {share}");
    }
}

#[test]
fn the_first_cuts_of_a_short_incast_leave_the_link_busy() {
    let flows = run(&incast(400, 2, "flow.f.size=100MB")).flows;
    let longest = flows.iter().map(|flow| flow.completion().unwrap()).max().unwrap();
    let share = 200e6 * WIRE_BITS_PER_BYTE / 400e9 / (longest as f64 * 1e-12);
    assert!(share > 0.85, "{share}");
}

#[test]
fn a_new_flow_gets_its_share_from_one_that_has_long_been_alone() {
    for preset in ["auto", "paper"] {
        let new = "flow.new={from='client1',to='server',start='40ms',duration='20ms'}";
        let keys = format!("nic.dcqcn.preset={preset} flow.f.from=client0 flow.f.duration=60ms {new}");
        let gbps = run(&scenario(STAR, &keys)).flows[1].goodput_gbps().unwrap();
        assert!((9.0..14.0).contains(&gbps), "{preset}: {gbps}");
    }
}

#[test]
fn each_derived_port_marks_by_its_own_rate_but_for_the_keys_that_are_given() {
    let lines = |keys: &str| {
        let scenario = incast(400, 2, &format!("link.server.rate=25G {keys}"));
        [0, 2]
            .map(|port| scenario.switches[0].marking(port, 3).map(|line| (line.kmin_bytes, line.kmax_bytes, line.pmax)))
    };
    assert_eq!(lines("title=priority.3.kmin"), [Some((80_000, 1_200_000, 0.005)), Some((5_000, 75_000, 0.08))]);
    assert_eq!(lines("priority.3.kmin=100KB"), [Some((100_000, 1_200_000, 0.005)), Some((100_000, 100_000, 0.08))]);
    assert_eq!(
        lines("settings.priority.3={kmax='50KB',pmax=1}"),
        [Some((50_000, 50_000, 1.0)), Some((5_000, 50_000, 1.0))]
    );
    assert_eq!(lines("ecn.enabled=false"), [None; 2]);
}
