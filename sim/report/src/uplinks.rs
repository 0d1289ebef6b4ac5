//! The wires among which routers choose, and the large flows that collided between routers.

use roce_net::fabric::{Load, Outcome};
use roce_net::scenario::{Ports, Scenario, WireId};
use roce_spec::time::Picos;
use std::cell::OnceCell;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

/// A wire that is busy for this share of a stretch of time is full.
const FULL: f64 = 0.9;
/// One that is busy for no more than this has room for a flow of those that share a full one.
const LIGHT_LOAD: f64 = 0.5;
/// Smaller flows that meet are only a burst.
const LARGE_FLOW_FRAMES: u64 = 100;

/// Flows that filled one wire together, while another that one of them could have taken had room.
#[derive(Clone)]
pub(super) struct Collision {
    pub wire: WireId,
    pub flows: Vec<usize>,
    pub spare: WireId,
    pub at: Picos,
}

pub(super) struct Uplinks<'a> {
    scenario: &'a Scenario,
    outcome: &'a Outcome,
    /// The members of every group of more than one port that carried any frame, switch by switch.
    pub wires: Vec<WireId>,
    /// At most one for each wire, those of the most flows first.
    pub collisions: Vec<Collision>,
}

impl<'a> Uplinks<'a> {
    pub fn new(scenario: &'a Scenario, outcome: &'a Outcome) -> Self {
        let wires = scenario.switches.iter().flat_map(|switch| {
            let in_use = |ports: &Ports| ports.iter().any(|port| outcome.wires[switch.wires[port].0].frames > 0);
            let groups =
                switch.routes.ways().iter().map(|way| way[0]).filter(|ports| ports.count() > 1 && in_use(ports));
            Ports(groups.fold(0, |all, ports| all | ports.0)).iter().map(|port| switch.wires[port])
        });
        let mut uplinks = Self { scenario, outcome, wires: wires.collect(), collisions: Vec::new() };
        let found: Vec<Collision> = scenario.wires().filter_map(|wire| uplinks.collision(wire)).collect();
        let mut by_receiver: BTreeMap<Option<usize>, Vec<&Collision>> = BTreeMap::new();
        found.iter().for_each(|one| by_receiver.entry(scenario.receiver(one.wire).switch()).or_default().push(one));
        let is_first = |collision: &&Collision| {
            let mut before = by_receiver.get(&scenario.sender(collision.wire).switch()).into_iter().flatten();
            // Flows that only go on together have collided once.
            !before.any(|earlier| collision.flows.iter().all(|flow| earlier.flows.contains(flow)))
        };
        uplinks.collisions = found.iter().filter(is_first).cloned().collect();
        uplinks.collisions.sort_by_key(|collision| Reverse(collision.flows.len()));
        uplinks
    }

    pub fn load(&self, wire: WireId) -> Option<&'a Load> {
        self.outcome.wires[wire.0].load.as_deref()
    }

    /// The share of the run in which `wire` was sending.
    pub fn mean_load(&self, wire: WireId) -> f64 {
        self.load_in(wire, &(0..self.outcome.end))
    }

    pub fn collided(&self, wire: WireId) -> bool {
        self.collisions.iter().any(|collision| collision.wire == wire)
    }

    /// The share of the time, in the bins that `span` touches, in which `wire` was sending.
    pub fn load_in(&self, wire: WireId, span: &Range<Picos>) -> f64 {
        let Some(Load { busy, .. }) = self.load(wire) else { return 0.0 };
        let bins = span.start / busy.width()..span.end.div_ceil(busy.width());
        let time = (bins.end * busy.width()).min(self.outcome.end) - bins.start * busy.width();
        (busy.sum_of(bins) as f64 / time as f64).min(1.0)
    }

    /// The earliest of the stretches in which the most flows collided on `wire`.
    fn collision(&self, wire: WireId) -> Option<Collision> {
        let load = self.load(wire)?;
        let width = load.busy.width();
        let large = load.flows.iter().filter(|(_, crossing)| crossing.frames >= LARGE_FLOW_FRAMES);
        // Few flows are ever on a full wire with another, and only their alternatives are worked out.
        let residents: Vec<_> = large.map(|(&flow, crossing)| (flow, &crossing.span, OnceCell::new())).collect();
        let spans = (0..self.outcome.end / width).map(|bin| bin * width..(bin + 1) * width);
        let collisions =
            spans.filter(|span| residents.len() > 1 && self.load_in(wire, span) >= FULL).filter_map(|span| {
                let staying = residents.iter().filter(|(_, stay, _)| stay.start <= span.start && span.end <= stay.end);
                staying.clone().nth(1)?;
                let present = staying.filter_map(|(flow, _, others)| {
                    Some((*flow, others.get_or_init(|| self.alternatives(*flow, wire)).as_ref()?))
                });
                let flows: Vec<usize> = present.clone().map(|(flow, _)| flow).collect();
                let mut others = present.flat_map(|(.., others)| others).copied();
                let spare = others.find(|&other| self.has_room(other, &span)).filter(|_| flows.len() > 1)?;
                Some(Collision { wire, flows, spare, at: span.start })
            });
        collisions.min_by_key(|collision| Reverse(collision.flows.len()))
    }

    /// The wires that `flow` could have taken in place of `wire`, if `wire` carried most of it.
    fn alternatives(&self, flow: usize, wire: WireId) -> Option<BTreeSet<WireId>> {
        let frames =
            |wire| self.load(wire).and_then(|load| load.flows.get(&flow)).map_or(0, |crossing| crossing.frames);
        let mut stage =
            self.scenario.stages(&self.scenario.flows[flow]).into_iter().find(|stage| stage.contains(&wire))?;
        stage.remove(&wire);
        (frames(wire) > stage.iter().map(|&other| frames(other)).sum()).then_some(stage)
    }

    fn has_room(&self, wire: WireId, span: &Range<Picos>) -> bool {
        let outages = &self.scenario.links[wire.link()].outages;
        self.load_in(wire, span) <= LIGHT_LOAD
            && !outages.iter().any(|down| down.start < span.end && span.start < down.end)
    }
}
