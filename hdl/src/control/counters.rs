//! The 64-bit counters. Their low bits are in accumulators, and one sweep carries those into totals in RAM.

use super::accumulators::{self, accumulator_bits, amount_bits, bank};
use super::address::{addressed_port, word_offset, word_offset_of};
use crate::signals::{Bus, CounterRead, CounterSelect, CounterTotal, Loss, Release, Request, Startup};
use crate::unit::{Built, Context, Unit};
use roce_spec::counters::Counter;
use roce_verilog::{Inside, Record, Sig, connect, interface};
use std::collections::BTreeMap;

interface! {
    pub(crate) struct CountersPorts(cx: Context; g = cx.geometry(), saves = cx.design.checkpoint().is_some()) {
        /// Start-up, which clears the RAMs.
        in startup: Startup(g),
        /// The register bus. hit says that it addresses a counter.
        in bus: Bus(g),
        in start: [1],
        in is_read: [1],
        out hit: [1],
        out data: [32],
        /// The counter being updated, and its accumulator from the ports two cycles later.
        out visit: CounterSelect(g),
        in amount: [amount_bits(cx)],
        /// What is counted at admission.
        in request: Request(g),
        in loss: Loss(g),
        /// What is counted at release.
        in release: Release(g),
        in release_depth: [g.byte_count_bits()],
        /// The checkpointer.
        in counter_read: CounterRead(g) if saves,
        out counter: CounterTotal(g) if saves,
    }
}

type Io<'m> = CountersPorts<Inside<'m>>;

pub(crate) fn counters(cx: Context) -> Built<CountersPorts> {
    let m = cx.unit(
        "counters",
        "A sweep visits one counter in every cycle, and adds to its 64-bit total the difference between its \
         accumulator and the total's low bits. A read from the bus interrupts the sweep and updates its counter, so it \
         is exact for the cycle of the read. Reading a low half latches the high half.",
    );
    let (g, index_bits) = (cx.geometry(), cx.geometry().counter_index_bits());
    let io = m.ports(CountersPorts::new(cx));
    let CountersPorts { bus, start, is_read, counter_read, .. } = io;

    m.comment("Which counter the bus addresses.");
    let (is_port, port) = addressed_port(bus.address, g);
    let halves = accumulators::counters(cx).map(|(index, counter, queue)| {
        (word_offset_of(counter.address(0, queue)) / 2, m.lit(index_bits + 1, (1 << index_bits | index).into()))
    });
    let found = m.wire("found", m.lookup(word_offset(bus.address) >> 1, index_bits + 1, halves));
    let hit = io.hit.drive(m.flop("addressed", is_port & found.bit(index_bits)));
    let wanted = CounterSelect { port, index: found.resize(index_bits) }.flop("wanted");
    let wants_high = bus.address.bit(2);
    let reading = m.flag("reading", m.flag("started", start) & is_read & hit & !wants_high);

    let (swept, first_pass) = sweep(&m, cx, !counter_read.map_or(reading, |read| reading | read.valid));
    let swept = counter_read
        .map_or(swept, |CounterRead { valid, port, index }| CounterSelect { port, index }.or_else(valid, swept));
    let visit = io.visit.drive(wanted.or_else(reading, swept)).flop("asked");
    let amount = m.flop("gained", io.amount + banks(&m, cx, &io, visit));

    m.comment("A total that is being fetched again is not stored, as the later visit will do that.");
    let (fetching, adding) = (visit.flop("fetching"), visit.delay("adding", 2));
    let storing = adding.delay("storing", 2);
    let address = |visit: CounterSelect<'_>| m.concat([visit.index, visit.port]);
    let ram = m.ram("totals", 64, (g.ports as u32) << index_bits);
    let stored = m.wire("stored", ram.read_data.gate(!m.delay("first_pass", first_pass, 3)));
    let masks = accumulators::counters(cx)
        .map(|(index, counter, _)| (index, m.lit(amount.width(), (1 << accumulator_bits(cx, counter)) - 1)));
    let moved =
        m.flop("moved", (amount - stored.resize(amount.width())) & m.lookup(adding.index, amount.width(), masks));
    let total = m.flop("total", m.flop("old_total", stored) + moved.resize(64));
    connect!(ram {
        write_enable: m.delay_flag("visiting", m.ones(1), 5) & address(storing).ne(address(fetching)),
        write_address: address(storing),
        write_data: total,
        read_enable: 1,
        read_address: address(fetching)
    });

    if let Some(read) = counter_read {
        let taken = m.wire("read_taken", read.valid & !reading);
        io.counter.drive(CounterTotal { taken, done: m.delay_flag("checkpoint_read", taken, 5), total });
    }
    let (low, high) = (m.state("low_half", 32), m.reg("high_half", 32, 0));
    let was_read = m.delay_flag("reading", reading, 5);
    low.set_if(was_read, total.slice(0, 32));
    high.set_if(was_read, total.slice(32, 32));
    io.data.drive(wants_high.mux(high, low).gate(hit));
    m.finish()
}

/// The counter whose turn it is, and whether this is the first pass, in which the RAM holds nothing yet.
fn sweep<'m>(m: &'m Unit, cx: Context, step: Sig<'m>) -> (CounterSelect<'m>, Sig<'m>) {
    let (port, index) =
        (m.reg("port", cx.geometry().port_bits(), 0), m.reg("index", cx.geometry().counter_index_bits(), 0));
    let first_pass = m.reg("first_pass", 1, 1);
    let port_done = m.wire("port_done", step & index.eq(accumulators::counters(cx).count() as u64 - 1));
    let pass_done = m.wire("pass_done", port_done & port.eq(cx.geometry().ports as u64 - 1));
    index.set_if(step, index + 1);
    index.set_if(port_done, 0);
    port.set_if(port_done, port + 1);
    port.set_if(pass_done, 0);
    first_pass.set_if(pass_done, 0);
    (CounterSelect { port: *port, index: *index }, *first_pass)
}

/// Counts what happens at release and at admission, and gives the visited counter's share of that.
fn banks<'m>(m: &'m Unit, cx: Context, io: &Io<'m>, visit: CounterSelect<'m>) -> Sig<'m> {
    let CountersPorts { startup, release, request, loss, .. } = *io;
    let place = |name: &str, [valid, port, priority]: [Sig<'m>; 3], mut gains: Vec<(Counter, Sig<'m>)>| {
        gains.retain(|(counter, _)| counter.is_in(cx.design.settings()));
        if gains.is_empty() {
            return m.zero(amount_bits(cx));
        }
        let widths: Vec<_> = gains.iter().map(|&(counter, gain)| (counter, gain.width())).collect();
        let bank = m.place(name, &bank(cx, name, &widths));
        connect!(bank { startup, valid, port, priority, gains: &BTreeMap::from_iter(gains), visit });
        bank.amount
    };
    let sent = m.wire("sent", !(release.link_down | release.storm | release.wred.any()));
    let released = vec![
        (Counter::TxFrames, sent),
        (Counter::TxBytes, release.sent_length.gate(sent)),
        (Counter::EcnMarked, release.marked),
        (Counter::PeakBytes, io.release_depth),
        (Counter::DropWred, release.wred.bit(0)),
        (Counter::DropWatchdog, release.storm),
    ];
    place("release_bank", [release.valid, release.port, release.priority], released)
        | place(
            "admission_bank",
            [request.valid, request.port, request.priority],
            vec![(Counter::DropHeadroom, loss.headroom)],
        )
}
