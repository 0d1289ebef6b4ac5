//! Every register: its name, its place, whether it can be written, and what it means.

use crate::counters::Feature;
use crate::geometry::Geometry;

macro_rules! registers {
    ($($variant:ident $name:literal $scope:ident $offset:literal $kind:ident $feature:ident $doc:literal;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Register { $(#[doc = $doc] $variant,)* }

        impl Register {
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            pub fn description(self) -> &'static str {
                match self { $(Self::$variant => $doc,)* }
            }

            #[inline]
            pub fn scope(self) -> Scope {
                match self { $(Self::$variant => Scope::$scope,)* }
            }

            #[inline]
            pub fn kind(self) -> Kind {
                match self { $(Self::$variant => Kind::$kind,)* }
            }

            #[inline]
            pub(super) fn offset(self) -> u32 {
                match self { $(Self::$variant => $offset,)* }
            }

            pub(super) fn feature(self) -> Feature {
                match self { $(Self::$variant => Feature::$feature,)* }
            }
        }
    };
}

/// What there is one of a register for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    Switch,
    Priority,
    Port,
    Queue,
    /// An aggregation group.
    Group,
    /// A port's part in an aggregation group.
    Worker,
}

impl Scope {
    pub fn is_in_port(self) -> bool {
        matches!(self, Self::Port | Self::Queue | Self::Worker)
    }

    /// How many there are in the switch or in a port. An address takes their number as its `queue`.
    pub fn copies(self, geometry: &Geometry) -> usize {
        match self {
            Self::Switch | Self::Port => 1,
            Self::Priority | Self::Queue => geometry.priorities,
            Self::Group | Self::Worker => geometry.aggregation.map_or(0, |storage| storage.groups),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Read only, and fixed by the design.
    Constant,
    /// Read only.
    Status,
    /// Read and write. Reset gives it the design's value.
    Setting,
    /// Read and write, and a table read overwrites it.
    Staging,
}

registers! {
    Identity "identity" Switch 0x000 Constant Always "0x524f4345, which spells ROCE.";
    Version "version" Switch 0x004 Constant Always "The version of this register map.";
    Ports "ports" Switch 0x008 Constant Always "The number of ports.";
    Priorities "priorities" Switch 0x00c Constant Always "The number of priorities.";
    CellBytes "cell_bytes" Switch 0x010 Constant Always "The size of a cell.";
    Cells "cells" Switch 0x014 Constant Always "The cells that frames can use.";
    CellsFree "cells_free" Switch 0x018 Status Always "The cells that no frame holds.";
    LossyCells "lossy_cells" Switch 0x01c Status Always "The cells of the lossy pool that frames hold.";
    BufferFault "buffer_fault" Switch 0x020 Status Always "1 once the free list has disagreed with `cells_free`. Only a hardware fault sets it.";
    DesignHash "design_hash" Switch 0x024 Constant Always "A checksum of the design's registers, tables, arrays and events, by which software knows it.";
    TickCycles "tick_cycles" Switch 0x040 Setting Always "Cycles in a tick. Less than 16 acts as 16.";
    EpochTicks "epoch_ticks" Switch 0x044 Setting Always "Ticks in an ageing epoch. A learned entry lives four to five epochs. 0 stops ageing.";
    LossyPool "lossy_pool" Switch 0x048 Setting Always "The cells that lossy frames may hold together. With dynamic XOFF, lossless ones share them.";
    PauseQuanta "pause_quanta" Switch 0x04c Setting Pfc "The time that a pause asks for.";
    WatchdogAction "watchdog_action" Switch 0x050 Setting Watchdog "0 off, 1 drop, 2 forward, 3 alert.";
    WatchdogDetect "watchdog_detect" Switch 0x054 Setting Watchdog "Whole ticks that a queue must be stuck for.";
    WatchdogRestore "watchdog_restore" Switch 0x058 Setting Watchdog "Whole ticks without a pause that end a storm.";
    HashSeed "hash_seed" Switch 0x05c Setting Always "What makes this switch's hashes differ from another's.";
    FlowletGap "flowlet_gap" Switch 0x060 Setting Always "Cycles that a flow must be idle for before it may change its port.";
    EventCount "event_count" Switch 0x080 Status Always "Events that wait to be read. The next five registers show the oldest, or 0.";
    EventNumber "event_number" Switch 0x084 Status Always "The event's number in the table program.";
    EventPort "event_port" Switch 0x088 Status Always "The ingress port of the frame that raised it.";
    EventValue "event_value" Switch 0x08c Status Always "The value that it was raised with.";
    EventTimeLow "event_time_low" Switch 0x090 Status Always "Bits 31:0 of the cycle since reset in which it was queued.";
    EventTimeHigh "event_time_high" Switch 0x094 Status Always "Bits 47:32 of that cycle.";
    EventNext "event_next" Switch 0x098 Setting Always "Any write removes the oldest event.";
    MicroburstBytes "microburst_bytes" Switch 0x0a0 Setting Log "A frame that joins a queue of this many bytes begins a microburst. It ends at half of it.";
    LogEntries "log_entries" Switch 0x0a4 Constant Log "The places in the event log's ring.";
    LogCount "log_count" Switch 0x0a8 Status Log "Events logged since reset. Event N, counted from 0, is in place N modulo `log_entries`.";
    LogLost "log_lost" Switch 0x0ac Status Log "Events since reset that came too fast to be logged.";
    StoreIndex "store_index" Switch 0x0b0 Setting Log "Writing it fetches a word of the log or of the restored counters into `store_data`.";
    StoreData "store_data" Switch 0x0b4 Status Log "That word, or 0 if nothing is there.";
    FeramStatus "feram_status" Switch 0x0c0 Status Feram "Bits 3:0 state, bit 4 busy, bit 5 restored, bit 6 a copy was damaged, bits 11:8 log2 of the chip's KiB.";
    FeramCommand "feram_command" Switch 0x0c4 Setting Feram "Writing 0x01 saves a checkpoint. Writing 0xe5 forgets all that the chip holds and starts anew.";
    FeramInterval "feram_interval" Switch 0x0c8 Setting Feram "Ticks between checkpoints. 0 stops them.";
    FeramSequence "feram_sequence" Switch 0x0cc Status Feram "The number of the last checkpoint restored or begun.";
    Boot "boot" Switch 0x0d0 Status Feram "One more than the restored checkpoint's boot number, or 1.";
    InterruptStatus "interrupt_status" Switch 0x0e0 Status Interrupt "Bit 0: `event_count` is not 0. Bit 1: `log_count` differs from `log_seen`.";
    InterruptEnable "interrupt_enable" Switch 0x0e4 Setting Interrupt "The bits of `interrupt_status` that raise `irq`.";
    LogSeen "log_seen" Switch 0x0e8 Setting Interrupt "The `log_count` up to which software has read the log.";
    TableCommand "table_command" Switch 0x100 Setting Always "Writing it reads or writes one entry. Bits 19:0 index, 22:20 way, 30:24 table (an array is 64 plus its number), 31 write.";
    TableEntry "table_entry" Switch 0x104 Staging Always "Bit 0 valid, bit 1 learned, bits 9:2 action.";
    TableKey0 "table_key_0" Switch 0x140 Staging Always "Bits 31:0 of a hashed or ternary entry's key, or of a range's start.";
    TableKey1 "table_key_1" Switch 0x144 Staging Always "Bits 63:32 of the key.";
    TableKey2 "table_key_2" Switch 0x148 Staging Always "Bits 95:64 of the key.";
    TableKey3 "table_key_3" Switch 0x14c Staging Always "Bits 127:96 of the key.";
    TableKey4 "table_key_4" Switch 0x150 Staging Always "Bits 159:128 of the key.";
    TableKey5 "table_key_5" Switch 0x154 Staging Always "Bits 191:160 of the key.";
    TableKey6 "table_key_6" Switch 0x158 Staging Always "Bits 223:192 of the key.";
    TableKey7 "table_key_7" Switch 0x15c Staging Always "Bits 255:224 of the key.";
    TableKey8 "table_key_8" Switch 0x160 Staging Always "Bits 287:256 of the key.";
    TableKey9 "table_key_9" Switch 0x164 Staging Always "Bits 319:288 of the key.";
    TableKey10 "table_key_10" Switch 0x168 Staging Always "Bits 351:320 of the key.";
    TableKey11 "table_key_11" Switch 0x16c Staging Always "Bits 383:352 of the key.";
    TableKey12 "table_key_12" Switch 0x170 Staging Always "Bits 415:384 of the key.";
    TableKey13 "table_key_13" Switch 0x174 Staging Always "Bits 447:416 of the key.";
    TableKey14 "table_key_14" Switch 0x178 Staging Always "Bits 479:448 of the key.";
    TableKey15 "table_key_15" Switch 0x17c Staging Always "Bits 511:480 of the key.";
    TableData0 "table_data_0" Switch 0x180 Staging Always "Bits 31:0 of the action's parameters, or of an array's number.";
    TableData1 "table_data_1" Switch 0x184 Staging Always "Bits 63:32 of the parameters.";
    TableData2 "table_data_2" Switch 0x188 Staging Always "Bits 95:64 of the parameters.";
    TableData3 "table_data_3" Switch 0x18c Staging Always "Bits 127:96 of the parameters.";
    TableData4 "table_data_4" Switch 0x190 Staging Always "Bits 159:128 of the parameters.";
    TableData5 "table_data_5" Switch 0x194 Staging Always "Bits 191:160 of the parameters.";
    TableData6 "table_data_6" Switch 0x198 Staging Always "Bits 223:192 of the parameters.";
    TableData7 "table_data_7" Switch 0x19c Staging Always "Bits 255:224 of the parameters.";
    TableData8 "table_data_8" Switch 0x1a0 Staging Always "Bits 287:256 of the parameters.";
    TableData9 "table_data_9" Switch 0x1a4 Staging Always "Bits 319:288 of the parameters.";
    TableData10 "table_data_10" Switch 0x1a8 Staging Always "Bits 351:320 of the parameters.";
    TableData11 "table_data_11" Switch 0x1ac Staging Always "Bits 383:352 of the parameters.";
    TableData12 "table_data_12" Switch 0x1b0 Staging Always "Bits 415:384 of the parameters.";
    TableData13 "table_data_13" Switch 0x1b4 Staging Always "Bits 447:416 of the parameters.";
    TableData14 "table_data_14" Switch 0x1b8 Staging Always "Bits 479:448 of the parameters.";
    TableData15 "table_data_15" Switch 0x1bc Staging Always "Bits 511:480 of the parameters.";
    TableMask0 "table_mask_0" Switch 0x1c0 Staging Always "Bits 31:0 of a ternary entry's mask.";
    TableMask1 "table_mask_1" Switch 0x1c4 Staging Always "Bits 63:32 of the mask.";
    TableMask2 "table_mask_2" Switch 0x1c8 Staging Always "Bits 95:64 of the mask.";
    TableMask3 "table_mask_3" Switch 0x1cc Staging Always "Bits 127:96 of the mask.";
    TableMask4 "table_mask_4" Switch 0x1d0 Staging Always "Bits 159:128 of the mask.";
    TableMask5 "table_mask_5" Switch 0x1d4 Staging Always "Bits 191:160 of the mask.";
    TableMask6 "table_mask_6" Switch 0x1d8 Staging Always "Bits 223:192 of the mask.";
    TableMask7 "table_mask_7" Switch 0x1dc Staging Always "Bits 255:224 of the mask.";
    TableMask8 "table_mask_8" Switch 0x1e0 Staging Always "Bits 287:256 of the mask.";
    TableMask9 "table_mask_9" Switch 0x1e4 Staging Always "Bits 319:288 of the mask.";
    TableMask10 "table_mask_10" Switch 0x1e8 Staging Always "Bits 351:320 of the mask.";
    TableMask11 "table_mask_11" Switch 0x1ec Staging Always "Bits 383:352 of the mask.";
    TableMask12 "table_mask_12" Switch 0x1f0 Staging Always "Bits 415:384 of the mask.";
    TableMask13 "table_mask_13" Switch 0x1f4 Staging Always "Bits 447:416 of the mask.";
    TableMask14 "table_mask_14" Switch 0x1f8 Staging Always "Bits 479:448 of the mask.";
    TableMask15 "table_mask_15" Switch 0x1fc Staging Always "Bits 511:480 of the mask.";
    GroupEnable "group_enable" Group 0x400 Setting Aggregation "1 lets the group run. A write to any setting of a group or of its workers restarts it.";
    GroupType "group_type" Group 0x404 Setting Aggregation "0 int32, 1 fp32, 2 fp16, 3 bf16.";
    GroupOperator "group_operator" Group 0x408 Setting Aggregation "0 sum, 1 min, 2 max, 3 and, 4 or, 5 xor.";
    GroupMtu "group_mtu" Group 0x40c Setting Aggregation "The path MTU is 256 << this.";
    GroupStartPsn "group_start_psn" Group 0x410 Setting Aggregation "The first PSN after a restart, in both directions.";
    GroupRnrTimer "group_rnr_timer" Group 0x414 Setting Aggregation "The timer code in the switch's RNR NAKs.";
    GroupRunning "group_running" Group 0x430 Status Aggregation "1 once the group is enabled, the design can run it, and its restart is over.";
    AlphaShift "alpha_shift" Priority 0x800 Setting Always "A lossy queue takes frames while it holds less than 8 >> this times the free lossy pool. With dynamic XOFF, so does a port's lossless priority.";
    Strict "strict" Port 0x000 Setting Always "The mask of strict priorities.";
    ShaperRate "shaper_rate" Port 0x004 Setting Always "Wire bytes a round, times 65,536. 0 turns the shaper off.";
    ShaperBurst "shaper_burst" Port 0x008 Setting Always "Wire bytes that the port may be ahead of its rate when it starts a frame.";
    EcnMark "ecn_mark" Port 0x00c Setting Ecn "The mask of queues that mark.";
    EcnWred "ecn_wred" Port 0x010 Setting Ecn "The mask of queues that drop what they cannot mark.";
    Lossless "lossless" Port 0x014 Setting Pfc "The mask of priorities that send and obey pauses. Without `pfc.switchable`, only the design's can be set.";
    LinkPause "link_pause" Port 0x018 Setting Pfc "1 sends and obeys 802.3x pauses instead of PFC. It needs flow control for every priority.";
    XoffCells "xoff_cells" Port 0x01c Setting Pfc "A priority is paused when `ingress_cells`, less those in the lossy pool, reaches this.";
    XonCells "xon_cells" Port 0x020 Setting Pfc "It resumes when `ingress_cells` is down to this.";
    LimitCells "limit_cells" Port 0x024 Setting Pfc "The most that `ingress_cells` may be: XOFF plus headroom.";
    RefreshCycles "refresh_cycles" Port 0x028 Setting Pfc "Cycles after which a pause is sent again.";
    GuardDscpLow "guard_dscp_low" Port 0x02c Setting Pfc "The mask of DSCPs 0 to 31 that a backlog does not turn away.";
    GuardDscpHigh "guard_dscp_high" Port 0x030 Setting Pfc "The same for DSCPs 32 to 63.";
    GuardPcp "guard_pcp" Port 0x034 Setting Pfc "The same for PCPs.";
    GuardTrustPcp "guard_trust_pcp" Port 0x038 Setting Pfc "1 makes the guard go by PCP for IP frames too.";
    LinkUp "link_up" Port 0x100 Status Always "The port's `link_up` pin.";
    RxBacklog "rx_backlog" Port 0x104 Status Always "Frames that wait in the ingress FIFO.";
    TxBusy "tx_busy" Port 0x108 Status Always "1 while a frame is between the buffer and the pins.";
    Paused "paused" Port 0x10c Status Pfc "The mask of priorities that the peer has paused.";
    Pausing "pausing" Port 0x110 Status Pfc "The mask of priorities that the peer was last told to pause.";
    Storm "storm" Port 0x114 Status Watchdog "The mask of queues that the watchdog holds to be in a storm.";
    WorkerRank "worker_rank" Worker 0x400 Setting Aggregation "0 if the port has no worker in the group. A group's ranks count from 1, with no hole and no tie.";
    WorkerMacLow "worker_mac_low" Worker 0x404 Setting Aggregation "The last four bytes of the worker's MAC address.";
    WorkerMacHigh "worker_mac_high" Worker 0x408 Setting Aggregation "The first two.";
    WorkerIp "worker_ip" Worker 0x40c Setting Aggregation "The worker's IPv4 address.";
    WorkerPeerQp "worker_peer_qp" Worker 0x410 Setting Aggregation "The queue pair that the worker sends to.";
    WorkerQp "worker_qp" Worker 0x414 Setting Aggregation "The worker's own queue pair.";
    WorkerAddressLow "worker_address_low" Worker 0x418 Setting Aggregation "Bits 31:0 of what is added to the address in a RETH.";
    WorkerAddressHigh "worker_address_high" Worker 0x41c Setting Aggregation "Bits 63:32 of it.";
    WorkerKey "worker_key" Worker 0x420 Setting Aggregation "The remote key for a RETH.";
    WorkerVlan "worker_vlan" Worker 0x424 Setting Aggregation "The VLAN ID of the tag on frames for the worker, or 0 for none.";
    WorkerIsParent "worker_is_parent" Worker 0x428 Setting Trees "1 if the port leads to the group's parent, which the registers above then describe. One port at most has it, and its rank is 0.";
    WorkerState "worker_state" Worker 0x430 Status Aggregation "Bit 0: the group's oldest open slot waits for this worker. Bit 1: it has not acknowledged every result, or if it is the parent, has not sent every result. Bit 2: the switch has more to send it.";
    WorkerPsn "worker_psn" Worker 0x434 Status Aggregation "The PSN of the oldest result that the worker has not acknowledged, or that the parent has not sent.";
    Weight "weight" Queue 0x00 Setting Always "The queue's share against other weighted ones. 0 acts as 1.";
    Kmin "kmin" Queue 0x04 Setting Ecn "Bytes behind a frame up to which it is never picked for marking.";
    Kmax "kmax" Queue 0x08 Setting Ecn "Bytes behind a frame above which it always is.";
    Pmax "pmax" Queue 0x0c Setting Ecn "The chance at `kmax`, times 65,536.";
    QueueBytes "queue_bytes" Queue 0x40 Status Always "Bytes in this egress queue.";
    QueueCells "queue_cells" Queue 0x44 Status Always "Cells of the frames in this egress queue.";
    IngressCells "ingress_cells" Queue 0x48 Status Pfc "Cells of the lossless frames that came in on this port with this priority.";
}
