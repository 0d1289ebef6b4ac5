//! `[nic]`, and a host's `storm`.

use super::{Congestion, DctcpTable, Dscp, FlowRate, HpccTable, NsccTable, Period, Time, TimelyTable};
use roce_net::host::settings::TCP_SEGMENT_BYTES;
use roce_spec::source::values::{Bounded, Duration, Integer, Number, OrOff, Rate, Size, Size32};
use roce_spec::source::{List, Spanned};
use roce_spec::time::MILLISECOND;
use roce_spec::wire::MAX_PRIORITIES;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

type TcpWindow = Bounded<Size, { TCP_SEGMENT_BYTES as u64 }, { 1 << 30 }>;
type RoceWindow = Bounded<Size, 1, { 1 << 40 }>;
type Priority = Integer<0, { MAX_PRIORITIES - 1 }>;

#[derive(Default, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NicTable {
    /// How WRITEs and SENDs recover from a loss, and which paths they take. Default: "rc", or with NSCC "uet".
    pub transport: Option<TransportName>,
    /// The congestion control of RoCE flows. Default: "dcqcn", or with the transport "uet" "nscc".
    pub congestion: Option<Congestion>,
    /// The parameters of DCQCN.
    pub dcqcn: Option<DcqcnTable>,
    /// The parameters of DCTCP.
    pub dctcp: Option<DctcpTable>,
    /// The parameters of HPCC.
    pub hpcc: Option<HpccTable>,
    /// The parameters of NSCC.
    pub nscc: Option<NsccTable>,
    /// The parameters of TIMELY.
    pub timely: Option<TimelyTable>,
    /// Whether WRITEs and SENDs gather each hop's latency and queue by INT, for hops.csv. Default: false.
    pub telemetry: Option<bool>,
    /// The payload of a full RoCE packet: 256, 512, 1024, 2048 or 4096. A flow uses the smaller of its hosts'.
    /// Default: 1024.
    pub path_mtu: Option<Spanned<Size32>>,
    /// The delay through the NIC and its bus, transmit and receive together, up to 1 ms. Default: "450ns".
    pub latency: Option<Bounded<Duration, 0, MILLISECOND>>,
    /// Packets between requests for an ACK. The last of a message always asks. Default: 1.
    pub ack_every: Option<Integer<1, 4096>>,
    /// The retransmission timeout. Default: "4ms".
    pub timeout: Option<Period>,
    /// How often a flow tries again with no ACK of new data in between. Default: 7.
    pub retries: Option<u32>,
    /// The least time between a flow's CNPs. Default: "50us", or with the "ns3" preset the shorter of `alpha_timer`
    /// and `cut_timer`.
    pub cnp_interval: Option<Time>,
    /// The DSCP of CNPs. Default: 48.
    pub cnp_dscp: Option<Dscp>,
    /// Whether the host obeys pause frames. Default: true.
    pub obey_pause: Option<bool>,
    /// The most that a TCP flow has unacknowledged. Default: "1MiB".
    pub tcp_window: Option<TcpWindow>,
}

#[derive(Clone, Copy, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum TransportName {
    /// RoCE's reliable connection, with go-back-N.
    Rc,
    /// Selective repeat, as IRN has it.
    Irn,
    /// Selective repeat with a path for each packet, in the style of Ultra Ethernet.
    Uet,
}

/// Each key defaults to the value that `preset` has for it.
#[derive(Default, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DcqcnTable {
    /// The parameters to start from. Default: "auto".
    pub preset: Option<DcqcnPreset>,
    /// The weight of the newest sample in alpha, from 0 to 1, such as "1/256".
    pub g: Option<Spanned<Number>>,
    /// Alpha decays after this long without a CNP.
    pub alpha_timer: Option<Period>,
    /// The rate rises after this long without a CNP.
    pub rate_timer: Option<Period>,
    /// The rate also rises after this many bytes. Not with the "ns3" preset.
    pub byte_counter: Option<Spanned<Size>>,
    /// How many rises only recover the rate from before the cut.
    pub recovery_steps: Option<u64>,
    /// The step of additive increase.
    pub additive_step: Option<Rate>,
    /// The step of hyper increase.
    pub hyper_step: Option<Rate>,
    /// No cut takes the rate below this.
    pub min_rate: Option<FlowRate>,
    /// With the "ns3" preset: the rate is cut at the end of each such period in which a CNP came.
    pub cut_timer: Option<Spanned<Period>>,
    /// Whether every cut saves the rate as the target. Otherwise only the first after a rise does.
    pub clamp_target: Option<bool>,
    /// With the "ns3" preset: a WRITE or SEND waits while this much payload is unacknowledged.
    pub window: Option<Spanned<OrOff<RoceWindow>>>,
    /// With the "ns3" preset: the window shrinks in step with the rate.
    pub window_follows_rate: Option<Spanned<bool>>,
}

#[derive(Clone, Copy, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum DcqcnPreset {
    /// Scaled to the rate of the host's link.
    Auto,
    /// The values of the DCQCN paper.
    Paper,
    /// The form and the values of the ns-3 RDMA simulator.
    Ns3,
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct StormTable {
    /// When the storm begins. Default: 0.
    pub start: Option<Time>,
    /// How long it lasts. At its end the host releases the link. Default: for ever.
    pub duration: Option<Time>,
    /// The time between pause frames. Default: "20us".
    pub interval: Option<Period>,
    /// The priorities to pause. Default: all.
    pub priorities: Option<List<Priority>>,
}
