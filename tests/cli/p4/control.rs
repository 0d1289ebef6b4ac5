//! A program's entries, state and names as its user meets them: in files, `ctl`, reports, journeys and the C driver.

use super::{PLAIN, Program, frame, numbers};
use crate::served::{Served, example};
use crate::support::Scratch;
use roce_model::frame::Frame;
use roce_spec::time::{MICROSECOND, Picos};
use serde_json::json;
use std::process::Command;

fn capture(scratch: &Scratch, name: &str, frames: impl IntoIterator<Item = (Picos, [u32; 4])>) {
    scratch.write_capture(name, frames.into_iter().map(|(time, values)| (time, Frame::new(frame(&numbers(values))))));
}

fn sent(scratch: &Scratch, port: usize) -> Vec<[u32; 4]> {
    let values = |frame: &Frame| [14, 18, 22, 26].map(|offset| u32::from_be_bytes(frame.bytes_at(offset)));
    scratch.departures("out", port).iter().map(|(_, frame)| values(frame)).collect()
}

#[test]
fn commands_and_runtime_json_give_the_same_switch() {
    let ingress = "
        counter(4, CounterType.packets_and_bytes) seen;
        action send(bit<9> port) { s.egress_spec = port; seen.count((bit<32>) port); }
        action spread() { s.mcast_grp = 1; }
        table routes { key = { h.n.a: lpm; } actions = { send; spread; } }
        apply { routes.apply(); }";
    let scratch = Program { ingress, ..PLAIN }.write();
    let commands = "table_set_default routes spread\ntable_add I.routes send 10.0.0.0/8 => 3\r\n\
        mc_mgrp_create 1\nmc_node_create 0 1 2\nmc_node_associate 1 0";
    let runtime = json!({
        "target": "bmv2",
        "table_entries": [
            { "table": "I.routes", "default_action": true, "action_name": "I.spread", "action_params": {} },
            { "table": "I.routes", "match": { "h.n.a": ["10.0.0.0", 8] }, "action_name": "I.send", "action_params": { "port": 3 } },
        ],
        "multicast_group_entries": [
            { "multicast_group_id": 1, "replicas": [{ "egress_port": 1, "instance": 0 }, { "egress_port": 2, "instance": 0 }] },
        ],
    });
    capture(&scratch, "in.pcap", [(0, [0x0a01_0203, 0, 0, 0]), (MICROSECOND, [7, 0, 0, 0])]);
    for (name, text) in [("own.txt", commands.into()), ("own.json", runtime.to_string())] {
        scratch.write(name, text);
        scratch.succeed(&format!("replay own.toml --set p4.entries={name} --in 0=in.pcap --out out"));
        assert_eq!(
            [1, 2, 3].map(|port| sent(&scratch, port)),
            [[[7, 0, 0, 0]], [[7, 0, 0, 0]], [[0x0a01_0203, 0, 0, 0]]]
        );
        let registers = &scratch.json("out/summary.json")["registers"];
        assert_eq!(*registers, json!({ "seen_packets": { "3": 1 }, "seen_bytes": { "3": 78 } }));
    }
    let journey =
        scratch.succeed("replay own.toml --set p4.entries=own.txt --in 0=in.pcap --journey 1 --out out").stdout;
    assert!(["routes", "h.n.a", "send.port=3"].iter().all(|name| journey.contains(name)), "{journey}");
    scratch.write("own.txt", "\ntable_add routes snd 10.0.0.0/8 => 3");
    scratch.refuse("generate own.toml --set p4.entries=own.txt", "own.txt:2:18");
}

#[test]
fn egress_sees_the_queue_that_the_priority_picks() {
    let program = Program {
        ingress: "apply { s.priority = h.n.a[2:0]; random(h.n.a, 32w10, 32w13); }",
        egress: "apply { h.n.b = (bit<32>) s.enq_qdepth; h.n.c = (bit<32>) s.deq_qdepth; h.n.d = s.deq_timedelta; }",
        ..PLAIN
    };
    let scratch = program.write();
    // Three ports send to one for 20 frames' time, and the last has a queue of its own that goes first.
    for (port, priority) in [(1, 0), (2, 0), (3, 6)] {
        capture(&scratch, &port.to_string(), [(0, [priority, 0, 0, 0]); 20]);
    }
    scratch.succeed("replay own.toml --in 1=1 --in 2=2 --in 3=3 --engine both --out out");
    let sent = sent(&scratch, 0);
    let randoms = std::collections::BTreeSet::from_iter(sent.iter().map(|values| values[0]));
    assert_eq!((sent.len(), Vec::from_iter(randoms)), (60, vec![10, 11, 12, 13]));
    let last_ones = &sent[30..];
    assert!(last_ones.iter().map(|values| values[2]).eq((0..30).rev()), "{sent:?}");
    assert!(last_ones.is_sorted_by_key(|values| values[1]) && (34..40).contains(&sent[59][1]), "{sent:?}");
    // A frame takes 0.816 us, and the last waits for 40 of them, less those that have been picked ahead.
    assert!((28..=33).contains(&sent[59][3]), "{sent:?}");
}

#[test]
fn ctl_and_the_c_driver_use_the_programs_names() {
    let scratch = Scratch::new();
    let served = Served::start(&scratch, &example("p4/router"), "");
    served.shows("table list", "routes prefix 1024 hdr.ipv4.dst route(first, mask), drop");
    served.ctl("table add routes '192.0.2.0/24 => route(1, 0)'");
    served.shows("table show routes", "192.0.2.0/24 => route(1, 0)");
    served.shows("table show next_hops", "1 => send(1, 02:00:00:00:00:fe, 02:00:0a:00:00:02)");
    served.shows("register list", "opcodes 256 64");
    served.refuses("table show mac", "next_hops");

    scratch.succeed(&format!("generate {} --out kit", example("p4/router")));
    assert!(scratch.text("kit/roce_switch.h").contains("TABLE_NEXT_HOPS"));
    scratch.tool(Command::new("cc").args(["-Wall", "-Werror", "-c", "kit/roce_switch.c"]));
}
