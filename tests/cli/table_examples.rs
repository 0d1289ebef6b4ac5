//! The examples that bring their own tables, each in lockstep against a reference in plain Rust.

use crate::support::{Scratch, examples};
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64;
use roce_model::frame::Frame;
use roce_spec::design_file;
use roce_spec::program::HASH_MULTIPLIERS;
use roce_spec::time::{MICROSECOND, Picos};
use serde_json::{Value, json};
use std::collections::BTreeMap;

/// Hosts 0 to 2 send, each on the port of its number, to the host on this port.
pub const RECEIVER: u8 = 3;

pub type Traffic = [Vec<(Picos, Vec<u8>)>; 4];

/// Plays the traffic into an example that knows where the receiver is, and gives `summary.json`.
fn replay(scratch: &Scratch, example: &str, traffic: &Traffic) -> Value {
    let path = examples().join(example);
    let receiver = "bridge.static = [{ mac = '02:00:00:00:00:03', ports = [3] }]";
    scratch.write("switch.toml", format!("extends = {path:?}\n{receiver}"));
    play("both", scratch, traffic)
}

/// The same into `switch.toml`.
pub fn play(engine: &str, scratch: &Scratch, traffic: &Traffic) -> Value {
    let mut line = format!("replay switch.toml --engine {engine} --out out");
    for (port, frames) in traffic.iter().enumerate().filter(|(_, frames)| !frames.is_empty()) {
        let frames = frames.iter().map(|(time, bytes)| (*time, Frame::new(bytes.clone())));
        scratch.write_capture(&format!("{port}.pcap"), frames);
        line += &format!(" --in {port}={port}.pcap");
    }
    assert_eq!(scratch.succeed(&line).stderr.matches("warning").count(), 0);
    scratch.json("out/summary.json")
}

/// Frames from different ports may come in any order, so both sides are sorted.
pub fn assert_received(scratch: &Scratch, mut expected: Vec<Vec<u8>>) {
    let mut received: Vec<_> = scratch.departures("out", RECEIVER.into()).iter().map(|(_, it)| it.to_vec()).collect();
    received.sort();
    expected.sort();
    assert_eq!(received, expected);
}

pub fn ethernet(from: u8, to: u8, ether_type: u16, payload: &[u8]) -> Vec<u8> {
    let mut frame = [&[2, 0, 0, 0, 0, to, 2, 0, 0, 0, 0, from], &ether_type.to_be_bytes()[..], payload].concat();
    frame.resize(frame.len().max(60), 0);
    frame
}

fn checksum(bytes: &[u8]) -> [u8; 2] {
    let sum: u32 = bytes.chunks(2).map(|pair| u32::from(u16::from_be_bytes([pair[0], pair[1]]))).sum();
    (0xffff - (sum % 0xffff) as u16).to_be_bytes()
}

/// UDP over IPv4 with both checksums. The payload's length is even.
pub fn udp(from: u8, to: u8, port: u16, payload: &[u8]) -> Vec<u8> {
    let (addresses, length) = ([192, 0, 2, from, 192, 0, 2, to], 8 + payload.len() as u8);
    let mut udp = [&port.to_be_bytes()[..], &port.to_be_bytes(), &[0, length, 0, 0], payload].concat();
    let sum = checksum(&[&addresses[..], &[0, 17, 0, length], &udp].concat());
    udp[6..8].copy_from_slice(&sum);
    let mut ip = [&[0x45, 0, 0, 20 + length, 0, 0, 0, 0, 64, 17, 0, 0], &addresses[..]].concat();
    let sum = checksum(&ip);
    ip[10..12].copy_from_slice(&sum);
    ethernet(from, to, 0x0800, &[ip, udp].concat())
}

#[test]
fn the_access_list_denies_by_opcode_and_queue_pair() {
    let rule = |opcode: u8, queue_pair: u32| match (opcode, queue_pair) {
        (_, 1) => None,
        (0x0c, 0x14) => Some(0),
        (0x13 | 0x14, _) => Some(1),
        (0x60..=0x7f, _) => Some(2),
        (_, 0x100..=0x1ff) => Some(3),
        _ => None,
    };
    let (mut random, mut traffic) = (Pcg64::seed_from_u64(1), Traffic::default());
    let (mut passed, mut denied) = (Vec::new(), BTreeMap::<u32, u64>::new());
    for serial in 0..360_u32 {
        let opcode = *[0x04, 0x0a, 0x0c, 0x0c, 0x11, 0x13, 0x14, 0x15, 0x5f, 0x64, 0x81].choose(&mut random).unwrap();
        let queue_pair = *[1, 0x14, 0x14, 0x15, 0xff, 0x100, 0x1ff, 0x200, 0x1_0114_u32].choose(&mut random).unwrap();
        let bth = [[opcode, 0, 0xff, 0xff], queue_pair.to_be_bytes(), serial.to_be_bytes(), [0; 4]].concat();
        let (from, is_roce) = (serial as u8 % 3, random.random_bool(0.9));
        let frame = udp(from, RECEIVER, if is_roce { 4791 } else { 4790 }, &bth);
        match rule(opcode, queue_pair).filter(|_| is_roce) {
            Some(rule) => *denied.entry(rule).or_default() += 1,
            None => passed.push(frame.clone()),
        }
        traffic[usize::from(from)].push((0, frame));
    }
    let scratch = Scratch::new();
    assert_eq!(denied.len(), 4);
    assert_eq!(replay(&scratch, "acl.toml", &traffic)["registers"], json!({ "denied": denied }));
    assert_received(&scratch, passed);
}

