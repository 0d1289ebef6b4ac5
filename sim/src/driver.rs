//! Software's view of a switch: registers, counters and table entries, through the register bus of any engine.
//!
//! Each call advances the engine by the time that its accesses take. No access of anyone else may be under way.

use crate::engine::{Access, Departure, Engine, EngineError, Outbox};
use crate::statistics::{PortStatistics, Statistics};
use roce_spec::counters::Counter;
use roce_spec::design::Design;
use roce_spec::program::{BridgeAction, BridgeTable, Entry, Lookup};
use roce_spec::registers::{BitField, Register};
use roce_spec::time::{Cycle, Picos};
use roce_spec::wire::mac_text;

#[derive(Debug, thiserror::Error)]
pub enum DriverError {
    #[error(transparent)]
    Engine(#[from] EngineError),
    #[error("the switch refused {0:x?}")]
    Refused(Access),
    #[error("static entries take every place that {} hashes to; raise `bridge.entries`", mac_text(*.0))]
    TableFull(u64),
    #[error("there is no port {0}")]
    NoSuchPort(usize),
}

pub struct Driver<'a> {
    design: &'a Design,
    engine: &'a mut dyn Engine,
    cycle: Cycle,
    outbox: Outbox,
}

impl<'a> Driver<'a> {
    /// `now` is the time that the engine has been advanced to.
    pub fn new(design: &'a Design, engine: &'a mut dyn Engine, now: Picos) -> Self {
        Self { design, engine, cycle: design.clock().first_cycle_from(now), outbox: Outbox::default() }
    }

    pub fn now(&self) -> Picos {
        self.design.clock().start_of(self.cycle)
    }

    /// The time that the engine has reached, and the frames that left on the way.
    pub fn finish(self) -> (Picos, Vec<Departure>) {
        (self.now(), self.outbox.departures)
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
                counts.0.insert(counter, self.counter(counter, number, queue)?);
            }
        }
        Ok(Statistics { ports })
    }

    /// Whether every frame whose last beat has come in is out or dropped. It looks along the frames' way, and each
    /// look takes longer than a frame needs to get from one place to the next.
    pub fn is_drained(&mut self) -> Result<bool, DriverError> {
        self.wait(self.design.schedule().last_beat_to_arrival + 4)?;
        Ok(self.all_ports_read_zero(Register::RxBacklog)?
            && self.read(Register::CellsFree, 0, 0)? == self.design.geometry().usable_cells()
            && self.all_ports_read_zero(Register::TxBusy)?)
    }

    /// Sends frames for `mac` to `ports` from now on, in place of whatever the bridge has learned of it.
    pub fn add_static(&mut self, mac: u64, ports: &[usize]) -> Result<(), DriverError> {
        if let Some(&port) = ports.iter().find(|&&port| port >= self.design.ports()) {
            return Err(DriverError::NoSuchPort(port));
        }
        let (table, entry) = (BridgeTable::Mac as usize, BridgeAction::static_entry(mac, ports));
        let shape = &self.design.program().tables[table];
        let places: Vec<_> = (0..shape.ways()).map(|way| (way, shape.index(way, entry.key))).collect();
        let mut candidates = Vec::new();
        for &place in &places {
            // Best is its own old place, then a free one, then one that a learned entry can give up.
            match self.read_entry(table, place)? {
                Some(old) if old.key == entry.key => candidates.push((0, place)),
                None => candidates.push((1, place)),
                Some(old) if old.learned => candidates.push((2, place)),
                Some(_) => {}
            }
        }
        let (_, chosen) = candidates.into_iter().min().ok_or(DriverError::TableFull(mac))?;
        self.write_entry(table, chosen, Some(entry))?;
        // A lower way wins a lookup, and the address may have been learned into one meanwhile.
        for &place in &places[..chosen.0] {
            if self.read_entry(table, place)?.is_some_and(|old| old.key == entry.key) {
                self.write_entry(table, place, None)?;
            }
        }
        Ok(())
    }

    /// The entry at a way and an index, unless that place is empty or its entry has aged out.
    pub fn read_entry(&mut self, table: usize, place: (usize, u32)) -> Result<Option<Entry>, DriverError> {
        self.command(table, place, false)?;
        let flags = self.read(Register::TableEntry, 0, 0)?;
        if BitField::ENTRY_VALID.extract(flags) == 0 {
            return Ok(None);
        }
        let is_direct = self.design.program().tables[table].lookup == Lookup::Direct;
        Ok(Some(Entry {
            key: if is_direct { place.1.into() } else { self.read_wide(Register::TABLE_KEY)? },
            action: BitField::ENTRY_ACTION.extract(flags) as usize,
            data: self.read_wide(Register::TABLE_DATA)?,
            learned: BitField::ENTRY_LEARNED.extract(flags) == 1,
            mask: self.read_wide(Register::TABLE_MASK)?,
        }))
    }

    /// Replaces or clears an entry in one cycle, so that no frame sees half of it.
    pub fn write_entry(&mut self, table: usize, place: (usize, u32), entry: Option<Entry>) -> Result<(), DriverError> {
        let Entry { key, mask, action, data, learned } = entry.unwrap_or_default();
        let flags = BitField::ENTRY_VALID.place(entry.is_some().into())
            | BitField::ENTRY_LEARNED.place(learned.into())
            | BitField::ENTRY_ACTION.place(action as u32);
        self.write(Register::TableEntry, 0, 0, flags)?;
        for (words, value) in [(Register::TABLE_KEY, key), (Register::TABLE_MASK, mask), (Register::TABLE_DATA, data)] {
            for (shift, word) in self.built(words) {
                self.write(word, 0, 0, (value >> shift) as u32)?;
            }
        }
        self.command(table, place, true)
    }

    fn command(&mut self, table: usize, (way, index): (usize, u32), write: bool) -> Result<(), DriverError> {
        let command = BitField::COMMAND_TABLE.place(table as u32)
            | BitField::COMMAND_WAY.place(way as u32)
            | BitField::COMMAND_INDEX.place(index)
            | BitField::COMMAND_WRITE.place(write.into());
        self.write(Register::TableCommand, 0, 0, command)
    }

    fn read_wide(&mut self, words: [Register; 4]) -> Result<u128, DriverError> {
        self.built(words).map(|(shift, word)| Ok(u128::from(self.read(word, 0, 0)?) << shift)).sum()
    }

    /// The staging words that this design has, each with its position.
    fn built(&self, words: [Register; 4]) -> impl Iterator<Item = (u32, Register)> + use<'a> {
        let registers = self.design.registers();
        (0..).step_by(32).zip(words).filter(|&(_, word)| registers.find(word, 0, 0).is_some())
    }

    fn all_ports_read_zero(&mut self, register: Register) -> Result<bool, DriverError> {
        for port in 0..self.design.ports() {
            if self.read(register, port, 0)? != 0 {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn access(&mut self, access: Access) -> Result<u32, DriverError> {
        self.engine.submit(self.now(), access);
        self.wait(self.design.schedule().bus_access())?;
        self.outbox.replies.pop().and_then(|reply| reply.value).ok_or(DriverError::Refused(access))
    }

    fn wait(&mut self, cycles: Cycle) -> Result<(), DriverError> {
        self.cycle += cycles;
        Ok(self.engine.advance(self.now(), &mut self.outbox)?)
    }
}
