//! Nodes that only move bits: slices, concatenations and constant shifts.

use num_bigint::BigUint;

use super::{Graph, Id, Node, mask};

impl Graph {
    pub fn slice(&mut self, of: Id, low: u32, width: u32) -> Id {
        if width == self.width(of) {
            return of;
        }
        match self.node(of) {
            Node::Literal { value, .. } => self.literal(width, value >> low),
            &Node::Slice { of, low: base } => self.slice(of, base + low, width),
            Node::Concat(_) => {
                let pieces: Vec<_> = self
                    .placed_parts(of)
                    .filter_map(|(start, part)| {
                        let (from, to) = (low.max(start), (low + width).min(start + self.width(part)));
                        (from < to).then(|| (part, from - start, to - from))
                    })
                    .collect();
                let parts: Vec<_> = pieces.into_iter().map(|(part, low, width)| self.slice(part, low, width)).collect();
                self.concat(&parts)
            }
            _ => self.add(Node::Slice { of, low }, width),
        }
    }

    /// The parts of a concatenation, each with its lowest bit. Any other node is its own only part.
    fn placed_parts(&self, id: Id) -> impl Iterator<Item = (u32, Id)> {
        let (parts, whole) = match self.node(id) {
            Node::Concat(parts) => (parts.as_slice(), None),
            _ => (&[][..], Some(id)),
        };
        parts.iter().copied().chain(whole).scan(0, |next, part| {
            let start = *next;
            *next += self.width(part);
            Some((start, part))
        })
    }

    /// Joins one or more parts, least significant first.
    pub fn concat(&mut self, parts: &[Id]) -> Id {
        let flat: Vec<Id> = parts.iter().flat_map(|&part| self.placed_parts(part)).map(|(_, part)| part).collect();
        let mut joined: Vec<Id> = Vec::with_capacity(flat.len());
        for part in flat {
            let merged = joined.last().and_then(|&below| self.merge(below, part));
            if merged.is_some() {
                joined.pop();
            }
            joined.push(merged.unwrap_or(part));
        }
        if let [only] = joined[..] {
            return only;
        }
        let width = joined.iter().map(|&part| self.width(part)).sum();
        self.add(Node::Concat(joined), width)
    }

    /// Two neighbouring parts as one, if they are both numbers or one run of bits.
    fn merge(&mut self, below: Id, above: Id) -> Option<Id> {
        let (split, width) = (self.width(below), self.width(below) + self.width(above));
        match (self.node(below), self.node(above)) {
            (Node::Literal { value: low, .. }, Node::Literal { value: high, .. }) => {
                Some(self.literal(width, low | (high << split)))
            }
            (&Node::Slice { of, low }, &Node::Slice { of: other, low: next }) if of == other && low + split == next => {
                Some(self.slice(of, low, width))
            }
            _ => None,
        }
    }

    /// Zero-extends or truncates.
    pub fn resize(&mut self, of: Id, width: u32) -> Id {
        if width <= self.width(of) {
            return self.slice(of, 0, width);
        }
        let padding = self.zero(width - self.width(of));
        self.concat(&[of, padding])
    }

    /// `whole` with `part` in place of the bits from `low` up.
    pub fn splice(&mut self, whole: Id, low: u32, part: Id) -> Id {
        let (end, width) = (low + self.width(part), self.width(whole));
        let below = (low > 0).then(|| self.slice(whole, 0, low));
        let above = (end < width).then(|| self.slice(whole, end, width - end));
        self.concat(&[below, Some(part), above].into_iter().flatten().collect::<Vec<_>>())
    }

    pub fn shift_left_by(&mut self, of: Id, amount: u32) -> Id {
        let width = self.width(of);
        let zero = self.zero(width);
        if amount >= width {
            return zero;
        }
        let kept = self.slice(of, 0, width - amount);
        self.splice(zero, amount, kept)
    }

    pub fn shift_right_by(&mut self, of: Id, amount: u32) -> Id {
        let width = self.width(of);
        if amount >= width {
            return self.zero(width);
        }
        let kept = self.slice(of, amount, width - amount);
        self.resize(kept, width)
    }

    /// The OR of operands as a concatenation, if no two of them can have the same bit set.
    pub(super) fn disjoint_union(&mut self, operands: &[Id]) -> Option<Id> {
        if !operands.iter().all(|&id| matches!(self.node(id), Node::Concat(_))) {
            return None;
        }
        let mut placed: Vec<_> =
            operands.iter().flat_map(|&id| self.placed_parts(id)).filter(|&(_, part)| !self.is_zero(part)).collect();
        placed.sort_unstable();
        let (mut parts, mut next) = (Vec::new(), 0);
        for (start, part) in placed {
            if start.checked_sub(next)? > 0 {
                parts.push(self.zero(start - next));
            }
            parts.push(part);
            next = start + self.width(part);
        }
        let union = self.concat(&parts);
        Some(self.resize(union, self.width(operands[0])))
    }

    /// The least and greatest values that a node's constant bits allow.
    pub(super) fn range(&self, id: Id) -> (BigUint, BigUint) {
        let (mut least, mut greatest) = (BigUint::ZERO, BigUint::ZERO);
        for (start, part) in self.placed_parts(id) {
            match self.value(part) {
                Some(value) => {
                    least |= value << start;
                    greatest |= value << start;
                }
                None => greatest |= mask(self.width(part)) << start,
            }
        }
        (least, greatest)
    }
}
