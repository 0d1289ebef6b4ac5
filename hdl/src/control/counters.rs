//! The 64-bit counters. Each port adds events to small accumulators, and one sweep moves them into a shared RAM.

use super::register_file::{addresses_port, word_offset, word_offset_of};
use crate::record::{Record, record};
use crate::signals::{Bus, chosen};
use crate::unit::{Built, Event, Site};
use roce_spec::counters::Counter;
use roce_spec::geometry::bits_for;
use roce_spec::registers::MIN_TICK_CYCLES;
use roce_spec::wire::MIN_FRAME_BYTES;
use roce_verilog::{Instance, Module, Sig};

const INDEX_BITS: u32 = 7;

record! {
    /// The accumulator that is being read.
    Visit "visit" (g) {
        valid: 1,
        port: g.port_bits(),
        index: INDEX_BITS,
        /// The sweep empties it. A read from the bus leaves it alone.
        sweep: 1,
    }
}

/// The width of an accumulator that cannot overflow between two visits.
fn accumulator_bits(site: Site, counter: Counter) -> u32 {
    use Counter::*;
    let g = site.geometry();
    // The bus keeps the sweep waiting for less than a third of the time.
    let cycles = (g.ports * Counter::of_port(site.design.settings()).len()) as u64 * 3 / 2 + 8;
    let one_in = |spacing: u64| cycles / spacing + 2;
    let per_slot = one_in(g.copy_cycles(MIN_FRAME_BYTES));
    bits_for(match counter {
        RxFrames | DropNotReady | DropBad | DropRunt => cycles,
        RxBytes | TxBytes => cycles * u64::from(g.beat_bytes) + 2 * u64::from(g.mtu_bytes),
        RxControl | DropOversize | DropBacklog | DropBacklogLossless | RoceDropBacklog | TxControl | TxPause
        | PauseSent | PauseReceived => one_in(g.beats(MIN_FRAME_BYTES).into()),
        DropReserved | DropTable | DropNoPort | RoceDropBuffer | LearnFailed | DropLinkDown | TxFrames
        | DropHeadroom | DropWred | EcnMarked => per_slot,
        DropFull | DropWatchdog => per_slot * g.ports as u64,
        Storms => one_in(2 * MIN_TICK_CYCLES),
    })
}

pub(crate) fn amount_bits(site: Site) -> u32 {
    Counter::ALL.iter().map(|&counter| accumulator_bits(site, counter)).fold(1, u32::max)
}

/// Places one port's accumulators in `parent`, fed by these events.
pub(crate) fn place_accumulators<'m>(parent: &'m Module, site: Site, events: &[Event<'m>]) -> Instance<'m> {
    let m = Module::new(
        "accumulators",
        "What each counter of one port has gained since the sweep last came by. An event is in its accumulator two \
         cycles later, and amount follows a visit by one cycle.",
    );
    let visit = Visit::input(&m, site.geometry());
    let here = m.wire("here", visit.valid & visit.port.eq(m.input("number", site.geometry().port_bits())));
    let mut wiring = Vec::new();
    let mut sources = Vec::new();
    for (position, event) in events.iter().enumerate() {
        let is_repeat = events[..position].iter().any(|earlier| earlier.counter == event.counter);
        let name = format!("{}{}", event.counter.name(), if is_repeat { "_too" } else { "" });
        let mut take = |name: String, outer: Sig<'m>| {
            let seen = m.flag(&format!("{name}_seen"), m.input(&name, outer.width()));
            wiring.push((name, outer));
            seen
        };
        let amount = event.amount.map(|amount| take(format!("{name}_amount"), amount));
        sources.push(Event { counter: event.counter, when: take(name, event.when), amount });
    }

    let accumulator = |(index, (counter, queue)): (u64, (Counter, usize))| {
        let width = accumulator_bits(site, counter);
        let suffix = if counter.is_per_queue() { format!("_{queue}") } else { String::new() };
        let sum = m.reg(&format!("{}{suffix}_sum", counter.name()), width, 0);
        let own = || sources.iter().filter(|source| source.counter == counter);
        let happens = |source: &Event<'_>| m.concat([source.when.bit(queue as u32)]);
        let gains = own().map(|source| source.amount.unwrap_or(m.ones(1)).gate(happens(source)).resize(width));
        let gain = gains.reduce(|a, b| a + b).unwrap_or(m.zero(width));
        match own().collect::<Vec<_>>()[..] {
            [only] => sum.set_if(happens(only), sum + only.amount.unwrap_or(m.ones(1)).resize(width)),
            _ => sum.set(sum + gain),
        }
        sum.set_if(here & visit.sweep & visit.index.eq(index), gain);
        sum.resize(amount_bits(site))
    };
    let sums: Vec<_> = (0..).zip(Counter::of_port(site.design.settings())).map(accumulator).collect();
    m.output("amount", m.flop("visited", m.select(visit.index, &sums).gate(here)));

    let instance = parent.instance("accumulators", m);
    wiring.into_iter().fold(instance, |instance, (name, outer)| instance.set(&name, outer))
}

