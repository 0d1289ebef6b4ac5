//! DSCP and PCP maps, and the priorities that have PFC.
//!
//! SONiC maps a frame to a traffic class, and that to an egress queue and an ingress priority group. A design has one
//! priority for both, which is the queue. That changes nothing while each lossless group feeds only its own queue.

use super::database::{Entry, QUEUES, agreed};
use super::{Importer, buffers, most_common};
use crate::Result;
use roce_spec::design_file::format::{ClassingTable, MatchActionTable, MatchKind};
use roce_spec::settings::Trust;
use roce_spec::source::{List, Map};

/// The DSCPs that SONiC's own template does not give class 1.
const STOCK_CLASSES: [(usize, usize); 6] = [(3, 3), (4, 4), (5, 2), (8, 0), (46, 5), (48, 6)];
const TABLE: &str = "dscp_by_port";

fn priorities(mask: u8) -> List<usize> {
    (0..QUEUES).filter(|priority| mask >> priority & 1 == 1).collect()
}

/// What a map gives for `from`. Without the map that is `otherwise`, and for what it leaves out 0.
pub(super) fn mapped(map: Option<&Entry>, from: usize, otherwise: usize) -> Result<usize> {
    map.map_or(Ok(otherwise), |map| Ok(map.number(&from.to_string())?.unwrap_or(0)))
}

