//! Takes a copy's outer VLAN tag off, puts a new one on, or both.

use crate::common::last_piece;
use crate::signals::{Fetch, Retag, TxBeat};
use crate::unit::{Built, Context};
use roce_spec::geometry::{Geometry, bits_for};
use roce_spec::wire::{ETHERTYPE_PUSHED_TAG, MIN_FRAME_BYTES, TAG_BYTES};
use roce_verilog::{Record, interface};

const TAG_OFFSET: u32 = 12;

interface! {
    pub(crate) struct RetaggerPorts(g: &Geometry) {
        /// The copy being fetched from the buffer, and whether it is for this port.
        in fetch: Fetch(g),
        in own_fetch: [1],
        in retag: Retag(g),
        /// The deparser's bytes, and the retagged beats.
        in data: [8 * g.beat_bytes],
        out beat: TxBeat(g),
    }
}

pub(crate) fn retagger(cx: Context) -> Built<RetaggerPorts> {
    let m = cx.unit(
        "retagger",
        "Looks at the deparser's beats through a window that reaches one tag ahead and one behind, and takes each byte \
         from where a pop or a push has moved it. A frame that a pop leaves too short is padded with zeros. Its beats \
         come out without a gap, a fixed time after the fetch.",
    );
    let g = cx.geometry();
    let (width, reach) = (g.beat_bytes, g.beats(TAG_BYTES));
    let io = m.ports(RetaggerPorts::new(g));
    let RetaggerPorts { fetch, own_fetch: fetched, retag, .. } = io;
    let beats: Vec<_> = (0..=2 * reach)
        .scan(io.data, |beat, age| {
            *beat = m.flop(&format!("window_{age}"), *beat);
            Some(*beat)
        })
        .collect();
    let window = m.concat(beats.into_iter().rev());

    let lead = 1 + (cx.design.schedule().ram_output + cx.design.schedule().retagging) as u32;
    let (next, retag) =
        (Fetch { valid: fetched & fetch.send, ..fetch }.delay("next", lead), retag.delay("next_tag", lead));
    let hold = |name, value| m.flop_if(name, next.valid, value);
    let (active, index) =
        (m.reg("active", 1, 0), m.state("index", bits_for(g.beats(g.mtu_bytes + g.inserted_bytes + TAG_BYTES))));
    let last = m.wire("last", index.eq(hold("last_index", last_piece(next.sent_length, width, index.width()))));
    active.set(next.valid | (active & !last));
    index.set_if(active, index + 1);
    index.set_if(next.valid, 0);
    let (pushes, shrinks, grows) =
        (hold("pushes", retag.push), hold("shrinks", retag.pop & !retag.push), hold("grows", retag.push & !retag.pop));
    let tag = m.concat([hold("tci", retag.tci), m.lit(16, ETHERTYPE_PUSHED_TAG.into())]);
    let short_by = (0..TAG_BYTES).map(|byte| next.length.le(u64::from(MIN_FRAME_BYTES + byte)));
    let padding = hold("padding", m.concat(short_by).gate(retag.pop & !retag.push));

    let lane = |lane: u32| {
        let byte = |offset: u32| window.slice(8 * (reach * width + lane + offset - TAG_BYTES), 8);
        let is_at =
            |position: u32| if position % width == lane { index.eq(u64::from(position / width)) } else { m.zero(1) };
        let is_moved = index.ge(u64::from(TAG_OFFSET.saturating_sub(lane).div_ceil(width)));
        let moved = (shrinks & is_moved).mux(byte(2 * TAG_BYTES), (grows & is_moved).mux(byte(0), byte(TAG_BYTES)));
        (0..TAG_BYTES).fold(moved, |value, number| {
            let value = (pushes & is_at(TAG_OFFSET + number)).mux(tag.slice(24 - 8 * number, 8), value);
            value.gate(!(padding.bit(number) & is_at(MIN_FRAME_BYTES - TAG_BYTES + number)))
        })
    };
    let tail = hold("tail", (next.sent_length - 1).resize(width.ilog2()));
    io.beat.drive(TxBeat { valid: *active, data: m.concat((0..width).map(lane)), last, tail });
    m.finish()
}
