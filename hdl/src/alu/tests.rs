//! Each block in rust-hdl's simulator, against the processor's own arithmetic.

use super::lane::Number;
use super::shifters::{Aligner, LeadingZeros};
use super::{Alu, Control, Decoder, Element, Lane, Node, Operator, Packer, Unpacker};
use roce_spec::reduction::Order;
use roce_verilog::prelude::*;

fn lane(elements: &[Element], upper: bool) -> Lane {
    Lane::of(
        &Alu { elements: elements.to_vec(), workers: 2, bits: 32, order: Order::Sequential, allows_gaps: false },
        upper,
    )
    .unwrap()
}

fn word(number: Number) -> u32 {
    u32::from(number.sign) << 31 | number.magnitude.to_u32()
}

fn control(element: Element, operator: Operator, present: bool) -> Control {
    let mut x = Decoder::default();
    (x.has_int32.next, x.has_left.next, x.has_right.next) = (true, true, present);
    (x.element.next, x.operation.next) = (bits(element as u64), bits(operator as u64));
    tick!(x);
    x.control.val()
}

fn unpack(lane: Lane, element: Element, operand: u32) -> Number {
    let mut x = Unpacker::default();
    (x.lane.next, x.is_float.next, x.element.next) = (lane, element.is_float(), bits(element as u64));
    (x.half.next, x.low_half.next) = ((operand >> 16).to_bits(), (operand & 0xffff).to_bits());
    tick!(x);
    x.operand.val()
}

fn combine(lane: Lane, element: Element, operator: Operator, a: u32, b: u32) -> Number {
    let mut x = Node::default();
    (x.lane.next, x.control.next) = (lane, control(element, operator, true));
    (x.left.next, x.right.next) = (unpack(lane, element, a), unpack(lane, element, b));
    for _ in 0..6 {
        tick!(x);
    }
    x.total.val()
}

#[test]
fn an_absent_operand_has_no_operator() {
    assert_eq!(control(Element::Fp32, Operator::Sum, false), Control::default());
    assert_eq!(
        control(Element::Bf16, Operator::Max, true),
        Control { is_float: true, max: true, ..Control::default() }
    );
}

#[test]
fn integers_pass_the_adder_unchanged() {
    let lane = lane(&Element::ALL, true);
    for (a, b) in [(5, -7), (i32::MIN, -1), (i32::MAX, 0x7f80_0001), (-3, -4)] {
        let expected = [a.wrapping_add(b), a.min(b), a.max(b), a & b, a | b, a ^ b];
        for (operator, expected) in Operator::ALL.into_iter().zip(expected) {
            let total = combine(lane, Element::Int32, operator, a as u32, b as u32);
            assert_eq!(word(total) as i32, expected, "{operator:?} of {a} and {b}");
        }
    }
}

#[test]
fn fp32_sums_round_cancel_overflow_and_stay_subnormal() {
    let sum = |a, b| combine(lane(&Element::ALL, true), Element::Fp32, Operator::Sum, f32::to_bits(a), f32::to_bits(b));
    let values = [0.0, -1.0, 1.0 + f32::EPSILON, f32::EPSILON / 2.0, -1e-45, f32::MIN_POSITIVE, f32::MAX];
    for (a, b) in values.into_iter().flat_map(|a| values.map(|b| (a, b))).chain([(1.0, -1.0)]) {
        let total = sum(a, b);
        assert_eq!((word(total), total.nan), ((a + b).to_bits(), false), "{a} + {b}");
    }
    assert!(sum(f32::INFINITY, f32::NEG_INFINITY).nan);
}

#[test]
fn negative_floats_compare_in_reverse() {
    let lane = lane(&[Element::Fp32], true);
    for (a, b, least) in [(-1.0_f32, -2.0_f32, -2.0_f32), (0.0, -0.0, -0.0), (1.0, 2.0, 1.0)] {
        assert_eq!(word(combine(lane, Element::Fp32, Operator::Min, a.to_bits(), b.to_bits())), least.to_bits());
    }
}

/// The sum of two 16-bit floats, which both lanes must agree on.
fn half_sum(elements: &[Element], element: Element, a: u16, b: u16) -> u32 {
    let lanes = [true, false].map(|upper| lane(elements, upper));
    let [a, b] = [a, b].map(|half| u32::from(half) << 16 | 0xffff);
    let totals = lanes.map(|lane| combine(lane, element, Operator::Sum, a, b));
    let mut x = Packer::default();
    [x.upper_lane.next, x.lower_lane.next] = lanes;
    [x.upper_total.next, x.lower_total.next] = totals;
    x.element.next = bits(element as u64);
    tick!(x);
    let result = x.result.val().to_u32();
    assert_eq!(result >> 16, result & 0xffff, "the lanes differ");
    result >> 16
}

#[test]
fn halves_are_rounded_once_to_nearest_even() {
    for elements in [&Element::ALL[..], &[Element::Fp16]] {
        // 1 and 1 + 2^-10 plus half of their last place, the largest number twice, subnormals, and a NaN.
        let cases = [(0x3c00, 0x1000, 0x3c00), (0x3c01, 0x1000, 0x3c02), (0x7bff, 0x7bff, 0x7c00), (1, 0x8003, 0x8002)];
        for (a, b, sum) in cases.into_iter().chain([(0xfc01, 0, 0x7e00)]) {
            assert_eq!(half_sum(elements, Element::Fp16, a, b), sum, "{a:x} + {b:x}");
        }
    }
    for elements in [&Element::ALL[..], &[Element::Bf16]] {
        for (a, b, sum) in [(0x3f80, 0x3b80, 0x3f80), (0x3f81, 0x3b80, 0x3f82), (0x7f80, 0xff80, 0x7fc0)] {
            assert_eq!(half_sum(elements, Element::Bf16, a, b), sum, "{a:x} + {b:x}");
        }
    }
}

#[test]
fn a_bit_that_is_shifted_out_sticks() {
    let mut x = Aligner::default();
    for distance in 0..32 {
        let (significand, shifted) = (0x80_0100_u64, (0x80_0100_u64 << 2) >> distance);
        (x.significand.next, x.distance.next) = (bits(significand), bits(distance));
        settle(&mut x);
        assert_eq!(x.aligned.val(), shifted << 1 | u64::from(shifted << distance != significand << 2));
    }
}

#[test]
fn leading_zeros_are_counted() {
    let mut x = LeadingZeros::default();
    for value in (0..32).flat_map(|shift| [0x8000_0000_u32 >> shift, u32::MAX >> shift]).chain([0]) {
        x.value.next = value.to_bits();
        settle(&mut x);
        assert_eq!(x.count.val().to_u32(), value.leading_zeros().min(31));
    }
}
