//! The tables of the features that every design has unless it turns them off.

use crate::feram::Part;
use crate::settings::WatchdogAction;
use crate::source::values::{
    Duration, Frequency, LongDuration, MacAddress, Number, OrAuto, OrNever, OrOff, Size, Size32,
};
use crate::source::{Deferred, List, Spanned, from_node};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use std::borrow::Cow;

#[derive(Default, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct EcnTable {
    /// false leaves the marker out of the hardware, and WRED with it. Default: true.
    pub enabled: Option<bool>,
}

#[derive(Default, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PfcTable {
    /// false leaves flow control and the watchdog out of the hardware, so every priority is lossy. Default: true.
    pub enabled: Option<bool>,
    /// Makes XOFF dynamic: beside `xoff`, a port's lossless priority may hold this many times the free part of the lossy
    /// pool. A power of two, "1/128" to 8. Default: "off".
    pub alpha: Option<OrOff<Spanned<Number>>>,
    /// A port pauses a lossless priority that holds this much. Default: "auto", which shares out half of what headroom
    /// leaves, or with `alpha` is four longest frames.
    pub xoff: Option<OrAuto<Size>>,
    /// The pause is lifted at this much. Default: "auto", two longest frames below `xoff` and at least half of it.
    pub xon: Option<OrAuto<Size>>,
    /// Room above `xoff` for what is still on its way. Default: "auto", the sum that `generate` shows.
    pub headroom: Option<OrAuto<Size>>,
    /// Reserves only this much headroom for all ports together. Frames are lost if more is needed at once.
    /// Default: "off".
    pub headroom_pool: Option<OrOff<Size>>,
    /// Allows less headroom than that sum, and in a scenario a neighbour that does not obey pauses. Default: false.
    pub accept_loss: Option<bool>,
    /// Lets registers make any priority lossless, and change a port's `pause`. false takes far less logic.
    /// Default: true.
    pub switchable: Option<bool>,
    /// The time that a pause asks for, in quanta of 512 bit times. Default: 65535.
    pub quanta: Option<u32>,
    /// The source address of port 0's pause frames. Port N adds N. Default: "02:00:00:00:ff:00".
    pub source_mac: Option<MacAddress>,
    /// The delay through a port's MAC and PHY, receive and transmit together, up to 1 ms. Default: "auto", a typical
    /// MAC's.
    pub mac_latency: Option<Deferred<OrAuto<Duration>>>,
    /// Bytes that can wait in a port's MAC ahead of a pause frame, up to 1 MiB. Default: "auto", a typical MAC's.
    pub mac_tx_fifo: Option<Deferred<OrAuto<Size32>>>,
}

#[derive(Default, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PortPfcTable {
    /// The delay through this port's MAC and PHY, receive and transmit together, up to 1 ms.
    pub mac_latency: Option<OrAuto<Duration>>,
    /// Bytes that can wait in this port's MAC ahead of a pause frame, up to 1 MiB.
    pub mac_tx_fifo: Option<OrAuto<Size32>>,
    /// This port's room above XOFF, for each lossless priority.
    pub headroom: Option<OrAuto<Size>>,
}

#[derive(Default, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct WatchdogTable {
    /// false leaves the watchdog out of the hardware. Default: true.
    pub enabled: Option<bool>,
    /// What to do with a stuck queue. Default: "drop".
    pub action: Option<WatchdogAction>,
    /// How long a paused queue waits before it counts as stuck. Default: "200ms".
    pub detect: Option<Duration>,
    /// How long pauses must cease before the peer is obeyed again. Default: "200ms".
    pub restore: Option<Duration>,
}

#[derive(Default, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct BridgeTable {
    /// The size of the MAC table, a power of two. Default: 1024.
    pub entries: Option<u32>,
    /// Whether source addresses are learned. Default: true.
    pub learning: Option<bool>,
    /// A learned address is forgotten after this long. Default: "300s".
    pub ageing: Option<OrNever<LongDuration>>,
    /// Fixed entries.
    pub r#static: Option<Vec<StaticEntry>>,
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct StaticEntry {
    /// The destination address. Required.
    pub mac: MacAddress,
    /// The ports that its frames go to. With none, they are dropped. Required.
    pub ports: List<usize>,
}

#[derive(Default, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct LogTable {
    /// false leaves out the log, and the checkpointer with it. Default: true.
    pub enabled: Option<bool>,
    /// The size of the ring: a power of two, 4 to 4,096. Default: 64.
    pub entries: Option<u32>,
    /// The queue depth at which a microburst begins. Default: "auto", four times `mtu`.
    pub microburst: Option<OrAuto<Size>>,
}

#[derive(Default, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FeramTable {
    /// false leaves the checkpointer and its pins out. Default: true.
    pub enabled: Option<bool>,
    /// The time between checkpoints, rounded up to ticks. Default: "1s".
    pub interval: Option<OrNever<Duration>>,
    /// The limit for SCK, 0.1 to 20 MHz. Default: "20MHz".
    pub clock: Option<Frequency>,
    /// The wait for the chip after reset, rounded up to ticks. Default: "1ms".
    pub power_up: Option<Duration>,
    /// The chip of a new image. The hardware asks the chip what it is. Default: "auto", one that is large enough.
    pub part: Option<FeramPart>,
    /// The names of the stateful registers to save. Default: none.
    pub registers: Option<List<String>>,
}

/// A listed chip, or `None` for "auto".
pub struct FeramPart(pub Option<&'static Part>);

impl FeramPart {
    const AUTO: &str = "auto";

    fn names() -> Vec<&'static str> {
        [Self::AUTO].into_iter().chain(Part::all().iter().map(|part| part.name)).collect()
    }
}

impl<'de> Deserialize<'de> for FeramPart {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let position = from_node(deserializer, |node| node.choice(&Self::names()))?;
        Ok(Self(Part::named(Self::names()[position])))
    }
}

impl Serialize for FeramPart {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.0.map_or(Self::AUTO, |part| part.name))
    }
}

impl JsonSchema for FeramPart {
    fn schema_name() -> Cow<'static, str> {
        "FeramPart".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "enum": Self::names() })
    }
}
