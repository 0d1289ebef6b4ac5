//! Checks that an engine can run a group.

use super::{Aggregation, Group, PATH_MTUS, PSN_BITS, Worker};
use crate::config_error::{ConfigError, within};
use crate::routing::VLAN_IDS;
use crate::wire::is_group_address;

pub const MAX_SLOTS: u32 = 1024;
const MOST_24_BITS: u32 = (1 << PSN_BITS) - 1;

impl Aggregation {
    /// Whether a switch of this many ports can run `group` under this number, beside the `others`.
    pub fn check_group<'g>(
        &self,
        ports: usize,
        number: usize,
        group: &Group,
        others: impl Iterator<Item = (usize, &'g Group)> + Clone,
    ) -> Result<(), ConfigError> {
        let key = |name: &str| format!("aggregation.group.{number}.{name}");
        let (element, operator) = (group.element.name(), group.operator.name());
        if number >= self.groups.len() {
            let help = format!("use 0 to {}, or raise `aggregation.groups`", self.groups.len() - 1);
            return Err(ConfigError::new("aggregation.group", format!("there is no group {number}"), help));
        }
        if !self.elements.contains(&group.element) {
            let reason = format!("the design leaves {element} out");
            return Err(ConfigError::new(key("type"), reason, "add it to `aggregation.types`"));
        }
        if !group.operator.takes(group.element) {
            let reason = format!("`{operator}` does not take {element}");
            return Err(ConfigError::new(key("operator"), reason, "use sum, min or max, or the type int32"));
        }
        path_mtu(&key("mtu"), group.mtu_bytes, self.mtu_bytes)?;
        within(&key("start_psn"), group.start_psn, 0..=MOST_24_BITS, "")?;
        within(&key("rnr_timer"), group.rnr_timer, 0..=31, "")?;
        if !(1..=self.workers).contains(&group.workers.len()) {
            let help = format!("list 1 to {}, or raise `aggregation.workers`", self.workers);
            return Err(ConfigError::new(key("workers"), format!("there are {}", group.workers.len()), help));
        }
        if let Some(parent) = &group.parent {
            if !self.has_trees {
                let help = "set `aggregation.trees = true`";
                return Err(ConfigError::new(key("parent"), "the design leaves trees out", help));
            }
            if (parent.address, parent.key) != (0, 0) {
                return Err(ConfigError::new(key("parent"), "a switch has no memory", "leave out `address` and `key`"));
            }
        }
        for (rank, worker) in group.members().enumerate() {
            let member = if rank < group.workers.len() { format!("workers.{rank}") } else { "parent".into() };
            let key = |name: &str| key(&format!("{member}.{name}"));
            check_worker(worker, ports, key)?;
            if group.workers[..rank].iter().any(|earlier| earlier.port == worker.port) {
                let reason = format!("port {} has two workers of this group", worker.port);
                return Err(ConfigError::new(key("port"), reason, "give each worker a port of its own"));
            }
            let is_twin =
                |other: &Worker| (other.port, other.ip, other.peer_qp) == (worker.port, worker.ip, worker.peer_qp);
            if let Some((other, _)) = others.clone().find(|(_, other)| other.members().any(is_twin)) {
                let reason = format!("{} sends to queue pair {:#x} in group {other} too", worker.ip, worker.peer_qp);
                return Err(ConfigError::new(key("peer_qp"), reason, "give it another in each group"));
            }
        }
        Ok(())
    }
}

fn check_worker(worker: &Worker, ports: usize, key: impl Fn(&str) -> String) -> Result<(), ConfigError> {
    within(&key("port"), worker.port, 0..=ports - 1, "")?;
    unicast(&key("mac"), worker.mac)?;
    within(&key("peer_qp"), worker.peer_qp, 0..=MOST_24_BITS, "")?;
    within(&key("qp"), worker.qp, 0..=MOST_24_BITS, "")?;
    worker.vlan.map_or(Ok(()), |id| within(&key("vlan"), id, VLAN_IDS, ""))
}

pub(crate) fn unicast(key: &str, mac: u64) -> Result<(), ConfigError> {
    if is_group_address(mac) || mac >> 48 != 0 {
        return Err(ConfigError::new(key, "it is not one station's address", "use one such as 02:00:00:00:00:64"));
    }
    Ok(())
}

pub(crate) fn path_mtu(key: &str, bytes: u32, most: u32) -> Result<(), ConfigError> {
    let allowed: Vec<_> = PATH_MTUS.iter().filter(|&&mtu| mtu <= most).collect();
    if allowed.contains(&&bytes) {
        return Ok(());
    }
    let list = allowed.iter().map(|mtu| mtu.to_string()).collect::<Vec<_>>().join(", ");
    let or_raise = if PATH_MTUS.contains(&bytes) { ", or raise `aggregation.mtu`" } else { "" };
    Err(ConfigError::new(key, format!("{bytes} bytes cannot be the path MTU"), format!("use one of {list}{or_raise}")))
}
