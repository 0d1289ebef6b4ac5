//! Follows each picked copy through its cells, decides whether it is marked or dropped, and frees the cells behind the
//! last copy.

use super::signals::{Copies, Cursor, Descriptor, first_word, word_bits};
use crate::common::{Xorshift32, last_piece, pieces, transparent_ram};
use crate::egress::ecn_marker::EcnMarker;
use crate::signals::{
    Congestion, EcnProfile, Edited, Fetch, Generated, Pick, Release, Retag, Startup, Tagging, cell_bits,
    sent_length_bits,
};
use crate::unit::Context;
use roce_spec::geometry::Geometry;
use roce_spec::registers::MARKER_SEED;
use roce_spec::wire::{MIN_FRAME_BYTES, TAG_BYTES};
use roce_verilog::{Component, Module, Record, Sig, connect, interface, read};

interface! {
    pub(super) struct ReaderPorts(
        cx: Context;
        g = cx.geometry(),
        program = cx.design.program(),
        ecn = cx.design.settings().ecn
    ) {
        /// Start-up, which clears the counts of copies.
        in startup: Startup(g),
        /// A scheduler's pick, and the state of its queue.
        in pick: Pick(g),
        in congestion: Congestion(g) if ecn,
        /// What is stored of the picked frame and its queue, a cycle later.
        in descriptor: Descriptor(g),
        in generated: Generated(g) if cx.has_aggregation(),
        in edited: Edited(g) if g.has_egress,
        in copies: Copies(g) if program.mirrors(),
        in tagging: Tagging(g) if program.changes_tags(),
        in profile: EcnProfile(g) if ecn,
        /// The copy whose first word is being read.
        out fetch: Fetch(g),
        out retag: Retag(g) if program.changes_tags(),
        /// The cell memory.
        out read: [1],
        out read_address: [cell_bits(g) + word_bits(g)],
        /// Looks up the next cell of a chain, which comes a cycle later.
        out follow: [1],
        out follow_from: [cell_bits(g)],
        in next_cell: [cell_bits(g)],
        /// The copy whose last word has been read, and each cell that has become free.
        out release: Release(g),
        out give: [1],
        out given_cell: [cell_bits(g)],
    }
}

pub(super) fn reader(cx: Context) -> Component<ReaderPorts> {
    let m = Module::new(
        "buffer_reader",
        "Serves one port's slot in each cycle. The descriptor comes one cycle after pick, and the first word is read \
         one cycle after that, along with fetch. Cursors go round a ring as in the writer, and look up their next \
         cell on the way. release follows the read of the last word by one cycle.",
    );
    let g = cx.geometry();
    let io = m.ports(ReaderPorts::new(cx));
    let ReaderPorts { startup, pick, descriptor, .. } = io;
    let described = pick.flop("described");
    let queued_length = descriptor.length.gate(!described.generated);
    let descriptor =
        io.generated.map_or(descriptor, |frame| generated(g, frame).or_else(described.generated, descriptor));
    let (picked, frame) = (described.flop("fetched"), descriptor.flop("fetched"));
    let stored = Pick { valid: picked.valid & !picked.generated, ..picked };

    let count = |name, fetched, copies| count_copies(&m, g, name, startup, [pick, described, fetched], copies);
    let last_copy = count("copy", stored, frame.copies) & stored.valid;
    let (last_forwarded, is_mirrored) = if let Some(copies) = io.copies {
        let Copies { mirror_ports, forwarded } = copies.flop("fetched_copies");
        let own = Pick { valid: stored.valid & !mirror_ports.bit_at(stored.port), ..stored };
        (count("forwarded_copy", own, forwarded) & own.valid, mirror_ports.any())
    } else {
        (last_copy, m.zero(1))
    };

    m.comment("Whether the copy is sent, marked or dropped.");
    let flushed = m.wire("flushed", picked.link_down | picked.storm);
    let edited = io.edited.map(|edited| edited.flop("fetched_edit"));
    let dropped = edited.map(|edited| m.wire("dropped", edited.dropped & !flushed));
    let is_gone = dropped.map_or(flushed, |dropped| flushed | dropped);
    let (mark, wred) = io
        .congestion
        .zip(io.profile)
        .map_or((m.zero(1), m.zero(1)), |queue| marking(&m, g, pick, queue, queued_length, frame));
    let (mark, wred) = (m.wire("mark", mark & !is_gone), m.wire("wred", wred & !is_gone));
    let Descriptor { length, ecn, ipv6, tags, .. } = frame;
    let stored_length = io.edited.map_or(descriptor.length, |edited| edited.length).resize(sent_length_bits(g));
    let sent_length = io.tagging.map_or(stored_length, |tagging| {
        let (edit, sent_length) = retag(tagging, described, stored_length);
        io.retag.drive(edit.flop("fetched_tag"));
        sent_length
    });
    let sent_length = m.flop("sent_length", sent_length);
    io.fetch.drive(Fetch {
        valid: picked.valid,
        port: picked.port,
        length: edited.map_or(length, |edited| edited.length),
        sent_length,
        send: !is_gone & !wred,
        generated: picked.generated,
        mark,
        ecn,
        ipv6,
        tags,
    });

    m.comment("The ring of cursors. Each carries the fields of its release.");
    let (following, following_copy) = (Cursor::forward(&m, g, "following"), Release::forward(&m, g, "following_copy"));
    let words_left = last_piece(length, g.word_bytes(), following.words_left.width());
    let reading = Cursor { valid: picked.valid, address: first_word(picked.cell, g), words_left }
        .or_else(picked.valid, following);
    let copy = Release {
        valid: m.ones(1),
        port: picked.port,
        priority: picked.priority,
        length: length.gate(!picked.generated),
        sent_length,
        cells: pieces(length, g.cell_bytes, g.cell_count_bits()).gate(!picked.generated),
        last_copy,
        ingress_port: frame.ingress_port,
        frees_ingress: last_forwarded & frame.lossless,
        frees_pool: last_copy & (is_mirrored | !frame.lossless),
        marked: mark,
        link_down: picked.link_down,
        storm: picked.storm,
        wred: m.concat([wred].into_iter().chain(dropped)),
    };
    io.read.drive(reading.valid);
    io.read_address.drive(reading.address);
    let (done, copy) = (reading.flop("done"), copy.or_else(picked.valid, following_copy).flop("done_copy"));
    let chasing = done.delay("ring", g.slots - 3);
    io.follow.drive(chasing.valid & chasing.words_left.any() & chasing.ends_cell(g));
    io.follow_from.drive(chasing.cell(g));
    following.drive(chasing.flop("linked").advance(io.next_cell, g).flop("advanced"));
    following_copy.drive(copy.delay("ring_copy", g.slots - 1));

    let finished = m.flag("finished", reading.valid & reading.words_left.is_zero());
    io.release.drive(Release { valid: finished, ..copy });
    io.give.drive(done.valid & copy.last_copy & (finished | done.ends_cell(g)));
    io.given_cell.drive(done.cell(g));
    m.finish()
}

