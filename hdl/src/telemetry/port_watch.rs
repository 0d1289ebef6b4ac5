//! One port's share of the event log: when its microbursts begin, and its storms and first lossless drop.

use crate::common::{first_set, lowest_set, one_hot};
use crate::signals::{Alarm, Burst, BurstEnd, Loss, Release, Request};
use crate::unit::Context;
use roce_spec::event_log::EventKind;
use roce_spec::geometry::Geometry;
use roce_spec::program::PRIORITY_BITS;
use roce_spec::wire::MAX_PRIORITIES;
use roce_verilog::{Component, Inside, Module, Record, connect, interface};

interface! {
    pub(crate) struct PortWatchPorts(g: &Geometry) {
        /// The port and the time.
        in number: [g.port_bits()],
        in microseconds: [32],
        /// Admission: the request, whether it came in by this port, and whether it joined a queue here at this depth.
        in request: Request(g),
        in own_request: [1],
        in loss: Loss(g),
        in admitted: [1],
        in admission_depth: [g.byte_count_bits()],
        /// Microbursts: the threshold, a release, the state of its queue, and the end of a microburst.
        in microburst_bytes: [g.byte_count_bits()],
        in release: Release(g),
        out burst: Burst(g),
        in burst_end: BurstEnd(g),
        /// What raises an alarm: a storm on each queue, and a lossless frame dropped at the ingress FIFO.
        in storms: [MAX_PRIORITIES as u32],
        in backlog_drop: [1],
        /// The alarm, which is offered in the port's slot until it is taken.
        in slot: [1],
        out alarm: Alarm(g),
        in alarm_taken: [1],
    }
}

pub(crate) fn port_watch(cx: Context) -> Component<PortWatchPorts> {
    let m = Module::new(
        "port_watch",
        "Notes the time at which a frame joins a queue that is at the microburst threshold, unless a microburst is \
         open there already. Holds each storm, and the port's first lossless drop, until the log takes it.",
    );
    let io = m.ports(PortWatchPorts::new(cx.geometry()));
    let PortWatchPorts { number, request, .. } = io;
    bursts(&m, cx, &io);

    m.comment("The first lossless drop goes before the storms.");
    let no_headroom = m.wire("no_headroom", io.own_request & io.loss.headroom);
    let has_dropped = m.reg("has_dropped", 1, 0);
    let first_drop = m.wire("first_drop", (no_headroom | io.backlog_drop) & !has_dropped);
    has_dropped.set_if(first_drop, 1);
    let in_buffer = m.flop_if("in_buffer", first_drop, no_headroom);
    let drop_queue = m.flop_if("drop_queue", first_drop, request.priority.gate(no_headroom));

    let (drop_waits, storms_wait) = (m.reg("drop_waits", 1, 0), m.reg("storms_wait", MAX_PRIORITIES as u32, 0));
    let slot = io.slot;
    let taken = m.wire("taken", slot & io.alarm_taken);
    drop_waits.set(first_drop | (drop_waits & !taken));
    let storms = io.storms;
    let pausable = u64::from(cx.port_plan().pausable);
    storms_wait.set((storms | (storms_wait & !lowest_set(*storms_wait).gate(taken & !drop_waits))) & pausable);

    let kind = |kind: EventKind| m.lit(EventKind::BITS, kind as u128);
    let drop_kind = in_buffer.mux(kind(EventKind::HeadroomDrop), kind(EventKind::BacklogDrop));
    let valid = m.wire("offers", slot & (drop_waits | storms_wait.any()));
    let (kind, queue) =
        (drop_waits.mux(drop_kind, kind(EventKind::Storm)), drop_waits.mux(drop_queue, first_set(*storms_wait)));
    io.alarm.drive(Alarm { valid, ..Alarm { valid, kind, port: number, queue }.gate(valid) });
    m.finish()
}

fn bursts<'m>(m: &'m Module, cx: Context, io: &PortWatchPorts<Inside<'m>>) {
    let g = cx.geometry();
    let PortWatchPorts { number, request, release, burst_end: end, .. } = *io;
    let joined = m.flag("joined", io.admitted);
    let joined_queue = m.flop("joined_queue", request.priority);
    let found = m.flop("found", io.admission_depth);
    let open = m.reg("open", g.priorities as u32, 0);
    let is_deep = found.ge(io.microburst_bytes);
    let begins = m.wire("begins", joined & is_deep & !open.bit_at(joined_queue));
    let ending = one_hot(end.queue, g.priorities).gate(end.valid & end.port.eq(number));
    open.set((open & !ending) | one_hot(joined_queue, g.priorities).gate(begins));

    let (left, left_queue) =
        (m.flag("left", release.valid & release.port.eq(number)), m.flop("left_queue", release.priority));
    let was_open = m.wire("was_open", left & open.bit_at(left_queue));
    let starts = m.ram("starts", 32, 1 << PRIORITY_BITS);
    connect!(starts {
        write_enable: begins,
        write_address: joined_queue,
        write_data: io.microseconds,
        read_enable: was_open,
        read_address: left_queue
    });
    let open = m.flag("asked", was_open);
    io.burst.drive(Burst { open, start: starts.read_data.gate(open) });
}
