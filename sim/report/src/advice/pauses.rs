//! Why links were paused.

use super::settings::{in_nics, in_nics_of, is_worker, rate_value, size_value, table_of};
use super::usage::Queue;
use super::{Advice, paths, stalls};
use crate::facts::Facts;
use crate::format::{count, percent, size, wire_name};
use roce_model::packet::roce::Opcode;
use roce_net::host::congestion::Algorithm;
use roce_net::scenario::{End, WireId};
use roce_scenario::default_ecn_profile;
use roce_spec::counters::Counter;
use roce_spec::time::LineRate;
use roce_spec::units::{show_frequency, show_rate};
use roce_spec::wire::OVERHEAD_BYTES;
use std::collections::BTreeSet;

const FASTEST_ADVISED_HZ: u64 = 10_000_000_000;

/// A link that is paused for less of a run than this has only met a burst.
const LASTING_SHARE: f64 = 0.05;

/// A port that takes longer to store its frames than they take to arrive.
struct SlowPort {
    frame_bytes: u32,
    needed_hz: u64,
    /// What ACKs at line rate need, which quicker data may bring.
    acks_hz: u64,
    /// The flow whose frames those are, unless they are mostly ACKs.
    flow: Option<usize>,
}

/// The port at the end of `wire`, if it cannot keep up with the frames that came.
fn slow_port(facts: &Facts, wire: WireId) -> Option<SlowPort> {
    let (scenario, log) = (facts.scenario, &facts.outcome.wires[wire.0]);
    let design = &scenario.switches[scenario.receiver(wire).switch()?].design;
    let rate = LineRate::from_bps(scenario.links[wire.link()].rate_bps);
    let hz = |bytes: u32| (design.geometry().copy_cycles(bytes) as f64 * 1e12 / rate.frame_time(bytes) as f64) as u64;
    let acks_hz = hz(Opcode::Acknowledge.frame_bytes(0));
    let port = |(frame_bytes, flow)| SlowPort { frame_bytes, needed_hz: hz(frame_bytes), acks_hz, flow };
    let mean_bytes = (log.wire_bytes.checked_div(log.frames)? as u32).saturating_sub(OVERHEAD_BYTES);
    // A few short frames among many long ones pause a port only briefly, so a flow counts if it has many.
    let of_flow = |flow: usize| {
        let transfer = &scenario.flows[flow].transfer;
        let packets = facts.outcome.flows[flow].bytes / u64::from(transfer.packet_bytes.min(transfer.message_bytes));
        (20 * packets >= log.frames).then(|| (transfer.longest_frame_bytes(), Some(flow)))
    };
    let lengths = [(mean_bytes, None)].into_iter().chain(facts.flows_on(wire).into_iter().filter_map(of_flow));
    lengths.map(port).max_by_key(|port| port.needed_hz).filter(|port| port.needed_hz > design.settings().clock_hz)
}

/// The wire that was paused longest, if that was for long and not by a storm or a deadlock.
fn lasting_pause(facts: &Facts) -> Option<WireId> {
    let (wire, _) = *facts.paused_wires().first()?;
    let is_fault = || stalls::storm(facts).or_else(|| stalls::deadlock(facts)).is_some();
    (facts.paused_share(wire) >= LASTING_SHARE && !is_fault()).then_some(wire)
}

fn paused_for(facts: &Facts, wire: WireId) -> String {
    format!("{} was paused for {} of the run", wire_name(facts.scenario, wire), percent(facts.paused_share(wire)))
}

