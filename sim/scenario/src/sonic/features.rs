//! The watchdog and trimming, and the features that a design has nothing for.

use super::Importer;
use super::classing::mapped;
use super::database::{Entry, QUEUES, agreed, cannot_carry};
use crate::Result;
use roce_spec::design_file::format::{TrimTable, WatchdogTable};
use roce_spec::settings::WatchdogAction;
use roce_spec::source::values::{Duration, Integer, Size32};
use roce_spec::time::MILLISECOND;

/// Every field of these tables is known, so another one is refused. Those of the second list change nothing here.
const KNOWN_FIELDS: [(&str, &str, &str); 8] = [
    (
        "PORT_QOS_MAP",
        "dscp_to_tc_map dot1p_to_tc_map tc_to_queue_map tc_to_pg_map pfc_to_queue_map pfc_to_pg_map pfc_enable pfcwd_sw_enable scheduler tc_to_dscp_map",
        "",
    ),
    ("QUEUE", "scheduler wred_profile", ""),
    ("SCHEDULER", "type weight meter_type cir pir pbs", "cbs priority"),
    (
        "WRED_PROFILE",
        "ecn wred_green_enable green_min_threshold green_max_threshold green_drop_probability",
        "wred_yellow_enable wred_red_enable yellow_min_threshold yellow_max_threshold yellow_drop_probability red_min_threshold red_max_threshold red_drop_probability",
    ),
    ("BUFFER_POOL", "size xoff type", "mode percentage"),
    ("BUFFER_PROFILE", "pool size dynamic_th static_th xon xon_offset xoff headroom_type packet_discard_action", ""),
    ("PFC_WD", "action detection_time restoration_time", "POLL_INTERVAL BIG_RED_SWITCH pfc_stat_history"),
    ("SWITCH_TRIMMING", "size dscp_value tc_value queue_index", ""),
];
/// Tables that drop, limit or reclass frames.
const UNSUPPORTED: [(&str, &str); 4] = [
    ("POLICER", "a design has no policers"),
    ("PORT_STORM_CONTROL", "a design has no storm control"),
    ("SYSTEM_PORT", "a design is one chip, and not a chassis"),
    ("DSCP_TO_FC_MAP", "a design has no class-based forwarding"),
];

