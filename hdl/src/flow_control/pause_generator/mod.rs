//! The PFC generator. It counts the cells that each lossless priority of a port holds, and makes the frames that pause
//! and resume it. A frame is offered two cycles after the cells cross a threshold.

mod control;
mod dynamic;
mod frame;
#[cfg(test)]
mod tests;
mod thresholds;

use crate::common::{Storage, expired, occupancy_counters};
use crate::signals::{PoolOffer, PoolUse, Release, Request, TxBeat};
use crate::unit::{Built, Context};
use control::PauseControl;
use dynamic::PoolShare;
use frame::PauseFrame;
use roce_spec::geometry::bits_for;
use roce_spec::{counters::Counter, registers::Register, wire::MIN_FRAME_BYTES};
use roce_verilog::{Record, connect, interface, read};
use thresholds::{HeadroomCheck, ReleaseFilter, StallLevel, Threshold};

interface! {
    pub(crate) struct PauseGeneratorPorts(cx: Context; g = cx.geometry(), is_dynamic = cx.design.settings().has_dynamic_xoff()) {
        /// The port.
        in number: [g.port_bits()],
        in source_mac: [48],
        in link_up: [1],
        /// Admission: the request, whether it came in by this port, and the answer in the same cycle.
        in request: Request(g),
        in own_request: [1],
        in may_take: [1],
        out lossless: [1],
        out has_headroom: [1],
        /// A copy that has left the buffer.
        in release: Release(g),
        /// Dynamic XOFF.
        in pool_offer: PoolOffer(g) if is_dynamic,
        out pool_use: PoolUse(g) if is_dynamic,
        /// The ingress FIFO may launch nothing.
        out stall: [1] if cx.port_plan().stall_cells.is_some(),
        /// The ingress FIFO is over its guard level, and another frame has joined it.
        in congested: [1],
        in congestion_grows: [1],
        /// The pause frame's beat, which holds until it is taken.
        out beat: TxBeat(g),
        in taken: [1],
    }
}