/// Pauses and drops that come from the ingress FIFO, and not from any queue.
pub(super) fn short_frames(facts: &Facts) -> Option<Advice> {
    let scenario = facts.scenario;
    let sheds = |&wire: &WireId| match scenario.receiver(wire) {
        End::Port { switch, port } => facts.outcome.switches[switch].ports[port].sum(Counter::DropBacklog) > 0,
        End::Host(_) => false,
    };
    let mut wires = lasting_pause(facts).into_iter().chain(scenario.wires().find(sheds));
    let (wire, port) = wires.find_map(|wire| Some((wire, slow_port(facts, wire)?)))?;
    let mut cause = format!(
        "{}: its port cannot store frames of {} bytes as fast as they come, however empty the buffer is.",
        paused_for(facts, wire),
        port.frame_bytes
    );
    let clocks = scenario.switches.iter().map(|switch| switch.design.settings().clock_hz);
    let with_margin = |hz: u64| clocks.clone().fold((hz * 21 / 20).next_multiple_of(10_000_000), u64::max);
    let clock_hz = [port.acks_hz.max(port.needed_hz), port.needed_hz]
        .map(with_margin)
        .into_iter()
        .find(|&hz| hz <= FASTEST_ADVISED_HZ);
    let short_messages = port.flow.filter(|&flow| {
        let transfer = &scenario.flows[flow].transfer;
        transfer.message_bytes < transfer.packet_bytes
    });
    let changes = if let Some(clock_hz) = clock_hz {
        cause += " It needs longer frames, or a faster core.";
        vec![format!("clock={}", show_frequency(clock_hz).replace(' ', ""))]
    } else {
        cause += " It needs longer frames, and fewer ACKs.";
        let message =
            short_messages.and_then(|flow| table_of(scenario, flow)).map(|table| format!("{table}.message=64KiB"));
        let keys = ["path_mtu=4096", "ack_every=16"].map(String::from);
        message.into_iter().chain(in_nics(scenario, 0..scenario.hosts.len(), &keys)).collect()
    };
    Some(Advice::new("Keep up with short frames", cause, changes))
}

pub(super) fn senders_ignoring_cnps(facts: &Facts) -> Option<Advice> {
    let scenario = facts.scenario;
    let flows = scenario.flows.iter().zip(&facts.outcome.flows);
    let notified = flows.filter(|(_, result)| result.cnps_received > 0).map(|(flow, _)| flow.source);
    let ignoring_cnps: BTreeSet<usize> =
        notified.filter(|&host| scenario.hosts[host].nic.congestion == Algorithm::None).collect();
    let first = *ignoring_cnps
        .first()
        .filter(|_| facts.totals.pfc_pause_sent + facts.totals.roce_drops > 0 && stalls::storm(facts).is_none())?;
    let cause = format!("{} gets CNPs and does not slow down.", scenario.hosts[first].name);
    Some(Advice::new("Turn DCQCN on", cause, in_nics(scenario, ignoring_cnps, &["congestion=dcqcn".into()])))
}

/// Of the deep queues in priorities that `wanted` accepts, the one whose link was busiest. The others wait for it.
fn bottleneck<'a>(facts: &Facts<'a>, wanted: impl Fn(&Queue) -> bool) -> Option<Queue<'a>> {
    let deepest = facts.queues().filter(&wanted).map(|queue| queue.peak_bytes()).max()?;
    let deep = facts.queues().filter(|queue| wanted(queue) && queue.peak_bytes() > deepest / 64);
    let sending =
        |queue: &Queue| facts.outcome.wires[queue.wire.0].wire_bytes as f64 / facts.capacity_bps(queue.wire) as f64;
    deep.max_by(|one, other| sending(one).total_cmp(&sending(other)))
}

/// Congestion that was left to PFC or to drops.
pub(super) fn congestion(facts: &Facts) -> Option<Advice> {
    let lasting = lasting_pause(facts);
    if lasting.is_some_and(|wire| slow_port(facts, wire).is_some()) || senders_ignoring_cnps(facts).is_some() {
        return None;
    }
    let roce_priorities = facts.roce_entries().fold(0_u8, |mask, entry| mask | 1 << entry.priority);
    let of_roce = bottleneck(facts, |queue| roce_priorities >> queue.priority & 1 != 0);
    if let Some(queue) = of_roce.filter(|_| lasting.is_some() || facts.totals.roce_drops > 0)
        && let Some(advice) = marking(facts, queue, lasting)
    {
        return Some(advice);
    }
    let is_lossless =
        |queue: &Queue| queue.switch.design.settings().ports.iter().any(|port| port.is_lossless(queue.priority as u8));
    overload(facts, lasting.filter(|_| paths::collisions(facts).is_none())?, bottleneck(facts, is_lossless)?)
}

