//! The aggregation engine. Each port has a classifier, an unpacker, its workers, their contributions and a sender.
//! The groups, the slot table, the reducers, the results and the header builder are shared, each port using them in its
//! slot. `crate::port` and `crate::top` wire them together.

pub(crate) mod classifier;
mod connection;
pub(crate) mod contributions;
pub(crate) mod groups;
pub(crate) mod header_builder;
mod icrc;
mod layout;
mod opcodes;
pub(crate) mod passes;
mod reducer;
pub(crate) mod results;
pub(crate) mod sender;
mod settings;
pub(crate) mod signals;
pub(crate) mod slot_table;
pub(crate) mod unpacker;
mod uplink;
pub(crate) mod workers;

pub(crate) use settings::priority;
