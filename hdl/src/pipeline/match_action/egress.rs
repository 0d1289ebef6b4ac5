//! The egress stages, which run the rest of the program on each copy between its pick and its fetch.

use super::phv::Phv;
use super::stage::Sideband;
use super::{load_staging, stages};
use crate::common::delayed;
use crate::control::register_file::load_ports;
use crate::egress::editor::{edit_bits, edit_lead, pack_edit};
use crate::signals::{Edited, Grant, Pick, QueueDepths, Reservation, Startup, cell_bits, edited_length_bits};
use crate::unit::{Built, Context};
use roce_spec::program::{Egress, Operand, TIME_BITS, Variable};
use roce_spec::registers::Register;
use roce_spec::schedule::{PICK_TO_EGRESS, STAGE};
use roce_spec::wire::MIN_FRAME_BYTES;
use roce_verilog::{Record, connect, interface};

/// The width of what is stored beside each frame for egress.
pub(crate) fn bridged_bits(cx: Context) -> u32 {
    let program = cx.design.program();
    program.bridged().into_iter().map(|variable| program.bits(variable)).sum()
}

interface! {
    pub(crate) struct EgressStagesPorts(cx: Context, egress: &Egress; g = cx.geometry()) {
        /// An admitted frame, its first cell, and what ingress has left for egress.
        in grant: Grant(g),
        in first_cell: [cell_bits(g)],
        in length: [g.length_bits()],
        in bridged: [bridged_bits(cx)] if bridged_bits(cx) > 0,
        /// A scheduler's pick, and its queue's depths a cycle later.
        in pick: Pick(g),
        in depths: QueueDepths(g),
        /// The picked frame's length a cycle after its pick, and again as the reservation that it makes, and ends.
        out picked_length: [g.length_bits()],
        out reserve: Reservation(g),
        out settle: Reservation(g),
        /// The pick as the buffer gets it, and what has become of the copy a cycle later.
        out dequeue: Pick(g),
        out edited: Edited(g),
        /// The copy's edit, in the cycle that the editor takes it.
        out edit: [edit_bits(g, &egress.deparser)],
        /// The state of the switch.
        in startup: Startup(g),
        in now: [TIME_BITS],
        /// A register write, a table access in place of a pick, and what a read puts in the staging registers.
        in settings_written: [1],
        in table_access: [1],
        out load: [1],
        out loaded: {Register} of load_ports(cx),
    }
}

pub(crate) fn egress_stages(cx: Context, egress: &Egress) -> Built<EgressStagesPorts> {
    let m = cx.unit(
        "egress_stages",
        "Looks up what was stored beside a picked frame, and runs the program's egress on it. The pick goes on to the \
         buffer whole rounds later, when the copy's length is known. Meanwhile its port is reserved for the frame as it is \
         stored. A copy that is being flushed runs nothing.",
    );
    let (g, program, delay) = (cx.geometry(), cx.design.program(), cx.design.schedule().egress as u32);
    let io = m.ports(EgressStagesPorts::new(cx, egress));
    let word = m.concat([io.length].into_iter().chain(io.bridged));
    let ram = m.ram("bridged_metadata", word.width(), g.cells);
    connect!(ram {
        write_enable: io.grant.valid,
        write_address: io.first_cell,
        write_data: word,
        read_enable: io.pick.valid,
        read_address: io.pick.cell
    });

    let (picked, length) = (io.pick.flop("picked"), io.picked_length.drive(ram.read_data.resize(g.length_bits())));
    let send = m.wire("send", picked.valid & !picked.link_down & !picked.storm);
    let reserve =
        io.reserve.drive(Reservation { valid: picked.valid, port: picked.port, length, send }.flop("reserving"));
    io.settle.drive(reserve.delay("settling", delay));
    io.dequeue.drive(picked.delay("waiting", delay - 1));

    let (mut launched, mut low) = (Phv::new(&m, program, send), g.length_bits());
    for variable in program.bridged() {
        launched.set(variable, ram.read_data.slice(low, program.bits(variable)));
        low += program.bits(variable);
    }
    for (variable, value) in [
        (Variable::Length, length),
        (Variable::EgressPort, picked.port),
        (Variable::Time, m.delay("picked_at", io.now, PICK_TO_EGRESS as u32)),
        (Variable::Queue, picked.priority),
        (Variable::QueueBytes, io.depths.bytes),
        (Variable::QueueFrames, io.depths.frames),
        (Variable::EnqueueFrames, io.depths.enqueue_frames),
    ] {
        launched.set(variable, value);
    }
    let (table_access, settings_written) = (io.table_access, io.settings_written);
    let sideband = Sideband {
        table_access,
        settings_written,
        epoch_step: m.zero(1),
        link_up: m.zero(g.ports as u32),
        depths: None,
    };
    let results = Vec::from_iter(egress.deparser.values().into_iter().filter_map(Operand::variable));
    let (mut stages, placed) = (stages(&m, cx, io.startup), program.egress_stages());
    let phv = stages.run(&placed, &launched, sideband.delay("launch", PICK_TO_EGRESS as u32), &results);
    stages.readable.push((m.zero(1), stages.staged.gate(m.zero(1))));
    load_staging(&m, io.load, &io.loaded, &stages.readable);

    m.comment("The results wait for the fetch, and the edit for the frame's beats.");
    let to_fetch = delay - STAGE as u32 * placed.len() as u32;
    let length = phv.operand(egress.deparser.length).resize(edited_length_bits(g));
    let length = length.lt(u64::from(MIN_FRAME_BYTES)).mux(m.lit(length.width(), MIN_FRAME_BYTES.into()), length);
    io.edited.drive(Edited { length, dropped: phv.get(Variable::Dropped).any() }.delay("result", to_fetch - 1));
    let edit = pack_edit(&m, g, &egress.deparser, |operand| phv.operand(operand));
    io.edit.drive(delayed(&m, "edit", edit, to_fetch + edit_lead(cx, &egress.deparser)));
    m.finish()
}
