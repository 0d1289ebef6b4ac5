//! Finds frames in GMII's bytes, checks and removes their FCS, and gathers them into words.

use super::{START_DELIMITER, Word, fcs};
use roce_spec::wire::FCS_BYTES;
use roce_verilog::{Module, Sig};

/// Between frames a PHY sends this for a link that is up, at 125 MHz and full duplex.
const GIGABIT_STATUS: u64 = 0b1101;

pub(super) fn receiver(beat_bytes: u32) -> Module {
    let m = Module::new(
        "mac_receiver",
        "A frame begins after the start delimiter, whatever preamble and gap came before, and ends when valid falls. \
         bad goes with its last word, and says that the FCS is wrong or that the PHY reported an error.",
    );
    let pins = [("data", 8), ("valid", 1), ("error", 1)];
    let [data, valid, error] = pins.map(|(name, width)| m.flop(name, m.input(name, width)));
    status(data, valid | error);

    m.comment("body is high while byte is part of a frame or its FCS.");
    let (byte, body) = (m.flop("byte", data), m.state("body", 1));
    body.set(valid & (body | m.flop("delimiter", valid & data.eq(START_DELIMITER))));
    let spoiled = m.state("spoiled", 1);
    spoiled.set(valid & (spoiled | error));
    let crc = m.state("crc", 32);
    crc.set(body.mux((crc >> 8) ^ fcs::feedback(m.wire("crc_index", crc.slice(0, 8) ^ byte)), m.ones(32)));

    m.comment("A byte is kept once four more have followed it.");
    let followed = (1..=FCS_BYTES).fold(body, |before, count| m.flop(&format!("followed_{count}"), before & body));
    let (kept, keeping) = (m.delay("byte", byte, FCS_BYTES + 1), m.flop("keeping", body & followed));
    let lane = m.state("lane", beat_bytes.ilog2());
    lane.set((lane + 1).gate(keeping & body));
    let data = m.concat((0..beat_bytes).map(|at| m.flop_if(&format!("lane_{at}"), lane.eq(u64::from(at)), kept)));
    m.output("word", Word { data, last: m.flop("ended", !body), tail: m.flop("tail", lane) }.pack());
    m.output("push", m.flop("complete", keeping & (lane.all() | !body)));

    let difference = crc ^ fcs::RESIDUE;
    let faults = [difference.slice(0, 16).any(), difference.slice(16, 16).any(), m.flop("was_spoiled", spoiled)];
    m.output("bad", m.flop("faults", m.concat(faults)).any());
    m
}

fn status<'m>(data: Sig<'m>, busy: Sig<'m>) {
    let m = data.module();
    m.comment("The PHY's in-band status counts once it has been the same in two cycles.");
    let says_up = m.flop("says_up", data.slice(0, 4).eq(GIGABIT_STATUS));
    let idle = m.flop("idle", !busy);
    let steady = idle & m.flop("was_idle", idle) & says_up.eq(m.flop("said_up", says_up));
    m.output("status_up", m.flop_if("up", steady, says_up));
}