pub(crate) fn pause_generator(cx: Context) -> Built<PauseGeneratorPorts> {
    let m = cx.unit("pause_generator", "Pauses a lossless priority when its cells reach XOFF, and resumes it at XON.");
    let (g, lossless_priorities) = (cx.geometry(), m.setting(Register::Lossless));
    let (io, width, priorities) = (m.ports(PauseGeneratorPorts::new(cx)), g.cell_count_bits(), g.priorities as u32);

    m.comment("The cells of each priority that has flow control.");
    let filter = m.place_block("release_filter", "release_filter", ReleaseFilter::default());
    let Release { valid, frees_ingress, ingress_port, priority, .. } = io.release;
    connect!(filter { port: io.number, valid, frees_ingress, ingress_port, priority });
    let check = m.place_block("headroom_check", "headroom_check", HeadroomCheck::default());
    let (mut pool_use, mut pooled_sums) = (PoolUse::zeros(&m, g), None);
    let (cells, sums) = cx.pausable().next().map_or((m.zero(1), m.zero(1)), |_| {
        let masks = [io.request.next_queue, read!(filter.queue)];
        let [upcoming, named] = masks.map(|mask| m.concat(cx.pausable().map(|priority| mask.bit(priority))));
        let counters = |name, add| {
            let cells = m.place(name, &occupancy_counters(width, cx.pausable().count(), Storage::FlipFlops, None));
            connect!(cells { upcoming, add, add_amount: io.request.cells, polled: 0 });
            connect!(cells { named, take: read!(filter.returns) });
            cells
        };
        let (cells, mut take_amount) = (counters("cells", read!(check.takes)), io.release.cells);
        if let Some(PoolOffer { has_room, release_threshold }) = io.pool_offer {
            let share = m.place_block("share", "pool_share", PoolShare::default());
            let pooled = counters("pooled_cells", read!(share.takes));
            connect!(share { is_lossless: read!(check.is_lossless), has_room, pooled: pooled.before_add });
            connect!(share { threshold: io.request.threshold, releases: read!(filter.returns), cells: take_amount });
            connect!(share { release_pooled: pooled.before_take, release_threshold, release_owned: cells.before_take });
            pool_use = PoolUse { takes: read!(share.takes), returns: read!(share.to_pool).resize(width) };
            connect!(pooled { take_amount: pool_use.returns });
            (take_amount, pooled_sums) = (read!(share.to_port).resize(width), Some(pooled.sums));
        }
        connect!(cells { take_amount });
        (cells.before_add, cells.sums)
    });
    connect!(io { pool_use });
    connect!(check { cell_mask: m.ones(width), lossless_priorities, limit: m.setting(Register::LimitCells), cells });
    let Request { next_cells, queue, .. } = io.request;
    connect!(check { next_cells, queue, is_own: io.own_request, may_take: io.may_take & !pool_use.takes });
    connect!(io { lossless: read!(check.is_lossless), has_headroom: read!(check.has_headroom) });
    let held = |lane: usize| sums.slice(width * lane as u32, width);
    let (xoff, xon) = (m.setting(Register::XoffCells), m.setting(Register::XonCells));
    let over = m.for_pausable(1, |lane, priority| {
        let threshold = m.place_block(&format!("threshold_{priority}"), "pause_threshold", Threshold::default());
        connect!(threshold { cells: held(lane), xoff, xon });
        read!(threshold.over)
    });
    if let Some(room) = cx.port_plan().stall_cells {
        let stalls = m.for_pausable(1, |lane, priority| {
            let level = m.place_block(&format!("stall_level_{priority}"), "stall_level", StallLevel::default());
            connect!(level { cells: held(lane), xoff, room: u64::from(room) });
            read!(level.stall)
        });
        connect!(io { stall: stalls.any() });
    }

    m.comment("When to send a frame.");
    let control = m.place_block("control", "pause_control", PauseControl::default());
    let (refresh_cycles, beats) = (m.setting(Register::RefreshCycles), g.beats(MIN_FRAME_BYTES));
    let (bits, repeat_cycles) = (8 * g.beat_bytes, cx.port_plan().repeat_cycles);
    connect!(control { all_priorities: m.ones(priorities), lossless_priorities, link_pause: m.link_pause(), over });
    connect!(control { last_beat: u64::from(beats - 1), beat_mask: m.ones(bits_for(beats)), taken: io.taken });
    connect!(control { refresh_cycles, refresh_mask: m.ones(refresh_cycles.width()), link_up: io.link_up });
    connect!(control { quanta: m.setting(Register::PauseQuanta), admitting: read!(check.admitting) });
    connect!(control { congested: io.congested, congestion_grows: io.congestion_grows });
    connect!(control { may_repeat: expired(&m, "repeat_timer", repeat_cycles, read!(control.began)) });
    let all_held =
        |lane| pooled_sums.map_or(held(lane), |pooled| held(lane) + pooled.slice(width * lane as u32, width));
    m.status(Register::IngressCells, m.for_pausable(width, |lane, _| all_held(lane)));
    m.status(Register::Pausing, read!(control.pausing).resize(priorities));
    m.count(Counter::TxControl, read!(control.begins));
    m.count(Counter::TxPause, read!(control.is_pause));
    m.count(Counter::PauseSent, read!(control.pauses_sent).resize(priorities));

    m.comment("The frame's beats.");
    let messages = [("first_beat", read!(control.message)), ("later_beats", read!(control.held_message))];
    let [first, later] = messages.map(|(name, message)| {
        let frame = m.place_block(name, "pause_frame", PauseFrame::default());
        connect!(frame { source: io.source_mac, message });
        m.concat(frame.bytes.iter().map(|pair| frame.read(pair))).resize(bits * beats)
    });
    let each: Vec<_> = (0..beats).map(|beat| if beat == 0 { first } else { later }.slice(bits * beat, bits)).collect();
    let (valid, data, last) = (read!(control.valid), m.select(read!(control.beat), &each), read!(control.last));
    let tail = m.lit(g.beat_bytes.ilog2(), ((MIN_FRAME_BYTES - 1) % g.beat_bytes).into());
    io.beat.drive(TxBeat { valid, data, last, tail });
    m.finish()
}
