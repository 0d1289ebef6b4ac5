//! The v1model architecture: its six blocks in order, and what the switch does between them.

use super::Evaluator;
use super::packet_in::Cursor;
use super::path::{Jump, slot};
use super::scope::{Item, Scope};
use super::types::Type;
use super::value::{Extern, Instance, Place, Storage, Value};
use crate::error::Result;
use crate::pipeline::{Phase, Pipeline, Role, Source, Target};
use crate::sources::{Span, is_built_in};
use crate::syntax::ast::{Block, Declaration, Direction, Name, Parameter, RecordKind};
use roce_dataflow::{Graph, Wire};
use std::rc::Rc;

pub(super) const DROP_PORT: u128 = 511;
pub(super) const NO_FIELD_LIST: u128 = 1 << 8;
/// Values of `instance_type`.
const INGRESS_CLONE: u128 = 1;
const REPLICATION: u128 = 5;
const PORT_BITS: u32 = 9;
const TIME_BITS: u32 = 48;
const DEPTH_BITS: u32 = 19;

type Stage<'a> = Rc<Instance<'a, Block>>;

/// What goes from block to block.
struct Packet {
    headers: Place,
    metadata: Place,
    standard: Place,
}

/// What ingress decides.
struct Forwarding {
    ports: Wire,
    clone_ports: Wire,
    drops: Wire,
    is_multicast: Wire,
}

