//! The workers' inputs, which are drawn as they are needed, and the result that is worked out from them beforehand.

use super::{Algorithm, Collective, Operation};
use roce_model::reduction::reduce;
use roce_spec::reduction::{Element, Operator};

/// How much of the result is worked out at a time.
const BLOCK_BYTES: usize = 4096;

/// What all workers of a collective know. It never changes.
pub struct Vectors {
    pub collective: Collective,
    /// A ring's is padded to whole chunks.
    pub expected: Vec<u8>,
    seed: u64,
}

impl Vectors {
    pub fn new(collective: &Collective, seed: u64) -> Self {
        let mut vectors = Self { collective: collective.clone(), expected: Vec::new(), seed };
        if !collective.has_payloads {
            return vectors;
        }
        let chunk_bytes = collective.chunk_bytes() as usize;
        let chunks = if collective.algorithm == Algorithm::Ring { collective.members.len() } else { 1 };
        let mut expected = vec![0; chunks * chunk_bytes];
        let mut inputs = vec![[0; BLOCK_BYTES]; collective.members.len()];
        for (chunk, bytes) in expected.chunks_mut(chunk_bytes).enumerate() {
            for (number, block) in bytes.chunks_mut(BLOCK_BYTES).enumerate() {
                vectors.work_out(chunk, (chunk * chunk_bytes + number * BLOCK_BYTES) as u64, &mut inputs, block);
            }
        }
        vectors.expected = expected;
        vectors
    }

    fn work_out(&self, chunk: usize, offset: u64, inputs: &mut [[u8; BLOCK_BYTES]], result: &mut [u8]) {
        let Collective { operation, algorithm, element, operator, .. } = self.collective;
        if operation == Operation::AllGather {
            return self.input(chunk, offset, result);
        }
        let length = result.len();
        inputs.iter_mut().enumerate().for_each(|(rank, input)| self.input(rank, offset, &mut input[..length]));
        if algorithm != Algorithm::Ring {
            return reduce(element, operator, &Vec::from_iter(inputs.iter().map(|input| &input[..])), result);
        }
        // A chunk sets out from the worker after its owner, and is rounded to its type at every worker on its way.
        let workers = inputs.len();
        let mut total = inputs[(chunk + 1) % workers];
        for hop in 2..=workers {
            reduce(element, operator, &[&total, &inputs[(chunk + hop) % workers]], result);
            total[..length].copy_from_slice(result);
        }
    }

    /// A worker's input from byte `offset` on. Integers take any value. Floats have either sign and a size from 1/128
    /// to 2, so that nearly every sum is rounded and a wrong order shows.
    pub fn input(&self, rank: usize, offset: u64, bytes: &mut [u8]) {
        let (free, set) = match self.collective.element {
            Element::Int32 => (u64::MAX, 0),
            Element::Fp32 => (0x83ff_ffff_83ff_ffff, 0x3c00_0000_3c00_0000),
            Element::Fp16 => (0x9fff_9fff_9fff_9fff, 0x2000_2000_2000_2000),
            Element::Bf16 => (0x83ff_83ff_83ff_83ff, 0x3c00_3c00_3c00_3c00),
        };
        let key = mix(mix(self.seed) ^ self.collective.members[rank].flow as u64);
        let word = |index: u64| {
            let bits = mix(key.wrapping_add(index));
            // Even odds would leave nothing of an `and` or an `or` of many workers.
            let bits = match self.collective.operator {
                Operator::And => bits | bits.rotate_left(21) | bits.rotate_left(43),
                Operator::Or => bits & bits.rotate_left(21) & bits.rotate_left(43),
                _ => bits,
            };
            (bits & free | set).to_le_bytes()
        };
        let skipped = (offset % 8) as usize;
        let (head, rest) = bytes.split_at_mut((offset.wrapping_neg() as usize % 8).min(bytes.len()));
        head.copy_from_slice(&word(offset / 8)[skipped..skipped + head.len()]);
        let (whole, tail) = rest.as_chunks_mut();
        let first = offset.div_ceil(8);
        (first..).zip(whole.iter_mut()).for_each(|(index, bytes)| *bytes = word(index));
        tail.copy_from_slice(&word(first + whole.len() as u64)[..tail.len()]);
    }
}

/// SplitMix64's output for the state after `count` steps.
fn mix(count: u64) -> u64 {
    let bits = count.wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let bits = (bits ^ bits >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let bits = (bits ^ bits >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ bits >> 31
}
