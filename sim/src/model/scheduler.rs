//! Chooses among a port's queues: strict priorities first, and the rest by deficit weighted round robin.

use super::has_bit;
use roce_spec::wire::MAX_PRIORITIES;

#[derive(Default)]
pub(super) struct Scheduler {
    pub strict: u8,
    /// Each queue's bytes for one round.
    pub quantum_bytes: [u32; MAX_PRIORITIES],
    /// Bytes sent in this round, starting with what the last round overdrew.
    served_bytes: [u32; MAX_PRIORITIES],
    /// The queues that have used up their quantum.
    spent: u8,
    /// Where the search for the next weighted queue starts.
    turn: u32,
}

impl Scheduler {
    /// Chooses one queue of a mask that is not empty.
    #[inline]
    pub fn choose(&mut self, eligible: u8) -> usize {
        if let Some(highest) = (eligible & self.strict).checked_ilog2() {
            return highest as usize;
        }
        if eligible & !self.spent == 0 {
            self.spent = 0;
        }
        let queue = (self.turn + (eligible & !self.spent).rotate_right(self.turn).trailing_zeros()) % u8::BITS;
        self.turn = queue + 1;
        queue as usize
    }

    #[inline]
    pub fn charge(&mut self, queue: usize, length: u32) {
        if has_bit(self.strict, queue) {
            return;
        }
        self.served_bytes[queue] += length;
        if let Some(overdrawn) = self.served_bytes[queue].checked_sub(self.quantum_bytes[queue]) {
            self.served_bytes[queue] = overdrawn;
            self.spent |= 1 << queue;
        }
    }
}
