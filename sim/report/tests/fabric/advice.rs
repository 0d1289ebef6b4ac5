//! Advice is true: with the changes that it gives, its symptom goes.

use crate::support::{STAR, examples, run, words};
use roce_net::fabric::{Ending, Outcome};
use roce_net::scenario::Scenario;
use roce_report::{Advice, Verdict};
use roce_scenario::ns3::Files;
use roce_spec::counters::Counter;

/// Three clients and a server, with a trunk between their switches.
const CHAIN: &str = r#"
design = "8x25g"
switch = { edge = {}, core = {} }
host = { near.count = 3, far = {}, server = {} }
link.near.between = ["near", "core"]
link.far.between = ["far", "edge"]
link.trunk.between = ["edge", "core"]
link.server.between = ["server", "core"]
flow.f = { from = ["near", "far"], to = "server", size = "1MB" }
"#;

const LEAF_SPINE: &str = r#"
topology = { kind = "leaf-spine", hosts = 16, hosts_per_leaf = 4, spines = 4 }
nic.path_mtu = 4096
flow.f = { pattern = "permutation", from = "host", size = "2MB" }
"#;

const WORKERS: &str = r#"
design = "8x25g"
settings.aggregation = { mac = "02:00:00:00:00:64", ip = "192.0.2.100", slots = 32 }
switch.s = {}
host.w.count = 3
link.l.between = ["w", "s"]
collective.c = { workers = "w", size = "400KB", algorithm = "switch" }
"#;

const TWO_MIDDLES: &str = r#"
design = "8x25g"
balancing = "ecmp"
switch = { a = {}, b = {}, middle.count = 2 }
host = { from = {}, to = {} }
link.from.between = ["from", "a"]
link.to.between = ["to", "b"]
link.up.between = ["a", "middle"]
link.one.between = ["middle0", "b"]
link.two.between = ["middle1", "b"]
flow.f = { from = "from", to = "to", size = "100KB", count = 8 }
"#;

/// A run, and what is said of it.
struct Run {
    scenario: Scenario,
    outcome: Outcome,
    advice: Vec<Advice>,
}

impl Run {
    fn of(scenario: Scenario) -> Self {
        let outcome = run(&scenario);
        let run = Self { advice: Advice::all(&scenario, &outcome), scenario, outcome };
        let answer = Verdict::new(&run.scenario, &run.outcome).findings.pop().unwrap().answer;
        assert_eq!(answer, run.advice.first().map_or("Nothing", |first| first.heading));
        assert!(!run.advice.is_empty() || run.losses() + run.unfinished() == 0.0 && run.paused() < 0.05);
        run
    }

    fn new(text: &str, keys: &[String]) -> Self {
        Self::of(roce_scenario::parse("test.toml", text, keys).unwrap_or_else(|error| panic!("{error}")))
    }

    fn headings(&self) -> Vec<&str> {
        self.advice.iter().map(|advice| advice.heading).collect()
    }

    fn find(&self, heading: &str) -> &Advice {
        self.advice
            .iter()
            .find(|advice| advice.heading == heading)
            .unwrap_or_else(|| panic!("no {heading:?} in {:#?}", self.advice))
    }

    fn unfinished(&self) -> f64 {
        self.outcome.totals().flows_unfinished as f64
    }

    fn losses(&self) -> f64 {
        let on_links: u64 = self.outcome.wires.iter().map(|wire| wire.lost + wire.corrupted).sum();
        (self.outcome.totals().discards.total() + on_links) as f64
    }

    fn roce_drops(&self) -> f64 {
        self.outcome.totals().roce_drops as f64
    }

    fn resent(&self) -> f64 {
        self.outcome.flows.iter().map(|flow| flow.retransmitted_frames).sum::<u64>() as f64
    }

    /// The largest share of the run for which a link was paused.
    fn paused(&self) -> f64 {
        let held = self.outcome.wires.iter().filter_map(|wire| Some(wire.pauses.as_ref()?.held.total()));
        held.max().unwrap_or(0) as f64 / self.outcome.end as f64
    }

    /// When the last flow ended.
    fn time(&self) -> f64 {
        let ends = self.scenario.flows.iter().zip(&self.outcome.flows);
        ends.map(|(flow, result)| flow.transfer.start + result.completion().unwrap()).max().unwrap() as f64
    }
}

