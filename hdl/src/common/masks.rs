//! Masks, one-hot choices, equal parts and byte order.

use roce_spec::geometry::bits_for;
use roce_verilog::Sig;

/// The same bytes in the opposite order: a field as a number, or a number as it goes on the wire.
pub(crate) fn swapped(value: Sig<'_>) -> Sig<'_> {
    value.module().concat((0..value.width() / 8).rev().map(|byte| value.slice(8 * byte, 8)))
}

/// A mask of `count` bits with only bit `index` set.
pub(crate) fn one_hot(index: Sig<'_>, count: usize) -> Sig<'_> {
    index.module().concat((0..count as u64).map(|bit| index.eq(bit)))
}

/// The number of the one bit that is set in a mask, or 0.
pub(crate) fn number_of(mask: Sig<'_>) -> Sig<'_> {
    let (m, count) = (mask.module(), mask.width());
    chosen(mask, (0..count).map(|index| m.lit(bits_for(count - 1), index.into())))
}

/// A mask's bits, lowest first.
pub(crate) fn bits(mask: Sig<'_>) -> impl Iterator<Item = Sig<'_>> {
    (0..mask.width()).map(move |bit| mask.bit(bit))
}

/// A mask with only the lowest set bit of `mask`.
pub(crate) fn lowest_set(mask: Sig<'_>) -> Sig<'_> {
    let first = |bit| if bit == 0 { mask.bit(0) } else { mask.bit(bit) & mask.slice(0, bit).is_zero() };
    mask.module().concat((0..mask.width()).map(first))
}

/// The value that a one-hot mask chooses, or 0.
pub(crate) fn chosen<'m>(mask: Sig<'m>, values: impl IntoIterator<Item: Into<Sig<'m>>>) -> Sig<'m> {
    mask.module().or_all(bits(mask).zip(values).map(|(bit, value)| value.into().gate(bit)))
}

/// The number of the lowest set bit of a mask of 2, 4, 8 or more bits.
pub(crate) fn first_set(mask: Sig<'_>) -> Sig<'_> {
    let half = mask.width() / 2;
    let (low, high) = (mask.slice(0, half), mask.slice(half, half));
    if half == 1 { !low } else { mask.module().concat([low.any().mux(first_set(low), first_set(high)), low.is_zero()]) }
}

/// How many bits of a mask are set, in `width` bits.
pub(crate) fn count_ones(mask: Sig<'_>, width: u32) -> Sig<'_> {
    let half = mask.width() / 2;
    if half == 0 {
        return mask.resize(width);
    }
    count_ones(mask.slice(0, half), width) + count_ones(mask.slice(half, mask.width() - half), width)
}

/// Equal parts of a value, the lowest first.
pub(crate) fn parts(all: Sig<'_>, count: usize) -> Vec<Sig<'_>> {
    let width = all.width() / count as u32;
    (0..count as u32).map(|part| all.slice(part * width, width)).collect()
}

/// The first of the `wanted` after the `last`, wrapping around. `last` and the result are one-hot.
pub(crate) fn round_robin<'m>(wanted: Sig<'m>, last: Sig<'m>) -> Sig<'m> {
    let (m, count) = (wanted.module(), wanted.width());
    let after = |last: u32| {
        let order: Vec<_> = (1..=count).map(|step| (last + step) % count).collect();
        m.concat((0..count).map(|own| {
            let earlier = order.iter().take_while(|&&other| other != own);
            earlier.fold(wanted.bit(own), |wins, &other| wins & !wanted.bit(other))
        }))
    };
    chosen(last, (0..count).map(after))
}
