//! Decides in one cycle which copies of a frame get into the buffer, and keeps the buffer's account in cells.

use crate::common::{one_hot, pieces};
use crate::signals::{
    Decision, Diverted, FrameInfo, Grant, Loss, Mirrors, PoolOffer, PoolUse, Release, Request, Room, Trimmed, Verdict,
};
use crate::unit::{Built, Context};
use roce_spec::registers::{ALPHA_MAX_LOG2, Register};
use roce_verilog::{Record, Sig, connect, interface};

interface! {
    pub(crate) struct AdmissionPorts(cx: Context; g = cx.geometry(), program = cx.design.program()) {
        /// The tables' verdict.
        in verdict: Verdict(g),
        in frame: FrameInfo(g),
        in mirrors: Mirrors(g) if program.mirrors(),
        /// The request, a cycle later, and each port's answer in that cycle.
        out request: Request(g),
        in link_up: [g.ports as u32],
        in room: Room(g) for g.ports,
        out pool_offer: PoolOffer(g) if cx.design.settings().has_dynamic_xoff(),
        in pool_use: PoolUse(g) if cx.design.settings().has_dynamic_xoff(),
        /// Each port's queue for trimmed frames is below its threshold.
        out trimmed: Trimmed(g) if cx.design.settings().trim.is_some(),
        in trim_room: [g.ports as u32] if cx.design.settings().trim.is_some(),
        /// The frame has raised an event, and the event queue had no room for it.
        in event_raised: [1] if program.raises_events(),
        in event_lost: [1] if program.raises_events(),
        /// The decision, in the cycle of the request.
        out decision: Decision(g) for g.ports,
        out loss: Loss(g),
        out diverted: Diverted(g) if cx.has_aggregation(),
        /// The admitted frame, a cycle later.
        out grant: Grant(g),
        out done: FrameInfo(g),
        out granted: Mirrors(g) if program.mirrors(),
        /// A copy that has left the buffer, and whether every cell is free.
        in release: Release(g),
        out all_free: [1],
    }
}

