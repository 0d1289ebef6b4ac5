//! The topology, a `.topo` file: a fat tree of two or three tiers, with a section for each.

use super::matrix::value;
use crate::Result;
use crate::import::{LinkRow, Topology};
use crate::lexer::{Text, Token};
use crate::limits::{LINK_MILLIMETRES, LINK_RATES_BPS, MAX_HOSTS, MAX_PORTS, MAX_SWITCHES};
use roce_spec::source::suggest;
use roce_spec::time::{MICROSECOND, Picos, cable_delay};

const GIGABIT: u64 = 1_000_000_000;
const KEYS: [&str; 11] = [
    "nodes",
    "tiers",
    "podsize",
    "tier",
    "downlink_speed_gbps",
    "radix_down",
    "radix_up",
    "bundle",
    "oversubscribed",
    "downlink_latency_ns",
    "switch_latency_ns",
];

/// A tier's switches, and their links down. 0 is a value that is missing.
#[derive(Clone, Copy, Default)]
struct Tier {
    rate_bps: u64,
    down: usize,
    up: usize,
    /// How many links join two switches.
    bundle: usize,
    link_delay: Picos,
    switch_delay: Picos,
}

/// The tree of switches with k ports that has these hosts, at 100 Gb/s and 1 µs a link.
pub(super) fn classic((hosts, place): (usize, Token)) -> Result<Topology> {
    let half = (1..=MAX_PORTS / 2).find(|half| 2 * half.pow(3) == hosts);
    let reason = format!("no fat tree of equal switches has {hosts} hosts");
    let half = half.ok_or_else(|| place.error(reason, "add --topology, or use 16, 54, 128, 250, 432 or 1024"))?;
    let tier =
        Tier { rate_bps: 100 * GIGABIT, down: half, up: half, bundle: 1, link_delay: MICROSECOND, switch_delay: 0 };
    build(place, hosts, half * half, &[tier, tier, Tier { down: 2 * half, up: 0, ..tier }])
}

/// `wanted` is the connection matrix's number of nodes.
pub(super) fn read<'a>(text: &'a Text, wanted: (usize, Token)) -> Result<Topology<'a>> {
    let (mut hosts, mut count, mut pod_hosts, mut current) = (None, 0, 0, None);
    let mut tiers = [Tier { bundle: 1, ..Tier::default() }; 3];
    for line in text.lines() {
        let (place, key, word) = (line[0], line[0].text.to_lowercase(), value(&line, 0)?);
        let number = |least, most| word.integer(place.text, least..=most);
        let delay = || word.time(place.text, "ns", 0..=cable_delay(*LINK_MILLIMETRES.end()) / 2);
        match (key.as_str(), current.map(|tier: usize| &mut tiers[tier])) {
            ("nodes", _) => hosts = Some((number(2, MAX_HOSTS)?, place)),
            ("tiers", _) => count = number(2, 3)?,
            ("podsize", _) => pod_hosts = number(1, MAX_HOSTS)?,
            ("tier", _) => current = Some(number(0, 2)?),
            ("downlink_speed_gbps", Some(tier)) => {
                tier.rate_bps = GIGABIT * word.integer(place.text, 1..=LINK_RATES_BPS.end() / GIGABIT)?;
            }
            ("radix_down", Some(tier)) => tier.down = number(1, MAX_PORTS)?,
            ("radix_up", Some(tier)) => tier.up = number(1, MAX_PORTS)?,
            ("bundle", Some(tier)) => tier.bundle = number(1, MAX_PORTS)?,
            // The radices and the rates say the same.
            ("oversubscribed", Some(_)) => _ = number(1, MAX_PORTS)?,
            ("downlink_latency_ns", Some(tier)) => tier.link_delay = delay()?,
            ("switch_latency_ns", Some(tier)) => tier.switch_delay = delay()?,
            ("queue_up" | "queue_down", _) => {
                return Err(
                    place.error(format!("`{}` is not supported", place.text), "use --set priority.3.limit=SIZE")
                );
            }
            _ if KEYS.contains(&key.as_str()) => {
                return Err(place.error(format!("`{}` is in no tier", place.text), "put `Tier 0` before it"));
            }
            _ => return Err(place.error(format!("`{}` is not a key of a topology", place.text), suggest(&key, &KEYS))),
        }
    }
    let missing = |what: &str| text.error(format!("{what} is missing"), "add it, or check that the file is whole");
    let (hosts, place) = hosts.ok_or_else(|| missing("`Nodes`"))?;
    let mut needed = vec![("`Tiers`".into(), count), ("`Podsize`".into(), pod_hosts)];
    for (number, tier) in tiers[..count].iter().enumerate() {
        let up = if number + 1 < count { tier.up } else { 1 };
        let own = [("Downlink_speed_Gbps", tier.rate_bps as usize), ("Radix_Down", tier.down), ("Radix_Up", up)];
        let own = own.into_iter().chain([("Downlink_Latency_ns", tier.link_delay as usize)]);
        needed.extend(own.map(|(key, value)| (format!("`{key}` of tier {number}"), value)));
    }
    needed.iter().find(|(_, value)| *value == 0).map_or(Ok(()), |(what, _): &(String, _)| Err(missing(what)))?;
    if hosts != wanted.0 {
        return Err(wanted
            .1
            .error(format!("{} has {hosts} nodes, and not {}", text.name, wanted.0), "make the two agree"));
    }
    build(place, hosts, pod_hosts, &tiers[..count])
}

