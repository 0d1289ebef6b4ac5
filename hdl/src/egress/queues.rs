//! One port's queues: lists of frames by first cell, and the cells and bytes in each.

use crate::common::{Storage, bits, chosen, number_of, occupancy_counters, one_hot};
use crate::control::address::addressed_queue;
use crate::signals::{Congestion, Grant, Release, Request, Trimmed, cell_bits};
use crate::unit::{Built, Context, Unit};
use roce_spec::counters::Counter;
use roce_spec::geometry::bits_for;
use roce_spec::program::PRIORITY_BITS;
use roce_spec::registers::{ADDRESS_BITS, Register};
use roce_verilog::{Inside, Sig, connect, interface};

interface! {
    pub(crate) struct QueuesPorts(cx: Context; g = cx.geometry(), queues = g.priorities as u32) {
        /// Admission: the request, its queue's state, and the decision in the same cycle.
        in request: Request(g),
        out below_threshold: [1],
        out admission_depth: [g.byte_count_bits()],
        in admitted: [1],
        in refused_full: [1],
        /// The same for the frame as it is if it is trimmed.
        in trimmed: Trimmed(g) if cx.design.settings().trim.is_some(),
        out trim_room: [1] if cx.design.settings().trim.is_some(),
        in own_trimmed: [1] if cx.design.settings().trim.is_some(),
        /// Enqueue, a cycle later.
        in grant: Grant(g),
        in own_grant: [1],
        in first_cell: [cell_bits(g)],
        /// Dequeue: the queues that hold a frame, the picked one, and its first cell.
        out occupied: [queues],
        in picked: [queues],
        out picked_cell: [cell_bits(g)],
        /// The queue that is served, also by a frame of the aggregation engine, and its state for the ECN marker.
        in served: [queues] if cx.design.settings().ecn,
        out congestion: Congestion(g) if cx.design.settings().ecn,
        /// A copy that has left the buffer, and its queue's depth just before.
        in release: Release(g),
        in own_release: [1],
        /// The cycle of each round in which the port's copies are released.
        in release_cycle: [1] if cx.design.settings().ecn,
        out release_depth: [g.byte_count_bits()],
        /// Selects the queue whose depth the register bus reads.
        in bus_address: [ADDRESS_BITS],
    }
}

type Io<'m> = QueuesPorts<Inside<'m>>;

