//! Samples queues through the switches' own registers, and keeps the records of those that were deepest.
//!
//! The few that are most likely to fill are read at every sample, with their ingress ports. All others take turns.
//! The interval doubles as a run goes on, and older samples are thinned to match, so their number is bounded.

use super::network::{Network, look_ahead};
use super::switch::Switch;
use crate::scenario::{End, Scenario, WireId};
use roce_driver::statistics::Statistics;
use roce_spec::counters::Counter;
use roce_spec::registers::Register;
use roce_spec::time::{NANOSECOND, Picos};
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

/// How many queues are read at every sample, and how many are kept.
const MAX_PROBES: usize = 4;
/// About so many of the others are read in a turn, unless that takes more turns than `MAX_TURNS`.
const READS_IN_TURN: usize = 64;
const MAX_TURNS: usize = 32;
const MAX_READS_IN_TURN_OF_SWITCH: usize = 8;
/// The most that one sample asks of one switch.
pub(super) const MAX_READS_OF_SWITCH: usize = 2 * MAX_PROBES + MAX_READS_IN_TURN_OF_SWITCH;
/// In a routed fabric the likely queues are chosen from the paths of no more flows than this.
const MAX_ROUTED_FLOWS: usize = 4096;
const MAX_SAMPLES: u64 = 1024;
const SHORTEST_INTERVAL: Picos = 250 * NANOSECOND;
/// The longest epoch that spans several samples.
const LONGEST_SHARED_EPOCH: Picos = 4_000 * NANOSECOND;
/// The same, while the flows cannot end so soon.
const LONGEST_EPOCH: Picos = 64_000 * NANOSECOND;

/// One egress queue, and its depth at each sample.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Probe {
    pub switch: usize,
    pub port: usize,
    pub priority: usize,
    pub times: Vec<Picos>,
    pub queue_bytes: Vec<u32>,
    /// The port that brings it the most flows, if its priority is lossless there.
    pub ingress_port: Option<usize>,
    /// What that port holds with this priority, which is what XOFF is set against. A queue that took turns has none.
    pub ingress_cells: Vec<u32>,
}

impl Probe {
    /// The most that the queue held. One that has never sent a frame has no high-water mark, so the samples count too.
    pub fn peak_bytes(&self, switches: &[Statistics]) -> u64 {
        let mark = switches[self.switch].ports[self.port].queues[self.priority].get(Counter::PeakBytes);
        self.queue_bytes.iter().map(|&bytes| u64::from(bytes)).fold(mark, u64::max)
    }
}

/// A probe has at most one sample in each interval.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Samples {
    pub interval: Picos,
    pub probes: Vec<Probe>,
}

impl Samples {
    /// Drops all but the deepest queues, by the switches' own high-water marks.
    pub(super) fn keep_deepest(&mut self, switches: &[Statistics]) {
        if self.probes.len() > MAX_PROBES {
            self.probes.sort_by_cached_key(|probe| Reverse(probe.peak_bytes(switches)));
            self.probes.truncate(MAX_PROBES);
        }
    }
}

pub(super) struct Sampler {
    /// The likely queues come first, and then the others switch by switch.
    samples: Samples,
    likely: usize,
    turns: usize,
    times: Vec<Picos>,
    /// An epoch takes in the samples that fit in this time, so that they do not cut the look-ahead short.
    epoch: Picos,
    /// All the reads of one sample are done within this.
    pub read_time: Picos,
}

impl Sampler {
    pub fn new(scenario: &Scenario) -> Self {
        let mut probes = candidates(scenario);
        let likely = probes.len().min(MAX_PROBES);
        let others = &mut probes[likely..];
        others.sort_by_key(|probe| probe.switch);
        let most_in_switch =
            others.chunk_by(|one, other| one.switch == other.switch).map(<[_]>::len).max().unwrap_or(0);
        let turns = others
            .len()
            .div_ceil(READS_IN_TURN)
            .clamp(1, MAX_TURNS)
            .max(most_in_switch.div_ceil(MAX_READS_IN_TURN_OF_SWITCH));
        let reads = (2 * MAX_PROBES + most_in_switch.div_ceil(turns)) as u64;
        let all_reads = |probe: &Probe| {
            let design = &scenario.switches[probe.switch].design;
            design.clock().start_of(reads * (design.schedule().bus_access() + 1))
        };
        let least = probes.iter().map(all_reads).max().unwrap_or(0);
        let interval = SHORTEST_INTERVAL * least.div_ceil(SHORTEST_INTERVAL).next_power_of_two();
        let epoch = look_ahead(scenario, true).min(LONGEST_SHARED_EPOCH);
        Self { samples: Samples { interval, probes }, likely, turns, times: Vec::new(), epoch, read_time: interval }
    }

    /// Orders the samples of the epoch that begins at `now`, and gives its end, which is `limit` at the latest. The
    /// flows need at least `time_left` more.
    pub fn plan_epoch(&mut self, now: Picos, time_left: Picos, limit: Picos, network: &mut Network) -> Picos {
        let mut end = now;
        loop {
            self.sample(end, network);
            end = self.next_time(end).min(limit);
            if end == limit || end + self.samples.interval > now + self.epoch.max(time_left.min(LONGEST_EPOCH)) {
                return end;
            }
        }
    }

