//! The register map. An address means the same in every design; a design leaves out those it has no use for.

mod catalogue;
mod design_hash;
mod fields;
mod groups;
mod values;

pub use crate::bits::BitField;
pub use catalogue::{Kind, Register, Scope};
pub use groups::GroupRegisters;

use crate::buffer_plan::BufferPlan;
use crate::counters::Counter;
use crate::geometry::Geometry;
use crate::program::Program;
use crate::settings::Settings;
use std::sync::Arc;

pub const ADDRESS_BITS: u32 = 24;
pub const PORT_BASE: u32 = 0x1_0000;
pub const PORT_STRIDE: u32 = 0x1000;
const PORT_COUNTERS: u32 = 0x200;
const QUEUE_BASE: u32 = 0x800;
pub const QUEUE_STRIDE: u32 = 0x100;
const QUEUE_COUNTERS: u32 = 0x80;
/// From a group's registers to the next group's, in the switch's block and in a port's.
pub const GROUP_STRIDE: u32 = 0x40;

pub const MIN_TICK_CYCLES: u64 = 16;
pub const SHAPER_FRACTION_BITS: u32 = 16;
pub const SHAPER_BURST_BITS: u32 = 20;
/// The `pmax` that stands for a probability of 1.
pub const PMAX_ONE: f64 = 65_536.0;
/// `alpha_shift` of 0 stands for an alpha of 2 to the power of this.
pub const ALPHA_MAX_LOG2: u32 = 3;
/// The marker's random number generator, xorshift32, starts here.
pub const MARKER_SEED: u32 = 0x9e37_79b9;

impl BitField {
    pub const COMMAND_INDEX: Self = Self { low: 0, bits: 20 };
    pub const COMMAND_WAY: Self = Self { low: 20, bits: 3 };
    pub const COMMAND_TABLE: Self = Self { low: 24, bits: 7 };
    pub const COMMAND_WRITE: Self = Self { low: 31, bits: 1 };
    pub const ENTRY_VALID: Self = Self { low: 0, bits: 1 };
    pub const ENTRY_LEARNED: Self = Self { low: 1, bits: 1 };
    pub const ENTRY_ACTION: Self = Self { low: 2, bits: 8 };
    pub const INTERRUPT_EVENT: Self = Self { low: 0, bits: 1 };
    pub const INTERRUPT_LOG: Self = Self { low: 1, bits: 1 };
}

impl Register {
    /// The staging registers of an entry's key, mask and data, each from its lowest word up.
    pub const TABLE_KEY: [Self; 16] = Self::TableKey0.and_following();
    pub const TABLE_MASK: [Self; 16] = Self::TableMask0.and_following();
    pub const TABLE_DATA: [Self; 16] = Self::TableData0.and_following();

    /// Whether it is one of the settings that together keep a priority lossless, and so cannot be changed alone.
    pub fn is_flow_control(self) -> bool {
        use Register::*;
        matches!(
            self,
            XoffCells | XonCells | LimitCells | LossyPool | PauseQuanta | RefreshCycles | Lossless | LinkPause
        ) || matches!(self, GuardDscpLow | GuardDscpHigh | GuardPcp | GuardTrustPcp)
    }

    /// This register and those that follow it in the catalogue.
    const fn and_following<const N: usize>(self) -> [Self; N] {
        *Self::ALL.split_at(self as usize).1.first_chunk().expect("the catalogue lists every word")
    }

    /// Its address. `port` and `queue` count only where its scope has them.
    #[inline]
    pub fn address(self, port: usize, queue: usize) -> u32 {
        self.offset()
            + match self.scope() {
                Scope::Switch => 0,
                Scope::Priority => 4 * queue as u32,
                Scope::Port => port_base(port),
                Scope::Queue => queue_base(port, queue),
                Scope::Group => GROUP_STRIDE * queue as u32,
                Scope::Worker => port_base(port) + GROUP_STRIDE * queue as u32,
            }
    }
}

