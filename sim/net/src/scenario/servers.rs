//! Servers with several hosts, each a GPU with its NIC, and links of their own between those.

use roce_spec::time::Picos;

/// The links inside every server. They lose nothing, and join any two of its hosts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Servers {
    /// Of each host, each way, to all others together.
    pub rate_bps: u64,
    /// From a frame's last bit until its receiver acts on it.
    pub latency: Picos,
    /// Hosts in the same place of their servers share leaves.
    pub has_rails: bool,
}

/// A host's server, and its place there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Slot {
    pub server: usize,
    pub rail: usize,
}
