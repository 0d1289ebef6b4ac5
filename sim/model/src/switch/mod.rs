//! The state of the whole switch, and the loop that runs its steps in time order. It works only in the cycles where a
//! frame takes a step. [`Model`] and [`PinModel`] are thin adapters over it.
//!
//! Cycle 0 is the first after reset. The steps themselves are in `ingress`, `admission`, `egress`,
//! `egress_stages` and `registers`.

mod admission;
mod aggregation;
mod checkpointer;
mod classifier;
mod common;
mod counters;
mod deparser;
mod ecn_marker;
mod egress;
mod egress_stages;
mod event_log;
mod event_queue;
mod ingress;
mod ingress_fifo;
mod interrupt;
mod log_store;
mod match_action;
mod microbursts;
mod packets;
mod pause_generator;
mod pause_receiver;
mod pin_level;
mod queues;
mod register_bus;
mod registers;
mod scheduler;
mod shaper;
mod ticker;
mod timer_wheel;
mod tracer;
mod transaction_level;
mod transmitter;
mod warm_up;
mod watchdog;

pub use classifier::Classifier;
pub use pin_level::PinModel;
pub use transaction_level::{Model, Models};

use crate::engine::Departure;
use crate::pins::{all_ports, low_bits};
use admission::{Pool, Request};
use aggregation::Aggregator;
use checkpointer::Checkpointer;
use common::{NEVER, Registered, has_bit, set_bits};
use counters::Counters;
use ecn_marker::{EcnMarker, EcnProfile};
use egress::Release;
use egress_stages::EgressStages;
use event_log::EventLog;
use event_queue::EventQueue;
use ingress::Incoming;
use ingress_fifo::IngressFifo;
use interrupt::Interrupt;
use match_action::{LaunchState, MatchAction};
use packets::Packets;
use pause_generator::PauseGenerator;
use pause_receiver::{FlowControl, PauseReceiver};
use queues::Queues;
use registers::Registers;
use roce_spec::design::Design;
use roce_spec::geometry::{Geometry, PortMask};
use roce_spec::headers::ParserSettings;
use roce_spec::settings::WatchdogAction;
use roce_spec::time::Cycle;
use roce_spec::wire::MAX_PRIORITIES;
use scheduler::Scheduler;
use shaper::Shaper;
use std::collections::VecDeque;
use ticker::Ticker;
use timer_wheel::{BUCKET_BITS, Step, TimerWheel};
use tracer::Tracer;
use transmitter::{Sink, Transmitter};
use watchdog::{Policy, Watchdog};

struct Switch {
    geometry: Geometry,
    parser: ParserSettings,
    last_beat_to_arrival: Cycle,
    launch_to_admission: Cycle,
    timer_wheel: TimerWheel,
    packets: Packets,
    ports: Vec<Port>,
    link_up: PortMask,
    link_changes: VecDeque<(Cycle, PortMask)>,
    match_action: MatchAction,
    /// The cycle whose launch a table access has taken.
    table_access_cycle: Cycle,
    /// Frames between launch and admission.
    pipeline: VecDeque<Request>,
    egress_stages: Option<Box<EgressStages>>,
    events: EventQueue,
    log: Option<Box<EventLog>>,
    /// No queue reaches it in a design without a log.
    microburst_bytes: u32,
    /// That of the last lossless frame, and so most likely of the next frames.
    last_priority: usize,
    /// The ports that have sent since the last prefetch. Most of them receive too, if only ACKs.
    recent_ports: PortMask,
    checkpointer: Option<Box<Checkpointer>>,
    interrupt: Interrupt,
    pool: Pool,
    ecn_marker: EcnMarker,
    ticker: Ticker,
    pause_quanta: u16,
    watchdog_policy: Policy,
    /// The ports whose watchdog has something to look at.
    watched_ports: PortMask,
    aggregator: Option<Box<Aggregator>>,
    registers: Registers,
    /// Frames loaded into an output register, until the interface takes them.
    departures: Vec<Departure>,
    /// While a frame's journey is wanted.
    tracer: Option<Box<Tracer>>,
}

struct Port {
    /// Its bit of the switch's `link_up`.
    link_up: bool,
    incoming: VecDeque<Incoming>,
    fifo: IngressFifo,
    flow_control: FlowControl,
    pause_receiver: PauseReceiver,
    pause_generator: PauseGenerator,
    watchdog: Watchdog,
    queues: Queues,
    /// The mask of priorities in which the aggregation engine has a frame, and whether that goes before a queued one.
    offers: u8,
    offers_turn: bool,
    scheduler: Scheduler,
    shaper: Shaper,
    ecn_profiles: [EcnProfile; MAX_PRIORITIES],
    marking_queues: u8,
    wred_queues: u8,
    /// When the last frame picked is done with the port's slot.
    slot_free: Cycle,
    link_hold_cycles: Cycle,
    /// The first cycle in which it may send since its link last came up.
    link_settled: Cycle,
    release: Option<Release>,
    transmitter: Transmitter,
    counters: Counters,
}

