//! INT-MD: a source inserts the header, every hop pushes its metadata onto the stack, and a sink removes both.

use super::report::{self, Report};
use super::{Count, Effects, metadata};
use crate::headers::{Field, Header};
use crate::int::{self, HEADER_BYTES, HEADER_WORDS, Instruction, Int, MAX_HOP_WORDS, SOURCE_METADATA};
use crate::program::{Compute, Edits, Node, Operand, Program, Variable};
use crate::settings::Settings;
use crate::wire::{MIN_FRAME_BYTES, OVERHEAD_BYTES};
use roce_dataflow::{Graph, Wire};

#[derive(Clone, Copy)]
pub(super) struct Variables {
    /// Set by the design's tables, if any picks flows.
    is_picked: Option<Variable>,
    /// Egress has a time of its own, and the length of what was stored.
    pub ingress_time: Variable,
    ingress_length: Variable,
    /// What the egress port has sent before this frame, and the number of reports before it.
    pub tx_bytes: Variable,
    pub reports: Variable,
}

impl Variables {
    pub fn declare(program: &mut Program) -> Self {
        let mut written = program.written();
        written.extend(program.egress_order().iter().flat_map(|&node| program.uses(node).writes));
        let picks = program.metadata.iter().position(|named| named.name == SOURCE_METADATA).map(Variable::Metadata);
        let [ingress_time, ingress_length] = [Variable::Time, Variable::Length].map(|original| {
            let copy = program.declare("", program.bits(original));
            program.order.push(Node::Compute(program.computes.len()));
            program.computes.push(Compute::copy(program, copy, Operand::Variable(original)));
            copy
        });
        Self {
            is_picked: picks.filter(|picks| written.contains(picks)),
            ingress_time,
            ingress_length,
            tx_bytes: program.declare("int_tx_bytes", int::TX_COUNT_BITS + int::TX_UNIT_BYTES.ilog2()),
            reports: program.declare("int_reports", report::SEQUENCE_BITS),
        }
    }
}

/// The shim and the header up to the instruction bitmap.
#[derive(Clone, Copy)]
struct IntHeader<'a> {
    g: &'a Graph,
    bits: Wire,
}

/// Each field's first bit, counted from the highest, and its width.
const SHIM_TYPE: (u32, u32) = (0, 4);
const NEXT_PROTOCOL: (u32, u32) = (4, 2);
const LENGTH: (u32, u32) = (8, 8);
const ORIGINAL_PORT: (u32, u32) = (16, 16);
const VERSION: (u32, u32) = (32, 4);
const DISCARD: (u32, u32) = (36, 1);
const HOPS_EXCEEDED: (u32, u32) = (37, 1);
const MTU_EXCEEDED: (u32, u32) = (38, 1);
const HOP_WORDS: (u32, u32) = (51, 5);
const HOPS_LEFT: (u32, u32) = (56, 8);
const BITMAP: (u32, u32) = (64, 16);
const BITS: u32 = 80;

impl IntHeader<'_> {
    fn get(self, (first, bits): (u32, u32)) -> Wire {
        self.g.slice(self.bits, BITS - first - bits, bits)
    }

    fn with(self, (first, bits): (u32, u32), value: Wire) -> Self {
        let parts = [self.get((0, first)), self.g.resize(value, bits), self.get((first + bits, BITS - first - bits))];
        Self { bits: self.g.concat_big_endian(&parts), ..self }
    }

    fn with_number(self, field: (u32, u32), value: u32) -> Self {
        self.with(field, self.g.constant(field.1, value.into()))
    }

    fn asks(self, instruction: Instruction) -> Wire {
        self.get((BITMAP.0 + instruction as u32, 1))
    }

    /// All that a hop may change.
    fn variant(self) -> Wire {
        self.get((0, BITMAP.0))
    }
}

