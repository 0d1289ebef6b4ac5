//! An Ethernet frame without preamble or FCS, whose payload need not exist.

use roce_spec::wire::MIN_FRAME_BYTES;
use std::num::NonZeroU16;

/// The bytes stay in one place while the frame goes from list to list, so moving it is cheap.
#[derive(Clone, Debug, Default)]
pub struct Frame {
    /// The leading bytes. Those after them, up to `length`, are zero.
    head: Box<[u8]>,
    length: u32,
    captured: Option<NonZeroU16>,
    /// The receiving MAC finds a bad FCS.
    pub bad: bool,
}

impl Frame {
    pub fn new(bytes: Vec<u8>) -> Self {
        let length = u32::try_from(bytes.len()).unwrap_or(u32::MAX);
        Self::sparse(bytes, length)
    }

    /// A frame of `length` bytes that starts with `head` and goes on with zeros that are never stored.
    #[inline]
    pub fn sparse(mut head: Vec<u8>, length: u32) -> Self {
        head.truncate(length as usize);
        Self { head: head.into_boxed_slice(), length, captured: None, bad: false }
    }

    /// The frame as a MAC sends it: zeros bring it up to the shortest legal length.
    #[inline]
    pub fn padded(mut self) -> Self {
        self.length = self.length.max(MIN_FRAME_BYTES);
        self
    }

    /// Keeps only its first `length` bytes.
    pub fn truncate(&mut self, length: u32) {
        let captured = self.captured();
        *self = Self { bad: self.bad, ..Self::sparse(std::mem::take(&mut self.head).into(), length) };
        self.set_captured(captured);
    }

    #[inline]
    pub fn length(&self) -> u32 {
        self.length
    }

    /// How many of its bytes are known, if a capture's snap length has cut it. The rest are made up.
    #[inline]
    pub fn captured(&self) -> Option<u32> {
        self.captured.map(|bytes| bytes.get().into())
    }

    #[inline]
    pub fn set_captured(&mut self, bytes: Option<u32>) {
        let bytes = bytes.filter(|&bytes| bytes < self.length);
        self.captured = bytes.and_then(|bytes| NonZeroU16::new(bytes.try_into().unwrap_or(u16::MAX)));
    }

    /// The bytes that are stored.
    #[inline]
    pub fn head(&self) -> &[u8] {
        &self.head
    }

    /// The first `count` bytes, which are stored from now on.
    #[inline]
    pub fn head_mut(&mut self, count: usize) -> &mut [u8] {
        let count = count.min(self.length as usize);
        if self.head.len() < count {
            self.store(count);
        }
        &mut self.head[..count]
    }

    #[cold]
    fn store(&mut self, count: usize) {
        let mut bytes = std::mem::take(&mut self.head).into_vec();
        bytes.resize(count, 0);
        self.head = bytes.into_boxed_slice();
    }

    /// `N` bytes from `offset`. Past the stored bytes they are zero.
    #[inline(always)]
    pub fn bytes_at<const N: usize>(&self, offset: usize) -> [u8; N] {
        match self.head.get(offset..).and_then(<[u8]>::first_chunk) {
            Some(bytes) => *bytes,
            None => zero_extended(self.head.get(offset..).unwrap_or_default()),
        }
    }

    pub fn to_vec(&self) -> Vec<u8> {
        let mut bytes = self.head().to_vec();
        bytes.resize(self.length as usize, 0);
        bytes
    }
}

#[cold]
fn zero_extended<const N: usize>(start: &[u8]) -> [u8; N] {
    let mut bytes = [0; N];
    bytes[..start.len()].copy_from_slice(start);
    bytes
}

impl PartialEq for Frame {
    fn eq(&self, other: &Self) -> bool {
        (self.bad, self.captured) == (other.bad, other.captured) && self.to_vec() == other.to_vec()
    }
}
