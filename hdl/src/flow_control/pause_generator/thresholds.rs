//! Tells which frames add to and take from the cells of a port's priorities, and compares those with XOFF and XON.

use roce_verilog::prelude::*;

/// One priority's hysteresis. It has no latency.
#[derive(LogicBlock, Default)]
pub(super) struct Threshold {
    pub clk: Signal<In, Clock>,
    pub rst: Signal<In, Bit>,
    pub cells: Signal<In, Bits<32>>,
    pub xoff: Signal<In, Bits<32>>,
    pub xon: Signal<In, Bits<32>>,
    pub over: Signal<Out, Bit>,
    was_over: DFF<Bit>,
}

impl Logic for Threshold {
    describe!("over rises when a priority's cells reach XOFF, and falls when they are down to XON.");

    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clk, was_over);
        self.over.next =
            (self.cells.val() >= self.xoff.val()) | (self.was_over.q.val() & (self.cells.val() > self.xon.val()));
        self.was_over.d.next = self.over.val();
        if self.rst.val() {
            self.was_over.d.next = false;
        }
    }
}

/// It has no latency.
#[derive(LogicBlock, Default)]
pub(super) struct StallLevel {
    pub cells: Signal<In, Bits<32>>,
    pub xoff: Signal<In, Bits<32>>,
    /// Constant: the part of the headroom that the frames in the tables cannot need.
    pub room: Signal<In, Bits<32>>,
    pub stall: Signal<Out, Bit>,
}

impl Logic for StallLevel {
    describe!(
        "stall is high while a priority's headroom is nearly full, so that frames must wait in the ingress FIFO."
    );

    #[hdl_gen]
    fn update(&mut self) {
        self.stall.next = self.cells.val() >= self.xoff.val() + self.room.val();
    }
}

/// Answers admission within the cycle. It needs the frame's cells a cycle ahead.
#[derive(LogicBlock, Default)]
pub(super) struct HeadroomCheck {
    pub clk: Signal<In, Clock>,
    /// Constant: the bits that a number of cells can have.
    pub cell_mask: Signal<In, Bits<32>>,
    pub lossless_priorities: Signal<In, Bits<8>>,
    /// The most cells that one priority may hold.
    pub limit: Signal<In, Bits<32>>,
    /// The cells of the frame that is at admission in the next cycle.
    pub next_cells: Signal<In, Bits<32>>,
    /// The frame at admission is from this port.
    pub is_own: Signal<In, Bit>,
    /// Its priority, one-hot, and the cells that this priority holds.
    pub queue: Signal<In, Bits<8>>,
    pub cells: Signal<In, Bits<32>>,
    /// Nothing else keeps it out.
    pub may_take: Signal<In, Bit>,

    /// Its priority, if it is from this port and lossless.
    pub admitting: Signal<Out, Bits<8>>,
    pub is_lossless: Signal<Out, Bit>,
    pub has_headroom: Signal<Out, Bit>,
    /// Its cells count against its priority. Admission comes to the same answer, but too late to bring it back here.
    pub takes: Signal<Out, Bit>,
    /// The most cells that leave room for the frame, with a sign bit above `cell_mask`.
    room: DFF<Bits<32>>,
}

impl Logic for HeadroomCheck {
    describe!("Says whether the frame at admission is lossless, and whether its priority's headroom can take it.");

    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clk, room);
        self.room.d.next = (self.limit.val() - self.next_cells.val()) & ((self.cell_mask.val() << 1) | 1);
        self.admitting.next = 0.into();
        if self.is_own.val() {
            self.admitting.next = self.lossless_priorities.val() & self.queue.val();
        }
        self.is_lossless.next = self.admitting.val().any();
        self.has_headroom.next = self.is_own.val()
            & !(self.room.q.val() & !self.cell_mask.val()).any()
            & (self.cells.val() <= (self.room.q.val() & self.cell_mask.val()));
        self.takes.next = self.is_lossless.val() & self.has_headroom.val() & self.may_take.val();
    }
}

/// It has no latency.
#[derive(LogicBlock, Default)]
pub(super) struct ReleaseFilter {
    pub port: Signal<In, Bits<8>>,
    /// A copy has left the buffer. It was the frame's last, and the frame came in by this port with this priority.
    pub valid: Signal<In, Bit>,
    pub frees_ingress: Signal<In, Bit>,
    pub ingress_port: Signal<In, Bits<8>>,
    pub priority: Signal<In, Bits<3>>,
    pub returns: Signal<Out, Bit>,
    /// The priority, one-hot.
    pub queue: Signal<Out, Bits<8>>,
}

impl Logic for ReleaseFilter {
    describe!("Says whether a release gives cells back to this port, and to which priority.");

    #[hdl_gen]
    fn update(&mut self) {
        self.returns.next = self.valid.val() & self.frees_ingress.val() & (self.ingress_port.val() == self.port.val());
        self.queue.next = bits::<8>(1) << self.priority.val();
    }
}
