//! No lossless frame is dropped at the computed headroom, against peers that do the worst that the standard allows.

use crate::support::designs::{self, load, preset, try_load};
use crate::support::frames::{
    BROADCAST, LOSSLESS, LOSSLESS_DSCP, Roce, dscp_and_ecn, is_control, pfc, psn, quanta_for, sender,
};
use crate::support::{Random, Rig, pick, seeded};
use rand::Rng;
use roce_model::engine::Departure;
use roce_spec::counters::Counter;
use roce_spec::design::Design;
use roce_spec::registers::Register;
use roce_spec::time::Picos;

/// Every sender's frames go to this port. Its host pauses the switch, and floods longest frames back at the senders.
const SINK: usize = 0;

#[derive(Clone, Debug)]
struct Incast {
    senders: usize,
    /// Each frame has one of these sizes.
    sizes: Vec<u32>,
    /// The chance that a frame is a lossy one of 64 bytes instead. Those go on during a pause.
    lossy: f64,
    /// How often the sink stops for long enough to fill the switch.
    rounds: u64,
    seed: u64,
}

/// A sender. Its times are those at which its frames would start at the switch's port.
struct Peer {
    port: usize,
    /// From the start of a pause frame to the last moment at which a lossless frame may start.
    pause_delay: Picos,
    /// The same for a resume, which it obeys at once.
    resume_delay: Picos,
    /// It starts no lossless frame in these spans.
    paused: Vec<(Picos, Picos)>,
    next: Picos,
    sent: u32,
    received: u32,
}

impl Peer {
    fn new(rig: &Rig, port: usize) -> Self {
        let settings = rig.design.settings();
        let reaction_quanta = match settings.ports[port].rate_bps / 1_000_000 {
            1000 => 2,
            10_000 => 67,
            25_000 => 80,
            100_000 => 394,
            400_000 => 905,
            other => panic!("the allowance at {other} Mb/s is not listed"),
        };
        let cable = (settings.ports[port].cable_millimetres as f64 / 1.98e11 * 1e12) as Picos;
        // The manual's usual MAC, unless the design names one. Its FIFO is full of shortest frames.
        let (usual_latency, usual_fifo) = if reaction_quanta == 2 { (1_000_000, 2048) } else { (500_000, 16_384) };
        let latency = settings.ports[port].mac_latency.unwrap_or(usual_latency);
        let fifo = settings.ports[port].mac_tx_fifo_bytes.unwrap_or(usual_fifo);
        let resume_delay = rig.wire_time(port, 72) + 2 * cable + latency;
        let pause_delay = resume_delay + rig.wire_time(port, fifo / 60 * 84 + 64 * reaction_quanta);
        Self { port, pause_delay, resume_delay, paused: Vec::new(), next: rig.now(), sent: 0, received: 0 }
    }

    fn hear(&mut self, rig: &Rig, start: Picos, quanta: u16) {
        let until = start + self.resume_delay + rig.wire_time(self.port, 64 * u32::from(quanta));
        match self.paused.last_mut() {
            Some(last) if last.1 > start + self.resume_delay => last.1 = until,
            _ => self.paused.push((start + self.pause_delay, until)),
        }
    }

    /// Sends a frame, or waits a little. The last frame before a pause holds is a longest one, begun as late as can be.
    fn act(&mut self, rig: &mut Rig, incast: &Incast, random: &mut Random) {
        let now = self.next;
        self.paused.retain(|&(from, until)| until > now.max(from));
        let deadline = self.paused.first().map_or(Picos::MAX, |span| span.0);
        let roce = Roce::new(self.port, SINK, pick(random, &incast.sizes)).numbered(self.sent);
        let is_lossy = random.random_bool(incast.lossy);
        let (earliest, roce) = if now > deadline && !is_lossy {
            self.next += rig.wire_time(self.port, 84);
            return;
        } else if (now..now + rig.wire_time(self.port, roce.size + 20)).contains(&deadline) {
            (deadline, Roce { size: rig.design.geometry().mtu_bytes + 4, ..roce })
        } else if is_lossy {
            (now, Roce { size: 64, ..roce.lossy() })
        } else {
            (now, roce)
        };
        self.sent += u32::from(roce.dscp == LOSSLESS_DSCP);
        rig.send_from(self.port, earliest, roce.sparse());
        self.next = rig.wire_free(self.port);
    }
}

fn deliver(rig: &Rig, peers: &mut [Peer], departures: Vec<Departure>) {
    for Departure { port, start, frame } in departures {
        if let Some(quanta) = quanta_for(&frame, LOSSLESS).filter(|_| port != SINK) {
            peers[port - 1].hear(rig, start, quanta);
        } else if port == SINK && !is_control(&frame) && dscp_and_ecn(&frame).0 == LOSSLESS_DSCP {
            let peer = &mut peers[sender(&frame) - 1];
            assert!(psn(&frame) >= peer.received);
            peer.received += 1;
        }
    }
}

