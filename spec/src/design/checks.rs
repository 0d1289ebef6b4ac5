//! The range of every setting, and the checks that need no derived sizes.

use crate::config_error::{power_of_two, within};
use crate::geometry::MAX_PORTS;
use crate::headers::MAX_IPV6_EXTENSION_DEPTH;
use crate::registers::{MIN_TICK_CYCLES, SHAPER_BURST_BITS};
use crate::settings::{Class, ConfigError, Port, Settings};
use crate::time::{Clock, MILLISECOND, NANOSECOND};
use crate::wire::{BPDU_ADDRESS, MAX_PRIORITIES, RESERVED_ADDRESS_MASK, is_group_address};

/// A clock beyond any chip's stands for several pipelines that share a buffer.
const MAX_CLOCK_HZ: u64 = 200_000_000_000;

pub(super) fn check(settings: &Settings) -> Result<(), ConfigError> {
    within("ports", settings.ports.len(), 2..=MAX_PORTS, "")?;
    within("priorities", settings.classes.len(), 1..=MAX_PRIORITIES, "")?;
    within("clock", settings.clock_hz as f64 / 1e6, 1.0..=MAX_CLOCK_HZ as f64 / 1e6, " MHz")?;
    power_of_two("data_width", settings.data_width_bits, 16..=512, " bits")?;
    within("mtu", settings.mtu_bytes, 128..=16_000, " bytes")?;
    within("ipv6_extension_depth", settings.parser.ipv6_extension_depth, 0..=MAX_IPV6_EXTENSION_DEPTH, "")?;
    if let Some(cell_bytes) = settings.cell_bytes {
        power_of_two("cell", cell_bytes, 16..=4096, " bytes")?;
    }
    for (number, port) in settings.ports.iter().enumerate() {
        check_port(number, port, settings.classes.len())?;
        for (priority, class) in &port.classes {
            check_class(&format!("port.{number}.priority.{priority}"), class)?;
        }
    }
    for (priority, class) in settings.classes.iter().enumerate() {
        check_class(&format!("priority.{priority}"), class)?;
    }
    for (table, priorities) in [("dscp", &settings.classing.dscp[..]), ("pcp", &settings.classing.pcp[..])] {
        for (value, &priority) in priorities.iter().enumerate() {
            priority_exists(&format!("classing.{table}.{value}"), priority.into(), settings.classes.len())?;
        }
    }
    check_bridge(settings)?;
    check_pfc(settings)?;
    check_timers(settings)?;
    check_telemetry(settings)
}

fn check_telemetry(settings: &Settings) -> Result<(), ConfigError> {
    let Some(log) = settings.log else { return Ok(()) };
    power_of_two("log.entries", log.entries, 4..=4096, "")?;
    within("log.microburst", log.microburst_bytes, 1..=u32::MAX.into(), " bytes")?;
    let Some(feram) = &settings.feram else { return Ok(()) };
    within("feram.clock", feram.clock_hz as f64 / 1e6, 0.1..=crate::feram::MAX_CLOCK_HZ as f64 / 1e6, " MHz")?;
    let ticks = |time: u64| time.div_ceil(settings.tick);
    within("feram.power_up", ticks(feram.power_up), 0..=u32::MAX.into(), " ticks")?;
    feram.interval.map_or(Ok(()), |time| within("feram.interval", ticks(time), 1..=u32::MAX.into(), " ticks"))
}

fn check_port(number: usize, port: &Port, priorities: usize) -> Result<(), ConfigError> {
    let key = |name: &str| format!("port.{number}.{name}");
    within(&key("rate"), port.rate_bps as f64 / 1e6, 10.0..=1_600_000.0, " Mb/s")?;
    within(&key("cable"), port.cable_millimetres as f64 / 1e3, 0.0..=100_000.0, " m")?;
    let mac_nanos = port.mac_latency.unwrap_or(0) / NANOSECOND;
    within(&key("pfc.mac_latency"), mac_nanos, 0..=MILLISECOND / NANOSECOND, " ns")?;
    within(&key("pfc.mac_tx_fifo"), port.mac_tx_fifo_bytes.unwrap_or(0), 0..=1 << 20, " bytes")?;
    if let Some(highest) = port.lossless.checked_ilog2() {
        priority_exists(&key("lossless"), highest as usize, priorities)?;
    }
    if let Some(shaper) = port.shaper {
        within(&key("shaper"), shaper.rate_bps as f64 / 1e6, 1.0..=port.rate_bps as f64 / 1e6, " Mb/s")?;
        within(&key("shaper_burst"), shaper.burst_bytes, 0..=1 << (SHAPER_BURST_BITS - 1), " bytes")?;
    }
    Ok(())
}

