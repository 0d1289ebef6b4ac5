//! `roce-switch ctl` on a served switch. What it changes is judged by the frames that then pass.

use crate::served::{Served, eventually, example};
use crate::support::{Scratch, ip_frame, serial};
use roce_model::frame::Frame;
use roce_model::packet::roce::{Opcode, Place, Roce};
use roce_model::packet::{Address, Ecn, L2L3Header, Packet};
use roce_spec::counters::Counter;
use std::io::{BufRead, BufReader};
use std::process::Stdio;

/// A packet for the router of `examples/router.toml`.
fn routed(to: [u8; 4]) -> Frame {
    let mut bytes = ip_frame(1, 0xfe, 0, 0, 60).to_vec();
    bytes[26..34].copy_from_slice([[192, 0, 2, 1], to].as_flattened());
    let sum: u32 = bytes[14..34].chunks(2).map(|pair| u32::from(pair[0]) << 8 | u32::from(pair[1])).sum();
    bytes[24..26].copy_from_slice(&(!((sum % 0xffff) as u16)).to_be_bytes());
    Frame::new(bytes)
}

#[test]
fn entries_are_added_shown_and_removed() {
    let scratch = Scratch::new();
    let served = Served::start(&scratch, &example("acl"), "");
    let [mut a, mut b, mut c] = [0, 1, 2].map(|port| served.guest(port));
    served.shows("table list", "acl ternary 8 bth.opcode, bth.dst_qp allow, deny(rule)");
    served.ctl("table add mac '02:00:00:00:00:09 => forward(2)' '02:00:00:00:00:08 => multicast([1]) # learned'");
    served.shows("table show mac", "02:00:00:00:00:08 => multicast([1])");
    a.send(&ip_frame(1, 9, 0, 1, 60));
    assert_eq!(serial(&c.receive()), 1);
    served.ctl("table remove mac 02:00:00:00:00:09");
    a.send(&ip_frame(1, 9, 0, 2, 60));
    assert_eq!([b.receive(), c.receive()].each_ref().map(serial), [2, 2]);

    served.ctl("table remove acl '0x60/0xe0, any'");
    served.ctl("table add acl '4/0x0f, any => deny(2)'");
    let rows = served.ctl("table show acl");
    assert_eq!(
        rows[3..],
        ["20, any => deny(1)", "any, 256/16 => deny(3)", "4/0xf, any => deny(2)", "# default: allow"]
    );
    for (line, reason) in [
        ("table show acls", "did you mean `acl`"),
        ("table remove mac 02:00:00:00:00:09", "no such entry"),
        ("table add mac '02:00:00:00:00:07 => drop' '02:00:00:00:00:09 => forward(4)'", "there is no port 4"),
        ("table remove mac 02:00:00:00:00:07", "no such entry"),
        ("table add mac '192.0.2.1 => drop'", "address of 32 bits"),
        ("table add acl '1 => allow'", "has 2 keys, not 1"),
        ("table add acl '1, 2 => alow'", "did you mean `allow`"),
        ("table add acl '1, 1 => allow' '1, 2 => allow' '1, 3 => allow'", "before \"1, 3 => allow\" were added"),
        ("route show", "no router"),
        ("aggregation status", "no aggregation engine"),
    ] {
        served.refuses(line, reason);
    }
}

#[test]
fn routes_change_where_packets_go() {
    let scratch = Scratch::new();
    let served = Served::start(&scratch, &example("router"), "");
    let mut guests = [0, 1, 2].map(|port| served.guest(port));
    let mut next_hop_on = |port: usize| {
        guests[0].send(&routed([203, 0, 113, 9]));
        guests[port].receive().bytes_at::<2>(4)
    };
    served.shows("route show", "2001:db8:2::/48 group 0");
    served.ctl("route group 0 2 --mode spray");
    assert_eq!(next_hop_on(2), [1, 2]);
    served.ctl("route add 203.0.113.8/30 --port 1");
    served.ctl("route next-hop 1 02:00:00:00:05:05");
    assert_eq!(next_hop_on(1), [5, 5]);
    // More neighbours than a port has places for, one after the other.
    for last in 0..5 {
        served.ctl(&format!("route add 203.0.113.9 --port 1 --next-hop 02:00:00:00:07:0{last}"));
        assert_eq!(next_hop_on(1), [7, last]);
    }
    for row in ["203.0.113.9/32 port 1 02:00:00:00:07:04", "0 [2] spray", "1 02:00:00:00:05:05"] {
        served.shows("route show", row);
    }
    served.ctl("route remove 203.0.113.9/32");
    assert_eq!(next_hop_on(1), [5, 5]);
    served.refuses("route remove 203.0.113.9/32", "no route for just this prefix");
    served.refuses("route add 203.0.113.9/24 --port 1", "bits set after its first 24");
    served.refuses("route add 10.0.0.0/8 --port 4", "no such port");
    served.refuses("route add 10.0.0.0/8 --group 3", "route group 3 PORTS");
    served.refuses("route next-hop 1 02:00:00:00:05:05 --vlan 7", "without VLANs");
}

