//! The keys of a scenario file, as serde structs.
//!
//! A key that a file leaves out is `None`. The doc comments are the descriptions in the JSON Schema.

mod congestion;
mod fabric;
mod named;
mod nic;
mod traffic;

pub use congestion::{Congestion, DctcpTable, HpccTable, NsccTable, TimelyTable};
pub use fabric::{FailureTable, HostTable, LinkTable, OutageTable, Ratio, SwitchTable, TopologyKind, TopologyTable};
pub use named::Named;
pub use nic::{DcqcnPreset, DcqcnTable, NicTable, StormTable, TransportName};
pub use traffic::{
    CollectiveAlgorithm, CollectiveKind, CollectiveOperation, CollectiveTable, FlowTable, Kind, Pattern,
};

use crate::limits::{FLOW_RATES_BPS, LINK_MILLIMETRES, LINK_RATES_BPS, MAX_TIME};
use roce_spec::design_file::Layer;
use roce_spec::source::values::{Bounded, Duration, Integer, Length, OrNever, Rate};
use roce_spec::source::{Deferred, Spanned};
use roce_spec::time::MICROSECOND;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The version of the scenario file format.
pub const FORMAT: u64 = 1;

pub type Time = Bounded<Duration, 0, MAX_TIME>;
pub type PositiveTime = Bounded<Duration, 1, MAX_TIME>;
/// The period of a timer.
pub type Period = Bounded<Duration, MICROSECOND, MAX_TIME>;
pub type Dscp = Integer<0, 63>;
pub type FlowRate = Bounded<Rate, { *FLOW_RATES_BPS.start() }, { *FLOW_RATES_BPS.end() }>;
pub type LinkRate = Bounded<Rate, { *LINK_RATES_BPS.start() }, { *LINK_RATES_BPS.end() }>;
pub type LinkLength = Bounded<Length, { *LINK_MILLIMETRES.start() }, { *LINK_MILLIMETRES.end() }>;

/// A fabric of switches, hosts and links, and the traffic to run on it.
#[derive(Default, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ScenarioFile {
    /// The version of this file format. Default: 1.
    pub format: Option<u64>,
    /// The heading of the report. Default: the file's stem.
    pub title: Option<String>,
    /// Picks random workloads, link faults, UDP source ports and each router's hash. Default: 1.
    pub seed: Option<u64>,
    /// The simulated time at which the run stops, up to an hour. Default: "10s".
    pub time_limit: Option<PositiveTime>,
    /// How often all flows and collectives are run, each time after all of the time before. Default: 1.
    pub iterations: Option<Spanned<Integer<1, 10_000>>>,
    /// How switches choose among equally short paths. Default: "off", or "ecmp" with `topology`.
    pub balancing: Option<Balancing>,
    /// How long routers take to go round a failed link. Default: "never", or "100us" with `topology`.
    pub reroute_after: Option<Spanned<OrNever<Time>>>,
    /// The design of every switch: a preset, a design file by its path from this one, or "auto".
    pub design: Option<Deferred<String>>,
    /// Design keys laid over `design`.
    pub settings: Option<Layer>,
    /// The NIC of every host.
    pub nic: Option<Deferred<NicTable>>,
    /// A whole leaf-spine, rail-optimised or fat-tree fabric.
    pub topology: Option<Spanned<TopologyTable>>,
    /// Switches and groups of switches, by name.
    pub switch: Option<Named<SwitchTable>>,
    /// Hosts and groups of hosts, by name.
    pub host: Option<Named<HostTable>>,
    /// Links, by name. A switch's ports are taken from 0 in their order.
    pub link: Option<Named<LinkTable>>,
    /// Link failures, by name.
    pub failure: Option<Named<FailureTable>>,
    /// Flows and patterns of flows, by name.
    pub flow: Option<Named<FlowTable>>,
    /// Collective operations, by name.
    pub collective: Option<Named<CollectiveTable>>,
}

#[derive(Clone, Copy, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Balancing {
    /// The switches are bridges, with one path to each host.
    Off,
    /// The switches are routers, and a flow's hash picks its path.
    Ecmp,
    /// A flow that is new, or has been idle for `router.flowlet_gap`, takes the least loaded port.
    Flowlet,
    /// Every frame takes the least loaded port.
    Spray,
}
