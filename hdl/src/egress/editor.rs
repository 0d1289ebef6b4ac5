//! Inserts, removes, writes and cuts off bytes of a copy as its beats leave the buffer, at one beat a cycle.
//!
//! Its latency is `Schedule::editing`. It assumes that the next frame's beats start only after as many as this one can
//! grow to.

use super::checksum_updater::ChecksumUpdater;
use super::ecn_decoder::EcnDecoder;
use crate::common::{bits, parts, swapped};
use crate::signals::{Fetch, edited_length_bits};
use crate::unit::{Built, Context};
use roce_spec::geometry::{Geometry, bits_for};
use roce_spec::headers::FIRST_TAG_OFFSET;
use roce_spec::program::{ChecksumPatch, Deparser, Operand, Patch, Shift, Variable};
use roce_spec::schedule::ECN_LOOKAHEAD_BYTES;
use roce_verilog::{Module, Record, Sig, connect, interface, read};

/// The width of each value of the edit, in the order of `Deparser::values`.
fn widths(g: &Geometry, deparser: &Deparser<Operand>) -> Vec<u32> {
    let offset = edited_length_bits(g);
    let shift = deparser.shift.iter().flat_map(|it| [offset, bits_for(it.most_inserted + it.most_removed)]);
    let patches = deparser.patches.iter().flat_map(|patch| [offset, 8 * patch.bytes, patch.bytes]);
    shift.chain(patches).chain(deparser.checksums.iter().flat_map(|_| [1, offset, 16])).chain([offset]).collect()
}

/// The values that differ from frame to frame, each with its width.
fn varying(g: &Geometry, deparser: &Deparser<Operand>) -> Vec<(Operand, u32)> {
    deparser.values().into_iter().zip(widths(g, deparser)).filter(|(value, _)| value.variable().is_some()).collect()
}

pub(crate) fn edit_bits(g: &Geometry, deparser: &Deparser<Operand>) -> u32 {
    varying(g, deparser).into_iter().map(|(_, width)| width).sum::<u32>().max(1)
}

pub(crate) fn pack_edit<'m>(
    m: &'m Module,
    g: &Geometry,
    deparser: &Deparser<Operand>,
    value: impl Fn(Operand) -> Sig<'m>,
) -> Sig<'m> {
    let values = varying(g, deparser).into_iter().map(|(operand, width)| value(operand).resize(width));
    m.concat(values.chain([m.zero(1)])).resize(edit_bits(g, deparser))
}

fn unpack_edit<'m>(g: &Geometry, deparser: &Deparser<Operand>, edit: Sig<'m>) -> Deparser<Sig<'m>> {
    let (mut widths, mut rest) = (widths(g, deparser).into_iter(), edit.splitter());
    deparser.map(|operand| match (operand, widths.next().unwrap_or(0)) {
        (Operand::Constant(value), width) => edit.module().lit(u128::BITS, value).resize(width),
        (_, width) => rest.take(width),
    })
}

/// The cycles from a copy's fetch to its edit, which comes in the cycle before its first beat is edited.
pub(crate) fn edit_lead(cx: Context, deparser: &Deparser<Operand>) -> u32 {
    2 + cx.design.schedule().ram_output as u32 + cx.geometry().beats(deparser.most_removed())
}

interface! {
    pub(crate) struct EditorPorts(g: &Geometry, deparser: &Deparser<Operand>) {
        /// The copy being fetched from the buffer, and whether it is for this port. Its edit and its bytes come later.
        in fetch: Fetch(g),
        in own_fetch: [1],
        in edit: [edit_bits(g, deparser)],
        in data: [8 * g.beat_bytes],
        /// The same for the edited copy, as though the buffer held that.
        out edited: Fetch(g),
        out edited_data: [8 * g.beat_bytes],
    }
}

