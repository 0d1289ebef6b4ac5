//! Runs a table program on a frame, and carries out the table accesses of the register bus.

use super::parser::Headers;
use super::table::{Moment, Slot, Table};
use crate::frame::Frame;
use roce_spec::headers::Field;
use roce_spec::program::{self, Entry, Lookup, Operand, Primitive, Program, Variable};
use roce_spec::registers::BitField;

const INGRESS_PORT: usize = 0;
const PRIORITY: usize = 1;
const METADATA: usize = 2;

/// What the tables decide for a frame.
#[derive(Clone, Copy, Default)]
pub(super) struct Verdict {
    pub ports: u64,
    pub priority: usize,
    pub dropped: bool,
    pub learn_failed: bool,
}

/// The registers through which software reads and writes an entry.
#[derive(Default)]
pub(super) struct Staging {
    pub entry: u32,
    pub key: u128,
    pub data: u128,
}

pub(super) struct MatchAction {
    /// The present frame's variables: its port, its priority, the metadata, and then `fields`.
    values: Vec<u128>,
    fields: Vec<Field>,
    tables: Vec<Compiled>,
    pub staging: Staging,
}

/// A table whose variables have been turned into indices of `values`.
struct Compiled {
    memory: Table,
    key: Packing,
    conditions: Vec<Test>,
    actions: Vec<Vec<(Effect, Source)>>,
    default: Option<(usize, u128)>,
    learning: Option<Learning>,
    key_mask: u128,
    data_mask: u128,
    action_mask: u32,
    ways: usize,
}

/// Variables side by side, each with the position of its lowest bit.
struct Packing(Vec<(usize, u32)>);

struct Test {
    variable: usize,
    mask: u128,
    value: u128,
}

struct Learning {
    key: Packing,
    conditions: Vec<Test>,
    action: usize,
    arguments: Packing,
}

#[derive(Clone, Copy)]
enum Effect {
    Forward,
    Multicast,
    Drop,
    Set { variable: usize, mask: u128 },
}

#[derive(Clone, Copy)]
enum Source {
    Data { low: u32, mask: u128 },
    Variable(usize),
}

fn mask(bits: u32) -> u128 {
    u128::MAX.checked_shr(128 - bits).unwrap_or(0)
}

impl Packing {
    #[inline]
    fn pack(&self, values: &[u128]) -> u128 {
        self.0.iter().fold(0, |packed, &(variable, low)| packed | values[variable] << low)
    }
}

#[inline]
fn all_hold(tests: &[Test], values: &[u128]) -> bool {
    tests.iter().all(|test| values[test.variable] & test.mask == test.value)
}

impl MatchAction {
    pub fn new(program: &Program) -> Self {
        let fields: Vec<_> = program.header_fields().into_iter().collect();
        let compiler = Compiler { program, fields: &fields };
        let tables = program.tables.iter().map(|table| compiler.table(table)).collect();
        let values = vec![0; METADATA + program.metadata.len() + fields.len()];
        Self { values, fields, tables, staging: Staging::default() }
    }

    pub fn run(&mut self, now: Moment, port: usize, frame: &Frame, headers: &Headers) -> Verdict {
        let values = &mut self.values[..];
        let (state, parsed) = values.split_at_mut(values.len() - self.fields.len());
        state.fill(0);
        state[INGRESS_PORT] = port as u128;
        for (value, &field) in parsed.iter_mut().zip(&self.fields) {
            *value = headers.field(frame, field);
        }
        let mut verdict = Verdict::default();
        for table in &mut self.tables {
            table.apply(now, values, &mut verdict);
        }
        Verdict { priority: values[PRIORITY] as usize, ..verdict }
    }

    /// Carries out a `table_command`. One that names no table or way does nothing.
    pub fn access(&mut self, now: Moment, command: u32) {
        let way = BitField::COMMAND_WAY.extract(command) as usize;
        let table = self.tables.get_mut(BitField::COMMAND_TABLE.extract(command) as usize);
        let Some(table) = table.filter(|table| way < table.ways) else { return };
        let place = table.memory.place(way, BitField::COMMAND_INDEX.extract(command));
        if BitField::COMMAND_WRITE.extract(command) == 1 {
            let Staging { entry, key, data } = self.staging;
            let slot = Slot {
                key: key & table.key_mask,
                data: data & table.data_mask,
                action: (BitField::ENTRY_ACTION.extract(entry) & table.action_mask) as u8,
                valid: BitField::ENTRY_VALID.extract(entry) == 1,
                learned: BitField::ENTRY_LEARNED.extract(entry) == 1 && table.learning.is_some(),
                stamp: now.epoch,
            };
            table.memory.write(now, place, slot);
        } else {
            let slot = table.memory.read(now, place);
            let entry = BitField::ENTRY_VALID.place(slot.is_live(now.epoch).into())
                | BitField::ENTRY_LEARNED.place(slot.learned.into())
                | BitField::ENTRY_ACTION.place(slot.action.into());
            self.staging = Staging { entry, key: slot.key, data: slot.data };
        }
    }
}

