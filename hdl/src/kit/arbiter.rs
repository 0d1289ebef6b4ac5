//! Chooses one of eight requests in the same cycle: strict ones by priority, and the others in turn.

use rust_hdl::prelude::*;

/// The highest strict request wins. Without one, the turn goes round those that have not spent their share, and when
/// all have, a new round begins. With one request, that one always wins.
#[derive(LogicBlock, Default)]
pub struct Arbiter {
    pub clk: Signal<In, Clock>,
    pub rst: Signal<In, Bit>,
    pub requests: Signal<In, Bits<8>>,
    pub strict: Signal<In, Bits<8>>,
    /// The grant is used in this cycle. Only with a request.
    pub take: Signal<In, Bit>,
    /// These requesters have now spent their share of the round.
    pub exhausted: Signal<In, Bits<8>>,
    /// One-hot.
    pub grant: Signal<Out, Bits<8>>,
    urgent: Signal<Local, Bits<8>>,
    outranked: Signal<Local, Bits<8>>,
    unspent: Signal<Local, Bits<8>>,
    candidates: Signal<Local, Bits<8>>,
    passed: Signal<Local, Bits<8>>,
    spent: DFF<Bits<8>>,
    /// Those above the last one that had its turn.
    later: DFF<Bits<8>>,
}

impl Logic for Arbiter {
    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clk, spent, later);
        self.urgent.next = self.requests.val() & self.strict.val();
        self.outranked.next = (self.urgent.val() >> 1) | (self.urgent.val() >> 2);
        self.outranked.next = self.outranked.val() | (self.outranked.val() >> 2);
        self.outranked.next = self.outranked.val() | (self.outranked.val() >> 4);

        self.unspent.next = self.requests.val() & !self.spent.q.val();
        self.candidates.next = self.requests.val();
        if self.unspent.val().any() {
            self.candidates.next = self.unspent.val();
        }
        if (self.candidates.val() & self.later.q.val()).any() {
            self.candidates.next = self.candidates.val() & self.later.q.val();
        }
        self.passed.next = (self.candidates.val() << 1) | (self.candidates.val() << 2);
        self.passed.next = self.passed.val() | (self.passed.val() << 2);
        self.passed.next = self.passed.val() | (self.passed.val() << 4);

        self.spent.d.next = self.spent.q.val() | self.exhausted.val();
        if self.urgent.val().any() {
            self.grant.next = self.urgent.val() & !self.outranked.val();
        } else {
            self.grant.next = self.candidates.val() & !self.passed.val();
            if self.take.val() {
                self.later.d.next = self.passed.val();
                if !self.unspent.val().any() {
                    self.spent.d.next = 0.into();
                }
            }
        }
        if self.rst.val() {
            self.spent.d.next = 0.into();
            self.later.d.next = 0.into();
        }
    }
}