pub(crate) fn editor(cx: Context, deparser: &Deparser<Operand>) -> Built<EditorPorts> {
    let m = cx.unit(
        "editor",
        "Looks at a frame's beats through a window that reaches as far ahead as bytes can be removed, and as far behind \
         as they can be inserted. Each byte comes from where the shift has moved it, or from a patch. Checksums are updated \
         a cycle later. The ECN field is then looked for again, as the headers may have moved.",
    );
    let (g, schedule) = (cx.geometry(), cx.design.schedule());
    let io = m.ports(EditorPorts::new(g, deparser));
    let start = m.delay_flag("start", io.own_fetch, edit_lead(cx, deparser));
    let edit = unpack_edit(g, deparser, io.edit);
    let frame = Frame { m: &m, g, start };

    let mut lanes = frame.shifted(io.data, edit.shift.as_ref());
    for (number, patch) in edit.patches.iter().enumerate() {
        frame.patch(&format!("patch{number}"), patch, &mut lanes);
    }
    if deparser.length != Operand::Variable(Variable::Length) {
        lanes = lanes
            .into_iter()
            .zip(frame.is_from("end", edit.length))
            .map(|(lane, is_past)| lane.gate(!is_past))
            .collect();
    }
    let mut data = m.flop("patched", m.concat(lanes));
    if !edit.checksums.is_empty() {
        let frame = Frame { start: m.flag("checksums_start", start), ..frame };
        let patched = data;
        for (number, patch) in edit.checksums.iter().enumerate() {
            // The IPv4 and UDP checksums lie apart, so neither waits for the other's adders.
            let is_repeated = edit.checksums[..number].iter().any(|it| it.is_optional == patch.is_optional);
            data = frame.update(&format!("checksum{number}"), patch, if is_repeated { data } else { patched }, data);
        }
        data = m.flop("updated", data);
    }

    let mut fetch = Fetch { valid: io.own_fetch, ..io.fetch }.delay("waiting", schedule.editing as u32 - 1);
    if cx.design.settings().ecn {
        m.comment("The first beats are all in this line in the cycle before the edited copy's fetch.");
        let beats = history(&m, "ahead", data, g.beats(ECN_LOOKAHEAD_BYTES) - 1);
        let decoder = m.place_block("ecn_decoder", "ecn_decoder", EcnDecoder::default());
        connect!(decoder {
            bytes: swapped(beats.slice(8 * FIRST_TAG_OFFSET, 8 * (ECN_LOOKAHEAD_BYTES - FIRST_TAG_OFFSET)))
        });
        (fetch.tags, fetch.ipv6, fetch.ecn) = (read!(decoder.vlan_tags), read!(decoder.ipv6), read!(decoder.ecn));
        fetch.mark = fetch.mark & fetch.ecn.parity();
        data = m.delay("behind", beats.resize(data.width()), 3 + schedule.ram_output as u32);
    }
    connect!(io { edited: fetch.flop("leaving"), edited_data: data });
    m.finish()
}

/// A beat and the `count` before it, the oldest lowest.
fn history<'m>(m: &'m Module, name: &str, beat: Sig<'m>, count: u32) -> Sig<'m> {
    let mut beats = vec![beat];
    (0..count).for_each(|age| beats.push(m.flop(&format!("{name}_{age}"), beats[beats.len() - 1])));
    m.concat(beats.into_iter().rev())
}

/// The frame whose beats are going by. Each value of its edit is taken at `start`, the cycle before the first.
#[derive(Clone, Copy)]
struct Frame<'a, 'm> {
    m: &'m Module,
    g: &'a Geometry,
    start: Sig<'m>,
}

