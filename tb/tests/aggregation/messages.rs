//! Every kind of message gives its result.

use crate::lab::{ACK, FLOATS, INTEGERS, Lab, floats, integers};
use roce_spec::reduction::{Element, Operator};
use roce_tb::worker_packet::WorkerPacket;

#[test]
fn floats_give_the_same_bits_in_every_order_of_arrival() {
    let mut lab = Lab::new();
    // In rank order the first sum is 0 and the second is 1. With any other pair first, one of them is not.
    let vectors = [[1e8, 1e8], [1.0, -1e8], [-1e8, 1.0]];
    for (psn, order) in (0..).zip([[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]]) {
        order.into_iter().for_each(|rank| lab.send(FLOATS, rank, &floats(psn, &vectors[rank])));
        let result = || vec![floats(psn, &[0.0, 1.0])];
        assert_eq!(lab.received(), [result(), result(), result(), vec![]], "{order:?}");
    }
}

#[test]
fn ranks_need_not_follow_ports() {
    let mut lab = Lab::new();
    lab.change(FLOATS, |group| [3, 0, 2].into_iter().zip(&mut group.workers).for_each(|(port, it)| it.port = port));
    [1e8, -1e8, 1.0].into_iter().enumerate().for_each(|(rank, value)| lab.send(FLOATS, rank, &floats(0, &[value])));
    let result = || vec![floats(0, &[1.0])];
    assert_eq!(lab.received(), [result(), vec![], result(), result()]);
}

#[test]
fn every_length_is_reduced_across_a_psn_wrap_with_zeros_for_its_pad() {
    let mut lab = Lab::new();
    lab.change(INTEGERS, |group| (group.operator, group.start_psn) = (Operator::Xor, 0xff_fffa));
    for (number, length) in (0..).zip((0..=9).chain(1017..=1024)) {
        let psn = (0xff_fffa + number) & 0xff_ffff;
        let packet = |byte: fn(usize) -> usize| WorkerPacket {
            payload: (0..length).map(|place| byte(place) as u8).collect(),
            ..integers(psn, &[])
        };
        lab.send(INTEGERS, 0, &packet(|place| place));
        lab.send(INTEGERS, 1, &packet(|place| place / 3 + 7));
        let result = [packet(|place| place ^ (place / 3 + 7))];
        assert_eq!(lab.received()[..2], [result.clone(), result], "{length} bytes");
        lab.send_from_all(INTEGERS, &WorkerPacket::answer(psn, ACK, number));
        assert_eq!(lab.received()[1], [WorkerPacket::answer(psn, ACK, number)]);
    }
}

#[test]
fn a_pad_is_no_part_of_the_last_element() {
    let mut lab = Lab::new();
    lab.change(INTEGERS, |group| group.operator = Operator::Sum);
    lab.send_from_all(INTEGERS, &WorkerPacket { payload: vec![0xff; 3], ..integers(0, &[]) });
    assert_eq!(lab.received()[0][0].payload, [0xfe, 0xff, 0xff]);

    lab.change(INTEGERS, |group| group.element = Element::Fp16);
    lab.send_from_all(INTEGERS, &WorkerPacket { payload: vec![0x00, 0x3c], ..integers(0, &[]) });
    assert_eq!(lab.received()[0][0].payload, [0x00, 0x40], "1 + 1");
}

#[test]
fn a_write_lands_at_each_workers_own_address_and_carries_the_first_ranks_immediate() {
    let mut lab = Lab::new();
    let places = [(0x7f00_ffff_f000, 0x1234), (0x5555_0000_0000, 0xfedc_ba98)];
    lab.change(INTEGERS, |group| {
        group.workers.iter_mut().zip(places).for_each(|(worker, place)| (worker.address, worker.key) = place);
    });
    let reth = |address: u64, key: u32, bytes: u32| {
        [&address.to_be_bytes()[..], &key.to_be_bytes(), &bytes.to_be_bytes()].concat()
    };
    let message = |value: i32, (address, key), immediate: &[u8]| {
        let packet =
            |psn, opcode, extension, count| WorkerPacket { opcode, extension, ..integers(psn, &vec![value; count]) };
        vec![
            packet(0, 0x06, reth(address + 0x1000, key, 2052), 256),
            packet(1, 0x07, vec![], 256),
            packet(2, 0x09, immediate.to_vec(), 1),
            packet(3, 0x0b, [&reth(address, key, 8), immediate].concat(), 2),
            WorkerPacket { solicited: true, ..packet(4, 0x05, immediate.to_vec(), 3) },
        ]
    };
    message(20, (0, 0), b"last").iter().for_each(|packet| lab.send(INTEGERS, 1, packet));
    message(3, (0, 0), b"root").iter().for_each(|packet| lab.send(INTEGERS, 0, packet));
    assert_eq!(lab.received()[..2], places.map(|place| message(23, place, b"root")));
}

#[test]
fn a_long_message_asks_for_an_ack_every_quarter_of_the_window() {
    let mut lab = Lab::new();
    for psn in 0..9 {
        let packet = WorkerPacket { opcode: (psn > 0).into(), ack_request: false, ..integers(psn, &[1; 256]) };
        lab.send(INTEGERS, 0, &packet);
        lab.send(INTEGERS, 1, &WorkerPacket { ack_request: psn == 5, ..packet });
    }
    let asking = lab.received()[0].iter().filter(|it| it.ack_request).map(|it| it.psn).collect::<Vec<_>>();
    assert_eq!(asking, [3, 5, 7]);
}
