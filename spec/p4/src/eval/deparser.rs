//! `packet_out`, and the least edit that turns the stored frame into what is emitted.
//!
//! The headers at each end that leave as they came, in order and validity, stay in the stored frame, and only the fields
//! that change are patched. Those between them are written whole, into a gap that takes the place of what was there.

use super::Evaluator;
use super::calls::Bound;
use super::packet_in::{Cursor, Extracted, check_alignment, header_bytes};
use super::path::slot;
use super::types::{LENGTH_BITS, Type};
use super::value::Data;
use crate::error::Result;
use crate::pipeline::FRAME_BYTES;
use crate::sources::Span;
use crate::syntax::ast::RecordKind;
use roce_dataflow::{Deparser, Graph, MAX_BITS, Patch, Shift, Wire};
use std::collections::BTreeSet;

pub(super) struct Emitted {
    header: Data,
    /// Its slot, if it is one of the headers that the parser was given.
    slot: Option<usize>,
}

/// Bytes that follow each other, each with whether it is written.
type Run = Vec<(Wire, Wire)>;

impl<'a> Evaluator<'a, '_> {
    pub(super) fn emit(&mut self, Bound { value, source, at, .. }: &Bound<'a>) -> Result<()> {
        let (g, Data { ty, wires }, mut headers) = (self.g, self.data(value.clone(), *at)?, Vec::new());
        find_headers(&ty, 0, &mut headers, *at)?;
        for (ty, offset) in headers {
            check_alignment(ty, *at)?;
            let mut wires = wires[offset..][..ty.wires()].to_vec();
            wires[0] = g.and(wires[0], self.guard());
            let slot = source.map(|slot| slot + offset).filter(|slot| self.parser.header_slots.contains(slot));
            if g.value(wires[0]) != Some(0) {
                self.emitted.push(Emitted { header: Data { ty: ty.clone(), wires }, slot });
            }
        }
        if self.emitted.iter().map(|it| it.header.ty.packet_bits().1.max(8)).sum::<u32>() > 2 * 8 * FRAME_BYTES {
            return at.fail(format!("the deparser can emit more than {} bytes", 2 * FRAME_BYTES), "emit fewer headers");
        }
        Ok(())
    }

    /// `cursor` is where the parser ended.
    pub(super) fn deparser(&mut self, cursor: &Cursor) -> Deparser<Wire> {
        let (g, length) = (self.g, self.length());
        let (first, rest) = self.emitted.split_at(self.unmoved(cursor, self.emitted.iter(), |other, own| (other, own)));
        let (middle, last) =
            rest.split_at(rest.len() - self.unmoved(cursor, rest.iter().rev(), |other, own| (own, other)));
        let sizes = |headers: &[Emitted]| Vec::from_iter(headers.iter().map(|it| header_bytes(g, &it.header)));
        let kept: BTreeSet<_> = first.iter().chain(last).filter_map(|it| it.slot).collect();
        let replaced = cursor.extracted.iter().filter(|(slot, _)| !kept.contains(slot));
        let replaced = Vec::from_iter(replaced.map(|(_, it)| header_bytes(g, &it.header)).chain([cursor.skipped]));
        let [at, inserted, removed] = [sizes(first), sizes(middle), replaced].map(|sizes| g.sum(&sizes, LENGTH_BITS));
        let growth = g.subtract(inserted, removed);

        let mut patches = Vec::new();
        for (headers, moved) in [(first, g.constant(LENGTH_BITS, 0)), (last, growth)] {
            for Emitted { header, slot } in headers {
                let Extracted { offset, header: old } = &cursor.extracted[&slot.expect("it was extracted")];
                patches.extend(patches_of(g, header, Some(old), g.add(*offset, moved)));
            }
        }
        for (index, Emitted { header, .. }) in middle.iter().enumerate() {
            patches.extend(patches_of(g, header, None, g.add(at, g.sum(&sizes(&middle[..index]), LENGTH_BITS))));
        }

        let shift = (g.value(growth) != Some(0)).then(|| self.shift_of(at, inserted, removed));
        let mut length = g.add(g.resize(length, LENGTH_BITS), growth);
        let kept_bytes = g.min(self.path.store[slot::KEPT_BYTES], g.resize(length, 32));
        length = g.select(self.path.store[slot::TRUNCATED], g.resize(kept_bytes, LENGTH_BITS), length);
        Deparser { shift, patches, checksums: Vec::new(), length }
    }

    /// How many headers, from one end, every frame has in the same order with nothing else between. `pair` orders another
    /// header and the one in question so that the other is nearer to that end.
    fn unmoved<'e>(
        &self,
        cursor: &Cursor,
        headers: impl Iterator<Item = &'e Emitted>,
        pair: impl Fn(Option<usize>, Option<usize>) -> (Option<usize>, Option<usize>),
    ) -> usize {
        let mut others: BTreeSet<_> = cursor.extracted.keys().copied().map(Some).chain([None]).collect();
        let is_unmoved = |Emitted { header, slot }: &&Emitted| {
            let old = slot.and_then(|slot| cursor.extracted.get(&slot)).filter(|_| !self.is_emitted_twice(*slot));
            others.remove(slot);
            old.is_some_and(|old| {
                old.header.wires[0] == header.wires[0]
                    && header_bytes(self.g, &old.header) == header_bytes(self.g, header)
            }) && !others.iter().any(|&other| self.parser.precedes.contains(&pair(other, *slot)))
        };
        headers.take_while(is_unmoved).count()
    }

    fn is_emitted_twice(&self, slot: Option<usize>) -> bool {
        self.emitted.iter().filter(|it| it.slot == slot).count() > 1
    }

    fn shift_of(&self, at: Wire, inserted: Wire, removed: Wire) -> Shift<Wire> {
        let g = self.g;
        let ((fewest_in, most_in), (fewest_out, most_out)) = (g.range(inserted), g.range(removed));
        let emitted_bytes: u32 = self.emitted.iter().map(|it| it.header.ty.packet_bits().1 / 8).sum();
        let mut most_inserted = (most_in.saturating_sub(fewest_out) as u32).min(emitted_bytes);
        if self.emitted.iter().all(|it| it.slot.is_some() && !self.is_emitted_twice(it.slot)) {
            most_inserted = most_inserted.min(self.path.gained_bytes);
        }
        let most_removed = most_out.saturating_sub(fewest_in).min(self.target.longest_frame_bytes.into()) as u32;
        let amount = g.subtract(g.add(removed, g.constant(LENGTH_BITS, most_inserted.into())), inserted);
        let amount = g.resize(amount, u32::BITS - (most_inserted + most_removed).leading_zeros());
        Shift { at, amount, most_inserted, most_removed }
    }
}

