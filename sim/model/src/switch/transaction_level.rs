//! The model as an [`Engine`]: works out the cycle of each frame's last beat, and skips all those before it.

use super::checkpointer::Peer;
use super::transmitter::Sink;
use super::{MatchAction, NEVER, Switch};
use crate::engine::{Access, Engine, Mismatch, Outbox, Reply};
use crate::feram::Socket;
use crate::frame::Frame;
use crate::journey::JourneyProbe;
use crate::pacing::{RxPacer, TxPacer};
use crate::prefetch::{prefetch_all, prefetch_whole};
use roce_spec::design::Design;
use roce_spec::geometry::PortMask;
use roce_spec::schedule::BUS_START_TO_EFFECT;
use roce_spec::time::{Clock, Cycle, Picos};
use std::sync::Arc;

pub struct Model {
    switch: Switch,
    clock: Clock,
    /// The switch's cycle at time 0.
    origin: Cycle,
    /// The first cycle, counted from time 0, that has not run.
    next_cycle: Cycle,
    pacers: Vec<RxPacer>,
    bus_free: Cycle,
    bus_access: Cycle,
    bus_effect_to_response: Cycle,
}

/// Makes many models. Those of one design share what never changes.
#[derive(Default)]
pub struct Models(Vec<(Arc<Design>, MatchAction)>);

impl Models {
    pub fn of(&mut self, design: &Arc<Design>) -> Model {
        let known = self.0.iter().rposition(|(known, _)| Arc::ptr_eq(known, design)).unwrap_or_else(|| {
            self.0.push((design.clone(), MatchAction::new(design)));
            self.0.len() - 1
        });
        Model::with_tables(design, self.0[known].1.clone())
    }
}

impl Model {
    pub fn new(design: &Design) -> Self {
        Self::with_tables(design, MatchAction::new(design))
    }

    fn with_tables(design: &Design, tables: MatchAction) -> Self {
        let schedule = design.schedule();
        let origin = schedule.startup;
        Self {
            switch: Switch::new(design, tables, |port| Sink::Paced { pacer: TxPacer::new(design, port), origin }),
            clock: design.clock(),
            origin,
            next_cycle: 0,
            pacers: (0..design.ports()).map(|port| RxPacer::new(design, port)).collect(),
            bus_free: 0,
            bus_access: schedule.bus_access(),
            bus_effect_to_response: schedule.bus_effect_to_response,
        }
    }

    /// A model that follows a frame.
    pub fn following(design: &Design, probe: JourneyProbe) -> Self {
        let mut model = Self::new(design);
        model.switch.follow(design, probe);
        model
    }
}

impl Engine for Model {
    fn receive(&mut self, port: usize, start: Picos, frame: Frame) {
        let last_beat = self.pacers[port].last_beat(start, frame.length());
        debug_assert!(last_beat >= self.next_cycle, "port {port} was given a frame after its end");
        self.switch.receive(port, self.origin + last_beat, frame, false);
    }

    fn set_link(&mut self, port: usize, at: Picos, up: bool) {
        let link_up = self.switch.last_links() & !(1 << port) | PortMask::from(up) << port;
        self.switch.set_links(self.origin + self.clock.first_cycle_from(at).max(self.next_cycle), link_up);
    }

    fn set_stalled(&mut self, port: usize, stalled: bool) {
        self.switch.ports[port].transmitter.stalled = stalled;
        self.switch.plan_transmit(self.origin + self.next_cycle, port);
    }

    fn attach_feram(&mut self, socket: Socket) {
        if let Some(checkpointer) = &mut self.switch.checkpointer {
            checkpointer.spi.peer = Peer::Chip(socket);
        }
    }

    fn has_feram(&self) -> bool {
        self.switch.checkpointer.as_ref().is_some_and(|checkpointer| matches!(checkpointer.spi.peer, Peer::Chip(_)))
    }

    fn set_power_fail(&mut self, at: Picos, failing: bool) {
        self.switch.set_power_fail(self.origin + self.clock.first_cycle_from(at).max(self.next_cycle), failing);
    }

    fn submit(&mut self, at: Picos, access: Access) {
        let request = self.clock.first_cycle_from(at).max(self.next_cycle).max(self.bus_free);
        self.bus_free = request + self.bus_access;
        self.switch.submit(self.origin + request + 1 + BUS_START_TO_EFFECT, access);
    }

    fn advance(&mut self, until: Picos, outbox: &mut Outbox) -> Result<(), Mismatch> {
        self.next_cycle = self.next_cycle.max(self.clock.first_cycle_from(until));
        // The switch writes straight into the caller's list, which is likelier to be in the cache than its own.
        std::mem::swap(&mut outbox.departures, &mut self.switch.departures);
        self.switch.run_until(self.origin.saturating_add(self.next_cycle));
        std::mem::swap(&mut outbox.departures, &mut self.switch.departures);
        for (effect, value) in self.switch.registers.results.drain(..) {
            outbox
                .replies
                .push(Reply { at: self.clock.start_of(effect + self.bus_effect_to_response - self.origin), value });
        }
        Ok(())
    }

    fn prefetch(&mut self, frames: usize) {
        prefetch_whole(self);
        if frames >= self.pacers.len() / 4 {
            prefetch_all(&self.pacers);
        }
        self.switch.prefetch(frames);
    }

    fn next_event(&self) -> Option<Picos> {
        let cycle = self.switch.timer_wheel.next_cycle();
        (cycle != NEVER).then(|| self.clock.start_of(cycle.saturating_sub(self.origin)))
    }
}
