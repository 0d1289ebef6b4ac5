//! Slices and concatenations, which cost no logic. Each value has one form, so equal ones are the same wire.

use crate::facts::Facts;
use crate::graph::{Graph, MAX_BITS, Op, Wire};

impl Graph {
    pub fn slice(&self, whole: Wire, low: u32, bits: u32) -> Wire {
        let all = self.bits(whole);
        assert!(low + bits <= all, "a slice lies within its value");
        match self.op(whole) {
            _ if bits == all => whole,
            _ if bits == 0 => self.constant(0, 0),
            Op::Constant(value) => self.constant(bits, value >> low),
            Op::Slice(source, start) => self.slice(source, start + low, bits),
            Op::Concat(parts) => {
                let (mut end, mut pieces) = (0, Vec::new());
                for part in parts {
                    let start = end;
                    end += self.bits(part);
                    let (from, to) = (start.max(low), end.min(low + bits));
                    pieces.extend((from < to).then(|| self.slice(part, from - start, to - from)));
                }
                self.concat(&pieces)
            }
            _ if all > MAX_BITS => self.node(Op::Slice(whole, low), bits, Facts::any(bits)),
            _ => match self.facts(whole).slice(low, bits) {
                facts if facts.varying() == 0 => self.constant(bits, facts.set),
                facts => self.node(Op::Slice(whole, low), bits, facts),
            },
        }
    }

    pub fn bit(&self, whole: Wire, index: u32) -> Wire {
        self.slice(whole, index, 1)
    }

    /// The lowest part first.
    pub fn concat(&self, parts: &[Wire]) -> Wire {
        let mut flat: Vec<Wire> = Vec::new();
        for &part in parts.iter().filter(|&&part| self.bits(part) > 0) {
            for piece in if let Op::Concat(pieces) = self.op(part) { pieces } else { vec![part] } {
                match flat.last_mut().and_then(|last| Some((self.continued(*last, piece)?, last))) {
                    Some((joined, last)) => *last = joined,
                    None => flat.push(piece),
                }
            }
        }
        let (mut bits, mut facts) = (0, Facts::any(0));
        for &part in &flat {
            facts = if bits < MAX_BITS { facts.joined(self.facts(part), bits) } else { facts };
            bits += self.bits(part);
        }
        match flat[..] {
            [] => self.constant(0, 0),
            [only] => only,
            _ => self.node(Op::Concat(flat), bits, facts),
        }
    }

    /// The highest part first, as on the wire.
    pub fn concat_big_endian(&self, parts: &[Wire]) -> Wire {
        self.concat(&Vec::from_iter(parts.iter().rev().copied()))
    }

    /// One node for two neighbours, if there is one.
    fn continued(&self, low: Wire, high: Wire) -> Option<Wire> {
        let (low_bits, bits) = (self.bits(low), self.bits(low) + self.bits(high));
        match (self.op(low), self.op(high)) {
            (Op::Constant(low), Op::Constant(high)) if bits <= MAX_BITS => {
                Some(self.constant(bits, high << low_bits | low))
            }
            (Op::Slice(source, start), Op::Slice(other, next)) if source == other && start + low_bits == next => {
                Some(self.slice(source, start, bits))
            }
            _ => None,
        }
    }

    /// Cut, or extended with zeros.
    pub fn resize(&self, wire: Wire, bits: u32) -> Wire {
        match bits.checked_sub(self.bits(wire)) {
            None | Some(0) => self.slice(wire, 0, bits),
            Some(more) => self.concat(&[wire, self.constant(more, 0)]),
        }
    }

    /// Cut, or extended with its sign.
    pub fn resize_signed(&self, wire: Wire, bits: u32) -> Wire {
        match bits.checked_sub(self.bits(wire)) {
            None | Some(0) => self.slice(wire, 0, bits),
            Some(more) => self.concat(&[wire, self.repeat(self.sign(wire), more)]),
        }
    }

    pub fn sign(&self, wire: Wire) -> Wire {
        self.bits(wire).checked_sub(1).map_or_else(|| self.flag(false), |top| self.bit(wire, top))
    }

    pub fn repeat(&self, wire: Wire, count: u32) -> Wire {
        self.concat(&vec![wire; count as usize])
    }

    /// In pieces of `bits` bits from the lowest on. The last may be shorter.
    pub fn chunks(&self, wire: Wire, bits: u32) -> Vec<Wire> {
        let all = self.bits(wire);
        (0..all).step_by(bits as usize).map(|low| self.slice(wire, low, bits.min(all - low))).collect()
    }
}