/// Lets the sink take every frame that waits.
fn empty(rig: &mut Rig, peers: &mut [Peer]) {
    rig.send(SINK, pfc(1 << LOSSLESS, 0));
    let departures = rig.drain();
    deliver(rig, peers, departures);
}

/// The sink stops, mostly before the senders begin and else at some time after. The round ends once they have all been
/// quiet for as long as a frame can take to get in.
fn fill(rig: &mut Rig, peers: &mut [Peer], incast: &Incast, random: &mut Random) {
    let longest = rig.design.geometry().mtu_bytes + 4;
    let flood = Roce { to: BROADCAST, dscp: 48, ..Roce::new(SINK, 0, longest) }.sparse();
    let limit = u64::from(rig.read(Register::LimitCells, 1, 0)) * rig.design.geometry().copy_cycles(68);
    let (began, longest_time) = (rig.now(), rig.wire_time(1, longest));
    let settle = rig.cycles(limit) + 3 * longest_time;
    let stops_at = began + pick(random, &[0, 0, 4]) * random.random_range(0..peers[0].pause_delay + settle);
    let mut last_frame = stops_at;
    rig.send(SINK, pfc(1 << LOSSLESS, if stops_at == began { 0xffff } else { 0 }));
    rig.send(SINK, flood.clone());
    peers.iter_mut().for_each(|peer| peer.next = began + longest_time + random.random_range(0..longest_time));
    while rig.now() < last_frame + settle {
        let peer = peers.iter_mut().min_by_key(|peer| peer.next).unwrap();
        let now = peer.next;
        assert!(now < stops_at + 100 * (settle + peer.pause_delay), "{incast:?} is never paused");
        while rig.wire_free(SINK) <= now {
            rig.send(
                SINK,
                if now > stops_at && random.random_ratio(1, 4) { pfc(1 << LOSSLESS, 0xffff) } else { flood.clone() },
            );
        }
        let before = peer.sent;
        peer.act(rig, incast, random);
        last_frame = if peer.sent > before { last_frame.max(now) } else { last_frame };
        rig.run_until(now);
        let departures = rig.take();
        deliver(rig, peers, departures);
    }
}

/// The lossless frames that never came out.
fn lost(mut rig: Rig, incast: &Incast) -> u64 {
    let random = &mut seeded(incast.seed);
    // With the other links down, the flood goes only to the senders.
    (incast.senders + 1..rig.design.ports()).for_each(|port| rig.set_link(port, false));
    let mut peers: Vec<_> = (1..=incast.senders).map(|port| Peer::new(&rig, port)).collect();
    for _ in 0..incast.rounds {
        fill(&mut rig, &mut peers, incast, random);
        assert!(peers.iter().all(|peer| !peer.paused.is_empty()), "{incast:?} fills nothing");
        empty(&mut rig, &mut peers);
    }

    let lost = peers.iter().map(|peer| u64::from(peer.sent - peer.received)).sum();
    let statistics = rig.drive(|driver| driver.statistics()).unwrap();
    assert_eq!(statistics.totals().drops_lossless, lost, "{incast:?}");
    assert_eq!(statistics.sum(Counter::DropBacklogLossless), 0, "{incast:?}");
    lost
}

/// The shortest size, and those that spill one byte into a second and a third cell.
fn wasteful_sizes(design: &Design) -> [u32; 3] {
    let (cell, mtu) = (design.geometry().cell_bytes, design.geometry().mtu_bytes);
    [60, cell + 1, 2 * cell + 1].map(|length| length.clamp(60, mtu) + 4)
}

