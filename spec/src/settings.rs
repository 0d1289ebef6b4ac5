//! What a design file asks for, in base units and before any check.

pub use crate::config_error::{ConfigError, ConfigErrorKind};

use crate::aggregation::Aggregation;
use crate::event_log::Log;
use crate::feram_parts::Part;
use crate::headers::ParserSettings;
use crate::int::Int;
use crate::program::{UserProgram, Variable};
use crate::routing::{Router, Vlan};
use crate::time::Picos;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    /// The preset's name or the file's stem. It never reaches the Verilog.
    pub name: String,
    pub clock_hz: u64,
    pub data_width_bits: u32,
    pub buffer_bytes: u64,
    /// `None` picks the smallest cell of at least 64 bytes that the ports and the data width allow.
    pub cell_bytes: Option<u32>,
    /// The longest frame taken, from its destination address up to, and not counting, its FCS.
    pub mtu_bytes: u32,
    /// The period of the tick that ageing and the watchdog count.
    pub tick: Picos,
    /// The buffer's RAMs have a register on their outputs.
    pub ram_output_register: bool,
    pub parser: ParserSettings,
    pub ports: Vec<Port>,
    /// One for each priority.
    pub classes: Vec<Class>,
    pub classing: Classing,
    pub bridge: Bridge,
    /// With none, tags are carried unchanged.
    pub vlans: Vec<Vlan>,
    pub router: Option<Router>,
    pub cpu_port: Option<usize>,
    /// Whether there is an `irq` pin.
    pub interrupt: bool,
    /// `None` leaves the aggregation engine out of the hardware.
    pub aggregation: Option<Aggregation>,
    /// `None` leaves in-band telemetry out of the hardware.
    pub int: Option<Int>,
    /// `None` leaves packet trimming out of the hardware.
    pub trim: Option<Trim>,
    /// `false` leaves the marker out of the hardware.
    pub ecn: bool,
    /// `None` leaves flow control out of the hardware, and every priority is then lossy.
    pub pfc: Option<Pfc>,
    /// `None` leaves the watchdog out of the hardware, as does leaving out `pfc`.
    pub watchdog: Option<Watchdog>,
    /// `None` leaves the event log out of the hardware.
    pub log: Option<Log>,
    /// `None` leaves the checkpointer out of the hardware, as does leaving out `log`.
    pub feram: Option<Feram>,
    /// The tables and registers that the file declares.
    pub user: UserProgram,
}

impl Settings {
    /// Whether the design's own tables can give a frame another priority than its DSCP or PCP does.
    pub fn tables_set_priority(&self) -> bool {
        self.user.writes(Variable::Priority)
    }

    pub(crate) fn fastest_bps(&self) -> u64 {
        self.ports.iter().map(|port| port.rate_bps).max().unwrap_or(0)
    }

    /// How a port treats a priority.
    pub fn class(&self, port: usize, priority: usize) -> &Class {
        self.ports[port].classes.get(&priority).unwrap_or(&self.classes[priority])
    }

    pub fn has_dynamic_xoff(&self) -> bool {
        self.pfc.as_ref().is_some_and(|pfc| pfc.dynamic_xoff)
    }

    pub fn has_headroom_pool(&self) -> bool {
        self.pfc.as_ref().is_some_and(|pfc| pfc.headroom_pool_bytes.is_some())
    }

