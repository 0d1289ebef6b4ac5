//! A frame's steps from its queue to the pins: pick, release and transmit. Also the watchdog's look at the queues.

use super::admission::Charge;
use super::deparser::{edit, mark_edited, retag, set_congestion_experienced};
use super::packets::{Handle, Packet};
use super::timer_wheel::Step;
use super::watchdog::{Policy, Poll};
use super::{NEVER, Port, Switch, has_bit, set_bits};
use crate::engine::Departure;
use crate::frame::Frame;
use crate::prefetch::{prefetch, prefetch_headers};
use roce_spec::counters::Counter;
use roce_spec::geometry::PortMask;
use roce_spec::headers::Field;
use roce_spec::program::Deparser;
use roce_spec::schedule::PICK_TO_RELEASE;
use roce_spec::time::Cycle;

/// A copy that is being read out of the buffer.
pub(super) struct Release {
    charge: Charge,
    is_last_copy: bool,
    /// It is the last lossless copy of a frame that `charge` has in the lossy pool.
    frees_ingress: bool,
    pub length: u32,
    sent_length: u32,
    disposition: Disposition,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Disposition {
    Sent,
    Marked,
    Dropped(Counter),
}

impl Port {
    /// The first cycle in which the port can take another frame, if its link is up.
    #[inline(always)]
    fn can_send_from(&self) -> Cycle {
        self.transmitter.room_from().max(self.shaper.open_from()).max(self.link_settled)
    }

    /// The first cycle in which a queue that holds a frame could be picked as things stand in `cycle`, room apart.
    #[inline(always)]
    fn eligible_from(&self, queue: usize, cycle: Cycle, link_up: bool, policy: Policy) -> Cycle {
        let ready = if has_bit(self.offers, queue) { 0 } else { self.queues.ready_from(queue) };
        let paused_until = self.pause_receiver.paused_until[queue];
        if paused_until > ready && link_up && !has_bit(self.watchdog.unpaused(cycle, policy), queue) {
            return paused_until;
        }
        ready
    }
}

impl Switch {
    /// After anything in cycle `now` that can make a queue eligible sooner.
    #[inline(always)]
    pub(super) fn plan_pick(&mut self, now: Cycle, number: usize) {
        let port = &self.ports[number];
        if port.queues.occupied() | port.offers != 0 {
            self.plan_pick_of_waiting(now, number);
        }
    }

    fn plan_pick_of_waiting(&mut self, now: Cycle, number: usize) {
        let (port, link_up) = (&self.ports[number], self.ports[number].link_up);
        let can_send = if link_up { port.can_send_from() } else { 0 };
        if can_send == NEVER {
            return;
        }
        let mut earliest = NEVER;
        for queue in set_bits(port.queues.occupied() | port.offers) {
            earliest = earliest.min(port.eligible_from(queue, now + 1, link_up, self.watchdog_policy));
        }
        let from = earliest.max(can_send).max(port.slot_free).max(now + 1);
        self.timer_wheel.wake(Step::Pick, number, self.slot_from(number, from));
    }

    pub(super) fn pick(&mut self, now: Cycle, number: usize) {
        let (link_up, port) = (self.ports[number].link_up, &mut self.ports[number]);
        let mut eligible = 0;
        for queue in set_bits(port.queues.occupied() | port.offers) {
            eligible |= u8::from(port.eligible_from(queue, now, link_up, self.watchdog_policy) <= now) << queue;
        }
        if eligible != 0 && port.slot_free <= now && (!link_up || port.can_send_from() <= now) {
            if self.egress_stages.is_none() {
                let queue = port.scheduler.choose(now, eligible);
                if self.aggregator.as_ref().is_some_and(|engine| engine.priority() == queue) {
                    self.fetch_in_turn(now, number, queue);
                } else {
                    self.fetch(now, number, queue);
                }
            } else if now != self.table_access_cycle {
                let queue = port.scheduler.choose(now, eligible);
                self.enter_egress(now, number, queue);
            }
        }
        self.plan_pick(now, number);
    }

    #[inline]
    fn fetch(&mut self, now: Cycle, number: usize, queue: usize) {
        let Some(handle) = self.ports[number].queues.pop(now, queue) else { return };
        let (frame, release) = self.take_copy(number, queue, handle, self.flushed(now, number, queue), None);
        self.occupy_slot(now, number, queue, release.length, release.sent_length);
        self.send(now, number, frame, release.length, release);
    }

