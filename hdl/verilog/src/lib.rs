//! An exact Verilog back end and a run-time module builder for rust-hdl.
