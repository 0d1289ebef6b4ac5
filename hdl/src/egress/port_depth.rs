//! The bytes in all of a port's queues, for the balancer. Latency: one cycle.

use roce_verilog::prelude::*;

#[derive(LogicBlock, Default)]
pub(crate) struct PortDepth {
    pub clk: Signal<In, Clock>,
    pub rst: Signal<In, Bit>,
    /// A constant mask of the bits that a depth can have.
    pub mask: Signal<In, Bits<32>>,
    /// The lengths of the frames that are admitted and released, or 0.
    pub admitted: Signal<In, Bits<32>>,
    pub released: Signal<In, Bits<32>>,
    pub depth: Signal<Out, Bits<32>>,
    bytes: DFF<Bits<32>>,
}

impl Logic for PortDepth {
    describe!("Counts the bytes of a port's frames from their admission to their release.");

    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clk, bytes);
        self.depth.next = self.bytes.q.val();
        self.bytes.d.next = (self.bytes.q.val() + self.admitted.val() - self.released.val()) & self.mask.val();
        if self.rst.val() {
            self.bytes.d.next = 0.into();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_frame_can_come_as_another_goes() {
        let mut x = PortDepth::default();
        x.mask.next = 0xffff.into();
        for (admitted, released, depth) in [(100, 0, 100), (60, 100, 60), (0, 60, 0)] {
            (x.admitted.next, x.released.next) = (bits(admitted), bits(released));
            tick!(x);
            assert_eq!(x.depth.val(), depth);
        }
    }
}
