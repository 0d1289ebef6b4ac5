//! `ctl events`: what the design's tables have raised.

use super::columns::Columns;
use crate::failure::Failure;
use roce_sim::driver::Driver;
use roce_spec::program::EVENT_QUEUE_DEPTH;

/// Takes no more than were there to begin with, so that it ends however fast they come.
pub fn take(driver: &mut Driver) -> Result<String, Failure> {
    let settings = driver.design().settings();
    let events = std::iter::from_fn(|| driver.next_event().transpose()).take(EVENT_QUEUE_DEPTH as usize);
    let events = events.collect::<Result<Vec<_>, _>>()?;
    let mut columns = Columns::headed(&["Seconds since reset", "Event", "Port", "Value"]);
    for event in &events {
        let name = settings.user.events.get((event.number as usize).wrapping_sub(1));
        let name = name.cloned().unwrap_or_else(|| event.number.to_string());
        let seconds = format!("{:.6}", event.cycle as f64 / settings.clock_hz as f64);
        columns.row([seconds, name, event.port.to_string(), event.value.to_string()]);
    }
    Ok(if events.is_empty() { "No event waits.".into() } else { columns.text() })
}