#[test]
fn settings_take_units_and_refuse_what_does_not_fit() {
    let scratch = Scratch::new();
    let served = Served::start(&scratch, "4x1g", "--set port.3.shaper=300Mbps --set watchdog.detect=30ms");
    served.shows("get", "watchdog_detect 30 30 ms");
    served.shows("get", "kmin 0-3 3 1500 1.465 KiB");
    served.ctl("set shaper_rate 300Mbps --port 1,2");
    assert!(served.ctl("get shaper_rate")[2].starts_with("shaper_rate 1-3 "), "as the design file sets it");
    for (set, get, row) in [
        ("kmin 2KiB --port 2 --queue 3", "kmin --queue 3", "kmin 2 3 2048 2 KiB"),
        ("pmax 25% --queue 3", "pmax", "pmax 0-3 3 16384 25%"),
        ("strict '[5, 7]'", "strict --port 1", "strict 1 160 [5, 7]"),
        ("watchdog_action alert", "watchdog_action", "watchdog_action 3 alert"),
        ("tick_cycles 2ms", "watchdog_detect", "watchdog_detect 15 30 ms"),
        ("weight 0x10 --queue 0", "weight --port 3", "weight 3 0 16"),
    ] {
        served.ctl(&format!("set {set}"));
        served.shows(&format!("get {get}"), row);
    }
    assert_eq!(served.ctl("read 0x12b04"), ["0x00000800"], "kmin of port 2 and queue 3, as the manual places it");
    served.ctl("write 0x44 12");
    assert!(served.ctl("get epoch_ticks")[1].starts_with("epoch_ticks 12 "));
    for (line, reason) in [
        ("set kmni 1", "did you mean `kmin`"),
        ("set weight 128", "keep within 127"),
        ("set lossless [4]", "which is [3]"),
        ("set kmin 5ms", "5ms"),
        ("set link_up 1", "not a setting"),
        ("set table_command 0", "not a setting"),
        ("set strict 1 --queue 1", "leave out --queue"),
        ("get kmin --port 4", "use 0 to 3"),
        ("read 0xf000", "no register there"),
        ("read 0x1000000", "not an address"),
        ("write 0 0", "can be written"),
        ("--design 2x1g status", "`ports` is 4 in the switch, and 2 in this design"),
    ] {
        served.refuses(line, reason);
    }
}

#[test]
fn stateful_registers_and_events() {
    let scratch = Scratch::new();
    let served = Served::start(&scratch, &example("event-detection"), "");
    let [_, mut b, mut c] = [0, 1, 2].map(|port| served.guest(port));
    served.shows("register list", "opened 16 48");
    served.ctl("register set hot 7 4");
    b.send(&Frame::new([&[0xff; 6][..], &[2, 0, 0, 0, 0, 1, 0x88, 0xb5, 0x37, 99]].concat()));
    c.receive();
    assert_eq!(served.ctl("register show hot"), ["Index Value", "7 5"]);
    assert!(served.ctl("events")[1].ends_with(" overheat 1 7"));
    assert_eq!(served.ctl("events"), ["No event waits."]);
    assert!(served.ctl("log")[0].ends_with("port 1: table event overheat, value 7"));
    served.shows("log --json", "\"name\": \"overheat\",");
    served.ctl("register clear hot");
    assert_eq!(served.ctl("register show hot 7"), ["0"]);
    served.refuses("register show hot 16", "use 0 to 15");
    served.refuses("register set opened 0 0x1000000000000", "does not fit the 48 bits");
    served.refuses("register show cold", "no such register");
}

/// One number from worker `from` of `examples/aggregation-lab.toml`.
pub fn contribution(from: u8, queue_pair: u32, psn: u32, number: i32) -> Frame {
    let [source, destination] = [from, 100].map(|it| Address { mac: 2 << 40 | u64::from(it), ip: [192, 0, 2, it] });
    let l2l3 = L2L3Header { source, destination, dscp: 26, ecn: Ecn::Capable0, identification: 0 };
    let packet = Roce { queue_pair, payload_bytes: 4, ..Roce::new(Opcode::Send(Place::Only), psn) };
    Packet::Roce(packet).build(&l2l3, Some(&number.to_le_bytes()))
}

