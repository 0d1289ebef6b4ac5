//! The static schedule: how many cycles lie between the steps of a frame's way through the switch.
//!
//! The steps are *arrival* (the parser's verdict, at the ingress FIFO), *launch* (into the tables, in the port's
//! slot), *admission*, *pick* (by the scheduler, in the egress port's slot), *fetch* (from the buffer), *release* (of
//! its cells) and *load* (of its first beat into the output register). A register that a step changes shows its new
//! value one cycle later.

use crate::aggregation::{PICK_TO_FIRST_BEAT, Timing};
use crate::counters::Counter;
use crate::geometry::Geometry;
use crate::headers::{Field, Rewrite, parser_latency};
use crate::program::{Egress, Program};
use crate::settings::Settings;
use crate::time::Cycle;
use crate::wire::TAG_BYTES;
use std::collections::BTreeSet;

/// The least time from arrival to launch.
pub const ARRIVAL_TO_LAUNCH: Cycle = 2;
/// The time in one match-action stage.
pub const STAGE: Cycle = 3;
/// The least time from admission to pick.
pub const ADMISSION_TO_PICK: Cycle = 2;
/// From pick to the copy's launch into the egress stages, if there are any.
pub const PICK_TO_EGRESS: Cycle = 2;
pub const PICK_TO_FETCH: Cycle = 3;
/// From pick to release for a frame of one word. Each further word adds a round.
pub const PICK_TO_RELEASE: Cycle = 4;
/// From pick to the first beat out of the buffer, without the RAMs' output register.
pub const PICK_TO_BEAT: Cycle = 5;
/// The bytes of an edited frame that hold its ECN field, behind two tags.
pub const ECN_LOOKAHEAD_BYTES: u32 = 24;
/// Through the egress FIFO.
const BEAT_TO_LOAD: Cycle = 2;
/// From the cycle in which the register bus starts an access to the one in which it takes effect.
pub const BUS_START_TO_EFFECT: Cycle = 3;

#[derive(Clone, Debug)]
pub struct Schedule {
    /// What the parser extracts: the fields that the tables or the fixed blocks read.
    pub parsed_fields: BTreeSet<Field>,
    /// Those of them that a port's own blocks read.
    pub port_fields: BTreeSet<Field>,
    /// Those of them that go into the pipeline with each frame.
    pub pipeline_fields: BTreeSet<Field>,
    /// How the fields that the program sets get into the frame, if there are any.
    pub rewrite: Option<Rewrite>,
    /// From the end of reset to `ready`, while the memories are set up. A whole number of rounds.
    pub startup: Cycle,
    pub last_beat_to_arrival: Cycle,
    pub launch_to_admission: Cycle,
    /// What the RAMs' output register adds to the way out: 1, or 0 without it.
    pub ram_output: Cycle,
    /// In a design with egress stages, the whole rounds by which they put off a copy's fetch and all that follows it.
    pub egress: Cycle,
    /// There the scheduler cannot know how long a frame will be, and keeps the slot for this many more bytes.
    pub spare_bytes: u32,
    /// What the deparser's edit adds to the way out, or 0 without egress stages.
    pub editing: Cycle,
    /// What changing tags adds to the way out, or 0 in a design that changes none.
    pub retagging: Cycle,
    /// The least time from pick to load.
    pub pick_to_load: Cycle,
    /// From an access's effect to the first cycle of its response: long enough for a table access to finish.
    pub bus_effect_to_response: Cycle,
    pub aggregation: Option<Timing>,
}

