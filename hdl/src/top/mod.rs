//! The top module: the ports, the pipeline and the buffer that they share, and the registers.
//!
//! ```text
//! ports ─ match_action ─ admission ─ (ports' queues) ─ egress_stages ─ buffer ─ ports
//! ```

mod aggregation;
mod blocks;
mod telemetry;

use crate::control::interrupt::Interrupt;
use crate::control::setting_store::setting_store;
use crate::egress::ecn_profiles::ecn_profiles;
use crate::egress::port_depth::PortDepth;
use crate::pipeline::event_queue::event_queue;
use crate::pipeline::match_action::egress_stages;
use crate::signals::{AxiRequest, BusResponse, Decision, Pick, RxStream};
use crate::unit::Assembly;
use blocks::Blocks;
use roce_spec::design::Design;
use roce_spec::registers::Register;
use roce_verilog::{Module, Record, Sig, connect, read};
use std::collections::BTreeMap;

pub(crate) fn top(design: &Design) -> Module {
    let m = Module::new(
        crate::TOP,
        "A lossless RoCEv2 switch on one clock, with a synchronous reset. Frames go from a port through match_action \
         and admission into the buffer, and from there out of one or more ports. The streams carry no preamble and no \
         FCS, byte 0 is in bits 7:0, and tuser with tlast marks a bad frame. Receive cannot stall and may have gaps. \
         ready rises when the memories have been set up; frames that begin earlier are dropped and counted.",
    );
    let (blocks, mut parts) = Blocks::place(&m, design);
    pins(&blocks);
    timing(&blocks);
    tables(&blocks);
    admission(&blocks, &mut parts);
    let dequeue = egress(&blocks, &mut parts);
    buffer(&blocks, &mut parts, dequeue);
    let writable = control(&blocks, &mut parts);
    aggregation::place(&blocks, &mut parts, writable);
    telemetry::place(&blocks, &mut parts);
    if design.settings().interrupt {
        interrupt(&blocks, &parts);
    }
    drop(blocks);
    m
}

fn pins(Blocks { m, cx, ports, sequencer, register_bus, .. }: &Blocks) {
    m.output("ready", sequencer.startup.done);
    let link_up = m.input("link_up", ports.len() as u32);
    for (number, port) in (0..).zip(ports) {
        m.comment(&format!("Port {number}."));
        let rx = RxStream::build(cx.geometry(), |name, width| m.input(&format!("rx{number}_{name}"), width));
        port.tx.map(|name, value| m.output(&format!("tx{number}_{name}"), value));
        m.output(&format!("tx{number}_tuser"), m.zero(1));
        connect!(port {
            number: u64::from(number),
            source_mac: cx.design.settings().pfc.as_ref().map(|pfc| pfc.source_mac + u64::from(number)),
            rx,
            tx_tready: m.input(&format!("tx{number}_tready"), 1),
            link_up: link_up.bit(number)
        });
    }
    m.comment("Registers, on AXI4-Lite.");
    register_bus.request.drive(AxiRequest::build(&(), |name, width| m.input(&format!("s_axil_{name}"), width)));
    register_bus.response.map(|name, value| m.output(&format!("s_axil_{name}"), value));
}

fn timing(Blocks { registers, sequencer, ticker, ports, .. }: &Blocks) {
    let setting = |register| registers.settings[&register];
    connect!(ticker { tick_cycles: setting(Register::TickCycles), epoch_ticks: setting(Register::EpochTicks) });
    for port in ports {
        connect!(port { ready: sequencer.startup.done, next_slot: sequencer.next_slot, tick: read!(ticker.tick) });
    }
}

