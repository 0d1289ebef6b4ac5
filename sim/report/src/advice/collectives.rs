//! Collectives that stop, and windows that are too wide or too narrow.

use super::{Advice, time_value};
use crate::collectives::{Run, runs};
use crate::facts::Facts;
use crate::format::{count, time};
use roce_net::collective::{Algorithm, Collective, Member};
use roce_scenario::MAX_TIME;
use roce_spec::aggregation::MAX_SLOTS;
use roce_spec::counters::Counter;
use roce_spec::time::{LineRate, SECOND};

pub(super) fn stopped(facts: &Facts) -> Option<Advice> {
    let run = runs(facts).find(|run| run.result.time.is_none() && !run.stoppers().is_empty())?;
    let (name, timeout) = (&run.plan.name, run.plan.timeout);
    Some(match run.named(|member, worker| member.dies.is_some() && worker.done.is_none()) {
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

/// The slots of the engine that a collective uses, if it uses one.
fn slots(facts: &Facts, plan: &Collective) -> Option<u64> {
    let Algorithm::Switch(peer) = plan.algorithm else { return None };
    Some(facts.scenario.switches[peer.switch].design.settings().aggregation.as_ref()?.slots.into())
}

/// Workers that send into slots which are still in use.
pub(super) fn wide_window(facts: &Facts) -> Option<Advice> {
    let busy = Some(facts.total(Counter::AggBusy)).filter(|&frames| frames > 0)?;
    runs(facts).find_map(|Run { plan, .. }| {
        let fitting = Some(slots(facts, plan)? / 2).filter(|&half| plan.window_packets > half)?;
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
        let slots = slots(facts, plan)?;
        let transfer = &scenario.flows[plan.first_flow].transfer;
        // A contribution, its result, the ACK and its reflection each cross the link, in about a frame's time.
        let in_flight = |member: &Member| {
            let link = &scenario.links[scenario.hosts[member.host].wire.link()];
            let frame_time = LineRate::from_bps(link.rate_bps).frame_time(transfer.longest_frame_bytes());
            (4 * (link.delay() + frame_time) + 2 * scenario.hosts[member.host].nic.latency) / frame_time
        };
        let packets = plan.bytes.div_ceil(transfer.packet_bytes.min(transfer.message_bytes).into());
        let needed = plan.members.iter().map(in_flight).max()?.min(packets);
        let (name, own) = (&plan.name, count(plan.window_packets, "packet"));
        let cause = format!("`{name}` keeps {own} in flight, and needs {needed} or more to fill its links.");
        let window = (needed + needed / 4).next_power_of_two().min(u64::from(MAX_SLOTS) / 2);
        let more_slots = (2 * window > slots).then(|| format!("aggregation.slots={}", 2 * window));
        let changes = more_slots.into_iter().chain([format!("collective.{name}.window={window}")]);
        (plan.window_packets < needed.min(window)).then(|| Advice::new("Widen the window", cause, changes))
    })
}
