//! Hints to the processor's cache. A fabric holds far more frames than the cache does, and waiting for them is most of
//! a run's time unless each is asked for a step before it is needed. No hint changes any result.

use prefetch_index::prefetch_index;
use std::collections::VecDeque;

const LINE_BYTES: usize = 64;

/// Asks for the start of `item`, if there is one.
#[inline(always)]
pub fn prefetch<T>(item: Option<&T>) {
    if let Some(item) = item {
        prefetch_index(std::slice::from_ref(item), 0);
    }
}

/// Asks for all of `item`.
#[inline(always)]
pub fn prefetch_whole<T>(item: &T) {
    prefetch_all(std::slice::from_ref(item));
}

/// Asks for all of `items`.
#[inline(always)]
pub fn prefetch_all<T>(items: &[T]) {
    prefetch_bytes(items.as_ptr().addr(), size_of_val(items));
}

/// Asks for the first `count` places of a ring buffer, or for those that it will use next if it is empty.
#[inline(always)]
pub fn prefetch_front<T>(ring: &VecDeque<T>, count: usize) {
    prefetch_bytes(ring.as_slices().0.as_ptr().addr(), count.min(ring.capacity()) * size_of::<T>());
}

#[inline(always)]
fn prefetch_bytes(start: usize, bytes: usize) {
    // A hint takes any address, so it counts from an empty slice of bytes.
    let base: &[u8] = &[];
    for line in (start & !(LINE_BYTES - 1)..start + bytes).step_by(LINE_BYTES) {
        prefetch_index(base, line.wrapping_sub(base.as_ptr().addr()));
    }
}

/// Asks for the bytes that headers take, which may lie in two lines of the cache.
#[inline(always)]
pub fn prefetch_headers(bytes: &[u8]) {
    prefetch_index(bytes, 0);
    prefetch_index(bytes, 57);
}

/// The addresses of some entries of a map that were used lately, and are likely to be used again.
#[derive(Clone)]
pub(crate) struct Recent {
    /// By a hash of the address.
    addresses: [usize; 64],
    used: u64,
}

impl Default for Recent {
    fn default() -> Self {
        Self { addresses: [0; 64], used: 0 }
    }
}

impl Recent {
    #[inline(always)]
    pub fn note<K, V>(&mut self, key: &K, value: &V) {
        let address = std::ptr::from_ref(key).addr().min(std::ptr::from_ref(value).addr());
        let place = address / size_of::<(K, V)>() % self.addresses.len();
        (self.addresses[place], self.used) = (address, self.used | 1 << place);
    }

    /// Asks for so many `bytes` of each, and forgets them.
    #[inline]
    pub fn prefetch(&mut self, bytes: usize) {
        while self.used != 0 {
            prefetch_bytes(self.addresses[self.used.trailing_zeros() as usize], bytes);
            self.used &= self.used - 1;
        }
    }
}
