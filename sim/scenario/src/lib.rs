//! Reads the files that describe a fabric and its traffic, and resolves them to a [`roce_net::scenario::Scenario`].
//!
//! [`load()`] reads a scenario file into the serde structs of `format`, of which [`schema`] gives the JSON Schema. Then
//! it resolves them, in this order:
//!
//! | Step | Modules |
//! |---|---|
//! | `[topology]` becomes tables of switches and hosts, and their links | `clos` |
//! | Switches, hosts and links get their names and ports, and hosts their NICs | `topology`, `names`, `ports`, `nic`, `congestion` |
//! | Links get their outages, and routers their routes | `outages`, `shortest` |
//! | Collectives in the switch get their trees, which say what engines are needed | `switch_trees`, `engines` |
//! | Each switch gets a design that fits its links: a named one, or a derived one | `designs`, `derive`, `transports` |
//! | Workloads become flows, each with its path | `flows`, `patterns`, `sizes`, `collectives`, `workers`, `paths` |
//! | The whole is checked | `priorities`, `limits` |
//!
//! [`ns3`] and [`htsim`] import the files of those simulators: they fill the same structs, and take the same steps.
//! [`sonic`] makes a design of a SONiC switch's configuration.
//! [`TopologyStats`] gives the tiers, oversubscription and bisection bandwidth of a fabric.

mod clos;
mod collectives;
mod congestion;
mod derive;
mod designs;
mod engines;
mod flows;
mod format;
pub mod htsim;
mod import;
mod lexer;
mod limits;
mod load;
mod names;
mod nic;
pub mod ns3;
mod outages;
mod paths;
mod patterns;
mod ports;
mod priorities;
mod shortest;
mod sizes;
pub mod sonic;
mod switch_trees;
mod tasks;
mod topology;
mod topology_stats;
mod transports;
mod workers;

pub use derive::marking as default_ecn_profile;
pub use limits::MAX_TIME;
pub use load::{load, parse, schema};
pub use topology_stats::TopologyStats;

type Result<T> = std::result::Result<T, roce_spec::source::InputError>;
