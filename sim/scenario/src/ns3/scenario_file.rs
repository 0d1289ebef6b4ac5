//! Fills the structs of a scenario file from a config file's settings.

use super::forks::Fork;
use super::settings::{Settings, TOP_PRIORITY, dscp};
use crate::Result;
use crate::format::{
    Balancing, Congestion, DcqcnPreset, DcqcnTable, DctcpTable, HpccTable, NicTable, ScenarioFile, TimelyTable,
    TransportName,
};
use crate::lexer::Token;
use crate::limits::{FLOW_RATES_BPS, MAX_TIME};
use roce_spec::design_file::Layer;
use roce_spec::design_file::format::{ClassingTable, DesignFile, EcnTable, PfcTable, PriorityTable, WatchdogTable};
use roce_spec::source::List;
use roce_spec::source::values::{Bounded, Duration, Integer, Number, OrNever, Probability, Rate, Size};
use roce_spec::time::{LineRate, MICROSECOND, MILLISECOND, Picos, SECOND};

/// A sender waits for as long as the buffers of two switches with this many ports take to drain.
const USUAL_PORTS: usize = 64;
/// IRN's longer timeout, which it uses where no pause holds packets up.
const IRN_TIMEOUT: Picos = 320 * MICROSECOND;

fn step(word: Token, key: &str) -> Result<Rate> {
    word.rate(key, 0..=*FLOW_RATES_BPS.end()).map(Rate)
}