    /// The time of the sample after the one at `now`.
    fn next_time(&mut self, now: Picos) -> Picos {
        if now >= MAX_SAMPLES * self.samples.interval {
            self.samples.interval *= 2;
        }
        now + self.samples.interval
    }

    /// The probes that sample number `sample` reads, each with the ingress port that it reads too.
    fn due(&self, sample: usize) -> impl Iterator<Item = (usize, Option<usize>)> + use<> {
        let likely: Vec<_> =
            self.samples.probes[..self.likely].iter().map(|probe| probe.ingress_port).enumerate().collect();
        let in_turn = (self.likely + sample % self.turns..self.samples.probes.len()).step_by(self.turns);
        likely.into_iter().chain(in_turn.map(|index| (index, None)))
    }

    fn sample(&mut self, now: Picos, network: &mut Network) {
        for (index, ingress_port) in self.due(self.times.len()) {
            let probe = &self.samples.probes[index];
            network.read_register(probe.switch, now, Register::QueueBytes.address(probe.port, probe.priority));
            if let Some(port) = ingress_port {
                network.read_register(probe.switch, now, Register::IngressCells.address(port, probe.priority));
            }
        }
        self.times.push(now);
    }

    /// Matches the replies to the reads, and keeps the first sample of each of the last intervals.
    pub fn finish(mut self, switches: &[Switch]) -> Samples {
        let mut replies: Vec<_> = switches.iter().map(|switch| switch.sampled.iter().copied()).collect();
        let interval = self.samples.interval;
        for (sample, &time) in self.times.iter().enumerate() {
            for (index, ingress_port) in self.due(sample) {
                let probe = &mut self.samples.probes[index];
                let replies = &mut replies[probe.switch];
                let (bytes, cells) = (replies.next(), ingress_port.and_then(|_| replies.next()));
                if bytes.is_some() && probe.times.last().is_none_or(|last| last / interval < time / interval) {
                    probe.times.push(time);
                    probe.queue_bytes.extend(bytes);
                    probe.ingress_cells.extend(cells);
                }
            }
        }
        self.samples
    }
}

/// The flows that may use one queue, and how many of them may come by each wire.
#[derive(Default)]
struct Feed {
    flows: usize,
    inputs: BTreeMap<WireId, usize>,
}

/// By the wire and the priority of each queue.
fn feeds(scenario: &Scenario) -> BTreeMap<(WireId, u8), Feed> {
    let mut feeds: BTreeMap<(WireId, u8), Feed> = BTreeMap::new();
    let stride = scenario.balancing.map_or(1, |_| scenario.flows.len().div_ceil(MAX_ROUTED_FLOWS).max(1));
    for flow in scenario.flows.iter().step_by(stride) {
        let mut queues = BTreeSet::new();
        for input in scenario.stages(flow).into_iter().flatten() {
            for output in scenario.onward(input, flow.destination) {
                let queue = (output, scenario.priority(input, flow));
                let feed = feeds.entry(queue).or_default();
                feed.flows += usize::from(queues.insert(queue));
                *feed.inputs.entry(input).or_default() += 1;
            }
        }
    }
    if stride > 1 {
        // The flows that were passed over may use any other queue.
        let priorities: BTreeSet<u8> = feeds.keys().map(|&(_, priority)| priority).collect();
        for &wire in scenario.switches.iter().flat_map(|switch| &switch.wires) {
            for &priority in &priorities {
                feeds
                    .entry((wire, priority))
                    .or_insert_with(|| Feed { flows: 0, inputs: [(wire.reverse(), 0)].into() });
            }
        }
    }
    feeds
}

/// Every queue that data may use: those before a storm, then those whose inputs can most outrun their link, then those
/// with the most flows.
pub(super) fn candidates(scenario: &Scenario) -> Vec<Probe> {
    let rate = |wire: WireId| scenario.links[wire.link()].rate_bps;
    let mut queues: Vec<_> = feeds(scenario).into_iter().collect();
    queues.sort_by_cached_key(|((wire, priority), Feed { flows, inputs })| {
        let storm = matches!(scenario.receiver(*wire), End::Host(host) if scenario.hosts[host].storm.is_some());
        // A flow that may come by any of several wires fills only one at a time.
        let input_bps = inputs.keys().take(*flows).map(|&input| rate(input)).sum::<u64>();
        Reverse((storm, input_bps * 100 / rate(*wire), *flows, *priority))
    });
    let probe = |((wire, priority), Feed { inputs, .. }): ((WireId, u8), Feed)| {
        let (busiest, _) = inputs.into_iter().min_by_key(|&(_, flows)| Reverse(flows))?;
        let (End::Port { switch, port }, End::Port { port: ingress, .. }) =
            (scenario.sender(wire), scenario.receiver(busiest))
        else {
            return None;
        };
        scenario.switches[switch].design.settings().classes.get(usize::from(priority))?;
        let lossless = scenario.switches[switch].design.settings().ports[ingress].lossless >> priority & 1 != 0;
        let (times, queue_bytes, ingress_cells) = Default::default();
        let ingress_port = lossless.then_some(ingress);
        Some(Probe { switch, port, priority: priority.into(), times, queue_bytes, ingress_port, ingress_cells })
    };
    queues.into_iter().filter_map(probe).collect()
}
