//! The shared buffer: the cells, the lists that chain them, and the blocks that write and read a word a cycle.

mod cell_memory;
mod free_list;
mod reader;
mod signals;
mod writer;

use signals::{Copies, Descriptor};

use crate::common::count_ones;
use crate::signals::{
    Congestion, EcnProfile, Edited, Fetch, FrameInfo, Generated, Grant, Mirrors, Pick, Release, Retag, Startup,
    Tagging, cell_bits,
};
use crate::unit::{Built, Context};
use roce_spec::registers::Register;
use roce_verilog::{Record, Sig, connect, interface};

interface! {
    pub(crate) struct BufferPorts(
        cx: Context;
        g = cx.geometry(),
        program = cx.design.program(),
        ecn = cx.design.settings().ecn
    ) {
        /// Timing.
        in startup: Startup(g),
        in next_slot: [g.slots.ilog2()],
        /// An admitted frame, and the first cell that it gets.
        in grant: Grant(g),
        in frame: FrameInfo(g),
        in mirrors: Mirrors(g) if program.mirrors(),
        in tagging: Tagging(g) if program.changes_tags(),
        out first_cell: [cell_bits(g)],
        /// Admission's account has every cell free.
        in all_free: [1],
        /// Each port's beats in.
        in write_data: [8 * g.beat_bytes] for g.ports,
        /// A scheduler's pick. The profile and a generated frame's descriptor come a cycle later.
        in pick: Pick(g),
        in congestion: Congestion(g) if ecn,
        in profile: EcnProfile(g) if ecn,
        in generated: Generated(g) if cx.has_aggregation(),
        in edited: Edited(g) if g.has_egress,
        /// The copy whose first word is being read.
        out fetch: Fetch(g),
        out retag: Retag(g) if program.changes_tags(),
        /// Each port's beats out.
        out read_data: [8 * g.beat_bytes] for g.ports,
        /// The copy whose last word has been read.
        out release: Release(g),
    }
}

pub(crate) fn buffer(cx: Context) -> Built<BufferPorts> {
    let m = cx.unit(
        "buffer",
        "The shared buffer. A frame is stored once, in a chain of cells, and never edited. Writing and reading both \
         go at one word a round whatever the ports do, so a reader can follow two cycles behind the writer, and the \
         copy that is picked last is also the last to read each cell.",
    );
    let g = cx.geometry();
    let io = m.ports(BufferPorts::new(cx));
    let BufferPorts { startup, grant, frame, pick, .. } = io;
    let free_list = m.place("free_list", &free_list::free_list(g));
    let writer = m.place("writer", &writer::writer(g));
    let reader = m.place("reader", &reader::reader(cx));
    let memory = m.place("cell_memory", &cell_memory::cell_memory(cx));

    let first_cell = io.first_cell.drive(free_list.cell);
    connect!(writer { start: grant.valid, length: frame.length, free_cell: first_cell });
    connect!(free_list {
        startup,
        take: writer.take_cell,
        give: reader.give,
        given_cell: reader.given_cell,
        all_free: io.all_free
    });
    m.status(Register::BufferFault, free_list.fault);

    let links = m.ram("links", cell_bits(g), g.cells);
    connect!(links {
        write_enable: writer.link,
        write_address: writer.link_from,
        write_data: writer.link_to,
        read_enable: reader.follow,
        read_address: reader.follow_from
    });

    m.comment("What is stored under a frame's first cell.");
    let by_first_cell = |name: &str, word: Sig<'_>| {
        let ram = m.ram(name, word.width(), g.cells);
        connect!(ram {
            write_enable: grant.valid,
            write_address: first_cell,
            write_data: word,
            read_enable: pick.valid,
            read_address: pick.cell
        });
        ram.read_data
    };
    let FrameInfo { length, ecn, ipv6, tags, .. } = frame;
    let copies = m.wire("copies", count_ones(grant.ports, g.port_bits()));
    let descriptor =
        Descriptor { length, ingress_port: grant.ingress_port, copies, lossless: grant.lossless, ecn, ipv6, tags };
    let descriptor = Descriptor::unpack(g, "stored", by_first_cell("descriptors", descriptor.pack(&m)));
    let tagging =
        io.tagging.map(|tagging| Tagging::unpack(g, "stored_tagging", by_first_cell("taggings", tagging.pack(&m))));
    let copies = io.mirrors.map(|Mirrors { ports: mirror_ports }| {
        let copies = Copies { mirror_ports, forwarded: count_ones(grant.ports & !mirror_ports, g.port_bits()) };
        Copies::unpack(g, "stored_copies", by_first_cell("copy_kinds", copies.pack(&m)))
    });
    connect!(reader {
        startup,
        pick,
        congestion: io.congestion,
        descriptor,
        generated: io.generated,
        edited: io.edited,
        copies,
        tagging,
        profile: io.profile,
        next_cell: links.read_data
    });
    connect!(memory {
        next_slot: io.next_slot,
        write: writer.write,
        write_address: writer.write_address,
        write_data: io.write_data.clone(),
        read: reader.read,
        read_address: reader.read_address
    });
    connect!(io {
        fetch: reader.fetch,
        retag: reader.retag,
        release: reader.release,
        read_data: memory.read_data.clone()
    });
    m.finish()
}
