//! INT-MD 2.1, with the bytes written out from the specification.

use crate::support::Rig;
use crate::support::designs::{self, load, try_load};
use crate::support::frames::Roce;
use roce_model::frame::Frame;
use roce_spec::counters::Counter;
use roce_tb::packet::set_ipv4_checksum;

const SHIM: usize = 42;

/// `roce` with this header and stack behind UDP port 9555.
fn with_int(roce: Roce, words: &[u32]) -> Frame {
    let mut bytes = roce.frame().to_vec();
    bytes.splice(SHIM..SHIM, words.iter().flat_map(|word| word.to_be_bytes()));
    let length = bytes.len() as u16;
    for (offset, value) in [(16, length - 14), (24, 0), (36, 9555), (38, length - 34)] {
        bytes[offset..offset + 2].copy_from_slice(&value.to_be_bytes());
    }
    set_ipv4_checksum(&mut bytes[14..34]);
    Frame::new(bytes)
}

/// The shim and the header. `flags` are D, E and M from bit 3 down.
fn header(stack_words: u32, flags: u32, hop_words: u32, hops_left: u32, bitmap: u32) -> Vec<u32> {
    vec![0x1400_12b7 | (3 + stack_words) << 16, 0x2000_0000 | flags << 24 | hop_words << 8 | hops_left, bitmap << 16, 0]
}

fn through(rig: &mut Rig, port: usize, frame: Frame) -> Vec<(usize, Vec<u8>)> {
    rig.send(port, frame);
    let mut sent = Vec::from_iter(rig.drain_data().into_iter().map(|it| (it.port, it.frame.to_vec())));
    sent.sort();
    sent
}

#[test]
fn a_transit_hop_pushes_what_is_asked_for_or_says_why_not() {
    let rig = &mut Rig::both(designs::telemetry());
    let (ports, queue, none, older) = (0x0001_0002, 0x0300_0000, u32::MAX, vec![7, 8]);
    for (size, before, after) in [
        (100, [header(2, 0, 2, 5, 0xc000), older.clone()], [header(4, 0, 2, 4, 0xc000), vec![77, ports, 7, 8]]),
        // The buffer's occupancy is not known, and the last word is the domain's.
        (100, [header(0, 0, 5, 1, 0x1280), vec![]], [header(5, 0, 5, 0, 0x1280), vec![queue, 1, 2, none, none]]),
        (100, [header(2, 0, 2, 0, 0xc000), older.clone()], [header(2, 4, 2, 0, 0xc000), older.clone()]),
        (372, [header(2, 0, 2, 5, 0xc000), older.clone()], [header(4, 0, 2, 4, 0xc000), vec![77, ports, 7, 8]]),
        (376, [header(2, 0, 2, 5, 0xc000), older.clone()], [header(2, 2, 2, 5, 0xc000), older.clone()]),
        (100, [header(0, 0, 13, 5, 0xc000), vec![]], [header(0, 0, 13, 5, 0xc000), vec![]]),
        (100, [header(0, 0, 1, 5, 0xc000), vec![]], [header(0, 0, 1, 5, 0xc000), vec![]]),
    ] {
        let [before, after] = [before, after].map(|words| with_int(Roce::new(1, 2, size), &words.concat()));
        assert_eq!(through(rig, 1, before), [(2, after.to_vec())], "{size}");
    }
}

#[test]
fn a_source_takes_only_the_flows_of_its_table_and_a_sink_restores_and_reports_them() {
    let rig = &mut Rig::both(designs::telemetry());
    assert_eq!(through(rig, 1, Roce::new(1, 2, 200).frame()), [(2, Roce::new(1, 2, 200).frame().to_vec())]);
    let mut sourced = through(rig, 0, Roce::new(0, 2, 200).frame()).remove(0).1;
    let words = Vec::from_iter(sourced[SHIM..].as_chunks().0.iter().take(10).map(|&word| u32::from_be_bytes(word)));
    assert_eq!(words[..6], [header(6, 0, 6, 2, 0xf400), vec![77, 2]].concat());
    assert_eq!(sourced, with_int(Roce::new(0, 2, 200), &words).to_vec());

    (sourced[5], sourced[11]) = (1, 2);
    let [(1, restored), (3, report)] = &through(rig, 2, Frame::new(sourced.clone()))[..] else { panic!() };
    assert_eq!(*restored, Roce::new(2, 1, 200).frame().to_vec());
    let headers = [0x2000_0000, 77, 0x1417_0120, 0x4000_0000, 0, 0x0002_0001_u32].map(u32::to_be_bytes);
    assert_eq!(report[SHIM..], [headers.as_flattened(), &sourced[14..SHIM + 40 + 12]].concat());

    sourced[SHIM + 4] |= 8;
    let [(3, report)] = &through(rig, 2, Frame::new(sourced))[..] else { panic!("a probe ends at the sink") };
    assert_eq!((report[SHIM + 3], rig.drops()), (1, vec![(Counter::DropTable, 1)]));
}

#[test]
fn frames_that_grow_leave_back_to_back_at_every_length() {
    let rig = &mut Rig::model(load("2x1g", "int.node_id=1 trim.priorities=[0]"));
    for (size, hop_words) in (64..1450).step_by(7).flat_map(|size| [(size, 1), (size, 12)]) {
        for port in (0..2).cycle().take(16) {
            rig.send(port, with_int(Roce::new(port, 1 - port, size), &header(0, 0, hop_words, 8, 0x8000)));
        }
        let starts = Vec::from_iter(rig.drain_data().iter().filter(|it| it.port == 0).map(|it| it.start));
        let frame_time = rig.wire_time(0, size + 16 + 4 * hop_words + 20);
        assert!(starts.len() == 8 && starts[7] - starts[0] <= 7 * frame_time + rig.cycles(4), "{size} {starts:?}");
    }
}

#[test]
fn settings_that_cannot_work_are_refused() {
    let collector = "int.collector={port=3,mac='02:00:00:00:00:c0',ip='192.0.2.9',udp_port=1,source_ip='192.0.2.1'}";
    for (keys, words) in [
        ("int.udp_port=4791".into(), "already announces"),
        ("int.instructions=[]".into(), "ask for nothing"),
        ("int.sink_ports=[4]".into(), "there is no port 4"),
        (collector.to_owned(), "only a sink reports"),
        (format!("{collector} int.sink_ports=[3]"), "a port of its own"),
    ] {
        let error = try_load("4x1g", &keys).unwrap_err();
        assert!(error.contains(words), "{error}");
    }
}
