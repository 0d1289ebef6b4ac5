//! Aggregation workers and parents that listen to the switch well enough to make progress, and otherwise do anything.

use super::{Random, pick};
use crate::worker_packet::{ACKNOWLEDGE, CNP, WorkerPacket, arp_request};
use rand::{Rng, SeedableRng};
use roce_model::pins::Outputs;
use roce_spec::aggregation::{Aggregation, DEFAULT_RNR_TIMER, Group, NO_INPUT, NO_RESULT, Worker};
use roce_spec::design::Design;
use roce_spec::geometry::PortMask;
use roce_spec::headers::{Header, extension_headers};
use roce_spec::reduction::Operator;
use std::net::Ipv4Addr;

const WRITE_ONLY: u8 = 0x0a;
const PSN_MASK: u32 = 0xff_ffff;

/// The design's groups, and one made up for each that it leaves empty.
pub(super) fn groups(design: &Design) -> Vec<Group> {
    let Some(peer) = &design.settings().aggregation else { return Vec::new() };
    let made_up = |number: usize| {
        let worker = |rank: usize| Worker {
            port: (design.ports() - 1 - rank + number) % design.ports(),
            mac: 0x0200_0000_7700 + rank as u64,
            ip: Ipv4Addr::new(198, 51, 100, 200 - rank as u8),
            peer_qp: 0xab_cd00 + number as u32,
            qp: 0x12_3400 + number as u32,
            address: 0x7fff_ffff_ffff_f000 << rank,
            key: 0x8765_4321 >> (rank % 32),
            vlan: (rank % 2 == 1).then_some(0xa05),
        };
        let has_parent = peer.has_trees && number % 3 != 1;
        let most_workers = peer.workers.min(4).min(design.ports() - usize::from(has_parent));
        // Without trees, every second group leaves a place of the ALU empty. With them, a parent may take a port anyway.
        let workers = (most_workers - usize::from(!peer.has_trees) * (number % 2)).max(1);
        Group {
            element: peer.elements[(number + 1) % peer.elements.len()],
            operator: Operator::ALL[number % 3],
            mtu_bytes: (peer.mtu_bytes >> (number % 2)).max(256),
            start_psn: PSN_MASK - 2 - number as u32,
            rnr_timer: DEFAULT_RNR_TIMER,
            workers: (0..workers).map(worker).collect(),
            parent: has_parent.then(|| Worker { address: 0, key: 0, ..worker(workers) }),
        }
    };
    peer.groups.iter().enumerate().map(|(number, group)| group.clone().unwrap_or_else(|| made_up(number))).collect()
}

pub(super) struct Workers<'a> {
    peer: &'a Aggregation,
    groups: Vec<Group>,
    /// For each port, its workers and the frame that it is being sent.
    ports: Vec<(Vec<QueuePair>, Vec<u8>)>,
}

struct QueuePair {
    group: usize,
    worker: Worker,
    is_parent: bool,
    /// The PSNs of the oldest request without an answer, of the next to send, and of the next result or partial one.
    oldest: u32,
    next: u32,
    expected: u32,
}

impl<'a> Workers<'a> {
    pub fn new(design: &'a Design) -> Option<Self> {
        let (peer, groups) = (design.settings().aggregation.as_ref()?, groups(design));
        let mut ports: Vec<_> = (0..design.ports()).map(|_| (Vec::new(), Vec::new())).collect();
        for (number, group) in groups.iter().enumerate() {
            for &worker in group.members() {
                let (is_parent, psn) = (group.parent == Some(worker), group.start_psn);
                let pair = QueuePair { group: number, worker, is_parent, oldest: psn, next: psn, expected: psn };
                ports[worker.port].0.push(pair);
            }
        }
        Some(Self { peer, groups, ports })
    }

    /// Takes the beats that leave in this cycle.
    pub fn listen(&mut self, random: &mut Random, outputs: &Outputs, tx_ready: PortMask) {
        for (port, (beat, (pairs, frame))) in outputs.tx.iter().zip(&mut self.ports).enumerate() {
            if !beat.valid || tx_ready >> port & 1 == 0 {
                continue;
            }
            frame.extend(beat.bytes());
            if beat.last
                && let Some((qp, packet)) = WorkerPacket::read(self.peer, &std::mem::take(frame))
                && random.random_ratio(19, 20)
            {
                pairs.iter_mut().filter(|pair| pair.worker.qp == qp).for_each(|pair| pair.hear(&packet));
            }
        }
    }