pub(super) fn add(
    edits: &mut Edits,
    effects: &mut Effects,
    int: &Int,
    settings: &Settings,
    variables: Variables,
    is_trimmed: Wire,
) {
    let (g, start, port) = (edits.g, edits.udp(Header::Udp.bytes()), edits.field(Field::UdpDstPort));
    let number = settings.parser.user_headers.iter().position(|it| it.after == int.trigger()).unwrap_or(0) as u8;
    let half = |index: u16| edits.field(Field::User { header: number, first_bit: 16 * index, bits: 16 });
    let old = IntHeader { g, bits: g.concat_big_endian(&[0, 1, 2, 3, 4].map(half)) };
    let old_bytes = edits.past(edits.bytes_of(old.get(LENGTH)), 4);
    let is_whole = g.not(edits.field(Field::IpFragment));
    let has_int = g.all(&[
        edits.field(Field::UserValid(number)),
        is_whole,
        g.is(old.get(SHIM_TYPE), (int::SHIM_TYPE >> 4).into()),
        g.is(old.get(VERSION), int::VERSION.into()),
        g.not(g.less(old.get(LENGTH), edits.number(HEADER_WORDS))),
        g.not(g.less(edits.read(variables.ingress_length), g.add(start, old_bytes))),
    ]);
    let is_removable =
        g.all(&[has_int, g.is(old.get(NEXT_PROTOCOL), 1), g.less(old_bytes, edits.number(int.most_bytes() + 1))]);

    let egress_port = edits.read(Variable::EgressPort);
    let is_at_sink = g.any(&Vec::from_iter(int.sink_ports.iter().map(|&sink| g.is(egress_port, sink as u128))));
    let report = Report::new(edits, effects, int, is_removable, old.get(DISCARD));
    let reports = g.and(report.is_this_copy, g.not(is_trimmed));
    let may_edit = g.not(g.any(&[is_trimmed, reports, edits.reach(edits.udp(2))]));
    let sinks = g.all(&[may_edit, is_at_sink, is_removable]);
    let mtu = edits.number(settings.mtu_bytes);
    // No sink could restore a checksum, and RoCE has none.
    let sources = g.all(&[
        may_edit,
        variables.is_picked.map_or(g.flag(false), |picked| edits.read(picked)),
        g.all(&[edits.field(Field::UdpValid), is_whole, g.is(edits.field(Field::UdpChecksum), 0)]),
        g.not(g.or(g.is(port, int.udp_port.into()), is_at_sink)),
        g.not(g.less(mtu, edits.past(edits.stored_length(), HEADER_BYTES))),
    ]);
    let header = IntHeader { g, bits: g.select(sources, fresh(g, int, port).bits, old.bits) };
    let is_hop = g.or(sources, g.all(&[may_edit, has_int, g.not(sinks)]));

    let header_bytes = g.gate(sources, edits.number(HEADER_BYTES));
    let hop_bytes = edits.bytes_of(header.get(HOP_WORDS));
    let fits = g.not(g.less(mtu, g.sum(&[edits.stored_length(), header_bytes, hop_bytes], 16)));
    let (new, has_pushed) = push(header, fits);
    let pushes = g.and(is_hop, has_pushed);
    let removed = g.gate(sinks, g.subtract(edits.number(0), old_bytes));
    let growth = g.or(g.add(header_bytes, g.gate(pushes, hop_bytes)), removed);

    edits.undo(reports);
    let at = g.gate(g.not(reports), g.select(g.or(sources, sinks), start, edits.past(start, HEADER_BYTES)));
    let inserted = 4 * MAX_HOP_WORDS + if variables.is_picked.is_some() { HEADER_BYTES } else { 0 };
    let most = [inserted.max(report.most_inserted()), if int.sink_ports.is_empty() { 0 } else { int.most_bytes() }];
    let shift = g.or(growth, g.gate(reports, report::growth(edits)));
    edits.shift(g.any(&[is_hop, sinks, reports]), at, shift, most);
    let new_port = g.select(sources, edits.number(int.udp_port.into()), g.select(sinks, old.get(ORIGINAL_PORT), port));
    edits.resize_udp(g.or(is_hop, sinks), growth, new_port);
    edits.patch(sinks, edits.udp(6), edits.number(0));
    edits.patch(is_hop, start, new.variant());
    edits.patch(sources, edits.past(start, 8), g.constant(64, u128::from(int.instructions) << 48));
    let changed = g.ones_complement_sum(&edits.terms(old.variant(), new.variant()));
    edits.udp_terms.push(g.gate(is_hop, changed));
    report.write(edits, effects, variables, reports, g.add(start, old_bytes));

    let asked = Instruction::ALL.map(|it| (new.asks(it), metadata::value(edits, int, settings, variables, it)));
    let sum =
        g.ones_complement_sum(&asked.iter().flat_map(|&(asks, it)| g.words(g.gate(asks, it))).collect::<Vec<_>>());
    edits.udp_terms.push(g.gate(pushes, sum));
    write_stack(edits, edits.past(start, HEADER_BYTES), g.gate(pushes, new.get(HOP_WORDS)), &asked);

    let padded =
        g.select(g.less(edits.length(), edits.number(MIN_FRAME_BYTES)), edits.number(MIN_FRAME_BYTES), edits.length());
    effects.counts.push(Count {
        old: variables.tx_bytes,
        index: egress_port,
        amount: edits.past(padded, OVERHEAD_BYTES),
    });
}