    /// A copy of a frame as it is to leave, unless it is `dropped` whatever the marker says.
    #[inline(always)]
    pub(super) fn take_copy(
        &mut self,
        number: usize,
        queue: usize,
        handle: Handle,
        dropped: Option<Disposition>,
        deparser: Option<&Deparser<u128>>,
    ) -> (Frame, Release) {
        let disposition = self.disposition(number, queue, handle, dropped);
        prefetch_headers(self.packets[handle].frame.head());
        prefetch(self.ports[number].queues.front(queue).map(|next| &self.packets[next]));
        let packet = &mut self.packets[handle];
        let (length, ingress_port, lossless) = (packet.frame.length(), packet.ingress_port.into(), packet.lossless);
        packet.copies -= 1;
        let is_last_copy = packet.copies == 0;
        let mut frame = if is_last_copy { self.packets.remove(handle) } else { packet.frame.clone() };
        let packet = &self.packets[handle];
        match (deparser, disposition == Disposition::Marked) {
            (None, false) => {}
            (None, true) => {
                let is_ipv6 = packet.headers.field(&frame, Field::Ipv6Valid) == 1;
                set_congestion_experienced(&mut frame, packet.headers.ip_offset(), is_ipv6);
            }
            (Some(deparser), false) => edit(&mut frame, deparser),
            (Some(deparser), true) => {
                edit(&mut frame, deparser);
                mark_edited(&mut frame);
            }
        }
        let push = packet.tagging.pushes_on(number).then_some(u16::from_le_bytes(packet.tagging.tci));
        if packet.tagging.pop || push.is_some() {
            retag(&mut frame, packet.tagging.pop, push);
        }
        let sent_length = frame.length();
        let mirrored = self.pool.pick_mirrored(handle, number, is_last_copy);
        let (lossless, frees_ingress) = (lossless && mirrored.is_none(), mirrored == Some(true));
        let charge = Charge { cells: self.geometry.cells_of(length), ingress_port, priority: queue, lossless };
        (frame, Release { charge, is_last_copy, frees_ingress, length, sent_length, disposition })
    }

    /// The aggregation engine's frames take turns with those in the queue of their priority.
    #[inline(never)]
    fn fetch_in_turn(&mut self, now: Cycle, number: usize, queue: usize) {
        let port = &mut self.ports[number];
        let is_queued = has_bit(port.queues.occupied(), queue) && port.queues.ready_from(queue) <= now;
        port.offers_turn = is_queued && !(port.offers_turn && port.offers != 0);
        if port.offers_turn {
            return self.fetch(now, number, queue);
        }
        let picked = self.ecn_marker.picks(port.ecn_profiles[queue], port.queues[queue].bytes);
        let mark = picked && has_bit(port.marking_queues, queue);
        let Some((frame, is_marked)) = self.aggregator.as_mut().and_then(|it| it.take_frame(now, number, mark)) else {
            return;
        };
        let disposition =
            self.flushed(now, number, queue).unwrap_or(if is_marked { Disposition::Marked } else { Disposition::Sent });
        let charge = Charge { cells: 0, ingress_port: 0, priority: queue, lossless: true };
        let sent_length = frame.length();
        let release =
            Release { charge, is_last_copy: false, frees_ingress: false, length: 0, sent_length, disposition };
        self.occupy_slot(now, number, queue, sent_length, sent_length);
        self.send(now, number, frame, sent_length, release);
        self.renew_offers(now, number);
    }

    /// For a picked frame, which had `length` before its tags were changed.
    #[inline(always)]
    fn occupy_slot(&mut self, now: Cycle, number: usize, queue: usize, length: u32, sent_length: u32) {
        let port = &mut self.ports[number];
        port.scheduler.charge(queue, length);
        port.slot_free = now + self.geometry.copy_cycles(length.max(sent_length));
    }

    /// Starts to read a frame of `length` into the egress FIFO.
    #[inline(always)]
    pub(super) fn send(&mut self, now: Cycle, number: usize, frame: Frame, length: u32, release: Release) {
        let port = &mut self.ports[number];
        if !matches!(release.disposition, Disposition::Dropped(_)) {
            port.shaper.charge(now, release.sent_length);
            port.transmitter.push(now, frame, self.geometry.beats(release.sent_length));
        }
        port.release = Some(release);
        let last_word = now + self.geometry.copy_cycles(length) - Cycle::from(self.geometry.slots);
        self.timer_wheel.wake(Step::Release, number, last_word + PICK_TO_RELEASE);
        self.plan_transmit(now + 1, number);
    }

    /// Why the queue's frames are discarded, if they are.
    #[inline]
    pub(super) fn flushed(&self, now: Cycle, number: usize, queue: usize) -> Option<Disposition> {
        if !self.ports[number].link_up {
            return Some(Disposition::Dropped(Counter::DropLinkDown));
        }
        let in_storm = has_bit(self.ports[number].watchdog.dropping(now, self.watchdog_policy), queue);
        in_storm.then_some(Disposition::Dropped(Counter::DropWatchdog))
    }

    #[inline(always)]
    fn disposition(
        &mut self,
        number: usize,
        queue: usize,
        handle: Handle,
        dropped: Option<Disposition>,
    ) -> Disposition {
        let (port, Packet { frame, headers, lossless, .. }) = (&self.ports[number], &self.packets[handle]);
        let picked = self.ecn_marker.picks(port.ecn_profiles[queue], port.queues[queue].bytes - frame.length());
        if let Some(disposition) = dropped {
            return disposition;
        }
        match picked.then(|| headers.field(frame, Field::IpEcn)) {
            Some(0) if has_bit(port.wred_queues, queue) && !lossless => Disposition::Dropped(Counter::DropWred),
            Some(1 | 2) if has_bit(port.marking_queues, queue) => Disposition::Marked,
            _ => Disposition::Sent,
        }
    }

