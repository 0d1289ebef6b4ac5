//! An array that takes memory only where it has been written, and shares that with its clones until it is written again.
//! Most of a fabric's table entries never are.

use std::sync::Arc;

const PAGE: usize = 8;

#[derive(Clone)]
pub(super) struct Pages<T>(Arc<Written<T>>);

#[derive(Clone)]
struct Written<T> {
    /// For each page, where it starts in `items`. All that are unwritten share the first.
    starts: Vec<u32>,
    items: Vec<T>,
}

impl<T: Copy + Default> Pages<T> {
    pub fn new(length: usize) -> Self {
        Self(Arc::new(Written { starts: vec![0; length.div_ceil(PAGE)], items: vec![T::default(); PAGE] }))
    }
}

impl<T> std::ops::Index<usize> for Pages<T> {
    type Output = T;

    #[inline]
    fn index(&self, index: usize) -> &T {
        &self.0.items[self.0.starts[index / PAGE] as usize + index % PAGE]
    }
}

impl<T: Copy> std::ops::IndexMut<usize> for Pages<T> {
    #[inline]
    fn index_mut(&mut self, index: usize) -> &mut T {
        let Written { starts, items } = Arc::make_mut(&mut self.0);
        let start = &mut starts[index / PAGE];
        if *start == 0 {
            *start = items.len() as u32;
            items.extend_from_within(..PAGE);
        }
        &mut items[*start as usize + index % PAGE]
    }
}
