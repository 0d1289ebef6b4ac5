//! A flow cache: keeps what the program did with a frame, and applies it to the next one with the same headers.
//!
//! It covers untagged IPv4 without options, under a program that reads neither the time nor anything past the first
//! [`KEY_BYTES`], and patches no ICRC. Learning and the balancer's choice are still done for every frame. A frame that
//! touches an array is never cached, and the cache is flushed when something changes that an answer depended on.

use super::balancer::Request;
use super::values::Layout;
use super::{LaunchState, Verdict};
use crate::frame::Frame;
use crate::parser::{Headers, PLAIN_IP_OFFSET, PLAIN_PAYLOAD_OFFSET};
use crate::prefetch::{Recent, prefetch};
use crate::rewriter::Changes;
use roce_spec::headers::{Derived, Field, Header, Layer, ParserSettings, Source};
use roce_spec::program::Variable;
use roce_spec::time::Cycle;
use rustc_hash::FxHashMap;

const KEY_BYTES: usize = 40;
/// It starts afresh when it has this many, which just fill a hash table of 1,024 places.
const MAX_ENTRIES: usize = 896;

/// The first bytes of a frame.
pub(super) type Words = [u64; KEY_BYTES / 8];

/// All that the program can see of a frame.
#[derive(Clone, Copy, Eq)]
pub(super) struct Key {
    words: Words,
    rest: u64,
}

/// What the program did.
#[derive(Clone, Copy)]
pub(super) struct Entry {
    pub verdict: Verdict,
    /// The bits that it changed, before the checksums were patched.
    pub flipped: Words,
    pub changes: Changes,
    pub side_effects: SideEffects,
}

/// The state that the program used on its way.
#[derive(Clone, Copy, Default)]
pub(super) struct SideEffects {
    /// What it asked the balancer, and the port that it got.
    pub choice: Option<(Request, Option<u8>)>,
    pub learn_update: Option<LearnUpdate>,
    /// It looked up a table that learns.
    pub read_learned: bool,
    /// It did something that cannot be replayed from the cache.
    pub uncacheable: bool,
}

/// An entry that a frame refreshes.
#[derive(Clone, Copy)]
pub(super) struct LearnUpdate {
    pub table: u16,
    pub place: u32,
    pub data: u32,
}

/// What a write did to a table.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Change {
    None,
    /// A learned entry has other data, which only lookups notice.
    Data,
    Any,
}

#[derive(Clone)]
pub(super) struct FlowCache {
    /// `None` if the program sees more than a key holds.
    key_mask: Option<KeyMask>,
    entries: FxHashMap<Key, Entry>,
    recent: Recent,
    /// The ageing epoch and the hash seed that the entries are for.
    setting: (u32, u32),
    any_read_learned: bool,
    /// The first cycles in which every launch sees the last change of each kind.
    settled: Cycle,
    data_settled: Cycle,
}

#[derive(Clone, Copy)]
struct KeyMask {
    mask: Words,
    length_mask: u32,
    checks_sum: bool,
}

impl FlowCache {
    /// `layout` must have been used for the whole program.
    pub fn new(layout: &Layout, parser: &ParserSettings) -> Self {
        let (entries, setting) = Default::default();
        Self {
            key_mask: KeyMask::new(layout, parser),
            entries,
            recent: Recent::default(),
            setting,
            any_read_learned: false,
            settled: 0,
            data_settled: 0,
        }
    }

    /// `None` for a frame that it does not cover.
    #[inline]
    pub fn key(&self, port: usize, frame: &Frame, headers: &Headers) -> Option<Key> {
        let key_mask = self.key_mask.as_ref().filter(|_| headers.is_plain_ipv4(frame))?;
        let sums_right = key_mask.checks_sum && headers.field(frame, Field::Ipv4ChecksumOk) == 1;
        let flag = |field| headers.field(frame, field) as u64;
        let checks = flag(Field::EthSrcOk) << 2 | flag(Field::Ipv4LengthOk) << 1 | flag(Field::IpTruncated);
        let flags = u64::from(sums_right) << 3 | checks;
        Some(Key {
            words: zip(words(frame), key_mask.mask, |word, mask| word & mask),
            rest: u64::from(frame.length() & key_mask.length_mask) << 32 | (port as u64) << 4 | flags,
        })
    }

    /// Comes before every frame, covered or not.
    #[inline]
    pub fn begin(&mut self, now: LaunchState, hash_seed: u32) {
        if self.setting != (now.epoch, hash_seed) {
            self.setting = (now.epoch, hash_seed);
            self.note(now.cycle, Change::Any);
        }
    }

    #[inline]
    pub fn lookup(&mut self, key: &Key) -> Option<&Entry> {
        let (key, entry) = self.entries.get_key_value(key)?;
        self.recent.note(key, entry);
        Some(entry)
    }

    /// Asks for the entries that were used since the last call.
    #[inline]
    pub fn prefetch(&mut self) {
        prefetch(self.entries.keys().next());
        self.recent.prefetch(size_of::<(Key, Entry)>());
    }

