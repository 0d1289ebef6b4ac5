//! A node's first cycle: all of its work but a float sum, for which it sorts the two values by size.
//!
//! One comparator and one exchange serve min, max and the float adder, for every type.

use super::adder::Addition;
use super::decoder::Control;
use super::lane::{Lane, Number};
use roce_verilog::prelude::*;

#[derive(LogicBlock, Default)]
pub(super) struct Combiner {
    pub clk: Signal<In, Clock>,
    pub lane: Signal<In, Lane>,
    pub control: Signal<In, Control>,
    pub total: Signal<In, Number>,
    pub operand: Signal<In, Number>,
    pub first: Signal<Out, Number>,
    pub second: Signal<Out, Bits<31>>,
    pub addition: Signal<Out, Addition>,

    is_float: Signal<Local, Bit>,
    adds_floats: Signal<Local, Bit>,
    signs_differ: Signal<Local, Bit>,
    /// The operand's bits below the sign are greater than the total's.
    is_larger: Signal<Local, Bit>,
    /// Whether the operand takes the total's place. Both cases are ready before the comparator is.
    wins_if_larger: Signal<Local, Bit>,
    wins_if_smaller: Signal<Local, Bit>,
    wins: Signal<Local, Bit>,

    total_integer: Signal<Local, Bits<32>>,
    operand_integer: Signal<Local, Bits<32>>,
    summed: Signal<Local, Bits<32>>,
    lacking: Signal<Local, Bits<32>>,
    added: Signal<Local, Bits<32>>,
    takes_operand: Signal<Local, Bit>,
    integer_result: Signal<Local, Bits<32>>,

    total_subnormal: Signal<Local, Bit>,
    operand_subnormal: Signal<Local, Bit>,
    chosen: DFF<Number>,
    smaller: DFF<Bits<31>>,
    planned: DFF<Addition>,
}

impl Logic for Combiner {
    describe!(
        "Gives, a cycle later, the result of an operator as first, or the total if none is chosen. For a sum of floats \
         it gives the greater magnitude as first and the other as second, and tells the adder what to do."
    );

    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clk, chosen, smaller, planned);
        self.is_float.next = !self.lane.val().has_int32 | (self.lane.val().has_floats & self.control.val().is_float);
        self.adds_floats.next = self.control.val().sum & self.is_float.val();

        comment!("Compare. Between values of one sign the lower bits decide, and for negative floats in reverse.");
        self.signs_differ.next = self.total.val().sign ^ self.operand.val().sign;
        self.is_larger.next = self.operand.val().magnitude > self.total.val().magnitude;
        self.wins_if_larger.next = self.adds_floats.val() | self.control.val().max;
        if self.operand.val().sign & (self.signs_differ.val() | self.is_float.val()) {
            self.wins_if_larger.next = self.adds_floats.val() | self.control.val().min;
        }
        self.wins_if_smaller.next = self.control.val().min;
        if self.total.val().sign & (self.signs_differ.val() | self.is_float.val()) {
            self.wins_if_smaller.next = self.control.val().max;
        }
        self.wins.next = self.wins_if_smaller.val();
        if self.is_larger.val() {
            self.wins.next = self.wins_if_larger.val();
        }

        comment!("The integer adder also does OR, by adding the bits that the total lacks. Otherwise it adds zero.");
        self.total_integer.next = bit_cast::<32, 31>(self.total.val().magnitude).replace_bit(31, self.total.val().sign);
        self.operand_integer.next =
            bit_cast::<32, 31>(self.operand.val().magnitude).replace_bit(31, self.operand.val().sign);
        self.summed.next = 0.into();
        if self.control.val().sum & !self.is_float.val() {
            self.summed.next = self.operand_integer.val();
        }
        self.lacking.next = 0.into();
        if self.control.val().or {
            self.lacking.next = self.operand_integer.val() & !self.total_integer.val();
        }
        self.added.next = self.total_integer.val() + (self.summed.val() | self.lacking.val());

        comment!("Two selects choose among four results, so that each bit takes one LUT.");
        self.takes_operand.next = self.wins.val() | self.control.val().xor;
        if self.control.val().and | self.control.val().xor {
            self.integer_result.next = self.added.val() & self.operand_integer.val();
            if self.takes_operand.val() {
                self.integer_result.next = self.added.val() ^ self.operand_integer.val();
            }
        } else if self.takes_operand.val() {
            self.integer_result.next = self.operand_integer.val();
        } else {
            self.integer_result.next = self.added.val();
        }
        if self.lane.val().has_int32 {
            self.chosen.d.next.sign = self.integer_result.val().get_bit(31);
            self.chosen.d.next.magnitude = self.integer_result.val().get_bits::<31>(0);
        } else if self.wins.val() {
            self.chosen.d.next = self.operand.val();
        } else {
            self.chosen.d.next = self.total.val();
        }
        self.chosen.d.next.nan = self.total.val().nan | self.operand.val().nan;
        self.first.next = self.chosen.q.val();

        comment!("For the float adder.");
        self.smaller.d.next = self.operand.val().magnitude;
        if self.is_larger.val() {
            self.smaller.d.next = self.total.val().magnitude;
        }
        self.total_subnormal.next = (self.total.val().magnitude >> self.lane.val().fraction_bits) == 0;
        self.operand_subnormal.next = (self.operand.val().magnitude >> self.lane.val().fraction_bits) == 0;
        self.planned.d.next.enable = self.adds_floats.val();
        self.planned.d.next.subtract = self.adds_floats.val() & self.signs_differ.val();
        self.planned.d.next.first_subnormal =
            self.adds_floats.val() & self.total_subnormal.val() & self.operand_subnormal.val();
        self.planned.d.next.second_subnormal = self.total_subnormal.val() | self.operand_subnormal.val();
        self.second.next = self.smaller.q.val();
        self.addition.next = self.planned.q.val();
    }
}
