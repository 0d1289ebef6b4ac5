//! The value of `design_hash`: a checksum of all that software must know of a design in order to drive it.

use super::{Kind, Target};
use crate::program::Program;
use crate::settings::Settings;

/// It covers the registers and their widths, the shapes and names of tables, arrays and events, and the aggregation
/// engine's limits. Settings and entries can change while the switch runs, so their reset values are left out.
pub(super) fn design_hash(targets: &[(u32, Target)], settings: &Settings, program: &Program) -> u32 {
    let mut crc = crc32fast::Hasher::new();
    for &(address, target) in targets {
        let (mask, constant) = match target {
            Target::Register(placed) => {
                (placed.mask, (placed.register.kind() == Kind::Constant).then_some(placed.reset))
            }
            _ => (u32::MAX, None),
        };
        crc.update([address, mask, constant.unwrap_or(0)].map(u32::to_le_bytes).as_flattened());
    }
    let mut add = |text: String| crc.update(text.as_bytes());
    for (number, table) in program.keyed_tables() {
        add(format!("{number} {} {:?} {:?} {}", table.name, table.lookup, table.keys, table.key_bits));
        table.actions.iter().for_each(|action| add(format!("{} {:?}", action.name, action.parameters)));
    }
    program.arrays.iter().for_each(|array| add(format!("{} {} {}", array.name, array.index_bits, array.bits)));
    add(format!("{:?}", settings.user.events));
    add(format!("{:?}", settings.aggregation.as_ref().map(|it| (it.workers, it.mtu_bytes, &it.elements))));
    crc.finalize()
}
