//! The subcommands of `roce-switch`, and the arguments, output folder and exit statuses that they share.

pub mod account;
pub mod arguments;
pub mod commands;
pub mod console;
pub mod control_socket;
pub mod failure;
pub mod findings;
pub mod integration;
pub mod output;
pub mod serial;
pub mod stages;
pub mod summary;
pub mod telemetry;
pub mod waves;
