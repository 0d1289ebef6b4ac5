//! The `[topology]` table: a Clos fabric (leaf-spine, rail-optimised or fat tree) from a few numbers.
//!
//! All three are pods of leaves that each reach every spine of their pod. Only a fat tree has several pods, and there
//! spine N of every pod reaches the cores of plane N.

use crate::Result;
use crate::format::{Balancing, Named, Ratio, ScenarioFile, TopologyKind, TopologyTable};
use crate::limits::{MAX_HOSTS, MAX_PORTS, MAX_SWITCHES};
use crate::names::{DeviceKind, Names};
use crate::ports::connect;
use roce_net::scenario::{Link, Scenario, Servers, Slot};
use roce_spec::source::values::{Bounded, Duration, Integer, OrNever};
use roce_spec::source::{Deferred, Map, Origin, Spanned};
use roce_spec::time::{MICROSECOND, NANOSECOND, Picos};
use roce_spec::units::show_rate;

const DEFAULT_HOSTS_PER_LEAF: usize = 16;
const DEFAULT_RAILS: usize = 8;
/// Those of a GPU with 450 GB/s each way.
const DEFAULT_SERVER_BPS: u64 = 3_600_000_000_000;
const DEFAULT_SERVER_LATENCY: Picos = 500 * NANOSECOND;
const DEFAULT_REROUTE_DELAY: Picos = 100 * MICROSECOND;

#[derive(Clone, Copy, PartialEq)]
enum Form {
    LeafSpine,
    Rails,
    FatTree,
}

/// How each switch of a tier is linked to the tier above.
#[derive(Clone, Copy, Default)]
struct Uplinks {
    switches: usize,
    links_to_each: usize,
}

pub(super) struct Clos {
    origin: Origin,
    form: Form,
    loss: f64,
    hosts_per_server: usize,
    servers: Option<Servers>,
    hosts_per_leaf: usize,
    leaves_per_pod: usize,
    pods: usize,
    spines: Uplinks,
    cores: Uplinks,
    /// The rate and length of the hosts' links, and of all others.
    cables: [(u64, u64); 2],
}

impl Clos {
    pub fn new(Spanned { value: table, origin }: &Spanned<TopologyTable>) -> Result<Self> {
        let form = match table.kind {
            TopologyKind::LeafSpine => Form::LeafSpine,
            TopologyKind::RailOptimised | TopologyKind::RailOptimized => Form::Rails,
            TopologyKind::FatTree => Form::FatTree,
        };
        check_form_has_keys(table, form)?;
        let half_k = table.k.as_ref().map(half).transpose()?;
        if let Some((rails, _)) = table.rails.as_ref().zip(table.hosts_per_server.as_ref()) {
            return Err(rails.origin.key_error("`hosts_per_server` says the same", "leave out one of the two"));
        }
        let given = table.rails.as_ref().or(table.hosts_per_server.as_ref()).map(|hosts| hosts.0);
        let hosts_per_server = given.unwrap_or(if form == Form::Rails { DEFAULT_RAILS } else { 1 });
        let hosts = match (&table.servers, &table.hosts) {
            (Some(servers), None) => hosts_per_server * servers.within(1..=MAX_HOSTS / hosts_per_server)?,
            (None, Some(hosts)) => hosts.within(2..=MAX_HOSTS)?,
            (Some(_), Some(hosts)) => {
                return Err(hosts.origin.key_error("`servers` decides this", "leave out one of the two"));
            }
            (None, None) => {
                2 * half_k.ok_or_else(|| origin.missing(if form == Form::Rails { "servers" } else { "hosts" }))?.pow(3)
            }
        };
        let servers = divide(origin, hosts, "hosts", hosts_per_server, "hosts_per_server")?;
        // A leaf has its share of one rail, or of all hosts.
        let (rails, size, size_key) =
            if form == Form::Rails { (hosts_per_server, servers, "servers") } else { (1, hosts, "hosts") };
        let most_per_leaf = if form == Form::Rails { size } else { size / 2 }.min(DEFAULT_HOSTS_PER_LEAF);
        let hosts_per_leaf =
            table.hosts_per_leaf.map(|hosts| hosts.0).or(half_k).unwrap_or(largest_factor(size, most_per_leaf));
        let leaves = rails * divide(origin, size, size_key, hosts_per_leaf, "hosts_per_leaf")?;
        let leaves_per_pod = if form == Form::FatTree {
            let given = table.leaves_per_pod.as_ref().map(|leaves| leaves.0);
            given.or(half_k).unwrap_or(largest_factor(leaves, hosts_per_leaf.min(leaves / 2)))
        } else {
            leaves
        };
        let pods = divide(origin, leaves, "leaves", leaves_per_pod, "leaves_per_pod")?;

        let rate_bps = table.rate.as_ref().map_or(100_000_000_000, Bounded::get);
        let uplink_bps = table.uplink_rate.as_ref().map_or(rate_bps, Bounded::get);
        let length = table.length.as_ref().map_or(5_000, Bounded::get);
        let cables = [(rate_bps, length), (uplink_bps, table.uplink_length.as_ref().map_or(length, Bounded::get))];
        let (ratio, down_bps) =
            (("oversubscription", table.oversubscription.as_ref()), hosts_per_leaf as u64 * rate_bps);
        let spines = uplinks(origin, ratio, down_bps, uplink_bps, table.spines.map(|spines| spines.0))?;
        let mut cores = Uplinks::default();
        if form == Form::FatTree && spines.switches > 0 {
            let all_cores = Deferred::read_optional(table.cores.as_ref())?;
            let each_plane = all_cores.map(|cores| divide(origin, cores.0, "cores", spines.switches, "spines"));
            let ratio = ("core_oversubscription", table.core_oversubscription.as_ref());
            let down_bps = (leaves_per_pod * spines.links_to_each) as u64 * uplink_bps;
            cores = uplinks(origin, ratio, down_bps, uplink_bps, each_plane.transpose()?)?;
        }
        let server_bps =
            table.server_rate.as_ref().map_or(Some(DEFAULT_SERVER_BPS), |rate| rate.0.as_ref().map(Bounded::get));
        let latency = table.server_latency.as_ref().map_or(DEFAULT_SERVER_LATENCY, Bounded::get);
        let servers = server_bps.filter(|_| hosts_per_server > 1).map(|rate_bps| Servers {
            rate_bps,
            latency,
            has_rails: form == Form::Rails,
        });
        let origin = origin.clone();
        let clos = Self {
            origin,
            form,
            loss: table.loss.as_ref().map_or(0.0, |probability| probability.0),
            hosts_per_server,
            servers,
            hosts_per_leaf,
            leaves_per_pod,
            pods,
            spines,
            cores,
            cables,
        };
        clos.check_size()?;
        Ok(clos)
    }

