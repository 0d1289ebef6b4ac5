//! Which signals the save file shows for each stage of the pipeline.
//!
//! A pattern is a path from the top module. `#` is a port's number, and `*` is any text without a dot. A dump that
//! lacks a signal, as the model's lacks most, leaves it out.

/// For each port that was busy. Of a signal with a value for each queue, only the lossless ones are shown.
pub(super) const OVERVIEW: &str = "rx#_tvalid port_#.registers.stat_ingress_cells port_#.registers.stat_pausing \
    port_#.registers.stat_paused port_#.registers.stat_queue_bytes tx#_tvalid port_#.model.dropped";

/// Each stage's title, its shared signals, and those of each port.
pub(super) const STAGES: [(&str, &str, &str); 12] = [
    ("clock and reset", "clk rst ready link_up", ""),
    ("1 receive", "", "rx#_* port_#.rx_framer.good port_#.rx_framer.stat_drop_*"),
    (
        "2 parser",
        "",
        "port_#.parser.eth_* port_#.parser.*vlan_* port_#.parser.control_* port_#.parser.arp_* port_#.parser.ip* \
         port_#.parser.udp_* port_#.parser.tcp_* port_#.parser.roce_* port_#.parser.*th_* port_#.parser.user*",
    ),
    (
        "3 ingress FIFO",
        "",
        "port_#.registers.stat_rx_backlog port_#.ingress_fifo.congested port_#.ingress_fifo.stat_drop_* port_#.launch",
    ),
    (
        "4 tables",
        "match_action.launch match_action.launch_port match_action.verdict_* registers.stat_event_* match_action.meta*_hdr_* egress_stages.meta*_*",
        "",
    ),
    (
        "5 admission",
        "admission.request_valid admission.request_port admission.request_priority admission.request_length \
         admission.admitted admission.refused_* admission.loss_* registers.stat_cells_free registers.stat_lossy_cells",
        "port_#.model.dropped",
    ),
    ("6 queues", "", "port_#.queues.occupied port_#.registers.stat_queue_bytes port_#.scheduler.picked"),
    ("7 buffer and marker", "buffer.pick_* buffer.congestion_* buffer.fetch_* buffer.release_*", "port_#.model.marked"),
    (
        "8 flow control",
        "",
        "port_#.registers.stat_ingress_cells port_#.registers.cfg_xoff_cells port_#.registers.cfg_xon_cells \
         port_#.registers.stat_pausing port_#.registers.stat_paused port_#.registers.stat_storm",
    ),
    ("9 transmit", "", "tx#_* port_#.registers.stat_tx_busy"),
    ("event log and FeRAM", "registers.stat_log_* registers.stat_feram_* feram_* power_fail", ""),
    ("register bus", "s_axil_*", ""),
];

pub(super) fn matches(pattern: &str, path: &str) -> bool {
    let Some((head, tail)) = pattern.split_once('*') else { return pattern == path };
    let Some(rest) = path.strip_prefix(head) else { return false };
    (0..=rest.find('.').unwrap_or(rest.len())).any(|skipped| matches(tail, &rest[skipped..]))
}
