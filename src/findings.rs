//! A few lines on what a design's own tables found. `summary.json` has all of it.

use crate::console::{say, warn};
use roce_sim::replay::Findings;
use roce_sim::statistics::Statistics;
use roce_spec::counters::Counter;
use roce_spec::time::NANOSECOND;
use roce_spec::units::show_duration;

const MOST_SHOWN: usize = 6;

pub fn print(findings: &Findings, statistics: &Statistics) {
    if !findings.registers.is_empty() {
        say("Registers:");
    }
    for (name, values) in &findings.registers {
        let cells = first_few(values.iter().map(|(index, value)| format!("[{index}] = {value}")));
        say(format!("  {name}: {}", if cells.is_empty() { "all 0".into() } else { cells.join(", ") }));
    }
    if !findings.events.is_empty() {
        say("Events:");
    }
    let events = findings.events.iter().map(|event| {
        let time = show_duration(event.time_ns * NANOSECOND);
        format!("{}({}) at {time}, from port {}", event.name, event.value, event.port)
    });
    first_few(events).iter().for_each(|line| say(format!("  {line}")));
    let lost = statistics.sum(Counter::EventsLost);
    if lost > 0 {
        warn(format!("{lost} events came faster than the switch's queue can be read, and were lost"));
    }
}

fn first_few(items: impl ExactSizeIterator<Item = String>) -> Vec<String> {
    let more = items.len().saturating_sub(MOST_SHOWN);
    items.take(MOST_SHOWN).chain((more > 0).then(|| format!("and {more} more"))).collect()
}
