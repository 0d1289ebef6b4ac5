//! Operands that reach the corners of float arithmetic far more often than random bits do.

use rand::Rng;
use rand::seq::IndexedRandom;
use roce_spec::reduction::{Alu, Element, Operator};

use crate::bench::{Case, MOST_WORKERS};

pub type Random = rand_pcg::Pcg64Mcg;

/// The widths of the exponent and of the fraction. An integer is drawn as an fp32, which gives it long carries.
fn fields(element: Element) -> (u32, u32) {
    match element {
        Element::Int32 | Element::Fp32 => (8, 23),
        Element::Fp16 => (5, 10),
        Element::Bf16 => (8, 7),
    }
}

/// With both signs: zero, the ends of the subnormals and of the normals, the neighbours of 1, half of the last place
/// of 1 and of the greatest value, infinity, and a signalling and a quiet NaN.
pub fn edges(element: Element) -> Vec<u64> {
    let (exponent, fraction) = fields(element);
    let normal = 1 << fraction;
    let infinity = ((1 << exponent) - 1) * normal;
    let one = ((1 << (exponent - 1)) - 1) * normal;
    let half_place = |value: u64| (value / normal - u64::from(fraction) - 1) * normal;
    let small = [0, 1, normal - 1, normal, one - 1, one, one + 1, half_place(one), half_place(one) + 1];
    let large = [half_place(infinity - 1), infinity - 1, infinity, infinity + 1, infinity + normal / 2];
    small.into_iter().chain(large).flat_map(|magnitude| [magnitude, magnitude | 1 << (exponent + fraction)]).collect()
}

/// Random bits, or runs of ones and zeros, which make ties and long carries.
fn pattern(random: &mut Random, bits: u32) -> u64 {
    let mut run = || (1u64 << random.random_range(0..=bits)) - 1;
    let runs = run() ^ run() ^ run();
    let (noise, mask) = (random.random::<u64>(), (1 << bits) - 1);
    mask & [noise, runs, !runs, noise & runs][random.random_range(0..4)]
}

/// A value that is often close to `other`, or close enough in scale for their digits to overlap.
fn near(random: &mut Random, element: Element, other: u64) -> u64 {
    let (exponent_bits, fraction_bits) = fields(element);
    let (top, reach) = ((1i64 << exponent_bits) - 1, i64::from(fraction_bits) + 4);
    let scale = (other >> fraction_bits) as i64 & top;
    let sign = u64::from(random.random::<bool>()) << (exponent_bits + fraction_bits);
    let exponent = match random.random_range(0..16) {
        0 => return random.random::<u64>() >> (63 - exponent_bits - fraction_bits),
        1 | 2 => return other ^ sign ^ (pattern(random, fraction_bits) >> random.random_range(0..=fraction_bits)),
        3 => random.random_range(0..reach),
        4 => random.random_range(top - 3..=top),
        5..9 => scale + random.random_range(-2..=2),
        _ => scale + random.random_range(-reach..=reach),
    };
    // Few are to be NaNs, which hide whatever else happens.
    let exponent = exponent.clamp(0, top - i64::from(random.random_ratio(7, 8)));
    sign | (exponent as u64) << fraction_bits | pattern(random, fraction_bits)
}

pub fn directed(random: &mut Random, shape: &Alu, element: Element, operator: Operator, present: usize) -> Case {
    let mut operands = [0; MOST_WORKERS];
    for low in (0..shape.bits).step_by(8 * element.bytes()) {
        let mut value = random.random::<u64>() >> (64 - 8 * element.bytes());
        for operand in &mut operands[..shape.workers] {
            value = near(random, element, value);
            *operand |= value << low;
        }
    }
    Case { element, operator, present: (1 << present) - 1, operands }
}

/// Any type, operator and number of workers that the ALU has. Most are sums, and some are made of edge values.
pub fn mixed(random: &mut Random, shape: &Alu) -> Case {
    let element = *shape.elements.choose(random).unwrap();
    let operator = *Operator::ALL.choose(random).unwrap();
    let operator = if operator.takes(element) { operator } else { Operator::Sum };
    let present = random.random_range(1..=shape.workers).max(random.random_range(1..=shape.workers));
    let mut case = directed(random, shape, element, operator, present);
    if shape.allows_gaps && random.random() {
        case.present = random.random_range(1..=case.present);
    }
    if random.random_ratio(1, 16) {
        let edges = edges(element);
        let lanes = (0..shape.bits).step_by(8 * element.bytes());
        case.operands.fill_with(|| lanes.clone().map(|low| edges.choose(random).unwrap() << low).sum());
    }
    case
}
