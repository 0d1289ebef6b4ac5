//! A frame's steps from its last beat to the tables: arrival and launch.

use super::admission::Request;
use super::packets::Packet;
use super::timer_wheel::Step;
use super::{Switch, set_bits};
use crate::frame::Frame;
use crate::parser::{Headers, parse};
use crate::prefetch::{prefetch, prefetch_headers};
use roce_spec::counters::Counter;
use roce_spec::geometry::PortMask;
use roce_spec::headers::Field;
use roce_spec::time::Cycle;
use roce_spec::wire::MIN_FRAME_BYTES;

pub(super) struct Incoming {
    /// Twice the cycle of its arrival, plus 1 if it began early. A fabric has many of these, and they fill half a line.
    stamp: u64,
    pub frame: Frame,
}

impl Switch {
    /// A frame's last beat is on the pins in cycle `last_beat`. It `began_early` if its first came before `ready`.
    #[inline]
    pub fn receive(&mut self, port: usize, last_beat: Cycle, frame: Frame, began_early: bool) {
        let arrival = last_beat + self.last_beat_to_arrival;
        let incoming = &mut self.ports[port].incoming;
        if incoming.is_empty() {
            self.timer_wheel.wake(Step::Arrive, port, arrival);
        }
        incoming.push_back(Incoming { stamp: 2 * arrival + u64::from(began_early), frame });
    }

    pub(super) fn arrive(&mut self, now: Cycle, number: usize) {
        let port = &mut self.ports[number];
        let Some(Incoming { frame, stamp }) = port.incoming.pop_front() else { return };
        if let Some(next) = port.incoming.front() {
            prefetch_headers(next.frame.head());
            prefetch(port.incoming.get(2));
            self.timer_wheel.wake(Step::Arrive, number, next.stamp / 2);
        } else {
            // This takes the ring back to its first place, so that fewer lines of the cache are in use.
            port.incoming.clear();
        }
        port.counters.count(Counter::RxFrames);
        let fault = match frame.length() {
            _ if stamp % 2 == 1 => Some(Counter::DropNotReady),
            length if frame.bad || length == 0 => Some(Counter::DropBad),
            ..MIN_FRAME_BYTES => Some(Counter::DropRunt),
            length => (length > self.geometry.mtu_bytes).then_some(Counter::DropOversize),
        };
        if let Some(counter) = fault {
            return port.counters.count(counter);
        }
        port.counters.add(Counter::RxBytes, 0, frame.length());
        let headers = parse(&frame, &self.parser);
        if headers.field(&frame, Field::ControlValid) == 1 {
            self.take_control(now, number, &frame, &headers);
        } else {
            self.take_data(now, number, frame, headers);
        }
    }

    #[cold]
    fn take_control(&mut self, now: Cycle, number: usize, frame: &Frame, headers: &Headers) {
        let port = &mut self.ports[number];
        port.counters.count(Counter::RxControl);
        if !port.link_up {
            return;
        }
        let paused = port.pause_receiver.receive(now, port.flow_control, frame, headers);
        set_bits(paused).for_each(|priority| port.counters.add(Counter::PauseReceived, priority, 1));
        self.watched_ports |= PortMask::from(paused != 0) << number;
        self.plan_watchdogs(now);
        self.plan_pick(now, number);
    }

    #[inline(always)]
    fn take_data(&mut self, now: Cycle, number: usize, frame: Frame, headers: Headers) {
        let port = &mut self.ports[number];
        let beats = self.geometry.beats(frame.length());
        if !port.fifo.has_room(beats) || port.fifo.sheds(now, &frame, &headers) {
            let is_lossless = port.fifo.guards(&frame, &headers);
            port.counters.count(if is_lossless { Counter::DropBacklogLossless } else { Counter::DropBacklog });
            port.counters.add(Counter::RoceDropBacklog, 0, headers.field(&frame, Field::RoceValid) as u32);
            if is_lossless {
                self.log_lossless_drop(now, number, None);
            }
            return;
        }
        let handle = self.packets.insert(frame, headers, number);
        port.fifo.push(now, handle, beats);
        if port.fifo.congested.at(now) {
            self.repeat_pause(now, number);
        }
        self.plan_launch(now, number);
    }

    pub(super) fn launch(&mut self, now: Cycle, number: usize) {
        let launch_state = self.launch_state(now);
        let fifo = &mut self.ports[number].fifo;
        if now != self.table_access_cycle
            && !fifo.stalled.at(now)
            && let Some(handle) = fifo.pop()
        {
            let Packet { frame, headers, .. } = &mut self.packets[handle];
            fifo.slot_free = now + self.geometry.copy_cycles(frame.length());
            let for_peer = self.aggregator.as_ref().and_then(|engine| engine.recognise(frame, headers));
            let verdict = self.match_action.run(launch_state, number, frame, headers);
            if let Some(stages) = &mut self.egress_stages {
                match self.match_action.bridged() {
                    Some(values) => stages.bridged.insert(handle, values),
                    None => stages.bridged.remove(&handle),
                };
            }
            let at = now + self.launch_to_admission;
            self.pipeline.push_back(Request { at, handle, for_peer, verdict });
            self.timer_wheel.wake(Step::Admit, 0, at);
        }
        self.plan_launch(now, number);
    }

    /// After a change to the ingress FIFO.
    #[inline(always)]
    fn plan_launch(&mut self, now: Cycle, number: usize) {
        let fifo = &self.ports[number].fifo;
        if fifo.next_congested() != fifo.congested.after {
            self.timer_wheel.wake(Step::Backpressure, number, now + 1);
        }
        let slot = self.slot_from(number, fifo.launch_from().max(now + 1));
        self.timer_wheel.wake(Step::Launch, number, slot);
    }

    /// Compares the FIFO's backlog and each priority's cells with their thresholds.
    pub(super) fn backpressure(&mut self, now: Cycle, number: usize) {
        let port = &mut self.ports[number];
        port.fifo.follow_backlog(now);
        port.pause_generator.follow_thresholds(port.flow_control, port.fifo.congested.after);
        if port.fifo.stalled.after != (port.pause_generator.stalling != 0) {
            port.fifo.stalled.set(now, !port.fifo.stalled.after);
            self.plan_launch(now, number);
        }
        self.plan_transmit(now + 1, number);
    }
}
