//! One operation of one lane. Latency: six cycles, or one in a lane without floats.

use super::adder::Adder;
use super::combiner::Combiner;
use super::decoder::Control;
use super::lane::{Lane, Number};
use roce_verilog::prelude::*;

#[derive(LogicBlock, Default)]
pub(super) struct Node {
    pub clk: Signal<In, Clock>,
    /// Constant.
    pub lane: Signal<In, Lane>,
    pub control: Signal<In, Control>,
    pub left: Signal<In, Number>,
    pub right: Signal<In, Number>,
    pub total: Signal<Out, Number>,
    combiner: Combiner,
    adder: Adder,
}

impl Logic for Node {
    describe!("Combines two elements, each of which is a worker's or the total of several.");

    #[hdl_gen]
    fn update(&mut self) {
        self.combiner.clk.next = self.clk.val();
        self.combiner.lane.next = self.lane.val();
        self.combiner.control.next = self.control.val();
        self.combiner.total.next = self.left.val();
        self.combiner.operand.next = self.right.val();

        self.adder.clk.next = self.clk.val();
        self.adder.lane.next = self.lane.val();
        self.adder.addition.next = self.combiner.addition.val();
        self.adder.first.next = self.combiner.first.val();
        self.adder.second.next = self.combiner.second.val();

        if self.lane.val().has_floats {
            self.total.next = self.adder.total.val();
        } else {
            self.total.next = self.combiner.first.val();
        }
    }
}
