//! One stage: its nodes look up side by side, and two cycles later act in program order.

use super::checkpoint_port::{CheckpointPort, Use};
use super::literal::entry_literal;
use super::node::{Command, Staged};
use super::phv::Phv;
use super::{array::array, balancer::balancer, exact::exact, hash::hash, ranges::ranges, scan::scan, ternary::ternary};
use crate::signals::Startup;
use crate::unit::Context;
use roce_spec::program::{Array, FIRST_ARRAY_NUMBER, Lookup, Node, Placed, Table, Uses, Variable};
use roce_spec::registers::BitField;
use roce_spec::schedule::STAGE;
use roce_verilog::{Module, Record, Sig, Sink, connect};
use std::collections::BTreeMap;

/// State that is delayed along with the frames, so that each frame sees the switch as it was at its launch.
#[derive(Clone, Copy)]
pub(super) struct Sideband<'m> {
    pub table_access: Sig<'m>,
    pub settings_written: Sig<'m>,
    pub epoch_step: Sig<'m>,
    pub link_up: Sig<'m>,
    /// Of each port's queues, for a balancer that goes by them.
    pub depths: Option<Sig<'m>>,
}

impl<'m> Sideband<'m> {
    pub fn delay(self, prefix: &str, cycles: u32) -> Self {
        let delay = |name: &str, value: Sig<'m>| value.module().delay_flag(&format!("{prefix}_{name}"), value, cycles);
        Self {
            table_access: delay("table_access", self.table_access),
            settings_written: delay("settings_written", self.settings_written),
            epoch_step: delay("epoch_step", self.epoch_step),
            link_up: delay("link_up", self.link_up),
            depths: self.depths.map(|depths| delay("depths", depths)),
        }
    }
}

pub(super) struct Stages<'m> {
    pub m: &'m Module,
    pub cx: Context<'m>,
    pub startup: Startup<'m>,
    pub command: Sig<'m>,
    pub staged: Staged<'m>,
    pub hash_seed: Sig<'m>,
    pub flowlet_gap: Sig<'m>,
    /// The frame and its sideband at the start of each stage so far.
    pub starts: Vec<(Phv<'m>, Sideband<'m>)>,
    /// What each node placed so far gives the staging registers, and when.
    pub readable: Vec<(Sig<'m>, Staged<'m>)>,
    pub checkpoint: Option<CheckpointPort<'m>>,
}

