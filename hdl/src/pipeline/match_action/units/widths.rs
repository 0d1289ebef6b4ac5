//! The largest widths that a design can ask for.

use roce_spec::geometry::MAX_PORTS;
use roce_spec::registers::Register;
use roce_verilog::prelude::Bits;

/// Of a table's key.
pub const KEY_BITS: usize = 32 * Register::TABLE_KEY.len();

pub type Key = Bits<KEY_BITS>;
/// A bit for each port.
pub type Ports = Bits<MAX_PORTS>;
