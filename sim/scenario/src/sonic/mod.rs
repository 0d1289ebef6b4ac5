//! Makes a commented design of SONiC's `config_db.json`, or of its parts.
//!
//! What the files leave open is assumed, with a warning. What would change behaviour and has no key is an error.

mod buffers;
mod classing;
mod database;
mod features;
mod ports;
mod queues;

use crate::Result;
use crate::derive::Needs;
use database::Database;
use roce_spec::design::Design;
use roce_spec::design_file::format::{DesignFile, PfcTable, PortTable, PriorityTable};
use roce_spec::design_file::{Comments, Layer, commented_text};
use roce_spec::geometry::SPARE_CELLS;
use roce_spec::source::values::{Integer, OrAuto, Size, Size32};
use roce_spec::units::show_size;
use std::path::PathBuf;

/// The shared pool of a switch whose files give none.
const USUAL_POOL_BYTES: u64 = 32 << 20;
/// The tables that bear on the design.
const READ_TABLES: &str = "PORT CABLE_LENGTH QUEUE SCHEDULER WRED_PROFILE BUFFER_POOL BUFFER_PROFILE BUFFER_PG BUFFER_QUEUE \
    DEFAULT_LOSSLESS_BUFFER_PARAMETER PFC_WD SWITCH_TRIMMING PORT_QOS_MAP DSCP_TO_TC_MAP DOT1P_TO_TC_MAP TC_TO_QUEUE_MAP \
    TC_TO_PRIORITY_GROUP_MAP TC_TO_DSCP_MAP MAP_PFC_PRIORITY_TO_QUEUE PFC_PRIORITY_TO_PRIORITY_GROUP_MAP";

pub struct Import {
    pub text: String,
    pub warnings: Vec<String>,
}

struct Importer<'d> {
    database: &'d Database,
    /// SONiC's name of each port, the mask of its priorities with PFC, and its keys.
    names: Vec<String>,
    lossless: Vec<u8>,
    ports: Vec<PortTable>,
    priorities: Vec<PriorityTable>,
    pfc: PfcTable,
    keys: DesignFile,
    comments: Comments,
    warnings: Vec<String>,
}

/// Of several that are as common, the first. There must be a value.
fn most_common<T: Clone + PartialEq>(values: &[T]) -> T {
    let count = |value: &&T| values.iter().filter(|other| other == value).count();
    values.iter().rev().max_by_key(count).expect("there are ports").clone()
}

/// `ports` names those to take, or is empty for all in use. Each of `ignored` is `TABLE`, `TABLE.field` or `TABLE|KEY`.
pub fn import(files: &[PathBuf], ports: &[String], ignored: &[String]) -> Result<Import> {
    let database = &Database::read(files, ignored)?;
    let (names, lossless, own, priorities, pfc, keys, comments, warnings) = Default::default();
    let mut importer = Importer { database, names, lossless, ports: own, priorities, pfc, keys, comments, warnings };
    importer.head(files, ignored);
    importer.check_supported()?;
    importer.choose_ports(ports)?;
    let (cables, mtu_bytes) = importer.links()?;
    importer.classing()?;
    importer.queues_of_ports()?;
    let pool_bytes = importer.buffers()?;
    importer.watchdog()?;
    importer.trimming()?;
    importer.finish(
        &Needs { cables: &cables, payload_bytes: 1024..=1024, least_mtu_bytes: mtu_bytes, buffer: None },
        pool_bytes,
    )
}

fn design(keys: &DesignFile) -> Result<Design> {
    Layer::new("the imported design", keys).design()
}

impl Importer<'_> {
    fn assume(&mut self, key: &str, assumption: &str) {
        self.comments.add(key, format!("Assumed: {assumption}."));
        self.warnings.push(assumption.into());
    }

    fn head(&mut self, files: &[PathBuf], ignored: &[String]) {
        let names = Vec::from_iter(files.iter().map(|path| path.file_name().unwrap_or_default().to_string_lossy()));
        self.comments.add("", format!("Imported from SONiC: {}.", names.join(", ")));
        if !ignored.is_empty() {
            self.comments.add("", format!("Left out on request: {}.", ignored.join(", ")));
        }
        let is_read = |name: &&str| READ_TABLES.split(' ').any(|read| read == *name);
        let others = Vec::from_iter(self.database.table_names().filter(|name| !is_read(name)));
        others.chunks(6).for_each(|names| self.comments.add("", format!("Not read: {}.", names.join(", "))));
    }

    /// Gives the design a core, and a buffer that leaves the switch's own pool once all is reserved.
    fn finish(mut self, needs: &Needs, pool_bytes: Option<u64>) -> Result<Import> {
        if pool_bytes.is_none() {
            self.assume(
                "buffer",
                &format!("the files give no size of an ingress pool, so it has {}", show_size(USUAL_POOL_BYTES)),
            );
        }
        let pool_bytes = pool_bytes.unwrap_or(USUAL_POOL_BYTES);
        let Self { names, ports, priorities, pfc, keys, mut comments, mut warnings, .. } = self;
        let DesignFile { clock, data_width, cell, buffer, .. } = needs.core();
        let mut keys = DesignFile {
            format: Some(1),
            ports: Some(Integer(names.len()).into()),
            mtu: Some(Size32(needs.least_mtu_bytes)),
            port: Some(ports.into_iter().map(Into::into).enumerate().collect()),
            priority: Some(priorities.into_iter().map(Into::into).enumerate().collect()),
            pfc: Some(PfcTable { mac_tx_fifo: Some(OrAuto(Some(Size32(0))).into()), accept_loss: Some(true), ..pfc }),
            clock,
            data_width,
            cell,
            buffer,
            ..keys
        };
        let roomy = design(&keys)?;
        let reserved_cells = roomy.geometry().usable_cells() - roomy.buffer_plan().lossy_pool_cells + SPARE_CELLS;
        keys.buffer = Some(Size(pool_bytes.saturating_add(u64::from(reserved_cells * roomy.geometry().cell_bytes))));
        comments.add("buffer", format!("A shared pool of {pool_bytes} bytes, and what is reserved beside it."));
        comments.add(
            "clock",
            "The core is ours, and keeps every port at line rate. SONiC's files do not describe the chip.",
        );
        comments.add("pfc.mac_tx_fifo", "A switch chip's MACs insert pauses themselves.");

        let shortfall = shortfall(&roomy, &names);
        keys.pfc.iter_mut().for_each(|pfc| pfc.accept_loss = shortfall.as_ref().map(|_| true));
        shortfall.iter().for_each(|text| comments.add("pfc.accept_loss", format!("Needed, as {text}.")));
        warnings.extend(shortfall.into_iter().chain(design(&keys)?.warnings()));
        Ok(Import { text: commented_text(&keys, &comments), warnings })
    }
}

/// Says where the switch's own headroom is less than the worst case takes.
fn shortfall(design: &Design, names: &[String]) -> Option<String> {
    let (plans, cell_bytes) = (&design.buffer_plan().ports, u64::from(design.geometry().cell_bytes));
    let is_short = |&port: &usize| {
        design.settings().ports[port].lossless != 0 && plans[port].headroom_cells < plans[port].needed_headroom_cells
    };
    let short = Vec::from_iter((0..plans.len()).filter(is_short));
    let first = *short.first()?;
    let [has, needs] =
        [plans[first].headroom_cells, plans[first].needed_headroom_cells].map(|cells| u64::from(cells) * cell_bytes);
    Some(format!(
        "{} of {} ports can lose lossless frames: {} has {has} bytes of headroom, and needs {needs} with the worst frame lengths",
        short.len(),
        names.len(),
        names[first]
    ))
}
