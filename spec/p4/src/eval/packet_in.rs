//! `packet_in`. The parser's position is one of a few constants, so a field is a multiplexer of fixed bits of the frame.

use super::Evaluator;
use super::calls::Bound;
use super::types::{INDEX_BITS, LENGTH_BITS, Type};
use super::value::{Data, Value};
use crate::error::Result;
use crate::pipeline::{FRAME_BYTES, Source};
use crate::sources::Span;
use crate::syntax::ast::RecordKind;
use roce_dataflow::{Graph, Wire};
use std::collections::{BTreeMap, BTreeSet};

/// How far a path has parsed.
#[derive(Clone)]
pub(super) struct Cursor {
    /// Each offset that it can be at, with the condition. Exactly one holds.
    offsets: BTreeMap<u32, Wire>,
    /// The headers that may have been extracted, by slot.
    pub extracted: BTreeMap<usize, Extracted>,
    /// The bytes passed that are in none of those.
    pub skipped: Wire,
}

#[derive(Clone)]
pub(super) struct Extracted {
    pub offset: Wire,
    /// As the frame has it, or zeros.
    pub header: Data,
}

impl Cursor {
    pub fn new(g: &Graph) -> Self {
        Self { offsets: [(0, g.flag(true))].into(), extracted: BTreeMap::new(), skipped: g.constant(LENGTH_BITS, 0) }
    }

    pub fn size(&self) -> usize {
        self.offsets.len() + self.extracted.values().map(|it| it.header.wires.len()).sum::<usize>()
    }

    fn offset(&self, g: &Graph) -> Wire {
        g.one_of(&Vec::from_iter(
            self.offsets.iter().map(|(&offset, &is_at)| (is_at, g.constant(LENGTH_BITS, offset.into()))),
        ))
    }

    /// Makes the same multiplexers as the store's, so a field that nothing has written is the same wire in both.
    pub fn join(g: &Graph, cursors: &[(Wire, &Self)]) -> Self {
        let joined = |value: &dyn Fn(&Self) -> Option<Wire>| {
            g.one_of(&Vec::from_iter(
                cursors.iter().filter_map(|&(condition, cursor)| Some((condition, value(cursor)?))),
            ))
        };
        let offsets: BTreeSet<u32> = cursors.iter().flat_map(|(_, cursor)| cursor.offsets.keys().copied()).collect();
        let is_at = |offset| (offset, joined(&|it| Some(it.offsets.get(&offset).copied().unwrap_or(g.flag(false)))));
        let headers: BTreeMap<_, _> = cursors.iter().flat_map(|(_, cursor)| &cursor.extracted).collect();
        let extracted = |(&slot, Extracted { header, .. }): (&usize, &Extracted)| {
            let wire = |index: usize| {
                let zero = g.constant(g.bits(header.wires[index]), 0);
                joined(&|it| Some(it.extracted.get(&slot).map_or(zero, |own| own.header.wires[index])))
            };
            let header = Data { ty: header.ty.clone(), wires: (0..header.wires.len()).map(wire).collect() };
            (slot, Extracted { offset: joined(&|it| Some(it.extracted.get(&slot)?.offset)), header })
        };
        Self {
            offsets: offsets.into_iter().map(is_at).collect(),
            extracted: headers.into_iter().map(extracted).collect(),
            skipped: joined(&|it| Some(it.skipped)),
        }
    }
}

/// The bytes that a header takes, or 0 if it is invalid.
pub(super) fn header_bytes(g: &Graph, Data { ty, wires }: &Data) -> Wire {
    let mut bytes = g.constant(LENGTH_BITS, (ty.packet_bits().0 / 8).into());
    ty.visit(0, &mut |part, offset| {
        if matches!(part, Type::Varbit(_)) {
            bytes = g.add(bytes, wires[offset + 1]);
        }
    });
    g.gate(wires[0], bytes)
}

/// Frames have whole bytes.
pub(super) fn check_alignment(ty: &Type, at: Span) -> Result<()> {
    let (mut bits, mut is_aligned) = (0, true);
    ty.visit(0, &mut |part, _| match *part {
        Type::Varbit(most) => is_aligned &= bits % 8 == 0 && most % 8 == 0,
        _ => bits += part.scalar_bits().unwrap_or(0),
    });
    if is_aligned && bits % 8 == 0 {
        return Ok(());
    }
    at.fail(
        format!("`{ty}` is not whole bytes"),
        "add padding, so that it ends on a byte and any `varbit` starts on one",
    )
}