impl<'d> Importer<'d> {
    pub(super) fn map_of(&self, port: &str, field: &str, table: &str) -> Result<Option<&'d Entry>> {
        let database = self.database;
        let own = database.follow(database.of_port("PORT_QOS_MAP", port), field, table)?;
        own.map_or_else(|| database.follow(database.get("PORT_QOS_MAP", "global"), field, table), |map| Ok(Some(map)))
    }

    /// Files with only a switch's buffers say which queues are lossless, and nothing of what leads there.
    fn has_only_buffers(&self) -> bool {
        ["PORT", "DEVICE_METADATA", "PORT_QOS_MAP", "DSCP_TO_TC_MAP"].iter().all(|table| !self.database.has(table))
    }

    fn pfc_mask(&self, port: &str) -> Result<u8> {
        let mut mask = 0;
        if self.has_only_buffers() {
            for queue in 0..QUEUES {
                let profile = buffers::profile(self.database, "BUFFER_QUEUE", port, queue)?;
                mask |= u8::from(profile.is_some_and(|profile| profile.key.contains("lossless"))) << queue;
            }
        }
        let Some(entry) = self.database.of_port("PORT_QOS_MAP", port) else { return Ok(mask) };
        for text in entry.text("pfc_enable").into_iter().flat_map(|list| list.split(',')) {
            let priority: usize = entry.parse("pfc_enable", text)?;
            if priority >= QUEUES {
                return Err(entry.refuse("pfc_enable", format!("PFC has no priority {priority}")));
            }
            for (field, table) in [
                ("pfc_to_queue_map", "MAP_PFC_PRIORITY_TO_QUEUE"),
                ("pfc_to_pg_map", "PFC_PRIORITY_TO_PRIORITY_GROUP_MAP"),
            ] {
                let own = mapped(self.map_of(port, field, table)?, priority, priority)?;
                if own != priority {
                    return Err(entry.refuse(field, format!("it leads PFC priority {priority} to {own}")));
                }
            }
            mask |= 1 << priority;
        }
        Ok(mask)
    }

    /// The queue of each of `count` code points in `map`.
    fn queues(&self, (port, lossless): (&str, u8), map: &Entry, count: usize) -> Result<Vec<usize>> {
        if let Some(field) = map.fields.keys().find(|field| !field.parse().is_ok_and(|code: usize| code < count)) {
            return Err(map.refuse(field, format!("it is not a number below {count}")));
        }
        let to_queue = self.map_of(port, "tc_to_queue_map", "TC_TO_QUEUE_MAP")?;
        let to_group = self.map_of(port, "tc_to_pg_map", "TC_TO_PRIORITY_GROUP_MAP")?;
        let queue_of = |code| {
            let class = mapped(Some(map), code, 0)?;
            let queue = mapped(to_queue, class, class)?;
            let group = mapped(to_group, class, queue)?;
            let is_lossless = |priority: usize| priority < QUEUES && lossless >> priority & 1 == 1;
            if queue >= QUEUES || (queue != group && (is_lossless(queue) || is_lossless(group))) {
                let reason = format!(
                    "on {port} it leads to queue {queue} and priority group {group}, which a design has as one of {QUEUES} priorities"
                );
                return Err(map.refuse(&code.to_string(), reason));
            }
            Ok(queue)
        };
        (0..count).map(queue_of).collect()
    }

    pub(super) fn classing(&mut self) -> Result<()> {
        self.lossless = self.names.iter().map(|port| self.pfc_mask(port)).collect::<Result<_>>()?;
        let usual = most_common(&self.lossless);
        self.keys.lossless = Some(priorities(usual).into());
        self.comments.add("lossless", "The priorities that have PFC.");
        (self.ports.iter_mut().zip(&self.lossless))
            .for_each(|(keys, &own)| keys.lossless = (own != usual).then(|| priorities(own)));

        let mut unmapped = vec![0; 64];
        if self.has_only_buffers() {
            self.assume("classing.dscp", "the files have no QoS maps, so DSCPs are mapped as in SONiC's own template, and the queues with a lossless profile have PFC");
            unmapped.fill(1);
            STOCK_CLASSES.into_iter().for_each(|(dscp, class)| unmapped[dscp] = class);
        } else if self.lossless.iter().all(|&mask| mask == 0) {
            self.assume("lossless", "no port has `pfc_enable` in PORT_QOS_MAP, so nothing is lossless");
        }
        let (mut by_dscp, mut by_pcp) = (Vec::new(), Vec::new());
        for number in 0..self.names.len() {
            let port = (self.names[number].as_str(), self.lossless[number]);
            let pcp_map = self.map_of(port.0, "dot1p_to_tc_map", "DOT1P_TO_TC_MAP")?;
            by_pcp.extend(pcp_map.map(|map| Ok((self.queues(port, map, 8)?, map))).transpose()?);
            let own_map = self.database.of_port("PORT_QOS_MAP", port.0).and_then(|it| it.text("dscp_to_tc_map"));
            let dscp_map = self.map_of(port.0, "dscp_to_tc_map", "DSCP_TO_TC_MAP")?;
            by_dscp.push(match dscp_map {
                _ if pcp_map.is_some() && own_map.is_none() => None,
                Some(map) => Some(self.queues(port, map, 64)?),
                None => Some(unmapped.clone()),
            });
            self.ports[number].trust = by_dscp[number].is_none().then_some(Trust::Pcp);
        }
        let usual = most_common(&by_dscp).unwrap_or(unmapped);
        let by_pcp = agreed("the queue of a PCP", by_pcp)?.unwrap_or(vec![0; 8]);
        let listed = |queues: &[usize], otherwise: fn(usize) -> usize| {
            let differing = (0..).zip(queues).filter(|&(code, &queue)| queue != otherwise(code));
            Some(Map::from_iter(differing.map(|(code, &queue)| (code, queue.into()))))
        };
        self.keys.classing = Some(ClassingTable { dscp: listed(&usual, |_| 0), pcp: listed(&by_pcp, |pcp| pcp) });
        self.comments
            .add("classing.pcp", "The same by PCP, for frames that are not IP and ports that have no DSCP map.");
        self.comments.add("classing.dscp", "DSCP = the queue of its traffic class. All others go to queue 0.");
        self.exceptions(&usual, &by_dscp);
        Ok(())
    }

    /// A design has one DSCP map, so a table makes up for the ports whose own differs.
    fn exceptions(&mut self, usual: &[usize], by_port: &[Option<Vec<usize>>]) {
        let mut entries = Vec::new();
        for (port, own) in by_port.iter().enumerate() {
            let differing = own.iter().flatten().enumerate().filter(|&(dscp, &queue)| queue != usual[dscp]);
            entries.extend(differing.map(|(dscp, queue)| format!("{port}, {dscp} => to_queue({queue})")));
        }
        if entries.is_empty() {
            return;
        }
        let list = |items: &[&str]| List::from_iter(items.iter().map(|&item| item.to_owned()));
        let table = MatchActionTable {
            when: Some(list(&["ip.valid"])),
            r#do: None,
            keys: Some(list(&["ingress_port", "ip.dscp"])),
            r#match: Some(MatchKind::Exact.into()),
            // With a place for every key, no entry can collide with another.
            size: Some((64 * by_port.len().next_power_of_two() as u64).into()),
            memory: None,
            actions: Some(Map::from_iter([("to_queue(queue)", list(&["priority = queue"]))])),
            default: None,
            entries: Some(entries.into_iter().collect()),
        };
        self.keys.table = Some(Map::from_iter([(TABLE, table)]));
        self.comments.add(&format!("table.{TABLE}"), "Where a port's own map differs from [classing.dscp].");
    }
}
