//! `[int]` and `[trim]`.

use crate::int::Instruction;
use crate::source::values::{Integer, Ipv4Address, MacAddress, Size32};
use crate::source::{List, Spanned};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

type UdpPort = Integer<1, 65_535>;

#[derive(Default, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct IntTable {
    /// false leaves it out of the hardware. Default: true.
    pub enabled: Option<bool>,
    /// What this switch calls itself in stacks and reports. Default: 0.
    pub node_id: Option<u32>,
    /// The UDP destination port that announces INT. Default: 9555.
    pub udp_port: Option<UdpPort>,
    /// What a source asks of each hop. Default: ["node", "ports", "latency", "queue"].
    pub instructions: Option<List<Instruction>>,
    /// How many hops may add to a source's stack. A sink removes a stack of up to that many. Default: 8.
    pub max_hops: Option<Integer<1, 16>>,
    /// The ports at which frames leave without INT, as they were. Default: none.
    pub sink_ports: Option<List<usize>>,
    /// Where a sink sends a report of each such frame. Default: nowhere.
    pub collector: Option<CollectorTable>,
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CollectorTable {
    /// The port that leads to it. Required.
    pub port: Spanned<usize>,
    /// Its MAC address, or that of the next hop. Required.
    pub mac: MacAddress,
    /// Its IPv4 address. Required.
    pub ip: Ipv4Address,
    /// The UDP port on which it listens. Required.
    pub udp_port: UdpPort,
    /// The MAC address that reports come from. Default: "02:00:00:00:fe:00".
    pub source_mac: Option<MacAddress>,
    /// The IPv4 address that reports come from. Required.
    pub source_ip: Ipv4Address,
}

#[derive(Default, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TrimTable {
    /// false leaves it out of the hardware. Default: true.
    pub enabled: Option<bool>,
    /// The lossy priorities whose frames are trimmed when they find no room. Required.
    pub priorities: Option<List<usize>>,
    /// What is kept of a frame, from 64 bytes to `mtu`. Default: 128.
    pub size: Option<Size32>,
    /// The DSCP that a trimmed frame gets. Default: 48.
    pub dscp: Option<Integer<0, 63>>,
    /// The queue that it joins. Default: the priority of that DSCP.
    pub queue: Option<Spanned<usize>>,
}
