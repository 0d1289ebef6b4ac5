//! The 64-bit counters of each port and queue.
//!
//! Checkpoints store them in the order of this list, and a release restores an older one's checkpoint as a prefix of
//! its own. So a new counter goes at the end, whatever its scope.

use crate::program::DropReason;
use crate::settings::Settings;

macro_rules! counters {
    ($($variant:ident $name:literal $scope:ident $slot:literal $feature:ident $doc:literal;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Counter { $(#[doc = $doc] $variant,)* }

        impl Counter {
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            pub fn description(self) -> &'static str {
                match self { $(Self::$variant => $doc,)* }
            }

            #[inline]
            fn place(self) -> (Scope, u32, Feature) {
                match self { $(Self::$variant => (Scope::$scope, $slot, Feature::$feature),)* }
            }
        }
    };
}

enum Scope {
    Port,
    Queue,
}

/// The part of a design without which a register or counter is left out.
#[derive(Clone, Copy)]
pub(crate) enum Feature {
    Always,
    Ecn,
    Pfc,
    Watchdog,
    Aggregation,
    Trees,
    Log,
    Feram,
    Interrupt,
    EgressDrops,
    Trim,
}

impl Feature {
    pub(crate) fn is_in(self, settings: &Settings) -> bool {
        match self {
            Self::Always => true,
            Self::Ecn => settings.ecn,
            Self::Pfc => settings.pfc.is_some(),
            Self::Watchdog => settings.watchdog.is_some(),
            Self::Aggregation => settings.aggregation.is_some(),
            Self::Trees => settings.aggregation.as_ref().is_some_and(|engine| engine.has_trees),
            Self::Log => settings.log.is_some(),
            Self::Feram => settings.feram.is_some(),
            Self::Interrupt => settings.interrupt,
            Self::EgressDrops => settings.user.drops_at_egress(),
            Self::Trim => settings.trim.is_some(),
        }
    }
}

counters! {
    RxFrames "rx_frames" Port 0 Always "Frames that came in, whatever became of them.";
    RxBytes "rx_bytes" Port 1 Always "Bytes of the frames that came in whole, sound and of a legal length.";
    RxControl "rx_control" Port 2 Always "MAC control frames, which end at the port.";
    DropNotReady "drop_not_ready" Port 3 Always "Frames that began before `ready`.";
    DropBad "drop_bad" Port 4 Always "Frames with `tuser` set on their last beat, or with a gap in `tkeep`.";
    DropRunt "drop_runt" Port 5 Always "Frames of under 60 bytes.";
    DropOversize "drop_oversize" Port 6 Always "Frames longer than the MTU.";
    DropBacklog "drop_backlog" Port 7 Always "Frames outside the guarded classes that the ingress FIFO had no room for.";
    DropBacklogLossless "drop_backlog_lossless" Port 8 Pfc "Frames of a guarded, lossless class that the ingress FIFO had no room for.";
    DropReserved "drop_reserved" Port 9 Always "Frames for 01:80:c2:00:00:01 to 0f, such as LLDP and LACP, which a bridge does not pass on.";
    DropTable "drop_table" Port 10 Always "Frames that a table's action dropped.";
    DropNoPort "drop_no_port" Port 11 Always "Frames with nowhere to go but back, or to ports whose link is down.";
    RoceDropBacklog "roce_drop_backlog" Port 12 Always "The RoCE frames among the two backlog counters.";
    RoceDropBuffer "roce_drop_buffer" Port 13 Always "RoCE frames from this port that lost a copy to `drop_full` or `drop_headroom`.";
    LearnFailed "learn_failed" Port 14 Always "Frames that were not learned from because every place for their key was taken.";
    TxControl "tx_control" Port 15 Pfc "Pause and PFC frames sent.";
    TxPause "tx_pause" Port 16 Pfc "The frames of `tx_control` that ask for a pause, and not only for an end to one.";
    DropLinkDown "drop_link_down" Port 17 Always "Queued frames thrown away because this port's link went down.";
    DropTtl "drop_ttl" Port 18 Always "Packets to be routed whose TTL or hop limit was 0 or 1.";
    DropBadHeader "drop_bad_header" Port 19 Always "Frames from a group or zero MAC address, and frames to be routed that are not sound IP or have a martian address.";
    DropNoRoute "drop_no_route" Port 20 Always "Packets to be routed that have no route or no next hop, or are for the router's own address.";
    DropVlan "drop_vlan" Port 21 Always "Frames of a VLAN that this port is not in.";
    EventsRaised "events_raised" Port 22 Always "Frames from this port that raised an event.";
    EventsLost "events_lost" Port 23 Always "Those of them whose event found the event queue full.";
    TxFrames "tx_frames" Queue 0 Always "Frames sent from this queue.";
    TxBytes "tx_bytes" Queue 1 Always "Bytes of those frames.";
    DropFull "drop_full" Queue 2 Always "Lossy frames for this queue that found it at its threshold, or the pool full.";
    DropHeadroom "drop_headroom" Queue 3 Pfc "Lossless frames that came in on this port and priority and found its headroom spent.";
    DropWred "drop_wred" Queue 4 Ecn "Lossy frames, not ECN-capable, that WRED dropped from this queue.";
    DropWatchdog "drop_watchdog" Queue 5 Watchdog "Frames in or for this queue that the watchdog dropped.";
    EcnMarked "ecn_marked" Queue 6 Ecn "Frames from this queue whose ECN field was changed to CE.";
    PauseSent "pause_sent" Queue 7 Pfc "Frames sent that ask this priority to pause.";
    PauseReceived "pause_received" Queue 8 Pfc "Frames obeyed that ask this priority to pause.";
    Storms "storms" Queue 9 Watchdog "Times that the watchdog found this queue stuck.";
    PeakBytes "peak_bytes" Queue 10 Always "The most bytes that this queue has held when a frame left it: its high-water mark.";
    PausedCycles "paused_cycles" Queue 11 Pfc "Cycles for which the peer has paused this priority.";
    AggContributions "agg_contributions" Port 40 Aggregation "Packets from this port that were taken into a slot.";
    AggDuplicates "agg_duplicates" Port 41 Aggregation "Packets that had been taken before, and answers older than the last.";
    AggReplays "agg_replays" Port 42 Aggregation "The duplicates for which the result was sent again.";
    AggBusy "agg_busy" Port 43 Aggregation "Packets dropped because some worker had not acknowledged their slot's last result.";
    AggGaps "agg_gaps" Port 44 Aggregation "Packets dropped because one before them was missing.";
    AggBadIcrc "agg_bad_icrc" Port 45 Aggregation "RoCE packets for the peer with a wrong ICRC.";
    AggStrangers "agg_strangers" Port 46 Aggregation "Packets for the peer that are not RoCE, or from no worker of a running group.";
    AggMismatches "agg_mismatches" Port 47 Aggregation "Packets with a wrong length or opcode, or one unlike their slot's, and answers to results that were never sent.";
    AggAnswers "agg_answers" Port 48 Aggregation "ACKs, NAKs, CNPs and ARP requests that the peer acted on.";
    DropEgress "drop_egress" Port 24 EgressDrops "Frames from this port's queues that the program dropped at egress.";
    Trimmed "trimmed" Port 25 Trim "Frames that a queue of this port refused, and that joined another once they were trimmed.";
}

impl Counter {
    /// Whether each priority of a port has one.
    #[inline]
    pub fn is_per_queue(self) -> bool {
        matches!(self.place().0, Scope::Queue)
    }

    /// Whether it counts frames that are dropped for one reason.
    pub fn is_drop(self) -> bool {
        self.name().starts_with("drop_")
    }

    /// Whether it counts frames, or copies of them, that the switch threw away. No two such counters count the same one.
    pub fn is_discard(self) -> bool {
        use Counter::*;
        self.is_drop() || matches!(self, AggBusy | AggGaps | AggBadIcrc | AggStrangers | AggMismatches)
    }

    /// Whether it counts frames that were meant for the switch itself, and were taken.
    pub fn is_consumed(self) -> bool {
        matches!(self, Self::RxControl | Self::AggContributions | Self::AggDuplicates | Self::AggAnswers)
    }

    /// Whether it is the largest of some values and not their sum.
    pub fn is_peak(self) -> bool {
        self == Self::PeakBytes
    }

    /// Its value over two stretches of time, or over two queues.
    #[inline]
    pub fn combine(self, one: u64, other: u64) -> u64 {
        if self.is_peak() { one.max(other) } else { one.wrapping_add(other) }
    }

    /// Whether a design with these settings has it.
    pub fn is_in(self, settings: &Settings) -> bool {
        self.place().2.is_in(settings)
    }

    /// Its position among the counters of its port or queue, which is the same in every design.
    #[inline]
    pub(crate) fn slot(self) -> u32 {
        self.place().1
    }

    /// The most counters that a port with this many queues can have, with or without the aggregation engine.
    pub(crate) fn most_of_port(queues: usize, aggregates: bool) -> usize {
        let built = Self::ALL.iter().filter(|it| aggregates || !matches!(it.place().2, Feature::Aggregation));
        built.map(|counter| if counter.is_per_queue() { queues } else { 1 }).sum()
    }

    /// The counters that each port of this design has, with their queue: 0 for those of the whole port.
    pub fn of_port(settings: &Settings) -> Vec<(Self, usize)> {
        let queues = |counter: Self| 0..if counter.is_per_queue() { settings.classes.len() } else { 1 };
        let built = Self::ALL.iter().copied().filter(|counter| counter.is_in(settings));
        built.flat_map(|counter| queues(counter).map(move |queue| (counter, queue))).collect()
    }
}

impl DropReason {
    /// The counter of the ingress port that counts it.
    pub fn counter(self) -> Counter {
        match self {
            Self::Table => Counter::DropTable,
            Self::Ttl => Counter::DropTtl,
            Self::BadHeader => Counter::DropBadHeader,
            Self::NoRoute => Counter::DropNoRoute,
            Self::Vlan => Counter::DropVlan,
            Self::Reserved => Counter::DropReserved,
        }
    }
}
