//! Checks that the aggregation engine fits the rest of the design.

use crate::aggregation::{Aggregation, MAX_GROUPS, MAX_SLOTS, MOST_OVERHEAD_BYTES, path_mtu, unicast};
use crate::config_error::{ConfigError, power_of_two, within};
use crate::geometry::Geometry;
use crate::settings::Settings;

pub(super) fn check(engine: &Aggregation, settings: &Settings, geometry: &Geometry) -> Result<(), ConfigError> {
    if settings.data_width_bits < 32 {
        return Err(ConfigError::new("data_width", "aggregation needs a whole element in a beat", "use 32 or more"));
    }
    unicast("aggregation.mac", engine.mac)?;
    if settings.router.as_ref().is_some_and(|router| router.addresses.contains(&engine.ip)) {
        let reason = format!("{} is one of `router.addresses` too", engine.ip);
        return Err(ConfigError::new("aggregation.ip", reason, "give the peer an address of its own"));
    }
    within("aggregation.dscp", engine.dscp, 0..=63, "")?;
    within("aggregation.groups", engine.groups.len(), 1..=MAX_GROUPS, "")?;
    within("aggregation.workers", engine.workers, 2..=geometry.ports, "")?;
    power_of_two("aggregation.slots", engine.slots, 2..=MAX_SLOTS, "")?;
    let groups_per_alu = engine.groups_per_alu.map_or(1, |groups| groups.try_into().unwrap_or(u32::MAX));
    power_of_two("aggregation.groups_per_alu", groups_per_alu, 1..=MAX_GROUPS as u32, "")?;
    if engine.elements.is_empty() {
        return Err(ConfigError::new("aggregation.types", "the list is empty", "name one or more, such as \"fp32\""));
    }
    check_slot_size(engine, geometry)?;
    for (number, group) in engine.groups.iter().enumerate() {
        let others = engine.groups[..number].iter().enumerate().filter_map(|(it, group)| Some((it, group.as_ref()?)));
        group.iter().try_for_each(|group| engine.check_group(geometry.ports, number, group, others.clone()))?;
    }
    Ok(())
}

fn check_slot_size(engine: &Aggregation, geometry: &Geometry) -> Result<(), ConfigError> {
    let key = "aggregation.mtu";
    path_mtu(key, engine.mtu_bytes, u32::MAX)?;
    let frame_bytes = engine.mtu_bytes + MOST_OVERHEAD_BYTES;
    if frame_bytes > geometry.mtu_bytes {
        let reason = format!("its frames have up to {frame_bytes} bytes, and `mtu` is {}", geometry.mtu_bytes);
        return Err(ConfigError::new(key, reason, "lower it, or raise `mtu`"));
    }
    if engine.mtu_bytes < geometry.word_bytes() {
        let reason = format!("a slot must hold one word of {} bytes", geometry.word_bytes());
        return Err(ConfigError::new(key, reason, "raise it, or lower `data_width`"));
    }
    Ok(())
}
