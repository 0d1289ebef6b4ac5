//! One stage of a worker: the stream of bytes that it sends, and what it does with the streams that it receives.
//!
//! In a ring it sends a chunk of its own, and then what it receives: with its own input combined in during the
//! reduce-scatter, and unchanged during the all-gather. Each byte is passed on as soon as it has come on every input.

use super::schedule::{Channel, Stage, Work};
use super::vectors::BLOCK_BYTES;
use super::{Algorithm, Collective, Member, Operation, Vectors};
use roce_model::reduction::reduce;
use roce_spec::reduction::Order;
use roce_spec::time::Picos;
use std::collections::VecDeque;
use std::sync::Arc;

/// How a worker's result compares with the expected one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Check {
    pub elements: u64,
    pub wrong_elements: u64,
    pub first_wrong: Option<Wrong>,
}

/// An element's place in the vector, and its bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Wrong {
    pub index: u64,
    pub found: u32,
    pub expected: u32,
}

pub(crate) struct Worker {
    vectors: Arc<Vectors>,
    stage: usize,
    /// The length of the stream that it sends, and of each that it receives.
    output_bytes: u64,
    input_bytes: u64,
    /// What has come on each input, and of that the bytes that wait for the other inputs.
    inputs: Vec<(u64, VecDeque<u8>)>,
    /// What has come on all of them.
    received_bytes: u64,
    /// Its stream begins with so much of its own input.
    own_bytes: u64,
    /// What it has to pass on or may have to send again, from byte `held_from` of its stream.
    held: VecDeque<u8>,
    held_from: u64,
    pub check: Check,
}

/// What a worker does with one chunk.
struct Step {
    /// Where the chunk begins in its channel.
    place: u64,
    combines: bool,
    checks: bool,
}

impl Worker {
    pub fn new(vectors: Arc<Vectors>, stage: usize) -> Self {
        let schedule = &vectors.collective.schedule;
        let Stage { inputs, outputs, channel, work, .. } = &schedule.stages[stage];
        let length = |streams: &[usize]| streams.first().map_or(0, |&stream| schedule.streams[stream].bytes);
        let own_bytes = if let Work::Relay { .. } = work { 0 } else { schedule.channels[*channel].chunk_bytes };
        Self {
            stage,
            output_bytes: length(outputs),
            input_bytes: length(inputs),
            inputs: vec![Default::default(); inputs.len()],
            received_bytes: 0,
            own_bytes,
            held: VecDeque::new(),
            held_from: own_bytes,
            check: Check::default(),
            vectors,
        }
    }

    pub fn collective(&self) -> &Collective {
        &self.vectors.collective
    }

    fn stage(&self) -> &Stage {
        &self.collective().schedule.stages[self.stage]
    }

    fn channel(&self) -> &Channel {
        &self.collective().schedule.channels[self.stage().channel]
    }

    pub fn rank(&self) -> usize {
        self.stage().rank
    }

    pub fn member(&self) -> &Member {
        &self.collective().members[self.rank()]
    }

    /// When the collective's last worker starts.
    pub fn last_start(&self) -> Picos {
        self.vectors.last_start
    }

    pub fn has_received_all(&self) -> bool {
        self.received_bytes == self.input_bytes
    }

    /// How much of its stream it could send by now.
    pub fn ready_bytes(&self) -> u64 {
        (self.own_bytes + self.received_bytes).min(self.output_bytes)
    }

    /// Copies out its stream from `offset`, which must be ready and not yet forgotten.
    pub fn read(&self, offset: u64, bytes: &mut [u8]) {
        let own_bytes = self.own_bytes.saturating_sub(offset).min(bytes.len() as u64);
        let (own, passed) = bytes.split_at_mut(own_bytes as usize);
        self.vectors.input(self.rank(), self.channel().offset + self.step(0).place + offset, own);
        if !passed.is_empty() {
            let start = (offset + own_bytes - self.held_from) as usize;
            let held = self.held.range(start..start + passed.len());
            passed.iter_mut().zip(held).for_each(|(to, from)| *to = *from);
        }
    }

