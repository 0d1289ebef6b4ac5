//! Packet trimming, as SAI defines it.

use crate::support::Rig;
use crate::support::designs::{self, load, try_load};
use crate::support::frames::{ECT_0, Roce, dscp_and_ecn, psn};
use roce_model::frame::Frame;
use roce_spec::counters::Counter;
use roce_spec::registers::Register;

/// Fills queue 0 of port 2, and gives what has left of `roce`, which came behind that.
fn refused(rig: &mut Rig, roce: Roce) -> Frame {
    rig.hold(2);
    (0..12).for_each(|_| _ = rig.send(1, Roce::new(1, 2, 400).lossy().frame()));
    rig.send(1, roce.frame());
    rig.run_input();
    rig.release(2);
    let mut sent = rig.drain_data().into_iter().map(|departure| departure.frame);
    sent.find(|frame| frame.bytes_at(roce.ip_offset() + if roce.ipv6 { 58 } else { 38 }) == [0, 77]).unwrap()
}

#[test]
fn a_refused_frame_is_cut_and_gets_the_dscp_the_length_and_the_checksum_of_a_short_one() {
    let rig = &mut Rig::both(designs::telemetry());
    for (pcps, ipv6, size) in [(&[][..], false, 400), (&[0, 0], false, 95), (&[0], true, 300), (&[], false, 80)] {
        let whole = Roce { pcps, ipv6, ecn: ECT_0, ..Roce::new(1, 2, size).lossy().numbered(77) };
        let (short, udp) =
            (Roce { dscp: 48, size: size.min(94), ..whole }, whole.ip_offset() + if ipv6 { 40 } else { 20 });
        let expected = [&short.frame().to_vec()[..udp], &whole.frame().to_vec()[udp..short.size as usize - 4]].concat();
        assert_eq!(refused(rig, whole).to_vec(), expected, "{whole:?}");
    }
    assert!(rig.drops().is_empty() && rig.counter(Counter::Trimmed, 2, 0) == rig.counter(Counter::TxFrames, 2, 6));
}

#[test]
fn when_the_queue_for_trimmed_frames_is_full_too_they_are_dropped_and_no_cell_is_lost() {
    let rig = &mut Rig::both(designs::telemetry());
    rig.hold(2);
    (0..40).for_each(|_| _ = rig.send(1, Roce::new(1, 2, 400).lossy().frame()));
    rig.run_input();
    rig.release(2);
    let sent = rig.drain_data().len() as u64;
    assert_eq!(rig.drops(), [(Counter::DropFull, 40 - sent)]);
    // The limit of 1 KB is 16 cells, and each takes two.
    assert_eq!((rig.counter(Counter::Trimmed, 2, 0), rig.read(Register::LossyCells, 0, 0)), (8, 0));
}

#[test]
fn three_ports_into_one_at_line_rate_lose_no_header_and_keep_the_link_full() {
    let rig = &mut Rig::model(load("4x1g", "trim.priorities=[0] priority.0.limit=4KB"));
    for number in 0..3000 {
        rig.send(number % 3, Roce::new(number % 3, 3, 1000).lossy().numbered(number as u32).sparse());
    }
    let sent = rig.drain_data();
    let mut numbers = Vec::from_iter(sent.iter().map(|departure| psn(&departure.frame)));
    numbers.sort_unstable();
    assert_eq!(numbers, Vec::from_iter(0..3000));
    assert!(sent.iter().all(|it| matches!((dscp_and_ecn(&it.frame).0, it.frame.length()), (0, 996) | (48, 128))));
    assert!(sent.windows(2).all(|pair| pair[1].start - pair[0].start <= rig.wire_time(3, pair[0].frame.length() + 26)));
}

#[test]
fn settings_that_would_trim_nothing_are_refused() {
    for (keys, words) in [
        ("trim.size=128", "`priorities` is missing"),
        ("trim.priorities=[3]", "none of these is lossy"),
        ("trim.priorities=[0] trim.dscp=1", "has just refused them"),
        ("trim.priorities=[0] trim.size=63", "64 to 1522"),
        ("trim.priorities=[0] table.t.do=['ip.ecn=3']", "tables at egress"),
    ] {
        let error = try_load("4x1g", keys).unwrap_err();
        assert!(error.contains(words), "{error}");
    }
}
