//! Chooses among the hashed, the least loaded and the flowlet's port. A frame comes in cycle 0 and leaves in cycle 2.
//!
//! A flowlet entry's port changes only when all flows that share it have been idle, or its link is down. While that
//! port is not in a frame's group, the frame goes by its hash. Every port here is one-hot.

use super::widths::Ports;
use roce_spec::program::BalanceMode;
use roce_verilog::prelude::*;

const ECMP: u64 = BalanceMode::Ecmp as u64;
const FLOWLET: u64 = BalanceMode::Flowlet as u64;

#[derive(LogicBlock, Default)]
pub struct PathSelector {
    pub clk: Signal<In, Clock>,
    pub rst: Signal<In, Bit>,
    /// Cycle 0: a `BalanceMode` or 0, the group, those of it whose link is up, and the time.
    pub mode: Signal<In, Bits<2>>,
    pub members: Signal<In, Ports>,
    pub live: Signal<In, Ports>,
    pub now: Signal<In, Bits<32>>,
    /// The idle time that ends a flowlet. It is sampled in the cycle after `settings_written`.
    pub flowlet_gap: Signal<In, Bits<32>>,
    pub settings_written: Signal<In, Bit>,
    /// Cycle 1: the live members, and the least loaded of them.
    pub live_d1: Signal<Out, Ports>,
    pub least_loaded: Signal<In, Ports>,
    /// Cycle 1: the flowlet's entry, and whether the frame right ahead has the same one.
    pub stored_port: Signal<In, Ports>,
    pub stored_time: Signal<In, Bits<32>>,
    pub same_entry: Signal<In, Bit>,
    /// Cycle 2: the live members, and the one that the hash selects.
    pub live_d2: Signal<Out, Ports>,
    pub hashed: Signal<In, Ports>,
    /// Cycle 2: the choice.
    pub chooses: Signal<Out, Bit>,
    pub choice: Signal<Out, Ports>,
    /// Cycle 2: the flowlet's new entry.
    pub write: Signal<Out, Bit>,
    pub write_port: Signal<Out, Ports>,
    pub write_time: Signal<Out, Bits<32>>,
    is_recent: Signal<Local, Bit>,
    first_mode: DFF<Bits<2>>,
    second_mode: DFF<Bits<2>>,
    first_live: DFF<Ports>,
    second_live: DFF<Ports>,
    first_time: DFF<Bits<32>>,
    second_time: DFF<Bits<32>>,
    group: DFF<Ports>,
    written: DFF<Bit>,
    first_gap: DFF<Bits<32>>,
    second_gap: DFF<Bits<32>>,
    lightest: DFF<Ports>,
    entry_port: Signal<Local, Ports>,
    held: DFF<Ports>,
    idle: DFF<Bits<32>>,
    is_foreign: DFF<Bit>,
}

