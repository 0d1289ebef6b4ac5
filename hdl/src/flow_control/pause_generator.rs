//! Counts the cells that each lossless priority of a port holds, and makes the frames that pause and resume it.

use crate::kit::tally;
use crate::record::Record;
use crate::signals::{Release, Request, TxBeat, bits, one_hot};
use crate::unit::{Built, Site, Unit};
use roce_spec::counters::Counter;
use roce_spec::geometry::bits_for;
use roce_spec::registers::Register;
use roce_spec::wire::{ETHERTYPE_MAC_CONTROL, MIN_FRAME_BYTES, OPCODE_LINK_PAUSE, OPCODE_PFC, PAUSE_ADDRESS};
use roce_verilog::Sig;

/// What a pause frame says.
#[derive(Clone, Copy)]
struct Message<'m> {
    link_pause: Sig<'m>,
    addressed: Sig<'m>,
    paused: Sig<'m>,
    quanta: Sig<'m>,
}

pub(crate) fn pause_generator(site: Site) -> Built {
    let m = site.unit(
        "pause_generator",
        "Pauses a lossless priority when its cells reach XOFF and resumes it at XON, and pauses them all while the \
         ingress FIFO is congested. A frame is on offer two cycles after the cells cross, and again before its time \
         runs out. What it says is fixed when its first beat is taken.",
    );
    let g = site.geometry();
    let (lossless, link_pause) = (m.setting(Register::Lossless), m.setting(Register::LinkPause));
    let (link_up, taken) = (m.input("link_up", 1), m.input("taken", 1));
    let over = thresholds(&m, site, lossless);

    m.comment("What the peer should know, and what it was last told.");
    let due_to_pause = m.wire("due_to_pause", m.input("congested", 1).mux(lossless, over & lossless));
    let wanted = m.flag("wanted", link_pause.mux(due_to_pause.any().repeat(lossless.width()), due_to_pause));
    let told = m.reg("told", lossless.width(), 0);
    let refresh = m.reg("refresh", site.bits(Register::RefreshCycles), 0);
    let index = m.reg("index", bits_for(g.beats(MIN_FRAME_BYTES)), 0);
    let due = m.wire("due", link_up & (wanted.ne(told) | (told.any() & refresh.is_zero())));
    let begins = m.wire("begins", taken & index.is_zero());
    told.set_if(begins, wanted);
    told.set_if(!link_up, 0);
    refresh.set_if(refresh.any(), refresh - 1);
    refresh.set_if(begins, m.setting(Register::RefreshCycles));
    m.status(Register::Pausing, told.gate(link_up));
    m.count(Counter::TxControl, begins);
    m.count(Counter::TxPause, begins & wanted.any());
    m.count(Counter::PauseSent, wanted.gate(begins));

    m.comment("The frame.");
    let source = m.input("source_mac", 48);
    let now =
        Message { link_pause, addressed: wanted | told, paused: wanted, quanta: m.setting(Register::PauseQuanta) };
    let hold = |name, value| m.flop_if(name, begins, value);
    let held = Message {
        link_pause: hold("held_link_pause", now.link_pause),
        addressed: hold("held_addressed", now.addressed),
        paused: hold("held_paused", now.paused),
        quanta: hold("held_quanta", now.quanta),
    };
    let (width, beats) = (8 * g.beat_bytes, g.beats(MIN_FRAME_BYTES));
    let [first, later] = [now, held].map(|message| frame(&m, source, message).resize(width * beats));
    let each: Vec<_> =
        (0..beats).map(|beat| if beat == 0 { first } else { later }.slice(width * beat, width)).collect();
    let last = m.wire("last", index.eq(u64::from(beats - 1)));
    index.set_if(taken, (index + 1).gate(!last));
    let tail = m.lit(g.beat_bytes.ilog2(), ((MIN_FRAME_BYTES - 1) % g.beat_bytes).into());
    TxBeat { valid: due | index.any(), data: m.select(index, &each), last, tail }.output();
    m.finish()
}

/// Keeps the account, answers admission, and gives the priorities that have reached XOFF and not yet XON.
fn thresholds<'m>(m: &'m Unit, site: Site, lossless: Sig<'m>) -> Sig<'m> {
    let g = site.geometry();
    let width = g.cell_count_bits();
    let (request, is_own, release) = (m.take::<Request>(), m.input("own_request", 1), m.take::<Release>());
    let returns = release.valid
        & release.last_copy
        & release.lossless
        & release.ingress_port.eq(m.input("number", g.port_bits()));
    let cells = m.instance("cells", tally(width, g.priorities));
    cells
        .set("add", is_own & m.input("takes_lossless", 1))
        .set("upcoming", request.next_queue)
        .set("add_amount", request.cells);
    cells.set("taking", one_hot(release.priority, g.priorities).gate(returns)).set("take_amount", release.cells);
    m.status(Register::IngressCells, cells.get("sums"));

    let room = m.wire("room", m.setting(Register::LimitCells).resize(width + 1) - request.cells.resize(width + 1));
    m.output("lossless", is_own & (lossless & request.queue).any());
    m.output("has_headroom", is_own & !room.bit(width) & cells.get("before_add").le(room.resize(width)));

    let (xoff, xon) = (m.setting(Register::XoffCells), m.setting(Register::XonCells));
    let over = m.reg("over", lossless.width(), 0);
    let next = bits(over).zip(0..).map(|(was_over, priority)| {
        let held = cells.get("sums").slice(width * priority, width);
        held.ge(xoff) | (was_over & held.gt(xon))
    });
    let next = m.wire("over_now", m.concat(next));
    over.set(next);
    next
}

/// The frame up to its last time, first byte lowest.
fn frame<'m>(m: &'m Unit, source: Sig<'m>, message: Message<'m>) -> Sig<'m> {
    let word = |value: u16| m.lit(16, value.into());
    let mut fields = vec![
        m.lit(48, PAUSE_ADDRESS.into()),
        source,
        word(ETHERTYPE_MAC_CONTROL),
        message.link_pause.mux(word(OPCODE_LINK_PAUSE), word(OPCODE_PFC)),
        message.link_pause.mux(message.quanta.gate(message.paused.any()), message.addressed.resize(16)),
    ];
    fields.extend(bits(message.paused).map(|paused| message.quanta.gate(paused & !message.link_pause)));
    m.concat(
        fields.into_iter().flat_map(|field| (0..field.width() / 8).rev().map(move |byte| field.slice(8 * byte, 8))),
    )
}