    /// The name and size of each tier, from the hosts up.
    fn tiers(&self) -> [(&'static str, usize); 3] {
        let (spines, cores) = (self.spines.switches, self.cores.switches);
        [("leaf", self.pods * self.leaves_per_pod), ("spine", self.pods * spines), ("core", spines * cores)]
    }

    fn hosts(&self) -> usize {
        self.pods * self.leaves_per_pod * self.hosts_per_leaf
    }

    fn check_size(&self) -> Result<()> {
        let uplinks = |up: Uplinks| up.switches * up.links_to_each;
        let more_tiers = "raise `hosts_per_leaf` or `spines`, or use `kind = \"fat-tree\"`";
        let spine_help = if self.form == Form::FatTree { "lower `leaves_per_pod`" } else { more_tiers };
        for (tier, ports, help) in [
            ("leaf", self.hosts_per_leaf + uplinks(self.spines), "lower `hosts_per_leaf`, or raise `uplink_rate`"),
            ("spine", self.leaves_per_pod * self.spines.links_to_each + uplinks(self.cores), spine_help),
            ("core", self.pods * self.cores.links_to_each, "raise `hosts_per_leaf`, `leaves_per_pod` or `cores`"),
        ] {
            if ports > MAX_PORTS {
                return Err(self
                    .origin
                    .key_error(format!("each {tier} would need {ports} ports, and {MAX_PORTS} is the most"), help));
            }
        }
        match self.tiers().iter().map(|(_, count)| count).sum() {
            0..=MAX_SWITCHES => Ok(()),
            switches => {
                let reason = format!("it has {switches} switches, and {MAX_SWITCHES} is the most");
                Err(self.origin.key_error(reason, "raise `hosts_per_leaf`, or make it smaller"))
            }
        }
    }

    /// Fills in the fabric's switches and hosts, ahead of the file's others, and the defaults that come with it.
    pub fn declare(&self, file: &mut ScenarioFile) -> Result<()> {
        file.design.get_or_insert_with(|| "auto".to_owned().into());
        file.balancing.get_or_insert(Balancing::Ecmp);
        file.reroute_after.get_or_insert_with(|| Spanned {
            value: OrNever(Some(Bounded(Duration(DEFAULT_REROUTE_DELAY)))),
            origin: self.origin.with_key("reroute_after".into()),
        });
        for (name, count) in self.tiers().into_iter().rev() {
            self.put_first(&mut file.switch, ("switch", name), count, |table| &mut table.count)?;
        }
        self.put_first(&mut file.host, ("host", "host"), self.hosts(), |table| &mut table.count)
    }

    /// Makes `[section.name]` the first table of its section, with `count` members and the keys that the file gives it.
    fn put_first<T: Default, const MAX: usize>(
        &self,
        tables: &mut Option<Named<T>>,
        (section, name): (&str, &str),
        count: usize,
        count_of: fn(&mut T) -> &mut Option<Spanned<Integer<1, MAX>>>,
    ) -> Result<()> {
        let tables = &mut tables.get_or_insert_with(|| Named(Map::default())).0.entries;
        let own = tables.iter().position(|(known, _)| known == name);
        if let Some(given) = own.and_then(|index| count_of(&mut tables[index].1.value).as_ref()) {
            return Err(given.origin.key_error("[topology] decides this", "leave it out"));
        }
        if count > 0 {
            let implied = || Spanned { value: T::default(), origin: self.origin.with_key(format!("{section}.{name}")) };
            let mut table = own.map_or_else(implied, |index| tables.remove(index).1);
            *count_of(&mut table.value) = Some(Integer(count).into());
            tables.insert(0, (name.into(), table));
        }
        Ok(())
    }

    /// Links the first hosts and switches of `scenario`, which are those of [`Self::declare`], and names groups of them.
    pub fn wire(&self, names: &mut Names, scenario: &mut Scenario) -> Result<()> {
        let [(_, leaves), (_, spines), _] = self.tiers();
        let mut link = |lower: (DeviceKind, usize), upper: usize, times: usize| {
            let (rate_bps, length) = self.cables[usize::from(lower.0 == DeviceKind::Switch)];
            (0..times).try_for_each(|_| {
                let ends = connect(scenario, [lower, (DeviceKind::Switch, upper)]);
                let ends = ends.map_err(|(reason, help)| self.origin.key_error(reason, help))?;
                scenario.links.push(Link { loss: self.loss, ..Link::new(ends, rate_bps, length) });
                Ok(())
            })
        };
        (0..self.hosts()).try_for_each(|host| link((DeviceKind::Host, host), host / self.hosts_per_leaf, 1))?;
        for (leaf, plane) in (0..leaves).flat_map(|leaf| (0..self.spines.switches).map(move |plane| (leaf, plane))) {
            let spine = leaves + leaf / self.leaves_per_pod * self.spines.switches + plane;
            link((DeviceKind::Switch, leaf), spine, self.spines.links_to_each)?;
        }
        for (spine, member) in (0..spines).flat_map(|spine| (0..self.cores.switches).map(move |member| (spine, member)))
        {
            let core = leaves + spines + spine % self.spines.switches * self.cores.switches + member;
            link((DeviceKind::Switch, leaves + spine), core, self.cores.links_to_each)?;
        }
        scenario.servers = self.servers;
        (0..self.hosts()).for_each(|host| scenario.hosts[host].slot = Some(self.slot(host)));
        self.name_groups(names, scenario)
    }

    fn slot(&self, host: usize) -> Slot {
        let (leaf, size) = (host / self.hosts_per_leaf, self.hosts_per_server);
        match self.form {
            Form::Rails => {
                Slot { server: leaf / size * self.hosts_per_leaf + host % self.hosts_per_leaf, rail: leaf % size }
            }
            Form::LeafSpine | Form::FatTree => Slot { server: host / size, rail: host % size },
        }
    }

    fn name_groups(&self, names: &mut Names, scenario: &mut Scenario) -> Result<()> {
        let leaf = |host: usize| host / self.hosts_per_leaf;
        let mut name_by = |stem: &str, number: &dyn Fn(usize) -> usize| {
            let mut groups = vec![Vec::new(); number(self.hosts() - 1) + 1];
            (0..self.hosts()).for_each(|host| groups[number(host)].push(host));
            (0..).zip(groups).try_for_each(|(number, hosts)| {
                names.add(&format!("{stem}{number}"), DeviceKind::Host, hosts, &self.origin)
            })
        };
        let (server, rail) = (|host| self.slot(host).server, |host| self.slot(host).rail);
        let has_servers = self.form == Form::Rails || self.hosts_per_server > 1;
        if has_servers {
            name_by("server", &server)?;
        }
        match self.form {
            Form::LeafSpine => name_by("rack", &leaf),
            Form::FatTree => name_by("rack", &leaf).and(name_by("pod", &|host| leaf(host) / self.leaves_per_pod)),
            Form::Rails => {
                name_by("rail", &rail)?;
                (0..self.hosts()).try_for_each(|host| {
                    scenario.hosts[host].name = format!("server{}-rail{}", server(host), rail(host));
                    names.add(&scenario.hosts[host].name, DeviceKind::Host, vec![host], &self.origin)
                })
            }
        }?;
        if !has_servers || names.has("server") {
            return Ok(());
        }
        let mut by_server = Vec::from_iter(0..self.hosts());
        by_server.sort_by_key(|&host| self.slot(host));
        names.add("server", DeviceKind::Host, by_server, &self.origin)
    }
}

fn check_form_has_keys(table: &TopologyTable, form: Form) -> Result<()> {
    let own_keys: &[&str] = match form {
        Form::LeafSpine => &["hosts", "hosts_per_server"],
        Form::Rails => &["servers", "rails", "hosts", "hosts_per_server"],
        Form::FatTree => &["hosts", "hosts_per_server", "k", "leaves_per_pod", "cores", "core_oversubscription"],
    };
    let given = [
        ("hosts", table.hosts.as_ref().map(|it| &it.origin)),
        ("hosts_per_server", table.hosts_per_server.as_ref().map(|it| &it.origin)),
        ("k", table.k.as_ref().map(|it| &it.origin)),
        ("leaves_per_pod", table.leaves_per_pod.as_ref().map(|it| &it.origin)),
        ("cores", table.cores.as_ref().map(|it| &it.node.origin)),
        ("core_oversubscription", table.core_oversubscription.as_ref().map(|it| &it.node.origin)),
        ("servers", table.servers.as_ref().map(|it| &it.origin)),
        ("rails", table.rails.as_ref().map(|it| &it.origin)),
    ];
    let foreign = given.into_iter().find_map(|(key, origin)| origin.filter(|_| !own_keys.contains(&key)));
    let help = format!("its own keys are: {}", own_keys.join(", "));
    foreign.map_or(Ok(()), |key| Err(key.key_error("this `kind` has no such key", help)))
}

fn half(&Spanned { value: Integer(k), ref origin }: &Spanned<Integer<2, MAX_PORTS>>) -> Result<usize> {
    if k.is_multiple_of(2) {
        Ok(k / 2)
    } else {
        Err(origin.error(format!("{k} is odd"), "write an even number of ports"))
    }
}

fn largest_factor(number: usize, most: usize) -> usize {
    (1..=most).rfind(|&factor| number.is_multiple_of(factor)).unwrap_or(1)
}

fn divide(table: &Origin, whole: usize, noun: &str, part: usize, key: &str) -> Result<usize> {
    if whole.is_multiple_of(part) {
        return Ok(whole / part);
    }
    Err(table.key_error(format!("{whole} {noun} are not a multiple of `{key}`, {part}"), "change one of the two"))
}

/// The uplinks of a switch that has `down_bps` below it, to `switches` if their number is given.
fn uplinks(
    table: &Origin,
    (ratio_key, given): (&str, Option<&Deferred<Ratio>>),
    down_bps: u64,
    uplink_bps: u64,
    switches: Option<usize>,
) -> Result<Uplinks> {
    let ratio = match (Deferred::read_optional(given)?, switches) {
        (None, Some(switches)) | (_, Some(switches @ 0)) => {
            return Ok(Uplinks { switches, links_to_each: switches.min(1) });
        }
        (ratio, _) => ratio.map_or(1.0, |Ratio(number)| number.0),
    };
    let exact = down_bps as f64 / ratio / uplink_bps as f64;
    let (uplinks, place) = (exact.round() as usize, given.map_or(table, |ratio| &ratio.node.origin));
    if uplinks == 0 || (exact / uplinks as f64 - 1.0).abs() > 0.005 {
        let reason =
            format!("{ratio}:1 on {} takes {exact:.2} uplinks of {}", show_rate(down_bps), show_rate(uplink_bps));
        let nearest = down_bps as f64 / uplink_bps as f64 / uplinks.max(1) as f64;
        return Err(place.key_error(reason, format!("make it a whole number, as `{ratio_key} = {nearest:.3}` does")));
    }
    let switches = switches.unwrap_or(uplinks);
    if !uplinks.is_multiple_of(switches) {
        let reason = format!("{ratio}:1 takes {uplinks} uplinks, which {switches} switches cannot share evenly");
        return Err(place.key_error(reason, format!("change the number of switches above, or leave out `{ratio_key}`")));
    }
    Ok(Uplinks { switches, links_to_each: uplinks / switches })
}
