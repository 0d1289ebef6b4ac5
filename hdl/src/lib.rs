//! The switch in rust-hdl.