/// The descriptor of a frame of the aggregation engine. It takes the same way as a copy, but is in no queue and no
/// cell.
fn generated<'m>(g: &Geometry, Generated { length, ecn }: Generated<'m>) -> Descriptor<'m> {
    let m = length.module();
    Descriptor { length, ecn, lossless: m.ones(1), ..Descriptor::zeros(m, g) }
}

/// What happens to the described copy's tags, and the length that it leaves with.
fn retag<'m>(Tagging { pop, push_ports, tci }: Tagging<'m>, copy: Pick<'m>, length: Sig<'m>) -> (Retag<'m>, Sig<'m>) {
    let m = length.module();
    let (pop, push) = (pop & !copy.generated, push_ports.bit_at(copy.port) & !copy.generated);

    let (tag, least) = (u64::from(TAG_BYTES), m.lit(length.width(), MIN_FRAME_BYTES.into()));
    let shrunk = length.lt(least + tag).mux(least, length - tag);
    (Retag { pop, push, tci }, (pop ^ push).mux(push.mux(length + tag, shrunk), length))
}

/// Whether the fetched copy is its frame's last. The count of copies picked is back at 0 after that one. It is read at
/// the pick and written at the fetch, and that write is forwarded to the two picks behind it.
fn count_copies<'m>(
    m: &'m Module,
    g: &Geometry,
    name: &str,
    startup: Startup<'m>,
    [pick, described, fetched]: [Pick<'m>; 3],
    copies: Sig<'m>,
) -> Sig<'m> {
    let earlier = m.state(&format!("{name}_number"), g.port_bits());
    let is_last = m.wire(&format!("is_last_{name}"), (earlier + 1).eq(copies));
    let count = m.wire(&format!("next_{name}_number"), (earlier + 1).gate(startup.done & !is_last));
    let counts = m.place(&format!("{name}_counts"), &transparent_ram(g.port_bits(), g.cells));
    connect!(counts {
        read_address: pick.cell,
        write_enable: startup.done.mux(fetched.valid, startup.index.lt(u64::from(g.cells))),
        write_address: startup.done.mux(fetched.cell, startup.index.resize(cell_bits(g))),
        write_data: count
    });
    earlier.set((fetched.valid & fetched.cell.eq(described.cell)).mux(count, counts.read_data));
    is_last
}

/// Whether the fetched copy gets CE, and whether WRED drops it.
fn marking<'m>(
    m: &'m Module,
    g: &Geometry,
    pick: Pick<'m>,
    (congestion, profile): (Congestion<'m>, EcnProfile<'m>),
    length: Sig<'m>,
    frame: Descriptor<'m>,
) -> (Sig<'m>, Sig<'m>) {
    let marker = m.place_block("ecn_marker", "ecn_marker", EcnMarker::default());
    let random = m.place_block("random", "xorshift32", Xorshift32::new(MARKER_SEED));
    connect!(random { step: pick.valid });
    connect!(marker {
        random: read!(random.value),
        depth: congestion.depth,
        length,
        kmin: profile.kmin,
        kmax: profile.kmax,
        pmax: profile.pmax,
        depth_mask: m.ones(g.byte_count_bits())
    });
    let (may_mark, may_drop) = (m.delay("may_mark", congestion.mark, 2), m.delay("may_drop", congestion.wred, 2));
    let is_capable = frame.ecn.parity();
    (
        read!(marker.picked) & may_mark & is_capable,
        read!(marker.picked) & may_drop & frame.ecn.is_zero() & !frame.lossless,
    )
}
