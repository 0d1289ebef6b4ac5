//! The `roce-switch` command, run as a user runs it.

mod account;
mod bad_input;
mod captures;
mod collectives;
mod ctl;
mod ctl_set;
mod fabrics;
mod feram;
mod files;
mod fuzz;
mod generate;
mod integration;
mod journeys;
mod p4;
mod replay;
mod scenarios;
mod schema;
mod serve;
mod served;
mod spellings;
mod support;
mod table_examples;
mod tables;
mod telemetry;
mod waves;
mod workloads;
