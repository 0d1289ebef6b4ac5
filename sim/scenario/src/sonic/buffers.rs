//! Buffer pools and profiles: the shared pool, each priority's share of it, XOFF and headroom.

use super::database::{Database, Entry, QUEUES, agreed, cannot_carry};
use super::{Importer, most_common};
use crate::Result;
use crate::derive::CELL_BYTES;
use roce_spec::design_file::format::PortPfcTable;
use roce_spec::source::values::{Number, OrAuto, OrOff, Size};
use std::ops::RangeInclusive;

/// The values of `dynamic_th` that a design has an alpha for.
const ALPHAS_LOG2: RangeInclusive<i32> = -7..=3;
/// The threshold of the profiles that take the buffer from ports that are not in use.
const NO_BUFFER: i32 = -8;

#[derive(Clone, Copy, PartialEq)]
enum Threshold {
    Dynamic { alpha_log2: i32 },
    Static { bytes: u64 },
}

/// What a lossless priority group holds before it pauses and resumes, but for its share of the pool.
#[derive(Clone, Copy, PartialEq)]
struct Levels {
    reserved_bytes: u64,
    xon_offset_bytes: u64,
    static_bytes: Option<u64>,
}

/// The profile of a port's queue or priority group, unless it is one that marks the port as not in use.
pub(super) fn profile<'d>(
    database: &'d Database,
    table: &'static str,
    port: &str,
    queue: usize,
) -> Result<Option<&'d Entry>> {
    let Some(profile) = database.follow(database.of_queue(table, port, queue), "profile", "BUFFER_PROFILE")? else {
        return Ok(None);
    };
    let unused = [Threshold::Dynamic { alpha_log2: NO_BUFFER }, Threshold::Static { bytes: 0 }];
    let is_unused = bytes(profile, "size")? + bytes(profile, "xoff")? == 0 && unused.contains(&threshold(profile)?);
    Ok((!is_unused).then_some(profile))
}

fn bytes(entry: &Entry, field: &str) -> Result<u64> {
    Ok(entry.number::<u32>(field)?.unwrap_or(0).into())
}

fn threshold(profile: &Entry) -> Result<Threshold> {
    let fixed = profile.number("static_th")?.map(|bytes: u32| Threshold::Static { bytes: bytes.into() });
    Ok(fixed.unwrap_or(Threshold::Dynamic { alpha_log2: profile.number::<i8>("dynamic_th")?.unwrap_or(0).into() }))
}

fn alpha(profile: &Entry, field: &str, log2: i32) -> Result<Number> {
    let error = || profile.refuse(field, format!("it is {log2}, and a design's alpha is from 2^-7 to 2^3"));
    ALPHAS_LOG2.contains(&log2).then(|| Number(2_f64.powi(log2))).ok_or_else(error)
}

impl<'d> Importer<'d> {
    /// The profiles of a priority, on the ports where it is lossless or on those where it is not.
    pub(super) fn profiles(
        &self,
        table: &'static str,
        priority: usize,
        lossless: bool,
    ) -> Result<Vec<(usize, &'d Entry)>> {
        let ports = (0..self.names.len()).filter(|&port| (self.lossless[port] >> priority & 1 == 1) == lossless);
        let own = |port: usize| Ok(profile(self.database, table, &self.names[port], priority)?.map(|it| (port, it)));
        ports.filter_map(|port| own(port).transpose()).collect()
    }

    /// The most that a queue with this profile holds, if its pool has a size.
    fn most_bytes(&self, profile: &Entry) -> Result<Option<u64>> {
        let pool = self.database.follow(Some(profile), "pool", "BUFFER_POOL")?;
        let pool_bytes = pool.map(|pool| pool.number::<u64>("size")).transpose()?.flatten();
        Ok(match threshold(profile)? {
            Threshold::Static { bytes } => Some(bytes),
            Threshold::Dynamic { alpha_log2 } => {
                pool_bytes.map(|all| (all as f64 / (1.0 + 2_f64.powi(-alpha_log2))) as u64)
            }
        })
    }

