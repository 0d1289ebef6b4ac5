//! Loads the design of each switch, and fits it to the switch's links and routes.

use crate::derive::{self, BufferNeeds, Cable, Needs};
use crate::engines::EngineNeeds;
use crate::format::{ScenarioFile, SwitchTable};
use crate::{Result, transports};
use roce_net::scenario::{End, Link, Scenario, Switch, only_port};
use roce_spec::design::Design;
use roce_spec::design_file::format::{BridgeTable, DesignFile, RouterTable};
use roce_spec::design_file::{Layer, Merged};
use roce_spec::program::PrefixMemory;
use roce_spec::routing::RouterSizes;
use roce_spec::settings::Marking;
use roce_spec::source::{Deferred, Origin, Spanned};
use roce_spec::time::{NANOSECOND, Picos};
use std::collections::BTreeMap;
use std::sync::Arc;

/// All routers have the same address, so that equal ones are one design.
const ROUTER_MAC: u64 = 0x0200_0000_00fe;
const MAX_ROUTER_ENTRIES: usize = 4096;
/// About what a frame takes in a switch chip and its ports, to size queues by before there is a design.
pub(super) const USUAL_SWITCH_LATENCY: Picos = 500 * NANOSECOND;

type Table = Spanned<SwitchTable>;

pub(super) struct Designs<'a> {
    pub file: &'a ScenarioFile,
    /// The design keys of `--set`.
    pub overrides: &'a Layer,
    pub routed: bool,
    /// A derived design gets such an engine, and in a `[topology]` a named one does too.
    pub engine: Option<EngineNeeds>,
}

impl Designs<'_> {
    /// The design that says how many ports the switches of `table` have, and their links' default rate and length.
    pub fn before_links(&self, table: &Table) -> Result<Design> {
        self.named(table)?.map_or_else(derive::placeholder, |base| self.load(&base, table, RouterSizes::default()))
    }

    /// Gives each port its link's rate and length, from which the design works out its headroom, and each router
    /// tables that hold its routes. Each link gets its ports' latency, and the scenario its round trip. `tables` has
    /// the table of each switch.
    pub fn fit(
        &self,
        scenario: &mut Scenario,
        tables: &[&Table],
        buffer_needs: impl Fn(&[Cable]) -> Option<BufferNeeds>,
    ) -> Result<()> {
        let sizes = if self.routed { router_sizes(&scenario.switches) } else { RouterSizes::default() };
        let payloads = || scenario.hosts.iter().map(|host| host.nic.path_mtu_bytes);
        let payload_bytes = payloads().min().unwrap_or(1024)..=payloads().max().unwrap_or(1024);
        scenario.base_rtt = transports::base_rtt(scenario, if scenario.imported { 0 } else { USUAL_SWITCH_LATENCY });
        let for_hosts = transports::design_keys(scenario);
        let mut fitted: BTreeMap<(*const Table, Vec<Cable>), Arc<Design>> = BTreeMap::new();
        for (switch, &table) in scenario.switches.iter_mut().zip(tables) {
            let links = switch.wires.iter().map(|wire| &scenario.links[wire.link()]);
            let key = (std::ptr::from_ref(table), links.map(|link| (link.rate_bps, link.length_millimetres)).collect());
            if let Some(design) = fitted.get(&key) {
                switch.design = design.clone();
                continue;
            }
            let cables = &key.1[..];
            let design = match self.named(table)? {
                Some(_) if sizes == RouterSizes::default() && self.engine.is_none() => {
                    with_cables(&switch.design, cables, &table.origin)?
                }
                Some(base) => with_cables(&self.load(&base, table, sizes)?, cables, &table.origin)?,
                None => {
                    let least_mtu_bytes = self.engine.as_ref().map_or(0, EngineNeeds::frame_bytes);
                    let needs = Needs {
                        cables,
                        payload_bytes: payload_bytes.clone(),
                        least_mtu_bytes,
                        buffer: buffer_needs(cables),
                    };
                    let engine = self.engine.as_ref().map(|needs| needs.layer(&self.layers([], table), None));
                    let router = self.routed.then(|| router(RouterSizes { ipv6_routes: 0, ..sizes }));
                    derive::design(
                        &needs,
                        &self.layers(router.iter().chain(&engine).chain([&for_hosts]), table),
                        &table.origin,
                    )?
                }
            };
            if design.ports() < cables.len() {
                let reason = format!("{} has {} links, and `ports` is {}", switch.name, cables.len(), design.ports());
                return Err(table
                    .origin
                    .key_error(reason, "leave `ports` out: a derived design has one for each link"));
            }
            let equal = fitted.values().find(|known| known.settings() == design.settings());
            switch.design = equal.cloned().unwrap_or_else(|| Arc::new(design));
            fitted.insert(key, switch.design.clone());
        }
        for link in &mut scenario.links {
            let of_end = |end| match end {
                End::Port { switch, port } => {
                    scenario.switches[switch].design.buffer_plan().ports[port].mac.latency / 2
                }
                End::Host(_) => 0,
            };
            link.port_latency = link.ends.map(of_end).iter().sum();
        }
        let latency = |design: &Arc<Design>| design.clock().start_of(design.idle_latency_cycles());
        scenario.base_rtt = transports::base_rtt(scenario, fitted.values().map(latency).max().unwrap_or(0));
        Ok(())
    }

    /// Gives each port of a derived switch the ECN thresholds of its own rate.
    pub fn mark_derived(&self, scenario: &mut Scenario, tables: &[&Table]) -> Result<()> {
        let for_hosts = transports::design_keys(scenario);
        for (switch, &table) in scenario.switches.iter_mut().zip(tables) {
            if self.named(table)?.is_none() {
                let (layers, marking) = (self.layers([&for_hosts], table), |rate_bps| Ok(derive::marking(rate_bps)));
                mark_by_rate(switch, &scenario.links, derive::MARKED_PRIORITY, &layers, marking)?;
            }
        }
        Ok(())
    }

    /// The name of the design, or `None` if it is to be derived.
    fn named(&self, table: &Table) -> Result<Option<Spanned<String>>> {
        let name = table.design.as_ref().or(self.file.design.as_ref()).map(Deferred::read).ok_or_else(|| {
            let help = "add a line such as `design = \"8x25g\"` or `design = \"auto\"` here or at the top of the file";
            table.origin.key_error("has no design", help)
        })??;
        Ok((!name.trim().eq_ignore_ascii_case("auto")).then_some(name))
    }

    /// In a routed fabric, a design that has no router of its own gets one of `sizes`.
    fn load(&self, base: &Spanned<String>, table: &Table, sizes: RouterSizes) -> Result<Design> {
        let load = |layers: &[&Layer]| Merged::new(base, layers)?.design();
        let engine = self.engine.as_ref().filter(|_| self.file.topology.is_some());
        let own = (self.routed || engine.is_some()).then(|| load(&[]).ok()).flatten();
        let own_engine = own.as_ref().and_then(|own| own.settings().aggregation.as_ref());
        let engine = engine.map(|needs| needs.layer(&self.layers([], table), own_engine));
        if self.routed && own.as_ref().is_some_and(|own| own.settings().user.is_p4) {
            let reason = "a P4 program chooses its own paths, so a fabric with `balancing` cannot route through it";
            return Err(base.origin.error(reason, "leave out `balancing`, and give each switch its entries"));
        }
        let router = (self.routed && own.is_none_or(|own| own.settings().router.is_none())).then(|| router(sizes));
        load(&self.layers(router.iter().chain(&engine), table))
    }

    /// What is `implied`, and over that the user's keys.
    fn layers<'a>(&'a self, implied: impl IntoIterator<Item = &'a Layer>, table: &'a Table) -> Vec<&'a Layer> {
        implied.into_iter().chain(&self.file.settings).chain(&table.settings).chain([self.overrides]).collect()
    }
}