impl Port {
    fn new(design: &Design, port: usize, sink: Sink) -> Self {
        let (settings, geometry, plan) = (design.settings(), design.geometry(), &design.buffer_plan().ports[port]);
        let own_mac = settings.pfc.as_ref().map_or(0, |pfc| pfc.source_mac + port as u64);
        Self {
            link_up: true,
            incoming: VecDeque::new(),
            fifo: IngressFifo::new(plan),
            flow_control: FlowControl { all: low_bits(geometry.priorities) as u8, ..FlowControl::default() },
            pause_receiver: PauseReceiver::new(geometry.cycles_per_quantum(settings.ports[port].rate_bps), own_mac),
            pause_generator: PauseGenerator::new(own_mac, plan),
            watchdog: Watchdog::default(),
            queues: Queues::default(),
            offers: 0,
            offers_turn: false,
            scheduler: Scheduler::new(geometry.share_bytes()),
            shaper: Shaper::new(geometry.slots.into(), port as Cycle),
            ecn_profiles: Default::default(),
            marking_queues: 0,
            wred_queues: 0,
            slot_free: 0,
            link_hold_cycles: plan.link_hold_cycles,
            link_settled: 0,
            release: None,
            transmitter: Transmitter::new(
                sink,
                plan.lookahead_beats,
                design.schedule().pick_to_load - design.schedule().egress,
            ),
            counters: Counters::default(),
        }
    }
}

impl Switch {
    /// A switch as reset leaves it.
    pub fn new(design: &Design, match_action: MatchAction, sink: impl Fn(usize) -> Sink) -> Self {
        let geometry = *design.geometry();
        let all_bps: u64 = design.settings().ports.iter().map(|port| port.rate_bps).sum();
        let bucket_cycles = BUCKET_BITS * geometry.clock_hz / all_bps;
        let mut switch = Self {
            geometry,
            parser: design.settings().parser.clone(),
            last_beat_to_arrival: design.schedule().last_beat_to_arrival,
            launch_to_admission: design.schedule().launch_to_admission,
            timer_wheel: TimerWheel::new(geometry.ports, bucket_cycles),
            packets: Packets::default(),
            ports: (0..geometry.ports).map(|port| Port::new(design, port, sink(port))).collect(),
            link_up: all_ports(geometry.ports),
            link_changes: VecDeque::new(),
            match_action,
            table_access_cycle: NEVER,
            pipeline: VecDeque::new(),
            egress_stages: EgressStages::new(design),
            events: EventQueue::default(),
            log: EventLog::new(design),
            microburst_bytes: u32::MAX,
            last_priority: 0,
            recent_ports: 0,
            checkpointer: Checkpointer::new(design),
            interrupt: Interrupt::default(),
            pool: Pool::new(design),
            ecn_marker: EcnMarker::new(),
            ticker: Ticker::default(),
            pause_quanta: 0,
            watchdog_policy: Policy { action: WatchdogAction::Off, detect_ticks: 0, restore_ticks: 0 },
            watched_ports: 0,
            aggregator: Aggregator::new(design),
            registers: Registers::new(design.registers().clone()),
            departures: Vec::new(),
            tracer: None,
        };
        for placed in design.registers().registers() {
            switch.apply_setting(0, placed, placed.reset);
        }
        switch.plan_checkpointer(0);
        switch
    }

    /// Runs every cycle before `end`.
    pub fn run_until(&mut self, end: Cycle) {
        if self.tracer.is_some() {
            self.run_traced(end);
        }
        while let Some((now, step, port)) = self.timer_wheel.take_before(end) {
            self.step(now, step, port);
        }
    }

    #[inline(always)]
    pub fn step(&mut self, now: Cycle, step: Step, port: usize) {
        match step {
            Step::Checkpoint => self.run_checkpointer(now),
            Step::BusAccess => self.bus_access(now),
            Step::Transmit => self.transmit(now, port),
            Step::Backpressure => self.backpressure(now, port),
            Step::Watchdog => self.poll_watchdogs(now),
            Step::Admit => self.admit(now),
            Step::Release => self.release(now, port),
            Step::Pick => self.pick(now, port),
            Step::Fetch => self.leave_egress(now, port),
            Step::Arrive => self.arrive(now, port),
            Step::Launch => self.launch(now, port),
            Step::Link => self.change_links(now),
            Step::Log => self.run_log(now),
            Step::BusWrite => self.bus_write(now),
            Step::Aggregate => self.aggregate(now),
        }
    }

    #[inline]
    pub fn launch_state(&mut self, now: Cycle) -> LaunchState {
        LaunchState { cycle: now, epoch: self.ticker.epoch(now), link_up: self.link_up }
    }

    /// The first of the port's slots from `cycle` on.
    #[inline]
    pub fn slot_from(&self, port: usize, cycle: Cycle) -> Cycle {
        cycle.saturating_add((port as Cycle).wrapping_sub(cycle) & Cycle::from(self.geometry.slots - 1))
    }

    /// The `link_up` pins have this value from `cycle` on.
    pub fn set_links(&mut self, cycle: Cycle, link_up: PortMask) {
        if self.link_changes.back().is_some_and(|change| change.0 == cycle) {
            self.link_changes.pop_back();
        }
        self.link_changes.push_back((cycle, link_up));
        self.timer_wheel.wake(Step::Link, 0, cycle);
    }

    /// The `link_up` pins after the last call of `set_links`.
    pub fn last_links(&self) -> PortMask {
        self.link_changes.back().map_or(self.link_up, |change| change.1)
    }

    fn change_links(&mut self, now: Cycle) {
        let Some((_, link_up)) = self.link_changes.pop_front() else { return };
        self.match_action.change_links(now, self.link_up & !link_up);
        for port in set_bits(link_up & !self.link_up) {
            self.ports[port].link_settled = now + 1 + self.ports[port].link_hold_cycles;
        }
        self.link_up = link_up;
        for port in 0..self.ports.len() {
            self.ports[port].link_up = has_bit(link_up, port);
            if !self.ports[port].link_up {
                self.ports[port].pause_receiver.resume_all(now + 2);
                self.ports[port].pause_generator.told = 0;
            }
            self.plan_pick(now, port);
            self.plan_transmit(now + 1, port);
        }
        self.timer_wheel.wake(Step::Link, 0, self.link_changes.front().map_or(NEVER, |change| change.0));
    }
}
