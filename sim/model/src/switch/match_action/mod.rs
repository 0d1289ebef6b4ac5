//! Runs a table program on a frame, and carries out the table accesses of the register bus.

mod array;
mod balancer;
mod compute;
mod egress;
mod flow_cache;
mod hash;
mod memory;
mod packed;
mod pages;
mod staging;
mod table;
mod table_trace;
mod ternary;
#[cfg(test)]
mod tests;
mod values;

use crate::frame::Frame;
use crate::parser::Headers;
use crate::rewriter::{patch_checksums, write_fields};
use crate::switch::has_bit;
use array::Array;
use balancer::Balancer;
use compute::Compute;
pub(super) use egress::Dequeue;
use egress::EgressProgram;
use flow_cache::{Change, Entry, FlowCache, Key, SideEffects};
use hash::Hash;
use roce_spec::design::Design;
use roce_spec::geometry::{MAX_PORTS, PortMask};
use roce_spec::headers::{Field, Source};
use roce_spec::program::{DropReason, FIRST_ARRAY_NUMBER, Node, Operation, TIME_BITS, ones};
use roce_spec::registers::BitField;
use roce_spec::time::Cycle;
use staging::Staging;
use std::ops::Range;
use table::Table;
use values::{Layout, slot};

/// The state of the switch in the cycle in which a frame or a register access is launched.
#[derive(Clone, Copy)]
pub(super) struct LaunchState {
    pub cycle: Cycle,
    pub epoch: u32,
    pub link_up: PortMask,
}

/// What the program decides for a frame.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Verdict {
    /// Every port that is to get a copy.
    pub ports: PortMask,
    /// Those of them that get it only as a mirror.
    pub mirrors: PortMask,
    pub priority: usize,
    pub dropped: Option<DropReason>,
    pub learn_failed: bool,
    pub tagging: Tagging,
    /// An event's number, or 0, and its value.
    pub event: (u8, u32),
}