impl Counter {
    /// The address of its low half. Reading that latches the high half, which is at the next address.
    #[inline]
    pub fn address(self, port: usize, queue: usize) -> u32 {
        let base = if self.is_per_queue() {
            queue_base(port, queue) + QUEUE_COUNTERS
        } else {
            port_base(port) + PORT_COUNTERS
        };
        base + 8 * self.slot()
    }
}

#[inline]
fn port_base(port: usize) -> u32 {
    PORT_BASE + PORT_STRIDE * port as u32
}

#[inline]
fn queue_base(port: usize, queue: usize) -> u32 {
    port_base(port) + QUEUE_BASE + QUEUE_STRIDE * queue as u32
}

/// One register of one design.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Placed {
    pub register: Register,
    pub port: usize,
    pub queue: usize,
    pub bits: u32,
    /// Bits outside it read as 0 and ignore writes.
    pub mask: u32,
    pub reset: u32,
}

/// What an address leads to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    Register(Placed),
    CounterLow { counter: Counter, port: usize, queue: usize },
    CounterHigh,
}

#[derive(Clone, Debug)]
pub struct RegisterMap {
    /// In the order of their addresses.
    targets: Arc<[(u32, Target)]>,
    /// For each word of the address space, its place in `targets`, or a number past the end.
    places: Arc<[u32]>,
}

impl RegisterMap {
    pub(crate) fn new(settings: &Settings, geometry: &Geometry, program: &Program, plan: &BufferPlan) -> Self {
        let values = values::Values { settings, geometry, program, plan };
        let mut unordered = Vec::new();
        for &register in Register::ALL.iter().filter(|register| register.feature().is_in(settings)) {
            let ports = if register.scope().is_in_port() { geometry.ports } else { 1 };
            let queues = register.scope().copies(geometry);
            for (port, queue) in (0..ports).flat_map(|port| (0..queues).map(move |queue| (port, queue))) {
                if let Some(placed) = values.place(register, port, queue) {
                    unordered.push((register.address(port, queue), Target::Register(placed)));
                }
            }
        }
        for (counter, queue) in Counter::of_port(settings) {
            for port in 0..geometry.ports {
                unordered.push((counter.address(port, queue), Target::CounterLow { counter, port, queue }));
                unordered.push((counter.address(port, queue) + 4, Target::CounterHigh));
            }
        }
        let (mut places, mut targets) = (vec![u32::MAX; port_base(geometry.ports) as usize / 4], Vec::new());
        (0..).zip(&unordered).for_each(|(number, (address, _))| places[*address as usize / 4] = number);
        for place in &mut places {
            if *place != u32::MAX {
                targets.push(unordered[std::mem::replace(place, targets.len() as u32) as usize]);
            }
        }
        let hash = design_hash::design_hash(&targets, settings, program);
        if let (_, Target::Register(placed)) =
            &mut targets[places[Register::DesignHash.address(0, 0) as usize / 4] as usize]
        {
            placed.reset = hash;
        }
        Self { targets: targets.into(), places: places.into() }
    }

    /// What is at an address, whose two low bits do not count.
    #[inline]
    pub fn decode(&self, address: u32) -> Option<Target> {
        Some(self.targets.get(*self.places.get(address as usize / 4)? as usize)?.1)
    }

    /// The register, if this design has it.
    #[inline]
    pub fn find(&self, register: Register, port: usize, queue: usize) -> Option<Placed> {
        match self.decode(register.address(port, queue)) {
            Some(Target::Register(placed)) => Some(placed),
            _ => None,
        }
    }

    /// Every address, in order.
    pub fn targets(&self) -> impl Iterator<Item = (u32, Target)> {
        self.targets.iter().copied()
    }

    /// Every register but the counters, in order of address.
    #[inline]
    pub fn registers(&self) -> impl Iterator<Item = Placed> {
        self.targets
            .iter()
            .filter_map(|(_, target)| if let Target::Register(placed) = target { Some(*placed) } else { None })
    }
}
