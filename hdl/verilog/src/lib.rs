//! An exact Verilog back end and a run-time module builder for rust-hdl.
//!
//! A [`Module`] is a rust-hdl block whose shape is chosen at run time. It can hold other modules, RAMs and
//! `#[hdl_gen]` blocks. [`emit`] turns the hierarchy into Verilog-2005, one module a file.
//!
//! ```
//! use roce_verilog::{Module, emit};
//!
//! let m = Module::new("counter", "Counts the cycles in which `step` is high.");
//! let count = m.reg("count", 8, 0);
//! count.set_if(m.input("step", 1), count + 1);
//! m.output("full", count.all());
//!
//! let rtl = emit(&m).unwrap();
//! assert!(rtl.files[0].text.contains("assign full = &count_reg;"));
//! ```
//!
//! Each module passes through `scope` (what rust-hdl's probe shows), `lower` (its syntax tree as a `netlist` over a
//! `graph` of expressions), `specialise` (a block without the bits that its place makes dead) and `print`. The
//! [`prelude`] has what a `#[hdl_gen]` block imports.

mod builder;
mod description;
mod emit;
mod error;
mod external;
mod graph;
mod lower;
mod module_names;
mod names;
mod netlist;
pub mod prelude;
mod print;
mod ram;
mod rtl;
mod scope;
mod specialise;

pub use builder::{
    BlockInstance, Component, Connect, Declared, Domain, DualClockRam, InputId, Inside, Instance, Interface, Keyed,
    LutRam, Module, Operand, OutputId, Outside, Pins, PortId, Ram, Record, Reg, Shape, Sig, Sink, Source, Splitter,
    View, Widths,
};
#[doc(hidden)]
pub use description::{ConstantValue, Description};
pub use emit::{emit, emit_as};
pub use error::{EmitError, Fault};
pub use external::External;
pub use rtl::{Direction, Port, Rtl, VerilogFile};
