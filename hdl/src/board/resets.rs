//! The switch's reset, and the timer of the PHYs' start-up.
//!
//! Both start from the values that configuration gives their flip-flops.

use roce_verilog::prelude::*;

/// Long enough for the transmit clock's reset to overlap it, and for the FIFOs' pointers to cross.
const RESET_CYCLES: u64 = 15;

#[derive(LogicBlock, Default)]
pub(super) struct ResetGenerator {
    pub clk: Signal<In, Clock>,
    pub run: Signal<In, Bit>,
    pub reset: Signal<Out, Bit>,
    synchroniser: DFF<Bits<2>>,
    waited: DFF<Bits<4>>,
    resetting: DFF<Bit>,
}

impl Logic for ResetGenerator {
    describe!("reset is high while run, which may be asynchronous, is low, and for a while after.", RESET_CYCLES);

    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clk, synchroniser, waited, resetting);
        self.synchroniser.d.next = (self.synchroniser.q.val() << 1).replace_bit(0, self.run.val());
        if !self.synchroniser.q.val().get_bit(1) {
            self.waited.d.next = 0.into();
        } else if self.waited.q.val() != RESET_CYCLES {
            self.waited.d.next = self.waited.q.val() + 1;
        }
        self.resetting.d.next = self.waited.q.val() != RESET_CYCLES;
        self.reset.next = self.resetting.q.val();
    }
}

#[derive(LogicBlock, Default)]
pub(super) struct PowerUpTimer {
    pub clk: Signal<In, Clock>,
    /// Constants: the time in cycles, and the bits that it needs.
    pub cycles: Signal<In, Bits<64>>,
    pub cycle_mask: Signal<In, Bits<64>>,
    pub running: Signal<In, Bit>,
    pub expired: Signal<Out, Bit>,
    waited: DFF<Bits<64>>,
    done: DFF<Bit>,
}

impl Logic for PowerUpTimer {
    describe!(
        "Expires once, after configuration. It counts only while running is high, and a later reset of the switch does \
         not start it again, which leaves the links up."
    );

    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clk, waited, done);
        if self.running.val() {
            self.waited.d.next = (self.waited.q.val() + 1) & self.cycle_mask.val();
        }
        if self.waited.q.val() == self.cycles.val() {
            self.done.d.next = true;
        }
        self.expired.next = self.done.q.val();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_switch_is_reset_again_but_the_phys_only_once() {
        let (mut switch, mut phys) = (ResetGenerator::default(), PowerUpTimer::default());
        (phys.cycles.next, phys.cycle_mask.next) = (bits(5), bits(7));
        let stages = [(false, 4, true, false), (true, 17, true, false), (true, 9, false, true), (false, 9, true, true)];
        for (run, cycles, reset, phys_run) in stages {
            for _ in 0..cycles {
                switch.run.next = run;
                tick!(switch);
                phys.running.next = !switch.reset.val();
                tick!(phys);
            }
            assert_eq!((switch.reset.val(), phys.expired.val()), (reset, phys_run));
        }
    }
}
