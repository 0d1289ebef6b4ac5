//! The event loop. From the earliest time at which any node is due, all may run ahead by the least time in which one
//! can affect another. Each node orders its own events by time, so neither the order in which nodes run nor the thread
//! that runs them changes anything.
//!
//! Where every link joins two sets of nodes, as in a Clos fabric, the sets take turns and each overtakes the other. A
//! node then runs twice as far at a time, and so is fetched into the processor's cache half as often.

use super::FabricError;
use super::dependencies::Dependencies;
use super::mailbox::Mailbox;
use super::order::Reordering;
use super::partition::{NodeLocation, Partition};
use super::series::Series;
use super::shard::{Plan, Shard, Window};
use super::switch::Switch;
use super::tap::{Captured, Tap};
use super::thread_pool::{ThreadPool, lock};
use super::trace::{FlowProgress, Trace};
use super::wire::WireLog;
use crate::host::Host;
use crate::scenario::{Link, Scenario, WireId};
use roce_spec::time::{LineRate, Picos};
use roce_spec::wire::MIN_FRAME_BYTES;
use std::collections::BTreeMap;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Mutex, MutexGuard};

/// A round of fewer frames is over before a second thread could help.
const LEAST_PARALLEL_WORK: usize = 48;

/// The fabric as all threads see it.
pub(super) struct Shards<'a> {
    scenario: &'a Scenario,
    partition: Partition,
    shards: Vec<Mutex<Shard<'a>>>,
    mailboxes: Vec<Mailbox>,
    threads: usize,
    look_ahead: Picos,
    capture: bool,
    /// The work of the last round, in frames.
    work_done: AtomicUsize,
    failed: AtomicBool,
    /// A flow that may be waited for has ended in the last round.
    has_ends: AtomicBool,
}

/// The fabric as the thread that leads a run sees it.
pub(super) struct Network<'a, 'b, 'c> {
    shards: &'b Shards<'a>,
    thread_pool: &'b mut ThreadPool<'c, Window>,
    tap: Option<Tap>,
    dependencies: &'b mut Dependencies<'a>,
}

/// The state at the end of a run, in the order of the scenario.
pub(super) struct FinalState<'a> {
    pub hosts: Vec<Host>,
    pub switches: Vec<Switch<'a>>,
    pub wires: Vec<WireLog>,
    pub trace: Trace,
}

impl<'a> Shards<'a> {
    pub fn new(
        scenario: &'a Scenario,
        hosts: Vec<Host>,
        switches: Vec<Switch<'a>>,
        capture: bool,
        threads: usize,
    ) -> Self {
        let is_pin_level = Vec::from_iter(switches.iter().map(|switch| switch.is_pin_level));
        // Hosts also affect each other with no link between them: inside a server, and by ending what others wait for.
        let may_alternate = scenario.servers.is_none() && scenario.tasks.is_empty() && !is_pin_level.contains(&true);
        let partition = Partition::new(scenario, threads, may_alternate);
        let flow_shards = || scenario.flows.iter().map(|flow| partition.hosts[flow.destination].shard).collect();
        let plan = &Plan {
            scenario,
            partition: &partition,
            is_pin_level,
            flow_shards: scenario.balancing.map(|_| flow_shards()),
            capture,
        };
        let mut shards: Vec<_> = (0..partition.phases.len()).map(|number| Shard::new(plan, number)).collect();
        for (switch, location) in switches.into_iter().zip(&partition.switches) {
            shards[location.shard as usize].add_switch(plan, switch);
        }
        for ((host, location), own) in hosts.into_iter().zip(partition.hosts.iter()).zip(&scenario.hosts) {
            shards[location.shard as usize].add_host(plan, host, own.wire);
        }
        Self {
            look_ahead: look_ahead(scenario, !plan.is_pin_level.contains(&true)),
            mailboxes: shards.iter().map(|_| Mailbox::default()).collect(),
            threads: threads.min(shards.len()),
            shards: shards.into_iter().map(Mutex::new).collect(),
            work_done: AtomicUsize::new(0),
            failed: AtomicBool::new(false),
            has_ends: AtomicBool::new(false),
            scenario,
            partition,
            capture,
        }
    }

    /// Keeps the threads for as long as `lead` runs.
    pub fn lead<R>(&self, dependencies: &mut Dependencies<'a>, lead: impl FnOnce(&mut Network) -> R) -> R {
        let tap = self.capture.then(|| Tap::new(longest_flight(self.scenario)));
        let work = |shard, window| {
            self.work_done.fetch_add(self.run_window(shard, window), Relaxed);
        };
        ThreadPool::lead(self.threads, &work, |thread_pool| {
            lead(&mut Network { shards: self, thread_pool, tap, dependencies })
        })
    }

