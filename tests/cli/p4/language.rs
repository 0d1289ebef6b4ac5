//! Each feature of the language and of v1model, in lockstep, against values that are worked out here.

use super::{PLAIN, PacketTest, Program, frame, hex, numbers};

const BOTH: &str = "--engine both";

#[test]
fn parsers_select_look_ahead_loop_and_fail() {
    let program = Program {
        declarations: "
            error { Unlucky }
            header label_t { bit<1> is_last; bit<7> value; }
            header size_t { bit<8> bytes; }
            header option_t { varbit<64> data; }
            header short_t { bit<8> kind; bit<8> x; }
            header long_t { bit<8> kind; bit<24> x; }
            header_union either_t { short_t short; long_t long; }
            header report_t { bit<8> labels; bit<8> x; bit<8> fault; }
            parser Labels(packet_in p, inout label_t[3] labels) {
                state start { p.extract(labels.next); transition select(labels.last.is_last) { 1: accept; 0: start; } }
            }",
        headers: "report_t report; label_t[3] labels; size_t size; option_t option; either_t u;",
        parser: "
            state next { Labels.apply(p, h.labels); p.extract(h.size); p.extract(h.option, 8 * (bit<32>) h.size.bytes);
                transition select(p.lookahead<bit<8>>()) { 1 .. 3: short; 0x10 &&& 0xf0: long; 0xff: skip; } }
            state short { p.extract(h.u.short); verify(h.u.short.x != 13, error.Unlucky); transition accept; }
            state long { p.extract(h.u.long); transition accept; }
            state skip { p.advance(16); transition accept; }",
        ingress: "apply {
            h.report = { 0, h.u.long.isValid() ? h.u.long.x[7:0] : h.u.short.x, 0 };
            for (bit<8> i = 0; i < 3; i = i + 1) { if (h.labels[i].isValid()) { h.report.labels += 1; } }
            switch (s.parser_error) {
                error.Unlucky: { h.report.fault = 1; }
                error.NoMatch: { h.report.fault = 2; }
                error.StackOutOfBounds: { h.report.fault = 3; }
                error.HeaderTooShort: { h.report.fault = 4; }
            }
        }",
        ..PLAIN
    };
    let mut test = PacketTest::new("");
    for (sent, report) in [
        (&[0x81, 0, 2, 7][..], [1, 7, 0]),
        (&[1, 2, 0x83, 3, 9, 9, 9, 0x1a, 0, 0, 5], [3, 5, 0]),
        (&[1, 0x82, 8, 1, 2, 3, 4, 5, 6, 7, 8, 3, 13], [2, 13, 1]),
        (&[0x81, 1, 9, 4], [1, 0, 2]),
        (&[1, 2, 3, 4], [3, 0, 3]),
        (&[0x81, 9], [1, 0, 4]),
    ] {
        test.send(1, sent).expect(0, &[&report, sent].concat());
    }
    test.send(1, &[0x81, 0, 0xff, 0xee, 0xdd]).expect(0, &[1, 0, 0, 0x81, 0, 0xdd]);
    program.pass(&test, BOTH);
}

#[test]
fn the_deparser_inserts_and_removes_headers_at_any_width() {
    let program = Program {
        declarations: "header hop_t { bit<8> more; bit<16> id; }",
        headers: "hop_t[4] hops;",
        parser: "state next { p.extract(h.hops.next); transition select(h.hops.last.more) { 0: accept; default: next; } }",
        ingress: "apply { if (s.ingress_port == 1) { h.hops.pop_front(2); } }",
        egress: "apply {
            if (s.ingress_port == 0) { h.hops.push_front(1); h.hops[0] = { 1, (bit<16>) s.packet_length }; }
            if (s.ingress_port == 2) { h.hops[1].setInvalid(); }
        }",
        ..PLAIN
    };
    let hops = |count: u8| Vec::from_iter((1..=count).map(|number| vec![count - number, 0x77, number]));
    let mut test = PacketTest::new("");
    for count in 1..=4 {
        let (sent, mut without_second) = (hops(count), hops(count));
        let pushed = [vec![vec![1, 0, frame(&sent.concat()).len() as u8]], sent.iter().take(3).cloned().collect()];
        without_second.retain(|hop| hop[2] != 2);
        test.send(0, &sent.concat()).expect(0, &pushed.concat().concat());
        test.send(1, &sent.concat()).expect(0, &sent[sent.len().min(2)..].concat());
        test.send(2, &sent.concat()).expect(0, &without_second.concat());
    }
    program.pass(&test, BOTH);
    program.pass(&test, "--engine both --set data_width=256 --set ram_output_register=true");
    program.pass(&test, "--engine both --set data_width=16 --set clock=125MHz --set ecn.enabled=false");
}