    /// The priority that a port's classing gives a frame. Only an IP frame has a DSCP.
    #[inline]
    pub fn class_of(&self, port: usize, dscp: Option<u8>, pcp: u8) -> u8 {
        match dscp.filter(|_| self.ports[port].trust == Trust::Dscp) {
            Some(dscp) => self.classing.dscp[usize::from(dscp)],
            None => self.classing.pcp[usize::from(pcp)],
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Port {
    pub rate_bps: u64,
    pub cable_millimetres: u64,
    pub trust: Trust,
    pub shaper: Option<Shaper>,
    /// Bit N makes priority N lossless on this port: it sends pauses and obeys them.
    pub lossless: u8,
    pub pause: PauseKind,
    /// Delay through the port's MAC and PHY, receive and transmit together. `None` is that of a usual one.
    pub mac_latency: Option<Picos>,
    /// What can wait in the port's MAC ahead of a pause frame. `None` is that of a usual one.
    pub mac_tx_fifo_bytes: Option<u32>,
    /// The room above XOFF. `None` is what the port needs.
    pub headroom_bytes: Option<u64>,
    /// By priority, the classes that take the place of the switch's, in all but their share of the buffer.
    pub classes: BTreeMap<usize, Class>,
}

impl Port {
    pub fn is_lossless(&self, priority: u8) -> bool {
        self.lossless >> priority & 1 == 1
    }
}

/// Where a port takes an IP frame's priority from. Other frames always go by PCP.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Trust {
    Dscp,
    Pcp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum PauseKind {
    /// 802.1Qbb: each priority pauses by itself.
    #[serde(rename = "pfc")]
    Priority,
    /// 802.3x: the whole link pauses.
    Link,
}

/// A limit on what a port sends, counting preamble, FCS and gap.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shaper {
    pub rate_bps: u64,
    pub burst_bytes: u32,
}

/// How one priority is queued, on every port.
#[derive(Clone, Debug, PartialEq)]
pub struct Class {
    /// Strict priorities go before weighted ones, the highest first.
    pub strict: bool,
    /// Its share against other weighted priorities, 1 to 127.
    pub weight: u32,
    /// A lossy queue, or with dynamic XOFF a port's lossless frames, may hold up to 2^`alpha_log2` times the free part
    /// of the lossy pool: -7 to 3.
    pub alpha_log2: i32,
    /// A fixed bound on that share.
    pub limit_bytes: Option<u64>,
    pub marking: Option<Marking>,
}

/// What becomes of a lossy frame that finds no room.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Trim {
    /// Bit N is set if frames of priority N are trimmed.
    pub priorities: u8,
    /// What is kept of a frame, and the DSCP and the queue that it then gets.
    pub bytes: u32,
    pub dscp: u8,
    pub queue: usize,
}

/// An ECN profile: the probability that a frame is picked, as a function of the bytes queued behind it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Marking {
    pub kmin_bytes: u64,
    pub kmax_bytes: u64,
    /// The probability at `kmax_bytes`, 0 to 1.
    pub pmax: f64,
    /// A picked frame that is ECN-capable gets CE.
    pub mark: bool,
    /// A picked lossy frame that is not ECN-capable is dropped.
    pub wred: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Classing {
    /// Priority by DSCP.
    pub dscp: [u8; 64],
    /// Priority by the outer tag's PCP. An untagged frame has PCP 0.
    pub pcp: [u8; 8],
}

#[derive(Clone, Debug, PartialEq)]
pub struct Bridge {
    /// Size of the MAC table, a power of two.
    pub entries: u32,
    pub learning: bool,
    /// `None` keeps learned addresses for ever. In nanoseconds, since days would overflow picoseconds.
    pub ageing_nanos: Option<u64>,
    pub statics: Vec<StaticAddress>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct StaticAddress {
    /// The first byte on the wire is bits 47 to 40.
    pub mac: u64,
    /// Where frames for it go. With no port they are dropped.
    pub ports: Vec<usize>,
}

/// Thresholds are for each port and lossless priority, in bytes of whole cells.
#[derive(Clone, Debug, PartialEq)]
pub struct Pfc {
    /// Lossless frames take cells of the lossy pool first, up to their priority's dynamic threshold. XOFF and XON then
    /// count only the cells beyond those.
    pub dynamic_xoff: bool,
    /// `None` shares out half of what headroom leaves of the buffer, or with `dynamic_xoff` is a few frames.
    pub xoff_bytes: Option<u64>,
    /// `None` is two longest frames below XOFF, and at least half of it.
    pub xon_bytes: Option<u64>,
    /// What all headrooms may hold together. `None` reserves each of them.
    pub headroom_pool_bytes: Option<u64>,
    /// Allows a port's `headroom_bytes` below the computed figure.
    pub accept_loss: bool,
    /// Builds flow control for every priority and for both kinds of pause, and not only for what each port starts with.
    pub switchable: bool,
    /// The time that an XOFF asks for.
    pub quanta: u32,
    /// Source address of port 0's pause frames. Port N adds N.
    pub source_mac: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Watchdog {
    pub action: WatchdogAction,
    pub detect: Picos,
    pub restore: Picos,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum WatchdogAction {
    /// Built, but idle until a register turns it on.
    Off,
    Drop,
    Forward,
    Alert,
}

impl WatchdogAction {
    /// Whether a queue in a storm is emptied in spite of its pause.
    #[inline]
    pub fn frees_queues(self) -> bool {
        matches!(self, Self::Drop | Self::Forward)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Feram {
    /// `None` saves only at boot, on request and when the power fails.
    pub interval: Option<Picos>,
    /// The fastest that SCK may be.
    pub clock_hz: u64,
    /// From reset to the first command.
    pub power_up: Picos,
    /// The chip that simulations attach. `None` picks one that is large enough. The hardware asks the chip itself.
    pub part: Option<&'static Part>,
    /// The names of the stateful registers to save.
    pub registers: Vec<String>,
}
