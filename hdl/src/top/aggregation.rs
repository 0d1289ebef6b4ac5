//! The aggregation engine's shared blocks, and their connections to the ports.

use super::blocks::Blocks;
use crate::aggregation::{
    groups::groups, header_builder::header_builder, passes::passes, results::results, slot_table::slot_table,
};
use crate::unit::Assembly;
use roce_verilog::{Sig, connect};

/// `writable` says that the register bus addresses a setting.
pub(super) fn place<'m>(blocks: &Blocks<'m>, parts: &mut Assembly<'m>, writable: Sig<'m>) {
    let Blocks { m, cx, ref sequencer, ref ports, ref admission, ref buffer, ref register_bus, .. } = *blocks;
    let Some(states) = ports.iter().map(|port| port.state).collect::<Option<Vec<_>>>() else { return };
    m.comment("Aggregation.");
    let (groups, table) = (parts.place(groups(cx)), parts.place(slot_table(cx)));
    let (passes, builder) = (parts.place(passes(cx)), parts.place(header_builder(cx)));
    let results = m.place("results", &results(cx.geometry()));
    let offer = blocks.merge("offer", |port| port.offer);

    let (rank, is_parent): (Vec<_>, Vec<_>) = states.iter().map(|state| (state.rank, state.is_parent)).unzip();
    connect!(groups { bus: register_bus.bus, writable, rank, is_parent });
    connect!(table {
        running: groups.running,
        port: states.clone(),
        claim: blocks.merge("claim", |port| port.claim),
        claiming_port: m.concat(ports.iter().filter_map(|port| Some(port.claim?.valid))),
        finished: passes.progress.finished,
        claimed_info: blocks.any("claimed_info", |port| port.claimed_info),
        claimed_extension: blocks.any("claimed_extension", |port| port.claimed_extension),
        reducing_slot: passes.reducing_slot.clone(),
        offered_slot: offer.map(|offer| offer.slot)
    });
    connect!(passes {
        running: groups.running,
        opened: table.opened,
        port: states,
        info: table.reducing_info.clone(),
        operands: blocks.each(|port| port.operands)
    });
    connect!(results {
        write: passes.write.clone(),
        next_slot: sequencer.next_slot,
        read: blocks.merge("result_read", |port| port.result_read)
    });
    connect!(builder { offer, info: table.offered_info, extension: table.offered_extension, mark: buffer.fetch.mark });
    connect!(builder { offering_port: m.concat(ports.iter().filter_map(|port| Some(port.offer?.kind.any()))) });
    connect!(buffer { generated: builder.generated });
    for (port, &result) in ports.iter().zip(&results.result) {
        connect!(port {
            diverted: admission.diverted,
            claim_response: table.response,
            progress: passes.progress,
            operand_read: passes.read.clone(),
            generated: builder.generated,
            headers: builder.headers,
            result
        });
    }
}
