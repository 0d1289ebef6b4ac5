//! `flows.csv`: a row for each flow. Names are plain words, so no cell needs quotes or can pass for a formula.

use roce_net::fabric::{FlowStatus, Outcome};
use roce_net::scenario::Scenario;
use roce_spec::time::{NANOSECOND, Picos};
use std::io::{self, Write};

const HEADER: &str = "src,dst,bytes,start_ns,fct_ns,slowdown,flow,kind,status,delivered_bytes,goodput_gbps,\
                      retransmitted_frames,timeouts,marked_frames,cnps_received";

pub fn write_flows(scenario: &Scenario, outcome: &Outcome, out: &mut impl Write) -> io::Result<()> {
    let reordering = outcome.trace.reordering.as_ref();
    writeln!(out, "{HEADER}{}", reordering.map_or("", |_| ",reordered_frames"))?;
    for (index, (flow, result)) in scenario.flows.iter().zip(&outcome.flows).enumerate() {
        let decimal = |value: Option<f64>| value.map_or(String::new(), |value| format!("{value:.4}"));
        let cells = [
            scenario.hosts[flow.source].name.clone(),
            scenario.hosts[flow.destination].name.clone(),
            result.bytes.to_string(),
            result.start.map_or(String::new(), |start| nanoseconds(scenario.clock_start + start)),
            result.completion().map_or(String::new(), nanoseconds),
            decimal(result.slowdown()),
            flow.group.to_string(),
            flow.transfer.kind.name().into(),
            status(result.status).into(),
            result.delivered_bytes.to_string(),
            decimal(result.goodput_gbps()),
            result.retransmitted_frames.to_string(),
            result.timeouts.to_string(),
            result.marked_frames.to_string(),
            result.cnps_received.to_string(),
        ];
        let reordered = reordering.map_or(String::new(), |order| format!(",{}", order.of_flow[index]));
        writeln!(out, "{}{reordered}", cells.join(","))?;
    }
    out.flush()
}

fn nanoseconds(time: Picos) -> String {
    time.div_ceil(NANOSECOND).to_string()
}

pub(super) fn status(status: FlowStatus) -> &'static str {
    match status {
        FlowStatus::Finished { .. } => "finished",
        FlowStatus::Unreachable => "unreachable",
        FlowStatus::RetriesSpent => "retries_spent",
        FlowStatus::Unfinished => "unfinished",
    }
}
