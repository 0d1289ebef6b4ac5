//! Every counter of a design, and the registers that say how its ports, queues and buffer stand.

mod prometheus;

pub use prometheus::prometheus_text;

use crate::statistics::Statistics;
use crate::{Driver, DriverError};
use roce_spec::counters::Counter;
use roce_spec::registers::{self, Kind, Register, Scope};

/// A counter, or a register that says how things stand now.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Source {
    Counter(Counter),
    Level(Register),
}

#[derive(Clone, Copy)]
pub struct Reading {
    pub source: Source,
    pub port: Option<usize>,
    pub queue: Option<usize>,
    pub value: u64,
}

impl Source {
    pub fn name(self) -> &'static str {
        match self {
            Self::Counter(counter) => counter.name(),
            Self::Level(register) => register.name(),
        }
    }

    /// Whether it is a sum, which only ever rises.
    pub fn is_total(self) -> bool {
        matches!(self, Self::Counter(counter) if !counter.is_peak())
    }
}

impl Driver<'_> {
    /// Those of the switch and of `ports`, by source, port and queue. Counters are taken from `lifetime` if it is given.
    pub fn readings(&mut self, ports: &[usize], lifetime: Option<&Statistics>) -> Result<Vec<Reading>, DriverError> {
        let mut readings = Vec::new();
        for (_, target) in self.design.registers().targets() {
            let (source, port, queue) = match target {
                registers::Target::CounterLow { counter, port, queue } => {
                    (Source::Counter(counter), Some(port), counter.is_per_queue().then_some(queue))
                }
                registers::Target::Register(placed) if is_level(placed.register) => {
                    let scope = placed.register.scope();
                    let queue = (scope == Scope::Queue).then_some(placed.queue);
                    (Source::Level(placed.register), scope.is_in_port().then_some(placed.port), queue)
                }
                _ => continue,
            };
            if port.is_none_or(|port| ports.contains(&port)) {
                let value = match (source, lifetime.zip(port).map(|(all, port)| &all.ports[port])) {
                    (Source::Counter(counter), Some(own)) => {
                        queue.map_or(&own.counts, |it| &own.queues[it]).get(counter)
                    }
                    (Source::Counter(counter), None) => self.counter(counter, port.unwrap_or(0), queue.unwrap_or(0))?,
                    (Source::Level(register), _) => self.read(register, port.unwrap_or(0), queue.unwrap_or(0))?.into(),
                };
                readings.push(Reading { source, port, queue, value });
            }
        }
        readings.sort_by_key(|reading| (reading.source, reading.port, reading.queue));
        Ok(readings)
    }
}

/// The state of every port and queue, and of the buffer.
fn is_level(register: Register) -> bool {
    let of_buffer = [Register::CellsFree, Register::LossyCells, Register::BufferFault];
    register.kind() == Kind::Status && matches!(register.scope(), Scope::Port | Scope::Queue)
        || of_buffer.contains(&register)
}
