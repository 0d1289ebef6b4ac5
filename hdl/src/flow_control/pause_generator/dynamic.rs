//! Dynamic XOFF: which of a port's lossless cells count against the lossy pool, and not against its own XOFF.

use roce_verilog::prelude::*;

/// It has no latency.
#[derive(LogicBlock, Default)]
pub(super) struct PoolShare {
    /// The frame at admission is lossless and from this port, and the pool has room for it.
    pub is_lossless: Signal<In, Bit>,
    pub has_room: Signal<In, Bit>,
    /// What its priority holds in the pool, and may hold.
    pub pooled: Signal<In, Bits<32>>,
    pub threshold: Signal<In, Bits<32>>,
    pub takes: Signal<Out, Bit>,

    /// A release gives back these cells to this port.
    pub releases: Signal<In, Bit>,
    pub cells: Signal<In, Bits<32>>,
    /// What its priority holds in the pool and may hold, and what it holds outside.
    pub release_pooled: Signal<In, Bits<32>>,
    pub release_threshold: Signal<In, Bits<32>>,
    pub release_owned: Signal<In, Bits<32>>,
    pub to_pool: Signal<Out, Bits<32>>,
    pub to_port: Signal<Out, Bits<32>>,
}

impl Logic for PoolShare {
    describe!(
        "A frame goes into the pool while its priority is below the dynamic threshold. Cells go back to the pool first \
         while it is above, so a pause lasts until the priority is down to its share."
    );

    #[hdl_gen]
    fn update(&mut self) {
        self.takes.next = self.is_lossless.val() & self.has_room.val() & (self.pooled.val() < self.threshold.val());
        self.to_pool.next = 0.into();
        if self.releases.val() {
            if self.release_pooled.val() > self.release_threshold.val() {
                self.to_pool.next = self.cells.val();
                if self.release_pooled.val() < self.cells.val() {
                    self.to_pool.next = self.release_pooled.val();
                }
            } else if self.release_owned.val() < self.cells.val() {
                self.to_pool.next = self.cells.val() - self.release_owned.val();
            }
        }
        self.to_port.next = self.cells.val() - self.to_pool.val();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cells_go_to_the_pool_first_only_above_the_threshold_and_neither_count_goes_below_zero() {
        let mut x = PoolShare::default();
        (x.releases.next, x.cells.next, x.release_threshold.next) = (true, bits(5), bits(2));
        for (pooled, owned, to_pool) in [(9, 9, 5), (3, 9, 3), (2, 9, 0), (2, 4, 1)] {
            (x.release_pooled.next, x.release_owned.next) = (bits(pooled), bits(owned));
            settle(&mut x);
            assert_eq!((x.to_pool.val().to_u64(), x.to_port.val().to_u64()), (to_pool, 5 - to_pool));
        }
    }
}
