//! One port's egress queues, with the cells and bytes that each holds.

use super::microbursts::Burst;
use super::packets::Handle;
use crate::prefetch::prefetch;
use roce_spec::time::Cycle;
use roce_spec::wire::MAX_PRIORITIES;
use std::collections::VecDeque;

#[derive(Default)]
pub(super) struct Queues {
    queues: [Queue; MAX_PRIORITIES],
    occupied: u8,
}

#[derive(Default)]
pub(super) struct Queue {
    frames: VecDeque<Handle>,
    /// When the scheduler first sees the frame that found the queue empty. It sees each later one by its turn.
    ready_from: Cycle,
    /// A frame counts from its admission to its release, which is after its pick.
    pub cells: u32,
    pub bytes: u32,
    /// The cycle after the last pick.
    pub picked_before: Cycle,
    pub burst: Burst,
}

impl Queue {
    #[inline]
    pub fn frames(&self) -> &VecDeque<Handle> {
        &self.frames
    }
}

impl Queues {
    #[inline]
    pub fn prefetch_mask(&self) {
        prefetch(Some(&self.occupied));
    }

    /// The mask of queues that hold a frame.
    #[inline]
    pub fn occupied(&self) -> u8 {
        self.occupied
    }

    #[inline]
    pub fn front(&self, queue: usize) -> Option<Handle> {
        self.queues[queue].frames.front().copied()
    }

    /// When the front frame of an occupied queue can first be picked.
    #[inline]
    pub fn ready_from(&self, queue: usize) -> Cycle {
        self.queues[queue].ready_from
    }

    /// Says whether the queue was empty.
    #[inline]
    pub fn push(&mut self, queue: usize, handle: Handle, ready: Cycle) -> bool {
        let state = &mut self.queues[queue];
        let was_empty = state.frames.is_empty();
        if was_empty {
            state.ready_from = ready;
        }
        state.frames.push_back(handle);
        self.occupied |= 1 << queue;
        was_empty
    }

    #[inline]
    pub fn pop(&mut self, now: Cycle, queue: usize) -> Option<Handle> {
        let state = &mut self.queues[queue];
        let handle = state.frames.pop_front()?;
        prefetch(state.frames.get(16));
        state.picked_before = now + 1;
        self.occupied &= !(u8::from(state.frames.is_empty()) << queue);
        Some(handle)
    }
}

impl std::ops::Index<usize> for Queues {
    type Output = Queue;

    #[inline]
    fn index(&self, queue: usize) -> &Queue {
        &self.queues[queue]
    }
}

impl std::ops::IndexMut<usize> for Queues {
    #[inline]
    fn index_mut(&mut self, queue: usize) -> &mut Queue {
        &mut self.queues[queue]
    }
}
