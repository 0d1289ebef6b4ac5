//! What the design says of the engine.

use crate::unit::{Context, Unit};
use roce_spec::aggregation::{Aggregation, Storage, Timing};
use roce_spec::geometry::Geometry;
use roce_spec::registers::Register;
use roce_verilog::Sig;

const NO_ENGINE: &str = "the engine is built only for a design that has one";

pub(super) fn storage(geometry: &Geometry) -> Storage {
    geometry.aggregation.expect(NO_ENGINE)
}

pub(super) fn peer(cx: Context<'_>) -> &Aggregation {
    cx.design.settings().aggregation.as_ref().expect(NO_ENGINE)
}

pub(super) fn timing(cx: Context) -> Timing {
    cx.design.schedule().aggregation.expect(NO_ENGINE)
}

/// The priority of everything that the peer sends.
pub(crate) fn priority(cx: Context) -> u32 {
    cx.design.settings().classing.dscp[usize::from(peer(cx).dscp)].into()
}

/// For each group, whether a port leads to its parent.
pub(super) fn is_parent<'m>(m: &'m Unit, storage: Storage) -> Sig<'m> {
    if storage.has_trees { m.setting(Register::WorkerIsParent) } else { m.zero(storage.groups as u32) }
}
