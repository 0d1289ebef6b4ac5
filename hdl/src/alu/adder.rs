//! The float adder, in five cycles after the combiner's: align, add, count, normalise and round.
//!
//! Without `add`, any bits in `first` come out unchanged, as a normal number to which nothing is added. So integers,
//! minima, maxima and infinities need no path of their own.

use roce_spec::geometry::bits_for;
use roce_verilog::{Module, Sig};

use super::lane::Lane;

const DOC: &str = "Adds or subtracts the magnitude `second`, which is not the greater, to or from `first`, in five \
    cycles. Without `add` it passes `first` on.";

/// What it takes from the combiner.
pub(super) const INPUTS: [&str; 7] =
    ["first", "second", "add", "subtract", "first_subnormal", "second_subnormal", "nan"];

pub(super) fn adder(lane: &Lane) -> Module {
    let m = Module::new(&format!("alu_{}_adder", lane.name()), DOC);
    let format = lane.format;
    let (exponent_bits, fraction_bits) = (format.exponent, format.fraction);
    let (sign, exponent, fraction) = format.split(m.input("first", format.magnitude_bits() + 1));
    let (_, other_exponent, other_fraction) =
        format.split(m.input("second", format.magnitude_bits()).resize(format.magnitude_bits() + 1));
    let [_, _, flags @ ..] = INPUTS;
    let [add, subtract, subnormal, other_subnormal, nan] = flags.map(|name| m.input(name, 1));
    let shift_bits = bits_for(fraction_bits + 3);

    m.comment("Align, keeping a guard, a round and a sticky bit. Nothing is added to an infinity, or from far below.");
    let scale = m.wire("scale", exponent | subnormal.resize(exponent_bits));
    let distance = m.wire("distance", scale - (other_exponent | other_subnormal.resize(exponent_bits)));
    let counts = m.wire("counts", add & !exponent.all() & (distance >> shift_bits).is_zero());
    let aligned = align(m.concat([m.zero(2), other_fraction, !other_subnormal]), distance.resize(shift_bits));
    let addend = m.flop("addend", (aligned ^ subtract.repeat(aligned.width())).gate(counts));
    let negated = m.flop("negated", subtract & counts);
    let significand = m.flop("significand", m.concat([fraction, !subnormal]));
    let nan = m.delay("nan", nan | (subtract & other_exponent.all()), 5);

    m.comment("Add. The lowest bit only carries the 1 of a negation in.");
    let sum = m.concat([m.ones(1), m.zero(3), significand, m.zero(1)]) + m.concat([negated, addend, negated]);
    let sum = m.flop("sum", sum.slice(1, fraction_bits + 5));
    let scale = m.delay("scale", scale, 2);

    m.comment("Count the places to shift by: 0 after a carry, and no more than leaves a subnormal.");
    let leading = sum.slice(2, fraction_bits + 3);
    let zeros = m.wire("zeros", leading_zeros(leading));
    let low_scale = scale.resize(shift_bits);
    let limited = m.delay("add", add, 2) & (scale >> shift_bits).is_zero() & less(low_scale, zeros);
    let places = m.flop("places", limited.mux(low_scale, zeros));
    let zero = m.flop("zero", leading.is_zero());
    let overflow = m.flop("overflow", sum.bit(fraction_bits + 4) & scale.slice(1, exponent_bits - 1).all());
    let (sum, scale) = (m.flop("counted_sum", sum), m.flop("counted_scale", scale));

    m.comment("Normalise. Equal magnitudes cancel to +0.");
    let shifted = (0..shift_bits).rev().fold(sum, |value, bit| places.bit(bit).mux(value << (1 << bit), value));
    let shifted = m.wire("shifted", shifted);
    let hidden = m.flop("hidden", shifted.bit(fraction_bits + 4));
    let below = m.concat([shifted.slice(0, 3).any(), shifted.slice(3, fraction_bits + 1)]);
    let below = m.flop("below", below.gate(!overflow));
    let field = m.flop("field", (scale - places.resize(exponent_bits)).gate(!zero));
    let cancelled = zero & m.delay("negated", negated, 2);
    let sign = m.flop("final_sign", m.delay("sign", sign, 3) & !cancelled);

    m.comment("The hidden bit completes the exponent, and so does a carry out of rounding to nearest even.");
    let magnitude = if lane.unrounded {
        m.concat([below, field + hidden.resize(exponent_bits)])
    } else {
        let up = below.bit(1) & (below.bit(0) | below.bit(2));
        let increment = m.concat([up.resize(fraction_bits), hidden.resize(exponent_bits)]);
        m.concat([below.slice(2, fraction_bits), field]) + increment
    };
    m.output("total", m.flop("packed", m.concat([magnitude, sign])));
    m.output("total_nan", nan);
    m
}

/// `value` shifted right, above a bit that says whether anything but zeros fell out.
fn align<'m>(value: Sig<'m>, distance: Sig<'m>) -> Sig<'m> {
    let m = value.module();
    let (value, sticky) = (0..distance.width()).rev().fold((value, m.zero(1)), |(value, sticky), bit| {
        let (step, taken) = (1 << bit, distance.bit(bit));
        let lost = taken & value.resize(step).any();
        (m.wire(&format!("aligned_by_{step}"), taken.mux(value >> step, value)), sticky | lost)
    });
    m.concat([sticky, value])
}

/// The number of zeros above the highest 1. With no 1 it is at least the width.
fn leading_zeros(value: Sig<'_>) -> Sig<'_> {
    fn count(value: Sig<'_>) -> Sig<'_> {
        let half = value.width() / 2;
        let (low, high) = (value.slice(0, half), value.slice(half, half));
        if half == 1 { !high } else { value.module().concat([high.any().mux(count(high), count(low)), high.is_zero()]) }
    }
    let width = 1 << bits_for(value.width());
    count(value.resize(width) << (width - value.width()))
}

/// `a < b` in gates, which for a few bits is smaller and quicker than a carry chain.
fn less<'m>(a: Sig<'m>, b: Sig<'m>) -> Sig<'m> {
    (0..a.width()).fold(a.module().zero(1), |below, bit| (a.bit(bit) ^ b.bit(bit)).mux(b.bit(bit), below))
}