fn check_class(table: &str, class: &Class) -> Result<(), ConfigError> {
    let key = |name: &str| format!("{table}.{name}");
    within(&key("weight"), class.weight, 1..=127, "")?;
    within(&key("alpha"), 2f64.powi(class.alpha_log2), 1.0 / 128.0..=8.0, "")?;
    let Some(marking) = class.marking else { return Ok(()) };
    within(&key("pmax"), marking.pmax * 100.0, 0.0..=100.0, "%")?;
    if marking.kmin_bytes > marking.kmax_bytes {
        let reason = format!("kmin, {} bytes, is above kmax, {} bytes", marking.kmin_bytes, marking.kmax_bytes);
        return Err(ConfigError::new(key("kmin"), reason, "lower kmin or raise kmax"));
    }
    Ok(())
}

fn check_bridge(settings: &Settings) -> Result<(), ConfigError> {
    power_of_two("bridge.entries", settings.bridge.entries, 8..=1 << 18, "")?;
    let mut seen = std::collections::HashSet::new();
    for address in &settings.bridge.statics {
        let refuse = |problem: String, help: &str| {
            Err(ConfigError::new("bridge.static", format!("{} {problem}", crate::wire::mac_text(address.mac)), help))
        };
        if let Some(port) = address.ports.iter().find(|&&port| port >= settings.ports.len()) {
            return refuse(format!("goes to port {port}"), &format!("name ports 0 to {}", settings.ports.len() - 1));
        }
        if address.mac & RESERVED_ADDRESS_MASK == BPDU_ADDRESS && address.mac != BPDU_ADDRESS {
            return refuse("is reserved, and a bridge never forwards it".into(), "remove the entry");
        }
        if !seen.insert(address.mac) {
            return refuse("is listed twice".into(), "keep one entry, with all its ports");
        }
    }
    Ok(())
}

fn check_pfc(settings: &Settings) -> Result<(), ConfigError> {
    let Some(pfc) = &settings.pfc else { return Ok(()) };
    within("pfc.quanta", pfc.quanta, 1..=0xffff, "")?;
    if is_group_address(pfc.source_mac) || is_group_address(pfc.source_mac + settings.ports.len() as u64) {
        let help = "use a unicast address, such as 02:00:00:00:ff:00";
        return Err(ConfigError::new("pfc.source_mac", "a group address cannot be a source", help));
    }
    Ok(())
}

fn check_timers(settings: &Settings) -> Result<(), ConfigError> {
    let clock = Clock::from_hz(settings.clock_hz);
    let nanos = |cycles| clock.start_of(cycles).div_ceil(NANOSECOND);
    within("tick", settings.tick / NANOSECOND, nanos(MIN_TICK_CYCLES)..=nanos(1 << 31), " ns")?;
    let ticks_within = |key: &str, picos: u128, most: u128| {
        let tick = u128::from(settings.tick);
        if (tick..=tick * most).contains(&picos) {
            return Ok(());
        }
        let reason = format!("it is {} ticks of {} ns", picos as f64 / tick as f64, settings.tick / NANOSECOND);
        Err(ConfigError::new(key, reason, format!("change it or `tick` so that it is 1 to {most} ticks")))
    };
    if let Some(ageing_nanos) = settings.bridge.ageing_nanos {
        ticks_within("bridge.ageing", u128::from(ageing_nanos) * u128::from(NANOSECOND), u32::MAX.into())?;
    }
    if let Some(watchdog) = settings.watchdog {
        ticks_within("watchdog.detect", watchdog.detect.into(), 0xffff)?;
        ticks_within("watchdog.restore", watchdog.restore.into(), 0xffff)?;
    }
    Ok(())
}

fn priority_exists(key: &str, priority: usize, priorities: usize) -> Result<(), ConfigError> {
    if priority < priorities {
        return Ok(());
    }
    let help = format!("name a priority from 0 to {}, or raise `priorities`", priorities - 1);
    Err(ConfigError::new(key, format!("there is no priority {priority}"), help))
}
