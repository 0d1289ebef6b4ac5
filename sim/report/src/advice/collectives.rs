//! Collectives that stop, and windows that are too wide or too narrow.

use super::{Advice, time_value};
use crate::collectives::{Run, runs};
use crate::facts::Facts;
use crate::format::{count, time};
use roce_net::collective::Collective;
use roce_scenario::MAX_TIME;
use roce_spec::aggregation::MAX_SLOTS;
use roce_spec::counters::Counter;
use roce_spec::time::SECOND;

pub(super) fn stopped(facts: &Facts) -> Option<Advice> {
    let run = runs(facts).find(|run| run.result.time.is_none() && !run.stoppers().is_empty())?;
    let (name, timeout) = (&run.plan.name, run.plan.timeout);
    Some(match run.named(|member, worker| member.dies.is_some() && worker.done.is_none()) {
        dead if dead.is_empty() && run.has_lost_a_link() => Advice::new(
            "Mend the link",
            format!("`{name}` keeps its tree when a link fails, and cannot do without {}.", run.cut_links()),
            None,
        ),
        dead if dead.is_empty() => Advice::new(
            "Wait longer",
            format!("Nothing moved in `{name}` for its `timeout` of {}.", time(timeout)),
            [format!("collective.{name}.timeout={}", time_value((100 * timeout.min(MAX_TIME / 100)).max(SECOND)))],
        ),
        dead => Advice::new(
            "Replace the dead worker",
            format!("`{name}` needs every worker, and cannot do without {dead}."),
            None,
        ),
    })
}

/// The fewest slots of the engines that a collective uses, if it uses any.
fn slots(plan: &Collective) -> Option<u64> {
    plan.peers.iter().map(|peer| peer.slots.into()).min()
}

/// Workers that send into slots which are still in use.
pub(super) fn wide_window(facts: &Facts) -> Option<Advice> {
    let busy = Some(facts.total(Counter::AggBusy)).filter(|&frames| frames > 0)?;
    runs(facts).find_map(|Run { plan, .. }| {
        let fitting = Some(slots(plan)? / 2).filter(|&half| plan.window_packets > half)?;
        let cause = format!(
            "`{}` keeps more than half the slots in flight, so {} found theirs taken.",
            plan.name,
            count(busy, "packet")
        );
        Some(Advice::new("Narrow the window", cause, [format!("collective.{}.window={fitting}", plan.name)]))
    })
}

/// Workers of the switch that run out of window before the first ACK can be back.
pub(super) fn short_window(facts: &Facts) -> Option<Advice> {
    let scenario = facts.scenario;
    runs(facts).find_map(|Run { plan, .. }| {
        let slots = slots(plan)?;
        let transfer = &scenario.flows[plan.first_flow].transfer;
        let packets = plan.bytes.div_ceil(transfer.packet_bytes.min(transfer.message_bytes).into());
        let needed = plan.tree.packets_in_flight(scenario, transfer.longest_frame_bytes(), 0).min(packets);
        let (name, own) = (&plan.name, count(plan.window_packets, "packet"));
        let cause = format!("`{name}` keeps {own} in flight, and needs {needed} or more to fill its links.");
        let window = (needed + needed / 4).next_power_of_two().min(u64::from(MAX_SLOTS) / 2);
        let more_slots = (2 * window > slots).then(|| format!("aggregation.slots={}", 2 * window));
        let changes = more_slots.into_iter().chain([format!("collective.{name}.window={window}")]);
        (plan.window_packets < needed.min(window)).then(|| Advice::new("Widen the window", cause, changes))
    })
}
