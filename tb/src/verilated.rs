//! The generated Verilog, running in Verilator, behind the same pins as the model.

use crate::verilator::{BuildError, Dut, Options, Pin};
use roce_model::engine::Mismatch;
use roce_model::pins::{BusInputs, BusOutputs, Inputs, Outputs, Pins, SpiPins};
use roce_spec::design::Design;
use roce_spec::time::Picos;
use roce_verilog::Rtl;
use std::path::Path;

pub struct Verilated {
    dut: Dut,
    beat_bytes: usize,
    clock: Pin,
    reset: Pin,
    ready: Pin,
    irq: Option<Pin>,
    link_up: Pin,
    /// Each port's receive stream, transmit stream and `tready`.
    ports: Vec<(Stream, Stream, Pin)>,
    bus_inputs: [Pin; 9],
    bus_outputs: [Pin; 8],
    /// MISO and `power_fail`, then CS, SCK and MOSI.
    feram: Option<([Pin; 2], [Pin; 3])>,
    driven_bus: BusInputs,
    outputs: Outputs,
}

struct Stream {
    data: Pin,
    keep: Pin,
    valid: Pin,
    last: Pin,
    user: Pin,
}

impl Verilated {
    /// Builds `rtl`, which was generated from `design`.
    pub fn new(design: &Design, rtl: &Rtl, options: Options) -> Result<Self, BuildError> {
        let dut = Dut::build(rtl, options)?;
        let pin = |name: &str| dut.pin(name).unwrap_or_else(|| panic!("the top module has no port {name}"));
        let stream = |prefix: String| {
            let [data, keep, valid, last, user] =
                ["tdata", "tkeep", "tvalid", "tlast", "tuser"].map(|name| pin(&format!("{prefix}_{name}")));
            Stream { data, keep, valid, last, user }
        };
        let port = |port| (stream(format!("rx{port}")), stream(format!("tx{port}")), pin(&format!("tx{port}_tready")));
        let bus = |name| pin(&format!("s_axil_{name}"));
        Ok(Self {
            beat_bytes: design.geometry().beat_bytes as usize,
            clock: pin("clk"),
            reset: pin("rst"),
            ready: pin("ready"),
            irq: dut.pin("irq"),
            link_up: pin("link_up"),
            ports: (0..design.ports()).map(port).collect(),
            bus_inputs: ["awaddr", "awvalid", "wdata", "wstrb", "wvalid", "bready", "araddr", "arvalid", "rready"]
                .map(bus),
            bus_outputs: ["awready", "wready", "bvalid", "bresp", "arready", "rvalid", "rresp", "rdata"].map(bus),
            feram: design
                .checkpoint()
                .map(|_| (["feram_miso", "power_fail"].map(pin), ["feram_cs_n", "feram_sck", "feram_mosi"].map(pin))),
            driven_bus: BusInputs { awaddr: u32::MAX, ..BusInputs::default() },
            outputs: Outputs::idle(design.ports()),
            dut,
        })
    }

    /// One cycle, in which `tick` clocks Verilator. A benchmark times that apart from the work on the pins.
    #[inline]
    pub fn clock_through(&mut self, inputs: &Inputs, tick: impl FnOnce(&mut Dut)) {
        self.drive(inputs);
        tick(&mut self.dut);
        self.sample();
    }

    /// For what the pins of a switch do not include.
    pub fn dut(&mut self) -> &mut Dut {
        &mut self.dut
    }

    /// Starts an FST file with every signal. It needs a build with [`Options::waves`].
    pub(crate) fn trace_to(&mut self, path: &Path) -> Result<(), BuildError> {
        self.dut.trace_to(path)
    }

    /// One cycle, which is dumped if it comes with the times of its start and its middle.
    pub(crate) fn clock_and_dump(&mut self, inputs: &Inputs, times: Option<[Picos; 2]>) {
        let clock = self.clock;
        self.clock_through(inputs, |dut| {
            // The last tick left the clock high, so the inputs are seen to change with its edge.
            for (half, time) in times.into_iter().flatten().enumerate() {
                if half == 1 {
                    dut.set(clock, 0);
                }
                dut.eval();
                dut.dump(time);
            }
            dut.tick();
        });
    }

    fn drive(&mut self, inputs: &Inputs) {
        let dut = &mut self.dut;
        dut.set(self.reset, inputs.reset.into());
        dut.set_bytes(self.link_up, &inputs.link_up.to_le_bytes());
        for (port, ((rx, _, ready), beat)) in self.ports.iter().zip(&inputs.rx).enumerate() {
            dut.set_bytes(rx.data, &beat.data[..self.beat_bytes]);
            dut.set(rx.keep, beat.keep);
            dut.set(rx.valid, beat.valid.into());
            dut.set(rx.last, beat.last.into());
            dut.set(rx.user, beat.user.into());
            dut.set(*ready, (inputs.tx_ready >> port & 1) as u64);
        }
        if let Some(([miso, power_fail], _)) = self.feram {
            dut.set(miso, inputs.feram_miso.into());
            dut.set(power_fail, inputs.power_fail.into());
        }
        if self.driven_bus != inputs.bus {
            self.driven_bus = inputs.bus;
            let BusInputs { awaddr, awvalid, wdata, wstrb, wvalid, bready, araddr, arvalid, rready } = inputs.bus;
            let values = [
                awaddr,
                awvalid.into(),
                wdata,
                wstrb.into(),
                wvalid.into(),
                bready.into(),
                araddr,
                arvalid.into(),
                rready.into(),
            ];
            self.bus_inputs.into_iter().zip(values).for_each(|(pin, value)| dut.set(pin, value.into()));
        }
    }

    fn sample(&mut self) {
        let dut = &self.dut;
        self.outputs.ready = dut.get(self.ready) == 1;
        self.outputs.irq = self.irq.is_some_and(|irq| dut.get(irq) == 1);
        for ((_, tx, _), beat) in self.ports.iter().zip(&mut self.outputs.tx) {
            dut.get_bytes(tx.data, &mut beat.data[..self.beat_bytes]);
            beat.keep = dut.get(tx.keep);
            [beat.valid, beat.last, beat.user] = [tx.valid, tx.last, tx.user].map(|pin| dut.get(pin) == 1);
        }
        if let Some([cs_n, sck, mosi]) = self.feram.map(|(_, outputs)| outputs.map(|pin| dut.get(pin) == 1)) {
            self.outputs.spi = SpiPins { cs_n, sck, mosi };
        }
        let [awready, wready, bvalid, bresp, arready, rvalid, rresp, rdata] = self.bus_outputs.map(|pin| dut.get(pin));
        self.outputs.bus = BusOutputs {
            awready: awready == 1,
            wready: wready == 1,
            bvalid: bvalid == 1,
            bresp: bresp as u8,
            arready: arready == 1,
            rvalid: rvalid == 1,
            rresp: rresp as u8,
            rdata: rdata as u32,
        };
    }
}

impl Pins for Verilated {
    fn outputs(&self) -> &Outputs {
        &self.outputs
    }

    fn clock(&mut self, inputs: &Inputs) -> Result<(), Mismatch> {
        self.clock_through(inputs, Dut::tick);
        Ok(())
    }
}