    pub fn insert(&mut self, now: Cycle, key: Key, entry: Entry) {
        let SideEffects { uncacheable, read_learned, .. } = entry.side_effects;
        if uncacheable || now < self.settled || read_learned && now < self.data_settled {
            return;
        }
        if self.entries.len() == MAX_ENTRIES {
            self.flush();
        }
        self.any_read_learned |= read_learned;
        self.entries.insert(key, entry);
    }

    /// A table was written in cycle `now`. What is launched in the next cycle does not see that yet.
    #[inline]
    pub fn note(&mut self, now: Cycle, change: Change) {
        match change {
            Change::None => return,
            Change::Data => self.data_settled = now + 2,
            Change::Any => self.settled = now + 2,
        }
        if change == Change::Any || self.any_read_learned {
            self.flush();
        }
    }

    fn flush(&mut self) {
        self.entries.clear();
        self.any_read_learned = false;
    }

    /// From now on it covers no frame.
    #[cfg(test)]
    pub fn disable(&mut self) {
        self.key_mask = None;
    }
}

impl KeyMask {
    fn new(layout: &Layout, parser: &ParserSettings) -> Option<Self> {
        let mut mask = [0; KEY_BYTES];
        // These two decide which transport header is valid, and all that is derived from the fragment's place.
        let deciding = [Field::Ipv4Protocol.source(), Source::Bits { header: Header::Ipv4, first_bit: 50, bits: 14 }];
        for source in layout.fields.iter().map(|field| field.source()).chain(deciding) {
            let (offset, first_bit, bits) = match source {
                Source::UserValid(_) | Source::UserBits { .. } | Source::FrameByte(_) => return None,
                Source::Valid(header) | Source::Bits { header, .. } if header.layer() == Layer::Roce => return None,
                Source::Valid(_) => continue,
                Source::Bits { header, first_bit, bits } => match header {
                    Header::Ethernet => (0, first_bit, bits),
                    Header::Ipv4 => (PLAIN_IP_OFFSET, first_bit, bits),
                    _ if header.layer() == Layer::Transport => (PLAIN_PAYLOAD_OFFSET, first_bit, bits),
                    _ => continue,
                },
                Source::Derived(derived) => match derived {
                    Derived::IpDscp => (PLAIN_IP_OFFSET, 8, 6),
                    Derived::IpEcn => (PLAIN_IP_OFFSET, 14, 2),
                    // These are the same in all frames that it covers, or else in every key.
                    Derived::EthType | Derived::VlanCount | Derived::IpValid | Derived::Ipv6TooDeep => continue,
                    Derived::PayloadWord | Derived::IpTruncated | Derived::Ipv4ChecksumOk => continue,
                    Derived::EthSrcOk | Derived::Ipv4LengthOk => continue,
                    Derived::IpProtocol | Derived::IpFragment | Derived::IpLaterFragment => continue,
                },
            };
            for bit in first_bit..first_bit + bits {
                *mask.get_mut(offset + bit as usize / 8)? |= 0x80 >> (bit % 8);
            }
        }
        let is_cacheable = !layout.has_used(Variable::Time) && layout.program.egress.is_none();
        (is_cacheable && layout.program.fields_under_icrc(parser).is_empty()).then(|| Self {
            mask: words_of(&mask),
            length_mask: if layout.has_used(Variable::Length) { u32::MAX } else { 0 },
            checks_sum: layout.fields.contains(&Field::Ipv4ChecksumOk),
        })
    }
}

impl PartialEq for Key {
    /// The derived one calls `memcmp`.
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.words.iter().zip(other.words).fold(self.rest ^ other.rest, |bits, (own, other)| bits | own ^ other) == 0
    }
}

impl std::hash::Hash for Key {
    #[inline]
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        // Fields lie at either end of a word, and a product only carries upward.
        self.words.iter().for_each(|&word| state.write_u64(word ^ word >> 32));
        state.write_u64(self.rest);
    }
}

#[inline]
pub(super) fn words(frame: &Frame) -> Words {
    words_of(&frame.bytes_at(0))
}

/// The bits in which `frame` differs from what it was `before`.
pub(super) fn flipped(before: Words, frame: &Frame) -> Words {
    zip(before, words(frame), |old, new| old ^ new)
}

#[inline]
pub(super) fn flip(frame: &mut Frame, bits: &Words) {
    for (bytes, bits) in frame.head_mut(KEY_BYTES).as_chunks_mut().0.iter_mut().zip(bits) {
        *bytes = (u64::from_le_bytes(*bytes) ^ bits).to_le_bytes();
    }
}

#[inline]
fn words_of(bytes: &[u8; KEY_BYTES]) -> Words {
    std::array::from_fn(|index| u64::from_le_bytes(bytes.as_chunks().0[index]))
}

#[inline]
fn zip(left: Words, right: Words, operation: impl Fn(u64, u64) -> u64) -> Words {
    std::array::from_fn(|index| operation(left[index], right[index]))
}
