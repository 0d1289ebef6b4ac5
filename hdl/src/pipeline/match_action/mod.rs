//! The match-action pipeline: the stages of a table program, and what the rest of the switch takes from its result.

mod array;
mod balancer;
mod change;
mod checkpoint_port;
mod egress;
mod exact;
mod hash;
mod link_stamp;
mod literal;
mod masked_entry;
mod node;
mod phv;
mod ranges;
mod scan;
mod stage;
mod ternary;
mod units;

pub(crate) use egress::{bridged_bits, egress_stages};

use crate::common::{delayed, one_hot};
use crate::control::register_file::load_ports;
use crate::ingress::ingress_fifo::{edit_width, vector};
use crate::parser::port_name;
use crate::rewrite::patch;
use crate::signals::{ArrayAccess, ArrayResult, FrameInfo, Mirrors, Startup, TableEvent, Tagging, Verdict};
use crate::unit::{Built, Context, Unit};
use checkpoint_port::{CheckpointPort, saved_arrays};
use node::Staged;
use phv::Phv;
use roce_spec::headers::{Field, Rewrite};
use roce_spec::program::{TIME_BITS, Variable};
use roce_spec::registers::{BitField, Register};
use roce_spec::schedule::STAGE;
use roce_verilog::{Inside, Record, Sig, Sink, connect, interface};
use stage::{Sideband, Stages};
use std::collections::BTreeMap;

interface! {
    pub(crate) struct MatchActionPorts(cx: Context; g = cx.geometry(), program = cx.design.program()) {
        /// A frame, in its port's slot.
        in launch: [1],
        in launch_port: [g.port_bits()],
        in frame: FrameInfo(g),
        in fields: [vector(cx).bits()],
        /// The state of the switch.
        in startup: Startup(g),
        in now: [TIME_BITS],
        in epoch_step: [1],
        in link_up: [g.ports as u32],
        in depths: [cx.design.balanced_depth().map_or(0, |(bits, _)| g.ports as u32 * bits)] if cx.design.balanced_depth().is_some(),
        /// The verdict on the frame.
        out verdict: Verdict(g),
        out done: FrameInfo(g),
        out mirrors: Mirrors(g) if program.mirrors(),
        out event: TableEvent(g) if program.raises_events(),
        /// Its header edit and its tags, two cycles later.
        out edit: [edit_width(cx)] if cx.design.schedule().rewrite.is_some(),
        out tagging: Tagging(g) if program.changes_tags(),
        /// What it takes along to egress, also two cycles later.
        out bridged: [bridged_bits(cx)] if bridged_bits(cx) > 0,
        /// A register write, a table access in place of a frame, and what a read puts in the staging registers.
        in settings_written: [1],
        in table_access: [1],
        out load: [1],
        out loaded: {Register} of load_ports(cx),
        /// The checkpointer's access to the register arrays.
        in array_access: ArrayAccess(g) if !saved_arrays(cx).is_empty(),
        out array: ArrayResult(g) if !saved_arrays(cx).is_empty(),
    }
}

type Io<'m> = MatchActionPorts<Inside<'m>>;

pub(crate) fn match_action(cx: Context) -> Built<MatchActionPorts> {
    let m = cx.unit(
        "match_action",
        "Runs the table program on one frame's fields in every cycle: one cycle to take them in, and three for each \
         stage. A table access from the registers goes through in place of a frame, so no frame sees half of it. \
         Header edits and tagging follow the verdict by two cycles.",
    );
    let program = cx.design.program();
    let io = m.ports(MatchActionPorts::new(cx));
    let MatchActionPorts { frame, table_access, settings_written, epoch_step, link_up, .. } = io;
    let mut launched = Phv::new(&m, program, io.launch);
    launched.set(Variable::IngressPort, io.launch_port);
    launched.set(Variable::Length, frame.length);
    launched.set(Variable::Time, io.now);
    let vector = vector(cx);
    let fields = vector.split(io.fields);
    for field in program.header_fields() {
        launched.set_parsed(field, fields[&field]);
    }
    let sideband = Sideband { table_access, settings_written, epoch_step, link_up, depths: io.depths };

    let mut stages = stages(&m, cx, io.startup);
    stages.checkpoint =
        io.array_access.map(|access| CheckpointPort::new(&m, cx, access, launched.valid | table_access));
    let (placed, bridged) = (program.stages(), program.bridged());
    let phv = stages.run(&placed, &launched, sideband, &bridged);
    if !bridged.is_empty() {
        io.bridged.drive(m.delay("bridged", phv.pack(&bridged), 2));
    }
    let latency = 1 + STAGE as u32 * placed.len() as u32;
    let frame = io.done.drive(frame.delay("frame", latency));
    drive_verdict(&m, cx, &io, &phv, frame);
    if let Some(rewrite) = &cx.design.schedule().rewrite {
        io.edit.drive(edit(&m, cx, rewrite, &phv, &fields, latency));
    }
    load_staging(&m, io.load, &io.loaded, &stages.readable);
    io.array.drive(stages.checkpoint.map(CheckpointPort::result));
    m.finish()
}

