//! Logic, arithmetic and comparisons, with the folds that keep constants out of the Verilog.

use num_bigint::BigUint;
use rustc_hash::FxHashSet;

use super::{Gate, Graph, Id, Node, Op, index_width, mask};

/// Verilator 5.006 gives wrong results for some very large shifts, so a wider amount has its high bits tested apart.
const MAX_SHIFT_WIDTH: u32 = 16;

impl Graph {
    pub fn not(&mut self, of: Id) -> Id {
        let width = self.width(of);
        match self.node(of) {
            Node::Literal { value, .. } => self.literal(width, value ^ mask(width)),
            Node::Not(inner) => *inner,
            _ => self.add(Node::Not(of), width),
        }
    }

    pub fn reduce(&mut self, gate: Gate, of: Id) -> Id {
        let width = self.width(of);
        match self.node(of) {
            _ if width == 1 => of,
            Node::Literal { value, .. } => {
                let set = value.count_ones();
                let result = match gate {
                    Gate::And => set == u64::from(width),
                    Gate::Or => set > 0,
                    Gate::Xor => set % 2 == 1,
                };
                self.literal(1, result)
            }
            Node::Concat(parts) if parts.iter().any(|&part| self.value(part).is_some()) => {
                let (fixed, varying): (Vec<Id>, Vec<Id>) = parts.iter().partition(|&&part| self.value(part).is_some());
                let halves = [fixed, varying].map(|parts| {
                    let half = self.concat(&parts);
                    self.reduce(gate, half)
                });
                self.bitwise(gate, &halves)
            }
            _ => self.add(Node::Reduce(gate, of), 1),
        }
    }

    /// One gate over one or more operands of equal width.
    pub fn bitwise(&mut self, gate: Gate, operands: &[Id]) -> Id {
        let width = self.width(operands[0]);
        let (fixed, varying): (Vec<Id>, Vec<Id>) = operands.iter().partition(|&&id| self.value(id).is_some());
        let mut kept = without_repeats(gate, varying);
        if gate != Gate::Xor && self.holds_complements(&kept) {
            return if gate == Gate::And { self.zero(width) } else { self.ones(width) };
        }
        if let Some(constant) = fixed.into_iter().reduce(|a, b| self.fold_gate(gate, a, b)) {
            match (gate, self.is_zero(constant), self.is_ones(constant)) {
                _ if kept.is_empty() => return constant,
                (Gate::And, true, _) | (Gate::Or, _, true) => return constant,
                (Gate::And, _, true) | (Gate::Or | Gate::Xor, true, _) => {}
                (Gate::Xor, _, true) => {
                    let rest = self.bitwise(gate, &kept);
                    return self.not(rest);
                }
                _ => kept.push(constant),
            }
        }
        match kept[..] {
            [] => self.zero(width),
            [only] => only,
            _ => {
                let union = if gate == Gate::Or { self.disjoint_union(&kept) } else { None };
                union.unwrap_or_else(|| self.add(Node::Bitwise(gate, kept), width))
            }
        }
    }

    fn holds_complements(&self, operands: &[Id]) -> bool {
        operands.iter().any(|&id| matches!(self.node(id), Node::Not(inner) if operands.contains(inner)))
    }

    fn fold_gate(&mut self, gate: Gate, a: Id, b: Id) -> Id {
        let (Some(x), Some(y)) = (self.value(a), self.value(b)) else { unreachable!("both are literals") };
        let value = match gate {
            Gate::And => x & y,
            Gate::Or => x | y,
            Gate::Xor => x ^ y,
        };
        self.literal(self.width(a), value)
    }

    pub fn binary(&mut self, op: Op, a: Id, b: Id) -> Id {
        let width = match op {
            Op::Add | Op::Sub | Op::Shl | Op::Shr => self.width(a),
            Op::Mul => self.width(a) + self.width(b),
            _ => 1,
        };
        let folded = match op {
            Op::Add | Op::Sub | Op::Mul => self.fold_arithmetic(op, a, b, width),
            Op::Shl | Op::Shr => self.fold_shift(op, a, b),
            _ => self.fold_comparison(op, a, b),
        };
        folded.unwrap_or_else(|| self.add(Node::Binary(op, a, b), width))
    }

    fn fold_arithmetic(&mut self, op: Op, a: Id, b: Id, width: u32) -> Option<Id> {
        Some(match (op, self.value(a), self.value(b)) {
            (Op::Add, Some(x), Some(y)) => self.literal(width, x + y),
            (Op::Sub, Some(x), Some(y)) => self.literal(width, x + mask(width) + 1u8 - y),
            (Op::Mul, Some(x), Some(y)) => self.literal(width, x * y),
            (Op::Add | Op::Sub, ..) if self.is_zero(b) => a,
            (Op::Add, ..) if self.is_zero(a) => b,
            (Op::Sub, ..) if a == b => self.zero(width),
            (Op::Mul, ..) if self.is_zero(a) || self.is_zero(b) => self.zero(width),
            _ => return None,
        })
    }

    fn fold_shift(&mut self, op: Op, of: Id, amount: Id) -> Option<Id> {
        if self.is_zero(of) || self.range(amount).0 >= self.width(of).into() {
            return Some(self.zero(self.width(of)));
        }
        let needed = index_width(self.width(of).into());
        if self.value(amount).is_none() && self.width(amount) > needed.max(MAX_SHIFT_WIDTH) {
            let (low, beyond) = self.split_position(amount, needed);
            let (zero, shifted) = (self.zero(self.width(of)), self.binary(op, of, low));
            return Some(self.mux(beyond, zero, shifted));
        }
        let amount = u32::try_from(self.value(amount)?).ok()?;
        Some(if op == Op::Shl { self.shift_left_by(of, amount) } else { self.shift_right_by(of, amount) })
    }

    fn fold_comparison(&mut self, op: Op, a: Id, b: Id) -> Option<Id> {
        if let Some(result) = self.known_comparison(op, a, b) {
            return Some(self.literal(1, result));
        }
        let is_bit_test = self.width(a) == 1 && matches!(op, Op::Eq | Op::Ne) && self.value(b).is_some();
        is_bit_test.then(|| if (op == Op::Eq) == self.is_zero(b) { self.not(a) } else { a })
    }

    pub(super) fn known_comparison(&self, op: Op, a: Id, b: Id) -> Option<bool> {
        if self.same(a, b) {
            return Some(matches!(op, Op::Eq | Op::Le | Op::Ge));
        }
        let (a, b) = (self.range(a), self.range(b));
        match op {
            Op::Lt => known_less(&a, &b),
            Op::Gt => known_less(&b, &a),
            Op::Ge => known_less(&a, &b).map(|less| !less),
            Op::Le => known_less(&b, &a).map(|greater| !greater),
            _ => (a.1 < b.0 || b.1 < a.0).then_some(op == Op::Ne),
        }
    }
}

/// Whether every value of range `a` is below every value of range `b`, or none is.
fn known_less(a: &(BigUint, BigUint), b: &(BigUint, BigUint)) -> Option<bool> {
    if a.1 < b.0 { Some(true) } else { (a.0 >= b.1).then_some(false) }
}

/// Drops repeated operands, which under XOR cancel in pairs.
fn without_repeats(gate: Gate, mut operands: Vec<Id>) -> Vec<Id> {
    let mut wanted = FxHashSet::default();
    for &id in &operands {
        if !wanted.insert(id) && gate == Gate::Xor {
            wanted.remove(&id);
        }
    }
    operands.retain(|id| wanted.remove(id));
    operands
}