/// The port whose slot it is launches a frame, unless a table access takes its place.
fn tables(blocks: &Blocks) {
    let Blocks { m, cx, registers, sequencer, ticker, ports, tables, .. } = blocks;
    m.comment("The tables.");
    connect!(tables {
        launch: blocks.any("launch", |port| port.launch),
        launch_port: m.flop("slot", sequencer.next_slot.resize(cx.geometry().port_bits())),
        frame: blocks.merge("frame", |port| Some(port.frame)),
        fields: blocks.any("fields", |port| port.fields),
        startup: sequencer.startup,
        now: sequencer.now,
        epoch_step: read!(ticker.epoch_step),
        link_up: m.concat(blocks.each(|port| port.is_up)),
        depths: port_depths(blocks),
        settings_written: registers.settings_written,
        table_access: registers.table_access,
    });
    for port in ports {
        connect!(port { table_access: registers.table_access, edit: tables.edit });
    }
}

/// For a balancer that goes by the queues.
fn port_depths<'m>(Blocks { m, cx, admission, buffer, .. }: &Blocks<'m>) -> Option<Sig<'m>> {
    let ((bits, unit_log2), g, release) = (cx.design.balanced_depth()?, cx.geometry(), buffer.release);
    let depth = |(port, decision): (u32, &Decision<'m>)| {
        let unit = m.place_block(&format!("depth_{port}"), "port_depth", PortDepth::default());
        let trimmed = admission.trimmed.map(|trimmed| trimmed.length.gate(trimmed.ports.bit(port)));
        connect!(unit {
            mask: m.ones(g.byte_count_bits()),
            admitted: m.or_all(trimmed.into_iter().chain([admission.request.length.gate(decision.admitted)])),
            released: release.length.gate(release.valid & release.port.eq(u64::from(port)))
        });
        read!(unit.depth).slice(unit_log2, bits)
    };
    Some(m.concat((0..).zip(&admission.decision).map(depth)))
}

/// Every port answers each request, and learns the decision, within the cycle.
fn admission<'m>(blocks: &Blocks<'m>, parts: &mut Assembly<'m>) {
    let Blocks { m, cx, registers, sequencer, ports, tables, admission, buffer, .. } = blocks;
    m.comment("Admission.");
    connect!(admission {
        verdict: tables.verdict,
        frame: tables.done,
        mirrors: tables.mirrors,
        link_up: m.concat(blocks.each(|port| port.is_up)),
        room: blocks.each(|port| port.room),
        pool_use: blocks.merge("pool_use", |port| port.pool_use),
        trim_room: admission.trimmed.map(|_| m.concat(ports.iter().filter_map(|port| port.trim_room))),
        release: buffer.release
    });
    for (port, &decision) in ports.iter().zip(&admission.decision) {
        connect!(port { request: admission.request, decision, loss: admission.loss, grant: admission.grant });
        connect!(port { pool_offer: admission.pool_offer, trimmed: admission.trimmed });
    }
    if let Some(event) = tables.event {
        let queue = parts.place(event_queue(*cx));
        connect!(queue { event, now: sequencer.now, next: registers.event_taken });
        connect!(admission { event_raised: queue.raised, event_lost: queue.lost });
    }
}

/// If the program goes on at egress, each pick passes those stages. Gives it as it leaves them.
fn egress<'m>(blocks: &Blocks<'m>, parts: &mut Assembly<'m>) -> Option<Pick<'m>> {
    let Blocks { m, cx, registers, sequencer, ports, tables, admission, buffer, .. } = blocks;
    let Some(egress) = &cx.design.program().egress else {
        connect!(registers { load: tables.load, loaded: &tables.loaded });
        return None;
    };
    m.comment("The egress stages.");
    let stages = parts.place(egress_stages(*cx, egress));
    connect!(stages {
        grant: admission.grant,
        first_cell: buffer.first_cell,
        length: admission.done.length,
        bridged: tables.bridged,
        pick: blocks.merge("pick", |port| Some(port.pick)),
        depths: blocks.merge("depths", |port| port.depths),
        startup: sequencer.startup,
        now: sequencer.now,
        settings_written: registers.settings_written,
        table_access: registers.table_access
    });
    let loaded: BTreeMap<_, _> =
        tables.loaded.iter().map(|(&register, &value)| (register, value | stages.loaded[&register])).collect();
    connect!(registers { load: tables.load | stages.load, loaded: &loaded });
    connect!(buffer { edited: stages.edited });
    for port in ports {
        connect!(port { granted_length: admission.done.length, picked_length: stages.picked_length });
        connect!(port {
            reserve: stages.reserve,
            settle: stages.settle,
            dequeue: stages.dequeue,
            egress_edit: stages.edit
        });
    }
    Some(stages.dequeue)
}

