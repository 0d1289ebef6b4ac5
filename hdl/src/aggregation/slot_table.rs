//! What each slot's packets look like, and whether a contribution may join them.

use super::signals::{Claim, Extension, Ruling, Shape, Standing, of_group, parts, slot_number, storage};
use crate::kit::transparent_ram;
use crate::record::Record;
use crate::signals::bits;
use crate::unit::{Built, Site};
use roce_spec::registers::Register;
use roce_verilog::Sig;

pub(super) fn slot_table(site: Site) -> Built {
    let m = site.unit(
        "slot_table",
        "Takes one claim a cycle and rules on it in the next. A slot is busy until every worker has acknowledged its \
         last result. Its first contribution gives it a shape, which the others must have, and the first rank's gives \
         it its RETH and immediate. The reducer and the composer each read a copy, in one cycle.",
    );
    let (g, storage) = (site.geometry(), storage(site.geometry()));
    let (claim, running, ports) =
        (m.take::<Claim>(), m.input("running", storage.groups as u32), Standing::of_ports(&m, g));
    let (packed_shape, packed_extension) =
        (m.input("claimed_shape", Shape::bits(g)), m.input("claimed_extension", Extension::bits(g)));
    let slot = m.wire("claimed_slot", slot_number(g, claim.group, claim.pointer));
    let (claim, shape) = (claim.flop("ruled"), Shape::unpack(g, "own", m.flop("ruled_shape", packed_shape)));
    let shapes =
        m.instance("shapes", transparent_ram(packed_shape.width(), storage.all_slots())).set("read_address", slot);
    let stored = Shape::unpack(g, "stored", shapes.get("read_data"));

    let opened: Vec<_> =
        (0..storage.groups).map(|group| m.state(&format!("opened_{group}"), claim.pointer.width())).collect();
    let is_first =
        m.wire("is_first", of_group(claim.group, m.output("opened", m.concat(opened.clone()))).eq(claim.pointer));
    let lap_before = claim.pointer ^ u64::from(storage.slots);
    let holds = |port: &Standing<'_>| {
        let each = parts(port.rank, storage.groups).into_iter().zip(parts(port.acknowledged, storage.groups));
        (claim.group & m.concat(each.map(|(rank, oldest)| rank.any() & oldest.eq(lap_before)))).any()
    };
    let agreed = |it: Shape<'_>| m.concat([it.opcode, it.pad, it.end]);
    let ruling =
        Ruling { busy: m.or_all(ports.iter().map(holds)), unlike: !is_first & agreed(shape).ne(agreed(stored)) }
            .output();

    let accepted = m.wire("accepted", claim.valid & (claim.group & running).any() & !ruling.busy & !ruling.unlike);
    let starts = parts(m.setting(Register::GroupStartPsn), storage.groups);
    for (((pointer, start), own), runs) in opened.into_iter().zip(starts).zip(bits(claim.group)).zip(bits(running)) {
        pointer.set_if(own & is_first & !ruling.busy, pointer + 1);
        pointer.set_if(!runs, start.resize(pointer.width()));
    }
    let gathered = m.wire("gathered", shape.pack(&m) | stored.gate(!is_first).pack(&m));
    let slot = m.flop("ruled_slot", slot);
    shapes.set("write_enable", accepted).set("write_address", slot).set("write_data", gathered);

    let copy = |name: &str, reader: &str, write, word: Sig<'_>| {
        let ram = m.ram(&format!("{name}s_for_{reader}"), word.width(), storage.all_slots());
        ram.set("write_enable", write).set("write_address", slot).set("write_data", word)
    };
    let [reducing, offered] = ["reducing_slot", "offered_slot"].map(|name| m.input(name, storage.slot_bits()));
    let extension = m.flop("ruled_extension", packed_extension);
    for (name, reader, address, write, word) in [
        ("shape", "reducer", reducing, accepted, gathered),
        ("shape", "composer", offered, accepted, gathered),
        ("extension", "composer", offered, accepted & claim.is_first_rank, extension),
    ] {
        let ram = copy(name, reader, write, word).set("read_enable", 1).set("read_address", address);
        m.output(&format!("{name}_for_{reader}"), ram.get("read_data"));
    }
    m.finish()
}