pub(crate) fn queues(cx: Context) -> Built<QueuesPorts> {
    let m = cx.unit(
        "queues",
        "One list of frames for each priority. Each port chains them in a RAM of its own, indexed by a frame's first \
         cell, so all copies of a frame join their queues in one cycle. A frame is counted from its admission to its \
         release, and shows in occupied two cycles after its admission. Picks are at least four cycles apart.",
    );
    let g = cx.geometry();
    let io = m.ports(QueuesPorts::new(cx));
    let QueuesPorts { request, admitted, served, release, own_release: released, .. } = io;
    lists(&m, cx, &io);

    let releasing = [m.wire("releasing", one_hot(release.priority, g.priorities)), release.priority];

    let polled = one_hot(m.flop("polled_queue", addressed_queue(io.bus_address)), g.priorities);
    let storage = if g.priorities < 4 { Storage::FlipFlops } else { Storage::LutRam };
    let trim_queue = cx.design.settings().trim.map(|trim| trim.queue as u32);
    let sums = |name: &str, width: u32, added: Sig<'_>, [named, named_number]: [Sig<'_>; 2], taken: Sig<'_>| {
        let sums = m.place(name, &occupancy_counters(width, g.priorities, storage, trim_queue));
        connect!(sums {
            upcoming: request.next_queue,
            add: admitted,
            add_amount: added.resize(width),
            named,
            named_number: named_number.resize(bits_for(g.priorities as u32 - 1)),
            take: released,
            take_amount: taken.resize(width),
            polled
        });
        sums
    };
    let cells = sums("cells", g.cell_count_bits(), request.cells, releasing, release.cells);
    m.comment("A port is never served in the cycle of a release, so one multiplexer gives the depth for both.");
    let marking = served.zip(io.release_cycle);
    let looked_at = marking.map_or(releasing, |(served, cycle)| {
        let number = number_of(served).resize(PRIORITY_BITS);
        [m.wire("looked_at", cycle.mux(releasing[0], served)), cycle.mux(releasing[1], number)]
    });
    let bytes = sums("bytes", g.byte_count_bits(), request.length, looked_at, release.length);
    io.admission_depth.drive(bytes.before_add);
    io.release_depth.drive(bytes.before_take.gate(released));
    io.below_threshold.drive(cells.before_add.resize(request.threshold.width()).lt(request.threshold));
    if let Some(((trimmed, own_trimmed), queue)) = io.trimmed.zip(io.own_trimmed).zip(trim_queue) {
        connect!(cells { add_fixed: own_trimmed, fixed_amount: trimmed.cells });
        connect!(bytes { add_fixed: own_trimmed, fixed_amount: trimmed.length.resize(g.byte_count_bits()) });
        let held = cells.sums.slice(queue * g.cell_count_bits(), g.cell_count_bits());
        io.trim_room.drive(held.resize(trimmed.threshold.width()).lt(trimmed.threshold));
        m.count(Counter::Trimmed, own_trimmed);
    }
    for (register, counters) in [(Register::QueueCells, &cells), (Register::QueueBytes, &bytes)] {
        m.status(register, counters.sums);
        m.polled_status(register, counters.polled_sum);
    }
    if let Some((served, release_cycle)) = marking {
        let congestion = Congestion {
            depth: bytes.before_take.gate(!release_cycle),
            mark: (m.setting(Register::EcnMark) & served).any(),
            wred: (m.setting(Register::EcnWred) & served).any(),
        };
        io.congestion.drive(congestion);
    }

    m.count(Counter::DropFull, request.queue.gate(io.refused_full));
    m.count(Counter::DropLinkDown, released & release.link_down);
    if g.has_egress {
        m.count(Counter::DropEgress, released & release.wred.bit(1));
    }
    m.finish()
}

fn lists<'m>(m: &'m Unit, cx: Context, io: &Io<'m>) {
    let g = cx.geometry();
    let QueuesPorts { grant, own_grant: joins, first_cell: cell, picked, .. } = *io;
    let ends = |name: &str| {
        (0..g.priorities).map(|queue| m.state(&format!("{name}_{queue}"), cell_bits(g))).collect::<Vec<_>>()
    };
    let (heads, tails) = (ends("head"), ends("tail"));
    let occupied = m.reg("holding", g.priorities as u32, 0);
    io.occupied.drive(occupied);

    let head = io.picked_cell.drive(chosen(picked, heads.iter().copied()));
    let emptied = m.wire("emptied", picked & m.concat(heads.iter().zip(&tails).map(|(head, &tail)| head.eq(tail))));
    let staying = m.wire("staying", occupied & !emptied);
    let joining = m.wire("joining", one_hot(grant.priority, g.priorities).gate(joins));
    occupied.set(staying | joining);

    let next = m.ram("next_frames", cell_bits(g), g.cells);
    connect!(next {
        write_enable: (joining & occupied).any(),
        write_address: m.select(grant.priority, &Vec::from_iter(tails.iter().map(|&tail| *tail))),
        write_data: cell,
        read_enable: picked.any(),
        read_address: head
    });
    let advancing = m.flag("advancing", picked & !emptied);
    for (queue, (joins, advances)) in bits(joining).zip(bits(advancing)).enumerate() {
        heads[queue].set_if(advances, next.read_data);
        heads[queue].set_if(joins & !staying.bit(queue as u32), cell);
        tails[queue].set_if(joins, cell);
    }
}
