//! Lossless priorities stay so among slow peers, real MACs, faulty links and tables, or the scenario is refused.

use crate::support::{STAR, run, run_and_capture, scenario, words};
use roce_model::packet::pause::Pause;
use roce_net::fabric::Outcome;
use roce_report::Verdict;
use roce_spec::counters::Counter;
use roce_spec::time::{NANOSECOND, Picos};

/// Two sources reach a slow sink through two switches, with nothing but PFC to slow them. Wire 2 is the trunk.
const CHAIN: &str = r#"
design = "8x25g"
nic.congestion = "none"
switch = { up = {}, down = {} }
host = { sink = {}, source.count = 2 }
[link]
sink = { between = ["sink", "down"], rate = "1Gbps" }
trunk.between = ["up", "down"]
source.between = ["source", "up"]
[flow.f]
from = "source"
to = "sink"
size = "1MB"
"#;

fn overflows(outcome: &Outcome) -> u64 {
    assert!(outcome.totals().pfc_pause_sent > 0);
    outcome.totals().lossless_overflows()
}

#[test]
fn ends_of_a_link_that_pause_differently_are_refused() {
    let cases = [
        ("switch.up.settings.pause=link", "obeys only 802.3x, not PFC"),
        ("switch.up.settings.pfc.enabled=false", "obeys no pause"),
        ("switch.up.settings.lossless=[4]", "does not pause that priority"),
        ("lossless=[3,4] switch.up.settings.classing.dscp.26=4", "from priority 4"),
        ("flow.f.dscp=0 switch.down.settings.table.t.do=['priority=3']", "from priority 0"),
    ];
    for (overrides, cause) in cases {
        let error = roce_scenario::parse("test.toml", CHAIN, &words(overrides)).unwrap_err().to_string();
        assert!(error.contains("the ends of a link disagree") && error.contains(cause), "{error}");
    }
    assert_eq!(overflows(&run(&scenario(CHAIN, "pause=link"))), 0);
    assert!(overflows(&run(&scenario(CHAIN, "switch.up.settings.pause=link pfc.accept_loss=true"))) > 0);
}

/// The starts of the first pause for client 0, and of the last frame which it begins before it stops.
fn pause_and_stop(overrides: &str) -> [Picos; 2] {
    let fabric = scenario(STAR, &format!("nic.congestion=none link.server.rate=100M time_limit=150us {overrides}"));
    let (_, frames) = run_and_capture(&fabric);
    let pause = frames.iter().find(|sent| sent.wire.0 == 1 && Pause::read(&sent.frame).is_some()).unwrap();
    [pause.start, frames.iter().rfind(|sent| sent.wire.0 == 0).unwrap().start]
}

#[test]
fn a_pause_waits_in_the_mac_and_a_host_takes_as_long_as_802_3_allows() {
    let [pause, stop] = pause_and_stop("pfc.xoff=100KB pfc.mac_tx_fifo=0 pfc.mac_latency=0ns nic.latency=9us");
    // At 25 Gb/s: the pause frame, 5 m of cable and 80 quanta. The last frame begins up to 354 ns before that.
    let allowed = (23 + 25 + 1638) * NANOSECOND;
    assert!((allowed - 354 * NANOSECOND..allowed + NANOSECOND).contains(&(stop - pause)), "{}", stop - pause);

    let times = |keys: &str| pause_and_stop(&format!("pfc.xoff=100KB nic.latency=9us {keys}"));
    assert_eq!(times("pfc.mac_latency=0ns")[0] - pause, 16_384 * 320);
    // Half of the latency is on the way in, and half on the way out.
    let [late_pause, late_stop] = times("pfc.mac_tx_fifo=0 pfc.mac_latency=3.2us");
    assert!((late_pause - pause).abs_diff(1600 * NANOSECOND) < 400 * NANOSECOND, "{}", late_pause - pause);
    assert!((late_stop - late_pause).abs_diff(allowed + 1600 * NANOSECOND) < 355 * NANOSECOND);
}

#[test]
fn headroom_below_a_peers_reaction_drops_and_fails_the_run() {
    let thin = "nic.congestion=none mtu=1522 pfc.mac_tx_fifo=0 pfc.mac_latency=0ns pfc.accept_loss=true pfc.xoff=50KB";
    let fabric = scenario(STAR, &format!("{thin} link.server.rate=5G nic.timeout=200us pfc.headroom=4KB"));
    let outcome = run(&fabric);
    let verdict = Verdict::new(&fabric, &outcome);
    assert!(overflows(&outcome) > 0 && outcome.totals().flows_unfinished == 0);
    assert!(!verdict.lossless && verdict.failure.unwrap().contains("for lack of room"));
    assert_eq!(overflows(&run(&scenario(STAR, &format!("{thin} link.server.rate=5G")))), 0);
}

#[test]
fn lost_pauses_cost_no_frame() {
    for faults in ["link.source.loss=0.5%", "link.trunk.loss=2%", "link.trunk.loss=0.5% link.trunk.length=2km"] {
        let outcome = run(&scenario(CHAIN, &format!("{faults} flow.f.size=4MB time_limit=60ms")));
        assert_eq!(overflows(&outcome), 0, "{faults}");
    }
}

#[test]
fn a_long_trunk_that_flaps_overflows_nothing() {
    for (period_us, down_us) in [(1000, 5), (100, 1), (40, 20), (25, 1)] {
        let flap = |index| format!("{{start='{}us',duration='{down_us}us'}}", 100 + period_us * index);
        let outages = (0..12).map(flap).collect::<Vec<_>>().join(",");
        let overrides =
            format!("link.trunk.length=2km link.trunk.outages=[{outages}] flow.f.size=20MB time_limit=15ms");
        assert_eq!(overflows(&run(&scenario(CHAIN, &overrides))), 0, "every {period_us} us");
    }
}

#[test]
fn hosts_hold_back_what_a_table_makes_lossless() {
    let table = "table.t.when=['roce.valid'] table.t.do=['priority=3'] flow.f.dscp=0";
    let tcp = "flow.tcp={kind='tcp',from='source',to='sink',size='100KB'}";
    let fabric = scenario(CHAIN, &format!("{table} {tcp}"));
    let outcome = run(&fabric);
    assert_eq!((overflows(&outcome), outcome.totals().roce_drops), (0, 0));
    assert_eq!(Verdict::new(&fabric, &outcome).findings[0].answer, "Yes");
}

#[test]
fn cnps_survive_among_short_messages_that_fill_their_port() {
    let short = "host.other={} link.other.between=['other','s'] \
                 flow.short={kind='send',from='server',to='other',message=64,size='500KB'}";
    let outcome = run(&scenario(STAR, &format!("design=32x100g flow.f.size=3MB {short}")));
    assert!(outcome.totals().cnp_received > 0 && outcome.switches[0].ports[2].sum(Counter::TxPause) > 0);
    assert_eq!(outcome.totals().discards.total(), 0);
}
