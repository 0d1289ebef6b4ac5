//! A read-only gNMI server for a running switch, which also answers Prometheus.
//!
//! One thread reads the switch when some client needs a new `snapshot`, and all clients share it (`sampler`). A snapshot
//! has the leaves of `openconfig` and of the `native` module by their `path`. The `server` takes connections, plain or
//! with `tls`, and hands each call to `calls` or `subscribe`, which use the messages of `proto` and an `encoding`.

mod calls;
mod encoding;
mod native;
mod openconfig;
mod path;
mod proto;
mod sampler;
mod server;
mod snapshot;
mod subscribe;
mod tls;

pub use server::Server;
pub use snapshot::Snapshot;
pub use tls::TlsFiles;

/// The YANG module of what OpenConfig has no model for.
pub const YANG_MODULE: &str = include_str!("../roce-switch.yang");
