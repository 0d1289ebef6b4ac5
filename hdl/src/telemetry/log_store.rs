//! The RAM that holds the log's ring and the restored counters, and the microsecond clock.

use super::fields::word_of;
use crate::signals::{Bus, Entry, LogAccess, LogState};
use crate::unit::{Built, Context, Unit};
use roce_spec::event_log::{
    ENTRY_STRIDE, ENTRY_WORDS, LAST_WRITE, Log, MICROSECOND_BITS, PERIOD, WHAT_KIND, WHAT_PORT, WHAT_PORT_HIGH,
    WHAT_QUEUE,
};
use roce_spec::geometry::{Geometry, bits_for};
use roce_spec::registers::Register;
use roce_spec::time::Ratio;
use roce_verilog::{Sig, connect, interface};

const WORD_BITS: u32 = ENTRY_STRIDE.ilog2();

interface! {
    pub(crate) struct LogStorePorts(g: &Geometry) {
        /// The cycle within the period of eight.
        in now: [PERIOD.ilog2()],
        /// The next entry, which next removes, and how many events were dropped before they came here.
        in entry: Entry(g),
        out next: [1],
        in refused: [2],
        /// A read from the registers, of the word whose index is on the bus.
        in bus: Bus(g),
        in fetch: [1],
        /// The checkpointer.
        in access: LogAccess(g),
        out log: LogState(g),
    }
}

pub(crate) fn log_store(cx: Context, log: Log) -> Built<LogStorePorts> {
    let m = cx.unit(
        "log_store",
        "Writes an event's five words in cycles 1 to 5 of a period of eight, and leaves cycle 0 to the checkpointer. \
         Restored events lie just before place 0, until half the ring is new. While a save walks back through one \
         half, events that would go beyond the other are lost. The bus reads before the checkpointer, and gets 0 from \
         a word that holds nothing, so the RAM is never cleared.",
    );
    let io = m.ports(LogStorePorts::new(cx.geometry()));
    let LogStorePorts { now: phase, entry, bus, access, .. } = io;
    let time = microseconds(&m, cx, phase);

    let place_bits = log.entries.ilog2();
    let upper_half = |place: Sig<'_>| m.concat([place.bit(place_bits - 1)]);
    let (logged, lost) = (m.reg("count", 32, 0), m.reg("lost_count", 32, 0));
    let head = m.wire("head", logged.resize(place_bits));
    let has_room = !(access.frozen & upper_half(head - access.head.resize(place_bits)));
    let (taking, writing) = (m.reg("taking", 1, 0), m.reg("writing", 1, 0));
    taking.set_if(phase.is_zero(), entry.valid);
    writing.set_if(phase.is_zero(), entry.valid & has_room);
    let next = io.next.drive(taking & phase.eq(LAST_WRITE));
    let counts = m.wire("counts", next & writing);
    writing.set_if(next, 0);
    logged.set_if(counts, logged + 1);
    lost.set(lost + (io.refused + (next & !writing).resize(2)).resize(32));
    let (half_full, wrapped) = (m.reg("is_half_full", 1, 0), m.reg("wrapped", 1, 0));
    half_full.set_if(counts & head.resize(place_bits - 1).all(), 1);
    wrapped.set_if(counts & head.all(), 1);
    m.status(Register::LogCount, logged);
    m.status(Register::LogLost, lost);

    let depth = log.ring_words() + cx.design.checkpoint().map_or(0, |layout| layout.counter_words());
    let address_bits = bits_for(depth - 1);
    let word = m.wire("word", phase - 1);
    let port = entry.port.resize(entry.port.width().min(WHAT_PORT.bits));
    let mut fields = vec![(WHAT_KIND, entry.kind), (WHAT_PORT, port), (WHAT_QUEUE, entry.queue)];
    fields.extend((entry.port.width() > WHAT_PORT.bits).then(|| (WHAT_PORT_HIGH, entry.port.bit(WHAT_PORT.bits))));
    let what = word_of(&m, &fields);
    let words = [time.resize(32), (time >> 32).resize(32), what, entry.detail.resize(32), entry.value];
    let access_address = access.address.resize(address_bits);
    let ram = m.ram("words", 32, depth);
    connect!(ram {
        write_enable: writing | access.write,
        write_address: writing.mux(m.concat([word, head]).resize(address_bits), access_address),
        write_data: writing.mux(m.select(word, &words), access.data)
    });

    m.comment("What the bus may see. The place that is written next is hidden.");
    let (fetch, index) = (io.fetch, bus.data.resize(address_bits));
    let place = m.wire("place", index.slice(WORD_BITS, place_bits));
    let is_new = wrapped | place.lt(head);
    let is_old = access.restored & !half_full & upper_half(place);
    let in_entry = index.resize(WORD_BITS).lt(ENTRY_WORDS as u64) & place.ne(head) & (is_new | is_old);
    let in_ring = (index >> log.ring_words().ilog2()).is_zero();
    let holds = m.flop("holds", in_ring.mux(in_entry, access.restored & index.le(u64::from(depth - 1))));
    connect!(ram { read_enable: fetch | access.read, read_address: fetch.mux(index, access_address) });
    let fetched = m.reg("fetched", 32, 0);
    fetched.set_if(m.flag("fetching", fetch), ram.read_data.gate(holds));
    m.status(Register::StoreData, fetched);
    io.log.drive(LogState {
        microseconds: time,
        logged: *logged,
        lost: *lost,
        half_full: *half_full,
        stored_valid: m.flag("was_read", access.read & !fetch),
        stored: ram.read_data,
    });
    m.finish()
}

/// The time since reset at the start of the present period, rounded down.
fn microseconds<'m>(m: &'m Unit, cx: Context, phase: Sig<'m>) -> Sig<'m> {
    let Ratio { numerator, denominator } = Ratio::new(PERIOD * 1_000_000, cx.geometry().clock_hz);
    let (whole, part) = (numerator / denominator, numerator % denominator);
    let (time, fraction) = (m.reg("time", MICROSECOND_BITS, 0), m.reg("fraction", bits_for(denominator), 0));
    let carries = m.flop("carries", fraction.ge(denominator - part));
    let ends = m.wire("period_ends", phase.eq(PERIOD - 1));
    let back = m.zero(fraction.width()) - (denominator - part);
    fraction.set_if(ends, fraction + carries.mux(back, m.lit(fraction.width(), part.into())));
    let step = |microseconds: u64| m.lit(MICROSECOND_BITS, microseconds.into());
    time.set_if(ends, time + carries.mux(step(whole + 1), step(whole)));
    *time
}
