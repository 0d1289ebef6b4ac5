//! The examples in P4, each in lockstep against a reference in plain Rust.

use crate::support::{Scratch, examples};
use crate::table_examples::{RECEIVER, Traffic, assert_received, ethernet, key_value, play, udp};
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64;
use roce_spec::time::{MICROSECOND, NANOSECOND};
use roce_tb::packet::{set_ipv4_checksum, tagged};
use serde_json::{Value, json};
use std::collections::BTreeMap;

fn replay(scratch: &Scratch, example: &str, traffic: &Traffic) -> Value {
    scratch.write("switch.toml", format!("extends = {:?}", examples().join("p4").join(example)));
    play("both", scratch, traffic)
}

fn sent(scratch: &Scratch, port: usize) -> Vec<Vec<u8>> {
    scratch.departures("out", port).iter().map(|(_, frame)| frame.to_vec()).collect()
}

/// CRC-16/ARC.
fn crc16(bytes: &[u8]) -> u16 {
    let shift = |crc: u16, _| crc >> 1 ^ if crc & 1 == 1 { 0xa001 } else { 0 };
    bytes.iter().fold(0, |crc, &byte| (0..8).fold(crc ^ u16::from(byte), shift))
}

/// A RoCE packet with this much after its BTH.
fn roce(destination: [u8; 4], ttl: u8, opcode: u8, queue_pair: u8, bytes: usize) -> Vec<u8> {
    let mut frame = udp(0, 0xfe, 4791, &[opcode, 0, 0xff, 0xff, 0, 0, 0, queue_pair, 0, 0, 0, 0]);
    frame.resize(54 + bytes, 0);
    (frame[15], frame[22]) = (26 << 2, ttl);
    frame[30..34].copy_from_slice(&destination);
    set_ipv4_checksum(&mut frame[14..34]);
    frame
}

#[test]
fn the_router_spreads_queue_pairs_counts_opcodes_and_drops_what_it_must() {
    let (mut random, mut traffic) = (Pcg64::seed_from_u64(1), Traffic::default());
    let (mut expected, mut opcodes) = (<[Vec<Vec<u8>>; 4]>::default(), BTreeMap::<u8, u64>::new());
    for number in 0..300 {
        let destination =
            *[[10, 0, 0, 1], [10, 0, 0, 2], [10, 0, 0, 5], [10, 9, 0, 1], [11, 0, 0, 1]].choose(&mut random).unwrap();
        let (ttl, opcode) =
            (*[0, 1, 2, 64, 64, 64].choose(&mut random).unwrap(), *[4, 0x81].choose(&mut random).unwrap());
        let (queue_pair, is_sound, has_tag) = (random.random(), random.random_bool(0.9), random.random());
        let with_tag = |frame: Vec<u8>| if has_tag { tagged(&frame, 5) } else { frame };
        let mut frame = roce(destination, ttl, opcode, queue_pair, 20);
        frame[24] ^= u8::from(!is_sound);
        let port = match destination {
            [10, 0, 0, host @ 1..=4] => Some(host - 1),
            [10, ..] => Some(2 + crc16(&[&frame[26..36], &[0, 0, queue_pair]].concat()) as u8 % 2),
            _ => None,
        };
        traffic[0].push((number * 2 * MICROSECOND, with_tag(frame)));
        if is_sound && ttl > 1 {
            *opcodes.entry(opcode).or_default() += 1;
            let Some(port) = port else { continue };
            let mut routed = roce(destination, ttl - 1, opcode, queue_pair, 20);
            routed[..12].copy_from_slice(&[2, 0, 10, 0, 0, port + 1, 2, 0, 0, 0, 0, 0xfe]);
            expected[usize::from(port)].push(with_tag(routed));
        }
    }
    let scratch = Scratch::new();
    assert_eq!(replay(&scratch, "router.toml", &traffic)["registers"], json!({ "opcodes": opcodes }));
    assert!(expected.iter().all(|frames| frames.len() > 10));
    assert_eq!([0, 1, 2, 3].map(|port| sent(&scratch, port)), expected);
}

#[test]
fn the_router_holds_line_rate_on_all_ports_at_every_length() {
    let (scratch, mut traffic) = (Scratch::new(), Traffic::default());
    let lengths = Vec::from_iter(
        (60..=1518).flat_map(|length| vec![length; if length % 16 == 1 || length == 60 { 40 } else { 2 }]),
    );
    for (port, frames) in (0..).zip(&mut traffic) {
        frames.extend(lengths.iter().map(|length| (0, roce([10, 0, 0, (port + 1) % 4 + 1], 64, 4, 1, length - 54))));
    }
    scratch.write("switch.toml", format!("extends = {:?}", examples().join("p4/router.toml")));
    play("model", &scratch, &traffic);
    for port in 0..4 {
        let (departures, mut end) = (scratch.departures("out", port), 0);
        assert!(departures.iter().map(|(_, frame)| frame.length() as usize).eq(lengths.iter().copied()));
        for (start, frame) in departures {
            end += u64::from(frame.length() + 24) * 8 * NANOSECOND;
            assert!(start < end + 2 * MICROSECOND, "a frame of {} bytes waits {} ps", frame.length(), start - end);
        }
    }
}

