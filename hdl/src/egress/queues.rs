//! One port's queues: lists of frames by first cell, and the cells and bytes in each.

use crate::control::register_file::addressed_queue;
use crate::kit::{Storage, tally};
use crate::record::Record;
use crate::signals::{Congestion, Grant, Release, Request, bits, cell_bits, chosen, one_hot};
use crate::unit::{Built, Site, Unit, polled_port};
use roce_spec::counters::Counter;
use roce_spec::registers::{ADDRESS_BITS, Register};
use roce_verilog::Sig;

pub(crate) fn queues(site: Site) -> Built {
    let m = site.unit(
        "queues",
        "One list of frames for each priority. Each port chains them in a RAM of its own, indexed by a frame's first \
         cell, so all copies of a frame join their queues in one cycle. A frame is counted from its admission to its \
         release, and shows in occupied two cycles after its admission. Picks are at least four cycles apart.",
    );
    let g = site.geometry();
    let picked = m.input("picked", g.priorities as u32);
    lists(&m, site, picked);

    let (request, release) = (m.take::<Request>(), m.take::<Release>());
    let (admitted, released) = (m.input("admitted", 1), m.input("own_release", 1));
    let releasing = m.wire("releasing", one_hot(release.priority, g.priorities));
    let served = site.design.settings().ecn.then(|| m.input("served", g.priorities as u32));
    let polled = one_hot(m.flop("polled_queue", addressed_queue(m.input("bus_address", ADDRESS_BITS))), g.priorities);
    let storage = if g.priorities < 4 { Storage::FlipFlops } else { Storage::LutRam };
    let sums = |name: &str, width: u32, added: Sig<'_>, named: Sig<'_>, taken: Sig<'_>| {
        let sums = m.instance(name, tally(width, g.priorities, storage)).set("polled", polled);
        sums.set("add", admitted).set("upcoming", request.next_queue).set("add_amount", added.resize(width));
        sums.set("named", named).set("take", released).set("take_amount", taken.resize(width))
    };
    let cells = sums("cells", g.cell_count_bits(), request.cells, releasing, release.cells);
    m.comment("A port is never served in the cycle of a release, so one multiplexer gives the depth for both.");
    let looked_at = served.map_or(releasing, |served| m.wire("looked_at", released.mux(releasing, served)));
    let bytes = sums("bytes", g.byte_count_bits(), request.length, looked_at, release.length);
    m.output("admission_depth", bytes.get("before_add"));
    m.output("release_depth", bytes.get("before_take").gate(released));
    m.output("below_threshold", cells.get("before_add").resize(request.threshold.width()).lt(request.threshold));
    for (register, tally) in [(Register::QueueCells, cells), (Register::QueueBytes, bytes)] {
        m.status(register, tally.get("sums"));
        m.output(&polled_port(register), tally.get("polled_sum"));
    }
    if let Some(served) = served {
        let congestion = Congestion {
            depth: bytes.get("before_take").gate(!released),
            mark: (m.setting(Register::EcnMark) & served).any(),
            wred: (m.setting(Register::EcnWred) & served).any(),
        };
        congestion.output();
    }

    m.count(Counter::DropFull, request.queue.gate(m.input("refused_full", 1)));
    m.count(Counter::DropLinkDown, released & release.link_down);
    m.finish()
}

fn lists<'m>(m: &'m Unit, site: Site, picked: Sig<'m>) {
    let g = site.geometry();
    let (grant, joins, cell) = (m.take::<Grant>(), m.input("own_grant", 1), m.input("first_cell", cell_bits(g)));
    let ends = |name: &str| {
        (0..g.priorities).map(|queue| m.state(&format!("{name}_{queue}"), cell_bits(g))).collect::<Vec<_>>()
    };
    let (heads, tails) = (ends("head"), ends("tail"));
    let occupied = m.reg("holding", g.priorities as u32, 0);
    m.output("occupied", occupied);

    let head = m.output("picked_cell", chosen(picked, heads.iter().copied()));
    let emptied = m.wire("emptied", picked & m.concat(heads.iter().zip(&tails).map(|(head, &tail)| head.eq(tail))));
    let staying = m.wire("staying", occupied & !emptied);
    let joining = m.wire("joining", one_hot(grant.priority, g.priorities).gate(joins));
    occupied.set(staying | joining);

    let next = m.ram("next_frames", cell_bits(g), g.cells);
    next.set("write_enable", (joining & occupied).any())
        .set("write_address", m.select(grant.priority, &tails))
        .set("write_data", cell);
    next.set("read_enable", picked.any()).set("read_address", head);
    let advancing = m.flag("advancing", picked & !emptied);
    for (queue, (joins, advances)) in bits(joining).zip(bits(advancing)).enumerate() {
        heads[queue].set_if(advances, next.get("read_data"));
        heads[queue].set_if(joins & !staying.bit(queue as u32), cell);
        tails[queue].set_if(joins, cell);
    }
}