#[test]
fn tables_match_each_kind_of_key_and_tell_what_they_did() {
    let program = Program {
        ingress: "
            action set(bit<32> value) { h.n.d = h.n.d * 10 + value; }
            action leave() { exit; }
            table by_prefix { key = { h.n.a: lpm; h.n.b[0:0]: exact @name(\"odd\"); } actions = { set; leave; } }
            table by_mask { key = { h.n.b: ternary; } actions = { set; } default_action = set(9); }
            table by_range {
                key = { h.n.c: range; h.n.b[7:0] + 1: optional @name(\"next\"); }
                actions = { set; NoAction; }
                const entries = { (10 .. 20, 1): set(5); (15 .. 1000, _): set(6); }
            }
            apply {
                switch (by_prefix.apply().action_run) { set: { by_mask.apply(); } default: { h.n.d = 7; } }
                if (by_range.apply().miss) { s.egress_spec = 1; }
            }",
        ..PLAIN
    };
    let mut test = PacketTest::new(
        "table_add by_prefix set 10.0.0.0/8 0 => 1
         table_add by_prefix set 10.1.0.0/16 0 => 2
         table_add by_prefix leave 0.0.0.0/0 1 =>
         table_add by_mask set 0x100&&&0xf00 => 3 20
         table_add by_mask set 0x1100&&&0xff00 => 4 10",
    );
    for (a, b, c, port, d) in [
        (0x0a02_0000, 0x100, 10, 0, 135),
        (0x0a01_0203, 0x1100, 20, 0, 245),
        (0x0a01_0203, 0x1102, 20, 0, 246),
        (0x0a01_0203, 0x200, 21, 0, 296),
        (0x0b00_0000, 0x100, 1001, 1, 7),
        (0x0a00_0000, 2, 14, 1, 19),
        (0x0a00_0000, 1, 9, 0, 0),
    ] {
        test.send(1, &numbers([a, b, c, 0])).expect(port, &numbers([a, b, c, d]));
    }
    program.pass(&test, BOTH);
}

#[test]
fn arguments_are_copied_in_and_out_and_a_return_or_an_exit_ends_what_it_should() {
    let program = Program {
        declarations: "
            #define TWICE(x) ((x) + (x))
            #if defined(TWICE) && 2 > 1
            const bit<32> STEP = TWICE(1 << 2) / 3;
            #else
            #error not here
            #endif
            typedef bit<32> word_t;
            word_t bump(inout word_t x, in word_t by) { x = x + by; if (x > 100) { return 0; } x = x + by; return x; }
            control Swap(inout word_t x, inout word_t y)(bool is_final) {
                apply { word_t old = x; x = y; y = old; if (is_final && x == 0) { exit; } }
            }",
        ingress: "
            Swap(true) swap;
            apply { h.n.b = h.n.a + bump(by = h.n.a + STEP, x = h.n.a); swap.apply(h.n.c, h.n.d); h.n.d = ~h.n.d; }",
        ..PLAIN
    };
    let mut test = PacketTest::new("");
    test.send(0, &numbers([5, 0, 1, 2])).expect(0, &numbers([19, 24, 2, !1]));
    test.send(0, &numbers([60, 0, 1, 0])).expect(0, &numbers([122, 60, 0, 1]));
    program.pass(&test, BOTH);
}

#[test]
fn hashes_and_checksums_have_their_published_check_values() {
    let program = Program {
        declarations: "header text_t { bit<72> text; } header sum_t { bit<64> words; bit<16> sum; }",
        headers: "numbers_t n; text_t t; sum_t c;",
        parser: "state next { p.extract(h.n); p.extract(h.t); p.extract(h.c); transition accept; }",
        verify: "verify_checksum(true, { h.c.words }, h.c.sum, HashAlgorithm.csum16);",
        ingress: "apply {
            hash(h.n.a, HashAlgorithm.crc32, 32w0, { h.t.text }, 64w1 << 32);
            hash(h.n.b, HashAlgorithm.crc16, 32w0, { h.t.text[71:8], h.t.text[7:0] }, 32w65536);
            hash(h.n.c, HashAlgorithm.crc16, 32w1000, { h.t.text }, h.n.c);
            h.n.d = (bit<32>) s.checksum_error;
            h.c.words[15:0] = h.c.words[15:0] + 1;
        }",
        update: "update_checksum(true, { h.c.words }, h.c.sum, HashAlgorithm.csum16);",
        ..PLAIN
    };
    // The words and their checksum are the example of RFC 1071.
    let headers = |values, last_word: u16, sum: u16| {
        let words = [0x0001, 0xf203, 0xf4f5, last_word, sum].map(u16::to_be_bytes).concat();
        [numbers(values), b"123456789".into(), words].concat()
    };
    let mut test = PacketTest::new("");
    for (sum, is_wrong) in [(0x220d, 0), (0x220e, 1)] {
        test.send(0, &headers([0, 0, 77, 0], 0xf6f7, sum));
        test.expect(0, &headers([0xcbf4_3926, 0xbb3d, 1000 + 0xbb3d % 77, is_wrong], 0xf6f8, 0x220c));
    }
    program.pass(&test, BOTH);
}

#[test]
fn registers_remember_and_meters_colour() {
    let program = Program {
        ingress: "
            register<bit<32>>(3) totals;
            meter(2, MeterType.packets) rates;
            apply {
                totals.read(h.n.c, h.n.a);
                totals.write(h.n.a, h.n.c |+| h.n.b);
                rates.execute_meter(h.n.a, h.n.d);
            }",
        egress: "
            register<bit<8>>(2) sent;
            apply { bit<8> count; sent.read(count, 1); sent.write(1, count + 1); h.n.b = (bit<32>) count; }",
        ..PLAIN
    };
    let mut test = PacketTest::new("meter_set_rates rates 1 0.0001:2 0.0002:3");
    let sent = [(1, 5, 0, 0), (0, 7, 0, 0), (1, !0, 5, 0), (1, 1, !0, 1), (1, 0, !0, 2), (0, 0, 7, 0), (4, 9, 0, 0)];
    for (count, (index, amount, before, colour)) in (0..).zip(sent) {
        test.send(0, &numbers([index, amount, 0, 9])).expect(0, &numbers([index, count, before, colour]));
    }
    program.pass(&test, BOTH);
}

#[test]
fn copies_go_to_groups_and_sessions_and_egress_tells_them_apart() {
    let program = Program {
        ingress: "apply {
            m = { 11, 22 };
            s.mcast_grp = h.n.a[15:0];
            if (h.n.b == 1) { clone_preserving_field_list(CloneType.I2E, 5, 1); }
            if (h.n.b == 2) { mark_to_drop(s); }
            h.n.b = 99;
        }",
        egress: "apply {
            h.n.a = s.instance_type[7:0] ++ s.egress_rid ++ s.egress_port[7:0];
            h.n.c = m.kept + m.other;
            if (s.egress_port == 2 && h.n.d == 1) { mark_to_drop(s); }
            if (h.n.d == 2) { truncate(61); }
        }",
        ..PLAIN
    };
    let mut test = PacketTest::new("mc_mgrp_create 7\nmc_node_create 4 1 2\nmc_node_associate 7 0\nmirroring_add 5 3");
    test.send(1, &numbers([7, 0, 0, 0]));
    test.expect(1, &numbers([0x0500_0401, 99, 33, 0])).expect(2, &numbers([0x0500_0402, 99, 33, 0]));
    test.send(1, &numbers([7, 0, 0, 1])).expect(1, &numbers([0x0500_0401, 99, 33, 1]));
    test.send(1, &numbers([0, 1, 0, 0]))
        .expect(0, &numbers([0, 99, 33, 0]))
        .expect(3, &numbers([0x0100_0003, 1, 11, 0]));
    test.send(1, &numbers([7, 2, 0, 0])).send(1, &numbers([8, 0, 0, 0])).send(1, &numbers([0, 0, 0, 2]));
    test.0 += &format!("expect 0 {}$", hex(&frame(&numbers([0, 99, 33, 2]))[..61]));
    program.pass(&test, BOTH);
}

#[test]
fn a_packet_test_fails_on_any_difference_and_allows_for_padding() {
    let scratch = PLAIN.write();
    let short = hex(&frame(&numbers([1, 2, 3, 4]))[..32]);
    for (expected, status, text) in [
        (format!("expect 0 {short}$"), 0, ""),
        (format!("expect 0 {}**", &short[..20]), 0, ""),
        (format!("expect 0 {}$", &short[..62]), 1, "own.stf:2:1: the packet of port 0 differs"),
        (format!("expect 1 {short}"), 1, "port 1 sent no packet"),
        (String::new(), 1, "port 0 sent a packet that the test does not expect"),
        ("expect 0 0g".into(), 2, "`g` is not a hexadecimal digit"),
    ] {
        scratch.write("own.stf", format!("packet 1 {short}\n{expected}"));
        let outcome = scratch.run("stf own.p4 own.stf");
        assert!(outcome.status == Some(status) && outcome.stderr.contains(text), "{expected}: {outcome:?}");
    }
}
