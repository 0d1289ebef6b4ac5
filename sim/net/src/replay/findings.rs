//! What a design's own tables have found: the numbers in their registers, and the events that they raised.

use roce_driver::{Driver, DriverError};
use roce_model::engine::{Access, Engine, Outbox};
use roce_spec::design::Design;
use roce_spec::registers::Register;
use roce_spec::time::{Cycle, NANOSECOND, Picos};
use serde::Serialize;
use std::collections::BTreeMap;

/// Reading an event is reading these, unless the first is 0, and then writing `event_next`.
const EVENT_REGISTERS: [Register; 5] =
    [Register::EventNumber, Register::EventPort, Register::EventValue, Register::EventTimeLow, Register::EventTimeHigh];

#[derive(Clone, Debug, Default, Serialize)]
pub struct Findings {
    /// By name and index, the numbers that are not 0.
    pub registers: BTreeMap<String, BTreeMap<u32, u64>>,
    pub events: Vec<NamedEvent>,
}

#[derive(Clone, Debug, Serialize)]
pub struct NamedEvent {
    pub name: String,
    pub time_ns: u64,
    /// The ingress port of the frame that raised it.
    pub port: u32,
    pub value: u32,
}

pub(super) fn read_registers(
    design: &Design,
    driver: &mut Driver,
) -> Result<BTreeMap<String, BTreeMap<u32, u64>>, DriverError> {
    let mut registers = BTreeMap::new();
    for (number, array) in design.program().arrays.iter().enumerate().filter(|(_, array)| !array.is_internal) {
        let values: &mut BTreeMap<_, _> = registers.entry(array.name.clone()).or_default();
        for index in 0..1 << array.index_bits {
            let value = driver.read_array(number, index)?;
            values.extend((value != 0).then_some((index, value)));
        }
    }
    Ok(registers)
}

/// Empties the event queue one access at a time, so that the senders never wait for it as they would for a driver.
pub(super) struct EventReader<'a> {
    design: &'a Design,
    /// The access under way, and the cycle in which it is over.
    pending: Option<(Access, Cycle)>,
    /// The answers so far for the oldest event.
    answers: Vec<u32>,
    /// An empty queue is asked again up to this time.
    watch_until: Picos,
    pub events: Vec<NamedEvent>,
}

impl<'a> EventReader<'a> {
    pub fn new(design: &'a Design) -> Self {
        Self { design, pending: None, answers: Vec::new(), watch_until: 0, events: Vec::new() }
    }

    /// Reads events from `now` on, until the queue is found empty after `until`.
    pub fn watch(&mut self, engine: &mut dyn Engine, now: Picos, until: Picos) {
        self.watch_until = self.watch_until.max(until);
        if self.pending.is_none() && self.design.program().raises_events() {
            self.submit(engine, self.design.clock().first_cycle_from(now));
        }
    }

    /// When to call [`Self::step`], or `None` while the register bus is free.
    pub fn due(&self) -> Option<Picos> {
        self.pending.map(|(_, cycle)| self.design.clock().start_of(cycle))
    }

    /// Takes the answer to the access that is over, and begins the next.
    pub fn step(&mut self, engine: &mut dyn Engine, outbox: &mut Outbox) -> Result<(), DriverError> {
        let Some((access, cycle)) = self.pending.take() else { return Ok(()) };
        let answer = outbox.replies.pop().and_then(|reply| reply.value).ok_or(DriverError::Refused(access))?;
        match self.answers[..] {
            [] if answer == 0 && self.design.clock().start_of(cycle) > self.watch_until => return Ok(()),
            [] if answer == 0 => {}
            [number, port, value, low, high] => {
                self.record(number, port, value, u64::from(high) << 32 | u64::from(low));
                self.answers.clear();
            }
            _ => self.answers.push(answer),
        }
        self.submit(engine, cycle);
        Ok(())
    }

    fn submit(&mut self, engine: &mut dyn Engine, cycle: Cycle) {
        let access = match EVENT_REGISTERS.get(self.answers.len()) {
            Some(register) => Access::Read { address: register.address(0, 0) },
            None => Access::Write { address: Register::EventNext.address(0, 0), value: 1 },
        };
        engine.submit(self.design.clock().start_of(cycle), access);
        self.pending = Some((access, cycle + self.design.schedule().bus_access()));
    }

    fn record(&mut self, number: u32, port: u32, value: u32, since_reset: Cycle) {
        let name = self.design.settings().user.events.get(number as usize - 1);
        let time = self.design.clock().start_of(since_reset.saturating_sub(self.design.schedule().startup));
        let name = name.cloned().unwrap_or_else(|| number.to_string());
        self.events.push(NamedEvent { name, time_ns: time / NANOSECOND, port, value });
    }
}
