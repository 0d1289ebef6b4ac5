//! Picks one of a port's queues in its slot: strict priorities first, and the rest by deficit weighted round robin.

use super::round_counter::RoundCounter;
use crate::aggregation;
use crate::common::{Arbiter, bits, chosen, last_piece, number_of};
use crate::signals::Fetch;
use crate::unit::{Built, Context, Unit};
use roce_spec::geometry::{Geometry, bits_for};
use roce_spec::program::PRIORITY_BITS;
use roce_spec::registers::Register;
use roce_verilog::{BlockInstance, Sig, connect, interface, read};

interface! {
    pub(crate) struct SchedulerPorts(g: &Geometry; queues = g.priorities as u32) {
        /// The port's slot, and whether the shaper and the transmitter can take a frame.
        in slot: [1],
        in link_up: [1],
        in may_send: [1],
        /// A table access takes the slot.
        in table_access: [1] if g.has_egress,
        /// A bit for each queue: it holds a frame, it is paused, the watchdog drops its frames.
        in occupied: [queues],
        in paused: [queues],
        in storm_drops: [queues],
        /// The aggregation engine has a frame to send.
        in offers: [1] if g.aggregation.is_some(),
        /// The pick, a cycle after the slot: a queue's frame or the engine's. served has the queue of either.
        out picked: [queues],
        out picked_offer: [1],
        out served: [queues],
        out picked_priority: [PRIORITY_BITS],
        /// Why the picked frame is dropped, if it is.
        out link_down: [1],
        out storm: [1],
        /// The copy being fetched from the buffer, and whether it is for this port.
        in fetch: Fetch(g),
        in own_fetch: [1],
    }
}

pub(crate) fn scheduler(cx: Context) -> Built<SchedulerPorts> {
    let m = cx.unit(
        "scheduler",
        "Picks a queue in the port's slot, once the last frame has been read; picked follows a cycle later, one-hot. \
         A queue that is being flushed ignores pauses, and with the link down it also ignores may_send. A frame's \
         length comes with its fetch, and is charged then: a queue that overdraws its share of a round starts its next \
         one with that much less. Every share is the same, and weights decide which rounds a queue takes part in. \
         The aggregation engine's offers take turns with the frames of their priority.",
    );
    let g = cx.geometry();
    let io = m.ports(SchedulerPorts::new(g));
    let SchedulerPorts { slot, link_up, may_send, occupied, paused, storm_drops, fetch, own_fetch: fetched, .. } = io;
    let strict = m.setting(Register::Strict);

    let flushing = storm_drops | (!link_up).repeat(g.priorities as u32);
    let offers_turn = m.reg("offers_turn", 1, 0);
    let offer_queue = g.aggregation.map(|_| aggregation::priority(cx));
    let offered = io
        .offers
        .zip(offer_queue)
        .map_or(m.zero(occupied.width()), |(offers, queue)| offers.resize(occupied.width()) << queue);
    let offer_first = m.wire("offer_first", offered & (!occupied | offers_turn.repeat(occupied.width())));
    let eligible = m.wire("eligible", (occupied | offered) & (flushing | !paused));
    let rounds_left = m.reg("rounds_left", bits_for(g.words(g.mtu_bytes + g.inserted_bytes)), 0);
    rounds_left.set_if(slot & rounds_left.any(), rounds_left - 1);
    let mut longer = fetch.length.resize(fetch.sent_length.width());
    if g.has_egress {
        longer = fetch.sent_length;
    } else if cx.design.program().changes_tags() {
        longer = m.wire("longer", longer.lt(fetch.sent_length).mux(fetch.sent_length, longer));
    }
    rounds_left.set_if(fetched, last_piece(longer, g.word_bytes(), rounds_left.width()));
    let is_free = io.table_access.map_or(slot, |table_access| slot & !table_access);
    let pick = m.wire("pick", is_free & rounds_left.is_zero() & eligible.any() & (may_send | !link_up));

    let arbiter = m.place_block("arbiter", "arbiter", Arbiter::default());
    connect!(arbiter { requests: eligible, strict, take: pick });
    let grant = m.wire("grant", read!(arbiter.grant).resize(g.priorities as u32));
    let queue = m.flop_if("granted", slot, grant);
    let link_was_down = m.flop("link_was_down", !link_up);
    let picked = io.picked.drive(m.flag("picked", (grant & !offer_first).gate(pick)));
    let generated = io.picked_offer.drive(m.flag("generated", pick & (grant & offer_first).any()));
    io.served.drive(offer_queue.map_or(picked, |queue| picked | (generated.resize(picked.width()) << queue)));
    offers_turn.set(offer_queue.map_or(m.zero(1), |queue| picked.bit(queue) | (offers_turn & !generated)));
    io.picked_priority.drive(number_of(queue).resize(PRIORITY_BITS));
    io.link_down.drive(link_was_down);
    io.storm.drive((m.flop("storm_dropped", storm_drops) & queue).any() & !link_was_down);

    rounds(&m, cx, &arbiter, eligible);

    m.comment("Bytes that each weighted queue has sent of its share.");
    let width = g.share_bytes().ilog2();
    let served: Vec<_> = (0..g.priorities).map(|queue| m.reg(&format!("served_{queue}"), width, 0)).collect();
    let before = m.flop("served", chosen(queue, served.iter().copied()));
    let sum = m.wire("sum", before.resize(width + 1) + fetch.length.resize(width + 1));
    let is_weighted = m.flop_if("is_weighted", slot, (eligible & strict).is_zero());
    let charged = m.wire("charged", queue.gate(fetched & is_weighted));
    for (queue, served) in (0..).zip(&served) {
        served.set_if(charged.bit(queue), sum.resize(width));
    }
    connect!(arbiter { exhausted: charged.gate(sum.bit(width)) });
    m.finish()
}

/// Tells the arbiter which queues take part in the next round. A lone queue takes part in all.
fn rounds<'m>(m: &'m Unit, cx: Context, arbiter: &BlockInstance<'m, Arbiter>, eligible: Sig<'m>) {
    let (all, width) = (m.setting(Register::Weight), cx.bits(Register::Weight));
    if eligible.width() == 1 {
        connect!(arbiter { next_round: 1 });
        return;
    }
    m.comment("The queues that take part in the next round.");
    let highest_bit_first = |queue: u32| {
        let weight = all.slice(queue * width, width);
        let at_least_one = weight | (weight >> 1).is_zero().resize(width);
        m.wire(&format!("weight_{queue}"), m.concat((0..width).rev().map(|bit| at_least_one.bit(bit))))
    };
    let weights: Vec<_> = (0..eligible.width()).map(highest_bit_first).collect();
    let counter = m.place_block("round_counter", "round_counter", RoundCounter::default());
    connect!(counter {
        pick: read!(arbiter.takes_turn),
        begin_round: read!(arbiter.begins_round),
        weights: m.or_all(weights.iter().zip(bits(eligible)).map(|(weight, waits)| weight.gate(waits)))
    });
    let takes_part = m.concat(weights.iter().map(|&weight| (weight & read!(counter.phase)).any()));
    connect!(arbiter { next_round: m.flop("next_round", takes_part) });
}
