//! The steps of a copy in a design whose program goes on at egress.
//!
//! The program runs at the pick, and the port is reserved then for the frame as it is stored. The fetch, with the edit
//! and the marker's decision, follows some rounds later.

use super::egress::Disposition;
use super::match_action::Dequeue;
use super::packets::Handle;
use super::timer_wheel::Step;
use super::{NEVER, Switch};
use roce_spec::counters::Counter;
use roce_spec::design::Design;
use roce_spec::program::Deparser;
use roce_spec::time::Cycle;
use roce_spec::wire::MAX_PRIORITIES;
use rustc_hash::FxHashMap;
use std::collections::VecDeque;

pub(super) struct EgressStages {
    latency: Cycle,
    spare_bytes: u32,
    /// What ingress has left for egress, if that has anything to do. That of a handle stays until the handle is used again.
    pub bridged: FxHashMap<Handle, Box<[u128]>>,
    ports: Vec<Port>,
}

#[derive(Clone, Default)]
struct Port {
    /// For each queue, its bytes that have not been picked, and how many frames each of those found ahead of it.
    queues: [(u32, VecDeque<u32>); MAX_PRIORITIES],
    picked: VecDeque<Picked>,
}

#[derive(Clone)]
struct Picked {
    fetch: Cycle,
    handle: Handle,
    queue: usize,
    flushed: Option<Disposition>,
    /// `None` if it is dropped.
    edit: Option<Deparser<u128>>,
}

impl EgressStages {
    pub fn new(design: &Design) -> Option<Box<Self>> {
        let (latency, spare_bytes) = (design.schedule().egress, design.schedule().spare_bytes);
        let ports = || vec![Port::default(); design.ports()];
        design
            .geometry()
            .has_egress
            .then(|| Box::new(Self { latency, spare_bytes, bridged: FxHashMap::default(), ports: ports() }))
    }

    pub fn enqueue(&mut self, port: usize, queue: usize, length: u32) {
        let (bytes, found) = &mut self.ports[port].queues[queue];
        *bytes += length;
        found.push_back(found.len() as u32);
    }

    pub fn waiting_bytes(&self, port: usize, queue: usize) -> u32 {
        self.ports[port].queues[queue].0
    }

    /// The copy that the port fetches next.
    pub fn next_fetch(&self, port: usize) -> Option<Handle> {
        self.ports[port].picked.front().map(|picked| picked.handle)
    }
}

impl Switch {
    #[inline(never)]
    pub(super) fn enter_egress(&mut self, now: Cycle, number: usize, queue: usize) {
        let (flushed, launch_state, port) =
            (self.flushed(now, number, queue), self.launch_state(now), &mut self.ports[number]);
        let Some((stages, handle)) = self.egress_stages.as_mut().zip(port.queues.pop(now, queue)) else { return };
        let (own, length) = (&mut stages.ports[number], self.packets[handle].frame.length());
        let (bytes, found) = &mut own.queues[queue];
        let enqueue_frames = found.pop_front().unwrap_or(0);
        *bytes -= length;
        let (queue_bytes, queue_frames, mut edit) = (*bytes, found.len() as u32, None);
        if flushed.is_none() {
            edit = stages.bridged.get(&handle).map_or(Some(Deparser::of_length(length.into())), |bridged| {
                let copy = Dequeue { port: number, queue, length, bridged, queue_bytes, queue_frames, enqueue_frames };
                self.match_action.run_egress(launch_state, &copy)
            });
            port.transmitter.reserve(now, self.geometry.beats(length));
        }
        port.scheduler.charge(queue, length);
        port.slot_free = now + self.geometry.copy_cycles(length + stages.spare_bytes);
        own.picked.push_back(Picked { fetch: now + stages.latency, handle, queue, flushed, edit });
        self.timer_wheel.wake(Step::Fetch, number, now + stages.latency);
    }

    #[inline(never)]
    pub(super) fn leave_egress(&mut self, now: Cycle, number: usize) {
        let Some(own) = self.egress_stages.as_mut().map(|stages| &mut stages.ports[number]) else { return };
        let Some(Picked { handle, queue, flushed, edit, .. }) = own.picked.pop_front() else { return };
        self.timer_wheel.wake(Step::Fetch, number, own.picked.front().map_or(NEVER, |next| next.fetch));
        if flushed.is_none() {
            self.ports[number].transmitter.settle(now, self.geometry.beats(self.packets[handle].frame.length()));
        }
        let dropped = flushed.or(edit.is_none().then_some(Disposition::Dropped(Counter::DropEgress)));
        let (frame, release) = self.take_copy(number, queue, handle, dropped, edit.as_ref());
        self.send(now, number, frame, release.length, release);
        self.plan_pick(now, number);
    }
}
