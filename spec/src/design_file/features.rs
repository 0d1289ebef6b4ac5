//! The settings of the bridge, flow control, the watchdog, the log and the checkpointer, with their defaults.

use super::format::{BridgeTable, FeramTable, LogTable, PfcTable, WatchdogTable};
use super::numbered::Count;
use crate::event_log::Log;
use crate::feram::MAX_CLOCK_HZ;
use crate::settings::{Bridge, Feram, Pfc, StaticAddress, Watchdog, WatchdogAction};
use crate::source::InputError;
use crate::source::values::{OrAuto, Size};
use crate::time::{MILLISECOND, NANOSECOND, SECOND};

/// The default microburst threshold, in longest frames.
const MICROBURST_FRAMES: u64 = 4;

pub fn bridge(table: BridgeTable, count: Count) -> Result<Bridge, InputError> {
    let mut statics = Vec::new();
    for entry in table.r#static.unwrap_or_default() {
        let ports = count.values(&entry.ports)?;
        // An inherited entry whose ports have all been removed would otherwise turn into a drop rule.
        if !ports.is_empty() || entry.ports.items.is_empty() {
            statics.push(StaticAddress { mac: entry.mac.0, ports });
        }
    }
    Ok(Bridge {
        entries: table.entries.unwrap_or(1024),
        learning: table.learning.unwrap_or(true),
        ageing_nanos: table.ageing.map_or(Some(300 * SECOND / NANOSECOND), |time| Some(time.0?.0)),
        statics,
    })
}

pub fn pfc(table: PfcTable) -> Option<Pfc> {
    table.enabled.unwrap_or(true).then(|| Pfc {
        dynamic_xoff: table.alpha.is_some_and(|alpha| alpha.0.is_some()),
        xoff_bytes: bytes_unless_auto(table.xoff),
        xon_bytes: bytes_unless_auto(table.xon),
        headroom_pool_bytes: table.headroom_pool.and_then(|size| Some(size.0?.0)),
        accept_loss: table.accept_loss.unwrap_or(false),
        switchable: table.switchable.unwrap_or(true),
        quanta: table.quanta.unwrap_or(65_535),
        source_mac: table.source_mac.map_or(0x0200_0000_ff00, |mac| mac.0),
    })
}

pub fn watchdog(table: WatchdogTable) -> Option<Watchdog> {
    table.enabled.unwrap_or(true).then(|| Watchdog {
        action: table.action.unwrap_or(WatchdogAction::Drop),
        detect: table.detect.map_or(200 * MILLISECOND, |time| time.0),
        restore: table.restore.map_or(200 * MILLISECOND, |time| time.0),
    })
}

pub fn log(table: LogTable, mtu_bytes: u32) -> Option<Log> {
    table.enabled.unwrap_or(true).then(|| Log {
        entries: table.entries.unwrap_or(64),
        microburst_bytes: bytes_unless_auto(table.microburst).unwrap_or(MICROBURST_FRAMES * u64::from(mtu_bytes)),
    })
}

pub fn feram(table: FeramTable) -> Option<Feram> {
    table.enabled.unwrap_or(true).then(|| Feram {
        interval: table.interval.map_or(Some(SECOND), |time| Some(time.0?.0)),
        clock_hz: table.clock.map_or(MAX_CLOCK_HZ, |frequency| frequency.0),
        power_up: table.power_up.map_or(MILLISECOND, |time| time.0),
        part: table.part.and_then(|part| part.0),
        registers: table.registers.unwrap_or_default().items.into_iter().map(|name| name.value).collect(),
    })
}

fn bytes_unless_auto(size: Option<OrAuto<Size>>) -> Option<u64> {
    Some(size?.0?.0)
}
