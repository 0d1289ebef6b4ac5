//! A random AXI4-Lite master. Its five channels stall independently, and it writes settings that make the switch's
//! rare cases common: low thresholds, short ticks and small pools.

use super::tables::{Access, Tables};
use super::{Random, pick, workers};
use rand::Rng;
use roce_model::pins::{BusInputs, BusOutputs};
use roce_spec::design::Design;
use roce_spec::event_log::ENTRY_STRIDE;
use roce_spec::feram::{COMMAND_ERASE, COMMAND_SAVE};
use roce_spec::reduction::Operator;
use roce_spec::registers::{ADDRESS_BITS, GroupRegisters, Kind, Placed, Register, SHAPER_FRACTION_BITS, Scope, Target};
use std::collections::VecDeque;

pub(super) struct BusMaster<'a> {
    design: &'a Design,
    /// The copies of each setting.
    settings: Vec<Vec<Placed>>,
    /// Each setting of the aggregation groups, by address, with the value that their workers expect.
    group_settings: Vec<(u32, u32)>,
    registers: Vec<u32>,
    counters: Vec<u32>,
    tables: Tables<'a>,
    planned_writes: VecDeque<(u32, u32)>,
    planned_reads: VecDeque<u32>,
    write: Option<Write>,
    /// The address of the read under way, and whether the switch has taken it.
    read: Option<(u32, bool)>,
    driven: BusInputs,
    activity: f64,
}

struct Write {
    address: Option<u32>,
    data: Option<(u32, u8)>,
}

impl<'a> BusMaster<'a> {
    pub fn new(design: &'a Design) -> Self {
        let map = design.registers();
        let copies =
            |register: &Register| map.registers().filter(|placed| placed.register == *register).collect::<Vec<_>>();
        let is_plain =
            |it: &&Register| it.kind() == Kind::Setting && !matches!(it.scope(), Scope::Group | Scope::Worker);
        let settings = Register::ALL.iter().filter(is_plain).map(copies);
        let mut group_settings = Vec::new();
        for (number, values) in workers::groups(design).iter().map(GroupRegisters::of).enumerate() {
            let places = GroupRegisters::places(design);
            group_settings.extend(places.map(|(it, port)| (it.address(port, number), values.get(it, port))));
        }
        let is_unset = |&(address, value): &(u32, u32)| !matches!(map.decode(address), Some(Target::Register(it)) if it.reset == value);
        let (registers, counters): (Vec<_>, Vec<_>) =
            map.targets().partition(|(_, target)| matches!(target, Target::Register(_)));
        let addresses = |targets: Vec<(u32, Target)>| targets.into_iter().map(|(address, _)| address).collect();
        Self {
            design,
            settings: settings.filter(|copies| !copies.is_empty()).collect(),
            registers: addresses(registers),
            counters: addresses(counters),
            tables: Tables::new(design),
            planned_writes: group_settings.iter().copied().filter(is_unset).collect(),
            group_settings,
            planned_reads: VecDeque::new(),
            write: None,
            read: None,
            driven: BusInputs::default(),
            activity: 0.0,
        }
    }

    pub fn is_busy(&self) -> bool {
        self.write.is_some() || self.read.is_some()
    }

