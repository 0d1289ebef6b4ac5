//! Checks the IPv4 header checksum as the header goes by.

use roce_spec::headers::Field;
use roce_verilog::Sig;

use super::network::Payload;
use super::outputs::Outputs;
use super::stage::{Place, Stage};

/// Enough for the 30 half words of the longest header.
const SUM_BITS: u32 = 21;
/// Every IPv4 header ends within the first 2 to this power bytes of its frame.
const REACH_BITS: u32 = 7;

/// Delivers `ipv4.checksum_ok`. The header's `start` and its `payload` keep step with `stage`.
pub fn check<'m>(stage: &Stage<'m>, start: Place<'m>, payload: &Payload<'m>, outputs: &Outputs<'m>) {
    let m = stage.m;
    m.comment("The IPv4 header checksum.");
    let sum = m.state("ipv4_sum", SUM_BITS);
    let halves = halves_between(stage, start, payload.place);
    sum.set_if(stage.valid, halves.into_iter().fold(sum.gate(!stage.first), |sum, half| sum + half.resize(SUM_BITS)));
    let whole = m.flop("ipv4_is_whole", payload.ip & !payload.ipv6 & stage.holds(payload.place, 0));
    // The carries and the low half add up to all ones just when each is the other's complement.
    let ok = whole & sum.slice(0, 16).eq(!sum.slice(16, SUM_BITS - 16).resize(16));
    outputs.value(Field::Ipv4ChecksumOk, outputs.carry("ipv4_sums_right", ok, stage.index + 1));
}

/// The beat's half words, with 0 for those outside the header that starts at `start` and ends at `end`.
fn halves_between<'m>(stage: &Stage<'m>, start: Place<'m>, end: Place<'m>) -> Vec<Sig<'m>> {
    let m = stage.m;
    let passed = m.wire("ipv4_passed", stage.passed.gate(!stage.first).resize(stage.passed.width().max(REACH_BITS)));
    let near = (passed >> REACH_BITS).is_zero();
    let beat_bits = stage.beat_bytes().ilog2();
    let beat_start = (passed.resize(REACH_BITS) >> beat_bits) << beat_bits;
    // A header starts in the second half of the word at its place.
    let [start, end] = [start, end].map(|place| m.concat([m.ones(1), place.words.resize(REACH_BITS - 2)]));
    let halves = stage.lanes.iter().flat_map(|lane| (0..lane.width() / 16).rev().map(|half| lane.slice(16 * half, 16)));
    let inside = |(index, half): (u64, Sig<'m>)| {
        let number = beat_start.slice(1, REACH_BITS - 1) | index;
        half.gate(m.wire(&format!("ipv4_has_half{index}"), near & number.ge(start) & number.lt(end)))
    };
    (0..).zip(halves).map(inside).collect()
}
