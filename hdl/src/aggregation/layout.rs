//! Where a dword lies in a beat, a beat in a slot, and a slot among the groups and the ALUs.

use super::settings::storage;
use crate::common::{chosen, one_hot, parts};
use roce_spec::geometry::{Geometry, bits_for};
use roce_verilog::Sig;
use std::ops::Range;

/// The dwords in a beat.
pub(super) fn lanes(geometry: &Geometry) -> u32 {
    geometry.beat_bytes / 4
}

/// The width of a beat's number in a frame of the engine.
pub(super) fn beat_bits(geometry: &Geometry) -> u32 {
    bits_for((1u32 << storage(geometry).end_bits()) / lanes(geometry))
}

/// The width of a beat's place in a slot. Beat N of a frame lies at N modulo the slot's size.
pub(super) fn slot_beat_bits(geometry: &Geometry) -> u32 {
    (storage(geometry).slot_bytes / geometry.beat_bytes).ilog2()
}

/// The number of the dword in a lane of the beat with this number, in `width` bits.
pub(super) fn dword_number<'m>(geometry: &Geometry, beat: Sig<'m>, lane: u32, width: u32) -> Sig<'m> {
    (beat.resize(width) << lanes(geometry).ilog2()) | u64::from(lane)
}

/// The part of `all` that belongs to a group, given one-hot.
pub(super) fn of_group<'m>(group: Sig<'m>, all: Sig<'m>) -> Sig<'m> {
    chosen(group, parts(all, group.width() as usize))
}

/// The parts of `all` that belong to a range of groups.
pub(super) fn of_groups<'m>(geometry: &Geometry, groups: &Range<usize>, all: Sig<'m>) -> Sig<'m> {
    let width = all.width() / storage(geometry).groups as u32;
    all.slice(groups.start as u32 * width, groups.len() as u32 * width)
}

/// A bit for each ALU, set for the one that has a slot. The slot's number there is the low bits of this one.
pub(super) fn alu_of<'m>(geometry: &Geometry, slot: Sig<'m>) -> Sig<'m> {
    let storage = storage(geometry);
    match storage.alus().len() {
        1 => slot.module().ones(1),
        alus => one_hot(slot >> (storage.groups_per_alu as u32 * storage.slots).ilog2(), alus),
    }
}

/// The number of a PSN's slot among those of all groups.
pub(super) fn slot_number<'m>(geometry: &Geometry, group: Sig<'m>, psn: Sig<'m>) -> Sig<'m> {
    let (m, storage) = (group.module(), storage(geometry));
    let first = chosen(
        group,
        (0..).map(|group| m.lit(storage.slot_bits(), group * u128::from(storage.slots))).take(storage.groups),
    );
    first | psn.resize(storage.slots.ilog2()).resize(storage.slot_bits())
}