    pub fn drive(&mut self, random: &mut Random, begin_more: bool, shown: &BusOutputs) -> BusInputs {
        if random.random_ratio(1, 500) {
            self.activity = pick(random, &[0.0, 0.02, 1.0, 1.0]);
        }
        if begin_more && self.write.is_none() && random.random_bool(self.activity) {
            let (address, value) = self.next_write(random);
            let strobes = if random.random_ratio(1, 50) { random.random_range(0..16) } else { 0xf };
            self.write = Some(Write { address: Some(address), data: Some((value, strobes)) });
        }
        if begin_more && self.read.is_none() && random.random_bool(self.activity) {
            self.read = Some((self.next_read(random), false));
        }

        // A channel that is valid stays so until it is taken, and one that is not carries noise.
        let before = self.driven;
        let mut offers = |was_valid: bool| was_valid || random.random_bool(0.7);
        let address = self.write.as_ref().and_then(|write| write.address).filter(|_| offers(before.awvalid));
        let data = self.write.as_ref().and_then(|write| write.data).filter(|_| offers(before.wvalid));
        let read = self.read.filter(|&(_, taken)| !taken && offers(before.arvalid));
        let (wdata, wstrb) = data.unwrap_or((random.random(), random.random_range(0..16)));
        let noise = random.random::<u32>() >> (32 - ADDRESS_BITS);
        let bus = BusInputs {
            awaddr: address.unwrap_or(noise),
            awvalid: address.is_some(),
            wdata,
            wstrb,
            wvalid: data.is_some(),
            bready: random.random_bool(0.7),
            araddr: read.map_or(noise, |(address, _)| address),
            arvalid: read.is_some(),
            rready: random.random_bool(0.7),
        };
        self.note_handshakes(bus, shown);
        bus
    }

    fn note_handshakes(&mut self, bus: BusInputs, shown: &BusOutputs) {
        if let Some(write) = &mut self.write {
            write.address.take_if(|_| bus.awvalid && shown.awready);
            write.data.take_if(|_| bus.wvalid && shown.wready);
        }
        if let Some((_, taken)) = &mut self.read {
            *taken |= bus.arvalid && shown.arready;
        }
        self.write.take_if(|_| shown.bvalid && bus.bready);
        self.read.take_if(|_| shown.rvalid && bus.rready);
        let (awvalid, wvalid) = (bus.awvalid && !shown.awready, bus.wvalid && !shown.wready);
        self.driven = BusInputs { awvalid, wvalid, arvalid: bus.arvalid && !shown.arready, ..bus };
    }

    fn next_read(&mut self, random: &mut Random) -> u32 {
        self.planned_reads.pop_front().unwrap_or_else(|| match random.random_range(0..10) {
            0 => self.stray_address(random),
            1..4 => pick(random, &self.counters),
            4..7 => pick(random, &self.registers),
            _ => {
                let statuses: Vec<_> =
                    Register::ALL.iter().filter(|register| register.kind() == Kind::Status).collect();
                let port = random.random_range(0..self.design.ports());
                pick(random, &statuses).address(port, pick(random, &[0, 0, 1, 2, 3, 3]))
            }
        })
    }

    /// One bit away from a real address.
    fn stray_address(&self, random: &mut Random) -> u32 {
        let near = if random.random() { &self.registers } else { &self.counters };
        pick(random, near) ^ 1 << random.random_range(0..ADDRESS_BITS)
    }

    fn next_write(&mut self, random: &mut Random) -> (u32, u32) {
        if self.planned_writes.is_empty() {
            match random.random_range(0..40) {
                0 => return (self.stray_address(random), random.random()),
                1..4 => self.plan_table_access(random),
                4..8 if self.design.program().raises_events() => return (Register::EventNext.address(0, 0), 0),
                8 if !self.group_settings.is_empty() && random.random_ratio(1, 3) => self.plan_restart(random),
                13 if !self.group_settings.is_empty() && random.random_ratio(1, 6) => self.plan_reduction(random),
                9..13 if self.design.settings().log.is_some() => self.plan_store_fetch(random),
                _ => self.plan_setting(random),
            }
        }
        self.planned_writes.pop_front().unwrap_or_default()
    }

    /// Changes one setting of a group, and a few writes later changes it back.
    fn plan_restart(&mut self, random: &mut Random) {
        let (address, value) = pick(random, &self.group_settings);
        self.planned_writes.push_back((address, pick(random, &[value, value ^ 1, value ^ 2, value ^ 4, !value])));
        (0..pick(random, &[0, 2, 30])).for_each(|_| self.plan_setting(random));
        self.planned_writes.push_back((address, value));
    }

