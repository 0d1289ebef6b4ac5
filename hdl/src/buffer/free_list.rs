//! The cells that no frame holds, and a check that none is lost or given out twice.

use crate::kit::fifo;
use crate::record::Record;
use crate::signals::{Startup, cell_bits};
use roce_spec::geometry::Geometry;
use roce_verilog::Module;

pub(super) fn free_list(g: &Geometry) -> Module {
    let m = Module::new(
        "free_list",
        "A FIFO of free cells, which start-up fills. Admission's account sees to it that a cell is there whenever one \
         is taken. fault is set for good if one is not, or if the account has every cell free and the FIFO has not.",
    );
    let startup = Startup::input(&m, g);
    let (take, give, given_cell) = (m.input("take", 1), m.input("give", 1), m.input("given_cell", cell_bits(g)));
    let filling = m.wire("filling", !startup.done & startup.index.lt(u64::from(g.cells)));
    let cells = m.instance("cells", fifo(cell_bits(g), g.cells));
    cells
        .set("push", filling | give)
        .set("push_data", startup.done.mux(given_cell, startup.index.resize(cell_bits(g))));
    m.output("cell", cells.set("pop", take).get("data"));

    let should_be_full = startup.done & m.input("all_free", 1);
    let fault = m.reg("faulted", 1, 0);
    fault.set_if((take & !cells.get("valid")) | (should_be_full & cells.get("level").ne(u64::from(g.cells))), 1);
    m.output("fault", fault);
    m
}
