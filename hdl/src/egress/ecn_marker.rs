//! Picks frames for marking, by the bytes queued behind them. One marker serves every port, each in its slot.

use rust_hdl::prelude::*;

pub(crate) const DOC: &str = "Picks no frame up to kmin bytes behind it, every frame above kmax, and between them \
    with a chance that rises in a line to pmax. The queue's depth, which includes the frame, and a random number come \
    first, its line and the frame's length a cycle later, and picked a cycle after that.";

#[derive(LogicBlock, Default)]
pub(crate) struct EcnMarker {
    pub clk: Signal<In, Clock>,
    pub random: Signal<In, Bits<32>>,
    pub depth: Signal<In, Bits<32>>,
    pub kmin: Signal<In, Bits<32>>,
    pub kmax: Signal<In, Bits<32>>,
    pub pmax: Signal<In, Bits<17>>,
    pub length: Signal<In, Bits<32>>,
    pub picked: Signal<Out, Bit>,
    held_depth: DFF<Bits<32>>,

    /// Two independent draws: one for the chance Pmax, and one for the way from Kmin to Kmax.
    coin: DFF<Bits<16>>,
    fraction: DFF<Bits<16>>,
    span: Signal<Local, Bits<32>>,
    /// Bytes behind the frame above Kmin. Bit 31 is its sign.
    excess: DFF<Bits<32>>,
    /// The frame is picked if its excess is above this.
    bar: DFF<Bits<32>>,
}

impl Logic for EcnMarker {
    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clk, held_depth, coin, fraction, excess, bar);
        self.held_depth.d.next = self.depth.val();

        self.coin.d.next = self.random.val().get_bits::<16>(0);
        self.fraction.d.next = self.random.val().get_bits::<16>(16);

        self.excess.d.next = self.held_depth.q.val() - self.kmin.val() - self.length.val();
        self.span.next = self.kmax.val() - self.kmin.val();
        if self.kmax.val() < self.kmin.val() {
            self.bar.d.next = 0.into();
        } else if bit_cast::<17, 16>(self.coin.q.val()) < self.pmax.val() {
            self.bar.d.next = self.span.val().get_bits::<16>(16) * self.fraction.q.val()
                + ((self.span.val().get_bits::<16>(0) * self.fraction.q.val()) >> 16);
        } else {
            self.bar.d.next = self.span.val();
        }

        self.picked.next = !self.excess.q.val().get_bit(31) & (self.excess.q.val() > self.bar.q.val());
    }
}