pub fn key_value(from: u8, to: u8, op: u16, key: u32, value: u32) -> Vec<u8> {
    udp(from, to, 9000, &[&op.to_be_bytes()[..], &key.to_be_bytes(), &value.to_be_bytes()].concat())
}

/// The switch's hash: a CRC-16, and two rounds that mix in the seed.
fn hash(key: u32, seed: u32) -> u16 {
    let shift = |crc: u16, bit: u32| crc << 1 ^ if crc >> 15 != (key >> bit & 1) as u16 { 0x1021 } else { 0 };
    let round = |value: u16, (half, multiplier): (u16, u16)| {
        let product = u32::from(value ^ half) * u32::from(multiplier);
        (product >> 16 ^ product) as u16
    };
    [seed as u16, (seed >> 16) as u16].into_iter().zip(HASH_MULTIPLIERS).fold((0..32).rev().fold(0, shift), round)
}

#[test]
fn values_are_summed_by_key_and_colliding_keys_pass_unharmed() {
    let example = examples().join("key-value.toml");
    let seed = design_file::load(example.to_str().unwrap(), &[]).unwrap().program().hash_seed;
    let (mut random, mut traffic) = (Pcg64::seed_from_u64(2), Traffic::default());
    let keys: Vec<u32> = (0..48).map(|number| if number == 0 { 0 } else { random.random() }).collect();
    // One mapper names each key first, which settles who owns each slot. Then all three send each key at once.
    let mut pairs: Vec<_> = keys.iter().map(|&key| (0, 0, key)).collect();
    for _ in 0..100 {
        let key = *keys.choose(&mut random).unwrap();
        pairs.extend((0..3).map(|from| (50 * MICROSECOND, from, key)));
    }
    let (mut slots, mut received) = ([(0, 0_u32); 64], Vec::new());
    for (time, from, key) in pairs {
        let value = random.random();
        let frame = key_value(from, RECEIVER, 1, key, value);
        let (owner, sum) = &mut slots[usize::from(hash(key, seed) % 64)];
        if key != 0 && [0, key].contains(owner) {
            (*owner, *sum) = (key, sum.wrapping_add(value));
        } else {
            received.push(frame.clone());
        }
        traffic[usize::from(from)].push((time, frame));
    }
    assert!((30..150).contains(&received.len()), "{} pairs collide", received.len());
    for (slot, (key, sum)) in (0..).zip(slots) {
        traffic[usize::from(RECEIVER)].push((200 * MICROSECOND, key_value(RECEIVER, 9, 2, slot, 0)));
        received.push(key_value(9, RECEIVER, 3, key, sum));
    }
    let scratch = Scratch::new();
    assert_eq!(replay(&scratch, "key-value.toml", &traffic)["registers"], json!({ "owners": {}, "sums": {} }));
    assert_received(&scratch, received);
}

#[test]
fn a_sequence_in_its_window_and_a_count_over_its_threshold_raise_events() {
    // Bursts are 20 us apart and last 3 us, so no gap is close to the window of 50 us.
    const BURST_SPACING_US: u64 = 20;
    let (mut random, mut traffic) = (Pcg64::seed_from_u64(3), Traffic::default());
    let (mut opened, mut hot) = ([None; 16], BTreeMap::<u8, u64>::new());
    let (mut expected, mut frames, mut too_late) = (Vec::new(), Vec::new(), 0);
    for (burst, from) in (0..40).flat_map(|burst| (0..12).map(move |place| (burst, place % 3_u8))) {
        let (sensor, kind) = (5 * from + random.random_range(0..5), random.random_range(1..=3));
        let (value, now_us) = (random.random_range(78..84), burst * BURST_SPACING_US);
        match kind {
            1 => opened[usize::from(sensor)] = Some(now_us),
            2 => match opened[usize::from(sensor)].take() {
                Some(then_us) if now_us - then_us <= 50 => expected.push((json!(["intrusion", from, sensor]), now_us)),
                other => too_late += other.iter().count(),
            },
            _ if value > 80 => {
                *hot.entry(sensor).or_default() += 1;
                expected.extend((hot[&sensor] == 5).then(|| (json!(["overheat", from, sensor]), now_us)));
            }
            _ => {}
        }
        frames.push(ethernet(from, RECEIVER, 0x88b5, &[kind << 4 | sensor, value]));
        traffic[usize::from(from)].push((now_us * MICROSECOND, frames[frames.len() - 1].clone()));
    }
    assert!(expected.len() > 32 && too_late > 5 && hot.values().any(|&count| count > 5));
    let scratch = Scratch::new();
    let summary = replay(&scratch, "event-detection.toml", &traffic);
    let describe = |event: &Value| {
        let burst = event["time_ns"].as_u64().unwrap() / 1000 / BURST_SPACING_US;
        (json!([event["name"], event["port"], event["value"]]), burst * BURST_SPACING_US)
    };
    let mut events: Vec<_> = summary["events"].as_array().unwrap().iter().map(describe).collect();
    for list in [&mut events, &mut expected] {
        list.sort_by_key(|(event, _)| event[1].as_u64());
    }
    assert_eq!(events, expected);
    assert_eq!(summary["registers"]["hot"], json!(hot));
    assert_received(&scratch, frames);
}
