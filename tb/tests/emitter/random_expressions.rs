//! Random builder expressions at odd widths, in Verilator against big-integer arithmetic.

use num_bigint::BigUint;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64;
use roce_verilog::{Module, Sig};

use crate::common::{Bench, checked};

const WIDTHS: [u32; 8] = [1, 2, 3, 7, 32, 33, 65, 130];
const VECTORS: usize = 48;

/// An expression, and the value that it should have for each input vector.
#[derive(Clone)]
struct Term<'m> {
    sig: Sig<'m>,
    values: Vec<BigUint>,
}

fn ones(width: u32) -> BigUint {
    (BigUint::from(1u8) << width) - 1u8
}

fn small(value: &BigUint) -> usize {
    usize::try_from(value).unwrap_or(usize::MAX).min(1000)
}

/// Favours the edges, where carries and comparisons change, and small numbers, which make useful indices.
fn random_value(rng: &mut Pcg64, width: u32) -> BigUint {
    let value = match rng.random_range(0..8) {
        0 => BigUint::ZERO,
        1 => ones(width),
        2 => BigUint::from(1u8) << rng.random_range(0..width),
        3 | 4 => BigUint::from(rng.random::<u8>() >> rng.random_range(0..8)),
        _ => BigUint::from_bytes_le(&rng.random::<[u8; 20]>()),
    };
    value & ones(width)
}

/// A term whose value in each vector is `value`, wrapped to `width`.
fn term<'m>(sig: Sig<'m>, width: u32, value: impl Fn(usize) -> BigUint) -> Term<'m> {
    assert_eq!(sig.width(), width);
    Term { sig, values: (0..VECTORS).map(|vector| value(vector) & ones(width)).collect() }
}

struct Generator<'m> {
    m: &'m Module,
    rng: Pcg64,
    inputs: Vec<(String, Term<'m>)>,
    /// Earlier terms, which later ones reuse.
    made: Vec<Term<'m>>,
    names: usize,
}

impl<'m> Generator<'m> {
    fn new(m: &'m Module, seed: u64) -> Self {
        let mut rng = Pcg64::seed_from_u64(seed);
        let mut inputs = Vec::new();
        for (width, letter) in WIDTHS.into_iter().flat_map(|width| ['a', 'b', 'c'].map(|letter| (width, letter))) {
            let (name, values) = (format!("{letter}{width}"), (0..VECTORS).map(|_| random_value(&mut rng, width)));
            let input = Term { sig: m.input(&name, width), values: values.collect() };
            inputs.push((name, input));
        }
        Generator { m, rng, inputs, made: Vec::new(), names: 0 }
    }

    fn name(&mut self) -> String {
        self.names += 1;
        format!("n{}", self.names)
    }

    fn any_width(&mut self) -> u32 {
        *WIDTHS.choose(&mut self.rng).unwrap()
    }