#[test]
fn the_router_pauses_and_loses_nothing_in_an_incast() {
    let scratch = Scratch::new();
    scratch.succeed(&format!("run {} --engine both --out out", examples().join("p4/incast.toml").display()));
    let totals = scratch.json("out/summary.json")["totals"].take();
    assert!(totals["pfc_pause_sent"].as_u64() > Some(50) && totals["frames_in"] == totals["frames_out"], "{totals}");
    assert_eq!([&totals["roce_drops"], &totals["flows_unfinished"]], [0, 0]);
}

#[test]
fn values_are_summed_by_key_and_colliding_keys_pass_unharmed() {
    let (mut random, mut traffic) = (Pcg64::seed_from_u64(2), Traffic::default());
    let keys: Vec<u32> = (0..48).map(|number| if number == 0 { 0 } else { random.random() }).collect();
    // One mapper names each key first, which settles who owns each slot. Then all three send each key at once.
    let mut pairs: Vec<_> = keys.iter().map(|&key| (0, 0, key)).collect();
    for key in Vec::from_iter((0..100).map(|_| *keys.choose(&mut random).unwrap())) {
        pairs.extend((0..3).map(|from| (50 * MICROSECOND, from, key)));
    }
    let (mut slots, mut received) = ([(0, 0_u32); 64], Vec::new());
    for (time, from, key) in pairs {
        let (value, (owner, sum)) = (random.random(), &mut slots[crc32fast::hash(&key.to_be_bytes()) as usize % 64]);
        let frame = key_value(from, RECEIVER, 1, key, value);
        match key != 0 && [0, key].contains(owner) {
            true => (*owner, *sum) = (key, sum.wrapping_add(value)),
            false => received.push(frame.clone()),
        }
        traffic[usize::from(from)].push((time, frame));
    }
    assert!((30..150).contains(&received.len()), "{} pairs collide", received.len());
    for (slot, (key, sum)) in (0..).zip(slots) {
        traffic[usize::from(RECEIVER)].push((200 * MICROSECOND, key_value(RECEIVER, 9, 2, slot, 0)));
        let mut answer = key_value(9, RECEIVER, 3, key, sum);
        answer[40..42].fill(0);
        received.push(answer);
    }
    let scratch = Scratch::new();
    assert_eq!(replay(&scratch, "key-value.toml", &traffic)["registers"], json!({ "owners": {}, "sums": {} }));
    assert_received(&scratch, received);
}

#[test]
fn the_monitor_gets_an_alert_for_each_pattern() {
    let (mut random, mut traffic) = (Pcg64::seed_from_u64(3), Traffic::default());
    let (mut opened, mut hot, mut alerts, mut frames) = ([None; 16], [0; 16], Vec::new(), Vec::new());
    // A reading comes every 4 us, so no gap is close to the window of 50 us.
    for now_us in (0..600).map(|number| 4 * number) {
        let (from, sensor) = (random.random_range(1..3), random.random_range(0..16));
        let (kind, value) = (random.random_range(1..=3), random.random_range(78..84));
        let event = match kind {
            1 => opened[sensor].replace(now_us).and(None),
            2 => opened[sensor].take().filter(|then_us| now_us - then_us <= 50).and(Some(1)),
            _ => {
                hot[sensor] += u8::from(value > 80);
                (value > 80 && hot[sensor] == 5).then_some(2)
            }
        };
        let frame = ethernet(from, RECEIVER, 0x88b5, &[kind << 4 | sensor as u8, value]);
        alerts.extend(event.map(|event| (now_us, [&frame[..12], &[0x88, 0xb6, event, from], &frame[14..]].concat())));
        traffic[usize::from(from)].push((now_us * MICROSECOND, frame.clone()));
        frames.push(frame);
    }
    let scratch = Scratch::new();
    replay(&scratch, "event-detection.toml", &traffic);
    assert_received(&scratch, frames);
    let split = |alert: Vec<u8>| {
        let time_us = alert[16..22].iter().fold(0, |time, &byte| time << 8 | u64::from(byte));
        (time_us, [&alert[..16], &alert[22..]].concat())
    };
    let received = Vec::from_iter(sent(&scratch, 0).into_iter().map(split));
    assert!(alerts.len() > 30 && received.iter().map(|it| &it.1).eq(alerts.iter().map(|it| &it.1)));
    let offset = received[0].0 - alerts[0].0;
    assert!(received.iter().zip(alerts).all(|(got, wanted)| (got.0 - wanted.0).abs_diff(offset) <= 1));
}
