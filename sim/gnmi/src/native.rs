//! The leaves of the module `roce-switch`: queue depths, PFC, the watchdog, the event log and aggregation.

use crate::snapshot::{Leaf, Node, Values, port_name};
use roce_driver::telemetry::{EventDetail, EventLog, LoggedEvent};
use roce_driver::{Driver, DriverError};
use roce_spec::counters::Counter::{self, *};
use roce_spec::design::Design;
use roce_spec::registers::Register;

const AGGREGATION_COUNTERS: [(&str, Counter); 9] = [
    ("aggregation/contributions", AggContributions),
    ("aggregation/duplicates", AggDuplicates),
    ("aggregation/replays", AggReplays),
    ("aggregation/busy", AggBusy),
    ("aggregation/gaps", AggGaps),
    ("aggregation/bad-icrc", AggBadIcrc),
    ("aggregation/strangers", AggStrangers),
    ("aggregation/mismatches", AggMismatches),
    ("aggregation/answers", AggAnswers),
];

pub fn add(top: &mut Node, driver: &mut Driver, values: Values) -> Result<(), DriverError> {
    let design = driver.design();
    top.number("buffer/cell-bytes", design.geometry().cell_bytes);
    top.number("buffer/cells", design.geometry().usable_cells());
    top.number("buffer/cells-free", values.level(Register::CellsFree));
    for number in 0..design.ports() {
        let (mut port, values) = (top.entry("ports/port", "name", port_name(number)), values.of_port(number));
        AGGREGATION_COUNTERS.into_iter().for_each(|(name, counter)| port.wide(name, values.counter(counter)));
        for index in 0..design.geometry().priorities {
            priority(
                &mut port.entry("priorities/priority", "index", Leaf::Number(index as u32)),
                design,
                index,
                values,
            );
        }
    }
    if design.settings().log.is_some() {
        event_log(&mut top.at("event-log"), &driver.read_log()?);
    }
    let groups = design.geometry().aggregation.map_or(0, |storage| storage.groups);
    (0..groups).try_for_each(|number| group(top, driver, number))
}

fn priority(node: &mut Node, design: &Design, index: usize, port: Values) {
    let values = port.of_queue(index);
    let flag = |register| values.level(register).map(|mask| Leaf::Bool(mask >> index & 1 == 1));
    let nanoseconds = |cycles| (u128::from(cycles) * 1_000_000_000 / u128::from(design.settings().clock_hz)) as u64;
    node.number("queue-bytes", values.level(Register::QueueBytes));
    node.leaf("pfc/pausing", flag(Register::Pausing));
    node.leaf("pfc/paused", flag(Register::Paused));
    node.wide("pfc/pause-sent", values.counter(PauseSent));
    node.wide("pfc/pause-received", values.counter(PauseReceived));
    node.wide("pfc/paused-time", values.counter(PausedCycles).map(nanoseconds));
    node.wide("pfc/headroom-drops", values.counter(DropHeadroom));
    node.leaf("watchdog/storm", flag(Register::Storm));
    node.wide("watchdog/storms", values.counter(Storms));
    node.wide("watchdog/drops", values.counter(DropWatchdog));
}

fn event_log(node: &mut Node, log: &EventLog) {
    node.number("logged", log.logged);
    node.number("overwritten", log.overwritten);
    node.number("lost", log.lost);
    for (LoggedEvent { time_us, port, what, .. }, number) in log.of_this_boot().iter().rev().zip((0..log.logged).rev())
    {
        let mut event = node.entry("events/event", "number", Leaf::Number(number));
        event.wide("time", *time_us);
        event.leaf("port", Some(port_name(*port)));
        let (kind, queue) = match *what {
            EventDetail::Microburst { queue, length_us, peak_bytes, .. } => {
                event.wide("length", length_us);
                event.number("peak-bytes", peak_bytes);
                ("microburst", Some(queue))
            }
            EventDetail::Storm { queue } => ("storm", Some(queue)),
            EventDetail::LosslessDrop { queue } => ("lossless-drop", queue),
            EventDetail::Table { ref name, value } => {
                event.text("name", name);
                event.number("value", value);
                ("table", None)
            }
        };
        event.text("kind", kind);
        event.number("priority", queue.map(|queue| queue as u32));
    }
}

fn group(top: &mut Node, driver: &mut Driver, number: usize) -> Result<(), DriverError> {
    let Some(group) = driver.aggregation_group(number)? else { return Ok(()) };
    let mut node = top.entry("aggregation/groups/group", "index", Leaf::Number(number as u32));
    node.text("type", group.element.name());
    node.text("operator", group.operator.name());
    for (rank, (member, status)) in group.members().zip(driver.aggregation_status(number)?).enumerate() {
        let mut entry = node.entry("members/member", "port", port_name(member.port));
        entry.number("rank", (rank < group.workers.len()).then_some(rank as u32));
        entry.text("address", member.ip);
        entry.number("oldest-psn", status.oldest_psn);
        entry.leaf("owes-contribution", Some(Leaf::Bool(status.owes_contribution)));
        entry.leaf("owes-answer", Some(Leaf::Bool(status.owes_acknowledgement)));
    }
    Ok(())
}
