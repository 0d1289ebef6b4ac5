//! Finds the priorities that tables give each flow, and checks that both ends of a link pause alike.

use roce_model::Classifier;
use roce_model::frame::Frame;
use roce_model::packet::Packet;
use roce_model::packet::roce::{Opcode, Place, Roce};
use roce_model::packet::tcp::Segment;
use roce_net::host::Role;
use roce_net::host::settings::{FlowKind, Nic};
use roce_net::scenario::{End, Flow, Scenario, WireId, sample_frame};
use roce_spec::settings::PauseKind;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

/// A reason and its help.
type Problem = (String, &'static str);

/// Gives each flow the priorities that tables set, and refuses a link on which a pause would not stop its sender.
pub(super) fn assign(scenario: &mut Scenario) -> Result<(), Problem> {
    let sets_priority: Vec<_> =
        scenario.switches.iter().map(|switch| switch.design.settings().tables_set_priority()).collect();
    let by_tables = |end: End| end.switch().is_some_and(|switch| sets_priority[switch]);
    if sets_priority.contains(&true) {
        let mut classifiers = BTreeMap::new();
        let mut ask = |wire, frame: &Frame| {
            let End::Port { switch, port } = scenario.receiver(wire) else { return None };
            let design = &scenario.switches[switch].design;
            let classifier = classifiers.entry(Arc::as_ptr(design)).or_insert_with(|| Classifier::new(design));
            Some((wire, classifier.priority(port, frame)))
        };
        let of_flow = |flow: &Flow| {
            let [data, answer] = samples(flow, &scenario.hosts[flow.destination].nic);
            let forward = scenario.stages(flow).into_iter().flatten().map(|wire| (wire, &data));
            let wires = forward.chain(flow.return_path.iter().map(|&wire| (wire, &answer)));
            wires.filter_map(|(wire, frame)| ask(wire, frame)).collect::<Box<[_]>>()
        };
        let found: Vec<_> = scenario.flows.iter().map(of_flow).collect();
        scenario.flows.iter_mut().zip(found).for_each(|(flow, priorities)| flow.table_priorities = priorities);
        for (flow, hop) in scenario.flows.iter().flat_map(|flow| flow.path.windows(2).map(move |hop| (flow, hop))) {
            check(scenario, hop[1], scenario.priority(hop[0], flow), scenario.priority(hop[1], flow))?;
        }
    }
    let dscps: BTreeSet<u8> = scenario.flows.iter().map(|flow| flow.transfer.dscp).collect();
    let by_classing = |&wire: &WireId| !scenario.links[wire.link()].ends.into_iter().any(by_tables);
    for (wire, &dscp) in scenario.wires().filter(by_classing).flat_map(|wire| dscps.iter().map(move |it| (wire, it))) {
        check(scenario, wire, scenario.class(wire.reverse(), dscp), scenario.class(wire, dscp))?;
    }
    Ok(())
}

/// Frames leave by `wire` from a queue of priority `sent`, and are given priority `received` at its end.
fn check(scenario: &Scenario, wire: WireId, sent: u8, received: u8) -> Result<(), Problem> {
    let (from, to) = (scenario.sender(wire), scenario.receiver(wire));
    let (Some((sender, from_port)), Some((receiver, to_port))) = (scenario.port_at(from), scenario.port_at(to)) else {
        return Ok(());
    };
    let (obeys, pauses) = (&sender.ports[from_port], &receiver.ports[to_port]);
    if !pauses.is_lossless(received) || receiver.pfc.as_ref().is_some_and(|pfc| pfc.accept_loss) {
        return Ok(());
    }
    let kind = |kind| if kind == PauseKind::Link { "802.3x" } else { "PFC" };
    let (difference, help) = match pauses.pause {
        _ if obeys.lossless == 0 => ("obeys no pause".into(), "give both ends the same `lossless` and `pfc.enabled`"),
        _ if obeys.pause != pauses.pause => {
            (format!("obeys only {}, not {}", kind(obeys.pause), kind(pauses.pause)), "give both ends the same `pause`")
        }
        PauseKind::Priority if sent != received => {
            (format!("sends the same frames from priority {sent}"), "class frames alike in both switches")
        }
        PauseKind::Priority if !obeys.is_lossless(sent) => {
            ("does not pause that priority".into(), "give both ends the same `lossless`")
        }
        _ => return Ok(()),
    };
    let (from, to) = (scenario.name(from), scenario.name(to));
    let reason = format!(
        "the ends of a link disagree: priority {received} is lossless on port {to_port} of {to}, but port {from_port} \
         of {from} {difference}"
    );
    Err((reason, help))
}

/// A frame of a flow's data, and one that goes the other way.
fn samples(flow: &Flow, destination: &Nic) -> [Frame; 2] {
    let payload_bytes = flow.transfer.packet_bytes;
    let roce =
        |data, answer| [Packet::Roce(Roce { payload_bytes, ..Roce::new(data, 0) }), Packet::Roce(Roce::new(answer, 0))];
    let [data, answer] = match flow.transfer.kind {
        FlowKind::Write => roce(Opcode::Write(Place::Middle), Opcode::Acknowledge),
        FlowKind::Send => roce(Opcode::Send(Place::Middle), Opcode::Acknowledge),
        FlowKind::Read => roce(Opcode::ReadResponse(Place::Middle), Opcode::ReadRequest),
        FlowKind::Tcp => [Segment { payload_bytes, ..Segment::default() }, Segment::default()].map(Packet::Tcp),
    };
    let answer_dscp = destination.dscp(&flow.transfer, Role::Destination);
    [
        sample_frame(flow.source, flow.destination, flow.transfer.dscp, data),
        sample_frame(flow.destination, flow.source, answer_dscp, answer),
    ]
}
