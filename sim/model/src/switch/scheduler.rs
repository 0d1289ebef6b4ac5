//! Chooses among a port's queues: strict priorities first, and the rest by deficit weighted round robin.
//!
//! Every share of a round is the same. Every other round belongs to bit 6 of the weights, every fourth to bit 5, and
//! so on, and a queue takes part in the rounds of its weight's set bits.

use super::{Registered, has_bit, set_bits};
use roce_spec::time::Cycle;
use roce_spec::wire::MAX_PRIORITIES;

const ROUND_MASK: u8 = 0x7f;

#[derive(Default)]
pub(super) struct Scheduler {
    pub strict: u8,
    share_bytes: u32,
    /// Each with its bit 6 lowest, so that the lowest set bit of a round's number picks the bit that the round is for.
    weights: Registered<[u8; MAX_PRIORITIES]>,
    /// Bytes sent of each queue's share, starting with what it overdrew of the last.
    served_bytes: [u32; MAX_PRIORITIES],
    /// The queues that have used up their share.
    spent: u8,
    /// Where the search for the next weighted queue starts.
    turn: u32,
    round: u8,
    /// The OR of the weights of the queues that waited at the last weighted pick.
    active: u8,
}

fn lowest_bit(value: u8) -> u8 {
    value & value.wrapping_neg()
}

impl Scheduler {
    pub fn new(share_bytes: u32) -> Self {
        Self { share_bytes, ..Self::default() }
    }

    pub fn set_weight(&mut self, from: Cycle, queue: usize, weight: u8) {
        let mut weights = self.weights.after;
        weights[queue] = weight.max(1).reverse_bits() >> 1;
        self.weights.set(from.saturating_sub(1), weights);
    }

    /// Chooses one queue of a mask that is not empty.
    #[inline(always)]
    pub fn choose(&mut self, now: Cycle, eligible: u8) -> usize {
        if let Some(highest) = (eligible & self.strict).checked_ilog2() {
            return highest as usize;
        }
        if eligible & !self.spent == 0 {
            self.begin_round(now, eligible);
        }
        self.active = set_bits(eligible).fold(0, |active, queue| active | self.weights.after[queue]);
        let queue = (self.turn + (eligible & !self.spent).rotate_right(self.turn).trailing_zeros()) % u8::BITS;
        self.turn = queue + 1;
        queue as usize
    }

    /// Goes on to the next round that an active weight takes part in. If its queues no longer wait, all that do get it.
    fn begin_round(&mut self, now: Cycle, eligible: u8) {
        let step = lowest_bit(self.active);
        self.round = (self.round | step.wrapping_sub(1)).wrapping_add(1) & ROUND_MASK;
        if lowest_bit(self.round) & self.active == 0 {
            self.round |= step;
        }
        let weights = self.weights.at(now - 1).into_iter().enumerate();
        let due: u8 = weights.map(|(queue, weight)| u8::from(weight & lowest_bit(self.round) != 0) << queue).sum();
        self.spent &= !if due & eligible == 0 { eligible } else { due };
    }

    #[inline]
    pub fn charge(&mut self, queue: usize, length: u32) {
        if has_bit(self.strict, queue) {
            return;
        }
        let served = self.served_bytes[queue] + length;
        self.served_bytes[queue] = served & (self.share_bytes - 1);
        self.spent |= u8::from(served & self.share_bytes != 0) << queue;
    }
}
