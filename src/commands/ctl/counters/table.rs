//! Counters for people: a row for each, and a column for each port.

use super::super::columns::Columns;
use super::{Reading, Sample};
use std::collections::{BTreeMap, BTreeSet};

/// Further ports go in a table of their own.
const PORTS_ACROSS: usize = 8;

/// With an `earlier` sample, each total is followed by its rate since then.
pub fn text(sample: &Sample, earlier: Option<&Sample>, with_zeros: bool) -> String {
    let mut rows: BTreeMap<_, BTreeMap<usize, (u64, String)>> = BTreeMap::new();
    let mut of_switch = Vec::new();
    for (index, reading) in sample.readings.iter().enumerate() {
        let &Reading { source, port, queue, value } = reading;
        let before = earlier.and_then(|earlier| {
            let same = |old: &&Reading| (old.source, old.port, old.queue) == (source, port, queue);
            let old = earlier.readings.get(index).filter(same).filter(|_| source.is_total())?;
            Some((value.checked_sub(old.value)?, sample.taken - earlier.taken))
        });
        let rate = before.filter(|&(more, _)| more > 0).map(|(more, time)| more as f64 / time.as_secs_f64());
        let rate = rate.map_or_else(String::new, |rate| format!("{rate:.*}", usize::from(rate < 10.0)));
        match port {
            Some(port) => drop(rows.entry((source, queue)).or_default().insert(port, (value, rate))),
            None if with_zeros || value > 0 => of_switch.push(format!("{} {value}", source.name())),
            None => {}
        }
    }
    let ports: BTreeSet<usize> = sample.readings.iter().filter_map(|reading| reading.port).collect();
    let table = |ports: &[usize]| {
        let across = if earlier.is_some() { 2 } else { 1 };
        let headings = ports.iter().flat_map(|port| [format!("Port {port}"), "/s".into()].into_iter().take(across));
        let mut columns = Columns::default();
        columns.row(["Counter".into(), "Queue".into()].into_iter().chain(headings));
        for (&(source, queue), cells) in &rows {
            if !with_zeros && ports.iter().filter_map(|port| cells.get(port)).all(|cell| cell.0 == 0) {
                continue;
            }
            let pair = |port| cells.get(port).map_or_else(Default::default, |it| [it.0.to_string(), it.1.clone()]);
            let first = [source.name().into(), queue.map_or_else(String::new, |queue| queue.to_string())];
            columns.row(first.into_iter().chain(ports.iter().flat_map(|port| pair(port).into_iter().take(across))));
        }
        columns.text()
    };
    let tables: Vec<String> = Vec::from_iter(ports).chunks(PORTS_ACROSS).map(table).collect();
    tables.into_iter().chain((!of_switch.is_empty()).then(|| of_switch.join(", "))).collect::<Vec<_>>().join("\n\n")
}
