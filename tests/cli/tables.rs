//! Tables in a design file: what each step does, the sums of edited frames, and the commands and designs of the manual.

use crate::support::{Scratch, examples, in_repository, ip_frame, serial};
use roce_model::frame::Frame;
use roce_net::capture::CaptureReader;
use roce_spec::time::MICROSECOND;
use roce_tools::Tool;
use serde_json::json;
use std::path::Path;
use std::process::Command;

/// Plays `frames`, each into its port and 10 us after the one before, into `4x1g` with `program`.
fn replay(program: &str, frames: &[(usize, Frame)]) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("own.toml", format!("extends = '4x1g'\n{program}"));
    scratch.succeed("generate own.toml");
    let mut line = "replay own.toml --out out".to_owned();
    for (number, (port, frame)) in (0..).zip(frames) {
        scratch.write_capture(&number.to_string(), [(number * 10 * MICROSECOND, frame.clone())]);
        line += &format!(" --in {port}={number}");
    }
    scratch.succeed(&line);
    scratch
}

/// The serial numbers of the frames that left each port.
fn serials(scratch: &Scratch) -> [Vec<u16>; 4] {
    [0, 1, 2, 3].map(|port| scratch.departures("out", port).iter().map(|(_, frame)| serial(frame)).collect())
}

fn numbered(count: u16) -> Vec<(usize, Frame)> {
    (0..count).map(|serial| (0, ip_frame(0, 9, 0, serial, 60 + serial))).collect()
}

#[test]
fn steps_override_the_bridge_and_the_longest_prefix_wins() {
    let program = "
        [table.steer]
        keys = 'ipv4.id'
        match = 'prefix'
        actions.'send(port)' = 'forward(port)'
        actions.'spread(ports)' = 'multicast(ports)'
        actions.back = 'reply'
        actions.spy = ['drop', 'mirror(3)']
        default = 'spy'
        entries = ['0/14 => send(1)', '2/15 => spread([0, 1, 2])', '3 => back']
        [table.pardon]
        when = ['dropped', 'ipv4.id & 1']
        do = ['dropped = 0', 'forward(2)']";
    assert_eq!(serials(&replay(program, &numbered(6))), [vec![3], vec![0, 1, 2], vec![2, 5], vec![4, 5]]);
}

#[test]
fn tags_are_pushed_and_popped() {
    let program = "table.push = { when = '!vlan.valid', do = 'push_tag(100, 3)' }
                   table.pop = { when = 'vlan.valid', do = 'pop_tag' }";
    let plain = ip_frame(0, 9, 0, 0, 80).to_vec();
    let tagged = [&plain[..12], &[0x81, 0, 0x60, 100], &plain[12..]].concat();
    let scratch = replay(program, &[(0, Frame::new(plain.clone())), (0, Frame::new(tagged.clone()))]);
    let sent: Vec<_> = scratch.departures("out", 1).iter().map(|(_, frame)| frame.to_vec()).collect();
    assert_eq!(sent, [tagged, plain]);
}

#[test]
fn a_table_learns_what_another_teaches() {
    let program = "
        [table.seen]
        keys = 'ipv4.id'
        actions.'send(port)' = 'forward(port)'
        actions.deny = 'drop'
        default = 'deny'
        [table.teach]
        when = 'ingress_port != 0'
        do = 'learn(seen, ipv4.id => send(ingress_port))'";
    let frames = [(0, 7), (2, 7), (3, 8), (0, 7), (0, 8), (0, 9)].map(|(port, id)| (port, ip_frame(0, 9, 0, id, 60)));
    assert_eq!(serials(&replay(program, &frames)), [vec![], vec![], vec![7], vec![8]]);
}

#[test]
fn registers_keep_extremes_and_take_operands_as_they_stand_at_their_step() {
    let program = "
        metadata.x = 16
        register = { low.size = 2, high.size = 2, total = { size = 2, bits = 8 } }
        [table.measure]
        keys = 'ipv4.id'
        actions.first = 'low[1] = 1000'
        actions.other = ['meta.x = length', 'min(low[1], meta.x)', 'meta.x = meta.x << 1', 'max(high[ipv4.id], meta.x)']
        default = 'other'
        entries = '0 => first'
        [table.add]
        do = 'total[0] += length'";
    let expected = json!({ "low": { "1": 61 }, "high": { "0": 128, "1": 126 }, "total": { "0": 310 % 256 } });
    assert_eq!(replay(program, &numbered(5)).json("out/summary.json")["registers"], expected);
}