    /// The phase that runs next and how far, if anything is due before `end`.
    fn next_round(&self, end: Picos) -> Option<(usize, Picos)> {
        let mut due = [Picos::MAX; 2];
        self.mailboxes
            .iter()
            .zip(&self.partition.phases)
            .for_each(|(own, &phase)| due[phase] = due[phase].min(own.due()));
        let phase = usize::from(due[1] < due[0]);
        let first = Some(due[phase]).filter(|&first| first < end)?;
        // The earliest time at which a neighbour can send.
        let sending =
            if self.partition.phases.last() == Some(&1) { due[1 - phase].min(first + self.look_ahead) } else { first };
        Some((phase, (sending + self.look_ahead).min(end)))
    }

    fn run_window(&self, shard: usize, window: Window) -> usize {
        let mut shard = lock(&self.shards[shard]);
        let work_done = shard.run_window(window, &self.mailboxes);
        if shard.error.is_some() {
            self.failed.store(true, Relaxed);
        }
        if shard.recorder.ended.as_ref().is_some_and(|ended| !ended.is_empty()) {
            self.has_ends.store(true, Relaxed);
        }
        work_done
    }

    /// Gathers what `series` needs from now on.
    pub fn record(&self, series: &Series) {
        self.shards.iter().for_each(|shard| lock(shard).recorder.deliveries = Some(BTreeMap::new()));
        for (switch, &location) in self.partition.switches.iter().enumerate() {
            self.shard_of(location).nodes.switches[location.node as usize]
                .poll(series.addresses(switch), series.interval);
        }
    }

    /// Between rounds, changes a host so that it is due at `wake` at the earliest.
    pub fn with_host<R>(&self, host: usize, wake: Picos, change: impl FnOnce(&mut Host) -> R) -> R {
        let location = self.partition.hosts[host];
        let nodes = &mut self.shard_of(location).nodes;
        nodes.wake(location.node as usize, wake);
        self.mailboxes[location.shard as usize].wake(wake);
        change(&mut nodes.hosts[location.node as usize - nodes.switches.len()])
    }

    fn shard_of(&self, location: NodeLocation) -> MutexGuard<'_, Shard<'a>> {
        lock(&self.shards[location.shard as usize])
    }

    pub fn into_final_state(self) -> FinalState<'a> {
        let scenario = self.scenario;
        let (mut switches_by_shard, mut hosts_by_shard, mut wires) = (Vec::new(), Vec::new(), Vec::new());
        let (mut trace, mut reordering) = (Trace::new(scenario), Reordering::new(scenario.flows.len()));
        for shard in self.shards.into_iter().filter_map(|shard| shard.into_inner().ok()) {
            switches_by_shard.push(shard.nodes.switches.into_iter());
            hosts_by_shard.push(shard.nodes.hosts.into_iter());
            wires.extend(shard.tx_ports.into_iter().map(|tx_port| (tx_port.id, tx_port.wire)));
            trace.merge(shard.recorder.trace);
            shard.recorder.order.add_to(&mut reordering);
        }
        trace.reordering = scenario.balancing.map(|_| reordering);
        let switches =
            self.partition.switches.iter().filter_map(|at| switches_by_shard[at.shard as usize].next()).collect();
        let hosts =
            Vec::from_iter(self.partition.hosts.iter().filter_map(|at| hosts_by_shard[at.shard as usize].next()));
        wires.sort_by_cached_key(|(id, _)| *id);
        let wires = wires.into_iter().map(|(_, wire)| wire.into_log(&hosts)).collect();
        FinalState { hosts, switches, wires, trace }
    }
}

