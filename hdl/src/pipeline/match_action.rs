//! The stages of a table program. Each looks up its tables side by side, and then runs their actions in order.

use super::table::{Command, table};
use crate::parser::port_name;
use crate::record::Record;
use crate::signals::{FrameInfo, Startup, Verdict, one_hot};
use crate::unit::{Built, Site, Unit};
use roce_spec::program::{Action, Condition, Operand, PRIORITY_BITS, Primitive, Program, Table, Variable};
use roce_spec::registers::{BitField, Kind, Register};
use roce_spec::schedule::STAGE;
use roce_verilog::{Instance, Sig};
use std::collections::{BTreeMap, BTreeSet};

/// A frame between two tables. The port and the priority are in its verdict.
#[derive(Clone)]
struct Context<'m> {
    verdict: Verdict<'m>,
    variables: BTreeMap<Variable, Sig<'m>>,
}

/// The staging registers, which a table write stores.
struct Staged<'m> {
    entry: Sig<'m>,
    key: Sig<'m>,
    data: Sig<'m>,
}

struct Builder<'m, 'd> {
    m: &'m Unit<'d>,
    site: Site<'d>,
    program: &'d Program,
    startup: Startup<'m>,
    command: Sig<'m>,
    staged: Staged<'m>,
}

pub(crate) fn match_action(site: Site) -> Built {
    let m = site.unit(
        "match_action",
        "Runs the table program on one frame's fields in every cycle: one cycle to take them in, and three for each \
         stage. A table access from the registers goes through in place of a frame, so no frame sees half of it.",
    );
    let (g, program) = (site.geometry(), site.design.program());
    let verdict = Verdict {
        valid: m.flag("s0_valid", m.input("launch", 1)),
        port: m.flop("s0_port", m.input("launch_port", g.port_bits())),
        ports: m.zero(g.ports as u32),
        priority: m.zero(PRIORITY_BITS),
        dropped: m.zero(1),
        learn_failed: m.zero(1),
    };
    let mut context = Context { verdict, variables: BTreeMap::new() };
    let fields = m.input("fields", program.header_fields().iter().map(|field| field.bits()).sum());
    let mut low = 0;
    for field in program.header_fields() {
        let value = m.flop(&format!("s0_{}", port_name(field)), fields.slice(low, field.bits()));
        context.variables.insert(Variable::Header(field), value);
        low += field.bits();
    }
    let stages = program.stages();
    let frame = m.take::<FrameInfo>().delay("frame", 1 + STAGE as u32 * stages.len() as u32);
    frame.map(|name, value| m.output(&format!("done_{name}"), value));

    let wide =
        |words: [Register; 4]| m.concat(words.into_iter().filter(|&word| site.has(word)).map(|word| m.setting(word)));
    let staged = Staged {
        entry: m.setting(Register::TableEntry),
        key: wide(Register::TABLE_KEY),
        data: wide(Register::TABLE_DATA),
    };
    let builder =
        Builder { m: &m, site, program, startup: m.take(), command: m.setting(Register::TableCommand), staged };

    // A frame uses the epoch of its launch, however many stages later it gets to a table.
    let mut access = m.flag("s0_access", m.input("table_access", 1));
    let mut epoch_step = m.delay_flag("s0_epoch_step", m.input("epoch_step", 1), 2);
    let mut tables = Vec::new();
    for (stage, numbers) in stages.into_iter().enumerate() {
        if stage > 0 {
            access = m.delay_flag(&format!("s{stage}_access"), access, STAGE as u32);
            epoch_step = m.delay_flag(&format!("s{stage}_epoch_step"), epoch_step, STAGE as u32);
        }
        m.comment(&format!("Stage {stage}."));
        tables.extend(numbers.clone().map(|number| builder.look_up(number, &context, access, epoch_step)));
        let later = || program.tables[numbers.end..].iter().flat_map(Table::reads);
        let needed: BTreeSet<_> =
            program.tables[numbers.clone()].iter().flat_map(Table::action_reads).chain(later()).collect();
        context =
            builder.flop(&builder.flop(&context, &format!("s{stage}_d1"), &needed), &format!("s{stage}_d2"), &needed);
        for number in numbers.clone() {
            builder.act(&program.tables[number], tables[number], &mut context);
        }
        context = builder.flop(&context, &format!("s{}", stage + 1), &later().collect());
    }
    context.verdict.output();
    builder.load_staging(&tables);
    m.finish()
}

