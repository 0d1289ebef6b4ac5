//! Follows frames through the switch by looking at it before and after each step, until one is the frame asked for.

use super::egress_stages::EgressStages;
use super::packets::Handle;
use super::timer_wheel::Step;
use super::{Switch, has_bit, set_bits};
use crate::journey::{Journey, JourneyProbe, Note};
use roce_spec::counters::Counter;
use roce_spec::design::Design;
use roce_spec::geometry::PortMask;
use roce_spec::time::Cycle;
use std::collections::{BTreeMap, HashMap, VecDeque};

/// Frames are numbered as they arrive.
type Serial = u64;

pub(super) struct Tracer {
    design: Design,
    probe: JourneyProbe,
    /// Each frame under way, and how many things have still to happen to it.
    open: BTreeMap<Serial, (Journey, u32)>,
    arrived: Serial,
    serials: HashMap<Handle, Serial>,
    /// The counters that tell what becomes of a frame.
    counters: Vec<(Counter, usize)>,
    ports: Vec<Egress>,
}

#[derive(Clone, Default)]
struct Egress {
    /// The followed frames in the queues, each with its queue.
    queued: BTreeMap<Serial, usize>,
    /// The copy that is being read, and the cycle of its pick.
    reading: Option<(Serial, Cycle)>,
    /// The copies in the egress FIFO, each with the count of frames that will have left it with it.
    sending: VecDeque<(Serial, usize)>,
    sent: usize,
}

impl Switch {
    pub fn follow(&mut self, design: &Design, probe: JourneyProbe) {
        let mut counters = Counter::of_port(design.settings());
        counters
            .retain(|&(counter, _)| counter.is_drop() || matches!(counter, Counter::EcnMarked | Counter::RxControl));
        self.match_action.take_traces(design.program());
        let (open, serials, ports) = (BTreeMap::new(), HashMap::new(), vec![Egress::default(); design.ports()]);
        self.tracer =
            Some(Box::new(Tracer { design: design.clone(), probe, open, arrived: 0, serials, counters, ports }));
    }

    /// Runs the cycles before `end`, or fewer if the journey is complete by then.
    #[cold]
    pub(super) fn run_traced(&mut self, end: Cycle) {
        let Some(mut tracer) = self.tracer.take() else { return };
        while let Some((now, step, port)) = self.timer_wheel.take_before(end) {
            match step {
                Step::Arrive => tracer.arrive(self, now, port),
                Step::Launch => tracer.launch(self, now, port),
                Step::Admit => tracer.admit(self, now, port),
                Step::Pick => tracer.pick(self, now, port),
                Step::Fetch => tracer.fetch(self, now, port),
                Step::Release => tracer.release(self, now, port),
                Step::Transmit => tracer.transmit(self, now, port),
                _ => self.step(now, step, port),
            }
            if tracer.probe.is_found() {
                self.match_action.table_trace = None;
                return;
            }
        }
        self.tracer = Some(tracer);
    }
}

impl Tracer {
    fn note(&mut self, serial: Serial, cycle: Cycle, note: Note) {
        self.open.entry(serial).and_modify(|(journey, _)| journey.notes.push((cycle, note)));
    }

    /// One awaited thing has happened to the frame, and `more` are awaited.
    fn progress(&mut self, serial: Serial, more: u32) {
        let Some((_, awaited)) = self.open.get_mut(&serial) else { return };
        *awaited = *awaited + more - 1;
        if *awaited == 0
            && let Some((journey, _)) = self.open.remove(&serial)
        {
            self.probe.offer(journey);
        }
    }