fn random_case(seed: u64) -> (String, Design, Incast) {
    let random = &mut seeded(seed);
    let (name, shape, cables) = pick(
        random,
        &[
            ("4x1g", "", ["0m", "5m", "100m"]),
            ("4x1g", "buffer=1MiB cell=256 pfc.mac_latency=3us pfc.quanta=200", ["1m", "300m", "10km"]),
            ("4x1g", "buffer=200KiB cell=16 mtu=300 pause=link port.0.pause=pfc", ["0m", "40m", "2km"]),
            ("8x25g", "", ["0m", "5m", "300m"]),
            ("8x25g", "ports=4 rate=10G data_width=64 clock=156.25MHz buffer=1MiB mtu=4200", ["0m", "5m", "300m"]),
            ("8x25g", "rate=10G pfc.mac_tx_fifo=0 port.2.pfc.mac_tx_fifo=64KiB port.1.pfc.mac_latency=20us", ["5m"; 3]),
            ("8x25g", "mtu=1100 pfc.quanta=400 pfc.mac_tx_fifo=4KiB", ["1m", "40m", "1km"]),
            ("8x25g", "ports=5 data_width=512 rate=100G mtu=300", ["0m", "5m", "100m"]),
            ("32x100g", "", ["0m", "5m", "100m"]),
        ],
    );
    let xoff = pick(
        random,
        &["pfc.xoff=2KiB", "pfc.xoff=6KiB", "pfc.xoff=6KiB pfc.xon=5KiB", "pfc.xoff=2KiB pfc.alpha=1/128"],
    );
    let overrides = format!("{shape} cable={} {xoff} watchdog.action=off", pick(random, &cables));
    let design = load(name, &overrides);
    let longest = design.geometry().mtu_bytes + 4;
    let [shortest, second, third] = wasteful_sizes(&design);
    let any = random.random_range(64..=longest);
    let sizes =
        (0..pick(random, &[1, 1, 3])).map(|_| pick(random, &[shortest, shortest, second, second, third, any, longest]));
    let sizes = sizes.collect();
    let senders = pick(random, &[1, 2, 3, design.ports() - 1]);
    let incast = Incast { senders, sizes, lossy: pick(random, &[0.0, 0.0, 0.1, 0.7]), rounds: 4, seed };
    (format!("{name} {overrides}"), design, incast)
}

#[test]
fn nothing_lossless_is_dropped_at_the_computed_headroom() {
    for (case, design, incast) in (0..200).map(random_case) {
        assert_eq!(lost(Rig::model(design), &incast), 0, "{case}: {incast:?}");
    }
}

#[test]
fn every_length_fits_the_headroom() {
    let design = preset("4x1g");
    for size in 64..=1526 {
        let incast = Incast { senders: 1, sizes: vec![size], lossy: 0.0, rounds: 2, seed: size.into() };
        assert_eq!(lost(Rig::model(design.clone()), &incast), 0, "{incast:?}");
    }
}

#[test]
fn the_widest_incast_fits_each_preset_as_it_comes() {
    for design in designs::PRESETS.map(preset) {
        for (size, lossy) in wasteful_sizes(&design).into_iter().zip([0.0, 0.0, 0.3]) {
            let incast = Incast { senders: design.ports() - 1, sizes: vec![size], lossy, rounds: 2, seed: 1 };
            assert_eq!(lost(Rig::model(design.clone()), &incast), 0, "{}: {incast:?}", design.settings().name);
        }
    }
}

#[test]
fn the_verilog_drops_nothing_lossless_either() {
    for (design, size, lossy) in [(preset("4x1g"), 69, 0.0), (designs::wide(), 64, 0.2), (designs::stalling(), 64, 0.2)]
    {
        let incast = Incast { senders: 3.min(design.ports() - 1), sizes: vec![size], lossy, rounds: 2, seed: 1 };
        assert_eq!(lost(Rig::both(design), &incast), 0, "{incast:?}");
    }
}

#[test]
fn dynamic_xoff_drops_nothing_however_much_of_the_pool_it_takes() {
    for (alpha, size, lossy) in [("1/8", 64, 0.0), ("1", 69, 0.3), ("8", 69, 0.0), ("8", 1526, 0.7)] {
        let incast = Incast { senders: 3, sizes: vec![size], lossy, rounds: 4, seed: 1 };
        assert_eq!(lost(Rig::model(load("4x1g", &format!("pfc.alpha={alpha}"))), &incast), 0, "{alpha}: {incast:?}");
    }
}

#[test]
fn a_headroom_pool_holds_a_few_ports_and_warns_that_it_cannot_hold_all() {
    let own = load("8x25g", "cable=300m");
    let two_ports = 2 * own.buffer_plan().ports[0].headroom_cells * own.geometry().cell_bytes;
    let design = load("8x25g", &format!("cable=300m pfc.alpha=1/8 pfc.xoff=2KiB pfc.headroom_pool={two_ports}"));
    assert!(design.warnings()[0].contains("has 25% of the"), "{:?}", design.warnings());
    let lost_of = |senders| {
        lost(Rig::model(design.clone()), &Incast { senders, sizes: vec![64], lossy: 0.0, rounds: 2, seed: 1 })
    };
    assert!(lost_of(2) == 0 && lost_of(7) > 0);
}

