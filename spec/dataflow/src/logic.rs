//! Bitwise operators, equality and multiplexers. The operands of each have one width.

use crate::facts::{Facts, ones};
use crate::graph::{Graph, MAX_BITS, Op, Wire};
use crate::operator::Operator;

/// Combines `values` as a balanced tree, which keeps paths short.
pub(crate) fn tree(values: &[Wire], combine: &dyn Fn(Wire, Wire) -> Wire) -> Option<Wire> {
    let (low, high) = values.split_at(values.len() / 2);
    if low.is_empty() { high.first().copied() } else { Some(combine(tree(low, combine)?, tree(high, combine)?)) }
}

impl Graph {
    fn each_chunk(&self, a: Wire, b: Wire, operation: &dyn Fn(Wire, Wire) -> Wire) -> Vec<Wire> {
        let pairs = self.chunks(a, MAX_BITS).into_iter().zip(self.chunks(b, MAX_BITS));
        pairs.map(|(a, b)| operation(a, b)).collect()
    }

    /// A constant goes on the right, and else the older wire on the left.
    pub(crate) fn ordered(&self, a: Wire, b: Wire) -> (Wire, Wire) {
        assert_eq!(self.bits(a), self.bits(b), "operands have one width");
        if (self.value(a).is_some(), a) < (self.value(b).is_some(), b) { (a, b) } else { (b, a) }
    }

    fn operands_of(&self, wire: Wire, wanted: Operator) -> Option<[Wire; 2]> {
        match self.op(wire) {
            Op::Binary(a, operator, b) if operator == wanted && self.bits(a) == self.bits(wire) => Some([a, b]),
            _ => None,
        }
    }

    /// The wire that this one is the inverse of.
    fn inverted(&self, wire: Wire) -> Option<Wire> {
        let [source, mask] = self.operands_of(wire, Operator::Xor)?;
        (self.value(mask) == Some(ones(self.bits(wire)))).then_some(source)
    }

    fn are_opposite(&self, a: Wire, b: Wire) -> bool {
        self.inverted(a) == Some(b) || self.inverted(b) == Some(a)
    }

    pub fn not(&self, wire: Wire) -> Wire {
        let invert = |chunk| self.xor(chunk, self.constant(self.bits(chunk), u128::MAX));
        self.concat(&Vec::from_iter(self.chunks(wire, MAX_BITS).into_iter().map(invert)))
    }

    pub fn and(&self, a: Wire, b: Wire) -> Wire {
        let ((a, b), bits) = (self.ordered(a, b), self.bits(a));
        if bits > MAX_BITS {
            return self.concat(&self.each_chunk(a, b, &|a, b| self.and(a, b)));
        }
        let (x, y, factors) = (self.facts(a), self.facts(b), self.operands_of(b, Operator::And));
        if a == b || x.possible & !y.set == 0 {
            a
        } else if y.possible & !x.set == 0 || factors.is_some_and(|factors| factors.contains(&a)) {
            b
        } else if factors.into_iter().flatten().chain([b]).any(|factor| self.are_opposite(a, factor)) {
            self.constant(bits, 0)
        } else {
            self.operation(
                Op::Binary(a, Operator::And, b),
                bits,
                Facts::of_bits(x.set & y.set, x.possible & y.possible),
            )
        }
    }

    pub fn or(&self, a: Wire, b: Wire) -> Wire {
        let ((a, b), bits) = (self.ordered(a, b), self.bits(a));
        if bits > MAX_BITS {
            return self.concat(&self.each_chunk(a, b, &|a, b| self.or(a, b)));
        }
        let (x, y) = (self.facts(a), self.facts(b));
        if a == b || y.possible & !x.set == 0 {
            a
        } else if x.possible & !y.set == 0 {
            b
        } else if self.are_opposite(a, b) {
            self.constant(bits, u128::MAX)
        } else if let Some(common) = self.common_factor(a, b) {
            common
        } else {
            self.operation(Op::Binary(a, Operator::Or, b), bits, Facts::of_bits(x.set | y.set, x.possible | y.possible))
        }
    }

    /// The `g` of `g & c` and `g & !c`, which are the conditions of two branches that meet again.
    fn common_factor(&self, a: Wire, b: Wire) -> Option<Wire> {
        let ([p, q], [r, s]) = (self.operands_of(a, Operator::And)?, self.operands_of(b, Operator::And)?);
        let ways = [(p, q, r, s), (p, q, s, r), (q, p, r, s), (q, p, s, r)];
        ways.into_iter().find(|&(g, c, h, d)| g == h && self.are_opposite(c, d)).map(|(g, ..)| g)
    }

    pub fn xor(&self, a: Wire, b: Wire) -> Wire {
        let ((a, b), bits) = (self.ordered(a, b), self.bits(a));
        if bits > MAX_BITS {
            return self.concat(&self.each_chunk(a, b, &|a, b| self.xor(a, b)));
        }
        let (x, y) = (self.facts(a), self.facts(b));
        match (self.inverted(a), self.value(b)) {
            _ if a == b => self.constant(bits, 0),
            (_, Some(0)) => a,
            (Some(source), Some(mask)) if mask == ones(bits) => source,
            _ => {
                let (varying, fixed) = (x.varying() | y.varying(), x.set ^ y.set);
                self.operation(Op::Binary(a, Operator::Xor, b), bits, Facts::of_bits(fixed & !varying, fixed | varying))
            }
        }
    }

    /// Whether all of these flags are 1.
    pub fn all(&self, flags: &[Wire]) -> Wire {
        tree(flags, &|a, b| self.and(a, b)).unwrap_or_else(|| self.flag(true))
    }

