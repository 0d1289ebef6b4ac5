//! Updates an Internet checksum for a change in what it covers (RFC 1624, equation 3), within the cycle.

use roce_verilog::prelude::*;

#[derive(LogicBlock, Default)]
pub(super) struct ChecksumUpdater {
    /// Constant: 0 stands for no checksum, as in UDP.
    pub is_optional: Signal<In, Bit>,
    pub checksum: Signal<In, Bits<16>>,
    /// The ones' complement sum of the new words and the inverses of the old ones.
    pub difference: Signal<In, Bits<16>>,
    pub updated: Signal<Out, Bits<16>>,
    sum: Signal<Local, Bits<17>>,
    folded: Signal<Local, Bits<16>>,
}

impl Logic for ChecksumUpdater {
    describe!("Updates an Internet checksum. An optional one stays 0 if it was, and never becomes 0.");

    #[hdl_gen]
    fn update(&mut self) {
        self.sum.next = bit_cast::<17, 16>(!self.checksum.val()) + bit_cast::<17, 16>(self.difference.val());
        self.folded.next = self.sum.val().get_bits::<16>(0) + bit_cast::<16, 1>(self.sum.val().get_bits::<1>(16));
        self.updated.next = !self.folded.val();
        if self.is_optional.val() & self.folded.val().all() {
            self.updated.next = self.folded.val();
        }
        if self.is_optional.val() & !self.checksum.val().any() {
            self.updated.next = 0.into();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_example_of_rfc_1624_gives_0_unless_that_means_none() {
        for (is_optional, checksum, expected) in [(false, 0xdd2f, 0), (true, 0xdd2f, 0xffff), (true, 0, 0)] {
            let mut x = ChecksumUpdater::default();
            (x.is_optional.next, x.checksum.next, x.difference.next) =
                (is_optional, bits(checksum), bits(0xaaaa + 0x3285));
            settle(&mut x);
            assert_eq!(x.updated.val(), expected);
        }
    }
}