impl Importer<'_> {
    pub(super) fn check_supported(&self) -> Result<()> {
        let database = self.database;
        for (table, reason) in UNSUPPORTED {
            database.entries(table).next().map_or(Ok(()), |_| Err(cannot_carry(table.into(), reason, table)))?;
        }
        for (table, read, harmless) in KNOWN_FIELDS {
            let is_known = |field: &str| read.split(' ').chain(harmless.split(' ')).any(|known| known == field);
            for entry in database.entries(table) {
                let unknown = entry.fields.keys().find(|field| !is_known(field));
                unknown.map_or(Ok(()), |field| Err(entry.refuse(field, "this field is not known")))?;
            }
        }
        for rule in database.entries("ACL_RULE") {
            let table = database.get("ACL_TABLE", rule.key.split('|').next().unwrap_or_default());
            if table.and_then(|table| table.text("type")) != Some("CTRLPLANE") {
                return Err(rule.refuse_whole("it is an access rule of the data plane"));
            }
        }
        for tunnel in database.entries("TUNNEL") {
            let remap = tunnel.fields.keys().find(|field| field.ends_with("_map"));
            remap.map_or(Ok(()), |field| Err(tunnel.refuse(field, "a design has no tunnels to reclass frames in")))?;
        }
        Ok(())
    }

    pub(super) fn watchdog(&mut self) -> Result<()> {
        let database = self.database;
        let lossless = || self.names.iter().zip(&self.lossless).filter(|(_, mask)| **mask != 0);
        let watched = Vec::from_iter(lossless().filter_map(|(port, _)| database.of_port("PFC_WD", port)));
        let settings = |&entry: &&'_ Entry| {
            let action = entry.choice("action", &["drop", "forward", "alert"])?.unwrap_or(0);
            let detect: u32 = entry.number("detection_time")?.unwrap_or(200);
            Ok((action, detect, entry.number("restoration_time")?.unwrap_or(detect)))
        };
        let all = watched.iter().map(|entry| Ok((settings(entry)?, *entry))).collect::<Result<Vec<_>>>()?;
        let Some((action, detect, restore)) = agreed("its action or times", all)? else {
            self.keys.watchdog = Some(WatchdogTable { enabled: Some(false), ..WatchdogTable::default() });
            self.comments.add("watchdog", "PFC_WD names no port that has PFC.");
            return Ok(());
        };
        for (port, mask) in lossless() {
            if database.of_port("PFC_WD", port).is_none() {
                return Err(cannot_carry(
                    "PFC_WD".into(),
                    format!("it leaves out {port}, and a design watches every port"),
                    "PFC_WD",
                ));
            }
            let map = database.of_port("PORT_QOS_MAP", port);
            let Some((map, list)) = map.and_then(|map| Some((map, map.text("pfcwd_sw_enable")?))) else { continue };
            let is_watched = |priority: usize| list.split(',').any(|it| it.trim() == priority.to_string());
            if let Some(priority) = (0..QUEUES).find(|&priority| mask >> priority & 1 == 1 && !is_watched(priority)) {
                return Err(map.refuse(
                    "pfcwd_sw_enable",
                    format!("it leaves out {priority}, and a design watches every priority"),
                ));
            }
        }
        let time = |milliseconds: u32| Some(Duration(u64::from(milliseconds) * MILLISECOND));
        let action = Some([WatchdogAction::Drop, WatchdogAction::Forward, WatchdogAction::Alert][action]);
        self.keys.watchdog =
            Some(WatchdogTable { enabled: None, action, detect: time(detect), restore: time(restore) });
        Ok(())
    }

    pub(super) fn trimming(&mut self) -> Result<()> {
        let mut priorities = Vec::new();
        for priority in 0..QUEUES {
            let action = |(_, profile)| {
                Ok((Entry::choice(profile, "packet_discard_action", &["drop", "trim"])? == Some(1), profile))
            };
            let actions =
                self.profiles("BUFFER_QUEUE", priority, false)?.into_iter().map(action).collect::<Result<Vec<_>>>()?;
            priorities.extend(
                agreed(&format!("whether queue {priority} trims"), actions)?.filter(|&trims| trims).map(|_| priority),
            );
        }
        let global = self.database.get("SWITCH_TRIMMING", "GLOBAL").filter(|_| !priorities.is_empty());
        let class = match global.filter(|global| global.text("dscp_value") == Some("from-tc")) {
            Some(global) => {
                Some(global.number("tc_value")?.ok_or_else(|| global.refuse("dscp_value", "there is no tc_value"))?)
            }
            None => None,
        };
        let mut dscps = Vec::new();
        for port in &self.names {
            let Some(map) = self.map_of(port, "tc_to_dscp_map", "TC_TO_DSCP_MAP")? else { continue };
            if let Some(other) = map.fields.keys().find(|&from| from.parse().ok() != class || class.is_none()) {
                let reason =
                    format!("{} gives class {other} another DSCP, and a design leaves DSCPs alone", map.name());
                return Err(cannot_carry(
                    format!("PORT_QOS_MAP|{port} tc_to_dscp_map"),
                    reason,
                    "PORT_QOS_MAP.tc_to_dscp_map",
                ));
            }
            dscps.push((mapped(Some(map), class.unwrap_or(0), 0)?, map));
        }
        let Some(global) = global else {
            let error = || {
                cannot_carry(
                    "BUFFER_PROFILE".into(),
                    "it trims, and there is no SWITCH_TRIMMING",
                    "BUFFER_PROFILE.packet_discard_action",
                )
            };
            return if priorities.is_empty() { Ok(()) } else { Err(error()) };
        };
        let dscp = if class.is_some() {
            agreed("the DSCP of a trimmed frame", dscps)?
        } else {
            global.number("dscp_value")?
        };
        let queue =
            if global.text("queue_index") == Some("dynamic") { None } else { global.number::<usize>("queue_index")? };
        let table = TrimTable {
            enabled: None,
            priorities: Some(priorities.into_iter().collect()),
            size: global.number("size")?.map(Size32),
            dscp: Some(Integer(dscp.ok_or_else(|| global.refuse("dscp_value", "it leads to no DSCP"))?)),
            queue: queue.map(Into::into),
        };
        self.keys.trim = Some(table.into());
        Ok(())
    }
}