    /// Takes a step, and gives a note for each thing that it counts on these ports.
    fn counting(&self, switch: &mut Switch, (now, step, port): (Cycle, Step, usize), ports: PortMask) -> Vec<Note> {
        let watched =
            || set_bits(ports).flat_map(|port| self.counters.iter().map(move |&(it, queue)| (port, it, queue)));
        let read = |switch: &Switch, (port, counter, queue): (usize, Counter, usize)| {
            switch.ports[port].counters.get(counter, queue)
        };
        let before: Vec<u64> = watched().map(|it| read(switch, it)).collect();
        switch.step(now, step, port);
        let counted = watched().zip(before).filter(|&(it, before)| read(switch, it) > before);
        counted.map(|((port, counter, _), _)| Note::Counted { port, counter }).collect()
    }

    fn arrive(&mut self, switch: &mut Switch, now: Cycle, number: usize) {
        let port = &switch.ports[number];
        let frame = port.incoming.front().map(|incoming| &incoming.frame);
        let frame = frame.filter(|frame| self.probe.may_be(&self.design, number, frame)).cloned();
        let (handle, backlog, pauses) =
            (switch.packets.next_handle(), port.fifo.frames(), port.pause_receiver.paused_until);
        let counted = self.counting(switch, (now, Step::Arrive, number), 1 << number);
        let (port, serial) = (&switch.ports[number], self.arrived);
        self.arrived += 1;
        if let Some(frame) = frame {
            let notes = vec![(now - switch.last_beat_to_arrival, Note::Received), (now, Note::Parsed)];
            self.open.insert(serial, (Journey { port: number, frame, notes, is_complete: true }, 1));
            counted.into_iter().for_each(|note| self.note(serial, now, note));
            if port.fifo.frames() > backlog {
                self.serials.insert(handle, serial);
            } else {
                self.progress(serial, 0);
            }
        }
        if port.pause_receiver.paused_until != pauses {
            for (serial, queue) in self.ports[number].queued.clone() {
                let until = port.pause_receiver.paused_until[queue];
                if until != pauses[queue] {
                    self.note(serial, now, Note::Paused { port: number, until: (until > now + 1).then_some(until) });
                }
            }
        }
    }

    fn launch(&mut self, switch: &mut Switch, now: Cycle, port: usize) {
        let waiting = switch.pipeline.len();
        switch.step(now, Step::Launch, port);
        let launched = switch.pipeline.get(waiting).and_then(|request| self.serials.get(&request.handle));
        match launched {
            Some(&serial) => {
                self.note(serial, now, Note::Tables(switch.match_action.take_traces(self.design.program())))
            }
            None => switch.match_action.table_trace = Some(Vec::new()),
        }
    }

    fn admit(&mut self, switch: &mut Switch, now: Cycle, port: usize) {
        let followed =
            switch.pipeline.front().and_then(|it| Some((it.handle, it.verdict, *self.serials.get(&it.handle)?)));
        let Some((handle, verdict, serial)) = followed else { return switch.step(now, Step::Admit, port) };
        if switch.pipeline[0].for_peer.is_some() {
            self.note(serial, now, Note::Diverted);
        }
        let ingress = usize::from(switch.packets[handle].ingress_port);
        let queue = verdict.queue(switch.geometry.priorities);
        let depths: Vec<u32> = switch.ports.iter().map(|port| port.queues[queue].bytes).collect();
        let held = switch.ports[ingress].pause_generator.cells[queue];
        for note in self.counting(switch, (now, Step::Admit, port), verdict.ports | 1 << ingress) {
            self.note(serial, now, note);
        }
        let mut copies = 0;
        for (number, (port, bytes_ahead)) in switch.ports.iter().zip(depths).enumerate() {
            if port.queues[queue].bytes > bytes_ahead {
                copies += 1;
                self.ports[number].queued.insert(serial, queue);
                self.note(serial, now, Note::Queued { port: number, queue, bytes_ahead });
                if has_bit(port.pause_receiver.paused(now), queue) {
                    self.note(
                        serial,
                        now,
                        Note::Paused { port: number, until: Some(port.pause_receiver.paused_until[queue]) },
                    );
                }
            }
        }
        let generator = &switch.ports[ingress].pause_generator;
        if generator.cells[queue] > held {
            self.note(serial, now, Note::Held { cells: generator.cells[queue], xoff_cells: generator.xoff_cells });
        }
        if copies == 0 {
            self.serials.remove(&handle);
        }
        self.progress(serial, copies);
    }

