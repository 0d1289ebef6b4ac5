//! `ctl status`: the switch at a glance.

use super::columns::Columns;
use crate::failure::Failure;
use roce_driver::Driver;
use roce_driver::settings::show_mask;
use roce_spec::registers::Register;
use roce_spec::units::show_rate;

pub fn show(driver: &mut Driver) -> Result<String, Failure> {
    let (design, geometry) = (driver.design(), driver.design().geometry());
    let mut columns = Columns::headed(&["Port", "Link", "Rate", "Queued bytes", "Paused", "Pausing", "Storm"]);
    for port in 0..design.ports() {
        let link = if driver.read(Register::LinkUp, port, 0)? == 1 { "up" } else { "down" };
        let queued = (0..geometry.priorities).map(|queue| driver.read(Register::QueueBytes, port, queue));
        let queued = queued.sum::<Result<u32, _>>()?;
        let rate = show_rate(design.settings().ports[port].rate_bps);
        let mut row = vec![port.to_string(), link.into(), rate, queued.to_string()];
        for register in [Register::Paused, Register::Pausing, Register::Storm] {
            let is_built = design.registers().find(register, port, 0).is_some();
            let mask = if is_built { driver.read(register, port, 0)? } else { 0 };
            row.push(if mask == 0 { "-".into() } else { show_mask(mask.into()) });
        }
        columns.row(row);
    }
    let (name, cells) = (&design.settings().name, geometry.usable_cells());
    let free = driver.read(Register::CellsFree, 0, 0)?;
    let fault = if driver.read(Register::BufferFault, 0, 0)? == 0 { "" } else { ", but `buffer_fault` is set" };
    Ok(format!("{name}: {free} of {cells} cells of {} bytes are free{fault}\n{}", geometry.cell_bytes, columns.text()))
}