impl Network<'_, '_, '_> {
    /// Does all that is due before `end`.
    pub fn run_epoch(&mut self, end: Picos) -> Result<(), FabricError> {
        self.run(Window { until: end, epoch_end: end, hosts_run: true })
    }

    /// Stops the hosts, and lets the frames that started before `end` arrive, but none after them. The switches run on
    /// for `linger` beyond that, to answer the last reads.
    pub fn close(&mut self, end: Picos, linger: Picos) -> Result<(), FabricError> {
        let until = end + longest_flight(self.shards.scenario) + linger;
        let whole = Window { until, epoch_end: end, hosts_run: false };
        self.run(whole)?;
        // Those with nothing to do must also come to the same time.
        (0..self.shards.scenario.switches.len()).for_each(|switch| self.wake(switch, until - 1));
        self.run(whole)
    }

    pub fn read_register(&mut self, switch: usize, at: Picos, address: u32) {
        let location = self.shards.partition.switches[switch];
        self.shards.shard_of(location).nodes.switches[location.node as usize].read(at, address);
        self.wake(switch, at);
    }

    /// The captured frames that nothing can still come before, once every node has run up to `now`.
    pub fn take_captured(&mut self, now: Picos) -> Vec<Captured> {
        let Some(tap) = &mut self.tap else { return Vec::new() };
        for shard in &self.shards.shards {
            lock(shard).captured.iter_mut().for_each(|frames| tap.record(frames));
        }
        tap.take(now)
    }

    /// What a switch has answered for the series since the last call.
    pub fn take_series(&self, switch: usize) -> Vec<u32> {
        let location = self.shards.partition.switches[switch];
        std::mem::take(&mut self.shards.shard_of(location).nodes.switches[location.node as usize].series)
    }

    /// Each flow's bytes since the last call.
    pub fn take_deliveries(&self) -> BTreeMap<usize, u64> {
        self.shards
            .shards
            .iter()
            .filter_map(|shard| lock(shard).recorder.deliveries.replace(BTreeMap::new()))
            .flatten()
            .collect()
    }

    /// The progress of the flows that have a path.
    pub fn flow_progress(&self) -> FlowProgress {
        let cancelled = FlowProgress { flows_ended: self.dependencies.cancelled_flows, ..FlowProgress::default() };
        self.shards
            .shards
            .iter()
            .map(|shard| lock(shard).recorder.trace.flow_progress)
            .fold(cancelled, FlowProgress::with)
    }

    /// Answers a question about what `wire` has carried so far.
    pub fn ask<R>(&self, wire: WireId, question: impl FnOnce(&WireLog) -> R) -> R {
        let sender = self.shards.scenario.sender(wire);
        let (location, port) = (self.shards.partition.location(sender), sender.port().unwrap_or(0));
        question(&self.shards.shard_of(location).wire(location.node as usize, port).log)
    }

    fn wake(&mut self, switch: usize, time: Picos) {
        let location = self.shards.partition.switches[switch];
        self.shards.shard_of(location).nodes.wake(location.node as usize, time);
        self.shards.mailboxes[location.shard as usize].wake(time);
    }

    /// Cuts `whole` into rounds.
    fn run(&mut self, whole: Window) -> Result<(), FabricError> {
        let all = self.shards;
        while let Some((phase, until)) = all.next_round(whole.until) {
            let window = Window { until, ..whole };
            let due = (0..all.shards.len())
                .filter(|&shard| all.partition.phases[shard] == phase && all.mailboxes[shard].due() < until);
            if all.threads > 1 && all.work_done.load(Relaxed) >= LEAST_PARALLEL_WORK && due.clone().nth(1).is_some() {
                all.work_done.store(0, Relaxed);
                self.thread_pool.share(window, due);
            } else {
                all.work_done.store(due.map(|shard| all.run_window(shard, window)).sum(), Relaxed);
            }
            if all.has_ends.load(Relaxed) {
                all.has_ends.store(false, Relaxed);
                let ended = all.shards.iter().filter_map(|shard| lock(shard).recorder.ended.replace(Vec::new()));
                Vec::from_iter(ended.flatten())
                    .into_iter()
                    .for_each(|(flow, at)| self.dependencies.flow_ended(flow, at, all));
            }
            // Of the errors in one round, that of the first switch is reported.
            if all.failed.load(Relaxed) {
                return all.shards.iter().find_map(|shard| lock(shard).error.take()).map_or(Ok(()), Err);
            }
        }
        Ok(())
    }
}

/// The least time in which one node can affect another. With `whole_frames`, each reports a frame as it starts and
/// needs it only as it ends, which hosts and the model do.
pub(super) fn look_ahead(scenario: &Scenario, whole_frames: bool) -> Picos {
    let slack_bytes = if whole_frames { MIN_FRAME_BYTES.into() } else { 0 };
    let reach = |link: &Link| link.delay() + LineRate::from_bps(link.rate_bps).time_of(slack_bytes);
    scenario.links.iter().map(reach).chain(scenario.servers.map(|servers| servers.latency)).min().unwrap_or(1)
}

/// No frame takes longer than this from its start to the arrival of its last bit.
fn longest_flight(scenario: &Scenario) -> Picos {
    let lengths = scenario.flows.iter().map(|flow| flow.transfer.longest_frame_bytes());
    // Requests and CNPs are under twice the shortest length.
    let longest = lengths.fold(2 * MIN_FRAME_BYTES, u32::max);
    let flight = |link: &Link| link.delay() + LineRate::from_bps(link.rate_bps).frame_time(longest);
    scenario.links.iter().map(flight).max().unwrap_or(0)
}
