//! The checks of in-band telemetry and of packet trimming.

use crate::config_error::within;
use crate::headers::{After, MAX_USER_HEADERS};
use crate::int::Int;
use crate::program::Program;
use crate::settings::{ConfigError, Settings, Trim};

/// A sink looks this far ahead in a frame at most.
const MAX_REMOVED_BYTES: u32 = 512;

/// `program` does not have INT or trimming yet.
pub(super) fn check(settings: &Settings, program: &Program) -> Result<(), ConfigError> {
    settings.int.iter().try_for_each(|int| check_int(int, settings, program))?;
    settings.trim.iter().try_for_each(|trim| check_trim(trim, settings, program))
}

fn refuse(key: &str, reason: &str, help: &str) -> Result<(), ConfigError> {
    Err(ConfigError::new(key, reason, help))
}

fn check_int(int: &Int, settings: &Settings, program: &Program) -> Result<(), ConfigError> {
    let headers = &settings.parser.user_headers;
    if int.trigger() == After::ROCE || headers.iter().filter(|header| header.after == int.trigger()).count() > 1 {
        return refuse("int.udp_port", "this port already announces another header", "choose another");
    }
    if headers.len() > MAX_USER_HEADERS {
        return refuse("int", &format!("INT takes one of a design's {MAX_USER_HEADERS} headers"), "leave one out");
    }
    if int.instructions == 0 {
        return refuse("int.instructions", "a source would ask for nothing", "name one or more, such as \"queue\"");
    }
    if !int.sink_ports.is_empty() && int.most_bytes() > MAX_REMOVED_BYTES {
        let reason =
            format!("a sink removes up to {MAX_REMOVED_BYTES} bytes, and a full stack has {}", int.most_bytes());
        return refuse("int.max_hops", &reason, "lower it, or name fewer `instructions`");
    }
    match int.collector {
        Some(_) if int.sink_ports.is_empty() => refuse("int.collector", "only a sink reports", "give `int.sink_ports`"),
        Some(collector) if int.sink_ports.contains(&collector.port) => {
            refuse("int.collector.port", "this is one of the `sink_ports`", "give the collector a port of its own")
        }
        Some(_) if program.changes_tags() => {
            refuse("int.collector", "a switch that changes VLAN tags cannot report", "leave out one of the two")
        }
        _ => Ok(()),
    }
}

fn check_trim(trim: &Trim, settings: &Settings, program: &Program) -> Result<(), ConfigError> {
    within("trim.size", trim.bytes, 64..=settings.mtu_bytes, " bytes")?;
    if program.egress.is_some() {
        return refuse(
            "trim",
            "trimming cannot be built with P4, or with tables at egress",
            "leave out one of the two",
        );
    }
    if trim.priorities >> trim.queue & 1 == 1 {
        let reason = format!("trimmed frames would join queue {}, which has just refused them", trim.queue);
        return refuse("trim.priorities", &reason, "give another `trim.queue`, or another priority to `trim.dscp`");
    }
    if settings.ports.iter().all(|port| trim.priorities & !port.lossless == 0) {
        let help = "name a lossy one, or write `lossless = []`";
        return refuse("trim.priorities", "none of these is lossy, so no frame would be trimmed", help);
    }
    Ok(())
}
