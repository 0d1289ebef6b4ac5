//! The depths of a port's queues as the egress stages see them. What the program does not read is left out.

use crate::common::{bits, chosen, one_hot};
use crate::signals::{Grant, QueueDepths, cell_bits};
use crate::unit::{Built, Context};
use roce_spec::geometry::Geometry;
use roce_spec::program::Variable;
use roce_verilog::{Record, Sig, connect, interface};

interface! {
    pub(crate) struct QueueDepthsPorts(g: &Geometry) {
        /// A frame that joins a queue.
        in grant: Grant(g),
        in own_grant: [1],
        in first_cell: [cell_bits(g)],
        in granted_length: [g.length_bits()],
        /// The picked queue and its first cell. The frame's length and the depths come a cycle later.
        in picked: [g.priorities as u32],
        in picked_cell: [cell_bits(g)],
        in picked_length: [g.length_bits()],
        out depths: QueueDepths(g),
    }
}

pub(crate) fn queue_depths(cx: Context) -> Built<QueueDepthsPorts> {
    let m = cx.unit(
        "queue_depths",
        "Counts the frames and bytes of each queue from a frame's grant to its pick, and keeps for each frame how many \
         it found ahead of it.",
    );
    let (g, read) = (cx.geometry(), cx.design.program().egress_reads());
    let io = m.ports(QueueDepthsPorts::new(g));
    let joining = m.wire("joining", one_hot(io.grant.priority, g.priorities).gate(io.own_grant));
    let left = m.flag("left", io.picked);
    let counters = |name: &str, width: u32, added: Sig<'_>, leaving: Sig<'_>, taken: Sig<'_>| {
        let counter = |(queue, (joins, leaves)): (usize, (Sig<'_>, Sig<'_>))| {
            let count = m.reg(&format!("{name}_{queue}"), width, 0);
            count.set(count + added.resize(width).gate(joins) - taken.resize(width).gate(leaves));
            *count
        };
        Vec::from_iter(bits(joining).zip(bits(leaving)).enumerate().map(counter))
    };
    let frames = counters("frames", g.cell_count_bits(), m.ones(1), io.picked, m.ones(1));
    let bytes = counters("bytes", g.byte_count_bits(), io.granted_length, left, io.picked_length);

    let mut depths = QueueDepths::zeros(&m, g);
    if read.contains(&Variable::QueueFrames) {
        depths.frames = chosen(left, frames.iter().copied());
    }
    if read.contains(&Variable::QueueBytes) {
        depths.bytes = (chosen(left, bytes) - io.picked_length.resize(g.byte_count_bits())).gate(left.any());
    }
    if read.contains(&Variable::EnqueueFrames) {
        let found = m.ram("found_frames", g.cell_count_bits(), g.cells);
        connect!(found {
            write_enable: io.own_grant,
            write_address: io.first_cell,
            write_data: chosen(joining, frames),
            read_enable: io.picked.any(),
            read_address: io.picked_cell
        });
        depths.enqueue_frames = found.read_data.gate(left.any());
    }
    io.depths.drive(depths);
    m.finish()
}
