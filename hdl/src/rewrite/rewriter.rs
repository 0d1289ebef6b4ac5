//! Lays an edit over the beats of a frame, with no delay. All but the last gate depends on registers alone.
//!
//! The frame's first beat comes in the cycle after `load`, and the others follow without a gap.

use std::collections::BTreeMap;
use std::ops::Range;

use roce_spec::headers::{Anchor, Rewrite};
use roce_verilog::{Component, Module, Sig, interface};

use super::layout::{ICRC_FLIP_BITS, Layout, anchor_name, enable_name, icrc_place_bits};

const DOC: &str = "Writes new header bits into a frame's beats, which start in the cycle after `load`.";

interface! {
    pub struct RewriterPorts(edit_bits: u32, beat_bytes: u32) {
        /// The edit, which is sampled with load.
        in load: [1],
        in edit: [edit_bits],
        /// A beat, first byte lowest, and the edited beat in the same cycle.
        in data: [8 * beat_bytes],
        out data_out: [8 * beat_bytes],
    }
}

pub fn rewriter(rewrite: &Rewrite, beat_bytes: u32, mtu_bytes: u32) -> Component<RewriterPorts> {
    let m = Module::new("rewriter", DOC);
    let layout = Layout::new(rewrite, mtu_bytes);
    let io = m.ports(RewriterPorts::new(layout.bits(), beat_bytes));
    let RewriterPorts { load, edit, data, .. } = io;
    let mut rest = edit.splitter();

    m.comment("The edit.");
    let places: BTreeMap<_, _> = layout.places.iter().map(|&(anchor, bits)| (anchor, rest.take(bits))).collect();
    let enables: Vec<_> =
        layout.spans.iter().map(|span| (span, m.flop_if(&enable_name(span), load, rest.take(1)))).collect();
    let mut changes = BTreeMap::<_, Vec<_>>::new();
    for run in &layout.runs {
        let enable = m.or_all(enables.iter().filter(|(span, _)| run.spans.contains(span)).map(|&(_, enable)| enable));
        let value = m.flop_if(&run.name(), load, rest.take(run.width()));
        changes.entry(run.anchor).or_default().push(Change { bits: run.bits.clone(), enable, value });
    }

    let overlay = |(anchor, changes): (Anchor, Vec<_>)| {
        Cursor::new(load, anchor_name(anchor), places.get(&anchor).copied(), beat_bytes).overlay(&changes)
    };
    let (masks, values): (Vec<_>, Vec<_>) = changes.into_iter().map(overlay).unzip();
    let mut edited = data & !m.wire("mask", m.or_all(masks)) | m.wire("new_bits", m.or_all(values));
    if rewrite.patches_icrc() {
        let cursor = Cursor::new(load, "icrc".into(), Some(rest.take(icrc_place_bits(mtu_bytes))), beat_bytes);
        let value = m.flop_if("icrc_flips", load, rest.take(ICRC_FLIP_BITS));
        edited = edited ^ cursor.overlay(&[Change { bits: 0..ICRC_FLIP_BITS, enable: m.ones(1), value }]).1;
    }
    io.data_out.drive(edited);
    m.finish()
}

/// A run of the edit that is being applied.
struct Change<'m> {
    bits: Range<u32>,
    enable: Sig<'m>,
    value: Sig<'m>,
}

/// Follows an anchor through the beats, in lanes of a word or, where a beat is narrower, a half word.
struct Cursor<'m> {
    name: String,
    load: Sig<'m>,
    lane_bits: u32,
    lanes: u32,
    /// The beat with the anchor's word comes in the next cycle.
    arrives: Sig<'m>,
    /// The lane of that beat in which the word starts, if that can vary.
    rotation: Option<Sig<'m>>,
}

