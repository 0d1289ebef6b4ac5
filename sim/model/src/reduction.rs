//! The arithmetic of an all-reduce, in the processor's own floats.

use half::{bf16, f16};
use roce_spec::reduction::{Element, Operator, Order};
use std::ops::Range;

/// Elements that are combined at a time, so that the running totals stay on the stack.
const BLOCK: usize = 256;

#[derive(Clone, Copy)]
struct Operands<'a> {
    order: Order,
    all: &'a [&'a [u8]],
}

/// Combines the operands, element by element, into `result`.
///
/// Floats are accumulated in fp32 and rounded once to their own type, to nearest even. A bitwise operator works on the
/// bits whatever the type. An empty operand is absent, and keeps its place in the order. There must be one that is
/// present, and each of those must be as long as `result` or longer.
pub fn reduce(element: Element, operator: Operator, order: Order, operands: &[&[u8]], result: &mut [u8]) {
    let operands = Operands { order, all: operands };
    let nan = element.canonical_nan().unwrap_or_default();
    match element {
        _ if !operator.takes(element) => reduce(Element::Int32, operator, order, operands.all, result),
        Element::Int32 => {
            let (read, write) = (i32::from_le_bytes, i32::to_le_bytes);
            match operator {
                Operator::Sum => fold(operands, result, read, i32::wrapping_add, write),
                Operator::Min => fold(operands, result, read, i32::min, write),
                Operator::Max => fold(operands, result, read, i32::max, write),
                Operator::And => fold(operands, result, read, |a, b| a & b, write),
                Operator::Or => fold(operands, result, read, |a, b| a | b, write),
                Operator::Xor => fold(operands, result, read, |a, b| a ^ b, write),
            }
        }
        Element::Fp32 => {
            let write = |total: f32| if total.is_nan() { nan } else { total.to_bits() }.to_le_bytes();
            fold_floats(operator, operands, result, f32::from_le_bytes, write);
        }
        Element::Fp16 => {
            let round = |total: f32| if total.is_nan() { nan as u16 } else { f16::from_f32(total).to_bits() };
            let read = |bytes| f16::from_le_bytes(bytes).to_f32();
            fold_floats(operator, operands, result, read, |total| round(total).to_le_bytes());
        }
        Element::Bf16 => {
            let round = |total: f32| if total.is_nan() { nan as u16 } else { bf16::from_f32(total).to_bits() };
            let read = |bytes| bf16::from_le_bytes(bytes).to_f32();
            fold_floats(operator, operands, result, read, |total| round(total).to_le_bytes());
        }
    }
}

fn fold_floats<const BYTES: usize>(
    operator: Operator,
    operands: Operands,
    result: &mut [u8],
    read: impl Fn([u8; BYTES]) -> f32,
    write: impl Fn(f32) -> [u8; BYTES],
) {
    // IEEE 754-2019's minimum and maximum: a NaN wins, and -0 is less than +0.
    let pick = |a: f32, b: f32, side| match a.is_nan() || b.is_nan() {
        true => f32::NAN,
        false if b.total_cmp(&a) == side => b,
        false => a,
    };
    match operator {
        Operator::Min => fold(operands, result, read, |a, b| pick(a, b, std::cmp::Ordering::Less), write),
        Operator::Max => fold(operands, result, read, |a, b| pick(a, b, std::cmp::Ordering::Greater), write),
        _ => fold(operands, result, read, |a, b| a + b, write),
    }
}

fn fold<T: Copy + Default, const BYTES: usize>(
    operands: Operands,
    result: &mut [u8],
    read: impl Fn([u8; BYTES]) -> T,
    combine: impl Fn(T, T) -> T,
    write: impl Fn(T) -> [u8; BYTES],
) {
    let mut totals = [T::default(); BLOCK];
    for (number, block) in result.chunks_mut(BLOCK * BYTES).enumerate() {
        let span = number * BLOCK * BYTES..number * BLOCK * BYTES + block.len();
        fold_block(operands, &span, &mut totals, &read, &combine);
        block.as_chunks_mut().0.iter_mut().zip(&totals).for_each(|(bytes, &total)| *bytes = write(total));
    }
}

/// Combines the bytes in `span` into `totals`, and says whether any operand was present.
fn fold_block<'a, T: Copy + Default, const BYTES: usize>(
    Operands { order, all }: Operands<'a>,
    span: &Range<usize>,
    totals: &mut [T],
    read: &impl Fn([u8; BYTES]) -> T,
    combine: &impl Fn(T, T) -> T,
) -> bool {
    let elements = |operand: &'a [u8]| operand.get(span.clone()).unwrap_or_default().as_chunks().0;
    if let [only] = all {
        totals.iter_mut().zip(elements(only)).for_each(|(total, &bytes)| *total = read(bytes));
        return !only.is_empty();
    }
    let (left, right) = all.split_at(order.split(all.len()));
    let side = |all, totals: &mut [T]| fold_block(Operands { order, all }, span, totals, read, combine);
    if !side(left, totals) {
        return side(right, totals);
    }
    if let [only] = right {
        totals.iter_mut().zip(elements(only)).for_each(|(total, &bytes)| *total = combine(*total, read(bytes)));
        return true;
    }
    let mut others = [T::default(); BLOCK];
    if side(right, &mut others) {
        totals
            .iter_mut()
            .zip(&others[..span.len() / BYTES])
            .for_each(|(total, &other)| *total = combine(*total, other));
    }
    true
}
