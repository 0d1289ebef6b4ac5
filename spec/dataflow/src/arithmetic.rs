//! Arithmetic on unsigned numbers of one width, up to 128 bits. Results wrap at that width.

use crate::facts::{Facts, ones, width_of};
use crate::graph::{Graph, Op, Wire};
use crate::logic::tree;
use crate::operator::Operator;

/// The width of a multiplier's operands.
const LIMB_BITS: u32 = 16;

impl Graph {
    /// The bits that it takes to hold every value of the wire.
    pub fn significant_bits(&self, wire: Wire) -> u32 {
        width_of(self.facts(wire).max)
    }

    fn trailing_zeros(&self, wire: Wire) -> u32 {
        self.facts(wire).possible.trailing_zeros().min(self.bits(wire))
    }

    /// Without its lowest `count` bits.
    fn above(&self, wire: Wire, count: u32) -> Wire {
        self.slice(wire, count, self.bits(wire) - count)
    }

    pub fn add(&self, a: Wire, b: Wire) -> Wire {
        let ((a, b), bits) = (self.ordered(a, b), self.bits(a));
        let (low, zeros) = if self.trailing_zeros(a) > self.trailing_zeros(b) { (b, a) } else { (a, b) };
        match self.trailing_zeros(zeros) {
            all if all == bits => return low,
            0 => {}
            some => return self.concat(&[self.resize(low, some), self.add(self.above(a, some), self.above(b, some))]),
        }
        let (x, y) = (self.facts(a), self.facts(b));
        let facts = match x.max.checked_add(y.max).filter(|&max| max <= ones(bits)) {
            Some(max) => Facts::between(x.min + y.min, max),
            None if x.varying() | y.varying() == 0 => return self.constant(bits, x.set.wrapping_add(y.set)),
            None => Facts::any(bits),
        };
        self.operation(Op::Binary(a, Operator::Add, b), bits, facts)
    }

    /// The sum of numbers of any widths, at `bits` bits.
    pub fn sum(&self, terms: &[Wire], bits: u32) -> Wire {
        let mut terms = Vec::from_iter(terms.iter().map(|&term| self.resize(term, bits)));
        let fixed = terms.iter().filter_map(|&term| self.value(term)).fold(0, u128::wrapping_add);
        terms.retain(|&term| self.value(term).is_none());
        let fixed = self.constant(bits, fixed);
        tree(&terms, &|a, b| self.add(a, b)).map_or(fixed, |varying| self.add(varying, fixed))
    }

    pub fn subtract(&self, a: Wire, b: Wire) -> Wire {
        let bits = self.bits(a);
        match self.trailing_zeros(b) {
            _ if a == b => return self.constant(bits, 0),
            all if all == bits => return a,
            0 => {}
            some => {
                return self.concat(&[self.resize(a, some), self.subtract(self.above(a, some), self.above(b, some))]);
            }
        }
        let (x, y) = (self.facts(a), self.facts(b));
        let difference = |left: u128, right| left.wrapping_sub(right) & ones(bits);
        let facts = match x.min >= y.max || x.max < y.min {
            true => Facts::between(difference(x.min, y.max), difference(x.max, y.min)),
            false => Facts::any(bits),
        };
        self.operation(Op::Binary(a, Operator::Subtract, b), bits, facts)
    }

    /// Of numbers of any widths.
    pub fn less(&self, a: Wire, b: Wire) -> Wire {
        let (x, y) = (self.facts(a), self.facts(b));
        if a == b || x.min >= y.max || x.max < y.min {
            return self.flag(x.max < y.min);
        }
        let bits = width_of(x.max | y.max);
        self.operation(Op::Binary(self.resize(a, bits), Operator::Less, self.resize(b, bits)), 1, Facts::any(1))
    }

    pub fn min(&self, a: Wire, b: Wire) -> Wire {
        self.select(self.less(b, a), b, a)
    }

    pub fn multiply(&self, a: Wire, b: Wire) -> Wire {
        let (bits, mut products) = (self.bits(a), Vec::new());
        for (x, x_low) in self.limbs(a) {
            for (y, y_low) in self.limbs(b).into_iter().filter(|(_, y_low)| x_low + y_low < bits) {
                products.push(self.shift_left_by(self.resize(self.limb_product(x, y), bits), x_low + y_low));
            }
        }
        self.sum(&products, bits)
    }

    /// The bits that can be set, in pieces for a multiplier, each with its lowest bit.
    fn limbs(&self, wire: Wire) -> Vec<(Wire, u32)> {
        let (low, high) = (self.trailing_zeros(wire), self.significant_bits(wire));
        let pieces = self.chunks(self.slice(wire, low, high.saturating_sub(low)), LIMB_BITS);
        pieces.into_iter().zip((low..).step_by(LIMB_BITS as usize)).collect()
    }

    fn limb_product(&self, a: Wire, b: Wire) -> Wire {
        let (x, y) = (self.facts(a), self.facts(b));
        match (self.bits(a), self.bits(b)) {
            (1, _) => self.gate(a, b),
            (_, 1) => self.gate(b, a),
            (one, other) => {
                let facts = Facts::between(x.min * y.min, x.max * y.max);
                self.operation(Op::Binary(a, Operator::Multiply, b), one + other, facts)
            }
        }
    }

    /// The quotient and the remainder, by long division. A divisor of 0 leaves the dividend as the remainder.
    pub fn divide(&self, dividend: Wire, divisor: Wire) -> (Wire, Wire) {
        let bits = self.bits(dividend);
        if let Some(power) = self.value(divisor).filter(|value| value.is_power_of_two()).map(u128::ilog2) {
            return (self.resize(self.above(dividend, power), bits), self.resize(self.resize(dividend, power), bits));
        }
        let (mut quotient, mut remainder) = (Vec::new(), self.constant(0, 0));
        for index in (0..self.significant_bits(dividend)).rev() {
            let partial = self.concat(&[self.bit(dividend, index), remainder]);
            let is_short = self.less(partial, divisor);
            remainder =
                self.select(is_short, partial, self.subtract(partial, self.resize(divisor, self.bits(partial))));
            if self.facts(divisor).min > 0 {
                remainder = self.resize(remainder, self.bits(remainder).min(self.significant_bits(divisor)));
            }
            quotient.push(self.not(is_short));
        }
        (self.resize(self.concat_big_endian(&quotient), bits), self.resize(remainder, bits))
    }

    pub fn shift_left_by(&self, wire: Wire, places: u32) -> Wire {
        let (bits, places) = (self.bits(wire), places.min(self.bits(wire)));
        self.concat(&[self.constant(places, 0), self.resize(wire, bits - places)])
    }

    /// `fill` is the bit that comes in at the top.
    pub fn shift_right_by(&self, wire: Wire, places: u32, fill: Wire) -> Wire {
        let places = places.min(self.bits(wire));
        self.concat(&[self.above(wire, places), self.repeat(fill, places)])
    }

    /// A barrel shifter, for a value of any width. `by` is one of the two shifts above.
    pub fn shift(&self, wire: Wire, places: Wire, by: &dyn Fn(Wire, u32) -> Wire) -> Wire {
        let steps = width_of(self.bits(wire).saturating_sub(1).into()).min(self.bits(places));
        let step = |value, bit| self.select(self.bit(places, bit), by(value, 1 << bit), value);
        self.select(self.is(self.above(places, steps), 0), (0..steps).fold(wire, step), by(wire, u32::MAX))
    }
}