pub(crate) fn counters(site: Site) -> Built {
    let m = site.unit(
        "counters",
        "Sweeps every port's accumulators into 64-bit totals, one a cycle. A read from the bus is the total plus the \
         accumulator, so it is exact for the cycle of the read. The sweep stands still before it, so that no total \
         is on its way to the RAM. Reading a low half latches the high half.",
    );
    let g = site.geometry();
    let counters = Counter::of_port(site.design.settings());
    let bus: Bus = m.take();
    let (start, is_read) = (m.input("start", 1), m.input("is_read", 1));

    m.comment("Which counter the bus addresses.");
    let ports = m.concat((0..g.ports).map(|port| addresses_port(bus.address, m.lit(g.port_bits(), port as u128))));
    let halves = (0..).zip(&counters).map(|(index, &(counter, queue)): (u128, _)| {
        (word_offset_of(counter.address(0, queue)) / 2, m.lit(INDEX_BITS + 1, 1 << INDEX_BITS | index))
    });
    let found = m.wire("found", m.lookup(word_offset(bus.address) >> 1, INDEX_BITS + 1, halves));
    let hit = m.output("hit", m.flop("addressed", ports.any() & found.bit(INDEX_BITS)));
    let read_port = m.flop("read_port", chosen(ports, (0..).map(|port| m.lit(g.port_bits(), port)).take(g.ports)));
    let read_index = m.flop("read_index", found.resize(INDEX_BITS));
    let wants_high = bus.address.bit(2);

    m.comment("The sweep. In its first pass the RAM holds nothing yet.");
    let started = m.flag("started", start);
    let reading = m.flag("reading", started);
    let sweeping = m.wire("sweeping", !(start | started | reading));
    let (port, index) = (m.reg("port", g.port_bits(), 0), m.reg("index", INDEX_BITS, 0));
    let first_pass = m.reg("first_pass", 1, 1);
    let port_done = m.wire("port_done", sweeping & index.eq(counters.len() as u64 - 1));
    let pass_done = m.wire("pass_done", port_done & port.eq(g.ports as u64 - 1));
    index.set_if(sweeping, index + 1);
    index.set_if(port_done, 0);
    port.set_if(port_done, port + 1);
    port.set_if(pass_done, 0);
    first_pass.set_if(pass_done, 0);

    let swept = Visit { valid: sweeping, port, index, sweep: sweeping };
    let read =
        Visit { valid: reading & is_read & hit & !wants_high, port: read_port, index: read_index, sweep: m.zero(1) };
    let visit = swept.or_else(sweeping, read).flop("asked").output();
    let (fetching, amount) = (visit.flop("fetching"), m.flop("gained", m.input("amount", amount_bits(site))));
    let storing = fetching.delay("storing", 2);

    let ram = m.ram("totals", 64, (g.ports as u32) << INDEX_BITS);
    ram.set("read_enable", fetching.valid).set("read_address", m.concat([fetching.index, fetching.port]));
    let old_total = ram.get("read_data").gate(!m.delay("first_pass", first_pass, 3));
    let total = m.flop("total", old_total + amount.resize(64));
    ram.set("write_enable", storing.valid & storing.sweep).set("write_data", total);
    ram.set("write_address", m.concat([storing.index, storing.port]));

    let (low, high) = (m.state("low_half", 32), m.reg("high_half", 32, 0));
    for (half, value) in [low, high].into_iter().zip([total.slice(0, 32), total.slice(32, 32)]) {
        half.set_if(storing.valid & !storing.sweep, value);
    }
    m.output("data", wants_high.mux(high, low).gate(hit));
    m.finish()
}
