//! The keys of a design file, as serde structs.
//!
//! A key that a file leaves out is `None`, so that a struct can also be one layer over others. The doc comments are the
//! descriptions in the JSON Schema.

mod aggregation;
mod egress;
mod features;
mod program;
mod routing;

pub use aggregation::{AggregationGroupTable, AggregationTable, WorkerTable};
pub use egress::{CollectorTable, IntTable, TrimTable};
pub use features::{
    BridgeTable, EcnTable, FeramPart, FeramTable, LogTable, PfcTable, PortPfcTable, StaticEntry, WatchdogTable,
};
pub use program::{HeaderTable, MatchActionTable, MatchKind, P4Table, RegisterTable};
pub use routing::{NextHopValue, PortLoad, RouteTable, RouterGroupTable, RouterTable, TaggedNextHop, VlanTable};

use crate::geometry::MAX_PORTS;
use crate::settings::{PauseKind, Trust};
use crate::source::values::{
    Duration, Frequency, Integer, Length, Number, OrAuto, OrOff, Probability, Rate, Size, Size32,
};
use crate::source::{Deferred, List, Map, Spanned};
use crate::wire::MAX_PRIORITIES;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A table keyed by port, priority or another number. A lower count removes inherited entries without reading them.
pub type Numbered<T> = Map<Deferred<T>>;

/// One switch: its ports, its buffer, its features and its tables.
#[derive(Default, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DesignFile {
    /// The version of this file format. Default: 1.
    pub format: Option<u64>,
    /// A preset to start from, or a file by its path from this one.
    pub extends: Option<String>,
    /// The number of ports. Required.
    pub ports: Option<Spanned<Integer<2, MAX_PORTS>>>,
    /// The core clock, 1 MHz to 200 GHz, such as "62.5MHz". Required.
    pub clock: Option<Frequency>,
    /// Bits in an AXI4-Stream beat: a power of two, 16 to 512. Required.
    pub data_width: Option<u32>,
    /// The size of the shared buffer, up to "256MiB". Required.
    pub buffer: Option<Size>,
    /// Bytes in a buffer cell: a power of two, 16 to 4,096. Default: "auto", the smallest from 64 that the ports and
    /// the data width allow.
    pub cell: Option<OrAuto<Size32>>,
    /// The longest frame, with Ethernet header and tags and without FCS: 128 to 16,000 bytes. Default: 1522.
    pub mtu: Option<Size32>,
    /// The number of priorities. Default: 8.
    pub priorities: Option<Spanned<Integer<1, MAX_PRIORITIES>>>,
    /// The step in which ageing, the watchdog and checkpoints count. Default: "1ms".
    pub tick: Option<Duration>,
    /// How many IPv6 extension headers the parser steps over, up to 8. Default: 3.
    pub ipv6_extension_depth: Option<u32>,
    /// Puts a register on the outputs of the buffer's RAMs, for a fast clock. It adds a cycle. Default: false.
    pub ram_output_register: Option<bool>,
    /// The port that gets control frames, and the packets for the router itself. Default: none.
    pub cpu_port: Option<Spanned<usize>>,
    /// Adds the output `irq`, for the tables' events and the log. Default: false.
    pub interrupt: Option<bool>,
    /// The line rate of every port, 10 Mb/s to 1.6 Tb/s, such as "25Gbps". Required.
    pub rate: Option<Deferred<Rate>>,
    /// The length of every port's cable, which headroom must cover. Default: "5m".
    pub cable: Option<Deferred<Length>>,
    /// What gives an IP frame its priority. Other frames always go by PCP. Default: "dscp".
    pub trust: Option<Deferred<Trust>>,
    /// A limit on the rate that each port sends, counting preamble, FCS and gap: at least 1 Mb/s. Default: "off".
    pub shaper: Option<Deferred<OrOff<Rate>>>,
    /// How much the shaper lets out back to back. Default: one longest frame.
    pub shaper_burst: Option<Deferred<Size32>>,
    /// The priorities that send and obey pauses. Default: none.
    pub lossless: Option<Deferred<List<usize>>>,
    /// The kind of pause frame. Default: "pfc".
    pub pause: Option<Deferred<PauseKind>>,
    /// The settings of single ports, by number from 0. They override the same keys at the top level.
    pub port: Option<Numbered<PortTable>>,
    /// The priority of each DSCP and PCP.
    pub classing: Option<ClassingTable>,
    /// How each priority is scheduled, limited and marked, by number from 0.
    pub priority: Option<Numbered<PriorityTable>>,
    /// The ECN marker.
    pub ecn: Option<EcnTable>,
    /// Flow control.
    pub pfc: Option<PfcTable>,
    /// The PFC watchdog, which frees a queue that a peer keeps paused.
    pub watchdog: Option<WatchdogTable>,
    /// The MAC table.
    pub bridge: Option<BridgeTable>,
    /// The members of each VLAN, by its ID from 1 to 4094. With none, tags are carried unchanged.
    pub vlan: Option<Map<VlanTable>>,
    /// The IP router.
    pub router: Option<RouterTable>,
    /// The engine for all-reduce in the switch.
    pub aggregation: Option<Deferred<AggregationTable>>,
    /// In-band network telemetry.
    pub int: Option<IntTable>,
    /// Packet trimming.
    pub trim: Option<Spanned<TrimTable>>,
    /// The event log.
    pub log: Option<LogTable>,
    /// Checkpoints of the counters and the log in an SPI FeRAM.
    pub feram: Option<FeramTable>,
    /// The design's own headers, by name.
    pub header: Option<Map<HeaderTable>>,
    /// Fields that tables pass to each other as `meta.NAME`, each with its width in bits.
    pub metadata: Option<Map<Integer<1, 128>>>,
    /// Stateful register arrays, by name.
    pub register: Option<Map<RegisterTable>>,
    /// Match-action tables, by name.
    pub table: Option<Map<MatchActionTable>>,
    /// A P4 program, in the place of the bridge, the router and those tables.
    pub p4: Option<Spanned<P4Table>>,
}

