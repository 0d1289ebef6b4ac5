//! What the config file asks of hosts and switches.

use super::config::{Config, RateMap};
use super::forks::Fork;
use super::tables::FlowRow;
use crate::Result;
use crate::derive::BufferNeeds;
use crate::limits::MAX_TIME;
use roce_net::host::congestion::pacer::Window;
use roce_net::host::congestion::{Algorithm, dcqcn};
use roce_net::host::settings::Nic;
use roce_spec::settings::Marking;
use roce_spec::time::{Picos, SECOND};
use std::collections::BTreeSet;

/// ns-3 serves this priority first, and neither marks it nor counts it against the buffer.
pub(super) const TOP_PRIORITY: u8 = 0;
/// What a `BUFFER_SIZE` of 0 gives each port.
const AUTOMATIC_PORT_BYTES: u64 = 375_000;

/// The DSCP that carries a flow's priority: 26 for 3.
pub(super) fn dscp(priority: u8) -> u8 {
    8 * priority + 2
}

pub(super) struct Settings<'a> {
    pub config: &'a Config<'a>,
    pub flows: &'a [FlowRow],
    pub fork: Fork,
    /// Whether ns-3 could run the config file, so that a key which it lacks has the default of ns-3's source.
    pub is_complete: bool,
    pub payload_bytes: u32,
    /// With `None` it follows the number of ports.
    buffer_bytes: Option<u64>,
    /// Those that flows use.
    pub priorities: BTreeSet<u8>,
    kmin: Option<RateMap<'a, u64>>,
    kmax: Option<RateMap<'a, u64>>,
    pmax: Option<RateMap<'a, f64>>,
}

impl<'a> Settings<'a> {
    pub fn read(config: &'a Config<'a>, is_complete: bool, flows: &'a [FlowRow], fork: Fork) -> Result<Self> {
        let threshold = |key| config.map(key, |word| word.size(key, "KB", 0..=1 << 40));
        let buffer = config.get("BUFFER_SIZE", |word, key| match word.text.parse() {
            Ok(0.0) => Ok(None),
            _ => word.size(key, "MiB", 1 << 16..=1 << 32).map(Some),
        })?;
        let payload_bytes =
            config.get("PACKET_PAYLOAD_SIZE", |word, key| word.size(key, "B", 64..=4096))?.unwrap_or(1000);
        super::keys::check_transport(config, fork, flows.iter().map(|flow| flow.bytes).fold(payload_bytes, u64::min))?;
        Ok(Self {
            config,
            flows,
            fork,
            is_complete,
            payload_bytes: payload_bytes as u32,
            buffer_bytes: buffer.unwrap_or((fork == Fork::Hpcc).then_some(16 << 20)),
            priorities: flows.iter().map(|flow| flow.priority).collect(),
            kmin: threshold("KMIN_MAP")?,
            kmax: threshold("KMAX_MAP")?,
            pmax: config.map("PMAX_MAP", |word| word.probability("PMAX_MAP"))?,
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

    /// The priorities that have ECN.
    pub fn marked_priorities(&self) -> impl Iterator<Item = usize> {
        self.priorities.iter().filter(|&&priority| priority != TOP_PRIORITY).map(|&priority| priority.into())
    }

    /// XOFF is fixed here, at the level that ns-3's moving threshold settles to when all the ports fill.
    pub fn buffer_needs(&self, ports: usize) -> BufferNeeds {
        // A port is paused when it holds this fraction of the buffer that is still free.
        let divisor = if self.fork == Fork::Hpcc { 8 } else { 16 };
        let total_bytes = self.buffer_bytes.unwrap_or(AUTOMATIC_PORT_BYTES * ports as u64);
        let xoff_bytes = match self.marked_priorities().count() {
            0 => self.flows.iter().fold(0, |sum: u64, flow| sum.saturating_add(flow.bytes)).min(1 << 30) * 9 / 8,
            priorities => total_bytes / (divisor + (ports * priorities) as u64),
        };
        BufferNeeds { xoff_bytes, total_bytes, lossy_bytes: 1 << 18 }
    }

    /// The time from which `LINK_DOWN` counts.
    pub fn traffic_start(&self) -> Result<Picos> {
        Ok(self.config.get("FLOWGEN_START_TIME", |word, key| word.time(key, "s", 0..=MAX_TIME))?.unwrap_or(2 * SECOND))
    }

    /// Sets what a scenario's `nic` table has no keys for.
    pub fn adjust(&self, nic: &mut Nic) -> Result<()> {
        // HPCC's switches never give ACKs a priority of their own, whatever this key says. ConWeave's always do.
        nic.acks_obey_pause = !self.config.flag("ACK_HIGH_PRIO")?.unwrap_or(false);
        nic.ack_dscp = (self.fork == Fork::ConWeave).then(|| dscp(TOP_PRIORITY));
        let flag = |key, default| Result::Ok(self.config.flag(key)?.unwrap_or(default));
        let (is_variable, is_paced) = (flag("VAR_WIN", false)?, flag("RATE_BOUND", true)?);
        let pacing = match &mut nic.congestion {
            Algorithm::Dcqcn(dcqcn::Parameters { periodic: Some(periodic), .. }) => {
                periodic.window_follows_rate |= is_variable;
                periodic.paced = is_paced;
                return Ok(());
            }
            Algorithm::Hpcc(hpcc) => {
                hpcc.reacts_to_each_ack = flag("FAST_REACT", true)?;
                (hpcc.has_rate_per_hop, hpcc.skips_empty_hops) =
                    (flag("MULTI_RATE", true)?, flag("SAMPLE_FEEDBACK", false)?);
                &mut hpcc.pacing
            }
            Algorithm::Dctcp(dctcp) => &mut dctcp.pacing,
            Algorithm::Timely(timely) => &mut timely.pacing,
            _ => return Ok(()),
        };
        pacing.is_paced = is_paced;
        pacing.window = match flag("HAS_WIN", true)? {
            true if is_variable => Window::FollowsRate,
            true => Window::Full,
            false => Window::None,
        };
        Ok(())
    }
}
