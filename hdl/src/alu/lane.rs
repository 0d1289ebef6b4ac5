//! The two lanes of a 32-bit word, and how elements enter and leave them.
//!
//! The upper lane takes int32, fp32 and the upper 16-bit float, and the lower lane the other 16-bit float. An fp16
//! keeps its exponent's bias inside a lane. That scales every value by one power of two, which changes no rounding,
//! because sums in fp16's subnormal range are exact. So neither way needs a shifter.

use roce_spec::reduction::{Alu, Element, Operator};
use roce_verilog::Sig;

use super::Total;

/// The field widths of a float. The sign is above them.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Format {
    pub exponent: u32,
    pub fraction: u32,
}

impl Format {
    fn of(element: Element) -> Self {
        match element {
            Element::Int32 | Element::Fp32 => Self { exponent: 8, fraction: 23 },
            Element::Fp16 => Self { exponent: 5, fraction: 10 },
            Element::Bf16 => Self { exponent: 8, fraction: 7 },
        }
    }

    pub fn magnitude_bits(self) -> u32 {
        self.exponent + self.fraction
    }

    /// The sign, the exponent and the fraction.
    pub fn split(self, value: Sig<'_>) -> (Sig<'_>, Sig<'_>, Sig<'_>) {
        (value.bit(self.magnitude_bits()), value.slice(self.fraction, self.exponent), value.slice(0, self.fraction))
    }

    pub fn is_nan(self, value: Sig<'_>) -> Sig<'_> {
        let (_, exponent, fraction) = self.split(value);
        exponent.all() & fraction.any()
    }
}

/// Which type is being combined. A type that the design leaves out is a constant 0.
#[derive(Clone, Copy)]
pub(super) struct Kind<'m>([Sig<'m>; Element::ALL.len()]);

impl<'m> Kind<'m> {
    pub fn decode(elements: &[Element], code: Sig<'m>) -> Self {
        Self(Element::ALL.map(|element| match elements.contains(&element) {
            false => code.module().zero(1),
            true if elements.iter().all(|&other| other == element) => code.module().ones(1),
            true => code.eq(element as u64),
        }))
    }

    pub fn is(self, element: Element) -> Sig<'m> {
        self.0[element as usize]
    }

    pub fn is_half(self) -> Sig<'m> {
        self.is(Element::Fp16) | self.is(Element::Bf16)
    }
}

pub(super) struct Lane {
    upper: bool,
    elements: Vec<Element>,
    /// What operands and totals are held in.
    pub format: Format,
    /// The lane has one adder and only 16-bit floats. Rounding their sum to fp32 first would change nothing, so the
    /// adder is only as wide as they are, and leaves a guard bit and a sticky bit for the one rounding.
    pub unrounded: bool,
}

impl Lane {
    /// The upper lane, and the lower one if it is needed.
    pub fn of(shape: &Alu) -> Vec<Self> {
        let lane = |upper: bool| {
            let is_here = |element: &Element| shape.elements.contains(element) && (upper || element.bytes() == 2);
            let elements: Vec<_> = Element::ALL.into_iter().filter(is_here).collect();
            let widest = |field: fn(Format) -> u32| elements.iter().map(|&element| field(Format::of(element))).max();
            let unrounded = shape.workers <= 2 && elements.iter().all(|element| element.bytes() == 2);
            // A total of fp16s may pass fp16's range and come back, which one more bit of exponent allows for.
            let exponent = widest(|format| format.exponent)?.max(Format::of(Element::Fp16).exponent + 1);
            let fraction =
                if unrounded { widest(|format| format.fraction)? } else { Format::of(Element::Fp32).fraction };
            Some(Self { upper, elements, format: Format { exponent, fraction }, unrounded })
        };
        [true, false].into_iter().filter_map(lane).collect()
    }

    pub fn name(&self) -> &'static str {
        if self.upper { "upper" } else { "lower" }
    }

    pub fn has(&self, element: Element) -> bool {
        self.elements.contains(&element)
    }

    pub fn has_floats(&self) -> bool {
        self.elements.iter().any(|element| element.is_float())
    }

    pub fn operators(&self) -> impl Iterator<Item = Operator> {
        Operator::ALL.into_iter().filter(|operator| self.elements.iter().any(|&element| operator.takes(element)))
    }

    /// This lane's element of `word`, in the lane's format.
    pub fn widen<'m>(&self, word: Sig<'m>, kind: Kind<'m>) -> Sig<'m> {
        let m = word.module();
        let half = word.slice(if self.upper { 16 } else { 0 }, 16);
        let from = |element| {
            let own = Format::of(element);
            let (sign, exponent, fraction) = own.split(half);
            let special = exponent.all().repeat(self.format.exponent) << own.exponent;
            let fraction = fraction.resize(self.format.fraction) << (self.format.fraction - own.fraction);
            m.concat([fraction, exponent.resize(self.format.exponent) | special, sign])
        };
        let plain = match (self.elements[0].bytes(), self.has(Element::Bf16)) {
            // A bf16 is the top of an fp32.
            (4, _) => m.concat([word.slice(0, 16).gate(!kind.is_half()), half]),
            (_, true) => from(Element::Bf16),
            (_, false) => return from(Element::Fp16),
        };
        if self.has(Element::Fp16) { kind.is(Element::Fp16).mux(from(Element::Fp16), plain) } else { plain }
    }

    /// The total in its own type: this lane's 16 bits of the result, and the 16 below them if it has 32-bit types.
    pub fn narrow<'m>(&self, word: u32, total: Total<'m>, kind: Kind<'m>) -> (Sig<'m>, Option<Sig<'m>>) {
        let m = total.value.module();
        let name = |part: &str| format!("word{word}_{}_{part}", self.name());
        let format = Format { fraction: total.value.width() - 1 - self.format.exponent, ..self.format };
        let (sign, exponent, fraction) = format.split(total.value);
        // The 15 bits that a type keeps, and whether the rest rounds them up.
        let cut = |element| {
            let own = Format::of(element);
            let lost = format.fraction - own.fraction;
            let kept = m.concat([fraction.slice(lost, own.fraction), exponent.resize(own.exponent)]);
            let padded = m.concat([m.zero(2), fraction]);
            (kept, kind.is(element) & padded.bit(lost + 1) & (kept.bit(0) | padded.slice(0, lost + 1).any()))
        };
        let only_fp16 = self.elements == [Element::Fp16];
        let (mut kept, mut up) = cut(if only_fp16 { Element::Fp16 } else { Element::Bf16 });
        let mut overflow = m.zero(1);
        let fp16 = Format::of(Element::Fp16);
        if self.has(Element::Fp16) {
            let (own_kept, own_up) = cut(Element::Fp16);
            (kept, up) = (kind.is(Element::Fp16).mux(own_kept, kept), up | own_up);
            overflow =
                kind.is(Element::Fp16) & (exponent.resize(fp16.exponent).all() | (exponent >> fp16.exponent).any());
        }
        let rounded = m.wire(&name("rounded"), kept + up.resize(15));
        let nan_of = |element: Element| m.lit(15, element.canonical_nan().unwrap_or_default().into());
        let nan = kind.is(Element::Fp16).mux(nan_of(Element::Fp16), nan_of(Element::Bf16));
        let infinity = m.ones(15) << fp16.fraction;
        let magnitude = total.nan.mux(nan, overflow.mux(infinity, rounded));
        let below = (self.elements[0].bytes() == 4).then(|| total.value.slice(0, 16).gate(!total.nan));
        (m.wire(&name("half"), m.concat([magnitude, sign & !total.nan])), below)
    }
}
