//! One direction of a link: its delay, its seeded faults, and a count of what it carried.

use super::load::{Load, LoadWatch};
use super::pauses::PauseLog;
use crate::host::Host;
use crate::scenario::{Scenario, WireId};
use rand::Rng;
use rand_pcg::Pcg64Mcg;
use roce_model::frame::Frame;
use roce_model::packet::{self, pause::Pause};
use roce_spec::time::{LineRate, Picos};
use roce_spec::wire::OVERHEAD_BYTES;
use std::ops::Range;

/// In a fabric of more links, each wire's record over time is coarser.
const MAX_FINELY_RECORDED_LINKS: usize = 1024;

/// What was sent on a wire.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct WireLog {
    pub frames: u64,
    /// With preamble, FCS and gap.
    pub wire_bytes: u64,
    /// Frames that vanished, by chance or in an outage.
    pub lost: u64,
    /// Frames that arrived with a bad FCS, by chance or cut short by an outage.
    pub corrupted: u64,
    /// The RoCE frames among `frames`, and among `lost`.
    pub roce_frames: u64,
    pub roce_lost: u64,
    /// The pauses that crossed it unharmed, which hold back the opposite wire.
    pub pauses: Option<Box<PauseLog>>,
    /// Only a wire between two routers has one.
    pub load: Option<Box<Load>>,
}

pub(super) struct Wire {
    pub delay: Picos,
    pub rate: LineRate,
    pub log: WireLog,
    load: Option<LoadWatch>,
    is_coarse: bool,
    faults: Option<Box<Faults>>,
}

struct Faults {
    random: Pcg64Mcg,
    loss: f64,
    corruption: f64,
    outages: Vec<Range<Picos>>,
    /// Drawn ahead, as a frame's first bytes may be passed on before its last exist.
    loses_next: bool,
}

impl Faults {
    /// The first outage that is not over at `time`.
    fn outage_from(&self, time: Picos) -> Option<&Range<Picos>> {
        self.outages.get(self.outages.partition_point(|outage| outage.end <= time))
    }
}

impl Wire {
    pub fn new(scenario: &Scenario, id: WireId) -> Self {
        let link = &scenario.links[id.link()];
        let faults = (link.loss > 0.0 || link.corruption > 0.0 || !link.outages.is_empty()).then(|| {
            let mut random = super::random_stream(scenario.seed, id.0 as u64);
            let (loss, corruption, outages) = (link.loss, link.corruption, link.outages.clone());
            Box::new(Faults { loses_next: random.random_bool(loss), random, loss, corruption, outages })
        });
        let is_coarse = scenario.links.len() > MAX_FINELY_RECORDED_LINKS;
        let between_routers = scenario.balancing.is_some() && link.ends.iter().all(|end| end.switch().is_some());
        Self {
            delay: link.delay(),
            rate: LineRate::from_bps(link.rate_bps),
            log: WireLog::default(),
            load: between_routers.then(|| LoadWatch::new(is_coarse)),
            is_coarse,
            faults,
        }
    }

    #[inline]
    pub fn prefetch(&self) {
        self.load.iter().for_each(LoadWatch::prefetch);
    }

    pub fn into_log(self, hosts: &[Host]) -> WireLog {
        WireLog { load: self.load.map(|load| Box::new(load.finish(hosts))), ..self.log }
    }

    /// Whether the next frame, which starts at `start`, will never arrive.
    pub fn loses(&self, start: Picos) -> bool {
        let down = |faults: &Faults| faults.outage_from(start).is_some_and(|outage| outage.start <= start);
        self.faults.as_deref().is_some_and(|faults| faults.loses_next || down(faults))
    }

    /// Says whether the frame arrives, and marks it if it does so with a bad FCS.
    #[inline(always)]
    pub fn carry(&mut self, start: Picos, frame: &mut Frame) -> bool {
        self.log.frames += 1;
        self.log.wire_bytes += u64::from(frame.length() + OVERHEAD_BYTES);
        if let Some(load) = &mut self.load {
            load.record(start..start + self.rate.frame_time(frame.length()), frame);
        }
        let is_roce = u64::from(packet::is_udp(frame));
        self.log.roce_frames += is_roce;
        if self.faults.is_some() && !self.survives(start, frame) {
            self.log.roce_lost += is_roce;
            return false;
        }
        if let Some(pause) = Pause::read(frame).filter(|_| !frame.bad) {
            self.log
                .pauses
                .get_or_insert_with(|| Box::new(PauseLog::new(self.is_coarse)))
                .record(start, pause, self.rate);
        }
        true
    }

    fn survives(&mut self, start: Picos, frame: &mut Frame) -> bool {
        let lost = self.loses(start);
        let Some(faults) = &mut self.faults else { return true };
        faults.loses_next = faults.random.random_bool(faults.loss);
        if lost {
            self.log.lost += 1;
            return false;
        }
        let end = start + self.rate.last_bit_time(frame.length());
        let cut_short = faults.outage_from(start).is_some_and(|outage| outage.start < end);
        frame.bad |= faults.random.random_bool(faults.corruption) || cut_short;
        self.log.corrupted += u64::from(frame.bad);
        true
    }
}