    fn pick(&mut self, switch: &mut Switch, now: Cycle, number: usize) {
        let port = &switch.ports[number];
        let fronts: Vec<_> = set_bits(port.queues.occupied()).map(|queue| (queue, port.queues.front(queue))).collect();
        let waiting = port.transmitter.waiting();
        switch.step(now, Step::Pick, number);
        let visits = switch.egress_stages.is_some().then(|| switch.match_action.take_traces(self.design.program()));
        let port = &switch.ports[number];
        let Some((queue, Some(handle))) = fronts.into_iter().find(|&(queue, it)| port.queues.front(queue) != it) else {
            return;
        };
        let Some(&serial) = self.serials.get(&handle) else { return };
        self.ports[number].queued.remove(&serial);
        let profile = has_bit(port.marking_queues | port.wred_queues, queue).then_some(port.ecn_profiles[queue]);
        let thresholds = profile.map(|profile| (profile.kmin, profile.kmax));
        let with_it =
            |stages: &EgressStages| stages.waiting_bytes(number, queue) + switch.packets[handle].frame.length();
        let queue_bytes = switch.egress_stages.as_deref().map_or(port.queues[queue].bytes, with_it);
        self.note(serial, now, Note::Picked { port: number, queue_bytes, thresholds });
        match visits {
            Some(visits) => self.note(serial, now, Note::EgressTables(visits)),
            None => self.begin_reading(switch, now, number, handle, waiting),
        }
    }

    fn fetch(&mut self, switch: &mut Switch, now: Cycle, number: usize) {
        let handle = switch.egress_stages.as_ref().and_then(|stages| stages.next_fetch(number));
        let waiting = switch.ports[number].transmitter.waiting();
        switch.step(now, Step::Fetch, number);
        handle.into_iter().for_each(|handle| self.begin_reading(switch, now, number, handle, waiting));
    }

    /// A copy has begun to leave the buffer. `waiting` frames were in the egress FIFO before.
    fn begin_reading(&mut self, switch: &Switch, now: Cycle, number: usize, handle: Handle, waiting: usize) {
        let Some(&serial) = self.serials.get(&handle) else { return };
        if switch.packets[handle].copies == 0 {
            self.serials.remove(&handle);
        }
        let (egress, is_sent) = (&mut self.ports[number], switch.ports[number].transmitter.waiting() > waiting);
        egress.reading = Some((serial, now));
        egress.sending.extend(is_sent.then_some((serial, egress.sent + waiting + 1)));
        self.progress(serial, 1 + u32::from(is_sent));
    }

    fn release(&mut self, switch: &mut Switch, now: Cycle, port: usize) {
        let Some((serial, picked)) = self.ports[port].reading.take() else {
            return switch.step(now, Step::Release, port);
        };
        for note in self.counting(switch, (now, Step::Release, port), 1 << port) {
            self.note(serial, picked, note);
        }
        self.progress(serial, 0);
    }

    fn transmit(&mut self, switch: &mut Switch, now: Cycle, port: usize) {
        let waiting = switch.ports[port].transmitter.waiting();
        switch.step(now, Step::Transmit, port);
        let egress = &mut self.ports[port];
        egress.sent += waiting - switch.ports[port].transmitter.waiting();
        if let Some(&(serial, _)) = egress.sending.front().filter(|&&(_, count)| count == egress.sent) {
            egress.sending.pop_front();
            let length = switch.departures.last().map_or(0, |departure| departure.frame.length());
            self.note(serial, now + 1, Note::Sent { port, length });
            self.progress(serial, 0);
        }
    }
}

impl Drop for Tracer {
    fn drop(&mut self) {
        for (journey, _) in std::mem::take(&mut self.open).into_values() {
            self.probe.offer(Journey { is_complete: false, ..journey });
        }
    }
}
