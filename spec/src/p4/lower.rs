//! Orders a pipeline's tables and registers by what each needs of the others, with the logic between them.

use super::names::short_names;
use super::tables;
use crate::program::{
    Array, DropReason, FIRST_ARRAY_NUMBER, Lowering, Node, Operand, Operation, Primitive, Program, UserProgram,
    Variable, dependencies,
};
use roce_dataflow::{Op, Wire};
use roce_p4::{Error, Phase, Pipeline, Source, Span, Update};
use std::collections::HashMap;

/// Those of the built-in program that stay, and what `Program::name` calls a computation.
const TAKEN_NAMES: [&str; 4] = ["port_trust", "pcp_class", "dscp_class", "logic"];
const MAX_TABLES: usize = FIRST_ARRAY_NUMBER - 3;
const MAX_REGISTERS: usize = FIRST_ARRAY_NUMBER;

/// The tables are numbered from 0, and the registers after them.
type Resource = usize;

struct Lowerer<'a> {
    pipeline: &'a Pipeline,
    lowering: Lowering<'a>,
    inputs: HashMap<Source, Wire>,
    /// By wire, a bit for each resource that it depends on.
    needs: Vec<u128>,
}

pub(super) fn program(pipeline: &Pipeline) -> Result<UserProgram, Error> {
    let Pipeline { graph: g, sources, tables, registers, .. } = pipeline;
    let too_many = |at: Span, most, what| at.error(format!("a program has at most {most} {what}"), "merge some");
    tables.get(MAX_TABLES).map_or(Ok(()), |table| Err(too_many(table.at, MAX_TABLES, "tables")))?;
    registers.get(MAX_REGISTERS).map_or(Ok(()), |it| Err(too_many(it.at, MAX_REGISTERS, "registers and counters")))?;

    let mut program = Program { ports: pipeline.target.ports, ..Program::default() };
    let input = |wire| if let Op::Input(number) = g.op(wire) { Some((sources[number], wire)) } else { None };
    let mut lowerer = Lowerer {
        pipeline,
        lowering: Lowering::new(g, &mut program, |number| phase_of(pipeline, sources[number]) == Phase::Egress),
        inputs: g.wires().filter_map(input).collect(),
        needs: dependencies(g, |number| resource_of(pipeline, sources[number]).map_or(0, |resource| 1 << resource)),
    };
    lowerer.bind_intrinsics();
    let full_names = tables.iter().map(|table| &table.name).chain(registers.iter().map(|register| &register.name));
    let names = short_names(&Vec::from_iter(full_names.map(String::as_str)), &TAKEN_NAMES);
    for resource in lowerer.order()? {
        match resource.checked_sub(tables.len()) {
            None => lowerer.table(resource, &names[resource])?,
            Some(register) => lowerer.register(register, &names[resource]),
        }
    }
    lowerer.finish();
    Ok(UserProgram { program, is_p4: true, ..UserProgram::default() })
}

fn resource_of(pipeline: &Pipeline, source: Source) -> Option<Resource> {
    match source {
        Source::Hit(table) | Source::Runs(table, _) | Source::Parameter(table, ..) => Some(table),
        Source::Stored(register) => Some(pipeline.tables.len() + register),
        _ => None,
    }
}

fn phase_of(pipeline: &Pipeline, source: Source) -> Phase {
    match source {
        Source::Frame | Source::IngressPort | Source::Length | Source::Priority => Phase::Ingress,
        Source::EgressPort | Source::EnqueueFrames | Source::DequeueFrames => Phase::Egress,
        Source::Time(phase) => phase,
        Source::Hit(table) | Source::Runs(table, _) | Source::Parameter(table, ..) => pipeline.tables[table].phase,
        Source::Stored(register) => pipeline.registers[register].phase,
    }
}

