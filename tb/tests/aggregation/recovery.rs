//! Loss, duplicates, stragglers, and packets that must be refused.

use crate::lab::{ACK, FLOATS, INTEGERS, Lab, SEQUENCE_NAK, floats, integers};
use roce_driver::WorkerStatus;
use roce_spec::aggregation::Worker;
use roce_spec::counters::Counter::*;
use roce_tb::worker_packet::WorkerPacket;

const NOT_READY: u8 = 0x20 | 12;
const INVALID_REQUEST: u8 = 0x61;

#[test]
fn a_duplicate_is_never_added_and_is_answered_by_how_far_its_result_has_come() {
    let mut lab = Lab::new();
    (0..2).for_each(|_| lab.send(INTEGERS, 0, &integers(0, &[5])));
    let wait = vec![WorkerPacket::answer(0xff_ffff, ACK, 0), WorkerPacket::answer(0, NOT_READY, 0)];
    assert_eq!(lab.received(), [wait, vec![], vec![], vec![]], "while it waits");

    lab.send(INTEGERS, 1, &integers(0, &[7]));
    assert_eq!(lab.received()[..2], [[integers(0, &[12])], [integers(0, &[12])]]);
    lab.send(INTEGERS, 0, &integers(0, &[5]));
    assert_eq!(lab.received(), [vec![integers(0, &[12])], vec![], vec![], vec![]], "once it has been sent");

    lab.send(INTEGERS, 0, &WorkerPacket::answer(0, ACK, 1));
    lab.send(INTEGERS, 0, &integers(0, &[5]));
    assert_eq!(lab.received().concat(), [WorkerPacket::answer(0, ACK, 1), WorkerPacket::answer(0, ACK, 1)]);
    assert_eq!(lab.counters(0), [(AggContributions, 1), (AggDuplicates, 3), (AggReplays, 1), (AggAnswers, 1)]);
}

#[test]
fn a_gap_gets_one_nak_at_the_oldest_result_that_the_worker_lacks() {
    let mut lab = Lab::new();
    (0..3).for_each(|psn| lab.send_from_all(INTEGERS, &integers(psn, &[1])));
    lab.send(INTEGERS, 0, &WorkerPacket::answer(0, ACK, 1));
    lab.received();
    (4..7).for_each(|psn| lab.send(INTEGERS, 0, &integers(psn, &[1])));
    assert_eq!(lab.received().concat(), [WorkerPacket::answer(1, SEQUENCE_NAK, 1)]);
    assert_eq!(lab.counters(0), [(AggContributions, 3), (AggGaps, 3), (AggAnswers, 1)]);
}

#[test]
fn a_workers_naks_come_back_to_it_and_cover_the_results_before_them() {
    let mut lab = Lab::new();
    (0..3).for_each(|psn| lab.send_from_all(INTEGERS, &integers(psn, &[1])));
    lab.received();
    for nak in
        [WorkerPacket::answer(1, SEQUENCE_NAK, 1), WorkerPacket::answer(2, 0x21, 2), WorkerPacket::answer(2, 0x62, 2)]
    {
        lab.send(INTEGERS, 1, &nak);
        assert_eq!(lab.received(), [vec![], vec![nak.clone()], vec![], vec![]]);
        assert_eq!(lab.bench.drive(|driver| driver.aggregation_status(INTEGERS)).unwrap()[1].oldest_psn, nak.psn);
    }
}

#[test]
fn a_slot_is_busy_until_every_worker_has_acknowledged_its_result() {
    let mut lab = Lab::new();
    (0..16).for_each(|psn| lab.send_from_all(INTEGERS, &integers(psn, &[1])));
    lab.send(INTEGERS, 0, &WorkerPacket::answer(15, ACK, 16));
    lab.received();
    lab.send(INTEGERS, 0, &integers(16, &[100]));
    lab.send(INTEGERS, 1, &integers(0, &[1]));
    let wait = vec![WorkerPacket::answer(15, ACK, 16), WorkerPacket::answer(16, NOT_READY, 16)];
    assert_eq!(lab.received()[..2], [wait, vec![integers(0, &[2])]]);

    lab.send(INTEGERS, 1, &WorkerPacket::answer(0, ACK, 1));
    lab.send_from_all(INTEGERS, &integers(16, &[100]));
    assert_eq!(lab.received()[0], [integers(16, &[200])]);
    assert_eq!(lab.counters(0), [(AggContributions, 17), (AggBusy, 1), (AggAnswers, 1)]);
}