    /// Its stream before `offset` will not be read again.
    pub fn forget(&mut self, offset: u64) {
        let count = (offset.saturating_sub(self.held_from) as usize).min(self.held.len());
        self.held.drain(..count);
        self.held_from += count as u64;
    }

    /// Takes the next bytes of one of the streams that it receives.
    pub fn take(&mut self, input: usize, bytes: &[u8]) {
        self.inputs[input].0 += bytes.len() as u64;
        let end = self.inputs.iter().map(|(received, _)| *received).fold(self.input_bytes, u64::min);
        if !self.collective().has_payloads {
            self.received_bytes = end;
            return;
        }
        self.inputs[input].1.extend(bytes);
        let (chunk_bytes, mut inputs) = (self.channel().chunk_bytes, std::mem::take(&mut self.inputs));
        while self.received_bytes < end {
            let within = self.received_bytes % chunk_bytes;
            let length = ((chunk_bytes - within).min(end - self.received_bytes) as usize).min(BLOCK_BYTES);
            // What comes in one step leaves in the next.
            let step = self.step(self.received_bytes / chunk_bytes + 1);
            let parts = Vec::from_iter(inputs.iter_mut().map(|(_, waiting)| &waiting.make_contiguous()[..length]));
            self.take_parts(Step { place: step.place + within, ..step }, &parts);
            inputs.iter_mut().for_each(|(_, waiting)| drop(waiting.drain(..length)));
            self.received_bytes += length as u64;
        }
        self.inputs = inputs;
    }

    fn take_parts(&mut self, Step { place, combines, checks }: Step, parts: &[&[u8]]) {
        let (mut total, length) = ([0; BLOCK_BYTES], parts[0].len());
        let bytes = if combines {
            let (mut own, Collective { element, operator, .. }) = ([0; BLOCK_BYTES], self.collective());
            self.vectors.input(self.rank(), self.channel().offset + place, &mut own[..length]);
            reduce(*element, *operator, Order::Sequential, &[parts, &[&own]].concat(), &mut total[..length]);
            &total[..length]
        } else {
            parts[0]
        };
        if self.ready_bytes() < self.output_bytes {
            self.held.extend(bytes);
        }
        let collective = self.collective();
        let is_wanted = collective.algorithm != Algorithm::Switch || collective.role(self.rank(), place).wants_result;
        if checks && is_wanted && collective.operation != Operation::Barrier {
            self.compare(place, bytes);
        }
    }

    fn compare(&mut self, place: u64, bytes: &[u8]) {
        let (size, &Channel { offset, bytes: channel_bytes, .. }) = (self.collective().element.bytes(), self.channel());
        let unpadded = (channel_bytes.saturating_sub(place) as usize).min(bytes.len());
        let (found, expected) = (&bytes[..unpadded], &mut [0; BLOCK_BYTES][..unpadded]);
        self.vectors.expected(self.stage().channel, place, expected);
        self.check.elements += (unpadded / size) as u64;
        if found == expected {
            return;
        }
        let bits = |bytes: &[u8]| bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u32::from(byte));
        let pairs = found.chunks(size).map(bits).zip(expected.chunks(size).map(bits));
        for (index, (found, expected)) in ((offset + place) / size as u64..).zip(pairs).filter(|(_, (a, b))| a != b) {
            self.check.wrong_elements += 1;
            self.check.first_wrong.get_or_insert(Wrong { index, found, expected });
        }
    }

    /// For the chunk that it sends after `count` others. The worker at place N of a ring owns chunk N.
    fn step(&self, count: u64) -> Step {
        match self.stage().work {
            Work::Contribute => Step { place: 0, combines: false, checks: true },
            Work::Relay { combines, checks } => Step { place: 0, combines, checks },
            Work::Ring(place) => {
                let workers = self.collective().members.len() as u64;
                let step = self.collective().operation.steps(workers).start + count;
                // The step in which a chunk first leaves its owner complete.
                let turn = workers - 1;
                let place = (place as u64 + 2 * workers - 1 - step) % workers * self.channel().chunk_bytes;
                Step { place, combines: step <= turn, checks: step >= turn }
            }
        }
    }
}
