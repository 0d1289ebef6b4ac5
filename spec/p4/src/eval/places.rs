//! Fields, elements and slices of variables: finding them, reading them and writing them.

use super::Evaluator;
use super::types::{INDEX_BITS, Type};
use super::value::{Data, Place, Storage, Value};
use crate::error::Result;
use crate::sources::Span;
use crate::syntax::ast::{Name, RecordKind};
use roce_dataflow::Wire;

impl<'a> Evaluator<'a, '_> {
    pub(super) fn place_of(&self, value: Value<'a>, at: Span) -> Result<Place> {
        if let Value::Place(place) = value {
            return Ok(place);
        }
        let Data { ty, wires } = self.data(value, at)?;
        Ok(Place::new(ty, Storage::Temporary(wires.into()), 0, self.g.flag(true)))
    }

    /// An element that is out of range reads as zeros.
    pub(super) fn read(&self, place: &Place) -> Data {
        let (g, all) =
            (self.g, if let Storage::Temporary(wires) = &place.storage { wires } else { &self.path.store[..] });
        self.spend(place.ty.size() * place.offsets.len());
        let wire = |index: usize| {
            let choices =
                Vec::from_iter(place.offsets.iter().map(|&(condition, offset)| (condition, all[offset + index])));
            let (is_in_range, value) = g.first_of(&choices).expect("a place has an offset");
            let value = g.gate(is_in_range, value);
            place.low_bit.zip(place.ty.scalar_bits()).map_or(value, |(low, bits)| g.slice(value, low, bits))
        };
        Data { ty: place.ty.clone(), wires: (0..place.ty.wires()).map(wire).collect() }
    }

    /// The first wire: the value of a number, the valid bit of a header, or the next index of a stack.
    pub(super) fn first_wire(&self, place: &Place) -> Wire {
        self.read(&if place.ty.wires() == 1 { place.clone() } else { place.part(Type::Bool, 0) }).wires[0]
    }

    pub(super) fn check_writable(&self, place: &Place, at: Span) -> Result<()> {
        match place.storage {
            Storage::Variable => Ok(()),
            _ => at.fail("this can only be read", "copy it to a variable, or make the parameter `inout`"),
        }
    }

    /// Writes the first of its wires, or all. That of a union's member makes the other members invalid.
    pub(super) fn write(&mut self, place: &Place, wires: &[Wire]) {
        let g = self.g;
        self.spend(wires.len() * place.offsets.len());
        for &(condition, offset) in &place.offsets {
            let mut set = |slot: usize, value: Wire| {
                let old = self.path.store[slot];
                let value = place.low_bit.map_or(value, |low| {
                    let high = low + g.bits(value);
                    g.concat(&[g.slice(old, 0, low), value, g.slice(old, high, g.bits(old) - high)])
                });
                self.path.store[slot] = g.select(condition, value, old);
            };
            if let Some((union, own)) = &place.union {
                let others = union.fields.iter().filter(|member| member.offset != *own);
                others.for_each(|member| set(offset - own + member.offset, g.flag(false)));
            }
            (offset..).zip(wires).for_each(|(slot, &value)| set(slot, value));
        }
    }

    /// Notes that the headers in a value of this type may have become valid.
    pub(super) fn gain(&mut self, ty: &Type) {
        let gained = &mut self.path.gained_bytes;
        ty.visit(0, &mut |part, _| {
            if part.is(RecordKind::Header) {
                *gained = gained.saturating_add(part.packet_bits().1 / 8);
            }
        });
    }

    pub(super) fn member(&mut self, place: &Place, name: &Name) -> Result<Value<'a>> {
        match &place.ty {
            Type::Record(record) => {
                self.spend(record.fields.len() / 4);
                let known = || record.fields.iter().map(|field| &*field.name).collect();
                let field = record.fields.iter().find(|field| field.name == name.text);
                let field = field
                    .ok_or_else(|| name.at.unknown(&format!("field of `{}`", record.name), &name.text, known()))?;
                Ok(Value::Place(place.part(field.ty.clone(), field.offset)))
            }
            Type::Stack(_, size) => self.stack_member(place, *size, name),
            other => name.at.fail(format!("a `{other}` has no fields"), "remove this one"),
        }
    }

    fn stack_member(&mut self, stack: &Place, size: u32, name: &Name) -> Result<Value<'a>> {
        let (g, index_type, next) = (self.g, Type::Bits(INDEX_BITS), self.first_wire(stack));
        let last = g.subtract(next, g.constant(INDEX_BITS, 1));
        let index = match &*name.text {
            "size" => return Ok(Value::scalar(index_type, g.constant(INDEX_BITS, size.into()))),
            "nextIndex" => return Ok(Value::scalar(index_type, next)),
            "lastIndex" => return Ok(Value::scalar(index_type, last)),
            "next" => next,
            "last" => last,
            other => {
                return Err(name.at.unknown("member of a stack", other, vec!["size", "next", "last", "lastIndex"]));
            }
        };
        self.check_in_parser(&name.text, name.at)?;
        self.reject_if(g.not(g.less(index, g.constant(INDEX_BITS, size.into()))), "StackOutOfBounds");
        let next_index = (index == next).then(|| stack.part(index_type, 0).into());
        Ok(Value::Place(Place { next_index, ..self.element(stack, index, name.at)? }))
    }

    pub(super) fn index(&mut self, place: &Place, index: Value<'a>, at: Span) -> Result<Place> {
        let index = self.number(index, at)?;
        let parts = place.ty.parts();
        self.spend(parts.len());
        match (&place.ty, self.g.value(index)) {
            (Type::Stack(..), None) => self.element(place, index, at),
            (ty, Some(index)) if matches!(ty, Type::Stack(..)) || ty.is(RecordKind::Tuple) => {
                let part = usize::try_from(index).ok().and_then(|index| parts.get(index));
                let missing = || at.error(format!("a `{ty}` has no element {index}"), "the first is number 0");
                part.map(|&(_, ty, offset)| place.part(ty.clone(), offset)).ok_or_else(missing)
            }
            (other, _) => {
                at.fail(format!("a `{other}` cannot be indexed so"), "index a stack, or a tuple by a constant")
            }
        }
    }

    fn element(&mut self, stack: &Place, index: Wire, at: Span) -> Result<Place> {
        let Type::Stack(element, size @ 1..) = &stack.ty else {
            return at.fail("the stack is empty", "give it a size");
        };
        let (g, mut offsets) = (self.g, Vec::new());
        self.spend(*size as usize * stack.offsets.len());
        self.check_limits(at)?;
        for number in 0..*size as usize {
            let (is_chosen, own) = (g.is(index, number as u128), 1 + number * element.wires());
            offsets
                .extend(stack.offsets.iter().map(|&(condition, offset)| (g.and(condition, is_chosen), offset + own)));
        }
        let first = offsets[0];
        offsets.retain(|&(condition, _)| g.value(condition) != Some(0));
        if offsets.len() < 2 && offsets.iter().all(|&(condition, _)| g.value(condition).is_none()) {
            // A lone offset is taken to hold for every frame.
            offsets.push((g.flag(false), first.1));
        }
        Ok(Place { offsets, ..stack.part(Type::clone(element), 0) })
    }

    pub(super) fn slice(&self, value: Value<'a>, low: u32, bits: u32, at: Span) -> Result<Value<'a>> {
        if let Value::Integer(number) = value {
            return Ok(Value::scalar(Type::Bits(bits), self.literal(number >> low.min(255), bits)));
        }
        let place = self.place_of(value, at)?;
        match place.ty {
            Type::Bits(all) | Type::Signed(all) if low + bits <= all => Ok(Value::Place(Place {
                ty: Type::Bits(bits),
                low_bit: Some(place.low_bit.unwrap_or(0) + low),
                ..place
            })),
            other => at.fail(format!("a `{other}` has no such bits"), "write [HIGH:LOW], where the lowest bit is 0"),
        }
    }

    /// `push_front`, or `pop_front` if `count` is negative.
    pub(super) fn shift_stack(&mut self, stack: &Place, count: i64) {
        let (g, old) = (self.g, self.read(stack).wires);
        let Type::Stack(element, size) = &stack.ty else { return };
        let (step, each) = (g.constant(INDEX_BITS, count.unsigned_abs().into()), element.wires());
        let mut wires = vec![match count {
            0.. => g.min(g.add(old[0], step), g.constant(INDEX_BITS, (*size).into())),
            _ => g.subtract(old[0], g.min(old[0], step)),
        }];
        for from in (0..i64::from(*size)).map(|index| index - count) {
            match usize::try_from(from).ok().filter(|&from| from < *size as usize) {
                Some(from) => wires.extend(&old[1 + from * each..][..each]),
                None => wires.extend(self.zeros(element).wires),
            }
        }
        self.write(stack, &wires);
    }
}
