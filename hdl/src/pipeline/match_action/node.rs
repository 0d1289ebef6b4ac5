//! What the modules of tables and arrays have in common: the registers' access to an entry.

use crate::record::record;
use roce_spec::registers::BitField;
use roce_verilog::{Module, Sig};

record! {
    /// A read or write of one entry. `valid` marks its cycle 0, and the rest holds throughout.
    Command "command" (_) {
        valid: 1,
        write: 1,
        way: BitField::COMMAND_WAY.bits,
        index: BitField::COMMAND_INDEX.bits,
    }
}

/// The fields of an entry as the staging registers have them. A module takes each as `staged_NAME`, and gives it as
/// `load_NAME`, which is zero unless `load` is high.
pub(super) const STAGED: [&str; 6] = ["valid", "learned", "action", "key", "mask", "data"];

/// Declares the `staged_` inputs, of these widths. One of width 0 gets a single bit that means nothing. They are all
/// zeros until start-up is done, so a table's first entries need no multiplexer to get past them.
pub(super) fn staged(m: &Module, widths: [u32; 6]) -> [Sig<'_>; 6] {
    std::array::from_fn(|field| m.input(&format!("staged_{}", STAGED[field]), widths[field].max(1)))
}

pub(super) fn load<'m>(m: &'m Module, load: Sig<'m>, fields: [Sig<'m>; 6]) {
    m.output("load", load);
    for (name, value) in STAGED.into_iter().zip(fields) {
        m.output(&format!("load_{name}"), value.gate(load));
    }
}

/// A node's own copy of a setting, which changes in step with the frames: `cycle` cycles after `settings_written`.
pub(super) fn own_copy<'m>(m: &'m Module, name: &str, setting: Sig<'m>, written: Sig<'m>, cycle: u32) -> Sig<'m> {
    m.flop_if(name, m.delay_flag(&format!("{name}_written"), written, cycle), setting)
}