impl<'a> Evaluator<'a, '_> {
    pub(super) fn packet_in(
        &mut self,
        method: &str,
        bound: &[Bound<'a>],
        result: &Type,
        at: Span,
    ) -> Result<Value<'a>> {
        self.check_in_parser(method, at)?;
        let size = |bound: &Bound<'a>| self.number(bound.value.clone(), bound.at);
        match (method, bound) {
            ("length", _) => return Ok(Value::scalar(Type::Bits(32), self.length())),
            ("lookahead", _) => return self.look_ahead(result, at).map(Value::Data),
            ("advance", [bits]) => {
                let bytes = self.whole_bytes(size(bits)?);
                self.require(bytes);
                self.advance(bytes, u32::MAX, at)?;
                self.note_consumed(None, self.g.resize(bytes, LENGTH_BITS));
            }
            (_, [header, rest @ ..]) => self.extract(header, rest.first().map(size).transpose()?)?,
            _ => unreachable!("core.p4 declares no other method"),
        }
        Ok(Value::Void)
    }

    pub(super) fn length(&mut self) -> Wire {
        let (shortest, longest) = (self.target.shortest_frame_bytes, self.target.longest_frame_bytes);
        self.bounded_input(Source::Length, 32, shortest.into(), longest.into())
    }

    fn cursor(&mut self) -> &mut Cursor {
        self.path.cursor.as_mut().expect("the parser is running")
    }

    fn whole_bytes(&mut self, bits: Wire) -> Wire {
        let g = self.g;
        self.reject_if(g.not(g.is(g.resize(bits, 3), 0)), "ParserInvalidArgument");
        g.shift_right_by(bits, 3, g.flag(false))
    }

    /// Rejects the frames that do not have so many more bytes.
    fn require(&mut self, bytes: Wire) {
        let (g, length) = (self.g, self.length());
        let end = g.sum(&[self.cursor().offset(g), bytes], 32);
        self.parser.needs.push((self.guard(), end));
        self.reject_if(g.less(length, end), "PacketTooShort");
    }

    /// By a number of bytes that is at most `most`.
    fn advance(&mut self, bytes: Wire, most: u32, at: Span) -> Result<()> {
        let (g, longest) = (self.g, self.target.longest_frame_bytes);
        let mut conditions = BTreeMap::<u32, Vec<Wire>>::new();
        for step in 0..=g.range(bytes).1.min(most.min(longest).into()) as u32 {
            let is_step = g.is(bytes, step.into());
            if g.value(is_step) != Some(0) {
                for (&offset, &is_at) in &self.cursor().offsets {
                    conditions.entry(offset + step).or_default().push(g.and(is_at, is_step));
                }
                self.spend(conditions.len());
                self.check_limits(at)?;
            }
        }
        if !conditions.is_empty() {
            self.cursor().offsets = conditions.into_iter().map(|(offset, ways)| (offset, g.any(&ways))).collect();
        }
        Ok(())
    }

    /// The bits that start so far beyond the cursor.
    fn peek(&mut self, skipped: u32, bits: u32, at: Span) -> Result<Wire> {
        let (g, frame) = (self.g, self.input(Source::Frame, 8 * FRAME_BYTES));
        if !self.is_reached() {
            return Ok(g.constant(bits, 0));
        }
        let choice = |(&offset, &is_at): (&u32, &Wire)| {
            Some((is_at, g.slice(frame, (8 * FRAME_BYTES).checked_sub(8 * offset + skipped + bits)?, bits)))
        };
        let Some(choices) = self.cursor().offsets.iter().map(choice).collect::<Option<Vec<_>>>() else {
            let help = "use smaller stacks and `varbit`s, and bound each loop by a stack";
            return at
                .fail(format!("the parser can get past byte {FRAME_BYTES} here, which is as far as it sees"), help);
        };
        self.spend(choices.len() * choices.len() / 4);
        self.check_limits(at).map(|()| g.one_of(&choices))
    }

    fn look_ahead(&mut self, ty: &Type, at: Span) -> Result<Data> {
        let ((fewest, most), mut is_plain) = (ty.packet_bits(), ty.is_data());
        ty.visit(0, &mut |part, _| {
            is_plain &= !part.is(RecordKind::Union) && !matches!(part, Type::Stack(..) | Type::Error | Type::Enum(_))
        });
        if fewest != most || !is_plain {
            return at.fail(
                format!("`lookahead` cannot give a `{ty}`"),
                "name a type of fixed size, as in `lookahead<bit<8>>()`",
            );
        }
        self.require(self.g.constant(32, most.div_ceil(8).into()));
        self.take(ty, None, at).map(|(data, _)| data)
    }

    /// Reads a value. With a `varbit` of `variable` bytes, it moves the cursor over that. Also gives the bits of the
    /// value that are still ahead.
    fn take(&mut self, ty: &Type, variable: Option<Wire>, at: Span) -> Result<(Data, u32)> {
        let (g, mut parts, mut wires, mut ahead) = (self.g, Vec::new(), Vec::new(), 0);
        ty.visit(0, &mut |part, _| parts.push(part.clone()));
        for part in parts {
            match (&part, part.scalar_bits(), variable) {
                (_, Some(bits), _) => {
                    wires.push(self.peek(ahead, bits, at)?);
                    ahead += bits;
                }
                (&Type::Varbit(most), _, Some(bytes)) => {
                    let byte = |index: u32| {
                        let is_present = g.less(g.constant(32, index.into()), bytes);
                        Ok(g.gate(is_present, self.peek(ahead + 8 * index, 8, at)?))
                    };
                    wires.push(g.concat_big_endian(&(0..most / 8).map(byte).collect::<Result<Vec<_>>>()?));
                    wires.push(g.resize(g.resize(bytes, u32::BITS - (most / 8).leading_zeros()), LENGTH_BITS));
                    self.advance(bytes, most / 8, at)?;
                }
                _ => wires.extend(part.is(RecordKind::Header).then(|| g.flag(true))),
            }
        }
        Ok((Data { ty: ty.clone(), wires }, ahead))
    }

    fn extract(&mut self, Bound { value, place, at, .. }: &Bound<'a>, variable_bits: Option<Wire>) -> Result<()> {
        let (g, ty) = (self.g, self.data(value.clone(), *at)?.ty);
        let (fewest, most) = ty.packet_bits();
        if !ty.is(RecordKind::Header) || variable_bits.is_some() != (most > fewest) {
            let help = "extract a header, and give a size in bits exactly if it has a `varbit`";
            return at.fail(format!("a `{ty}` cannot be extracted so"), help);
        }
        check_alignment(&ty, *at)?;
        let variable = variable_bits.map(|bits| self.whole_bytes(bits));
        self.require(g.sum(&[g.constant(32, (fewest / 8).into()), variable.unwrap_or(g.flag(false))], 32));
        if let Some(bytes) = variable {
            self.reject_if(g.less(g.constant(32, ((most - fewest) / 8).into()), bytes), "HeaderTooShort");
        }
        let offset = self.cursor().offset(g);
        let (header, ahead) = self.take(&ty, variable, *at)?;
        self.advance(g.constant(32, (ahead / 8).into()), u32::MAX, *at)?;
        if let Some(place) = place {
            self.write(place, &header.wires);
            if let Some(next) = &place.next_index {
                self.write(next, &[g.add(self.first_wire(next), g.constant(INDEX_BITS, 1))]);
            }
        }
        match place.as_ref().and_then(|place| place.slot()).filter(|slot| self.parser.header_slots.contains(slot)) {
            Some(slot) if !self.cursor().extracted.contains_key(&slot) => {
                self.note_consumed(Some(slot), g.constant(LENGTH_BITS, 0));
                self.cursor().extracted.insert(slot, Extracted { offset, header });
            }
            _ => self.note_consumed(None, header_bytes(g, &header)),
        }
        Ok(())
    }

    /// Records that a header, or bytes in none, follow all that the path has passed so far.
    fn note_consumed(&mut self, slot: Option<usize>, skipped: Wire) {
        let (g, cursor) = (self.g, self.cursor());
        let has_skipped = g.value(cursor.skipped) != Some(0);
        let earlier = Vec::from_iter(cursor.extracted.keys().copied().map(Some).chain(has_skipped.then_some(None)));
        cursor.skipped = g.add(cursor.skipped, skipped);
        self.spend(earlier.len());
        self.parser.precedes.extend(earlier.into_iter().map(|earlier| (earlier, slot)));
    }
}
