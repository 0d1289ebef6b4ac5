//! Software's view of a switch: its registers, counters and table entries, over any register bus.
//!
//! - [`RegisterBus`] is the way to a switch: an engine in this process, a served switch ([`control_socket`]) or a board
//!   ([`SerialBus`]).
//! - [`Driver`] reads and writes through it: registers and counters, table entries, routes, aggregation groups, the
//!   event log, the checkpointer and a board's PHYs. Nobody else may use the bus during a call.
//! - [`settings`] changes a running switch safely.
//! - [`statistics`] and [`telemetry`] hold what was read, and [`dump`] decodes the contents of a FeRAM.

mod aggregation;
mod bus;
mod checkpoints;
pub mod control_socket;
pub mod dump;
mod entries;
mod error;
mod forwarding;
mod mdio;
mod ranges;
pub mod readings;
mod serial;
pub mod settings;
mod staging;
mod state;
pub mod statistics;
pub mod telemetry;
mod ternary;
pub mod tree;

pub use aggregation::WorkerStatus;
pub use bus::RegisterBus;
pub use error::DriverError;
pub use mdio::Phy;
pub use serial::SerialBus;
pub use state::Event;

use error::invalid;
use roce_spec::bus::Access;
use roce_spec::counters::Counter;
use roce_spec::design::Design;
use roce_spec::program::Ranges;
use roce_spec::registers::{Kind, Register};
use roce_spec::time::{Cycle, Picos};
use statistics::{PortStatistics, Statistics};
use std::collections::BTreeMap;

pub struct Driver<'a> {
    design: &'a Design,
    bus: &'a mut dyn RegisterBus,
    /// By table number, what each place holds of the ternary tables that have been read whole.
    ternary_copies: BTreeMap<usize, ternary::Places>,
    /// The same for prefix tables in RAM.
    range_copies: BTreeMap<usize, Ranges>,
}

impl<'a> Driver<'a> {
    pub fn new(design: &'a Design, bus: &'a mut dyn RegisterBus) -> Self {
        Self { design, bus, ternary_copies: BTreeMap::new(), range_copies: BTreeMap::new() }
    }

    pub fn design(&self) -> &'a Design {
        self.design
    }

    /// See [`RegisterBus::now`].
    pub fn now(&self) -> Picos {
        self.bus.now()
    }

    /// Compares what the switch says of itself with the design.
    pub fn check_design(&mut self) -> Result<(), DriverError> {
        let design = self.design();
        for placed in design.registers().registers().filter(|placed| placed.register.kind() == Kind::Constant) {
            let found = match self.read(placed.register, placed.port, placed.queue) {
                Ok(value) if value == placed.reset => continue,
                Ok(value) => value.to_string(),
                Err(DriverError::Refused(_)) => "missing".into(),
                Err(error) => return Err(error),
            };
            let reason =
                format!("`{}` is {found} in the switch, and {} in this design", placed.register.name(), placed.reset);
            let help =
                "use the design, the --set options and the version of roce-switch that the switch was built with";
            return Err(invalid(&design.settings().name, reason, help));
        }
        Ok(())
    }

    pub fn read(&mut self, register: Register, port: usize, queue: usize) -> Result<u32, DriverError> {
        self.access(Access::Read { address: register.address(port, queue) })
    }

    pub fn write(&mut self, register: Register, port: usize, queue: usize, value: u32) -> Result<(), DriverError> {
        self.access(Access::Write { address: register.address(port, queue), value }).map(drop)
    }

    pub fn counter(&mut self, counter: Counter, port: usize, queue: usize) -> Result<u64, DriverError> {
        let address = counter.address(port, queue);
        let low = self.access(Access::Read { address })?;
        Ok(u64::from(self.access(Access::Read { address: address + 4 })?) << 32 | u64::from(low))
    }

    /// Reads every counter, one after the other.
    pub fn statistics(&mut self) -> Result<Statistics, DriverError> {
        let counters = Counter::of_port(self.design.settings());
        let queues = vec![Default::default(); self.design.geometry().priorities];
        let mut ports = vec![PortStatistics { counts: Default::default(), queues }; self.design.ports()];
        for (number, port) in ports.iter_mut().enumerate() {
            for &(counter, queue) in &counters {
                let counts = if counter.is_per_queue() { &mut port.queues[queue] } else { &mut port.counts };
                counts.set(counter, self.counter(counter, number, queue)?);
            }
        }
        Ok(Statistics { ports })
    }

    /// Whether every frame whose last beat has come in is out or dropped. It looks along the frames' way, and each
    /// look takes longer than a frame needs to get from one place to the next.
    pub fn is_drained(&mut self) -> Result<bool, DriverError> {
        self.wait(self.design.schedule().last_beat_to_arrival + 4)?;
        Ok(self.all_ports_read_zero(Register::RxBacklog)?
            && self.is_aggregation_idle()?
            && self.read(Register::CellsFree, 0, 0)? == self.design.geometry().usable_cells()
            && self.all_ports_read_zero(Register::TxBusy)?)
    }

    fn all_ports_read_zero(&mut self, register: Register) -> Result<bool, DriverError> {
        for port in 0..self.design.ports() {
            if self.read(register, port, 0)? != 0 {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// One access by address. A write gives 0.
    pub fn access(&mut self, access: Access) -> Result<u32, DriverError> {
        self.bus.access(access)?.ok_or(DriverError::Refused(access))
    }

    pub fn wait(&mut self, cycles: Cycle) -> Result<(), DriverError> {
        self.bus.wait(cycles, self.design.clock())
    }
}
