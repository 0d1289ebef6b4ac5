//! When a wire between two routers was busy, and which flows it carried.

use super::bins::Bins;
use crate::host::Host;
use crate::scenario::host_with;
use roce_model::frame::Frame;
use roce_model::packet::Packet;
use roce_model::packet::int::Stack;
use roce_model::prefetch::prefetch;
use roce_spec::time::Picos;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::ops::Range;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Load {
    /// Picoseconds in which it was sending, with preamble, FCS and gap.
    pub busy: Bins,
    /// By the index of the flow.
    pub flows: BTreeMap<usize, Crossing>,
}

/// The data of one flow on one wire.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Crossing {
    pub frames: u64,
    /// From the start of its first frame to the end of its last.
    pub span: Range<Picos>,
}

/// A [`Load`] in the making. It knows a flow by the host and the connection that its data is addressed to.
pub(super) struct LoadWatch {
    busy: Bins,
    crossings: FxHashMap<(u32, u32), Crossing>,
}

impl LoadWatch {
    pub fn new(is_coarse: bool) -> Self {
        Self { busy: Bins::new(is_coarse), crossings: FxHashMap::default() }
    }

    #[inline]
    pub fn prefetch(&self) {
        prefetch(self.busy.sums().last());
        self.crossings.values().take(8).for_each(|crossing| prefetch(Some(crossing)));
    }

    #[inline]
    pub fn record(&mut self, span: Range<Picos>, frame: &Frame) {
        if let Some((l2l3, packet)) = Packet::read(frame)
            .or_else(|| Packet::read(&Stack::remove(frame)?.0))
            .filter(|(_, packet)| packet.payload_bytes() > 0)
            && let Some(connection) = Host::connection_for(&packet)
        {
            let key = (host_with(l2l3.destination.ip) as u32, connection as u32);
            let crossing = self.crossings.entry(key).or_insert(Crossing { frames: 0, span: span.clone() });
            crossing.frames += 1;
            crossing.span.end = span.end;
        }
        self.busy.cover(span);
    }

    pub fn finish(self, hosts: &[Host]) -> Load {
        let flow_of = |(host, connection): (u32, u32)| hosts.get(host as usize)?.flow_of(connection as usize);
        let flows = self.crossings.into_iter().filter_map(|(key, crossing)| Some((flow_of(key)?, crossing)));
        Load { busy: self.busy, flows: flows.collect() }
    }
}
