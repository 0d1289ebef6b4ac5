//! Queues the beats of a frame's Ethernet and network headers, so that its descriptor needs no room for their fields.
//!
//! A descriptor is one word of a wide and shallow RAM, which takes three LUTs for every two bits on an ECP5. Narrow
//! beats bring the headers slowly enough for one block RAM, and there is time to read them out before each launch.

use crate::common::swapped;
use crate::parser::Vector;
use crate::signals::{RxBeat, StreamSize};
use roce_spec::geometry::{Geometry, bits_for};
use roce_spec::headers::FIRST_TAG_OFFSET;
use roce_verilog::prelude::*;
use roce_verilog::{Component, Module, Sig, connect, interface, read};
use std::ops::Range;

const MAC_BYTES: u64 = FIRST_TAG_OFFSET as u64;
/// A tag must be a whole number of beats.
const WIDEST_BEAT_BYTES: u32 = 4;
/// Fewer bits are not worth a block RAM.
const LEAST_BITS: u32 = 192;

/// For each part of the vector, its bits in the frame without its tags, if the FIFO has them.
pub(super) struct Places(pub Vec<Option<Range<u32>>>);

impl Places {
    /// `None` if the design does better without the FIFO.
    pub fn new(geometry: &Geometry, vector: &Vector) -> Option<Self> {
        let places: Vec<_> = vector.untagged_bits().collect();
        let bits: u32 = places.iter().flatten().map(|bits| bits.end - bits.start).sum();
        (geometry.beat_bytes <= WIDEST_BEAT_BYTES && bits >= LEAST_BITS).then_some(Self(places))
    }

    fn beats(&self, geometry: &Geometry) -> u32 {
        self.0.iter().flatten().map(|bits| bits.end.div_ceil(8 * geometry.beat_bytes)).fold(0, u32::max)
    }
}

interface! {
    pub(super) struct HeaderFifoPorts(g: &Geometry, pointer_bits: u32, beats: u32) {
        /// The frame that is coming in, its tags so far, its descriptor, and with its last beat whether it is kept.
        in beat: RxBeat(&StreamSize::from(g)),
        in tags: [2],
        in free: [pointer_bits],
        in keep: [1],
        /// The next frame to launch, whether it has been kept yet, and its launch.
        in oldest: [pointer_bits],
        in holds_any: [1],
        in launch: [1],
        /// Its headers, the first bit highest. What lies beyond its end means nothing.
        out headers: [8 * g.beat_bytes * beats],
    }
}

pub(super) fn header_fifo(g: &Geometry, places: &Places, pointer_bits: u32) -> Component<HeaderFifoPorts> {
    let m = Module::new(
        "header_fifo",
        "Stores each frame's Ethernet and network headers without its tags, a beat at a time. Those of the \
         next frame to launch are read into registers, right behind the writes if it is still coming in. The last \
         beat stays in the RAM's output, so all are there two cycles after the frame's end.",
    );
    let beats = places.beats(g);
    let io = m.ports(HeaderFifoPorts::new(g, pointer_bits, beats));
    let HeaderFifoPorts { beat, tags, keep, holds_any, launch, .. } = io;
    let control = m.place_block("control", "header_fifo_control", Control::default());
    connect!(control { beats: u64::from(beats), mac_beats: u64::from(FIRST_TAG_OFFSET / g.beat_bytes) });
    connect!(control { valid: beat.valid, last: beat.last, length: beat.length, tags, keep, holds_any, launch });

    let index_bits = bits_for(beats - 1);
    let (reads, read_index) = (read!(control.read), read!(control.read_index).resize(index_bits));
    let ram = m.ram("beats", 8 * g.beat_bytes, 1 << (index_bits + pointer_bits));
    connect!(ram {
        write_enable: read!(control.write),
        write_address: m.concat([read!(control.write_index).resize(index_bits), io.free]),
        write_data: beat.data,
        read_enable: reads,
        read_address: m.concat([read_index, io.oldest])
    });
    let coming = m.flop_if("coming", reads, read_index);
    let held = |index: u32| m.flop_if(&format!("beat_{index}"), coming.eq(u64::from(index)), ram.read_data);
    let all: Vec<Sig<'_>> = (0..beats - 1).map(held).chain([ram.read_data]).collect();
    io.headers.drive(swapped(m.concat(all)));
    m.finish()
}