    fn of_any_width(&mut self, depth: u32) -> Term<'m> {
        let width = self.any_width();
        self.term(width, depth)
    }

    fn term(&mut self, width: u32, depth: u32) -> Term<'m> {
        let made = match (depth.checked_sub(1), self.rng.random_range(0..12)) {
            (None, _) | (_, 0) => return self.leaf(width),
            (Some(depth), 1..=5) if width == 1 => self.test(depth),
            (Some(depth), 1..=3 | 6) => self.arithmetic(width, depth),
            (Some(depth), 4 | 5 | 7 | 8) => self.wiring(width, depth),
            (Some(depth), 9 | 10) => self.choice(width, depth),
            (Some(depth), _) => self.named(width, depth),
        };
        self.made.push(made.clone());
        made
    }

    fn leaf(&mut self, width: u32) -> Term<'m> {
        let kind = self.rng.random_range(0..8);
        if kind < 2 {
            let value = u128::try_from(random_value(&mut self.rng, width.min(128))).unwrap();
            let sig = if kind == 0 { self.m.lit(width, value) } else { self.m.constant(&self.name(), width, value) };
            return term(sig, width, |_| value.into());
        }
        let recent = self.made.iter().rev().take(40).filter(|_| kind == 2);
        let candidates = recent.chain(self.inputs.iter().map(|(_, input)| input));
        let fitting: Vec<_> = candidates.filter(|term| term.sig.width() == width).collect();
        let a = fitting.choose(&mut self.rng).copied().unwrap_or(&self.inputs[self.inputs.len() - 1].1);
        term(a.sig.resize(width), width, |v| a.values[v].clone())
    }

    fn named(&mut self, width: u32, depth: u32) -> Term<'m> {
        let (a, name) = (self.term(width, depth), self.name());
        if self.rng.random() {
            return Term { sig: self.m.wire(&name, a.sig), ..a };
        }
        let sig = self.m.forward(&name, width);
        self.m.drive(sig, a.sig);
        Term { sig, ..a }
    }

    fn test(&mut self, depth: u32) -> Term<'m> {
        let width = self.any_width();
        let (a, b, index) = (self.term(width, depth), self.term(width, depth), self.of_any_width(depth));
        let (x, y) = (&a.values, &b.values);
        let truth = |sig, holds: &dyn Fn(usize) -> bool| term(sig, 1, |v| holds(v).into());
        match self.rng.random_range(0..12) {
            0 => truth(a.sig.eq(b.sig), &|v| x[v] == y[v]),
            1 => truth(a.sig.ne(b.sig), &|v| x[v] != y[v]),
            2 => truth(a.sig.lt(b.sig), &|v| x[v] < y[v]),
            3 => truth(a.sig.le(b.sig), &|v| x[v] <= y[v]),
            4 => truth(a.sig.gt(b.sig), &|v| x[v] > y[v]),
            5 => truth(a.sig.ge(b.sig), &|v| x[v] >= y[v]),
            6 => truth(a.sig.any(), &|v| x[v] != BigUint::ZERO),
            7 => truth(a.sig.all(), &|v| x[v] == ones(width)),
            8 => truth(a.sig.parity(), &|v| x[v].count_ones() % 2 == 1),
            9 => truth(a.sig.is_zero(), &|v| x[v] == BigUint::ZERO),
            _ => truth(a.sig.bit_at(index.sig), &|v| x[v].bit(small(&index.values[v]) as u64)),
        }
    }

    fn arithmetic(&mut self, width: u32, depth: u32) -> Term<'m> {
        let (a, b, other) = (self.term(width, depth), self.term(width, depth), self.of_any_width(depth));
        let (x, y, z) = (&a.values, &b.values, &other.values);
        match self.rng.random_range(0..10) {
            0 => term(a.sig & b.sig, width, |v| &x[v] & &y[v]),
            1 => term(a.sig | b.sig, width, |v| &x[v] | &y[v]),
            2 => term(a.sig ^ b.sig, width, |v| &x[v] ^ &y[v]),
            3 => term(a.sig + b.sig, width, |v| &x[v] + &y[v]),
            4 => term(a.sig - b.sig, width, |v| &x[v] + ones(width) + 1u8 - &y[v]),
            5 => term(!a.sig, width, |v| ones(width) - &x[v]),
            6 => term(a.sig << other.sig, width, |v| &x[v] << small(&z[v])),
            7 => term(a.sig >> other.sig, width, |v| &x[v] >> small(&z[v])),
            8 => term(a.sig.mul(other.sig).slice(1, width), width, |v| (&x[v] * &z[v]) >> 1),
            _ => self.wide_gate(width, depth.min(1)),
        }
    }

    fn wide_gate(&mut self, width: u32, depth: u32) -> Term<'m> {
        let terms: Vec<_> = (0..self.rng.random_range(1..14)).map(|_| self.term(width, depth)).collect();
        let (sigs, column) = (terms.iter().map(|term| term.sig), |v: usize| terms.iter().map(move |t| &t.values[v]));
        match self.rng.random_range(0..4) {
            0 => term(self.m.and_all(sigs), width, |v| column(v).fold(ones(width), |a, b| a & b)),
            1 => term(self.m.or_all(sigs), width, |v| column(v).fold(BigUint::ZERO, |a, b| a | b)),
            _ => term(self.m.xor_all(sigs), width, |v| column(v).fold(BigUint::ZERO, |a, b| a ^ b)),
        }
    }

    fn wiring(&mut self, width: u32, depth: u32) -> Term<'m> {
        let a = self.of_any_width(depth);
        let (x, own) = (&a.values, a.sig.width());
        let amount = self.rng.random_range(0..=width);
        match self.rng.random_range(0..6) {
            0 => term(a.sig.resize(width) << amount, width, |v| &x[v] << amount),
            1 => term(a.sig.resize(width) >> amount, width, |v| (&x[v] & ones(width)) >> amount),
            _ if own >= width => {
                let low = self.rng.random_range(0..=own - width);
                term(a.sig.slice(low, width), width, |v| &x[v] >> low)
            }
            2 => {
                let copies = width / own;
                term(a.sig.repeat(copies).resize(width), width, |v| (0..copies).map(|i| &x[v] << (i * own)).sum())
            }
            _ => {
                let b = self.term(width - own, depth);
                term(self.m.concat([a.sig, b.sig]), width, |v| &x[v] | (&b.values[v] << own))
            }
        }
    }

    fn choice(&mut self, width: u32, depth: u32) -> Term<'m> {
        let (condition, index) = (self.term(1, depth), self.of_any_width(depth));
        let count = self.rng.random_range(2..=4).min(1 << index.sig.width().min(2));
        let terms: Vec<_> = (0..count).map(|_| self.term(width, depth)).collect();
        let sigs: Vec<_> = terms.iter().map(|term| term.sig).collect();
        let pick = |choice: usize, v: usize| terms.get(choice).map_or(BigUint::ZERO, |term| term.values[v].clone());
        match self.rng.random_range(0..5) {
            0 => term(sigs[0].gate(condition.sig), width, |v| pick(0, v) * &condition.values[v]),
            1 => term(self.m.select(index.sig, &sigs), width, |v| pick(small(&index.values[v]), v)),
            2 => {
                let keys = (0..count as u64).map(|position| position ^ 1).filter(|key| *key != 2);
                let sig = self.m.lookup(index.sig, width, keys.zip(sigs));
                term(sig, width, |v| pick([1, 0, 9, 2].get(small(&index.values[v])).copied().unwrap_or(9), v))
            }
            _ => term(condition.sig.mux(sigs[1], sigs[0]), width, |v| pick(small(&condition.values[v]), v)),
        }
    }

    fn outputs(&mut self, count: usize) -> Vec<(String, Term<'m>)> {
        let output = |index: usize| {
            let (name, term) = (format!("out{index}"), self.of_any_width(1 + index as u32 % 4));
            self.m.output(&name, term.sig);
            (name, term)
        };
        (0..count).map(output).collect()
    }
}

#[test]
fn verilator_agrees_with_big_integers() {
    for seed in 0..3 {
        let m = Module::new("random", "Random expressions.");
        let mut generator = Generator::new(&m, seed);
        let outputs = generator.outputs(300);
        let mut bench = Bench::new(&m);
        for vector in 0..VECTORS {
            for (name, input) in &generator.inputs {
                bench.set(name, input.values[vector].clone());
            }
            for (name, output) in &outputs {
                assert_eq!(bench.get_wide(name), output.values[vector], "{name}, seed {seed}, vector {vector}");
            }
        }
    }
}

#[test]
fn lint_is_silent_on_many_more() {
    for seed in 100..110 {
        let m = Module::new("random", "Random expressions.");
        Generator::new(&m, seed).outputs(400);
        checked(&m);
    }
}