impl<'a> Evaluator<'a, '_> {
    /// Gives the pipeline, once it is given the graph.
    pub(super) fn run_v1model(
        mut self,
        program: &'a [Declaration],
        start: Span,
    ) -> Result<impl FnOnce(Graph) -> Pipeline + use<>> {
        program.iter().try_for_each(|declaration| self.declare_global(declaration))?;
        let [parser, verify, ingress, egress, compute, deparser] = self.stages(start)?;
        let (g, packet) = (self.g, self.packet(&parser)?);
        let Packet { headers, metadata, standard } = &packet;
        let [all_headers, all_metadata, all_standard] =
            [headers, metadata, standard].map(|it| Value::Place(it.clone()));
        let (two, three) =
            ([all_headers.clone(), all_metadata.clone()], [all_headers.clone(), all_metadata, all_standard]);

        let (class, blank) = (self.arrive(standard), self.path.store.clone());
        let cursor = self.run_parser(&parser, &three, standard)?;
        let parsed = self.path.store.clone();
        self.name_wires(&parser, &packet);
        self.run_stage(&verify, &two)?;
        self.run_stage(&ingress, &three)?;
        self.name_wires(&parser, &packet);
        let (priority, forwarding) =
            (self.field(standard, "priority"), self.forward(standard, ingress.declaration.signature.name.at)?);

        self.phase = Phase::Egress;
        self.dequeue(&packet, &forwarding, [&blank, &parsed], egress.declaration.signature.name.at)?;
        self.run_stage(&egress, &three)?;
        let egress_drops = g.is(self.field(standard, "egress_spec"), DROP_PORT);
        self.run_stage(&compute, &two)?;
        self.name_wires(&parser, &packet);
        self.run_stage(&deparser, &[self.built_in_extern("packet_out"), all_headers])?;
        let edit = self.deparser(&cursor);
        self.check_limits(deparser.declaration.signature.name.at)?;

        self.declared_tables.retain(|name| !self.tables.iter().any(|table| table.name() == name));
        let tables = self.tables.into_iter().map(|table| table.finish(g)).collect();
        let registers = self.registers.into_iter().map(|register| register.finish(g)).collect();
        let (target, sources, names) = (self.target, self.sources, self.names);
        let (unused_tables, parser_needs) = (self.declared_tables, self.parser.needs);
        Ok(move |graph| Pipeline {
            target,
            graph,
            sources,
            names,
            tables,
            unused_tables,
            registers,
            ports: forwarding.ports,
            clone_ports: forwarding.clone_ports,
            ingress_drops: forwarding.drops,
            priority: (priority != class).then_some(priority),
            egress_drops,
            deparser: edit,
            parser_needs,
        })
    }

    /// The arguments of `main`.
    fn stages(&self, start: Span) -> Result<[Stage<'a>; 6]> {
        let main = match self.globals.get("main") {
            Some(Item::Value(Value::Block(main))) if is_built_in(main.declaration.signature.name.at.file) => main,
            _ => return start.fail("the program has no `V1Switch` called `main`", "end it with `V1Switch(...) main;`"),
        };
        let stage = |parameter: &Parameter| match self.look_up(&parameter.variable.name, &main.scope) {
            Ok(Item::Value(Value::Block(block))) => Some(block),
            _ => None,
        };
        let stages: Option<Vec<_>> = main.declaration.signature.parameters.iter().map(stage).collect();
        let stages = stages.and_then(|stages| stages.try_into().ok());
        stages.ok_or_else(|| {
            start.error("`V1Switch` takes a parser and five controls", "give it those, as in `MyParser()`")
        })
    }

    /// The parser's parameters give the types of the headers and the metadata.
    fn packet(&mut self, parser: &Stage<'a>) -> Result<Packet> {
        let signature = &parser.declaration.signature;
        let [_, headers, metadata, _] = &signature.parameters[..] else {
            return signature.name.at.fail(
                "v1model's parser has four parameters",
                "give it the packet, headers, metadata and standard metadata",
            );
        };
        let Some(Item::Type(standard)) = self.globals.get("standard_metadata_t").cloned() else {
            unreachable!("v1model.p4 declares it")
        };
        let types = [
            self.data_type(&headers.variable.ty, &parser.scope)?,
            self.data_type(&metadata.variable.ty, &parser.scope)?,
            standard,
        ];
        let first = self.path.store.len();
        self.parser.header_slots = first..first + types[0].wires();
        let [headers, metadata, standard] = types.map(|ty| self.allocate(self.zeros(&ty), Storage::Variable));
        self.standard_metadata = Some(standard.clone());
        Ok(Packet { headers, metadata, standard })
    }

    fn built_in_extern(&self, name: &str) -> Value<'a> {
        let Some(&Item::ExternType(declaration)) = self.globals.get(name) else { unreachable!("core.p4 declares it") };
        let instance = Instance { declaration, scope: Scope::default(), path: name.into() };
        Value::Extern(Rc::new(Extern { instance, arguments: Vec::new() }))
    }

    /// The scope of one of the six blocks, whose parameters are the arguments themselves.
    fn stage_scope(&mut self, stage: &Stage<'a>, arguments: &[Value<'a>]) -> Result<Scope<'a>> {
        let (signature, mut scope) = (&stage.declaration.signature, stage.scope.clone());
        if signature.parameters.len() != arguments.len() {
            let message = format!("v1model gives `{}` {} arguments", signature.name.text, arguments.len());
            return signature.name.at.fail(message, "check its parameters, and its place in `V1Switch`");
        }
        for (parameter, mut argument) in signature.parameters.iter().zip(arguments.iter().cloned()) {
            let ty = self.resolve(&parameter.variable.ty, &scope)?;
            if let Value::Place(place) = &mut argument {
                if ty != place.ty && ty != Type::Any {
                    return parameter
                        .variable
                        .ty
                        .at
                        .fail(format!("v1model passes a `{}` here", place.ty), "use that type");
                }
                if !matches!(parameter.direction, Direction::Out | Direction::InOut) {
                    place.storage = Storage::ReadOnly;
                }
            }
            scope.add(&parameter.variable.name.text, Item::Value(argument));
        }
        Ok(scope)
    }

    /// A frame that the parser rejects goes on too.
    fn run_parser(&mut self, parser: &Stage<'a>, arguments: &[Value<'a>; 3], standard: &Place) -> Result<Cursor> {
        let scope = self.stage_scope(parser, &[&[self.built_in_extern("packet_in")], &arguments[..]].concat())?;
        let (at, slots) = (parser.declaration.signature.name.at, self.path.store.len());
        self.path.cursor = Some(Cursor::new(self.g));
        self.apply_parser(parser.declaration, Vec::new(), scope, at)?;
        self.land(Jump::Reject, 0);
        if !self.jumps.is_empty() {
            return at.fail("the parser has `break` or `continue` outside a loop", "use `transition`");
        }
        self.path.truncate(slots);
        self.path.guard = self.g.flag(true);
        self.set_field(standard, "parser_error", self.path.store[slot::PARSER_ERROR]);
        Ok(self.path.cursor.take().expect("the parser has run"))
    }

    fn run_stage(&mut self, stage: &Stage<'a>, arguments: &[Value<'a>]) -> Result<()> {
        let (scope, at) = (self.stage_scope(stage, arguments)?, stage.declaration.signature.name.at);
        self.inline(&[], Vec::new(), scope, &Type::Any, at, &mut |this, scope| {
            this.run_control(stage.declaration, scope)?;
            // An `exit` ends this block alone.
            this.land(Jump::Return, 0);
            this.path.store[slot::EXITED] = this.g.flag(false);
            Ok(())
        })
        .map(drop)
    }

    fn field_place(&self, metadata: &Place, name: &str) -> Place {
        let Type::Record(record) = &metadata.ty else { unreachable!("the standard metadata is a struct") };
        let field = record.fields.iter().find(|field| &*field.name == name).expect("v1model.p4 declares the field");
        metadata.part(field.ty.clone(), field.offset)
    }

    /// A field of the standard metadata.
    pub(super) fn field(&self, metadata: &Place, name: &str) -> Wire {
        self.first_wire(&self.field_place(metadata, name))
    }

    pub(super) fn set_field(&mut self, metadata: &Place, name: &str, value: Wire) {
        let place = self.field_place(metadata, name);
        self.write(&place, &[self.g.resize(value, place.ty.scalar_bits().unwrap_or(0))]);
    }

    /// The cycle in which the frame entered the present part of the pipeline.
    pub(super) fn time(&mut self) -> Wire {
        self.input(Source::Time(self.phase), TIME_BITS)
    }

    /// A product with the clock's period, which is exact to a part in two thousand million.
    fn microseconds(&self, cycles: Wire) -> Wire {
        let (g, clock_hz) = (self.g, u128::from(self.target.clock_hz));
        let fraction_bits = 31 + (clock_hz / 1_000_000).max(1).ilog2();
        let period = g.constant(96, (1_000_000_u128 << fraction_bits).div_ceil(clock_hz));
        g.slice(g.multiply(g.resize(cycles, 96), period), fraction_bits, TIME_BITS)
    }

    /// A port of the switch, as programs number it.
    fn port(&mut self, source: Source) -> (Wire, Wire) {
        let (g, port) = (self.g, self.bounded_input(source, PORT_BITS, 0, self.target.ports as u128 - 1));
        let is_cpu = self.target.cpu_port.map_or(g.flag(false), |cpu| g.is(port, cpu as u128));
        (port, g.select(is_cpu, g.constant(PORT_BITS, Target::CPU_PORT), port))
    }

    /// Gives the frame's class.
    fn arrive(&mut self, standard: &Place) -> Wire {
        let (class, now) = (self.input(Source::Priority, 3), self.time());
        for (name, value) in [
            ("ingress_port", self.port(Source::IngressPort).1),
            ("packet_length", self.length()),
            ("ingress_global_timestamp", self.microseconds(now)),
            ("priority", class),
        ] {
            self.set_field(standard, name, value);
        }
        class
    }

    fn forward(&mut self, standard: &Place, at: Span) -> Result<Forwarding> {
        let (g, Target { ports, cpu_port, .. }) = (self.g, self.target);
        let (wanted, group) = (self.field(standard, "egress_spec"), self.field(standard, "mcast_grp"));
        let is_wanted = |port| {
            g.or(g.is(wanted, port as u128), g.gate(g.flag(cpu_port == Some(port)), g.is(wanted, Target::CPU_PORT)))
        };
        let (is_multicast, unicast) = (g.not(g.is(group, 0)), g.concat(&Vec::from_iter((0..ports).map(is_wanted))));
        let mask = ("ports", ports as u32);
        let members =
            self.configured(is_multicast, ("multicast_groups", Role::MulticastGroups), &[("group", group)], mask, at)?;
        let [is_cloned, session] = [slot::CLONED, slot::SESSION].map(|slot| self.path.store[slot]);
        let clone_ports =
            self.configured(is_cloned, ("clone_sessions", Role::CloneSessions), &[("session", session)], mask, at)?;
        let drops = g.and(g.not(is_multicast), g.is(wanted, DROP_PORT));
        Ok(Forwarding { ports: g.select(is_multicast, members, unicast), clone_ports, drops, is_multicast })
    }

    /// What a built-in table has for the frames for which `condition` holds, and 0 for the others.
    fn configured(
        &mut self,
        condition: Wire,
        table: (&str, Role),
        keys: &[(&str, Wire)],
        result: (&str, u32),
        at: Span,
    ) -> Result<Wire> {
        if self.g.value(condition) == Some(0) {
            return Ok(self.g.constant(result.1, 0));
        }
        self.path.guard = condition;
        let found = self.built_in_table(table, keys, &[result], None, at)?;
        self.path.guard = self.g.flag(true);
        Ok(found[0])
    }

    /// Sets up one copy of the frame for egress. A clone has the headers as they were parsed, and blank metadata but for
    /// its field list.
    fn dequeue(
        &mut self,
        packet: &Packet,
        forwarding: &Forwarding,
        [blank, parsed]: [&[Wire]; 2],
        at: Span,
    ) -> Result<()> {
        let (g, standard, (port, number)) = (self.g, &packet.standard, self.port(Source::EgressPort));
        let clones = g.and(forwarding.clone_ports, g.not(g.gate(g.not(forwarding.drops), forwarding.ports)));
        let is_clone = g.bit(g.shift(clones, port, &|mask, by| g.shift_right_by(mask, by, g.flag(false))), 0);
        let (mut clone, list) = (blank.to_vec(), self.path.store[slot::FIELD_LIST]);
        clone[self.parser.header_slots.clone()].copy_from_slice(&parsed[self.parser.header_slots.clone()]);
        packet.metadata.ty.visit(packet.metadata.offsets[0].1, &mut |ty, offset| {
            for field in if let Type::Record(record) = ty { &record.fields[..] } else { &[] } {
                let is_listed = g.any(&Vec::from_iter(field.lists.iter().map(|&own| g.is(list, own))));
                for (cloned, &own) in
                    clone.iter_mut().zip(&self.path.store).skip(offset + field.offset).take(field.ty.wires())
                {
                    *cloned = g.select(is_listed, own, *cloned);
                }
            }
        });
        self.path.store.iter_mut().zip(clone).for_each(|(own, cloned)| *own = g.select(is_clone, cloned, *own));

        let is_replica = g.and(forwarding.is_multicast, g.not(is_clone));
        let keys = [("group", self.field(standard, "mcast_grp")), ("port", g.resize(port, g.significant_bits(port)))];
        let replica = self.configured(is_replica, ("multicast_replicas", Role::Replicas), &keys, ("rid", 16), at)?;
        let (enqueued, now) = (self.input(Source::Time(Phase::Ingress), TIME_BITS), self.time());
        for (name, value) in [
            ("egress_spec", g.flag(false)),
            ("egress_port", number),
            ("egress_rid", replica),
            (
                "instance_type",
                g.select(is_clone, g.constant(3, INGRESS_CLONE), g.gate(is_replica, g.constant(3, REPLICATION))),
            ),
            ("enq_timestamp", self.microseconds(enqueued)),
            ("enq_qdepth", self.input(Source::EnqueueFrames, DEPTH_BITS)),
            ("deq_timedelta", self.microseconds(g.subtract(now, enqueued))),
            ("deq_qdepth", self.input(Source::DequeueFrames, DEPTH_BITS)),
            ("egress_global_timestamp", self.microseconds(now)),
        ] {
            self.set_field(standard, name, value);
        }
        Ok(())
    }

    /// Names the wires that the packet's variables hold now, as the parser's parameters do. A wire keeps its first name.
    fn name_wires(&mut self, parser: &Stage<'a>, packet: &Packet) {
        let names = parser.declaration.signature.parameters[1..].iter().map(|parameter| &parameter.variable.name);
        for (Name { text, .. }, place) in names.zip([&packet.headers, &packet.metadata, &packet.standard]) {
            self.name_parts(text, &place.ty, place.offsets[0].1);
        }
    }

    fn name_parts(&mut self, name: &str, ty: &Type, slot: usize) {
        let is_header = ty.is(RecordKind::Header);
        if is_header || ty.scalar_bits().is_some() {
            self.names
                .entry(self.path.store[slot])
                .or_insert_with(|| format!("{name}{}", if is_header { ".valid" } else { "" }));
        }
        ty.parts()
            .into_iter()
            .for_each(|(own, part, offset)| self.name_parts(&format!("{name}{own}"), part, slot + offset));
    }
}