impl<'m> Stages<'m> {
    /// Gives the frame after all the stages. Of its metadata, only what is among `results` gets there.
    pub fn run(
        &mut self,
        stages: &[Vec<Placed>],
        launched: &Phv<'m>,
        sideband: Sideband<'m>,
        results: &[Variable],
    ) -> Phv<'m> {
        let mut last_stages = BTreeMap::new();
        for (number, placed) in
            stages.iter().enumerate().flat_map(|(number, all)| all.iter().map(move |it| (number, it)))
        {
            let Uses { keys, reads, .. } = self.cx.design.program().uses(placed.node);
            last_stages.extend(keys.into_iter().chain(reads).map(|variable| (variable, number)));
        }
        last_stages.extend(results.iter().map(|&variable| (variable, stages.len())));
        let (mut phv, mut sideband) = (launched.flop("s0"), sideband.delay("s0", 1));
        for (number, nodes) in stages.iter().enumerate() {
            phv = self.add(number, nodes, phv, sideband);
            phv.retain(|it| {
                !matches!(it, Variable::Metadata(_)) || last_stages.get(&it).is_some_and(|&last| last > number)
            });
            let next = format!("s{}", number + 1);
            (phv, sideband) = (phv.flop(&next), sideband.delay(&next, STAGE as u32));
        }
        phv
    }

    /// Gives the frame in the stage's last cycle.
    fn add(&mut self, number: usize, nodes: &[Placed], mut start: Phv<'m>, sideband: Sideband<'m>) -> Phv<'m> {
        let program = self.cx.design.program();
        let mut names: Vec<_> = nodes.iter().map(|placed| program.name(placed.node)).collect();
        names.dedup();
        let work = if names.is_empty() { "the frame waits for a search".into() } else { names.join(", ") };
        self.m.comment(&format!("Stage {number}: {work}."));
        let computes = |cycle: usize| {
            let own = nodes.iter().filter(move |placed| placed.cycle == cycle);
            own.filter_map(
                |placed| if let Node::Compute(index) = placed.node { Some(&program.computes[index]) } else { None },
            )
        };
        computes(0).for_each(|compute| start.compute(compute));
        self.starts.push((start.clone(), sideband));
        let (start, mut phv) = (&start, start.at_actions(&format!("s{number}"), computes(1)));
        computes(2).for_each(|compute| phv.compute(compute));
        for &Placed { node, .. } in nodes {
            match node {
                Node::Table(index) => {
                    let shape = &program.tables[index];
                    let (start, sideband) = self.starts[number - shape.lead_stages()].clone();
                    self.table(index, shape, &start, sideband, &mut phv);
                }
                Node::Array(index) => self.array(index, &program.arrays[index], start, sideband, &mut phv),
                Node::Hash(index) => {
                    let (shape, inputs) = (&program.hashes[index], start.pack(&program.hashes[index].inputs));
                    let unit = self.m.place(&format!("hash_{}", shape.name), &hash(&shape.name, inputs.width()));
                    connect!(unit { inputs, seed: self.hash_seed, settings_written: self.settings_written(sideband) });
                    phv.set(shape.output, unit.hash);
                }
                Node::Compute(_) => {}
                Node::Balancer => self.balancer(start, sideband, &mut phv),
            }
        }
        self.checkpoint.iter_mut().for_each(|checkpoint| checkpoint.end_stage(number));
        phv
    }

    fn settings_written(&self, sideband: Sideband<'m>) -> Sig<'m> {
        // A node takes its copy at the end of the cycle before the one in which it uses it.
        sideband.settings_written | !self.startup.done
    }

    /// The register bus's access, if it is to the node with this number.
    fn command(&self, number: usize, sideband: Sideband<'m>) -> Command<'m> {
        let field = |field: BitField| self.command.slice(field.low, field.bits);
        Command {
            valid: sideband.table_access & field(BitField::COMMAND_TABLE).eq(number as u64),
            write: field(BitField::COMMAND_WRITE),
            way: field(BitField::COMMAND_WAY),
            index: field(BitField::COMMAND_INDEX),
        }
    }

    /// The staging registers, cut to the widths of a node's `ports`.
    fn staged(&self, ports: Staged<'m>) -> Staged<'m> {
        let mut values = self.staged.fields().into_iter();
        ports.map(|_, port| values.next().map_or(port, |value| value.resize(port.width())))
    }

    fn table(&mut self, number: usize, shape: &Table, start: &Phv<'m>, sideband: Sideband<'m>, phv: &mut Phv<'m>) {
        let (m, g, name) = (self.m, self.cx.geometry(), format!("table_{}", shape.name));
        let module = match shape.lookup {
            Lookup::Always => None,
            Lookup::Direct | Lookup::Hashed { .. } => Some(exact(g, shape)),
            Lookup::Ternary { .. } if shape.is_scanned => Some(scan(g, shape)),
            Lookup::Ternary { .. } => Some(ternary(g, shape)),
            Lookup::Ranges { .. } => Some(ranges(g, shape)),
        };
        let (mut found, mut action, mut data) = (m.zero(1), m.zero(shape.action_bits()), m.zero(shape.data_bits()));
        if let Some(module) = module {
            let table = m.place(&name, &module);
            connect!(table {
                key: start.pack(&shape.keys),
                startup: self.startup,
                command: self.command(number, sideband),
                staged: self.staged(table.staged.get()),
                table_access: sideband.table_access,
                link_up: sideband.link_up,
                valid: start.valid,
                port: start.get(Variable::IngressPort)
            });
            self.readable.push((table.load, table.loaded));
            (found, action, data) = (table.hit, table.action, table.data);
            if let Some((learning, failed)) = shape.learning.as_ref().zip(table.learn_failed) {
                let arguments = if learning.arguments.is_empty() { m.zero(1) } else { phv.pack(&learning.arguments) };
                connect!(table {
                    learn_key: start.pack(&learning.keys),
                    epoch_step: m.flag(&format!("{name}_epoch_step"), sideband.epoch_step),
                    learn: phv.valid & phv.holds(&format!("{name}_may_learn"), &learning.conditions),
                    learn_action: learning.action as u64,
                    learn_data: arguments.resize(data.width())
                });
                phv.learn_failed = phv.learn_failed | failed;
            }
        }
        let hits = found;
        if let Some((default_action, default_data)) = shape.default {
            action =
                m.wire(&format!("{name}_chosen"), found.mux(action, m.lit(action.width(), default_action as u128)));
            data = m.wire(&format!("{name}_parameters"), found.mux(data, entry_literal(m, data.width(), default_data)));
            found = m.ones(1);
        }
        let may_run = phv.holds(&format!("{name}_may_run"), &shape.conditions);
        phv.act(&name, &shape.actions, found & may_run, action, data);
        shape.hit.into_iter().for_each(|hit| phv.set(hit, hits & may_run));
    }

    fn array(&mut self, number: usize, shape: &Array, start: &Phv<'m>, sideband: Sideband<'m>, phv: &mut Phv<'m>) {
        let (m, name) = (self.m, format!("array_{}", shape.name));
        let built =
            self.checkpoint.as_ref().map_or_else(|| shape.clone(), |checkpoint| checkpoint.shape(number, shape));
        let unit = m.place(&name, &array(self.cx.geometry(), &built));
        self.readable.push((unit.load, unit.loaded));
        shape.stored.into_iter().for_each(|stored| phv.set(stored, unit.old));
        shape.steps.iter().for_each(|step| phv.compute(step));
        let selector = shape.selector.map_or(m.ones(1), |selector| phv.get(selector));
        let selector = selector.resize(selector.width().max(8));
        let selected = m.concat((1..=shape.operations.len() as u64).map(|operation| selector.eq(operation)));
        let may_run = phv.holds(&format!("{name}_may_run"), &shape.conditions);
        let operations = m.wire(&format!("{name}_runs"), selected.gate(phv.valid & may_run));
        let (index, operand) = (start.operand(shape.index), phv.operand(shape.operand));
        let mut used = Use { index: index.resize(shape.index_bits), operations, operand: operand.resize(shape.bits) };
        if let Some(checkpoint) = &mut self.checkpoint {
            used = checkpoint.share(number, &built, unit.old, used);
        }
        connect!(unit {
            index: used.index,
            operations: used.operations,
            operand: used.operand,
            expected: phv.operand(shape.expected).resize(shape.bits),
            startup: self.startup,
            command: self.command(FIRST_ARRAY_NUMBER + number, sideband),
            staged: self.staged(unit.staged.get())
        });
        for (variable, value) in [(shape.old, unit.old), (shape.new, unit.new)] {
            if let Some(variable) = variable {
                phv.set_if(operations.any(), variable, value);
            }
        }
    }

    fn balancer(&self, start: &Phv<'m>, sideband: Sideband<'m>, phv: &mut Phv<'m>) {
        let Some(shape) = &self.cx.design.program().balancer else { return };
        let unit = self.m.place(
            "balancer",
            &balancer(self.cx.geometry(), shape, self.cx.design.balanced_depth().map_or(0, |(bits, _)| bits)),
        );
        let get = |variable, port: Sink<Sig<'m>>| start.get(variable).resize(port.width());
        connect!(unit {
            mode: get(shape.mode, unit.mode).gate(start.valid),
            members: get(shape.members, unit.members),
            hash: get(shape.hash, unit.hash),
            length: get(Variable::Length, unit.length),
            now: get(Variable::Time, unit.now),
            depths: sideband.depths,
            link_up: sideband.link_up,
            startup: self.startup,
            flowlet_gap: self.flowlet_gap,
            settings_written: self.settings_written(sideband)
        });
        phv.set_if(unit.chooses, Variable::EgressPorts, unit.ports);
        phv.set_if(unit.chooses, Variable::EgressPort, unit.port);
    }
}
