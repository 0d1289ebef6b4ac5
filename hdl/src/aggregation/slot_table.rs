//! What each slot's packets look like, and whether a contribution may join them.

use super::layout::{alu_of, of_group, slot_number};
use super::settings::storage;
use super::signals::{Claim, ClaimResponse, Extension, PortMasks, PortState, SlotInfo, stored_bits, unpack_stored};
use crate::common::{bits, parts, transparent_ram};
use crate::unit::{Built, Context};
use roce_spec::geometry::Geometry;
use roce_spec::registers::Register;
use roce_verilog::{Record, Sig, connect, interface};

interface! {
    pub(crate) struct SlotTablePorts(g: &Geometry; storage = storage(g), groups = storage.groups as u32) {
        /// The groups that run, how far each has opened and reduced slots, and each port's state.
        in running: [groups],
        out opened: [groups * storage.pointer_bits()],
        in finished: [groups * storage.pointer_bits()] if storage.has_trees,
        in port: PortState(g) for g.ports,
        /// A claim, the port that makes it, and the response a cycle later.
        in claim: Claim(g),
        in claiming_port: [g.ports as u32] if storage.has_port_masks(),
        in claimed_info: [SlotInfo::bits(g)],
        in claimed_extension: [Extension::bits(g)],
        out response: ClaimResponse(g),
        /// Each reducer's read, which takes a cycle.
        in reducing_slot: [storage.slot_bits()] for storage.alus().len(),
        out reducing_info: [stored_bits(g)] for storage.alus().len(),
        /// The header builder's read, which takes a cycle.
        in offered_slot: [storage.slot_bits()],
        out offered_info: [stored_bits(g)],
        out offered_extension: [Extension::bits(g)],
    }
}

pub(crate) fn slot_table(cx: Context) -> Built<SlotTablePorts> {
    let m = cx.unit(
        "slot_table",
        "Takes one claim a cycle and responds in the next. A slot is busy until every worker has acknowledged its last \
         result, and for a parent until it has been reduced. Its first input sets its opcode and length, which the \
         others must match, and the first rank's sets its RETH and immediate. A parent's result replaces all three. \
         The reducers and the header builder each read a copy, in one cycle.",
    );
    let (g, storage) = (cx.geometry(), storage(cx.geometry()));
    let io = m.ports(SlotTablePorts::new(g));
    let SlotTablePorts { running, claim, claimed_info: packed_info, claimed_extension: packed_extension, .. } = io;
    let slot = m.wire("claimed_slot", slot_number(g, claim.group, claim.pointer));
    let (claim, info) = (claim.flop("claimed_d1"), SlotInfo::unpack(g, "own", m.flop("claimed_d1_info", packed_info)));
    let claim = if storage.has_collectives { claim } else { Claim { has_no_input: m.zero(1), ..claim } };
    let table = m.place("slot_info", &transparent_ram(stored_bits(g), storage.all_slots()));
    connect!(table { read_address: slot });
    let (stored, masks) = unpack_stored(g, table.read_data);

    let opened: Vec<_> =
        (0..storage.groups).map(|group| m.state(&format!("opened_{group}"), claim.pointer.width())).collect();
    let is_first =
        m.wire("is_first", of_group(claim.group, io.opened.drive(m.concat(opened.clone()))).eq(claim.pointer));
    let previous_use = claim.pointer ^ u64::from(storage.slots);
    let holds = |port: &PortState<'_>| {
        let each = parts(port.rank, storage.groups).into_iter().zip(parts(port.acknowledged, storage.groups));
        (claim.group & m.concat(each.map(|(rank, oldest)| rank.any() & oldest.eq(previous_use)))).any()
    };
    let is_unreduced = io.finished.map(|all| claim.is_from_parent & of_group(claim.group, all).eq(claim.pointer));
    let masks = masks.map(|masks| masks.gate(!is_first));
    let has_input = m.wire("has_input", masks.map_or(!is_first, |masks| masks.sources.any()));
    // A result that no worker here wants may have any shape.
    let is_unwanted = masks.map(|masks| claim.is_from_parent & masks.destinations.is_zero());
    let agreed = |it: SlotInfo<'_>| m.concat([it.opcode, it.pad, it.end]);
    let response = io.response.drive(ClaimResponse {
        busy: m.or_all(io.port.iter().map(holds).chain(is_unreduced)),
        mismatch: has_input
            & !m.or_all(is_unwanted.into_iter().chain([claim.has_no_input]))
            & agreed(info).ne(agreed(stored)),
    });

    let accepted =
        m.wire("accepted", claim.valid & (claim.group & running).any() & !response.busy & !response.mismatch);
    let starts = parts(m.setting(Register::GroupStartPsn), storage.groups);
    for (((pointer, start), own), runs) in opened.into_iter().zip(starts).zip(bits(claim.group)).zip(bits(running)) {
        pointer.set_if(own & is_first & !response.busy, pointer + 1);
        pointer.set_if(!runs, start.resize(pointer.width()));
    }
    let SlotInfo { opcode, pad, end, .. } = stored.or_else(claim.has_no_input & has_input, info);
    let marks = SlotInfo::merge(&m, "marks", [info, stored.gate(!is_first)]);
    let masks = masks.zip(io.claiming_port).map(|(masks, port)| {
        let (port, adds_input) = (m.flop("claimed_d1_port", port), !(claim.has_no_input | claim.is_from_parent));
        PortMasks {
            sources: claim.is_from_parent.mux(port, masks.sources | port.gate(adds_input)),
            has_several_sources: !claim.is_from_parent & (masks.has_several_sources | (has_input & adds_input)),
            destinations: masks.destinations | port.gate(!claim.wants_no_result),
        }
    });
    let fields = [SlotInfo { opcode, pad, end, ..marks }.pack(&m)].into_iter().chain(masks.map(|masks| masks.pack(&m)));
    let (gathered, slot) = (m.wire("gathered", m.concat(fields)), m.flop("claimed_d1_slot", slot));
    connect!(table { write_enable: accepted, write_address: slot, write_data: gathered });

    let copy = |name: &str, slots: u32, write_enable, word: Sig<'_>, read_address: Sig<'_>| {
        let ram = m.ram(name, word.width(), slots);
        let width = ram.read_address.width();
        let (write_address, read_address) = (slot.resize(width), read_address.resize(width));
        connect!(ram { write_enable, write_address, write_data: word, read_enable: 1, read_address });
        ram.read_data
    };
    for ((alu, groups), is_own) in storage.alus().enumerate().zip(bits(alu_of(g, slot))) {
        let (name, slots) = (format!("info_for_reducer_{alu}"), groups.len() as u32 * storage.slots);
        io.reducing_info.at(alu).drive(copy(&name, slots, accepted & is_own, gathered, io.reducing_slot[alu]));
    }
    let sets_extension = match masks {
        Some(_) => claim.is_from_parent | (!claim.has_no_input & (claim.is_first_rank | !has_input)),
        None => claim.is_first_rank,
    };
    let (extension, slots) = (m.flop("claimed_d1_extension", packed_extension), storage.all_slots());
    connect!(io {
        offered_info: copy("info_for_headers", slots, accepted, gathered, io.offered_slot),
        offered_extension: copy("extensions", slots, accepted & sets_extension, extension, io.offered_slot)
    });
    m.finish()
}
