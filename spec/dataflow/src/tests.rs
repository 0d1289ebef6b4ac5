//! Whatever the graph simplifies, each wire keeps the value that plain arithmetic gives.

use crate::{CRC16, CRC32, Graph, Wire, ones};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

/// One operation on earlier wires, each with its value.
fn step(g: &Graph, kind: u8, [(a, x), (b, y), (c, z)]: [(Wire, u128); 3], number: u128) -> (Wire, u128) {
    let (bits, small) = (g.bits(a), number as u32 % g.bits(a));
    let (other, other_value) = (b, y);
    let (b, y) = (g.resize(b, bits), y & ones(bits));
    let (wire, value) = match kind {
        0 => (g.add(a, b), x.wrapping_add(y)),
        1 => (g.subtract(a, b), x.wrapping_sub(y)),
        2 => (g.multiply(a, b), x.wrapping_mul(y)),
        3 => (g.and(a, b), x & y),
        4 => (g.or(a, b), x | y),
        5 => (g.xor(a, b), x ^ y),
        6 => (g.not(a), !x),
        7 => (g.equal(a, b), (x == y).into()),
        8 => (g.less(a, other), (x < other_value).into()),
        9 | 10 => (g.select(g.bit(c, 0), a, b), if z & 1 == 1 { x } else { y }),
        11 => (g.slice(a, small, bits - small), x >> small),
        12 => (g.resize(a, 1 + number as u32 % 128), x),
        13 => (g.resize(g.concat(&[g.resize(a, small), b]), bits), y << small | x & ones(small)),
        14 => (g.constant(bits, number >> (number % 128)), number >> (number % 128)),
        15 if y != 0 && bits <= 24 => (g.divide(a, b).0, x / y),
        16 if bits <= 24 => (g.divide(a, b).1, x.checked_rem(y).unwrap_or(x)),
        17 => (g.shift(a, g.resize(b, 8), &|it, by| g.shift_left_by(it, by)), x.unbounded_shl(y as u8 as u32)),
        18 => {
            let shifted = g.shift(a, g.resize(b, 3), &|it, by| g.shift_right_by(it, by, g.flag(false)));
            (shifted, x >> (y & 7))
        }
        19 => (g.is(a, number & 3), (x == number & 3).into()),
        _ => {
            let (changes, new) = g.change(a, b);
            (g.select(changes, new, b), x)
        }
    };
    (wire, value & ones(g.bits(wire)))
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1500, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..<_>::default() })]

    #[test]
    fn every_wire_has_the_value_of_its_expression_and_is_within_its_range(
        inputs in vec((prop_oneof![1..4_u32, 1..20_u32, 1..=128_u32], any::<u128>()), 3),
        steps in vec((0..21_u8, [0..8_usize, 0..8_usize, 0..8_usize], any::<u128>()), 1..30),
    ) {
        let g = Graph::default();
        let input = |(number, &(bits, value))| (g.input(number, bits), value & ones(bits));
        let mut wires: Vec<(Wire, u128)> = inputs.iter().enumerate().map(input).collect();
        for (kind, ages, number) in steps {
            let (wire, value) = step(&g, kind, ages.map(|age| wires[wires.len() - 1 - age % wires.len()]), number);
            prop_assert_eq!(g.evaluate(wire, &|number, low, _| inputs[number].1 >> low), value, "kind {}", kind);
            prop_assert!((g.range(wire).0..=g.range(wire).1).contains(&value), "kind {}", kind);
            wires.push((wire, value));
        }
    }
}

#[test]
fn checksums_give_their_published_check_values() {
    let (g, digits) = (Graph::default(), u128::from_be_bytes(*b"\0\0\0\0\0\0\x00123456789"));
    let of = |wire| g.evaluate(wire, &|_, low, _| digits >> low);
    assert_eq!((of(g.crc(CRC16, g.input(0, 72))), of(g.crc(CRC32, g.input(0, 72)))), (0xbb3d, 0xcbf4_3926));
    // The example of RFC 1071.
    assert_eq!(g.value(g.ones_complement_sum(&g.words(g.constant(64, 0x0001_f203_f4f5_f6f7)))), Some(0xddf2));
}

#[test]
fn a_sum_of_narrow_numbers_is_narrow_and_keeps_their_low_zeros() {
    let g = Graph::default();
    let offset = g.add(g.constant(16, 14), g.gate(g.input(0, 1), g.constant(16, 4)));
    assert_eq!((g.range(offset), g.value(g.resize(offset, 2))), ((14, 18), Some(2)));
}