#[test]
fn names_that_verilog_or_the_generator_also_use_can_be_built() {
    let program = "
        metadata = { module = 1, trust_pcp = 2, hash = 16, reg_old = 3, unused = 128 }
        header.wire = { ether_type = 0x88b5, fields = { input = 8, output = 128 } }
        register.reg.size = 2
        register.clock.size = 2
        table.module.do = ['meta.module = 1', 'meta.trust_pcp = 2', 'meta.hash = hash(length)', 'read(reg[0])']
        table.module_hash.do = ['meta.reg_old = reg.old', 'wire.output = wire.input', 'count(clock[hash(time)])']
        table.reset = { keys = 'time', actions.begin = [], actions.'end(assign)' = 'priority = assign' }
        table.idle = { keys = 'ipv6.src', match = 'ternary', actions.nothing = [] }
        table.empty.do = []";
    assert_eq!(serials(&replay(program, &numbered(2)))[1], [0, 1]);
}

#[test]
fn edited_frames_leave_with_the_icrcs_and_checksums_that_scapy_works_out() {
    let scratch = Scratch::new();
    let steps = "'ipv4.dst = 198.51.100.7', 'ipv4.id = 0x1234', 'udp.src_port = 50000', 'bth.psn += 1'";
    scratch.write("own.toml", format!("extends = '4x1g'\n[table.nat]\ndo = [{steps}]"));
    let [sent, edited] = ["sent", "edited"].map(|name| scratch.path(name));
    scratch
        .tool(Tool::Python.command().unwrap().arg(in_repository("tests/cli/edited_frames.py")).args([&sent, &edited]));
    assert_eq!(scratch.succeed("replay own.toml --in 0=sent --out out").stderr, "");
    let expected = Vec::from_iter(CaptureReader::open(&edited).unwrap().map(|it| it.unwrap().frame.to_vec()));
    assert_eq!(expected.len(), 64);
    assert_eq!(Vec::from_iter(scratch.departures("out", 1).iter().map(|(_, frame)| frame.to_vec())), expected);
}

#[test]
fn a_header_is_put_in_and_taken_out_with_the_lengths_and_checksums_that_scapy_works_out() {
    let scratch = Scratch::new();
    let program = "extends = '4x1g'
        header.hop = { udp_port = 9000, fields = { port = 16, id = 32, unused = 112 } }
        [table.wrap]
        when = 'ingress_port == 0'
        do = ['hop.valid = 1', 'hop.port = udp.dst_port', 'hop.id = 0x12345678', 'ip.ecn = 3']
        [table.unwrap]
        when = 'ingress_port == 2'
        do = ['hop.valid = 0', 'udp.dst_port = hop.port']";
    scratch.write("own.toml", program);
    let names = ["sent", "wrapped", "unwrapped"];
    scratch.tool(Tool::Python.command().unwrap().arg(in_repository("tests/cli/egress_frames.py")).args(names));
    for (port, [input, output]) in [(0, ["sent", "wrapped"]), (2, ["wrapped", "unwrapped"])] {
        scratch.succeed(&format!("replay own.toml --in {port}={input} --engine both --out out"));
        let expected = CaptureReader::open(&scratch.path(output)).unwrap().map(|it| it.unwrap().frame.to_vec());
        let sent = Vec::from_iter(scratch.departures("out", 1).iter().map(|(_, frame)| frame.to_vec()));
        assert_eq!((sent.len(), sent), (32, expected.collect()));
    }
}

