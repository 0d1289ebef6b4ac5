//! INT from end to end, judged by scapy and by captures of Linux Soft-RoCE.

use crate::journeys::cycle_of;
use crate::support::{Scratch, in_repository};
use roce_model::frame::Frame;
use roce_tools::Tool;
use serde_json::{Value, json};

fn decoded(scratch: &Scratch, capture: &str) -> Vec<Value> {
    let script = in_repository("tests/cli/read_int.py");
    serde_json::from_str(&scratch.tool(Tool::Python.command().unwrap().arg(script).arg(capture))).unwrap()
}

fn frames(scratch: &Scratch, folder: &str, port: usize) -> Vec<Frame> {
    scratch.departures(folder, port).into_iter().map(|(_, frame)| frame).collect()
}

#[test]
fn soft_roce_comes_out_of_a_source_a_transit_hop_and_a_sink_as_it_went_in() {
    for capture in ["write_bw_v4.pcap", "write_bw_v6.pcap"] {
        let scratch = Scratch::new();
        scratch.copy_example("int-edge.toml", "edge.toml");
        scratch.copy_example(&format!("captures/{capture}"), "in.pcap");
        let replay = |design: &str, input: &str, port: usize, rest: &str| {
            scratch
                .succeed(&format!("replay {design} --in {input} --set table.out.do=['forward({port})'] {rest}"))
                .stdout
        };
        replay("4x1g", "0=in.pcap", 1, "--out plain");
        replay("edge.toml", "0=in.pcap", 1, "--out source");
        let transit = "--set int.node_id=2 --set port.2.rate=100M --set ecn.enabled=false --max-gap 1us --out transit";
        replay("4x1g", "0=source/port1.pcap", 2, transit);
        replay("edge.toml", "1=transit/port2.pcap", 0, "--set int.node_id=3 --out sink");
        let sorted = |mut frames: Vec<Frame>| {
            frames.sort_by_key(Frame::to_vec);
            frames
        };
        assert_eq!(sorted(frames(&scratch, "sink", 0)), sorted(frames(&scratch, "plain", 1)));

        let carried = Vec::from_iter(decoded(&scratch, "transit/port2.pcap").into_iter().filter(Value::is_object));
        let reports = decoded(&scratch, "sink/port3.pcap");
        assert!(carried.len() > 20 && reports.len() == carried.len());
        for (number, (frame, report)) in carried.iter().zip(&reports).enumerate() {
            let path = [0, 1].map(|hop| [&frame["hops"][hop]["node"], &frame["hops"][hop]["ports"]]);
            assert_eq!(json!([path, frame["port"], frame["hops_left"]]), json!([[[1, 1], [2, 2]], 4791, 6]));
            let own = ["sequence", "node", "ingress", "egress", "hops"].map(|key| &report[key]);
            assert_eq!(json!(own), json!([number, 3, 1, 0, frame["hops"]]));
        }

        // The frame with most behind it, by its number among all that went into the transit hop.
        let (place, deepest) =
            carried.iter().enumerate().max_by_key(|(_, it)| it["hops"][1]["queue"].as_u64()).unwrap();
        let sourced = decoded(&scratch, "source/port1.pcap");
        let (number, _) = (1..).zip(sourced).filter(|(_, frame)| frame.is_object()).nth(place).unwrap();
        let journey = replay("4x1g", "0=source/port1.pcap", 2, &format!("{transit} --journey {number}"));
        let cycles = cycle_of(&journey, "picked, with") - cycle_of(&journey, "hit on ingress_port=0");
        let depth = deepest["hops"][1]["queue"].as_u64().unwrap() & 0xff_ffff;
        assert!(depth > 0 && deepest["hops"][1]["latency"] == 16 * cycles, "{deepest} {journey}");
        assert!(journey.contains(&format!("picked, with {depth} bytes behind it")), "{deepest} {journey}");
    }
}

#[test]
fn a_transit_hop_keeps_a_udp_checksum_right_beside_a_p4_router_too() {
    let scratch = Scratch::new();
    let make = "from scapy.all import *; \
        header = bytes.fromhex('1403003520000b05ff00000000000000'); \
        ip = Ether(src='02:00:00:00:00:09', dst='02:00:00:00:00:08') / IP(src='10.0.0.1', dst='10.0.0.2'); \
        wrpcap('in.pcap', [ip / UDP(sport=7, dport=9555) / (header + bytes(range(n))) for n in range(2, 60)])";
    scratch.tool(Tool::Python.command().unwrap().args(["-c", make]));
    let router = in_repository("examples/p4/router.toml");
    for design in ["4x1g", router.to_str().unwrap()] {
        scratch.succeed(&format!("replay {design} --in 0=in.pcap --set int.node_id=77 --out out"));
        let sent = decoded(&scratch, "out/port1.pcap");
        assert_eq!(sent.len(), 58);
        for hop in sent.iter().map(|frame| &frame["hops"][0]) {
            let [ingress, egress, latency] = ["in", "out", "latency"].map(|key| hop[key].as_u64().unwrap());
            assert!(hop["node"] == 77 && hop["wide"] == 1 && egress - ingress == latency, "{hop}");
        }
    }
}

#[test]
fn run_shows_what_the_packets_carried_and_that_is_what_the_captures_hold() {
    let scratch = Scratch::new();
    let scenario = "topology = { kind = 'leaf-spine', hosts = 4, hosts_per_leaf = 2 }
                    nic = { telemetry = true, congestion = 'hpcc' }
                    flow.f = { from = ['host1', 'host2', 'host3'], to = 'host0', size = '100KB' }";
    scratch.write("own.toml", scenario);
    let said = scratch.succeed("run own.toml --pcap --out out").stdout;
    assert!(said.contains("Where did frames wait?") && said.contains("leaf0 → host0: 294 frames"), "{said}");
    let frames = decoded(&scratch, "out/pcap/0-host0-leaf0.pcap");
    let data = frames.iter().filter(|frame| frame["hops_left"] != 0);
    let last_hops = Vec::from_iter(data.map(|frame| frame["hops"].as_array().unwrap().last().unwrap()));
    let [latency, queue] = ["latency", "queue"].map(|key| {
        let values = || last_hops.iter().map(|hop| hop[key].as_u64().unwrap() & 0xff_ffff);
        format!("{},{}", values().sum::<u64>() / 294, values().max().unwrap())
    });
    assert!(scratch.text("out/hops.csv").contains(&format!("\nleaf0,0,host0,294,{latency},{queue}\n")));
}
