//! The low bits of every counter, which take events at full speed and wrap.
//!
//! Events that come in a port's slot, one a cycle for the whole switch, go to a shared [`bank`] in RAM. The others
//! have flip-flops in their port.

use crate::common::{chosen, transparent_ram};
use crate::signals::{CounterSelect, Startup};
use crate::unit::{Context, Event};
use roce_spec::counters::Counter;
use roce_spec::geometry::bits_for;
use roce_spec::program::PRIORITY_BITS;
use roce_spec::registers::MIN_TICK_CYCLES;
use roce_spec::wire::MIN_FRAME_BYTES;
use roce_verilog::{Component, Instance, Module, Sig, connect, interface};
use std::collections::BTreeMap;

/// The width of an accumulator that cannot wrap between two visits of the sweep. Every counter is listed, so that
/// a new one does not compile until its fastest rate is known.
pub(super) fn accumulator_bits(cx: Context, counter: Counter) -> u32 {
    use Counter::*;
    let g = cx.geometry();
    // The bus keeps the sweep waiting for under a quarter of the time.
    let cycles = (g.ports * counters(cx).count()) as u64 * 5 / 4 + 8;
    let one_in = |spacing: u64| cycles / spacing + 2;
    let per_slot = one_in(g.copy_cycles(MIN_FRAME_BYTES));
    bits_for(match counter {
        RxFrames | DropNotReady | DropBad | DropRunt | PausedCycles => cycles,
        PeakBytes => (1 << g.byte_count_bits()) - 1,
        RxBytes | TxBytes => cycles * u64::from(g.beat_bytes) * 9 / 8 + 2 * u64::from(g.mtu_bytes + g.inserted_bytes),
        RxControl | DropOversize | DropBacklog | DropBacklogLossless | RoceDropBacklog | TxControl | TxPause
        | PauseSent | PauseReceived => one_in(g.beats(MIN_FRAME_BYTES).into()),
        DropFull | DropWatchdog | Trimmed => per_slot * (g.ports as u64 + 1),
        Storms => one_in(2 * MIN_TICK_CYCLES),
        DropReserved | DropTable | DropNoPort | DropTtl | DropBadHeader | DropNoRoute | DropVlan | DropHeadroom
        | RoceDropBuffer | LearnFailed | EventsRaised | EventsLost => per_slot,
        TxFrames | EcnMarked | DropWred | DropLinkDown | DropEgress => per_slot,
        AggContributions | AggDuplicates | AggReplays | AggBusy | AggGaps | AggBadIcrc | AggStrangers
        | AggMismatches | AggAnswers => per_slot,
    })
}

pub(crate) fn amount_bits(cx: Context) -> u32 {
    Counter::ALL.iter().map(|&counter| accumulator_bits(cx, counter)).fold(1, u32::max)
}

/// Each counter of a port, with its queue and its index in a visit.
pub(super) fn counters(cx: Context) -> impl Iterator<Item = (u64, Counter, usize)> {
    (0..).zip(Counter::of_port(cx.design.settings())).map(|(index, (counter, queue))| (index, counter, queue))
}

interface! {
    pub(crate) struct AccumulatorsPorts(cx: Context, events: &[Event]) {
        /// The port's number.
        in number: [cx.geometry().port_bits()],
        /// Each counter's event, with a bit for each queue if it has queues, and what it adds if that is not 1.
        in events: {Counter} of events.iter().map(|it| (it.counter, it.counter.name().into(), it.when.width())),
        in amounts: {Counter} of events.iter().filter_map(|it| {
            Some((it.counter, format!("{}_amount", it.counter.name()), it.amount?.width()))
        }),
        /// The sweep's counter, and its accumulator. All zeros for another port's.
        in visit: CounterSelect(cx.geometry()),
        out amount: [amount_bits(cx)],
    }
}

/// Places one port's accumulators in `parent`, and connects these events to them.
pub(crate) fn place_accumulators<'m>(
    parent: &'m Module,
    cx: Context,
    events: &[Event<'m>],
) -> Instance<'m, AccumulatorsPorts> {
    let instance = parent.place("accumulators", &accumulators(cx, events));
    let amounts = BTreeMap::from_iter(events.iter().filter_map(|event| Some((event.counter, event.amount?))));
    let events = BTreeMap::from_iter(events.iter().map(|event| (event.counter, event.when)));
    connect!(instance { events: &events, amounts: &amounts });
    instance
}

