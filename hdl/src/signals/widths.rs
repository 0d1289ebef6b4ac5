//! Widths that several records share.

use roce_spec::geometry::{Geometry, bits_for};
use roce_spec::wire::TAG_BYTES;

pub(crate) fn sent_length_bits(geometry: &Geometry) -> u32 {
    bits_for(geometry.mtu_bytes + geometry.inserted_bytes + TAG_BYTES)
}

/// The width of a frame's length after the egress stages.
pub(crate) fn edited_length_bits(geometry: &Geometry) -> u32 {
    bits_for(geometry.mtu_bytes + geometry.inserted_bytes + 1)
}

/// The width of a cell's number.
pub(crate) fn cell_bits(geometry: &Geometry) -> u32 {
    bits_for(geometry.cells - 1)
}

/// Wide enough for the largest table's index too.
pub(crate) fn startup_bits(geometry: &Geometry) -> u32 {
    cell_bits(geometry).max(16) + 1
}