    /// A frame from one of the port's workers, if it has any.
    pub fn frame(&mut self, random: &mut Random, port: usize) -> Option<Vec<u8>> {
        let pairs = &mut self.ports[port].0;
        let chosen = random.random_range(0..pairs.len().max(1));
        let pair = pairs.get_mut(chosen)?;
        let (group, mut worker) = (&self.groups[pair.group], pair.worker);
        let mut packet =
            if pair.is_parent { pair.result(random, group) } else { pair.packet(random, group, self.peer.slots) };
        if self.peer.has_collectives {
            set_flags(random, &mut packet, pair.is_parent);
        }
        if random.random_ratio(1, 10) {
            worker.vlan = pick(random, &[None, Some(0), Some(0xfff)]);
        }
        let mut frame = match random.random_range(0..50) {
            0 | 1 => arp_request(self.peer, &worker),
            2..5 => packet.edited_frame(self.peer, &worker, |packet| spoil(random, packet)),
            _ => packet.frame(self.peer, &worker),
        };
        if random.random_ratio(1, 25) {
            spoil(random, &mut frame);
        }
        Some(frame)
    }
}

/// Now and then leaves the sender out of the operation, or asks for no result. A parent seldom does either.
fn set_flags(random: &mut Random, packet: &mut WorkerPacket, is_parent: bool) {
    let flag = |flag: u64| flag.to_be_bytes()[0];
    let mut flags = pick(random, &[0, flag(NO_RESULT)]) | (flag(NO_INPUT) * u8::from(random.random_ratio(1, 100)));
    if packet.opcode < ACKNOWLEDGE && random.random_ratio(1, if is_parent { 30 } else { 3 }) {
        (packet.opcode, packet.payload) = (WRITE_ONLY, Vec::new());
        packet.extension.resize_with(16, || random.random());
        flags |= flag(NO_INPUT);
    }
    if extension_headers(packet.opcode).contains(&Header::Reth) {
        packet.extension[0] = packet.extension[0] & !flag(NO_INPUT | NO_RESULT) | flags;
    }
}

/// Changes a bit, most likely of a header, or the length.
fn spoil(random: &mut Random, bytes: &mut Vec<u8>) {
    let reach = pick(random, &[44, 44, bytes.len()]).min(bytes.len());
    match random.random_range(0..8) {
        0 => bytes.resize(bytes.len() + random.random_range(0..10) - 4, 0),
        _ => bytes[random.random_range(0..reach)] ^= 1 << random.random_range(0..8),
    }
}

impl QueuePair {
    fn hear(&mut self, packet: &WorkerPacket) {
        match (packet.opcode, packet.extension.first()) {
            (ACKNOWLEDGE, _) if self.is_parent => self.oldest = (packet.psn + 1) & PSN_MASK,
            _ if self.is_parent => {
                self.expected = (packet.psn + 1) & PSN_MASK;
                if packet.psn.wrapping_sub(self.next) & PSN_MASK > PSN_MASK / 2 {
                    self.next = packet.psn;
                }
                return;
            }
            (ACKNOWLEDGE, Some(..0x20)) => self.oldest = (packet.psn + 1) & PSN_MASK,
            (ACKNOWLEDGE, _) => (self.oldest, self.next, self.expected) = (packet.psn, packet.psn, packet.psn),
            (CNP, _) => {}
            _ => self.expected = (self.expected + u32::from(packet.psn == self.expected)) & PSN_MASK,
        }
        for psn in [&mut self.next, &mut self.expected] {
            if psn.wrapping_sub(self.oldest) & PSN_MASK > PSN_MASK / 2 {
                *psn = self.oldest;
            }
        }
    }

    /// What a parent sends: mostly the result of the next partial one, or else one that is early, late or a NAK.
    fn result(&mut self, random: &mut Random, group: &Group) -> WorkerPacket {
        let is_due = self.next != self.expected;
        let psn = match random.random_range(0..100) {
            0 => return WorkerPacket { opcode: CNP, extension: vec![0; 16], ..WorkerPacket::default() },
            1 => return WorkerPacket::answer(self.oldest, random.random(), 0),
            2..8 => return WorkerPacket::answer(self.oldest, pick(random, &[0x60, 0x2e, 0x1f]), 0),
            8..12 => self.next + 1,
            12..30 => self.oldest,
            _ if is_due => {
                self.next = (self.next + 1) & PSN_MASK;
                self.next.wrapping_sub(1)
            }
            _ => self.next.wrapping_sub(random.random_range(0..3)),
        };
        contribution(random, group, psn & PSN_MASK)
    }