/// The hosts are the first nodes, and the switches follow tier by tier.
fn build<'a>(place: Token<'a>, hosts: usize, pod_hosts: usize, tiers: &[Tier]) -> Result<Topology<'a>> {
    let (leaf, spine, core) = (tiers[0], tiers[1], tiers.get(2));
    let (pods, pod_leaves, pod_spines) = (hosts / pod_hosts, pod_hosts / leaf.down, leaf.up / spine.bundle);
    let spine_cores = core.map_or(0, |core| spine.up / core.bundle);
    let [leaves, spines, cores] = [pods * pod_leaves, pods * pod_spines, pod_spines * spine_cores];
    for (holds, rule) in [
        (leaves * leaf.down == hosts && leaf.bundle == 1, "the hosts must fill whole pods and leaves, by single links"),
        (pod_spines * spine.bundle == leaf.up, "`Radix_Up` of tier 0 must be whole bundles"),
        (pod_leaves * spine.bundle == spine.down, "`Radix_Down` of tier 1 must be a bundle for each leaf of a pod"),
        (core.is_some() || pods == 1, "with two tiers, `Podsize` must be `Nodes`"),
        (core.is_none_or(|core| spine_cores * core.bundle == spine.up), "`Radix_Up` of tier 1 must be whole bundles"),
        (
            core.is_none_or(|core| pods * core.bundle == core.down),
            "`Radix_Down` of tier 2 must be a bundle for each pod",
        ),
        (leaves + spines + cores <= MAX_SWITCHES, "it may have 8,192 switches at most"),
    ] {
        if !holds {
            return Err(place.error("these numbers make no fat tree", rule));
        }
    }
    let mut links = Vec::new();
    // Half of a switch's latency goes to each link at it.
    let mut link = |tier: usize, nodes| {
        let Tier { rate_bps, link_delay, switch_delay, bundle, .. } = tiers[tier];
        let delay = link_delay + (switch_delay + tier.checked_sub(1).map_or(0, |below| tiers[below].switch_delay)) / 2;
        links.extend((0..bundle).map(|_| LinkRow { place, nodes, rate_bps, delay, loss: 0.0 }));
    };
    let (first_spine, first_core) = (hosts + leaves, hosts + leaves + spines);
    (0..hosts).for_each(|host| link(0, [host, hosts + host / leaf.down]));
    for (leaf, plane) in (0..leaves).flat_map(|leaf| (0..pod_spines).map(move |plane| (leaf, plane))) {
        link(1, [hosts + leaf, first_spine + leaf / pod_leaves * pod_spines + plane]);
    }
    for (spine, member) in (0..spines).flat_map(|spine| (0..spine_cores).map(move |member| (spine, member))) {
        link(2, [first_spine + spine, first_core + spine % pod_spines + pod_spines * member]);
    }
    Ok(Topology { is_switch: (0..first_core + cores).map(|node| node >= hosts).collect(), links })
}
