//! Drives the streams and links. Each port keeps one traffic profile for a while, so that queues fill, pauses last and
//! FIFOs overflow, which even noise would never bring about.

use super::frames::{self, FrameMix, Frames};
use super::workers::Workers;
use super::{Random, pick};
use rand::Rng;
use roce_model::pins::{Beat, Inputs, Outputs, low_bits};
use roce_spec::design::Design;
use roce_spec::geometry::Geometry;
use roce_spec::geometry::PortMask;
use roce_spec::wire::MIN_FRAME_BYTES;

pub(super) struct Traffic<'a> {
    geometry: &'a Geometry,
    frames: Frames<'a>,
    senders: Vec<Sender>,
    workers: Option<Workers<'a>>,
    /// The chance that a frame is a worker's.
    from_workers: f64,
    cycles_in_phase: u32,
    /// Frames whose last beat has been driven.
    pub frames_sent: u64,
}

#[derive(Default)]
struct Sender {
    profile: Option<TrafficProfile>,
    frame: Vec<u8>,
    beat: usize,
}

/// Each number is a chance: in a cycle, or for a frame.
#[derive(Clone, Copy)]
struct TrafficProfile {
    frame_mix: FrameMix,
    lengths: Lengths,
    begin: f64,
    gap: f64,
    stall: f64,
    fault: f64,
    pause: f64,
    most_quanta: u16,
    link_falls: f64,
}

#[derive(Clone, Copy)]
enum Lengths {
    Shortest,
    Short,
    AroundCells,
    Any,
    Longest,
}

impl<'a> Traffic<'a> {
    pub fn new(design: &'a Design) -> Self {
        let senders = (0..design.ports()).map(|_| Sender::default()).collect();
        let (geometry, frames, workers) = (design.geometry(), Frames::new(design), Workers::new(design));
        Self { geometry, frames, senders, workers, from_workers: 0.0, cycles_in_phase: 0, frames_sent: 0 }
    }

    pub fn is_within_frame(&self) -> bool {
        self.senders.iter().any(|sender| !sender.frame.is_empty())
    }

    /// Sets this cycle's streams and links. Unless `begin_more`, it only finishes the frames that it has begun.
    pub fn drive(&mut self, random: &mut Random, begin_more: bool, inputs: &mut Inputs) {
        if self.cycles_in_phase == 0 {
            self.begin_phase(random);
        }
        self.cycles_in_phase -= 1;
        inputs.tx_ready = 0;
        for (port, (sender, beat)) in self.senders.iter_mut().zip(&mut inputs.rx).enumerate() {
            let Some(profile) = sender.profile else { continue };
            inputs.tx_ready |= PortMask::from(!random.random_bool(profile.stall)) << port;
            let is_up = inputs.link_up >> port & 1 == 1;
            inputs.link_up ^= PortMask::from(random.random_bool(if is_up { profile.link_falls } else { 0.02 })) << port;
            if sender.frame.is_empty() && begin_more && random.random_bool(profile.begin) {
                let workers = self.workers.as_mut().filter(|_| random.random_bool(self.from_workers));
                let from_worker = workers.and_then(|workers| workers.frame(random, port));
                sender.frame = from_worker.unwrap_or_else(|| profile.frame(random, self.geometry, &self.frames));
            }
            *beat = sender.next_beat(random, &profile, self.geometry.beat_bytes as usize);
            self.frames_sent += u64::from(beat.valid && beat.last);
        }
    }

    pub fn listen(&mut self, random: &mut Random, outputs: &Outputs, inputs: &Inputs) {
        self.workers.iter_mut().for_each(|workers| workers.listen(random, outputs, inputs.tx_ready));
    }

