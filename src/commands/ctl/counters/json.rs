//! Counters as JSON. One that OpenConfig has a leaf for takes that name, and the others keep their own.

use super::{Reading, Source};
use roce_spec::counters::Counter;
use roce_spec::registers::Register;
use serde_json::{Map, Value, json};
use std::collections::BTreeMap;

const FORMAT: u32 = 1;
/// What an egress queue's `dropped-pkts` is the sum of.
const QUEUE_DROPS: [Counter; 3] = [Counter::DropFull, Counter::DropWred, Counter::DropWatchdog];

type Leaves = Map<String, Value>;

fn name(source: Source) -> &'static str {
    let Source::Counter(counter) = source else { return source.name() };
    match counter {
        Counter::RxFrames => "in-pkts",
        Counter::RxBytes => "in-octets",
        Counter::RxControl => "in-mac-control-frames",
        Counter::TxControl => "out-mac-control-frames",
        Counter::TxFrames => "transmit-pkts",
        Counter::TxBytes => "transmit-octets",
        Counter::EcnMarked => "ecn-marked-pkts",
        Counter::PeakBytes => "max-queue-len",
        _ => counter.name(),
    }
}

pub fn value(readings: &[Reading]) -> Value {
    let mut switch = Leaves::new();
    let mut ports: BTreeMap<usize, (Leaves, BTreeMap<usize, Leaves>)> = BTreeMap::new();
    for &Reading { source, port, queue, value } in readings {
        let leaves = match (port.map(|port| ports.entry(port).or_default()), queue) {
            (Some((_, queues)), Some(queue)) => queues.entry(queue).or_default(),
            (Some((leaves, _)), None) => leaves,
            (None, _) => &mut switch,
        };
        match source {
            Source::Level(Register::LinkUp) => {
                leaves.insert("oper-status".into(), if value == 1 { "UP" } else { "DOWN" }.into())
            }
            _ => leaves.insert(name(source).into(), value.into()),
        };
        if QUEUE_DROPS.map(Source::Counter).contains(&source) {
            let dropped = leaves.entry("dropped-pkts").or_insert(0.into());
            *dropped = dropped.as_u64().unwrap_or(0).wrapping_add(value).into();
        }
    }
    let interface = |(port, (mut leaves, queues)): (usize, (Leaves, BTreeMap<usize, Leaves>))| {
        leaves.insert("name".into(), format!("port{port}").into());
        let queues = queues.into_iter().map(|(queue, mut leaves)| {
            leaves.insert("name".into(), queue.to_string().into());
            leaves
        });
        leaves.insert("queues".into(), queues.collect());
        leaves
    };
    json!({ "format": FORMAT, "switch": switch, "interfaces": ports.into_iter().map(interface).collect::<Value>() })
}
