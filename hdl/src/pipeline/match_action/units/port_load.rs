//! A port's load, as the balancer estimates it, and one match of the tournament that finds the least.

use roce_verilog::prelude::*;

/// Holds the bytes of two of the longest periods, from the most ports with the widest beats, below a depth.
type Load = Bits<64>;

/// Latency: one cycle.
#[derive(LogicBlock, Default)]
pub struct PortLoad {
    pub clk: Signal<In, Clock>,
    pub rst: Signal<In, Bit>,
    /// A constant mask of the bits that a load can have.
    pub mask: Signal<In, Load>,
    /// A frame of this length is sent to the port.
    pub chosen: Signal<In, Bit>,
    pub length: Signal<In, Load>,
    /// The period ends.
    pub halve: Signal<In, Bit>,
    pub load: Signal<Out, Load>,
    sum: Signal<Local, Load>,
    bytes: DFF<Load>,
}

impl Logic for PortLoad {
    describe!("The bytes that the balancer has sent to one port, halved at the end of each period.");

    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clk, bytes);
        self.load.next = self.bytes.q.val();
        self.sum.next = self.bytes.q.val();
        if self.chosen.val() {
            self.sum.next = (self.bytes.q.val() + self.length.val()) & self.mask.val();
        }
        self.bytes.d.next = self.sum.val();
        if self.halve.val() {
            self.bytes.d.next = self.sum.val() >> 1;
        }
        if self.rst.val() {
            self.bytes.d.next = 0.into();
        }
    }
}

/// It decides in the same cycle.
#[derive(LogicBlock, Default)]
pub struct LoadComparator {
    /// The winners among the lower and the higher ports, if those have a live one.
    pub low_live: Signal<In, Bit>,
    pub low_load: Signal<In, Load>,
    pub high_live: Signal<In, Bit>,
    pub high_load: Signal<In, Load>,
    pub high_wins: Signal<Out, Bit>,
    pub load: Signal<Out, Load>,
}

impl Logic for LoadComparator {
    describe!("Takes the live port with the lesser load, and of equals the lower port.");

    #[hdl_gen]
    fn update(&mut self) {
        self.high_wins.next =
            self.high_live.val() & (!self.low_live.val() | (self.high_load.val() < self.low_load.val()));
        self.load.next = self.low_load.val();
        if self.high_wins.val() {
            self.load.next = self.high_load.val();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_load_grows_by_each_frame_before_it_is_halved() {
        let mut x = PortLoad::default();
        (x.mask.next, x.length.next) = (0xffff.into(), 100.into());
        for (chosen, halve, load) in [(true, false, 100), (false, false, 100), (true, true, 100), (false, true, 50)] {
            (x.chosen.next, x.halve.next) = (chosen, halve);
            tick!(x);
            assert_eq!(x.load.val(), load);
        }
    }

    #[test]
    fn the_lesser_live_load_wins_and_of_equals_the_lower_port() {
        let mut x = LoadComparator::default();
        x.low_load.next = 5.into();
        for (live, high, high_wins) in
            [([true; 2], 4, true), ([true; 2], 5, false), ([false, true], 9, true), ([true, false], 0, false)]
        {
            ([x.low_live.next, x.high_live.next], x.high_load.next) = (live, high.into());
            settle(&mut x);
            assert_eq!((x.high_wins.val(), x.load.val().to_u64()), (high_wins, if high_wins { high } else { 5 }));
        }
    }
}
