//! Hosts, links and scenarios, with every switch on the model.

mod account;
mod advice;
mod clusters;
mod collectives;
mod dcqcn;
mod examples;
mod files;
mod htsim;
mod in_switch;
mod links;
mod lossless;
mod ns3;
mod packets;
mod report;
mod routed;
mod schedules;
mod selective;
mod support;
mod switch_trees;
mod threads;
mod topologies;
mod transports;
mod workloads;
