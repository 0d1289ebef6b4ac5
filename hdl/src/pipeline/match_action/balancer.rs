//! Chooses one port of a group: by hash, by flowlet, or for each frame anew.

use super::units::{EcmpIndex, LoadComparator, PathSelector, PortLoad, RendezvousScore};
use crate::common::{bits, count_ones, number_of, one_hot, transparent_ram};
use crate::signals::Startup;
use roce_spec::geometry::{Geometry, bits_for};
use roce_spec::program::{Balancer, HASH_BITS};
use roce_verilog::{Component, Module, Sig, connect, interface, read};

interface! {
    pub(super) struct BalancerPorts(g: &Geometry, depth_bits: u32) {
        /// Cycle 0: a frame and its group. A mode of 0 is no frame.
        in mode: [2],
        in members: [g.ports as u32],
        in hash: [HASH_BITS],
        in length: [g.length_bits()],
        in now: [32],
        in link_up: [g.ports as u32],
        in depths: [g.ports as u32 * depth_bits] if depth_bits > 0,
        /// Cycle 2: the chosen port, one-hot and as a number.
        out chooses: [1],
        out ports: [g.ports as u32],
        out port: [g.port_bits()],
        /// Start-up, and the flowlet gap, which is sampled after settings_written.
        in startup: Startup(g),
        in flowlet_gap: [32],
        in settings_written: [1],
    }
}

/// `depth_bits` is 0 if it does not look at the queues.
pub(super) fn balancer(g: &Geometry, balancer: &Balancer, depth_bits: u32) -> Component<BalancerPorts> {
    let m = Module::new(
        "balancer",
        "Takes a frame's group in cycle 0, and in cycle 2 gives one of its members whose link is up, one-hot. A port's \
         load is the bytes sent to it from here, halved at a fixed period. Loads are compared in cycle 1, so a frame \
         misses the bytes of the one right ahead of it.",
    );
    let io = m.ports(BalancerPorts::new(g, depth_bits));
    let ports = g.ports as u32;
    let (selector, live) =
        (m.place_block("selector", "path_selector", PathSelector::default()), io.members & io.link_up);
    let [live_d1, live_d2, choice] =
        [read!(selector.live_d1), read!(selector.live_d2), read!(selector.choice)].map(|mask| mask.resize(ports));

    m.comment("ECMP: the hash, scaled to the number of live members, counts along them.");
    let ecmp = m.place_block("ecmp", "ecmp_index", EcmpIndex::default());
    connect!(ecmp { hash: io.hash, live_members: count_ones(live, bits_for(ports)) });
    let nth = read!(ecmp.index).resize(bits_for(ports));
    let live_below =
        |port: u32| if port == 0 { m.zero(nth.width()) } else { count_ones(live_d2.resize(port), nth.width()) };
    let score = |port: usize| {
        let unit = m.place_block(&format!("score_{port}"), "rendezvous_score", RendezvousScore::default());
        let [salt, multiplier] = Balancer::score_constants(port).map(u64::from);
        connect!(unit { hash: io.hash, salt, multiplier });
        read!(unit.score)
    };
    let hashed = match balancer.is_resilient {
        true => m.flop("hashed", least(&m, "rendezvous", (0..g.ports).map(score).zip(bits(live_d1)).collect())),
        false => m.wire("hashed", live_d2 & m.concat((0..ports).map(|port| live_below(port).eq(nth)))),
    };

    m.comment("The least loaded live member, and of equals the lowest.");
    let period_bytes = (u64::from(g.beat_bytes) << balancer.load_period_log2) + u64::from(g.mtu_bytes);
    let mask = m.ones(bits_for(2 * u64::from(ports) * period_bytes));
    let time = read!(selector.write_time);
    let (length, halve) =
        (m.delay("length", io.length, 2), m.wire("halve", time.resize(balancer.load_period_log2).all()));
    let depths = io.depths.map(|depths| m.flop("depths_d1", depths));
    let load = |(port, chosen): (usize, Sig<'_>)| {
        let meter = m.place_block(&format!("port_{port}"), "port_load", PortLoad::default());
        connect!(meter { mask, chosen, length, halve });
        let sent = read!(meter.load).resize(mask.width());
        depths.map_or(sent, |depths| m.concat([sent, depths.slice(port as u32 * depth_bits, depth_bits)]))
    };
    let least_loaded = least(&m, "compare", bits(choice).enumerate().map(load).zip(bits(live_d1)).collect());

    m.comment("The flowlet table: the time of each flowlet's last frame, its port, and a valid bit.");
    let [read_index, next_index, write_index] =
        [io.hash, read!(ecmp.hash_d1), read!(ecmp.hash_d2)].map(|hash| hash.resize(balancer.flowlet_index_bits));
    let Startup { done, index } = io.startup;
    let word = m.concat([time, number_of(read!(selector.write_port).resize(ports)), done]);
    let ram = m.place("flowlets", &transparent_ram(word.width(), 1 << balancer.flowlet_index_bits));
    connect!(ram {
        read_address: read_index,
        write_enable: read!(selector.write) | !done,
        write_address: done.mux(write_index, index.resize(write_index.width())),
        write_data: word
    });

    let stored = ram.read_data;
    connect!(selector {
        mode: io.mode,
        members: io.members,
        live,
        now: io.now,
        flowlet_gap: io.flowlet_gap,
        settings_written: io.settings_written,
        least_loaded,
        stored_port: one_hot(stored.slice(32, g.port_bits()), g.ports).gate(stored.bit(word.width() - 1)),
        stored_time: stored.resize(32),
        same_entry: write_index.eq(next_index),
        hashed
    });
    connect!(io { chooses: read!(selector.chooses), ports: choice, port: number_of(choice) });
    m.finish()
}

/// A tournament among ports, each with its load and whether it is live. Gives the winner one-hot, or 0.
fn least<'m>(m: &'m Module, name: &str, mut rivals: Vec<(Sig<'m>, Sig<'m>)>) -> Sig<'m> {
    let mut matches = 0;
    while rivals.len() > 1 {
        let play = |pair: &[(Sig<'m>, Sig<'m>)]| {
            let [(low_load, low), (high_load, high)] = *pair else { return pair[0] };
            matches += 1;
            let unit = m.place_block(&format!("{name}_{matches}"), "load_comparator", LoadComparator::default());
            connect!(unit { low_live: low.any(), low_load, high_live: high.any(), high_load });
            let high_wins = read!(unit.high_wins);
            (read!(unit.load).resize(low_load.width()), m.concat([low.gate(!high_wins), high.gate(high_wins)]))
        };
        rivals = rivals.chunks(2).map(play).collect();
    }
    rivals[0].1
}
