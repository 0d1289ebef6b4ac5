//! The ALU in Verilator against the processor's own floats, and both against results worked out on paper.

mod bench;
mod values;

use bench::{Case, check};
use rand::SeedableRng;
use roce_spec::reduction::Element::{self, Bf16, Fp16, Fp32, Int32};
use roce_spec::reduction::Operator::{self, And, Max, Min, Or, Sum, Xor};
use roce_spec::reduction::{Alu, Order};
use values::{Random, directed, edges, mixed};

fn shape(elements: &[Element], workers: usize, bits: usize) -> Alu {
    Alu { elements: elements.to_vec(), workers, bits, order: Order::Sequential, allows_gaps: false }
}

fn tree(elements: &[Element], workers: usize) -> Alu {
    Alu { order: Order::Pairwise, allows_gaps: true, ..shape(elements, workers, 32) }
}

fn pair() -> Alu {
    shape(&Element::ALL, 2, 32)
}

/// Its lower lanes are as wide as its upper ones, unlike the pair's.
fn five() -> Alu {
    shape(&Element::ALL, 5, 64)
}

fn check_mixed(shape: &Alu, count: usize) {
    let mut random = Random::seed_from_u64(1);
    assert_eq!(check(shape, (0..count).map(|_| mixed(&mut random, shape))), count);
}

/// Each lane sums every value with every edge, and between them they take it from both sides.
fn check_every_value(element: Element) {
    let edges = edges(element);
    let against = |operator, edge: u64| {
        (0..1 << 16).map(move |value| Case::of(element, operator, &[value << 16 | edge, edge << 16 | value]))
    };
    let cases = [Sum, Min, Max].into_iter().flat_map(|op| edges.iter().flat_map(move |&edge| against(op, edge)));
    assert_eq!(check(&pair(), cases), 3 * 28 * 65_536);
}

#[test]
fn every_fp16_meets_every_edge() {
    check_every_value(Fp16);
}

#[test]
fn every_bf16_meets_every_edge() {
    check_every_value(Bf16);
}

#[test]
fn ten_million_fp32_sums_are_right() {
    let (shape, edges, mut random) = (pair(), edges(Fp32), Random::seed_from_u64(2));
    let corners = edges.iter().flat_map(|&a| edges.iter().map(move |&b| [a, b]));
    let corners = corners.flat_map(|operands| [Sum, Min, Max].map(|operator| Case::of(Fp32, operator, &operands)));
    let drawn = (0..10_000_000).map(|_| directed(&mut random, &shape, Fp32, Sum, 2));
    assert_eq!(check(&shape, corners.chain(drawn)), 3 * 28 * 28 + 10_000_000);
}

#[test]
fn type_operator_and_workers_may_change_in_every_cycle() {
    check_mixed(&pair(), 1_000_000);
    check_mixed(&five(), 400_000);
}

#[test]
fn a_tree_combines_any_of_its_operands_in_pairs() {
    check_mixed(&tree(&Element::ALL, 7), 400_000);
    // 2^24 + 1 is a tie, so the ones count only if they meet each other first.
    let case = Case::of(Fp32, Sum, &[0x4b80_0000, 0, 0x3f80_0000, 0x3f80_0000]);
    assert_eq!([tree(&[Fp32], 4), shape(&[Fp32], 4, 32)].map(|it| case.reference(&it)), [0x4b80_0001, 0x4b80_0000]);
    assert_eq!(check(&tree(&Element::ALL, 7), [case]), 1);
}

#[test]
fn designs_that_leave_types_out_are_right() {
    for (elements, workers) in
        [(&[Int32][..], 8), (&[Int32, Fp32], 3), (&[Fp16], 3), (&[Bf16], 2), (&[Int32, Fp16], 2), (&[Fp16, Bf16], 1)]
    {
        check_mixed(&shape(elements, workers, 32), 200_000);
    }
}