/// A chip of 25.6 Tb/s with one pipeline, whose cells of 4,096 bytes leave no headroom for short frames.
#[test]
fn a_wide_leaf_with_113_mb_and_100_m_cables_is_lossless_at_every_size() {
    let design = load("32x100g", "ports=64 rate=400G data_width=512 clock=8GHz mtu=4200 buffer=113MB cable=100m");
    // The cables hold 50.5 KB, the peer's reaction 57.9 KB, the MAC 47.9 KB and three frames 8.5 KB. At 1,048 bytes a
    // frame that is 158 cells, and the switch itself adds a few.
    let plan = &design.buffer_plan().ports[0];
    assert!((158..185).contains(&plan.headroom_cells) && design.warnings().is_empty(), "{:?}", plan.working);
    for (senders, size) in [(63, 4204), (63, 1028), (20, 64), (3, 500)] {
        let incast = Incast { senders, sizes: vec![size], lossy: 0.0, rounds: 1, seed: 1 };
        assert_eq!(lost(Rig::model(design.clone()), &incast), 0, "{incast:?}");
    }
}

#[test]
fn frames_are_dropped_with_the_headroom_forced_well_below_it() {
    // The sum takes every term at its worst at once, which traffic of one size never does. A long cable comes closest.
    let cases = [("4x1g", "", 40), ("4x1g", "buffer=1MiB cable=10km", 75), ("8x25g", "", 30), ("32x100g", "", 50)];
    for (name, overrides, percent) in cases {
        let design = load(name, overrides);
        let bytes = design.buffer_plan().ports[0].headroom_cells * percent / 100 * design.geometry().cell_bytes;
        let forced = load(name, &format!("{overrides} pfc.xoff=6KiB pfc.headroom={bytes} pfc.accept_loss=true"));
        let lost_at = |size| {
            lost(Rig::model(forced.clone()), &Incast { senders: 3, sizes: vec![size], lossy: 0.0, rounds: 8, seed: 1 })
        };
        assert!(wasteful_sizes(&design).map(lost_at) != [0; 3], "{name} {overrides}");
    }
}

#[test]
fn settings_that_cannot_be_lossless_are_refused_with_the_numbers() {
    let design = preset("4x1g");
    let cells = design.buffer_plan().ports[0].headroom_cells;
    let refusal = |overrides: &str| try_load("4x1g", &format!("{overrides} pfc.mac_tx_fifo=2KiB")).unwrap_err();

    let message = refusal(&format!("pfc.headroom={}", 64 * (cells - 1)));
    for part in
        [format!("{} cells", cells - 1), format!("needs {cells}"), format!("{} bytes", 64 * cells), "cable".into()]
    {
        assert!(message.contains(&part), "{message}");
    }
    load("4x1g", &format!("pfc.headroom={}", 64 * cells));

    // The renewal of a pause can find the MAC's FIFO full, although the pause itself found it empty.
    assert!(refusal("pfc.quanta=145").contains("use 146 to 65535"));
    load("4x1g", "pfc.quanta=146 pfc.mac_tx_fifo=2KiB");

    // Each of these names the least buffer that would do.
    for overrides in ["cable=10km", "lossless=[0,1,2,3,4,5,6,7]", "pfc.xoff=24KiB", "mtu=9000", "pfc.mac_latency=1ms"] {
        let message = refusal(overrides);
        assert!(message.contains("cannot be lossless"), "{message}");
        let named = message.split("raise `buffer` to ").nth(1).and_then(|rest| rest.split(' ').next());
        let bytes: u32 = named.unwrap().parse().unwrap();
        load("4x1g", &format!("{overrides} buffer={bytes}"));
        refusal(&format!("{overrides} buffer={}", bytes - 64));
    }
}

#[test]
fn a_design_with_no_room_for_a_usual_mac_opens_and_says_what_it_covers() {
    assert!(designs::PRESETS.map(preset).iter().all(|design| design.warnings().is_empty()));
    let tight = load("4x1g", "buffer=48KiB");
    let mac = tight.buffer_plan().ports[0].mac;
    assert_eq!((mac.tx_fifo_bytes, mac.latency), (512, 250_000));
    let [warning] = &tight.warnings()[..] else { panic!("{:?}", tight.warnings()) };
    assert!(warning.contains("FIFO of 512 B") && warning.contains("raise `buffer`"), "{warning}");
    assert!(load("4x1g", "buffer=48KiB pfc.mac_tx_fifo=512 pfc.mac_latency=250ns").warnings().is_empty());
}

#[test]
fn fewer_priorities_never_make_roce_lossy_unasked() {
    assert!(try_load("4x1g", "priorities=2").unwrap_err().contains("give `lossless` too"));
    for overrides in ["lossless=[]", "pfc.enabled=false", "lossless=[1] classing.dscp.26=1"] {
        assert!(load("4x1g", &format!("priorities=2 {overrides}")).warnings().is_empty(), "{overrides}");
    }
    assert!(load("4x1g", "priorities=2 lossless=[1]").warnings()[0].contains("RoCEv2 is lossy"));
}
