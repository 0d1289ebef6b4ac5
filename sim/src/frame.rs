//! An Ethernet frame without preamble or FCS, whose payload need not exist.

use roce_spec::wire::MIN_FRAME_BYTES;

#[derive(Clone, Debug, Default)]
pub struct Frame {
    /// The leading bytes. Those after them, up to `length`, are zero.
    head: Vec<u8>,
    length: u32,
    /// The receiving MAC finds a bad FCS.
    pub bad: bool,
}

impl Frame {
    pub fn new(bytes: Vec<u8>) -> Self {
        let length = u32::try_from(bytes.len()).unwrap_or(u32::MAX);
        Self::sparse(bytes, length)
    }

    /// A frame of `length` bytes that starts with `head` and goes on with zeros that are never stored.
    pub fn sparse(mut head: Vec<u8>, length: u32) -> Self {
        head.truncate(length as usize);
        Self { head, length, bad: false }
    }

    /// The frame as a MAC sends it: zeros bring it up to the shortest legal length.
    pub fn padded(mut self) -> Self {
        self.length = self.length.max(MIN_FRAME_BYTES);
        self
    }

    pub fn length(&self) -> u32 {
        self.length
    }

    /// The bytes that are stored.
    pub fn head(&self) -> &[u8] {
        &self.head
    }

    /// The first `count` bytes, which are stored from now on.
    pub fn head_mut(&mut self, count: usize) -> &mut [u8] {
        let count = count.min(self.length as usize);
        if self.head.len() < count {
            self.head.resize(count, 0);
        }
        &mut self.head[..count]
    }

    /// `N` bytes from `offset`. Past the stored bytes they are zero.
    #[inline]
    pub fn bytes_at<const N: usize>(&self, offset: usize) -> [u8; N] {
        let rest = self.head.get(offset..).unwrap_or_default();
        rest.first_chunk().copied().unwrap_or_else(|| {
            let mut bytes = [0; N];
            bytes[..rest.len()].copy_from_slice(rest);
            bytes
        })
    }

    pub fn to_vec(&self) -> Vec<u8> {
        let mut bytes = self.head.clone();
        bytes.resize(self.length as usize, 0);
        bytes
    }
}

impl PartialEq for Frame {
    fn eq(&self, other: &Self) -> bool {
        self.bad == other.bad && self.to_vec() == other.to_vec()
    }
}