fn xoff_bytes(queue: Queue) -> u64 {
    let design = &queue.switch.design;
    u64::from(design.highest_xoff_cells(queue.port, queue.priority)) * u64::from(design.geometry().cell_bytes)
}

/// Thresholds by which `queue` marks nothing before it is full.
fn marking(facts: &Facts, queue: Queue, lasting: Option<WireId>) -> Option<Advice> {
    let (priority, xoff) = (queue.priority, xoff_bytes(queue));
    let usual = default_ecn_profile(facts.capacity_bps(queue.wire));
    let kmax_bytes = usual.kmax_bytes.min(if xoff > 0 { xoff } else { queue.peak_bytes() } / 2);
    let line = |key: &str, value: String| format!("priority.{priority}.{key}={value}");
    let thresholds =
        [line("kmin", size_value(usual.kmin_bytes.min(kmax_bytes / 4))), line("kmax", size_value(kmax_bytes))];
    let Some(own) = queue.switch.marking(queue.port, priority).filter(|marking| marking.mark) else {
        let cause = format!("Nothing tells RoCE senders in priority {priority} to slow down before queues fill.");
        let changes = match queue.switch.design.settings().ecn {
            true => {
                [&thresholds[..], &[line("pmax", percent(usual.pmax.max(0.001))), line("ecn", "true".into())]].concat()
            }
            false => vec!["ecn.enabled=true".into()],
        };
        return Some(Advice::new("Turn ECN on", cause, changes));
    };
    let wire = lasting.filter(|_| own.kmax_bytes >= xoff && own.kmax_bytes > queue.peak_bytes() / 2)?;
    let cause =
        format!("{}, as Kmax, {}, is not below XOFF, {}.", paused_for(facts, wire), size(own.kmax_bytes), size(xoff));
    Some(Advice::new("Mark sooner", cause, thresholds))
}

/// Senders that congestion control does not bring down to what `queue`'s link carries.
fn overload(facts: &Facts, paused: WireId, queue: Queue) -> Option<Advice> {
    let (scenario, flows) = (facts.scenario, facts.flows_on(queue.wire));
    let (at_once, capacity_bps) = (facts.most_at_once(&flows), facts.capacity_bps(queue.wire));
    let first = &scenario.flows[*flows.first()?];
    let why = match &scenario.hosts[first.source].nic.congestion {
        _ if !first.transfer.kind.is_roce() => "TCP slows down only for a loss".into(),
        Algorithm::None => "nothing slows them".into(),
        Algorithm::Dcqcn(parameters) if parameters.min_rate_bps * at_once >= capacity_bps => {
            format!("DCQCN takes none below its `min_rate` of {}", show_rate(parameters.min_rate_bps))
        }
        algorithm => format!("they fill the buffer before {} can slow them", algorithm.name()),
    };
    let (name, rate) = (wire_name(scenario, queue.wire), show_rate(capacity_bps));
    let cause = format!("{}. {name} has {rate} for {}, and {why}.", paused_for(facts, paused), count(at_once, "flow"));
    // Flows with no rate of their own get windows that together stay below XOFF.
    let frame_cells = queue.switch.design.geometry().cells_of(first.transfer.longest_frame_bytes());
    let xoff_packets = u64::from(queue.switch.design.highest_xoff_cells(queue.port, queue.priority) / frame_cells);
    let window_packets = (xoff_packets * 3 / 4 / at_once).max(1);
    let limit = |&flow: &usize| {
        let table = table_of(scenario, flow)?;
        Some(match is_worker(scenario, flow) {
            true => format!("{table}.window={window_packets}"),
            false => format!("{table}.rate={}", rate_value((capacity_bps / 20 * 19 / at_once).max(1_000))),
        })
    };
    let changes = match scenario.imported {
        true if scenario.hosts[first.source].nic.congestion.needs_acks() => Vec::new(),
        true => {
            let window = size_value(window_packets * u64::from(first.transfer.packet_bytes));
            in_nics_of(scenario, flows, &[format!("dcqcn.window={window}")])
        }
        false => Vec::from_iter(flows.iter().filter_map(limit).collect::<BTreeSet<_>>()),
    };
    Some(Advice::new("Limit the senders", cause, changes))
}