/// Admitted frames go in, and the copies that the schedulers pick come out.
fn buffer<'m>(blocks: &Blocks<'m>, parts: &mut Assembly<'m>, dequeue: Option<Pick<'m>>) {
    let Blocks { m, cx, sequencer, ports, tables, admission, buffer, register_bus, .. } = blocks;
    m.comment("The buffer.");
    let pick = dequeue.or_else(|| blocks.merge("pick", |port| Some(port.pick)));
    let profile = cx.design.settings().ecn.then(|| {
        let profiles = parts.place(ecn_profiles(*cx));
        connect!(profiles { startup: sequencer.startup, bus: register_bus.bus, pick });
        profiles.profile
    });
    connect!(buffer {
        startup: sequencer.startup,
        next_slot: sequencer.next_slot,
        grant: admission.grant,
        frame: admission.done,
        mirrors: admission.granted,
        tagging: tables.tagging,
        all_free: admission.all_free,
        write_data: blocks.each(|port| port.copy_data),
        pick,
        congestion: blocks.merge("congestion", |port| port.congestion),
        profile
    });
    for (port, &fetched_data) in ports.iter().zip(&buffer.read_data) {
        connect!(port {
            first_cell: buffer.first_cell,
            fetch: buffer.fetch,
            retag: buffer.retag,
            fetched_data,
            release: buffer.release
        });
    }
}

/// The register bus and the counters. Gives whether the bus's address can be written.
fn control<'m>(blocks: &Blocks<'m>, parts: &mut Assembly<'m>) -> Sig<'m> {
    let Blocks { m, cx, registers, sequencer, ports, admission, buffer, register_bus, counters, .. } = blocks;
    m.comment("Registers and counters.");
    let (startup, bus) = (sequencer.startup, register_bus.bus);
    let answer = BusResponse::merge(m, "answer", ports.iter().map(|port| port.answer).chain([registers.answer]));
    connect!(register_bus { enable: startup.done, answer, counter_hit: counters.hit, counter_data: counters.data });
    connect!(registers { bus });

    let store = parts.place(setting_store(*cx));
    connect!(store { startup, bus, writable: answer.writable });
    connect!(counters {
        startup,
        bus,
        start: register_bus.start,
        is_read: register_bus.is_read,
        amount: blocks.any("counter_amount", |port| port.counter_amount),
        request: admission.request,
        loss: admission.loss,
        release: buffer.release
    });
    for port in ports {
        connect!(port { bus, stored: store.stored, visit: counters.visit });
    }
    answer.writable
}

fn interrupt<'m>(Blocks { m, cx, .. }: &Blocks<'m>, parts: &Assembly<'m>) {
    m.comment("The interrupt.");
    let status = |register| if cx.has(register) { parts.statuses.port(&register).get() } else { m.zero(1) };
    let interrupt = m.place_block("interrupt_control", "interrupt", Interrupt::default());
    connect!(interrupt {
        event_count: status(Register::EventCount),
        log_count: status(Register::LogCount),
        log_seen: parts.settings.get(&Register::LogSeen).copied().unwrap_or(m.zero(1)),
        enable: parts.settings[&Register::InterruptEnable]
    });
    parts.statuses.port(&Register::InterruptStatus).drive(read!(interrupt.status).resize(2));
    m.output("irq", read!(interrupt.irq));
}