fn stages<'m>(m: &'m Unit, cx: Context<'m>, startup: Startup<'m>) -> Stages<'m> {
    let setting = |register| if cx.has(register) { m.setting(register).resize(32) } else { m.zero(32) };
    let entry = setting(Register::TableEntry);
    let [valid, learned, action] = [BitField::ENTRY_VALID, BitField::ENTRY_LEARNED, BitField::ENTRY_ACTION]
        .map(|field| entry.slice(field.low, field.bits));
    let [key, mask, data] =
        [Register::TABLE_KEY, Register::TABLE_MASK, Register::TABLE_DATA].map(|words| m.concat(words.map(setting)));
    Stages {
        m,
        cx,
        startup,
        command: setting(Register::TableCommand),
        staged: Staged { valid, learned, action, key, mask, data },
        hash_seed: setting(Register::HashSeed),
        flowlet_gap: setting(Register::FlowletGap),
        starts: Vec::new(),
        readable: Vec::new(),
        checkpoint: None,
    }
}

/// The edit for the frame in `phv`, which was launched with `fields` `latency` cycles ago.
fn edit<'m>(
    m: &'m Unit,
    cx: Context,
    rewrite: &Rewrite,
    phv: &Phv<'m>,
    fields: &BTreeMap<Field, Sig<'m>>,
    latency: u32,
) -> Sig<'m> {
    let mut needed = rewrite.old_fields();
    needed.extend(phv.changes.values().flat_map(change::Change::copied));
    let mut rest = delayed(m, "parsed", m.concat(needed.iter().map(|field| fields[field])), latency).splitter();
    let old = |field: Field| (field, m.wire(&format!("old_{}", port_name(field)), rest.take(field.bits())));
    let parsed: BTreeMap<_, _> = needed.iter().copied().map(old).collect();

    let patch = m.place("header_patch", &patch(rewrite, cx.geometry().mtu_bytes));
    connect!(patch { old: &parsed, length: phv.get(Variable::Length).resize(cx.geometry().length_bits()) });
    for &field in rewrite.written() {
        let (sets, value) = phv.changes.get(&field).cloned().unwrap_or_default().outcome(m, field.bits(), &parsed);
        patch.sets.port(&field).drive(sets);
        patch.new.port(&field).drive(value);
    }
    patch.edit
}

/// Turns the variables after the last stage into what admission, the event queue and the buffer take.
fn drive_verdict<'m>(m: &'m Unit, cx: Context, io: &Io<'m>, phv: &Phv<'m>, frame: FrameInfo<'m>) {
    use Variable::*;
    let (program, get) = (cx.design.program(), |variable| phv.get(variable));
    let barred = one_hot(get(IngressPort), program.ports).gate(!get(Hairpin));
    let forwarded = (get(EgressPorts) & !barred).gate(get(Dropped).is_zero());
    let ports = forwarded | get(MirrorPorts);
    let Phv { valid, learn_failed, .. } = *phv;
    let port = get(IngressPort);
    let tci = m.concat([get(TagId), get(TagDei), get(TagPcp)]);
    let tagging = Tagging { pop: get(PopTag) & frame.tags.any(), push_ports: get(PushTagPorts), tci };
    connect!(io {
        verdict: Verdict { valid, port, ports, priority: get(Priority), dropped: get(Dropped), learn_failed },
        mirrors: Mirrors { ports: get(MirrorPorts) & !forwarded },
        event: TableEvent { valid: valid & get(Event).any(), port, number: get(Event), value: get(EventValue) },
        tagging: tagging.delay("tagging", 2)
    });
}

/// What a table read puts in each staging register.
fn load_staging<'m>(
    m: &'m Unit,
    load: Sink<Sig<'m>>,
    loaded: &Sink<BTreeMap<Register, Sig<'m>>>,
    nodes: &[(Sig<'m>, Staged<'m>)],
) {
    let from_any =
        |field: fn(&Staged<'m>) -> Sig<'m>, width| m.or_all(nodes.iter().map(|(_, entry)| field(entry).resize(width)));
    load.drive(m.or_all(nodes.iter().map(|&(load, _)| load)));
    let entry = m.concat([from_any(|it| it.valid, 1), from_any(|it| it.learned, 1), from_any(|it| it.action, 30)]);
    let mut values = BTreeMap::from([(Register::TableEntry, entry)]);
    let mut add_words = |words: &[Register], field| {
        let value = from_any(field, 32 * words.len() as u32);
        values.extend(words.iter().zip(0..).map(|(&word, index)| (word, value.slice(32 * index, 32))));
    };
    add_words(&Register::TABLE_KEY, |it| it.key);
    add_words(&Register::TABLE_MASK, |it| it.mask);
    add_words(&Register::TABLE_DATA, |it| it.data);
    for (register, port) in loaded.each() {
        port.drive(values[&register].resize(port.width()));
    }
}