impl Schedule {
    pub(crate) fn new(settings: &Settings, geometry: &Geometry, program: &Program) -> Self {
        let written = program.written_fields();
        let rewrite = (!written.is_empty())
            .then(|| Rewrite::new(&written, &program.fields_under_icrc(&settings.parser), &settings.parser));
        let mut pipeline_fields = program.header_fields();
        pipeline_fields.extend(rewrite.iter().flat_map(Rewrite::old_fields));
        let mut port_fields = BTreeSet::new();
        port_fields.extend(program.changes_tags().then_some(Field::VlanCount));
        let retagging = if program.changes_tags() { Cycle::from(geometry.beats(TAG_BYTES)) + 1 } else { 0 };
        port_fields.extend([Field::RoceValid, Field::ControlValid]);
        if settings.ecn {
            port_fields.extend([Field::VlanCount, Field::Ipv6Valid, Field::IpEcn]);
        }
        if settings.pfc.is_some() {
            port_fields.extend([Field::EthDst, Field::ControlOpcode, Field::ControlArgument, Field::ControlTimes]);
            port_fields.extend([Field::IpValid, Field::IpDscp, Field::VlanPcp]);
            let has_guard = settings.ports.iter().any(|port| !geometry.keeps_up_with(port.rate_bps));
            port_fields.extend(has_guard.then_some(Field::BthOpcode));
        }
        let ram_output = Cycle::from(settings.ram_output_register);
        let (mut egress, mut spare_bytes, mut editing, mut pick_to_results) = (0, 0, 0, 0);
        if let Some(Egress { deparser, .. }) = &program.egress {
            let in_stages = STAGE * program.egress_stages().len() as Cycle;
            (egress, pick_to_results) =
                ((in_stages + 2).next_multiple_of(geometry.slots.into()), PICK_TO_EGRESS + 2 + in_stages);
            spare_bytes = deparser.most_inserted() + if retagging > 0 { TAG_BYTES } else { 0 };
            editing =
                2 + Cycle::from(geometry.beats(deparser.most_removed()) + u32::from(!deparser.checksums.is_empty()));
            editing += if settings.ecn { Cycle::from(geometry.beats(ECN_LOOKAHEAD_BYTES)) + 2 + ram_output } else { 0 };
        }
        let mut pick_to_beat = egress + PICK_TO_BEAT + ram_output + editing + retagging;
        if settings.aggregation.is_some() {
            port_fields.extend([Field::VlanCount, Field::Ipv4Valid, Field::Ipv4Dst, Field::ArpHardwareType]);
            port_fields.extend([Field::ArpProtocolType, Field::ArpOperation, Field::ArpSenderMac, Field::ArpTargetIp]);
            pick_to_beat = PICK_TO_FIRST_BEAT;
        }

        // A port has a word of RAM for each of its counters, and up to 128 for its settings, or with many groups 256.
        let setting_words = if geometry.aggregation.is_some_and(|storage| storage.groups > 4) { 256 } else { 128 };
        let port_words = (Counter::of_port(settings).len().max(setting_words) * geometry.ports) as u32;
        let launch_to_admission = 2 + STAGE * program.stages().len() as Cycle;
        let parsed_fields = &port_fields | &pipeline_fields;
        Self {
            startup: geometry
                .cells
                .max(program.deepest_memory())
                .max(port_words)
                .next_multiple_of(geometry.slots)
                .into(),
            last_beat_to_arrival: 1 + Cycle::from(parser_latency(&parsed_fields, &settings.parser)),
            launch_to_admission,
            bus_effect_to_response: launch_to_admission.max(pick_to_results) + 2,
            ram_output,
            egress,
            spare_bytes,
            editing,
            retagging,
            pick_to_load: pick_to_beat + BEAT_TO_LOAD,
            aggregation: settings
                .aggregation
                .as_ref()
                .map(|it| Timing::new(&it.alu(geometry), geometry.beat_bytes, geometry.slots, launch_to_admission)),
            parsed_fields,
            pipeline_fields,
            rewrite,
            port_fields,
        }
    }

    /// The longest frame that can leave.
    pub fn longest_sent_bytes(&self, geometry: &Geometry) -> u32 {
        geometry.mtu_bytes + geometry.inserted_bytes + if self.retagging > 0 { TAG_BYTES } else { 0 }
    }

    /// From one access's request to the next one's, for a master that never makes the bus wait.
    #[inline]
    pub fn bus_access(&self) -> Cycle {
        1 + BUS_START_TO_EFFECT + self.bus_effect_to_response + 1
    }

    /// The most cycles from the last beat in to admission, for a frame that finds its ingress FIFO empty.
    pub(crate) fn last_beat_to_admission(&self, geometry: &Geometry) -> Cycle {
        self.last_beat_to_arrival + ARRIVAL_TO_LAUNCH + Cycle::from(geometry.slots - 1) + self.launch_to_admission
    }

    pub(crate) fn idle_latency(&self, geometry: &Geometry) -> Cycle {
        // Port N has slot N, so the wait for the egress slot depends on how far apart the two ports are.
        let (ports, launch_to_pick) = (geometry.ports as i64, (self.launch_to_admission + ADMISSION_TO_PICK) as i64);
        let slot_wait = |distance: i64| (distance - launch_to_pick).rem_euclid(geometry.slots.into()) as Cycle;
        let longest_wait = (1..ports).flat_map(|distance| [distance, -distance]).map(slot_wait).fold(0, Cycle::max);
        self.last_beat_to_admission(geometry) + ADMISSION_TO_PICK + longest_wait + self.pick_to_load + 1
    }
}
