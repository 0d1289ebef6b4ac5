//! The Verilator engine and lockstep comparison.