impl Logic for PathSelector {
    describe!("Chooses a frame's port by its mode, and keeps its flowlet's entry up to date.", ECMP, FLOWLET);

    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clk, first_mode, second_mode, first_live, second_live, first_time, second_time, group);
        dff_setup!(self, clk, written, first_gap, second_gap, lightest, held, idle, is_foreign);
        self.first_mode.d.next = self.mode.val();
        self.first_live.d.next = self.live.val();
        self.first_time.d.next = self.now.val();
        self.group.d.next = self.members.val();
        self.written.d.next = self.settings_written.val();
        if self.written.q.val() {
            self.first_gap.d.next = self.flowlet_gap.val();
        }

        comment!("Cycle 1. The write of the frame right ahead has not reached the RAM, so it is forwarded.");
        self.live_d1.next = self.first_live.q.val();
        self.second_mode.d.next = self.first_mode.q.val();
        self.second_live.d.next = self.first_live.q.val();
        self.second_time.d.next = self.first_time.q.val();
        self.second_gap.d.next = self.first_gap.q.val();
        self.lightest.d.next = self.least_loaded.val();
        self.entry_port.next = self.stored_port.val();
        self.idle.d.next = self.first_time.q.val() - self.stored_time.val();
        if self.write.val() & self.same_entry.val() {
            self.entry_port.next = self.write_port.val();
            self.idle.d.next = 1.into();
        }
        self.held.d.next = self.entry_port.val();
        self.is_foreign.d.next = (self.entry_port.val() & !self.group.q.val()).any();

        comment!("Cycle 2: the choice.");
        self.live_d2.next = self.second_live.q.val();
        self.is_recent.next = (self.second_mode.q.val() == FLOWLET) & (self.idle.q.val() < self.second_gap.q.val());
        self.choice.next = self.lightest.q.val();
        if self.second_mode.q.val() == ECMP {
            self.choice.next = self.hashed.val();
        }
        if self.is_recent.val() & (self.is_foreign.q.val() | (self.held.q.val() & self.second_live.q.val()).any()) {
            self.choice.next = self.held.q.val();
            if self.is_foreign.q.val() {
                self.choice.next = self.hashed.val();
            }
        }
        self.chooses.next = self.second_mode.q.val().any();
        if !self.chooses.val() {
            self.choice.next = 0.into();
        }

        comment!("A frame that cannot use its entry's port still keeps the entry alive.");
        self.write.next = (self.second_mode.q.val() == FLOWLET) & self.second_live.q.val().any();
        self.write_time.next = self.second_time.q.val();
        self.write_port.next = self.choice.val();
        if self.is_recent.val() & self.is_foreign.q.val() {
            self.write_port.next = self.held.q.val();
        }
        if self.rst.val() {
            self.first_mode.d.next = 0.into();
            self.second_mode.d.next = 0.into();
            self.written.d.next = false;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const HASHED: u64 = 0b0001;
    const LIGHTEST: u64 = 0b0010;
    const HELD: u64 = 0b0100;

    /// A frame in cycle 2, with a gap of 100 and an entry for `HELD` that has been idle this long.
    fn frame(mode: u64, members: u64, live: u64, idle: u64) -> PathSelector {
        let mut x = PathSelector::default();
        (x.settings_written.next, x.flowlet_gap.next) = (true, 100.into());
        tick!(x);
        (x.mode.next, x.members.next, x.live.next, x.now.next) = (mode.into(), members.into(), live.into(), 500.into());
        [x.hashed.next, x.least_loaded.next, x.stored_port.next] = [HASHED, LIGHTEST, HELD].map(Ports::from);
        x.stored_time.next = (500 - idle).into();
        tick!(x);
        tick!(x);
        x
    }

    /// The choice, and the port written to the entry.
    fn outcome(x: &PathSelector) -> (u64, Option<u64>) {
        (x.choice.val().to_u128() as u64, x.write.val().then(|| x.write_port.val().to_u128() as u64))
    }

    #[test]
    fn only_flowlet_mode_uses_the_entry() {
        assert_eq!(outcome(&frame(0, 7, 7, 0)), (0, None));
        assert_eq!(outcome(&frame(ECMP, 7, 7, 0)), (HASHED, None));
        assert_eq!(outcome(&frame(BalanceMode::Spray as u64, 7, 7, 0)), (LIGHTEST, None));
    }

    #[test]
    fn a_flowlet_moves_after_the_gap_or_when_its_link_is_down() {
        assert_eq!(outcome(&frame(FLOWLET, 7, 7, 99)), (HELD, Some(HELD)));
        assert_eq!(outcome(&frame(FLOWLET, 7, 7, 100)), (LIGHTEST, Some(LIGHTEST)));
        assert_eq!(outcome(&frame(FLOWLET, 7, 3, 99)), (LIGHTEST, Some(LIGHTEST)));
    }

    #[test]
    fn an_entry_of_another_group_stays_and_the_frame_goes_by_its_hash() {
        assert_eq!(outcome(&frame(FLOWLET, 3, 3, 99)), (HASHED, Some(HELD)));
    }

    #[test]
    fn the_next_frame_of_a_flowlet_sees_the_new_entry() {
        let mut x = frame(FLOWLET, 7, 7, 100);
        (x.same_entry.next, x.least_loaded.next) = (true, HASHED.into());
        tick!(x);
        assert_eq!(outcome(&x), (LIGHTEST, Some(LIGHTEST)));
    }
}