impl Compiled {
    #[inline]
    fn apply(&mut self, now: Moment, values: &mut [u128], verdict: &mut Verdict) {
        let look_up = || {
            let slot = self.memory.find(now, self.key.pack(values));
            slot.map(|slot| (slot.action.into(), slot.data)).or(self.default)
        };
        let chosen = if all_hold(&self.conditions, values) { look_up() } else { None };
        if let Some(learning) = self.learning.as_ref().filter(|learning| all_hold(&learning.conditions, values)) {
            let (key, data) = (learning.key.pack(values), learning.arguments.pack(values));
            verdict.learn_failed |=
                !self.memory.learn(now, &Entry { key, action: learning.action, data, learned: true });
        }
        let Some((action, data)) = chosen else { return };
        for &(effect, source) in self.actions.get(action).into_iter().flatten() {
            let operand = match source {
                Source::Data { low, mask } => data >> low & mask,
                Source::Variable(variable) => values[variable],
            };
            match effect {
                Effect::Forward => verdict.ports = if operand < 64 { 1 << operand } else { 0 },
                Effect::Multicast => verdict.ports = operand as u64,
                Effect::Drop => verdict.dropped = true,
                Effect::Set { variable, mask } => values[variable] = operand & mask,
            }
        }
    }
}

struct Compiler<'a> {
    program: &'a Program,
    fields: &'a [Field],
}

impl Compiler<'_> {
    fn table(&self, table: &program::Table) -> Compiled {
        let learning = |learning: &program::Learning| Learning {
            key: self.packing(&learning.keys),
            conditions: self.tests(&learning.conditions),
            action: learning.action,
            arguments: self.packing(&learning.arguments),
        };
        let steps = |action: &program::Action| action.steps.iter().map(|&step| self.step(action, step)).collect();
        Compiled {
            memory: Table::new(table),
            key: self.packing(&table.keys),
            conditions: self.tests(&table.conditions),
            actions: table.actions.iter().map(steps).collect(),
            default: table.default,
            learning: table.learning.as_ref().map(learning),
            key_mask: if table.lookup == Lookup::Direct { 0 } else { mask(table.key_bits) },
            data_mask: mask(table.data_bits()),
            action_mask: mask(table.action_bits()) as u32,
            ways: table.ways(),
        }
    }

    fn step(&self, action: &program::Action, step: Primitive) -> (Effect, Source) {
        let source = |operand| match operand {
            Operand::Parameter(index) => {
                Source::Data { low: action.parameter_offset(index), mask: mask(action.parameters[index].bits) }
            }
            Operand::Variable(variable) => Source::Variable(self.index(variable)),
        };
        match step {
            Primitive::Forward(operand) => (Effect::Forward, source(operand)),
            Primitive::Multicast(operand) => (Effect::Multicast, source(operand)),
            Primitive::Drop => (Effect::Drop, Source::Data { low: 0, mask: 0 }),
            Primitive::Set(variable, operand) => (
                Effect::Set { variable: self.index(variable), mask: mask(self.program.bits(variable)) },
                source(operand),
            ),
        }
    }

    fn packing(&self, variables: &[Variable]) -> Packing {
        let low = |count: usize| variables[..count].iter().map(|&variable| self.program.bits(variable)).sum();
        Packing(variables.iter().enumerate().map(|(count, &variable)| (self.index(variable), low(count))).collect())
    }

    fn tests(&self, conditions: &[program::Condition]) -> Vec<Test> {
        let test = |it: &program::Condition| Test { variable: self.index(it.variable), mask: it.mask, value: it.value };
        conditions.iter().map(test).collect()
    }

    fn index(&self, variable: Variable) -> usize {
        match variable {
            Variable::IngressPort => INGRESS_PORT,
            Variable::Priority => PRIORITY,
            Variable::Metadata(index) => METADATA + index,
            Variable::Header(field) => {
                METADATA + self.program.metadata.len() + self.fields.partition_point(|&other| other < field)
            }
        }
    }
}
