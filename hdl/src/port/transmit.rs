//! A port's transmit side: queues, scheduler and shaper before the buffer, and editor, deparser, retagger and
//! transmitter after.

use super::ports::Builder;
use crate::common::{expired, one_hot};
use crate::egress::deparser::deparser;
use crate::egress::editor::editor;
use crate::egress::queue_depths::queue_depths;
use crate::egress::queues::{QueuesPorts, queues};
use crate::egress::retagger::retagger;
use crate::egress::scheduler::{SchedulerPorts, scheduler};
use crate::egress::shaper::shaper;
use crate::egress::transmitter::{TransmitterPorts, transmitter};
use crate::signals::{Fetch, Pick, Reservation, TxBeat};
use crate::unit::Context;
use roce_spec::schedule::PICK_TO_RELEASE;
use roce_verilog::{Instance, Record, connect};

/// The scheduler still needs its flow control, and the transmitter its beats.
pub(super) struct Transmit<'m> {
    pub queues: Instance<'m, QueuesPorts>,
    pub scheduler: Instance<'m, SchedulerPorts>,
    pub transmitter: Instance<'m, TransmitterPorts>,
    /// The beats of the frames from the buffer.
    pub stored: TxBeat<'m>,
}

impl<'m> Builder<'m> {
    pub(super) fn transmit(&mut self) -> Transmit<'m> {
        let Self { m, cx, ref io, ref mut parts, slot, link_up, .. } = *self;
        let (queues, scheduler) = (parts.place(queues(cx)), parts.place(scheduler(cx)));
        let (shaper, transmitter) = (parts.place(shaper(cx)), parts.place(transmitter(cx)));
        let (number, grant, fetch, release) = (io.number, io.grant, io.fetch, io.release);

        m.comment("Transmit.");
        let own_grant = grant.valid & grant.ports.bit_at(number);
        let dequeued =
            |pick: Pick<'m>| one_hot(pick.priority, cx.geometry().priorities).gate(pick.valid & pick.port.eq(number));
        connect!(queues {
            request: io.request,
            admitted: io.decision.admitted,
            refused_full: io.decision.refused_full,
            grant,
            own_grant,
            first_cell: io.first_cell,
            picked: scheduler.picked,
            served: io.dequeue.map_or(scheduler.served, dequeued),
            release,
            own_release: release.valid & release.port.eq(number),
            release_cycle: m.delay_flag("release_cycle", slot, PICK_TO_RELEASE as u32 % cx.geometry().slots),
            bus_address: io.bus.address
        });
        connect!(queues { trimmed: io.trimmed, own_trimmed: io.trimmed.map(|it| it.ports.bit_at(number)) });
        connect!(io { trim_room: queues.trim_room });
        connect!(io { congestion: queues.congestion, release_depth: queues.release_depth });

        let own_fetch = m.wire("own_fetch", fetch.valid & fetch.port.eq(number));
        let has_settled = match cx.port_plan().link_hold_cycles {
            0 => m.ones(1),
            cycles => expired(m, "link_hold", cycles, !link_up),
        };
        connect!(shaper { fetch, own_fetch, slot });
        let may_send = transmitter.has_room & shaper.open & has_settled;
        let own = |copy: Reservation<'m>| Reservation { valid: copy.valid & copy.port.eq(number), ..copy };
        let (reserve, settle) = (io.reserve.map(own), io.settle.map(own));
        let (scheduled, is_scheduled) = reserve.map_or((fetch, own_fetch), |copy| (longest(cx, copy), copy.valid));
        connect!(scheduler { slot, link_up, may_send, table_access: io.table_access, occupied: queues.occupied });
        connect!(scheduler { fetch: scheduled, own_fetch: is_scheduled });

        let SchedulerPorts { picked_priority: priority, picked_offer: generated, link_down, storm, .. } = *scheduler;
        let (valid, cell) = (m.wire("has_picked", scheduler.served.any()), queues.picked_cell);
        let pick = Pick { valid, port: number, priority, cell, link_down, storm, generated };
        io.pick.drive(Pick { cell, generated, ..pick.gate(valid) });

        let (mut edited, mut from_buffer, mut data) = (fetch, own_fetch & !fetch.generated, io.fetched_data);
        if let Some(egress) = &cx.design.program().egress {
            let depths = parts.place(queue_depths(cx));
            connect!(depths { grant, own_grant, first_cell: io.first_cell, granted_length: io.granted_length });
            connect!(depths { picked: scheduler.picked, picked_cell: cell, picked_length: io.picked_length });
            io.depths.drive(depths.depths);
            let editor = parts.place(editor(cx, &egress.deparser));
            connect!(editor { fetch, own_fetch, edit: io.egress_edit, data });
            (edited, from_buffer, data) = (editor.edited, editor.edited.valid, editor.edited_data);
        }
        let deparser = parts.place(deparser(cx));
        connect!(deparser { fetch: edited, own_fetch: from_buffer, data });
        let stored = io.retag.map_or(deparser.beat, |retag| {
            let (retagger, retag) =
                (parts.place(retagger(cx)), retag.delay("edited_tag", cx.design.schedule().editing as u32));
            connect!(retagger { fetch: edited, own_fetch: from_buffer, retag, data: deparser.beat.data });
            retagger.beat
        });

        connect!(transmitter { fetch, own_fetch, reserve, settle, tready: io.tx_tready });
        io.tx.drive(transmitter.tx);
        Transmit { queues, scheduler, transmitter, stored }
    }
}

/// The longest that a copy in the egress stages can turn out.
fn longest<'m>(cx: Context, Reservation { length, .. }: Reservation<'m>) -> Fetch<'m> {
    let none = Fetch::zeros(length.module(), cx.geometry());
    let sent_length = length.resize(none.sent_length.width()) + u64::from(cx.design.schedule().spare_bytes);
    Fetch { length: length.resize(none.length.width()), sent_length, ..none }
}