    fn packet(&mut self, random: &mut Random, group: &Group, slots: u32) -> WorkerPacket {
        let in_flight = self.next.wrapping_sub(self.oldest) & PSN_MASK;
        let may_send = in_flight < pick(random, &[slots / 2, slots / 2, slots + 1]);
        let (messages, any_syndrome) = (random.random::<u32>() >> 8, random.random());
        let near = self.expected.wrapping_add(pick(random, &[0, 0, 0, 0, 1, slots, 1 << 23, u32::MAX, u32::MAX - 2]));
        match random.random_range(0..100) {
            0 => return contribution(random, group, group.start_psn),
            1 => self.next += 1,
            2 => self.next = self.oldest + random.random_range(0..=in_flight),
            3 => return WorkerPacket { opcode: CNP, extension: vec![0; 16], ..WorkerPacket::default() },
            4..8 => return WorkerPacket::answer(near, pick(random, &[0x60, 0x2e, 0x05, any_syndrome]), messages),
            8..40 if self.expected != self.oldest => {
                return WorkerPacket::answer(self.expected.wrapping_sub(1), 0x1f, messages);
            }
            _ if may_send => {}
            _ if self.expected != self.oldest => {
                return WorkerPacket::answer(self.expected.wrapping_sub(1), 0, messages);
            }
            _ => self.next = self.oldest,
        }
        let psn = self.next & PSN_MASK;
        self.next = (psn + 1) & PSN_MASK;
        contribution(random, group, psn)
    }
}

/// Its opcode and length follow from its PSN, so that the workers agree on them.
fn contribution(random: &mut Random, group: &Group, psn: u32) -> WorkerPacket {
    let (mut shared, mtu) = (Random::seed_from_u64(psn.into()), group.mtu_bytes as usize);
    let (opcode, length) = match shared.random_range(0..20) {
        0 => (pick(&mut shared, &[0x00, 0x01, 0x06, 0x07]), mtu),
        size => {
            let length =
                if size == 1 { mtu - shared.random_range(0..6) } else { shared.random_range(0..=4 * size) / 2 };
            (pick(&mut shared, &[0x02, 0x03, 0x04, 0x05, 0x08, 0x09, 0x0a, 0x0b]), length)
        }
    };
    let wrong_by = if random.random_ratio(1, 150) { pick(random, &[1, 4]) } else { 0 };
    let extension_bytes = extension_headers(opcode).iter().map(|header| header.bytes() as usize).sum();
    WorkerPacket {
        opcode,
        psn,
        extension: (0..extension_bytes).map(|_| random.random()).collect(),
        payload: std::iter::repeat_with(|| element(random, &mut shared)).flatten().take(length + wrong_by).collect(),
        solicited: random.random_ratio(1, 8),
        ack_request: random.random_ratio(1, 8),
        ecn: pick(random, &[0, 0, 1, 2, 2, 2, 2, 2, 3]),
    }
}

/// Four bytes that, as floats of any type, are often special or close to what the other workers send.
fn element(random: &mut Random, shared: &mut Random) -> [u8; 4] {
    const HALVES: [u16; 12] = [0, 0, 1, 0x7f, 0x80, 0x3ff, 0x400, 0x7bff, 0x7c00, 0x7f7f, 0x7f80, 0x7fff];
    let mut half = || if shared.random() { pick(shared, &HALVES) } else { shared.random() };
    let (common, any) = (u32::from(half()) << 16 | u32::from(half()), random.random::<u32>());
    let (sparse, low) = (any & random.random::<u32>() & random.random::<u32>(), any >> random.random_range(0..32));
    // Where two cancel, a third of any size is left, so a sum is normalised by every distance.
    let changes: &[u32] = if shared.random() { &[0, 0, any] } else { &[0, any, sparse, low] };
    (common ^ pick(random, changes) ^ random.random::<u32>() & 0x8000_8000).to_le_bytes()
}
