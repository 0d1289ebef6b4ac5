//! The questions about a run that more than one part of the report asks.

use super::uplinks::Uplinks;
use roce_driver::statistics::Totals;
use roce_net::fabric::{FlowStatus, Outcome, PauseLog};
use roce_net::scenario::{End, Flow, Scenario, Switch, WireId};
use roce_spec::counters::Counter;
use roce_spec::settings::Marking;
use roce_spec::time::{LineRate, Picos};

pub(super) struct Facts<'a> {
    pub scenario: &'a Scenario,
    pub outcome: &'a Outcome,
    pub totals: Totals,
    pub uplinks: Uplinks<'a>,
}

/// A port by which RoCE data enters a switch, and its priority there.
#[derive(Clone, Copy)]
pub(super) struct Entry<'a> {
    pub switch: &'a Switch,
    pub port: usize,
    pub priority: usize,
    pub wire: WireId,
}

impl Entry<'_> {
    pub fn is_lossless(&self) -> bool {
        self.switch.design.settings().ports[self.port].lossless >> self.priority & 1 != 0
    }

    pub fn is_trimmed(&self) -> bool {
        self.switch.design.settings().trim.is_some_and(|trim| trim.priorities >> self.priority & 1 != 0)
    }

    pub fn marking(&self) -> Option<Marking> {
        self.switch.marking(self.port, self.priority).filter(|marking| marking.mark)
    }
}

impl<'a> Facts<'a> {
    pub fn new(scenario: &'a Scenario, outcome: &'a Outcome) -> Self {
        Self { scenario, outcome, totals: outcome.totals(), uplinks: Uplinks::new(scenario, outcome) }
    }

    /// Summed over all switches.
    pub fn total(&self, counter: Counter) -> u64 {
        self.outcome.switches.iter().map(|statistics| statistics.sum(counter)).sum()
    }

    /// The names of the switches in which `counter` is not 0.
    pub fn switches_counting(&self, counter: Counter) -> impl Iterator<Item = String> {
        let switches = self.scenario.switches.iter().zip(&self.outcome.switches);
        switches.filter(move |(_, counts)| counts.sum(counter) > 0).map(|(switch, _)| switch.name.clone())
    }

    pub fn roce_flows(&self) -> impl Iterator<Item = &'a Flow> + use<'a> {
        self.scenario.flows.iter().filter(|flow| flow.transfer.kind.is_roce())
    }

    pub fn roce_entries(&self) -> impl Iterator<Item = Entry<'a>> + use<'a> {
        let scenario = self.scenario;
        // Between routers only the run can tell which wires a flow took.
        let foreseen = if scenario.balancing.is_some() { 1 } else { usize::MAX };
        let planned =
            self.roce_flows().flat_map(move |flow| flow.path.iter().take(foreseen).map(move |&wire| (flow, wire)));
        let loads =
            scenario.wires().zip(&self.outcome.wires).filter_map(|(wire, log)| Some((wire, log.load.as_ref()?)));
        let taken =
            loads.flat_map(move |(wire, load)| load.flows.keys().map(move |&flow| (&scenario.flows[flow], wire)));
        planned.chain(taken.filter(|(flow, _)| flow.transfer.kind.is_roce())).filter_map(move |(flow, wire)| {
            let End::Port { switch, port } = scenario.receiver(wire) else { return None };
            let priority = scenario.priority(wire, flow).into();
            Some(Entry { switch: &scenario.switches[switch], port, priority, wire })
        })
    }

    /// The names of the flows that ended so.
    pub fn flows_with(&self, status: FlowStatus) -> impl Iterator<Item = String> {
        let results = self.outcome.flows.iter().enumerate();
        results.filter(move |(_, result)| result.status == status).map(|(flow, _)| self.scenario.flow_name(flow))
    }

    /// The pauses that held `wire` back.
    pub fn pauses_on(&self, wire: WireId) -> Option<&'a PauseLog> {
        self.outcome.wires[wire.reverse().0].pauses.as_deref()
    }

    /// The wires that were asked to pause, those held longest first.
    pub fn paused_wires(&self) -> Vec<(WireId, &'a PauseLog)> {
        let mut wires: Vec<_> = self.scenario.wires().filter_map(|wire| Some((wire, self.pauses_on(wire)?))).collect();
        wires.sort_by_cached_key(|(_, pauses)| std::cmp::Reverse(pauses.held.total()));
        wires
    }

    /// When a switch first asked for a pause.
    pub fn first_pause(&self) -> Option<Picos> {
        let toward_switch = |&wire: &WireId| matches!(self.scenario.receiver(wire), End::Port { .. });
        self.scenario.wires().filter(toward_switch).filter_map(|wire| self.pauses_on(wire)?.first_stop).min()
    }

    /// How long `wire` spent sending.
    pub fn busy(&self, wire: WireId) -> Picos {
        LineRate::from_bps(self.scenario.links[wire.link()].rate_bps).time_of(self.outcome.wires[wire.0].wire_bytes)
    }

    pub fn share_of_run(&self, time: Picos) -> f64 {
        time as f64 / self.outcome.end as f64
    }

    /// Frames that links lost or corrupted.
    pub fn link_faults(&self) -> u64 {
        self.outcome.wires.iter().map(|wire| wire.lost + wire.corrupted).sum()
    }
}