    /// Gives a group another type and operator for good. Its workers send the same bytes whatever those are.
    fn plan_reduction(&mut self, random: &mut Random) {
        let Some(peer) = &self.design.settings().aggregation else { return };
        let (group, element) = (random.random_range(0..peer.groups.len()), pick(random, &peer.elements));
        let operator = Some(pick(random, &Operator::ALL)).filter(|it| it.takes(element)).unwrap_or(Operator::Sum);
        for (register, code) in [(Register::GroupType, element as u32), (Register::GroupOperator, operator as u32)] {
            let address = register.address(0, group);
            self.group_settings.iter_mut().filter(|setting| setting.0 == address).for_each(|setting| setting.1 = code);
            self.planned_writes.push_back((address, code));
        }
    }

    fn plan_setting(&mut self, random: &mut Random) {
        let copies = &self.settings[random.random_range(0..self.settings.len())];
        let mut placed = pick(random, copies);
        if random.random() {
            let queue = pick(random, &[0, 3]);
            placed = self.design.registers().find(placed.register, placed.port, queue).unwrap_or(placed);
        }
        let geometry = self.design.geometry();
        let some_cells = 4 * geometry.cells_of(geometry.mtu_bytes);
        let telling_limit = match placed.register {
            Register::TickCycles | Register::FlowletGap => 80,
            Register::EpochTicks => 12,
            Register::WatchdogDetect | Register::WatchdogRestore | Register::Weight | Register::LogSeen => 4,
            Register::LossyPool | Register::LimitCells => 4 * some_cells,
            Register::XoffCells | Register::XonCells => some_cells,
            Register::Kmin | Register::ShaperBurst | Register::RefreshCycles => geometry.mtu_bytes,
            Register::MicroburstBytes => 3 * geometry.mtu_bytes,
            Register::FeramInterval => 2_000,
            Register::Kmax => 8 * geometry.mtu_bytes,
            Register::ShaperRate => geometry.word_bytes() << SHAPER_FRACTION_BITS,
            _ => u32::MAX,
        };
        let value = match random.random_range(0..20) {
            0 => random.random(),
            1 => pick(random, &[0, u32::MAX]),
            // An erase at every turn would leave no restore to be seen.
            2 if placed.register == Register::FeramCommand && random.random_ratio(1, 8) => COMMAND_ERASE,
            2..5 if placed.register == Register::FeramCommand => COMMAND_SAVE,
            2..6 if placed.register != Register::TickCycles => placed.reset,
            _ => random.random_range(0..=telling_limit),
        };
        self.planned_writes.push_back((placed.register.address(placed.port, placed.queue), value));
    }

    /// Anywhere, or near the ends of the log's ring, where its first new entries and the restored ones are.
    fn plan_store_fetch(&mut self, random: &mut Random) {
        let ring_words = self.design.settings().log.map_or(0, |log| log.ring_words());
        let near = random.random_range(0..4 * ENTRY_STRIDE);
        let anywhere = random.random();
        let index = pick(random, &[near, ring_words - 1 - near, ring_words + near, anywhere]);
        self.planned_writes.push_back((Register::StoreIndex.address(0, 0), index));
        if self.planned_reads.is_empty() {
            let reads = [Register::LogCount, Register::StoreData, Register::FeramStatus];
            self.planned_reads.extend(reads.map(|register| register.address(0, 0)));
        }
    }

    fn plan_table_access(&mut self, random: &mut Random) {
        let Access { staged, is_write, command } = self.tables.access(random);
        if is_write {
            self.planned_writes.extend(staged);
        } else if self.planned_reads.is_empty() {
            self.planned_reads.extend(staged.iter().chain(&staged).map(|&(address, _)| address));
        }
        self.planned_writes.push_back((Register::TableCommand.address(0, 0), command));
    }
}
