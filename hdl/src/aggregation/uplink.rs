//! The switch's end of its queue pair to a group's parent. It has no timer: it resends when its own workers do.

use roce_verilog::prelude::*;

#[derive(LogicBlock, Default)]
pub(super) struct Uplink {
    pub clk: Signal<In, Clock>,
    /// Constants: the bits that a pointer has, and half the slots.
    pub pointer_mask: Signal<In, Bits<11>>,
    pub window: Signal<In, Bits<11>>,
    /// The group.
    pub running: Signal<In, Bit>,
    pub start_psn: Signal<In, Bits<24>>,
    /// The decision on a packet from the parent: its next result, an earlier or a later one, or the job's end.
    pub accept: Signal<In, Bit>,
    pub ack_request: Signal<In, Bit>,
    pub duplicate: Signal<In, Bit>,
    pub gap: Signal<In, Bit>,
    pub refuse: Signal<In, Bit>,
    /// The parent has missed a partial result, or a worker has asked again. It may come in any cycle.
    pub retry: Signal<In, Bit>,
    /// The cycle before the port's slot, and the scheduler's pick of this queue pair two cycles later.
    pub choosing: Signal<In, Bit>,
    pub picked: Signal<In, Bit>,
    /// The PSN of the parent's next result, and the low bits of that of the next partial result to send.
    pub expected_psn: Signal<Out, Bits<24>>,
    pub next_to_send: Signal<Out, Bits<11>>,
    /// An ACK must go out, and the next frame is an ACK.
    pub owes_ack: Signal<Out, Bit>,
    pub sends_ack: Signal<Out, Bit>,
    pub is_refused: Signal<Out, Bit>,

    oldest: Signal<Local, Bits<11>>,
    is_behind: Signal<Local, Bit>,
    is_ack_next: Signal<Local, Bit>,
    expected: DFF<Bits<24>>,
    sent: DFF<Bits<11>>,
    /// What `oldest` was at the last ACK.
    acknowledged: DFF<Bits<11>>,
    ack_due: DFF<Bit>,
    /// A retry waits in the first until the port next chooses, so that the offer and the pick see the same.
    retry_asked: DFF<Bit>,
    retry_due: DFF<Bit>,
    gap_reported: DFF<Bit>,
    refused: DFF<Bit>,
}

impl Logic for Uplink {
    describe!(
        "Sends a group's partial results to its parent in order, and takes the parent's results in order. For a retry \
         it sends an ACK, and then goes back to the oldest partial result without an answer. No decision falls \
         between choosing and picked."
    );

    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clk, expected, sent, acknowledged, ack_due, retry_asked, retry_due, gap_reported, refused);
        self.oldest.next = self.expected.q.val().get_bits::<11>(0) & self.pointer_mask.val();

        comment!("It keeps to half the slots, as a worker does, if an ACK is all that takes.");
        self.is_behind.next = (self.acknowledged.q.val() != self.oldest.val())
            & (((self.sent.q.val() - self.acknowledged.q.val()) & self.pointer_mask.val()) >= self.window.val());
        self.is_ack_next.next = self.ack_due.q.val() | self.retry_due.q.val() | self.is_behind.val();
        if self.picked.val() & self.is_ack_next.val() {
            self.acknowledged.d.next = self.oldest.val();
            self.ack_due.d.next = false;
            self.retry_due.d.next = false;
            if self.retry_due.q.val() {
                self.sent.d.next = self.oldest.val();
            }
        } else if self.picked.val() | (self.accept.val() & (self.sent.q.val() == self.oldest.val())) {
            self.sent.d.next = (self.sent.q.val() + 1) & self.pointer_mask.val();
        }

        comment!("A result takes the place of the partial one, which is then never sent again.");
        if self.accept.val() {
            self.expected.d.next = self.expected.q.val() + 1;
            self.gap_reported.d.next = false;
            self.refused.d.next = false;
        }
        if self.duplicate.val()
            | (self.accept.val() & (self.ack_request.val() | (self.sent.q.val() == self.oldest.val())))
        {
            self.ack_due.d.next = true;
        }
        if self.gap.val() {
            self.gap_reported.d.next = true;
        }
        if self.refuse.val() {
            self.refused.d.next = true;
        }
        if self.choosing.val() {
            self.retry_asked.d.next = false;
            self.retry_due.d.next = self.retry_due.q.val() | self.retry_asked.q.val();
        }
        if self.retry.val() | (self.gap.val() & !self.gap_reported.q.val()) {
            self.retry_asked.d.next = true;
        }

        if !self.running.val() {
            self.expected.d.next = self.start_psn.val();
            self.sent.d.next = self.start_psn.val().get_bits::<11>(0) & self.pointer_mask.val();
            self.acknowledged.d.next = self.start_psn.val().get_bits::<11>(0) & self.pointer_mask.val();
            self.ack_due.d.next = false;
            self.retry_asked.d.next = false;
            self.retry_due.d.next = false;
            self.gap_reported.d.next = false;
            self.refused.d.next = false;
        }
        self.expected_psn.next = self.expected.q.val();
        self.next_to_send.next = self.sent.q.val();
        self.owes_ack.next = self.ack_due.q.val() | self.retry_asked.q.val() | self.retry_due.q.val();
        self.sends_ack.next = self.is_ack_next.val();
        self.is_refused.next = self.refused.q.val();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    type Pin = fn(&mut Uplink) -> &mut Signal<In, Bit>;

    /// With eight slots, from PSN 14.
    fn started() -> Uplink {
        let mut x = Uplink::default();
        (x.pointer_mask.next, x.window.next, x.start_psn.next) = (bits(15), bits(4), bits(14));
        tick!(x);
        x.running.next = true;
        x
    }

    fn pulse(x: &mut Uplink, pin: Pin) {
        pin(x).next = true;
        tick!(*x);
        pin(x).next = false;
        settle(x);
    }

    /// The pointer of the partial result that goes out, or `None` for an ACK.
    fn send(x: &mut Uplink) -> Option<u64> {
        pulse(x, |x| &mut x.choosing);
        let frame = (!x.sends_ack.val()).then(|| x.next_to_send.val().to_u64());
        pulse(x, |x| &mut x.picked);
        frame
    }

    #[test]
    fn a_retry_or_a_gap_goes_back_to_the_oldest_partial_result_without_an_answer() {
        let causes: [Pin; 2] = [|x| &mut x.retry, |x| &mut x.gap];
        for cause in causes {
            let mut x = started();
            assert_eq!([(); 3].map(|()| send(&mut x)), [Some(14), Some(15), Some(0)]);
            pulse(&mut x, |x| &mut x.accept);
            pulse(&mut x, cause);
            assert_eq!([(); 3].map(|()| send(&mut x)), [None, Some(15), Some(0)]);
        }
    }

    #[test]
    fn it_acknowledges_before_it_passes_half_the_slots() {
        let mut x = started();
        assert!((0..4).all(|_| send(&mut x).is_some()));
        pulse(&mut x, |x| &mut x.accept);
        assert_eq!([(); 2].map(|()| send(&mut x)), [None, Some(2)]);
    }
}