#[test]
fn a_header_behind_the_ethertype_carries_the_depth_of_the_queue() {
    let program = "header.probe = { ether_type = 0x88b5, fields = { type = 16, bytes = 16, frames = 16 } }
        table.send.do = 'forward(3)'
        table.mark.do = 'ip.ecn = 1'
        [table.wrap]
        do = ['probe.valid = 1', 'probe.type = eth.type', 'probe.bytes = queue_bytes', 'probe.frames = queue_frames']
        [table.shed]
        when = 'probe.frames == 5'
        do = 'drop'";
    let scratch = Scratch::new();
    scratch.write("own.toml", format!("extends = '4x1g'\n{program}"));
    scratch.write_capture("in", (0..20).map(|serial| (0, ip_frame(0, 9, 0, serial, 100))));
    scratch.succeed("replay own.toml --in 0=in --in 1=in --out out");
    let sent = scratch.departures("out", 3);
    for (frames, (_, frame)) in [0, 1, 2, 3, 4, 6, 7].into_iter().zip(sent.iter().rev()) {
        let bytes = (100 * u16::from(frames)).to_be_bytes();
        assert_eq!(frame.bytes_at(12), [0x88, 0xb5, 0x08, 0, bytes[0], bytes[1], 0, frames, 0x45, 1]);
        assert_eq!(frame.length(), 106);
    }
    assert_eq!(scratch.json("out/summary.json")["ports"][3]["drop_egress"], 40 - sent.len());
}

#[test]
fn conditions_take_alternatives_and_hits_and_entries_take_ranges() {
    let program = "
        [table.ids]
        keys = 'ipv4.id'
        match = 'ternary'
        actions.'send(port)' = 'forward(port)'
        entries = ['3..6 => send(1)', '4 .. 9 => send(2)']
        [table.rest]
        when = ['!ids.hit', 'ipv4.id == 1 || length >= 71 || ipv4.id & 0xe == 10']
        do = 'forward(3)'
        [table.first]
        when = 'ipv4.id == 0 || ipv4.id == 2'
        do = 'drop'";
    assert_eq!(
        serials(&replay(program, &numbered(13))),
        [vec![], vec![3, 4, 5, 6], vec![7, 8, 9], vec![1, 10, 11, 12]]
    );
}

#[test]
fn operations_on_one_register_run_in_order_and_random_numbers_are_even() {
    let program = "extends = '4x1g'
        register.level = { size = 2, bits = 16 }
        register.quarters.size = 4
        metadata.quarter = 2
        [table.fill]
        keys = 'ipv4.id'
        actions.'pour(amount)' = ['max(level[1], 50)', 'level[1] += amount', 'min(level[1], 90)']
        actions.empty = 'level[1] = 7'
        entries = ['0 => pour(5)', '1 => pour(20)', '2 => pour(20)', '4 => empty', '5 => pour(1)']
        [table.show]
        do = ['ipv4.ttl = level.new', 'meta.quarter = random >> 14', 'count(quarters[meta.quarter])']";
    let scratch = Scratch::new();
    scratch.write("own.toml", program);
    scratch.write_capture("in", (0..4000).map(|serial| (0, ip_frame(0, 9, 0, serial, 60))));
    scratch.succeed("replay own.toml --in 0=in --out out");
    let levels = Vec::from_iter(scratch.departures("out", 1)[..6].iter().map(|(_, frame)| frame.bytes_at::<1>(22)[0]));
    assert_eq!(levels, [55, 75, 90, 0, 7, 51]);
    let registers = scratch.json("out/summary.json")["registers"].take();
    let counts = Vec::from_iter(registers["quarters"].as_object().unwrap().values().map(|it| it.as_u64().unwrap()));
    assert!(counts.len() == 4 && counts.iter().all(|count| count.abs_diff(1000) < 100), "{counts:?}");
    assert_eq!(registers.as_object().unwrap().len(), 2);
}

#[test]
fn a_header_behind_the_bth_starts_at_the_payload() {
    let program = "header.job = { udp_port = 4791, fields = { port = 8 } }
        table.steer = { when = 'job.valid', do = 'forward(job.port)' }";
    // A send, a write with its RETH, and one with immediate data too.
    let frames = [(4, 0, 1), (10, 16, 2), (11, 20, 3)].map(|(opcode, extensions, port)| {
        let mut payload = vec![0; 12 + extensions + 8];
        (payload[0], payload[12 + extensions]) = (opcode, port);
        (0, Frame::new(crate::table_examples::udp(0, 9, 4791, &payload)))
    });
    let scratch = replay(program, &frames);
    let opcodes = |port| Vec::from_iter(scratch.departures("out", port).iter().map(|(_, it)| it.bytes_at::<1>(42)[0]));
    assert_eq!([1, 2, 3].map(opcodes), [[4], [10], [11]]);
}

