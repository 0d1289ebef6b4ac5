//! Counters in Prometheus's text format.

use super::{Reading, Source};

pub fn prometheus_text(readings: &[Reading]) -> String {
    let mut lines = Vec::new();
    for family in readings.chunk_by(|a, b| a.source == b.source) {
        let source = family[0].source;
        let (kind, suffix) = if source.is_total() { ("counter", "_total") } else { ("gauge", "") };
        let name = format!("roce_switch_{}{suffix}", source.name());
        let help = match source {
            Source::Counter(counter) => counter.description(),
            Source::Level(register) => register.description(),
        };
        lines.push(format!("# HELP {name} {}\n# TYPE {name} {kind}", help.replace('\\', "\\\\")));
        for &Reading { port, queue, value, .. } in family {
            let labels = [("port", port), ("queue", queue)].into_iter();
            let labels: Vec<_> =
                labels.filter_map(|(label, number)| Some(format!("{label}=\"{}\"", number?))).collect();
            let labels = if labels.is_empty() { String::new() } else { format!("{{{}}}", labels.join(",")) };
            lines.push(format!("{name}{labels} {value}"));
        }
    }
    lines.join("\n")
}