impl Lowerer<'_> {
    fn bind_intrinsics(&mut self) {
        self.lowering.names.clone_from(&self.pipeline.names);
        self.lowering.frame = self.inputs.get(&Source::Frame).copied();
        for (source, variable) in [
            (Source::IngressPort, Variable::IngressPort),
            (Source::Length, Variable::Length),
            (Source::Priority, Variable::Priority),
            (Source::Time(Phase::Ingress), Variable::Time),
            (Source::Time(Phase::Egress), Variable::Time),
            (Source::EgressPort, Variable::EgressPort),
            (Source::EnqueueFrames, Variable::EnqueueFrames),
            (Source::DequeueFrames, Variable::QueueFrames),
        ] {
            self.inputs.get(&source).into_iter().for_each(|&input| self.lowering.bind(input, variable));
        }
    }

    /// New metadata for what a table or a register gives, if the program has that input.
    fn result(&mut self, source: Source, name: String) -> Option<Variable> {
        let input = *self.inputs.get(&source)?;
        let variable = self.lowering.program.declare(name, self.pipeline.graph.bits(input));
        self.lowering.bind(input, variable);
        Some(variable)
    }

    /// Each after those whose results it takes.
    fn order(&self) -> Result<Vec<Resource>, Error> {
        let Pipeline { tables, registers, .. } = self.pipeline;
        let needs = |wires: &[Wire]| wires.iter().fold(0, |all, wire| all | self.needs[wire.index()]);
        let mut all = Vec::new();
        for table in tables {
            let keys = Vec::from_iter(table.keys.iter().map(|key| key.value));
            all.push((needs(&keys) | needs(&[table.applied]), &table.name, table.at));
        }
        for register in registers {
            let (Update::Write { when, value } | Update::Add { when, amount: value }) = register.update;
            all.push((
                needs(&[register.index]) | needs(&[when, value]) & !(1 << all.len()),
                &register.name,
                register.at,
            ));
        }
        let (mut order, mut placed) = (Vec::new(), 0_u128);
        while let Some(waiting) = (0..all.len()).find(|resource| placed >> resource & 1 == 0) {
            let awaited = |resource: &Resource| {
                Some(all[*resource].0 & !placed).filter(|&it| it != 0).map(|it| it.ilog2() as usize)
            };
            let chain = Vec::from_iter(std::iter::successors(Some(waiting), awaited).take(all.len() + 2));
            let last = chain[chain.len() - 1];
            if chain.len() > all.len() {
                let ((_, name, at), other) = (all[last], all[chain[chain.len() - 2]].1);
                let help = "a frame passes each once, and reads and writes a register in one step: let only one depend on the other";
                return Err(at.error(format!("`{name}` and `{other}` each need a result of the other"), help));
            }
            order.push(last);
            placed |= 1 << last;
        }
        Ok(order)
    }

    fn table(&mut self, number: usize, name: &str) -> Result<(), Error> {
        let declared = &self.pipeline.tables[number];
        let mut keys = Vec::new();
        for key in &declared.keys {
            keys.push(self.lowering.program.declare(&key.name, key.bits));
            self.lowering.assign(keys[keys.len() - 1], key.value, declared.phase);
        }
        let mut table = tables::table(declared, name, &keys, self.lowering.program)?;
        table.conditions = self.lowering.conditions(declared.applied, declared.phase);
        table.hit = self.result(Source::Hit(number), format!("{name}.hit"));
        for (index, action) in table.actions.iter_mut().enumerate() {
            let runs = self.result(Source::Runs(number, index), String::new());
            action.steps.extend(runs.map(|runs| Primitive::Set(runs, Operand::Constant(1))));
            for (position, parameter) in action.parameters.iter().enumerate() {
                let given = self
                    .result(Source::Parameter(number, index, position), format!("{}.{}", action.name, parameter.name));
                action.steps.extend(given.map(|given| Primitive::Set(given, Operand::Parameter(position))));
            }
        }
        self.lowering.push(Node::Table(self.lowering.program.tables.len()), declared.phase);
        self.lowering.program.tables.push(table);
        Ok(())
    }

    fn register(&mut self, number: usize, name: &str) {
        let declared = &self.pipeline.registers[number];
        let mut array = Array::new(name, declared.bits, declared.size.next_power_of_two().ilog2().max(1));
        array.is_internal = declared.is_internal;
        array.index = self.lowering.operand(declared.index, declared.phase);
        let (operation, when, operand) = match declared.update {
            Update::Add { when, amount } => (Operation::Add, when, amount),
            Update::Write { when, value } => {
                array.stored =
                    self.result(Source::Stored(number), if declared.is_internal { String::new() } else { name.into() });
                (Operation::Write, when, value)
            }
        };
        let is_inside = |wire: Wire| self.needs[wire.index()] >> (self.pipeline.tables.len() + number) & 1 == 1;
        self.lowering.operand_in(when, declared.phase, &is_inside, &mut array.steps);
        array.operand = self.lowering.operand_in(operand, declared.phase, &is_inside, &mut array.steps);
        (array.operations, array.conditions) = (vec![operation], self.lowering.conditions(when, declared.phase));
        self.lowering.push(Node::Array(self.lowering.program.arrays.len()), declared.phase);
        self.lowering.program.arrays.push(array);
    }

    /// The priority is set last, since all else reads it as the design's class.
    fn finish(self) {
        const _: () = assert!(DropReason::Table as u8 == 1, "a flag is the reason");
        let (mut lowering, pipeline, g) = (self.lowering, self.pipeline, &self.pipeline.graph);
        let deparser = pipeline.deparser.map(|wire| lowering.operand(wire, Phase::Egress));
        let outputs = [
            (Variable::Dropped, pipeline.egress_drops, Phase::Egress),
            (Variable::Dropped, pipeline.ingress_drops, Phase::Ingress),
            (Variable::EgressPorts, pipeline.ports, Phase::Ingress),
            (Variable::MirrorPorts, pipeline.clone_ports, Phase::Ingress),
            (Variable::Hairpin, g.flag(true), Phase::Ingress),
        ];
        for (variable, wire, phase) in outputs.into_iter().filter(|&(_, wire, _)| g.value(wire) != Some(0)) {
            lowering.assign(variable, wire, phase);
        }
        if let Some(priority) = pipeline.priority {
            lowering.assign(Variable::Priority, priority, Phase::Ingress);
        }
        lowering.finish(deparser);
    }
}