    pub fn any(&self, flags: &[Wire]) -> Wire {
        tree(flags, &|a, b| self.or(a, b)).unwrap_or_else(|| self.flag(false))
    }

    pub fn equal(&self, a: Wire, b: Wire) -> Wire {
        let ((a, b), bits) = (self.ordered(a, b), self.bits(a));
        if bits > MAX_BITS {
            return self.all(&self.each_chunk(a, b, &|a, b| self.equal(a, b)));
        }
        let (x, y) = (self.facts(a), self.facts(b));
        if a == b || x.excludes(y) {
            return self.flag(a == b);
        }
        let varying = x.varying() | y.varying();
        let Some(top) = varying.checked_ilog2() else { return self.flag(true) };
        let (low, compared) = (varying.trailing_zeros(), top + 1 - varying.trailing_zeros());
        match self.op(a) {
            _ if compared < bits => self.equal(self.slice(a, low, compared), self.slice(b, low, compared)),
            _ if bits == 1 => self.xor(a, self.not(b)),
            Op::Select(condition, one, zero) if self.value(b).and(self.value(one).or(self.value(zero))).is_some() => {
                let equals = |choice| self.equal(self.resize(choice, bits), b);
                self.select(condition, equals(one), equals(zero))
            }
            _ => self.operation(Op::Binary(a, Operator::Equal, b), 1, Facts::any(1)),
        }
    }

    /// Whether a wire of up to 128 bits holds this number.
    pub fn is(&self, wire: Wire, number: u128) -> Wire {
        let bits = self.bits(wire);
        if number > ones(bits) { self.flag(false) } else { self.equal(wire, self.constant(bits, number)) }
    }

    pub fn select(&self, condition: Wire, one: Wire, zero: Wire) -> Wire {
        let bits = self.bits(one);
        assert_eq!((self.bits(condition), self.bits(zero)), (1, bits), "a multiplexer's choices have one width");
        if let Some(value) = self.value(condition).or((one == zero).then_some(1)) {
            return if value == 1 { one } else { zero };
        }
        if let Some(opposite) = self.inverted(condition) {
            return self.select(opposite, zero, one);
        }
        if bits > MAX_BITS {
            return self.concat(&self.each_chunk(one, zero, &|one, zero| self.select(condition, one, zero)));
        }
        match (self.op(one), self.op(zero)) {
            (Op::Constant(1), _) if bits == 1 => self.or(condition, zero),
            (Op::Constant(_), _) if bits == 1 => self.and(self.not(condition), zero),
            (_, Op::Constant(1)) if bits == 1 => self.or(self.not(condition), one),
            (_, Op::Constant(_)) if bits == 1 => self.and(condition, one),
            (Op::Constant(value), Op::Constant(0)) => self.spread(condition, value, bits),
            (Op::Constant(0), Op::Constant(value)) => self.spread(self.not(condition), value, bits),
            (Op::Select(inner, one, _), _) if inner == condition => self.select(inner, self.resize(one, bits), zero),
            (_, Op::Select(inner, _, zero)) if inner == condition => self.select(inner, one, self.resize(zero, bits)),
            _ => self.operation(Op::Select(condition, one, zero), bits, self.facts(one).or(self.facts(zero))),
        }
    }

    /// The flag in each bit that `value` has set.
    fn spread(&self, flag: Wire, value: u128, bits: u32) -> Wire {
        self.concat(&Vec::from_iter((0..bits).map(|bit| if value >> bit & 1 == 1 { flag } else { self.flag(false) })))
    }

    /// `value` if `condition` is 1, and else 0.
    pub fn gate(&self, condition: Wire, value: Wire) -> Wire {
        self.select(condition, value, self.constant(self.bits(value), 0))
    }

    /// The value whose condition holds, of choices of which exactly one does.
    pub fn one_of(&self, choices: &[(Wire, Wire)]) -> Wire {
        let mut groups: Vec<(Vec<Wire>, Wire)> = Vec::new();
        for &(condition, value) in choices {
            match groups.iter_mut().find(|(_, known)| *known == value) {
                Some((conditions, _)) => conditions.push(condition),
                None => groups.push((vec![condition], value)),
            }
        }
        // The last value needs no condition, so that is the one with the most.
        groups.sort_by_key(|(conditions, _)| conditions.len());
        let ((_, last), others) = groups.split_last().expect("there is a choice");
        let others = Vec::from_iter(others.iter().map(|(conditions, value)| (self.any(conditions), *value)));
        self.first_of(&others).map_or(*last, |(any, value)| self.select(any, value, *last))
    }

    /// Whether any condition holds, and if so the value of the first that does.
    pub fn first_of(&self, choices: &[(Wire, Wire)]) -> Option<(Wire, Wire)> {
        let (early, late) = choices.split_at(choices.len() / 2);
        if early.is_empty() {
            return late.first().copied();
        }
        let ((is_early, early), (is_late, late)) = (self.first_of(early)?, self.first_of(late)?);
        Some((self.or(is_early, is_late), self.select(is_early, early, late)))
    }

    /// Takes multiplexers apart: gives a condition under which `value` can differ from `old`, and what it is then.
    pub fn change(&self, value: Wire, old: Wire) -> (Wire, Wire) {
        let (mut conditions, mut value) = (Vec::new(), value);
        while let Op::Select(condition, one, zero) = self.op(value)
            && value != old
            && self.bits(one) == self.bits(value)
            && (one == old || zero == old)
        {
            conditions.push(if zero == old { condition } else { self.not(condition) });
            value = if zero == old { one } else { zero };
        }
        (if value == old { self.flag(false) } else { self.all(&conditions) }, value)
    }
}
