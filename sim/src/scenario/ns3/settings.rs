//! What the config file asks of hosts and switches, in the keys of a scenario.

use super::config::{Config, RateMap};
use super::tables::FlowRow;
use crate::scenario::derive::Room;
use crate::scenario::file::{MAX_TIME, Result};
use crate::scenario::limits::FLOW_RATES_BPS;
use crate::scenario::words::Word;
use roce_spec::settings::Marking;
use roce_spec::time::{LineRate, MICROSECOND, MILLISECOND, Picos, SECOND};
use std::collections::BTreeSet;

const OTHER_MODES: [(u32, &str); 4] = [(3, "HPCC"), (7, "TIMELY"), (8, "DCTCP"), (10, "HPCC-PINT")];
/// ns-3 pauses a port that holds this share of the buffer that is still free.
const PAUSE_DIVISOR: u64 = 8;

/// The DSCP that carries a flow's priority: 26 for 3.
pub(super) fn dscp(priority: u8) -> u8 {
    8 * priority + 2
}

pub(super) struct Settings<'a> {
    config: &'a Config<'a>,
    pub payload_bytes: u32,
    buffer_bytes: u64,
    /// Those that flows use.
    priorities: BTreeSet<u8>,
    kmin: Option<RateMap<'a, u64>>,
    kmax: Option<RateMap<'a, u64>>,
    pmax: Option<RateMap<'a, f64>>,
}

pub(super) fn check_mode(config: &Config) -> Result<()> {
    let check = |word: Word, key: &str| match word.integer(key, 0..=u32::MAX)? {
        1 => Ok(()),
        mode => {
            let name = OTHER_MODES.iter().find(|(known, _)| *known == mode).map(|(_, name)| format!(" ({name})"));
            let cure = "only DCQCN is: write `CC_MODE 1`, or add --set CC_MODE=1";
            Err(word.error(format!("CC_MODE {mode}{} is not supported", name.unwrap_or_default()), cure))
        }
    };
    config.get("CC_MODE", check).map(drop)
}

impl<'a> Settings<'a> {
    pub fn read(config: &'a Config<'a>, flows: &[FlowRow]) -> Result<Self> {
        let threshold = |key| config.map(key, |word| word.size(key, "KB", 0..=1 << 40));
        let buffer = config.get("BUFFER_SIZE", |word, key| word.size(key, "MiB", 1 << 16..=1 << 32))?;
        let payload = config.get("PACKET_PAYLOAD_SIZE", |word, key| word.size(key, "B", 64..=4096))?;
        Ok(Self {
            config,
            payload_bytes: payload.unwrap_or(1000) as u32,
            buffer_bytes: buffer.unwrap_or(16 << 20),
            priorities: flows.iter().map(|flow| flow.priority).collect(),
            kmin: threshold("KMIN_MAP")?,
            kmax: threshold("KMAX_MAP")?,
            pmax: config.map("PMAX_MAP", |word| word.chance("PMAX_MAP"))?,
        })
    }

    /// Without the maps, the thresholds grow with the rate from 100 KB and 400 KB at 25 Gb/s.
    pub fn marking(&self, rate_bps: u64) -> Result<Marking> {
        let kmin_bytes = self.kmin.as_ref().map_or(Ok(rate_bps / 250_000), |map| map.at(rate_bps))?;
        let kmax_bytes = self.kmax.as_ref().map_or(Ok(rate_bps / 62_500), |map| map.at(rate_bps))?;
        if let Some(map) = self.kmin.as_ref().or(self.kmax.as_ref()).filter(|_| kmin_bytes > kmax_bytes) {
            let reason = format!("at {} Gb/s, Kmin is above Kmax", rate_bps as f64 / 1e9);
            return Err(map.place.error(reason, "lower it in KMIN_MAP, or raise Kmax in KMAX_MAP"));
        }
        let pmax = self.pmax.as_ref().map_or(Ok(0.2), |map| map.at(rate_bps))?;
        Ok(Marking { kmin_bytes, kmax_bytes, pmax, mark: true, wred: false })
    }

    /// XOFF is fixed here, at the level that ns-3's moving threshold settles to when all the ports fill.
    pub fn room(&self, ports: usize) -> Room {
        let xoff_bytes = self.buffer_bytes / (PAUSE_DIVISOR + (ports * self.priorities.len()) as u64);
        Room { xoff_bytes, total_bytes: self.buffer_bytes, lossy_bytes: 1 << 18 }
    }