/// The settings of one port. Each key defaults to the same key at the top level.
#[derive(Default, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PortTable {
    /// The line rate, 10 Mb/s to 1.6 Tb/s.
    pub rate: Option<Rate>,
    /// The length of the cable, which headroom must cover.
    pub cable: Option<Length>,
    /// What gives an IP frame its priority.
    pub trust: Option<Trust>,
    /// A limit on the rate sent, counting preamble, FCS and gap: at least 1 Mb/s.
    pub shaper: Option<OrOff<Rate>>,
    /// How much the shaper lets out back to back.
    pub shaper_burst: Option<Size32>,
    /// The priorities that send and obey pauses.
    pub lossless: Option<List<usize>>,
    /// The kind of pause frame.
    pub pause: Option<PauseKind>,
    /// The port's own MAC and headroom.
    pub pfc: Option<PortPfcTable>,
    /// Keys that this port has otherwise than [priority.N]: all but `alpha` and `limit`.
    pub priority: Option<Numbered<PriorityTable>>,
}

#[derive(Default, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ClassingTable {
    /// Lines of `DSCP = priority`. A DSCP that is not listed is priority 0.
    pub dscp: Option<Numbered<usize>>,
    /// Lines of `PCP = priority`. By default PCP N is priority N. An untagged frame has PCP 0.
    pub pcp: Option<Numbered<usize>>,
}

#[derive(Default, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PriorityTable {
    /// Goes before all weighted priorities, the highest first. Default: false.
    pub strict: Option<bool>,
    /// Its share against the other weighted priorities, 1 to 127. Default: 1.
    pub weight: Option<u32>,
    /// A lossy queue may hold this many times the free part of the lossy pool: a power of two, "1/128" to 8.
    /// Default: 1, or `pfc.alpha` if the priority is lossless.
    pub alpha: Option<Spanned<Number>>,
    /// A lossy queue also takes no frame while its cells hold this much. Default: "off".
    pub limit: Option<OrOff<Size>>,
    /// The queue depth at which the marking probability starts to rise from 0. Give `kmax` and `pmax` too.
    pub kmin: Option<Size>,
    /// The queue depth at which the marking probability reaches `pmax`. Above it, the probability is 1.
    pub kmax: Option<Size>,
    /// The marking probability at `kmax`, such as "10%".
    pub pmax: Option<Probability>,
    /// A picked frame that is ECN-capable gets CE. Default: true, if there are thresholds.
    pub ecn: Option<bool>,
    /// A picked lossy frame that is not ECN-capable is dropped. Default: false.
    pub wred: Option<bool>,
}