    fn begin_phase(&mut self, random: &mut Random) {
        let ports = self.senders.len();
        self.cycles_in_phase = random.random_range(100..1500 + 2 * self.geometry.beats(self.geometry.mtu_bytes));
        // The highest frame rate on all ports at once, which their own profiles would hardly ever meet.
        let is_saturated = random.random_ratio(1, 16);
        self.from_workers = if is_saturated { 0.0 } else { pick(random, &[0.1, 0.5, 0.9, 1.0, 1.0]) };
        let target = random.random_bool(0.6).then(|| random.random_range(0..ports));
        let dscp = pick(random, &[None, None, Some(0), Some(26), Some(26)]);
        for (port, sender) in self.senders.iter_mut().enumerate() {
            use Lengths::*;
            let [routed, own_header, directed_share] = [0; 3].map(|_| pick(random, &[0.0, 0.3, 0.9f64]));
            let profile = TrafficProfile {
                frame_mix: FrameMix {
                    port,
                    target,
                    dscp,
                    routed,
                    own_header,
                    directed_share: directed_share.max(routed),
                },
                lengths: pick(random, &[Shortest, Shortest, Short, Short, AroundCells, AroundCells, Any, Longest]),
                begin: pick(random, &[0.0, 0.01, 0.1, 1.0, 1.0]),
                gap: pick(random, &[0.0, 0.0, 0.0, 0.1, 0.5]),
                stall: pick(random, &[0.0, 0.0, 0.0, 0.3, 0.8, 1.0]),
                fault: pick(random, &[0.0, 0.0, 0.02, 0.3]),
                pause: pick(random, &[0.0, 0.0, 0.03, 0.5]),
                most_quanta: pick(random, &[2, 20, 20, 200, u16::MAX]),
                link_falls: pick(random, &[0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.002]),
            };
            let saturated =
                TrafficProfile { lengths: Shortest, begin: 1.0, gap: 0.0, fault: 0.0, pause: 0.0, ..profile };
            sender.profile = Some(if is_saturated { saturated } else { profile });
        }
    }
}

impl TrafficProfile {
    fn frame(&self, random: &mut Random, geometry: &Geometry, frames: &Frames) -> Vec<u8> {
        if random.random_bool(self.pause) {
            return frames::pause(random, self.most_quanta);
        }
        let (least, most) = (MIN_FRAME_BYTES, geometry.mtu_bytes);
        let length = if random.random_bool(self.fault) {
            let runt = random.random_range(1..least);
            pick(random, &[1, runt, runt, runt, runt, least - 1, most + 1, most + 1 + 20 * runt])
        } else {
            let legal = match self.lengths {
                Lengths::Shortest => least + random.random_range(0..6),
                Lengths::Short => random.random_range(least..300),
                Lengths::AroundCells => geometry.cell_bytes * random.random_range(1..4) + random.random_range(0..3) - 1,
                Lengths::Any => random.random_range(least..=most),
                Lengths::Longest => most - random.random_range(0..3),
            };
            legal.clamp(least, most)
        };
        frames.data(random, self.frame_mix, length as usize)
    }
}

impl Sender {
    /// What the switch must ignore is noise: a whole beat that is not valid, and the bytes past a frame's end.
    fn next_beat(&mut self, random: &mut Random, profile: &TrafficProfile, beat_bytes: usize) -> Beat {
        let keep = random.random::<u64>() & low_bits(beat_bytes);
        let mut beat = Beat { keep, last: random.random(), user: random.random(), ..Beat::IDLE };
        random.fill(&mut beat.data[..beat_bytes]);
        if self.frame.is_empty() || random.random_bool(profile.gap) {
            return beat;
        }
        let real = Beat::of(&self.frame, self.beat, beat_bytes);
        beat.data[..real.bytes().len()].copy_from_slice(real.bytes());
        let is_malformed = random.random_bool(profile.fault / if real.last { 4.0 } else { 400.0 });
        (beat.valid, beat.last, beat.keep) = (true, real.last, if is_malformed { keep } else { real.keep });
        self.beat += 1;
        if real.last {
            beat.user = random.random_bool(profile.fault / 2.0);
            (self.frame, self.beat) = (Vec::new(), 0);
        }
        beat
    }
}