/// Runs `text` with `keys`, and again with the changes of the advice `heading` too. At most the share `left` of the
/// `symptom` may be left.
fn helps(text: &str, keys: &str, heading: &str, symptom: fn(&Run) -> f64, left: f64) -> [Run; 2] {
    let before = Run::new(text, &words(keys));
    let advice = before.find(heading);
    let after = Run::new(text, &[words(keys), advice.changes.clone()].concat());
    let [was, is] = [&before, &after].map(symptom);
    println!("{advice:?}\n{was} became {is}, with {:?} and then {:?}", before.headings(), after.headings());
    assert!(was > 0.0 && is <= left * was, "{advice:?}: {was} became {is}");
    [before, after]
}

/// The same for a symptom that must go altogether, and its advice with it.
fn cures(text: &str, keys: &str, heading: &str, symptom: fn(&Run) -> f64) -> [Run; 2] {
    let runs = helps(text, keys, heading, symptom, 0.0);
    assert!(!runs[1].headings().contains(&heading), "{:#?}", runs[1].advice);
    runs
}

/// Advice that no setting can follow names `culprit`, and without the `fault` all is well.
fn blames(text: &str, fault: &str, heading: &str, culprit: &str) {
    let run = Run::new(text, &words(fault));
    assert!(run.advice[0].heading == heading && run.advice[0].cause.contains(culprit), "{:#?}", run.advice);
    assert_eq!(Run::new(text, &[]).advice, []);
}

fn example(name: &str) -> String {
    std::fs::read_to_string(examples().join(name)).unwrap()
}

#[test]
fn flows_that_do_not_finish_do_with_the_advice() {
    let island = "switch.t={} host.x={} link.x.between=['x','t'] flow.g={from='client0',to='x',size=1}";
    cures(STAR, island, "Add a link", Run::unfinished);
    cures(STAR, "time_limit=20us", "Allow more time", Run::unfinished);
    cures(STAR, "link.server.loss=30% flow.f.size=50KB nic.retries=1", "Keep flows alive", Run::unfinished);
    let outage = "link.l.outages={start='20us',duration='2ms'} collective.c.timeout=1ms";
    cures(WORKERS, outage, "Wait longer", Run::unfinished);
}

#[test]
fn a_deadlock_is_cleared_by_the_watchdog_and_cured_by_other_paths() {
    let ring = example("ring-deadlock.toml");
    let [before, after] = helps(&ring, "", "Break the cycle", Run::unfinished, 0.0);
    assert!(matches!(before.outcome.ending, Ending::Deadlock { .. }) && after.headings()[0] == "Break the cycle");
    let open = Run::new(&ring, &words("watchdog.action=drop flow.a.via=['s0','s3'] flow.d.via=['s3','s2']"));
    assert!(open.losses() == 0.0 && !open.headings().contains(&"Break the cycle"), "{:#?}", open.advice);
}

#[test]
fn a_storm_is_contained_by_the_watchdog() {
    let trunk_paused = |run: &Run| run.outcome.wires[1].pauses.as_ref().map_or(0, |pauses| pauses.held.total()) as f64;
    helps(&example("pause-storm.toml"), "watchdog.action=off", "Repair the storming host", trunk_paused, 0.2);
}

#[test]
fn a_slow_sink_is_taken_neither_for_a_loss_nor_for_a_cycle() {
    let slow = "link.server.rate=100M flow.f.size=600KB watchdog.detect=20ms";
    let [before, _] = cures(CHAIN, slow, "Wait longer for ACKs", |run| run.resent() + run.losses() + run.unfinished());
    assert!(!before.headings().contains(&"Keep flows alive"), "{:#?}", before.advice);
    let last = "flow.f.from=near flow.g={from='far',to='server',size='500KB',start='100us'}";
    let patient = format!("{slow} {last} nic.timeout=2s flow.f.size=300KB");
    let [before, _] = cures(CHAIN, &patient, "Let the watchdog wait longer", Run::losses);
    assert!(!before.headings().contains(&"Break the cycle"), "{:#?}", before.advice);
    let [before, after] = cures(CHAIN, &format!("{slow} nic.timeout=2s"), "Limit the senders", Run::paused);
    assert!(before.find("Limit the senders").cause.contains("`min_rate`") && after.advice.is_empty());
    cures(
        STAR,
        "link.server.length=100km nic.timeout=200us flow.f.size=9KB pfc.xoff=20KB buffer=64MiB",
        "Wait longer for ACKs",
        Run::resent,
    );
}

#[test]
fn a_transport_that_relies_on_trimming_is_not_told_to_turn_pfc_on() {
    let run = Run::new(LEAF_SPINE, &words("nic.congestion=nscc"));
    assert!(run.scenario.switches.iter().all(|switch| switch.design.settings().trim.is_some()));
    assert!(!run.headings().contains(&"Turn PFC on"), "{:?}", run.advice);
}

