//! A board's MDIO controller, which stands between the serial bridge and the core and answers one address itself.
//!
//! It assumes that the bridge offers address and data together, and holds them until it takes the response.

mod master;
mod sequencer;

use super::crossing::synchronised;
use crate::signals::{AxiRequest, AxiResponse};
use master::MdioMaster;
use roce_spec::board::mdio::{BUS, MDC_HZ, MDIO_ADDRESS, Mdio, READ};
use roce_spec::geometry::bits_for;
use roce_verilog::{Component, Domain, Module, Record, connect, interface, read};
use sequencer::MdioSequencer;

interface! {
    pub(super) struct MdioPorts(buses: u32) {
        /// The PHYs have had their time after reset.
        in phys_ready: [1],
        /// AXI4-Lite from the serial bridge.
        in request: AxiRequest(&()),
        out response: AxiResponse(&()),
        /// AXI4-Lite to the core.
        out core_request: AxiRequest(&()),
        in core_response: AxiResponse(&()),
        /// The pins. mdio_in may be asynchronous.
        out mdc: [1],
        out mdio_out: [1],
        out mdio_enable: [buses],
        in mdio_in: [buses],
    }
}

pub(super) fn mdio(settings: &Mdio, clock_hz: u64) -> Component<MdioPorts> {
    let m = Module::new("mdio", "Sets the PHYs up after configuration, and then lets the UART read and write them.");
    let io = m.ports(MdioPorts::new(settings.buses as u32));
    let (request, is_own) = (io.request, m.wire("is_own", io.request.awaddr.eq(u64::from(MDIO_ADDRESS))));
    let sequencer = m.place_block("sequencer", "mdio_sequencer", MdioSequencer::default());
    let master = m.place_block("master", "mdio_master", MdioMaster::default());

    let commands: Vec<_> = settings.start_up_commands().map(|command| m.lit(READ.low + 1, command.into())).collect();
    connect!(sequencer { phys_ready: io.phys_ready, length: commands.len() as u64, busy: read!(master.busy) });
    connect!(sequencer { write: is_own & request.awvalid, read: is_own & request.arvalid, taken: request.bready });
    connect!(sequencer { bus: request.wdata.slice(BUS.low, BUS.bits) });
    let index = read!(sequencer.index).resize(bits_for(commands.len() as u64));
    let listed = m.wire("listed", m.lookup(index, READ.low + 1, (0..).zip(commands)));
    let command = m.wire("command", read!(sequencer.starting_up).mux(listed, request.wdata.resize(listed.width())));
    connect!(master {
        start: read!(sequencer.start),
        command: command.resize(READ.low),
        is_read: command.bit(READ.low)
    });

    let buses = read!(sequencer.buses).resize(settings.buses as u32);
    let line = synchronised(Domain::without_reset(m.clock()), "line", (io.mdio_in | !buses).all());
    connect!(master { half_period: clock_hz.div_ceil(2 * MDC_HZ).max(2) - 1, mdio_in: line });
    connect!(io { mdc: read!(master.mdc), mdio_out: read!(master.mdio_out) });
    io.mdio_enable.drive(buses.gate(read!(master.mdio_enable)));

    let [awvalid, wvalid, arvalid] = [request.awvalid, request.wvalid, request.arvalid].map(|valid| valid & !is_own);
    io.core_request.drive(AxiRequest { awvalid, wvalid, arvalid, ..request });
    let (ready, bvalid, rvalid) = (read!(sequencer.ready), read!(sequencer.bvalid), read!(sequencer.rvalid));
    let rdata = read!(master.result).resize(32);
    let own =
        AxiResponse { awready: ready, wready: ready, arready: ready, bvalid, rvalid, rdata, ..Record::zeros(&m, &()) };
    io.response.drive(own.or_else(is_own, io.core_response));
    m.finish()
}
