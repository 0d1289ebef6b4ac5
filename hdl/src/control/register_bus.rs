//! Runs each AXI4-Lite access past the register files and the counters, on a fixed timetable.

use super::axi_lite::{self, AxiLite};
use crate::record::Record;
use crate::signals::{Answer, Bus};
use crate::unit::{Built, Site};
use roce_spec::registers::ADDRESS_BITS;

pub(crate) const AXI_INPUTS: [(&str, u32); 9] = [
    ("awaddr", ADDRESS_BITS),
    ("awvalid", 1),
    ("wdata", 32),
    ("wstrb", 4),
    ("wvalid", 1),
    ("bready", 1),
    ("araddr", ADDRESS_BITS),
    ("arvalid", 1),
    ("rready", 1),
];
pub(crate) const AXI_OUTPUTS: [&str; 8] =
    ["awready", "wready", "bresp", "bvalid", "arready", "rdata", "rresp", "rvalid"];

pub(crate) fn register_bus(site: Site) -> Built {
    let m = site.unit(
        "register_bus",
        "Runs one AXI4-Lite access at a time. It takes effect two cycles after start, and is answered a fixed time \
         later, by when a table access has been through the pipeline. An address with nothing at it, a write to what \
         cannot be written, and a write of less than a word get SLVERR.",
    );
    let axi = m.block("axi_lite", "axi_lite", axi_lite::DOC, AxiLite::default());
    axi.set("enable", m.input("enable", 1));
    for (name, width) in AXI_INPUTS {
        axi.set(name, m.input(name, width));
    }
    for name in AXI_OUTPUTS {
        m.output(name, axi.get(name));
    }
    let (start, is_read, is_write) = (axi.get("start"), axi.get("is_read"), axi.get("is_write"));
    m.output("start", start);
    m.output("is_read", is_read);
    Bus { address: axi.get("address"), data: axi.get("data"), write: m.flag("write", start & is_write) }.output();

    m.comment("The register files' answers show the cycle of the effect in the cycle after it.");
    let answer: Answer = m.take();
    let answered = m.delay_flag("start", start, 3);
    let register_data = m.flop_if("register_data", answered, answer.data);
    let readable = answer.readable | m.input("counter_hit", 1);
    let finish = m.delay_flag("answered", answered, site.design.schedule().bus_effect_to_response as u32 - 2);
    axi.set("finish", finish).set("failed", !((is_read & readable) | (is_write & answer.writable)));
    axi.set("result", (register_data | m.input("counter_data", 32)).gate(is_read));
    m.finish()
}
