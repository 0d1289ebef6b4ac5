//! The workers' inputs, which are drawn as they are needed, and the result that is worked out from them beforehand.

use super::schedule::{Channel, Pattern};
use super::{Child, Collective, Operation};
use roce_model::reduction::reduce;
use roce_spec::reduction::{Element, Operator, Order};
use roce_spec::time::Picos;
use std::borrow::Cow;

/// How much of the result is worked out at a time. No packet has more.
pub(super) const BLOCK_BYTES: usize = 4096;

/// What all workers of a collective know. It never changes.
pub struct Vectors {
    pub collective: Collective,
    pub(super) last_start: Picos,
    /// The result of each channel that reduces. A ring's is padded to whole chunks.
    results: Vec<Vec<u8>>,
    seed: u64,
}

impl Vectors {
    pub fn new(collective: &Collective, seed: u64) -> Self {
        let last_start = collective.members.iter().map(|member| member.start).max().unwrap_or(0);
        let mut vectors = Self { collective: collective.clone(), last_start, results: Vec::new(), seed };
        if collective.has_payloads && collective.operation.reduces() {
            vectors.results = collective.schedule.channels.iter().map(|channel| vectors.result(channel)).collect();
        }
        vectors
    }

    /// What a channel should end with, from `place` on, within one chunk.
    pub(super) fn expected(&self, number: usize, place: u64, bytes: &mut [u8]) {
        let channel = &self.collective.schedule.channels[number];
        let source = match &channel.pattern {
            Pattern::Copy(rank) => *rank,
            Pattern::Ring(order) if self.collective.operation == Operation::AllGather => {
                order[(place / channel.chunk_bytes) as usize]
            }
            Pattern::Switch if !self.collective.operation.reduces() => self.collective.schedule.owner_of(place),
            _ => return bytes.copy_from_slice(&self.results[number][place as usize..][..bytes.len()]),
        };
        self.input(source, channel.offset + place, bytes);
    }

    fn result(&self, channel: &Channel) -> Vec<u8> {
        let chunks = if let Pattern::Ring(order) = &channel.pattern { order.len() } else { 1 };
        let (chunk_bytes, ranks) = (channel.chunk_bytes as usize, self.collective.members.len());
        let (mut result, mut inputs) = (vec![0; chunks * chunk_bytes], vec![[0; BLOCK_BYTES]; ranks]);
        for (chunk, bytes) in result.chunks_mut(chunk_bytes).enumerate() {
            for (number, block) in bytes.chunks_mut(BLOCK_BYTES).enumerate() {
                let offset = channel.offset + (chunk * chunk_bytes + number * BLOCK_BYTES) as u64;
                (0..).zip(&mut inputs).for_each(|(rank, input)| self.input(rank, offset, &mut input[..block.len()]));
                self.work_out(&channel.pattern, chunk, &mut inputs, block);
            }
        }
        result
    }

    /// Each worker that combines rounds to the type of the elements. `inputs` are spoilt.
    fn work_out(&self, pattern: &Pattern, chunk: usize, inputs: &mut [[u8; BLOCK_BYTES]], result: &mut [u8]) {
        let Collective { element, operator, .. } = self.collective;
        let mut combine = |ranks: &[usize]| {
            reduce(
                element,
                operator,
                Order::Sequential,
                &Vec::from_iter(ranks.iter().map(|&rank| &inputs[rank][..])),
                result,
            );
            inputs[ranks[ranks.len() - 1]][..result.len()].copy_from_slice(result);
        };
        match pattern {
            // A chunk sets out from the worker after its owner.
            Pattern::Ring(order) => {
                let rank = |hop: usize| order[(chunk + hop) % order.len()];
                (2..=order.len()).for_each(|hop| combine(&[rank(hop - 1), rank(hop)]));
            }
            Pattern::Tree(root, children) => {
                let mut top_down = vec![*root];
                (0..children.len()).for_each(|next| top_down.extend(&children[top_down[next]]));
                let inner = top_down.into_iter().rev().filter(|&rank| !children[rank].is_empty());
                inner.for_each(|rank| combine(&[&children[rank][..], &[rank]].concat()));
            }
            Pattern::Switch | Pattern::Copy(_) => self.work_out_in_switch(0, inputs, result),
        }
    }

    /// Each switch rounds to the type of the elements.
    fn work_out_in_switch(&self, node: usize, inputs: &[[u8; BLOCK_BYTES]], result: &mut [u8]) {
        let Collective { element, operator, ref tree, ref peers, .. } = self.collective;
        let operand = |&child: &Child| match child {
            Child::Rank(rank) => Cow::Borrowed(&inputs[rank][..]),
            Child::Node(below) => {
                let mut partial_result = vec![0; result.len()];
                self.work_out_in_switch(below, inputs, &mut partial_result);
                Cow::Owned(partial_result)
            }
        };
        let operands = Vec::from_iter(tree.nodes[node].children.iter().map(operand));
        reduce(element, operator, peers[node].order, &Vec::from_iter(operands.iter().map(Cow::as_ref)), result);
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
        let key = mix(mix(self.seed) ^ (self.collective.first_flow + rank) as u64);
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