#[test]
fn roce_that_is_dropped_for_lack_of_room_is_not_with_the_advice() {
    let flood = "nic.congestion=none link.server.rate=5G flow.f.size=1500KB";
    for lossy in ["flow.f.dscp=10", "pfc.enabled=false buffer=1MiB", "table.t.do=['priority=0']"] {
        let [before, _] = cures(STAR, &format!("{flood} {lossy}"), "Turn PFC on", Run::losses);
        assert_eq!(before.headings()[0], "Turn PFC on");
    }
    cures(STAR, &format!("{flood} host.client.nic.obey_pause=false"), "Obey pauses", Run::losses);
    let thin = "pfc.xoff=20KB pfc.headroom=1KB pfc.accept_loss=true link.clients.length=1km";
    cures(STAR, thin, "Add headroom", Run::losses);
    let crowded = "nic.cnp_dscp=0 priority.0.alpha=1/128 nic.cnp_interval=0 flow.f.size=3MB \
                   flow.back={from=['server','client1'],to='client0',kind='tcp',size='3MB'}";
    cures(STAR, crowded, "Keep answers lossless", Run::roce_drops);
}

#[test]
fn tcp_loses_nothing_with_the_advice() {
    for queue in ["buffer=2MiB", "priority.0={kmin='50KB',kmax='100KB',pmax=0.1,wred=true}"] {
        let [before, _] =
            cures(STAR, &format!("flow.f.kind=tcp flow.f.size=4MB {queue}"), "Nothing for RoCE", Run::losses);
        assert_eq!(before.advice.len(), 1, "{:#?}", before.advice);
    }
}