impl<'m> Builder<'m, '_> {
    fn get(&self, context: &Context<'m>, variable: Variable) -> Sig<'m> {
        match variable {
            Variable::IngressPort => context.verdict.port,
            Variable::Priority => context.verdict.priority,
            _ => context.variables.get(&variable).copied().unwrap_or(self.m.zero(self.program.bits(variable))),
        }
    }

    fn pack(&self, context: &Context<'m>, variables: &[Variable]) -> Sig<'m> {
        self.m.concat(variables.iter().map(|&variable| self.get(context, variable)))
    }

    fn all_hold(&self, context: &Context<'m>, conditions: &[Condition]) -> Sig<'m> {
        conditions.iter().fold(self.m.ones(1), |so_far, condition| {
            let value = self.get(context, condition.variable);
            so_far & (value & self.m.lit(value.width(), condition.mask)).eq(self.m.lit(value.width(), condition.value))
        })
    }

    fn name(&self, variable: Variable) -> String {
        match variable {
            Variable::Header(field) => port_name(field),
            Variable::IngressPort => "port".into(),
            Variable::Priority => "priority".into(),
            Variable::Metadata(index) => format!("meta_{}", self.program.metadata[index].name),
        }
    }

    /// The frame one cycle later, with only the variables that are still needed.
    fn flop(&self, context: &Context<'m>, prefix: &str, needed: &BTreeSet<Variable>) -> Context<'m> {
        let kept = context.variables.iter().filter(|(variable, _)| needed.contains(variable));
        let flop = |(&variable, &value)| (variable, self.m.flop(&format!("{prefix}_{}", self.name(variable)), value));
        Context { verdict: context.verdict.flop(prefix), variables: kept.map(flop).collect() }
    }

    /// Places a table, and gives it its keys and the registers' side.
    fn look_up(&self, number: usize, context: &Context<'m>, access: Sig<'m>, epoch_step: Sig<'m>) -> Instance<'m> {
        let shape = &self.program.tables[number];
        let instance = self.m.instance(&shape.name, table(self.site.geometry(), shape));
        let field = |register: Sig<'m>, field: BitField| register.resize(32).slice(field.low, field.bits);
        let command = Command {
            valid: access & field(self.command, BitField::COMMAND_TABLE).eq(number as u64),
            write: field(self.command, BitField::COMMAND_WRITE),
            way: field(self.command, BitField::COMMAND_WAY),
            index: field(self.command, BitField::COMMAND_INDEX),
        };
        command.feed([instance]);
        self.startup.feed([instance]);
        instance.set("staged_valid", field(self.staged.entry, BitField::ENTRY_VALID));
        instance.set("staged_learned", field(self.staged.entry, BitField::ENTRY_LEARNED));
        instance.set("staged_action", field(self.staged.entry, BitField::ENTRY_ACTION).resize(shape.action_bits()));
        instance.set("staged_key", self.staged.key.resize(shape.key_bits));
        instance.set("staged_data", self.staged.data.resize(shape.data_bits()));
        if let Some(learning) = &shape.learning {
            instance.set("learn_key", self.pack(context, &learning.keys)).set("epoch_step", epoch_step);
        }
        instance.set("key", self.pack(context, &shape.keys))
    }

    fn act(&self, shape: &Table, instance: Instance<'m>, context: &mut Context<'m>) {
        let m = self.m;
        if let Some(learning) = &shape.learning {
            instance.set("learn", context.verdict.valid & self.all_hold(context, &learning.conditions));
            instance.set("learn_action", learning.action as u64);
            instance.set("learn_data", self.pack(context, &learning.arguments).resize(shape.data_bits()));
            context.verdict.learn_failed = context.verdict.learn_failed | instance.get("learn_failed");
        }
        let (mut found, mut action, mut data) = (instance.get("hit"), instance.get("action"), instance.get("data"));
        if let Some((default_action, default_data)) = shape.default {
            action = m.wire(
                &format!("{}_chosen", shape.name),
                found.mux(action, m.lit(action.width(), default_action as u128)),
            );
            data = m.wire(&format!("{}_parameters", shape.name), found.mux(data, m.lit(data.width(), default_data)));
            found = m.ones(1);
        }
        let applies = found & self.all_hold(context, &shape.conditions);
        for (number, definition) in (0..).zip(&shape.actions) {
            let runs = m.wire(&format!("{}_runs_{}", shape.name, definition.name), applies & action.eq(number));
            definition.steps.iter().for_each(|&step| self.step(context, runs, step, definition, data));
        }
    }

    fn step(&self, context: &mut Context<'m>, runs: Sig<'m>, step: Primitive, action: &Action, data: Sig<'m>) {
        let value = |operand| match operand {
            Operand::Parameter(index) => data.slice(action.parameter_offset(index), action.parameters[index].bits),
            Operand::Variable(variable) => self.get(context, variable),
        };
        let change = |old: Sig<'m>, new: Sig<'m>| runs.mux(new.resize(old.width()), old);
        let verdict = context.verdict;
        match step {
            Primitive::Forward(port) => {
                context.verdict.ports = change(verdict.ports, one_hot(value(port), self.program.ports))
            }
            Primitive::Multicast(ports) => context.verdict.ports = change(verdict.ports, value(ports)),
            Primitive::Drop => context.verdict.dropped = verdict.dropped | runs,
            Primitive::Set(Variable::Priority, operand) => {
                context.verdict.priority = change(verdict.priority, value(operand))
            }
            Primitive::Set(variable, operand) => {
                let new = change(self.get(context, variable), value(operand));
                context.variables.insert(variable, new);
            }
        }
    }

    /// What a table read puts in each staging register.
    fn load_staging(&self, tables: &[Instance<'m>]) {
        let m = self.m;
        let from_any = |port: &str, width: u32| m.or_all(tables.iter().map(|table| table.get(port).resize(width)));
        m.output("load", from_any("load", 1));
        let entry = m.concat([from_any("load_valid", 1), from_any("load_learned", 1), from_any("load_action", 30)]);
        let (key, data) = (from_any("load_key", 128), from_any("load_data", 128));
        let words = |wide: Sig<'m>, words: [Register; 4]| {
            (0..).zip(words).map(move |(index, word)| (word, wide.slice(32 * index, 32)))
        };
        let all = [(Register::TableEntry, entry)]
            .into_iter()
            .chain(words(key, Register::TABLE_KEY))
            .chain(words(data, Register::TABLE_DATA));
        for (register, value) in all.filter(|&(register, _)| self.site.has(register)) {
            m.output(&format!("load_{}", register.name()), value.resize(self.site.bits(register)));
        }
    }
}

/// The staging registers of a design, each of which has a `load_NAME` port here and on the register file.
pub(crate) fn staging_registers(site: Site<'_>) -> impl Iterator<Item = Register> {
    Register::ALL.iter().copied().filter(move |&register| register.kind() == Kind::Staging && site.has(register))
}
