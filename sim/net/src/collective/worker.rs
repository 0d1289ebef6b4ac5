//! One worker's data: the stream of bytes that it sends, and what it does with the stream that it receives.
//!
//! In a ring it sends a chunk of its own, and then what it receives: with its own input combined in during the
//! reduce-scatter, and unchanged during the all-gather. Each byte is passed on as soon as it has come.

use super::{Algorithm, Collective, Member, Vectors};
use roce_model::reduction::reduce;
use std::collections::VecDeque;
use std::sync::Arc;

/// The longest payload of a packet.
const MOST_BYTES: usize = 4096;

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
    rank: usize,
    chunk_bytes: u64,
    stream_bytes: u64,
    received_bytes: u64,
    /// What it has to pass on or may have to send again, from byte `held_from` of its stream.
    held: VecDeque<u8>,
    held_from: u64,
    pub check: Check,
}

impl Worker {
    pub fn new(vectors: Arc<Vectors>, rank: usize) -> Self {
        let (chunk_bytes, stream_bytes) = (vectors.collective.chunk_bytes(), vectors.collective.stream_bytes());
        let (held, check) = Default::default();
        Self { vectors, rank, chunk_bytes, stream_bytes, received_bytes: 0, held, held_from: chunk_bytes, check }
    }

    pub fn collective(&self) -> &Collective {
        &self.vectors.collective
    }

    pub fn member(&self) -> &Member {
        &self.collective().members[self.rank]
    }

    pub fn has_result(&self) -> bool {
        self.received_bytes == self.stream_bytes
    }

    /// How much of its stream it could send by now.
    pub fn ready_bytes(&self) -> u64 {
        self.held_from + self.held.len() as u64
    }

    /// Copies out its stream from `offset`, which must be ready and not yet forgotten.
    pub fn read(&self, offset: u64, bytes: &mut [u8]) {
        let own_bytes = self.chunk_bytes.saturating_sub(offset).min(bytes.len() as u64);
        let (own, passed) = bytes.split_at_mut(own_bytes as usize);
        self.vectors.input(self.rank, self.place(self.first_step()) + offset, own);
        if !passed.is_empty() {
            let start = (offset + own_bytes - self.held_from) as usize;
            let held = self.held.range(start..start + passed.len());
            passed.iter_mut().zip(held).for_each(|(to, from)| *to = *from);
        }
    }

    /// Its stream before `offset` will not be read again.
    pub fn forget(&mut self, offset: u64) {
        let count = offset.saturating_sub(self.held_from);
        self.held.drain(..count as usize);
        self.held_from += count;
    }

    /// Takes the next bytes of the stream that it receives.
    pub fn take(&mut self, mut bytes: &[u8]) {
        if !self.collective().has_payloads {
            self.received_bytes += bytes.len() as u64;
            self.held_from = (self.chunk_bytes + self.received_bytes).min(self.stream_bytes);
            return;
        }
        while !bytes.is_empty() && !self.has_result() {
            let (step, within) = (self.received_bytes / self.chunk_bytes, self.received_bytes % self.chunk_bytes);
            let length = ((self.chunk_bytes - within) as usize).min(bytes.len()).min(MOST_BYTES);
            // What comes in one step leaves in the next.
            let onward_step = self.first_step() + step + 1;
            self.take_part(onward_step, self.place(onward_step) + within, &bytes[..length]);
            self.received_bytes += length as u64;
            bytes = &bytes[length..];
        }
    }

    fn take_part(&mut self, onward_step: u64, place: u64, bytes: &[u8]) {
        let collective = &self.vectors.collective;
        if collective.algorithm != Algorithm::Ring {
            return self.compare(place, bytes);
        }
        // The step in which a chunk first leaves its owner complete.
        let turn = collective.workers() - 1;
        let mut total = [0; MOST_BYTES];
        let bytes = if onward_step <= turn {
            let (mut own, total) = ([0; MOST_BYTES], &mut total[..bytes.len()]);
            self.vectors.input(self.rank, place, &mut own[..bytes.len()]);
            reduce(collective.element, collective.operator, &[bytes, &own], total);
            total
        } else {
            bytes
        };
        if self.ready_bytes() < self.stream_bytes {
            self.held.extend(bytes);
        }
        if onward_step >= turn {
            self.compare(place, bytes);
        }
    }

    fn compare(&mut self, place: u64, bytes: &[u8]) {
        let Vectors { collective, expected, .. } = &*self.vectors;
        let size = collective.element.bytes();
        let unpadded = (collective.bytes.saturating_sub(place) as usize).min(bytes.len());
        let (found, expected) = (&bytes[..unpadded], &expected[place as usize..][..unpadded]);
        self.check.elements += (unpadded / size) as u64;
        if found == expected {
            return;
        }
        let bits = |bytes: &[u8]| bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u32::from(byte));
        let pairs = found.chunks(size).map(bits).zip(expected.chunks(size).map(bits));
        for (index, (found, expected)) in (place / size as u64..).zip(pairs).filter(|(_, (a, b))| a != b) {
            self.check.wrong_elements += 1;
            self.check.first_wrong.get_or_insert(Wrong { index, found, expected });
        }
    }

    fn first_step(&self) -> u64 {
        self.collective().operation.steps(self.collective().workers()).start
    }

    /// Where in the vector the chunk begins that it sends in `step`. Worker N owns chunk N.
    fn place(&self, step: u64) -> u64 {
        let workers = self.collective().workers();
        match self.collective().algorithm {
            Algorithm::Ring => (self.rank as u64 + 2 * workers - 1 - step) % workers * self.chunk_bytes,
            Algorithm::Switch(_) => 0,
        }
    }
}