impl Settings<'_> {
    /// The top level of a scenario. Designs get the ECN thresholds of `slowest_bps`, the slowest link's rate.
    pub fn file(&self, slowest_bps: u64) -> Result<ScenarioFile> {
        Ok(ScenarioFile {
            time_limit: Some(Bounded(Duration(self.time_limit()?))),
            seed: Some(
                self.config.get("RANDOM_SEED", |word, key| word.integer(key, 0..=u32::MAX))?.map_or(1, u64::from),
            ),
            balancing: Some(Balancing::Ecmp),
            reroute_after: Some(OrNever(Some(Bounded(Duration(0)))).into()),
            design: Some("auto".to_owned().into()),
            nic: Some(self.nic(slowest_bps)?.into()),
            settings: Some(Layer::new("the config file", &self.design(slowest_bps)?)),
            ..ScenarioFile::default()
        })
    }

    fn time_limit(&self) -> Result<Picos> {
        let starts = || self.flows.iter().map(|flow| flow.start);
        let (first, last) = (starts().min().unwrap_or(0), starts().max().unwrap_or(0));
        let stop = |key, grace: Picos| {
            self.config.get(key, |word, key| match word.time(key, "s", 0..=Picos::MAX)?.saturating_add(grace) {
                stop if stop > first => Ok(stop),
                _ => Err(word.error(format!("{key} is not after the start of the first flow"), "raise it")),
            })
        };
        let stop = stop("SIMULATOR_STOP_TIME", 0)?.or(stop("FLOWGEN_STOP_TIME", 10 * SECOND)?);
        Ok((stop.unwrap_or(last + 10 * SECOND) - first).min(MAX_TIME))
    }

    fn nic(&self, slowest_bps: u64) -> Result<NicTable> {
        // Congestion notifications travel with the ACKs. HPCC's senders never time out.
        let flows_in = |priority: &&u8| self.flows.iter().filter(|flow| flow.priority == **priority).count();
        let (cnp_priority, timeout) = match self.fork {
            Fork::Hpcc => (
                self.priorities.iter().max_by_key(flows_in).copied().unwrap_or(3),
                LineRate::from_bps(slowest_bps).time_of(2 * self.buffer_needs(USUAL_PORTS).total_bytes),
            ),
            Fork::ConWeave => (TOP_PRIORITY, 0),
        };
        let (config, dcqcn) = (self.config, self.dcqcn()?);
        let is_irn = config.flag("ENABLE_IRN")?.unwrap_or(false);
        let timeout = match config.flag("ENABLE_PFC")? {
            Some(false) if is_irn => IRN_TIMEOUT,
            _ => timeout.clamp(4 * MILLISECOND, SECOND),
        };
        let (additive_step, hyper_step) = (|| config.get("RATE_AI", step), config.get("RATE_HAI", step)?);
        let min_rate = || dcqcn.min_rate.as_ref().map(|rate| Bounded(Rate(rate.get())));
        Ok(NicTable {
            transport: is_irn.then_some(TransportName::Irn),
            congestion: config.get("CC_MODE", |word, key| word.integer(key, 0..=u32::MAX))?.and_then(
                |mode| match mode {
                    3 => Some(Congestion::Hpcc),
                    7 => Some(Congestion::Timely),
                    8 => Some(Congestion::Dctcp),
                    _ => None,
                },
            ),
            hpcc: Some(HpccTable {
                target: config.get("U_TARGET", |word, key| word.probability(key).map(Probability))?,
                max_stage: config.get("MI_THRESH", |word, key| word.integer(key, 0..=u32::MAX))?.or(Some(5)),
                additive_step: additive_step()?,
                min_rate: min_rate(),
            }),
            timely: Some(TimelyTable {
                additive_step: additive_step()?,
                hyper_step,
                min_rate: min_rate(),
                ..TimelyTable::default()
            }),
            dctcp: Some(DctcpTable {
                g: dcqcn.g.as_ref().map(|g| Number(g.0).into()),
                additive_step: config.get("DCTCP_RATE_AI", step)?.or(Some(Rate(1_000_000_000))),
                min_rate: min_rate(),
            }),
            dcqcn: Some(dcqcn),
            cnp_dscp: Some(Integer(dscp(cnp_priority).into())),
            timeout: Some(Bounded(Duration(timeout))),
            latency: Some(Bounded(Duration(0))),
            ..NicTable::default()
        })
    }

    fn dcqcn(&self) -> Result<DcqcnTable> {
        let config = self.config;
        let period = |word: Token, key: &str| word.time(key, "us", MICROSECOND..=SECOND).map(Duration).map(Bounded);
        let mut table = DcqcnTable {
            preset: Some(DcqcnPreset::Ns3),
            alpha_timer: config.get("ALPHA_RESUME_INTERVAL", period)?,
            cut_timer: config.get("RATE_DECREASE_INTERVAL", period)?.map(Into::into),
            rate_timer: config.get("RP_TIMER", period)?,
            additive_step: config.get("RATE_AI", step)?,
            hyper_step: config.get("RATE_HAI", step)?,
            min_rate: config.get("MIN_RATE", |word, key| word.rate(key, FLOW_RATES_BPS).map(Rate).map(Bounded))?,
            g: config.get("EWMA_GAIN", |word, key| Ok(Number(word.probability(key)?).into()))?,
            recovery_steps: config.get("FAST_RECOVERY_TIMES", |word, key| word.integer(key, 0..=u32::MAX.into()))?,
            clamp_target: config.flag("CLAMP_TARGET_RATE")?,
            ..DcqcnTable::default()
        };
        if self.is_complete {
            // Where ns-3's source differs from the preset. Its gain is the integer quotient of 1 and 16.
            table.alpha_timer.get_or_insert(Bounded(Duration(55 * MICROSECOND)));
            table.min_rate.get_or_insert(Bounded(Rate(100_000_000)));
            table.g.get_or_insert(Number(0.0).into());
            table.recovery_steps.get_or_insert(if self.fork == Fork::Hpcc { 5 } else { 1 });
        }
        Ok(table)
    }

    fn design(&self, rate_bps: u64) -> Result<DesignFile> {
        let enabled = |key| self.config.flag(key).map(|flag| flag.or(Some(true)));
        let (ecn, pfc) = (enabled("ENABLE_QCN")?, enabled("ENABLE_PFC")?);
        // ns-3 never drops a frame of its top priority, so here that is lossless too.
        let mut priorities = self.priorities.clone();
        priorities.extend((self.fork == Fork::ConWeave).then_some(TOP_PRIORITY));
        let marking = self.marking(rate_bps)?;
        let queue = |priority: u8| match priority {
            TOP_PRIORITY => PriorityTable { strict: Some(true), ..PriorityTable::default() },
            _ => PriorityTable {
                strict: Some(false),
                kmin: Some(Size(marking.kmin_bytes)),
                kmax: Some(Size(marking.kmax_bytes)),
                // A design file refuses a probability that is too small to hold.
                pmax: Some(Probability((marking.pmax * 1e12).round() / 1e12)),
                ..PriorityTable::default()
            },
        };
        let dscps = priorities.iter().map(|&priority| (dscp(priority), usize::from(priority).into()));
        Ok(DesignFile {
            lossless: Some(List::from_iter(priorities.iter().map(|&priority| priority.into())).into()),
            classing: Some(ClassingTable { dscp: Some(dscps.collect()), pcp: None }),
            priority: Some(priorities.iter().map(|&priority| (priority, queue(priority).into())).collect()),
            ecn: Some(EcnTable { enabled: ecn }),
            pfc: Some(PfcTable { enabled: pfc, ..PfcTable::default() }),
            watchdog: Some(WatchdogTable { enabled: Some(false), ..WatchdogTable::default() }),
            ..DesignFile::default()
        })
    }
}
