//! Each queue's scheduler, and its WRED and ECN profile.

use super::database::{Entry, QUEUES};
use super::{Importer, most_common};
use crate::Result;
use roce_spec::design_file::format::PriorityTable;
use roce_spec::source::values::{Probability, Size};

/// With no policer every frame is green, and these four mark those.
const ECN_MODES: [&str; 8] = [
    "ecn_all",
    "ecn_green",
    "ecn_green_yellow",
    "ecn_green_red",
    "ecn_none",
    "ecn_yellow",
    "ecn_red",
    "ecn_yellow_red",
];

#[derive(Clone, Copy, PartialEq)]
struct Queue {
    is_strict: bool,
    weight: u32,
    profile: Option<Profile>,
}

#[derive(Clone, Copy, PartialEq)]
struct Profile {
    min_bytes: u64,
    max_bytes: u64,
    percent: u8,
    drops: bool,
}

fn profile(wred: &Entry, is_lossless: bool) -> Result<Option<Profile>> {
    let marks = wred.choice("ecn", &ECN_MODES)?.is_some_and(|mode| mode < 4);
    let drops = wred.choice("wred_green_enable", &["false", "true"])? == Some(1);
    if !marks {
        let error = || wred.refuse("wred_green_enable", "without ECN it drops frames that are ECN-capable too");
        return if drops { Err(error()) } else { Ok(None) };
    }
    let threshold =
        |field| wred.number(field)?.ok_or_else(|| wred.refuse("ecn", format!("it marks, and has no {field}")));
    Ok(Some(Profile {
        min_bytes: threshold("green_min_threshold")?,
        max_bytes: threshold("green_max_threshold")?,
        percent: wred.number("green_drop_probability")?.unwrap_or(100),
        drops: drops && !is_lossless,
    }))
}

impl Queue {
    /// The keys in which it differs from `base`.
    fn keys(self, base: Self) -> PriorityTable {
        let profile = self.profile.filter(|_| self.profile != base.profile);
        let drops = |queue: Self| queue.profile.is_some_and(|profile| profile.drops);
        PriorityTable {
            strict: (self.is_strict != base.is_strict).then_some(self.is_strict),
            weight: (self.weight != base.weight).then_some(self.weight),
            kmin: profile.map(|profile| Size(profile.min_bytes)),
            kmax: profile.map(|profile| Size(profile.max_bytes)),
            pmax: profile.map(|profile| Probability(f64::from(profile.percent) / 100.0)),
            ecn: (self.profile.is_none() && base.profile.is_some()).then_some(false),
            wred: (drops(self) != drops(base)).then_some(drops(self)),
            ..PriorityTable::default()
        }
    }
}

impl Importer<'_> {
    const PLAIN: Queue = Queue { is_strict: false, weight: 1, profile: None };

    fn queue(&self, port: usize, number: usize) -> Result<Queue> {
        let (database, mut queue) = (self.database, Self::PLAIN);
        let entry = database.of_queue("QUEUE", &self.names[port], number);
        if let Some(scheduler) = database.follow(entry, "scheduler", "SCHEDULER")? {
            queue.is_strict = scheduler.choice("type", &["DWRR", "STRICT"])? == Some(1);
            queue.weight = scheduler.number("weight")?.filter(|_| !queue.is_strict).unwrap_or(1);
            for field in ["cir", "pir"] {
                if scheduler.number::<u64>(field)?.is_some_and(|rate| rate > 0) {
                    return Err(scheduler.refuse(field, "a design shapes ports, and not their queues"));
                }
            }
        }
        if let Some(wred) = database.follow(entry, "wred_profile", "WRED_PROFILE")? {
            queue.profile = profile(wred, self.lossless[port] >> number & 1 == 1)?;
        }
        Ok(queue)
    }

    pub(super) fn queues_of_ports(&mut self) -> Result<()> {
        let mut own_keys = Vec::from_iter(self.names.iter().map(|_| Vec::new()));
        for number in 0..QUEUES {
            let queues = (0..self.names.len()).map(|port| self.queue(port, number)).collect::<Result<Vec<_>>>()?;
            let usual = most_common(&queues);
            self.priorities.push(usual.keys(Self::PLAIN));
            let differing = own_keys.iter_mut().zip(queues).filter(|(_, own)| *own != usual);
            differing.for_each(|(keys, own)| keys.push((number, own.keys(usual).into())));
        }
        for (port, keys) in self.ports.iter_mut().zip(own_keys).filter(|(_, keys)| !keys.is_empty()) {
            port.priority = Some(keys.into_iter().collect());
        }
        Ok(())
    }
}