#[test]
fn a_fault_that_no_setting_mends_is_named() {
    blames(STAR, "table.t.do=['drop']", "Let the frames through", "In s, `drop_table`");
    blames(STAR, "vlan.10.untagged=[0,1]", "Give the frames a way out", "`drop_no_port`");
    blames(STAR, "vlan.10.untagged=[1,2]", "Add the ports to the VLAN", "`drop_vlan`");
    blames(TWO_MIDDLES, "switch.a.settings.table.t.do=['ipv4.ttl=1']", "Keep the TTL", "`drop_ttl`");
    blames(
        TWO_MIDDLES,
        "switch.a.settings.table.t.do=['ipv4.src=127.0.0.1']",
        "Keep headers whole",
        "`drop_bad_header`",
    );
    let edge = "switch.edge.settings.table.t";
    let tagged = format!("{edge}.do=['push_tag(5)'] switch.core.settings.mtu=1098");
    let far = CHAIN.replace(r#"["near", "far"]"#, r#""far""#);
    blames(&far, &tagged, "Raise the MTU", "In core, `drop_oversize`");
    blames(&far, &format!("{edge}.do=['eth.dst=01:80:c2:00:00:0e']"), "Keep the address", "In core, `drop_reserved`");
    blames(WORKERS, "table.t.do=['bth.dst_qp=1']", "Leave contributions unchanged", "`agg_");
    blames(STAR, "link.server.loss=100% flow.f.size=1", "Repair the link", "server – s lost");
    blames(STAR, "link.server.corruption=1%", "Repair the link", "server – s lost or corrupted");
    blames(STAR, "link.server.outages={start='50us',duration='9us'}", "Repair the link", "server – s failed at 50 µs");
    blames(STAR, "host.server.storm.duration=1ms", "Repair the storming host", "server sent");
    blames(WORKERS, "collective.c.dead.w1=5us collective.c.timeout=1ms", "Replace the dead worker", "w1");
    let slow_monitor =
        "host.tap={} link.tap={between=['tap','s'],rate='100M'} table.t.do=['mirror(3)'] flow.f.size=2MB";
    blames(STAR, slow_monitor, "Mirror less", "s → tap");
}

#[test]
fn pauses_go_with_the_advice() {
    let long = "flow.f.size=10MB";
    for (keys, heading) in [
        ("nic.congestion=none", "Turn DCQCN on"),
        ("host.client.nic.congestion=none", "Turn DCQCN on"),
        ("ecn.enabled=false", "Turn ECN on"),
        ("lossless=[0] flow.f.dscp=0", "Turn ECN on"),
        ("priority.3.kmin=600KB priority.3.kmax=900KB", "Mark sooner"),
        ("flow.f.kind=tcp flow.f.dscp=26", "Limit the senders"),
        ("host.client.count=7 flow.f.size=150KB pfc.xoff=30KB priority.3.kmax=20KB", "Limit the senders"),
    ] {
        let [_, after] = helps(STAR, &format!("{long} {keys}"), heading, Run::paused, 0.1);
        assert!(!after.headings().contains(&heading), "{keys}: {:#?}", after.advice);
    }
}

#[test]
fn a_lone_flow_of_short_messages_is_not_blamed_on_congestion() {
    let lone = "flow.f.from=client0 flow.f.size=200KB flow.f.kind=send flow.f.message=64";
    for core in ["design=32x100g", "design=32x100g ports=64 rate=400G clock=4GHz buffer=200MiB"] {
        let [before, after] = cures(STAR, &format!("{lone} {core}"), "Keep up with short frames", Run::paused);
        assert!(before.advice.len() == 1 && after.time() < 0.9 * before.time(), "{:#?}", before.advice);
    }
}

#[test]
fn an_ns3_study_gets_only_changes_that_it_takes() {
    let files = Files { config: Some(examples().join("ns3/config.txt")), ..Files::default() };
    let study = |keys: &[String]| Run::of(files.load(keys).unwrap().scenario);
    let keys = words("BUFFER_SIZE=2 priority.3.kmin=10KB priority.3.kmax=50KB RATE_BOUND=0");
    let before = study(&keys);
    let after = study(&[keys, before.find("Limit the senders").changes.clone()].concat());
    assert!(before.paused() > 0.05 && after.paused() == 0.0, "{:#?}", before.advice);
}

#[test]
fn routers_do_better_with_the_advice() {
    let no_port = |run: &Run| run.outcome.totals().discards.get(Counter::DropNoPort) as f64;
    for routing in ["reroute_after=never", "reroute_after=1ms"] {
        let keys = format!("{routing} link.one.outages={{start=0}} flow.f.start=20us nic.timeout=100us");
        cures(TWO_MIDDLES, &keys, "Route round the failure", no_port);
    }
    let [before, _] = cures(TWO_MIDDLES, "balancing=spray link.two.length=1km", "Keep frames in order", Run::resent);
    assert_eq!(before.headings(), ["Keep frames in order"]);
    let short_gap = "balancing=flowlet link.two.length=2km router.flowlet_gap=1us";
    cures(TWO_MIDDLES, short_gap, "Keep frames in order", Run::resent);
    helps(&example("ecmp-static.toml"), "flow.exchange.size=2MB", "Balance by load", Run::time, 0.8);
    // Its flows collide too, but its hosts' links are full.
    assert_eq!(Run::new(&example("rail-400g.toml"), &[]).advice, []);
    helps(LEAF_SPINE, "balancing=flowlet", "Split the flows", Run::time, 0.85);
}

#[test]
fn a_slow_flow_beside_idle_links_is_noticed_and_sped_up() {
    let fast = "design=auto link.clients.rate=400G link.server.rate=400G";
    let far = "flow.f.from=client0 flow.f.size=8MB link.server.length=20km";
    for (keys, heading, left) in [
        (
            format!("{fast} flow.f.size=50MB nic.dcqcn.preset=paper priority.3={{kmin='20KB',kmax='300KB',pmax=0.2}}"),
            "Recover sooner",
            0.75,
        ),
        (format!("{fast} flow.f.size=20MB priority.3={{kmin=0,kmax=0}}"), "Cut less deeply", 0.85),
        (format!("{far} flow.f.kind=tcp nic.tcp_window=64KiB"), "Widen the window", 0.5),
        (format!("{far} flow.f.kind=read flow.f.message=4KiB"), "Widen the window", 0.5),
        (format!("{far} nic.dcqcn={{preset='ns3',window='64KiB'}}"), "Widen the window", 0.5),
    ] {
        helps(STAR, &format!("{keys} buffer=64MiB"), heading, Run::time, left);
    }
    for asked in ["flow.f.rate=1G", "port.2.shaper=5G flow.f.size=100KB"] {
        assert_eq!(Run::new(STAR, &words(asked)).advice, [], "{asked}");
    }
}

#[test]
fn tcp_that_ends_in_slow_start_fills_its_link_when_it_sends_more() {
    let far = "flow.f.from=client0 flow.f.kind=tcp link.server.length=5km buffer=16MiB";
    let [short, long] = ["200KB", "20MB"].map(|size| Run::new(STAR, &words(&format!("{far} flow.f.size={size}"))));
    assert_eq!((short.headings(), long.headings()), (vec!["Send more at a time"], vec![]));
}

#[test]
fn a_collective_gets_the_window_that_it_needs() {
    helps(WORKERS, "link.l.length=600m", "Widen the window", Run::time, 0.5);
    helps(WORKERS, "collective.c.window=1", "Widen the window", Run::time, 0.5);
    cures(WORKERS, "collective.c.window=64 collective.c.late.w1=100us", "Narrow the window", Run::losses);
}
