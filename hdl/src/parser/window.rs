//! Picks bytes out of the beats, counted from an offset that may itself be found while the frame goes by.
//!
//! A register that waits for a byte loads in every cycle until that byte's beat has passed. So the offset has to be
//! right only from its own beat on, and nothing that an earlier frame or a gap left behind survives.

use roce_spec::headers::{Header, MAX_USER_HEADER_BYTES};
use roce_verilog::{Module, Reg, Sig};

use super::stage::{Offset, Stage};

/// How far a window reaches: past the end of the longest user header behind UDP.
const SPAN_BYTES: u32 = 4 + Header::Udp.bytes() + MAX_USER_HEADER_BYTES;

pub struct Window<'m> {
    m: &'m Module,
    /// The beat's lanes, rotated so that the window starts in the first.
    lanes: Vec<Sig<'m>>,
    /// The lane of the beat in which the window starts, if that can vary.
    rotation: Option<Sig<'m>>,
    /// For each beat from the one where the window starts: it has not passed yet.
    awaited: Vec<Sig<'m>>,
}

impl<'m> Window<'m> {
    pub fn at_frame_start(stage: &Stage<'m>, name: &str) -> Self {
        Self::of_first_bytes(stage, name, 0)
    }

    /// The same, which reaches at least this far.
    pub fn of_first_bytes(stage: &Stage<'m>, name: &str, bytes: u32) -> Self {
        Self::new(stage, name, stage.first, None, bytes.max(SPAN_BYTES))
    }

    pub fn at(stage: &Stage<'m>, name: &str, offset: Offset<'m>) -> Self {
        let beat_bits = stage.beat_bytes().ilog2();
        let width = (offset.words.width() + 2).max(stage.passed.width()).max(beat_bits + 1);
        let beat_of = |byte: Sig<'m>| byte.resize(width).slice(beat_bits, width - beat_bits);
        let awaited = stage.first | beat_of(stage.passed).le(beat_of(offset.byte(0, width)));
        Self::new(stage, name, awaited, (beat_bits > 2).then(|| offset.words.resize(beat_bits - 2)), SPAN_BYTES)
    }

    fn new(stage: &Stage<'m>, name: &str, start_awaited: Sig<'m>, rotation: Option<Sig<'m>>, span_bytes: u32) -> Self {
        let m = stage.m;
        let mut awaited = vec![m.wire(&format!("{name}_awaits0"), start_awaited)];
        for beat in 1..=span_bytes.div_ceil(stage.beat_bytes()) as usize {
            let before = m.flop_if(&format!("{name}_awaited{}", beat - 1), stage.valid, awaited[beat - 1]);
            awaited.push(m.wire(&format!("{name}_awaits{beat}"), awaited[0] | before));
        }
        let mut lanes = stage.lanes.clone();
        let count = lanes.len();
        if let Some(rotation) = rotation {
            for bit in (0..rotation.width()).rev() {
                let rotated = |lane: usize| rotation.bit(bit).mux(lanes[(lane + (1 << bit)) % count], lanes[lane]);
                lanes =
                    (0..count).map(|lane| m.wire(&format!("{name}_rotation{bit}_lane{lane}"), rotated(lane))).collect();
            }
        }
        Self { m, lanes, rotation, awaited }
    }

    fn lane_bits(&self) -> u32 {
        self.lanes[0].width()
    }

    /// Whether the beat with this bit of the window has not passed yet.
    fn awaits(&self, bit: u32) -> Sig<'m> {
        let (lane, count) = ((bit / self.lane_bits()) as usize, self.lanes.len());
        let (beat, lanes_left) = (lane / count, count - lane % count);
        match self.rotation {
            Some(rotation) if lanes_left < count => {
                rotation.ge(lanes_left as u64).mux(self.awaited[beat + 1], self.awaited[beat])
            }
            _ => self.awaited[beat],
        }
    }

    /// Bits of the window as a big-endian number. It is right only during their beat, so they must share a lane.
    fn live(&self, first_bit: u32, bits: u32) -> Sig<'m> {
        let lane = self.lanes[(first_bit / self.lane_bits()) as usize % self.lanes.len()];
        lane.slice(lane.width() - first_bit % lane.width() - bits, bits)
    }

    /// The two bytes at the even offset `byte`, as a decoder's `Tap`.
    pub fn tap(&self, byte: u32) -> Sig<'m> {
        self.m.concat([self.live(8 * byte, 16), self.awaits(8 * byte)])
    }

    /// A register that keeps `derive` of the two bytes at the even offset `byte`, once they have gone by.
    pub fn capture(&self, name: &str, byte: u32, derive: impl FnOnce(Sig<'m>) -> Sig<'m>) -> Reg<'m> {
        let value = derive(self.live(8 * byte, 16));
        let register = self.m.state(name, value.width());
        register.set_if(self.awaits(8 * byte), value);
        register
    }

    /// Registers that keep any run of bits once it has gone by, and become 0 on `clear`.
    pub fn capture_bits(&self, name: &str, first_bit: u32, bits: u32, clear: Sig<'m>) -> Sig<'m> {
        let (m, end) = (self.m, first_bit + bits);
        let lanes = first_bit / self.lane_bits()..end.div_ceil(self.lane_bits());
        let whole = lanes.len() == 1;
        let piece = |(index, lane): (usize, u32)| {
            let (from, to) = (first_bit.max(lane * self.lane_bits()), end.min((lane + 1) * self.lane_bits()));
            let name = if whole { name.to_owned() } else { format!("{name}_part{index}") };
            let register = m.state(&name, to - from);
            register.set_if(self.awaits(from), self.live(from, to - from));
            register.set_if(clear, 0);
            register
        };
        let pieces: Vec<_> = lanes.rev().enumerate().map(piece).collect();
        m.concat(pieces)
    }
}