#[test]
fn tables_at_egress_agree_in_lockstep_beside_tags_and_mirrors() {
    let program = "extends = '4x1g'
        header.probe = { ether_type = 0x88b5, fields = { type = 16, depth = 32 } }
        header.job = { udp_port = 4791, fields = { kind = 8, id = 24 } }
        register.due = { size = 4, bits = 48 }
        register.flows.size = 8
        table.tag = { when = 'job.kind < 100 || random < 9000', do = ['push_tag(job.kind)', 'mirror(1)'] }
        table.untag = { when = 'vlan.pcp & 1', do = 'pop_tag' }
        table.meter.do = ['max(due[egress_port], time)', 'due[egress_port] += queue_bytes', 'count(flows[hash(eth.src)])']
        table.wrap = { when = 'random & 1', do = ['probe.valid = 1', 'probe.type = eth.type', 'probe.depth = due.new'] }
        table.unwrap = { when = 'eth.type == 0x88b5', do = ['probe.valid = 0', 'eth.type = probe.type'] }
        [table.depths]
        keys = 'queue_frames'
        match = 'ternary'
        actions = { 'mark(ecn)' = 'ip.ecn = ecn', shed = 'drop' }
        entries = ['1..3 => mark(1)', '5..9 => mark(0)', '12 => shed']";
    let scratch = Scratch::new();
    scratch.write("own.toml", program);
    assert!(scratch.succeed("verify own.toml").stdout.contains("drop_egress"));
}

#[test]
fn what_egress_cannot_do_is_refused_with_the_reason() {
    let scratch = Scratch::new();
    for (program, cause) in [
        (
            "table.t = { when = 'queue_bytes > 9', do = 'forward(1)' }",
            "`t` runs at egress, since it uses `queue_bytes`",
        ),
        ("table.t.do = 'ip.ecn = 1'\ntable.u = { when = 'ip.ecn', do = 'pop_tag' }", "`u` runs at egress"),
        ("header.h = { udp_port = 1, fields = { a = 8 } }\ntable.t.do = 'h.valid = 1'", "an odd number of bytes"),
        ("header.h = { udp_port = 4791, fields = { a = 8 } }\ntable.t.do = 'h.a = 1'", "under the ICRC"),
        ("register.r.size = 2\ntable.t.do = ['count(r[0])', 'count(r[1])']", "one number of `r`"),
        ("table.t = { keys = 'length', actions.a = [], entries = '1..2 => a' }", "only a ternary table takes a range"),
        ("table.t = { when = 't.hit', keys = 'length', actions.a = [] }", "not known until this table has run"),
    ] {
        scratch.write("own.toml", format!("extends = '4x1g'\n{program}"));
        scratch.refuse("generate own.toml", cause);
    }
}

/// The fenced blocks of a page of the manual, each with its language.
fn blocks(page: &str) -> Vec<(String, String)> {
    let text = std::fs::read_to_string(in_repository("docs").join(page)).unwrap();
    let blocks = text.split("```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap());
    blocks.map(|(language, body)| (language.into(), body.into())).collect()
}

#[test]
fn the_manual_runs_as_written() {
    let scratch = Scratch::new();
    std::os::unix::fs::symlink(examples(), scratch.path("examples")).unwrap();
    let programs = Path::new(env!("CARGO_BIN_EXE_roce-switch")).parent().unwrap();
    let path = format!("{}:{}", programs.display(), std::env::var("PATH").unwrap());
    let (mut printed, mut quotes) = (String::new(), 0);
    for (language, body) in blocks("first-table.md") {
        if language == "text" {
            assert!(printed.contains(&body), "no {body} in {printed}");
            quotes += 1;
            continue;
        }
        printed = scratch.tool(Command::new("sh").args(["-ec", &body]).env("PATH", &path));
    }
    assert_eq!(quotes, 3);
    let events = scratch.json("out/replay/summary.json")["events"].clone();
    assert_eq!(json!([events[0]["value"], events[1]["value"], events[2]]), json!([17, 4, null]));
    for (_, design) in blocks("tables.md").iter().filter(|(language, _)| language == "toml") {
        scratch.write("reference.toml", design);
        assert_eq!(scratch.succeed("generate reference.toml").stderr, "");
    }
}
