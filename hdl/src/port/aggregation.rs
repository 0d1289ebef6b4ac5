//! A port's share of the aggregation engine.

use super::ports::Builder;
use super::receive::Receive;
use super::transmit::Transmit;
use crate::aggregation::signals::{Kind, PortState};
use crate::aggregation::{
    classifier::classifier, contributions::contributions, sender::sender, unpacker::unpacker, workers::workers,
};
use crate::signals::TxBeat;
use roce_spec::aggregation::PICK_TO_FIRST_BEAT;
use roce_spec::schedule::PICK_TO_BEAT;
use roce_verilog::{Record, connect};

impl<'m> Builder<'m> {
    /// Gives the beats to transmit. With an engine, those of the buffer are delayed to match its longer latency.
    pub(super) fn aggregation(&mut self, receive: &Receive<'m>, transmit: &Transmit<'m>) -> TxBeat<'m> {
        let Self { m, cx, ref io, ref mut parts, before_slot, slot, own_request, .. } = *self;
        let (Receive { framer, parser, fifo }, Transmit { scheduler, stored, .. }) = (receive, transmit);
        let Some(diverted) = io.diverted else { return *stored };

        m.comment("Aggregation.");
        let classifier = parts.place(classifier(cx));
        connect!(classifier { beat: framer.parse, parsed: &parser.fields });
        connect!(fifo { for_peer: classifier.for_peer });

        let unpacker = parts.place(unpacker(cx));
        connect!(unpacker { diverted, length: io.request.length, own_request, data: fifo.copy_data });

        let (workers, picked) = (parts.place(workers(cx)), scheduler.picked_offer);
        connect!(workers {
            packet: unpacker.packet,
            info: unpacker.info,
            extension: unpacker.extension,
            claiming: unpacker.claiming,
            deciding: unpacker.deciding,
            response: io.claim_response,
            progress: io.progress,
            choosing: before_slot,
            picked
        });
        connect!(scheduler { offers: workers.offers });

        let contributions = m.place("contributions", &contributions(cx.geometry()));
        connect!(contributions {
            accepted: workers.accepted,
            slot: workers.accepted_slot,
            end: unpacker.info.end,
            payload: unpacker.payload,
            read: io.operand_read.clone()
        });

        let sender = parts.place(sender(cx));
        connect!(sender {
            offers_result: workers.offer.kind.slice(Kind::Replay as u32, 2).any(),
            slot: workers.offer.slot,
            after_slot: m.flag("after_slot", slot),
            picked,
            generated: io.generated,
            send: io.fetch.send,
            headers: io.headers,
            result: io.result
        });

        let state = PortState {
            rank: workers.rank,
            received: workers.received,
            acknowledged: workers.acknowledged,
            refused: workers.refused,
            is_parent: workers.is_parent,
            retries: workers.retries,
            reading: sender.reading,
            read_slot: sender.own_read_slot,
        };
        connect!(io {
            claim: workers.claim,
            claimed_info: workers.claimed_info,
            claimed_extension: workers.claimed_extension,
            state,
            operands: m.concat(contributions.operand.iter().copied()),
            offer: workers.offer,
            result_read: sender.read
        });

        let wait = PICK_TO_FIRST_BEAT - PICK_TO_BEAT - cx.design.schedule().ram_output - cx.design.schedule().retagging;
        sender.beat.or_else(sender.beat.valid, stored.delay("stored", wait as u32))
    }
}
