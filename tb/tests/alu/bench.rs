//! An ALU in Verilator, whose every result is checked against `reduce`.

use std::collections::VecDeque;

use roce_model::reduction::reduce;
use roce_spec::reduction::{Alu, Element, Operator};
use roce_tb::verilator::{Dut, Options, Pin};
use roce_verilog::emit;

pub const MOST_WORKERS: usize = 8;

/// What goes in in one cycle. Operands are at most 64 bits wide, and those of absent workers are driven too.
#[derive(Debug, Clone, Copy)]
pub struct Case {
    pub element: Element,
    pub operator: Operator,
    /// A bit for each rank.
    pub present: u64,
    pub operands: [u64; MOST_WORKERS],
}

impl Case {
    pub fn of(element: Element, operator: Operator, given: &[u64]) -> Self {
        let operands = std::array::from_fn(|rank| given.get(rank).copied().unwrap_or(u64::MAX));
        Self { element, operator, present: (1 << given.len()) - 1, operands }
    }

    pub fn reference(&self, shape: &Alu) -> u64 {
        let (bytes, mut result) = (self.operands.map(u64::to_le_bytes), [0; 8]);
        let operand = |rank: usize| if self.present >> rank & 1 == 1 { &bytes[rank][..] } else { &[] };
        let operands = Vec::from_iter((0..=self.present.ilog2() as usize).map(operand));
        reduce(self.element, self.operator, shape.order, &operands, &mut result[..shape.bits / 8]);
        u64::from_le_bytes(result)
    }
}

/// Gives a case in every cycle, and returns how many were checked.
pub fn check(shape: &Alu, cases: impl IntoIterator<Item = Case>) -> usize {
    let rtl = emit(&roce_hdl::alu::alu(shape)).unwrap();
    let mut dut = Dut::build(&rtl, Options::default()).unwrap_or_else(|error| panic!("{error}"));
    let [element, operation, present, result] =
        ["element", "operation", "present", "result"].map(|name| dut.pin(name).unwrap());
    let operands: Vec<Pin> = (0..shape.workers).map(|rank| dut.pin(&format!("operand_{rank}")).unwrap()).collect();
    let latency = shape.latency() as usize;
    let (mut under_way, mut checked) = (VecDeque::new(), 0);
    for case in cases.into_iter().map(Some).chain(std::iter::repeat_n(None, latency - 1)) {
        if let Some(case) = &case {
            dut.set(element, case.element as u64);
            dut.set(operation, case.operator as u64);
            dut.set(present, case.present);
            operands.iter().zip(case.operands).for_each(|(&pin, operand)| dut.set(pin, operand));
        }
        dut.tick();
        under_way.push_back(case);
        if under_way.len() == latency {
            let case = under_way.pop_front().flatten().unwrap();
            let (got, expected) = (dut.get(result), case.reference(shape));
            assert!(got == expected, "{shape:?} gave {got:x} for {expected:x}: {case:x?}");
            checked += 1;
        }
    }
    checked
}