    pub(super) fn release(&mut self, now: Cycle, number: usize) {
        let Some(release) = self.ports[number].release.take() else { return };
        let Release { charge, is_last_copy, frees_ingress, length, sent_length, disposition } = release;
        let queue = charge.priority;
        self.watch_release(now, number, queue, length);
        self.match_action.count_queued(now, number, -(length as i32));
        let port = &mut self.ports[number];
        port.queues[queue].cells -= charge.cells;
        port.queues[queue].bytes -= length;
        if let Disposition::Dropped(counter) = disposition {
            port.counters.add(counter, if counter.is_per_queue() { queue } else { 0 }, 1);
        } else {
            port.counters.add(Counter::TxFrames, queue, 1);
            port.counters.add(Counter::TxBytes, queue, sent_length);
            if disposition == Disposition::Marked {
                port.counters.add(Counter::EcnMarked, queue, 1);
            }
        }
        if frees_ingress {
            self.free_at_ingress(now, charge);
        }
        if is_last_copy {
            self.free_cells(now, charge);
        }
    }

    #[inline]
    fn pause_due_from(&self, number: usize) -> Cycle {
        let port = &self.ports[number];
        if port.link_up { port.pause_generator.due_from() } else { NEVER }
    }

    /// A frame has come in on a port that has asked for a pause, which may have been lost.
    pub(super) fn repeat_pause(&mut self, now: Cycle, number: usize) {
        if self.ports[number].pause_generator.repeat(now) {
            self.plan_transmit(now + 1, number);
        }
    }

    /// After anything that can give the port something to load, from cycle `from` on.
    #[inline(always)]
    pub(super) fn plan_transmit(&mut self, from: Cycle, number: usize) {
        let transmitter = &self.ports[number].transmitter;
        let due = transmitter.data_from().min(self.pause_due_from(number));
        self.timer_wheel.wake(Step::Transmit, number, due.max(transmitter.free_from()).max(from));
    }

    pub(super) fn transmit(&mut self, now: Cycle, number: usize) {
        let pause_due = self.pause_due_from(number) <= now;
        let port = &mut self.ports[number];
        let frame = if port.transmitter.free_from() > now {
            None
        } else if pause_due {
            let wanted = port.pause_generator.wanted;
            port.counters.count(Counter::TxControl);
            port.counters.add(Counter::TxPause, 0, (wanted != 0).into());
            set_bits(wanted).for_each(|priority| port.counters.add(Counter::PauseSent, priority, 1));
            Some(port.pause_generator.send(now, port.flow_control, self.pause_quanta))
        } else if port.transmitter.data_from() <= now {
            port.transmitter.pop()
        } else {
            None
        };
        if let Some(frame) = frame {
            let start = port.transmitter.load(now, frame.length(), self.geometry.beats(frame.length()), !pause_due);
            self.recent_ports |= 1 << number;
            self.departures.push(Departure { port: number, start, frame });
            self.plan_pick(now, number);
        }
        self.plan_transmit(now + 1, number);
    }

    /// The pins take a beat in cycle `now`, which has not yet run.
    pub fn beat_taken(&mut self, now: Cycle, number: usize) {
        self.ports[number].transmitter.beat_taken(now);
        self.plan_transmit(now, number);
        self.plan_pick(now, number);
    }

    pub(super) fn plan_watchdogs(&mut self, now: Cycle) {
        if self.watched_ports != 0 {
            self.timer_wheel.wake(Step::Watchdog, 0, self.ticker.tick_after(now));
        }
    }

    pub(super) fn poll_watchdogs(&mut self, now: Cycle) {
        let (last_tick, next_tick) = self.ticker.ticks_around(now);
        // A longer tick may have been set since this step was planned.
        for number in set_bits(if next_tick == now { self.watched_ports } else { 0 }) {
            let port = &mut self.ports[number];
            let is_still =
                |&queue: &usize| port.queues.ready_from(queue) <= now && port.queues[queue].picked_before <= last_tick;
            let still: u8 = set_bits(port.queues.occupied()).filter(is_still).map(|queue| 1 << queue).sum();
            let paused = port.pause_receiver.paused(now);
            let poll = Poll { stuck: still & paused, heard: port.pause_receiver.paused(last_tick) };
            let begun = port.watchdog.poll(now, self.watchdog_policy, &poll);
            set_bits(begun).for_each(|queue| port.counters.add(Counter::Storms, queue, 1));
            self.watched_ports &= !(PortMask::from(paused == 0 && port.watchdog.is_at_rest()) << number);
            set_bits(begun).for_each(|queue| self.log_storm(now, number, queue));
            self.plan_pick(now, number);
        }
        self.plan_watchdogs(now);
    }
}
