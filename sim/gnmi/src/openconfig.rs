//! The leaves of OpenConfig's interface and QoS models, with OpenConfig's meanings.

use crate::snapshot::{Leaf, Node, Values, port_name};
use roce_spec::counters::Counter::*;
use roce_spec::design::Design;
use roce_spec::registers::Register;
use roce_spec::wire::{FCS_BYTES, MIN_FRAME_BYTES};

/// The rates in Gb/s that have an identity of the usual form.
const SPEEDS_GBPS: [u64; 12] = [1, 5, 10, 25, 40, 50, 100, 200, 400, 600, 800, 1600];

pub fn add(root: &mut Node, design: &Design, values: Values) {
    for port in 0..design.ports() {
        let values = values.of_port(port);
        interface(&mut root.entry("interfaces/interface", "name", port_name(port)), design, port, values);
        let mut interface = root.entry("qos/interfaces/interface", "interface-id", port_name(port));
        interface.leaf("state/interface-id", Some(port_name(port)));
        for number in 0..design.geometry().priorities {
            let mut queue = interface.entry("output/queues/queue", "name", Leaf::Text(number.to_string()));
            let (mut state, values) = (queue.at("state"), values.of_queue(number));
            state.text("name", number);
            state.wide("max-queue-len", values.counter(PeakBytes));
            state.wide("transmit-pkts", values.counter(TxFrames));
            state.wide("transmit-octets", values.counter(TxBytes));
            state.wide("dropped-pkts", values.sum(&[DropFull, DropWred]));
            state.wide("ecn-marked-pkts", values.counter(EcnMarked));
        }
    }
}

fn speed(rate_bps: u64) -> String {
    match rate_bps / 1_000_000 {
        mbps @ (10 | 100 | 2500) => format!("{mbps}MB"),
        mbps if SPEEDS_GBPS.iter().any(|gbps| 1000 * gbps == mbps) => format!("{}GB", mbps / 1000),
        _ => "UNKNOWN".into(),
    }
}

fn interface(interface: &mut Node, design: &Design, port: usize, values: Values) {
    let mut state = interface.at("state");
    state.leaf("name", Some(port_name(port)));
    state.text("type", "iana-if-type:ethernetCsmacd");
    state.text("admin-status", "UP");
    state.text("oper-status", if values.level(Register::LinkUp) == Some(1) { "UP" } else { "DOWN" });

    // OpenConfig's octets take in the FCS, and its packets the MAC control frames.
    let (mut counters, fcs_bytes) = (state.at("counters"), u64::from(FCS_BYTES));
    let sound_frames =
        values.sum(&[RxFrames]).saturating_sub(values.sum(&[DropNotReady, DropBad, DropRunt, DropOversize]));
    let (sent, pauses) = (values.sum(&[TxFrames]), values.sum(&[TxControl]));
    counters.wide("in-pkts", values.counter(RxFrames));
    counters.wide("in-octets", values.sum(&[RxBytes]) + fcs_bytes * sound_frames);
    counters.wide("in-errors", values.sum(&[DropBad, DropRunt, DropOversize, DropBadHeader]));
    let for_room = values.sum(&[DropNotReady, DropBacklog, DropBacklogLossless, DropHeadroom]);
    counters.wide(
        "in-discards",
        for_room + values.sum(&[DropReserved, DropTable, DropNoPort, DropTtl, DropNoRoute, DropVlan]),
    );
    counters.wide("out-pkts", sent + pauses);
    counters
        .wide("out-octets", values.sum(&[TxBytes]) + u64::from(MIN_FRAME_BYTES) * pauses + fcs_bytes * (sent + pauses));
    counters.wide("out-discards", values.sum(&[DropFull, DropWred, DropWatchdog, DropLinkDown, DropEgress]));

    let mut ethernet = interface.at("ethernet/state");
    ethernet
        .text("port-speed", format!("openconfig-if-ethernet:SPEED_{}", speed(design.settings().ports[port].rate_bps)));
    let mut counters = ethernet.at("counters");
    counters.wide("in-mac-control-frames", values.counter(RxControl));
    counters.wide("out-mac-control-frames", pauses);
    counters.wide("in-undersize-frames", values.counter(DropRunt));
    counters.wide("in-maxsize-exceeded", values.counter(DropOversize));
}