fn accumulators(cx: Context, events: &[Event]) -> Component<AccumulatorsPorts> {
    let m = Module::new(
        "accumulators",
        "The low bits of one port's counters. An event is in its accumulator two cycles later, and amount follows a \
         visit, which is named a cycle ahead, by one cycle.",
    );
    let io = m.ports(AccumulatorsPorts::new(cx, events));
    let visit = io.visit;
    let here = m.flop("here", visit.port.eq(io.number));

    let mut sums = Vec::new();
    for event in events {
        let name = event.counter.name();
        let when = m.flag(&format!("{name}_seen"), io.events[&event.counter]);
        let amount =
            io.amounts.get(&event.counter).map_or(m.ones(1), |&amount| m.flag(&format!("{name}_amount_seen"), amount));
        for (index, counter, queue) in counters(cx).filter(|&(_, counter, _)| counter == event.counter) {
            let suffix = if counter.is_per_queue() { format!("_{queue}") } else { String::new() };
            let sum = m.reg(&format!("{name}{suffix}_sum"), accumulator_bits(cx, counter), 0);
            sum.set_if(when.bit(queue as u32), sum + amount.resize(sum.width()));
            sums.push(
                sum.gate(m.flop(&format!("{name}{suffix}_wanted"), visit.index.eq(index))).resize(amount_bits(cx)),
            );
        }
    }
    io.amount.drive(m.flop("visited", m.or_all(sums).gate(here)));
    m.finish()
}

interface! {
    pub(super) struct BankPorts(cx: Context, gains: &[(Counter, u32)]; g = cx.geometry()) {
        /// Start-up, which clears the RAM.
        in startup: Startup(g),
        /// An event of one queue, and what each counter gains.
        in valid: [1],
        in port: [g.port_bits()],
        in priority: [PRIORITY_BITS],
        in gains: {Counter} of gains.iter().map(|&(counter, bits)| (counter, counter.name().into(), bits)),
        /// The sweep's counter, and its accumulator.
        in visit: CounterSelect(g),
        out amount: [amount_bits(cx)],
    }
}

/// Accumulators of these counters for every queue of every port. Each counter has an input of its own name, which
/// says how much it gains, or for a peak what it is raised to.
pub(super) fn bank(cx: Context, name: &str, gains: &[(Counter, u32)]) -> Component<BankPorts> {
    let m = Module::new(
        name,
        "The low bits of some counters of every queue, in RAM, with a second copy for visits. It takes one event a \
         cycle, and those of one queue are at least four cycles apart. amount follows a visit by one cycle, and has \
         the events up to two cycles before the visit.",
    );
    let io = m.ports(BankPorts::new(cx, gains));
    let BankPorts { startup, valid, visit, .. } = io;
    let place = m.concat([io.priority, io.port]);
    let (reading, read_place) = (m.flag("reading", valid), m.flop("read_place", place));
    let (writing, write_place) = (m.flag("writing", reading), m.flop("write_place", read_place));

    let widths: Vec<_> = gains.iter().map(|&(counter, _)| accumulator_bits(cx, counter)).collect();
    let field =
        |word: Sig<'_>, position: usize| m.concat([word.slice(widths[..position].iter().sum(), widths[position])]);
    let (width, depth) = (widths.iter().sum(), 1 << place.width());
    let sums = m.ram("sums", width, depth);
    let added = gains.iter().enumerate().map(|(position, &(counter, _))| {
        let gain = m.delay(counter.name(), io.gains[&counter], 2);
        let (before, gain) = (field(sums.read_data, position), gain.resize(widths[position]));
        if counter.is_peak() { before.lt(gain).mux(gain, before) } else { before + gain }
    });
    let added = m.wire("added", m.concat(added).gate(startup.done));
    let (write_enable, write_address) =
        (writing | !startup.done, startup.done.mux(write_place, startup.index.resize(place.width())));
    connect!(sums { write_enable, write_address, write_data: added, read_enable: reading, read_address: read_place });
    let copy = m.place("copy", &transparent_ram(width, depth));

    let position = |counter| gains.iter().position(|&(own, _)| own == counter);
    let own: Vec<_> =
        counters(cx).filter_map(|(index, counter, queue)| Some((index, position(counter)?, queue))).collect();
    let queues = own.iter().map(|&(index, _, queue)| (index, m.lit(PRIORITY_BITS, queue as u128)));
    let read_address = m.concat([m.lookup(visit.index, PRIORITY_BITS, queues), visit.port]);
    connect!(copy { write_enable, write_address, write_data: added, read_address });
    let fields = own.iter().map(|&(index, position, _)| (index, m.lit(gains.len() as u32, 1 << position)));
    let wanted = m.flop("wanted", m.lookup(visit.index, gains.len() as u32, fields).gate(startup.done));
    let values = (0..gains.len()).map(|position| field(copy.read_data, position).resize(amount_bits(cx)));
    io.amount.drive(chosen(wanted, values));
    m.finish()
}
