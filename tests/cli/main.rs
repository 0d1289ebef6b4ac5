//! The `roce-switch` command, run as a user runs it.

mod bad_input;
mod captures;
mod ctl;
mod generate;
mod replay;
mod scenarios;
mod serve;
mod served;
mod support;
mod table_examples;
mod tables;