#[derive(LogicBlock, Default)]
struct Control {
    pub clk: Signal<In, Clock>,
    pub rst: Signal<In, Bit>,
    /// Constants: the beats that are kept of a frame, and those of them that hold its MAC addresses.
    pub beats: Signal<In, Bits<5>>,
    pub mac_beats: Signal<In, Bits<5>>,
    pub valid: Signal<In, Bit>,
    pub last: Signal<In, Bit>,
    /// Up to and including this beat.
    pub length: Signal<In, Bits<16>>,
    pub tags: Signal<In, Bits<2>>,
    pub keep: Signal<In, Bit>,
    pub holds_any: Signal<In, Bit>,
    pub launch: Signal<In, Bit>,
    pub write: Signal<Out, Bit>,
    pub write_index: Signal<Out, Bits<5>>,
    pub read: Signal<Out, Bit>,
    pub read_index: Signal<Out, Bits<5>>,
    is_kept: Signal<Local, Bit>,
    ends: Signal<Local, Bit>,
    stored: DFF<Bits<5>>,
    fetched: DFF<Bits<5>>,
}

impl Logic for Control {
    describe!(
        "Counts the beats stored of the frame that is coming in, and those read of the next to launch. A tag is \
         written too, and what follows replaces it.",
        MAC_BYTES
    );

    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clk, stored, fetched);
        self.ends.next = self.valid.val() & self.last.val();
        self.is_kept.next = (self.stored.q.val() < self.mac_beats.val())
            | (self.length.val() > (bit_cast::<16, 2>(self.tags.val()) << 2) + MAC_BYTES);
        self.write.next = self.valid.val() & (self.stored.q.val() != self.beats.val());
        self.write_index.next = self.stored.q.val();
        if self.write.val() & self.is_kept.val() {
            self.stored.d.next = self.stored.q.val() + 1;
        }
        if self.ends.val() | self.rst.val() {
            self.stored.d.next = 0.into();
        }

        self.read.next = (self.fetched.q.val() != self.beats.val())
            & (self.holds_any.val() | (self.fetched.q.val() < self.stored.q.val()));
        self.read_index.next = self.fetched.q.val();
        if self.read.val() {
            self.fetched.d.next = self.fetched.q.val() + 1;
        }
        if self.launch.val() | (self.ends.val() & !self.keep.val() & !self.holds_any.val()) | self.rst.val() {
            self.fetched.d.next = 0.into();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// For each beat of a frame of 60 bytes: where it is written, and which beat is read meanwhile.
    fn frame(x: &mut Control, tags: u64, keep: bool) -> (Vec<u64>, Vec<u64>) {
        let (mut writes, mut reads) = (Vec::new(), Vec::new());
        for length in (4..=60).step_by(4) {
            (x.valid.next, x.length.next, x.last.next) = (true, bits(length), length == 60);
            (x.tags.next, x.keep.next) = (bits(tags), keep && length == 60);
            settle(x);
            writes.extend(x.write.val().then(|| x.write_index.val().to_u64()));
            reads.extend(x.read.val().then(|| x.read_index.val().to_u64()));
            tick!(*x);
        }
        (writes, reads)
    }

    #[test]
    fn tags_are_skipped_and_reads_start_again_after_a_dropped_frame() {
        let x = &mut Control::default();
        (x.beats.next, x.mac_beats.next) = (bits(5), bits(3));
        assert_eq!(frame(x, 0, false), (vec![0, 1, 2, 3, 4], vec![0, 1, 2, 3, 4]));
        assert_eq!(frame(x, 2, true), (vec![0, 1, 2, 3, 3, 3, 4], vec![0, 1, 2, 3, 4]));
        x.holds_any.next = true;
        assert_eq!(frame(x, 0, false).1, [0_u64; 0], "the kept frame's headers stay until its launch");
    }
}
