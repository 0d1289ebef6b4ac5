//! An Ethernet frame without preamble or FCS, whose payload need not exist.

use roce_spec::wire::MIN_FRAME_BYTES;

/// Headers alone fit in this, and so travel inside the frame, with no allocation and no pointer to follow.
const SHORT_BYTES: usize = 72;

#[derive(Clone, Debug, Default)]
pub struct Frame {
    /// The leading bytes. Those after them, up to `length`, are zero.
    head: Head,
    length: u32,
    /// The receiving MAC finds a bad FCS.
    pub bad: bool,
}

#[derive(Clone, Debug)]
enum Head {
    /// The bytes from `stored` on are zero.
    Short {
        bytes: [u8; SHORT_BYTES],
        stored: u32,
    },
    Long(Vec<u8>),
}

impl Default for Head {
    fn default() -> Self {
        Self::Short { bytes: [0; SHORT_BYTES], stored: 0 }
    }
}

impl Frame {
    pub fn new(bytes: Vec<u8>) -> Self {
        let length = u32::try_from(bytes.len()).unwrap_or(u32::MAX);
        Self::sparse(bytes, length)
    }

    /// A frame of `length` bytes that starts with `head` and goes on with zeros that are never stored.
    pub fn sparse(mut head: Vec<u8>, length: u32) -> Self {
        head.truncate(length as usize);
        Self { head: Head::Long(head), length, bad: false }
    }

    /// The same without an allocation, from the first `stored` bytes of `buffer`. Its other bytes must be zero.
    #[inline]
    pub(crate) fn of_headers<const N: usize>(buffer: &[u8; N], stored: usize, length: u32) -> Self {
        debug_assert!(stored <= length as usize && buffer[stored..].iter().all(|&byte| byte == 0));
        let mut bytes = [0; SHORT_BYTES];
        bytes[..N].copy_from_slice(buffer);
        Self { head: Head::Short { bytes, stored: stored as u32 }, length, bad: false }
    }

    /// The frame as a MAC sends it: zeros bring it up to the shortest legal length.
    #[inline]
    pub fn padded(mut self) -> Self {
        self.length = self.length.max(MIN_FRAME_BYTES);
        self
    }

    #[inline]
    pub fn length(&self) -> u32 {
        self.length
    }

    /// The bytes that are stored.
    #[inline]
    pub fn head(&self) -> &[u8] {
        match &self.head {
            Head::Short { bytes, stored } => &bytes[..*stored as usize],
            Head::Long(bytes) => bytes,
        }
    }

    /// The first `count` bytes, which are stored from now on.
    #[inline]
    pub fn head_mut(&mut self, count: usize) -> &mut [u8] {
        let count = count.min(self.length as usize);
        if self.head().len() < count {
            self.store(count);
        }
        match &mut self.head {
            Head::Short { bytes, .. } => &mut bytes[..count],
            Head::Long(bytes) => &mut bytes[..count],
        }
    }

    #[cold]
    fn store(&mut self, count: usize) {
        let mut bytes = self.head().to_vec();
        bytes.resize(count, 0);
        self.head = Head::Long(bytes);
    }

    /// `N` bytes from `offset`. Past the stored bytes they are zero.
    #[inline(always)]
    pub fn bytes_at<const N: usize>(&self, offset: usize) -> [u8; N] {
        if let Head::Short { bytes, .. } = &self.head
            && let Some(bytes) = bytes.get(offset..).and_then(<[u8]>::first_chunk)
        {
            return *bytes;
        }
        self.any_bytes_at(offset)
    }

    #[inline(never)]
    fn any_bytes_at<const N: usize>(&self, offset: usize) -> [u8; N] {
        let rest = self.head().get(offset..).unwrap_or_default();
        rest.first_chunk().copied().unwrap_or_else(|| {
            let mut bytes = [0; N];
            bytes[..rest.len()].copy_from_slice(rest);
            bytes
        })
    }

    pub fn to_vec(&self) -> Vec<u8> {
        let mut bytes = self.head().to_vec();
        bytes.resize(self.length as usize, 0);
        bytes
    }
}

impl PartialEq for Frame {
    fn eq(&self, other: &Self) -> bool {
        self.bad == other.bad && self.to_vec() == other.to_vec()
    }
}
