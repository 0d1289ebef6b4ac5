//! A flow's score for one port, in rendezvous hashing. Latency: one cycle.

use roce_verilog::prelude::*;

#[derive(LogicBlock, Default)]
pub struct RendezvousScore {
    pub clk: Signal<In, Clock>,
    pub hash: Signal<In, Bits<16>>,
    /// The port's two constants.
    pub salt: Signal<In, Bits<16>>,
    pub multiplier: Signal<In, Bits<16>>,
    pub score: Signal<Out, Bits<16>>,
    product: DFF<Bits<32>>,
}

impl Logic for RendezvousScore {
    describe!("Mixes a flow's hash with a port's constants. Of a group's live ports, the lowest score takes the flow.");

    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clk, product);
        self.product.d.next = (self.hash.val() ^ self.salt.val()) * self.multiplier.val();
        self.score.next = self.product.q.val().get_bits::<16>(0) ^ self.product.q.val().get_bits::<16>(16);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_score_is_the_two_halves_of_the_product() {
        let mut x = RendezvousScore::default();
        (x.hash.next, x.salt.next, x.multiplier.next) = (0x1234.into(), 0x0230.into(), 0x0101.into());
        tick!(x);
        assert_eq!(x.score.val(), 0x1404 ^ 0x0010);
    }
}