/// A source's header, with an empty stack.
fn fresh<'a>(g: &'a Graph, int: &Int, port: Wire) -> IntHeader<'a> {
    IntHeader { g, bits: g.constant(BITS, u128::from(int::SHIM_TYPE) << (BITS - 8) | u128::from(int.instructions)) }
        .with_number(LENGTH, HEADER_WORDS)
        .with(ORIGINAL_PORT, port)
        .with_number(VERSION, int::VERSION.into())
        .with_number(HOP_WORDS, int::hop_words(int.instructions))
        .with_number(HOPS_LEFT, int.max_hops.into())
}

/// The header behind this hop, and whether the hop adds to the stack.
fn push(header: IntHeader, fits: Wire) -> (IntHeader, Wire) {
    let (g, words, hops_left) = (header.g, header.get(HOP_WORDS), header.get(HOPS_LEFT));
    let needed = Instruction::ALL.map(|it| g.gate(header.asks(it), g.constant(2, it.words().into())));
    let is_possible = g.and(
        g.not(g.less(words, g.sum(&needed, 4))),
        g.less(words, g.constant(HOP_WORDS.1, (MAX_HOP_WORDS + 1).into())),
    );
    let length = g.sum(&[header.get(LENGTH), words], LENGTH.1 + 1);
    let (is_spent, has_room) = (g.is(hops_left, 0), g.and(fits, g.not(g.sign(length))));
    let is_due = g.and(is_possible, g.not(is_spent));
    let pushes = g.and(is_due, has_room);
    let header = header
        .with(LENGTH, g.select(pushes, g.resize(length, LENGTH.1), header.get(LENGTH)))
        .with(HOPS_EXCEEDED, g.or(header.get(HOPS_EXCEEDED), is_spent))
        .with(MTU_EXCEEDED, g.or(header.get(MTU_EXCEEDED), g.and(is_due, g.not(has_room))))
        .with(HOPS_LEFT, g.subtract(hops_left, g.resize(pushes, HOPS_LEFT.1)));
    (header, pushes)
}

/// Writes so many `words`: the values that are asked for, side by side, and then all ones, which stand for none.
fn write_stack(edits: &mut Edits, offset: Wire, words: Wire, asked: &[(Wire, Wire)]) {
    const PATCH_WORDS: usize = 4;
    let g = edits.g;
    let mut stack = vec![g.constant(32, u32::MAX.into()); MAX_HOP_WORDS as usize];
    for &(asks, value) in asked.iter().rev() {
        let pushed = g.chunks(value, 32).into_iter().rev().chain(stack.clone());
        stack = pushed.zip(stack).map(|(with, without)| g.select(asks, with, without)).collect();
    }
    for (first, part) in (0..).step_by(PATCH_WORDS).zip(stack.chunks(PATCH_WORDS)) {
        let is_written = |word: u32| g.repeat(g.less(edits.number(first + word), words), 4);
        let mask = g.concat_big_endian(&Vec::from_iter((0..part.len() as u32).map(is_written)));
        edits.patch_bytes(mask, edits.past(offset, 4 * first), g.concat_big_endian(part));
    }
}
