//! The core's ECP5 netlist, simulated cell by cell behind the same pins as the model.
//!
//! Yosys has no model of the block RAM or the multiplier, and Verilator takes minutes to build a netlist.

mod block_ram;
mod cells;

use cells::{Clocked, Logic};
use roce_fpga::{Net, Netlist};
use roce_model::engine::Mismatch;
use roce_model::pins::{BusOutputs, Inputs, Outputs, Pins, SpiPins};
use roce_spec::design::Design;
use std::collections::BTreeMap;

/// The level of every net.
pub struct Levels(Vec<bool>);

impl Levels {
    fn get(&self, nets: &[Net]) -> u64 {
        nets.iter().rev().fold(0, |value, &net| value << 1 | u64::from(self.0[net]))
    }

    fn set(&mut self, nets: &[Net], value: u64) {
        nets.iter().enumerate().for_each(|(bit, &net)| self.0[net] = value >> bit & 1 == 1);
    }
}

pub struct Gates {
    levels: Levels,
    ports: BTreeMap<String, Vec<Net>>,
    /// Each comes after those that it reads.
    logic: Vec<Logic>,
    clocked: Vec<Clocked>,
    outputs: Outputs,
}

impl Gates {
    pub fn new(design: &Design, netlist: &Netlist) -> Self {
        let mut levels = Levels(vec![false; netlist.nets]);
        levels.0[1] = true;
        let (logic, clocked) = cells::read(netlist);
        clocked.iter().for_each(|cell| cell.show(&mut levels));
        let logic = in_order(logic, netlist.nets);
        Self { levels, ports: netlist.ports.clone(), logic, clocked, outputs: Outputs::idle(design.ports()) }
    }

    fn settle(&mut self) {
        self.logic.iter().for_each(|cell| cell.settle(&mut self.levels, &self.clocked));
    }

    fn drive(&mut self, inputs: &Inputs) {
        let mut set = |port: &str, value: u64| self.levels.set(&self.ports[port], value);
        set("rst", inputs.reset.into());
        if self.ports.contains_key("power_fail") {
            set("power_fail", inputs.power_fail.into());
            set("feram_miso", inputs.feram_miso.into());
        }
        set("link_up", inputs.link_up as u64);
        for (port, beat) in inputs.rx.iter().enumerate() {
            let data = u64::from_le_bytes(*beat.data.first_chunk().unwrap());
            let values = [data, beat.keep, beat.valid.into(), beat.last.into(), beat.user.into()];
            STREAM.iter().zip(values).for_each(|(name, value)| set(&format!("rx{port}_{name}"), value));
            set(&format!("tx{port}_tready"), (inputs.tx_ready >> port) as u64);
        }
        let bus = inputs.bus;
        let words = [("awaddr", bus.awaddr), ("wdata", bus.wdata), ("wstrb", bus.wstrb.into()), ("araddr", bus.araddr)];
        let flags = [
            ("awvalid", bus.awvalid),
            ("wvalid", bus.wvalid),
            ("bready", bus.bready),
            ("arvalid", bus.arvalid),
            ("rready", bus.rready),
        ];
        for (name, value) in words.into_iter().chain(flags.map(|(name, flag)| (name, flag.into()))) {
            set(&format!("s_axil_{name}"), value.into());
        }
    }

    fn sample(&mut self) {
        let get = |port: &str| self.levels.get(&self.ports[port]);
        if self.ports.contains_key("power_fail") {
            let [cs_n, sck, mosi] = ["feram_cs_n", "feram_sck", "feram_mosi"].map(|port| get(port) == 1);
            self.outputs.spi = SpiPins { cs_n, sck, mosi };
        }
        self.outputs.ready = get("ready") == 1;
        for (port, beat) in self.outputs.tx.iter_mut().enumerate() {
            let [data, keep, valid, last, user] = STREAM.map(|name| get(&format!("tx{port}_{name}")));
            beat.data[..8].copy_from_slice(&data.to_le_bytes());
            (beat.keep, beat.valid, beat.last, beat.user) = (keep, valid == 1, last == 1, user == 1);
        }
        let bus = |name| get(&format!("s_axil_{name}"));
        let [awready, wready, bvalid, arready, rvalid] =
            ["awready", "wready", "bvalid", "arready", "rvalid"].map(|name| bus(name) == 1);
        let (bresp, rresp, rdata) = (bus("bresp") as u8, bus("rresp") as u8, bus("rdata") as u32);
        self.outputs.bus = BusOutputs { awready, wready, bvalid, bresp, arready, rvalid, rresp, rdata };
    }
}

const STREAM: [&str; 5] = ["tdata", "tkeep", "tvalid", "tlast", "tuser"];

impl Pins for Gates {
    fn outputs(&self) -> &Outputs {
        &self.outputs
    }

    fn clock(&mut self, inputs: &Inputs) -> Result<(), Mismatch> {
        self.drive(inputs);
        self.settle();
        self.clocked.iter_mut().for_each(|cell| cell.take_edge(&self.levels));
        self.clocked.iter().for_each(|cell| cell.show(&mut self.levels));
        self.settle();
        self.sample();
        Ok(())
    }
}

fn in_order(logic: Vec<Logic>, nets: usize) -> Vec<Logic> {
    let mut is_known = vec![true; nets];
    logic.iter().flat_map(|cell| &cell.outputs).for_each(|&net| is_known[net] = false);
    let (mut ordered, mut waiting) = (Vec::new(), logic);
    while !waiting.is_empty() {
        let ready: Vec<Logic>;
        (ready, waiting) = waiting.into_iter().partition(|cell| cell.inputs.iter().all(|&net| is_known[net]));
        assert!(!ready.is_empty(), "the netlist has a loop");
        ready.iter().flat_map(|cell| &cell.outputs).for_each(|&net| is_known[net] = true);
        ordered.extend(ready);
    }
    ordered
}