fn find_headers<'t>(ty: &'t Type, offset: usize, headers: &mut Vec<(&'t Type, usize)>, at: Span) -> Result<()> {
    match ty {
        _ if ty.is(RecordKind::Header) => headers.push((ty, offset)),
        Type::Record(_) | Type::Stack(..) => {
            ty.parts().into_iter().try_for_each(|(_, part, own)| find_headers(part, offset + own, headers, at))?;
        }
        other => {
            return at
                .fail(format!("a `{other}` cannot be emitted"), "emit headers, or stacks, unions or structs of them");
        }
    }
    Ok(())
}

/// Writes the header at `offset`: all of it, or what differs from `old`.
fn patches_of(g: &Graph, header: &Data, old: Option<&Data>, mut offset: Wire) -> Vec<Patch<Wire>> {
    let (mut patches, mut run, mut fields) = (Vec::new(), Run::new(), Vec::new());
    let change = |index: usize| {
        old.map_or((g.flag(true), header.wires[index]), |old| g.change(header.wires[index], old.wires[index]))
    };
    let bytes =
        |value, written| g.chunks(value, 8).into_iter().rev().map(move |byte| (byte, g.and(header.wires[0], written)));
    header.ty.visit(0, &mut |part, index| {
        if matches!(part, Type::Varbit(_)) {
            let ((changes, value), length) = (change(index), header.wires[index + 1]);
            let is_present = |index: usize| g.less(g.constant(LENGTH_BITS, index as u128), length);
            let fixed = g.constant(LENGTH_BITS, run.len() as u128);
            run.extend(
                bytes(value, changes)
                    .enumerate()
                    .map(|(index, (byte, written))| (byte, g.and(written, is_present(index)))),
            );
            patches.extend(cut_up(g, &std::mem::take(&mut run), offset));
            offset = g.sum(&[offset, fixed, length], LENGTH_BITS);
        } else if part.scalar_bits().is_some() {
            fields.push(index);
        }
        // Fields that share a byte are written together.
        if !fields.is_empty() && fields.iter().map(|&index| g.bits(header.wires[index])).sum::<u32>() % 8 == 0 {
            let (changes, value) = match std::mem::take(&mut fields)[..] {
                [only] => change(only),
                ref several => (
                    g.any(&Vec::from_iter(several.iter().map(|&index| change(index).0))),
                    g.concat_big_endian(&Vec::from_iter(several.iter().map(|&index| header.wires[index]))),
                ),
            };
            run.extend(bytes(value, changes));
        }
    });
    patches.extend(cut_up(g, &run, offset));
    patches
}

/// Leaves out the bytes that are never written.
fn cut_up(g: &Graph, run: &Run, offset: Wire) -> Vec<Patch<Wire>> {
    let written =
        Vec::from_iter(run.iter().copied().enumerate().filter(|&(_, (_, written))| g.value(written) != Some(0)));
    let pieces = written.chunk_by(|one, next| one.0 + 1 == next.0).flat_map(|it| it.chunks(MAX_BITS as usize / 8));
    let patch = |piece: &[(usize, (Wire, Wire))]| {
        let (bytes, mask): (Vec<_>, Vec<_>) = piece.iter().map(|&(_, byte)| byte).unzip();
        let offset = g.add(offset, g.constant(LENGTH_BITS, piece[0].0 as u128));
        Patch {
            bytes: piece.len() as u32,
            offset,
            value: g.concat_big_endian(&bytes),
            mask: g.concat_big_endian(&mask),
        }
    };
    pieces.map(patch).collect()
}
