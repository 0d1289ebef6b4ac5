//! The designs that run in Verilator. Each costs a build, so tests vary registers instead of adding to these.

use roce_spec::design::Design;
use roce_spec::design_file;

pub const PRESETS: [&str; 5] = ["2x1g", "4x1g", "4x10g", "8x25g", "32x100g"];

/// A preset with overrides, which spaces separate. The error is what a user would read.
pub fn try_load(preset: &str, overrides: &str) -> Result<Design, String> {
    let overrides: Vec<_> = overrides.split_whitespace().map(String::from).collect();
    design_file::load(preset, &overrides).map_err(|error| error.to_string())
}

pub fn load(preset: &str, overrides: &str) -> Design {
    try_load(preset, overrides).unwrap_or_else(|error| panic!("{preset} {overrides}: {error}"))
}

pub fn preset(name: &str) -> Design {
    load(name, "")
}

fn named(name: &str, preset: &str, overrides: &str) -> Design {
    let mut settings = load(preset, overrides).settings().clone();
    settings.name = name.into();
    Design::new(settings).unwrap()
}

/// Three ports of 16 bits at three rates, with one priority, registered RAMs and every feature left out.
pub fn narrow() -> Design {
    let overrides = "ports=3 data_width=16 clock=125MHz port.1.rate=400M port.2.rate=100M priorities=1 buffer=7000 \
        ram_output_register=true \
        ecn.enabled=false pfc.enabled=false";
    named("narrow", "4x1g", overrides)
}

/// Five ports of 512 bits, the first two at 100 Gb/s, with a small MTU, a small buffer and a tiny MAC table.
pub fn wide() -> Design {
    let overrides = "ports=5 data_width=512 clock=322.265625MHz port.0.rate=100G port.1.rate=100G port.4.rate=10G \
        mtu=300 buffer=640KiB cable=1m bridge.entries=8 priorities=4 pfc.mac_tx_fifo=0 pfc.mac_latency=0";
    named("wide", "8x25g", overrides)
}

/// PFC alone, on the smallest cells, with two lossless priorities, short pauses and one port on 802.3x.
pub fn pfc_only() -> Design {
    let overrides = "ecn.enabled=false watchdog.enabled=false priorities=4 lossless=[0,3] port.1.pause=link cell=16 \
        pfc.quanta=60 pfc.mac_tx_fifo=0";
    named("pfc_only", "2x1g", overrides)
}

/// Six ports on a clock that divides nothing. Port 1 trusts PCP, port 2 is shaped, and priority 0 has WRED.
pub fn odd_clock() -> Design {
    let overrides = "ports=6 clock=77.777777MHz data_width=64 priorities=5 cell=128 buffer=123456 port.5.rate=2.5G \
        port.1.trust=pcp port.2.shaper=300M port.2.shaper_burst=5000 ipv6_extension_depth=0 priority.0.kmin=1000 \
        priority.0.kmax=4000 priority.0.pmax=50% priority.0.wred=true tick=1us watchdog.detect=9us \
        watchdog.restore=4us watchdog.action=alert bridge.ageing=10s pfc.mac_tx_fifo=0 pfc.mac_latency=0";
    named("odd_clock", "4x1g", overrides)
}

/// No learning and no PFC. Station 0 is on port 0, station 1 is on ports 1 and 2, and station 2 is dropped.
pub fn static_only() -> Design {
    let entry = |station, ports| format!("{{mac=\"02:00:00:00:00:0{station}\",ports=[{ports}]}}");
    let entries = [entry(0, "0"), entry(1, "1,2"), entry(2, "")].join(",");
    let overrides = format!(
        "ports=3 buffer=10000 pfc.enabled=false bridge.learning=false bridge.entries=64 bridge.static=[{entries}]"
    );
    named("static_only", "2x1g", &overrides)
}

/// A `4x1g` in which registers can make any priority lossless, and choose the kind of pause.
pub fn switchable() -> Design {
    named("switchable", "4x1g", "pfc.switchable=true")
}

/// Three ports that cannot keep up with short frames. Tables make all RoCE lossless, and mirror it to port 2.
pub fn monitored() -> Design {
    let overrides = "ports=3 data_width=128 clock=8MHz mtu=300 buffer=64KiB priorities=4 feram.enabled=false \
        pfc.mac_tx_fifo=256 table.roce.when=['roce.valid'] table.roce.do=['priority=3'] \
        table.span.when=['roce.valid','ingress_port!=2'] table.span.do=['mirror(2)']";
    named("monitored", "4x1g", overrides)
}

/// Dynamic XOFF for two priorities, half the headroom that they can need, and a table that mirrors port 0's RoCE.
pub fn dynamic() -> Design {
    let overrides = "ports=3 mtu=300 buffer=16KiB priorities=4 lossless=[0,3] feram.enabled=false pfc.mac_tx_fifo=0 \
        pfc.alpha=0.5 priority.0.alpha=4 pfc.headroom_pool=5KiB table.span.when=['roce.valid','ingress_port==0'] \
        table.span.do=['mirror(2)']";
    named("dynamic", "4x1g", overrides)
}

/// Three ports whose buffer has no headroom for short frames, which wait in the ingress FIFOs.
pub fn stalling() -> Design {
    let overrides = "ports=3 data_width=128 clock=8MHz cell=1024 mtu=1100 buffer=80KiB priorities=4 cable=200m \
        feram.enabled=false pfc.mac_tx_fifo=256";
    let design = named("stalling", "4x1g", overrides);
    assert!(design.buffer_plan().ports.iter().all(|port| port.stall_cells.is_some()));
    design
}

/// INT with a source for port 0's RoCE, a sink at port 1 and a collector at port 3. Two lossy priorities are trimmed.
pub fn telemetry() -> Design {
    let overrides = "mtu=400 buffer=32KiB feram.enabled=false pfc.mac_tx_fifo=0 port.2.rate=400M \
        int={node_id=77,sink_ports=[1],max_hops=3,instructions=['node','ports','latency','queue','egress-time']} \
        int.collector={port=3,mac='02:00:00:00:00:c0',ip='192.0.2.100',udp_port=9556,source_ip='192.0.2.1'} \
        table.watch.when=['roce.valid','ingress_port==0'] table.watch.do=['int.source=1'] \
        trim={priorities=[0,1],size=90} priority.0.limit=2KB priority.6.limit=1KB";
    named("telemetry", "4x1g", overrides)
}

pub fn odd() -> [Design; 9] {
    [narrow(), wide(), pfc_only(), odd_clock(), static_only(), switchable(), monitored(), dynamic(), stalling()]
}
