//! The frames inside a switch. Unlike in a slab, finding a frame's place reads nothing there, so it can be prefetched.

use super::match_action::Tagging;
use crate::frame::Frame;
use crate::parser::Headers;
use crate::prefetch::prefetch;
use std::ops::{Index, IndexMut};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Handle(u32);

/// A frame, from its arrival to the pick of its last copy. It just fills a line of the cache.
#[repr(align(64))]
#[derive(Default)]
pub(super) struct Packet {
    pub frame: Frame,
    pub headers: Headers,
    pub ingress_port: u8,
    pub lossless: bool,
    /// Those that are queued.
    pub copies: u8,
    pub tagging: Tagging,
}

const _: () = assert!(size_of::<Packet>() == 64);

/// Places are added so many at a time, and never move.
const BLOCK: usize = 32;
const KEPT_BLOCKS: usize = 4;

#[derive(Default)]
pub(super) struct Packets {
    #[allow(clippy::vec_box, reason = "growing copies nothing and leaves no hole")]
    blocks: Vec<Box<[Packet; BLOCK]>>,
    /// The last to be freed is the first to be used again, while it is still in the cache.
    free: Vec<Handle>,
}

impl Packets {
    /// What the next `insert` gives.
    pub fn next_handle(&self) -> Handle {
        self.free.last().copied().unwrap_or(Handle((BLOCK * self.blocks.len()) as u32))
    }

    #[inline(always)]
    pub fn insert(&mut self, frame: Frame, headers: Headers, ingress_port: usize) -> Handle {
        let handle = self.free.pop().unwrap_or_else(|| self.grow());
        let packet = &mut self[handle];
        (packet.frame, packet.headers, packet.ingress_port) = (frame, headers, ingress_port as u8);
        handle
    }

    /// The places that the next so many frames get.
    #[inline]
    pub fn prefetch_free(&self, count: usize) {
        self.free.iter().rev().take(count).for_each(|&handle| prefetch(Some(&self[handle])));
    }

    #[cold]
    fn grow(&mut self) -> Handle {
        let handle = self.next_handle();
        self.blocks.push(Box::default());
        self.free.extend((1..BLOCK as u32).rev().map(|place| Handle(handle.0 + place)));
        handle
    }

    /// The packet's other fields stay until the next `insert`.
    #[inline(always)]
    pub fn remove(&mut self, handle: Handle) -> Frame {
        self.free.push(handle);
        std::mem::take(&mut self[handle].frame)
    }

    /// Gives back the memory of a burst that has passed.
    pub fn trim(&mut self) {
        if self.blocks.len() > KEPT_BLOCKS && self.free.len() == BLOCK * self.blocks.len() {
            *self = Self::default();
        }
    }
}

impl Index<Handle> for Packets {
    type Output = Packet;

    #[inline(always)]
    fn index(&self, handle: Handle) -> &Packet {
        &self.blocks[handle.0 as usize / BLOCK][handle.0 as usize % BLOCK]
    }
}

impl IndexMut<Handle> for Packets {
    #[inline(always)]
    fn index_mut(&mut self, handle: Handle) -> &mut Packet {
        &mut self.blocks[handle.0 as usize / BLOCK][handle.0 as usize % BLOCK]
    }
}