#[test]
fn what_is_refused_is_counted_and_changes_no_result() {
    let mut lab = Lab::new();
    let (peer, worker, wrong) = (lab.peer.clone(), lab.worker(INTEGERS, 1), integers(0, &[1000, 1000]));
    lab.send(INTEGERS, 0, &integers(0, &[1, 2]));

    let mut corrupt = wrong.frame(&peer, &worker);
    corrupt[56] ^= 1;
    let with_trailer = [wrong.frame(&peer, &worker), vec![1; 4]].concat();
    let strangers = [Worker { peer_qp: 0x100, ..worker }, Worker { ip: [192, 0, 2, 9].into(), ..worker }];
    let mismatches = [
        integers(0, &[1000]),
        integers(0, &[1000; 257]),
        WorkerPacket { payload: vec![9; 7], ..wrong.clone() },
        WorkerPacket { opcode: 0x02, ..wrong.clone() },
        WorkerPacket { opcode: 0x0c, extension: vec![0; 16], ..integers(0, &[]) },
        WorkerPacket::answer(0, ACK, 1),
    ];
    let mut frames = vec![corrupt, with_trailer];
    frames.extend(strangers.map(|stranger| wrong.frame(&peer, &stranger)));
    frames.extend(mismatches.map(|packet| packet.frame(&peer, &worker)));
    // The IP length, the UDP length, and then a fragment and another UDP port.
    frames.extend([3, 25, 7, 23].map(|byte| wrong.edited_frame(&peer, &worker, |packet| packet[byte] ^= 4)));
    frames.iter().for_each(|frame| _ = lab.bench.send(worker.port, frame));
    lab.bench.send(3, &wrong.frame(&peer, &worker));
    let mut received = lab.received();
    received[1].dedup();
    assert_eq!(received, [vec![], vec![WorkerPacket::answer(0, INVALID_REQUEST, 0)], vec![], vec![]]);
    assert_eq!(lab.counters(1), [(AggBadIcrc, 2), (AggStrangers, 4), (AggMismatches, 8)]);
    assert_eq!(lab.counters(3), [(AggStrangers, 1)]);

    lab.send(INTEGERS, 1, &integers(0, &[10, 20]));
    assert_eq!(lab.received()[0], [integers(0, &[11, 22])]);
}

#[test]
fn a_first_packet_that_is_short_of_the_path_mtu_does_not_take_its_slot() {
    let mut lab = Lab::new();
    let first = |count| WorkerPacket { opcode: 0x00, ..integers(0, &vec![4; count]) };
    lab.send(INTEGERS, 0, &first(255));
    assert_eq!(lab.received().concat(), [WorkerPacket::answer(0, INVALID_REQUEST, 0)]);
    lab.send_from_all(INTEGERS, &first(256));
    assert_eq!(lab.received()[0][0].payload, integers(0, &[8; 256]).payload);
    assert_eq!(lab.counters(0), [(AggContributions, 1), (AggMismatches, 1)]);
}