impl<'m> Cursor<'m> {
    /// `place` is the anchor's word in the edit that is being loaded, unless the anchor starts the frame.
    fn new(load: Sig<'m>, name: String, place: Option<Sig<'m>>, beat_bytes: u32) -> Self {
        let (m, beat_bits) = (load.module(), beat_bytes.ilog2());
        m.comment(&format!("Bits counted from the start of the {name}."));
        let lane_bits = 8 * beat_bytes.min(4);
        let (mut arrives, mut rotation) = (load, None);
        if let Some(place) = place {
            let byte = place.resize((place.width() + 2).max(beat_bits + 1)) << 2;
            let beat = byte.slice(beat_bits, byte.width() - beat_bits);
            let left = m.state(&format!("{name}_beats_left"), beat.width());
            left.set_if(left.any(), left - 1);
            left.set_if(load, beat);
            arrives = load.mux(beat.is_zero(), left.eq(1));
            let rotation_bits = beat_bits.saturating_sub(2).min(place.width());
            rotation =
                (rotation_bits > 0).then(|| m.flop_if(&format!("{name}_rotation"), load, place.resize(rotation_bits)));
        }
        Self { name, load, lane_bits, lanes: 8 * beat_bytes / lane_bits, arrives, rotation }
    }

    /// For each of `count` lanes from the anchor's word on: it is in this cycle's beat.
    fn due(&self, count: u32) -> Vec<Sig<'m>> {
        let (m, name) = (self.load.module(), &self.name);
        let mut beats = vec![m.flop(&format!("{name}_beat0"), self.arrives)];
        for beat in 1..=count.div_ceil(self.lanes) as usize {
            beats.push(m.flop(&format!("{name}_beat{beat}"), beats[beat - 1] & !self.load));
        }
        let due = |lane: u32| {
            let (beat, lanes_left) = ((lane / self.lanes) as usize, self.lanes - lane % self.lanes);
            match self.rotation {
                Some(rotation) if lanes_left < 1 << rotation.width() => {
                    rotation.ge(u64::from(lanes_left)).mux(beats[beat + 1], beats[beat])
                }
                _ => beats[beat],
            }
        };
        (0..count).map(due).collect()
    }

    /// Which bits of this cycle's beat `changes` replace, and their new values with 0 around them.
    fn overlay(&self, changes: &[Change<'m>]) -> (Sig<'m>, Sig<'m>) {
        let (m, lane_bits) = (self.load.module(), self.lane_bits);
        let due = self.due(changes.iter().map(|change| change.bits.end.div_ceil(lane_bits)).max().unwrap_or(0));
        let mut masks = vec![m.zero(lane_bits); self.lanes as usize];
        let mut values = masks.clone();
        for &Change { ref bits, enable, value } in changes {
            for lane in bits.start / lane_bits..bits.end.div_ceil(lane_bits) {
                let lane_end = (lane + 1) * lane_bits;
                let (from, to) = (bits.start.max(lane * lane_bits), bits.end.min(lane_end));
                let active = m.wire(&format!("{}_writes{from}", self.name), enable & due[lane as usize]);
                let placed = |piece: Sig<'m>| piece.resize(lane_bits) << (lane_end - to);
                let index = (lane % self.lanes) as usize;
                masks[index] = masks[index] | placed(active.repeat(to - from));
                values[index] = values[index] | placed(value.slice(bits.end - to, to - from).gate(active));
            }
        }
        (self.as_beat("mask", masks), self.as_beat("new", values))
    }

    /// Turns big-endian lanes, of which the first has the anchor's word, into their places in a beat.
    fn as_beat(&self, what: &str, lanes: Vec<Sig<'m>>) -> Sig<'m> {
        let (m, name) = (self.load.module(), format!("{}_{what}", self.name));
        let bytes = |(index, lane)| {
            let lane = m.wire(&format!("{name}_lane{index}"), lane);
            (0..lane.width() / 8).rev().map(move |byte| lane.slice(8 * byte, 8))
        };
        let mut beat = m.wire(&name, m.concat(lanes.into_iter().enumerate().flat_map(bytes)));
        let Some(rotation) = self.rotation else { return beat };
        for bit in 0..rotation.width() {
            let (wrapped, kept) = (self.lane_bits << bit, beat.width() - (self.lane_bits << bit));
            let rotated = m.concat([beat.slice(kept, wrapped), beat.slice(0, kept)]);
            beat = m.wire(&format!("{name}_rotation{bit}"), rotation.bit(bit).mux(rotated, beat));
        }
        beat
    }
}