    /// The top of a scenario file. Designs get the thresholds of `slowest_bps`, the slowest link's rate.
    pub fn scenario_text(&self, flows: &[FlowRow], slowest_bps: u64) -> Result<String> {
        let config = self.config;
        let starts = || flows.iter().map(|flow| flow.start);
        let (first, last) = (starts().min().unwrap_or(0), starts().max().unwrap_or(0));
        let stop = config.get("SIMULATOR_STOP_TIME", |word, key| match word.time(key, "s", 0..=Picos::MAX)? {
            stop if stop > first => Ok(stop),
            _ => Err(word.error(format!("{key} is not after the start of the first flow"), "raise it")),
        })?;
        let seed = config.get("RANDOM_SEED", |word, key| word.integer(key, 0..=u32::MAX))?.unwrap_or(1);
        let time_limit = (stop.unwrap_or(last + 10 * SECOND) - first).min(MAX_TIME);
        let top = format!("design = 'auto'\nbalancing = 'ecmp'\nseed = {seed}\ntime_limit = '{time_limit}ps'\n");
        Ok(top + &self.nic_text(flows, slowest_bps)? + &self.design_text(slowest_bps)?)
    }

    fn nic_text(&self, flows: &[FlowRow], slowest_bps: u64) -> Result<String> {
        // In ns-3 the notice of congestion waits in the data's queues, and a sender never times out.
        let flows_in = |priority: &&u8| flows.iter().filter(|flow| flow.priority == **priority).count();
        let cnp_dscp = dscp(self.priorities.iter().max_by_key(flows_in).copied().unwrap_or(3));
        let timeout = LineRate::from_bps(slowest_bps).time_of(2 * self.buffer_bytes).clamp(4 * MILLISECOND, SECOND);
        let congestion = if self.config.flag("RATE_BOUND")? == Some(false) { "none" } else { "dcqcn" };
        let mut text = format!(
            "[nic]\ncongestion = '{congestion}'\ncnp_dscp = {cnp_dscp}\ntimeout = '{timeout}ps'\n[nic.dcqcn]\npreset = 'ns3'\n"
        );
        type Read = fn(Word, &str) -> Result<String>;
        let period: Read = |word, key| Ok(format!("'{}ps'", word.time(key, "us", MICROSECOND..=SECOND)?));
        let step: Read = |word, key| Ok(format!("'{}bps'", word.rate(key, 0..=*FLOW_RATES_BPS.end())?));
        let keys: [(&str, &str, Read); 9] = [
            ("ALPHA_RESUME_INTERVAL", "alpha_timer", period),
            ("RATE_DECREASE_INTERVAL", "cut_timer", period),
            ("RP_TIMER", "rate_timer", period),
            ("RATE_AI", "additive_step", step),
            ("RATE_HAI", "hyper_step", step),
            ("MIN_RATE", "min_rate", |word, key| Ok(format!("'{}bps'", word.rate(key, FLOW_RATES_BPS)?))),
            ("EWMA_GAIN", "g", |word, key| Ok(format!("'{}'", word.chance(key)?))),
            ("FAST_RECOVERY_TIMES", "recovery_steps", |word, key| Ok(word.integer(key, 0..=u32::MAX)?.to_string())),
            ("CLAMP_TARGET_RATE", "clamp_target", |word, key| Ok((word.integer(key, 0..=1_u8)? == 1).to_string())),
        ];
        for (theirs, ours, read) in keys {
            text.extend(self.config.get(theirs, read)?.map(|value| format!("{ours} = {value}\n")));
        }
        Ok(text)
    }

    fn design_text(&self, rate_bps: u64) -> Result<String> {
        let [ecn, pfc] = ["ENABLE_QCN", "ENABLE_PFC"].map(|key| self.config.flag(key).map(|flag| flag.unwrap_or(true)));
        let mut text = format!(
            "[settings]\necn.enabled = {}\npfc.enabled = {}\nwatchdog.enabled = false\nlossless = {:?}\n",
            ecn?,
            pfc?,
            Vec::from_iter(&self.priorities)
        );
        let Marking { kmin_bytes, kmax_bytes, pmax, .. } = self.marking(rate_bps)?;
        for &priority in &self.priorities {
            text += &format!(
                "classing.dscp.{} = {priority}\n\
                 priority.{priority} = {{ strict = {}, kmin = {kmin_bytes}, kmax = {kmax_bytes}, pmax = '{pmax:.12}' }}\n",
                dscp(priority),
                priority == 0
            );
        }
        Ok(text)
    }
}