pub(crate) fn admission(cx: Context) -> Built<AdmissionPorts> {
    let m = cx.unit(
        "admission",
        "Puts each verdict to the ports as a request one cycle later, and decides in that cycle. A lossless frame \
         answers only to the limit of its ingress port and priority. A lossy frame needs room in the lossy pool, and \
         each copy a queue below its dynamic threshold, which is a cycle old. Mirror copies are lossy, so a \
         lossless frame that has one counts against both. Cells are taken whole at admission and given back whole at \
         the release of the last copy.",
    );
    let g = cx.geometry();
    let io = m.ports(AdmissionPorts::new(cx));
    let AdmissionPorts { verdict, frame, link_up, release, .. } = io;
    let rooms = || io.room.iter();
    let below_threshold = m.wire("below_threshold", m.concat(rooms().map(|room| room.below_threshold)));
    let in_storm = m.wire("in_storm", m.concat(rooms().map(|room| room.in_storm)));
    let lossless = m.wire("lossless", m.or_all(rooms().map(|room| room.lossless)));
    let has_headroom = m.wire("has_headroom", m.or_all(rooms().map(|room| room.has_headroom)));
    let count_bits = g.cell_count_bits();

    m.comment("The request.");
    let priority = m.wire("known_priority", verdict.priority.gate(verdict.priority.le(g.priorities as u64 - 1)));
    let is_diverted =
        |frame: FrameInfo<'_>| if g.aggregation.is_some() { m.concat([frame.for_peer.any()]) } else { m.zero(1) };
    let wanted = verdict.ports.gate(verdict.valid & !is_diverted(frame));
    let next_cells = m.wire("next_cells", pieces(frame.length, g.cell_bytes, count_bits));
    let cells = m.flop("asked_cells", next_cells);
    let next_queue = m.wire("next_queue", one_hot(priority, g.priorities));
    let next_length = frame.length;
    let (wanted, frame) = (m.flag("wanted", wanted), frame.flop("asked"));
    let mirrors = io.mirrors.map_or(m.zero(g.ports as u32), |mirrors| mirrors.flop("asked_mirror").ports);
    let asked = Verdict { priority, ..verdict }.flop("asked");

    let free = m.reg("free", count_bits, g.usable_cells().into());
    let lossy_used = m.reg("lossy_used", count_bits, 0);
    // One bit wider, as the pool can be made smaller than what it holds.
    let pool_balance = m.reg("pool_balance", count_bits + 1, 0);
    let pool_left = m.wire("pool_left", pool_balance.resize(count_bits).gate(!pool_balance.bit(count_bits)));
    let (largest, alpha_shifts) = (m.concat([m.zero(ALPHA_MAX_LOG2), pool_left]), m.setting(Register::AlphaShift));
    let threshold_of = |priority| limited(cx, priority, largest >> m.of_priority(alpha_shifts, priority));
    let (threshold, queue) = (m.flop("threshold", threshold_of(priority)), m.flop("asked_queue", next_queue));
    io.request.drive(Request {
        valid: asked.valid,
        port: asked.port,
        priority: asked.priority,
        length: frame.length,
        cells,
        threshold,
        queue,
        next_queue,
        next_cells,
        next_ports: one_hot(verdict.port, g.ports).gate(verdict.valid),
    });

    m.comment("The decision.");
    let reachable = m.wire("reachable", wanted & link_up);
    let open = m.wire("open", reachable & !in_storm);
    let has_cells = m.wire("has_cells", cells.le(free));
    // With a headroom pool, the free cells outside the lossy pool can run out before a port's limit is reached.
    let has_reserve = match cx.design.settings().has_headroom_pool() {
        true => m.wire(
            "has_reserve",
            (cells.resize(count_bits + 1) + pool_left.resize(count_bits + 1)).le(free.resize(count_bits + 1)),
        ),
        false => has_cells,
    };
    let fits = lossless & has_reserve & has_headroom;
    let lossless_fits = m.wire("lossless_fits", io.pool_use.map_or(fits, |pool| fits | pool.takes));
    let pool_fits =
        m.wire("pool_fits", has_cells & cells.le(pool_balance.resize(count_bits)) & !pool_balance.bit(count_bits));
    let forwarded = m.wire("forwarded", open & !mirrors);
    let lossy = m.wire("lossy", open & (mirrors | (!lossless).repeat(open.width())));
    let with_room = m.wire("with_room", below_threshold.gate(pool_fits));
    let admitted = m.wire("admitted", forwarded.gate(lossless_fits) | (lossy & with_room));
    let takes_lossless = m.wire("takes_lossless", lossless_fits & forwarded.any());
    let may_take = m.wire("may_take", has_reserve & forwarded.any());
    let takes_lossy = m.wire("takes_lossy", pool_fits & (lossy & below_threshold).any());
    if io.pool_use.is_some() {
        let release_threshold = largest >> m.of_priority(m.flop("alpha_shifts", alpha_shifts), release.priority);
        io.pool_offer
            .drive(PoolOffer { has_room: pool_fits & forwarded.any() & (open & mirrors).is_zero(), release_threshold });
    }
    let trimming = cx.design.settings().trim.zip(io.trim_room).map(|(trim, trim_room)| {
        m.comment("A lossy frame that no queue takes tries the queue for trimmed frames.");
        let (size, trim_queue) =
            (m.lit(g.length_bits(), trim.bytes.into()), m.lit(priority.width(), trim.queue as u128));
        let next_length = m.wire("next_trimmed_length", next_length.lt(size).mux(next_length, size));
        let cells = m.flop("asked_trimmed_cells", pieces(next_length, g.cell_bytes, count_bits));
        let may_trim = m.flag("may_trim", m.lit(u8::BITS, trim.priorities.into()).bit_at(priority));
        let trims = m.wire("trims", may_trim & !lossless & !takes_lossy & cells.le(free) & cells.le(pool_left));
        let trimmed = Trimmed {
            length: m.flop("asked_trimmed_length", next_length),
            cells,
            threshold: m.flop("asked_trimmed_threshold", threshold_of(trim_queue)),
            ports: m.wire("admitted_trimmed", (lossy & trim_room).gate(trims)),
        };
        io.trimmed.drive(trimmed);
        (trimmed, trim_queue)
    });
    let refused = trimming.map_or(lossy, |(trimmed, _)| lossy & !trimmed.ports);
    let refused_full = m.wire("refused_full", refused & !with_room);
    let lacks_headroom = m.wire("lacks_headroom", lossless & !lossless_fits & forwarded.any());
    let refused_storm = m.wire("refused_storm", reachable & in_storm);
    let decision = |port| Decision {
        admitted: admitted.bit(port),
        refused_full: refused_full.bit(port),
        refused_storm: refused_storm.bit(port),
        may_take,
    };
    io.decision.drive((0..g.ports as u32).map(decision).collect::<Vec<_>>());
    io.diverted.drive(Diverted { kind: frame.for_peer, tagged: frame.tags.bit(0) });
    let is_forwarded = m.wire("is_forwarded", !is_diverted(frame));
    let loss = Loss {
        dropped: asked.dropped.gate(is_forwarded),
        no_port: is_forwarded & asked.dropped.is_zero() & (reachable & !mirrors).is_zero(),
        headroom: lacks_headroom,
        roce: frame.roce & (lacks_headroom | (refused_full & !mirrors).any()),
        learn_failed: asked.learn_failed,
        event: io.event_raised.unwrap_or(m.zero(1)),
        event_lost: io.event_lost.unwrap_or(m.zero(1)),
    };
    io.loss.drive(loss);
    let (mut frame, mut cells, mut priority, mut admitted, mut takes_lossy) =
        (frame, cells, asked.priority, admitted, takes_lossy);
    if let Some((trimmed, trim_queue)) = trimming {
        let is_trimmed = m.wire("is_trimmed", trimmed.ports.any());
        (frame.length, cells) = (is_trimmed.mux(trimmed.length, frame.length), is_trimmed.mux(trimmed.cells, cells));
        priority = is_trimmed.mux(trim_queue, priority);
        (admitted, takes_lossy) = (admitted | trimmed.ports, takes_lossy | is_trimmed);
    }
    let takes = takes_lossless | takes_lossy;
    let lossless = if io.mirrors.is_some() { takes_lossless } else { lossless };
    let grant = Grant { valid: takes, ports: admitted, ingress_port: asked.port, priority, lossless };
    connect!(io {
        grant: grant.flop("granted"),
        done: frame.flop("granted"),
        granted: Mirrors { ports: m.flop("admitted_mirrors", admitted & mirrors) }
    });

    m.comment("The account. Each sum is worked out both ways while the decision is made, by an adder for each way.");
    let returned = m.wire("returned", release.cells.gate(release.valid & release.last_copy));
    free.set(takes.mux(free - cells + returned, free + returned));
    let to_pool = release.cells.gate(release.valid & release.frees_pool);
    let (takes_pool, to_pool) =
        io.pool_use.map_or((takes_lossy, to_pool), |pool| (takes_lossy | pool.takes, to_pool + pool.returns));
    let to_pool = m.wire("to_pool", to_pool);
    lossy_used.set(takes_pool.mux(lossy_used + cells - to_pool, lossy_used - to_pool));
    let [pool, used, asked, freed] =
        [m.setting(Register::LossyPool), *lossy_used, cells, to_pool].map(|it| it.resize(count_bits + 1));
    pool_balance.set(takes_pool.mux(pool - asked - used + freed, pool - used + freed));
    m.status(Register::CellsFree, free);
    m.status(Register::LossyCells, lossy_used);
    io.all_free.drive(free.eq(u64::from(g.usable_cells())));
    m.finish()
}

/// A dynamic threshold, or the priority's fixed limit if that is lower.
fn limited<'m>(cx: Context, priority: Sig<'m>, threshold: Sig<'m>) -> Sig<'m> {
    let limits = (0..cx.geometry().priorities).filter_map(|own| Some((own as u64, cx.design.limit_cells(own)?)));
    limits.fold(threshold, |others, (own, limit)| {
        let limit = threshold.module().lit(threshold.width(), limit.into());
        (priority.eq(own) & limit.lt(threshold)).mux(limit, others)
    })
}