/// Gives `priority` on each port the thresholds that `by_rate` has for its link. A threshold that any of `layers` sets
/// stays as the design has it.
pub(super) fn mark_by_rate(
    switch: &mut Switch,
    links: &[Link],
    priority: usize,
    layers: &[&Layer],
    by_rate: impl Fn(u64) -> Result<Marking>,
) -> Result<()> {
    let Some(own) = switch.design.settings().classes.get(priority).and_then(|class| class.marking) else {
        return Ok(());
    };
    let [has_kmin, has_kmax, has_pmax] = ["kmin", "kmax", "pmax"]
        .map(|key| layers.iter().any(|layer| layer.sets(&format!("priority.{priority}.{key}"))));
    for (port, wire) in switch.wires.iter().enumerate() {
        let default = by_rate(links[wire.link()].rate_bps)?;
        let (kmin_bytes, kmax_bytes) = match (has_kmin, has_kmax) {
            (true, true) => (own.kmin_bytes, own.kmax_bytes),
            (true, false) => (own.kmin_bytes, default.kmax_bytes.max(own.kmin_bytes)),
            (false, true) => (default.kmin_bytes.min(own.kmax_bytes), own.kmax_bytes),
            (false, false) => (default.kmin_bytes, default.kmax_bytes),
        };
        let marking = Marking { kmin_bytes, kmax_bytes, pmax: if has_pmax { own.pmax } else { default.pmax }, ..own };
        switch.markings.extend((marking != own).then_some(((port, priority), marking)));
    }
    Ok(())
}

fn router(sizes: RouterSizes) -> Layer {
    let router = RouterTable {
        ipv4_routes: Some(sizes.ipv4_routes),
        ipv6_routes: Some(sizes.ipv6_routes),
        // As in a switch chip, so that latency does not grow with the fabric.
        memory: Some(PrefixMemory::Tcam),
        groups: Some(sizes.groups),
        ..RouterTable::with_mac(ROUTER_MAC)
    };
    // Every frame is for the router, so there is nothing to learn.
    let bridge = BridgeTable { learning: Some(false), ..BridgeTable::default() };
    let keys = DesignFile { router: Some(router), bridge: Some(bridge), ..DesignFile::default() };
    Layer::new("the router that `balancing` adds", &keys)
}

/// Room for the routes and groups of the switch that has most.
fn router_sizes(switches: &[Switch]) -> RouterSizes {
    let default = RouterSizes::default();
    let size = |least: u32, entries: fn(&Switch) -> usize| {
        let most = switches.iter().map(entries).fold(least as usize, usize::max);
        most.min(MAX_ROUTER_ENTRIES).next_power_of_two() as u32
    };
    RouterSizes {
        ipv4_routes: size(default.ipv4_routes, |switch| switch.routes.prefixes().len()),
        groups: size(default.groups, |switch| {
            switch.routes.ways().iter().filter(|way| only_port(way).is_none()).count()
        }),
        ..default
    }
}

fn with_cables(design: &Design, cables: &[Cable], table: &Origin) -> Result<Design> {
    let mut settings = design.settings().clone();
    for (port, &cable) in settings.ports.iter_mut().zip(cables) {
        (port.rate_bps, port.cable_millimetres) = cable;
    }
    Design::new(settings).map_err(|error| {
        let reason = format!("with the rates and lengths of its links, {}: {}", error.key, error.reason);
        table.key_error(reason, error.help)
    })
}
