//! `[topology]`, `[switch.NAME]`, `[host.NAME]`, `[link.NAME]` and `[failure.NAME]`.

use super::nic::{NicTable, StormTable};
use super::{LinkLength, LinkRate, PositiveTime, Time};
use crate::limits::{MAX_HOSTS, MAX_PORTS, MAX_SWITCHES};
use roce_spec::design_file::Layer;
use roce_spec::source::values::{Bounded, Duration, Integer, Number, OrOff, Probability, Rate};
use roce_spec::source::{Deferred, List, Spanned, from_node};
use roce_spec::time::{MILLISECOND, NANOSECOND};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};

/// Leaves at least one port of a switch for other links.
type PortCount = Integer<1, { MAX_PORTS - 1 }>;

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TopologyTable {
    /// The kind of fabric. Required.
    pub kind: TopologyKind,
    /// The hosts of each leaf. Default: the most, up to 16, that divides them evenly.
    pub hosts_per_leaf: Option<PortCount>,
    /// A leaf's rate to its hosts over its rate to the spines, as 2 or "3:2". Default: 1.
    pub oversubscription: Option<Deferred<Ratio>>,
    /// The spines of each pod. Default: one for each uplink of a leaf.
    pub spines: Option<Integer<0, MAX_SWITCHES>>,
    /// The rate of the hosts' links. Default: "100Gbps".
    pub rate: Option<LinkRate>,
    /// The rate of the links between switches. Default: `rate`.
    pub uplink_rate: Option<LinkRate>,
    /// The length of the hosts' links. Default: "5m".
    pub length: Option<LinkLength>,
    /// The length of the links between switches. Default: `length`.
    pub uplink_length: Option<LinkLength>,
    /// The probability that a frame is lost, on every link. Default: 0.
    pub loss: Option<Probability>,
    /// The number of hosts.
    #[schemars(range(min = 2, max = MAX_HOSTS))]
    pub hosts: Option<Spanned<i128>>,
    /// Fat tree: the classic one of switches with this many ports, which has k³/4 hosts.
    pub k: Option<Spanned<Integer<2, MAX_PORTS>>>,
    /// Fat tree: the leaves of each pod. Default: the most, up to `hosts_per_leaf`, that divides them evenly.
    pub leaves_per_pod: Option<Spanned<PortCount>>,
    /// Fat tree: the number of core switches. Default: one for each uplink of a pod.
    pub cores: Option<Deferred<Integer<0, MAX_SWITCHES>>>,
    /// Fat tree: as `oversubscription`, one tier up. Default: 1.
    pub core_oversubscription: Option<Deferred<Ratio>>,
    /// Rail-optimised: the number of servers, each of which has a NIC on each rail.
    #[schemars(range(min = 1, max = MAX_HOSTS))]
    pub servers: Option<Spanned<i128>>,
    /// Rail-optimised: the number of rails. Default: 8.
    pub rails: Option<Spanned<PortCount>>,
    /// The hosts of each server. Default: 1. In a rail-optimised fabric it is the same as `rails`.
    pub hosts_per_server: Option<Spanned<PortCount>>,
    /// The rate of a host's links to the others in its server, all together, up to 100 Tb/s. Default: "3.6Tbps".
    pub server_rate: Option<OrOff<Bounded<Rate, 1_000_000_000, 100_000_000_000_000>>>,
    /// The delay of those links, from 10 ns to 1 ms. Default: "500ns".
    pub server_latency: Option<Bounded<Duration, { 10 * NANOSECOND }, MILLISECOND>>,
}

#[derive(Clone, Copy, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum TopologyKind {
    LeafSpine,
    RailOptimised,
    RailOptimized,
    FatTree,
}

#[derive(Serialize, JsonSchema)]
#[schemars(inline)]
pub struct Ratio(pub Number);

impl<'de> Deserialize<'de> for Ratio {
    /// As in 2, 1.5 or "3:2".
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        from_node(deserializer, |node| {
            let quotient = node.deserialize::<String>().ok().and_then(|text| {
                let (down, up) = text.split_once(':')?;
                Some(Number(down.trim().parse::<f64>().ok()? / up.trim().parse::<f64>().ok()?))
            });
            let ratio = quotient.or(node.deserialize().ok()).filter(|ratio| (0.01..=1000.0).contains(&ratio.0));
            let help = "write one such as 2 or \"3:1\"";
            ratio.map(Self).ok_or_else(|| node.origin.error("is not a ratio from 0.01 to 1000", help))
        })
    }
}

#[derive(Default, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SwitchTable {
    /// Makes it a group, whose members are NAME0, NAME1 and so on.
    pub count: Option<Spanned<Integer<1, MAX_SWITCHES>>>,
    /// Its own design: a preset, a design file by its path from this one, or "auto".
    pub design: Option<Deferred<String>>,
    /// Design keys laid over the top-level `settings`.
    pub settings: Option<Layer>,
}

#[derive(Default, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct HostTable {
    /// Makes it a group, whose members are NAME0, NAME1 and so on.
    pub count: Option<Spanned<Integer<1, MAX_HOSTS>>>,
    /// Keys laid over the top-level `nic`.
    pub nic: Option<Deferred<NicTable>>,
    /// Makes it send a storm of pause frames.
    pub storm: Option<StormTable>,
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct LinkTable {
    /// Two names. Each member of one is linked to each member of the other, but hosts are split evenly among
    /// switches. Required.
    pub between: List<Deferred<String>>,
    /// The line rate. Default: the slower port's `rate`.
    pub rate: Option<LinkRate>,
    /// 0.1 m to 100 km. Default: the longer port's `cable`, or "5m".
    pub length: Option<LinkLength>,
    /// The probability that a frame vanishes. Default: 0.
    pub loss: Option<Probability>,
    /// The probability that a frame arrives with a bad FCS. Default: 0.
    pub corruption: Option<Probability>,
    /// When the link is down, in order.
    pub outages: Option<Vec<Spanned<OutageTable>>>,
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct OutageTable {
    /// When the link goes down. Required.
    pub start: Time,
    /// How long it stays down. Default: for ever.
    pub duration: Option<PositiveTime>,
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FailureTable {
    /// Two names: the links that join them fail.
    pub between: Option<List<Deferred<String>>>,
    /// Instead of `between`, a name or a list of names: all their links fail.
    pub switch: Option<List<String>>,
    /// Only the first so many of those links fail. Default: all.
    #[schemars(range(min = 0))]
    pub links: Option<Spanned<i128>>,
    /// When they go down. Required.
    pub start: Time,
    /// How long they stay down. Default: for ever.
    pub duration: Option<PositiveTime>,
}
