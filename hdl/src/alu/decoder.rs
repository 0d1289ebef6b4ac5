//! Decodes what one node does. Latency: one cycle.

use roce_spec::reduction::{Element, Operator};
use roce_verilog::prelude::*;

const INT32: u64 = Element::Int32 as u64;
const SUM: u64 = Operator::Sum as u64;
const MIN: u64 = Operator::Min as u64;
const MAX: u64 = Operator::Max as u64;
const AND: u64 = Operator::And as u64;
const OR: u64 = Operator::Or as u64;
const XOR: u64 = Operator::Xor as u64;

/// What to do with the right operand. All bits are clear if it is absent. With `min` and `max` it wins in any case.
#[derive(Clone, Copy, Debug, Default, PartialEq, LogicStruct)]
pub(super) struct Control {
    pub is_float: Bit,
    pub sum: Bit,
    pub min: Bit,
    pub max: Bit,
    pub and: Bit,
    pub or: Bit,
    pub xor: Bit,
}

#[derive(LogicBlock, Default)]
pub(super) struct Decoder {
    pub clk: Signal<In, Clock>,
    /// Constant.
    pub has_int32: Signal<In, Bit>,
    pub has_left: Signal<In, Bit>,
    pub has_right: Signal<In, Bit>,
    pub element: Signal<In, Bits<2>>,
    pub operation: Signal<In, Bits<3>>,
    pub control: Signal<Out, Control>,
    has_both: Signal<Local, Bit>,
    decoded: DFF<Control>,
}

impl Logic for Decoder {
    describe!(
        "Turns a node's type and operator into a bit for each, a cycle later.",
        INT32,
        SUM,
        MIN,
        MAX,
        AND,
        OR,
        XOR
    );

    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clk, decoded);
        self.has_both.next = self.has_left.val() & self.has_right.val();
        self.decoded.d.next.is_float = self.has_right.val() & !(self.has_int32.val() & (self.element.val() == INT32));
        self.decoded.d.next.sum = self.has_both.val() & (self.operation.val() == SUM);
        self.decoded.d.next.min = self.has_right.val() & (!self.has_left.val() | (self.operation.val() == MIN));
        self.decoded.d.next.max = self.has_right.val() & (!self.has_left.val() | (self.operation.val() == MAX));
        self.decoded.d.next.and = self.has_both.val() & (self.operation.val() == AND);
        self.decoded.d.next.or = self.has_both.val() & (self.operation.val() == OR);
        self.decoded.d.next.xor = self.has_both.val() & (self.operation.val() == XOR);
        self.control.next = self.decoded.q.val();
    }
}
