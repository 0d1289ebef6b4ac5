//! How a stored frame is changed on its way out, in terms of a program's values.

/// The steps are in the order that they are taken. Offsets and lengths are in bytes, and those after the shift are of
/// the shifted frame. A frame that ends up too short for Ethernet is padded with zeros.
#[derive(Clone, Debug, PartialEq)]
pub struct Deparser<T> {
    pub shift: Option<Shift<T>>,
    /// Of two that write the same byte, the later one wins.
    pub patches: Vec<Patch<T>>,
    pub checksums: Vec<ChecksumPatch<T>>,
    /// What is kept of the frame: at most all that the shift leaves.
    pub length: T,
}

/// Opens a gap for new bytes, or closes one over old ones.
#[derive(Clone, Debug, PartialEq)]
pub struct Shift<T> {
    /// The first byte that is not as it was. Patches must fill a gap.
    pub at: T,
    /// `most_inserted`, plus the bytes removed, less those inserted.
    pub amount: T,
    pub most_inserted: u32,
    pub most_removed: u32,
}

/// Writes up to 16 bytes.
#[derive(Clone, Debug, PartialEq)]
pub struct Patch<T> {
    pub bytes: u32,
    pub offset: T,
    /// The first byte is highest.
    pub value: T,
    /// A bit for each byte that is written, in the same order.
    pub mask: T,
}

/// Adds to an Internet checksum what a change has taken from the sum that it covers (RFC 1624).
#[derive(Clone, Debug, PartialEq)]
pub struct ChecksumPatch<T> {
    pub enable: T,
    /// An even number.
    pub offset: T,
    /// The ones' complement sum of the new words and the inverses of the old ones.
    pub difference: T,
    /// As in UDP, 0 stands for no checksum: it is left alone, and a result of 0 becomes 0xffff.
    pub is_optional: bool,
}

impl<T: Copy> Deparser<T> {
    /// One that changes no byte.
    pub fn of_length(length: T) -> Self {
        Self { shift: None, patches: Vec::new(), checksums: Vec::new(), length }
    }

    pub fn map<U>(&self, mut each: impl FnMut(T) -> U) -> Deparser<U> {
        let shift = self.shift.as_ref().map(|&Shift { at, amount, most_inserted, most_removed }| Shift {
            at: each(at),
            amount: each(amount),
            most_inserted,
            most_removed,
        });
        let patch = |&Patch { bytes, offset, value, mask }| Patch {
            bytes,
            offset: each(offset),
            value: each(value),
            mask: each(mask),
        };
        let patches = self.patches.iter().map(patch).collect();
        let checksum = |&ChecksumPatch { enable, offset, difference, is_optional }| ChecksumPatch {
            enable: each(enable),
            offset: each(offset),
            difference: each(difference),
            is_optional,
        };
        let checksums = self.checksums.iter().map(checksum).collect();
        Deparser { shift, patches, checksums, length: each(self.length) }
    }

    /// In the order in which [`Self::map`] takes them.
    pub fn values(&self) -> Vec<T> {
        let mut values = Vec::new();
        self.map(|value| values.push(value));
        values
    }

    /// The most bytes by which a frame grows.
    pub fn most_inserted(&self) -> u32 {
        self.shift.as_ref().map_or(0, |shift| shift.most_inserted)
    }

    pub fn most_removed(&self) -> u32 {
        self.shift.as_ref().map_or(0, |shift| shift.most_removed)
    }
}
