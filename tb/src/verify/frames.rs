//! Random frames that reach every branch of the parser, the tables and flow control.

use super::{Random, pick};
use rand::Rng;
use roce_spec::headers::{ETHERTYPE_ARP, ETHERTYPE_IPV4, ETHERTYPE_IPV6, ETHERTYPE_ROCE_V1, UDP_PORT_ROCE_V2};
use roce_spec::wire::{
    ETHERTYPE_MAC_CONTROL, MIN_FRAME_BYTES, OPCODE_LINK_PAUSE, OPCODE_PFC, PAUSE_ADDRESS, RESERVED_ADDRESS_BASE,
};

/// The stations that usually sit behind a port.
pub(super) fn station(random: &mut Random, port: usize) -> u64 {
    0x0200_0000_0000 | (port as u64) << 8 | random.random_range(0..3)
}

/// What a sender is doing for a while.
#[derive(Clone, Copy)]
pub(super) struct Habit {
    pub port: usize,
    pub ports: usize,
    /// The port that most frames go to.
    pub target: Option<usize>,
    /// The DSCP that most frames have.
    pub dscp: Option<u8>,
}

pub(super) fn data(random: &mut Random, habit: Habit, length: usize) -> Vec<u8> {
    let anywhere = random.random_range(0..habit.ports);
    let destination = match random.random_range(0..40) {
        0 => 0xffff_ffff_ffff,
        1 => RESERVED_ADDRESS_BASE + random.random_range(0..20),
        2 => random.random::<u64>() >> 16,
        3..8 => station(random, anywhere),
        _ => station(random, habit.target.unwrap_or(anywhere)),
    };
    let source = match random.random_range(0..30) {
        0 => station(random, anywhere),
        1..4 => random.random::<u64>() >> 16,
        _ => station(random, habit.port),
    };
    let mut frame = [&destination.to_be_bytes()[2..], &source.to_be_bytes()[2..]].concat();
    for _ in 0..pick(random, &[0, 0, 0, 0, 1, 1, 2, 2, 3]) {
        frame.extend(pick(random, &[0x8100u16, 0x88a8]).to_be_bytes());
        frame.extend(random.random::<[u8; 2]>());
    }
    let any_dscp = random.random_range(0..64);
    let dscp = habit.dscp.filter(|_| random.random_ratio(9, 10)).unwrap_or(pick(random, &[0, 26, 48, any_dscp]));
    let class = dscp << 2 | random.random_range(0..4);
    match random.random_range(0..12) {
        0 => frame.extend(pick(random, &[ETHERTYPE_ARP, ETHERTYPE_MAC_CONTROL, 0x88cc, 0x0040]).to_be_bytes()),
        1 => ipv6(random, &mut frame, ETHERTYPE_ROCE_V1, class),
        2..5 => ipv6(random, &mut frame, ETHERTYPE_IPV6, class),
        _ => ipv4(random, &mut frame, class),
    }
    frame.truncate(length);
    let headers = frame.len();
    frame.resize(length, 0);
    random.fill(&mut frame[headers..]);
    if random.random_ratio(1, 20) {
        frame[random.random_range(0..headers)] = random.random();
    }
    frame
}

fn ipv4(random: &mut Random, frame: &mut Vec<u8>, class: u8) {
    let words = pick(random, &[5, 5, 5, 5, 6, 15]);
    let any_checksum = random.random();
    frame.extend(ETHERTYPE_IPV4.to_be_bytes());
    frame.extend([0x40 | words, class, 0, 46, 0, 0]);
    frame.extend(pick(random, &[0x4000u16, 0x4000, 0x4000, 0x2000, 0x0010]).to_be_bytes());
    frame.extend([64, pick(random, &[17, 17, 17, 6])]);
    frame.extend(pick(random, &[0u16, 1, 2, 0xffff, any_checksum, any_checksum]).to_be_bytes());
    frame.extend((12..4 * words).map(|_| random.random::<u8>()));
    udp(random, frame);
}

fn ipv6(random: &mut Random, frame: &mut Vec<u8>, ethertype: u16, class: u8) {
    let count = pick(random, &[0, 0, 0, 1, 2, 4]);
    let extensions: Vec<u8> = (0..count).map(|_| pick(random, &[0, 43, 44, 60])).collect();
    let mut chain = extensions.into_iter().chain([if ethertype == ETHERTYPE_IPV6 { 17 } else { 0x1b }]);
    frame.extend(ethertype.to_be_bytes());
    frame.extend([0x60 | class >> 4, class << 4, 0, 0, 0, 24, chain.next().unwrap_or(0), 64]);
    frame.extend(random.random::<[u8; 32]>());
    frame.extend(chain.flat_map(|next| [next, 0, 0, 0, 0, 0, 0, 0]));
    udp(random, frame);
}

fn udp(random: &mut Random, frame: &mut Vec<u8>) {
    frame.extend(random.random::<[u8; 2]>());
    frame.extend(pick(random, &[UDP_PORT_ROCE_V2, UDP_PORT_ROCE_V2, 53]).to_be_bytes());
}

/// A PFC or 802.3x frame that asks for up to `most_quanta`.
pub(super) fn pause(random: &mut Random, most_quanta: u16) -> Vec<u8> {
    let mut frame = [&PAUSE_ADDRESS.to_be_bytes()[2..], &[2, 0, 0, 0, 0xaa, 0]].concat();
    let opcode = pick(random, &[OPCODE_PFC, OPCODE_PFC, OPCODE_PFC, OPCODE_LINK_PAUSE, OPCODE_LINK_PAUSE, 0x0002]);
    let mut words = vec![ETHERTYPE_MAC_CONTROL, opcode];
    if opcode == OPCODE_PFC {
        words.push(random.random::<u16>() | pick(random, &[0, 0x08, 0xff]));
    }
    words.extend((0..8).map(|_| if random.random_ratio(1, 5) { 0 } else { random.random_range(1..=most_quanta) }));
    frame.extend(words.into_iter().flat_map(u16::to_be_bytes));
    frame.resize(MIN_FRAME_BYTES as usize, 0);
    frame
}
