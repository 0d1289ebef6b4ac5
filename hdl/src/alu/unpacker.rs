//! Brings an element into its lane's format. Latency: one cycle.

use super::lane::{BF16, FP16, FP32_FRACTION_BITS, Lane, Number};
use roce_verilog::prelude::*;

#[derive(LogicBlock, Default)]
pub(super) struct Unpacker {
    pub clk: Signal<In, Clock>,
    pub lane: Signal<In, Lane>,
    pub element: Signal<In, Bits<2>>,
    /// The lane's half of the dword: a 16-bit float, or the top of a 32-bit type.
    pub half: Signal<In, Bits<16>>,
    /// The rest of a 32-bit type.
    pub low_half: Signal<In, Bits<16>>,
    /// The operand is present, and is a float. This comes a cycle later, along with `operand`.
    pub is_float: Signal<In, Bit>,
    pub operand: Signal<Out, Number>,

    is_fp16: Signal<Local, Bit>,
    is_bf16: Signal<Local, Bit>,
    /// The magnitude, with its fields where fp32 has them.
    wide: Signal<Local, Bits<31>>,
    widened_fp16: Signal<Local, Bits<31>>,
    exponent: Signal<Local, Bits<8>>,
    /// With its top bit in bit 22.
    fraction: Signal<Local, Bits<23>>,
    sign: DFF<Bit>,
    magnitude: DFF<Bits<31>>,
}

impl Logic for Unpacker {
    describe!("Gives an element in its lane's format, a cycle later.", FP16, BF16, FP32_FRACTION_BITS);

    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clk, sign, magnitude);
        self.is_fp16.next = self.lane.val().only_fp16 | (self.lane.val().has_fp16 & (self.element.val() == FP16));
        self.is_bf16.next = self.lane.val().has_bf16 & (self.element.val() == BF16);

        comment!("A bf16 is the top of an fp32. An fp16's infinities and NaNs get the lane's highest exponent.");
        self.widened_fp16.next = bit_cast::<31, 15>(self.half.val().get_bits::<15>(0)) << 13;
        if self.is_fp16.val() & self.half.val().get_bits::<5>(10).all() {
            self.wide.next =
                self.widened_fp16.val() | (bit_cast::<31, 8>(self.lane.val().max_exponent) << FP32_FRACTION_BITS);
        } else if self.is_fp16.val() {
            self.wide.next = self.widened_fp16.val();
        } else if self.is_bf16.val() | !self.lane.val().has_32_bit {
            self.wide.next = bit_cast::<31, 16>(self.half.val()) << 16;
        } else {
            self.wide.next = (bit_cast::<31, 16>(self.half.val()) << 16) | bit_cast::<31, 16>(self.low_half.val());
        }
        self.sign.d.next = self.half.val().get_bit(15);
        self.magnitude.d.next = self.wide.val() >> (FP32_FRACTION_BITS - self.lane.val().fraction_bits);

        comment!("A NaN has the highest exponent and some fraction.");
        self.exponent.next = bit_cast::<8, 31>(self.magnitude.q.val() >> self.lane.val().fraction_bits);
        self.fraction.next =
            bit_cast::<23, 31>(self.magnitude.q.val() << (FP32_FRACTION_BITS - self.lane.val().fraction_bits));
        self.operand.next.nan =
            self.is_float.val() & (self.exponent.val() == self.lane.val().max_exponent) & self.fraction.val().any();
        self.operand.next.sign = self.sign.q.val();
        self.operand.next.magnitude = self.magnitude.q.val();
    }
}