#[test]
fn an_aggregation_group_is_set_up_and_says_whom_it_waits_for() {
    let scratch = Scratch::new();
    let served = Served::start(&scratch, &example("aggregation-lab"), "");
    let [mut a, _b, mut c] = [0, 1, 2].map(|port| served.guest(port));
    let worker = |number: u8| {
        let place = format!("port = {}\nmac = \"02:00:00:00:00:0{number}\"\nip = \"192.0.2.{number}\"", number - 1);
        format!("[[workers]]\n{place}\npeer_qp = 0x300\nqp = {number}\n")
    };
    scratch.write("group.toml", format!("type = \"int32\"\n{}{}", worker(3), worker(1)));
    served
        .ctl("aggregation set 0 --file group.toml operator=min start_psn=9 workers.1.qp=0x77 workers.1.peer_qp=0x301");
    let heading = "Group 0: int32 min, path MTU 1024, start PSN 9;";
    served.shows("aggregation status", &format!("{heading} idle"));

    a.send(&contribution(1, 0x301, 9, -5));
    eventually(|| served.ctl("aggregation status 0")[0] == format!("{heading} waits for 192.0.2.3"));
    served.shows("aggregation status 0", "0 2 02:00:00:00:00:03 192.0.2.3 0x3 0x300 9 contribution");
    c.send(&contribution(3, 0x300, 9, 4));
    for (result, queue_pair) in [(a.receive(), 0x77), (c.receive(), 3)] {
        let Some((_, Packet::Roce(packet))) = Packet::read(&result) else { panic!("{result:?}") };
        assert_eq!((packet.queue_pair, packet.signed_payload(&result)), (queue_pair, Some(&(-5i32).to_le_bytes()[..])));
    }
    served.shows("aggregation status 0", "1 0 02:00:00:00:00:01 192.0.2.1 0x77 0x301 9 acknowledgement");
    served.shows("counters", "agg_contributions 1 0 1 0");
    let metrics = served.ctl("counters --format prometheus");
    let series: std::collections::BTreeSet<_> = metrics.iter().map(|line| line.rsplit_once(' ').unwrap().0).collect();
    assert_eq!(series.len(), metrics.len(), "no series is there twice");

    served.ctl("aggregation clear 0");
    served.shows("aggregation status", "Group 0: not set");
    served.refuses("aggregation status 2", "there is no group 2");
    served.refuses("aggregation set 0 --file group.toml typ=fp32", "error: typ=fp32: ");
    served.refuses("aggregation set 0 --file group.toml type=fp32 operator=xor", "xor");
    served.refuses("aggregation set 0 type=fp32", "`workers` is missing");
    served.refuses("aggregation set 0 --file none.toml", "cannot be read");
}

#[test]
fn counters_come_in_every_format() {
    let scratch = Scratch::new();
    let served = Served::start(&scratch, "4x1g", "");
    let [mut a, mut b] = [0, 1].map(|port| served.guest(port));
    for length in [100, 2000, 300] {
        a.send(&ip_frame(1, 2, 26, 0, length));
    }
    assert_eq!([b.receive().length(), b.receive().length()], [100, 300]);
    served.shows("counters", "rx_frames 3 0 0 0");
    served.shows("counters --port 1", "tx_bytes 3 400");
    assert!(!served.ctl("counters").concat().contains("drop_runt"));
    served.shows("counters --all", "drop_runt 0 0 0 0");

    let json = served.counters();
    let (first, queue) = (&json["interfaces"][0], &json["interfaces"][1]["queues"][3]);
    assert_eq!([&first["in-pkts"], &first["in-octets"], &first["drop_oversize"]], [3, 400, 1]);
    assert_eq!([&queue["transmit-pkts"], &queue["transmit-octets"], &queue["dropped-pkts"]], [2, 400, 0]);
    assert!((300..=400).contains(&queue["max-queue-len"].as_u64().unwrap()));
    assert_eq!([&first["oper-status"], &json["interfaces"][2]["oper-status"]], ["UP", "DOWN"]);

    let text = served.ctl("counters --format prometheus");
    for line in [
        "# TYPE roce_switch_tx_bytes_total counter",
        "roce_switch_tx_bytes_total{port=\"1\",queue=\"3\"} 400",
        "# TYPE roce_switch_link_up gauge",
        "# TYPE roce_switch_peak_bytes gauge",
        "roce_switch_link_up{port=\"1\"} 1",
    ] {
        assert_eq!(text.iter().filter(|shown| *shown == line).count(), 1, "{line}");
    }
    let design = roce_spec::design_file::load("4x1g", &[]).unwrap();
    for counter in Counter::ALL.iter().filter(|counter| counter.is_in(design.settings())) {
        assert!(text.iter().any(|line| line.starts_with(&format!("roce_switch_{}", counter.name()))), "{counter:?}");
    }
}

#[test]
fn watching_shows_rates_lets_others_in_and_ends_with_its_reader() {
    let scratch = Scratch::new();
    let served = Served::start(&scratch, "4x1g", "");
    let mut guest = served.guest(0);
    let mut watch = scratch.command("ctl counters --watch 20ms --port 0 --control unix:control");
    let mut watch = watch.stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(watch.stdout.take().unwrap()).lines().map(Result::unwrap);
    assert!(lines.any(|line| line.ends_with("/s")));
    served.ctl("status");
    guest.send(&ip_frame(1, 2, 0, 0, 60));
    let row = lines.find(|line| line.starts_with("rx_frames")).unwrap();
    let cells: Vec<f64> = row.split_whitespace().skip(1).map(|cell| cell.parse().unwrap()).collect();
    assert!(matches!(cells[..], [1.0, _]), "a count and a rate: {row}");
    drop(lines);
    assert!(watch.wait().unwrap().success());
}

#[test]
fn a_switch_that_is_not_there_is_named() {
    let scratch = Scratch::new();
    for (line, reason) in [("ctl status", "give --control"), ("ctl --control unix:none status", "none: cannot connect")]
    {
        scratch.refuse(line, reason);
    }
}