impl Verdict {
    /// A priority that the design lacks goes to queue 0.
    #[inline]
    pub fn queue(&self, priorities: usize) -> usize {
        if self.priority < priorities { self.priority } else { 0 }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Tagging {
    pub pop: bool,
    /// These two are bytes, lowest first, whose alignment lets a packet fit in a line of the cache.
    pub push_ports: [u8; MAX_PORTS / 8],
    pub tci: [u8; 2],
}

impl Tagging {
    #[inline]
    pub fn pushes_on(&self, port: usize) -> bool {
        has_bit(self.push_ports[port / 8], port % 8)
    }
}

#[derive(Clone)]
pub(super) struct MatchAction {
    /// The present frame's variables, in the order of [`Layout`].
    values: Vec<u128>,
    fields: Vec<Source>,
    /// Each header field that can be set, with its place in `values`.
    written: Vec<(Field, usize)>,
    /// The nodes of ingress, and then those of egress.
    order: Vec<Node>,
    ingress_nodes: usize,
    egress: Option<Box<EgressProgram>>,
    computes: Vec<Compute>,
    tables: Vec<Table>,
    arrays: Vec<Array>,
    hashes: Vec<Hash>,
    balancer: Option<Balancer>,
    flow_cache: FlowCache,
    pub hash_seed: u32,
    pub flowlet_gap_cycles: u32,
    pub staging: Staging,
    /// Kept only while a frame's journey is wanted.
    pub table_trace: Option<table_trace::TableTrace>,
}

impl MatchAction {
    pub fn new(design: &Design) -> Self {
        let program = design.program();
        let layout = Layout::new(program);
        Self {
            values: vec![0; layout.len()],
            written: program.written_fields().into_iter().map(|field| (field, layout.field_slot(field))).collect(),
            order: [&program.order, program.egress_order()].concat(),
            ingress_nodes: program.order.len(),
            egress: EgressProgram::new(&layout, design.settings()),
            computes: program.computes.iter().map(|compute| Compute::new(&layout, compute)).collect(),
            tables: program.tables.iter().map(|table| Table::new(&layout, table)).collect(),
            arrays: program.arrays.iter().map(|array| Array::new(&layout, array)).collect(),
            hashes: program.hashes.iter().map(|hash| Hash::new(&layout, hash)).collect(),
            balancer: program.balancer.as_ref().map(|balancer| Balancer::new(&layout, balancer)),
            hash_seed: 0,
            flowlet_gap_cycles: 0,
            staging: Staging::default(),
            table_trace: None,
            fields: layout.fields.iter().map(|field| field.source()).collect(),
            flow_cache: FlowCache::new(&layout, &design.settings().parser),
        }
    }

    #[inline]
    pub fn prefetch(&mut self) {
        self.balancer.iter().for_each(Balancer::prefetch);
        self.flow_cache.prefetch();
    }

    /// Also writes the header fields that the program sets into the frame.
    #[inline]
    pub fn run(&mut self, now: LaunchState, port: usize, frame: &mut Frame, headers: &Headers) -> Verdict {
        self.flow_cache.begin(now, self.hash_seed);
        let key = if self.table_trace.is_none() { self.flow_cache.key(port, frame, headers) } else { None };
        let Some(entry) = key.as_ref().and_then(|key| self.flow_cache.lookup(key)) else {
            return self.interpret(now, port, frame, headers, key, None);
        };
        if let (Some((request, then)), Some(balancer)) = (entry.side_effects.choice, &mut self.balancer) {
            let chosen = balancer.choose(now, self.flowlet_gap_cycles, request, frame.length());
            if chosen != then {
                return self.interpret(now, port, frame, headers, key, Some(chosen));
            }
        }
        if !self.written.is_empty() {
            flow_cache::flip(frame, &entry.flipped);
            patch_checksums(frame, headers, entry.changes);
        }
        let verdict = entry.verdict;
        if let Some(learn_update) = entry.side_effects.learn_update {
            self.flow_cache.note(now.cycle, self.tables[usize::from(learn_update.table)].repeat(now, learn_update));
        }
        verdict
    }

    /// Goes through the whole program. `chosen` is the balancer's answer, if it has already been asked.
    #[inline(never)]
    fn interpret(
        &mut self,
        now: LaunchState,
        port: usize,
        frame: &mut Frame,
        headers: &Headers,
        key: Option<Key>,
        chosen: Option<Option<u8>>,
    ) -> Verdict {
        let values = &mut self.values[..];
        let (state, parsed) = values.split_at_mut(values.len() - self.fields.len());
        state.fill(0);
        state[slot::INGRESS_PORT] = port as u128;
        state[slot::LENGTH] = frame.length().into();
        state[slot::TIME] = u128::from(now.cycle) & ones(TIME_BITS);
        for (value, &source) in parsed.iter_mut().zip(&self.fields) {
            *value = headers.value(frame, source);
        }
        let (learn_failed, side_effects) = self.run_nodes(now, 0..self.ingress_nodes, frame.length(), chosen);
        let values = &self.values;
        let before = flow_cache::words(frame);
        let changes = write_fields(frame, headers, self.written.iter().map(|&(field, slot)| (field, values[slot])));
        let flipped = flow_cache::flipped(before, frame);
        patch_checksums(frame, headers, changes);

        let value = |slot: usize| values[slot];
        let allowed = match (value(slot::DROPPED), value(slot::HAIRPIN)) {
            (0, 0) => !(1 << port),
            (0, _) => PortMask::MAX,
            _ => 0,
        };
        let forwarded = value(slot::EGRESS_PORTS) & allowed;
        let verdict = Verdict {
            ports: forwarded | value(slot::MIRROR_PORTS),
            mirrors: value(slot::MIRROR_PORTS) & !forwarded,
            priority: value(slot::PRIORITY) as usize,
            dropped: DropReason::ALL.into_iter().find(|&reason| reason as u128 == value(slot::DROPPED)),
            learn_failed,
            tagging: Tagging {
                pop: value(slot::POP_TAG) == 1 && headers.field(frame, Field::VlanCount) > 0,
                push_ports: value(slot::PUSH_TAG_PORTS).to_le_bytes(),
                tci: ((value(slot::TAG_PCP) << 13 | value(slot::TAG_DEI) << 12 | value(slot::TAG_ID)) as u16)
                    .to_le_bytes(),
            },
            event: (value(slot::EVENT) as u8, value(slot::EVENT_VALUE) as u32),
        };
        if let Some(key) = key {
            self.flow_cache.insert(now.cycle, key, Entry { verdict, flipped, changes, side_effects });
        }
        verdict
    }

    /// Runs a part of `order`. Says whether learning failed, and what else it did.
    fn run_nodes(
        &mut self,
        now: LaunchState,
        nodes: Range<usize>,
        length: u32,
        chosen: Option<Option<u8>>,
    ) -> (bool, SideEffects) {
        let (values, mut learn_failed, mut side_effects) = (&mut self.values[..], false, SideEffects::default());
        for &node in &self.order[nodes] {
            let traced =
                self.table_trace.as_mut().map(|trace| table_trace::before(trace, now, node, &self.tables, values));
            match node {
                Node::Table(index) => match self.tables[index].apply(now, index, values, &mut side_effects) {
                    Some(change) => self.flow_cache.note(now.cycle, change),
                    None => learn_failed = true,
                },
                Node::Array(index) => side_effects.uncacheable |= self.arrays[index].apply(values),
                Node::Hash(index) => self.hashes[index].apply(self.hash_seed, values),
                Node::Compute(index) => self.computes[index].apply(values),
                Node::Balancer => {
                    if let Some(balancer) = &mut self.balancer
                        && let Some(request) = balancer.request(values)
                    {
                        let port =
                            chosen.unwrap_or_else(|| balancer.choose(now, self.flowlet_gap_cycles, request, length));
                        side_effects.choice = Some((request, port));
                        (values[slot::EGRESS_PORTS], values[slot::EGRESS_PORT]) =
                            port.map_or((0, 0), |port| (1 << port, port.into()));
                    }
                }
            }
            if let Some(Some(visit)) = traced {
                visit.after = values.to_vec();
            }
        }
        (learn_failed, side_effects)
    }

    /// A frame joins one of the port's queues, or leaves it.
    #[inline]
    pub fn count_queued(&mut self, now: Cycle, port: usize, bytes: i32) {
        self.balancer.iter_mut().for_each(|balancer| balancer.count_queued(now, port, bytes));
    }

    /// Some link has changed, and those of the mask `lost` have gone down.
    pub fn change_links(&mut self, now: Cycle, lost: PortMask) {
        self.tables.iter_mut().for_each(|table| table.lose_links(lost));
        self.flow_cache.note(now, Change::Any);
    }

    /// Gives a number of an array to the checkpointer, and applies its operation if it has one.
    pub fn exchange(&mut self, array: usize, index: u32, merged: Option<(Operation, u64)>) -> u64 {
        let (operation, operand) = merged.unwrap_or((Operation::Read, 0));
        self.arrays[array].operate(index as usize, operation, operand, 0).0
    }

    /// Carries out a `table_command`. One that names no table, array or way does nothing.
    pub fn access(&mut self, now: LaunchState, command: u32) {
        let number = BitField::COMMAND_TABLE.extract(command) as usize;
        let (way, index) = (BitField::COMMAND_WAY.extract(command) as usize, BitField::COMMAND_INDEX.extract(command));
        let written = (BitField::COMMAND_WRITE.extract(command) == 1).then_some(self.staging);
        let read = match number.checked_sub(FIRST_ARRAY_NUMBER) {
            None => self.tables.get_mut(number).and_then(|table| table.access(now, way, index, written)),
            Some(array) => {
                self.arrays.get_mut(array).filter(|_| way == 0).and_then(|array| array.access(index, written))
            }
        };
        if written.is_some() && number < FIRST_ARRAY_NUMBER {
            self.flow_cache.note(now.cycle, Change::Any);
        }
        self.staging = read.unwrap_or(self.staging);
    }
}