impl<'m> Frame<'_, 'm> {
    fn hold(self, name: &str, value: Sig<'m>) -> Sig<'m> {
        self.m.flop_if(name, self.start, value)
    }

    /// How many beats ago the one with the byte at `offset` was, which is negative before it, and the byte's lane.
    fn locate(self, name: &str, offset: Sig<'m>) -> (Sig<'m>, Sig<'m>) {
        let lane_bits = self.g.beat_bytes.ilog2();
        let since = self.m.state(&format!("{name}_beats_since"), offset.width() - lane_bits + 1);
        since.set(self.start.mux(self.m.zero(since.width()) - (offset >> lane_bits).resize(since.width()), since + 1));
        (*since, self.hold(&format!("{name}_lane"), offset.resize(lane_bits)))
    }

    /// For each lane, whether it is at `offset` or beyond.
    fn is_from(self, name: &str, offset: Sig<'m>) -> Vec<Sig<'m>> {
        let (since, lane) = self.locate(name, offset);
        let (has_come, is_over) = (!since.bit(since.width() - 1), self.m.wire(&format!("{name}_is_over"), since.any()));
        (0..self.g.beat_bytes).map(|own| has_come & (is_over | lane.le(u64::from(own)))).collect()
    }

    /// The bytes of a beat.
    fn shifted(self, data: Sig<'m>, shift: Option<&Shift<Sig<'m>>>) -> Vec<Sig<'m>> {
        let (m, g, data) = (self.m, self.g, self.m.flop("arrived", data));
        let lanes = |beat: Sig<'m>| (0..g.beat_bytes).map(move |lane| beat.slice(8 * lane, 8));
        let Some(&Shift { at, amount, most_inserted, most_removed }) = shift else { return lanes(data).collect() };
        let behind = g.beats(most_inserted);
        let window = history(m, "window", data, behind + g.beats(most_removed));
        let reach = window
            .slice(8 * (behind * g.beat_bytes - most_inserted), 8 * (most_inserted + most_removed + g.beat_bytes));
        let moved = m.wire("moved", (reach >> m.concat([m.zero(3), self.hold("amount", amount)])).resize(data.width()));
        let choices = lanes(moved).zip(lanes(window.slice(behind * data.width(), data.width())));
        choices
            .zip(self.is_from("gap", at))
            .map(|((moved, in_place), is_moved)| is_moved.mux(moved, in_place))
            .collect()
    }

    fn patch(self, name: &str, &Patch { bytes, offset, value, mask }: &Patch<Sig<'m>>, lanes: &mut [Sig<'m>]) {
        let (m, beat_bytes, (since, lane)) = (self.m, self.g.beat_bytes, self.locate(name, offset));
        let beats = self.g.beats(bytes + beat_bytes - 1);
        let in_this_beat = |name: String, value: Sig<'m>, unit: u32| {
            let placed = value.resize(unit * beats * beat_bytes) << (lane.resize(lane.width() + 3) << unit.ilog2());
            let pieces = parts(placed, beats as usize);
            m.wire(&name, m.select(since.resize(bits_for(beats - 1)), &pieces))
        };
        let mask = self.hold(&format!("{name}_mask"), m.concat(Vec::from_iter(bits(mask)).into_iter().rev()));
        let written = in_this_beat(format!("{name}_lanes"), mask, 1).gate((since >> bits_for(beats - 1)).is_zero());
        let data = in_this_beat(format!("{name}_data"), self.hold(&format!("{name}_value"), swapped(value)), 8);
        for ((lane, is_written), number) in lanes.iter_mut().zip(bits(written)).zip(0..) {
            *lane = is_written.mux(data.slice(8 * number, 8), *lane);
        }
    }

    /// Reads the checksum from `source` and writes it into `data`. The patch is a cycle old.
    fn update(self, name: &str, patch: &ChecksumPatch<Sig<'m>>, source: Sig<'m>, data: Sig<'m>) -> Sig<'m> {
        let (m, late) = (self.m, |what: &str, value| self.m.flop(&format!("{name}_next_{what}"), value));
        let (since, lane) = self.locate(name, late("offset", patch.offset));
        let is_here = self.hold(&format!("{name}_enable"), late("enable", patch.enable)) & since.is_zero();
        let words = |beat: Sig<'m>| parts(beat, self.g.beat_bytes as usize / 2);
        let updater = m.place_block(name, "checksum_updater", ChecksumUpdater::default());
        connect!(updater {
            is_optional: u64::from(patch.is_optional),
            checksum: swapped(m.select(lane >> 1, &words(source))),
            difference: self.hold(&format!("{name}_difference"), late("difference", patch.difference))
        });
        let word = |(word, number): (Sig<'m>, u64)| {
            (is_here & (lane >> 1).eq(number)).mux(swapped(read!(updater.updated)), word)
        };
        m.concat(words(data).into_iter().zip(0..).map(word))
    }
}