#[test]
fn workers_that_disagree_on_a_packet_all_get_a_nak_that_ends_the_job_whichever_came_first() {
    let (mut lab, fatal) = (Lab::new(), vec![WorkerPacket::answer(0, INVALID_REQUEST, 0)]);
    lab.send(FLOATS, 0, &floats(0, &[1.0, 1.0]));
    lab.send(FLOATS, 1, &floats(0, &[1.0]));
    assert_eq!(lab.received(), [vec![], fatal.clone(), vec![], vec![]]);
    // The next packet, one after a gap, and the first of a late worker.
    [(0, 1), (1, 1), (2, 0)].into_iter().for_each(|(rank, psn)| lab.send(FLOATS, rank, &floats(psn, &[1.0, 1.0])));
    assert_eq!(lab.received(), [fatal.clone(), fatal.clone(), fatal.clone(), vec![]]);
    lab.send(FLOATS, 0, &floats(0, &[1.0, 1.0]));
    assert_eq!(lab.received()[0][1..], fatal, "a worker that has lost its NAK is not asked to wait");

    lab.send_from_all(INTEGERS, &integers(0, &[1]));
    assert_eq!(lab.received()[0], [integers(0, &[2])], "the other group goes on");
    lab.change(FLOATS, |_| ());
    lab.send_from_all(FLOATS, &floats(0, &[1.0]));
    assert_eq!(lab.received()[0], [floats(0, &[3.0])]);
}

#[test]
fn a_dead_worker_is_named_and_stalls_only_its_own_group() {
    let mut lab = Lab::new();
    lab.send_from_all(FLOATS, &floats(0, &[1.0]));
    (0..2).for_each(|rank| lab.send(FLOATS, rank, &WorkerPacket::answer(0, ACK, 1)));
    lab.bench.set_link(2, false);
    (1..20).for_each(|psn| (0..2).for_each(|rank| lab.send(FLOATS, rank, &floats(psn, &[1.0; 256]))));
    lab.received();

    for psn in 0..40 {
        lab.send_from_all(INTEGERS, &integers(psn, &[psn as i32]));
        lab.send_from_all(INTEGERS, &WorkerPacket::answer(psn, ACK, psn));
        assert_eq!(lab.received()[1], [integers(psn, &[2 * psn as i32]), WorkerPacket::answer(psn, ACK, psn)]);
    }
    let alive = |port| WorkerStatus {
        port,
        oldest_psn: 1,
        owes_contribution: false,
        owes_acknowledgement: false,
        link_up: true,
    };
    let dead =
        WorkerStatus { port: 2, oldest_psn: 0, owes_contribution: true, owes_acknowledgement: true, link_up: false };
    assert_eq!(lab.bench.drive(|driver| driver.aggregation_status(FLOATS)).unwrap(), [alive(0), alive(1), dead]);
    assert_eq!(lab.bench.counter(TxControl, 0), 0, "a worker that waits is not paused");
}

#[test]
fn a_restart_forgets_one_groups_slots_and_not_the_others() {
    let mut lab = Lab::new();
    lab.send(INTEGERS, 0, &integers(0, &[1]));
    lab.send(FLOATS, 0, &floats(0, &[64.0]));
    lab.change(FLOATS, |_| ());
    lab.send(INTEGERS, 1, &integers(0, &[2]));
    lab.send_from_all(FLOATS, &floats(0, &[0.5]));
    assert_eq!(lab.received()[0], [integers(0, &[3]), floats(0, &[1.5])]);

    lab.bench.drive(|driver| driver.clear_aggregation_group(FLOATS)).unwrap();
    lab.send_from_all(FLOATS, &floats(1, &[0.5]));
    lab.assert_silent();
    assert_eq!(lab.counters(2), [(AggContributions, 1), (AggStrangers, 1)]);
}

#[test]
fn the_driver_refuses_a_group_that_cannot_run_and_keeps_the_old_one() {
    let mut lab = Lab::new();
    let (old, other) = (lab.group(FLOATS).clone(), lab.group(INTEGERS).clone());
    let refusal = lab.bench.drive(|driver| driver.set_aggregation_group(FLOATS, &other)).unwrap_err().to_string();
    assert!(refusal.contains("192.0.2.1 sends to queue pair 0x100 in group 0 too"), "{refusal}");
    let refusal = lab.bench.drive(|driver| driver.set_aggregation_group(2, &old)).unwrap_err().to_string();
    assert_eq!(refusal, "there is no group 2; use 0 to 1, or raise `aggregation.groups`");
    assert_eq!(lab.bench.drive(|driver| driver.aggregation_group(FLOATS)).unwrap(), Some(old));
}