#[test]
fn every_choice_of_types_is_clean_under_lint() {
    let all = roce_verilog::Module::new("alus", "An ALU for every choice of types.");
    for (choice, workers) in (1..16).flat_map(|choice| [(choice, 2), (choice, 3)]) {
        let elements: Vec<_> = Element::ALL.into_iter().filter(|&element| choice >> element as u32 & 1 == 1).collect();
        let name = format!("alu{choice}x{workers}");
        all.place(&name, &roce_hdl::alu::alu(&shape(&elements, workers, 32))).expose(&format!("{name}_"));
    }
    roce_tb::verilator::lint(&roce_verilog::emit(&all).unwrap()).unwrap_or_else(|error| panic!("{error}"));
}

#[test]
fn known_results() {
    let known: [(Element, Operator, &[u64], u64); 24] = [
        (Int32, Sum, &[0x7fff_ffff, 1], 0x8000_0000),
        (Int32, Min, &[5, 0xffff_fffe, 0xffff_ffff], 0xffff_fffe),
        (Int32, Max, &[0x8000_0000, 0x7fc0_0001], 0x7fc0_0001),
        (Int32, And, &[0b1100, 0b1010], 0b1000),
        (Int32, Or, &[0b1100, 0b1010], 0b1110),
        (Int32, Xor, &[0b1100, 0b1010, 1], 0b0111),
        // 2^24 + 1 is a tie, so rank order decides whether the ones count.
        (Fp32, Sum, &[0x4b80_0000, 0x3f80_0000, 0x3f80_0000], 0x4b80_0000),
        (Fp32, Sum, &[0x3f80_0000, 0x3f80_0000, 0x4b80_0000], 0x4b80_0001),
        (Fp32, Sum, &[0x4b80_0001, 0x3f80_0000], 0x4b80_0002),
        (Fp32, Sum, &[0x0080_0000, 0x8000_0001], 0x007f_ffff),
        (Fp32, Sum, &[0x7f7f_ffff, 0x7300_0000], 0x7f80_0000),
        (Fp32, Sum, &[0x7f80_0000, 0xff80_0000], 0x7fc0_0000),
        (Fp32, Sum, &[0xbf80_0000, 0x3f80_0000], 0),
        (Fp32, Sum, &[0x8000_0000, 0x8000_0000], 0x8000_0000),
        (Fp32, Sum, &[0xff80_0001], 0x7fc0_0000),
        (Fp32, Min, &[0, 0x8000_0000], 0x8000_0000),
        (Fp32, Max, &[0x8000_0000, 0], 0),
        (Fp32, Min, &[0xff80_0000, 0x7f80_0001, 0], 0x7fc0_0000),
        // 2,048 + 1 + 1 and 256 + 1 + 1: rounding each sum to 16 bits would lose both ones.
        (Fp16, Sum, &[0x6800, 0x3c00, 0x3c00], 0x6801),
        (Bf16, Sum, &[0x4380, 0x3f80, 0x3f80], 0x4381),
        // The total leaves fp16's range and comes back.
        (Fp16, Sum, &[0x7bff, 0x7bff, 0xfbff], 0x7bff),
        (Fp16, Sum, &[0x7bff, 0x4c00], 0x7c00),
        (Fp16, Max, &[0xfc01, 0x3c00], 0x7e00),
        (Bf16, Min, &[0x3f80, 0xffff], 0x7fc0),
    ];
    let in_every_lane = |element: Element, value| (0..64).step_by(8 * element.bytes()).map(|low| value << low).sum();
    let cases = known.map(|(element, operator, operands, result)| {
        let operands: Vec<u64> = operands.iter().map(|&operand| in_every_lane(element, operand)).collect();
        let case = Case::of(element, operator, &operands);
        assert_eq!(case.reference(&five()), in_every_lane(element, result), "{case:x?}");
        case
    });
    assert_eq!(check(&five(), cases), known.len());
}
