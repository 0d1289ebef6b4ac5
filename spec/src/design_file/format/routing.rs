//! `[router]` and `[vlan.ID]`.

use super::Numbered;
use crate::program::{BalanceMode, PrefixMemory};
use crate::source::values::{Duration, Integer, Ipv4Address, MacAddress};
use crate::source::{Deferred, List, Map, Spanned, from_node};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct VlanTable {
    /// The member ports that send its frames with a tag.
    pub tagged: Option<List<usize>>,
    /// The member ports that send its frames without a tag. Untagged frames from them belong to it.
    pub untagged: Option<List<usize>>,
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RouterTable {
    /// The router's MAC address, the same on all ports. Required.
    pub mac: MacAddress,
    /// Up to 256 IPv4 addresses of the router itself, for which it answers ARP.
    pub addresses: Option<List<Ipv4Address>>,
    /// 32 bits that make this switch's hash differ from another's. Default: from `mac`.
    pub hash_seed: Option<u32>,
    /// How long a flow must be idle before it may change its port. Default: "100us".
    pub flowlet_gap: Option<Duration>,
    /// What makes a port the least loaded, for flowlets and spraying. Default: "sent".
    pub load: Option<PortLoad>,
    /// Whether ECMP moves only the flows of a member that goes or comes. Default: false.
    pub resilient: Option<bool>,
    /// Each port's own next hop, by port number.
    pub next_hop: Option<Numbered<NextHopValue>>,
    /// Groups of ports that share a route's traffic, by name.
    pub group: Option<Map<RouterGroupTable>>,
    /// The routes.
    pub route: Option<Vec<Spanned<RouteTable>>>,
    /// Room for IPv4 routes, 2 to 4,096. 0 leaves IPv4 out. Default: 16.
    pub ipv4_routes: Option<u32>,
    /// Room for IPv6 routes, 2 to 4,096. 0 leaves IPv6 out. Default: 8.
    pub ipv6_routes: Option<u32>,
    /// Where the routes of each family are kept. Default: "auto".
    pub memory: Option<PrefixMemory>,
    /// Room for groups, 2 to 4,096. 0 leaves out the hash and the balancer. Default: 16.
    pub groups: Option<u32>,
    /// Room for next hops on each port, 1 to 1,024. Default: 4.
    pub neighbours: Option<u32>,
    /// The size of the flowlet table, 2 to 65,536. Default: 1024.
    pub flowlets: Option<u32>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum PortLoad {
    /// The bytes that the balancer has lately sent to it.
    Sent,
    /// The depth of its queues, and among equals the bytes sent.
    Queued,
}

impl RouterTable {
    /// A table with no other key.
    pub fn with_mac(mac: u64) -> Self {
        Self {
            mac: MacAddress(mac),
            addresses: None,
            hash_seed: None,
            flowlet_gap: None,
            load: None,
            resilient: None,
            next_hop: None,
            group: None,
            route: None,
            ipv4_routes: None,
            ipv6_routes: None,
            memory: None,
            groups: None,
            neighbours: None,
            flowlets: None,
        }
    }
}

/// A MAC address, or a table of `mac` and `vlan`.
#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
pub enum NextHopValue {
    Address(MacAddress),
    Table(TaggedNextHop),
}

impl<'de> Deserialize<'de> for NextHopValue {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        from_node(deserializer, |node| {
            if node.is_table() { node.deserialize().map(Self::Table) } else { node.deserialize().map(Self::Address) }
        })
    }
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TaggedNextHop {
    /// The next hop's MAC address. Required.
    pub mac: MacAddress,
    /// The VLAN that it is in. Default: the one in which its port is untagged.
    pub vlan: Option<Spanned<Integer<1, 4094>>>,
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RouterGroupTable {
    /// The member ports. Each sends to its own next hop. Required.
    pub ports: List<usize>,
    /// How a frame's port is chosen. Default: "ecmp".
    pub mode: Option<BalanceMode>,
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RouteTable {
    /// The destinations, such as "192.0.2.0/24" or "2001:db8::/32". Required.
    pub prefix: Spanned<String>,
    /// The port that packets leave by.
    pub port: Option<Spanned<usize>>,
    /// With `port`: a next hop other than the port's own.
    pub next_hop: Option<Deferred<NextHopValue>>,
    /// Instead of `port`: the name of a group.
    pub group: Option<Spanned<String>>,
}