    /// The pool that the priority groups share.
    fn ingress_pool(&self) -> Result<Option<&'d Entry>> {
        let mut pools = Vec::new();
        for priority in 0..QUEUES {
            for (_, group) in self.profiles("BUFFER_PG", priority, true)? {
                pools.extend(self.database.follow(Some(group), "pool", "BUFFER_POOL")?.map(|pool| (&pool.key, group)));
            }
        }
        let name = agreed("its pool", pools)?.map_or("ingress_lossless_pool", String::as_str);
        let is_ingress = |pool: &&Entry| pool.text("type") != Some("egress") && pool.text("size") != Some("0");
        Ok(self.database.get("BUFFER_POOL", name).or_else(|| self.database.entries("BUFFER_POOL").find(is_ingress)))
    }

    /// Gives the size of the shared pool, if the files have one.
    pub(super) fn buffers(&mut self) -> Result<Option<u64>> {
        let pool = self.ingress_pool()?;
        let pool_bytes = pool.map(|pool| pool.number::<u64>("size")).transpose()?.flatten();
        let headroom_pool =
            pool.map(|pool| pool.number::<u64>("xoff")).transpose()?.flatten().filter(|&bytes| bytes > 0);
        if let Some((pool, bytes)) = pool.zip(headroom_pool) {
            self.pfc.headroom_pool = Some(OrOff(Some(Size(bytes))));
            self.comments.add("pfc.headroom_pool", format!("The xoff of {}.", pool.name()));
        }
        (0..QUEUES).try_for_each(|priority| self.lossy_share(priority, pool_bytes))?;
        self.lossless_groups(pool_bytes)?;
        Ok(pool_bytes)
    }

    /// A design has one pool, so a smaller one of lossy queues becomes a limit on each of them.
    fn lossy_share(&mut self, priority: usize, pool_bytes: Option<u64>) -> Result<()> {
        if self.lossless.iter().any(|mask| mask >> priority & 1 == 1) {
            return Ok(());
        }
        let profiles = self.profiles("BUFFER_QUEUE", priority, false)?;
        let share =
            |&(_, profile): &(usize, &'d Entry)| Ok(((threshold(profile)?, self.most_bytes(profile)?), profile));
        let shares = profiles.iter().map(share).collect::<Result<Vec<_>>>()?;
        let Some((threshold, most_bytes)) = agreed(&format!("the threshold of queue {priority}"), shares)? else {
            return Ok(());
        };
        let log2 = if let Threshold::Dynamic { alpha_log2 } = threshold { alpha_log2 } else { *ALPHAS_LOG2.end() };
        let alpha = alpha(profiles[0].1, "dynamic_th", log2)?;
        let is_tighter = |&most: &u64| pool_bytes.is_none_or(|all| most < (all as f64 / (1.0 + 1.0 / alpha.0)) as u64);
        self.priorities[priority].limit = most_bytes.filter(is_tighter).map(|bytes| OrOff(Some(Size(bytes))));
        self.priorities[priority].alpha = Some(alpha.into());
        self.comments.add(&format!("priority.{priority}.alpha"), format!("From {}.", profiles[0].1.name()));
        Ok(())
    }

    fn lossless_groups(&mut self, pool_bytes: Option<u64>) -> Result<()> {
        let (mut levels, mut headrooms) = (Vec::new(), vec![Vec::new(); self.names.len()]);
        for priority in 0..QUEUES {
            self.check_egress(priority, pool_bytes)?;
            let mut alphas = Vec::new();
            for (port, group) in self.profiles("BUFFER_PG", priority, true)? {
                if let Threshold::Dynamic { alpha_log2 } = threshold(group)? {
                    alphas.push((alpha(group, "dynamic_th", alpha_log2)?, group));
                }
                // The switch works out the rest of such a profile as it runs.
                if group.text("headroom_type") != Some("dynamic") {
                    headrooms[port].push((bytes(group, "xoff")?, group));
                    levels.push((Levels::of(group)?, group));
                }
            }
            if let Some(alpha) = agreed(&format!("the dynamic_th of priority {priority}"), alphas)? {
                self.priorities[priority].alpha = Some(alpha.into());
            }
        }
        let defaults = self.database.entries("DEFAULT_LOSSLESS_BUFFER_PARAMETER").next();
        let field = "default_dynamic_th";
        let usual_alpha =
            defaults.map(|it| alpha(it, field, it.number::<i8>(field)?.unwrap_or(0).into())).transpose()?;
        let levels = agreed("its size, xon or static_th", levels)?;
        let is_dynamic = levels.is_none_or(|levels| levels.static_bytes.is_none());
        self.pfc.alpha = Some(OrOff(is_dynamic.then(|| usual_alpha.unwrap_or(Number(1.0)).into())));
        if let Some(Levels { reserved_bytes, xon_offset_bytes, static_bytes }) = levels {
            let cell = u64::from(2 * CELL_BYTES);
            let gap = xon_offset_bytes.max(cell);
            let xoff = (reserved_bytes + static_bytes.unwrap_or(0)).max(gap + cell);
            (self.pfc.xoff, self.pfc.xon) = (Some(OrAuto(Some(Size(xoff)))), Some(OrAuto(Some(Size(xoff - gap)))));
            self.comments.add("pfc.xoff", "What a priority group has reserved. SONiC's own xoff is `headroom`.");
        }
        let headrooms =
            headrooms.into_iter().map(|own| agreed("its xoff on one port", own)).collect::<Result<Vec<_>>>()?;
        self.headroom(&headrooms);
        Ok(())
    }

    fn headroom(&mut self, by_port: &[Option<u64>]) {
        let lossless = Vec::from_iter((0..by_port.len()).filter(|&port| self.lossless[port] != 0));
        if lossless.iter().any(|&port| by_port[port].is_none()) {
            self.assume("pfc.headroom", "some ports with PFC have no lossless profile in BUFFER_PG, so their headroom is ours and not the switch's; a running switch's config_db.json may have it");
        }
        let given = Vec::from_iter(lossless.iter().map(|&port| by_port[port]));
        let usual = if given.is_empty() { None } else { most_common(&given) };
        self.pfc.headroom = Some(OrAuto(usual.map(Size)));
        for port in lossless.into_iter().filter(|&port| by_port[port] != usual) {
            let headroom = Some(OrAuto(by_port[port].map(Size)));
            self.ports[port].pfc = Some(PortPfcTable { headroom, ..PortPfcTable::default() });
        }
    }

    /// A design never drops a lossless frame at an egress queue.
    fn check_egress(&self, priority: usize, pool_bytes: Option<u64>) -> Result<()> {
        for (port, queue) in self.profiles("BUFFER_QUEUE", priority, true)? {
            if let Some((most, all)) = self.most_bytes(queue)?.zip(pool_bytes).filter(|(most, all)| most < all) {
                let port = &self.names[port];
                let reason = format!(
                    "queue {priority} of {port} has PFC, but drops at {most} bytes of the {all} that can come in"
                );
                return Err(cannot_carry(queue.name(), reason, &queue.name()));
            }
        }
        Ok(())
    }
}

impl Levels {
    /// `size` takes in the headroom, unless that is in a shared pool.
    fn of(group: &Entry) -> Result<Self> {
        let (size, xoff) = (bytes(group, "size")?, bytes(group, "xoff")?);
        let static_bytes = if let Threshold::Static { bytes } = threshold(group)? { Some(bytes) } else { None };
        let reserved_bytes = size.checked_sub(xoff).unwrap_or(size).max(bytes(group, "xon")?);
        Ok(Self { reserved_bytes, xon_offset_bytes: bytes(group, "xon_offset")?, static_bytes })
    }
}
