//! A port's transmit side, from its queues to its pins, and the marker that all ports share.

mod checksum_updater;
pub(crate) mod deparser;
mod ecn_decoder;
pub(crate) mod ecn_marker;
pub(crate) mod ecn_profiles;
mod ecn_rewriter;
pub(crate) mod editor;
pub(crate) mod port_depth;
pub(crate) mod queue_depths;
pub(crate) mod queues;
pub(crate) mod retagger;
mod round_counter;
pub(crate) mod scheduler;
pub(crate) mod shaper;
pub(crate) mod transmitter;
