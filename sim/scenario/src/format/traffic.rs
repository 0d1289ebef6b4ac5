//! `[flow.NAME]` and `[collective.NAME]`.

use super::{Dscp, FlowRate, Period, PositiveTime, Time};
use crate::limits::{FLOW_BYTES, MAX_FLOWS, MAX_HOSTS, MAX_MESSAGE_BYTES};
use roce_spec::reduction::{Element, Operator};
use roce_spec::source::values::{Bounded, Integer, Probability, Size};
use roce_spec::source::{Deferred, List, Map, Spanned};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

type FlowSize = Bounded<Size, { *FLOW_BYTES.start() }, { *FLOW_BYTES.end() }>;
type WindowPackets = Integer<1, { 1 << 20 }>;

/// One flow, or a pattern of them. It needs one of `size`, `sizes` and `duration`.
#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FlowTable {
    /// The hosts that the data leaves: a host, a group, or a list of them. Required.
    pub from: List<String>,
    /// The hosts that the data reaches. In a READ, they ask for it.
    pub to: Option<List<String>>,
    /// Who sends to whom. Default: "all".
    pub pattern: Option<Pattern>,
    /// The number of flows for each source and destination. Default: 1.
    pub count: Option<Spanned<Integer<1, MAX_FLOWS>>>,
    /// A RoCE operation, or TCP. Default: "write".
    pub kind: Option<Kind>,
    /// The payload of each flow.
    pub size: Option<Deferred<FlowSize>>,
    /// A file with the cumulative distribution to draw sizes from, by its path from this one.
    pub sizes: Option<Deferred<String>>,
    /// With "poisson": the share of each source's link that its flows offer.
    pub load: Option<Spanned<Probability>>,
    /// With "incast": how many sources, chosen at random, send to each destination. Default: all.
    #[schemars(range(min = 1))]
    pub senders: Option<Spanned<i128>>,
    /// How long each flow goes on, or with "poisson" how long flows keep arriving.
    pub duration: Option<Deferred<PositiveTime>>,
    /// When the first flow starts. Default: 0.
    pub start: Option<Time>,
    /// Flow tables and collectives that must all have finished first.
    pub after: Option<List<String>>,
    /// The time from then, or from the start of the iteration, until it begins. Default: 0.
    pub compute: Option<Time>,
    /// The time from each flow's start to the next one's. Default: 0.
    pub stagger: Option<Spanned<Time>>,
    /// The DSCP of the data and its ACKs. Default: 26, or 0 for TCP.
    pub dscp: Option<Dscp>,
    /// The size of a RoCE message, up to 1 GiB. Default: "64KiB".
    pub message: Option<Spanned<Bounded<Size, 1, MAX_MESSAGE_BYTES>>>,
    /// A limit on each flow's rate, counting headers, preamble, FCS and gap. Default: the link's rate.
    pub rate: Option<FlowRate>,
    /// Every switch that the data passes, in order. Not with `balancing`. Default: a shortest path.
    pub via: Option<List<String>>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Pattern {
    /// Each source to each destination but itself.
    All,
    /// The same as "all".
    AllToAll,
    /// The first source to the first destination, and so on.
    Pairs,
    /// `senders` of the sources to each destination.
    Incast,
    /// Each source to a random destination, no two to the same and none to itself.
    Permutation,
    /// Flows that arrive at random, at `load`, for `duration`.
    Poisson,
}

#[derive(Clone, Copy, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Write,
    Send,
    Read,
    Tcp,
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CollectiveTable {
    /// A group of hosts, or a list of hosts and groups, in rank order. Required.
    pub workers: List<String>,
    /// Cuts the workers into groups of this many, each with a collective of its own. Default: one group.
    pub group_size: Option<Spanned<Integer<2, MAX_HOSTS>>>,
    /// How far apart the workers of a group are in `workers`. Default: 1.
    pub group_stride: Option<Spanned<Integer<1, MAX_HOSTS>>>,
    /// The collective operation. Default: "all-reduce".
    pub operation: Option<CollectiveOperation>,
    /// Where the data is combined. Default: "ring", "direct" for an all-to-all, and "tree" for a barrier.
    pub algorithm: Option<Spanned<CollectiveAlgorithm>>,
    /// How many rings, or pairs of trees, share the vector. Default: one for each worker of a server.
    pub rings: Option<Spanned<Integer<1, 64>>>,
    /// How many queue pairs share what one worker sends to another in each of those. Default: 1.
    pub queue_pairs: Option<Spanned<Integer<1, 64>>>,
    /// Bytes in the whole vector, which is an all-gather's output and a worker's input to the others. Only a barrier has none.
    pub size: Option<Spanned<Size>>,
    /// Whether frames carry real vectors, which are checked. Default: if the workers' vectors come to 1 GiB or less.
    pub payloads: Option<Spanned<bool>>,
    /// The type of the elements. Default: "fp32".
    pub r#type: Option<Element>,
    /// How elements are combined. The bitwise operators take only "int32". Default: "sum".
    pub operator: Option<Spanned<Operator>>,
    /// The RoCE operation that carries the data. Default: "write".
    pub kind: Option<CollectiveKind>,
    /// The size of a RoCE message, in whole elements. In a ring it is at most one chunk. Default: "64KiB".
    pub message: Option<Spanned<Size>>,
    /// The most packets that a worker has unacknowledged. Default: half the switch's slots, or no limit in a ring.
    pub window: Option<WindowPackets>,
    /// The DSCP of what the workers send. Default: 26.
    pub dscp: Option<Dscp>,
    /// When the workers begin. Default: 0.
    pub start: Option<Time>,
    /// Flow tables and collectives that must all have finished first.
    pub after: Option<List<String>>,
    /// The time from then, or from the start of the iteration, until it begins. Default: 0.
    pub compute: Option<Time>,
    /// Stragglers, as in { worker3 = "2ms" }: how long after `start` each begins.
    pub late: Option<Deferred<Map<Time>>>,
    /// Workers that fail, as in { worker3 = "100us" }: how long after `start` each stops sending and answering.
    pub dead: Option<Deferred<Map<Time>>>,
    /// A worker gives up when it has had no new data and no new ACK for this long. Default: "1s".
    pub timeout: Option<Period>,
}

#[derive(Clone, Copy, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum CollectiveOperation {
    AllReduce,
    AllGather,
    ReduceScatter,
    AllToAll,
    /// From the first worker.
    Broadcast,
    /// To the first worker.
    Reduce,
    Barrier,
}

#[derive(Clone, Copy, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum CollectiveAlgorithm {
    /// In the hosts, each of which sends to the next.
    Ring,
    /// In the hosts, along two binary trees. Only for an all-reduce or a barrier.
    Tree,
    /// From each host to each other. Only for an all-to-all.
    Direct,
    /// In the aggregation engines of the workers' switch, or of a tree of switches. Not for an all-to-all.
    Switch,
}

#[derive(Clone, Copy, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum CollectiveKind {
    Write,
    Send,
}
